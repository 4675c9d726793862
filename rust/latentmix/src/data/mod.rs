//! Responses as users give them, and as the kernels read them.

mod lookup;
mod moments;
mod passes;
mod responses;
mod scale;
mod table;
mod thinned;

pub(crate) use lookup::{Classes, Lookup};
pub(crate) use moments::Yardsticks;
pub(crate) use responses::cells;
pub use responses::{MISSING, Responses, Weights};
pub(crate) use scale::Scale;
pub use table::Data;
