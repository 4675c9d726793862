//! A few rows that stand for all, in models that depend only on means and covariances.

use rustc_hash::FxHashMap;

use super::{Data, Responses, Weights};
use crate::numeric::{Matrix, ROWS};

impl Data {
    /// Data with the same likelihood under any model that is one normal distribution per group.
    ///
    /// The rows that share a group and a pattern of missing answers matter only through their weight, means
    /// and covariances, which one more row than there are items can match.
    pub(crate) fn condensed(&self) -> &Self {
        self.summaries.condensed.get_or_init(|| Box::new(self.condense()))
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
