//! Orthogonal rotation by turning each pair of factors to its best angle.

use crate::Matrix;
use crate::numeric::lower;

/// The orthogonal R for which A R has the largest orthomax criterion: `gamma` is 1 for varimax, 0 for quartimax.
pub(super) fn rotate(unrotated: &Matrix, gamma: f64) -> Matrix {
    let (items, factors) = unrotated.shape();
    let (mut loadings, mut rotation, share) = (unrotated.clone(), Matrix::identity(factors), gamma / items as f64);
    for _ in 0..1000 {
        let mut largest: f64 = 0.0;
        for (a, b) in lower(factors).filter(|(a, b)| a != b) {
            let mut sums = [0.0; 4];
            for (x, y) in loadings.column(a).zip(loadings.column(b)) {
                let (u, v) = (x * x - y * y, 2.0 * x * y);
                sums = [sums[0] + u, sums[1] + v, sums[2] + u * u - v * v, sums[3] + 2.0 * u * v];
            }
            let [u, v, squares, products] = sums;
            let angle = (products - share * 2.0 * u * v).atan2(squares - share * (u * u - v * v)) / 4.0;
            let (sin, cos) = angle.sin_cos();
            for matrix in [&mut loadings, &mut rotation] {
                for row in 0..matrix.rows() {
                    let (x, y) = (matrix[(row, a)], matrix[(row, b)]);
                    (matrix[(row, a)], matrix[(row, b)]) = (cos * x + sin * y, cos * y - sin * x);
                }
            }
            largest = largest.max(angle.abs());
        }
        if largest < 1e-10 {
            break;
        }
    }
    rotation
}
