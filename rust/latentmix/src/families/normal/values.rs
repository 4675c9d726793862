//! The values of normal variables, and their sampler.

use serde::{Deserialize, Serialize};

use crate::data::Scale;
use crate::error::ensure;
use crate::numeric::random::{Stream, normal};
use crate::numeric::vector::inner;
use crate::numeric::{lower, pick};
use crate::{Block, Key, Matrix, ParameterTable, Result};

/// The parameters of normal variables.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gaussian {
    /// Classes × variables.
    pub means: Matrix,
    /// How they vary within each class.
    pub spread: Spread,
}

/// How normal variables vary within each class.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Spread {
    /// Independently: classes × variables.
    Variances(Matrix),
    /// Jointly: a covariance matrix per class.
    Covariances(Vec<Matrix>),
}

impl Gaussian {
    /// No variables.
    pub fn none(classes: usize) -> Self {
        Self { means: Matrix::zeros(classes, 0), spread: Spread::Variances(Matrix::zeros(classes, 0)) }
    }

    /// The covariance of two variables in a class.
    pub fn covariance(&self, class: usize, a: usize, b: usize) -> f64 {
        match &self.spread {
            Spread::Variances(variances) => f64::from(a == b) * variances[(class, a)],
            Spread::Covariances(matrices) => matrices[class][(a, b)],
        }
    }

    pub(crate) fn covariance_matrix(&self, class: usize) -> Matrix {
        Matrix::from_fn(self.means.columns(), self.means.columns(), |a, b| self.covariance(class, a, b))
    }

    /// Replaces each covariance of a class by a function of its two variables and its present value.
    pub(crate) fn change_covariances(&mut self, class: usize, change: impl Fn(usize, usize, f64) -> f64) {
        match &mut self.spread {
            Spread::Variances(all) => {
                all.row_mut(class).iter_mut().enumerate().for_each(|(a, v)| *v = change(a, a, *v))
            }
            Spread::Covariances(matrices) => matrices[class] = matrices[class].map(change),
        }
    }

    pub(crate) fn check(&self, classes: usize, name: &str) -> Result<()> {
        let variables = self.means.columns();
        ensure!(
            self.means.rows() == classes && self.means.is_finite(),
            Model,
            "the {name} means must be finite, with a row for each of {classes} classes"
        );
        let symmetric = |matrix: &Matrix| {
            lower(variables).all(|(a, b)| {
                (matrix[(a, b)] - matrix[(b, a)]).abs() <= 1e-9 * (matrix[(a, a)] * matrix[(b, b)]).sqrt()
            })
        };
        let valid = match &self.spread {
            Spread::Variances(variances) => {
                variances.shape() == self.means.shape() && variances.values().iter().all(|v| v.is_finite() && *v > 0.0)
            }
            Spread::Covariances(matrices) => {
                matrices.len() == classes
                    && matrices
                        .iter()
                        .all(|m| m.shape() == (variables, variables) && m.cholesky().is_some() && symmetric(m))
            }
        };
        ensure!(
            valid,
            Model,
            "the {name} variances and covariances must match the means in size and be positive definite"
        );
        Ok(())
    }

    pub(crate) fn reordered(&self, order: &[usize]) -> Self {
        let spread = match &self.spread {
            Spread::Variances(variances) => Spread::Variances(variances.pick_rows(order)),
            Spread::Covariances(matrices) => Spread::Covariances(pick(matrices, order)),
        };
        Self { means: self.means.pick_rows(order), spread }
    }

    /// The distribution of the variables after each is put on its scale.
    pub(crate) fn rescaled(&self, scales: &[Scale]) -> Self {
        let divide = |a: usize, b: usize, value: f64| value / (scales[a].spread * scales[b].spread);
        let spread = match &self.spread {
            Spread::Variances(variances) => {
                Spread::Variances(variances.map(|_, item, value| divide(item, item, value)))
            }
            Spread::Covariances(matrices) => {
                Spread::Covariances(matrices.iter().map(|matrix| matrix.map(divide)).collect())
            }
        };
        Self { means: self.means.map(|_, item, mean| scales[item].apply(mean)), spread }
    }

    /// One group's continuous items, from the `values` of a table's rows. Any factors and covariates are ignored.
    pub(crate) fn of_rows(table: &ParameterTable, values: &[f64], group: usize) -> Self {
        let (shape, [means, variances, covariances]) = (table.shape(), table.item_blocks());
        let (classes, items, first) = (shape.classes, shape.continuous, shape.categories.len());
        let entries = |block: Block| {
            let rows = table.block(block).iter().zip(&values[table.span(block)]);
            rows.filter(|((key, _), _)| key.group == group).map(|((key, _), &value)| {
                let a = key.item.unwrap_or(first) - first;
                (key.class.unwrap_or(0), a, key.other.map_or(a, |other| other - first), value)
            })
        };
        let by_item = |block: Block| {
            let mut matrix = Matrix::zeros(classes, items);
            entries(block).for_each(|(class, item, _, value)| matrix[(class, item)] = value);
            matrix
        };
        if !table.has(covariances) {
            return Self { means: by_item(means), spread: Spread::Variances(by_item(variances)) };
        }
        let mut matrices = vec![Matrix::zeros(items, items); classes];
        for (class, a, b, value) in entries(variances).chain(entries(covariances)) {
            (matrices[class][(a, b)], matrices[class][(b, a)]) = (value, value);
        }
        Self { means: by_item(means), spread: Spread::Covariances(matrices) }
    }

    /// The mean, variance or covariance that a key names, of items that are numbered from `first`.
    pub(crate) fn value(&self, key: &Key, first: usize) -> f64 {
        let (class, item) = (key.class.unwrap_or(0), key.item.unwrap_or(first) - first);
        match key.block {
            Block::Means | Block::Intercepts => self.means[(class, item)],
            _ => self.covariance(class, item, key.other.map_or(item, |other| other - first)),
        }
    }

    /// The parameters of items that are numbered from `first`.
    pub(crate) fn list(&self, first: usize, rows: &mut Vec<(Key, f64)>) {
        let (classes, items) = self.means.shape();
        let covary = matches!(self.spread, Spread::Covariances(_));
        for class in 0..classes {
            let of_item = |block: Block, item: usize| block.in_class(class).of_item(first + item);
            let margins = (0..items).flat_map(|item| [of_item(Block::Means, item), of_item(Block::Variances, item)]);
            let pairs = lower(if covary { items } else { 0 }).filter(|(a, b)| a != b);
            let keys = margins.chain(pairs.map(|(a, b)| of_item(Block::Covariances, a).with(first + b)));
            rows.extend(keys.map(|key| (key, self.value(&key, first))));
        }
    }

    /// The generator of checked parameters. A covariance matrix may be singular.
    pub(crate) fn sampler(&self) -> Sampler<'_> {
        let roots = match &self.spread {
            Spread::Variances(_) => Vec::new(),
            Spread::Covariances(matrices) => {
                let root = |matrix: &Matrix| matrix.cholesky().map_or_else(|| matrix.scaled_root(), |factor| factor.0);
                matrices.iter().map(root).collect()
            }
        };
        Sampler { gaussian: self, roots }
    }
}

pub(crate) struct Sampler<'a> {
    gaussian: &'a Gaussian,
    roots: Vec<Matrix>,
}

impl Sampler<'_> {
    /// Draws one row. `class_of` is asked once per variable.
    pub fn draw(&self, mut class_of: impl FnMut(&mut Stream) -> usize, values: &mut [f64], stream: &mut Stream) {
        values.fill_with(|| normal(stream));
        // From the last, so that each variable still finds the standard draws of those before it.
        for index in (0..values.len()).rev() {
            let class = class_of(stream);
            let deviation = match self.roots.get(class) {
                Some(root) => inner(root.row(index), &values[..=index]),
                None => values[index] * self.gaussian.covariance(class, index, index).sqrt(),
            };
            values[index] = self.gaussian.means[(class, index)] + deviation;
        }
    }
}
