//! What a third step reports, in the user's units, with its derivatives by the coefficients.

use super::logit::Logit;
use super::regression::{OutcomeModel, Regression};
use super::row_fit::RowFit;
use super::rows::Values;
use crate::estimate::simplex;
use crate::numeric::vector::{add_scaled, inner};
use crate::{Block, Key, Matrix, Parameter};

/// The class regression; or an outcome's adjusted means or probabilities, class after class, and then its slopes.
pub(super) struct Table {
    pub rows: Vec<Parameter>,
    derivatives: Vec<Vec<f64>>,
    /// How many of the first rows are averages over the covariates.
    pub averages: usize,
}

impl Table {
    pub fn new(regression: &Regression, point: &[f64]) -> Self {
        let mut table = Self { rows: Vec::new(), derivatives: Vec::new(), averages: 0 };
        match (&regression.outcome, &regression.rows.outcome, regression.membership) {
            (Some(OutcomeModel::Linear(span)), Some(Values::Numbers(_, scale)), _) => {
                // The covariates are centred, so a class's intercept is its mean averaged over them.
                table.averages = regression.assignment.classes();
                for class in 0..table.averages {
                    let key = Block::Means.in_class(class).of_item(0);
                    table.add_linear(key, scale.centre, &[(span.start + class, scale.spread)], point);
                }
                let key = Key { class: None, ..Block::ItemCoefficients.in_class(0).of_item(0) };
                table.add_slopes(key, span.start + table.averages, scale.spread, regression, point);
            }
            (Some(OutcomeModel::Logistic(logit)), ..) => table.add_categorical(*logit, regression, point),
            (_, _, Some(logit)) => {
                for class in 1..logit.categories {
                    let at_zero =
                        std::iter::once(1.0).chain(regression.rows.scales.iter().map(|scale| scale.apply(0.0)));
                    let terms: Vec<(usize, f64)> = logit.span(class).zip(at_zero).collect();
                    table.add_linear(Block::ClassIntercepts.in_class(class), 0.0, &terms, point);
                    let key = Block::ClassCoefficients.in_class(class);
                    table.add_slopes(key, logit.span(class).start + 1, 1.0, regression, point);
                }
            }
            _ => {}
        }
        table
    }

    /// A row that is a constant plus a sum of `(coefficient, factor)` terms.
    fn add_linear(&mut self, key: Key, constant: f64, terms: &[(usize, f64)], point: &[f64]) {
        let mut derivatives = vec![0.0; point.len()];
        terms.iter().for_each(|&(coefficient, factor)| derivatives[coefficient] = factor);
        self.rows.push(key.at(constant + inner(&derivatives, point)));
        self.derivatives.push(derivatives);
    }

    /// The slope on each covariate, from the coefficient `first` on, of something whose standard `unit` is given.
    fn add_slopes(&mut self, key: Key, first: usize, unit: f64, regression: &Regression, point: &[f64]) {
        for (covariate, scale) in regression.rows.scales.iter().enumerate() {
            self.add_linear(key.with(covariate), 0.0, &[(first + covariate, unit / scale.spread)], point);
        }
    }

    /// Each class's probabilities averaged over all rows' covariates, and each later category's slopes.
    fn add_categorical(&mut self, logit: Logit, regression: &Regression, point: &[f64]) {
        let (classes, categories) = (regression.assignment.classes(), logit.categories);
        self.averages = classes * categories;
        let key = |at: usize| Block::ItemProbabilities.in_class(at / categories).of_item(0).with(at % categories);
        self.rows.extend((0..self.averages).map(|at| key(at).at(0.0)));
        self.derivatives.resize(self.averages, vec![0.0; point.len()]);
        let mut fit = regression.row_fit();
        for &(place, share) in &regression.rows.kinds {
            regression.fit_row(point, place, &mut fit);
            for (at, &probability) in fit.expected.values().iter().enumerate() {
                let (class, part) = (at / categories, share * probability);
                let (expected, terms) = (fit.expected.row(class), fit.outcome_terms.row(class));
                self.rows[at].value += part;
                logit.add_score(at % categories, expected, terms, part, &mut self.derivatives[at]);
            }
        }
        for category in 1..categories {
            let key = Key { class: None, ..Block::CategoryCoefficients.in_class(0).of_item(0).of_category(category) };
            self.add_slopes(key, logit.span(category).start + classes, 1.0, regression, point);
        }
    }

    /// Rows × coefficients.
    pub fn jacobian(&self) -> Matrix {
        Matrix::from_fn(self.rows.len(), self.derivatives[0].len(), |row, column| self.derivatives[row][column])
    }

    /// What a row adds to each of the averages other than through the coefficients: the covariates that they are
    /// averaged over are a sample too.
    pub fn own_influence(&self, regression: &Regression, place: usize, fit: &RowFit) -> Vec<f64> {
        let (averages, slopes) = self.rows.split_at(self.averages);
        if !matches!(regression.outcome, Some(OutcomeModel::Logistic(_))) {
            let deviations = regression.rows.covariates.row(place).iter().zip(&regression.rows.scales);
            let shift = deviations.zip(slopes).map(|((x, scale), slope)| x * scale.spread * slope.value).sum();
            return vec![shift; self.averages];
        }
        let mut influence: Vec<f64> =
            fit.expected.values().iter().zip(averages).map(|(own, average)| own - average.value).collect();
        self.add_influence_at_zero(regression, place, &mut influence);
        influence
    }

    /// A probability at zero has no variance of its own, although its class may be small and poorly told from the
    /// others. Lest any other class seem to differ from it, it takes the variance of the category's share of BCH's
    /// weights, at the expense of the class's other categories.
    fn add_influence_at_zero(&self, regression: &Regression, place: usize, influence: &mut [f64]) {
        let (classes, categories) = regression.cell_shares.shape();
        for at in (0..self.averages).filter(|&at| self.rows[at].value < simplex::BOUNDARY) {
            let (class, category) = (at / categories, at % categories);
            let size: f64 = regression.cell_shares.row(class).iter().sum();
            if regression.is_sparse[class] {
                continue;
            }
            let mut weights = vec![0.0; classes];
            regression.write_weights(place, &mut weights);
            let share = regression.cell_shares[(class, category)] / size;
            let change = weights[class] * (f64::from(regression.category(place) == category) - share) / size;
            let of_class = class * categories..(class + 1) * categories;
            let probabilities: Vec<f64> = self.rows[of_class.clone()].iter().map(|row| row.value).collect();
            add_scaled(&mut influence[of_class], -change, &probabilities);
            influence[at] += change;
        }
    }
}
