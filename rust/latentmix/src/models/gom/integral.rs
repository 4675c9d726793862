//! GoM's marginal likelihood under one rule: a latent class model with a class at each node.
//!
//! A pass's statistics are the log-likelihood, the mean grades, the derivatives by α (each less the one before),
//! then the items'.

use std::ops::Range;

use super::GomParameters;
use super::general_pass::blend;
use super::lookup_pass::{count, look_up};
use super::rule::Nodes;
use super::slopes::Slopes;
use crate::Data;
use crate::numeric::{Detail, ROWS, vectorized};

/// A model with its integration rule.
#[derive(Clone, Copy)]
pub(super) struct Integral<'a> {
    pub data: &'a Data,
    pub parameters: &'a GomParameters,
    pub nodes: &'a Nodes,
    /// Only where derivatives are wanted.
    pub slopes: Option<&'a Slopes<'a>>,
}

pub(super) fn suits_lookup(data: &Data) -> bool {
    data.scales.is_empty() && data.lookup().suits_products
}

impl Integral<'_> {
    pub fn stats(&self) -> usize {
        let (profiles, items) = self.parameters.items.continuous.means.shape();
        let moments = if items == 0 { 0 } else { 1 + 3 * items };
        1 + profiles * (2 + self.parameters.items.categorical.probabilities.columns() + moments)
    }

    pub fn likelihoods(self, tiles: Range<usize>) -> Option<Vec<f64>> {
        let likelihoods = suits_lookup(self.data).then(|| vectorized!(simd => look_up(simd, self, tiles)))?;
        likelihoods.iter().all(|&likelihood| likelihood > 1e-250).then_some(likelihoods)
    }

    pub fn ln_probabilities(self, tiles: Range<usize>) -> Vec<f64> {
        match self.likelihoods(tiles.clone()) {
            Some(likelihoods) => likelihoods.into_iter().map(f64::ln).collect(),
            None => self
                .general(tiles, Detail::Posteriors)
                .chunks(ROWS)
                .step_by(1 + self.parameters.alpha.len())
                .flatten()
                .copied()
                .collect(),
        }
    }

    /// The statistics that an iteration needs; the mean grades may be left out.
    pub fn totals(self, tiles: Range<usize>) -> Vec<f64> {
        match self.likelihoods(tiles.clone()) {
            Some(likelihoods) => vectorized!(simd => count(simd, self, &likelihoods, tiles)),
            None => self.general(tiles, Detail::Totals),
        }
    }

    pub fn general(self, tiles: Range<usize>, detail: Detail) -> Vec<f64> {
        vectorized!(simd => blend(simd, self, tiles, detail))
    }
}
