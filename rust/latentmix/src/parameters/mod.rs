//! The parameter table, and the ways to write one: lavaan's syntax, and what differs between classes and groups.

mod associated;
mod build;
mod describe;
mod edit;
mod key;
mod kinds;
mod lookup;
mod mentions;
mod mixture;
mod paths;
mod plainly_identified;
mod selection;
mod structure;
mod syntax;
mod table;
mod target;
mod ties;
mod validate;
mod variables;

#[cfg(test)]
pub(crate) mod tests;

pub use key::{Block, Key, Parameter};
pub use kinds::{ItemFamily, ItemKinds, ItemModel, Link};
pub use mixture::{Invariance, Mixture};
pub use paths::MAX_FACTORS;
pub use selection::Selection;
pub use structure::Structure;
pub use syntax::quoted;
pub use table::{ParameterId, ParameterTable, Shape, Slot};
pub(crate) use ties::same_place;
pub use variables::Variables;
