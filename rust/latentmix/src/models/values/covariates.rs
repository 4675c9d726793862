//! Draws covariates that have given means and covariances.
//!
//! A variable whose variance is m(1 − m) at a mean of m is an indicator, and is drawn as 0 or 1. Two indicators whose
//! product has a mean of zero belong to one categorical variable, and are never both 1. All others are normal.

use rand::RngExt;

use crate::Matrix;
use crate::numeric::random::{Stream, normal};
use crate::numeric::vector::inner;

/// Moments that differ by less than this share are equal but for rounding.
const ROUNDING: f64 = 1e-7;

pub(super) struct CovariateSampler<'a> {
    means: &'a [f64],
    covariances: &'a Matrix,
    /// The covariates in the order in which they are drawn, and how many of the first are indicators.
    order: Vec<usize>,
    indicators: usize,
    /// A Cholesky factor of the covariances in that order.
    root: Matrix,
}

impl<'a> CovariateSampler<'a> {
    pub fn new(means: &'a [f64], covariances: &'a Matrix) -> Self {
        let is_indicator = |&own: &usize| {
            let variance = means[own] * (1.0 - means[own]);
            variance > ROUNDING && (covariances[(own, own)] - variance).abs() < ROUNDING * variance
        };
        let (mut order, others): (Vec<usize>, Vec<usize>) = (0..means.len()).partition(is_indicator);
        let indicators = order.len();
        order.extend(others);
        Self { means, covariances, root: covariances.pick(&order, &order).scaled_root(), order, indicators }
    }

    /// Each covariate is drawn around its linear regression on those before it.
    pub fn draw(&self, row: &mut [f64], stream: &mut Stream) {
        let mut surprises = Vec::with_capacity(row.len());
        for (place, &own) in self.order.iter().enumerate() {
            let expected = self.means[own] + inner(&self.root.row(place)[..place], &surprises);
            let deviation = self.root[(place, place)];
            row[own] = if place < self.indicators {
                let is_taken = self.order[..place].iter().any(|&other| row[other] == 1.0 && self.exclude(own, other));
                f64::from(!is_taken && stream.random::<f64>() < expected)
            } else {
                expected + deviation * normal(stream)
            };
            surprises.push(if deviation > 0.0 { (row[own] - expected) / deviation } else { 0.0 });
        }
    }

    fn exclude(&self, a: usize, b: usize) -> bool {
        let product = self.means[a] * self.means[b];
        self.covariances[(a, b)] + product < ROUNDING * product
    }
}
