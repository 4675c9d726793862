//! The values of one group's log-linear items, and their sampler.

use std::sync::Arc;

use super::ItemSet;
use crate::data::Scale;
use crate::estimate::simplex;
use crate::numeric::random::{Stream, choose};
use crate::{Block, Matrix, ParameterTable};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct LogLinear {
    pub sets: Arc<[ItemSet]>,
    /// Classes × the effects of all sets.
    pub values: Matrix,
}

impl LogLinear {
    /// With every effect at zero.
    pub(super) fn zeros(sets: Arc<[ItemSet]>, classes: usize) -> Self {
        Self { values: Matrix::zeros(classes, sets.last().map_or(0, |last| last.span.end)), sets }
    }

    /// One group's, from the `values` of a table's rows; `None` if the table has no such items.
    pub fn of_rows(table: &ParameterTable, values: &[f64], group: usize) -> Option<Self> {
        let sets = table.has(Block::CategoryIntercepts).then(|| ItemSet::of_table(table))?;
        let mut own = Self::zeros(sets, table.shape().classes);
        for row in table.log_linear_span().filter(|&row| table.rows()[row].0.group == group) {
            let key = table.rows()[row].0;
            let effect = own.effect(key)?;
            own.values[(key.class?, effect)] = values[row];
        }
        Some(own)
    }

    /// The column of a parameter.
    pub(super) fn effect(&self, key: crate::Key) -> Option<usize> {
        self.sets.iter().find_map(|set| Some(set.span.start + set.position(key)?))
    }

    /// The number of one group's statistics: class after class, and in each set after set.
    pub fn stats(&self) -> usize {
        self.values.rows() * self.sets.iter().map(ItemSet::stats).sum::<usize>()
    }

    /// Whether every covariate that it uses is among the first `count`.
    pub fn has_covariates_within(&self, count: usize) -> bool {
        self.sets.iter().flat_map(|set| &set.covariates).all(|&covariate| covariate < count)
    }

    /// The same distribution for covariates that are put on these scales.
    pub fn rescaled(&self, scales: &[Scale]) -> Self {
        let mut values = self.values.clone();
        for class in 0..values.rows() {
            for set in &*self.sets {
                let own = &mut values.row_mut(class)[set.span.clone()];
                for (slope, intercept, covariate) in set.slopes() {
                    own[intercept] += own[slope] * scales[covariate].centre;
                    own[slope] *= scales[covariate].spread;
                }
            }
        }
        Self { sets: self.sets.clone(), values }
    }

    /// With class `order[k]` in place `k`.
    pub fn reordered(&self, order: &[usize]) -> Self {
        Self { sets: self.sets.clone(), values: self.values.pick_rows(order) }
    }

    /// Writes its items' own probabilities, at some values of the covariates, into classes × the categories of all
    /// nominal items. None is quite zero.
    pub fn write_margins(&self, covariate: impl Fn(usize) -> f64, probabilities: &mut Matrix) {
        for class in 0..self.values.rows() {
            let margins = probabilities.row_mut(class);
            for set in &*self.sets {
                set.cells.iter().for_each(|cells| margins[cells.clone()].fill(simplex::FLOOR));
                let of_patterns = set.probabilities(&set.logits(self.values.row(class)), &covariate);
                for (pattern, probability) in set.patterns.iter().zip(of_patterns) {
                    set.cells_of(pattern).for_each(|cell| margins[cell] += probability);
                }
            }
        }
    }

    /// The most that two classes differ in a pattern's probability, where standardised covariates are all 0 or all 1.
    pub fn largest_difference(&self, a: usize, b: usize) -> f64 {
        let mut largest: f64 = 0.0;
        for (set, covariate) in self.sets.iter().flat_map(|set| [(set, 0.0), (set, 1.0)]) {
            let [a, b] = [a, b].map(|class| set.probabilities(&set.logits(self.values.row(class)), |_| covariate));
            largest = a.iter().zip(b).fold(largest, |largest, (p, q)| largest.max((p - q).abs()));
        }
        largest
    }

    /// Draws its items' answers for rows of these `classes`, into rows × categorical items.
    pub fn draw(&self, classes: &[usize], covariates: Option<&Matrix>, codes: &mut [u8], stream: &mut Stream) {
        let items = codes.len() / classes.len().max(1);
        for set in &*self.sets {
            let logits: Vec<Matrix> = (0..self.values.rows()).map(|class| set.logits(self.values.row(class))).collect();
            for (row, &class) in classes.iter().enumerate() {
                // A row that lacks a covariate is not used, whatever it answers.
                let covariate = |own: usize| covariates.map(|x| x[(row, own)]).filter(|x| !x.is_nan()).unwrap_or(0.0);
                let pattern = &set.patterns[choose(&set.probabilities(&logits[class], covariate), stream)];
                set.items.iter().zip(&pattern.codes).for_each(|(&item, &code)| codes[row * items + item] = code);
            }
        }
    }
}
