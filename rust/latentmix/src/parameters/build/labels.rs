//! Gives equal parameters one id: those that components share, and those that bear one label.

use rustc_hash::FxHashMap;

use super::differences::{Axes, Differences};
use super::grid::{Grid, components};
use super::layout::Scope;
use super::template::{Cell, State};
use crate::parameters::syntax::shown;
use crate::{Error, Result};

/// Gives every cell the id that it has if it is free.
pub fn number_parameters(grid: &mut Grid, differences: &Differences) {
    let (layout, shape) = (grid.layout, grid.shape);
    let labels = label_differences(grid, differences);
    // Each parameter, and then each label, has one id for every pairing of a group or "all" with a class or "all".
    let choices = Axes { class: shape.classes + 1, group: shape.groups + 1 };
    for (group, class) in components(shape) {
        for (position, cell) in grid.component_mut(group, class).iter_mut().enumerate() {
            let (set, mut differs) = match cell.label {
                Some(label) => (layout.targets.len() + label, labels[label]),
                None => (layout.representative(position), differences.differs[position]),
            };
            if let (None, Some(mention)) = (cell.label, cell.mention) {
                differs.class |= matches!(layout.mentions[mention].scope, Scope::Class(_));
                differs.group |= matches!(layout.mentions[mention].scope, Scope::Group(_));
            }
            let own_group = if differs.group { group + 1 } else { 0 };
            let own_class = if differs.class { class + 1 } else { 0 };
            cell.id = (set * choices.group + own_group) * choices.class + own_class;
        }
    }
}

/// A label's parameters differ between classes if any of them does, and between groups if `partial` names any. A label
/// that stands in a block is one parameter throughout.
fn label_differences(grid: &Grid, differences: &Differences) -> Vec<Axes<bool>> {
    let mut differs = vec![Axes::<bool>::default(); grid.labels.len()];
    if differs.is_empty() {
        return differs;
    }
    for (cell, position) in grid.cells.iter().zip((0..grid.layout.targets.len()).cycle()) {
        let Some(label) = cell.label else { continue };
        differs[label].class |= differences.differs[position].class;
        differs[label].group |= differences.named.group.targets[position];
    }
    let is_in_block = |cell: &&Cell| grid.mention(cell).is_some_and(|mention| mention.scope != Scope::Everywhere);
    for label in grid.cells.iter().filter(is_in_block).filter_map(|cell| cell.label) {
        differs[label] = Axes::default();
    }
    differs
}

/// Refuses a label that ties a nominal item's log odds to a parameter of another kind.
pub fn refuse_mixed_kinds(grid: &Grid) -> Result<()> {
    let mut kinds = vec![None; grid.labels.len()];
    for (cell, target) in grid.cells.iter().zip(grid.layout.targets.iter().cycle()) {
        let Some(label) = cell.label else { continue };
        let kind = target.category.map(|_| target.block);
        if *kinds[label].get_or_insert(kind) != kind {
            return Err(mistake(grid, cell, label, "ties a categorical item's log odds to another kind of parameter"));
        }
    }
    Ok(())
}

/// Fixes every parameter that a label ties to a fixed one.
pub fn spread_fixed_values(grid: &mut Grid) -> Result<()> {
    if grid.labels.is_empty() {
        return Ok(());
    }
    let mut values = FxHashMap::default();
    for cell in &grid.cells {
        let (Some(label), State::Fixed(value)) = (cell.label, cell.state) else { continue };
        if *values.entry(cell.id).or_insert(value) != value {
            return Err(mistake(grid, cell, label, "ties parameters that are fixed at different values"));
        }
    }
    for index in 0..grid.cells.len() {
        let cell = &grid.cells[index];
        let Some((label, &value)) = cell.label.zip(values.get(&cell.id)) else { continue };
        if value < 0.0 && grid.mention(cell).is_some_and(|mention| mention.target.is_variance()) {
            return Err(mistake(grid, cell, label, "ties a variance to a negative value"));
        }
        grid.cells[index].state = State::Fixed(value);
    }
    Ok(())
}

fn mistake(grid: &Grid, cell: &Cell, label: usize, fault: &str) -> Error {
    let cause = format!("the label {} {fault}", shown(grid.labels[label]));
    match grid.mention(cell) {
        Some(mention) => mention.place.mistake(cause),
        None => Error::Model(cause),
    }
}
