//! Checks a table that was written by hand or read from a file.

mod keys;
mod required;
mod ties;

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
    ties::check_probabilities(table)
}

/// An error about one row.
fn fault(table: &ParameterTable, key: Key, fault: &str) -> Error {
    let name = key.statement(table.shape(), &Names::default());
    let class = key.class.map(|class| format!("class {} of ", class.saturating_add(1))).unwrap_or_default();
    Error::Model(format!(
        "the {:?} row for {name:?} in {class}group {} {fault}",
        key.block,
        key.group.saturating_add(1)
    ))
}
