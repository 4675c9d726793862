//! Optimal assignment, for matching class labels.

use pathfinding::kuhn_munkres::kuhn_munkres;

use super::Matrix;

/// For each row of a matrix of gains, its column in the one-to-one matching with the largest total.
/// With more rows than columns, the rows left over get the numbers after the last column.
pub fn best_assignment(gains: &Matrix) -> Vec<usize> {
    // The library matches on ordered integers; 40 bits keep every difference that could matter.
    let largest = gains.values().iter().fold(f64::MIN_POSITIVE, |largest, gain| largest.max(gain.abs()));
    let whole = |cell: (usize, usize)| {
        if cell.1 < gains.columns() { (gains[cell] / largest * (1u64 << 40) as f64) as i64 } else { 0 }
    };
    kuhn_munkres(&pathfinding::matrix::Matrix::from_fn(gains.rows(), gains.columns().max(gains.rows()), whole)).1
}
