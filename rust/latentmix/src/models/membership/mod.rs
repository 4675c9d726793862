//! Who is in which class: free proportions, a multinomial regression on covariates, or known groups.
//!
//! A mixture's statistics begin with the log-likelihood, the posteriors' entropy and each class's size. With
//! covariates, each class's prior size and its score follow.

mod form;
mod mixing;

pub(crate) use form::MembershipForm;
pub(super) use mixing::Mixing;
use serde::{Deserialize, Serialize};

use super::simplex;
use crate::data::Scale;
use crate::error::ensure;
use crate::numeric::random::{Stream, choose};
use crate::numeric::vector::inner;
use crate::{Block, Data, Matrix, Parameter, Result, Rows};

/// Where the classes' sizes begin among a mixture's statistics.
pub(super) const SIZES: usize = 2;

/// The distribution of classes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Membership {
    /// Each class's share; with covariates, averaged over the fitted rows.
    pub proportions: Vec<f64>,
    /// Classes × (1 + covariates): each class's logit, intercept first.
    pub logits: Option<Matrix>,
}

impl From<Vec<f64>> for Membership {
    fn from(proportions: Vec<f64>) -> Self {
        Self { proportions, logits: None }
    }
}

impl Membership {
    pub(super) fn check(&self) -> Result<()> {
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

    pub(super) fn reordered(&self, order: &[usize]) -> Self {
        let against_first =
            |logits: &Matrix| logits.pick_rows(order).map(|_, term, value| value - logits[(order[0], term)]);
        // A class that is listed twice is split in two.
        let share =
            |&class: &usize| self.proportions[class] / order.iter().filter(|&&other| other == class).count() as f64;
        Self { proportions: order.iter().map(share).collect(), logits: self.logits.as_ref().map(against_first) }
    }

    /// A class to give up, more likely a small one, and a class to split: the order that copies the second over
    /// the first, then the two.
    pub(super) fn relocation(&self, stream: &mut Stream) -> Option<(Vec<usize>, usize, usize)> {
        let shares = Some(&self.proportions).filter(|shares| shares.len() > 1)?;
        let moved = choose(&shares.iter().map(|share| (share + 0.01).recip()).collect::<Vec<_>>(), stream);
        let host = choose(
            &(0..shares.len()).map(|class| f64::from(class != moved) * shares[class]).collect::<Vec<_>>(),
            stream,
        );
        Some(((0..shares.len()).map(|class| if class == moved { host } else { class }).collect(), moved, host))
    }

    pub(super) fn list(&self, table: &mut Vec<Parameter>) {
        table.extend(
            self.proportions.iter().enumerate().map(|(class, &share)| Block::ClassProportions.row(class, share)),
        );
        let Some(logits) = &self.logits else { return };
        for class in 1..logits.rows() {
            let contrast = |term: usize| logits[(class, term)] - logits[(0, term)];
            table.push(Block::ClassIntercepts.row(class, contrast(0)));
            table.extend(
                (1..logits.columns()).map(|term| Block::ClassCoefficients.row(class, contrast(term)).with(term - 1)),
            );
        }
    }

    /// The same distribution for covariates that are put on these scales.
    fn rescaled(&self, scales: &[Scale]) -> Self {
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

    pub(super) fn standardized(&self, data: &Data) -> Result<Self> {
        let (wanted, given) = (self.logits.as_ref().map(|logits| logits.columns() - 1), data.covariate_scales.len());
        ensure!(
            wanted.is_none_or(|wanted| wanted == given),
            Data,
            "the model has {} covariates, and the data {given}",
            wanted.unwrap_or(0)
        );
        Ok(self.rescaled(&data.covariate_scales))
    }

    /// A class for each row: its group if that is known, else a draw.
    pub(super) fn draw(&self, rows: Rows, count: usize, stream: &mut Stream) -> Result<Vec<usize>> {
        let mut classes = rows.classes(count, &self.proportions, stream);
        let Rows::Like(template) = rows else { return Ok(classes) };
        for (row, class) in classes.iter_mut().enumerate().filter(|(row, _)| template.is_usable(*row)) {
            if let Some(groups) = &template.groups {
                *class = usize::from(groups[row]);
                ensure!(*class < self.proportions.len(), Data, "the model has no group {}", *class + 1);
            } else if let (Some(logits), Some(covariates)) = (&self.logits, &template.covariates) {
                let logit: Vec<f64> = (0..logits.rows())
                    .map(|k| logits[(k, 0)] + inner(&logits.row(k)[1..], covariates.row(row)))
                    .collect();
                let top = logit.iter().copied().fold(f64::NEG_INFINITY, f64::max);
                *class = choose(&logit.iter().map(|logit| (logit - top).exp()).collect::<Vec<_>>(), stream);
            }
        }
        Ok(classes)
    }

    /// The number of statistics before the items'.
    pub(super) fn stats(&self) -> usize {
        SIZES + self.proportions.len() + self.logits.as_ref().map_or(0, |logits| logits.rows() * (logits.columns() + 1))
    }
}
