//! A model's log-likelihood around its estimates: what inference needs of any model.

use std::ops::Range;

use crate::Parameter;
use crate::estimate::Model;

/// A model whose objective is a sum over rows.
pub(crate) trait Scored: Model {
    /// The parameter table at a point, in the user's units.
    fn table(&self, point: &[f64]) -> Vec<Parameter>;

    /// Which coordinates are neither redundant nor on a boundary.
    fn free(&self, point: &[f64]) -> Vec<bool>;

    /// Gives `take` the gradient of each row of the tiles in turn.
    fn scores(&self, point: &[f64], tiles: Range<usize>, take: &mut dyn FnMut(&[f64]));
}

/// A model's log-likelihood around some parameters.
pub struct Surface<'a> {
    pub(crate) model: Box<dyn Scored + 'a>,
    pub(crate) point: Vec<f64>,
}
