//! The cross-products of the rows' scores.

use fearless_simd::Simd;
use fearless_simd_macros::simd;
use rayon::prelude::*;

use crate::numeric::{ROWS, Tile, vectorized};
use crate::{Control, Data, Matrix, Result, Surface, Weights};

/// Tiles whose scores are held at once.
const BATCH: usize = 16;

/// A model, and the coordinates whose scores are wanted.
pub(crate) type Scores<'a> = (&'a Surface<'a>, &'a [usize]);

/// What each input row's squared score counts with: its frequency, or the square of its sampling weight.
pub(crate) fn variance_weight(data: &Data, weight: f64) -> f64 {
    if matches!(data.responses().weights, Weights::Sampling(_)) { weight * weight } else { weight }
}

/// For each coordinate, the statistics of a group that its score is a sum of, with their factors.
fn score_terms(
    (Surface { model, point }, coordinates): Scores,
    group: usize,
    control: &Control,
) -> Result<Vec<Vec<(usize, f64)>>> {
    let scorer = model.scorer(point, group);
    let (mut unit, mut terms) = (vec![0.0; model.stats()], vec![Vec::new(); coordinates.len()]);
    for stat in 0..unit.len() {
        control.check()?;
        unit[stat] = 1.0;
        let gradient = scorer(&unit);
        unit[stat] = 0.0;
        for (terms, &coordinate) in terms.iter_mut().zip(coordinates) {
            if gradient[coordinate].abs() > 1e-100 {
                terms.push((stat, gradient[coordinate]));
            }
        }
    }
    Ok(terms)
}

/// Writes some tiles' scores, each times its row's `roots`, into rows of `scores` from `first`.
#[simd]
fn combine<S: Simd>(
    simd: S,
    terms: &[Vec<(usize, f64)>],
    stats: &[f64],
    roots: &[[f64; ROWS]],
    scores: &mut Matrix,
    first: usize,
) {
    let stats = stats.as_chunks::<ROWS>().0;
    for (tile, (stats, roots)) in stats.chunks_exact(stats.len() / roots.len()).zip(roots).enumerate() {
        for (index, terms) in terms.iter().enumerate() {
            let mut score = Tile::zero(simd);
            for &(stat, factor) in terms {
                score = Tile::load(simd, &stats[stat]).scale_add(factor, score);
            }
            scores.row_mut(first + index)[tile * ROWS..][..ROWS]
                .copy_from_slice(&(score * Tile::load(simd, roots)).to_array());
        }
    }
}

/// S′S, for the scores of several models side by side.
pub(crate) fn score_products(models: &[Scores], data: &Data, control: &Control) -> Result<Matrix> {
    let width = models.iter().map(|(_, coordinates)| coordinates.len()).sum();
    let mut total = Matrix::zeros(width, width);
    for (group, part) in data.parts().iter().enumerate() {
        let mut roots = vec![0.0; part.tiles() * ROWS];
        part.used_rows().for_each(|(_, pattern, weight)| roots[pattern] += variance_weight(part, weight));
        roots.iter_mut().for_each(|weight| *weight = weight.sqrt());
        let terms: Vec<_> = models.iter().map(|&scores| score_terms(scores, group, control)).collect::<Result<_>>()?;
        let chunk = |tiles: std::ops::Range<usize>| {
            let mut products = Matrix::zeros(width, width);
            for first in tiles.clone().step_by(BATCH).take_while(|_| control.check().is_ok()) {
                let batch = first..tiles.end.min(first + BATCH);
                let (mut scores, mut offset) = (Matrix::zeros(width, batch.len() * ROWS), 0);
                for ((Surface { model, point }, _), terms) in models.iter().zip(&terms) {
                    let (stats, roots) =
                        (model.row_stats(point, group, batch.clone()), &roots.as_chunks().0[batch.clone()]);
                    vectorized!(simd => combine(simd, terms, &stats, roots, &mut scores, offset));
                    offset += terms.len();
                }
                products.add_lower_products(&scores);
            }
            products
        };
        // A few chunks at a time, in order, since each holds a whole matrix.
        for chunks in part.chunks().collect::<Vec<_>>().chunks(16) {
            chunks
                .par_iter()
                .cloned()
                .map(chunk)
                .collect::<Vec<_>>()
                .iter()
                .for_each(|products| total.add_scaled(1.0, products));
        }
    }
    control.check().map(|()| total.mirrored())
}
