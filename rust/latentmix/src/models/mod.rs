//! The models. Each has a spec that fits it, and parameters that predict and generate.

pub(crate) mod baselines;
mod degeneracy;
mod efa;
mod factor_form;
mod fit;
mod generalized_form;
mod gom;
mod identification;
mod indices;
pub(crate) mod information;
mod item_form;
mod ladder;
mod memory;
mod mixture;
mod patterns;
mod presets;
mod sample;
pub(crate) mod scores;
mod seeds;
mod starts;
mod surface;
#[cfg(test)]
mod tests;
mod values;

pub use efa::{Efa, ItemEfa, Rotation};
pub use fit::{Fit, Flag, FlagKind};
pub(crate) use gom::Chain;
pub use gom::{Gom, GomMethod, GomParameters, MAX_PROFILES, Variances};
pub use indices::{FitIndices, NestedTest};
pub use ladder::fit_all;
pub use patterns::TruncatedChiSquare;
pub(crate) use patterns::expected_counts;
pub use presets::{Fmm, Growth, Lca, RandomEffects};
pub use sample::{Rows, Sample};
#[doc(hidden)]
pub use surface::Surface;
pub(crate) use surface::{Scored, Scorer};
#[cfg(test)]
pub(crate) use values::tests as truths;
pub use values::{ItemCurves, MixtureParameters, Population, StoredParameters, StoredRow};
pub(crate) use values::{Margins, mean_codes};

use crate::{Data, Matrix, Parameter, Result, Search};

/// The most classes that a mixture may have.
pub const MAX_CLASSES: usize = 100;

/// A model to fit.
pub trait Spec: Clone + PartialEq + Sync {
    /// What it estimates.
    type Parameters: Parameters;

    /// Fits the model from the given starts, and then from its own.
    ///
    /// # Errors
    /// As [`Self::fit`], and [`Error::Model`](crate::Error::Model) if a start is of another size.
    fn fit_from(&self, data: &Data, search: &Search, starts: &[Self::Parameters]) -> Result<Fit<Self::Parameters>> {
        ladder::fit_one(self, data, search, starts)
    }

    /// Fits the model.
    ///
    /// # Errors
    /// Those of [`Self::check`]; [`Error::Estimation`](crate::Error::Estimation) if no start gives a likelihood; and
    /// [`Error::Cancelled`](crate::Error::Cancelled).
    fn fit(&self, data: &Data, search: &Search) -> Result<Fit<Self::Parameters>> {
        self.fit_from(data, search, &[])
    }

    /// Refuses, at little cost, a model that does not suit the data, is too large, or is not identified.
    ///
    /// # Errors
    /// [`Error::Model`](crate::Error::Model) or [`Error::Data`](crate::Error::Data), with the reason.
    fn check(&self, data: &Data, search: &Search) -> Result<()>;

    /// The same model with one latent class fewer, if there is one.
    fn smaller(&self, _data: &Data) -> Option<Self> {
        None
    }

    /// A start that is as good as the estimates of another model, if that is a smaller one that `smaller` does not
    /// give.
    #[doc(hidden)]
    fn start_from(&self, _other: &Self, _its_estimates: &Self::Parameters) -> Option<Self::Parameters> {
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
    ///
    /// # Errors
    /// [`Error::Model`](crate::Error::Model), with the reason.
    fn check(&self) -> Result<()>;

    /// Each class's share of the population.
    fn class_proportions(&self) -> Vec<f64>;

    /// The same model with class `order[k]` in place `k`. A class that is listed twice is split in two.
    ///
    /// # Panics
    /// If the order is empty, or lists a class that the model lacks.
    fn reordered(&self, order: &[usize]) -> Self;

    /// One row per parameter. A parameter that classes share has a row in each of them.
    fn table(&self) -> Vec<Parameter>;

    /// What the model says of each row.
    ///
    /// # Errors
    /// Those of [`Self::check`], and [`Error::Data`](crate::Error::Data) if the data's variables are not the model's.
    fn predict(&self, data: &Data) -> Result<Prediction>;

    /// Draws rows from the model.
    ///
    /// # Errors
    /// Those of [`Self::check`], and if the rows are too many or their template is of other variables.
    fn sample(&self, rows: Rows, seed: u64) -> Result<Sample>;
}

/// One row per input row, in order; NaN for rows that are left out.
#[derive(Clone, Debug)]
pub struct Prediction {
    /// Rows × classes: posterior class probabilities, or grades of membership.
    pub posterior: Matrix,
    /// Rows × factors: posterior means of the factors.
    pub factor_scores: Matrix,
    /// Rows × factors: their posterior standard deviations.
    pub factor_score_errors: Matrix,
    /// Each row's log-likelihood; for variational GoM, its ELBO.
    pub loglik: Vec<f64>,
}

impl Prediction {
    /// From each group's own.
    fn join(data: &Data, mut groups: Vec<Self>) -> Self {
        let mut join = |take: fn(&mut Self) -> Matrix| data.join_parts(groups.iter_mut().map(take).collect());
        Self {
            posterior: join(|group| std::mem::take(&mut group.posterior)),
            factor_scores: join(|group| std::mem::take(&mut group.factor_scores)),
            factor_score_errors: join(|group| std::mem::take(&mut group.factor_score_errors)),
            loglik: join(|group| Matrix::from_fn(group.loglik.len(), 1, |row, _| group.loglik[row])).into_values(),
        }
    }

    /// From each pattern's statistics: the log-likelihood first, then classes and factors where these say.
    fn new(data: &Data, stats: &Matrix, classes: std::ops::Range<usize>, factors: std::ops::Range<usize>) -> Self {
        let columns = |range: std::ops::Range<usize>| {
            data.by_row(range.len(), |pattern, index| stats[(pattern, range.start + index)])
        };
        let in_standard_units = columns(0..1).into_values().into_iter().enumerate();
        Self {
            posterior: columns(classes),
            factor_score_errors: data.by_row(factors.len(), |_, _| f64::NAN),
            factor_scores: columns(factors),
            loglik: in_standard_units.map(|(row, loglik)| loglik + data.ln_jacobian(row)).collect(),
        }
    }
}
