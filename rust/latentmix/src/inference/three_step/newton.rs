//! Newton's method with Levenberg's damping, for the small regressions of the second and third steps.
//!
//! Some of BCH's weights are negative, so its objective is no likelihood with an EM step for the shared driver.

use crate::numeric::vector::{add_scaled, inner};
use crate::{Control, Error, Matrix, Result};

const MAX_STEPS: usize = 300;
/// The climb ends when a step promises less than this. The objective is a mean over the rows, in standard units.
const TOLERANCE: f64 = 1e-14;
/// A step may lose this much, which is the objective's rounding error.
const ROUNDING: f64 = 1e-12;
const FIRST_DAMPING: f64 = 0.02;
const LEAST_DAMPING: f64 = 1e-13;
/// A direction with less curvature is flat.
const FLAT: f64 = 1e-9;
/// A step may double the largest coefficient, or move any by this much.
const LONGEST_STEP: f64 = 2.0;

/// An objective at one point.
pub(super) struct Slopes {
    pub objective: f64,
    pub gradient: Vec<f64>,
    /// Minus the second derivatives. Only the lower triangle counts.
    pub information: Matrix,
}

pub(super) struct Maximum {
    pub point: Vec<f64>,
    pub objective: f64,
    /// The inverse of the information, within the directions that are not flat.
    pub inverse: Matrix,
    /// Coefficients × orthonormal directions that the data do not determine, or that lead to infinity.
    pub flat: Matrix,
}

impl Slopes {
    pub fn zeros(len: usize) -> Self {
        Self { objective: 0.0, gradient: vec![0.0; len], information: Matrix::zeros(len, len) }
    }

    pub fn add(&mut self, other: &Self) {
        self.objective += other.objective;
        add_scaled(&mut self.gradient, 1.0, &other.gradient);
        self.information.add_scaled(1.0, &other.information);
    }

    /// `None` if the damping is too little to make the objective concave.
    fn step(&self, damping: f64) -> Option<Vec<f64>> {
        let factor = self.information.map(|a, b, value| value + damping * f64::from(a == b)).cholesky()?;
        let mut step = self.gradient.clone();
        factor.solve(&mut step);
        Some(step)
    }
}

fn largest(values: &[f64]) -> f64 {
    values.iter().fold(0.0, |top, value| top.max(value.abs()))
}

/// Climbs from zero. A coefficient on its way to infinity stops where nothing is left to gain; `None` if the objective
/// itself has no bound.
pub(super) fn maximize(len: usize, slopes_at: impl Fn(&[f64]) -> Slopes, control: &Control) -> Result<Option<Maximum>> {
    let (mut point, mut damping) = (vec![0.0; len], FIRST_DAMPING);
    let mut slopes = slopes_at(&point);
    for _ in 0..MAX_STEPS {
        control.check()?;
        let Some(step) = slopes.step(damping) else {
            damping *= 10.0;
            continue;
        };
        let promised = inner(&step, &slopes.gradient);
        if promised < TOLERANCE && damping < FLAT {
            return Maximum::new(point, slopes).map(Some);
        }
        let mut next = point.clone();
        add_scaled(&mut next, (largest(&point).max(LONGEST_STEP) / largest(&step)).min(1.0), &step);
        let there = slopes_at(&next);
        if there.objective >= slopes.objective - ROUNDING && there.information.is_finite() {
            (point, slopes) = (next, there);
            damping = (0.1 * damping.min(promised)).max(LEAST_DAMPING);
        } else {
            damping = 10.0 * damping.max(0.01 * promised.min(1.0));
        }
    }
    Ok(None)
}

impl Maximum {
    fn new(point: Vec<f64>, slopes: Slopes) -> Result<Self> {
        let (values, vectors) =
            slopes.information.eigen().ok_or_else(|| Error::Estimation("the information is not finite".into()))?;
        let (len, kept) = (point.len(), values.partition_point(|&value| value >= FLAT));
        let root =
            Matrix::from_fn(kept, len, |direction, index| vectors[(index, direction)] / values[direction].sqrt());
        let flat = Matrix::from_fn(len, len - kept, |index, direction| vectors[(index, kept + direction)]);
        Ok(Self { point, objective: slopes.objective, inverse: root.cross(&root), flat })
    }
}
