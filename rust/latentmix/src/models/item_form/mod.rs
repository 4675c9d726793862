//! Classes that answer the items directly, through one [`Family`] for each kind of item.
//!
//! Coordinates and statistics both hold the families one after another.

mod starts;

use std::ops::Range;
use std::sync::Arc;

use super::degeneracy;
use super::mixture::Measurement;
use super::seeds::Clustering;
use super::starts::{ClassChange, StartKind};
use crate::estimate::Part;
use crate::families::{Family, GroupStats, LEAST_DEVIATION, NormalForm, Vanished, nominal_family};
use crate::kernels::direct;
use crate::latent::StructuredForm;
use crate::numeric::Detail;
use crate::numeric::random::Stream;
use crate::{
    Data, Gaussian, Items, LcaParameters, Matrix, Membership, MixtureParameters, ParameterTable, Result, Spread,
};

/// A family, with the places of its coordinates and its statistics.
struct Placed<'a> {
    family: Box<dyn Family + 'a>,
    coordinates: Range<usize>,
    first_stat: usize,
}

pub(crate) struct ItemForm<'a> {
    table: Arc<ParameterTable>,
    pub data: &'a Data,
    pub classes: usize,
    /// The number of categories of all items.
    pub cells: usize,
    /// Whether continuous items may covary within a class.
    covary: bool,
    /// Whether the classes of a group have one covariance matrix.
    shares_spread: bool,
    families: Vec<Placed<'a>>,
}

/// The families that a table's items need, in the order in which the kernel gathers their statistics.
fn families<'a>(table: &ParameterTable, data: &'a Data) -> Result<Vec<Box<dyn Family + 'a>>> {
    let mut families: Vec<Box<dyn Family>> = Vec::new();
    if !table.shape().categories.is_empty() {
        families.push(nominal_family(table, &data.covariate_scales));
    }
    if table.shape().continuous > 0 {
        families.push(match NormalForm::of_items(table, &data.scales) {
            Some(closed) => Box::new(closed),
            None => Box::new(StructuredForm::new(table, data)?),
        });
    }
    Ok(families)
}

impl<'a> ItemForm<'a> {
    pub fn new(table: &Arc<ParameterTable>, data: &'a Data) -> Result<Self> {
        let (mut placed, mut len, mut stats) = (Vec::new(), 0, 0);
        for family in families(table, data)? {
            let (coordinates, first_stat) = (len..len + family.len(), stats);
            (len, stats) = (coordinates.end, stats + family.stats());
            placed.push(Placed { family, coordinates, first_stat });
        }
        Ok(Self {
            table: table.clone(),
            data,
            classes: table.shape().classes,
            cells: data.categories().iter().sum(),
            covary: !table.shape().factors.is_empty() || table.has(table.item_blocks()[2]),
            shares_spread: table.shares_spread(),
            families: placed,
        })
    }

    /// Each family with its own coordinates of a point.
    fn at<'p>(&self, point: &'p [f64]) -> impl Iterator<Item = (&dyn Family, &'p [f64])> {
        self.families.iter().map(move |placed| (&*placed.family as &dyn Family, &point[placed.coordinates.clone()]))
    }

    pub fn items(&self, group: usize, point: &[f64]) -> Items {
        let mut items = Items::from(Gaussian::none(self.classes));
        self.at(point).for_each(|(family, own)| family.unpack(group, own, &mut items));
        items
    }

    pub fn pack_items(&self, groups: &[&Items], near: Option<&[f64]>) -> Vec<f64> {
        let of_family =
            |placed: &Placed| placed.family.pack(groups, near.map(|near| &near[placed.coordinates.clone()]));
        self.families.iter().flat_map(of_family).collect()
    }

    /// Hands each family its own statistics and its own part of a step.
    fn each_family(&self, stats: GroupStats, mut part: Part, work: impl Fn(&dyn Family, GroupStats, Part)) {
        for Placed { family, coordinates, first_stat } in &self.families {
            work(&**family, &|group| &stats(group)[*first_stat..][..family.stats()], part.take(coordinates.len()));
        }
    }

    pub fn step_items(&self, stats: GroupStats, part: Part) {
        self.each_family(stats, part, |family, stats, part| family.step(stats, part));
    }

    fn collapse_in(&self, normals: &Gaussian) -> Option<String> {
        let (classes, items) = (if self.shares_spread { 1 } else { self.classes }, self.data.scales.len());
        let least_implied = self.families.iter().find_map(|placed| placed.family.least_implied_deviation());
        let floor = least_implied.unwrap_or(LEAST_DEVIATION);
        let of_variance = |class: usize| {
            let variance = |item: usize| normals.covariance(class, item, item).max(0.0);
            (0..items).find_map(|item| {
                let on_one_answer =
                    || degeneracy::on_one_answer(self.data, item, normals.means[(class, item)], variance(item));
                degeneracy::collapsed_variance(self.data, item, variance(item), floor)
                    .or_else(|| least_implied.and_then(|_| on_one_answer()))
            })
        };
        (0..classes).find_map(of_variance).or_else(|| {
            let (Spread::Covariances(matrices), all) = (&normals.spread, Vec::from_iter(0..items)) else { return None };
            matrices[..classes]
                .iter()
                .find_map(|matrix| degeneracy::collinear(self.data, matrix, &all, degeneracy::COLLINEAR))
        })
    }
}

impl<'a> Measurement<'a> for ItemForm<'a> {
    type Values = LcaParameters;
    const IS_EXPANDED: bool = false;

    fn on(&self, table: &Arc<ParameterTable>, data: &'a Data) -> Option<Self> {
        Self::new(table, data).ok()
    }

    fn len(&self) -> usize {
        self.families.last().map_or(0, |last| last.coordinates.end)
    }

    fn stats(&self) -> usize {
        self.families.last().map_or(0, |last| last.first_stat + last.family.stats())
    }

    fn work_per_row(&self) -> usize {
        let items = self.data.scales.len();
        self.classes * (self.cells / 4 + 2 * items + if self.covary { items * items } else { 0 } + 4)
    }

    fn membership(values: &LcaParameters) -> &Membership {
        &values.membership
    }

    fn unpack(&self, group: usize, membership: Membership, point: &[f64]) -> LcaParameters {
        LcaParameters { membership, items: self.items(group, point) }
    }

    fn pack(&self, groups: &[LcaParameters], near: Option<&[f64]>) -> Vec<f64> {
        self.pack_items(&groups.iter().map(|values| &values.items).collect::<Vec<_>>(), near)
    }

    fn values_of(&self, parameters: &MixtureParameters) -> Result<Vec<LcaParameters>> {
        parameters.as_profiles().iter().map(|profiles| profiles.standardized(self.data)).collect()
    }

    fn read_rows(&self, parameters: &MixtureParameters) -> Result<Vec<f64>> {
        Ok(self.families.iter().flat_map(|placed| placed.family.read_rows(&self.table, &parameters.values)).collect())
    }

    fn write_rows(&self, point: &[f64], values: &mut [f64]) {
        self.at(point).for_each(|(family, own)| family.write_rows(own, &self.table, values));
    }

    fn totals(&self, values: &LcaParameters, data: &Data, with_entropy: bool) -> Vec<f64> {
        if with_entropy {
            return data.sum(|tiles| direct::general(data, values, tiles, Detail::Totals));
        }
        data.sum(|tiles| direct::totals(data, values, self.shares_spread, tiles))
    }

    fn by_row(&self, values: &LcaParameters, data: &Data, tiles: Range<usize>) -> Vec<f64> {
        direct::general(data, values, tiles, Detail::Rows)
    }

    fn posteriors(&self, values: &LcaParameters, data: &Data) -> Option<Matrix> {
        Some(
            data.by_pattern(values.membership.stats(), |tiles| {
                direct::general(data, values, tiles, Detail::Posteriors)
            }),
        )
    }

    fn step(&self, _: &[LcaParameters], stats: GroupStats, part: Part) {
        self.step_items(stats, part);
    }

    fn gradient(&self, _: &[LcaParameters], stats: GroupStats, part: Part) {
        self.each_family(stats, part, |family, stats, part| family.gradient(stats, part));
    }

    fn expected_information(&self, point: &[f64]) -> Option<Matrix> {
        let [only] = self.families.as_slice() else { return None };
        only.family.expected_information(point)
    }

    fn project(&self, point: &mut [f64]) {
        self.families.iter().for_each(|placed| placed.family.project(&mut point[placed.coordinates.clone()]));
    }

    fn escape(&self, point: &[f64], next: &dyn Fn() -> Vec<f64>) -> Option<Vec<f64>> {
        self.families.iter().find_map(|Placed { family, coordinates, .. }| {
            let own = family.escape(&point[coordinates.clone()], &|| next()[coordinates.clone()].to_vec())?;
            Some([&point[..coordinates.start], &own, &point[coordinates.end..]].concat())
        })
    }

    fn free(&self, point: &[f64]) -> Vec<bool> {
        self.at(point).flat_map(|(family, own)| family.free(own)).collect()
    }

    /// Only the continuous items, which come last, have variances.
    fn vanished(&self, point: &[f64]) -> Vanished {
        self.at(point).last().map(|(family, own)| family.vanished(own)).unwrap_or_default()
    }

    fn boundary(&self, point: &[f64]) -> Option<String> {
        self.at(point).find_map(|(family, own)| family.boundary(own))
    }

    /// Only the nominal items, which come first, have log odds.
    fn unbounded(&self, stats: GroupStats) -> Vec<Vec<f64>> {
        let mut directions = self.families[0].family.unbounded(stats);
        directions.iter_mut().for_each(|direction| direction.resize(self.len(), 0.0));
        directions
    }

    fn collapse(&self, point: &[f64]) -> Option<String> {
        let groups = if self.data.scales.is_empty() { 0 } else { self.table.shape().groups };
        (0..groups).find_map(|group| self.collapse_in(&self.items(group, point).continuous))
    }

    fn implied(&self, values: &LcaParameters, _: bool) -> Items {
        values.items.clone()
    }

    fn single_class_start(&self, index: usize, stream: &mut Stream) -> Option<Vec<f64>> {
        let [only] = self.families.as_slice() else { return None };
        only.family.single_class_start(index, stream)
    }

    fn fresh_start(&self, kind: StartKind, index: usize, stream: &mut Stream) -> LcaParameters {
        let (shares, items) = match kind {
            StartKind::Clusters => self.clustered_start(Clustering::for_start(index), None, stream),
            StartKind::Cuts(item) => self.clustered_start(Clustering::for_start(index), Some(item), stream),
            _ => (vec![1.0 / self.classes as f64; self.classes], self.random_start(5.0, stream)),
        };
        LcaParameters { membership: shares.into(), items }
    }

    fn split(&self, values: &LcaParameters, change: &ClassChange, stream: &mut Stream) -> LcaParameters {
        let split = self.choose_split(&values.items, stream);
        let mut changed = values.picked(&change.order);
        changed.membership.divide(change.moved, change.host, split.part());
        self.separate(&mut changed.items, split, change.moved, change.host, stream);
        changed
    }

    fn transplant(
        &self,
        mut values: LcaParameters,
        lost: usize,
        donor: &LcaParameters,
        gained: usize,
    ) -> LcaParameters {
        values.membership.set_share(lost, donor.membership.proportions[gained]);
        self.transplant_items(&mut values.items, lost, &donor.items, gained);
        values
    }
}
