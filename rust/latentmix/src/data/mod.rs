//! Responses as users give them, and as the kernels read them.

mod lookup;
mod moments;
mod responses;
mod table;

pub(crate) use lookup::{Classes, Lookup};
pub(crate) use responses::cells;
pub use responses::{MISSING, Responses, Weights};
pub use table::Data;
pub(crate) use table::Scale;
