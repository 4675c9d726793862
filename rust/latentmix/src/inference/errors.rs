//! Standard errors and 95% intervals for every row of the parameter table, by the delta method.

use serde::{Deserialize, Serialize};

use statrs::statistics::{OrderStatistics, Statistics};

use super::information::{Information, differences, score_products};
use crate::models::{chi_square_p, simplex};
use crate::numeric::vector::inner;
use crate::{Block, Control, Data, Matrix, Parameter, Result, Spec, Surface};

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

fn is_probability(block: Block) -> bool {
    matches!(block, Block::ClassProportions | Block::ItemProbabilities | Block::StandardizedResidualVariances)
}

fn is_positive(block: Block) -> bool {
    matches!(block, Block::Variances | Block::ResidualVariances | Block::FactorVariances | Block::Alpha | Block::Alpha0)
}

impl Estimate {
    /// The standard deviation and the central 95% of some draws.
    pub(super) fn of_draws(draws: &[f64]) -> Self {
        let mut sorted = statrs::statistics::Data::new(draws.to_vec());
        Self { se: draws.std_dev(), lower: sorted.quantile(0.025), upper: sorted.quantile(0.975) }
    }

    /// The interval is symmetric on a scale with no ends: the logit, the logarithm or Fisher's z.
    fn new(&Parameter { block, value, .. }: &Parameter, se: f64) -> Self {
        let end = |margin: f64| match block {
            _ if is_probability(block) && value > 0.0 && value < 1.0 => {
                (1.0 + (1.0 - value) / value * (-margin / (value * (1.0 - value))).exp()).recip()
            }
            _ if is_positive(block) => (value * (margin / value).exp()).min(f64::MAX),
            Block::FactorCorrelations => (value.atanh() + margin / (1.0 - value * value)).tanh(),
            _ => value + margin,
        };
        Self { se, lower: end(-Z_95 * se), upper: end(Z_95 * se) }
    }
}

impl Estimates {
    /// From `jacobian` (table × coordinates) and its product with the coordinates' covariances, `left`.
    pub(super) fn new(table: Vec<Parameter>, left: Matrix, jacobian: Matrix, singular: impl Fn(usize) -> bool) -> Self {
        let se = |row: usize| inner(left.row(row), jacobian.row(row)).max(0.0).sqrt();
        // What rounding leaves of a derivative that is zero.
        let still = |row: usize| jacobian.row(row).iter().all(|slope| slope.abs() <= 1e-7 * table[row].value.abs());
        let floored: Vec<&Parameter> = (0..table.len())
            .filter(|&row| table[row].block == Block::ResidualVariances && still(row))
            .map(|row| &table[row])
            .collect();
        let error = |(row, parameter): (usize, &Parameter)| {
            let at_edge = match parameter.block {
                Block::ClassProportions if still(row) => false,
                Block::ClassProportions | Block::ItemProbabilities => {
                    parameter.value.min(1.0 - parameter.value) < simplex::BOUNDARY
                }
                Block::FactorCorrelations => parameter.value.abs() > 0.999,
                Block::StandardizedLoadings | Block::StandardizedResidualVariances => {
                    floored.iter().any(|floor| (floor.class, floor.item) == (parameter.class, parameter.item))
                }
                block => is_positive(block) && still(row),
            };
            match () {
                () if at_edge => Err(NoError::Boundary),
                () if still(row) => Err(NoError::Fixed),
                () if singular(row) || !se(row).is_finite() => Err(NoError::Singular),
                () => Ok(Estimate::new(parameter, se(row))),
            }
        };
        Self { errors: table.iter().enumerate().map(error).collect(), table, left, right: jacobian }
    }

    /// The sampling covariance of two rows of the table.
    pub fn covariance(&self, a: usize, b: usize) -> f64 {
        inner(self.left.row(a), self.right.row(b))
    }

    /// Tests that every contrast, a sum of `(row, factor)` terms, is zero. `None` if a row has no error.
    pub fn wald(&self, contrasts: &[Vec<(usize, f64)>]) -> Option<Wald> {
        contrasts
            .iter()
            .flatten()
            .all(|(row, _)| self.errors.get(*row).is_some_and(|error| error.is_ok()))
            .then_some(())?;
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
        let mut solved = values.clone();
        covariance.cholesky()?.solve(&mut solved);
        let chisq = inner(&values, &solved);
        Some(Wald { chisq, df: values.len(), p: chi_square_p(chisq, values.len() as f64)? })
    }

    /// Tests that these covariates have no effect on any class's odds.
    pub fn covariate_test(&self, covariates: std::ops::Range<usize>) -> Option<Wald> {
        let tested = |row: &Parameter| {
            row.block == Block::ClassCoefficients && row.other.is_some_and(|other| covariates.contains(&other))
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
            let compared = move |row: &Parameter| {
                row.class == Some(class)
                    && (row.block == Block::Means || (row.block == Block::ItemProbabilities && row.other != Some(0)))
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
pub fn standard_errors<S: Spec>(
    spec: &S,
    parameters: &S::Parameters,
    data: &Data,
    estimator: Estimator,
    control: &Control,
) -> Result<Estimates> {
    at_surface(spec.surface(data, parameters)?, data, estimator, control)
}

pub(super) fn at_surface(surface: Surface, data: &Data, estimator: Estimator, control: &Control) -> Result<Estimates> {
    let information = Information::new(surface, data, control)?;
    let covariance = match estimator {
        Estimator::Observed => information.inverse.clone(),
        Estimator::Robust => information.inverse.sandwich(&score_products(&[&information], data, control)?),
    };
    let Information { surface: Surface { model, point }, free, .. } = &information;
    let jacobian = differences(point, free, control, |point| model.table(point).iter().map(|row| row.value).collect())?
        .transpose();
    let singular: Vec<bool> = (0..jacobian.rows()).map(|row| information.leaves_open(jacobian.row(row))).collect();
    Ok(Estimates::new(model.table(point), jacobian.times(&covariance), jacobian, |row| singular[row]))
}
