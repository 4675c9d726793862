//! Exploratory factor analysis by maximum likelihood: a one-class factor model in which every item loads everywhere.

mod criteria;
mod oblique;
mod orthomax;
mod rotation;

use rand::RngExt;
pub use rotation::Rotation;
use serde::{Deserialize, Serialize};

use super::fmm::{FmmForm, FmmModel};
use crate::error::ensure;
use crate::estimate::{Effort, Model, Step, maximize};
use crate::numeric::random::Stream;
use crate::numeric::triangle;
use crate::{
    Data, Error, Fit, FitIndices, FlagKind, Fmm, FmmParameters, Gaussian, Matrix, Result, Search, Spec, Spread,
    LoadingPattern, Surface,
};

/// An exploratory factor model. Its factors have unit variance.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Efa {
    /// The number of factors.
    pub factors: usize,
    /// The rotation.
    #[serde(default)]
    pub rotation: Rotation,
}

impl Efa {
    /// The most factors that leave this many items no negative degrees of freedom.
    pub fn most_factors(items: usize) -> usize {
        (0..items).take_while(|&factors| (items - factors).pow(2) >= items + factors).last().unwrap_or(0)
    }
}

struct EfaModel<'a> {
    model: FmmModel<'a>,
    factors: usize,
}

impl Model for EfaModel<'_> {
    /// The best loadings for some residual variances: first those that the multiple correlations suggest.
    fn start(&self, index: usize, stream: &mut Stream) -> Vec<f64> {
        let correlations = self.model.form.rows.correlations();
        let (items, inverse) = (correlations.rows(), correlations.cholesky().map(|factor| factor.inverse()));
        let unexplained = |item: usize| inverse.as_ref().map_or(0.5, |inverse| inverse[(item, item)].recip());
        let mut share =
            || if index == 0 { 1.0 - 0.5 * self.factors as f64 / items as f64 } else { stream.random_range(0.3..1.0) };
        let residual_variances = Matrix::from_fn(1, items, |_, item| (unexplained(item) * share()).max(0.005));
        let deviation = |item: usize| residual_variances[(0, item)].sqrt();
        let scaled = correlations.map(|a, b, value| value / (deviation(a) * deviation(b)));
        let (values, vectors) = scaled.eigen().unwrap_or_else(|| (vec![1.0; items], Matrix::identity(items)));
        self.model.form.pack(&FmmParameters {
            membership: vec![1.0].into(),
            loadings: vec![Matrix::from_fn(items, self.factors, |item, factor| {
                deviation(item) * vectors[(item, factor)] * (values[factor] - 1.0).max(0.05).sqrt()
            })],
            intercepts: Matrix::zeros(1, items),
            factors: Gaussian {
                means: Matrix::zeros(1, self.factors),
                spread: Spread::Variances(Matrix::filled(1, self.factors, 1.0)),
            },
            residual_variances,
        })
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
        let (factors, items) = (self.factors, data.scales.len());
        LoadingPattern::check_items(data)?;
        ensure!(
            data.groups.is_empty() && data.covariate_scales.is_empty(),
            Model,
            "EFA takes neither groups nor covariates"
        );
        LoadingPattern::check_size(factors, items)?;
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

    fn estimate(
        &self,
        data: &Data,
        search: &Search,
        starts: &[FmmParameters],
        _: Option<&FmmParameters>,
    ) -> Result<Fit<FmmParameters>> {
        let (factors, items) = (self.factors, data.scales.len());
        let spec = Fmm::new(LoadingPattern(vec![(0..items).collect(); factors]), 1);
        let efa = EfaModel { model: FmmModel::new(FmmForm::new(&spec, data, 0)?), factors };
        let given: Vec<Vec<f64>> = starts.iter().map(|start| efa.model.accept(start)).collect::<Result<_>>()?;
        let optimum = maximize(&efa, &given, Effort::between(4, 128), search)?;

        let boundary = efa.model.form.boundary(&optimum.point);
        let found = efa.model.form.report(&optimum.point).with_reference(0);
        // Only loadings with an empty factor cannot be rotated. They stand as they are, as a degenerate solution.
        let (parameters, why_unrotated) = match self.rotation.apply(&found, search) {
            Err(Error::Estimation(why)) => (Rotation::None.apply(&found, search)?, Some(why)),
            rotated => (rotated?, None),
        };
        let unrotated = optimum.point.clone();
        let mut fit = Fit::new(parameters, items * (factors + 2) - triangle(factors - 1), optimum, data);
        if !fit.collapsed {
            fit.flag(FlagKind::Degenerate, why_unrotated);
            fit.flag(FlagKind::Boundary, boundary);
        }
        let surface = || Ok(Surface { model: Box::new(efa.model), point: unrotated });
        fit.indices = FitIndices::new(&fit, surface, data, search)?;
        Ok(fit)
    }
}
