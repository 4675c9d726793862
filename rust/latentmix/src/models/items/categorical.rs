//! Categorical items: a probability for each class and category.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::simplex;
use crate::data::cells;
use crate::error::ensure;
use crate::estimate::Part;
use crate::numeric::random::{Stream, choose};
use crate::{Block, Matrix, Parameter, Result};

/// The parameters of categorical items.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Categorical {
    /// The number of categories of each item.
    pub categories: Vec<usize>,
    /// Classes × the categories of all items in turn.
    pub probabilities: Matrix,
}

impl Categorical {
    /// Binary items, from classes × items probabilities of the second category.
    pub fn binary(endorsement: &Matrix) -> Self {
        let probability = |class, cell: usize| {
            if cell % 2 == 1 { endorsement[(class, cell / 2)] } else { 1.0 - endorsement[(class, cell / 2)] }
        };
        Self {
            categories: vec![2; endorsement.columns()],
            probabilities: Matrix::from_fn(endorsement.rows(), 2 * endorsement.columns(), probability),
        }
    }

    pub(super) fn check(&self, classes: usize) -> Result<()> {
        ensure!(
            self.categories.iter().all(|count| (2..=255).contains(count)),
            Model,
            "an item needs 2 to 255 categories"
        );
        let shape = (classes, self.categories.iter().sum());
        ensure!(
            self.probabilities.shape() == shape,
            Model,
            "the item probabilities must be {} classes by {} categories",
            shape.0,
            shape.1
        );
        simplexes(&self.categories, classes)
            .try_for_each(|cells| simplex::check(&self.probabilities.values()[cells], "an item's probabilities"))
    }

    #[inline]
    pub(super) fn unpack(categories: &[usize], classes: usize, point: &[f64]) -> Self {
        let mut probabilities = Matrix::zeros(classes, point.len() / classes);
        simplex::unpack(categories, point, probabilities.values_mut());
        Self { categories: categories.to_vec(), probabilities }
    }

    /// The weighted update, from classes × categories expected counts.
    pub(super) fn step(&self, counts: &[f64], part: Part) {
        simplex::step(&self.categories, counts, part);
    }

    pub(super) fn draw(
        &self,
        mut class_of: impl FnMut(&mut Stream) -> usize,
        codes: &mut Vec<u8>,
        stream: &mut Stream,
    ) {
        for cells in cells(&self.categories) {
            let class = class_of(stream);
            codes.push(choose(&self.probabilities.row(class)[cells], stream) as u8);
        }
    }

    pub(super) fn list(&self, table: &mut Vec<Parameter>) {
        for class in 0..self.probabilities.rows() {
            for (item, cells) in cells(&self.categories).enumerate() {
                let values = self.probabilities.row(class)[cells].iter().enumerate();
                table.extend(
                    values.map(|(category, &value)| {
                        Block::ItemProbabilities.row(class, value).of_item(item).with(category)
                    }),
                );
            }
        }
    }

    /// A message if any probability is zero.
    pub(crate) fn boundary(&self) -> Option<String> {
        let count = self.probabilities.values().iter().filter(|&&p| p < simplex::BOUNDARY).count();
        (count > 0).then(|| format!("{count} of the item probabilities {} zero", if count == 1 { "is" } else { "are" }))
    }
}

/// Where each class's probabilities for each item lie, class after class.
pub(super) fn simplexes(categories: &[usize], classes: usize) -> impl Iterator<Item = Range<usize>> + '_ {
    let width: usize = categories.iter().sum();
    (0..classes).flat_map(move |class| {
        cells(categories).map(move |cells| class * width + cells.start..class * width + cells.end)
    })
}
