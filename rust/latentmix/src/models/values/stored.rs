//! Parameters as plain data, which is how they are saved.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{MixtureParameters, Population};
use crate::error::ensure;
use crate::{Block, Error, GomMethod, Key, ParameterId, ParameterTable, Parameters, Result, Shape, Slot};

/// One parameter: the fields of its [`Key`], its slot and its value.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[allow(missing_docs, reason = "the fields are those of a key")]
pub struct StoredRow {
    pub block: Block,
    pub group: usize,
    pub class: Option<usize>,
    pub item: Option<usize>,
    pub factor: Option<usize>,
    pub other: Option<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub category: Option<usize>,
    /// Its free parameter's number; `None` if it is fixed.
    pub free: Option<usize>,
    /// Its value.
    pub value: f64,
}

/// The parameters of any model, as rows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StoredParameters {
    /// How many there are of everything.
    pub shape: Shape,
    /// Every parameter but the derived ones.
    pub rows: Vec<StoredRow>,
    /// The groups' shares and covariates.
    pub population: Population,
    /// For a grade-of-membership model, how it finds the grades.
    pub grades: Option<GomMethod>,
}

impl StoredRow {
    pub(crate) fn new(Key { block, group, class, item, factor, other, category }: Key, slot: Slot, value: f64) -> Self {
        Self { block, group, class, item, factor, other, category, free: slot.id(), value }
    }

    fn key(&self) -> Key {
        let Self { block, group, class, item, factor, other, category, .. } = *self;
        Key { block, group, class, item, factor, other, category }
    }
}

impl StoredParameters {
    /// The checked table, and its rows' values.
    pub(crate) fn table(&self) -> Result<(ParameterTable, Vec<f64>)> {
        let slot = |row: &StoredRow| row.free.map_or(Slot::Fixed(row.value), |id| Slot::Free(ParameterId(id)));
        let table =
            ParameterTable::new(self.shape.clone(), self.rows.iter().map(|row| (row.key(), slot(row))).collect())?;
        let by_key: rustc_hash::FxHashMap<Key, f64> = self.rows.iter().map(|row| (row.key(), row.value)).collect();
        let values = table.rows().iter().map(|(key, _)| by_key.get(key).copied().unwrap_or(f64::NAN)).collect();
        Ok((table, values))
    }
}

impl From<MixtureParameters> for StoredParameters {
    fn from(MixtureParameters { table, values, population }: MixtureParameters) -> Self {
        let rows =
            table.rows().iter().zip(values).map(|(&(key, slot), value)| StoredRow::new(key, slot, value)).collect();
        Self { shape: table.shape().clone(), rows, population, grades: None }
    }
}

impl TryFrom<StoredParameters> for MixtureParameters {
    type Error = Error;

    fn try_from(stored: StoredParameters) -> Result<Self> {
        let (table, values) = stored.table()?;
        ensure!(stored.grades.is_none() && !table.has(Block::Alpha), Model, "these are a GoM's parameters");
        let parameters = Self { table: Arc::new(table), values, population: stored.population };
        parameters.check().map(|()| parameters)
    }
}
