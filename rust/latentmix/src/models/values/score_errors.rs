//! The posterior standard deviations of the factors, where the items that measure them are continuous.
//!
//! Within a class the posterior is normal, and is found by taking in one answer at a time, as Kalman's filter does.
//! That needs no inverse, so a variance may be zero. Over the classes, the spread of their means adds to the variance.

use rayon::prelude::*;

use super::MixtureParameters;
use crate::latent::Equations;
use crate::numeric::vector::{add_scaled, inner};
use crate::{Data, Matrix, Prediction};

/// The rows that one thread takes at a time.
const BATCH: usize = 2048;
/// An answer tells nothing new if those before it leave it less than this share of its variance.
const DETERMINED: f64 = 1e-12;

/// One class. Its *state* is the factors, and then the residuals that covary, which leaves the others independent.
struct Class {
    /// Items × terms, and factors × terms: the means, and their slopes on the covariates.
    item_means: Matrix,
    factor_means: Matrix,
    /// Items × state.
    loadings: Matrix,
    /// The state's covariances before any answer.
    prior: Matrix,
    /// Each item's variance given the state.
    noises: Vec<f64>,
}

/// What a class makes of the answers to some of the items.
struct Filter {
    /// Factors × items: the change in the posterior means per unit of each answer.
    weights: Matrix,
    /// The factors' posterior variances.
    variances: Vec<f64>,
}

impl MixtureParameters {
    /// Rows × factors, for the `data` of one group and the `prediction` of its classes and factor scores.
    pub(super) fn score_errors(&self, group: usize, data: &Data, prediction: &Prediction) -> Matrix {
        let (classes, factors) = (self.shape().classes, self.shape().factors.len());
        if factors == 0 {
            return Matrix::zeros(data.responses().rows(), 0);
        }
        let classes: Vec<Class> = self.equations()[group * classes..][..classes].iter().map(Class::new).collect();
        let of_batch = |rows: &[usize]| variances(&classes, rows, data, prediction);
        let by_pattern = data.patterns.par_chunks(BATCH).map(of_batch).collect::<Vec<_>>().concat();
        data.by_row(factors, |pattern, factor| by_pattern[pattern * factors + factor].sqrt())
    }
}

/// Rows × factors. Neighbouring rows mostly lack the same answers, and then share their filters.
fn variances(classes: &[Class], rows: &[usize], data: &Data, prediction: &Prediction) -> Vec<f64> {
    let (responses, factors) = (data.responses(), prediction.factor_scores.columns());
    let is_missing = |row: usize| responses.values.row(row).iter().map(|value| value.is_nan());
    let mut deviations = vec![0.0; responses.values.columns()];
    let mut found = Vec::with_capacity(rows.len() * factors);
    for alike in rows.chunk_by(|&one, &next| is_missing(one).eq(is_missing(next))) {
        let filters: Vec<Filter> = classes.iter().map(|class| class.filter(responses.values.row(alike[0]))).collect();
        for &row in alike {
            let covariates = responses.covariates.as_ref().map_or(&[][..], |covariates| covariates.row(row));
            let mean = |terms: &[f64]| terms[0] + inner(&terms[1..], covariates);
            let first = found.len();
            found.resize(first + factors, 0.0);
            for ((class, filter), share) in classes.iter().zip(&filters).zip(prediction.posterior.row(row)) {
                for (item, (deviation, answer)) in deviations.iter_mut().zip(responses.values.row(row)).enumerate() {
                    *deviation = if answer.is_nan() { 0.0 } else { answer - mean(class.item_means.row(item)) };
                }
                for (factor, variance) in found[first..].iter_mut().enumerate() {
                    let score = mean(class.factor_means.row(factor)) + inner(filter.weights.row(factor), &deviations);
                    *variance +=
                        share * (filter.variances[factor] + (score - prediction.factor_scores[(row, factor)]).powi(2));
                }
            }
        }
    }
    found
}

impl Class {
    fn new(equations: &Equations) -> Self {
        let (items, factors) = equations.loadings.shape();
        let pairs = &equations.residual_covariances;
        let covarying: Vec<usize> =
            (0..items).filter(|&item| pairs.iter().any(|&(a, b, _)| a == item || b == item)).collect();
        let (size, place) =
            (factors + covarying.len(), |item: usize| factors + covarying.partition_point(|&own| own < item));

        let of_factors = equations.factor_covariances();
        let mut prior = Matrix::from_fn(size, size, |a, b| of_factors.get(a, b).unwrap_or_default());
        let mut loadings =
            Matrix::from_fn(items, size, |item, own| equations.loadings.get(item, own).unwrap_or_default());
        let mut noises = equations.residual_variances.clone();
        for &item in &covarying {
            loadings[(item, place(item))] = 1.0;
            prior[(place(item), place(item))] = std::mem::take(&mut noises[item]);
        }
        pairs.iter().for_each(|&(a, b, covariance)| prior[(place(a), place(b))] = covariance);
        let (item_means, factor_means) = (equations.item_means(), equations.factor_means());
        Self { item_means, factor_means, loadings, prior: prior.mirrored(), noises }
    }

    /// For the rows that have NaN where these answers do.
    fn filter(&self, answers: &[f64]) -> Filter {
        let (factors, size) = (self.factor_means.rows(), self.prior.rows());
        let mut covariances = self.prior.clone();
        let mut gains = Matrix::zeros(answers.len(), size);
        for item in (0..answers.len()).filter(|&item| !answers[item].is_nan()) {
            let loadings = self.loadings.row(item);
            let with_answer = covariances.apply(loadings);
            let variance = inner(loadings, &with_answer) + self.noises[item];
            let scale: f64 = (0..size).map(|own| loadings[own].powi(2) * self.prior[(own, own)]).sum();
            if variance > DETERMINED * scale {
                add_scaled(gains.row_mut(item), variance.recip(), &with_answer);
                (0..size).for_each(|own| add_scaled(covariances.row_mut(own), -gains[(item, own)], &with_answer));
            }
        }

        // An answer's weight is its gain, less what the later answers take back.
        let mut weights = Matrix::zeros(factors, answers.len());
        for factor in 0..factors {
            let mut effect: Vec<f64> = (0..size).map(|own| f64::from(own == factor)).collect();
            for item in (0..answers.len()).rev() {
                weights[(factor, item)] = inner(&effect, gains.row(item));
                add_scaled(&mut effect, -weights[(factor, item)], self.loadings.row(item));
            }
        }
        Filter { weights, variances: (0..factors).map(|factor| covariances[(factor, factor)].max(0.0)).collect() }
    }
}

#[cfg(test)]
mod tests {
    use crate::models::truths::filled;
    use crate::parameters::tests::{model, names};
    use crate::{Data, Parameters, Rows};

    /// A posterior variance is the expected squared error of the posterior mean.
    #[test]
    fn the_errors_are_those_that_the_scores_make() {
        const ROWS: usize = 20_000;
        for text in ["f =~ y1:y3; g =~ y4:y6", "f =~ y1:y3; g =~ y4:y5; h =~ y6; g ~ f + x1; y2 ~~ 0.4*y4; y3 ~ x1"] {
            let mixture = model(text, 2).vary("residuals".parse().unwrap());
            let truth = filled(mixture.table_for(&names(6, usize::from(text.contains("x1")), 2), &[]).unwrap());
            let mut sample = truth.sample(Rows::Random(ROWS), 2).unwrap();
            (0..ROWS).filter(|row| row % 2 == 0).for_each(|row| sample.responses.values[(row, row % 6)] = f64::NAN);
            let found = truth.predict(&Data::new(sample.responses).unwrap()).unwrap();
            for factor in 0..2 {
                let error = |row: usize| sample.latent[(row, factor)] - found.factor_scores[(row, factor)];
                let ratio = |row: usize| (error(row) / found.factor_score_errors[(row, factor)]).powi(2);
                let mean = (0..ROWS).map(ratio).sum::<f64>() / ROWS as f64;
                assert!((mean - 1.0).abs() < 0.045, "{text}: {mean}");
            }
        }
    }
}
