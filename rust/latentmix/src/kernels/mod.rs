//! Passes over the rows of one group, a tile at a time. Each gathers the statistics that a step needs.
//!
//! `direct` serves any mixture, from what it implies for the items in each class. `factor_space` is the quicker way
//! for factor models with independent residuals, and `powers` the quicker way through complete rows.
//! `integration` serves models with ordinal items or counts. Both it and `direct` use `log_linear` for nominal items
//! that are associated, or that covariates predict.

mod density;
pub(crate) mod direct;
pub(crate) mod factor_space;
mod gaps;
pub(crate) mod integration;
mod joint;
mod log_linear;
mod powers;

pub(crate) use density::Independent;
