//! Checks how shares, logits and probabilities are fixed and tied.

use super::fault;
use crate::Result;
use crate::parameters::{Block, Key, ParameterTable, Slot};

/// How far from one the sum of fixed probabilities may be.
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
    // For each id of a probability: its item, its category, and the id of the first category beside it.
    let mut meanings = vec![None; table.ids()];
    let is_same_item =
        |(one, _): &(Key, Slot), (next, _): &(Key, Slot)| next.other > one.other && next.item == one.item;
    for rows in table.block(Block::ItemProbabilities).chunk_by(is_same_item) {
        let (first_key, first) = rows[0];
        if let Some(&(key, _)) = rows.iter().find(|(_, slot)| slot.id().is_some() != first.id().is_some()) {
            return Err(fault(table, key, "must be fixed or free together with the item's other categories"));
        }
        let Some(first_id) = first.id() else {
            if (rows.iter().filter_map(|(_, slot)| slot.fixed()).sum::<f64>() - 1.0).abs() > TOLERANCE {
                return Err(fault(table, first_key, "must sum to 1 with the item's other categories"));
            }
            continue;
        };
        let is_repeated = meanings[first_id].is_some();
        for (key, id) in rows.iter().filter_map(|&(key, slot)| Some((key, slot.id()?))) {
            let meaning = Some((key.item, key.other, first_id));
            let expected = if is_repeated { meaning } else { None };
            if std::mem::replace(&mut meanings[id], meaning) != expected {
                return Err(fault(table, key, "can be tied only with all its categories, and to the same item"));
            }
        }
    }
    let others = &table.rows()[table.span(Block::ItemProbabilities).end..];
    match others.iter().find(|(_, slot)| slot.id().is_some_and(|id| meanings[id].is_some())) {
        Some(&(key, _)) => Err(fault(table, key, "cannot be tied to a probability")),
        None => Ok(()),
    }
}
