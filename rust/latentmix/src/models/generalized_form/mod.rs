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
mod origins;
mod scores;
mod starts;
mod step;
mod without_factors;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use chart::Chart;
use component::Component;
use guess::Guess;
use margins::Margins;
use origins::Origins;
use step::Links;

use super::mixture::{Measurement, MixtureModel};
use super::starts::{ClassChange, StartKind};
use crate::error::ensure;
use crate::estimate::{Optimum, Part};
use crate::families::{Family, GroupStats, NominalForm, Vanished};
use crate::kernels::integration::{Dependence, Fineness, Integration, ItemLayout, Method, Pass, ReducedForm};
use crate::latent::coordinates::{Entry, Markers, SpareUnits, Units, entries, nearest_point, write_free_rows};
use crate::latent::{Equations, Place};
use crate::numeric::Detail;
use crate::numeric::random::Stream;
use crate::{
    Categorical, Data, Gaussian, ItemFamily, Items, Matrix, Membership, MixtureParameters, ParameterTable, Result,
    Search,
};

/// How closely propagation converges in a search, and where its gradient is differenced.
const SEARCH_TOLERANCE: f64 = 0.1;
const INFERENCE_TOLERANCE: f64 = 1e-6;
/// Integrated factors make a start dear, and leave few rival optima since no class can shrink onto a few rows. So
/// their work counts this many times over when a search is planned.
const FRUGALITY: usize = 16;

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
    nominal: Option<NominalForm>,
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
            nominal: shape.families.contains(&ItemFamily::Nominal).then(|| NominalForm::new(table)),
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

    fn nominal_items(&self, probabilities: &Matrix) -> Items {
        Items::from(Categorical {
            categories: self.table.shape().nominal_categories(),
            probabilities: probabilities.clone(),
        })
    }

    /// Hands the equations and the nominal items their own statistics and their own parts of a step.
    fn step_parts(&self, groups: &[Values], stats: GroupStats, mut part: Part, with_step: bool) {
        self.climb(groups, &|group| stats(group), part.take(self.len), with_step);
        if let Some(nominal) = &self.nominal {
            nominal.step(&|group| &stats(group)[self.table.shape().classes * self.layout.per_class()..], part);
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

impl<'a> Measurement<'a> for GeneralizedForm<'a> {
    type Values = Values;
    const IS_EXPANDED: bool = false;
    const ROUGHNESS: f64 = 100.0;

    fn on(&self, table: &Arc<ParameterTable>, data: &'a Data) -> Option<Self> {
        Self::new(table, data).ok()
    }

    fn len(&self) -> usize {
        self.len + self.nominal.as_ref().map_or(0, NominalForm::len)
    }

    fn stats(&self) -> usize {
        Pass::item_stats(&self.layout, self.table.shape().classes)
    }

    fn work_per_row(&self) -> usize {
        let (items, lines) = (self.layout.families.len(), self.dependences[0].directed.len());
        let per_class = match (self.integration.method, self.dimensions()) {
            (_, 0) => 4 * items,
            (Method::Grid, 1) => FRUGALITY * (40 + 8 * items),
            (Method::Grid, _) => FRUGALITY * 100 * items,
            (Method::Propagation, _) => FRUGALITY * (8 * items + 200 * lines),
        };
        self.table.shape().classes * per_class * if self.layout.terms > 1 { 4 } else { 1 }
    }

    fn membership(values: &Values) -> &Membership {
        &values.membership
    }

    fn unpack(&self, group: usize, membership: Membership, point: &[f64]) -> Values {
        let (natural, count) = (self.chart.natural(&point[..self.len]), self.table.shape().classes);
        let own = group * count..(group + 1) * count;
        let classes: Vec<Equations> =
            own.clone().map(|index| equations(&self.zeros, &self.entries[index], &natural)).collect();
        let mut items = Items::from(Gaussian::none(count));
        self.nominal.iter().for_each(|nominal| nominal.unpack(group, &point[self.len..], &mut items));
        let probabilities = items.categorical.probabilities;
        let prepare = |(class, index): (usize, usize)| {
            let component = self.component(index, &classes[class], point)?;
            let form = self.reduce(&classes[class], &component, probabilities.row(class))?;
            Some((component, form))
        };
        let fitted =
            own.enumerate().map(prepare).collect::<Option<_>>().map(|(components, forms)| Fitted { components, forms });
        Values { group, membership, classes, probabilities, fitted }
    }

    fn pack(&self, groups: &[Values], _: Option<&[f64]>) -> Vec<f64> {
        let of_nominal = |nominal: &NominalForm| {
            let items: Vec<Items> = groups.iter().map(|values| self.nominal_items(&values.probabilities)).collect();
            nominal.pack(&items.iter().collect::<Vec<_>>(), None)
        };
        let mut natural = self.settled(groups.iter().flat_map(|values| values.classes.clone()).collect());
        self.bring_into_range(&mut natural);
        self.point_of(natural, self.nominal.as_ref().map(of_nominal))
    }

    fn values_of(&self, parameters: &MixtureParameters) -> Result<Vec<Values>> {
        let (shape, table) = (parameters.shape(), &parameters.table);
        let mut all = vec![self.zeros.clone(); shape.components()];
        for ((key, _), &value) in table.rows().iter().zip(&parameters.values) {
            if let Some(place) = Place::of(key, 0) {
                all[shape.component(key)].set(place, self.units.of(place).standardize(value));
            }
        }
        let of_group = |(group, classes): (usize, &[Equations])| {
            let membership = parameters.membership(group).standardized(self.data)?;
            let probabilities = Categorical::of_rows(table, &parameters.values, group).probabilities;
            Ok(Values { group, membership, classes: classes.to_vec(), probabilities, fitted: None })
        };
        all.chunks(shape.classes).enumerate().map(of_group).collect()
    }

    fn read_rows(&self, parameters: &MixtureParameters) -> Result<Vec<f64>> {
        let values = &parameters.values;
        let natural = nearest_point(&self.entries, self.len, |_, entry| entry.unit.standardize(values[entry.row]));
        Ok(self.point_of(natural, self.nominal.as_ref().map(|nominal| nominal.read_rows(&self.table, values))))
    }

    fn write_rows(&self, point: &[f64], values: &mut [f64]) {
        write_free_rows(&self.entries, &self.as_reported(point), &self.table, values);
        self.nominal.iter().for_each(|nominal| nominal.write_rows(&point[self.len..], &self.table, values));
    }

    fn totals(&self, values: &Values, data: &Data, with_entropy: bool) -> Vec<f64> {
        let Some(pass) = self.pass(values, data) else { return Vec::new() };
        if self.needs_only_counts() {
            return self.totals_from_counts(&pass, with_entropy);
        }
        let mut stats = data.sum(|tiles| pass.stats(tiles, Detail::Totals));
        if !stats.is_empty() {
            self.restrain(pass.forms, values.membership.stats(), &mut stats);
        }
        stats
    }

    fn by_row(&self, values: &Values, data: &Data, tiles: Range<usize>) -> Vec<f64> {
        let len = tiles.len() * (values.membership.stats() + self.stats()) * crate::numeric::ROWS;
        let stats = self.pass(values, data).map(|pass| pass.stats(tiles, Detail::Rows));
        stats.filter(|stats| !stats.is_empty()).unwrap_or_else(|| vec![f64::NAN; len])
    }

    fn posteriors(&self, values: &Values, data: &Data) -> Option<Matrix> {
        let pass = self.pass(values, data)?;
        Some(data.by_pattern(values.membership.stats(), |tiles| pass.stats(tiles, Detail::Posteriors)))
    }

    fn step(&self, groups: &[Values], stats: GroupStats, part: Part) {
        self.step_parts(groups, stats, part, true);
    }

    fn gradient(&self, groups: &[Values], stats: GroupStats, part: Part) {
        self.step_parts(groups, stats, part, false);
    }

    fn project(&self, point: &mut [f64]) {
        self.chart.project(point);
    }

    fn escape(&self, point: &[f64], next: &dyn Fn() -> Vec<f64>) -> Option<Vec<f64>> {
        let (own, rest) = point.split_at(self.len);
        let of_nominal = || Some([own, &self.nominal.as_ref()?.escape(rest, &|| next().split_off(self.len))?].concat());
        self.revived(point, next).or_else(of_nominal)
    }

    fn free(&self, point: &[f64]) -> Vec<bool> {
        let mut free = vec![true; self.len];
        let spare = self.spare_units.largest_loadings(point).chain(self.origins.released.iter().copied());
        spare.chain(self.chart.redundant()).for_each(|coordinate| free[coordinate] = false);
        free.extend(self.nominal.iter().flat_map(|nominal| nominal.free(&point[self.len..])));
        free
    }

    fn vanished(&self, point: &[f64]) -> Vanished {
        self.vanished_variances(point)
    }

    fn boundary(&self, point: &[f64]) -> Option<String> {
        self.edge_message(point)
    }

    fn collapse(&self, point: &[f64]) -> Option<String> {
        self.collapsed_item(point)
    }

    fn implied(&self, values: &Values, _: bool) -> Items {
        self.margins_of(values)
    }

    fn single_class_start(&self, index: usize, stream: &mut Stream) -> Option<Vec<f64>> {
        Some(self.pack(&vec![self.alike((index > 0).then_some(stream)); self.table.shape().groups], None))
    }

    fn fresh_start(&self, kind: StartKind, index: usize, stream: &mut Stream) -> Values {
        self.start(kind, index, stream)
    }

    fn split(&self, values: &Values, change: &ClassChange, stream: &mut Stream) -> Values {
        self.divide(values, change, stream)
    }

    fn transplant(&self, mut values: Values, lost: usize, donor: &Values, gained: usize) -> Values {
        self.imitate(&mut values, lost, donor, gained);
        values
    }

    fn prepare_for_inference(&mut self) {
        self.integration.tolerance = INFERENCE_TOLERANCE;
    }

    fn settle(model: &mut MixtureModel<'a, Self>, optimum: &mut Optimum, search: &Search) -> Result<Option<f64>> {
        accuracy::settle(model, optimum, search).map(Some)
    }
}
