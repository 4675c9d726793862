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
use crate::models::degeneracy::{ROWS_FOR_VARIANCES, rows_for_covariances};
use crate::numeric::vector::{add_scaled, inner};
use crate::numeric::{Cholesky, lower, packed, triangle};

/// The least standard deviation of an item within a class, in standard units. It only keeps the arithmetic finite
/// while a variance collapses.
pub(crate) const LEAST_DEVIATION: f64 = 1e-9;
/// The weight that the present value keeps in an update, so that an empty class stays defined.
pub(crate) const INERTIA: f64 = 1e-10;
/// The most variances and covariances whose scoring step is solved for together, where classes share some of them.
const SOLVED_TOGETHER: usize = 120;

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

    fn of(self, variable: usize, variance: f64) -> f64 {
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

fn bounds(deviation: f64, floor: f64) -> (f64, f64) {
    (if deviation < 1.1 * floor { deviation } else { floor }, f64::INFINITY)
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
#[serde(deny_unknown_fields)]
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
            let stored = if self.is_cholesky() { floored_factor(&matrix, Floors::ITEMS) } else { matrix };
            lower(self.variables).for_each(|(a, b)| point[self.position(class, a, b)] = stored[(a, b)]);
        }
        if self.structure.covariances.is_some() && !self.is_cholesky() {
            self.make_definite(&mut point);
        }
        point
    }

    /// One class's variances need not suit another's covariances. Shrinks the covariances until they do.
    fn make_definite(&self, point: &mut [f64]) {
        let first = (self.classes + self.structure.variances.sets(self.classes)) * self.variables;
        for _ in 0..40 {
            if (0..self.classes).all(|class| self.stored(class, point).cholesky().is_some()) {
                return;
            }
            point[first..].iter_mut().for_each(|covariance| *covariance *= 0.8);
        }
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

    /// A variable's variance within a class.
    pub fn variance(&self, class: usize, a: usize, point: &[f64]) -> f64 {
        let own = point[self.position(class, a, a)];
        match self.structure.covariances {
            None => own * own,
            Some(_) if self.is_cholesky() => {
                let row = &point[self.position(class, a, 0)..][..=a];
                inner(row, row)
            }
            Some(_) => own,
        }
    }

    /// The floor under a diagonal entry of a class's Cholesky factor.
    pub fn floor(&self, class: usize, a: usize, point: &[f64], floors: Floors) -> f64 {
        floors.of(a, self.variance(class, a, point))
    }

    pub fn project(&self, point: &mut [f64], floors: Floors) {
        for class in 0..self.structure.variances.sets(self.classes) {
            for a in 0..self.variables {
                let floor = match self.structure.covariances {
                    None => LEAST_DEVIATION,
                    Some(_) if self.is_cholesky() => self.floor(class, a, point, floors),
                    Some(_) => LEAST_DEVIATION.powi(2),
                };
                lift(&mut point[self.position(class, a, a)], floor);
            }
        }
    }

    /// The expected rows that a class needs for the variances that are its own.
    pub fn rows_needed(&self) -> usize {
        match self.structure {
            _ if self.variables == 0 || self.classes == 1 => 0,
            Covariance { covariances: Some(Sharing::Varying), .. } => rows_for_covariances(self.variables),
            Covariance { variances: Sharing::Varying, .. } => ROWS_FOR_VARIANCES,
            _ => 0,
        }
    }

    pub fn step(&self, stats: &[f64], mut part: Part, floors: Floors) {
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
        let mut precisions = Vec::new();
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
                let next = floored_factor(&scatter.map(|_, _, sum| sum / (weight + INERTIA)), floors);
                for b in 0..variables {
                    let (diagonal, floor) = (self.position(first, b, b), self.floor(first, b, part.point, floors));
                    part.set_within(diagonal, next[(b, b)], gradient[(b, b)], bounds(factor.0[(b, b)], floor));
                    // A column is its diagonal entry times regression slopes, which a floor must not change.
                    let held_back = part.next[diagonal] / next[(b, b)];
                    for a in b + 1..variables {
                        let position = self.position(first, a, b);
                        (part.next[position], part.gradient[position]) = (held_back * next[(a, b)], gradient[(a, b)]);
                    }
                }
            } else {
                // This slope is twice the derivative by the matrix.
                let precision = factor.inverse();
                let mut slope = precision.times(&scatter).times(&precision);
                slope.add_scaled(-weight, &precision);
                for (a, b) in lower(variables) {
                    part.gradient[self.position(first, a, b)] += diagonal_half(a, b) * slope[(a, b)];
                }
                precisions.push((weight + INERTIA, precision));
            }
        }
        if !self.is_cholesky() {
            self.score_spread(&precisions, part);
        }
    }

    /// Where classes share only some entries of their covariance matrices, the step has no closed form. This is
    /// Fisher's scoring step, from each class's weight and inverse matrix; in a large model, for each entry alone.
    fn score_spread(&self, precisions: &[(f64, Matrix)], part: Part) {
        let first = self.classes * self.variables;
        let (mut change, unknowns) = (part.gradient[first..].to_vec(), self.len() - first);
        let information = |(weight, p): &(f64, Matrix), (a, b): (usize, usize), (c, d): (usize, usize)| {
            weight * diagonal_half(a, b) * diagonal_half(c, d) * (p[(a, c)] * p[(b, d)] + p[(a, d)] * p[(b, c)])
        };
        let entries = |class: usize| -> Vec<(usize, (usize, usize))> {
            lower(self.variables).map(|(a, b)| (self.position(class, a, b) - first, (a, b))).collect()
        };
        let together = (unknowns <= SOLVED_TOGETHER).then(|| {
            let mut matrix = Matrix::zeros(unknowns, unknowns);
            for (class, precision) in precisions.iter().enumerate() {
                let entries = entries(class);
                for &(row, entry) in &entries {
                    for &(column, other) in entries.iter().filter(|(column, _)| *column <= row) {
                        matrix[(row, column)] += information(precision, entry, other);
                    }
                }
            }
            matrix.cholesky()
        });
        if let Some(factor) = together.flatten() {
            factor.solve(&mut change);
        } else {
            let mut diagonal = vec![0.0; unknowns];
            for (class, precision) in precisions.iter().enumerate() {
                entries(class)
                    .into_iter()
                    .for_each(|(row, entry)| diagonal[row] += information(precision, entry, entry));
            }
            change.iter_mut().zip(diagonal).for_each(|(change, information)| *change *= 0.5 / information);
        }
        add_scaled(&mut part.next[first..], 1.0, &change);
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
                step_deviation(&mut part, position, weight, (squares, squares - explained), LEAST_DEVIATION);
            }
        }
    }
}

/// An entry off the diagonal stands twice in a symmetric matrix, and one on it once.
fn diagonal_half(a: usize, b: usize) -> f64 {
    if a == b { 0.5 } else { 1.0 }
}

/// Steps a standard deviation, from the sums of `squares` about the present means and about the next.
pub(crate) fn step_deviation(part: &mut Part, position: usize, weight: f64, squares: (f64, f64), floor: f64) {
    let (deviation, (squares, next_squares)) = (part.point[position], squares);
    let variance = deviation * deviation;
    let next = ((next_squares.max(0.0) + INERTIA * variance) / (weight + INERTIA)).sqrt();
    part.set_within(position, next, (squares / variance - weight) / deviation, bounds(deviation, floor));
}

/// The likeliest Cholesky factor for this scatter whose diagonal keeps to the floors.
fn floored_factor(scatter: &Matrix, floors: Floors) -> Matrix {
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
