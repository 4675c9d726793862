//! Factor mixtures. CFA is the one-class case, and multi-group CFA the case of known classes.

mod boost;
mod complete;
mod floors;
mod form;
mod general;
mod indices;
mod parameters;
mod pass;
mod split;
mod start;
mod structure;
mod update;

pub(super) use form::FmmForm;
pub use indices::FitIndices;
pub(crate) use indices::chi_square_p;
pub use parameters::FmmParameters;
use pass::Conditional;
use serde::{Deserialize, Serialize};
pub use structure::{MAX_FACTOR_ITEMS, MAX_FACTORS, LoadingPattern};
pub(super) use update::FmmModel;

use super::degeneracy::has_twins;
use super::membership::Separation;
use super::surface::{Scored, Surface};
use super::{MAX_CLASSES, identification, memory};
use crate::error::ensure;
use crate::estimate::{Effort, Step, maximize};
use crate::numeric::Detail;
use crate::{Data, Error, Fit, FlagKind, Items, Parameter, Parameters, Result, Search, Spec};

/// What differs between classes. Factor means do too, unless intercepts vary.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Vary {
    /// The factors' variances and covariances.
    pub factor_cov: bool,
    /// The residual variances.
    pub residuals: bool,
    /// The intercepts. Every factor mean is then zero.
    pub intercepts: bool,
    /// The loadings.
    pub loadings: bool,
}

impl Vary {
    /// Everything: configural invariance.
    pub const ALL: Self = Self { factor_cov: true, residuals: true, intercepts: true, loadings: true };
    /// All but the loadings.
    pub const METRIC: Self = Self { loadings: false, ..Self::ALL };
    /// All but the loadings and intercepts.
    pub const STRONG: Self = Self { intercepts: false, ..Self::METRIC };
    /// Only the factors' means and covariances.
    pub const STRICT: Self = Self { residuals: false, ..Self::STRONG };
}

/// A factor mixture for continuous items. If the data have groups, those are the classes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fmm {
    /// The number of classes or groups.
    pub classes: usize,
    /// One structure; or one per known group, with [`Vary::ALL`].
    pub structures: Vec<LoadingPattern>,
    /// What differs between classes.
    #[serde(default)]
    pub vary: Vary,
    /// Holds the intercepts at zero, so that one class has all its means at zero.
    #[serde(default)]
    pub zero_intercepts: bool,
    /// The known group whose factor means are the zero ones, with zero intercepts.
    #[serde(default)]
    pub reference: usize,
}

impl Fmm {
    /// A model in which only the factor means differ between classes.
    pub fn new(structure: LoadingPattern, classes: usize) -> Self {
        Self { classes, structures: vec![structure], vary: Vary::default(), zero_intercepts: false, reference: 0 }
    }

    /// Whether the class with zero factor means is a constraint, and not merely a choice of origin.
    fn is_anchored(&self) -> bool {
        self.zero_intercepts || self.vary.loadings
    }

    fn check_structures(&self, data: &Data) -> Result<()> {
        ensure!(!self.structures.is_empty(), Model, "a factor model needs a structure");
        LoadingPattern::check_items(data)?;
        self.structures.iter().try_for_each(|structure| structure.check(data.scales.len()))?;
        data.check_for(self.classes, MAX_CLASSES)
    }

    /// The model, with the reference class of `example` if there is one.
    fn model<'a>(&self, data: &'a Data, example: Option<&FmmParameters>) -> Result<FmmModel<'a>> {
        self.check_structures(data)?;
        let reference = example.map_or(self.reference, FmmParameters::zero_class).min(self.classes - 1);
        Ok(FmmModel::new(FmmForm::new(self, data, reference)?))
    }
}

impl FmmModel<'_> {
    fn with_rows<T: Default>(&self, point: &[f64], work: impl FnOnce(&Conditional) -> T) -> T {
        Conditional::new(self.form.rows, &self.form.unpack(point), &self.form.layout)
            .map(|model| work(&model))
            .unwrap_or_default()
    }

    /// A user's parameters as a point.
    pub(super) fn accept(&self, parameters: &FmmParameters) -> Result<Vec<f64>> {
        let shape = (self.form.spec.classes, self.form.factors.variables);
        ensure!(
            parameters.factors.means.shape() == shape,
            Model,
            "the parameters must have {} classes and {} factors",
            shape.0,
            shape.1
        );
        Ok(self.form.pack(&parameters.standardized(self.form.rows)?))
    }
}

impl Spec for Fmm {
    type Parameters = FmmParameters;

    fn check(&self, data: &Data, search: &Search) -> Result<()> {
        self.check_structures(data)?;
        let factors = self.structures.iter().map(|structure| structure.0.len()).max().unwrap_or(0);
        memory::check(data, search, self.classes, data.scales.len() * (2 + factors))
    }

    fn smaller(&self, data: &Data) -> Option<Self> {
        let classes = self.classes.checked_sub(1).filter(|&classes| classes > 0 && data.groups.is_empty())?;
        // One class has nothing to differ from.
        Some(Self { classes, vary: if classes > 1 { self.vary } else { Vary::default() }, ..self.clone() })
    }

    fn estimate(
        &self,
        data: &Data,
        search: &Search,
        starts: &[FmmParameters],
        smaller: Option<&FmmParameters>,
    ) -> Result<Fit<FmmParameters>> {
        let mut model = self.model(data, starts.first())?;
        if let Some(smaller) = smaller {
            // Its class at zero takes the place that this model holds at zero.
            let mut order: Vec<usize> = (0..self.classes - 1).collect();
            order.swap(smaller.zero_class(), model.form.factors.fixed_means.0.min(self.classes - 2));
            model.smaller = Some(smaller.reordered(&order).standardized(data)?);
        }
        let (form, given) = (&model.form, starts.iter().map(|start| model.accept(start)).collect::<Result<Vec<_>>>()?);
        let latent = form.membership.is_latent();
        let work_per_row = 2 * (self.classes * form.factors.class_stats() + form.layout.len);
        let effort = if latent { Effort::for_mixture(self.classes, data, work_per_row) } else { Effort::SINGLE };
        let mut optimum = maximize(&model, &given, effort, search)?;
        if !latent && search.starts.is_none() && form.is_doubtful(&optimum) {
            optimum = maximize(&model, &given, Effort::between(12, 96), search)?;
        }
        let (standard, parameters) = (form.unpack(&optimum.point), form.report(&optimum.point));
        let parameters = form.identified(&parameters.reordered(&form.membership.order(&parameters.membership)));
        parameters.check().map_err(|error| Error::Estimation(format!("the estimates are unusable: {error}")))?;
        let (boundary, separation) = (form.boundary(&optimum.point), model.separation(&optimum.point));

        let mut fit = Fit::new(parameters, form.n_parameters(), optimum, data);
        if !fit.collapsed {
            fit.flag(FlagKind::Boundary, boundary);
        }
        fit.flag(FlagKind::Boundary, separation.message());
        fit.flag(FlagKind::Underidentified, identification::of_factors(self, data, &fit)?);
        if latent {
            // The items' whole covariance matrices are large, and matter only where the classes are otherwise alike.
            let margins = Items::from(fit.parameters.margins());
            let items = if has_twins(&margins) { fit.parameters.as_profiles().items } else { margins };
            fit.flag_classes(&items, &fit.parameters.class_proportions(), data);
            let stats = Conditional::new(data, &standard, &form.layout).and_then(|model| model.totals());
            fit.entropy = stats.map(|stats| form.membership.entropy(&stats));
        } else {
            fit.indices = FitIndices::new(&fit, || self.surface(data, &fit.parameters), data, search)?;
        }
        Ok(fit)
    }

    fn surface<'a>(&self, data: &'a Data, parameters: &FmmParameters) -> Result<Surface<'a>> {
        let model = self.model(data, Some(parameters))?;
        Ok(Surface { point: model.accept(parameters)?, model: Box::new(model) })
    }
}

impl Scored for FmmModel<'_> {
    fn table(&self, point: &[f64]) -> Vec<Parameter> {
        self.form.identified(&self.form.report(point)).table()
    }

    fn free(&self, point: &[f64]) -> Vec<bool> {
        self.form.free(point)
    }

    fn at_edge(&self, point: &[f64], table: &[Parameter]) -> Vec<bool> {
        self.form.at_edge(point, table)
    }

    fn separation(&self, point: &[f64]) -> Separation {
        self.form.membership.separation(self, point)
    }

    fn stats(&self, point: &[f64]) -> usize {
        self.with_rows(point, |model| model.stats())
    }

    fn row_stats(&self, point: &[f64], tiles: std::ops::Range<usize>) -> Vec<f64> {
        self.with_rows(point, |model| model.by_lanes(tiles, Detail::Rows))
    }

    fn step_from(&self, point: &[f64], stats: &[f64], step: &mut Step) {
        self.with_rows(point, |model| self.step(model, stats, point, step));
    }
}
