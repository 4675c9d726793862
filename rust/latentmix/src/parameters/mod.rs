//! The parameter table, and the ways to write one: lavaan's syntax, and what differs between classes and groups.

mod key;
mod table;

pub use key::{Block, Key, Parameter};
pub use table::{ParameterId, ParameterTable, Shape, Slot};
