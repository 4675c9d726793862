//! Standard errors and 95% intervals for every row of the parameter table, by the delta method.

use serde::{Deserialize, Serialize};

use super::intervals::{Estimate, Reference};
use super::joint::{Effect, Joint, Uncertainty};
use crate::error::ensure;
use crate::estimate::simplex;
use crate::models::information::Information;
use crate::models::scores::score_covariance;
use crate::numeric::pick;
use crate::numeric::vector::inner;
use crate::{Block, Control, Data, Matrix, Parameter, Result, Spec};

/// How the estimates' covariance matrix is found.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Estimator {
    /// The sandwich H⁻¹ S′S H⁻¹, which is Mplus's MLR.
    #[default]
    Robust,
    /// The inverse of the observed information.
    Observed,
}

/// Why a parameter has no standard error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NoError {
    /// The model fixes it.
    Fixed,
    /// It lies on the edge of its range.
    Boundary,
    /// The information matrix is singular in a direction that moves it.
    Singular,
    /// The likelihood is highest where it is infinite; its value is only where the search stopped.
    Infinite,
}

/// A parameter table with its uncertainty.
#[derive(Clone, Debug)]
pub struct Estimates {
    /// The parameters.
    pub table: Vec<Parameter>,
    /// For each, its error or the reason that it has none.
    pub errors: Vec<std::result::Result<Estimate, NoError>>,
    /// The covariance of rows a and b of the table is the inner product of row a of this and row b of the next.
    left: Matrix,
    right: Matrix,
    /// As in [`Withheld`].
    unbounded: Matrix,
    /// Rows of the table × resamples, if the errors are the bootstrap's.
    draws: Option<Matrix>,
    reference: Reference,
}

/// The rows of a table to which the shape of the likelihood allows no error.
pub(super) struct Withheld {
    /// For each row, the reason, if so.
    pub reasons: Vec<Option<NoError>>,
    /// Rows × directions: how the rows move along each direction in which some are on their way to infinity. Two
    /// infinite rows that move together have a finite difference.
    pub unbounded: Matrix,
}

impl Withheld {
    /// None of this many rows.
    pub fn none(rows: usize) -> Self {
        Self { reasons: vec![None; rows], unbounded: Matrix::zeros(rows, 0) }
    }

    /// From a model's information, and the `jacobian` of its table by the free coordinates.
    pub fn new(information: &Information, table: &[Parameter], jacobian: &Matrix) -> Self {
        let (model, point) = (&information.surface.model, &information.surface.point);
        let at_edge = model.at_edge(point, table);
        let reason = |(row, parameter): (usize, &Parameter)| {
            if at_edge[row] {
                Some(NoError::Boundary)
            } else if parameter.key.block.is_log_odds() && information.runs_off(jacobian.row(row)) {
                Some(NoError::Infinite)
            } else {
                information.leaves_open(jacobian.row(row)).then_some(NoError::Singular)
            }
        };
        let reasons: Vec<_> = table.iter().enumerate().map(reason).collect();
        let has_infinite = reasons.contains(&Some(NoError::Infinite));
        let directions = if has_infinite { model.separation(point).directions } else { Vec::new() };
        let directions: Vec<Vec<f64>> = directions.iter().map(|whole| pick(whole, &information.free)).collect();
        let unbounded =
            Matrix::from_fn(table.len(), directions.len(), |row, along| inner(jacobian.row(row), &directions[along]));
        Self { reasons, unbounded }
    }
}

impl Estimates {
    /// From `jacobian` (table × coordinates) and its product with the coordinates' covariances, `left`. Intervals and
    /// tests use the design's degrees of freedom, if it has any.
    pub(super) fn new(
        table: Vec<Parameter>,
        left: Matrix,
        jacobian: Matrix,
        withheld: Withheld,
        design_df: Option<usize>,
    ) -> Self {
        let reference = Reference { df: design_df };
        let critical_value = reference.critical_value();
        let error = |(row, parameter): (usize, &Parameter)| {
            if parameter.slot.is_some_and(|slot| slot.fixed().is_some()) {
                return Err(NoError::Fixed);
            }
            let is_still = jacobian.row(row).iter().all(|&slope| slope == 0.0);
            let is_at_edge = match parameter.key.block {
                Block::ClassProportions | Block::ItemProbabilities => {
                    parameter.value.min(1.0 - parameter.value) < simplex::BOUNDARY
                }
                Block::FactorCorrelations | Block::ResidualCorrelations => parameter.value.abs() > 0.999,
                Block::Alpha | Block::Alpha0 => is_still,
                _ => false,
            };
            let variance = inner(left.row(row), jacobian.row(row));
            match withheld.reasons[row] {
                _ if is_at_edge => Err(NoError::Boundary),
                Some(reason) => Err(reason),
                // A derived value that does not move depends on fixed ones alone.
                None if is_still && parameter.slot.is_none() => Err(NoError::Fixed),
                None if is_still => Err(NoError::Boundary),
                None if variance > 0.0 && variance.is_finite() => {
                    Ok(Estimate::new(parameter, variance.sqrt(), critical_value))
                }
                None => Err(NoError::Singular),
            }
        };
        let errors = table.iter().enumerate().map(error).collect();
        Self { errors, table, left, right: jacobian, unbounded: withheld.unbounded, draws: None, reference }
    }

    /// From the table's values in bootstrap resamples, as rows × resamples. The intervals are percentile ones.
    pub(super) fn of_draws(table: Vec<Parameter>, draws: Matrix, withheld: Withheld, design_df: Option<usize>) -> Self {
        let count = draws.columns() as f64;
        let means: Vec<f64> = (0..draws.rows()).map(|row| draws.row(row).iter().sum::<f64>() / count).collect();
        let deviations = draws.map(|row, _, value| match value - means[row] {
            rounding if rounding.abs() <= 1e-13 * value.abs() => 0.0,
            deviation => deviation / (count - 1.0).sqrt(),
        });
        let mut estimates = Self::new(table, deviations.clone(), deviations, withheld, design_df);
        for (row, error) in estimates.errors.iter_mut().enumerate() {
            *error = error.map(|_| estimates.reference.of_draws(draws.row(row)));
        }
        Self { draws: Some(draws), ..estimates }
    }

    /// The sampling covariance of two rows of the table.
    ///
    /// # Panics
    /// If there are no such rows.
    pub fn covariance(&self, a: usize, b: usize) -> f64 {
        inner(self.left.row(a), self.right.row(b))
    }

    /// Under clustered sampling, the degrees of freedom of the t distribution that intervals and p-values then use.
    pub fn design_df(&self) -> Option<usize> {
        self.reference.df
    }

    /// The two-sided p-value of a row against zero; `None` if it has no error, or there is no such row.
    pub fn p_value(&self, row: usize) -> Option<f64> {
        let estimate = self.errors.get(row)?.ok()?;
        Some(self.reference.p_value(self.table[row].value / estimate.se))
    }

    /// A sum of `(row, factor)` terms, such as the difference of two rows, with a symmetric or percentile interval.
    ///
    /// # Panics
    /// If there are no such rows.
    pub fn effect(&self, terms: &[(usize, f64)]) -> Effect {
        let rows: Vec<usize> = terms.iter().map(|&(row, _)| row).collect();
        let renumbered: Vec<(usize, f64)> = terms.iter().map(|&(_, factor)| factor).enumerate().collect();
        self.joint(&rows).effect(&renumbered)
    }

    /// Some rows alone, with all that is known of their sampling distribution.
    pub(super) fn joint(&self, rows: &[usize]) -> Joint {
        let uncertainty = Uncertainty {
            reasons: rows.iter().map(|&row| self.errors[row].err()).collect(),
            covariance: self.left.pick_rows(rows).times(&self.right.pick_rows(rows).transpose()),
            unbounded: self.unbounded.pick_rows(rows),
            draws: self.draws.as_ref().map(|draws| draws.pick_rows(rows)),
            reference: self.reference,
        };
        Joint { values: rows.iter().map(|&row| self.table[row].value).collect(), uncertainty: Some(uncertainty) }
    }
}

/// Standard errors and intervals for a model's estimates, in the order of their table.
///
/// # Errors
/// [`Error::Model`](crate::Error::Model) if the model has no standard errors or too many parameters for them, and for
/// the observed information under sampling weights, clusters or strata.
pub fn standard_errors<S: Spec>(
    spec: &S,
    parameters: &S::Parameters,
    data: &Data,
    estimator: Estimator,
    control: &Control,
) -> Result<Estimates> {
    let surface = spec.surface(data, parameters)?;
    ensure!(
        estimator == Estimator::Robust || !data.design().is_complex(),
        Model,
        "errors from the observed information do not hold under sampling weights, clusters or strata; \
         use robust or bootstrap errors"
    );
    let information = Information::new(surface, data, control)?;
    let covariance = match estimator {
        Estimator::Observed => information.inverse.clone(),
        Estimator::Robust => information.inverse.sandwich(&score_covariance(&[information.scores()], data, control)?),
    };
    let (table, jacobian) =
        (information.surface.model.table(&information.surface.point), information.jacobian(data, control)?);
    let withheld = Withheld::new(&information, &table, &jacobian);
    Ok(Estimates::new(table, jacobian.times(&covariance), jacobian, withheld, data.design().df()))
}
