//! The second step's second half: how often each true class is assigned to each class.
//!
//! For each true class in each group, the assigned class is regressed on the direct covariates, with the rows'
//! posteriors as weights. Without such covariates that gives the usual table of classification probabilities.
//!
//! Rows with fewer answers are assigned with more errors, and they often lack the third step's variables too. So every
//! row of the fit counts, but in proportion to the share of equally complete rows that the third step *retains*.

use std::ops::Range;

use super::assignment::Assignment;
use super::logit::Logit;
use super::newton::{self, Slopes};
use crate::error::ensure;
use crate::numeric::vector::add_scaled;
use crate::{Control, Data, Error, Matrix, Result};

/// A class to which none of a group's rows is assigned is absent from it, if it expects less than this share of them.
const ABSENT: f64 = 0.01;

/// The regressions' coefficients stand group after group, and in each class after class.
pub(super) struct Misclassification<'a> {
    assignment: &'a Assignment,
    groups: usize,
    /// The retained share of the weight, for each completeness.
    retention: Vec<f64>,
    /// For each cell, true class × assigned class: the probability of that assignment.
    pub errors: Vec<Matrix>,
    /// For each cell, the inverse of that. Its rows are BCH's weights.
    pub weights: Vec<Matrix>,
    /// For each group and class, the inverse of the information of its regression; zeros if the class is absent.
    inverses: Vec<Matrix>,
    /// Completenesses × one group's coefficients: the mean of the rows' scores.
    mean_scores: Matrix,
}

fn too_poorly_separated() -> Error {
    Error::Estimation("the classes are too poorly separated to correct".into())
}

impl<'a> Misclassification<'a> {
    /// For a third step that retains these input rows, with these weights.
    pub fn new(assignment: &'a Assignment, retained: &[(usize, f64)], data: &Data, control: &Control) -> Result<Self> {
        let (mut totals, mut kept) = (vec![0.0; assignment.completenesses], vec![0.0; assignment.completenesses]);
        data.counted_rows().for_each(|(row, weight)| totals[assignment.bin(row).completeness] += weight);
        retained.iter().for_each(|&(row, weight)| kept[assignment.bin(row).completeness] += weight);

        let classes = assignment.classes();
        let mut found = Self {
            assignment,
            groups: data.groups(),
            retention: kept.iter().zip(&totals).map(|(kept, total)| kept / total).collect(),
            errors: vec![Matrix::identity(classes); assignment.cells.len()],
            weights: Vec::new(),
            inverses: Vec::new(),
            mean_scores: Matrix::default(),
        };
        for group in 0..data.groups() {
            for class in 0..classes {
                let inverse = found.regress(group, class, data, control)?;
                found.inverses.push(inverse);
            }
        }
        found.weights =
            found.errors.iter().map(Matrix::inverse).collect::<Option<_>>().ok_or_else(too_poorly_separated)?;

        let mut mean_scores = Matrix::zeros(totals.len(), found.per_group());
        for (index, bin) in assignment.bins.iter().enumerate() {
            let share = totals[bin.completeness].recip();
            found.add_scores(index, assignment.masses.row(index), share, mean_scores.row_mut(bin.completeness));
        }
        Ok(Self { mean_scores, ..found })
    }

    /// Fits one true class's errors in one group, and gives the inverse of the information.
    fn regress(&mut self, group: usize, class: usize, data: &Data, control: &Control) -> Result<Matrix> {
        let Assignment { cells, bins, masses, .. } = self.assignment;
        let logit = Logit { first: 0, ..self.logit(class) };
        let counts = |&index: &usize| cells[bins[index].cell].group == group && self.retained(index) > 0.0;
        let own: Vec<usize> = (0..bins.len()).filter(counts).collect();
        let mass = |index: usize, class: usize| self.retained(index) * masses[(index, class)];
        let size = |class: usize| own.iter().map(|&index| mass(index, class)).sum::<f64>();
        let total = size(class);
        if total < 1e-100 || own.iter().all(|&index| bins[index].assigned != class) {
            let place =
                if self.groups > 1 { format!(" in group '{}'", data.names().groups[group]) } else { String::new() };
            ensure!(
                total <= ABSENT * (0..logit.categories).map(size).sum::<f64>(),
                Estimation,
                "class {} is no row's likeliest{place}, so errors of assignment cannot be corrected",
                class + 1
            );
            return Ok(Matrix::zeros(logit.end(), logit.end()));
        }

        let slopes_at = |point: &[f64]| {
            let mut slopes = Slopes::zeros(point.len());
            let (mut probabilities, mut logarithms) = (vec![0.0; logit.categories], vec![0.0; logit.categories]);
            for &index in &own {
                let (bin, weight) = (bins[index], mass(index, class) / total);
                let terms = &cells[bin.cell].terms;
                logit.predict(point, terms, &mut probabilities, &mut logarithms);
                slopes.objective += weight * logarithms[bin.assigned];
                logit.add_score(bin.assigned, &probabilities, terms, weight, &mut slopes.gradient);
                logit.add_information(&probabilities, terms, weight, &mut slopes.information);
            }
            slopes
        };
        let maximum = newton::maximize(logit.end(), slopes_at, control)?.ok_or_else(too_poorly_separated)?;
        let mut logarithms = vec![0.0; logit.categories];
        for (cell, errors) in cells.iter().zip(&mut self.errors).filter(|(cell, _)| cell.group == group) {
            logit.predict(&maximum.point, &cell.terms, errors.row_mut(class), &mut logarithms);
        }
        Ok(maximum.inverse.map(|_, _, value| value / total))
    }

    fn retained(&self, bin: usize) -> f64 {
        self.retention[self.assignment.bins[bin].completeness]
    }

    /// The regression of one true class, among one group's coefficients.
    pub fn logit(&self, class: usize) -> Logit {
        let (categories, terms) = (self.assignment.classes(), 1 + self.assignment.direct.len());
        Logit { first: class * (categories - 1) * terms, categories, terms }
    }

    fn per_group(&self) -> usize {
        self.logit(self.assignment.classes()).first
    }

    /// The number of all groups' coefficients.
    pub fn len(&self) -> usize {
        self.groups * self.per_group()
    }

    /// The coefficients of a bin's group.
    pub fn span(&self, bin: usize) -> Range<usize> {
        let group = self.assignment.cells[self.assignment.bins[bin].cell].group;
        group * self.per_group()..(group + 1) * self.per_group()
    }

    /// Adds to one group's scores those of a bin, if it has `factor` times these `masses` in the true classes.
    fn add_scores(&self, bin: usize, masses: &[f64], factor: f64, scores: &mut [f64]) {
        let bin = self.assignment.bins[bin];
        let (errors, terms) = (&self.errors[bin.cell], &self.assignment.cells[bin.cell].terms);
        for (class, mass) in masses.iter().enumerate() {
            self.logit(class).add_score(bin.assigned, errors.row(class), terms, factor * mass, scores);
        }
    }

    /// The regressions' estimating equations, if the bins had these masses. They are linear in those.
    pub fn equations(&self, masses: &Matrix) -> Vec<f64> {
        let mut totals = vec![0.0; self.len()];
        for bin in 0..masses.rows() {
            self.add_scores(bin, masses.row(bin), self.retained(bin), &mut totals[self.span(bin)]);
        }
        totals
    }

    /// What one unit of a row's weight adds to its group's equations, also through the share that is retained.
    pub fn row_scores(&self, row: usize, is_retained: bool) -> Vec<f64> {
        let (bin, mut scores) = (self.assignment.bin_of_row[row], vec![0.0; self.per_group()]);
        self.add_scores(bin, self.assignment.posterior.row(row), self.retained(bin), &mut scores);
        let of_equals = self.mean_scores.row(self.assignment.bins[bin].completeness);
        add_scaled(&mut scores, f64::from(is_retained) - self.retained(bin), of_equals);
        scores
    }

    /// From the derivatives of some functions by the coefficients, how they change with the equations' totals.
    pub fn through_equations(&self, derivatives: &Matrix) -> Matrix {
        let len = self.logit(0).end();
        derivatives.map(|row, column, _| {
            let (regression, own) = (column / len, column % len);
            let inverse = self.inverses[regression].row(own);
            derivatives.row(row)[regression * len..].iter().zip(inverse).map(|(a, b)| a * b).sum()
        })
    }
}
