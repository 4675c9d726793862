//! How the expected moments move with the free parameters.

use rayon::prelude::*;

use super::moments::Moments;
use crate::{Block, Control, ItemFamily, Key, Matrix, MixtureParameters, ParameterTable, Result};

/// The step of a central difference, as a share of the parameter's size.
const STEP: f64 = 1e-5;
/// A parameter nearer zero is stepped as if it had this size.
const LEAST_SIZE: f64 = 0.01;

/// The rows of one free parameter, and those that must fall as it rises because their sum is known.
#[derive(Clone, Default)]
struct Direction {
    rising: Vec<usize>,
    falling: Vec<usize>,
}

/// For each group: moments × free parameters.
pub(super) fn of_groups(parameters: &MixtureParameters, moments: &Moments, control: &Control) -> Result<Vec<Matrix>> {
    let along = |direction: &Direction| {
        control.check()?;
        let step = STEP * parameters.values[direction.rising[0]].abs().max(LEAST_SIZE);
        let [above, below] = [step, -step].map(|step| moments.expected(&moved(parameters, direction, step)));
        // A parameter that only stirs the rounding has no direction of its own.
        let change = above.map(|group, moment, above| above - below[(group, moment)]);
        let has_effect =
            change.values().iter().zip(above.values()).any(|(change, own)| change.abs() > 1e-13 * own.abs());
        Ok(change.map(|_, _, change| if has_effect { change / (2.0 * step) } else { 0.0 }))
    };
    let slopes = directions(parameters.slots()).par_iter().map(along).collect::<Result<Vec<Matrix>>>()?;
    let of_group =
        |group: usize| Matrix::from_fn(moments.count(), slopes.len(), |moment, own| slopes[own][(group, moment)]);
    Ok((0..parameters.shape().groups).map(of_group).collect())
}

/// Where shares, probabilities or thresholds have a known sum, the first of them makes room for each of the others.
fn directions(table: &ParameterTable) -> Vec<Direction> {
    let first_of_sum = |row: usize, key: &Key| match key.block {
        Block::ClassProportions => Some(row - key.class?),
        Block::ItemProbabilities => Some(row - key.other?),
        Block::Thresholds if table.shape().family(key.item?) == ItemFamily::Rsm => Some(row - key.other?),
        _ => None,
    };
    let mut directions = vec![Direction::default(); table.ids()];
    for (row, (key, slot)) in table.rows().iter().enumerate() {
        let (Some(id), first) = (slot.id(), first_of_sum(row, key)) else { continue };
        if first != Some(row) {
            directions[id].rising.push(row);
            directions[id].falling.extend(first);
        }
    }
    directions.retain(|direction| !direction.rising.is_empty());
    directions
}

fn moved(parameters: &MixtureParameters, direction: &Direction, step: f64) -> MixtureParameters {
    let mut moved = parameters.clone();
    direction.rising.iter().for_each(|&row| moved.add_to_row(row, step));
    direction.falling.iter().for_each(|&row| moved.add_to_row(row, -step));
    moved
}
