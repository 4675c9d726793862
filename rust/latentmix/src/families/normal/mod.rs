//! Normal variables within each class: continuous items, or a factor mixture's factors.

mod family;
mod floors;
mod form;
mod step;
mod values;

pub(crate) use floors::{Floors, LEAST_DEVIATION, at_floor, is_computable, least_deviation, lift};
pub(crate) use form::NormalForm;
pub(crate) use step::{INERTIA, step_deviation};
pub use values::{Gaussian, Spread};
