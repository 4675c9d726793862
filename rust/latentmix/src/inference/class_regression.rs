//! What covariates say of class: log odds between any two classes, and each class's probability at any covariates.

use serde::{Deserialize, Serialize};

use super::intervals::Estimate;
use super::joint::{Effect, Joint, Terms, Uncertainty};
use super::{Estimates, NoError};
use crate::error::ensure;
use crate::numeric::vector::{inner, to_probabilities};
use crate::{Block, Matrix, Parameter, Result};

/// Beside infinite coefficients, a probability this near 0 or 1 is on its way there.
const VANISHING: f64 = 1e-3;

/// The multinomial regression of class on covariates in one group, from a one-step fit or from a third step.
///
/// It holds its own uncertainty and needs no data, so it can be saved. Its *terms* are the intercept, which is number
/// 0, and then the [`covariates`](Self::covariates).
///
/// ```
/// use latentmix::{ClassRegression, Data, Estimator, Lca, Matrix, Responses, Search, Spec, standard_errors};
///
/// // People who answer 1 grow more common with age.
/// let answers: Vec<[u8; 4]> = (0..400_usize)
///     .map(|row| std::array::from_fn(|item| u8::from((row % 7 * 60 < row) != (row % 11 == item))))
///     .collect();
/// let age = Matrix::from_fn(400, 1, |row, _| 20.0 + row as f64 / 10.0);
/// let data = Data::new(Responses { covariates: Some(age), ..Responses::categorical(&answers)? })?;
/// let (model, search) = (Lca::new(2), Search::default());
/// let fit = model.fit(&data, &search)?;
///
/// let estimates = standard_errors(&model, &fit.parameters, &data, Estimator::Robust, &search.control)?;
/// let regression = ClassRegression::new(&estimates, 0).expect("age predicts class");
/// assert!(regression.log_odds(1, 0, 1)?.p < Some(0.001));
/// let at_forty = regression.probabilities(&[40.0])?;
/// assert!(at_forty[0].estimate.is_some_and(|own| own.lower < 0.55 && 0.45 < own.upper));
/// # Ok::<(), latentmix::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ClassRegression {
    classes: usize,
    covariates: Vec<usize>,
    /// Class after class, each class's coefficient of every term. Only their differences between classes count.
    coefficients: Joint,
}

impl ClassRegression {
    /// The regression in one group of some estimates; `None` if no covariate predicts class there.
    pub fn new(estimates: &Estimates, group: usize) -> Option<Self> {
        Self::of_rows(&estimates.table, group, |rows| estimates.joint(rows))
    }

    /// The same from a parameter table alone. Its effects have no errors, and infinite ones go unrecognised.
    pub fn without_errors(table: &[Parameter], group: usize) -> Option<Self> {
        let values = |rows: &[usize]| rows.iter().map(|&row| table[row].value).collect();
        Self::of_rows(table, group, |rows| Joint { values: values(rows), uncertainty: None })
    }

    fn of_rows(table: &[Parameter], group: usize, joint: impl Fn(&[usize]) -> Joint) -> Option<Self> {
        let is_coefficient = |&row: &usize| {
            let key = table[row].key;
            key.group == group && matches!(key.block, Block::ClassIntercepts | Block::ClassCoefficients)
        };
        let mut rows: Vec<usize> = (0..table.len()).filter(is_coefficient).collect();
        rows.sort_by_key(|&row| (table[row].key.class, table[row].key.other));
        let keys = || rows.iter().map(|&row| table[row].key);
        let covariates: Vec<usize> = keys().filter(|key| key.class == Some(1)).filter_map(|key| key.other).collect();
        let (classes, terms) = (1 + keys().next_back()?.class?, 1 + covariates.len());
        // The first class has no rows, since its coefficients are zero.
        let with_first_class: Vec<Terms> =
            (0..classes * terms).map(|at| at.checked_sub(terms).map(|own| (own, 1.0)).into_iter().collect()).collect();
        let is_whole = terms > 1 && rows.len() == (classes - 1) * terms;
        is_whole.then(|| Self { classes, covariates, coefficients: joint(&rows).transformed(&with_first_class) })
    }

    /// The number of classes.
    pub fn classes(&self) -> usize {
        self.classes
    }

    /// The columns of the covariates that predict class.
    pub fn covariates(&self) -> &[usize] {
        &self.covariates
    }

    fn terms(&self) -> usize {
        1 + self.covariates.len()
    }

    fn check(&self) -> Result<()> {
        let is_whole =
            self.classes > 1 && self.classes.checked_mul(self.terms()) == Some(self.coefficients.values.len());
        ensure!(is_whole && self.coefficients.is_sound(), Model, "the parts of the regression disagree in size");
        Ok(())
    }

    /// One term's coefficient in the log odds of a `class` `against` another. Its exponential is an odds ratio.
    ///
    /// It can be finite where neither class's log odds against a third are.
    ///
    /// # Errors
    /// [`Error::Model`](crate::Error::Model) unless these are two of the classes and one of the terms.
    pub fn log_odds(&self, class: usize, against: usize, term: usize) -> Result<Effect> {
        self.check()?;
        let are_two = class != against && class.max(against) < self.classes;
        ensure!(are_two, Model, "log odds need two of the {} classes", self.classes);
        ensure!(term < self.terms(), Model, "the regression has no term {term}");
        Ok(self.coefficients.effect(&[(class * self.terms() + term, 1.0), (against * self.terms() + term, -1.0)]))
    }

    /// Each class's probability at one value of each of the covariates. Intervals are symmetric in the logit, or the
    /// bootstrap's percentiles.
    ///
    /// A covariate with an infinite coefficient must be at 0 or 1, as a level's indicator is. Anywhere else, the
    /// probabilities would only show where the search stopped.
    ///
    /// # Errors
    /// [`Error::Model`](crate::Error::Model) unless there is one finite value for each covariate.
    pub fn probabilities(&self, at: &[f64]) -> Result<Vec<Effect>> {
        self.check()?;
        let is_point = at.len() == self.covariates.len() && at.iter().all(|value| value.is_finite());
        ensure!(is_point, Model, "probabilities need one finite value for each covariate");
        let point = [&[1.0], at].concat();
        let logits = self.logits(&self.coefficients.values, &point);
        let mut probabilities = logits.clone();
        to_probabilities(&mut probabilities);

        let Some(uncertainty) = &self.coefficients.uncertainty else {
            return Ok(probabilities.iter().map(|&value| Effect::without_error(value, None)).collect());
        };
        let is_unknown = |(reason, &value): (&Option<NoError>, &f64)| match reason {
            Some(NoError::Singular) if value != 0.0 => *reason,
            Some(NoError::Infinite) if value != 0.0 && value != 1.0 => *reason,
            _ => None,
        };
        let unknown = uncertainty.reasons.iter().zip(point.iter().cycle()).find_map(is_unknown);
        let has_infinite = uncertainty.reasons.contains(&Some(NoError::Infinite));
        let effect = |(class, &value): (usize, &f64)| {
            if unknown.is_some() {
                Effect::without_error(value, unknown)
            } else if has_infinite && value.min(1.0 - value) < VANISHING {
                Effect::without_error(value.round(), Some(NoError::Boundary))
            } else {
                let estimate = Some(self.probability_error(uncertainty, class, &logits, &point));
                Effect { value: Some(value), estimate, p: None, note: None }
            }
        };
        Ok(probabilities.iter().enumerate().map(effect).collect())
    }

    fn logits(&self, coefficients: &[f64], point: &[f64]) -> Vec<f64> {
        coefficients.chunks(self.terms()).map(|own| inner(own, point)).collect()
    }

    fn probability_error(&self, uncertainty: &Uncertainty, class: usize, logits: &[f64], point: &[f64]) -> Estimate {
        if let Some(draws) = &uncertainty.draws {
            let in_draw = |draw: usize| {
                let mut probabilities = self.logits(&draws.column(draw).collect::<Vec<_>>(), point);
                to_probabilities(&mut probabilities);
                probabilities[class]
            };
            return uncertainty.reference.of_draws(&(0..draws.columns()).map(in_draw).collect::<Vec<_>>());
        }
        // The log odds against all other classes rise with the class's own logit, and fall with each other's by that
        // class's share of the others.
        let mut shares = logits.to_vec();
        shares[class] = f64::NEG_INFINITY;
        let log_odds = logits[class] - to_probabilities(&mut shares);
        let slope = |at: usize| {
            let (other, term) = (at / self.terms(), at % self.terms());
            (at, (f64::from(other == class) - shares[other]) * point[term])
        };
        let slopes: Terms = (0..self.classes * self.terms()).map(slope).collect();
        let error = uncertainty.variance(&slopes).max(0.0).sqrt();
        let margin = uncertainty.reference.critical_value() * error;
        let logistic = |log_odds: f64| 1.0 / (1.0 + (-log_odds).exp());
        Estimate {
            se: logistic(log_odds) * logistic(-log_odds) * error,
            lower: logistic(log_odds - margin),
            upper: logistic(log_odds + margin),
        }
    }

    /// The same regression with class `order[k]` in place `k`, and with other terms: each new term's coefficient is
    /// the old ones' sum by its row of `recoding`. That is how a covariate gets another reference level.
    ///
    /// # Errors
    /// [`Error::Model`](crate::Error::Model) unless the order lists each class once and `recoding` is terms × terms.
    pub fn rearranged(&self, order: &[usize], recoding: &Matrix) -> Result<Self> {
        self.check()?;
        let terms = self.terms();
        let is_order = order.len() == self.classes && (0..self.classes).all(|class| order.contains(&class));
        ensure!(is_order, Model, "the order must list each of the {} classes once", self.classes);
        ensure!(recoding.shape() == (terms, terms), Model, "the recoding must have {terms} rows and columns");
        let sum =
            |at: usize| -> Terms { (order[at / terms] * terms..).zip(recoding.row(at % terms).to_vec()).collect() };
        let sums: Vec<Terms> = (0..self.classes * terms).map(sum).collect();
        Ok(Self { coefficients: self.coefficients.transformed(&sums), ..self.clone() })
    }
}
