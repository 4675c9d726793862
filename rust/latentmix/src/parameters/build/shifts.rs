//! An ordinal item's intercept only shifts its thresholds: adding one number to them all changes nothing. So the
//! intercept is free only where it sets apart components, or items, that share thresholds.

use rustc_hash::FxHashSet;

use super::grid::Grid;
use super::template::{Cell, State};
use crate::numeric::Partition;
use crate::parameters::target::Target;
use crate::parameters::{Block, ItemFamily, Shape};

/// Whether an item has shifts. On a rating scale the thresholds sum to zero, and the intercept is the item's location.
fn has_shifts(shape: &Shape, item: usize) -> bool {
    shape.family(item).is_ordinal() && shape.family(item) != ItemFamily::Rsm
}

/// Fixes at 0 the shifts that the data cannot tell from thresholds.
pub fn settle(grid: &mut Grid) {
    if grid.layout.targets.iter().any(|target| is_shift(grid.shape, target)) {
        let sets = linked_sets(grid);
        fix_unwritten(grid, &sets);
        fix_unanchored(grid, &sets);
    }
}

fn is_shift(shape: &Shape, target: &Target) -> bool {
    target.block == Block::Intercepts && has_shifts(shape, target.first)
}

/// An item's first shift in each set is 0, unless the text speaks of it.
fn fix_unwritten(grid: &mut Grid, sets: &[usize]) {
    let mut seen = FxHashSet::default();
    fix_where(grid, |cell, item| seen.insert((sets[cell.id], item)) && cell.mention.is_none());
}

/// A set in which nothing is fixed, or tied to another kind of parameter, has its first shift at 0.
fn fix_unanchored(grid: &mut Grid, sets: &[usize]) {
    let mut is_anchored = vec![false; sets.len()];
    for (cell, target) in grid.cells.iter().zip(grid.layout.targets.iter().cycle()) {
        let moves_with_set = target.block == Block::Thresholds || is_shift(grid.shape, target);
        is_anchored[sets[cell.id]] |= cell.state != State::Free || !moves_with_set;
    }
    fix_where(grid, |cell, _| !std::mem::replace(&mut is_anchored[sets[cell.id]], true));
}

/// Goes through the shifts in order, each with its item. One that is chosen is fixed at 0, with its later equals.
fn fix_where(grid: &mut Grid, mut is_chosen: impl FnMut(&Cell, usize) -> bool) {
    let mut zeros = FxHashSet::default();
    let cells = grid.cells.iter_mut().zip(grid.layout.targets.iter().cycle());
    for (cell, target) in cells.filter(|(_, target)| is_shift(grid.shape, target)) {
        if is_chosen(cell, target.first) || zeros.contains(&cell.id) {
            zeros.insert(cell.id);
            cell.state = State::Fixed(0.0);
        }
    }
}

/// For each id, the first in its set. An item's shift in a component is linked to its thresholds there, and to its
/// other shifts that stand beside a fixed threshold.
fn linked_sets(grid: &Grid) -> Vec<usize> {
    let (layout, shape) = (grid.layout, grid.shape);
    let mut sets = Partition::new(grid.cells.iter().map(|cell| cell.id + 1).max().unwrap_or(0));
    let mut first_beside_fixed = vec![None; shape.items()];
    for cells in grid.cells.chunks(layout.targets.len()) {
        for (position, Target { first: item, .. }) in layout.block(Block::Thresholds) {
            if !has_shifts(shape, item) {
                continue;
            }
            let shift = cells[layout.position(Target::single(Block::Intercepts, item))].id;
            sets.join(shift, cells[position].id);
            if cells[position].state != State::Free {
                sets.join(shift, *first_beside_fixed[item].get_or_insert(shift));
            }
        }
    }
    sets.firsts()
}

/// Takes the rows from an item whose shifts are all 0.
pub fn drop_zeros(grid: &mut Grid) {
    let (layout, shape) = (grid.layout, grid.shape);
    for (position, _) in layout.block(Block::Intercepts).filter(|(_, intercept)| has_shifts(shape, intercept.first)) {
        if !grid.states(position).any(State::has_effect) {
            let cells = grid.cells[position..].iter_mut().step_by(layout.targets.len());
            cells.for_each(|cell| cell.state = State::Absent);
        }
    }
}
