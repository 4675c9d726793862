//! Continuous items under any table: fixed values, equalities, residual covariances, paths and covariates.
//!
//! The free parameters are the coordinates themselves, in standard units, so every row is an affine function of one
//! coordinate. The pass sees only the means and covariances that the equations imply. The step is Fisher's scoring,
//! with the classes and the missing answers as the only missing data, so it does not slow down near a boundary.

mod bounds;
mod family;
mod means;
mod rank;
mod scoring;
mod solve;
mod start;

use std::sync::OnceLock;

use bounds::CovarianceBlock;
use scoring::Terms;
use solve::LinkedSets;

use super::Equations;
use super::coordinates::{Entry, Markers, SpareUnits, Units, entries, nearest_point};
use crate::error::ensure;
use crate::{Block, Data, ParameterTable, Result};

/// The most items whose covariance matrix is formed.
pub(crate) const MAX_JOINT_ITEMS: usize = 1000;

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
    spare_units: SpareUnits,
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
        let (mut entries, mut len) = entries(table, &Units::new(table, data));
        let spare_units = SpareUnits::new(table, Markers::Loadings, &mut entries, &mut len);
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
    fn point_of(&self, value: impl FnMut(usize, &Entry) -> f64) -> Vec<f64> {
        nearest_point(&self.entries, self.len, value)
    }
}
