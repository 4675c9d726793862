//! Relates classes to other variables after the fit, correcting for the errors of assigning rows to classes.
//!
//! The first step is the fit. The second assigns each row to a class (`assignment`) and finds how often that is wrong
//! (`misclassification`). The third is a `regression` that corrects for it, whose `sandwich` allows for all three.

mod assignment;
mod first_step;
mod logit;
mod misclassification;
mod newton;
mod regression;
mod row_fit;
mod rows;
mod sandwich;
mod sensitivity;
mod table;

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{ClassRegression, Effect, Estimates, NoTest, Wald};
use crate::error::ensure;
use crate::models::information::MAX_PARAMETERS;
use crate::{Block, Control, Data, Error, Matrix, MixtureParameters, Result};
use assignment::Assignment;
use first_step::FirstStep;
use misclassification::Misclassification;
use regression::Regression;
use rows::Rows;

/// How errors of assignment are allowed for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Correction {
    /// Vermunt's ML method: the assigned class is an item with known errors (Mplus's R3STEP and DU3STEP). A continuous
    /// outcome is normal, with a variance in each class.
    Ml,
    /// Bolck, Croon and Hagenaars's weights. It assumes nothing of an outcome's distribution.
    #[default]
    Bch,
    /// None: the likeliest class is taken as true, which understates every effect.
    Naive,
}

/// What the third step's standard errors allow for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StepErrors {
    /// The sampling errors of all three steps.
    #[default]
    AllSteps,
    /// The third step's alone, with the errors of assignment taken as known, as in Mplus.
    ThirdStepOnly,
}

/// A distal outcome, with a value for each input row.
#[derive(Clone, Copy, Debug)]
pub enum Outcome<'a> {
    /// Numbers; NaN is missing.
    Continuous(&'a [f64]),
    /// Codes from zero or [`MISSING`](crate::MISSING), and the number of categories.
    Categorical(&'a [u8], usize),
}

/// One question for [`three_step`]: how covariates predict class, or how the classes differ in an outcome.
///
/// Rows that lack any of its variables are left out of it. Its covariates are numbered as they are given. The errors
/// of assignment depend on a fit's groups, and on any covariates that act on its items or factors. So those of the
/// latter that are not given come next, and then an indicator of each group but the first.
#[derive(Clone, Copy, Debug)]
pub struct ThirdStep<'a> {
    outcome: Option<Outcome<'a>>,
    covariates: Option<&'a Matrix>,
    correction: Correction,
    group: Option<usize>,
    is_marginal: bool,
}

impl<'a> ThirdStep<'a> {
    /// The regression of class on covariates, given as input rows × covariates. The correction is ML.
    pub fn covariates(covariates: &'a Matrix) -> Self {
        Self {
            outcome: None,
            covariates: Some(covariates),
            correction: Correction::Ml,
            group: None,
            is_marginal: false,
        }
    }

    /// The classes' means or probabilities of an outcome. The correction is BCH.
    pub fn outcome(outcome: Outcome<'a>) -> Self {
        Self { outcome: Some(outcome), covariates: None, correction: Correction::Bch, group: None, is_marginal: false }
    }

    /// The same with these covariates, whose slopes on an outcome are the same in every class.
    #[must_use]
    pub fn adjusted_for(self, covariates: &'a Matrix) -> Self {
        Self { covariates: Some(covariates), ..self }
    }

    /// The same with another correction.
    #[must_use]
    pub fn correction(self, correction: Correction) -> Self {
        Self { correction, ..self }
    }

    /// The same with no covariate added to those that are given. That is sound for weights, which correct each row for
    /// its own errors of assignment. ML models the classes' shares, and so adds them all the same.
    #[must_use]
    pub fn marginal(self) -> Self {
        Self { is_marginal: true, ..self }
    }

    /// The same for the rows of one known group, with no indicators of the groups.
    #[must_use]
    pub fn within(self, group: usize) -> Self {
        Self { group: Some(group), ..self }
    }
}

/// The answer to one [`ThirdStep`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Relation {
    /// For covariates, the `ClassIntercepts` and `ClassCoefficients`. For an outcome, each class's `Means` or
    /// `ItemProbabilities`, averaged over all rows' covariates; and the covariates' `ItemCoefficients`, or their
    /// `CategoryCoefficients` against the first category. The outcome is item 0, and the group is 0.
    ///
    /// A class that has fewer than five of the rows gets no errors: its estimates are marked as singular.
    pub estimates: Estimates,
    /// The rows used, counted with their frequency weights.
    pub n: f64,
    /// What the errors allow for. It is the third step alone with no correction, and for a fit that has too many
    /// parameters for standard errors.
    pub errors: StepErrors,
}

impl Relation {
    /// Odds ratios and class probabilities; `None` for an outcome.
    pub fn class_regression(&self) -> Option<ClassRegression> {
        ClassRegression::new(&self.estimates, 0)
    }

    /// One class's mean of the outcome less another's, or the difference in each category's probability. It is empty
    /// for covariates, and for classes that there are not.
    pub fn differences(&self, class: usize, against: usize) -> Vec<Effect> {
        let table = &self.estimates.table;
        let rows = |class: usize| {
            (0..table.len()).filter(move |&row| table[row].key.class == Some(class) && table[row].key.item.is_some())
        };
        rows(class).zip(rows(against)).map(|(a, b)| self.estimates.effect(&[(a, 1.0), (b, -1.0)])).collect()
    }

    /// Tests that these covariates have no slope: on the outcome if there is one, and otherwise on class.
    ///
    /// # Errors
    /// The reason why there is no test.
    pub fn covariate_test(&self, covariates: Range<usize>) -> std::result::Result<Wald, NoTest> {
        self.estimates.test_of_zeros(|key| {
            matches!(key.block, Block::ClassCoefficients | Block::ItemCoefficients | Block::CategoryCoefficients)
                && key.other.is_some_and(|other| covariates.contains(&other))
        })
    }
}

/// Relates a fit's classes to covariates and outcomes. `data` are those of the fit. All `steps` share the work on the
/// first step, and one that fails leaves the others standing.
///
/// The errors are robust ones under the data's survey design.
///
/// ```
/// use latentmix::{Data, Lca, Matrix, Outcome, Responses, Search, Spec, StepErrors, ThirdStep, three_step};
///
/// // Older people are more often in the smaller class. Age raises the outcome, and so does that class, by 2.
/// let in_smaller = |row: usize| row % 7 * 80 < row;
/// let answers = |row: usize| std::array::from_fn(|item| u8::from(in_smaller(row) != (row % 11 == item)));
/// let data = Data::new(Responses::categorical(&(0..400).map(answers).collect::<Vec<[u8; 5]>>())?)?;
/// let age = Matrix::from_fn(400, 1, |row, _| 20.0 + row as f64 / 10.0);
/// let outcome = |row: usize| 2.0 * f64::from(in_smaller(row)) + 0.1 * age[(row, 0)] + (row % 3) as f64;
/// let outcome: Vec<f64> = (0..400).map(outcome).collect();
///
/// let search = Search::default();
/// let fit = Lca::new(2).fit(&data, &search)?;
/// let plain = ThirdStep::outcome(Outcome::Continuous(&outcome));
/// let steps = [plain, plain.adjusted_for(&age), ThirdStep::outcome(Outcome::Continuous(&outcome[..9]))];
/// let found = three_step(&fit.parameters, &data, &steps, StepErrors::AllSteps, &search.control)?;
///
/// let difference = |step: usize| found[step].as_ref().ok()?.differences(1, 0)[0].estimate;
/// assert!(difference(0).is_some_and(|plain| plain.lower > 2.5));
/// assert!(difference(1).is_some_and(|adjusted| adjusted.lower < 2.0 && 2.0 < adjusted.upper));
/// assert!(found[2].is_err());
/// # Ok::<(), latentmix::Error>(())
/// ```
///
/// # Errors
/// [`Error::Model`] if there is only one class, and
/// [`Error::Estimation`] if a class is no row's likeliest. A step's own error is [`Error::Data`] if its variables do
/// not suit the data, and [`Error::Estimation`] if it has no solution.
pub fn three_step(
    parameters: &MixtureParameters,
    data: &Data,
    steps: &[ThirdStep],
    errors: StepErrors,
    control: &Control,
) -> Result<Vec<Result<Relation>>> {
    ensure!(parameters.shape().classes > 1, Model, "the three-step methods need two or more latent classes");
    let assignment = Assignment::new(parameters, data)?;
    let second_step = |step: &ThirdStep| {
        let rows = Rows::new(step, &assignment, data)?;
        let is_corrected = step.correction != Correction::Naive;
        let errors = is_corrected.then(|| Misclassification::new(&assignment, &rows.retained, data, control));
        Ok((rows, errors.transpose()?))
    };
    let second_steps: Vec<Result<_>> = steps.iter().map(second_step).collect();

    // One sweep over the first step's coordinates serves every step's errors of assignment.
    let corrected: Vec<&Misclassification> = second_steps.iter().flatten().flat_map(|(_, errors)| errors).collect();
    let mut first_step = None;
    let has_information = parameters.slots().n_parameters() <= MAX_PARAMETERS;
    if errors == StepErrors::AllSteps && has_information && !corrected.is_empty() {
        let first = FirstStep::new(parameters, data, &assignment, control)?;
        let equations = |masses: &Matrix| corrected.iter().flat_map(|errors| errors.equations(masses)).collect();
        first_step = Some((first.derivatives(equations, control)?, first));
    }

    let mut equations = 0..0;
    let third_step = |(step, second): (&ThirdStep, &Result<(Rows, Option<Misclassification>)>)| {
        let (rows, errors) = second.as_ref().map_err(Error::clone)?;
        equations = equations.end..equations.end + errors.as_ref().map_or(0, Misclassification::len);
        let own: Vec<usize> = equations.clone().collect();
        let first = first_step.as_ref().map(|(derivatives, first)| (first, derivatives.pick_rows(&own)));
        let has_all_steps = first.is_some() && errors.is_some();
        let regression = Regression::new(rows, &assignment, errors.as_ref(), step.correction)?;
        let estimates = sandwich::estimates(&regression, &regression.solve(control)?, first, data, control)?;
        let errors = if has_all_steps { StepErrors::AllSteps } else { StepErrors::ThirdStepOnly };
        Ok(Relation { estimates, n: rows.n, errors })
    };
    let relations = steps.iter().zip(&second_steps).map(third_step).collect();
    control.check().map(|()| relations)
}
