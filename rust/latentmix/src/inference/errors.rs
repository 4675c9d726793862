//! Standard errors and 95% intervals for every row of the parameter table, by the delta method.

use serde::{Deserialize, Serialize};

use statrs::statistics::{OrderStatistics, Statistics};

use crate::error::ensure;
use crate::estimate::simplex;
use crate::models::information::Information;
use crate::models::scores::score_covariance;
use crate::numeric::chi_square_p;
use crate::numeric::vector::inner;
use crate::{Block, Control, Data, Matrix, Parameter, Result, Spec};

const Z_95: f64 = 1.959_963_984_540_054;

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

/// A parameter's standard error and 95% interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    /// The standard error.
    pub se: f64,
    /// The interval's lower end.
    pub lower: f64,
    /// The interval's upper end.
    pub upper: f64,
}

/// A Wald test.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Wald {
    /// The statistic.
    pub chisq: f64,
    /// Its degrees of freedom.
    pub df: usize,
    /// Its p-value.
    pub p: f64,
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
}

/// The values that a kind of parameter can take.
fn range(block: Block) -> (f64, f64) {
    match block {
        Block::ClassProportions | Block::ItemProbabilities | Block::StandardizedResidualVariances => (0.0, 1.0),
        Block::Variances | Block::ResidualVariances | Block::FactorVariances | Block::Alpha | Block::Alpha0 => {
            (0.0, f64::INFINITY)
        }
        Block::FactorCorrelations | Block::ResidualCorrelations => (-1.0, 1.0),
        _ => (f64::NEG_INFINITY, f64::INFINITY),
    }
}

impl Estimate {
    /// The standard deviation and the central 95% of some draws.
    pub(super) fn of_draws(draws: &[f64]) -> Self {
        let mut sorted = statrs::statistics::Data::new(draws.to_vec());
        Self { se: draws.std_dev(), lower: sorted.quantile(0.025), upper: sorted.quantile(0.975) }
    }

    /// The interval is symmetric on a scale with no ends: the logit, the logarithm or Fisher's z.
    ///
    /// Such a scale takes the error to shrink toward the edge of the range, which is false once the estimate is within
    /// its margin of the edge. There the interval starts at the edge, and its other arm is stretched no further.
    fn new(&Parameter { key, value, .. }: &Parameter, se: f64) -> Self {
        let block = key.block;
        let ((low, high), margin) = (range(block), Z_95 * se);
        let (below, above) = (value - low, high - value);
        let is_logarithmic = matches!(block, Block::Alpha | Block::Alpha0);
        if margin > below.min(above) && !is_logarithmic {
            let arm = (std::f64::consts::E - 1.0) * margin;
            let (down, up) = if below < above { (margin, arm) } else { (arm, margin) };
            return Self { se, lower: (value - down).max(low), upper: (value + up).min(high) };
        }
        let end = |margin: f64| match (low.is_finite(), high.is_finite()) {
            (true, true) => low + (high - low) / (1.0 + above / below * (-margin / below - margin / above).exp()),
            (true, false) => (value * (margin / value).exp()).min(f64::MAX),
            _ => value + margin,
        };
        Self { se, lower: end(-margin), upper: end(margin) }
    }
}

impl Estimates {
    /// From `jacobian` (table × coordinates) and its product with the coordinates' covariances, `left`. `withheld`
    /// gives the reason for any row that the model knows to have no error.
    pub(super) fn new(
        table: Vec<Parameter>,
        left: Matrix,
        jacobian: Matrix,
        withheld: impl Fn(usize) -> Option<NoError>,
    ) -> Self {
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
            match withheld(row) {
                _ if is_at_edge => Err(NoError::Boundary),
                Some(reason) => Err(reason),
                // A derived value that does not move depends on fixed ones alone.
                None if is_still && parameter.slot.is_none() => Err(NoError::Fixed),
                None if is_still => Err(NoError::Boundary),
                None if variance > 0.0 && variance.is_finite() => Ok(Estimate::new(parameter, variance.sqrt())),
                None => Err(NoError::Singular),
            }
        };
        Self { errors: table.iter().enumerate().map(error).collect(), table, left, right: jacobian }
    }

    /// The sampling covariance of two rows of the table.
    ///
    /// # Panics
    /// If there are no such rows.
    pub fn covariance(&self, a: usize, b: usize) -> f64 {
        inner(self.left.row(a), self.right.row(b))
    }

    /// Tests that every contrast, a sum of `(row, factor)` terms, is zero. A probability on its boundary takes part
    /// as it stands, and contrasts that cannot vary cost no degree of freedom.
    ///
    /// `None` if a row is infinite or not identified, or if nothing is left to test; the rows' `errors` say which.
    pub fn wald(&self, contrasts: &[Vec<(usize, f64)>]) -> Option<Wald> {
        let is_usable = |row: usize| matches!(self.errors.get(row), Some(Ok(_) | Err(NoError::Boundary)));
        if contrasts.is_empty() || !contrasts.iter().flatten().all(|&(row, _)| is_usable(row)) {
            return None;
        }
        let values: Vec<f64> = contrasts
            .iter()
            .map(|terms| terms.iter().map(|&(row, factor)| factor * self.table[row].value).sum())
            .collect();
        let covariance = Matrix::from_fn(values.len(), values.len(), |a, b| {
            contrasts[a]
                .iter()
                .flat_map(|&(a, f)| contrasts[b].iter().map(move |&(b, g)| f * g * self.covariance(a, b)))
                .sum()
        });
        // A contrast of two boundary probabilities keeps a trace of variance from the rest of its item.
        let has_error = |index: &usize| contrasts[*index].iter().any(|&(row, _)| self.has_variance(row));
        let tested: Vec<usize> = (0..values.len()).filter(has_error).collect();
        let z: Vec<f64> = tested.iter().map(|&index| values[index] / covariance[(index, index)].sqrt()).collect();
        let (variances, axes) = covariance.pick(&tested, &tested).correlations().eigen().filter(|_| !z.is_empty())?;
        let df = variances.partition_point(|&variance| variance > 1e-8);
        let chisq = axes.transpose().apply(&z).iter().zip(&variances[..df]).map(|(z, variance)| z * z / variance).sum();
        Some(Wald { chisq, df, p: chi_square_p(chisq, df as f64)? })
    }

    fn has_variance(&self, row: usize) -> bool {
        self.errors[row].is_ok() || self.covariance(row, row) > simplex::BOUNDARY.powi(2)
    }

    /// Tests that these covariates have no effect on any class's odds.
    pub fn covariate_test(&self, covariates: std::ops::Range<usize>) -> Option<Wald> {
        let tested = |row: &Parameter| {
            row.key.block == Block::ClassCoefficients && row.key.other.is_some_and(|other| covariates.contains(&other))
        };
        self.wald(
            &(0..self.table.len())
                .filter(|&row| tested(&self.table[row]))
                .map(|row| vec![(row, 1.0)])
                .collect::<Vec<_>>(),
        )
    }

    /// Tests that these classes agree in every mean and item probability.
    pub fn equality_test(&self, classes: &[usize]) -> Option<Wald> {
        let rows = |class: usize| {
            let compared = move |Parameter { key, .. }: &Parameter| {
                key.class == Some(class)
                    && (key.block == Block::Means || (key.block == Block::ItemProbabilities && key.other != Some(0)))
            };
            (0..self.table.len()).filter(move |&row| compared(&self.table[row]))
        };
        let (&first, others) = classes.split_first()?;
        self.wald(
            &others
                .iter()
                .flat_map(|&class| rows(class).zip(rows(first)))
                .map(|(a, b)| vec![(a, 1.0), (b, -1.0)])
                .collect::<Vec<_>>(),
        )
    }

    /// Only the rows that `keep` accepts.
    pub(super) fn filtered(self, keep: impl Fn(&Parameter) -> bool) -> Self {
        let rows: Vec<usize> = (0..self.table.len()).filter(|&row| keep(&self.table[row])).collect();
        let (table, errors) = rows.iter().map(|&row| (self.table[row], self.errors[row])).unzip();
        Self { table, errors, left: self.left.pick_rows(&rows), right: self.right.pick_rows(&rows) }
    }
}

/// Standard errors and intervals for a model's estimates, in the order of their table.
///
/// # Errors
/// [`Error::Model`](crate::Error::Model) if the model has no standard errors or too many parameters for them, and for
/// the observed information under sampling weights.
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
    let withheld = withheld(&information, &table, &jacobian);
    Ok(Estimates::new(table, jacobian.times(&covariance), jacobian, |row| withheld[row]))
}

/// For each row of the table, why the shape of the likelihood allows it no error, if so.
pub(super) fn withheld(information: &Information, table: &[Parameter], jacobian: &Matrix) -> Vec<Option<NoError>> {
    let at_edge = information.surface.model.at_edge(&information.surface.point, table);
    let reason = |(row, parameter): (usize, &Parameter)| {
        let is_log_odds = matches!(parameter.key.block, Block::ClassIntercepts | Block::ClassCoefficients);
        if at_edge[row] {
            Some(NoError::Boundary)
        } else if is_log_odds && information.runs_off(jacobian.row(row)) {
            Some(NoError::Infinite)
        } else {
            information.leaves_open(jacobian.row(row)).then_some(NoError::Singular)
        }
    };
    table.iter().enumerate().map(reason).collect()
}
