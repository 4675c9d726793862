//! Which items are ordinal and which are counts, and the family that each item then belongs to.

use serde::{Deserialize, Serialize};

use super::Shape;
use super::lookup::{Index, suggestion};
use super::syntax::shown;
use crate::error::ensure;
use crate::{Error, Names, Result};

/// How an ordinal item's answers depend on z = ν + λ′η + κ′x, and on its thresholds τ.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ItemModel {
    /// Samejima's graded response model: P(y ≥ c) = F(z − τ_c). For binary items it is the 2PL.
    #[default]
    Graded,
    /// Muraki's generalised partial credit model: ln P(y = c)/P(y = c − 1) = z − τ_c.
    Gpcm,
    /// Masters' partial credit model, which has every loading at 1. For binary items it is the Rasch model.
    Pcm,
    /// Andrich's rating scale model, in which a factor's items also share thresholds that sum to zero.
    Rsm,
}

/// The distribution F of the graded model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Link {
    /// The logistic distribution.
    #[default]
    Logit,
    /// The normal distribution.
    Probit,
}

/// The distribution of one item's answers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ItemFamily {
    /// Categories with no order, and a probability for each.
    Nominal,
    /// [`ItemModel::Graded`] with [`Link::Logit`].
    GradedLogit,
    /// [`ItemModel::Graded`] with [`Link::Probit`].
    GradedProbit,
    /// [`ItemModel::Gpcm`].
    Gpcm,
    /// [`ItemModel::Pcm`].
    Pcm,
    /// [`ItemModel::Rsm`].
    Rsm,
    /// Continuous answers, normal around z.
    Normal,
    /// Counts, with ln E y = z.
    Poisson,
}

impl ItemFamily {
    /// Whether its items have ordered categories, and thresholds between them.
    pub fn is_ordinal(self) -> bool {
        self.is_graded() || matches!(self, Self::Gpcm | Self::Pcm | Self::Rsm)
    }

    /// Whether its thresholds cut a distribution, and so must rise.
    pub fn is_graded(self) -> bool {
        matches!(self, Self::GradedLogit | Self::GradedProbit)
    }

    /// Whether its loadings are 1 by default, so that a factor is measured in logits.
    pub fn is_rasch(self) -> bool {
        matches!(self, Self::Pcm | Self::Rsm)
    }

    /// The residual variance of the response that is thought to lie behind an ordinal answer; zero for other items.
    pub fn latent_variance(self) -> f64 {
        match self {
            Self::GradedProbit => 1.0,
            _ if self.is_ordinal() => std::f64::consts::PI.powi(2) / 3.0,
            _ => 0.0,
        }
    }
}

/// The items that are neither nominal nor normal. By default there are none.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ItemKinds {
    /// The categorical items whose codes are in order.
    pub ordinal: Vec<String>,
    /// The continuous items that are Poisson counts.
    pub counts: Vec<String>,
    /// The model of the ordinal items.
    pub model: ItemModel,
    /// The link of the graded model.
    pub link: Link,
}

impl ItemKinds {
    /// These categorical items are ordinal, and follow the graded model with the logit link.
    pub fn ordinal(items: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { ordinal: items.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    /// With these continuous items as counts.
    #[must_use]
    pub fn counts(self, items: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { counts: items.into_iter().map(Into::into).collect(), ..self }
    }

    /// With this model of the ordinal items.
    #[must_use]
    pub fn model(self, model: ItemModel) -> Self {
        Self { model, ..self }
    }

    /// With this link in the graded model.
    #[must_use]
    pub fn link(self, link: Link) -> Self {
        Self { link, ..self }
    }

    /// Each item's family, for data whose first `categorical` items are categorical. It is empty if this names none.
    pub(crate) fn families(&self, names: &Names, categorical: usize) -> Result<Vec<ItemFamily>> {
        let ordinal = match (self.model, self.link) {
            (ItemModel::Graded, Link::Logit) => ItemFamily::GradedLogit,
            (ItemModel::Graded, Link::Probit) => ItemFamily::GradedProbit,
            (_, Link::Probit) => return Err(Error::Model("only the graded model has a probit link".into())),
            (ItemModel::Gpcm, _) => ItemFamily::Gpcm,
            (ItemModel::Pcm, _) => ItemFamily::Pcm,
            (ItemModel::Rsm, _) => ItemFamily::Rsm,
        };
        if self.ordinal.is_empty() && self.counts.is_empty() {
            return Ok(Vec::new());
        }
        let index = Index::of(&names.items);
        let find = |name: &String| {
            index.find(name).ok_or_else(|| {
                let nearest = suggestion(name, index.names.iter().copied());
                Error::Model(format!("there is no item {}{nearest}", shown(name)))
            })
        };
        let mut families = vec![ItemFamily::Normal; names.items.len()];
        families[..categorical].fill(ItemFamily::Nominal);
        for name in &self.ordinal {
            let item = find(name)?;
            ensure!(item < categorical, Model, "the ordinal item {} must be given as codes", shown(name));
            families[item] = ordinal;
        }
        for name in &self.counts {
            let item = find(name)?;
            ensure!(item >= categorical, Model, "the count {} must be given as numbers, not as codes", shown(name));
            families[item] = ItemFamily::Poisson;
        }
        Ok(families)
    }
}

impl Shape {
    /// The number of items of all kinds.
    pub fn items(&self) -> usize {
        self.categories.len() + self.continuous
    }

    /// Whether any item is ordinal or a count.
    pub fn is_generalized(&self) -> bool {
        !self.families.is_empty()
    }

    /// Whether every item is normal.
    pub(crate) fn is_normal(&self) -> bool {
        self.categories.is_empty() && !self.is_generalized()
    }

    /// An item's family.
    pub fn family(&self, item: usize) -> ItemFamily {
        let plain = if item < self.categories.len() { ItemFamily::Nominal } else { ItemFamily::Normal };
        self.families.get(item).copied().unwrap_or(plain)
    }

    /// The number of an item's thresholds.
    pub fn thresholds(&self, item: usize) -> usize {
        if self.family(item).is_ordinal() { self.categories[item] - 1 } else { 0 }
    }

    /// The number of categories of each nominal item.
    pub(crate) fn nominal_categories(&self) -> Vec<usize> {
        let nominal = (0..self.categories.len()).filter(|&item| self.family(item) == ItemFamily::Nominal);
        nominal.map(|item| self.categories[item]).collect()
    }

    /// The first item that has a row in a component's equations. They hold the continuous items, or all items if any
    /// is ordinal or a count.
    pub(crate) fn first_in_equations(&self) -> usize {
        if self.is_generalized() { 0 } else { self.categories.len() }
    }
}
