//! A multinomial logistic regression against its first category, as one part of a longer vector of coefficients.

use std::ops::Range;

use crate::Matrix;
use crate::numeric::vector::{add_scaled, inner, to_probabilities};

/// Its coefficients stand category after category, from the second on, each with one for every term.
#[derive(Clone, Copy)]
pub(super) struct Logit {
    /// Where they begin.
    pub first: usize,
    pub categories: usize,
    pub terms: usize,
}

impl Logit {
    /// Where they end.
    pub fn end(self) -> usize {
        self.first + (self.categories - 1) * self.terms
    }

    /// The coefficients of a category other than the first.
    pub fn span(self, category: usize) -> Range<usize> {
        let start = self.first + (category - 1) * self.terms;
        start..start + self.terms
    }

    /// Writes each category's probability, and the logarithm of that.
    pub fn predict(self, point: &[f64], terms: &[f64], probabilities: &mut [f64], logarithms: &mut [f64]) {
        logarithms[0] = 0.0;
        for category in 1..self.categories {
            logarithms[category] = inner(&point[self.span(category)], terms);
        }
        probabilities.copy_from_slice(logarithms);
        let ln_total = to_probabilities(probabilities);
        logarithms.iter_mut().for_each(|logit| *logit -= ln_total);
    }

    /// Adds `weight` times the derivatives of the logarithm of one category's probability.
    pub fn add_score(self, observed: usize, probabilities: &[f64], terms: &[f64], weight: f64, score: &mut [f64]) {
        for category in 1..self.categories {
            let surprise = f64::from(category == observed) - probabilities[category];
            add_scaled(&mut score[self.span(category)], weight * surprise, terms);
        }
    }

    /// Adds `weight` times minus the second derivatives, to the lower triangle at least.
    pub fn add_information(self, probabilities: &[f64], terms: &[f64], weight: f64, information: &mut Matrix) {
        for a in 1..self.categories {
            for (row, &term) in self.span(a).zip(terms).filter(|(_, term)| **term != 0.0) {
                let row = information.row_mut(row);
                for b in 1..=a {
                    let covariance = probabilities[a] * (f64::from(a == b) - probabilities[b]);
                    add_scaled(&mut row[self.span(b)], weight * covariance * term, terms);
                }
            }
        }
    }
}
