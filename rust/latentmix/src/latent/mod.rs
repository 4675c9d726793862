//! What is hidden: classes, and normal factors with the equations that tie them to items and covariates.

pub(crate) mod classes;
pub(crate) mod coordinates;
mod equations;
mod factors;
mod pattern;
mod structured;

pub use classes::{LcaParameters, Membership};
pub(crate) use equations::{Equations, Place};
pub use factors::FmmParameters;
pub use pattern::{LoadingPattern, MAX_FACTOR_ITEMS};
pub(crate) use pattern::{first_axis, is_reversed};
pub(crate) use structured::{MAX_JOINT_ITEMS, StructuredForm};
