//! Checks how shares, logits and probabilities are fixed and tied.

use rustc_hash::FxHashSet;

use super::fault;
use crate::Result;
use crate::parameters::{Block, Key, ParameterTable, Slot};

/// How far the sum of fixed probabilities or thresholds may be from what it must be.
const TOLERANCE: f64 = 1e-6;

/// Shares and logits are free and untied, but for the share of an only class. Dirichlet parameters may be fixed.
pub fn check_membership(table: &ParameterTable) -> Result<()> {
    let mut uses = vec![0_usize; table.ids()];
    for id in table.rows().iter().filter_map(|(_, slot)| slot.id()) {
        uses[id] += 1;
    }
    for &(key, slot) in &table.rows()[..table.span(Block::Alpha0).end] {
        if key.block == Block::ClassProportions && table.shape().classes == 1 {
            if slot != Slot::Fixed(1.0) {
                return Err(fault(table, key, "must be fixed at 1, since there is one class"));
            }
        } else if slot.id().is_some_and(|id| uses[id] > 1) {
            return Err(fault(table, key, "cannot be tied to another"));
        } else if slot.id().is_none() && !matches!(key.block, Block::Alpha | Block::Alpha0) {
            return Err(fault(table, key, "must be free"));
        }
    }
    Ok(())
}

/// An item's probabilities in a component are fixed or free together, and tied only to the whole of the same item's.
pub fn check_probabilities(table: &ParameterTable) -> Result<()> {
    let items = table.block(Block::ItemProbabilities).chunk_by(|_, (next, _)| next.other != Some(0));
    check_whole_sets(table, items, 1.0, |key| key.item)
}

/// A nominal item's log odds are tied only to others of their own kind.
pub fn check_log_odds(table: &ParameterTable) -> Result<()> {
    let mut kinds = vec![None; table.ids()];
    for &(key, slot) in table.rows() {
        let kind = key.category.map(|_| key.block);
        if slot.id().is_some_and(|id| *kinds[id].get_or_insert(kind) != kind) {
            return Err(fault(table, key, "cannot be tied to a nominal item's log odds of another kind"));
        }
    }
    Ok(())
}

/// Rows that have a known `sum` are fixed or free together, and tied only to a whole set with the same `owner`.
pub fn check_whole_sets<'a>(
    table: &ParameterTable,
    sets: impl Iterator<Item = &'a [(Key, Slot)]>,
    sum: f64,
    owner: fn(Key) -> Option<usize>,
) -> Result<()> {
    // For each id in a set: its owner, its place in the set, and the set's size and first id.
    let mut meanings = vec![None; table.ids()];
    let mut members = FxHashSet::default();
    for rows in sets {
        let (first_key, first) = rows[0];
        if let Some(&(key, _)) = rows.iter().find(|(_, slot)| slot.id().is_some() != first.id().is_some()) {
            return Err(fault(table, key, "must be fixed or free together with the item's other categories"));
        }
        let Some(first_id) = first.id() else {
            if (rows.iter().filter_map(|(_, slot)| slot.fixed()).sum::<f64>() - sum).abs() > TOLERANCE {
                return Err(fault(table, first_key, &format!("must sum to {sum} with the item's other categories")));
            }
            continue;
        };
        let is_repeated = meanings[first_id].is_some();
        for (key, id) in rows.iter().filter_map(|&(key, slot)| Some((key, slot.id()?))) {
            let meaning = Some((owner(key), key.other, rows.len(), first_id));
            let expected = if is_repeated { meaning } else { None };
            if std::mem::replace(&mut meanings[id], meaning) != expected {
                let limit = if owner(key).is_some() { ", and to the same item" } else { "" };
                return Err(fault(table, key, &format!("can be tied only with all its categories{limit}")));
            }
            members.insert(key);
        }
    }
    let is_stranger =
        |(key, slot): &&(Key, Slot)| slot.id().is_some_and(|id| meanings[id].is_some()) && !members.contains(key);
    match table.rows().iter().find(is_stranger) {
        Some(&(key, _)) => Err(fault(table, key, "cannot be tied to a probability or to a rating scale's threshold")),
        None => Ok(()),
    }
}
