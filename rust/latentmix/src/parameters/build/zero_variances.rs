//! What follows from a factor variance that is fixed at zero.

use super::grid::{Grid, components};
use super::template::State;
use crate::Result;
use crate::parameters::Block;
use crate::parameters::paths::{FactorSet, Paths};

/// Takes the covariances from a factor without variance, and refuses one that is written beside or after the zero.
pub fn drop_covariances(grid: &mut Grid) -> Result<()> {
    let layout = grid.layout;
    let variances = layout.span(Block::FactorVariances).start;
    for (group, class) in components(grid.shape) {
        let cells = grid.component_mut(group, class);
        for (position, covariance) in layout.block(Block::FactorCovariances) {
            for factor in [covariance.first, covariance.second] {
                let variance = cells[variances + factor];
                if variance.state != State::Fixed(0.0) || !cells[position].state.has_effect() {
                    continue;
                }
                if let Some((written, zero)) = cells[position].mention.zip(variance.mention) {
                    let mention = &layout.mentions[written];
                    if written > zero || mention.is_beside(&layout.mentions[zero]) {
                        return Err(mention.place.mistake("a factor whose variance is fixed at 0 cannot covary"));
                    }
                }
                cells[position].state = State::Absent;
            }
        }
    }
    Ok(())
}

/// Fixes at 0 the free loadings and slopes on a factor that is 0 for everyone, since the data say nothing of them.
pub fn fix_loadings_of_constants(grid: &mut Grid) {
    let layout = grid.layout;
    let has_effect = |position: usize| grid.states(position).any(State::has_effect);
    if layout.span(Block::FactorVariances).all(has_effect) {
        return;
    }
    let mut paths = Paths::default();
    for (position, path) in layout.targets.iter().enumerate() {
        if path.is_path() && has_effect(position) {
            paths.add(path.second, path.first);
        }
    }
    let mut varying = FactorSet::default();
    for block in [Block::FactorCoefficients, Block::FactorMeans, Block::FactorVariances] {
        for (_, source) in layout.block(block).filter(|&(position, _)| has_effect(position)) {
            varying = varying.union(paths.onward(source.first));
        }
    }
    for (cell, target) in grid.cells.iter_mut().zip(layout.targets.iter().cycle()) {
        let predictor = if target.is_path() { Some(target.second) } else { target.measured_factor() };
        if cell.state == State::Free && predictor.is_some_and(|factor| !varying.contains(factor)) {
            cell.state = State::Fixed(0.0);
        }
    }
}
