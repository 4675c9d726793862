//! Keeps Θ and Ψ covariance matrices, whatever is fixed or tied in them.
//!
//! A matrix M is one if u′Mu ≥ 0 for every u. Each u is a *cut*: a linear bound on the coordinates. A step that would
//! leave the range is solved again under the cut that it breaks most, until it breaks none.

use super::{Entry, StructuredForm};
use crate::latent::{Equations, Place};
use crate::numeric::vector::{add_scaled, inner};
use crate::numeric::{Cholesky, Matrix, Partition, argmax};

/// An eigenvalue this far below zero, as a share of the largest, is rounding error.
const ROUNDING: f64 = 1e-12;
/// A step may break a cut by this share of its own length. Projection mends that.
const SLACK: f64 = 1e-3;
/// The most cuts tried for one step or one projection, beyond one for each block.
const ROUNDS: usize = 30;

/// Residuals or disturbances that covary with each other, and with no others.
pub(super) struct CovarianceBlock {
    order: usize,
    /// Each entry with its row and column in the block.
    entries: Vec<(usize, usize, Entry)>,
}

/// The function u′Mu of the coordinates.
struct Cut {
    constant: f64,
    slopes: Vec<(usize, f64)>,
}

impl Cut {
    fn at(&self, point: &[f64]) -> f64 {
        self.constant + self.slopes.iter().map(|&(coordinate, slope)| slope * point[coordinate]).sum::<f64>()
    }
}

impl CovarianceBlock {
    /// The different blocks of all components.
    pub fn all(components: &[Vec<Entry>], sizes: &Equations) -> Vec<Self> {
        let (items, factors) = sizes.loadings.shape();
        let variables = |entry: &Entry| match entry.place {
            _ if entry.coordinate.is_none() && entry.offset == 0.0 => None,
            Place::Residual(a, b) => Some((a, b)),
            Place::Disturbance(a, b) => Some((items + a, items + b)),
            _ => None,
        };
        let mut blocks: Vec<Self> = Vec::new();
        for entries in components {
            let mut links = Partition::new(items + factors);
            entries.iter().filter_map(variables).for_each(|(a, b)| links.join(a, b));
            let sets = links.sets();
            let mut places = vec![(0, 0); items + factors];
            for (set, members) in sets.iter().enumerate() {
                members.iter().enumerate().for_each(|(place, &member)| places[member] = (set, place));
            }
            let mut own: Vec<Self> =
                sets.iter().map(|members| Self { order: members.len(), entries: Vec::new() }).collect();
            for entry in entries {
                if let Some((a, b)) = variables(entry) {
                    own[places[a].0].entries.push((places[a].1, places[b].1, entry.clone()));
                }
            }
            own.retain(|block| !block.entries.is_empty() && !blocks.iter().any(|earlier| earlier.is_same(block)));
            blocks.extend(own);
        }
        blocks
    }

    fn is_same(&self, other: &Self) -> bool {
        let describe = |(a, b, entry): &(usize, usize, Entry)| (*a, *b, entry.coordinate, entry.scale, entry.offset);
        self.entries.iter().map(describe).eq(other.entries.iter().map(describe))
    }

    fn coordinates(&self) -> impl Iterator<Item = usize> + '_ {
        self.entries.iter().filter_map(|(.., entry)| entry.coordinate)
    }

    fn matrix(&self, point: &[f64]) -> Matrix {
        let mut matrix = Matrix::zeros(self.order, self.order);
        self.entries.iter().for_each(|(a, b, entry)| matrix[(*a, *b)] = entry.value(point));
        matrix.mirrored()
    }

    /// The cut along the least eigenvector at a point, and the largest eigenvalue's size.
    fn tightest_cut(&self, point: &[f64]) -> Option<(Cut, f64)> {
        let (values, vectors) =
            if self.order == 1 { (vec![0.0], Matrix::identity(1)) } else { self.matrix(point).eigen()? };
        let mut cut = Cut { constant: 0.0, slopes: Vec::new() };
        for (a, b, entry) in &self.entries {
            let weight = vectors[(*a, self.order - 1)] * vectors[(*b, self.order - 1)] * if a == b { 1.0 } else { 2.0 };
            cut.constant += weight * entry.offset;
            let Some(coordinate) = entry.coordinate else { continue };
            match cut.slopes.iter_mut().find(|(known, _)| *known == coordinate) {
                Some((_, slope)) => *slope += weight * entry.scale,
                None => cut.slopes.push((coordinate, weight * entry.scale)),
            }
        }
        Some((cut, values[0].abs()))
    }

    /// The cut that a point breaks most, if it breaks any by more than rounding and the `slack`.
    fn broken_cut(&self, point: &[f64], slack: f64) -> Option<Cut> {
        let is_inside = match self.entries.as_slice() {
            [(.., variance)] if self.order == 1 => variance.value(point) >= 0.0,
            _ => self.matrix(point).cholesky().is_some(),
        };
        let (cut, size) = (!is_inside).then(|| self.tightest_cut(point))??;
        (cut.at(point) < -(ROUNDING * size + slack)).then_some(cut)
    }

    /// Moves a point onto the cuts that it breaks. Says whether it moved.
    fn project(&self, point: &mut [f64]) -> bool {
        for round in 0..ROUNDS {
            let Some(cut) = self.broken_cut(point, 0.0) else { return round > 0 };
            let squares: f64 = cut.slopes.iter().map(|(_, slope)| slope * slope).sum();
            let shortfall = -cut.at(point) / (squares + 1e-300);
            cut.slopes.iter().for_each(|&(coordinate, slope)| point[coordinate] += shortfall * slope);
        }
        true
    }

    /// Adds the trifle to the free variances that makes a block on its edge positive definite. A cut's rounding error
    /// would otherwise show as a correlation beyond one, next to a variance that has all but vanished.
    fn lift(&self, point: &mut [f64]) {
        let variances = || self.entries.iter().filter(|(a, b, _)| a == b).map(|(.., entry)| entry);
        let before: Vec<_> =
            variances().filter_map(|entry| Some((entry.coordinate?, point[entry.coordinate?]))).collect();
        for trifle in [0.0, 1e-14, 1e-13, 1e-12, 1e-11, 1e-10, 1e-9, 1e-8, 1e-7] {
            before.iter().for_each(|&(coordinate, variance)| point[coordinate] = variance + trifle);
            if self.matrix(point).cholesky().is_some() {
                return;
            }
        }
        before.iter().for_each(|&(coordinate, variance)| point[coordinate] = variance);
    }

    /// The block's last variable, if some combination of several has no variance.
    pub fn singular_variable(&self, point: &[f64]) -> Option<Place> {
        let matrix = self.matrix(point);
        let varying: Vec<usize> = (0..self.order).filter(|&a| matrix[(a, a)] > 1e-9).collect();
        let least =
            *matrix.pick(&varying, &varying).correlations().eigenvalues().filter(|_| varying.len() > 1)?.first()?;
        let last = self.entries.iter().rfind(|(a, b, _)| a == b)?;
        (least < 1e-4 && self.coordinates().next().is_some()).then_some(last.2.place)
    }
}

impl StructuredForm<'_> {
    pub(super) fn project_into_range(&self, point: &mut [f64]) {
        // Blocks may share coordinates, so mending one may break another.
        for _ in 0..4 {
            if !self.blocks.iter().fold(false, |moved, block| block.project(point) | moved) {
                break;
            }
        }
        self.blocks.iter().filter(|block| block.order > 1).for_each(|block| block.lift(point));
    }

    pub(super) fn is_in_range(&self, point: &[f64]) -> bool {
        self.blocks.iter().all(|block| block.broken_cut(point, 1e-8).is_none())
    }
}

/// A cut that holds a step back, in the coordinates of one set.
struct ActiveCut {
    normal: Vec<f64>,
    /// H⁻¹ times the normal.
    response: Vec<f64>,
    /// Its value after the unbounded step.
    shortfall: f64,
}

/// Changes one set's unbounded `step` to the best one that stays in range, and its `gradient` to match.
pub(super) fn hold_within(
    form: &StructuredForm,
    set: usize,
    point: &[f64],
    information: &Cholesky,
    step: &mut [f64],
    gradient: &mut [f64],
) {
    let (members, places) = (&form.sets.members[set], &form.sets.places);
    let is_in_set = |block: &&CovarianceBlock| block.coordinates().next().is_some_and(|first| places[first].0 == set);
    let blocks: Vec<&CovarianceBlock> = form.blocks.iter().filter(is_in_set).collect();
    let (unbounded, mut trial, mut was_cut) = (step.to_vec(), point.to_vec(), vec![false; blocks.len()]);
    let (mut active, mut multipliers): (Vec<ActiveCut>, Vec<f64>) = (Vec::new(), Vec::new());

    for _ in 0..ROUNDS + blocks.len() {
        members.iter().zip(step.iter()).for_each(|(&member, step)| trial[member] = point[member] + step);
        let broken = |(index, block): (usize, &&CovarianceBlock)| {
            let length = block.coordinates().fold(0.0, |top: f64, own| top.max((trial[own] - point[own]).abs()));
            Some((index, block.broken_cut(&trial, SLACK * length + 1e-14)?))
        };
        let mut broken: Vec<(usize, Cut)> = blocks.iter().enumerate().filter_map(broken).collect();
        if broken.is_empty() {
            break;
        }
        let (index, mut cut) = broken.swap_remove(argmax(broken.iter().map(|(_, cut)| -cut.at(&trial))));
        // At an optimum on the edge, the cut that touches the present point is the only one needed.
        if !std::mem::replace(&mut was_cut[index], true) {
            cut =
                blocks[index].tightest_cut(point).map(|(cut, _)| cut).filter(|cut| cut.at(&trial) < 0.0).unwrap_or(cut);
        }

        let mut normal = vec![0.0; members.len()];
        cut.slopes.iter().for_each(|&(coordinate, slope)| normal[places[coordinate].1] = slope);
        let mut response = normal.clone();
        information.solve(&mut response);
        active.push(ActiveCut { shortfall: cut.at(point) + inner(&normal, &unbounded), normal, response });
        multipliers = positive_multipliers(&mut active);
        step.copy_from_slice(&unbounded);
        active.iter().zip(&multipliers).for_each(|(cut, &multiplier)| add_scaled(step, multiplier, &cut.response));
    }
    active.iter().zip(&multipliers).for_each(|(cut, &multiplier)| add_scaled(gradient, multiplier, &cut.normal));
}

/// The Lagrange multipliers that make every cut hold exactly. Cuts that would have to pull are given up.
fn positive_multipliers(active: &mut Vec<ActiveCut>) -> Vec<f64> {
    while !active.is_empty() {
        let between =
            |a: usize, b: usize| inner(&active[a].normal, &active[b].response) * (1.0 + f64::from(a == b) * 1e-12);
        let Some(factor) = Matrix::from_fn(active.len(), active.len(), between).cholesky() else {
            active.remove(0);
            continue;
        };
        let mut multipliers: Vec<f64> = active.iter().map(|cut| -cut.shortfall).collect();
        factor.solve(&mut multipliers);
        let least = argmax(multipliers.iter().map(|multiplier| -multiplier));
        if multipliers[least] >= 0.0 {
            return multipliers;
        }
        active.remove(least);
    }
    Vec::new()
}
