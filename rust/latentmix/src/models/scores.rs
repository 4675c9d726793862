//! The rows' scores: one by one, their cross-products, and the covariance of their sum under the design.

use std::ops::Range;

use fearless_simd::Simd;
use fearless_simd_macros::simd;
use rayon::prelude::*;

use crate::data::Totals;
use crate::numeric::vector::add_scaled;
use crate::numeric::{ROWS, Tile, vectorized};
use crate::{Control, Data, Matrix, Result, Surface};

/// Tiles whose scores are held at once.
const BATCH: usize = 16;
/// Batches that are scored side by side, before their rows are visited in order.
const BATCHES_AT_ONCE: usize = 32;

/// A model, and the coordinates whose scores are wanted.
pub(crate) type Scores<'a> = (&'a Surface<'a>, &'a [usize]);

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

/// The scores of several models side by side, for the patterns of one group.
struct GroupScores<'a> {
    models: &'a [Scores<'a>],
    group: usize,
    terms: Vec<Vec<Vec<(usize, f64)>>>,
}

impl<'a> GroupScores<'a> {
    fn new(models: &'a [Scores<'a>], group: usize, control: &Control) -> Result<Self> {
        let terms = models.iter().map(|&scores| score_terms(scores, group, control)).collect::<Result<_>>()?;
        Ok(Self { models, group, terms })
    }

    /// Coordinates × the patterns of some tiles, each pattern's scores times its entry in `roots`.
    fn of_tiles(&self, tiles: Range<usize>, roots: &[[f64; ROWS]]) -> Matrix {
        let (mut scores, mut offset) = (Matrix::zeros(width(self.models), tiles.len() * ROWS), 0);
        for ((Surface { model, point }, _), terms) in self.models.iter().zip(&self.terms) {
            let stats = model.row_stats(point, self.group, tiles.clone());
            vectorized!(simd => combine(simd, terms, &stats, roots, &mut scores, offset));
            offset += terms.len();
        }
        scores
    }

    /// Shows `visit` each of the group's `rows` with its unweighted scores. They come in one order, whatever the threads.
    fn visit(&self, mut rows: Vec<Row>, control: &Control, mut visit: impl FnMut(&Row, &[f64])) -> Result<()> {
        rows.sort_by_key(|row| row.pattern);
        let batch_of = |row: &Row| row.pattern / (BATCH * ROWS);
        let batches: Vec<&[Row]> = rows.chunk_by(|a, b| batch_of(a) == batch_of(b)).collect();
        let tiles = |rows: &[Row]| rows[0].pattern / ROWS..rows[rows.len() - 1].pattern / ROWS + 1;
        let scores_of =
            |rows: &&[Row]| self.of_tiles(tiles(rows), &[[1.0; ROWS]; BATCH][..tiles(rows).len()]).transpose();
        for batches in batches.chunks(BATCHES_AT_ONCE) {
            control.check()?;
            for (rows, scores) in batches.iter().zip(batches.par_iter().map(scores_of).collect::<Vec<_>>()) {
                let first = tiles(rows).start * ROWS;
                rows.iter().for_each(|row| visit(row, scores.row(row.pattern - first)));
            }
        }
        Ok(())
    }
}

fn width(models: &[Scores]) -> usize {
    models.iter().map(|(_, coordinates)| coordinates.len()).sum()
}

/// A row that counts.
#[derive(Clone, Copy)]
struct Row {
    input: usize,
    /// Among those of its group.
    pattern: usize,
    weight: f64,
}

fn rows_of_group(data: &Data, group: usize) -> Vec<Row> {
    let inputs: Vec<usize> = data.rows_of_group(group).collect();
    let counted = data.parts()[group].used_rows().filter(|&(.., weight)| weight > 0.0);
    counted.map(|(place, pattern, weight)| Row { input: inputs[place], pattern, weight }).collect()
}

/// Input rows × the rows of `onto`: that matrix times each row's unweighted scores; zeros for rows that do not count.
pub(crate) fn row_scores(scores: Scores, onto: &Matrix, data: &Data, control: &Control) -> Result<Matrix> {
    let mut projected = Matrix::zeros(data.responses().rows(), onto.rows());
    for group in 0..data.parts().len() {
        GroupScores::new(&[scores], group, control)?.visit(rows_of_group(data, group), control, |row, scores| {
            projected.row_mut(row.input).copy_from_slice(&onto.apply(scores));
        })?;
    }
    Ok(projected)
}

/// Every `stride`th row that counts × coordinates: its scores, times the root of its weight.
pub(crate) fn sampled_scores(scores: Scores, stride: usize, data: &Data, control: &Control) -> Result<Matrix> {
    let sampled: Vec<usize> = data.counted_rows().step_by(stride).map(|(row, _)| row).collect();
    let mut found = Matrix::zeros(sampled.len(), scores.1.len());
    for group in 0..data.parts().len() {
        let mut rows = rows_of_group(data, group);
        rows.retain(|row| sampled.binary_search(&row.input).is_ok());
        GroupScores::new(&[scores], group, control)?.visit(rows, control, |row, scores| {
            add_scaled(found.row_mut(sampled.partition_point(|&other| other < row.input)), row.weight.sqrt(), scores);
        })?;
    }
    Ok(found)
}

/// The design's covariance of the summed scores of several models side by side. It is S′S where rows are independent
/// and not stratified.
pub(crate) fn score_covariance(models: &[Scores], data: &Data, control: &Control) -> Result<Matrix> {
    if !data.design().has_clusters_or_strata() {
        return score_products(models, data, control);
    }
    let groups: Vec<GroupScores> =
        (0..data.parts().len()).map(|group| GroupScores::new(models, group, control)).collect::<Result<_>>()?;
    data.design().covariance_of_passes(width(models), |totals: &mut Totals| {
        for (group, scores) in groups.iter().enumerate() {
            let mut rows = rows_of_group(data, group);
            rows.retain(|row| totals.wants(row.input));
            scores.visit(rows, control, |row, scores| totals.add(row.input, row.weight, scores))?;
        }
        Ok(())
    })
}

/// S′S, for the scores of several models side by side. It takes no account of clusters or strata.
pub(crate) fn score_products(models: &[Scores], data: &Data, control: &Control) -> Result<Matrix> {
    let width = width(models);
    let mut total = Matrix::zeros(width, width);
    for (group, part) in data.parts().iter().enumerate() {
        let mut roots = vec![0.0; part.tiles() * ROWS];
        part.used_rows().for_each(|(_, pattern, weight)| roots[pattern] += part.design().variance_weight(weight));
        roots.iter_mut().for_each(|weight| *weight = weight.sqrt());
        let scores = GroupScores::new(models, group, control)?;
        let chunk = |tiles: Range<usize>| {
            let mut products = Matrix::zeros(width, width);
            for first in tiles.clone().step_by(BATCH).take_while(|_| control.check().is_ok()) {
                let batch = first..tiles.end.min(first + BATCH);
                products.add_lower_products(&scores.of_tiles(batch.clone(), &roots.as_chunks().0[batch]));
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
