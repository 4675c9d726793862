//! Fits any table that has ordinal items or counts, alone or beside nominal and continuous items.
//!
//! The coordinates are those of the equations, as the [`Chart`] has them, and then those of the nominal items.

mod accuracy;
mod chart;
mod component;
mod edges;
mod guess;
mod information;
mod margins;
mod measurement;
mod origins;
mod scores;
mod starts;
mod step;
mod without_factors;

use std::sync::{Arc, OnceLock};

use chart::Chart;
use component::Component;
use guess::Guess;
use margins::Margins;
use origins::Origins;
use step::Links;

use super::mixture::Measurement;
use crate::error::ensure;
use crate::estimate::Part;
use crate::families::{Family, GroupStats, LogLinear, nominal_family};
use crate::kernels::integration::{Dependence, Fineness, Integration, ItemLayout, Method, Pass, ReducedForm};
use crate::latent::Equations;
use crate::latent::coordinates::{Entry, Markers, SpareUnits, Units, entries};
use crate::{Categorical, Data, ItemFamily, Items, Matrix, Membership, ParameterTable, Result};

/// How closely propagation converges in a search.
const SEARCH_TOLERANCE: f64 = 0.1;

pub(crate) struct GeneralizedForm<'a> {
    table: Arc<ParameterTable>,
    data: &'a Data,
    layout: ItemLayout,
    integration: Integration,
    /// The number of the equations' coordinates.
    len: usize,
    /// For each component.
    entries: Vec<Vec<Entry>>,
    dependences: Vec<Dependence>,
    zeros: Equations,
    units: Units,
    spare_units: SpareUnits,
    origins: Origins,
    chart: Chart,
    links: Links,
    nominal: Option<Box<dyn Family>>,
    /// Each covariate's mean in its standard deviations; none if covariates predict no item or factor.
    covariate_means: Vec<f64>,
    /// For each group, the means and covariances of the constant and those covariates.
    term_moments: Vec<(Vec<f64>, Matrix)>,
    margins: Margins,
    correlations: OnceLock<Matrix>,
    pooled: OnceLock<Guess>,
    /// The items whose intercepts or thresholds differ between classes.
    own_items: OnceLock<Vec<usize>>,
}

/// One group, in standard units.
#[derive(Clone)]
pub(crate) struct Values {
    group: usize,
    membership: Membership,
    classes: Vec<Equations>,
    /// Classes × the nominal items' categories.
    probabilities: Matrix,
    log_linear: Option<LogLinear>,
    /// `None` for a start that has no point yet, and where there is no likelihood.
    fitted: Option<Fitted>,
}

#[derive(Clone)]
struct Fitted {
    components: Vec<Component>,
    forms: Vec<ReducedForm>,
}

/// One component's equations at some natural coordinates.
fn equations(zeros: &Equations, entries: &[Entry], natural: &[f64]) -> Equations {
    let mut equations = zeros.clone();
    entries.iter().for_each(|entry| equations.set(entry.place, entry.value(natural)));
    equations
}

impl<'a> GeneralizedForm<'a> {
    pub fn new(table: &Arc<ParameterTable>, data: &'a Data) -> Result<Self> {
        let (shape, zeros, units) = (table.shape(), Equations::zeros(table), Units::new(table, data));
        check_counts(table, data)?;
        let (mut entries, mut len) = entries(table, &units);
        let origins = Origins::new(table, &zeros, &mut entries, &mut len);
        let spare_units = SpareUnits::new(table, Markers::LoadingsAndVariances, &mut entries, &mut len);
        let terms = zeros.item_terms.columns();
        let mut form = Self {
            layout: ItemLayout::new(shape, terms, data),
            integration: Integration {
                method: Method::Grid,
                fineness: Fineness::for_rows(data.n()),
                tolerance: SEARCH_TOLERANCE,
            },
            dependences: entries.iter().map(|own| component::dependence(shape, own, &zeros)).collect(),
            chart: Chart::new(shape, &entries, len),
            links: Links::new(&entries, shape.items(), len),
            nominal: shape
                .families
                .contains(&ItemFamily::Nominal)
                .then(|| nominal_family(table, &data.covariate_scales)),
            covariate_means: data.covariate_scales[..terms - 1]
                .iter()
                .map(|scale| scale.centre / scale.spread)
                .collect(),
            term_moments: data.parts().iter().map(|part| term_moments(part, terms)).collect(),
            margins: Margins::new(shape, data),
            correlations: OnceLock::new(),
            pooled: OnceLock::new(),
            own_items: OnceLock::new(),
            table: table.clone(),
            data,
            len,
            entries,
            zeros,
            units,
            spare_units,
            origins,
        };
        form.integration.method = form.quickest_method();
        Ok(form)
    }

    fn pass<'p>(&'p self, values: &'p Values, data: &'p Data) -> Option<Pass<'p>> {
        let (forms, classes) = (&values.fitted.as_ref()?.forms, values.classes.len());
        let dependences = &self.dependences[values.group * classes..][..classes];
        Some(Pass {
            data,
            layout: &self.layout,
            membership: &values.membership,
            forms,
            dependences,
            log_linear: values.log_linear.as_ref().map(|own| (own, &values.probabilities)),
            integration: self.integration,
        })
    }

    /// Every group's items, with no membership.
    fn groups_at(&self, point: &[f64]) -> Vec<Values> {
        (0..self.table.shape().groups).map(|group| self.unpack(group, Vec::new().into(), point)).collect()
    }

    /// The natural coordinates in the units and origins that the table asks for.
    fn as_reported(&self, point: &[f64]) -> Vec<f64> {
        let mut natural = self.chart.natural(&point[..self.len]);
        self.spare_units.to_markers_units(&mut natural);
        if self.origins.released.is_empty() {
            return natural;
        }
        self.settled(self.entries.iter().map(|entries| equations(&self.zeros, entries, &natural)).collect())
    }

    /// The point of some natural coordinates, and of the nominal items' own.
    fn point_of(&self, mut natural: Vec<f64>, nominal: Option<Vec<f64>>) -> Vec<f64> {
        self.spare_units.to_own_units(&mut natural);
        let mut point = self.chart.point_of(&natural);
        point.extend(nominal.unwrap_or_default());
        point
    }

    fn nominal_items(&self, values: &Values) -> Items {
        let (categories, probabilities) = (self.table.shape().nominal_categories(), values.probabilities.clone());
        Items { log_linear: values.log_linear.clone(), ..Items::from(Categorical { categories, probabilities }) }
    }

    /// Where the nominal items' statistics begin.
    fn first_nominal_stat(&self) -> usize {
        self.table.shape().classes * self.layout.per_class()
    }

    /// Hands the equations and the nominal items their own statistics and their own parts of a step.
    fn step_parts(&self, groups: &[Values], stats: GroupStats, mut part: Part, with_step: bool) {
        self.climb(groups, &|group| stats(group), part.take(self.len), with_step);
        if let Some(nominal) = &self.nominal {
            nominal.step(&|group| &stats(group)[self.first_nominal_stat()..], part);
        }
    }

    /// One class with independent standard factors that have about these standardised loadings.
    pub fn with_loadings(&self, loadings: &Matrix) -> Values {
        Values { classes: vec![self.guess_from(loadings).equations], ..self.alike(None) }
    }
}

fn check_counts(table: &ParameterTable, data: &Data) -> Result<()> {
    let shape = table.shape();
    for item in (0..shape.items()).filter(|&item| shape.family(item) == ItemFamily::Poisson) {
        let mut answers = data.responses().values.column(item - shape.categories.len());
        let is_count = |value: f64| value.is_nan() || ((0.0..1e9).contains(&value) && value.fract() == 0.0);
        ensure!(
            answers.all(is_count),
            Data,
            "{} is a count, so its answers must be whole numbers from 0 to a billion",
            data.item_name(item)
        );
    }
    Ok(())
}

/// The means and covariances of the constant and of the first covariates, in their standard deviations.
fn term_moments(data: &Data, terms: usize) -> (Vec<f64>, Matrix) {
    let (means, covariances) = if terms > 1 { data.covariate_moments() } else { Default::default() };
    let unit = |term: usize| data.covariate_scales[term - 1].spread;
    let covariance =
        |a: usize, b: usize| if a * b == 0 { 0.0 } else { covariances[(a - 1, b - 1)] / (unit(a) * unit(b)) };
    let mean = |term: usize| if term == 0 { 1.0 } else { means[term - 1] / unit(term) };
    ((0..terms).map(mean).collect(), Matrix::from_fn(terms, terms, covariance))
}
