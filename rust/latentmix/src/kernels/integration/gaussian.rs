//! Each row's normal distribution of u, and the continuous items, which keep it normal.

use fearless_simd::Simd;

use super::plain::View;
use crate::numeric::{LN_2PI, Sums, Tile, packed, triangle};

pub(super) struct Normal<S: Simd> {
    pub mean: Vec<Tile<S>>,
    /// The lower triangle.
    pub covariance: Vec<Tile<S>>,
    /// The covariances of u with the sum that was last projected.
    pub with_sum: Vec<Tile<S>>,
}

impl<S: Simd> Normal<S> {
    #[inline(always)]
    pub fn new(simd: S, dimensions: usize) -> Self {
        let zeros = vec![Tile::zero(simd); dimensions];
        Self { mean: zeros.clone(), covariance: vec![Tile::zero(simd); triangle(dimensions)], with_sum: zeros }
    }

    /// Back to the standard normal distribution.
    #[inline(always)]
    pub fn reset(&mut self, simd: S) {
        self.mean.fill(Tile::zero(simd));
        self.covariance.fill(Tile::zero(simd));
        for a in 0..self.mean.len() {
            self.covariance[packed(a, a)] = Tile::splat(simd, 1.0);
        }
    }

    /// The mean and variance of a weighted sum of u. It fills in `with_sum`.
    #[inline(always)]
    pub fn project(&mut self, simd: S, weights: &[f64]) -> (Tile<S>, Tile<S>) {
        let zero = Tile::zero(simd);
        for (a, &weight) in weights.iter().enumerate() {
            let row = &self.covariance[triangle(a)..=packed(a, a)];
            self.with_sum[a] = zero.combine(row, weights);
            if weight != 0.0 {
                for (earlier, &covariance) in self.with_sum[..a].iter_mut().zip(row) {
                    *earlier = covariance.scale_add(weight, *earlier);
                }
            }
        }
        (zero.combine(&self.mean, weights), zero.combine(&self.with_sum, weights))
    }

    /// Moves the mean by `with_sum` times `pull`, and takes its square times `shrinkage` from the covariances.
    #[inline(always)]
    pub fn update(&mut self, pull: Tile<S>, shrinkage: Tile<S>) {
        for (a, &own) in self.with_sum.iter().enumerate() {
            self.mean[a] = own.mul_add(pull, self.mean[a]);
            let lost = -own * shrinkage;
            for (covariance, &other) in self.covariance[triangle(a)..=packed(a, a)].iter_mut().zip(&self.with_sum) {
                *covariance = lost.mul_add(other, *covariance);
            }
        }
    }

    /// A continuous item's deviation from its expected z, that z's variance, and one where there is an answer.
    #[inline(always)]
    fn deviation(&mut self, simd: S, view: View, item: usize) -> [Tile<S>; 3] {
        let answers = Tile::load(simd, &view.data.values(view.tile)[item - view.layout.first_value].0);
        let (mean, variance) = self.project(simd, view.form.loadings.row(item));
        let deviation = answers.if_present(answers - view.without_factors(simd, item) - mean);
        [deviation, variance, answers.if_present(Tile::splat(simd, 1.0))]
    }

    /// Conditions on the answers to a continuous item, and gives their log-density.
    #[inline(always)]
    pub fn observe(&mut self, simd: S, view: View, item: usize) -> Tile<S> {
        let [deviation, variance, present] = self.deviation(simd, view, item);
        let total = variance.max(Tile::zero(simd)) + view.form.variances[item];
        let precision = present / total;
        self.update(deviation * precision, precision);
        (deviation * deviation).mul_add(precision, (total.ln() + LN_2PI) * present) * -0.5
    }

    /// Adds a continuous item's derivatives, once this is the posterior.
    #[inline(always)]
    pub fn gather(&mut self, simd: S, view: View, item: usize, weight: Tile<S>, first: usize, sums: &mut Sums<S>) {
        let [deviation, variance, present] = self.deviation(simd, view, item);
        let residual = view.form.variances[item];
        let precision = weight * present * residual.recip();
        let excess = deviation.mul_add(deviation, variance) - residual;
        sums.add_product(first + view.layout.own_stat(item), excess, precision * (0.5 / residual));
        view.add_term_scores(simd, item, deviation * precision, first, sums);
        for (dimension, (&mean, &covariance)) in self.mean.iter().zip(&self.with_sum).enumerate() {
            sums.add_product(
                first + view.layout.loading_stat(item) + dimension,
                deviation * mean - covariance,
                precision,
            );
        }
    }
}
