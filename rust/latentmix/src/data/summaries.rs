//! What is found once for a table, and kept for all its fits.

use std::sync::OnceLock;

use super::design::Units;
use super::{Data, Lookup};
use crate::numeric::Matrix;

#[derive(Debug, Default)]
pub(crate) struct Summaries {
    pub(super) parts: OnceLock<Vec<Data>>,
    pub(super) lookup: OnceLock<Lookup>,
    pub(super) thinned: OnceLock<Option<Box<Data>>>,
    pub(super) condensed: OnceLock<Box<Data>>,
    pub(super) correlations: OnceLock<Matrix>,
    pub(super) complete_moments: OnceLock<Vec<[f64; 2]>>,
    pub(super) complete_products: OnceLock<Matrix>,
    pub(super) tie_steps: OnceLock<Vec<f64>>,
    pub(super) units: OnceLock<Units>,
    pub(super) design_effect: OnceLock<f64>,
    /// Left for the first factor model to fill, since with missing answers it takes a fit.
    pub baselines: OnceLock<Option<Baselines>>,
}

/// The saturated and the independence models, against which every factor model of these rows is measured.
#[derive(Clone, Debug)]
pub(crate) struct Baselines {
    pub saturated: Likelihood,
    pub independent: Likelihood,
    /// The saturated model's, for each group: of the items, and then of any covariates that predict them.
    pub means: Matrix,
    pub covariances: Vec<Matrix>,
}

/// What a likelihood-ratio test needs to know of a fitted model.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Likelihood {
    /// The log-likelihood.
    pub loglik: f64,
    /// The number of free parameters.
    pub n_parameters: usize,
    /// How many times weights and misfit inflate that number, if it is known: Mplus's scaling correction factor.
    pub scaling_factor: Option<f64>,
}
