//! A mixture's parameters: its table, with a value in every row.

mod conventions;
mod covariates;
mod draw;
mod matrices;
mod predict;
mod standardized;
mod stored;

use std::sync::Arc;

use serde::{Deserialize, Serialize};
pub use stored::{StoredParameters, StoredRow};

use crate::error::ensure;
use crate::estimate::simplex;
use crate::latent::Equations;
use crate::numeric::vector::inner;
use crate::{
    Block, Categorical, Data, FmmParameters, Gaussian, Items, Key, LcaParameters, Matrix, Membership, Parameter,
    ParameterTable, Parameters, Prediction, Result, Rows, Sample, Shape, Spread,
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

    /// For each group, what the model implies for the items in each class, given the covariates.
    pub(crate) fn as_profiles(&self) -> Vec<LcaParameters> {
        let shape = self.shape();
        let is_direct = shape.factors.is_empty() && !self.table.has_regressors();
        let components = if is_direct { Vec::new() } else { self.equations() };
        let of_group = |group: usize| {
            let categorical = Categorical::of_rows(&self.table, &self.values, group);
            let items = if is_direct {
                Items::new(categorical, Gaussian::of_rows(&self.table, &self.values, group))
            } else {
                implied_items(categorical, &components[group * shape.classes..][..shape.classes])
            };
            LcaParameters { membership: self.membership(group), items }
        };
        (0..shape.groups).map(of_group).collect()
    }

    /// Each group as matrices, if the model has factors, independent residuals, and no other items or regressors.
    pub fn as_factor_models(&self) -> Option<Vec<FmmParameters>> {
        let shape = self.shape();
        let is_plain = shape.categories.is_empty() && !self.table.has_regressors();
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

    /// Some variables' means at a component's covariate means, from their constants and slopes.
    fn at_covariate_means(&self, component: usize, terms: &Matrix) -> Vec<f64> {
        let means = self.population.covariate_means.row(component / self.shape().classes);
        (0..terms.rows()).map(|row| terms[(row, 0)] + inner(&terms.row(row)[1..], means)).collect()
    }

    /// The covariances that a component's covariates cause among variables with these constants and slopes.
    fn explained_by_covariates(&self, component: usize, terms: &Matrix) -> Option<Matrix> {
        let covariances = &self.population.covariate_covariances[component / self.shape().classes];
        let slopes =
            || Matrix::from_fn(terms.rows(), terms.columns() - 1, |row, covariate| terms[(row, 1 + covariate)]);
        (terms.columns() > 1).then(|| slopes().sandwich(covariances))
    }

    /// Components × factors: each factor's mean, at the covariates' means. An absent factor's is zero.
    pub fn factor_means(&self) -> Matrix {
        let of_component =
            |(component, own): (usize, &Equations)| self.at_covariate_means(component, &own.factor_means());
        let means: Vec<Vec<f64>> = self.equations().iter().enumerate().map(of_component).collect();
        Matrix::from_fn(means.len(), self.shape().factors.len(), |component, factor| means[component][factor])
    }

    /// Components × continuous items: their means and their variances, over the group's covariates.
    pub fn item_moments(&self) -> (Matrix, Matrix) {
        let zeros = Matrix::zeros(self.shape().components(), self.shape().continuous);
        let (mut means, mut variances) = (zeros.clone(), zeros);
        for (component, equations) in self.equations().iter().enumerate() {
            means.row_mut(component).copy_from_slice(&self.at_covariate_means(component, &equations.item_means()));
            variances.row_mut(component).copy_from_slice(&self.item_variances(component, equations));
        }
        (means, variances)
    }

    fn item_variances(&self, component: usize, equations: &Equations) -> Vec<f64> {
        let mut variances = equations.item_variances(&equations.factor_covariances());
        if self.table.has_regressors() {
            let explained = self.explained_by_covariates(component, &equations.item_means()).unwrap_or_default();
            variances.iter_mut().enumerate().for_each(|(item, variance)| *variance += explained[(item, item)]);
        }
        variances
    }

    /// One latent profile model of all components, over their covariates.
    pub(crate) fn marginal_profiles(&self) -> LcaParameters {
        let pooled = self.groups_as_classes();
        let LcaParameters { membership, mut items } = pooled.as_profiles().swap_remove(0);
        if self.table.has_regressors() {
            items.continuous.means = self.item_moments().0;
            items.slopes.clear();
            for (component, equations) in self.equations().iter().enumerate() {
                let explained = self.explained_by_covariates(component, &equations.item_means()).unwrap_or_default();
                items.continuous.change_covariances(component, |a, b, covariance| covariance + explained[(a, b)]);
            }
        }
        LcaParameters { membership: membership.proportions.into(), items }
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
    Items { categorical, continuous, slopes: implied.iter().filter(|_| terms > 1).map(slopes).collect() }
}

impl Parameters for MixtureParameters {
    fn check(&self) -> Result<()> {
        let shape = self.shape();
        self.population.check(shape)?;
        ensure!(shape.categories.len() + shape.continuous > 0, Model, "the model has no items");
        ensure!(self.values.iter().all(|value| value.is_finite()), Model, "every parameter must be finite");
        let probabilities = &self.values[self.table.span(Block::ItemProbabilities)];
        for cells in crate::families::simplexes(&shape.categories, shape.components()) {
            simplex::check(&probabilities[cells], "an item's probabilities")?;
        }
        let mut variances =
            [Block::ResidualVariances, Block::FactorVariances].into_iter().flat_map(|block| self.block(block));
        ensure!(
            variances.all(|(_, variance)| variance >= 0.0)
                && self.block(Block::Variances).all(|(_, variance)| variance > 0.0),
            Model,
            "no variance may be negative, and an item needs some"
        );
        Ok(())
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
        self.add_standardized(&mut table);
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
