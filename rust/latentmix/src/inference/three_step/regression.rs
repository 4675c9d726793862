//! The third step's model, and its estimating equations under each correction.
//!
//! Class is regressed on the covariates by a multinomial logit. An outcome is regressed on class and the covariates,
//! linearly or by a multinomial logit, with slopes that the classes share. If the classes were known, row i would
//! have the score sᵢₖ in class k. Every correction solves Σᵢ wᵢ Σₖ rᵢₖ sᵢₖ = 0: for BCH the r are its weights, and for
//! ML the posteriors given the assigned class, the covariates and the outcome.

use std::ops::Range;

use rayon::prelude::*;

use super::Correction;
use super::assignment::Assignment;
use super::logit::Logit;
use super::misclassification::Misclassification;
use super::newton::{self, Maximum, Slopes};
use super::rows::{Rows, Values};
use crate::error::ensure;
use crate::models::information::MAX_PARAMETERS;
use crate::numeric::vector::add_scaled;
use crate::{Control, Error, Matrix, Result};

/// A pass is split into at most this many parts, whatever the number of threads.
const PARTS: usize = 16;
/// Rows whose outer products are added in one matrix product.
const BATCH: usize = 128;
/// A class with fewer rows has no estimates. A sandwich made of so few would give them errors that are far too small.
const FEWEST_ROWS: f64 = 5.0;
/// A residual variance under this share of the outcome's is none.
const NO_VARIANCE: f64 = 1e-12;

/// Its terms are an indicator of each class, and then the covariates.
#[derive(Clone)]
pub(super) enum OutcomeModel {
    /// Under ML, the logarithm of each class's standard deviation follows these coefficients.
    Linear(Range<usize>),
    Logistic(Logit),
}

pub(super) struct Regression<'a> {
    pub rows: &'a Rows,
    pub assignment: &'a Assignment,
    /// `None` if the assigned classes are taken as true.
    pub errors: Option<&'a Misclassification<'a>>,
    pub by_likelihood: bool,
    /// Its terms are 1 and the covariates. Weights need none for an outcome.
    pub membership: Option<Logit>,
    pub outcome: Option<OutcomeModel>,
    /// Classes × categories of a categorical outcome: the sums of BCH's weights, as shares of the total weight.
    pub cell_shares: Matrix,
    /// For each class, whether those weights give it too few rows.
    pub is_sparse: Vec<bool>,
    /// The number of coefficients.
    pub len: usize,
}

impl<'a> Regression<'a> {
    pub fn new(
        rows: &'a Rows,
        assignment: &'a Assignment,
        errors: Option<&'a Misclassification<'a>>,
        correction: Correction,
    ) -> Result<Self> {
        let (classes, covariates) = (assignment.classes(), rows.covariates.columns());
        let by_likelihood = correction == Correction::Ml;
        let membership = (by_likelihood || rows.outcome.is_none()).then_some(Logit {
            first: 0,
            categories: classes,
            terms: 1 + covariates,
        });
        let (first, terms) = (membership.map_or(0, Logit::end), classes + covariates);
        let (outcome, categories, len) = match rows.outcome {
            None => (None, 1, first),
            Some(Values::Numbers(..)) => {
                let deviations = if by_likelihood { classes } else { 0 };
                (Some(OutcomeModel::Linear(first..first + terms)), 1, first + terms + deviations)
            }
            Some(Values::Codes(_, categories)) => {
                let logit = Logit { first, categories, terms };
                (Some(OutcomeModel::Logistic(logit)), categories, logit.end())
            }
        };
        ensure!(
            len <= MAX_PARAMETERS,
            Estimation,
            "the third step is limited to {MAX_PARAMETERS} parameters, and has {len}"
        );

        let (cell_shares, is_sparse) = Default::default();
        let regression =
            Self { rows, assignment, errors, by_likelihood, membership, outcome, cell_shares, is_sparse, len };
        let (mut cell_shares, mut weights) = (Matrix::zeros(classes, categories), vec![0.0; classes]);
        for &(place, share) in &rows.kinds {
            regression.write_weights(place, &mut weights);
            let category = regression.category(place);
            (0..classes).for_each(|class| cell_shares[(class, category)] += share * weights[class]);
        }
        let size = |class: usize| rows.n * cell_shares.row(class).iter().sum::<f64>();
        let is_sparse: Vec<bool> = (0..classes).map(|class| size(class) < FEWEST_ROWS - 1e-6).collect();
        ensure!(
            is_sparse.iter().filter(|&&is_sparse| !is_sparse).count() >= 2,
            Estimation,
            "fewer than two classes have {FEWEST_ROWS} rows with all of the third step's variables"
        );
        Ok(Self { cell_shares, is_sparse, ..regression })
    }

    pub fn classes(&self) -> usize {
        self.assignment.classes()
    }

    /// A row's category of a categorical outcome, and otherwise zero.
    pub fn category(&self, place: usize) -> usize {
        match &self.rows.outcome {
            Some(Values::Codes(codes, _)) => usize::from(codes[place]),
            _ => 0,
        }
    }

    /// A row's weight in each class: BCH's, or with no correction 1 in its likeliest class.
    pub fn write_weights(&self, place: usize, weights: &mut [f64]) {
        let (row, _) = self.rows.retained[place];
        if let Some(errors) = self.errors {
            let bin = self.assignment.bin(row);
            weights.copy_from_slice(errors.weights[bin.cell].row(bin.assigned));
        } else {
            weights.fill(0.0);
            weights[self.assignment.likeliest(row)] = 1.0;
        }
    }

    /// Whether weights leave a row's outcome out of a class's equations. They do so in a class with too few rows, and
    /// where its category has no positive weight in the class. That holds the category's probability at zero, where the
    /// equations would ask for a negative one.
    pub fn is_excluded(&self, place: usize, class: usize) -> bool {
        !self.by_likelihood && (self.is_sparse[class] || self.cell_shares[(class, self.category(place))] <= 0.0)
    }

    /// The objective and its derivatives over some rows. ML's information is less by the variance of the scores over
    /// the classes (Louis, 1982).
    fn slopes_of_rows(&self, point: &[f64], kinds: &[(usize, f64)]) -> Slopes {
        let (mut slopes, mut fit) = (Slopes::zeros(self.len), self.row_fit());
        let mut missing = Matrix::zeros(self.len, self.len);
        for batch in kinds.chunks(BATCH) {
            let mut roots = Matrix::zeros(if self.by_likelihood { batch.len() * self.classes() } else { 0 }, self.len);
            for (index, &(place, share)) in batch.iter().enumerate() {
                self.fit_row(point, place, &mut fit);
                slopes.objective += share * fit.objective;
                add_scaled(&mut slopes.gradient, share, &fit.score);
                self.add_complete_information(place, share, &fit, &mut slopes.information);
                for class in (0..self.classes()).filter(|_| self.by_likelihood) {
                    let root = (share * fit.in_class[class]).sqrt();
                    let deviation = roots.row_mut(index * self.classes() + class);
                    add_scaled(deviation, root, fit.scores.row(class));
                    add_scaled(deviation, -root, &fit.score);
                }
            }
            missing.add_lower_cross(&roots);
        }
        slopes.information.add_scaled(-1.0, &missing);
        slopes
    }

    fn slopes(&self, point: &[f64]) -> Slopes {
        let size = self.rows.kinds.len().div_ceil(PARTS).max(16 * BATCH);
        let parts: Vec<Slopes> =
            self.rows.kinds.par_chunks(size).map(|kinds| self.slopes_of_rows(point, kinds)).collect();
        let mut total = Slopes::zeros(self.len);
        parts.iter().for_each(|part| total.add(part));
        total
    }

    pub fn solve(&self, control: &Control) -> Result<Maximum> {
        let found = newton::maximize(self.len, |point| self.slopes(point), control)?;
        let has_variance = |maximum: &Maximum| match &self.outcome {
            Some(OutcomeModel::Linear(span)) if self.by_likelihood => {
                maximum.point[span.end..].iter().all(|&ln_deviation| 2.0 * ln_deviation > NO_VARIANCE.ln())
            }
            Some(OutcomeModel::Linear(_)) => maximum.objective.abs() > NO_VARIANCE,
            _ => true,
        };
        let why = match (&self.outcome, self.by_likelihood) {
            (Some(OutcomeModel::Linear(_)), true) => {
                "the outcome's variance collapsed within a class; BCH does not model it"
            }
            (Some(OutcomeModel::Linear(_)), false) if found.is_some() => {
                "the outcome does not vary, given class and the covariates"
            }
            _ if self.by_likelihood || self.errors.is_none() => {
                "the third step has no finite solution, as happens where a covariate determines class or outcome"
            }
            _ => {
                "BCH's regression has no finite solution, as happens with weakly separated classes or a covariate that \
                 determines the outcome; the ML method may have one"
            }
        };
        found.filter(has_variance).ok_or_else(|| Error::Estimation(why.into()))
    }
}
