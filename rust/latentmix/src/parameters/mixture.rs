//! The specification of a mixture model.

use serde::{Deserialize, Serialize};

use super::{ItemKinds, ParameterTable, Selection, Structure};
use crate::{Names, Result};

/// What known groups have in common. Each level adds to the one before.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Invariance {
    /// Only the structure.
    Configural,
    /// Loadings, including those on higher-order factors.
    Metric,
    /// The items' intercepts, thresholds, means and probabilities.
    #[default]
    Strong,
    /// The items' residual variances.
    Strict,
}

/// A model of latent classes, with or without factors, covariates and known groups.
///
/// Class shares and item probabilities always differ between classes. Without factors, so do the items' means; with
/// factors, the factors' means do. An ordinal item's mean is a shift of its thresholds, which is 0 in the first class.
/// Classes share everything else unless `vary` names it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Mixture {
    /// The latent classes in each group.
    pub classes: usize,
    /// Factors, regressions, covariances and constraints. The defaults are those of lavaan's `cfa` with means.
    #[serde(default)]
    pub structure: Structure,
    /// The items that are ordinal, and those that are counts.
    #[serde(default)]
    pub kinds: ItemKinds,
    /// Whether every pair of continuous items covaries.
    #[serde(default)]
    pub covarying: bool,
    /// What else differs between classes.
    #[serde(default)]
    pub vary: Selection,
    /// What known groups have in common.
    #[serde(default)]
    pub invariance: Invariance,
    /// What differs between groups in spite of `invariance`.
    #[serde(default)]
    pub partial: Selection,
    /// The covariates that predict class. `None` stands for all that the structure does not name.
    #[serde(default)]
    pub class_covariates: Option<Vec<String>>,
}

impl Mixture {
    /// Latent classes within which the items are independent.
    pub fn new(classes: usize) -> Self {
        Self {
            classes,
            structure: Structure::default(),
            kinds: ItemKinds::default(),
            covarying: false,
            vary: Selection::default(),
            invariance: Invariance::default(),
            partial: Selection::default(),
            class_covariates: None,
        }
    }

    /// With this number of classes.
    #[must_use]
    pub fn classes(self, classes: usize) -> Self {
        Self { classes, ..self }
    }

    /// With this structure in place of its own.
    #[must_use]
    pub fn structure(self, structure: Structure) -> Self {
        Self { structure, ..self }
    }

    /// With these ordinal items and counts.
    #[must_use]
    pub fn kinds(self, kinds: ItemKinds) -> Self {
        Self { kinds, ..self }
    }

    /// With or without a covariance for every pair of continuous items.
    #[must_use]
    pub fn covarying(self, covarying: bool) -> Self {
        Self { covarying, ..self }
    }

    /// With these parameters differing between classes.
    #[must_use]
    pub fn vary(self, vary: Selection) -> Self {
        Self { vary, ..self }
    }

    /// With this level of invariance between groups.
    #[must_use]
    pub fn invariance(self, invariance: Invariance) -> Self {
        Self { invariance, ..self }
    }

    /// With these parameters differing between groups.
    #[must_use]
    pub fn partial(self, partial: Selection) -> Self {
        Self { partial, ..self }
    }

    /// With these covariates, and no others, predicting class.
    #[must_use]
    pub fn class_covariates(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { class_covariates: Some(names.into_iter().map(Into::into).collect()), ..self }
    }

    /// The table for data with these complete names, and these numbers of categories in its first items.
    pub(crate) fn table_for(&self, names: &Names, categories: &[usize]) -> Result<ParameterTable> {
        super::build::table(self, names, categories)
    }
}
