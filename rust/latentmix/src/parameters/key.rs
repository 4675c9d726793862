//! What a parameter is called: its kind, and the group, class, item and factor that it belongs to.

use serde::{Deserialize, Serialize};

use super::Slot;

/// A kind of parameter. "By" names the fields of its [`Key`] besides the group and the class.
///
/// A continuous item has `Means`, `Variances` and `Covariances` in a model without factors, covariates of items, ordinal
/// items or counts, and `Intercepts`, `ResidualVariances` and `ResidualCovariances` in any other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Block {
    /// A class's share of its group. Where covariates predict the classes, it is derived.
    ClassProportions,
    /// The log odds against the first class when every covariate is zero. The first class has no row.
    ClassIntercepts,
    /// By covariate (`other`): the change in those log odds per unit.
    ClassCoefficients,
    /// The Dirichlet parameter of a profile's grade of membership.
    Alpha,
    /// The sum of those. It has no class.
    Alpha0,
    /// By item and category (`other`).
    ItemProbabilities,
    /// By nominal item and `category`: the log odds against its first category, where the covariates are zero and any
    /// associated items are in their first. An item that a covariate predicts, or that has an association, has these
    /// rows, and its `ItemProbabilities` are derived.
    CategoryIntercepts,
    /// By nominal item, covariate (`other`) and `category`: the change in those log odds per unit.
    CategoryCoefficients,
    /// By nominal item, earlier nominal item (`other`) and a `category` of each: their log odds ratio within the class,
    /// against the first categories.
    Associations,
    /// By item.
    Means,
    /// By item.
    Variances,
    /// By item and earlier item (`other`).
    Covariances,
    /// By item and factor.
    Loadings,
    /// By factor and the higher-order factor (`other`) that it loads on.
    FactorLoadings,
    /// By factor and the factor (`other`) that predicts it.
    FactorRegressions,
    /// By factor and covariate (`other`).
    FactorCoefficients,
    /// By item and covariate (`other`).
    ItemCoefficients,
    /// By item.
    Intercepts,
    /// By ordinal item and the category (`other`) that lies below the threshold.
    Thresholds,
    /// By item.
    ResidualVariances,
    /// By item and earlier item (`other`).
    ResidualCovariances,
    /// By factor. For a factor that something predicts, this is its intercept.
    FactorMeans,
    /// By factor. For a factor that something predicts, this is its residual variance.
    FactorVariances,
    /// By factor and earlier factor (`other`); likewise of their residuals.
    FactorCovariances,
    /// Derived: loadings with the item and the factor at unit variance within the class.
    StandardizedLoadings,
    /// Derived likewise from `FactorLoadings`.
    StandardizedFactorLoadings,
    /// Derived likewise from `FactorRegressions`.
    StandardizedFactorRegressions,
    /// Derived: `FactorCoefficients` in the factor's standard deviations, per unit of the covariate.
    StandardizedFactorCoefficients,
    /// Derived: `ItemCoefficients` in the item's standard deviations, per unit of the covariate.
    StandardizedItemCoefficients,
    /// Derived: residual variances as shares of the item's variance within the class.
    StandardizedResidualVariances,
    /// Derived from `ResidualCovariances`.
    ResidualCorrelations,
    /// Derived: factor means in the class's standard deviations.
    StandardizedFactorMeans,
    /// Derived from `FactorCovariances`.
    FactorCorrelations,
    /// Derived, by item and factor: the loading of an ordinal item on a standard normal factor.
    Discriminations,
    /// Derived, by item, factor and threshold (`other`): the factor's value at which z meets the threshold.
    Difficulties,
    /// Derived, by item: its place on a rating scale, which is minus its intercept.
    Locations,
}

/// The name of one parameter. Indices count from zero, and categorical items are numbered first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Key {
    /// Its kind.
    pub block: Block,
    /// Its known group; zero where there are none.
    pub group: usize,
    /// Its latent class or profile.
    pub class: Option<usize>,
    /// Its item.
    pub item: Option<usize>,
    /// Its factor.
    pub factor: Option<usize>,
    /// Its category, covariate, second item or second factor, as the block says.
    pub other: Option<usize>,
    /// The category of a nominal item's log odds. In an association it is the item's category times the other item's
    /// number of categories, plus the other's category.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub category: Option<usize>,
}

impl Block {
    /// The key of this kind in a class of the first group.
    pub fn in_class(self, class: usize) -> Key {
        Key { block: self, group: 0, class: Some(class), item: None, factor: None, other: None, category: None }
    }

    /// Whether parameters of this kind are functions of the others, and so never stand in a table of slots.
    pub fn is_derived(self) -> bool {
        self >= Self::StandardizedLoadings
    }

    /// Whether parameters of this kind are log odds or changes in them, which may be infinite at the optimum.
    pub fn is_log_odds(self) -> bool {
        matches!(self, Self::ClassIntercepts | Self::ClassCoefficients) || Self::LOG_LINEAR.contains(&self)
    }
}

impl Key {
    /// The sum of a grade-of-membership model's α.
    pub const ALPHA0: Self =
        Self { block: Block::Alpha0, group: 0, class: None, item: None, factor: None, other: None, category: None };

    /// The same in another group.
    #[must_use]
    pub fn in_group(self, group: usize) -> Self {
        Self { group, ..self }
    }

    /// The same for an item.
    #[must_use]
    pub fn of_item(self, item: usize) -> Self {
        Self { item: Some(item), ..self }
    }

    /// The same for a factor.
    #[must_use]
    pub fn of_factor(self, factor: usize) -> Self {
        Self { factor: Some(factor), ..self }
    }

    /// The same with a category, a covariate, or a second item or factor.
    #[must_use]
    pub fn with(self, other: usize) -> Self {
        Self { other: Some(other), ..self }
    }

    /// The same for a category of a nominal item's log odds.
    #[must_use]
    pub fn of_category(self, category: usize) -> Self {
        Self { category: Some(category), ..self }
    }

    /// A row of results that has no slot of its own.
    pub(crate) fn at(self, value: f64) -> Parameter {
        Parameter { key: self, slot: None, value }
    }
}

/// One row of results.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Parameter {
    /// Its name.
    pub key: Key,
    /// Whether it is fixed or free; `None` if it is derived from others.
    pub slot: Option<Slot>,
    /// Its value.
    pub value: f64,
}
