//! Makes and changes a table by hand.

use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::validate::validate;
use super::{Block, Key, ParameterId, ParameterTable, Shape, Slot};
use crate::{Error, Result};

impl ParameterTable {
    /// A table of these rows, in any order and with any ids. They are sorted, and their free parameters numbered anew.
    ///
    /// # Errors
    /// [`Error::Model`] names a row that does not fit the shape, is missing or repeated, or is fixed or tied in a way
    /// that cannot be estimated.
    pub fn new(shape: Shape, mut rows: Vec<(Key, Slot)>) -> Result<Self> {
        rows.sort_by_key(|(key, _)| (key.block, key.group, key.class, key.factor, key.item, key.other, key.category));
        let mut numbers = FxHashMap::default();
        for (_, slot) in &mut rows {
            if let Slot::Free(id) = slot {
                let next = ParameterId(numbers.len());
                *id = *numbers.entry(*id).or_insert(next);
            }
        }
        let table = Self::from_sound_rows(shape, rows);
        validate(&table)?;
        Ok(table)
    }

    /// With one row fixed at a value, and added if it was absent. Rows that were tied to it stay as they are.
    ///
    /// # Errors
    /// As for [`new`](Self::new). In particular, a single share or probability cannot be fixed.
    pub fn fix(self, key: Key, value: f64) -> Result<Self> {
        self.with_row(key, Slot::Fixed(value))
    }

    /// With one row free and tied to no other, and added if it was absent.
    ///
    /// # Errors
    /// As for [`new`](Self::new).
    pub fn free(self, key: Key) -> Result<Self> {
        let id = ParameterId(self.ids());
        self.with_row(key, Slot::Free(id))
    }

    fn with_row(self, key: Key, slot: Slot) -> Result<Self> {
        let mut rows: Vec<_> = self.rows().iter().copied().filter(|(own, _)| *own != key).collect();
        rows.push((key, slot));
        if key.block == Block::ItemCoefficients {
            rows.iter_mut().for_each(|(own, _)| own.block = own.block.given_covariates());
        }
        Self::new(self.shape().clone(), rows)
    }
}

impl ParameterTable {
    /// The same model in the blocks that it would have if covariates predicted every item.
    pub(crate) fn ready_for_direct_effects(&self) -> Self {
        let are_free = self.block(Block::ItemProbabilities).iter().all(|(_, slot)| slot.id().is_some());
        let converted = |&(key, slot): &(Key, Slot)| match key.block {
            Block::ItemProbabilities if are_free => (key.other != Some(0))
                .then_some((Key { block: Block::CategoryIntercepts, other: None, category: key.other, ..key }, slot)),
            block => Some((Key { block: block.given_covariates(), ..key }, slot)),
        };
        let mut rows: Vec<(Key, Slot)> = self.rows().iter().filter_map(converted).collect();
        rows.sort_by_key(|&(key, _)| key);
        Self::from_sound_rows(self.shape().clone(), rows)
    }
}

impl Block {
    /// Once a covariate predicts a continuous item, those items' moments are conditional on it.
    pub(crate) fn given_covariates(self) -> Self {
        match self {
            Self::Means => Self::Intercepts,
            Self::Variances => Self::ResidualVariances,
            Self::Covariances => Self::ResidualCovariances,
            block => block,
        }
    }
}

/// A table as it is read, before it is checked. Its number of ids is counted anew.
#[derive(Deserialize)]
pub(super) struct UncheckedTable {
    shape: Shape,
    rows: Vec<(Key, Slot)>,
}

impl TryFrom<UncheckedTable> for ParameterTable {
    type Error = Error;

    fn try_from(table: UncheckedTable) -> Result<Self> {
        Self::new(table.shape, table.rows)
    }
}
