//! What a Cholesky factor gives: determinants, inverses and solutions.

use faer::Par;
use faer::linalg::triangular_inverse::invert_lower_triangular;

use super::Matrix;
use super::matrix::LARGE;
use super::vector::{add_scaled, inner};

/// The lower triangular L of a matrix LL′.
#[derive(Clone, Debug)]
pub(crate) struct Cholesky(pub Matrix);

impl Cholesky {
    pub fn ln_determinant(&self) -> f64 {
        (0..self.0.rows()).map(|index| 2.0 * self.0[(index, index)].ln()).sum()
    }

    /// LL′
    pub fn product(&self) -> Matrix {
        self.0.times(&self.0.transpose())
    }

    /// L⁻¹
    pub fn inverse_factor(&self) -> Matrix {
        let order = self.0.rows();
        let mut inverse = Matrix::identity(order);
        if order > LARGE {
            invert_lower_triangular(inverse.view_mut(), self.0.view(), Par::Seq);
            return inverse;
        }
        for row in 0..order {
            let (above, current) = inverse.values_mut().split_at_mut(row * order);
            for earlier in 0..row {
                add_scaled(&mut current[..=earlier], -self.0[(row, earlier)], &above[earlier * order..]);
            }
            let per_pivot = self.0[(row, row)].recip();
            current[..=row].iter_mut().for_each(|value| *value *= per_pivot);
        }
        inverse
    }

    /// (LL′)⁻¹
    pub fn inverse(&self) -> Matrix {
        let inverse = self.inverse_factor();
        if inverse.rows() > LARGE { inverse.cross(&inverse) } else { inverse.transpose().times(&inverse) }
    }

    /// Replaces b by the x of LL′x = b.
    pub fn solve(&self, b: &mut [f64]) {
        for row in 0..b.len() {
            b[row] = (b[row] - inner(&self.0.row(row)[..row], b)) / self.0[(row, row)];
        }
        for row in (0..b.len()).rev() {
            b[row] /= self.0[(row, row)];
            let solved = b[row];
            add_scaled(&mut b[..row], -solved, self.0.row(row));
        }
    }
}
