//! A few rows that stand for all, in models that depend only on means and covariances.

use rustc_hash::FxHashMap;

use super::{Data, Responses, Weights};
use crate::numeric::{Matrix, ROWS};

impl Data {
    /// Data with the same likelihood under any model that is one normal regression on the covariates in each group.
    ///
    /// The rows that share a group and a pattern of missing answers matter only through their weight, means
    /// and covariances, which one more row than there are variables can match.
    pub(crate) fn condensed(&self) -> &Self {
        self.summaries.condensed.get_or_init(|| Box::new(self.condense()))
    }

    fn condense(&self) -> Self {
        let source = self.responses();
        let scales = [self.scales.as_slice(), &self.covariate_scales].concat();
        let (mut numbers, mut weights, mut groups) = (Vec::new(), Vec::new(), Vec::new());
        for set in self.alike_patterns() {
            let first = self.patterns[set[0]];
            if set.len() <= scales.len() + 1 {
                numbers.extend(set.iter().flat_map(|&pattern| source.numbers(self.patterns[pattern])));
                weights.extend(set.iter().map(|&pattern| self.weight(pattern)));
            } else {
                let (total, points) = self.matching_points(&set);
                for point in 0..points.rows() {
                    for ((&value, scale), given) in points.row(point).iter().zip(&scales).zip(source.numbers(first)) {
                        numbers.push(if given.is_nan() { f64::NAN } else { scale.inverse().apply(value) });
                    }
                    weights.push(total / points.rows() as f64);
                }
            }
            groups.resize(weights.len(), source.group(first));
        }
        let columns = |first: usize, count: usize| {
            Matrix::from_fn(weights.len(), count, |row, column| numbers[row * scales.len() + first + column])
        };
        let responses = Responses {
            values: columns(0, self.scales.len()),
            covariates: source.covariates.is_some().then(|| columns(self.scales.len(), self.covariate_scales.len())),
            groups: source.groups.is_some().then_some(groups),
            weights: Weights::Frequency(weights),
            ..Responses::default()
        };
        Self::prepare(responses, Some(self))
    }

    /// The patterns that count, in sets that share a group and their missing continuous answers.
    pub(crate) fn alike_patterns(&self) -> Vec<Vec<usize>> {
        let source = self.responses();
        let mut numbers: FxHashMap<(u8, Vec<bool>), usize> = FxHashMap::default();
        let mut sets: Vec<Vec<usize>> = Vec::new();
        for (pattern, &row) in self.patterns.iter().enumerate().filter(|(pattern, _)| self.weight(*pattern) > 0.0) {
            let is_whole = self.complete[pattern / ROWS] || source.gaps(row) == 0;
            let absent =
                if is_whole { Vec::new() } else { source.values.row(row).iter().map(|value| value.is_nan()).collect() };
            let number = *numbers.entry((source.group(row), absent)).or_insert(sets.len());
            if number == sets.len() {
                sets.push(Vec::new());
            }
            sets[number].push(pattern);
        }
        sets
    }

    /// The patterns' total weight, and equally weighted points with their moments: the corners of a regular
    /// simplex (Helmert's contrasts), stretched by a square root of the covariance matrix.
    fn matching_points(&self, patterns: &[usize]) -> (f64, Matrix) {
        let (total, means, covariance) = self.moments(patterns);
        let variables = means.len();
        let root = covariance.root();
        let corners = Matrix::from_fn(variables + 1, variables, |corner, axis| {
            let length = ((variables + 1) as f64 / ((axis + 1) * (axis + 2)) as f64).sqrt();
            length * if corner == axis + 1 { -(corner as f64) } else { f64::from(corner <= axis) }
        });
        (total, corners.times(&root.transpose()).map(|_, variable, value| means[variable] + value))
    }
}
