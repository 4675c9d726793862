//! The rating scale model, in which a factor's items share one set of thresholds.

use rustc_hash::FxHashMap;

use super::grid::Grid;
use super::layout::Mention;
use super::template::{Cell, State};
use crate::error::ensure;
use crate::numeric::Partition;
use crate::parameters::paths::MAX_FACTORS;
use crate::parameters::syntax::{Modifier, shown};
use crate::parameters::{Block, ItemFamily, Shape};
use crate::{Names, Result};

/// For each item, the first of those whose thresholds it shares. That is itself, unless it is on a rating scale.
///
/// Items that have any factor in common are on one scale, and so are all those that have no factor.
pub fn first_items(mentions: &[Mention], shape: &Shape, names: &Names) -> Result<Vec<usize>> {
    let is_rated = |item: usize| shape.family(item) == ItemFamily::Rsm;
    let mut scales = Partition::new(shape.items());
    let mut first_of_factor = [None; MAX_FACTORS];
    let mut has_factor = vec![false; shape.items()];
    for mention in mentions.iter().filter(|mention| mention.target.block == Block::Loadings) {
        let (factor, item) = (mention.target.first, mention.target.second);
        if is_rated(item) && mention.modifiers != [Modifier::Value(0.0)] {
            scales.join(*first_of_factor[factor].get_or_insert(item), item);
            has_factor[item] = true;
        }
    }
    scales.join_all((0..shape.items()).filter(|&item| is_rated(item) && !has_factor[item]));

    let firsts = scales.firsts();
    for (item, &first) in firsts.iter().enumerate() {
        ensure!(
            shape.thresholds(item) == shape.thresholds(first),
            Model,
            "the items of a rating scale need the same categories, but {} has {} and {} has {}",
            shown(&names.items[first]),
            shape.categories[first],
            shown(&names.items[item]),
            shape.categories[item]
        );
    }
    refuse_constraints(mentions, &firsts, shape)?;
    Ok(firsts)
}

/// A scale's thresholds sum to zero, so none can be fixed or tied by itself. A label may only repeat the model's ties.
fn refuse_constraints(mentions: &[Mention], firsts: &[usize], shape: &Shape) -> Result<()> {
    let scale_and_threshold = |mention: &Mention| {
        let target = mention.target;
        let is_rated = target.block == Block::Thresholds && shape.family(target.first) == ItemFamily::Rsm;
        is_rated.then(|| (firsts[target.first], target.second))
    };
    let mut meanings = FxHashMap::default();
    for mention in mentions {
        let meaning = scale_and_threshold(mention);
        let is_allowed = match mention.modifiers {
            [] => true,
            [Modifier::Label(label)] => *meanings.entry(label).or_insert(meaning) == meaning,
            _ => meaning.is_none(),
        };
        if !is_allowed {
            return Err(mention.place.mistake(
                "a rating scale's thresholds are shared by its items and sum to zero, so they take no other \
                constraint: use the partial credit model",
            ));
        }
    }
    Ok(())
}

/// Leaves the thresholds to the model's own ties. An only threshold is zero, since that is the sum.
pub fn reset_thresholds(grid: &mut Grid) {
    let (layout, shape) = (grid.layout, grid.shape);
    for (cell, target) in grid.cells.iter_mut().zip(layout.targets.iter().cycle()) {
        if target.block == Block::Thresholds && shape.family(target.first) == ItemFamily::Rsm {
            *cell = Cell::default();
            cell.state = if shape.thresholds(target.first) == 1 { State::Fixed(0.0) } else { State::Free };
        }
    }
}
