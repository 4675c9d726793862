//! The models. Each has a spec that fits it, and parameters that predict and generate.

mod degeneracy;
mod efa;
mod fit;
mod fmm;
mod gom;
mod identification;
pub(crate) mod information;
mod items;
mod ladder;
mod lca;
mod membership;
mod memory;
mod patterns;
mod sample;
mod seeds;
mod starts;
mod surface;
mod table;
#[cfg(test)]
mod tests;

pub use efa::{Efa, Rotation};
pub use fit::{Fit, Flag, FlagKind};
pub(crate) use fmm::chi_square_p;
pub use fmm::{FitIndices, Fmm, FmmParameters, MAX_FACTOR_ITEMS, MAX_FACTORS, LoadingPattern, Vary};
pub(crate) use gom::Chain;
pub use gom::{Gom, GomMethod, GomParameters, MAX_PROFILES};
pub(crate) use items::simplex;
pub use items::{Categorical, Covariance, Gaussian, Items, Sharing, Spread};
pub use ladder::fit_all;
pub(crate) use lca::LcaModel;
pub use lca::{Lca, LcaParameters};
pub use membership::Membership;
pub(crate) use membership::Separation;
pub use patterns::TruncatedChiSquare;
pub(crate) use patterns::expected_counts;
pub use sample::{Rows, Sample};
pub(crate) use surface::Scored;
#[doc(hidden)]
pub use surface::Surface;
pub use table::{Block, Parameter};

use crate::{Data, Matrix, Result, Search};

/// The most classes that a mixture may have.
pub const MAX_CLASSES: usize = 100;

/// A model to fit.
pub trait Spec: Clone + PartialEq + Sync {
    /// What it estimates.
    type Parameters: Parameters;

    /// Fits the model from the given starts, and then from its own.
    fn fit_from(&self, data: &Data, search: &Search, starts: &[Self::Parameters]) -> Result<Fit<Self::Parameters>> {
        ladder::fit_one(self, data, search, starts)
    }

    /// Fits the model.
    fn fit(&self, data: &Data, search: &Search) -> Result<Fit<Self::Parameters>> {
        self.fit_from(data, search, &[])
    }

    /// Refuses, at little cost, a model that does not suit the data or is too large.
    fn check(&self, data: &Data, search: &Search) -> Result<()>;

    /// The same model with one latent class fewer, if there is one.
    fn smaller(&self, _data: &Data) -> Option<Self> {
        None
    }

    /// One search of a checked model, some of whose starts split the classes of the `smaller` model's estimates.
    #[doc(hidden)]
    fn estimate(
        &self,
        data: &Data,
        search: &Search,
        starts: &[Self::Parameters],
        smaller: Option<&Self::Parameters>,
    ) -> Result<Fit<Self::Parameters>>;

    /// The log-likelihood around some parameters, for standard errors and tests.
    #[doc(hidden)]
    fn surface<'a>(&self, _data: &'a Data, _parameters: &Self::Parameters) -> Result<Surface<'a>> {
        Err(crate::Error::Model("this model has no standard errors".into()))
    }
}

/// A model's parameters, which are also its generator.
pub trait Parameters: Clone + Send + Sync {
    /// Refuses parameters whose shapes disagree or whose values are impossible.
    fn check(&self) -> Result<()>;

    /// Each class's share of the population.
    fn class_proportions(&self) -> Vec<f64>;

    /// The same model with class `order[k]` in place `k`. A class that is listed twice is split in two.
    fn reordered(&self, order: &[usize]) -> Self;

    /// One row per parameter. A parameter that classes share has a row in each of them.
    fn table(&self) -> Vec<Parameter>;

    /// What the model says of each row.
    fn predict(&self, data: &Data) -> Result<Prediction>;

    /// Draws rows from the model.
    fn sample(&self, rows: Rows, seed: u64) -> Result<Sample>;
}

/// One row per input row, in order; NaN for rows that are left out.
#[derive(Clone, Debug)]
pub struct Prediction {
    /// Rows × classes: posterior class probabilities, or grades of membership.
    pub posterior: Matrix,
    /// Rows × factors: posterior means of the factors.
    pub factor_scores: Matrix,
    /// Each row's log-likelihood; for variational GoM, its ELBO.
    pub loglik: Vec<f64>,
}

impl Prediction {
    /// From each pattern's statistics: the log-likelihood first, then classes and factors where these say.
    fn new(data: &Data, stats: &Matrix, classes: std::ops::Range<usize>, factors: std::ops::Range<usize>) -> Self {
        let columns = |range: std::ops::Range<usize>| {
            data.by_row(range.len(), |pattern, index| stats[(pattern, range.start + index)])
        };
        let in_standard_units = columns(0..1).into_values().into_iter().enumerate();
        Self {
            posterior: columns(classes),
            factor_scores: columns(factors),
            loglik: in_standard_units.map(|(row, loglik)| loglik + data.ln_jacobian(row)).collect(),
        }
    }
}
