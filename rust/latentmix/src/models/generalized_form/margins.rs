//! Each item's answers by themselves, and the rows as points: what the starts are made from.

use statrs::distribution::{ContinuousCDF, Normal};

use crate::numeric::{Matrix, ROWS};
use crate::{Data, ItemFamily, MISSING, Shape};

/// The most patterns from which correlations are found.
const SAMPLE: usize = 512;

pub(super) struct Margins {
    /// For each categorical item, its categories' shares, none of which is zero.
    pub shares: Vec<Vec<f64>>,
    /// For each item, the share of the rows that answer it.
    pub answered: Vec<f64>,
    /// For each ordinal item, the middle of each category on a standard normal scale.
    positions: Vec<Vec<f64>>,
}

pub(super) fn normal_quantile(probability: f64) -> f64 {
    Normal::standard().inverse_cdf(probability.clamp(1e-9, 1.0 - 1e-9))
}

impl Margins {
    pub fn new(shape: &Shape, data: &Data) -> Self {
        let mut shares: Vec<Vec<f64>> = shape.categories.iter().map(|&count| vec![0.0; count + 1]).collect();
        let mut of_values = vec![0.0; shape.continuous];
        // A few thousand rows are enough.
        let tiles = || (0..data.tiles()).step_by(data.tiles().div_ceil(SAMPLE).max(1));
        for tile in tiles() {
            let weights = &data.weights[tile].0;
            for (counts, codes) in shares.iter_mut().zip(data.codes(tile)) {
                let last = counts.len() - 1;
                codes.iter().zip(weights).for_each(|(&code, weight)| counts[last.min(code.into())] += weight);
            }
            for (count, values) in of_values.iter_mut().zip(data.values(tile)) {
                *count +=
                    values.0.iter().zip(weights).filter(|(value, _)| !value.is_nan()).map(|own| own.1).sum::<f64>();
            }
        }
        let total: f64 = tiles().flat_map(|tile| data.weights[tile].0).sum::<f64>() + 1e-300;
        let of_codes = shares.iter_mut().map(|counts| total - counts.pop().unwrap_or_default());
        let answered = of_codes.chain(of_values).map(|count| (count / total).max(1e-3)).collect();
        for counts in &mut shares {
            counts.iter_mut().for_each(|count| *count += 0.25);
            crate::numeric::vector::normalize(counts);
        }
        let positions_of = |(item, shares): (usize, &Vec<f64>)| {
            let middles =
                shares.iter().scan(0.0, |below, share| Some(std::mem::replace(below, *below + share) + 0.5 * share));
            middles.filter(|_| shape.family(item) != ItemFamily::Nominal).map(normal_quantile).collect()
        };
        Self { positions: shares.iter().enumerate().map(positions_of).collect(), shares, answered }
    }

    /// A pattern's answers in standard deviations, with zero for missing and nominal ones.
    pub fn scores(&self, data: &Data, pattern: usize) -> Vec<f64> {
        let codes = data.codes(pattern / ROWS).iter().map(|codes| codes[pattern % ROWS]);
        let position = |(code, positions): (u8, &Vec<f64>)| match code {
            MISSING => 0.0,
            _ => positions.get(usize::from(code)).copied().unwrap_or_default(),
        };
        codes
            .zip(&self.positions)
            .map(position)
            .chain(data.filled_values(pattern).map(|y| y.clamp(-4.0, 4.0)))
            .collect()
    }

    /// The correlations of those scores, in a sample of the patterns.
    pub fn correlations(&self, data: &Data) -> Matrix {
        let patterns = || (0..data.patterns.len()).step_by(data.patterns.len().div_ceil(SAMPLE).max(1));
        let mut rows = Matrix::zeros(patterns().count(), self.answered.len());
        for (row, pattern) in patterns().enumerate() {
            crate::numeric::vector::add_scaled(
                rows.row_mut(row),
                data.weight(pattern).sqrt(),
                &self.scores(data, pattern),
            );
        }
        rows.cross(&rows).map(|a, b, value| value + 1e-9 * f64::from(a == b)).correlations()
    }
}
