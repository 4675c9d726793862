#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]
#![warn(missing_docs)]
// Kernels walk several arrays with one index, and the index is the formula's subscript.
#![allow(clippy::needless_range_loop)]

mod data;
mod error;
mod estimate;
mod inference;
mod models;
mod numeric;

pub use data::{Data, MISSING, Responses, Weights};
pub use error::{Error, Result};
pub use estimate::{Control, MAX_STARTS, Search, Start, Status};
pub use inference::*;
pub use models::*;
pub use numeric::{Matrix, best_assignment, instruction_set};
