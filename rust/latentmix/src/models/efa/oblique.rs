//! Oblique rotation to the best of many starts, on the shared driver.
//!
//! A point is a matrix T whose rows have unit length; the loadings are A T⁻¹ and the factors' correlations T T′.

use super::criteria::Criterion;
use crate::estimate::{Effort, Model, Step, maximize};
use crate::numeric::random::{Stream, normal};
use crate::numeric::vector::{add_scaled, inner};
use crate::{Matrix, Result, Search};

const STARTS: usize = 30;

struct Oblique<'a> {
    unrotated: &'a Matrix,
    criterion: Criterion,
}

impl Oblique<'_> {
    fn transform(&self, point: &[f64]) -> Matrix {
        let factors = self.unrotated.columns();
        Matrix::from_fn(factors, factors, |row, column| point[row * factors + column])
    }
}

impl Model for Oblique<'_> {
    /// The identity, then random orthogonal matrices.
    fn start(&self, index: usize, stream: &mut Stream) -> Vec<f64> {
        let factors = self.unrotated.columns();
        let random =
            Matrix::from_fn(factors, factors, |a, b| if index == 0 { f64::from(a == b) } else { normal(stream) });
        random
            .times(&random.transpose())
            .cholesky()
            .map_or(Matrix::identity(factors), |factor| factor.inverse_factor().times(&random))
            .into_values()
    }

    fn improve(&self, point: &[f64], step: &mut Step) -> f64 {
        let transform = self.transform(point);
        let Some(inverse) = transform.inverse() else { return f64::NEG_INFINITY };
        let loadings = self.unrotated.times(&inverse);
        let (value, slope) = (self.criterion)(&loadings);
        // A step of E T moves the loadings by −ΛE whatever the factors' correlations, so steps are taken in E.
        let (correlations, by_mix) = (transform.times(&transform.transpose()), loadings.cross(&slope));
        let by_mix = by_mix.map(|a, b, value| value - by_mix[(a, a)] * correlations[(a, b)]);
        step.gradient.copy_from_slice(by_mix.times(&inverse.transpose()).values());
        let mut moved = by_mix.times(&transform);
        for factor in 0..moved.rows() {
            let along = inner(moved.row(factor), transform.row(factor));
            add_scaled(moved.row_mut(factor), -along, transform.row(factor));
        }
        step.next.copy_from_slice(point);
        add_scaled(&mut step.next, 1.0 / inner(loadings.values(), loadings.values()), moved.values());
        -value
    }

    fn project(&self, point: &mut [f64]) {
        for row in point.chunks_mut(self.unrotated.columns()) {
            let length = inner(row, row).sqrt();
            row.iter_mut().for_each(|value| *value /= length);
        }
    }
}

/// The T that minimises the criterion.
pub(super) fn rotate(unrotated: &Matrix, criterion: Criterion, search: &Search) -> Result<Matrix> {
    let model = Oblique { unrotated, criterion };
    let search = Search { tolerance: 1e-13, max_iterations: 5000, ..search.inner(STARTS, search.seed) };
    Ok(model.transform(&maximize(&model, &[], Effort::SINGLE, &search)?.point))
}
