//! The BCH estimator: each row counts in every class, with the weights that undo the errors of assignment.
//!
//! Some weights are negative, so these are estimating equations and not a likelihood for the shared driver.

use super::errors::Estimates;
use crate::numeric::vector::{add_scaled, inner, normalize};
use crate::{Block, Data, Error, Matrix, Parameter, Result};

/// `third` has the assigned class as its first item, and covariates or one outcome. `weights` is assigned × true.
pub(super) fn estimate(third: &Data, weights: &Matrix) -> Result<Estimates> {
    let (responses, classes) = (third.responses(), weights.rows());
    let in_class = |row: usize| weights.row(usize::from(responses.codes(row)[0]));
    if let Some(covariates) = &responses.covariates {
        return regress(third, covariates, classes, &in_class);
    }
    let categories = responses.categories.get(1).copied();
    let outcome = |row: usize, index: usize| {
        if categories.is_some() {
            f64::from(usize::from(responses.codes(row)[1]) == index)
        } else {
            responses.values[(row, 0)]
        }
    };
    let (mut sizes, mut means) = (vec![0.0; classes], Matrix::zeros(categories.unwrap_or(1), classes));
    for (row, _, weight) in third.used_rows() {
        add_scaled(&mut sizes, weight, in_class(row));
        (0..means.rows())
            .for_each(|index| add_scaled(means.row_mut(index), weight * outcome(row, index), in_class(row)));
    }
    let means = means.map(|_, class, sum| sum / sizes[class]).transpose();
    let influence = |row: usize| {
        means.map(|class, index, mean| in_class(row)[class] * (outcome(row, index) - mean) / sizes[class]).into_values()
    };
    let parameter = |(at, &value): (usize, &f64)| match categories {
        Some(count) => Block::ItemProbabilities.in_class(at / count).of_item(0).with(at % count).at(value),
        None => Block::Means.in_class(at).of_item(0).at(value),
    };
    let table: Vec<Parameter> = means.values().iter().enumerate().map(parameter).collect();
    let count = table.len();
    Ok(Estimates::new(table, outer_products(third, count, influence), Matrix::identity(count), |_| None))
}

/// Σ over rows of the weighted outer products of a vector.
fn outer_products(data: &Data, len: usize, vector: impl Fn(usize) -> Vec<f64>) -> Matrix {
    data.design().covariance_of_totals(len, vector)
}

/// A multinomial regression against the first class, by Newton's method on standardised covariates.
fn regress<'a>(
    third: &Data,
    covariates: &Matrix,
    classes: usize,
    in_class: &dyn Fn(usize) -> &'a [f64],
) -> Result<Estimates> {
    let (scales, terms) = (&third.covariate_scales, 1 + covariates.columns());
    let design = Matrix::from_fn(covariates.rows(), terms, |row, term| {
        if term == 0 { 1.0 } else { scales[term - 1].apply(covariates[(row, term - 1)]) }
    });
    let len = (classes - 1) * terms;
    let priors = |logits: &[f64], row: usize| {
        let mut priors: Vec<f64> = std::iter::once(1.0)
            .chain(logits.chunks(terms).map(|slopes| inner(slopes, design.row(row)).exp()))
            .collect();
        normalize(&mut priors);
        priors
    };
    let score = |priors: &[f64], row: usize| -> Vec<f64> {
        (0..len)
            .map(|at| (in_class(row)[1 + at / terms] - priors[1 + at / terms]) * design[(row, at % terms)])
            .collect()
    };
    let mut logits = vec![0.0; len];
    for _ in 0..100 {
        let (mut change, mut information) = (vec![0.0; len], Matrix::zeros(len, len));
        for (row, _, weight) in third.used_rows() {
            let priors = priors(&logits, row);
            add_scaled(&mut change, weight, &score(&priors, row));
            for (a, b) in crate::numeric::lower(len) {
                let (k, l) = (1 + a / terms, 1 + b / terms);
                information[(a, b)] += weight
                    * priors[k]
                    * (f64::from(k == l) - priors[l])
                    * design[(row, a % terms)]
                    * design[(row, b % terms)];
            }
        }
        let Some(factor) = information.cholesky() else { break };
        factor.solve(&mut change);
        let largest = change.iter().fold(0.0, |top: f64, value| top.max(value.abs()));
        add_scaled(&mut logits, largest.max(1.0).recip(), &change);
        if largest < 1e-9 {
            let to_original = Matrix::from_fn(len, len, |a, b| match (a % terms, b % terms) {
                _ if a / terms != b / terms => 0.0,
                (0, 0) => 1.0,
                (0, term) => scales[term - 1].apply(0.0),
                (term, other) => f64::from(term == other) / scales[term - 1].spread,
            });
            let parameter = |(at, value): (usize, f64)| match at % terms {
                0 => Block::ClassIntercepts.in_class(1 + at / terms).at(value),
                term => Block::ClassCoefficients.in_class(1 + at / terms).with(term - 1).at(value),
            };
            let table = to_original.apply(&logits).into_iter().enumerate().map(parameter).collect();
            let covariance =
                factor.inverse().sandwich(&outer_products(third, len, |row| score(&priors(&logits, row), row)));
            return Ok(Estimates::new(table, to_original.times(&covariance), to_original, |_| None));
        }
    }
    Err(Error::Estimation(
        "BCH's regression has no finite solution, as happens with weakly separated classes; the ML method may have one"
            .into(),
    ))
}
