//! The items' coordinates, starts and update, for the models whose classes answer items directly.
//!
//! Coordinates and statistics both hold the categorical items (classes × categories), then the continuous ones.

use rand::RngExt;

use super::categorical::simplexes;
use super::{Categorical, Covariance, Gaussian, GaussianForm, Items, Sharing, Spread, simplex, too_small};
use crate::data::cells;
use crate::error::ensure;
use crate::estimate::Part;
use crate::models::seeds::Clustering;
use crate::numeric::random::{Stream, dirichlet, normal};
use crate::{Data, MISSING, Matrix, Result};

/// The most continuous items that may covary within a class.
const MAX_JOINT_ITEMS: usize = 1000;
/// What every category gets besides, in a class that starts at some rows' answers.
const PADDING: f64 = 0.3;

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

    /// A message if a model with this many parameters has more than the table of patterns has free cells.
    pub fn underidentified(&self, n_parameters: usize) -> Option<String> {
        let free = self.data.categories().iter().fold(1usize, |cells, &count| cells.saturating_mul(count)) - 1;
        let exceeds = self.data.scales.is_empty() && n_parameters > free;
        exceeds.then(|| {
            format!("its {n_parameters} parameters are more than the {free} free cells of the table of answers")
        })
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
        self.gaussian.project(&mut point[self.categorical_len()..]);
    }

    pub fn step(&self, items: &Items, stats: &[f64], mut part: Part) {
        let (counts, moments) = stats.split_at(self.categorical_len());
        items.categorical.step(counts, part.take(counts.len()));
        self.gaussian.step(moments, part);
    }

    /// Which coordinates are neither redundant nor on a boundary.
    pub fn free(&self, point: &[f64]) -> Vec<bool> {
        let mut free: Vec<bool> =
            simplexes(self.data.categories(), self.classes).flat_map(|cells| simplex::free(&point[cells])).collect();
        free.resize(self.len(), true);
        free
    }

    /// Why these items, in classes with these shares, are a degenerate solution, if they are.
    pub fn degeneracy(&self, items: &Items, shares: &[f64]) -> Option<String> {
        let on_ties = |class: usize| {
            let own = self.classes > 1 && self.gaussian.structure.variances == Sharing::Varying;
            (0..self.gaussian.variables)
                .find(|&item| own && items.continuous.covariance(class, item, item) < self.data.tie_variances()[item])
        };
        if let Some(item) =
            (0..self.classes).find_map(|class| self.gaussian.collapsed(class, &items.continuous).or(on_ties(class)))
        {
            return Some(format!(
                "the variance of item {} collapsed within a class",
                self.data.categories().len() + item + 1
            ));
        }
        too_small(shares.iter().map(|share| share * self.data.n()), self.gaussian.rows_needed())
    }

    /// Item probabilities from a symmetric Dirichlet distribution, and means at random rows.
    pub fn random_start(&self, concentration: f64, stream: &mut Stream) -> Items {
        let mut probabilities = Matrix::zeros(self.classes, self.cells);
        for cells in simplexes(self.data.categories(), self.classes) {
            dirichlet(|_| concentration, &mut probabilities.values_mut()[cells], stream);
        }
        let rows: Vec<Vec<f64>> =
            (0..self.classes).map(|_| self.describe(stream.random_range(0..self.data.patterns.len()))).collect();
        self.around(probabilities, &rows)
    }

    /// Each class near a row of its own, with the rows far apart.
    pub fn seeded_start(&self, index: usize, stream: &mut Stream) -> Items {
        let centres =
            Clustering::for_start(index).centres(self.data, self.classes, |pattern| self.describe(pattern), stream);
        let mut probabilities = Matrix::from_fn(self.classes, self.cells, |class, cell| centres[class][cell] + PADDING);
        simplexes(self.data.categories(), self.classes)
            .for_each(|cells| crate::numeric::vector::normalize(&mut probabilities.values_mut()[cells]));
        self.around(probabilities, &centres)
    }

    /// Sets a class apart from the `host` that it copies: either both move in opposite random directions, or it
    /// moves to a random row, and then this is true.
    pub fn separate(&self, items: &mut Items, moved: usize, host: usize, stream: &mut Stream) -> bool {
        let row = stream.random_bool(0.3).then(|| self.describe(stream.random_range(0..self.data.patterns.len())));
        let Items { categorical: Categorical { probabilities, .. }, continuous } = items;
        for cell in 0..self.cells {
            let (lifted, factor) = (probabilities[(host, cell)] + 0.02, (0.5 * normal(stream)).exp());
            (probabilities[(moved, cell)], probabilities[(host, cell)]) =
                row.as_ref().map_or((lifted * factor, lifted / factor), |row| (row[cell] + PADDING, lifted));
        }
        for item in 0..self.gaussian.variables {
            let (mean, shift) =
                (continuous.means[(host, item)], 0.5 * continuous.covariance(host, item, item).sqrt() * normal(stream));
            (continuous.means[(moved, item)], continuous.means[(host, item)]) =
                row.as_ref().map_or((mean + shift, mean - shift), |row| (row[self.cells + item], mean));
        }
        row.is_some()
    }

    /// A pattern as a point: an indicator per category, then its continuous answers.
    fn describe(&self, pattern: usize) -> Vec<f64> {
        let mut point = vec![0.0; self.cells];
        for (cells, &code) in
            cells(self.data.categories()).zip(self.data.responses().codes(self.data.patterns[pattern]))
        {
            match code {
                MISSING => point[cells.clone()].fill((cells.len() as f64).recip()),
                _ => point[cells.start + usize::from(code)] = 1.0,
            }
        }
        point.extend(self.data.filled_values(pattern));
        point
    }

    fn around(&self, probabilities: Matrix, centres: &[Vec<f64>]) -> Items {
        let means =
            Matrix::from_fn(self.classes, self.gaussian.variables, |class, item| centres[class][self.cells + item]);
        let spread = Spread::Variances(means.map(|_, _, _| 0.7));
        Items {
            categorical: Categorical { categories: self.data.categories().to_vec(), probabilities },
            continuous: Gaussian { means, spread },
        }
    }
}
