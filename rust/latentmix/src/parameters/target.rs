//! A parameter of the structure, whatever its class and group.

use super::paths::FactorSet;
use super::{Block, Key};

/// A block and its indices. Targets sort as the rows of one component do.
///
/// The indices of a loading are its factor and its item. Any other's are its item or factor, and then its `other` or
/// zero. An item's blocks are always `Intercepts`, `ResidualVariances` and `ResidualCovariances`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Target {
    pub block: Block,
    pub first: usize,
    pub second: usize,
    /// As in a key, for the log odds of nominal items.
    pub category: Option<usize>,
}

impl Target {
    pub fn single(block: Block, first: usize) -> Self {
        Self::pair(block, first, 0)
    }

    pub fn pair(block: Block, first: usize, second: usize) -> Self {
        Self { block, first, second, category: None }
    }

    pub fn of_category(self, category: usize) -> Self {
        Self { category: Some(category), ..self }
    }

    /// The nominal items that it belongs to.
    pub fn nominal_items(self) -> impl Iterator<Item = usize> {
        let first = self.category.map(|_| self.first);
        first.into_iter().chain((self.block == Block::Associations).then_some(self.second))
    }

    /// Its key in the first class of the first group.
    pub fn key(self) -> Key {
        let key = self.block.in_class(0);
        match self.block {
            Block::Loadings => key.of_factor(self.first).of_item(self.second),
            Block::Intercepts | Block::ResidualVariances => key.of_item(self.first),
            Block::ItemCoefficients | Block::Thresholds | Block::ResidualCovariances => {
                key.of_item(self.first).with(self.second)
            }
            Block::CategoryCoefficients | Block::Associations => {
                Key { category: self.category, ..key.of_item(self.first).with(self.second) }
            }
            Block::FactorMeans | Block::FactorVariances => key.of_factor(self.first),
            _ => key.of_factor(self.first).with(self.second),
        }
    }

    /// The factors that it belongs to.
    pub fn factors(self) -> FactorSet {
        match self.block {
            Block::Loadings | Block::FactorCoefficients | Block::FactorMeans | Block::FactorVariances => {
                FactorSet::of(self.first)
            }
            Block::FactorLoadings | Block::FactorRegressions | Block::FactorCovariances => {
                FactorSet::of(self.first).union(FactorSet::of(self.second))
            }
            _ => FactorSet::default(),
        }
    }

    /// The factor that it is a loading on, if it is a loading.
    pub fn measured_factor(self) -> Option<usize> {
        match self.block {
            Block::Loadings => Some(self.first),
            Block::FactorLoadings => Some(self.second),
            _ => None,
        }
    }

    /// Whether it is a path from the factor `second` to the factor `first`.
    pub fn is_path(self) -> bool {
        matches!(self.block, Block::FactorLoadings | Block::FactorRegressions)
    }

    pub fn is_variance(self) -> bool {
        matches!(self.block, Block::ResidualVariances | Block::FactorVariances)
    }
}
