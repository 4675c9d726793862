//! The coordinates and the weighted update of normal variables.
//!
//! After the means come standard deviations (independent variables), Cholesky factors (covariance matrices
//! that are wholly shared or wholly free), or the variances and covariances themselves (partly shared).
//!
//! Each class's statistics are about its present mean, d = y − μ. Independent variables have the weight of
//! complete rows, then (further weight, Σd, Σd²) each. Joint ones have the weight, Σd, and packed Σdd′.

use serde::{Deserialize, Serialize};

use super::{Gaussian, Spread};
use crate::Matrix;
use crate::estimate::Part;
use crate::numeric::vector::add_scaled;
use crate::numeric::{Cholesky, lower, packed, triangle};

/// The least standard deviation, given the variables before, in units of the item's own.
pub(crate) const LEAST_DEVIATION: f64 = 0.01;
/// The weight that the present value keeps in an update, so that an empty class stays defined.
pub(crate) const INERTIA: f64 = 1e-10;
const DEVIATIONS: (f64, f64) = (LEAST_DEVIATION, f64::INFINITY);

/// Whether a variance in standard units has reached its floor.
pub(crate) fn at_floor(variance: f64) -> bool {
    variance < 1.5 * LEAST_DEVIATION * LEAST_DEVIATION
}

/// A message if a class of one of these expected sizes has fewer rows than are `needed`.
pub(crate) fn too_small(mut sizes: impl Iterator<Item = f64>, needed: usize) -> Option<String> {
    sizes
        .any(|size| size < needed as f64)
        .then(|| format!("a class has fewer than the {needed} rows that its variances need"))
}

/// Whether classes share a kind of parameter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sharing {
    /// One value for all classes.
    #[default]
    Equal,
    /// A value per class.
    Varying,
}

impl Sharing {
    pub(crate) fn sets(self, classes: usize) -> usize {
        if self == Self::Equal { 1 } else { classes }
    }

    /// The set that a class uses.
    pub(crate) fn set(self, class: usize) -> usize {
        if self == Self::Equal { 0 } else { class }
    }
}

/// The structure of continuous items within classes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Covariance {
    /// The variances.
    pub variances: Sharing,
    /// The covariances; `None` holds them at zero.
    pub covariances: Option<Sharing>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct GaussianForm {
    pub classes: usize,
    pub variables: usize,
    pub structure: Covariance,
    /// The classes from the first of these up to the second keep their means.
    pub fixed_means: (usize, usize),
}

impl GaussianForm {
    fn is_cholesky(&self) -> bool {
        self.structure.covariances == Some(self.structure.variances)
    }

    /// Whether all classes have one spread.
    pub fn is_shared(&self) -> bool {
        self.structure.variances == Sharing::Equal && self.structure.covariances != Some(Sharing::Varying)
    }

    pub fn len(&self) -> usize {
        let Self { classes, variables, structure, .. } = *self;
        let pairs =
            structure.covariances.map_or(0, |sharing| sharing.sets(classes)) * (triangle(variables) - variables);
        (classes + structure.variances.sets(classes)) * variables + pairs
    }

    /// The number of statistics per class.
    pub fn class_stats(&self) -> usize {
        1 + self.variables
            + if self.structure.covariances.is_some() { triangle(self.variables) } else { 2 * self.variables }
    }

    /// The coordinate that belongs to entry (a, b), b ≤ a, of a class's covariance matrix.
    pub fn position(&self, class: usize, a: usize, b: usize) -> usize {
        let Self { classes, variables, structure, .. } = *self;
        let (means, set) = (classes * variables, structure.variances.set(class));
        match structure.covariances {
            Some(_) if self.is_cholesky() => means + set * triangle(variables) + packed(a, b),
            Some(sharing) if a != b => {
                means
                    + structure.variances.sets(classes) * variables
                    + sharing.set(class) * triangle(variables - 1)
                    + packed(a - 1, b)
            }
            _ => means + set * variables + a,
        }
    }

    pub fn pack(&self, gaussian: &Gaussian) -> Vec<f64> {
        let mut point = gaussian.means.values().to_vec();
        point.resize(self.len(), 0.0);
        for class in (0..self.classes).rev() {
            if self.structure.covariances.is_none() {
                (0..self.variables)
                    .for_each(|a| point[self.position(class, a, a)] = gaussian.covariance(class, a, a).sqrt());
                continue;
            }
            let matrix = gaussian.covariance_matrix(class);
            let stored = if self.is_cholesky() { floored_factor(&matrix) } else { matrix };
            lower(self.variables).for_each(|(a, b)| point[self.position(class, a, b)] = stored[(a, b)]);
        }
        point
    }

    fn stored(&self, class: usize, point: &[f64]) -> Matrix {
        if !self.is_cholesky() {
            return Matrix::from_fn(self.variables, self.variables, |a, b| {
                point[self.position(class, a.max(b), a.min(b))]
            });
        }
        let mut factor = Matrix::zeros(self.variables, self.variables);
        for a in 0..self.variables {
            factor.row_mut(a)[..=a].copy_from_slice(&point[self.position(class, a, 0)..][..=a]);
        }
        factor
    }

    pub fn unpack(&self, point: &[f64]) -> Gaussian {
        let Self { classes, variables, .. } = *self;
        let matrix = |class| {
            if self.is_cholesky() { Cholesky(self.stored(class, point)).product() } else { self.stored(class, point) }
        };
        let spread = match self.structure.covariances {
            None => Spread::Variances(Matrix::from_fn(classes, variables, |class, a| {
                point[self.position(class, a, a)].powi(2)
            })),
            Some(_) if self.is_shared() => Spread::Covariances(vec![matrix(0); classes]),
            Some(_) => Spread::Covariances((0..classes).map(matrix).collect()),
        };
        Gaussian { means: Matrix::from_fn(classes, variables, |class, a| point[class * variables + a]), spread }
    }

    pub fn project(&self, point: &mut [f64]) {
        for class in 0..self.structure.variances.sets(self.classes) {
            for a in 0..self.variables {
                let position = self.position(class, a, a);
                let rooted = self.structure.covariances.is_none() || self.is_cholesky();
                point[position] = point[position].max(if rooted { LEAST_DEVIATION } else { LEAST_DEVIATION.powi(2) });
            }
        }
    }

    /// The first variable whose variance in this class, given the variables before, is at its floor.
    pub fn collapsed(&self, class: usize, gaussian: &Gaussian) -> Option<usize> {
        match &gaussian.spread {
            Spread::Variances(variances) => variances.row(class).iter().position(|&variance| at_floor(variance)),
            Spread::Covariances(matrices) => {
                let factor = floored_factor(&matrices[class]);
                (0..self.variables).find(|&a| at_floor(factor[(a, a)].powi(2)))
            }
        }
    }

    /// The expected rows that a class needs for the variances that are its own.
    pub fn rows_needed(&self) -> usize {
        match self.structure {
            _ if self.variables == 0 || self.classes == 1 => 0,
            Covariance { covariances: Some(Sharing::Varying), .. } => (self.variables + 1).max(3),
            Covariance { variances: Sharing::Varying, .. } => 3,
            _ => 0,
        }
    }

    pub fn step(&self, stats: &[f64], mut part: Part) {
        if self.variables == 0 {
            return;
        }
        part.next.copy_from_slice(part.point);
        part.gradient.fill(0.0);
        if self.structure.covariances.is_none() {
            return self.step_independent(stats, part);
        }
        let Self { classes, variables, .. } = *self;
        let shared = self.is_shared();
        let mut information = vec![INERTIA; if self.is_cholesky() { 0 } else { self.len() }];
        for first in 0..if shared { 1 } else { classes } {
            let stored = self.stored(first, part.point);
            let Some(factor) = (if self.is_cholesky() { Some(Cholesky(stored)) } else { stored.cholesky() }) else {
                return part.gradient.fill(f64::NAN);
            };
            let (mut weight, mut scatter, mut explained) =
                (0.0, Matrix::zeros(variables, variables), Matrix::zeros(variables, variables));
            for class in first..if shared { classes } else { first + 1 } {
                let stats = &stats[class * self.class_stats()..][..self.class_stats()];
                let (count, sums) = (stats[0] + INERTIA, &stats[1..=variables]);
                weight += stats[0];
                scatter.add_scaled(1.0, &Matrix::symmetric(variables, &stats[1 + variables..]));
                if !(self.fixed_means.0..self.fixed_means.1).contains(&class) {
                    (0..variables).for_each(|a| add_scaled(explained.row_mut(a), sums[a] / count, sums));
                    let gradient = &mut part.gradient[class * variables..][..variables];
                    gradient.copy_from_slice(sums);
                    factor.solve(gradient);
                    (0..variables).for_each(|a| part.next[class * variables + a] += sums[a] / count);
                }
            }
            if self.is_cholesky() {
                let gradient = factor.slope(&scatter, weight);
                scatter.add_scaled(-1.0, &explained);
                scatter.add_scaled(INERTIA, &factor.product());
                let next = floored_factor(&scatter.map(|_, _, sum| sum / (weight + INERTIA)));
                for (a, b) in lower(variables) {
                    let bounds = if a == b { DEVIATIONS } else { (f64::NEG_INFINITY, f64::INFINITY) };
                    part.set_within(self.position(first, a, b), next[(a, b)], gradient[(a, b)], bounds);
                }
            } else {
                // No closed form: a scoring step on each entry by itself, from twice the derivative by the matrix.
                let precision = factor.inverse();
                let mut slope = precision.times(&scatter).times(&precision);
                slope.add_scaled(-weight, &precision);
                for (a, b) in lower(variables) {
                    let (position, share) = (self.position(first, a, b), if a == b { 0.5 } else { 1.0 });
                    part.gradient[position] += share * slope[(a, b)];
                    information[position] +=
                        share * share * weight * (precision[(a, a)] * precision[(b, b)] + precision[(a, b)].powi(2));
                }
            }
        }
        for position in classes * variables..information.len() {
            part.next[position] += 0.5 * part.gradient[position] / information[position];
        }
    }

    fn step_independent(&self, stats: &[f64], mut part: Part) {
        let Self { classes, variables, structure, .. } = *self;
        let shared = self.is_shared();
        for item in 0..variables {
            for first in 0..structure.variances.sets(classes) {
                let position = self.position(first, item, item);
                let deviation = part.point[position];
                let (mut weight, mut squares, mut explained) = (0.0, 0.0, 0.0);
                for class in first..if shared { classes } else { first + 1 } {
                    let stats = &stats[class * self.class_stats()..];
                    let (count, sum) = (stats[0] + stats[1 + 3 * item], stats[2 + 3 * item]);
                    let shift = sum / (count + INERTIA);
                    part.next[class * variables + item] += shift;
                    part.gradient[class * variables + item] = sum / (deviation * deviation);
                    (weight, squares, explained) =
                        (weight + count, squares + stats[3 + 3 * item], explained + shift * sum);
                }
                step_deviation(&mut part, position, weight, squares, squares - explained);
            }
        }
    }
}

/// Steps a standard deviation, from the sums of squares about the present means and about the next.
pub(crate) fn step_deviation(part: &mut Part, position: usize, weight: f64, squares: f64, next_squares: f64) {
    let deviation = part.point[position];
    let variance = deviation * deviation;
    let next = ((next_squares.max(0.0) + INERTIA * variance) / (weight + INERTIA)).sqrt();
    part.set_within(position, next, (squares / variance - weight) / deviation, DEVIATIONS);
}

/// The likeliest Cholesky factor for this scatter whose diagonal keeps to the floor.
fn floored_factor(scatter: &Matrix) -> Matrix {
    let order = scatter.rows();
    if let Some(factor) = scatter.cholesky().filter(|factor| (0..order).all(|a| factor.0[(a, a)] >= LEAST_DEVIATION)) {
        return factor.0;
    }
    let (mut rest, mut factor) = (scatter.clone(), Matrix::zeros(order, order));
    for column in 0..order {
        let pivot = rest[(column, column)];
        let deviation = pivot.max(0.0).sqrt().max(LEAST_DEVIATION);
        factor[(column, column)] = deviation;
        for row in column + 1..order {
            let slope = if pivot > 1e-12 { rest[(row, column)] / pivot } else { 0.0 };
            factor[(row, column)] = slope * deviation;
            (column + 1..=row).for_each(|other| rest[(row, other)] -= slope * rest[(other, column)]);
        }
    }
    factor
}
