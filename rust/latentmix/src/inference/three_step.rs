//! Relates classes to other variables after the fit, correcting for the errors of assigning rows to classes.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::errors::{Estimates, Estimator, at_surface};
use super::{Classification, bch};
use crate::error::ensure;
use crate::estimate::{Effort, Model, Step, maximize};
use crate::models::{LcaModel, Scored, Separation};
use crate::numeric::argmax;
use crate::numeric::random::Stream;
use crate::{
    Block, Categorical, Covariance, Data, Error, Gaussian, Items, Lca, LcaParameters, MISSING, Matrix, Parameter,
    Parameters, Responses, Result, Search, Sharing, Spread, Surface,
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
pub fn three_step(
    parameters: &impl Parameters,
    data: &Data,
    auxiliary: Auxiliary,
    correction: Correction,
    search: &Search,
) -> Result<(Estimates, f64)> {
    let posterior = parameters.predict(data)?.posterior;
    let (rows, classes) = posterior.shape();
    ensure!(classes > 1 && data.groups.is_empty(), Model, "the three-step methods need two or more latent classes");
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
    let model = LcaModel::new(
        &Lca { classes, covariance: Covariance { variances: Sharing::Varying, covariances: None } },
        &third,
    )?;
    let estimates = match correction {
        Correction::Ml => by_likelihood(model, &third, &errors, parameters.class_proportions(), search)?,
        _ => bch::estimate(
            &third,
            &errors
                .inverse()
                .ok_or_else(|| Error::Estimation("the classes are too poorly separated to correct".into()))?,
        )?,
    };
    Ok((estimates, third.n()))
}

/// A latent class model whose first item's probabilities are held.
struct Held<'a> {
    model: LcaModel<'a>,
    start: Vec<f64>,
    held: Vec<Range<usize>>,
}

impl Model for Held<'_> {
    fn start(&self, _: usize, _: &mut Stream) -> Vec<f64> {
        self.start.clone()
    }

    fn improve(&self, point: &[f64], step: &mut Step) -> f64 {
        let objective = self.model.improve(point, step);
        self.held
            .iter()
            .cloned()
            .flatten()
            .for_each(|index| (step.next[index], step.gradient[index]) = (point[index], 0.0));
        objective
    }

    fn project(&self, point: &mut [f64]) {
        self.model.project(point);
    }

    fn collapse(&self, point: &[f64]) -> Option<String> {
        self.model.collapse(point)
    }
}

impl Scored for Held<'_> {
    fn table(&self, point: &[f64]) -> Vec<Parameter> {
        self.model.table(point)
    }

    fn free(&self, point: &[f64]) -> Vec<bool> {
        let mut free = self.model.free(point);
        self.held.iter().for_each(|range| free[range.clone()].fill(false));
        free
    }

    fn separation(&self, point: &[f64]) -> Separation {
        self.model.separation(point)
    }

    fn stats(&self, point: &[f64]) -> usize {
        self.model.stats(point)
    }

    fn row_stats(&self, point: &[f64], tiles: std::ops::Range<usize>) -> Vec<f64> {
        self.model.row_stats(point, tiles)
    }

    fn step_from(&self, point: &[f64], stats: &[f64], step: &mut Step) {
        self.model.step_from(point, stats, step);
    }
}

fn by_likelihood(
    model: LcaModel,
    third: &Data,
    errors: &Matrix,
    proportions: Vec<f64>,
    search: &Search,
) -> Result<Estimates> {
    let (classes, cells) = (errors.rows(), model.items.cells);
    let probabilities = Matrix::from_fn(classes, cells, |class, cell| {
        if cell < classes { errors[(class, cell)] } else { ((cells - classes) as f64).recip() }
    });
    let means = Matrix::from_fn(classes, third.scales.len(), |_, item| third.scales[item].centre);
    let continuous =
        Gaussian { spread: Spread::Variances(means.map(|_, item, _| third.scales[item].spread.powi(2))), means };
    let items =
        Items { categorical: Categorical { categories: third.categories().to_vec(), probabilities }, continuous };
    let start = model.pack(&LcaParameters { membership: proportions.into(), items })?;
    let held =
        (0..classes).map(|class| model.membership.len() + class * cells).map(|first| first..first + classes).collect();
    let model = Held { model, start, held };
    let optimum = maximize(&model, &[], Effort::SINGLE, &search.inner(1, 0))?;
    ensure!(
        optimum.degeneracy.is_none(),
        Estimation,
        "the outcome's variance collapsed within a class; BCH does not model it"
    );
    let estimates = at_surface(
        Surface { model: Box::new(model), point: optimum.point },
        third,
        Estimator::Robust,
        &search.control,
    )?;
    let mut estimates = estimates.filtered(|row| {
        matches!(row.block, Block::ClassIntercepts | Block::ClassCoefficients)
            || (row.item == Some(1) && row.block != Block::Variances)
    });
    estimates.table.iter_mut().for_each(|row| row.item = row.item.map(|_| 0));
    Ok(estimates)
}
