//! The continuous items' means, products and correlations.

use super::Data;
use super::scale::moments;
use crate::numeric::{Lanes, Matrix, ROWS, vectorized};

impl Data {
    /// The continuous items' correlations, with missing answers at the mean: good enough for starts.
    pub(crate) fn correlations(&self) -> &Matrix {
        self.summaries.correlations.get_or_init(|| {
            let condensed = self.condensed();
            condensed.moments(&(0..condensed.patterns.len()).collect::<Vec<_>>()).2.correlations()
        })
    }

    /// Each continuous item's weighted Σy and Σy² over the tiles with no missing answer.
    pub(crate) fn complete_moments(&self) -> &[[f64; 2]] {
        self.summaries.complete_moments.get_or_init(|| {
            let weights: Vec<Lanes> = self
                .weights
                .iter()
                .zip(&self.complete)
                .map(|(&weights, &complete)| if complete { weights } else { Lanes::default() })
                .collect();
            let sums = vectorized!(simd => moments(simd, &self.values, &vec![0.0; self.scales.len()], &weights));
            sums.into_iter().map(|[_, sum, squares]| [sum, squares]).collect()
        })
    }

    /// The weighted Σyy′ over the tiles with no missing answer.
    pub(crate) fn complete_products(&self) -> &Matrix {
        self.summaries.complete_products.get_or_init(|| {
            let patterns: Vec<usize> = (0..self.patterns.len())
                .filter(|&pattern| self.complete[pattern / ROWS] && self.weight(pattern) > 0.0)
                .collect();
            let (total, means, covariance) = self.moments(&patterns);
            covariance.map(|a, b, value| total * (value + means[a] * means[b]))
        })
    }

    /// The weight, means and covariances of some patterns in standard units, with zeros for missing answers.
    pub(super) fn moments(&self, patterns: &[usize]) -> (f64, Vec<f64>, Matrix) {
        let items = self.scales.len();
        let total: f64 = patterns.iter().map(|&pattern| self.weight(pattern)).sum();
        // Standard units keep the means small, so one pass loses nothing to cancellation.
        let mut products = Matrix::zeros(1 + items, 1 + items);
        let (centres, units): (Vec<f64>, Vec<f64>) =
            self.scales.iter().map(|scale| (scale.centre, scale.spread.recip())).unzip();
        for batch in patterns.chunks(128) {
            let mut rows = Matrix::zeros(batch.len(), 1 + items);
            for (index, &pattern) in batch.iter().enumerate() {
                let (root, row) = ((self.weight(pattern) / total).sqrt(), rows.row_mut(index));
                let values = self.responses().values.row(self.patterns[pattern]).iter().zip(&centres).zip(&units);
                row[0] = root;
                for (entry, ((value, centre), unit)) in row[1..].iter_mut().zip(values) {
                    *entry = if value.is_nan() { 0.0 } else { root * (value - centre) * unit };
                }
            }
            products.add_lower_cross(&rows);
        }
        let means: Vec<f64> = products.column(0).skip(1).collect();
        let covariance =
            Matrix::from_fn(items, items, |a, b| products[(1 + a.max(b), 1 + a.min(b))] - means[a] * means[b]);
        (total, means, covariance)
    }
}
