//! The continuous items' means, products and correlations.

use super::Data;
use super::scale::moments;
use crate::numeric::{Lanes, Matrix, ROWS, vectorized};

impl Data {
    /// The continuous items' correlations, with missing answers at the mean: good enough for starts.
    pub(crate) fn correlations(&self) -> &Matrix {
        self.summaries.correlations.get_or_init(|| {
            let condensed = self.condensed();
            let (_, _, covariance) = condensed.moments(&(0..condensed.patterns.len()).collect::<Vec<_>>());
            covariance.corner(self.scales.len()).correlations()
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
            covariance.corner(self.scales.len()).map(|a, b, value| total * (value + means[a] * means[b]))
        })
    }

    /// The covariates' means and covariances, in the user's units.
    pub(crate) fn covariate_moments(&self) -> (Vec<f64>, Matrix) {
        let (first, scales) = (self.scales.len(), &self.covariate_scales);
        if scales.is_empty() {
            return (Vec::new(), Matrix::default());
        }
        // Condensed rows have no categorical answers, so a row that has only those would be lost from them.
        let rows = if self.categories().is_empty() { self.condensed() } else { self };
        let (_, means, covariance) = rows.moments(&(0..rows.patterns.len()).collect::<Vec<_>>());
        let in_units = |a: usize, b: usize| covariance[(first + a, first + b)] * scales[a].spread * scales[b].spread;
        (
            scales.iter().zip(&means[first..]).map(|(scale, &mean)| scale.centre + scale.spread * mean).collect(),
            Matrix::from_fn(scales.len(), scales.len(), in_units),
        )
    }

    /// The weight of some patterns, and the means and covariances of their continuous items and then their covariates.
    /// They are in standard units, with zeros for missing answers.
    pub(crate) fn moments(&self, patterns: &[usize]) -> (f64, Vec<f64>, Matrix) {
        let (items, variables) = (self.scales.len(), self.scales.len() + self.covariate_scales.len());
        let total: f64 = patterns.iter().map(|&pattern| self.weight(pattern)).sum();
        // Standard units keep the means small, so one pass loses nothing to cancellation.
        let mut products = Matrix::zeros(1 + variables, 1 + variables);
        let (centres, units): (Vec<f64>, Vec<f64>) =
            self.scales.iter().chain(&self.covariate_scales).map(|scale| (scale.centre, scale.spread.recip())).unzip();
        for batch in patterns.chunks(128) {
            let mut rows = Matrix::zeros(batch.len(), 1 + variables);
            for (index, &pattern) in batch.iter().enumerate() {
                let (root, source) = ((self.weight(pattern) / total).sqrt(), self.patterns[pattern]);
                let row = rows.row_mut(index);
                row[0] = root;
                row[1..=items].copy_from_slice(self.responses().values.row(source));
                if let Some(covariates) = &self.responses().covariates {
                    row[1 + items..].copy_from_slice(covariates.row(source));
                }
                for ((entry, centre), unit) in row[1..].iter_mut().zip(&centres).zip(&units) {
                    *entry = if entry.is_nan() { 0.0 } else { root * (*entry - centre) * unit };
                }
            }
            products.add_lower_cross(&rows);
        }
        let means: Vec<f64> = products.column(0).skip(1).collect();
        let covariance = |a: usize, b: usize| products[(1 + a.max(b), 1 + a.min(b))] - means[a] * means[b];
        let covariance = Matrix::from_fn(variables, variables, covariance);
        (total, means, covariance)
    }
}
