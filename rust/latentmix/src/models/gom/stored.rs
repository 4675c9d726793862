//! A grade-of-membership model's parameters as the rows of a table.

use super::GomParameters;
use crate::error::ensure;
use crate::{
    Block, Categorical, Error, Gaussian, Items, Key, Matrix, ParameterId, Parameters, Population, Result, Shape, Slot,
    Spread, StoredParameters, StoredRow,
};

impl GomParameters {
    /// α and the items' parameters, in a table's order. Variances that are the same in all profiles are tied.
    pub(super) fn rows(&self) -> Vec<(Key, Slot, f64)> {
        let mut rows: Vec<(Key, f64)> =
            self.alpha.iter().enumerate().map(|(class, &alpha)| (Block::Alpha.in_class(class), alpha)).collect();
        self.items.list(&mut rows);
        rows.sort_by_key(|(key, _)| (key.block, key.class));
        let is_shared = match &self.items.continuous.spread {
            Spread::Variances(variances) => (1..variances.rows()).all(|class| variances.row(class) == variances.row(0)),
            Spread::Covariances(_) => false,
        };
        let (items, first_variance) =
            (self.items.continuous.means.columns(), rows.partition_point(|(key, _)| key.block < Block::Variances));
        let id = |row: usize| match row.checked_sub(first_variance) {
            Some(variance) if is_shared => first_variance + variance % items,
            _ => row,
        };
        rows.into_iter().enumerate().map(|(row, (key, value))| (key, Slot::Free(ParameterId(id(row))), value)).collect()
    }
}

impl From<&GomParameters> for StoredParameters {
    fn from(parameters: &GomParameters) -> Self {
        let shares = parameters.class_proportions();
        Self {
            shape: Shape::of_items(&parameters.items),
            rows: parameters.rows().into_iter().map(|(key, slot, value)| StoredRow::new(key, slot, value)).collect(),
            population: Population::new(vec![1.0], Matrix::from_fn(1, shares.len(), |_, class| shares[class]), 0),
            grades: Some(parameters.method),
        }
    }
}

impl TryFrom<StoredParameters> for GomParameters {
    type Error = Error;

    fn try_from(stored: StoredParameters) -> Result<Self> {
        let (table, values) = stored.table()?;
        let is_plain = stored.shape.groups == 1 && stored.shape.factors.is_empty() && !table.has_regressors();
        ensure!(is_plain && table.has(Block::Alpha), Model, "these are not a GoM's parameters");
        let parameters = Self {
            alpha: values[table.span(Block::Alpha)].to_vec(),
            items: Items::new(Categorical::of_rows(&table, &values, 0), Gaussian::of_rows(&table, &values, 0)),
            method: stored.grades.unwrap_or_default(),
        };
        parameters.check().map(|()| parameters)
    }
}
