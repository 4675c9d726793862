//! The likelihood-ratio test of nested models under a survey design, with Rao and Scott's second-order correction.

use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, FisherSnedecor};

use crate::error::ensure;
use crate::models::information::Information;
use crate::models::scores::{sampled_scores, score_covariance};
use crate::numeric::chi_square_p;
use crate::numeric::vector::inner;
use crate::{Control, Data, Error, Fit, Matrix, Result, Spec};

/// With a unit diagonal, an eigenvalue below this is rounding error.
const SINGULAR: f64 = 1e-9;
/// The most scores that are held for each model. Beyond it, rows at even steps show how the models are related.
const MOST_SCORES: usize = 1 << 24;

/// A likelihood ratio as an F statistic.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct RaoScott {
    /// The ratio over its expectation under the null model.
    pub f: f64,
    /// Satterthwaite's degrees of freedom, which are the fewer the more the constraints' design effects differ.
    pub df: f64,
    /// Those times the design's degrees of freedom; `None` without clusters.
    pub denominator_df: Option<f64>,
    /// The p-value.
    pub p: f64,
}

/// Tests a null model against a larger one with the same classes, of which it must be a special case.
/// Each comes with its own data, which have the same rows and design but may differ in covariates and groups.
///
/// The ratio is distributed as Σ λᵢ χ²₁, where λ are the design effects of the constraints. They are all found at the
/// larger model's estimates. [`NestedTest`](crate::NestedTest) takes their sum as a difference between two fits, which
/// few clusters make far too small.
///
/// # Errors
/// As [`standard_errors`](crate::standard_errors), and [`Error::Estimation`] if no constraint can be tested.
pub fn rao_scott_test<S: Spec>(
    (null_spec, null, null_data): (&S, &Fit<S::Parameters>, &Data),
    (larger_spec, larger, data): (&S, &Fit<S::Parameters>, &Data),
    control: &Control,
) -> Result<RaoScott> {
    ensure!(larger.n_parameters > null.n_parameters, Model, "the null model must have fewer parameters");
    let rows = data.counted_rows().count();
    ensure!(null_data.counted_rows().count() == rows, Data, "the two models must be fitted to the same rows");
    let information = Information::new(larger_spec.surface(data, &larger.parameters)?, data, control)?;
    let surface = null_spec.surface(null_data, &null.parameters)?;
    let stride = (rows * larger.n_parameters).div_ceil(MOST_SCORES).max(1);
    let of_larger = sampled_scores(information.scores(), stride, data, control)?;
    let of_null = sampled_scores((&surface, &surface.free()), stride, null_data, control)?;
    let tested = tested_directions(&information.inverse, &of_larger, &of_null).ok_or_else(|| {
        Error::Estimation("the parameters that the larger model adds lie on a boundary, or are not identified".into())
    })?;
    let effects = tested.transpose().sandwich(&score_covariance(&[information.scores()], data, control)?);

    // Parameters on a boundary have no direction. They are taken to have the mean effect of the others.
    let (constraints, directions) = ((larger.n_parameters - null.n_parameters) as f64, effects.rows() as f64);
    let mean = (0..effects.rows()).map(|index| effects[(index, index)]).sum::<f64>() / directions;
    let mean_square = inner(effects.values(), effects.values()) / directions;
    let f = (2.0 * (larger.loglik - null.loglik)).max(0.0) / (constraints * mean);
    let df = constraints * mean * mean / mean_square;
    let denominator_df = data.design().df().map(|of_design| df * of_design as f64);
    let p = match denominator_df {
        Some(denominator) => FisherSnedecor::new(df, denominator).ok().filter(|_| f.is_finite()).map(|law| law.sf(f)),
        None => chi_square_p(f * df, df),
    };
    let p = p.ok_or_else(|| Error::Estimation("the constraints do not vary between the clusters".into()))?;
    Ok(RaoScott { f, df, denominator_df, p })
}

/// The larger model's coordinates × directions of unit information, which together span what the null model cannot do.
///
/// Both models' scores are given for the same rows. Each of the null's is nearly a combination of
/// the larger model's, however either is parameterised, so a regression finds the directions in which the null moves.
fn tested_directions(inverse_information: &Matrix, of_larger: &Matrix, of_null: &Matrix) -> Option<Matrix> {
    let larger_axes = roots(inverse_information)?.0;
    let null_axes = roots(&of_null.cross(of_null))?.1;
    let count = larger_axes.columns().checked_sub(null_axes.columns()).filter(|&count| count > 0)?;

    let precision = roots(&larger_axes.transpose().sandwich(&of_larger.cross(of_larger)))?.1;
    let shared = larger_axes.cross(&of_larger.cross(of_null)).times(&null_axes);
    let null_moves = precision.times(&precision.cross(&shared));
    let (_, axes) = null_moves.times(&null_moves.transpose()).eigen()?;
    let first = axes.columns() - count;
    Some(larger_axes.times(&Matrix::from_fn(axes.rows(), count, |row, column| axes[(row, first + column)])))
}

/// R and Q with a column for each unit of a covariance matrix's rank, such that R R′ is it and Q Q′ is an inverse of it.
fn roots(matrix: &Matrix) -> Option<(Matrix, Matrix)> {
    if matrix.rows() == 0 {
        return Some(Default::default());
    }
    let unit = |index: usize| if matrix[(index, index)] > 0.0 { matrix[(index, index)].sqrt() } else { 1.0 };
    let (values, vectors) = matrix.map(|a, b, value| value / (unit(a) * unit(b))).eigen()?;
    let rank = values.partition_point(|&value| value > SINGULAR);
    let raised = |power: i32| {
        Matrix::from_fn(matrix.rows(), rank, |row, axis| {
            vectors[(row, axis)] * (unit(row) * values[axis].sqrt()).powi(power)
        })
    };
    Some((raised(1), raised(-1)))
}
