//! The grid on which a continuous item's answers are tied.

use super::Data;
use crate::numeric::ROWS;
use crate::numeric::random::invert;

/// About this many of an item's answers are looked at.
const SAMPLE: usize = 250;
/// Answers that differ by less than this many standard units differ only by rounding.
const ROUNDING: f64 = 1e-12;

impl Data {
    /// For each continuous item, the usual step between its tied answers in standard units; zero if it has no ties.
    pub(crate) fn tie_steps(&self) -> &[f64] {
        self.summaries.tie_steps.get_or_init(|| (0..self.scales.len()).map(|item| self.tie_step(item)).collect())
    }

    /// The median gap between neighbouring values. A gap counts by the repeats of its rarer end, so stray values
    /// and the gap between two far classes do not.
    fn tie_step(&self, item: usize) -> f64 {
        let mut answers = self.some_answers(item);
        answers.sort_unstable_by(f64::total_cmp);
        let repeats: Vec<(f64, f64)> =
            answers.chunk_by(|a, b| b - a < ROUNDING).map(|ties| (ties[0], (ties.len() - 1) as f64)).collect();
        let mut gaps: Vec<(f64, f64)> = repeats
            .windows(2)
            .map(|pair| (pair[1].0 - pair[0].0, pair[0].1.min(pair[1].1)))
            .filter(|&(_, count)| count > 0.0)
            .collect();
        if gaps.is_empty() {
            return 0.0;
        }
        gaps.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let counts: Vec<f64> = gaps.iter().map(|gap| gap.1).collect();
        gaps[invert(&counts, counts.iter().sum::<f64>() / 2.0)].0
    }

    /// Evenly spaced answers to an item. The spacing follows the number of answers, and not the number of rows.
    fn some_answers(&self, item: usize) -> Vec<f64> {
        let incomplete = (0..self.tiles()).filter(|&tile| !self.complete[tile]);
        let absent = incomplete.flat_map(|tile| self.values(tile)[item].0).filter(|value| value.is_nan()).count();
        let stride = self.patterns.len().saturating_sub(absent).div_ceil(SAMPLE).max(1);
        (0..self.patterns.len())
            .step_by(stride)
            .filter(|&pattern| self.weight(pattern) > 0.0)
            .map(|pattern| self.values(pattern / ROWS)[item].0[pattern % ROWS])
            .filter(|value| !value.is_nan())
            .collect()
    }
}
