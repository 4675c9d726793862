//! Cholesky factors, and what they give: determinants, inverses and solutions.

use faer::linalg::matmul::triangular::BlockStructure::*;
use faer::linalg::triangular_inverse::invert_lower_triangular;
use faer::{Par, Side};

use super::Matrix;
use super::matrix::Shaped;
use super::vector::{add_scaled, inner};

/// Above this order, the library factors and inverts faster than plain loops.
const LARGE: usize = 16;
/// The least share of a variance that the other variables must leave. A log-density's rounding error grows with its
/// inverse, and that of filling in missing answers with the cube of its inverse.
pub(crate) const LEAST_UNEXPLAINED: f64 = 2e-10;

/// The lower triangular L of a matrix LL′.
#[derive(Clone, Debug)]
pub(crate) struct Cholesky(pub Matrix);

impl Matrix {
    /// The inverse of any square matrix, as (A′A)⁻¹A′; `None` if it is close to singular.
    pub(crate) fn inverse(&self) -> Option<Self> {
        let transpose = self.transpose();
        Some(transpose.times(self).cholesky()?.inverse().times(&transpose))
    }

    /// `self′ self`, for a lower triangular matrix.
    pub(crate) fn lower_cross(&self) -> Self {
        if self.rows() <= LARGE {
            return self.transpose().times(self);
        }
        lower_product((self.view().transpose(), TriangularUpper), (self.view(), TriangularLower)).mirrored()
    }

    /// `None` unless the matrix is positive definite. Reads the lower triangle.
    pub(crate) fn cholesky(&self) -> Option<Cholesky> {
        if self.rows() > LARGE {
            let mut factor = Self::zeros(self.rows(), self.rows());
            factor.view_mut().copy_from_triangular_lower(self.view().llt(Side::Lower).ok()?.L());
            // A value that is not finite reaches its row's pivot.
            return (0..self.rows()).all(|row| factor[(row, row)].is_finite()).then_some(Cholesky(factor));
        }
        self.factor(|rest| (rest > 0.0 && rest.is_finite()).then(|| rest.sqrt())).map(Cholesky)
    }

    /// A Cholesky factor that passes over zero pivots, such as those of absent and collinear items.
    pub(crate) fn root(&self) -> Self {
        const ZERO: f64 = 1e-13;
        let regular = self.cholesky().filter(|factor| (0..self.rows()).all(|a| factor.0[(a, a)].powi(2) > ZERO));
        regular.map_or_else(
            || self.factor(|rest| Some(if rest > ZERO { rest.sqrt() } else { 0.0 })).unwrap_or_default(),
            |factor| factor.0,
        )
    }

    /// As [`Self::root`], for variables in any units.
    pub(crate) fn scaled_root(&self) -> Self {
        let deviation = |a: usize| if self[(a, a)] > 0.0 { self[(a, a)].sqrt() } else { 1.0 };
        self.map(|a, b, value| value / (deviation(a) * deviation(b))).root().map(|a, _, value| value * deviation(a))
    }

    /// Cholesky's elimination, with each diagonal entry found by `pivot` from what is left of its variance.
    fn factor(&self, pivot: impl Fn(f64) -> Option<f64>) -> Option<Self> {
        let mut factor = Self::zeros(self.rows(), self.rows());
        for (row, column) in super::lower(self.rows()) {
            let rest = self[(row, column)] - inner(&factor.row(row)[..column], &factor.row(column)[..column]);
            factor[(row, column)] = match factor[(column, column)] {
                _ if row == column => pivot(rest)?,
                0.0 => 0.0,
                diagonal => rest / diagonal,
            };
        }
        Some(factor)
    }
}

fn lower_product(left: Shaped, right: Shaped) -> Matrix {
    let mut product = Matrix::zeros(left.0.nrows(), right.0.ncols());
    product.add_lower(left, right);
    product
}

impl Cholesky {
    pub fn ln_determinant(&self) -> f64 {
        (0..self.0.rows()).map(|index| 2.0 * self.0[(index, index)].ln()).sum()
    }

    /// LL′
    pub fn product(&self) -> Matrix {
        if self.0.rows() <= LARGE {
            return self.0.times(&self.0.transpose());
        }
        lower_product((self.0.view(), TriangularLower), (self.0.view().transpose(), TriangularUpper)).mirrored()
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

    /// For each variable of the covariance matrix LL′, the share of its variance that the others leave unexplained.
    pub fn unexplained_shares(&self) -> Vec<f64> {
        self.unexplained_shares_by(&self.inverse_factor())
    }

    /// The same, where L⁻¹ is at hand.
    pub fn unexplained_shares_by(&self, inverse_factor: &Matrix) -> Vec<f64> {
        let mut precisions = vec![0.0; self.0.rows()];
        for row in 0..precisions.len() {
            let entries = &inverse_factor.row(row)[..=row];
            precisions.iter_mut().zip(entries).for_each(|(precision, entry)| *precision += entry * entry);
        }
        let variance = |a: usize| inner(&self.0.row(a)[..=a], self.0.row(a));
        precisions.iter().enumerate().map(|(a, precision)| (precision * variance(a)).recip()).collect()
    }

    /// L⁻¹, unless LL′ is so near singular that a density computed from it would be mostly rounding error.
    ///
    /// The diagonal of L does not show that: each variable may keep a fair share of its variance given those before
    /// it, and next to none given all the others.
    pub fn reliable_inverse_factor(&self) -> Option<Matrix> {
        let inverse = self.inverse_factor();
        self.unexplained_shares_by(&inverse).iter().all(|&share| share > LEAST_UNEXPLAINED).then_some(inverse)
    }

    /// (LL′)⁻¹
    pub fn inverse(&self) -> Matrix {
        self.inverse_factor().lower_cross()
    }

    /// In the lower triangle: the derivative by L of the normal log-likelihood of rows with this weight and
    /// scatter, which is L⁻ᵀ(L⁻¹ S L⁻ᵀ − weight I).
    pub fn slope(&self, scatter: &Matrix, weight: f64) -> Matrix {
        let (inverse, order) = (self.inverse_factor(), scatter.rows());
        let excess = |mut white: Matrix| {
            (0..order).for_each(|a| white[(a, a)] -= weight);
            white
        };
        if order <= LARGE {
            return inverse.transpose().times(&excess(inverse.sandwich(scatter)));
        }
        // Each product's lower triangle needs only the lower triangle of the one before.
        let back = (inverse.view().transpose(), TriangularUpper);
        let half = lower_product((inverse.view(), TriangularLower), (scatter.view(), Rectangular));
        let white = excess(lower_product((half.view(), TriangularLower), back));
        lower_product(back, (white.view(), TriangularLower))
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numeric::lower;
    use crate::numeric::random::{Purpose, normal, stream};

    #[test]
    fn both_sides_of_the_librarys_threshold_match_plain_products() {
        let stream = &mut stream(1, Purpose::Sample, 0);
        for order in [3, LARGE, LARGE + 1, 70] {
            let [matrix, scatter] = [(); 2].map(|()| {
                let rows = Matrix::from_fn(3 * order, order, |_, _| normal(stream));
                rows.cross(&rows)
            });
            let factor = matrix.cholesky().unwrap();
            let mut by_matrix = factor.inverse().sandwich(&scatter);
            by_matrix.add_scaled(-2.5, &factor.inverse());
            let (plain, slope, unit) =
                (by_matrix.times(&factor.0), factor.slope(&scatter, 2.5), factor.inverse().times(&matrix));
            assert!(lower(order).all(|cell| (plain[cell] - slope[cell]).abs() < 1e-10), "{order}");
            assert!(unit.values().iter().zip(Matrix::identity(order).values()).all(|(a, b)| (a - b).abs() < 1e-10));
            assert!(factor.product().values().iter().zip(matrix.values()).all(|(a, b)| (a - b).abs() < 1e-10));
        }
    }
}
