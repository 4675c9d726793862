//! The coordinates of normal variables whose table has a closed-form step: each component has its own means, and
//! components share their variances and covariances wholly or not at all.
//!
//! After the means come standard deviations, or Cholesky factors where the variables covary.

use super::floors::computable_factor;
use super::{Floors, Gaussian, LEAST_DEVIATION, Spread, least_deviation, lift};
use crate::data::Scale;
use crate::numeric::vector::inner;
use crate::numeric::{Cholesky, lower, packed, triangle};
use crate::{Block, Matrix, ParameterTable, Slot};

#[derive(Clone, Debug)]
pub(crate) struct NormalForm {
    /// The classes in each group.
    pub classes: usize,
    pub variables: usize,
    pub covary: bool,
    /// The variables' units, if they are items.
    pub(super) scales: Vec<Scale>,
    /// Their least standard deviations where they covary, if they are items.
    least: Vec<f64>,
    /// For each component, whether the table fixes its means at zero.
    pub has_zero_means: Vec<bool>,
    /// For each component, the number of its spread.
    pub spread_of: Vec<usize>,
    /// For each spread, the components that share it.
    pub members: Vec<Vec<usize>>,
}

impl NormalForm {
    /// For the continuous items, if the table has no factors, no regressions and a closed-form step.
    pub fn of_items(table: &ParameterTable, scales: &[Scale]) -> Option<Self> {
        let blocks = table.item_blocks();
        let form = Self::new(table, blocks, scales.len(), table.has(blocks[2]))?;
        let is_plain = table.shape().factors.is_empty() && !table.has_regressors();
        let least = scales.iter().map(least_deviation).collect();
        (is_plain && !form.has_zero_means.contains(&true)).then(|| Self { scales: scales.to_vec(), least, ..form })
    }

    /// For the factors, if all of them covary in every component and the table has a closed-form step.
    pub fn of_factors(table: &ParameterTable) -> Option<Self> {
        let blocks = [Block::FactorMeans, Block::FactorVariances, Block::FactorCovariances];
        Self::new(table, blocks, table.shape().factors.len(), true)
    }

    fn new(table: &ParameterTable, blocks: [Block; 3], variables: usize, covary: bool) -> Option<Self> {
        let ([means, variances, covariances], components) = (blocks, table.shape().components());
        let pairs = if covary { triangle(variables) - variables } else { 0 };
        let is_whole = |block: Block, count: usize| table.block(block).len() == components * count;
        if !(is_whole(means, variables) && is_whole(covariances, pairs) && table.ties_only_across_components()) {
            return None;
        }

        let is_zero = |&(_, slot): &(_, Slot)| slot == Slot::Fixed(0.0);
        let has_zero_means: Vec<bool> =
            (0..components).map(|component| table.of_component(means, component).iter().all(is_zero)).collect();
        // Ids are numbered as they first occur, so means that are all their own have rising ids.
        let mut ids = table.block(means).iter().filter_map(|(_, slot)| slot.id());
        let own_means = ids.clone().count() == variables * has_zero_means.iter().filter(|&&zero| !zero).count();
        if !(own_means && ids.by_ref().is_sorted_by(|a, b| a < b)) {
            return None;
        }

        let spread_of = table.whole_sets(&[variances, covariances])?;
        let mut members = vec![Vec::new(); spread_of.iter().max()? + 1];
        spread_of.iter().enumerate().for_each(|(component, &spread)| members[spread].push(component));
        let classes = table.shape().classes;
        Some(Self {
            classes,
            variables,
            covary,
            scales: Vec::new(),
            least: Vec::new(),
            has_zero_means,
            spread_of,
            members,
        })
    }

    pub(super) fn item_floors(&self) -> Floors<'_> {
        Floors::of_items(&self.least)
    }

    /// The number of coordinates of the means, which come first.
    fn means(&self) -> usize {
        self.spread_of.len() * self.variables
    }

    fn spread_len(&self) -> usize {
        if self.covary { triangle(self.variables) } else { self.variables }
    }

    pub fn coordinates(&self) -> usize {
        self.means() + self.members.len() * self.spread_len()
    }

    /// The number of statistics per class.
    pub fn class_stats(&self) -> usize {
        1 + self.variables + if self.covary { triangle(self.variables) } else { 2 * self.variables }
    }

    /// The coordinate that belongs to entry (a, b), b ≤ a, of a component's covariance matrix.
    pub fn position(&self, component: usize, a: usize, b: usize) -> usize {
        self.means() + self.spread_of[component] * self.spread_len() + if self.covary { packed(a, b) } else { a }
    }

    /// From each group's distribution. A shared spread is that of the first component to have it.
    pub fn pack_normals<'a>(&self, group: impl Fn(usize) -> &'a Gaussian) -> Vec<f64> {
        let mut point = vec![0.0; self.coordinates()];
        for component in (0..self.spread_of.len()).filter(|&component| !self.has_zero_means[component]) {
            let means = group(component / self.classes).means.row(component % self.classes);
            point[component * self.variables..][..self.variables].copy_from_slice(means);
        }
        for first in self.members.iter().map(|members| members[0]) {
            let (normals, class) = (group(first / self.classes), first % self.classes);
            if self.covary {
                let factor = computable_factor(&normals.covariance_matrix(class), self.item_floors(), &self.scales);
                lower(self.variables).for_each(|(a, b)| point[self.position(first, a, b)] = factor[(a, b)]);
            } else {
                for a in 0..self.variables {
                    point[self.position(first, a, a)] = normals.covariance(class, a, a).sqrt();
                }
            }
        }
        point
    }

    pub(super) fn cholesky_factor(&self, component: usize, point: &[f64]) -> Cholesky {
        let mut factor = Matrix::zeros(self.variables, self.variables);
        for a in 0..self.variables {
            factor.row_mut(a)[..=a].copy_from_slice(&point[self.position(component, a, 0)..][..=a]);
        }
        Cholesky(factor)
    }

    /// One group's distribution.
    pub fn normals(&self, group: usize, point: &[f64]) -> Gaussian {
        let (classes, variables, first) = (self.classes, self.variables, group * self.classes);
        let spread = if self.covary {
            let mut matrices: Vec<Matrix> = Vec::with_capacity(classes);
            for own in first..first + classes {
                matrices.push(match matrices.last().filter(|_| self.spread_of[own] == self.spread_of[own - 1]) {
                    Some(before) => before.clone(),
                    None => self.cholesky_factor(own, point).product(),
                });
            }
            Spread::Covariances(matrices)
        } else {
            let variance = |class: usize, a: usize| point[self.position(first + class, a, a)].powi(2);
            Spread::Variances(Matrix::from_fn(classes, variables, variance))
        };
        Gaussian {
            means: Matrix::from_fn(classes, variables, |class, a| point[(first + class) * variables + a]),
            spread,
        }
    }

    /// A variable's variance within a component.
    pub fn variance(&self, component: usize, a: usize, point: &[f64]) -> f64 {
        if !self.covary {
            return point[self.position(component, a, a)].powi(2);
        }
        let row = &point[self.position(component, a, 0)..][..=a];
        inner(row, row)
    }

    /// The floor under a diagonal entry of a component's Cholesky factor.
    pub fn floor(&self, component: usize, a: usize, point: &[f64], floors: Floors) -> f64 {
        floors.of(a, self.variance(component, a, point))
    }

    pub fn project_within(&self, point: &mut [f64], floors: Floors) {
        for first in self.members.iter().map(|members| members[0]) {
            for a in 0..self.variables {
                let floor = if self.covary { self.floor(first, a, point, floors) } else { LEAST_DEVIATION };
                lift(&mut point[self.position(first, a, a)], floor);
            }
        }
    }
}
