//! A model's log-likelihood around its estimates: what inference needs of any model.

use std::ops::Range;

use crate::estimate::{Model, Step};
use crate::latent::classes::Separation;
use crate::{Matrix, Parameter};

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

    /// The gradient, with no regard to bounds.
    fn gradient(&self, point: &[f64]) -> Vec<f64> {
        let mut step = Step::new(point.len());
        self.improve(point, &mut step);
        step.gradient
    }

    /// The expected information of all coordinates, if it has a closed form.
    fn expected_information(&self, _point: &[f64]) -> Option<Matrix> {
        None
    }

    /// One group's patterns × classes: the posterior probabilities, if the model has latent classes and a likelihood.
    fn posteriors(&self, _point: &[f64], _group: usize) -> Option<Matrix> {
        None
    }

    /// The number of statistics that a pass over one group gathers.
    fn stats(&self) -> usize;

    /// Tiles × statistics × rows, for some tiles of one group.
    fn row_stats(&self, point: &[f64], group: usize, tiles: Range<usize>) -> Vec<f64>;

    /// The gradient as a function of one group's statistics. It is linear, so a row's own give its score.
    fn scorer<'s>(&'s self, point: &'s [f64], group: usize) -> Scorer<'s>;
}

pub(crate) type Scorer<'a> = Box<dyn Fn(&[f64]) -> Vec<f64> + Sync + 'a>;

/// A model's log-likelihood around some parameters.
pub struct Surface<'a> {
    pub(crate) model: Box<dyn Scored + 'a>,
    pub(crate) point: Vec<f64>,
}

impl Surface<'_> {
    /// The coordinates that are neither redundant nor on a boundary.
    pub(crate) fn free(&self) -> Vec<usize> {
        (0..).zip(self.model.free(&self.point)).filter_map(|(index, is_free)| is_free.then_some(index)).collect()
    }
}
