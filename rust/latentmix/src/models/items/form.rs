//! The items' coordinates and update, for the models whose classes answer items directly.
//!
//! Coordinates and statistics both hold the categorical items (classes × categories), then the continuous ones.

use super::categorical::simplexes;
use super::{Categorical, Covariance, Floors, GaussianForm, Items, LEAST_DEVIATION, simplex};
use crate::error::ensure;
use crate::estimate::Part;
use crate::models::degeneracy;
use crate::{Data, Result};

/// The most continuous items that may covary within a class.
const MAX_JOINT_ITEMS: usize = 1000;

pub(crate) struct ItemForm<'a> {
    pub data: &'a Data,
    pub classes: usize,
    /// The number of categories of all items.
    pub cells: usize,
    pub gaussian: GaussianForm,
}

impl<'a> ItemForm<'a> {
    pub fn new(data: &'a Data, classes: usize, mut structure: Covariance) -> Result<Self> {
        let variables = data.scales.len();
        if variables < 2 {
            structure.covariances = None;
        } else if classes == 1 {
            structure.covariances = structure.covariances.map(|_| structure.variances);
        }
        ensure!(
            structure.covariances.is_none() || variables <= MAX_JOINT_ITEMS,
            Model,
            "at most {MAX_JOINT_ITEMS} items may covary within classes"
        );
        let gaussian = GaussianForm { classes, variables, structure, fixed_means: (0, 0) };
        Ok(Self { data, classes, cells: data.categories().iter().sum(), gaussian })
    }

    /// The number of coordinates, and of statistics, of the categorical items.
    pub fn categorical_len(&self) -> usize {
        self.classes * self.cells
    }

    pub fn len(&self) -> usize {
        self.categorical_len() + self.gaussian.len()
    }

    pub fn stats(&self) -> usize {
        self.categorical_len() + self.classes * self.gaussian.class_stats()
    }

    pub fn n_parameters(&self) -> usize {
        self.len() - self.classes * self.data.categories().len()
    }

    pub fn pack(&self, items: &Items) -> Vec<f64> {
        simplex::pack(items.categorical.probabilities.values()).chain(self.gaussian.pack(&items.continuous)).collect()
    }

    pub fn unpack(&self, point: &[f64]) -> Items {
        let (categorical, continuous) = point[..self.len()].split_at(self.categorical_len());
        Items {
            categorical: Categorical::unpack(self.data.categories(), self.classes, categorical),
            continuous: self.gaussian.unpack(continuous),
        }
    }

    pub fn project(&self, point: &mut [f64]) {
        self.gaussian.project(&mut point[self.categorical_len()..], Floors::ITEMS);
    }

    pub fn step(&self, items: &Items, stats: &[f64], mut part: Part) {
        let (counts, moments) = stats.split_at(self.categorical_len());
        items.categorical.step(counts, part.take(counts.len()));
        self.gaussian.step(moments, part, Floors::ITEMS);
    }

    /// Which coordinates are neither redundant nor on a boundary.
    pub fn free(&self, point: &[f64]) -> Vec<bool> {
        let mut free: Vec<bool> =
            simplexes(self.data.categories(), self.classes).flat_map(|cells| simplex::free(&point[cells])).collect();
        free.resize(self.len(), true);
        free
    }

    /// Why the likelihood is running off at this point, if it is.
    pub fn collapse(&self, point: &[f64]) -> Option<String> {
        let (form, point) = (&self.gaussian, &point[self.categorical_len()..]);
        let sets = if form.is_shared() { 1 } else { self.classes };
        let of_variance = |class: usize| {
            (0..form.variables).find_map(|item| {
                degeneracy::collapsed_variance(self.data, item, form.variance(class, item, point), LEAST_DEVIATION)
            })
        };
        (0..sets).find_map(of_variance).or_else(|| {
            form.structure.covariances?;
            let (normals, items): (_, Vec<usize>) = (form.unpack(point), (0..form.variables).collect());
            (0..sets).find_map(|class| {
                degeneracy::collinear(self.data, &normals.covariance_matrix(class), &items, degeneracy::COLLINEAR)
            })
        })
    }
}
