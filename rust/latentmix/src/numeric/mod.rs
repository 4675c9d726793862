//! Vector kernels and CPU dispatch, special functions, small matrices, quadrature and random streams.

mod assignment;
mod cholesky;
pub(crate) mod cpu;
pub(crate) mod hermite;
mod matrix;
mod noncentral;
mod partition;
pub(crate) mod quadrature;
pub(crate) mod random;
mod special;
mod sums;
mod sweep;
mod tile;
pub(crate) mod vector;

pub use assignment::best_assignment;
pub(crate) use cholesky::{Cholesky, LEAST_UNEXPLAINED};
pub use cpu::instruction_set;
pub(crate) use cpu::vectorized;
pub use matrix::Matrix;
pub(crate) use noncentral::noncentrality;
pub(crate) use partition::Partition;
pub(crate) use special::{chi_square_p, softmax};
pub(crate) use sums::{Detail, Sums};
pub(crate) use sweep::{factor_lanes, invert_lanes};
pub(crate) use tile::{Lanes, ROWS, Tile, refill, transpose};

pub(crate) const LN_2PI: f64 = 1.837_877_066_409_345_3;

/// The position of `(row, column)`, with `column <= row`, in a lower triangle packed by rows.
#[inline(always)]
pub(crate) const fn packed(row: usize, column: usize) -> usize {
    triangle(row) + column
}

/// The number of entries in a lower triangle of this order.
#[inline(always)]
pub(crate) const fn triangle(order: usize) -> usize {
    order * (order + 1) / 2
}

/// The `(row, column)` of each entry of a packed lower triangle.
pub(crate) fn lower(order: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..order).flat_map(|row| (0..=row).map(move |column| (row, column)))
}

/// The position of the largest value; the first, among equals.
pub(crate) fn argmax(values: impl IntoIterator<Item = f64>) -> usize {
    let first_best = |best: (usize, f64), next: (usize, f64)| if next.1 > best.1 { next } else { best };
    values.into_iter().enumerate().fold((0, f64::NEG_INFINITY), first_best).0
}

/// The positions of the values from largest to smallest; equals keep their order.
pub(crate) fn falling_order(values: &[f64]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..values.len()).collect();
    order.sort_by(|&a, &b| values[b].total_cmp(&values[a]));
    order
}

/// The values at the given positions.
pub(crate) fn pick<T: Clone>(values: &[T], positions: &[usize]) -> Vec<T> {
    positions.iter().map(|&position| values[position].clone()).collect()
}
