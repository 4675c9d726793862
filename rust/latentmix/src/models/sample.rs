//! Which rows to draw from a model, and what a draw gives.

use rand::seq::SliceRandom;

use crate::error::ensure;
use crate::numeric::random::{Stream, choose, invert};
use crate::{MISSING, Matrix, Responses, Result};

/// The most answers that one sample may hold.
const MAX_ANSWERS: usize = 2_000_000_000;

/// The rows to draw.
#[derive(Clone, Copy, Debug)]
pub enum Rows<'a> {
    /// This many, each in a class drawn at random.
    Random(usize),
    /// This many, with class sizes as near their proportions as whole numbers allow. GoM has no such sizes.
    Quota(usize),
    /// One for each of these rows, with its missing answers, covariates, group and weight.
    Like(&'a Responses),
}

impl Rows<'_> {
    /// The number of rows, if that many of `items` answers are within the limit.
    pub(super) fn count(self, items: usize) -> Result<usize> {
        let rows = match self {
            Rows::Random(rows) | Rows::Quota(rows) => rows,
            Rows::Like(template) => {
                let given = template.categories.len() + template.values.columns();
                ensure!(given == items, Data, "the rows have {given} items, and the model has {items}");
                template.check()?;
                template.rows()
            }
        };
        ensure!(rows.saturating_mul(items) <= MAX_ANSWERS, Model, "a sample may hold at most {MAX_ANSWERS} answers");
        Ok(rows)
    }

    /// A class for each of `rows` rows.
    pub(super) fn classes(self, rows: usize, proportions: &[f64], stream: &mut Stream) -> Vec<usize> {
        if let Rows::Quota(_) = self {
            let mut classes: Vec<usize> =
                (0..rows).map(|row| invert(proportions, (row as f64 + 0.5) / rows as f64)).collect();
            classes.shuffle(stream);
            return classes;
        }
        (0..rows).map(|_| choose(proportions, stream)).collect()
    }

    /// Gives complete responses what they take from a template.
    pub(super) fn finish(self, mut responses: Responses) -> Responses {
        let Rows::Like(template) = self else { return responses };
        for (code, _) in responses.codes.iter_mut().zip(&template.codes).filter(|(_, given)| **given == MISSING) {
            *code = MISSING;
        }
        for (value, _) in
            responses.values.values_mut().iter_mut().zip(template.values.values()).filter(|(_, given)| given.is_nan())
        {
            *value = f64::NAN;
        }
        Responses {
            covariates: template.covariates.clone(),
            groups: template.groups.clone(),
            weights: template.weights.clone(),
            ..responses
        }
    }
}

/// Generated data with the truth behind it.
#[derive(Clone, Debug)]
pub struct Sample {
    /// The answers.
    pub responses: Responses,
    /// Each row's latent class; in GoM, the profile of its largest grade.
    pub classes: Vec<usize>,
    /// Each row's factor values or grades of membership.
    pub latent: Matrix,
}
