//! A few estimates with their joint sampling distribution, from which any weighted sum of them gets its error.

use serde::{Deserialize, Serialize};

use super::NoError;
use super::intervals::{Estimate, Reference};
use crate::Matrix;
use crate::estimate::simplex;
use crate::numeric::vector::{add_scaled, inner};

/// Infinite terms cancel if their sum moves by less than this share of what they move alone. The directions in which
/// they run off are known to about 1%.
const CANCELLED: f64 = 0.02;

/// A weighted sum, as `(estimate, factor)` terms.
pub(super) type Terms = Vec<(usize, f64)>;

/// A function of the estimates, such as a log odds ratio or a difference between classes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Effect {
    /// Its value; `None` if it is infinite or not identified.
    pub value: Option<f64>,
    /// Its standard error and 95% interval, if it has them.
    pub estimate: Option<Estimate>,
    /// Its two-sided p-value against zero, where that is a question.
    pub p: Option<f64>,
    /// Why it has no error, unless no errors were computed at all.
    pub note: Option<NoError>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Joint {
    pub values: Vec<f64>,
    pub uncertainty: Option<Uncertainty>,
}

/// Each part has a row for each estimate.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Uncertainty {
    /// Why an estimate has no error of its own, if so.
    pub reasons: Vec<Option<NoError>>,
    /// It holds for any sum that is finite and identified, even of terms that are not finite.
    pub covariance: Matrix,
    /// How the estimates move along each direction in which some are on their way to infinity.
    pub unbounded: Matrix,
    /// Their values in bootstrap resamples.
    pub draws: Option<Matrix>,
    pub reference: Reference,
}

impl Effect {
    /// A value that has no error, for this reason. One that is infinite or not identified is no number at all.
    pub(super) fn without_error(value: f64, note: Option<NoError>) -> Self {
        let is_number = !matches!(note, Some(NoError::Infinite | NoError::Singular));
        Self { value: is_number.then_some(value), estimate: None, p: None, note }
    }
}

/// The weighted sum of some rows of a matrix.
fn combined(matrix: &Matrix, terms: &[(usize, f64)]) -> Vec<f64> {
    let mut sum = vec![0.0; matrix.columns()];
    terms.iter().for_each(|&(row, factor)| add_scaled(&mut sum, factor, matrix.row(row)));
    sum
}

impl Uncertainty {
    pub fn variance(&self, terms: &[(usize, f64)]) -> f64 {
        let with_each = combined(&self.covariance, terms);
        terms.iter().map(|&(index, factor)| factor * with_each[index]).sum()
    }

    /// Why a sum has no error, if so.
    fn reason(&self, terms: &[(usize, f64)]) -> Option<NoError> {
        let terms: Terms = terms.iter().copied().filter(|&(_, factor)| factor != 0.0).collect();
        let marked = |reason: NoError| -> Terms {
            terms.iter().copied().filter(|&(index, _)| self.reasons[index] == Some(reason)).collect()
        };
        let (fixed, at_edge) = (marked(NoError::Fixed).len(), marked(NoError::Boundary).len());
        let variance = self.variance(&terms);
        if !marked(NoError::Singular).is_empty() {
            Some(NoError::Singular)
        } else if self.runs_off(&marked(NoError::Infinite)) {
            Some(NoError::Infinite)
        } else if fixed == terms.len() {
            Some(NoError::Fixed)
        } else if fixed + at_edge == terms.len() && variance <= simplex::BOUNDARY.powi(2) {
            Some(NoError::Boundary)
        } else {
            (variance <= 0.0 || !variance.is_finite()).then_some(NoError::Singular)
        }
    }

    /// Whether a sum of infinite terms is itself infinite.
    fn runs_off(&self, infinite: &[(usize, f64)]) -> bool {
        let speed = |terms: &[(usize, f64)]| {
            let movement = combined(&self.unbounded, terms);
            inner(&movement, &movement).sqrt()
        };
        let alone: f64 = infinite.chunks(1).map(speed).sum();
        !infinite.is_empty() && speed(infinite) >= CANCELLED * alone
    }
}

impl Joint {
    /// Whether all parts agree in size, as those of a file may not.
    pub fn is_sound(&self) -> bool {
        let len = self.values.len();
        self.uncertainty.as_ref().is_none_or(|own| {
            own.reasons.len() == len
                && own.covariance.shape() == (len, len)
                && own.unbounded.rows() == len
                && own.draws.as_ref().is_none_or(|draws| draws.rows() == len)
        })
    }

    fn value(&self, terms: &[(usize, f64)]) -> f64 {
        terms.iter().map(|&(index, factor)| factor * self.values[index]).sum()
    }

    /// A sum with its error, interval and p-value.
    pub fn effect(&self, terms: &[(usize, f64)]) -> Effect {
        let value = self.value(terms);
        let Some(own) = &self.uncertainty else { return Effect::without_error(value, None) };
        if let Some(reason) = own.reason(terms) {
            return Effect::without_error(value, Some(reason));
        }
        let se = own.variance(terms).sqrt();
        let estimate = match &own.draws {
            Some(draws) => own.reference.of_draws(&combined(draws, terms)),
            None => {
                let margin = own.reference.critical_value() * se;
                Estimate { se, lower: value - margin, upper: value + margin }
            }
        };
        Effect { value: Some(value), estimate: Some(estimate), p: Some(own.reference.p_value(value / se)), note: None }
    }

    /// These sums as new estimates.
    pub fn transformed(&self, sums: &[Terms]) -> Self {
        let of_rows = |matrix: &Matrix| {
            let rows: Vec<Vec<f64>> = sums.iter().map(|terms| combined(matrix, terms)).collect();
            Matrix::from_fn(rows.len(), matrix.columns(), |row, column| rows[row][column])
        };
        let uncertainty = self.uncertainty.as_ref().map(|own| Uncertainty {
            reasons: sums.iter().map(|terms| own.reason(terms)).collect(),
            covariance: of_rows(&of_rows(&own.covariance).transpose()),
            unbounded: of_rows(&own.unbounded),
            draws: own.draws.as_ref().map(of_rows),
            reference: own.reference,
        });
        Self { values: sums.iter().map(|terms| self.value(terms)).collect(), uncertainty }
    }
}
