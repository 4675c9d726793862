//! The observed information, over a model's free coordinates.

use rayon::prelude::*;

use super::scores::{Scores, score_covariance, score_products};
use crate::error::ensure;
use crate::numeric::pick;
use crate::numeric::vector::inner;
use crate::{Control, Data, Error, Matrix, Parameter, Result, Surface};

/// The most free parameters for which an information matrix is formed.
pub(crate) const MAX_PARAMETERS: usize = 2500;
/// With the information scaled to a unit diagonal, an eigenvalue below this is lost in the error of its differences.
const SINGULAR: f64 = 1e-6;
/// An eigenvalue below this may belong to a ridge, curved only by what is left of the gradient at convergence.
const SUSPECT: f64 = 1e-3;
/// The step of a difference, in standard units.
const STEP: f64 = 1e-7;
/// The step is at most this share of the coordinate's standard error, which in a narrow class is tiny.
const STEP_PER_ERROR: f64 = 1e-4;

pub(crate) struct Information<'a> {
    pub surface: Surface<'a>,
    pub free: Vec<usize>,
    /// The inverse within the identified directions.
    pub inverse: Matrix,
    /// Each free coordinate's standard error with all others held, but at most 0.1.
    units: Vec<f64>,
    /// Free coordinates × directions of unit length in those units, in which the likelihood does not fall.
    flat: Matrix,
    /// Likewise, the directions in which coefficients are on their way to infinity.
    unbounded: Matrix,
    /// The step of each free coordinate's differences.
    steps: Vec<f64>,
}

impl<'a> Information<'a> {
    pub fn new(surface: Surface<'a>, data: &Data, control: &Control) -> Result<Self> {
        let free = surface.free();
        ensure!(
            free.len() <= MAX_PARAMETERS,
            Model,
            "standard errors are limited to {MAX_PARAMETERS} parameters, and there are {}",
            free.len()
        );
        let (steps, columns) = curvatures(&surface, &free, control)?;
        // With this least size, a direction whose error passes 100 standard units counts as flat.
        let units: Vec<f64> =
            (0..free.len()).map(|index| columns[(index, index)].abs().sqrt().max(10.0).recip()).collect();
        let directions = surface.model.separation(&surface.point).directions;
        let spanning =
            Matrix::from_fn(directions.len(), free.len(), |row, index| directions[row][free[index]] / units[index]);
        let unbounded = leading_directions(directions.len(), &spanning)?;
        let scaled =
            without(&unbounded, &columns.map(|a, b, value| -0.5 * (value + columns[(b, a)]) * units[a] * units[b]));
        let (inverse, flat) = Default::default();
        let mut information = Self { surface, free, units, inverse, flat, unbounded, steps };
        let (mut values, mut vectors) = eigen(&scaled)?;
        if values.last().is_some_and(|&least| least < SUSPECT) {
            // Along a ridge no row's likelihood moves at all, wherever the climb happened to stop.
            let products = score_products(&[information.scores()], data, control)?
                .map(|a, b, value| value * information.units[a] * information.units[b]);
            let still = directions_below(1e-11, eigen(&products)?);
            let ridges = still.times(&directions_below(SUSPECT, eigen(&still.transpose().sandwich(&scaled))?));
            (values, vectors) = eigen(&without(&ridges, &scaled))?;
        }
        let kept = values.partition_point(|&value| value >= SINGULAR);
        let root = Matrix::from_fn(kept, values.len(), |direction, index| {
            vectors[(index, direction)] * information.units[index] / values[direction].sqrt()
        });
        (information.inverse, information.flat) = (root.cross(&root), directions_below(SINGULAR, (values, vectors)));
        Ok(information)
    }

    /// Whether a function with these derivatives changes along a flat direction, and so is not identified.
    pub fn leaves_open(&self, slopes: &[f64]) -> bool {
        // An unbounded direction is flat too, but it is known less exactly.
        self.share_along(&self.flat, slopes) - self.share_along(&self.unbounded, slopes) > 1e-8
    }

    /// Whether a function with these derivatives goes to infinity with the coefficients.
    pub fn runs_off(&self, slopes: &[f64]) -> bool {
        self.share_along(&self.unbounded, slopes) > 1e-4
    }

    /// The share of the squared derivatives that lies along some directions.
    fn share_along(&self, directions: &Matrix, slopes: &[f64]) -> f64 {
        let slopes: Vec<f64> = slopes.iter().zip(&self.units).map(|(slope, unit)| slope * unit).collect();
        let along = |direction: usize| {
            directions.column(direction).zip(&slopes).map(|(step, slope)| step * slope).sum::<f64>().powi(2)
        };
        (0..directions.columns()).map(along).sum::<f64>() / (inner(&slopes, &slopes) + 1e-300)
    }

    /// Rows of the parameter table × free coordinates: the derivatives, exactly zero for what does not move.
    pub fn jacobian(&self, data: &Data, control: &Control) -> Result<Matrix> {
        let Surface { model, point } = &self.surface;
        // A mean far from zero in its own standard deviations would lose a short step to rounding.
        let offset = data.scales.iter().map(|scale| scale.centre.abs() / scale.spread).fold(0.0, f64::max);
        let base = model.table(point);
        let column = |(&index, step): (&usize, &f64)| {
            control.check()?;
            let (moved, step) = stepped(point, index, step * (offset / 1e3).clamp(1.0, 1e4));
            let slope = |(after, before): (&Parameter, &Parameter)| {
                let change = after.value - before.value;
                if change.abs() > 1e-14 * before.value.abs() { change / step } else { 0.0 }
            };
            Ok(model.table(&moved).iter().zip(&base).map(slope).collect())
        };
        let columns = self.free.par_iter().zip(&self.steps).map(column).collect::<Result<Vec<Vec<f64>>>>()?;
        Ok(Matrix::try_from(columns)?.transpose())
    }

    /// The model with its free coordinates.
    pub fn scores(&self) -> Scores<'_> {
        (&self.surface, &self.free)
    }

    /// The trace of H⁻¹ times the scores' covariance: the number of parameters, as the design and misfit inflate it.
    pub fn effective_parameters(&self, data: &Data, control: &Control) -> Result<f64> {
        Ok(inner(self.inverse.values(), score_covariance(&[self.scores()], data, control)?.values()))
    }
}

/// The point with one coordinate moved by about `step`, and by how much exactly.
fn stepped(point: &[f64], index: usize, step: f64) -> (Vec<f64>, f64) {
    let mut moved = point.to_vec();
    moved[index] += step;
    let exact = moved[index] - point[index];
    (moved, exact)
}

/// Each free coordinate's step, and the second derivatives by differences of the analytic gradient.
fn curvatures(Surface { model, point }: &Surface, free: &[usize], control: &Control) -> Result<(Vec<f64>, Matrix)> {
    let gradient = |point: &[f64]| pick(&model.gradient(point), free);
    let base = gradient(point);
    let column = |(place, &index): (usize, &usize)| {
        let mut wanted = STEP;
        loop {
            control.check()?;
            let (moved, step) = stepped(point, index, wanted);
            let column: Vec<f64> = gradient(&moved).iter().zip(&base).map(|(a, b)| (a - b) / step).collect();
            let short_enough = (STEP_PER_ERROR / column[place].abs().sqrt()).max(1e-14);
            if wanted < 10.0 * short_enough {
                return Ok((step, column));
            }
            wanted = short_enough;
        }
    };
    let (steps, columns): (Vec<f64>, Vec<Vec<f64>>) =
        free.par_iter().enumerate().map(column).collect::<Result<Vec<_>>>()?.into_iter().unzip();
    Ok((steps, columns.try_into()?))
}

/// A symmetric matrix with its part along some orthonormal directions taken away.
fn without(directions: &Matrix, matrix: &Matrix) -> Matrix {
    if directions.columns() == 0 {
        return matrix.clone();
    }
    directions.times(&directions.transpose()).map(|a, b, value| f64::from(a == b) - value).sandwich(matrix)
}

/// `count` orthonormal columns that span the rows of a matrix.
fn leading_directions(count: usize, rows: &Matrix) -> Result<Matrix> {
    if count == 0 {
        return Ok(Matrix::zeros(rows.columns(), 0));
    }
    let (_, vectors) = eigen(&rows.cross(rows))?;
    Ok(Matrix::from_fn(vectors.rows(), count, |index, direction| vectors[(index, direction)]))
}

fn eigen(matrix: &Matrix) -> Result<(Vec<f64>, Matrix)> {
    let found = if matrix.rows() == 0 { Some((Vec::new(), Matrix::default())) } else { matrix.eigen() };
    found.ok_or_else(|| Error::Estimation("the information matrix is not finite".into()))
}

/// The eigenvectors whose eigenvalues are below a limit.
fn directions_below(limit: f64, (values, vectors): (Vec<f64>, Matrix)) -> Matrix {
    let first = values.partition_point(|&value| value >= limit);
    Matrix::from_fn(vectors.rows(), values.len() - first, |index, direction| vectors[(index, first + direction)])
}
