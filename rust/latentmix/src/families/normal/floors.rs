//! The floors that keep standard deviations above zero.

use crate::Matrix;
use crate::data::Scale;
use crate::numeric::{Cholesky, LEAST_UNEXPLAINED};

/// The least standard deviation of an item within a class, in standard units. It only keeps the arithmetic finite
/// while a variance collapses.
pub(crate) const LEAST_DEVIATION: f64 = 1e-9;

/// The least standard deviation of an item that covaries with others, in standard units. It is higher for an item
/// whose answers lie so far from zero that a mean, in the item's own units, has few digits left.
pub(crate) fn least_deviation(scale: &Scale) -> f64 {
    (2e-11 * scale.centre.abs() / scale.spread).clamp(LEAST_DEVIATION, 3e-5)
}

/// Whether every item keeps enough variance, given all the others, for a density that rounding cannot move.
///
/// The floors do not see to that, since they compound: an item at its floor, of which the others leave only the least
/// share, is known to within the last digit of its mean.
pub(crate) fn is_computable(covariances: &Matrix, unexplained_shares: &[f64], scales: &[Scale]) -> bool {
    scales.iter().zip(unexplained_shares).enumerate().all(|(item, (scale, &share))| {
        share > LEAST_UNEXPLAINED && (share * covariances[(item, item)]).sqrt() > 0.1 * least_deviation(scale)
    })
}

/// A Cholesky factor for these items' covariances that keeps to the floors and from which a climb can start.
pub(super) fn computable_factor(covariances: &Matrix, floors: Floors, scales: &[Scale]) -> Matrix {
    let factor = Cholesky(floored_factor(covariances, floors));
    if is_computable(&factor.product(), &factor.unexplained_shares(), scales) {
        return factor.0;
    }
    // What is added to a variance alone, no other item explains.
    let widened = |a, b, value: f64| if a == b { value + floors.of(a, value).powi(2) } else { value };
    floored_factor(&factor.product().map(widened), floors)
}

/// How small a variable's standard deviation, given the variables before it, may be.
#[derive(Clone, Copy)]
pub(crate) struct Floors<'a> {
    /// For each variable; or none, for [`LEAST_DEVIATION`].
    pub least: &'a [f64],
    /// As a share of the variable's own standard deviation.
    pub share: f64,
}

impl<'a> Floors<'a> {
    /// Items may come close enough to a linear function of each other to be recognised as one.
    pub fn of_items(least: &'a [f64]) -> Self {
        Self { least, share: 3e-5 }
    }

    pub(super) fn of(self, variable: usize, variance: f64) -> f64 {
        self.least.get(variable).copied().unwrap_or(LEAST_DEVIATION).max(self.share * variance.max(0.0).sqrt())
    }
}

/// Whether a standard deviation has reached its floor.
pub(crate) fn at_floor(deviation: f64, floor: f64) -> bool {
    deviation < 1.25 * floor
}

/// A floor may move with the other parameters. A deviation that is near it stays put, so that the two do not chase
/// each other: it is lifted only from well below, and held when it is a little above.
pub(crate) fn lift(deviation: &mut f64, floor: f64) {
    if *deviation < 0.9 * floor {
        *deviation = floor;
    }
}

/// The range of a standard deviation's step.
pub(super) fn bounds(deviation: f64, floor: f64) -> (f64, f64) {
    (if deviation < 1.1 * floor { deviation } else { floor }, f64::INFINITY)
}

/// The likeliest Cholesky factor for this scatter whose diagonal keeps to the floors.
pub(super) fn floored_factor(scatter: &Matrix, floors: Floors) -> Matrix {
    let (order, floor) = (scatter.rows(), |a: usize| floors.of(a, scatter[(a, a)]));
    if let Some(factor) = scatter.cholesky().filter(|factor| (0..order).all(|a| factor.0[(a, a)] >= floor(a))) {
        return factor.0;
    }
    let (mut rest, mut factor) = (scatter.clone(), Matrix::zeros(order, order));
    for column in 0..order {
        let pivot = rest[(column, column)];
        let deviation = pivot.max(0.0).sqrt().max(floor(column));
        factor[(column, column)] = deviation;
        for row in column + 1..order {
            let slope = if pivot > 1e-13 * scatter[(column, column)].abs() { rest[(row, column)] / pivot } else { 0.0 };
            factor[(row, column)] = slope * deviation;
            (column + 1..=row).for_each(|other| rest[(row, other)] -= slope * rest[(other, column)]);
        }
    }
    factor
}
