//! How finely continuous items are measured.

use super::Data;
use crate::numeric::ROWS;
use crate::numeric::random::invert;

impl Data {
    /// For each continuous item, the least variance that its ties allow a class of its own, in standard units.
    ///
    /// On a grid of step h, a normal density with σ² < h² / 2π gives one value a probability above one, and so
    /// gains likelihood from the ties alone. Up to σ² = 0.55 h², one value still holds half the class, which counts
    /// as a collapse if that is also under a twentieth of the item's variance. The step is the median gap between
    /// neighbouring values in a sample of rows, each weighted by its rarer end so that stray values do not count.
    pub(crate) fn tie_variances(&self) -> &[f64] {
        let least = |item: usize| {
            // The sample is sized by the item's answers, since a handful of them would look like a coarse grid.
            let incomplete = (0..self.tiles()).filter(|&tile| !self.complete[tile]);
            let absent = incomplete.flat_map(|tile| self.values(tile)[item].0).filter(|value| value.is_nan()).count();
            let stride = self.patterns.len().saturating_sub(absent).div_ceil(250).max(1);
            let sample = (0..self.patterns.len()).step_by(stride);
            let mut answers: Vec<(f64, f64)> = sample
                .map(|pattern| (self.values(pattern / ROWS)[item].0[pattern % ROWS], self.weight(pattern)))
                .filter(|(value, weight)| !value.is_nan() && *weight > 0.0)
                .collect();
            answers.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
            let distinct: Vec<(f64, f64)> = answers
                .chunk_by(|a, b| b.0 - a.0 < 1e-9)
                .map(|ties| (ties[0].0, ties.iter().map(|tie| tie.1).sum()))
                .collect();
            let mut gaps: Vec<(f64, f64)> =
                distinct.windows(2).map(|pair| (pair[1].0 - pair[0].0, pair[0].1.min(pair[1].1))).collect();
            gaps.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
            let weights: Vec<f64> = gaps.iter().map(|gap| gap.1).collect();
            let square =
                if gaps.is_empty() { 0.0 } else { gaps[invert(&weights, weights.iter().sum::<f64>() / 2.0)].0.powi(2) };
            (square / std::f64::consts::TAU).max((0.55 * square).min(0.05))
        };
        self.summaries.tie_variances.get_or_init(|| (0..self.scales.len()).map(least).collect())
    }
}
