//! Responses as users give them, and as the kernels read them.

mod condensed;
mod design;
mod groups;
mod lookup;
mod moments;
mod names;
mod passes;
mod responses;
mod scale;
mod summaries;
mod table;
mod thinned;
mod ties;

pub use design::Design;
pub(crate) use design::Totals;
pub(crate) use lookup::{Classes, Lookup};
pub use names::Names;
pub(crate) use responses::cells;
pub use responses::{MISSING, NO_UNIT, Responses, Weights};
pub(crate) use scale::Scale;
pub(crate) use summaries::Baselines;
pub use summaries::Likelihood;
pub use table::Data;
