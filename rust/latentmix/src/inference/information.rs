//! The observed information and the rows' scores, over a model's free coordinates.

use rayon::prelude::*;

use crate::error::ensure;
use crate::estimate::Step;
use crate::numeric::{ROWS, pick};
use crate::{Control, Data, Error, Matrix, Result, Surface, Weights};

/// The most free parameters for which an information matrix is formed.
const MAX_PARAMETERS: usize = 4000;
/// An eigenvalue of the information, scaled to a unit diagonal, below which its direction is not identified.
const SINGULAR: f64 = 1e-7;
/// Tiles whose scores are held at once.
const BATCH: usize = 16;

pub(super) struct Information<'a> {
    pub surface: Surface<'a>,
    pub free: Vec<usize>,
    /// The inverse within the identified directions.
    pub inverse: Matrix,
    /// Free coordinates × directions in which the likelihood is flat or curves upward.
    pub flat: Matrix,
}

impl<'a> Information<'a> {
    /// By central differences of the analytic gradient.
    pub fn new(surface: Surface<'a>, control: &Control) -> Result<Self> {
        let free: Vec<usize> =
            (0..).zip(surface.model.free(&surface.point)).filter_map(|(index, free)| free.then_some(index)).collect();
        ensure!(
            free.len() <= MAX_PARAMETERS,
            Model,
            "standard errors are limited to {MAX_PARAMETERS} parameters, and there are {}",
            free.len()
        );
        let columns = differences(&surface.point, &free, control, |point| {
            let mut step = Step::new(point.len());
            surface.model.improve(point, &mut step);
            pick(&step.gradient, &free)
        })?;
        let size: Vec<f64> = (0..free.len()).map(|index| columns[(index, index)].abs().sqrt().max(1e-4)).collect();
        let scaled = columns.map(|a, b, value| -0.5 * (value + columns[(b, a)]) / (size[a] * size[b]));
        let (values, vectors) =
            scaled.eigen().ok_or_else(|| Error::Estimation("the information matrix is not finite".into()))?;
        let (vectors, kept) =
            (vectors.map(|index, _, value| value / size[index]), values.partition_point(|&value| value > SINGULAR));
        let root = Matrix::from_fn(kept, free.len(), |direction, index| {
            vectors[(index, direction)] / values[direction].sqrt()
        });
        let flat =
            Matrix::from_fn(free.len(), free.len() - kept, |index, direction| vectors[(index, kept + direction)]);
        Ok(Self { surface, free, inverse: root.cross(&root), flat })
    }
}

/// Free coordinates × the function's values: its derivatives.
pub(super) fn differences(
    point: &[f64],
    free: &[usize],
    control: &Control,
    function: impl Fn(&[f64]) -> Vec<f64> + Sync,
) -> Result<Matrix> {
    const STEP: f64 = 1e-5;
    let row = |&index: &usize| {
        control.check()?;
        let [high, low] = [STEP, -STEP].map(|shift| {
            let mut moved = point.to_vec();
            moved[index] += shift;
            function(&moved)
        });
        Ok(high.iter().zip(low).map(|(high, low)| (high - low) / (2.0 * STEP)).collect())
    };
    free.par_iter().map(row).collect::<Result<Vec<Vec<f64>>>>()?.try_into()
}

/// What each input row's squared score counts with: its frequency, or the square of its sampling weight.
pub(super) fn variance_weight(data: &Data, weight: f64) -> f64 {
    if matches!(data.responses().weights, Weights::Sampling(_)) { weight * weight } else { weight }
}

/// S′S, for the scores of several models side by side.
pub(super) fn score_products(models: &[&Information], data: &Data, control: &Control) -> Result<Matrix> {
    let mut weights = vec![0.0; data.tiles() * ROWS];
    data.used_rows().for_each(|(_, pattern, weight)| weights[pattern] += variance_weight(data, weight));
    let width: usize = models.iter().map(|model| model.free.len()).sum();
    let chunk = |tiles: std::ops::Range<usize>| {
        let mut products = Matrix::zeros(width, width);
        for first in tiles.clone().step_by(BATCH).take_while(|_| control.check().is_ok()) {
            let batch = first..tiles.end.min(first + BATCH);
            let (mut scores, mut offset) = (Matrix::zeros(batch.len() * ROWS, width), 0);
            for Information { surface, free, .. } in models {
                let mut row = 0;
                surface.model.scores(&surface.point, batch.clone(), &mut |gradient| {
                    let root = weights[first * ROWS + row].sqrt();
                    scores.row_mut(row)[offset..]
                        .iter_mut()
                        .zip(free)
                        .for_each(|(score, &index)| *score = root * gradient[index]);
                    row += 1;
                });
                offset += free.len();
            }
            products.add_scaled(1.0, &scores.cross(&scores));
        }
        products
    };
    // A few chunks at a time, in order, since each holds a whole matrix.
    let mut total = Matrix::zeros(width, width);
    for chunks in data.chunks().collect::<Vec<_>>().chunks(16) {
        chunks.par_iter().cloned().map(chunk).collect::<Vec<_>>().iter().for_each(|part| total.add_scaled(1.0, part));
    }
    control.check().map(|()| total)
}
