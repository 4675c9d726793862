//! Exploratory factor analysis by maximum likelihood: a one-class factor model in which every item loads everywhere.

mod criteria;
mod items;
mod oblique;
mod orthomax;
mod rotation;

pub use items::ItemEfa;
use rand::RngExt;
pub use rotation::Rotation;
use serde::{Deserialize, Serialize};

use super::factor_form::FactorForm;
use super::mixture::{Measurement, MixtureModel};
use crate::error::ensure;
use crate::estimate::{Effort, Model, Step, maximize};
use crate::numeric::random::Stream;
use crate::numeric::triangle;
use crate::{
    Data, Error, Fit, FitIndices, FlagKind, FmmParameters, Gaussian, MAX_FACTOR_ITEMS, MAX_FACTORS, Matrix,
    MixtureParameters, Result, Search, Spec, Spread, Surface,
};

/// An exploratory factor model. Its factors have unit variance.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Efa {
    /// The number of factors.
    pub factors: usize,
    /// The rotation.
    #[serde(default)]
    pub rotation: Rotation,
}

impl Efa {
    /// A model with this many factors, and the geomin rotation.
    pub fn new(factors: usize) -> Self {
        Self { factors, rotation: Rotation::default() }
    }

    /// The same with another rotation.
    #[must_use]
    pub fn rotation(self, rotation: Rotation) -> Self {
        Self { rotation, ..self }
    }

    /// The most factors that leave this many items no negative degrees of freedom.
    pub fn most_factors(items: usize) -> usize {
        (0..items).take_while(|&factors| (items - factors).pow(2) >= items + factors).last().unwrap_or(0)
    }

    fn check_size(&self, data: &Data, search: &Search) -> Result<()> {
        let (factors, items) = (self.factors, data.names().items.len());
        ensure!(
            data.groups() == 1 && data.covariate_scales.is_empty(),
            Model,
            "EFA takes neither groups nor covariates"
        );
        ensure!(
            (1..=MAX_FACTORS).contains(&factors),
            Model,
            "a model must have 1 to {MAX_FACTORS} factors, not {factors}"
        );
        ensure!(items <= MAX_FACTOR_ITEMS, Model, "a factor model may have at most {MAX_FACTOR_ITEMS} items");
        ensure!(
            factors <= Self::most_factors(items),
            Model,
            "{items} items can identify at most {} factors, not {factors}",
            Self::most_factors(items)
        );
        ensure!(
            data.n() > items as f64,
            Data,
            "EFA of {items} items needs more than {items} rows, and there are {}",
            data.n()
        );
        data.check_for(1, 1)?;
        super::memory::check(data, search, 1, items * (2 + factors))
    }
}

struct EfaModel<'a> {
    model: MixtureModel<'a, FactorForm<'a>>,
    factors: usize,
}

/// One class with these loadings, on independent factors of unit variance.
fn orthogonal(loadings: Matrix, residual_variances: Matrix) -> FmmParameters {
    let (items, factors) = loadings.shape();
    FmmParameters {
        membership: vec![1.0].into(),
        loadings: vec![loadings],
        intercepts: Matrix::zeros(1, items),
        factors: Gaussian {
            means: Matrix::zeros(1, factors),
            spread: Spread::Variances(Matrix::filled(1, factors, 1.0)),
        },
        residual_variances,
    }
}

/// Start number `index`: the best loadings for some residual variances, first those that the multiple correlations
/// suggest. Also those variances.
fn principal_loadings(correlations: &Matrix, factors: usize, index: usize, stream: &mut Stream) -> (Matrix, Matrix) {
    let (items, inverse) = (correlations.rows(), correlations.cholesky().map(|factor| factor.inverse()));
    let unexplained = |item: usize| inverse.as_ref().map_or(0.5, |inverse| inverse[(item, item)].recip());
    let mut share =
        || if index == 0 { 1.0 - 0.5 * factors as f64 / items as f64 } else { stream.random_range(0.3..1.0) };
    let residual_variances = Matrix::from_fn(1, items, |_, item| (unexplained(item) * share()).max(0.005));
    let deviation = |item: usize| residual_variances[(0, item)].sqrt();
    let scaled = correlations.map(|a, b, value| value / (deviation(a) * deviation(b)));
    let (values, vectors) = scaled.eigen().unwrap_or_else(|| (vec![1.0; items], Matrix::identity(items)));
    let loading = |item: usize, factor: usize| {
        deviation(item) * vectors[(item, factor)] * (values[factor] - 1.0).max(0.05).sqrt()
    };
    (Matrix::from_fn(items, factors, loading), residual_variances)
}

/// With one more column, which is next to nothing beside each item's residual variance.
fn with_trifling_factor(loadings: &Matrix, residual_variance: impl Fn(usize) -> f64) -> Matrix {
    let trifle = |item: usize| 1e-3 * residual_variance(item).sqrt() * (item as f64).cos();
    let loading = |item: usize, factor: usize| loadings.get(item, factor).unwrap_or_else(|| trifle(item));
    Matrix::from_fn(loadings.rows(), loadings.columns() + 1, loading)
}

impl<'a> EfaModel<'a> {
    /// Its table leaves every parameter free. The rotation then takes out what is spare.
    fn new(factors: usize, data: &'a Data) -> Result<Self> {
        let items = data.scales.len();
        let full = orthogonal(Matrix::filled(items, factors, 1.0), Matrix::filled(1, items, 1.0));
        let table = MixtureParameters::try_from(&full)?.table;
        let form = FactorForm::new(&table, data).ok_or_else(|| Error::Model("EFA needs several items".into()))?;
        Ok(Self { model: MixtureModel::new(&table, data, form)?, factors })
    }
}

impl Model for EfaModel<'_> {
    fn start(&self, index: usize, stream: &mut Stream) -> Vec<f64> {
        let (loadings, residual_variances) =
            principal_loadings(self.model.data.correlations(), self.factors, index, stream);
        self.model.pack(&[orthogonal(loadings, residual_variances)], None)
    }

    fn improve(&self, point: &[f64], step: &mut Step) -> f64 {
        self.model.improve(point, step)
    }

    fn project(&self, point: &mut [f64]) {
        self.model.project(point);
    }

    fn collapse(&self, point: &[f64]) -> Option<String> {
        self.model.collapse(point)
    }
}

impl Spec for Efa {
    type Parameters = FmmParameters;

    fn check(&self, data: &Data, search: &Search) -> Result<()> {
        ensure!(data.categories().is_empty(), Data, "EFA needs continuous items, or the kinds of its ordinal ones");
        self.check_size(data, search)
    }

    /// The smaller model's estimates, with one more factor that has next to no loadings.
    fn start_from(&self, other: &Self, estimates: &FmmParameters) -> Option<FmmParameters> {
        if other.factors + 1 != self.factors {
            return None;
        }
        let loadings = estimates.loadings[0].times(&estimates.factors.covariance_matrix(0).root());
        let loadings = with_trifling_factor(&loadings, |item| estimates.residual_variances[(0, item)]);
        let start = orthogonal(loadings, estimates.residual_variances.clone());
        let factors = Gaussian { spread: Spread::Covariances(vec![Matrix::identity(self.factors)]), ..start.factors };
        Some(FmmParameters { intercepts: estimates.intercepts.clone(), factors, ..start })
    }

    fn estimate(
        &self,
        data: &Data,
        search: &Search,
        starts: &[FmmParameters],
        _: Option<&FmmParameters>,
    ) -> Result<Fit<FmmParameters>> {
        let (factors, items) = (self.factors, data.scales.len());
        let efa = EfaModel::new(factors, data)?;
        let accept = |start: &FmmParameters| {
            ensure!(
                start.factors.means.shape() == (1, factors),
                Model,
                "a start must have one class and {factors} factors"
            );
            start.check_matrices().and_then(|()| Ok(efa.model.pack(&[start.standardized(data)?], None)))
        };
        let given: Vec<Vec<f64>> = starts.iter().map(accept).collect::<Result<_>>()?;
        let optimum = maximize(&efa, &given, Effort::between(4, 128), search)?;

        let vanished = efa.model.measurement.vanished(&optimum.point[efa.model.first()..]);
        let boundary = vanished.message(efa.model.table.shape(), data);
        let back: Vec<_> = data.scales.iter().map(|scale| scale.inverse()).collect();
        let found = efa.model.unpack(&optimum.point)[0].rescaled(&back);
        let (parameters, why_unrotated) = self.rotation.or_none(&found, search)?;
        let unrotated = optimum.point.clone();
        let mut fit = Fit::new(parameters, items * (factors + 2) - triangle(factors - 1), optimum, data);
        if !fit.collapsed {
            fit.flag(FlagKind::Degenerate, why_unrotated);
            fit.flag(FlagKind::Boundary, boundary);
        }
        let surface = || Ok(Surface { model: Box::new(efa.model), point: unrotated });
        fit.indices = FitIndices::new(&fit, &MixtureParameters::try_from(&fit.parameters)?, surface, data, search)?;
        Ok(fit)
    }
}
