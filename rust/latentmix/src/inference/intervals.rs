//! 95% intervals and p-values, from the normal distribution or, under clustered sampling, from Student's t.

use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, Normal, StudentsT};
use statrs::statistics::{OrderStatistics, Statistics};

use crate::{Block, Parameter};

const Z_95: f64 = 1.959_963_984_540_054;

/// A parameter's standard error and 95% interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    /// The standard error.
    pub se: f64,
    /// The interval's lower end.
    pub lower: f64,
    /// The interval's upper end.
    pub upper: f64,
}

/// The distribution to which an estimate over its error is referred: t with the design's degrees of freedom, or the
/// normal where there are none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub(super) struct Reference {
    pub df: Option<usize>,
}

impl Reference {
    fn student(self) -> Option<StudentsT> {
        StudentsT::new(0.0, 1.0, self.df? as f64).ok()
    }

    /// How many standard errors a 95% interval reaches each way.
    pub fn critical_value(self) -> f64 {
        self.student().map_or(Z_95, |student| student.inverse_cdf(0.975))
    }

    /// The two-sided p-value of an estimate over its error.
    pub fn p_value(self, ratio: f64) -> f64 {
        2.0 * match self.student() {
            Some(student) => student.sf(ratio.abs()),
            None => Normal::standard().sf(ratio.abs()),
        }
    }

    /// The standard deviation of some draws, and their percentile interval. With few clusters it is widened to reach
    /// as far as t would in normal draws (Hesterberg, 2015).
    pub fn of_draws(self, draws: &[f64]) -> Estimate {
        let tail = if self.df.is_some() { Normal::standard().sf(self.critical_value()) } else { 0.025 };
        let mut sorted = statrs::statistics::Data::new(draws.to_vec());
        Estimate { se: draws.std_dev(), lower: sorted.quantile(tail), upper: sorted.quantile(1.0 - tail) }
    }
}

/// The values that a kind of parameter can take.
fn range(block: Block) -> (f64, f64) {
    match block {
        Block::ClassProportions | Block::ItemProbabilities | Block::StandardizedResidualVariances => (0.0, 1.0),
        Block::Variances | Block::ResidualVariances | Block::FactorVariances | Block::Alpha | Block::Alpha0 => {
            (0.0, f64::INFINITY)
        }
        Block::FactorCorrelations | Block::ResidualCorrelations => (-1.0, 1.0),
        _ => (f64::NEG_INFINITY, f64::INFINITY),
    }
}

impl Estimate {
    /// The standard deviation and the central 95% of some draws.
    pub(super) fn of_draws(draws: &[f64]) -> Self {
        Reference::default().of_draws(draws)
    }

    /// The interval is symmetric on a scale with no ends: the logit, the logarithm or Fisher's z.
    ///
    /// Such a scale takes the error to shrink toward the edge of the range, which is false once the estimate is within
    /// its margin of the edge. There the interval starts at the edge, and its other arm is stretched no further.
    pub(super) fn new(&Parameter { key, value, .. }: &Parameter, se: f64, critical_value: f64) -> Self {
        let block = key.block;
        let ((low, high), margin) = (range(block), critical_value * se);
        let (below, above) = (value - low, high - value);
        let is_logarithmic = matches!(block, Block::Alpha | Block::Alpha0);
        if margin > below.min(above) && !is_logarithmic {
            let arm = (std::f64::consts::E - 1.0) * margin;
            let (down, up) = if below < above { (margin, arm) } else { (arm, margin) };
            return Self { se, lower: (value - down).max(low), upper: (value + up).min(high) };
        }
        let end = |margin: f64| match (low.is_finite(), high.is_finite()) {
            (true, true) => low + (high - low) / (1.0 + above / below * (-margin / below - margin / above).exp()),
            (true, false) => (value * (margin / value).exp()).min(f64::MAX),
            _ => value + margin,
        };
        Self { se, lower: end(-margin), upper: end(margin) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn critical_values_are_those_of_the_tables_and_have_a_p_of_five_percent() {
        for (df, tabled) in [(Some(1), 12.7062), (Some(12), 2.1788), (Some(2_000_000), 1.96), (None, 1.96)] {
            let reference = Reference { df };
            assert!((reference.critical_value() - tabled).abs() < 1e-4, "{df:?}: {}", reference.critical_value());
            assert!((reference.p_value(-tabled) - 0.05).abs() < 1e-5, "{df:?}: {}", reference.p_value(tabled));
        }
    }
}
