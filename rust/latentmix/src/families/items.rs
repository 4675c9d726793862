//! The values of all families' items together.

use serde::{Deserialize, Serialize};

use super::{Categorical, Gaussian, LogLinear};
use crate::error::ensure;
use crate::numeric::pick;
use crate::numeric::random::Stream;
use crate::{Data, Key, Matrix, Responses, Result};

/// How each class or profile answers the items.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Items {
    /// The categorical items, which are numbered first.
    pub categorical: Categorical,
    /// The continuous items.
    pub continuous: Gaussian,
    /// Per class: continuous items × covariates, the change in their means. It is empty where covariates change none.
    #[serde(skip)]
    pub(crate) slopes: Vec<Matrix>,
    /// The categorical items that covariates predict, or that are associated. It overrides their probabilities.
    #[serde(skip)]
    pub(crate) log_linear: Option<LogLinear>,
}

impl From<Categorical> for Items {
    fn from(categorical: Categorical) -> Self {
        let continuous = Gaussian::none(categorical.probabilities.rows());
        Self::new(categorical, continuous)
    }
}

impl From<Gaussian> for Items {
    fn from(continuous: Gaussian) -> Self {
        let probabilities = Matrix::zeros(continuous.means.rows(), 0);
        Self::new(Categorical { categories: Vec::new(), probabilities }, continuous)
    }
}

impl Items {
    /// Items of both kinds, with a row for each class in each.
    pub fn new(categorical: Categorical, continuous: Gaussian) -> Self {
        Self { categorical, continuous, slopes: Vec::new(), log_linear: None }
    }

    pub(crate) fn count(&self) -> usize {
        self.categorical.categories.len() + self.continuous.means.columns()
    }

    /// The number of statistics that a pass gathers of the categorical items: their counts, and any log-linear ones.
    pub(crate) fn nominal_stats(&self) -> usize {
        self.categorical.probabilities.values().len() + self.log_linear.as_ref().map_or(0, LogLinear::stats)
    }

    pub(crate) fn check(&self, classes: usize) -> Result<()> {
        ensure!(self.count() > 0, Model, "the model has no items");
        self.categorical.check(classes)?;
        self.continuous.check(classes, "item")
    }

    /// The same items in the data's standard units, with no answer impossible.
    pub(crate) fn standardized(&self, data: &Data) -> Result<Self> {
        let same =
            self.categorical.categories == data.categories() && self.continuous.means.columns() == data.scales.len();
        ensure!(same, Data, "the data's items and categories are not those of the model");
        let probabilities = self.categorical.probabilities.map(|_, _, probability| probability.max(1e-14));
        let categorical = Categorical { categories: self.categorical.categories.clone(), probabilities };
        let mut continuous = self.continuous.rescaled(&data.scales);
        let mut slopes = self.slopes.clone();
        for (class, slopes) in slopes.iter_mut().enumerate() {
            ensure!(slopes.columns() == data.covariate_scales.len(), Data, "the data's covariates are not the model's");
            for (item, own) in data.scales.iter().enumerate() {
                for (slope, covariate) in slopes.row_mut(item).iter_mut().zip(&data.covariate_scales) {
                    continuous.means[(class, item)] += *slope * covariate.centre / own.spread;
                    *slope *= covariate.spread / own.spread;
                }
            }
        }
        let scales = &data.covariate_scales;
        let has_covariates = self.log_linear.as_ref().is_none_or(|own| own.has_covariates_within(scales.len()));
        ensure!(has_covariates, Data, "the data's covariates are not the model's");
        let log_linear = self.log_linear.as_ref().map(|own| own.rescaled(scales));
        Ok(Self { categorical, continuous, slopes, log_linear })
    }

    /// For items that no covariate predicts.
    pub(crate) fn in_original_units(self, data: &Data) -> Self {
        let scales: Vec<_> = data.scales.iter().map(|scale| scale.inverse()).collect();
        Self { continuous: self.continuous.rescaled(&scales), ..self }
    }

    pub(crate) fn reordered(&self, order: &[usize]) -> Self {
        let probabilities = self.categorical.probabilities.pick_rows(order);
        Self {
            categorical: Categorical { categories: self.categorical.categories.clone(), probabilities },
            continuous: self.continuous.reordered(order),
            slopes: if self.slopes.is_empty() { Vec::new() } else { pick(&self.slopes, order) },
            log_linear: self.log_linear.as_ref().map(|own| own.reordered(order)),
        }
    }

    pub(crate) fn list(&self, rows: &mut Vec<(Key, f64)>) {
        self.categorical.list(rows);
        self.continuous.list(self.categorical.categories.len(), rows);
    }

    /// Draws complete rows. `class_of` gives the class that answers an item of a row.
    pub(crate) fn draw(
        &self,
        rows: usize,
        class_of: impl Fn(usize, &mut Stream) -> usize,
        stream: &mut Stream,
    ) -> Responses {
        let categories = self.categorical.categories.clone();
        let (mut codes, mut values) =
            (Vec::with_capacity(rows * categories.len()), Matrix::zeros(rows, self.continuous.means.columns()));
        let continuous = self.continuous.sampler();
        for row in 0..rows {
            self.categorical.draw(|stream| class_of(row, stream), &mut codes, stream);
            continuous.draw(|stream| class_of(row, stream), values.row_mut(row), stream);
        }
        Responses { categories, codes, values, ..Responses::default() }
    }
}
