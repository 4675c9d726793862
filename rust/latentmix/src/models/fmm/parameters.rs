//! The parameters of a factor mixture, a CFA or an EFA.

use serde::{Deserialize, Serialize};

use super::pass::{Conditional, Layout};
use super::structure::{LoadingPattern, is_reversed};
use crate::data::Scale;
use crate::error::ensure;
use crate::models::membership::SIZES;
use crate::numeric::random::{Purpose, normal, stream};
use crate::numeric::vector::inner;
use crate::numeric::{argmax, lower, pick};
use crate::{
    Block, Data, Error, Gaussian, LcaParameters, Matrix, Membership, Parameter, Parameters, Prediction, Responses,
    Result, Rows, Sample, Spread,
};

/// In class c, y = intercepts + loadings × factors + residuals. A shared parameter is repeated for each class.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FmmParameters {
    /// The distribution of classes.
    pub membership: Membership,
    /// Per class: items × factors, with zeros where an item does not load.
    pub loadings: Vec<Matrix>,
    /// Classes × items.
    pub intercepts: Matrix,
    /// Classes × items.
    pub residual_variances: Matrix,
    /// The factors' means and covariances.
    pub factors: Gaussian,
}

impl FmmParameters {
    /// An item's mean within a class.
    pub(super) fn item_mean(&self, class: usize, item: usize) -> f64 {
        self.intercepts[(class, item)] + inner(self.loadings[class].row(item), self.factors.means.row(class))
    }

    /// The class whose factor means lie nearest zero.
    pub(super) fn zero_class(&self) -> usize {
        let means = &self.factors.means;
        argmax((0..means.rows()).map(|class| -inner(means.row(class), means.row(class))))
    }

    /// An item's variance within a class.
    pub(super) fn item_variance(&self, class: usize, item: usize) -> f64 {
        let loadings = self.loadings[class].row(item);
        inner(loadings, &self.factors.covariance_matrix(class).apply(loadings)) + self.residual_variances[(class, item)]
    }

    /// Each item's mean and variance within each class.
    pub(super) fn margins(&self) -> Gaussian {
        let variances = (0..self.loadings.len()).flat_map(|class| self.item_variances(class)).collect::<Vec<f64>>();
        let items = self.intercepts.columns();
        Gaussian {
            means: self.intercepts.map(|class, item, _| self.item_mean(class, item)),
            spread: Spread::Variances(self.intercepts.map(|class, item, _| variances[class * items + item])),
        }
    }

    fn item_variances(&self, class: usize) -> Vec<f64> {
        let (loadings, residuals) = (&self.loadings[class], self.residual_variances.row(class));
        let weighted = loadings.times(&self.factors.covariance_matrix(class));
        (0..loadings.rows()).map(|item| inner(loadings.row(item), weighted.row(item)) + residuals[item]).collect()
    }

    /// Items × factors: a class's loadings with items and factors at unit variance. A factor points the way of its
    /// marker item, unless most of its items clearly point the other way.
    pub fn standardized_loadings(&self, class: usize) -> Matrix {
        let directions = self.directions(class);
        self.unit_loadings(class).map(|_, factor, loading| loading * directions[factor])
    }

    /// For each factor, −1 if its standardised form is turned round to follow most of its items, and otherwise 1.
    fn directions(&self, class: usize) -> Vec<f64> {
        let first_alike = self.loadings.iter().position(|loadings| *loadings == self.loadings[class]).unwrap_or(class);
        let loadings = self.unit_loadings(first_alike);
        (0..loadings.columns()).map(|factor| if is_reversed(loadings.column(factor)) { -1.0 } else { 1.0 }).collect()
    }

    fn unit_loadings(&self, class: usize) -> Matrix {
        let variances = self.item_variances(class);
        self.loadings[class].map(|item, factor, loading| {
            loading * (self.factors.covariance(class, factor, factor) / variances[item]).sqrt()
        })
    }

    /// The same distribution of answers, as a latent profile model with full covariance matrices.
    pub fn as_profiles(&self) -> LcaParameters {
        let means = self.intercepts.map(|class, item, _| self.item_mean(class, item));
        let covariance =
            |class: usize| {
                let common = self.loadings[class].sandwich(&self.factors.covariance_matrix(class));
                common.map(|a, b, value| {
                    if a == b { value + self.residual_variances[(class, a)] } else { common[(a.max(b), a.min(b))] }
                })
            };
        let spread = Spread::Covariances((0..self.loadings.len()).map(covariance).collect());
        LcaParameters { membership: self.membership.clone(), items: Gaussian { means, spread }.into() }
    }

    /// The model of the items after each is put on its scale. The membership is left as it is.
    pub(crate) fn rescaled(&self, scales: &[Scale]) -> Self {
        Self {
            loadings: self
                .loadings
                .iter()
                .map(|loadings| loadings.map(|item, _, loading| loading / scales[item].spread))
                .collect(),
            intercepts: self.intercepts.map(|_, item, intercept| scales[item].apply(intercept)),
            residual_variances: self.residual_variances.map(|_, item, variance| variance / scales[item].spread.powi(2)),
            ..self.clone()
        }
    }

    pub(super) fn standardized(&self, data: &Data) -> Result<Self> {
        self.check()?;
        ensure!(
            data.categories().is_empty() && data.scales.len() == self.intercepts.columns(),
            Data,
            "the data's items are not those of the model"
        );
        Ok(Self { membership: self.membership.standardized(data)?, ..self.rescaled(&data.scales) })
    }

    /// The same model with each class's factors multiplied by its row of `units`.
    pub(super) fn with_factor_units(&self, units: &Matrix) -> Self {
        let classes = 0..self.loadings.len();
        let covariance = |class| {
            self.factors.covariance_matrix(class).map(|a, b, value| value * units[(class, a)] * units[(class, b)])
        };
        Self {
            loadings: classes
                .clone()
                .map(|class| self.loadings[class].map(|_, factor, loading| loading / units[(class, factor)]))
                .collect(),
            factors: Gaussian {
                means: self.factors.means.map(|class, factor, mean| mean * units[(class, factor)]),
                spread: Spread::Covariances(classes.map(covariance).collect()),
            },
            ..self.clone()
        }
    }

    /// The same model with the factors' origin at one class's means.
    pub fn with_reference(&self, reference: usize) -> Self {
        let origin = self.factors.means.row(reference);
        Self {
            intercepts: self
                .intercepts
                .map(|class, item, intercept| intercept + inner(self.loadings[class].row(item), origin)),
            factors: Gaussian {
                means: self.factors.means.map(|_, factor, mean| mean - origin[factor]),
                spread: self.factors.spread.clone(),
            },
            ..self.clone()
        }
    }

    fn list_class(&self, class: usize, table: &mut Vec<Parameter>) {
        let (structure, standardized) =
            (LoadingPattern::of_nonzero(&self.loadings[class]), self.standardized_loadings(class));
        let covariances = self.factors.covariance_matrix(class);
        let (directions, variances) = (self.directions(class), self.item_variances(class));
        let correlations = covariances.correlations().map(|a, b, value| value * directions[a] * directions[b]);
        for (factor, items) in structure.0.iter().enumerate().filter(|(_, items)| !items.is_empty()) {
            for &item in items {
                table.push(
                    Block::Loadings.row(class, self.loadings[class][(item, factor)]).of_item(item).of_factor(factor),
                );
                table.push(
                    Block::StandardizedLoadings
                        .row(class, standardized[(item, factor)])
                        .of_item(item)
                        .of_factor(factor),
                );
            }
            let (mean, variance) = (self.factors.means[(class, factor)], covariances[(factor, factor)]);
            table.push(Block::FactorMeans.row(class, mean).of_factor(factor));
            table.push(Block::FactorVariances.row(class, variance).of_factor(factor));
            table.push(
                Block::StandardizedFactorMeans
                    .row(class, directions[factor] * mean / variance.sqrt() + 0.0)
                    .of_factor(factor),
            );
        }
        for (a, b) in lower(structure.0.len())
            .filter(|&(a, b)| a != b && !structure.0[a].is_empty() && !structure.0[b].is_empty())
        {
            table.push(Block::FactorCovariances.row(class, covariances[(a, b)]).of_factor(a).with(b));
            table.push(Block::FactorCorrelations.row(class, correlations[(a, b)]).of_factor(a).with(b));
        }
        for (item, &residual) in self.residual_variances.row(class).iter().enumerate() {
            table.push(Block::Intercepts.row(class, self.intercepts[(class, item)]).of_item(item));
            table.push(Block::ResidualVariances.row(class, residual).of_item(item));
            table.push(Block::StandardizedResidualVariances.row(class, residual / variances[item]).of_item(item));
        }
    }
}

impl Parameters for FmmParameters {
    fn check(&self) -> Result<()> {
        self.membership.check()?;
        let (classes, items, factors) =
            (self.membership.proportions.len(), self.intercepts.columns(), self.factors.means.columns());
        self.factors.check(classes, "factor")?;
        let loadings = self.loadings.len() == classes
            && self.loadings.iter().all(|matrix| matrix.shape() == (items, factors) && matrix.is_finite());
        ensure!(
            loadings && items * factors > 0,
            Model,
            "each of {classes} classes needs finite loadings of {items} items on {factors} factors"
        );
        ensure!(
            self.intercepts.rows() == classes && self.intercepts.is_finite(),
            Model,
            "the intercepts must be finite, with a row for each class"
        );
        let residuals = &self.residual_variances;
        let positive = residuals.shape() == (classes, items)
            && residuals.values().iter().all(|&variance| variance > 0.0 && variance.is_finite());
        ensure!(positive, Model, "each class needs a positive residual variance for each item");
        Ok(())
    }

    fn class_proportions(&self) -> Vec<f64> {
        self.membership.proportions.clone()
    }

    fn reordered(&self, order: &[usize]) -> Self {
        Self {
            membership: self.membership.reordered(order),
            loadings: pick(&self.loadings, order),
            intercepts: self.intercepts.pick_rows(order),
            residual_variances: self.residual_variances.pick_rows(order),
            factors: self.factors.reordered(order),
        }
    }

    fn table(&self) -> Vec<Parameter> {
        let mut table = Vec::new();
        self.membership.list(&mut table);
        (0..self.loadings.len()).for_each(|class| self.list_class(class, &mut table));
        table.sort_by_key(|row| row.block as u8);
        table
    }

    fn predict(&self, data: &Data) -> Result<Prediction> {
        let standard = self.standardized(data)?;
        let layout = Layout::new(
            &self.loadings.iter().map(LoadingPattern::of_nonzero).collect::<Vec<_>>(),
            self.loadings.len(),
            data,
        );
        let conditional = Conditional::new(data, &standard, &layout)
            .ok_or_else(|| Error::Model("a factor covariance matrix is singular".into()))?;
        let (head, factors) = (standard.membership.stats(), self.factors.means.columns());
        let stats = conditional.posteriors();
        Ok(Prediction::new(data, &stats, SIZES..SIZES + self.loadings.len(), head..head + factors))
    }

    fn sample(&self, rows: Rows, seed: u64) -> Result<Sample> {
        self.check()?;
        let (count, stream) = (rows.count(self.intercepts.columns())?, &mut stream(seed, Purpose::Sample, 0));
        let (classes, factors) = (self.membership.draw(rows, count, stream)?, self.factors.sampler());
        let mut latent = Matrix::zeros(count, self.factors.means.columns());
        (0..count).for_each(|row| factors.draw(|_| classes[row], latent.row_mut(row), stream));
        let deviations = self.residual_variances.map(|_, _, variance| variance.sqrt());
        let values = Matrix::from_fn(count, self.intercepts.columns(), |row, item| {
            let class = classes[row];
            self.intercepts[(class, item)]
                + inner(self.loadings[class].row(item), latent.row(row))
                + deviations[(class, item)] * normal(stream)
        });
        Ok(Sample { responses: rows.finish(Responses::continuous(values)), classes, latent })
    }
}
