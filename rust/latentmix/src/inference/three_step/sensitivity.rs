//! How the third step's equations change with the errors of assignment.
//!
//! Let γ be a coefficient of true class k's log odds of being assigned to class t, and z its term. With D the errors,
//! W the assigned class and u = Σₖ rₖ sₖ, a row's ∂u/∂γ is z rₖ (1[W = t] − Dₖₜ)(sₖ − u) for ML. For BCH it is
//! z rₖ Dₖₜ (sₖ − uₜ), where uₜ is the row's u if it had been assigned to t.

use super::misclassification::Misclassification;
use super::regression::Regression;
use crate::Matrix;
use crate::numeric::vector::{add_scaled, difference};

impl Regression<'_> {
    /// Coefficients × those of the errors of assignment: the derivatives of the equations.
    pub fn sensitivity(&self, point: &[f64], errors: &Misclassification) -> Matrix {
        let (mut transposed, mut fit) = (Matrix::zeros(errors.len(), self.len), self.row_fit());
        let mut change = vec![0.0; self.len];
        for &(place, share) in &self.rows.kinds {
            let (row, _) = self.rows.retained[place];
            self.fit_row(point, place, &mut fit);
            let (bin, first) = (self.assignment.bin(row), errors.span(self.assignment.bin_of_row[row]).start);
            let (probabilities, terms) = (&errors.errors[bin.cell], &self.assignment.cells[bin.cell].terms);
            for to in 1..self.classes() {
                let mut compared = fit.score.clone();
                if !self.by_likelihood {
                    compared.fill(0.0);
                    for (class, &weight) in errors.weights[bin.cell].row(to).iter().enumerate() {
                        add_scaled(&mut compared, weight, fit.scores.row(class));
                    }
                }
                for class in 0..self.classes() {
                    let probability = probabilities[(class, to)];
                    let rate =
                        if self.by_likelihood { f64::from(to == bin.assigned) - probability } else { probability };
                    difference(&mut change, fit.scores.row(class), &compared);
                    for (coefficient, term) in errors.logit(class).span(to).zip(terms) {
                        let factor = share * fit.in_class[class] * rate * term;
                        add_scaled(transposed.row_mut(first + coefficient), factor, &change);
                    }
                }
            }
        }
        transposed.transpose()
    }
}
