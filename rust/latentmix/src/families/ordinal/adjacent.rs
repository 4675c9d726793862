//! Adjacent-category logits, ln P(y = c)/P(y = c − 1) = z − τ_c: the partial credit and rating scale models.

use fearless_simd::Simd;

use super::LEAST_PROBABILITY;
use crate::MISSING;
use crate::numeric::Tile;

pub(crate) struct Adjacent<'a, S: Simd> {
    thresholds: &'a [f64],
    /// One where there is an answer. A missing one counts as the lowest category, with no weight.
    present: Tile<S>,
    codes: Tile<S>,
    /// The sum of the thresholds that each row's answer has passed.
    passed: Tile<S>,
}

impl<'a, S: Simd> Adjacent<'a, S> {
    #[inline(always)]
    pub fn new(codes: Tile<S>, thresholds: &'a [f64]) -> Self {
        let zero = codes.filled(0.0);
        let present = codes.if_less(codes.filled(f64::from(MISSING)), codes.filled(1.0), zero);
        let (codes, mut passed) = (codes * present, zero);
        for (below, &threshold) in thresholds.iter().enumerate() {
            passed += codes.filled(below as f64).if_less(codes, codes.filled(threshold), zero);
        }
        Self { thresholds, present, codes, passed }
    }

    /// The largest of the categories' logits against the lowest, and the sum of all their odds against that one.
    #[inline(always)]
    fn normalizer(&self, z: Tile<S>) -> (Tile<S>, Tile<S>) {
        let (mut logit, mut top) = (z.filled(0.0), z.filled(0.0));
        for &threshold in self.thresholds {
            logit += z - threshold;
            top = top.max(logit);
        }
        let mut logit = -top;
        let mut total = logit.exp();
        for &threshold in self.thresholds {
            logit += z - threshold;
            total += logit.exp();
        }
        (top, total)
    }

    #[inline(always)]
    pub fn probability(&self, z: Tile<S>) -> Tile<S> {
        let (top, total) = self.normalizer(z);
        let probability = ((self.codes * z - self.passed - top).exp() / total).max(z.filled(LEAST_PROBABILITY));
        self.present.if_equal(z.filled(0.0), z.filled(1.0), probability)
    }

    /// A threshold's score is the probability of passing it, less one if the answer did.
    #[inline(always)]
    pub fn add_scores(&self, z: Tile<S>, weight: Tile<S>, thresholds: &mut [Tile<S>]) -> Tile<S> {
        let ((top, total), weight) = (self.normalizer(z), weight * self.present);
        let (per_total, zero) = (weight / total, z.filled(0.0));
        let (mut logit, mut not_passing, mut of_z) = (-top, zero, zero);
        for (below, (score, &threshold)) in thresholds.iter_mut().zip(self.thresholds).enumerate() {
            not_passing = logit.exp().mul_add(per_total, not_passing);
            logit += z - threshold;
            let own = z.filled(below as f64).if_less(self.codes, zero, weight) - not_passing;
            *score += own;
            of_z -= own;
        }
        of_z
    }
}
