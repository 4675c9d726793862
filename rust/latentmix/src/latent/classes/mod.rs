//! Who is in which class, within one group: free proportions, or a multinomial regression on covariates.
//!
//! A mixture's statistics begin with the log-likelihood, the posteriors' entropy and each class's size. With
//! covariates, each class's prior size and its score follow.

mod form;
mod posteriors;
mod separation;

pub(crate) use form::MembershipForm;
pub(crate) use posteriors::Mixing;
pub(crate) use separation::Separation;
use serde::{Deserialize, Serialize};

use crate::data::Scale;
use crate::error::ensure;
use crate::estimate::simplex;
use crate::numeric::vector::{inner, normalize};
use crate::{Block, Data, Items, Key, Matrix, Result};

/// Where the classes' sizes begin among a mixture's statistics.
pub(crate) const SIZES: usize = 2;

/// The distribution of classes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Membership {
    /// Each class's share; with covariates, averaged over the fitted rows.
    pub proportions: Vec<f64>,
    /// Classes × (1 + covariates): each class's logit, intercept first.
    pub logits: Option<Matrix>,
}

/// A latent class or profile model as matrices. It is what the kernels read, and a handy way to write a generator.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LcaParameters {
    /// The distribution of classes.
    pub membership: Membership,
    /// How each class answers.
    pub items: Items,
}

impl LcaParameters {
    pub(crate) fn standardized(&self, data: &Data) -> Result<Self> {
        Ok(Self { membership: self.membership.standardized(data)?, items: self.items.standardized(data)? })
    }

    /// With class `order[k]` in place `k`.
    pub(crate) fn picked(&self, order: &[usize]) -> Self {
        Self { membership: self.membership.reordered(order), items: self.items.reordered(order) }
    }
}

impl From<Vec<f64>> for Membership {
    fn from(proportions: Vec<f64>) -> Self {
        Self { proportions, logits: None }
    }
}

impl Membership {
    pub(crate) fn check(&self) -> Result<()> {
        simplex::check(&self.proportions, "the class proportions")?;
        let fits =
            |logits: &Matrix| logits.rows() == self.proportions.len() && logits.columns() > 0 && logits.is_finite();
        ensure!(
            self.logits.as_ref().is_none_or(fits),
            Model,
            "the class logits must be finite, with a row for each class"
        );
        Ok(())
    }

    /// A class that is listed twice is split in two.
    pub(crate) fn reordered(&self, order: &[usize]) -> Self {
        let copies = |place: usize| order.iter().filter(|&&other| other == order[place]).count() as f64;
        let against_first = |logits: &Matrix| {
            let split =
                logits.pick_rows(order).map(|place, term, value| value - f64::from(term == 0) * copies(place).ln());
            split.map(|_, term, value| value - split[(0, term)])
        };
        let proportions = (0..order.len()).map(|place| self.proportions[order[place]] / copies(place)).collect();
        Self { proportions, logits: self.logits.as_ref().map(against_first) }
    }

    /// Gives the class `moved` a `part` of the share that it has together with the `host` that it copies.
    pub(crate) fn divide(&mut self, moved: usize, host: usize, part: f64) {
        let together = self.proportions[moved] + self.proportions[host];
        (self.proportions[moved], self.proportions[host]) = (part * together, (1.0 - part) * together);
        normalize(&mut self.proportions);
        if let Some(logits) = &mut self.logits {
            logits[(moved, 0)] += (part / (1.0 - part)).ln();
        }
    }

    /// Gives a class this share, at the others' expense.
    pub(crate) fn set_share(&mut self, class: usize, share: f64) {
        let ratio = share / (1.0 - share) * (1.0 - self.proportions[class]) / (self.proportions[class] + 1e-9);
        self.proportions[class] = (self.proportions[class] + 1e-9) * ratio;
        normalize(&mut self.proportions);
        if let Some(logits) = &mut self.logits {
            logits[(class, 0)] += ratio.ln();
        }
    }

    /// The shares; or, with covariates, the log odds against the first class.
    pub(crate) fn list(&self, rows: &mut Vec<(Key, f64)>) {
        let mut keys = Vec::new();
        for class in 0..self.proportions.len() {
            match &self.logits {
                Some(_) if class == 0 && self.proportions.len() > 1 => {}
                Some(logits) if class > 0 => {
                    keys.push(Block::ClassIntercepts.in_class(class));
                    keys.extend(
                        (1..logits.columns()).map(|term| Block::ClassCoefficients.in_class(class).with(term - 1)),
                    );
                }
                _ => keys.push(Block::ClassProportions.in_class(class)),
            }
        }
        rows.extend(keys.into_iter().map(|key| (key, self.value(&key))));
    }

    /// The share or the log odds that a key names.
    pub(crate) fn value(&self, key: &Key) -> f64 {
        let (class, term) = (key.class.unwrap_or(0), key.other.map_or(0, |covariate| 1 + covariate));
        match &self.logits {
            Some(logits) if key.block != Block::ClassProportions => logits[(class, term)] - logits[(0, term)],
            _ => self.proportions[class],
        }
    }

    /// Each class's probability at these covariates.
    pub(crate) fn priors(&self, covariates: &[f64]) -> Vec<f64> {
        let Some(logits) = &self.logits else { return self.proportions.clone() };
        let logit = |class: usize| logits[(class, 0)] + inner(&logits.row(class)[1..], covariates);
        let mut priors: Vec<f64> = (0..logits.rows()).map(logit).collect();
        let top = priors.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        priors.iter_mut().for_each(|prior| *prior = (*prior - top).exp());
        normalize(&mut priors);
        priors
    }

    /// The same distribution for covariates that are put on these scales.
    pub(crate) fn rescaled(&self, scales: &[Scale]) -> Self {
        let rescale = |logits: &Matrix| {
            logits.map(|class, term, value| match term {
                0 => {
                    value
                        + scales
                            .iter()
                            .zip(&logits.row(class)[1..])
                            .map(|(scale, slope)| scale.centre * slope)
                            .sum::<f64>()
                }
                _ => value * scales[term - 1].spread,
            })
        };
        Self { proportions: self.proportions.clone(), logits: self.logits.as_ref().map(rescale) }
    }

    pub(crate) fn standardized(&self, data: &Data) -> Result<Self> {
        let (wanted, given) = (self.logits.as_ref().map(|logits| logits.columns() - 1), data.covariate_scales.len());
        ensure!(
            wanted.is_none_or(|wanted| wanted == given),
            Data,
            "the model has {} covariates, and the data {given}",
            wanted.unwrap_or(0)
        );
        Ok(self.rescaled(&data.covariate_scales))
    }

    /// The number of statistics before the items'.
    pub(crate) fn stats(&self) -> usize {
        SIZES + self.proportions.len() + self.logits.as_ref().map_or(0, |logits| logits.rows() * (logits.columns() + 1))
    }
}
