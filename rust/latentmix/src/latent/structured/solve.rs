//! The scoring step H⁻¹g, solved apart for each set of coordinates that the information links.

use super::scoring::{Term, Terms};
use super::{StructuredForm, bounds};
use crate::Result;
use crate::error::ensure;
use crate::estimate::Part;
use crate::families::INERTIA;
use crate::latent::Place;
use crate::numeric::vector::inner;
use crate::numeric::{Cholesky, Matrix, Partition, pick};

/// The most coordinates in one set.
const LARGEST: usize = 2500;
/// Beyond this many variances and covariances of items without factors, each is stepped alone, by half its step.
const SOLVED_TOGETHER: usize = 120;

/// The coordinates, in sets between which there is no information.
pub(super) struct LinkedSets {
    pub members: Vec<Vec<usize>>,
    /// For each coordinate: its set, and its place in that set.
    pub places: Vec<(usize, usize)>,
    /// For each coordinate, whether it was taken out of a set that was too large.
    is_alone: Vec<bool>,
}

impl LinkedSets {
    pub fn new(components: &[Terms], len: usize, has_factors: bool) -> Result<Self> {
        let (mut links, mut moves_means) = (Partition::new(len), vec![false; len]);
        for Terms { spread, mean } in components {
            links.join_all(spread.iter().map(|term| term.coordinate));
            links.join_all(mean.iter().map(|term| term.coordinate));
            mean.iter().for_each(|term| moves_means[term.coordinate] = true);
        }
        let (mut members, mut is_alone) = (Vec::new(), vec![false; len]);
        for set in links.sets() {
            if set.len() > SOLVED_TOGETHER && !has_factors && !set.iter().any(|&member| moves_means[member]) {
                set.iter().for_each(|&member| is_alone[member] = true);
                members.extend(set.into_iter().map(|member| vec![member]));
            } else {
                ensure!(
                    set.len() <= LARGEST,
                    Model,
                    "a model with these constraints may have at most {LARGEST} parameters"
                );
                members.push(set);
            }
        }
        let mut places = vec![(0, 0); len];
        for (set, members) in members.iter().enumerate() {
            members.iter().enumerate().for_each(|(place, &member)| places[member] = (set, place));
        }
        Ok(Self { members, places, is_alone })
    }

    /// All coordinates in one set.
    pub fn one(len: usize) -> Self {
        let places = (0..len).map(|place| (0, place)).collect();
        Self { members: vec![(0..len).collect()], places, is_alone: vec![false; len] }
    }
}

/// A matrix for each set, in its lower triangle.
pub(super) struct Information<'a> {
    sets: &'a LinkedSets,
    pub matrices: Vec<Matrix>,
}

impl<'a> Information<'a> {
    pub fn new(sets: &'a LinkedSets) -> Self {
        Self {
            sets,
            matrices: sets.members.iter().map(|members| Matrix::zeros(members.len(), members.len())).collect(),
        }
    }

    /// Takes a coordinate out, so that a step leaves it where it is.
    pub fn hold(&mut self, coordinate: usize) {
        let (set, place) = self.sets.places[coordinate];
        let matrix = &mut self.matrices[set];
        for other in 0..matrix.rows() {
            (matrix[(place, other)], matrix[(other, place)]) = (0.0, 0.0);
        }
        matrix[(place, place)] = 1e30;
    }

    /// Adds the information of every two of some linked terms. `between` takes one's basis columns, and then the
    /// other's.
    pub fn add<F: Fn((usize, usize)) -> f64>(&mut self, terms: &[Term], between: impl Fn((usize, usize)) -> F) {
        let Some(first) = terms.first() else { return };
        let places = &self.sets.places;
        if self.sets.is_alone[first.coordinate] {
            for term in terms {
                let own = term.weight * term.weight * between(term.columns)(term.columns);
                self.matrices[places[term.coordinate].0][(0, 0)] += 2.0 * own;
            }
            return;
        }
        let matrix = &mut self.matrices[places[first.coordinate].0];
        for term in terms {
            let (row, with) = (matrix.row_mut(places[term.coordinate].1), between(term.columns));
            for other in terms.iter().take_while(|other| other.coordinate <= term.coordinate) {
                row[places[other.coordinate].1] += term.weight * other.weight * with(other.columns);
            }
        }
    }
}

impl StructuredForm<'_> {
    /// Fills in the step from the gradient. Where a bound holds the step back, it takes that part of the gradient away.
    pub(super) fn solve(&self, mut information: Information, part: Part) {
        self.spare_units.largest_loadings(part.point).for_each(|coordinate| information.hold(coordinate));
        let is_coefficient = self.coefficients();
        part.next.copy_from_slice(part.point);
        for (set, (members, matrix)) in self.sets.members.iter().zip(information.matrices).enumerate() {
            let mut gradient = pick(part.gradient, members);
            let is_short = |step: &[f64]| {
                let mut moves = members.iter().zip(step);
                moves.all(|(&member, step)| !is_coefficient[member] || step.abs() <= 1.0 + part.point[member].abs())
            };
            let Some((factor, mut step)) = damped_step(matrix, &gradient, is_short) else {
                return part.gradient.fill(f64::NAN);
            };
            bounds::hold_within(self, set, part.point, &factor, &mut step, &mut gradient);
            for ((&member, step), gradient) in members.iter().zip(step).zip(gradient) {
                part.next[member] += step;
                part.gradient[member] = gradient;
            }
        }
    }

    /// Which coordinates are loadings or paths. The moments are linear in all the others.
    fn coefficients(&self) -> Vec<bool> {
        let mut is_coefficient = vec![false; self.len];
        for entry in self.entries.iter().flatten() {
            if let (Some(coordinate), Place::Loading(..) | Place::Path(..)) = (entry.coordinate, entry.place) {
                is_coefficient[coordinate] = true;
            }
        }
        is_coefficient
    }
}

/// Levenberg's step: that of the information with the least ridge that makes it short enough.
fn damped_step(
    mut matrix: Matrix,
    gradient: &[f64],
    is_short: impl Fn(&[f64]) -> bool,
) -> Option<(Cholesky, Vec<f64>)> {
    let size = inner(gradient, gradient).sqrt();
    for ridge in [INERTIA, 1e-3 * size, 1e-2 * size, 0.1 * size, size] {
        for index in 0..gradient.len() {
            matrix[(index, index)] += ridge + 1e-11 * matrix[(index, index)];
        }
        let Some(factor) = matrix.cholesky() else { continue };
        let mut step = gradient.to_vec();
        factor.solve(&mut step);
        if is_short(&step) {
            return Some((factor, step));
        }
    }
    None
}
