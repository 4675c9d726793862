//! The nominal items that follow a log-linear model, and the sets in which they are associated.

use super::{Block, ParameterTable};
use crate::error::ensure;
use crate::numeric::Partition;
use crate::{Names, Result};

/// The most patterns of answers that a set of associated items may have. Each is visited for every row.
const MAX_PATTERNS: usize = 4096;
/// The most log odds that such a set may have in one class.
const MAX_LOG_ODDS: usize = 500;

impl Block {
    /// The blocks of the nominal items that covariates predict, or that are associated.
    pub(crate) const LOG_LINEAR: [Self; 3] = [Self::CategoryIntercepts, Self::CategoryCoefficients, Self::Associations];
}

impl ParameterTable {
    /// Where the rows of the log-linear blocks lie.
    pub(crate) fn log_linear_span(&self) -> std::ops::Range<usize> {
        self.span(Block::CategoryIntercepts).start..self.span(Block::Associations).end
    }

    /// The items that have log odds in place of probabilities, rising.
    pub(crate) fn log_linear_items(&self) -> Vec<usize> {
        let mut items: Vec<usize> =
            self.of_component(Block::CategoryIntercepts, 0).iter().filter_map(|(key, _)| key.item).collect();
        items.dedup();
        items
    }

    /// Those items, in the sets that associations join in any class or group. An item that has none is a set by itself.
    pub(crate) fn associated_sets(&self) -> Vec<Vec<usize>> {
        let items = self.log_linear_items();
        let mut linked = Partition::new(self.shape().categories.len());
        for (key, _) in self.block(Block::Associations) {
            linked.join_all(key.item.into_iter().chain(key.other));
        }
        linked.sets().into_iter().filter(|set| items.binary_search(&set[0]).is_ok()).collect()
    }

    /// Refuses a set that is too large to fit.
    pub(super) fn check_associated_sets(&self, names: &Names) -> Result<()> {
        if !self.has(Block::CategoryIntercepts) {
            return Ok(());
        }
        let shape = self.shape();
        let mut log_odds = vec![vec![0; shape.categories.len()]; shape.components()];
        for (key, _) in &self.rows()[self.log_linear_span()] {
            log_odds[shape.component(key)][key.item.unwrap_or_default()] += 1;
        }
        for set in self.associated_sets() {
            let name =
                names.items.get(set[0]).map_or_else(|| format!("item {}", set[0] + 1), |name| super::quoted(name));
            let patterns = set.iter().map(|&item| shape.categories[item]).fold(1, usize::saturating_mul);
            ensure!(
                patterns <= MAX_PATTERNS,
                Model,
                "the {} items that associations link to {name} have more than {MAX_PATTERNS} patterns of answers; \
                 free fewer pairs, or make the items ordinal and give them a factor",
                set.len()
            );
            ensure!(
                log_odds.iter().all(|own| set.iter().map(|&item| own[item]).sum::<usize>() <= MAX_LOG_ODDS),
                Model,
                "{name} and any items associated with it would have more than {MAX_LOG_ODDS} log odds in a class"
            );
        }
        Ok(())
    }
}
