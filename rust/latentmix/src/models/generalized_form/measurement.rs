//! The form as the mixture sees it.

use std::ops::Range;
use std::sync::Arc;

use super::{Fitted, GeneralizedForm, Values, accuracy, equations};
use crate::estimate::{Optimum, Part};
use crate::families::{Family, GroupStats, Vanished};
use crate::kernels::integration::Method;
use crate::latent::coordinates::{nearest_point, write_free_rows};
use crate::latent::{Equations, Place};
use crate::models::mixture::{Accuracy, Measurement, MixtureModel};
use crate::models::starts::{ClassChange, StartKind};
use crate::numeric::Detail;
use crate::numeric::random::Stream;
use crate::{Data, Gaussian, Items, Matrix, Membership, MixtureParameters, ParameterTable, Result, Search};

/// How closely propagation converges where its gradient is differenced.
const INFERENCE_TOLERANCE: f64 = 1e-6;
/// Integrated factors make a start dear, and leave few rival optima since no class can shrink onto a few rows. So
/// their work counts this many times over when a search is planned.
const FRUGALITY: usize = 16;
/// Classes with intercepts or thresholds of their own, as in a mixed Rasch model, have many more ways to differ.
const FRUGALITY_WITH_OWN_ITEMS: usize = 4;

impl<'a> Measurement<'a> for GeneralizedForm<'a> {
    type Values = Values;
    const IS_EXPANDED: bool = false;
    const ROUGHNESS: f64 = 100.0;

    fn on(&self, table: &Arc<ParameterTable>, data: &'a Data) -> Option<Self> {
        Self::new(table, data).ok()
    }

    fn len(&self) -> usize {
        self.len + self.nominal.as_ref().map_or(0, |nominal| nominal.len())
    }

    fn stats(&self) -> usize {
        self.first_nominal_stat() + self.nominal.as_ref().map_or(0, |nominal| nominal.stats())
    }

    fn work_per_row(&self) -> usize {
        let (items, lines) = (self.layout.families.len(), self.dependences[0].directed.len());
        let frugality = if self.own_items().is_empty() { FRUGALITY } else { FRUGALITY_WITH_OWN_ITEMS };
        let per_class = match (self.integration.method, self.dimensions()) {
            (_, 0) => 4 * items,
            (Method::Grid, 1) => frugality * (40 + 8 * items),
            (Method::Grid, _) => frugality * 100 * items,
            (Method::Propagation, _) => frugality * (8 * items + 200 * lines),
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
        let (probabilities, log_linear) = (items.categorical.probabilities, items.log_linear);
        let prepare = |(class, index): (usize, usize)| {
            let component = self.component(index, &classes[class], point)?;
            let form = self.reduce(&classes[class], &component, probabilities.row(class))?;
            Some((component, form))
        };
        let fitted =
            own.enumerate().map(prepare).collect::<Option<_>>().map(|(components, forms)| Fitted { components, forms });
        Values { group, membership, classes, probabilities, log_linear, fitted }
    }

    fn pack(&self, groups: &[Values], _: Option<&[f64]>) -> Vec<f64> {
        let of_nominal = |nominal: &dyn Family| {
            let items: Vec<Items> = groups.iter().map(|values| self.nominal_items(values)).collect();
            nominal.pack(&items.iter().collect::<Vec<_>>(), None)
        };
        let mut natural = self.settled(groups.iter().flat_map(|values| values.classes.clone()).collect());
        self.bring_into_range(&mut natural);
        self.point_of(natural, self.nominal.as_deref().map(of_nominal))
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
            let probabilities = parameters.nominal(group).probabilities;
            let log_linear = parameters.log_linear(group).map(|own| own.rescaled(&self.data.covariate_scales));
            Ok(Values { group, membership, classes: classes.to_vec(), probabilities, log_linear, fitted: None })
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
        self.lift_residuals(point);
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

    fn unbounded(&self, stats: GroupStats) -> Vec<Vec<f64>> {
        let of_nominal =
            self.nominal.iter().flat_map(|own| own.unbounded(&|group| &stats(group)[self.first_nominal_stat()..]));
        of_nominal.map(|direction| [vec![0.0; self.len], direction].concat()).collect()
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

    fn settle(model: &mut MixtureModel<'a, Self>, optimum: &mut Optimum, search: &Search) -> Result<Accuracy> {
        accuracy::settle(model, optimum, search)
    }
}
