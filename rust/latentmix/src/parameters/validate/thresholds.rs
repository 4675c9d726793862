//! Checks how ordinal items' thresholds are fixed and tied.

use super::ties::check_whole_sets;
use super::{fault, named_fault};
use crate::parameters::{Block, ItemFamily, Key, ParameterTable, Slot};
use crate::{Names, Result};

/// The thresholds of each item in each component, for the items of some families.
fn sets(table: &ParameterTable, is_wanted: fn(ItemFamily) -> bool) -> impl Iterator<Item = &[(Key, Slot)]> {
    let sets = table.block(Block::Thresholds).chunk_by(|_, (next, _)| next.other != Some(0));
    sets.filter(move |rows| is_wanted(table.shape().family(rows[0].0.item.unwrap_or_default())))
}

/// A graded item's thresholds must be able to rise.
pub fn check_order(table: &ParameterTable, names: &Names) -> Result<()> {
    for rows in sets(table, ItemFamily::is_graded) {
        for (place, &(key, slot)) in rows.iter().enumerate() {
            let is_not_below = |&(_, earlier): &(Key, Slot)| match (earlier, slot) {
                (Slot::Fixed(earlier), Slot::Fixed(value)) => earlier >= value,
                _ => earlier == slot,
            };
            if rows[..place].iter().any(is_not_below) {
                let cause = "must lie above the item's earlier thresholds, as the graded model needs";
                return Err(named_fault(table, names, key, cause));
            }
        }
    }
    Ok(())
}

/// A rating scale's thresholds sum to zero, and so are fixed or tied only as a whole.
pub fn check_rating_scales(table: &ParameterTable) -> Result<()> {
    let scales = || sets(table, |family| family == ItemFamily::Rsm);
    if let Some(&[(key, _)]) = scales().find(|rows| matches!(rows, [(_, Slot::Free(_))])) {
        return Err(fault(table, key, "must be fixed at 0, since a rating scale's thresholds sum to that"));
    }
    check_whole_sets(table, scales(), 0.0, |_| None)
}
