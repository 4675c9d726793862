//! Who is in which class: free proportions, a multinomial regression on covariates, or known groups.
//!
//! A mixture's statistics begin with the log-likelihood, the posteriors' entropy and each class's size. With
//! covariates, each class's prior size and its score follow.

mod form;
mod mixing;
mod separation;

pub(crate) use form::MembershipForm;
pub(super) use mixing::Mixing;
pub(crate) use separation::Separation;
use serde::{Deserialize, Serialize};

use super::simplex;
use crate::data::Scale;
use crate::error::ensure;
use crate::numeric::random::{Stream, choose};
use crate::numeric::vector::normalize;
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

    /// A class that is listed twice is split in two.
    pub(super) fn reordered(&self, order: &[usize]) -> Self {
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
    pub(super) fn divide(&mut self, moved: usize, host: usize, part: f64) {
        let together = self.proportions[moved] + self.proportions[host];
        (self.proportions[moved], self.proportions[host]) = (part * together, (1.0 - part) * together);
        normalize(&mut self.proportions);
        if let Some(logits) = &mut self.logits {
            logits[(moved, 0)] += (part / (1.0 - part)).ln();
        }
    }

    /// A class, more likely a small one.
    pub(super) fn minor_class(&self, stream: &mut Stream) -> usize {
        choose(&self.proportions.iter().map(|share| (share + 0.01).recip()).collect::<Vec<_>>(), stream)
    }

    /// Gives a class this share, at the others' expense.
    pub(super) fn set_share(&mut self, class: usize, share: f64) {
        let ratio = share / (1.0 - share) * (1.0 - self.proportions[class]) / (self.proportions[class] + 1e-9);
        self.proportions[class] = (self.proportions[class] + 1e-9) * ratio;
        normalize(&mut self.proportions);
        if let Some(logits) = &mut self.logits {
            logits[(class, 0)] += ratio.ln();
        }
    }

    /// A class to split so that there is one more: the order that copies it to the end, then the copy and the class.
    pub(super) fn addition(&self, stream: &mut Stream) -> (Vec<usize>, usize, usize) {
        let classes = self.proportions.len();
        let host = choose(&self.proportions.iter().map(|share| share.sqrt()).collect::<Vec<_>>(), stream);
        ((0..classes).chain([host]).collect(), classes, host)
    }

    /// A class to give up, more likely a small one, and a class to split: the order that copies the second over
    /// the first, then the two.
    pub(super) fn relocation(&self, stream: &mut Stream) -> Option<(Vec<usize>, usize, usize)> {
        let shares = Some(&self.proportions).filter(|shares| shares.len() > 1)?;
        let moved = self.minor_class(stream);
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
                *class = choose(&separation::priors(logits, &[&[1.0], covariates.row(row)].concat()), stream);
            }
        }
        Ok(classes)
    }

    /// The number of statistics before the items'.
    pub(super) fn stats(&self) -> usize {
        SIZES + self.proportions.len() + self.logits.as_ref().map_or(0, |logits| logits.rows() * (logits.columns() + 1))
    }
}
