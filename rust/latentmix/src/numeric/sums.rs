//! Sufficient statistics, summed over rows or kept row by row.
//!
//! One kernel per model feeds these sums. Totals drive the fit; a single row's statistics are its posterior,
//! and give its score by the same formula that turns totals into the gradient.

use fearless_simd::{f64x4, f64x8, prelude::*};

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
    by_row: bool,
    /// Four lanes each: narrow sums cost fewer stores, and keep a covariance matrix's within the cache.
    totals: Vec<f64x4<S>>,
    /// Row by row: the statistics of the tile in hand, and of those before.
    tile: Vec<Tile<S>>,
    finished: Vec<f64>,
}

#[inline(always)]
fn narrow<S: Simd>(lanes: f64x8<S>) -> f64x4<S> {
    let (low, high) = lanes.split();
    low + high
}

impl<S: Simd> Sums<S> {
    #[inline(always)]
    pub fn new(simd: S, len: usize, detail: Detail) -> Self {
        let by_row = detail != Detail::Totals;
        let (totals, tile) = if by_row {
            (Vec::new(), vec![Tile::zero(simd); len])
        } else {
            (vec![f64x4::splat(simd, 0.0); len], Vec::new())
        };
        Self { simd, by_row, totals, tile, finished: Vec::new() }
    }

    /// The weights that a tile's rows count with.
    #[inline(always)]
    pub fn weight(&self, weights: &Lanes) -> Tile<S> {
        if self.by_row { Tile::splat(self.simd, 1.0) } else { Tile::load(self.simd, &weights.0) }
    }

    #[inline(always)]
    pub fn add(&mut self, index: usize, value: Tile<S>) {
        if self.by_row {
            self.tile[index] += value;
        } else {
            self.totals[index] += narrow(value.0[0] + value.0[1]);
        }
    }

    #[inline(always)]
    pub fn add_product(&mut self, index: usize, a: Tile<S>, b: Tile<S>) {
        self.add_products(index, a, &[b]);
    }

    /// Adds `a` times each of the tiles to consecutive sums.
    #[inline(always)]
    pub fn add_products(&mut self, first: usize, a: Tile<S>, tiles: &[Tile<S>]) {
        if self.by_row {
            for (sum, &b) in self.tile[first..][..tiles.len()].iter_mut().zip(tiles) {
                *sum = a.mul_add(b, *sum);
            }
        } else {
            for (sum, b) in self.totals[first..][..tiles.len()].iter_mut().zip(tiles) {
                *sum += narrow(a.0[0].mul_add(b.0[0], a.0[1] * b.0[1]));
            }
        }
    }

    #[inline(always)]
    pub fn add_to_row(&mut self, index: usize, row: usize, value: f64) {
        if self.by_row {
            self.tile[index].0[row / 8][row % 8] += value;
        } else {
            self.totals[index][0] += value;
        }
    }

    #[inline(always)]
    pub fn end_tile(&mut self) {
        for sum in &mut self.tile {
            self.finished.extend(std::mem::replace(sum, Tile::zero(self.simd)).to_array());
        }
    }

    /// The totals, or tiles × statistics × rows.
    #[inline(always)]
    pub fn finish(mut self) -> Vec<f64> {
        self.finished.reserve(self.totals.len());
        for sum in self.totals {
            self.finished.push(sum.reduce_sum());
        }
        self.finished
    }
}
