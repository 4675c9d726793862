//! Summaries of the continuous items, each found once: moments, ties, and a few rows that stand for all.

use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use super::scale::moments;
use super::{Data, Responses, Weights};
use crate::numeric::random::invert;
use crate::numeric::{Lanes, Matrix, ROWS, vectorized};

#[derive(Debug, Default)]
pub(crate) struct Summaries {
    condensed: OnceLock<Box<Data>>,
    correlations: OnceLock<Matrix>,
    complete_moments: OnceLock<Vec<[f64; 2]>>,
    complete_products: OnceLock<Matrix>,
    tie_variances: OnceLock<Vec<f64>>,
    /// Left for the first factor model to fill, since with missing answers it takes a fit.
    pub yardsticks: OnceLock<Option<Yardsticks>>,
}

/// The saturated and the independence models, against which every factor model of these rows is measured.
#[derive(Debug)]
pub(crate) struct Yardsticks {
    /// Each one's log-likelihood and number of parameters.
    pub saturated: (f64, usize),
    pub independent: (f64, usize),
    /// The saturated model's, for each group.
    pub means: Matrix,
    pub covariances: Vec<Matrix>,
}

impl Data {
    /// Data with the same likelihood under any model that is one normal distribution per group.
    ///
    /// The rows that share a group and a pattern of missing answers matter only through their weight, means
    /// and covariances, which one more row than there are items can match.
    pub(crate) fn condensed(&self) -> &Self {
        self.summaries.condensed.get_or_init(|| Box::new(self.condense()))
    }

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

    /// For each continuous item, the least variance that its ties allow a class of its own, in standard units.
    ///
    /// On a grid of step h, a normal density with σ² < h² / 2π gives one value a probability above one, and so
    /// gains likelihood from the ties alone. Up to σ² = 0.55 h², one value still holds half the class, which counts
    /// as a collapse if that is also under a twentieth of the item's variance. The step is the median gap between
    /// neighbouring values in a sample of rows, each weighted by its rarer end so that stray values do not count.
    pub(crate) fn tie_variances(&self) -> &[f64] {
        let least = |item: usize| {
            let sample = (0..self.patterns.len()).step_by(self.patterns.len().div_ceil(250));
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

    fn condense(&self) -> Self {
        let source = self.responses();
        let items = self.scales.len();
        let mut numbers: FxHashMap<(u8, Vec<bool>), usize> = FxHashMap::default();
        let mut sets: Vec<Vec<usize>> = Vec::new();
        for (pattern, &row) in self.patterns.iter().enumerate().filter(|(pattern, _)| self.weight(*pattern) > 0.0) {
            let group = source.groups.as_ref().map_or(0, |groups| groups[row]);
            let values = source.values.row(row);
            let whole = self.complete[pattern / ROWS] || source.gaps(row) == 0;
            let absent = if whole { Vec::new() } else { values.iter().map(|value| value.is_nan()).collect() };
            let number = *numbers.entry((group, absent)).or_insert(sets.len());
            if number == sets.len() {
                sets.push(Vec::new());
            }
            sets[number].push(pattern);
        }

        let (mut values, mut weights, mut groups) = (Vec::new(), Vec::new(), Vec::new());
        for set in &sets {
            let first = self.patterns[set[0]];
            if set.len() <= items + 1 {
                values.extend(set.iter().flat_map(|&pattern| source.values.row(self.patterns[pattern])));
                weights.extend(set.iter().map(|&pattern| self.weight(pattern)));
            } else {
                let (total, points) = self.matching_points(set);
                let restore = |_, item: usize, value: f64| {
                    if source.values[(first, item)].is_nan() {
                        f64::NAN
                    } else {
                        self.scales[item].inverse().apply(value)
                    }
                };
                values.extend(points.map(restore).values());
                weights.extend(vec![total / points.rows() as f64; points.rows()]);
            }
            groups.resize(weights.len(), source.groups.as_ref().map_or(0, |groups| groups[first]));
        }
        let responses = Responses {
            values: Matrix::from_fn(weights.len(), items, |row, item| values[row * items + item]),
            groups: source.groups.is_some().then_some(groups),
            weights: Weights::Frequency(weights),
            ..Responses::default()
        };
        Self::prepare(responses, Some(self))
    }

    /// The weight, means and covariances of some patterns in standard units, with zeros for missing answers.
    fn moments(&self, patterns: &[usize]) -> (f64, Vec<f64>, Matrix) {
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

    /// The patterns' total weight, and equally weighted points with their moments: the corners of a regular
    /// simplex (Helmert's contrasts), stretched by a square root of the covariance matrix.
    fn matching_points(&self, patterns: &[usize]) -> (f64, Matrix) {
        let (total, means, covariance) = self.moments(patterns);
        let items = means.len();
        let root = covariance.root();
        let corners = Matrix::from_fn(items + 1, items, |corner, axis| {
            let length = ((items + 1) as f64 / ((axis + 1) * (axis + 2)) as f64).sqrt();
            length * if corner == axis + 1 { -(corner as f64) } else { f64::from(corner <= axis) }
        });
        (total, corners.times(&root.transpose()).map(|_, item, value| means[item] + value))
    }
}
