//! A mixture's parameters: its table, with a value in every row.

mod answers;
mod conventions;
mod covariates;
mod curves;
mod draw;
mod groups;
mod irt;
mod margins;
mod matrices;
mod moments;
mod nominal;
mod origins;
mod predict;
mod score_errors;
mod shifts;
mod standardized;
mod stored;

#[cfg(test)]
pub(crate) mod tests;

use std::sync::Arc;

pub(crate) use answers::{Answers, mean_codes};
pub use curves::ItemCurves;
pub(crate) use margins::Margins;
use serde::{Deserialize, Serialize};
pub use stored::{StoredParameters, StoredRow};

use crate::error::ensure;
use crate::estimate::simplex;
use crate::latent::Equations;
use crate::{
    Block, Categorical, Data, FmmParameters, Gaussian, ItemFamily, Items, Key, LcaParameters, Matrix, Membership,
    Parameter, ParameterTable, Parameters, Prediction, Result, Rows, Sample, Shape, Spread,
};

/// What a fit remembers of its rows. The likelihood does not depend on it, but samples and standardised values do.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Population {
    /// Each group's share.
    pub group_proportions: Vec<f64>,
    /// Groups × classes: each class's share of its group.
    pub class_proportions: Matrix,
    /// Groups × covariates.
    pub covariate_means: Matrix,
    /// Per group: covariates × covariates.
    pub covariate_covariances: Vec<Matrix>,
}

impl Population {
    /// With these shares, and with standard normal covariates.
    pub(crate) fn new(group_proportions: Vec<f64>, class_proportions: Matrix, covariates: usize) -> Self {
        let groups = group_proportions.len();
        Self {
            group_proportions,
            class_proportions,
            covariate_means: Matrix::zeros(groups, covariates),
            covariate_covariances: vec![Matrix::identity(covariates); groups],
        }
    }

    fn check(&self, shape: &Shape) -> Result<()> {
        let (groups, covariates) = (shape.groups, shape.covariates);
        let is_square = |matrix: &Matrix| matrix.shape() == (covariates, covariates) && matrix.is_finite();
        let agrees = self.group_proportions.len() == groups
            && self.class_proportions.shape() == (groups, shape.classes)
            && self.covariate_means.shape() == (groups, covariates)
            && self.covariate_means.is_finite()
            && self.covariate_covariances.len() == groups
            && self.covariate_covariances.iter().all(is_square);
        ensure!(agrees, Model, "the groups' shares and covariates do not match the table");
        simplex::check(&self.group_proportions, "the group proportions")?;
        (0..groups).try_for_each(|group| simplex::check(self.class_proportions.row(group), "the class proportions"))
    }
}

/// The estimates of any latent class, profile, factor or growth model, in the user's units.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "StoredParameters", try_from = "StoredParameters")]
pub struct MixtureParameters {
    pub(crate) table: Arc<ParameterTable>,
    pub(crate) values: Vec<f64>,
    pub(crate) population: Population,
}

impl MixtureParameters {
    /// What is fixed, free and equal. Where classes were sorted, their rows were moved with them.
    pub fn slots(&self) -> &ParameterTable {
        &self.table
    }

    /// The value of each row of [`Self::slots`].
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// The groups' shares and covariates.
    pub fn population(&self) -> &Population {
        &self.population
    }

    /// One parameter's value, if it has a row.
    pub fn value(&self, key: Key) -> Option<f64> {
        self.block(key.block).find(|(own, _)| **own == key).map(|(_, value)| value)
    }

    pub(crate) fn shape(&self) -> &Shape {
        self.table.shape()
    }

    /// Changes one row alone, whatever it is tied to.
    pub(crate) fn add_to_row(&mut self, row: usize, change: f64) {
        self.values[row] += change;
        if let Key { block: Block::ClassProportions, group, class: Some(class), .. } = self.table.rows()[row].0 {
            self.population.class_proportions[(group, class)] += change;
        }
    }

    /// The keys and values of one kind.
    fn block(&self, block: Block) -> impl Iterator<Item = (&Key, f64)> {
        self.table.span(block).map(|row| (&self.table.rows()[row].0, self.values[row]))
    }

    pub(crate) fn equations(&self) -> Vec<Equations> {
        Equations::of_rows(&self.table, &self.values)
    }

    pub(crate) fn membership(&self, group: usize) -> Membership {
        let mut logits = Matrix::zeros(self.shape().classes, 1 + self.shape().covariates);
        let rows = self.block(Block::ClassIntercepts).chain(self.block(Block::ClassCoefficients));
        for (key, value) in rows.filter(|(key, _)| key.group == group) {
            logits[(key.class.unwrap_or_default(), key.other.map_or(0, |covariate| 1 + covariate))] = value;
        }
        Membership {
            proportions: self.population.class_proportions.row(group).to_vec(),
            logits: self.table.has(Block::ClassIntercepts).then_some(logits),
        }
    }

    /// For each group, what a model of nominal and normal items implies for them in each class, given the covariates.
    pub(crate) fn as_profiles(&self) -> Vec<LcaParameters> {
        let shape = self.shape();
        let is_direct = shape.factors.is_empty() && !self.table.has_regressors();
        let components = if is_direct { Vec::new() } else { self.equations() };
        let of_group = |group: usize| {
            let categorical = self.nominal(group);
            let items = if is_direct {
                Items::new(categorical, Gaussian::of_rows(&self.table, &self.values, group))
            } else {
                implied_items(categorical, &components[group * shape.classes..][..shape.classes])
            };
            LcaParameters {
                membership: self.membership(group),
                items: Items { log_linear: self.log_linear(group), ..items },
            }
        };
        (0..shape.groups).map(of_group).collect()
    }

    fn check_thresholds(&self) -> Result<()> {
        let (shape, rows) = (self.shape(), self.table.rows());
        for first in self.table.span(Block::Thresholds).filter(|&row| rows[row].0.other == Some(0)) {
            let item = rows[first].0.item.unwrap_or_default();
            let (family, own) = (shape.family(item), &self.values[first..first + shape.thresholds(item)]);
            ensure!(!family.is_graded() || own.is_sorted(), Model, "the thresholds of item {} must rise", item + 1);
            let is_centred =
                own.iter().sum::<f64>().abs() <= 1e-6 * own.iter().fold(1.0, |top, own| own.abs().max(top));
            ensure!(
                family != ItemFamily::Rsm || is_centred,
                Model,
                "the thresholds of item {} must sum to 0",
                item + 1
            );
        }
        Ok(())
    }

    /// Each group as matrices, if the model has factors, independent residuals, and no other items or regressors.
    pub fn as_factor_models(&self) -> Option<Vec<FmmParameters>> {
        let shape = self.shape();
        let is_plain = shape.categories.is_empty() && !shape.is_generalized() && !self.table.has_regressors();
        if !is_plain || shape.factors.is_empty() || self.table.has(Block::ResidualCovariances) {
            return None;
        }
        let of_group = |(group, classes): (usize, &[Equations])| {
            let means: Vec<Matrix> = classes.iter().map(Equations::factor_means).collect();
            let by_item = |value: fn(&Equations, usize) -> f64| {
                Matrix::from_fn(shape.classes, shape.continuous, |class, item| value(&classes[class], item))
            };
            FmmParameters {
                membership: self.membership(group),
                loadings: classes.iter().map(|own| own.loadings.clone()).collect(),
                intercepts: by_item(|own, item| own.item_terms[(item, 0)]),
                residual_variances: by_item(|own, item| own.residual_variances[item]),
                factors: Gaussian {
                    means: Matrix::from_fn(shape.classes, shape.factors.len(), |class, factor| {
                        means[class][(factor, 0)]
                    }),
                    spread: Spread::Covariances(classes.iter().map(Equations::factor_covariances).collect()),
                },
            }
        };
        Some(self.equations().chunks(shape.classes).enumerate().map(of_group).collect())
    }
}

fn implied_items(categorical: Categorical, classes: &[Equations]) -> Items {
    let implied: Vec<Matrix> = classes.iter().map(Equations::item_means).collect();
    let (items, terms) = implied[0].shape();
    let slopes = |means: &Matrix| Matrix::from_fn(items, terms - 1, |item, covariate| means[(item, 1 + covariate)]);
    let continuous = Gaussian {
        means: Matrix::from_fn(classes.len(), items, |class, item| implied[class][(item, 0)]),
        spread: Spread::Covariances(classes.iter().map(Equations::item_covariances).collect()),
    };
    Items { slopes: implied.iter().filter(|_| terms > 1).map(slopes).collect(), ..Items::new(categorical, continuous) }
}

impl Parameters for MixtureParameters {
    fn check(&self) -> Result<()> {
        let shape = self.shape();
        self.population.check(shape)?;
        ensure!(shape.categories.len() + shape.continuous > 0, Model, "the model has no items");
        ensure!(self.values.iter().all(|value| value.is_finite()), Model, "every parameter must be finite");
        let mut probabilities = &self.values[self.table.span(Block::ItemProbabilities)];
        for rows in self.table.block(Block::ItemProbabilities).chunk_by(|_, (next, _)| next.other != Some(0)) {
            let own;
            (own, probabilities) = probabilities.split_at(rows.len());
            simplex::check(own, "an item's probabilities")?;
        }
        let mut variances =
            [Block::ResidualVariances, Block::FactorVariances].into_iter().flat_map(|block| self.block(block));
        ensure!(
            variances.all(|(_, variance)| variance >= 0.0)
                && self.block(Block::Variances).all(|(_, variance)| variance > 0.0),
            Model,
            "no variance may be negative, and an item needs some"
        );
        self.check_thresholds()
    }

    fn class_proportions(&self) -> Vec<f64> {
        self.population.class_proportions.transpose().apply(&self.population.group_proportions)
    }

    fn reordered(&self, order: &[usize]) -> Self {
        self.with_classes(order)
    }

    fn table(&self) -> Vec<Parameter> {
        let mut table = Vec::with_capacity(2 * self.values.len());
        if !self.table.has(Block::ClassProportions) {
            let shares = &self.population.class_proportions;
            for group in 0..shares.rows() {
                let row = |(class, &share)| Block::ClassProportions.in_class(class).in_group(group).at(share);
                table.extend(shares.row(group).iter().enumerate().map(row));
            }
        }
        let rows = self.table.rows().iter().zip(&self.values);
        table.extend(rows.map(|(&(key, slot), &value)| Parameter { key, slot: Some(slot), value }));
        if self.table.has(Block::CategoryIntercepts) {
            table.extend(self.derived_probabilities());
            let among_probabilities = |key: Key| (key.block == Block::ItemProbabilities).then_some(key);
            table.sort_by_key(|row| (row.key.block, among_probabilities(row.key)));
        }
        table.extend(self.derived_rows());
        table
    }

    fn predict(&self, data: &Data) -> Result<Prediction> {
        self.check()?;
        self.predict_rows(data)
    }

    fn sample(&self, rows: Rows, seed: u64) -> Result<Sample> {
        self.check()?;
        self.draw(rows, seed)
    }
}
