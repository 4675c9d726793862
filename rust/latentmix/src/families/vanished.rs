//! Variances that have reached zero. That is a boundary, where the likelihood is finite.

use crate::{Block, Data, Key, Shape};

/// Items are numbered among the continuous ones.
#[derive(Default)]
pub(crate) struct Vanished {
    /// The components and items that have no residual variance left.
    pub residuals: Vec<(usize, usize)>,
    /// The components and factors that have no variance left.
    pub factors: Vec<(usize, usize)>,
    /// A factor that has a variance, but is a blend of others in some component.
    pub blended_factor: Option<usize>,
    /// Likewise an item's residual.
    pub blended_residual: Option<usize>,
}

impl Vanished {
    /// A message that names the items with no residual variance.
    pub fn heywood(&self, shape: &Shape, data: &Data) -> Option<String> {
        let heywood = (0..shape.continuous).filter(|item| self.residuals.iter().any(|(_, own)| own == item));
        let names: Vec<String> = heywood.map(|item| data.item_name(shape.categories.len() + item)).collect();
        (!names.is_empty()).then(|| format!("a Heywood case: no residual variance is left for {}", names.join(", ")))
    }

    pub fn message(&self, shape: &Shape, data: &Data) -> Option<String> {
        if let Some(message) = self.heywood(shape, data) {
            return Some(message);
        }
        if let Some(factor) = self.factors.first().map(|&(_, factor)| factor).or(self.blended_factor) {
            let name = &shape.factors[factor];
            return Some(format!(
                "the factors' covariance matrix is singular: factor '{name}' has no variance of its own"
            ));
        }
        let name = data.item_name(shape.categories.len() + self.blended_residual?);
        Some(format!("the residuals' covariance matrix is singular: {name} has no residual variance of its own"))
    }

    /// Whether a parameter is one of these variances, or is a covariance of one, or is standardised by one.
    pub fn touches(&self, key: &Key, shape: &Shape) -> bool {
        let (component, first) = (shape.component(key), shape.categories.len());
        let item = |item: Option<usize>| {
            self.residuals.iter().any(|&(own, column)| own == component && item == Some(first + column))
        };
        let factor = |factor: Option<usize>| factor.is_some_and(|factor| self.factors.contains(&(component, factor)));
        match key.block {
            Block::ResidualVariances | Block::StandardizedResidualVariances => item(key.item),
            Block::ResidualCovariances | Block::ResidualCorrelations => item(key.item) || item(key.other),
            Block::StandardizedLoadings => item(key.item) || factor(key.factor),
            Block::FactorVariances | Block::StandardizedFactorMeans | Block::StandardizedFactorLoadings => {
                factor(key.factor)
            }
            Block::FactorCovariances | Block::FactorCorrelations => factor(key.factor) || factor(key.other),
            _ => false,
        }
    }
}
