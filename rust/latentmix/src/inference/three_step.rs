//! Relates classes to other variables after the fit, correcting for the errors of assigning rows to classes.

use serde::{Deserialize, Serialize};

use super::errors::{Estimates, Estimator, standard_errors};
use super::{Classification, bch};
use crate::error::ensure;
use crate::numeric::argmax;
use crate::{
    Block, Data, Error, Key, MISSING, Matrix, Mixture, ParameterTable, Parameters, Responses, Result, Search,
    Selection, Shape, Slot, Spec,
};

/// How errors of assignment are allowed for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Correction {
    /// Vermunt's ML method: the assigned class is an item whose errors are known (Mplus's R3STEP and DU3STEP).
    Ml,
    /// Bolck, Croon and Hagenaars's weights. It assumes nothing of an outcome's distribution.
    #[default]
    Bch,
    /// None: the assigned class is taken as true, which understates every effect.
    Naive,
}

/// What the classes are related to, with a value for each input row. Rows that lack it are left out.
#[derive(Clone, Copy, Debug)]
pub enum Auxiliary<'a> {
    /// Predictors of class membership, as rows × covariates.
    Covariates(&'a Matrix),
    /// A continuous outcome.
    Continuous(&'a [f64]),
    /// A categorical outcome's codes, and its number of categories.
    Categorical(&'a [u8], usize),
}

/// The class regression's coefficients, or the outcome's mean or probabilities in each class; and the sample size.
///
/// The errors are robust ones that take the first step's estimates as known.
///
/// # Errors
/// [`Error::Estimation`] if the classes are too poorly separated, and [`Error::Model`] if there is only one.
pub fn three_step(
    parameters: &impl Parameters,
    data: &Data,
    auxiliary: Auxiliary,
    correction: Correction,
    search: &Search,
) -> Result<(Estimates, f64)> {
    let posterior = parameters.predict(data)?.posterior;
    let (rows, classes) = posterior.shape();
    ensure!(classes > 1, Model, "the three-step methods need two or more latent classes");
    let classification = Classification::of_posterior(&posterior, data);
    ensure!(
        classification.counts.iter().all(|&count| count > 0.0),
        Estimation,
        "a class is no row's likeliest, so errors of assignment cannot be corrected"
    );
    let errors = if correction == Correction::Naive { Matrix::identity(classes) } else { classification.probabilities };

    let (given, known): (usize, Box<dyn Fn(usize) -> bool>) = match auxiliary {
        Auxiliary::Covariates(matrix) => {
            (matrix.rows(), Box::new(|row| matrix.row(row).iter().all(|value| !value.is_nan())))
        }
        Auxiliary::Continuous(values) => (values.len(), Box::new(|row| !values[row].is_nan())),
        Auxiliary::Categorical(codes, _) => (codes.len(), Box::new(|row| codes[row] != MISSING)),
    };
    ensure!(given == rows, Data, "the variable has {given} rows, and the data {rows}");
    let assigned = |row: usize| argmax(posterior.row(row).iter().copied()) as u8;
    let mut responses = Responses {
        categories: vec![classes],
        codes: (0..rows).map(assigned).collect(),
        values: Matrix::zeros(rows, 0),
        weights: data.responses().weights.clone(),
        ..Responses::default()
    };
    match auxiliary {
        Auxiliary::Covariates(matrix) => responses.covariates = Some(matrix.clone()),
        Auxiliary::Continuous(values) => responses.values = Matrix::new(rows, 1, values.to_vec())?,
        Auxiliary::Categorical(codes, count) => {
            responses.categories.push(count);
            responses.codes = (0..rows).flat_map(|row| [assigned(row), codes[row]]).collect();
        }
    }
    let kept: Vec<usize> = data.used_rows().map(|(row, ..)| row).filter(|&row| known(row)).collect();
    let third = Data::new(responses.pick(&kept))?;
    third.check_for(classes, classes)?;
    let estimates = match correction {
        Correction::Ml => by_likelihood(&third, &errors, search)?,
        _ => bch::estimate(
            &third,
            &errors
                .inverse()
                .ok_or_else(|| Error::Estimation("the classes are too poorly separated to correct".into()))?,
        )?,
    };
    Ok((estimates, third.n()))
}

/// Fits a latent class model whose first item is the assigned class, with its probabilities fixed at the `errors`.
fn by_likelihood(third: &Data, errors: &Matrix, search: &Search) -> Result<Estimates> {
    let vary = if third.scales.is_empty() { Selection::default() } else { Selection::parse("variances")? };
    let free = Mixture::new(errors.rows()).vary(vary).table(third)?;
    let fix_errors = |&(key, slot): &(Key, Slot)| match (key.block, key.item, key.class.zip(key.other)) {
        (Block::ItemProbabilities, Some(0), Some(cell)) => (key, Slot::Fixed(errors[cell])),
        _ => (key, slot),
    };
    let shape = Shape { numbered_classes: true, ..free.shape().clone() };
    let table = ParameterTable::from_sound_rows(shape, free.rows().iter().map(fix_errors).collect());

    // From classes that are all alike, the first step takes each row's assigned class at its word.
    let alike =
        Mixture::new(1).estimate(third, &search.inner(1, 0), &[], None)?.parameters.reordered(&vec![0; errors.rows()]);
    let fit = table.estimate(third, &search.inner(1, 0), &[alike], None)?;
    ensure!(!fit.collapsed, Estimation, "the outcome's variance collapsed within a class; BCH does not model it");
    let is_of_interest = |key: &Key| {
        matches!(key.block, Block::ClassIntercepts | Block::ClassCoefficients)
            || (key.item == Some(1) && key.block != Block::Variances)
    };
    let estimates = standard_errors(&table, &fit.parameters, third, Estimator::Robust, &search.control)?;
    let mut estimates = estimates.filtered(|row| is_of_interest(&row.key));
    estimates.table.iter_mut().for_each(|row| row.key.item = row.key.item.map(|_| 0));
    Ok(estimates)
}
