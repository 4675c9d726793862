//! Inverts a different small matrix in every row of a tile.

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use super::{Tile, packed, triangle};

/// Inverts a packed positive definite matrix in each lane by the sweep operator, and gives its log determinant.
#[simd]
pub(crate) fn invert_lanes<S: Simd>(simd: S, matrix: &mut [Tile<S>], column: &mut [Tile<S>]) -> Tile<S> {
    let (order, mut determinant, mut ln_earlier) = (column.len(), Tile::splat(simd, 1.0), Tile::zero(simd));
    for pivot in 0..order {
        for a in 0..order {
            column[a] = matrix[packed(a.max(pivot), a.min(pivot))];
        }
        determinant *= column[pivot];
        if pivot % 16 == 15 {
            (ln_earlier, determinant) = (ln_earlier + determinant.ln(), Tile::splat(simd, 1.0));
        }
        let per_pivot = column[pivot].recip();
        for a in 0..order {
            let factor = -(column[a] * per_pivot);
            for (entry, &other) in matrix[triangle(a)..].iter_mut().zip(&column[..=a]) {
                *entry = factor.mul_add(other, *entry);
            }
        }
        for a in 0..order {
            matrix[packed(a.max(pivot), a.min(pivot))] = if a == pivot { -per_pivot } else { column[a] * per_pivot };
        }
    }
    for entry in matrix {
        *entry = -*entry;
    }
    ln_earlier + determinant.ln()
}

/// Replaces each row's packed covariance matrix of this order by its Cholesky factor. A zero pivot is taken as tiny.
#[inline(always)]
pub(crate) fn factor_lanes<S: Simd>(matrix: &mut [Tile<S>], order: usize) {
    for a in 0..order {
        for b in 0..=a {
            let mut rest = matrix[packed(a, b)];
            for earlier in 0..b {
                rest -= matrix[packed(a, earlier)] * matrix[packed(b, earlier)];
            }
            matrix[packed(a, b)] =
                if a == b { rest.max(rest.filled(1e-24)).sqrt() } else { rest / matrix[packed(b, b)] };
        }
    }
}
