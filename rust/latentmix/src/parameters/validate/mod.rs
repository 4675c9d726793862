//! Checks a table that was written by hand or read from a file.

mod keys;
mod required;
mod thresholds;
mod ties;

pub(super) use thresholds::check_order;

use super::{Key, ParameterTable};
use crate::{Error, Names, Result};

/// Each check relies on those before it, and all on rows that are sorted by their whole keys.
pub(super) fn validate(table: &ParameterTable) -> Result<()> {
    keys::check_shape(table)?;
    keys::check_rows(table)?;
    required::check_membership(table)?;
    required::check_items(table)?;
    required::check_factors(table)?;
    ties::check_membership(table)?;
    ties::check_probabilities(table)?;
    ties::check_log_odds(table)?;
    thresholds::check_rating_scales(table)?;
    check_order(table, &Names::default())
}

/// An error about one row.
fn fault(table: &ParameterTable, key: Key, fault: &str) -> Error {
    named_fault(table, &Names::default(), key, fault)
}

fn named_fault(table: &ParameterTable, names: &Names, key: Key, fault: &str) -> Error {
    let name = key.statement(table.shape(), names);
    let class = key.class.map(|class| format!("class {} of ", class.saturating_add(1))).unwrap_or_default();
    Error::Model(format!(
        "the {:?} row for {name:?} in {class}group {} {fault}",
        key.block,
        key.group.saturating_add(1)
    ))
}
