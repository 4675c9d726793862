//! The estimates that lie on the edge of their range, or beyond any number. They cannot move.

use rustc_hash::FxHashSet;

use crate::{Block, Data, Key, MixtureParameters, Parameter, Parameters, Result, Surface};

/// The log odds that are on their way to infinity.
fn infinite_rows(Surface { model, point }: &Surface) -> FxHashSet<Key> {
    let mut keys = FxHashSet::default();
    for direction in model.separation(point).directions {
        // A direction has small parts along the finite parameters too.
        let far = |(at, step): (&f64, f64)| if step.abs() > 0.05 { at + step } else { *at };
        let moved = model.table(&point.iter().zip(direction).map(far).collect::<Vec<_>>());
        let changed = moved.into_iter().zip(model.table(point)).filter(|(after, before)| after.value != before.value);
        keys.extend(changed.map(|(row, _)| row.key).filter(|key| key.block.is_log_odds()));
    }
    keys
}

/// For each row of the `freed` table, whether the estimate lies inside its range.
pub(super) fn inside_rows(parameters: &MixtureParameters, freed: &MixtureParameters, data: &Data) -> Result<Vec<bool>> {
    let (surface, rows) = (parameters.surface(data)?, freed.table());
    let rows: Vec<_> = rows.into_iter().filter(|row| row.slot.is_some()).collect();
    let infinite = infinite_rows(&surface);
    let is_zero = |&Parameter { key, value, .. }: &Parameter| match key.block {
        Block::ItemProbabilities => value < crate::estimate::simplex::BOUNDARY,
        Block::CategoryCoefficients => infinite.contains(&Key { block: Block::CategoryIntercepts, other: None, ..key }),
        _ => false,
    };
    Ok(rows
        .iter()
        .zip(surface.model.at_edge(&surface.point, &rows))
        .map(|(row, at_edge)| !at_edge && !is_zero(row) && !infinite.contains(&row.key))
        .collect())
}
