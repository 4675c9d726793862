//! The graded response model: P(y ≥ c) = F(z − τ_c), with F logistic or normal (Samejima, 1969).

use fearless_simd::Simd;

use super::LEAST_PROBABILITY;
use crate::numeric::Tile;

/// Beyond this many logits from zero, nothing is told apart.
const FAR: f64 = 150.0;

/// Each row's category, and the thresholds below and above it. A missing answer spans the whole line.
pub(crate) struct Interval<S: Simd> {
    codes: Tile<S>,
    low: Tile<S>,
    high: Tile<S>,
}

impl<S: Simd> Interval<S> {
    #[inline(always)]
    pub fn new(codes: Tile<S>, thresholds: &[f64]) -> Self {
        let (mut low, mut high) = (codes.filled(-4.0 * FAR), codes.filled(4.0 * FAR));
        for (below, threshold) in thresholds.iter().map(|threshold| threshold.clamp(-FAR, FAR)).enumerate() {
            high = codes.if_equal(codes.filled(below as f64), codes.filled(threshold), high);
            low = codes.if_equal(codes.filled(below as f64 + 1.0), codes.filled(threshold), low);
        }
        Self { codes, low, high }
    }

    /// Hands the weighted scores of the two ends to their thresholds.
    #[inline(always)]
    fn deal_out(&self, of_low: Tile<S>, of_high: Tile<S>, thresholds: &mut [Tile<S>]) {
        for (below, score) in thresholds.iter_mut().enumerate() {
            *score += self.codes.if_index(below, of_high) + self.codes.if_index(below + 1, of_low);
        }
    }

    /// Φ(high − z) − Φ(low − z), from the nearer tail so that nothing cancels. Also the densities at both ends.
    #[inline(always)]
    pub fn probit(&self, z: Tile<S>) -> [Tile<S>; 3] {
        let (from, to, zero) = (self.low - z, self.high - z, z.filled(0.0));
        let ((beyond_from, at_from), (beyond_to, at_to)) = (from.max(-from).normal_tail(), to.max(-to).normal_tail());
        let around = z.filled(1.0) - beyond_from - beyond_to;
        let probability =
            zero.if_less(from, beyond_from - beyond_to, to.if_less(zero, beyond_to - beyond_from, around));
        [probability.max(z.filled(LEAST_PROBABILITY)), at_from, at_to]
    }

    #[inline(always)]
    pub fn add_probit_scores(&self, z: Tile<S>, weight: Tile<S>, thresholds: &mut [Tile<S>]) -> Tile<S> {
        let [probability, at_low, at_high] = self.probit(z);
        let per_probability = weight / probability;
        self.deal_out(-at_low * per_probability, at_high * per_probability, thresholds);
        (at_low - at_high) * per_probability
    }
}

/// An interval under the logit link, where P = σ(z − low) σ(high − z) (1 − exp(low − high)).
pub(crate) struct Logistic<S: Simd> {
    interval: Interval<S>,
    /// exp(low) and exp(−high)
    odds_of_low: Tile<S>,
    odds_against_high: Tile<S>,
    /// 1 − exp(low − high)
    width: Tile<S>,
}

impl<S: Simd> Logistic<S> {
    #[inline(always)]
    pub fn new(interval: Interval<S>) -> Self {
        // Both ends and the width come from the same thresholds, so an item's probabilities never sum to more than one.
        let one = interval.low.filled(1.0);
        let (odds_of_low, odds_against_high) = (interval.low.exp(), (-interval.high).exp());
        let width = (one - odds_of_low * odds_against_high).max(one * 1e-15);
        Self { odds_of_low, odds_against_high, width, interval }
    }

    #[inline(always)]
    fn odds(z: Tile<S>) -> Tile<S> {
        z.min(z.filled(FAR)).max(z.filled(-FAR)).exp()
    }

    #[inline(always)]
    pub fn probability(&self, z: Tile<S>) -> Tile<S> {
        let odds = Self::odds(z);
        let divisor = (odds + self.odds_of_low) * odds.mul_add(self.odds_against_high, z.filled(1.0));
        (self.width * odds / divisor).max(z.filled(LEAST_PROBABILITY))
    }

    #[inline(always)]
    pub fn add_scores(&self, z: Tile<S>, weight: Tile<S>, thresholds: &mut [Tile<S>]) -> Tile<S> {
        let odds = Self::odds(z);
        let (from_low, odds_above) = (odds + self.odds_of_low, odds * self.odds_against_high);
        let from_high = odds_above + 1.0;
        let per_all = weight / (from_low * from_high * self.width);
        let below = self.odds_of_low * from_high * self.width * per_all;
        let above = odds_above * from_low * self.width * per_all;
        let of_width = (z.filled(1.0) - self.width) * from_low * from_high * per_all;
        self.interval.deal_out(-below - of_width, above + of_width, thresholds);
        below - above
    }
}
