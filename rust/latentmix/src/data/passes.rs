//! Splits a pass over the rows between threads, and joins its results.

use std::ops::Range;

use rayon::prelude::*;

use super::Data;
use crate::numeric::vector::add_scaled;
use crate::numeric::{Matrix, ROWS};

/// Passes split at this many tiles whatever the number of threads, so sums are always added in one order.
const CHUNK: usize = 512;

impl Data {
    /// The ranges of tiles into which a pass is split.
    pub(crate) fn chunks(&self) -> impl Iterator<Item = Range<usize>> + '_ {
        (0..self.tiles()).step_by(CHUNK).map(|first| first..self.tiles().min(first + CHUNK))
    }

    /// Adds up the statistics of every chunk, in parallel if there are several.
    pub(crate) fn sum(&self, pass: impl Fn(Range<usize>) -> Vec<f64> + Sync) -> Vec<f64> {
        Self::sum_parts(self.chunks(), pass)
    }

    /// As [`Self::sum`], for chunks that bring their own outputs.
    pub(crate) fn sum_parts<T: Send>(parts: impl Iterator<Item = T>, pass: impl Fn(T) -> Vec<f64> + Sync) -> Vec<f64> {
        let mut parts = parts.peekable();
        let Some(first) = parts.next() else { return Vec::new() };
        if parts.peek().is_none() {
            return pass(first);
        }
        let parts: Vec<T> = std::iter::once(first).chain(parts).collect();
        let sums: Vec<Vec<f64>> = parts.into_par_iter().map(&pass).collect();
        let add = |mut total: Vec<f64>, part: Vec<f64>| {
            add_scaled(&mut total, 1.0, &part);
            total
        };
        sums.into_iter().reduce(add).unwrap_or_default()
    }

    /// Joins a pass's output of tiles × `width` × rows into patterns × `width`.
    pub(crate) fn by_pattern(&self, width: usize, pass: impl Fn(Range<usize>) -> Vec<f64> + Sync) -> Matrix {
        let parts: Vec<Vec<f64>> = self.chunks().collect::<Vec<_>>().into_par_iter().map(&pass).collect();
        Matrix::from_fn(self.patterns.len(), width, |pattern, column| {
            parts[pattern / (CHUNK * ROWS)][(pattern / ROWS % CHUNK * width + column) * ROWS + pattern % ROWS]
        })
    }

    /// One row per input row from a value per pattern and column; NaN for rows that are left out.
    pub(crate) fn by_row(&self, width: usize, value: impl Fn(usize, usize) -> f64) -> Matrix {
        Matrix::from_fn(self.responses().rows(), width, |row, column| match self.pattern_of[row] {
            u32::MAX => f64::NAN,
            pattern => value(pattern as usize, column),
        })
    }
}
