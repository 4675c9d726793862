//! What is found once for a table, and kept for all its fits.

use std::sync::OnceLock;

use super::{Data, Lookup};
use crate::numeric::Matrix;

#[derive(Debug, Default)]
pub(crate) struct Summaries {
    pub(super) lookup: OnceLock<Lookup>,
    pub(super) thinned: OnceLock<Option<Box<Data>>>,
    pub(super) condensed: OnceLock<Box<Data>>,
    pub(super) correlations: OnceLock<Matrix>,
    pub(super) complete_moments: OnceLock<Vec<[f64; 2]>>,
    pub(super) complete_products: OnceLock<Matrix>,
    pub(super) tie_steps: OnceLock<Vec<f64>>,
    /// Left for the first factor model to fill, since with missing answers it takes a fit.
    pub yardsticks: OnceLock<Option<Yardsticks>>,
}

/// What a likelihood ratio needs of a model.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Yardstick {
    pub loglik: f64,
    pub n_parameters: usize,
    /// Under sampling weights, the number of parameters as the weights inflate it.
    pub effective: Option<f64>,
}

/// The saturated and the independence models, against which every factor model of these rows is measured.
#[derive(Debug)]
pub(crate) struct Yardsticks {
    pub saturated: Yardstick,
    pub independent: Yardstick,
    /// The saturated model's, for each group.
    pub means: Matrix,
    pub covariances: Vec<Matrix>,
}
