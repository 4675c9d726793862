//! The floors that keep standard deviations above zero.

use crate::Matrix;

/// The least standard deviation of an item within a class, in standard units. It only keeps the arithmetic finite
/// while a variance collapses.
pub(crate) const LEAST_DEVIATION: f64 = 1e-9;

/// How small a variable's standard deviation, given the variables before it, may be.
#[derive(Clone, Copy)]
pub(crate) struct Floors<'a> {
    /// For each variable; or none, for [`LEAST_DEVIATION`].
    pub least: &'a [f64],
    /// As a share of the variable's own standard deviation.
    pub share: f64,
}

impl Floors<'_> {
    /// Items may come close enough to a linear function of each other to be recognised as one.
    pub const ITEMS: Self = Self { least: &[], share: 3e-5 };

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
