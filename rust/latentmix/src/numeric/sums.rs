//! Sufficient statistics, summed over rows or kept row by row.
//!
//! One kernel per model feeds these sums. Totals drive the fit; a single row's statistics are its posterior,
//! and give its score by the same formula that turns totals into the gradient.

use fearless_simd::{f64x8, prelude::*};

use super::tile::{Lanes, Tile};

/// What a pass over the rows returns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Detail {
    /// One set of statistics, weighted and summed.
    Totals,
    /// One set per row, unweighted.
    Rows,
    /// As `Rows`, without the items' statistics, which come last.
    Posteriors,
}

pub(crate) struct Sums<S: Simd> {
    simd: S,
    len: usize,
    /// Row by row, the upper half of the tile has its own `len` cells.
    by_row: bool,
    cells: Vec<f64x8<S>>,
    finished: Vec<f64>,
}

impl<S: Simd> Sums<S> {
    #[inline(always)]
    pub fn new(simd: S, len: usize, detail: Detail) -> Self {
        let by_row = detail != Detail::Totals;
        let cells = vec![f64x8::splat(simd, 0.0); if by_row { 2 * len } else { len }];
        Self { simd, len, by_row, cells, finished: Vec::new() }
    }

    /// The weights that a tile's rows count with.
    #[inline(always)]
    pub fn weight(&self, weights: &Lanes) -> Tile<S> {
        if self.by_row { Tile::splat(self.simd, 1.0) } else { Tile::load(self.simd, &weights.0) }
    }

    #[inline(always)]
    pub fn add(&mut self, index: usize, value: Tile<S>) {
        if self.by_row {
            self.cells[index] += value.0[0];
            self.cells[self.len + index] += value.0[1];
        } else {
            self.cells[index] += value.0[0] + value.0[1];
        }
    }

    #[inline(always)]
    pub fn add_product(&mut self, index: usize, a: Tile<S>, b: Tile<S>) {
        if self.by_row {
            self.add(index, a * b);
        } else {
            let cell = &mut self.cells[index];
            *cell = a.0[0].mul_add(b.0[0], a.0[1].mul_add(b.0[1], *cell));
        }
    }

    /// Adds `a` times each of the tiles to consecutive sums.
    #[inline(always)]
    pub fn add_products(&mut self, first: usize, a: Tile<S>, tiles: &[Tile<S>]) {
        if self.by_row {
            for (index, &b) in tiles.iter().enumerate() {
                self.add(first + index, a * b);
            }
        } else {
            for (cell, b) in self.cells[first..][..tiles.len()].iter_mut().zip(tiles) {
                *cell = a.0[0].mul_add(b.0[0], a.0[1].mul_add(b.0[1], *cell));
            }
        }
    }

    #[inline(always)]
    pub fn add_to_row(&mut self, index: usize, row: usize, value: f64) {
        let half = if self.by_row { row / 8 * self.len } else { 0 };
        self.cells[half + index][row % 8] += value;
    }

    #[inline(always)]
    pub fn end_tile(&mut self) {
        if self.by_row {
            for (low, high) in self.cells[..self.len].iter().zip(&self.cells[self.len..]) {
                self.finished.extend(Tile([*low, *high]).to_array());
            }
            self.cells.fill(f64x8::splat(self.simd, 0.0));
        }
    }

    /// The totals, or tiles × statistics × rows.
    #[inline(always)]
    pub fn finish(mut self) -> Vec<f64> {
        if !self.by_row {
            self.finished.resize(self.len, 0.0);
            for (total, cell) in self.finished.iter_mut().zip(&self.cells) {
                *total = cell.reduce_sum();
            }
        }
        self.finished
    }
}
