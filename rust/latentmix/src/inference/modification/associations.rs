//! The associations of nominal items that a table lacks.
//!
//! A table with all of them would have to sum over every pattern of answers. So they are tested in rounds, in each of
//! which no item, and no set of associated items, is in two pairs.

use crate::numeric::{Partition, lower};
use crate::{Block, ItemFamily, Key, ParameterTable};

/// The most items × parameters², to which the work of all rounds is about proportional.
const MAX_WORK: usize = 10_000_000;
/// The most patterns of answers that a pair may have together with the items that they are associated with already.
const MAX_PATTERNS: usize = 400;

/// An item and an earlier one.
pub(super) type Pair = (usize, usize);

pub(super) fn rounds(table: &ParameterTable) -> Vec<Vec<Pair>> {
    let (shape, present) = (table.shape(), table.block(Block::Associations));
    let items: Vec<usize> =
        (0..shape.categories.len()).filter(|&item| shape.family(item) == ItemFamily::Nominal).collect();
    let has_fixed = table.block(Block::ItemProbabilities).iter().any(|(_, slot)| slot.fixed().is_some());
    if has_fixed || items.len() * table.n_parameters().pow(2) > MAX_WORK {
        return Vec::new();
    }
    let mut linked = Partition::new(shape.categories.len());
    present.iter().for_each(|(key, _)| linked.join_all(key.item.into_iter().chain(key.other)));
    let set_of = linked.firsts();
    let is_testable = |&(a, b): &Pair| {
        let joined = items.iter().filter(|&&item| [set_of[a], set_of[b]].contains(&set_of[item]));
        let is_absent = !present.iter().any(|(key, _)| (key.item, key.other) == (Some(a), Some(b)));
        a != b && is_absent && joined.map(|&item| shape.categories[item]).fold(1, usize::saturating_mul) <= MAX_PATTERNS
    };
    let mut rounds: Vec<Vec<Pair>> = Vec::new();
    for (a, b) in lower(items.len()).map(|(a, b)| (items[a], items[b])).filter(is_testable) {
        let is_apart = |&(c, d): &Pair| [c, d].iter().all(|&own| set_of[own] != set_of[a] && set_of[own] != set_of[b]);
        match rounds.iter_mut().find(|round| round.iter().all(is_apart)) {
            Some(round) => round.push((a, b)),
            None => rounds.push(vec![(a, b)]),
        }
    }
    rounds
}

/// A pair's log odds ratios in the first component.
pub(super) fn keys(categories: &[usize], (a, b): Pair) -> impl Iterator<Item = Key> + '_ {
    let key = Block::Associations.in_class(0).of_item(a).with(b);
    (1..categories[a]).flat_map(move |u| (1..categories[b]).map(move |v| key.of_category(u * categories[b] + v)))
}
