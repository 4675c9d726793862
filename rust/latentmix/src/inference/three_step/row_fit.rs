//! What one row says of the third step's coefficients: its likelihood, score and information in each class.

use super::regression::{OutcomeModel, Regression};
use super::rows::Values;
use crate::Matrix;
use crate::numeric::vector::{add_scaled, inner, to_probabilities};

/// One row at one point.
pub(super) struct RowFit {
    /// 1 and the covariates.
    membership_terms: Vec<f64>,
    priors: Vec<f64>,
    /// Classes × the outcome's terms.
    pub outcome_terms: Matrix,
    /// Classes × categories: a categorical outcome's probabilities.
    pub expected: Matrix,
    /// In each class, a continuous outcome's residual and the inverse of its variance.
    residuals: Vec<(f64, f64)>,
    /// In each class, the log-likelihood if that class were known.
    logliks: Vec<f64>,
    /// Classes × coefficients: sₖ.
    pub scores: Matrix,
    /// rₖ.
    pub in_class: Vec<f64>,
    /// Σₖ rₖ sₖ.
    pub score: Vec<f64>,
    pub objective: f64,
    scratch: Vec<f64>,
}

impl Regression<'_> {
    pub fn row_fit(&self) -> RowFit {
        let (classes, covariates, categories) =
            (self.classes(), self.rows.covariates.columns(), self.cell_shares.columns());
        RowFit {
            membership_terms: vec![1.0; 1 + covariates],
            priors: vec![0.0; classes],
            outcome_terms: Matrix::from_fn(classes, classes + covariates, |class, term| f64::from(class == term)),
            expected: Matrix::zeros(classes, categories),
            residuals: vec![(0.0, 1.0); classes],
            logliks: vec![0.0; classes],
            scores: Matrix::zeros(classes, self.len),
            in_class: vec![0.0; classes],
            score: vec![0.0; self.len],
            objective: 0.0,
            scratch: vec![0.0; categories],
        }
    }

    /// Fills in all that a row says at a point.
    pub fn fit_row(&self, point: &[f64], place: usize, fit: &mut RowFit) {
        fit.scores.values_mut().fill(0.0);
        fit.logliks.fill(0.0);
        if let Some(logit) = self.membership {
            fit.membership_terms[1..].copy_from_slice(self.rows.covariates.row(place));
            logit.predict(point, &fit.membership_terms, &mut fit.priors, &mut fit.logliks);
            for class in 0..self.classes() {
                logit.add_score(class, &fit.priors, &fit.membership_terms, 1.0, fit.scores.row_mut(class));
            }
        }
        if self.outcome.is_some() {
            (0..self.classes()).for_each(|class| self.fit_outcome(point, place, class, fit));
        }

        match self.errors.filter(|_| self.by_likelihood) {
            Some(errors) => {
                let bin = self.assignment.bin(self.rows.retained[place].0);
                for (class, joint) in fit.in_class.iter_mut().enumerate() {
                    *joint = fit.logliks[class] + errors.errors[bin.cell][(class, bin.assigned)].ln();
                }
                fit.objective = to_probabilities(&mut fit.in_class);
            }
            None => {
                self.write_weights(place, &mut fit.in_class);
                fit.objective = inner(&fit.in_class, &fit.logliks);
            }
        }
        fit.score.fill(0.0);
        (0..self.classes()).for_each(|class| add_scaled(&mut fit.score, fit.in_class[class], fit.scores.row(class)));
    }

    /// Adds the outcome's part of a row's log-likelihood and score in one class.
    fn fit_outcome(&self, point: &[f64], place: usize, class: usize, fit: &mut RowFit) {
        fit.outcome_terms.row_mut(class)[self.classes()..].copy_from_slice(self.rows.covariates.row(place));
        let (terms, score) = (fit.outcome_terms.row(class), fit.scores.row_mut(class));
        match (&self.outcome, &self.rows.outcome) {
            (Some(OutcomeModel::Linear(span)), Some(Values::Numbers(values, _))) if !self.is_excluded(place, class) => {
                let residual = values[place] - inner(&point[span.clone()], terms);
                let ln_deviation = if self.by_likelihood { point[span.end + class] } else { 0.0 };
                let precision = if self.by_likelihood { (-2.0 * ln_deviation).exp() } else { 1.0 };
                fit.residuals[class] = (residual, precision);
                fit.logliks[class] -= ln_deviation + 0.5 * precision * residual * residual;
                add_scaled(&mut score[span.clone()], precision * residual, terms);
                if self.by_likelihood {
                    score[span.end + class] = precision * residual * residual - 1.0;
                }
            }
            (Some(OutcomeModel::Logistic(logit)), _) => {
                logit.predict(point, terms, fit.expected.row_mut(class), &mut fit.scratch);
                if !self.is_excluded(place, class) {
                    fit.logliks[class] += fit.scratch[self.category(place)];
                    logit.add_score(self.category(place), fit.expected.row(class), terms, 1.0, score);
                }
            }
            _ => {}
        }
    }

    /// Adds a row's information as it would be with known classes, each counted by its r.
    pub fn add_complete_information(&self, place: usize, share: f64, fit: &RowFit, information: &mut Matrix) {
        if let Some(logit) = self.membership {
            logit.add_information(&fit.priors, &fit.membership_terms, share, information);
        }
        for class in (0..self.classes()).filter(|&class| !self.is_excluded(place, class)) {
            let (terms, weight) = (fit.outcome_terms.row(class), share * fit.in_class[class]);
            match &self.outcome {
                Some(OutcomeModel::Linear(span)) => {
                    let (residual, precision) = fit.residuals[class];
                    for (row, &term) in span.clone().zip(terms).filter(|(_, term)| **term != 0.0) {
                        add_scaled(&mut information.row_mut(row)[span.clone()], weight * precision * term, terms);
                    }
                    if self.by_likelihood {
                        let (of_deviation, slope) =
                            (information.row_mut(span.end + class), 2.0 * weight * precision * residual);
                        add_scaled(&mut of_deviation[span.clone()], slope, terms);
                        of_deviation[span.end + class] += slope * residual;
                    }
                }
                Some(OutcomeModel::Logistic(logit)) => {
                    logit.add_information(fit.expected.row(class), terms, weight, information);
                }
                None => {}
            }
        }
    }
}
