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
    pub(super) tie_variances: OnceLock<Vec<f64>>,
    /// Left for the first factor model to fill, since with missing answers it takes a fit.
    pub yardsticks: OnceLock<Option<Yardsticks>>,
}

/// The saturated and the independence models, against which every factor model of these rows is measured.
#[derive(Debug)]
pub(crate) struct Yardsticks {
    /// Each one's log-likelihood and number of parameters.
    pub saturated: (f64, usize),
    pub independent: (f64, usize),
    /// The saturated model's, for each group.
    pub means: Matrix,
    pub covariances: Vec<Matrix>,
}
