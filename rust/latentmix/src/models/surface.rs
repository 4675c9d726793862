//! A model's log-likelihood around its estimates: what inference needs of any model.

use std::ops::Range;

use super::membership::Separation;
use crate::Parameter;
use crate::estimate::{Model, Step};

/// A model whose objective is a sum over rows.
pub(crate) trait Scored: Model {
    /// The parameter table at a point, in the user's units.
    fn table(&self, point: &[f64]) -> Vec<Parameter>;

    /// Which coordinates are neither redundant nor on a boundary.
    fn free(&self, point: &[f64]) -> Vec<bool>;

    /// For each row of the `table`, whether it is a variance held at its floor, or is standardised by one.
    fn at_edge(&self, _point: &[f64], table: &[Parameter]) -> Vec<bool> {
        vec![false; table.len()]
    }

    /// The directions in which covariates' coefficients are on their way to infinity.
    fn separation(&self, _point: &[f64]) -> Separation {
        Separation::default()
    }

    /// The number of statistics that a pass gathers.
    fn stats(&self, point: &[f64]) -> usize;

    /// Tiles × statistics × rows.
    fn row_stats(&self, point: &[f64], tiles: Range<usize>) -> Vec<f64>;

    /// The step from any statistics. Its gradient is linear in them, so a row's own give its score.
    fn step_from(&self, point: &[f64], stats: &[f64], step: &mut Step);
}

/// A model's log-likelihood around some parameters.
pub struct Surface<'a> {
    pub(crate) model: Box<dyn Scored + 'a>,
    pub(crate) point: Vec<f64>,
}
