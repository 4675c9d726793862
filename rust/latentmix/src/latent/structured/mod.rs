//! Continuous items under any table: fixed values, equalities, residual covariances, paths and covariates.
//!
//! The free parameters are the coordinates themselves, in standard units, so every row is an affine function of one
//! coordinate. The pass sees only the means and covariances that the equations imply. The step is Fisher's scoring,
//! with the classes and the missing answers as the only missing data, so it does not slow down near a boundary.

mod bounds;
mod family;
mod markers;
mod means;
mod rank;
mod scoring;
mod solve;
mod start;
mod units;

use std::sync::OnceLock;

use bounds::CovarianceBlock;
use markers::SpareUnit;
use scoring::Terms;
use solve::LinkedSets;
use units::Unit;

use super::{Equations, Place};
use crate::error::ensure;
use crate::{Block, Data, ParameterTable, Result};

/// The most items whose covariance matrix is formed.
pub(crate) const MAX_JOINT_ITEMS: usize = 1000;

/// One row of the table. In standard units its value is `offset + scale × coordinate`.
#[derive(Clone, Debug)]
struct Entry {
    row: usize,
    block: Block,
    place: Place,
    unit: Unit,
    coordinate: Option<usize>,
    scale: f64,
    offset: f64,
}

impl Entry {
    fn value(&self, point: &[f64]) -> f64 {
        self.coordinate.map_or(self.offset, |coordinate| self.offset + self.scale * point[coordinate])
    }
}

pub(crate) struct StructuredForm<'a> {
    data: &'a Data,
    classes: usize,
    len: usize,
    /// Each component's rows, and the derivatives of those that are free.
    entries: Vec<Vec<Entry>>,
    terms: Vec<Terms>,
    zeros: Equations,
    /// Whether all classes of a group have one covariance matrix.
    shares_spread: bool,
    groups_share_loadings: bool,
    /// Each covariate's mean in its standard deviations; none if covariates predict no item or factor.
    covariate_means: Vec<f64>,
    /// Whether the coordinates' intercepts are those at the covariates' means.
    is_centred: bool,
    spare_units: Vec<SpareUnit>,
    sets: LinkedSets,
    blocks: Vec<CovarianceBlock>,
    /// The point that fits the whole sample with all classes alike.
    pooled: OnceLock<Vec<f64>>,
}

impl<'a> StructuredForm<'a> {
    pub fn new(table: &ParameterTable, data: &'a Data) -> Result<Self> {
        ensure!(
            table.shape().continuous <= MAX_JOINT_ITEMS,
            Model,
            "a model with these constraints may have at most {MAX_JOINT_ITEMS} continuous items"
        );
        let (mut entries, mut len) = entries(table, data);
        let spare_units = markers::release(table, &mut entries, &mut len);
        let zeros = Equations::zeros(table);
        let terms: Vec<Terms> = entries.iter().map(|entries| Terms::new(entries, &zeros)).collect();
        let has_factors = !table.shape().factors.is_empty();
        let covariates = &data.covariate_scales[..zeros.item_terms.columns() - 1];
        let mut form = Self {
            data,
            classes: table.shape().classes,
            len,
            sets: LinkedSets::new(&terms, len, has_factors)?,
            // Without factors Θ is the items' own covariance matrix, and the likelihood keeps it positive definite.
            blocks: if has_factors { CovarianceBlock::all(&entries, &zeros) } else { Vec::new() },
            shares_spread: table.shares_spread(),
            groups_share_loadings: table.groups_share_any(Block::Loadings),
            covariate_means: covariates.iter().map(|scale| scale.centre / scale.spread).collect(),
            is_centred: true,
            pooled: OnceLock::new(),
            spare_units,
            entries,
            terms,
            zeros,
        };
        form.is_centred = form.absorbs_covariate_means();
        Ok(form)
    }

    /// One component's equations in standard units, with their intercepts at the covariates' means.
    fn equations(&self, component: usize, point: &[f64]) -> Equations {
        let mut equations = self.zeros.clone();
        for entry in &self.entries[component] {
            equations.set(entry.place, entry.value(point));
        }
        if !self.is_centred {
            for terms in [&mut equations.item_terms, &mut equations.factor_terms] {
                for row in 0..terms.rows() {
                    terms[(row, 0)] += crate::numeric::vector::inner(&terms.row(row)[1..], &self.covariate_means);
                }
            }
        }
        equations
    }

    /// The point whose rows come nearest these values in standard units. Tied rows are averaged.
    fn point_of(&self, mut value: impl FnMut(usize, &Entry) -> f64) -> Vec<f64> {
        let (mut sums, mut weights) = (vec![0.0; self.len], vec![0.0; self.len]);
        for (component, entries) in self.entries.iter().enumerate() {
            for entry in entries {
                let Some(coordinate) = entry.coordinate else { continue };
                sums[coordinate] += entry.scale * (value(component, entry) - entry.offset);
                weights[coordinate] += entry.scale * entry.scale;
            }
        }
        sums.iter().zip(weights).map(|(sum, weight)| sum / weight).collect()
    }
}

/// Each component's entries, and the number of coordinates. A coordinate is the first of its rows in standard units.
fn entries(table: &ParameterTable, data: &Data) -> (Vec<Vec<Entry>>, usize) {
    let (shape, factor_units) = (table.shape(), units::of_factors(table, data));
    let mut components = vec![Vec::new(); shape.components()];
    let (mut firsts, mut len): (Vec<Option<(usize, Unit)>>, usize) = (vec![None; table.ids()], 0);
    for (row, (key, slot)) in table.rows().iter().enumerate() {
        let Some(place) = Place::of(key, shape.categories.len()) else { continue };
        let unit = Unit::of(place, data, &factor_units);
        let (coordinate, scale, offset) = match slot.id() {
            None => (None, 0.0, unit.standardize(slot.fixed().unwrap_or_default())),
            Some(id) => {
                let (coordinate, first) = *firsts[id].get_or_insert((len, unit));
                len = len.max(coordinate + 1);
                (Some(coordinate), first.size / unit.size, unit.standardize(first.origin))
            }
        };
        components[shape.component(key)].push(Entry { row, block: key.block, place, unit, coordinate, scale, offset });
    }
    (components, len)
}
