//! Adjacent-category logits, ln P(y = c)/P(y = c − 1) = z − τ_c: the partial credit and rating scale models.

use fearless_simd::Simd;

use super::LEAST_PROBABILITY;
use crate::MISSING;
use crate::numeric::{ROWS, Tile};

/// While no category's logit can be further from zero than this, each one's odds are the last one's times a ratio.
const SAFE_LOGIT: f64 = 280.0;

pub(crate) struct Adjacent<'a, S: Simd> {
    thresholds: &'a [f64],
    /// One where there is an answer. A missing one counts as the lowest category, with no weight.
    present: Tile<S>,
    codes: Tile<S>,
    /// The sum of the thresholds that each row's answer has passed.
    passed: Tile<S>,
    /// exp(−τ) for each threshold, and the largest |z| at which those may be used.
    odds_against: [f64; ROWS],
    safe_reach: f64,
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
        let own = codes.filled_from(thresholds).max(codes.filled(-SAFE_LOGIT));
        let room = SAFE_LOGIT - thresholds.iter().map(|threshold| threshold.abs()).sum::<f64>();
        let safe_reach = if thresholds.len() <= ROWS { room / thresholds.len() as f64 } else { -1.0 };
        Self { thresholds, present, codes, passed, odds_against: (-own).exp().to_array(), safe_reach }
    }

    /// The odds of the categories at z, from the lowest up.
    #[inline(always)]
    fn odds(&self, z: Tile<S>) -> Odds<S> {
        let zero = z.filled(0.0);
        if z.max(-z).largest() < self.safe_reach {
            return Odds { z, against: zero, per_step: Some(z.exp()), logit: zero, current: z.filled(1.0) };
        }
        let (mut logit, mut top) = (zero, zero);
        for &threshold in self.thresholds {
            logit += z - threshold;
            top = top.max(logit);
        }
        Odds { z, against: top, per_step: None, logit: -top, current: (-top).exp() }
    }

    /// Moves on to the category above a threshold.
    #[inline(always)]
    fn pass(&self, below: usize, odds: &mut Odds<S>) {
        if let Some(per_step) = odds.per_step {
            odds.current *= per_step * self.odds_against[below % ROWS];
        } else {
            odds.logit += odds.z - self.thresholds[below];
            odds.current = odds.logit.exp();
        }
    }

    #[inline(always)]
    fn total(&self, mut odds: Odds<S>) -> Tile<S> {
        let mut total = odds.current;
        for below in 0..self.thresholds.len() {
            self.pass(below, &mut odds);
            total += odds.current;
        }
        total
    }

    #[inline(always)]
    pub fn probability(&self, z: Tile<S>) -> Tile<S> {
        let (odds, one) = (self.odds(z), z.filled(1.0));
        let probability = (self.codes * z - self.passed - odds.against).exp() / self.total(odds);
        self.present.if_equal(one, probability.max(one * LEAST_PROBABILITY).min(one), one)
    }

    /// A threshold's score is the probability of passing it, less one if the answer did.
    #[inline(always)]
    pub fn add_scores(&self, z: Tile<S>, weight: Tile<S>, thresholds: &mut [Tile<S>]) -> Tile<S> {
        let (mut odds, weight, zero) = (self.odds(z), weight * self.present, z.filled(0.0));
        let per_total = weight / self.total(odds);
        let (mut not_passing, mut of_z) = (zero, zero);
        for (below, score) in thresholds.iter_mut().enumerate() {
            not_passing = odds.current.mul_add(per_total, not_passing);
            self.pass(below, &mut odds);
            let own = z.filled(below as f64).if_less(self.codes, zero, weight) - not_passing;
            *score += own;
            of_z -= own;
        }
        of_z
    }
}

/// One category's odds, on the way up through them all.
#[derive(Clone, Copy)]
struct Odds<S: Simd> {
    z: Tile<S>,
    /// The logit that they are odds against: the lowest category's, or else the likeliest one's.
    against: Tile<S>,
    /// exp(z), if the odds are found by multiplying. Otherwise they come from the `logit`.
    per_step: Option<Tile<S>>,
    logit: Tile<S>,
    current: Tile<S>,
}
