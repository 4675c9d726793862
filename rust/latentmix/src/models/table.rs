//! The parameter table, which carries true values, starts and estimates alike.

use serde::{Deserialize, Serialize};

/// A kind of parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Block {
    /// By class.
    ClassProportions,
    /// By class: the log odds against the first class when every covariate is zero.
    ClassIntercepts,
    /// By class and covariate (`other`): the change in those log odds per unit.
    ClassCoefficients,
    /// By profile: the Dirichlet parameters of the grades of membership.
    Alpha,
    /// Their sum.
    Alpha0,
    /// By class, item and category (`other`).
    ItemProbabilities,
    /// By class and item.
    Means,
    /// By class and item.
    Variances,
    /// By class, item and earlier item (`other`).
    Covariances,
    /// By class, item and factor.
    Loadings,
    /// By class and item.
    Intercepts,
    /// By class and item.
    ResidualVariances,
    /// By class and factor.
    FactorMeans,
    /// By class and factor.
    FactorVariances,
    /// By class, factor and earlier factor (`other`).
    FactorCovariances,
    /// Loadings with the item and the factor at unit variance within the class.
    StandardizedLoadings,
    /// Residual variances as shares of the item's variance within the class.
    StandardizedResidualVariances,
    /// Factor means in the class's standard deviations.
    StandardizedFactorMeans,
    /// By class, factor and earlier factor (`other`).
    FactorCorrelations,
}

/// One row of the parameter table. Indices count from zero.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Parameter {
    /// Its kind.
    pub block: Block,
    /// Its class or profile.
    pub class: Option<usize>,
    /// Its item, with the categorical items numbered first.
    pub item: Option<usize>,
    /// Its factor.
    pub factor: Option<usize>,
    /// Its category, covariate, second item or second factor, as the block says.
    pub other: Option<usize>,
    /// Its value.
    pub value: f64,
}

impl Block {
    pub(crate) fn row(self, class: usize, value: f64) -> Parameter {
        Parameter { block: self, class: Some(class), item: None, factor: None, other: None, value }
    }
}

impl Parameter {
    pub(crate) fn of_item(self, item: usize) -> Self {
        Self { item: Some(item), ..self }
    }

    pub(crate) fn of_factor(self, factor: usize) -> Self {
        Self { factor: Some(factor), ..self }
    }

    pub(crate) fn with(self, other: usize) -> Self {
        Self { other: Some(other), ..self }
    }
}
