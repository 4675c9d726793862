//! Criteria of simple structure for oblique rotation. Each gives its value and its derivative by the loadings.

use crate::Matrix;
use crate::numeric::vector::inner;

pub(super) type Criterion = fn(&Matrix) -> (f64, Matrix);

/// The sum over items of the geometric mean of λ² + ε, with Mplus's ε for that number of factors.
pub(super) fn geomin(loadings: &Matrix) -> (f64, Matrix) {
    let epsilon = match loadings.columns() {
        ..=2 => 1e-4,
        3 => 1e-3,
        _ => 1e-2,
    };
    let (power, mut value, mut slope) = ((loadings.columns() as f64).recip(), 0.0, loadings.clone());
    for item in 0..loadings.rows() {
        let product: f64 = loadings.row(item).iter().map(|loading| loading * loading + epsilon).product();
        let mean = product.powf(power);
        value += mean;
        slope
            .row_mut(item)
            .iter_mut()
            .for_each(|loading| *loading *= 2.0 * power * mean / (*loading * *loading + epsilon));
    }
    (value, slope)
}

/// Direct oblimin with γ = 0: the sum over items of the products of two different squared loadings.
pub(super) fn quartimin(loadings: &Matrix) -> (f64, Matrix) {
    let slope =
        loadings.map(|item, _, loading| loading * (inner(loadings.row(item), loadings.row(item)) - loading * loading));
    (inner(slope.values(), loadings.values()) / 4.0, slope)
}
