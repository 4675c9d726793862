//! The nominal items' probabilities, where some of the items follow a log-linear model.

use super::MixtureParameters;
use crate::estimate::simplex;
use crate::families::LogLinear;
use crate::numeric::vector::inner;
use crate::{Block, Categorical, Key, Matrix, Parameter};

impl MixtureParameters {
    /// One group's log-linear items, if there are any.
    pub(crate) fn log_linear(&self, group: usize) -> Option<LogLinear> {
        LogLinear::of_rows(&self.table, &self.values, group)
    }

    /// One group's nominal items. An item that covariates predict has its probabilities at their means over all groups,
    /// so that groups which share its parameters show the same.
    pub(crate) fn nominal(&self, group: usize) -> Categorical {
        let mut nominal = Categorical::of_rows(&self.table, &self.values, group);
        if let Some(log_linear) = self.log_linear(group) {
            let means = self.population.covariate_means.transpose();
            let mean = |covariate: usize| inner(means.row(covariate), &self.population.group_proportions);
            log_linear.write_margins(mean, &mut nominal.probabilities);
        }
        nominal
    }

    /// The log-linear items' probabilities, which are derived.
    pub(super) fn derived_probabilities(&self) -> Vec<Parameter> {
        let mut rows = Vec::new();
        for group in 0..self.shape().groups {
            let Some(LogLinear { sets, .. }) = self.log_linear(group) else { break };
            let probabilities: Matrix = self.nominal(group).probabilities;
            for class in 0..probabilities.rows() {
                for (&item, cells) in sets.iter().flat_map(|set| set.items.iter().zip(&set.cells)) {
                    let key = Block::ItemProbabilities.in_class(class).in_group(group).of_item(item);
                    let own = probabilities.row(class)[cells.clone()].iter().enumerate();
                    rows.extend(own.map(|(category, &probability)| key.with(category).at(probability.min(1.0))));
                }
            }
        }
        rows
    }

    /// Each nominal item in the form that this table does not give it, for a table that does.
    pub(super) fn nominal_in_other_form(&self) -> Vec<(Key, f64)> {
        let mut rows: Vec<_> = self.derived_probabilities().into_iter().map(|row| (row.key, row.value)).collect();
        let mut ln_first = 0.0;
        for (key, probability) in self.block(Block::ItemProbabilities) {
            let logarithm = probability.max(simplex::FLOOR).ln();
            if key.other == Some(0) {
                ln_first = logarithm;
            } else {
                let log_odds = Key { block: Block::CategoryIntercepts, other: None, category: key.other, ..*key };
                rows.push((log_odds, logarithm - ln_first));
            }
        }
        rows
    }
}
