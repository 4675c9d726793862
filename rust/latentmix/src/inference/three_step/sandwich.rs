//! A third step's errors, from the stacked estimating equations of all three steps.
//!
//! A row moves the third step's equations directly, through the errors of assignment, and through the first step's
//! estimates, which move those. The sum is the row's influence, whose covariance the survey design gives.

use super::first_step::FirstStep;
use super::newton::Maximum;
use super::regression::Regression;
use super::table::Table;
use crate::inference::errors::Withheld;
use crate::numeric::vector::{add_scaled, inner};
use crate::{Control, Data, Estimates, Matrix, NoError, Result};

/// A row of the table is undetermined if more than this share of its squared derivatives lies along flat directions.
const UNDETERMINED: f64 = 1e-6;
/// A climb never moves along a ridge. So a flat direction along which it has come this far leads to infinity.
const TRAVELLED: f64 = 0.05;

/// How the first two steps' sampling errors reach the third step's equations.
struct Carried {
    /// The third step's equations × the second step's: how the former move with the totals of the latter.
    from_second: Matrix,
    /// Input rows × the third step's equations: how far a unit of a row's weight moves them through the first step.
    from_first: Matrix,
    /// Whether a row of the table depends on what the first step does not identify.
    is_open: Vec<bool>,
}

/// The estimates with their errors. With `first`, which holds the first step and the derivatives of the second
/// step's equations by its coordinates, they allow for both of those steps.
pub(super) fn estimates(
    regression: &Regression,
    maximum: &Maximum,
    first: Option<(&FirstStep, Matrix)>,
    data: &Data,
    control: &Control,
) -> Result<Estimates> {
    let table = Table::new(regression, &maximum.point);
    let jacobian = table.jacobian();
    let by_equations = jacobian.times(&maximum.inverse);
    let carried = match first.zip(regression.errors) {
        Some(((first, derivatives), errors)) => {
            let from_second = errors.through_equations(&regression.sensitivity(&maximum.point, errors));
            let by_coordinates = from_second.times(&derivatives);
            let of_table = by_equations.times(&by_coordinates);
            let is_open = (0..table.rows.len()).map(|row| first.leaves_open(of_table.row(row))).collect();
            Some(Carried { from_second, from_first: first.influence(&by_coordinates, control)?, is_open })
        }
        None => None,
    };
    let covariance = covariance(regression, &maximum.point, &table, carried.as_ref(), data);

    let mut withheld = withheld(&jacobian, maximum);
    for (row, reason) in withheld.reasons.iter_mut().enumerate() {
        // Log odds are against the first class.
        let against_sparse = regression.outcome.is_none() && regression.is_sparse[0];
        let is_sparse = against_sparse || table.rows[row].key.class.is_some_and(|class| regression.is_sparse[class]);
        if is_sparse || carried.as_ref().is_some_and(|carried| carried.is_open[row]) {
            reason.get_or_insert(NoError::Singular);
        }
    }
    let whole =
        Matrix::from_fn(table.rows.len(), covariance.rows(), |row, column| match column.checked_sub(regression.len) {
            None => by_equations[(row, column)],
            Some(average) => f64::from(average == row),
        });
    Ok(Estimates::new(table.rows, whole.times(&covariance), whole, withheld, data.design().df()))
}

/// The covariance of the third step's equations, and then of the table's averages at fixed coefficients.
fn covariance(regression: &Regression, point: &[f64], table: &Table, carried: Option<&Carried>, data: &Data) -> Matrix {
    let (rows, len) = (regression.rows, regression.len);
    let mut places = vec![None; data.responses().rows()];
    rows.retained.iter().enumerate().for_each(|(place, &(row, _))| places[row] = Some(place));
    let mut fit = regression.row_fit();
    data.design().covariance_of_totals(len + table.averages, |row| {
        let mut influence = vec![0.0; len + table.averages];
        if let Some(place) = places[row] {
            regression.fit_row(point, place, &mut fit);
            add_scaled(&mut influence, rows.total.recip(), &fit.score);
            add_scaled(&mut influence[len..], rows.total.recip(), &table.own_influence(regression, place, &fit));
        }
        if let Some((carried, errors)) = carried.zip(regression.errors) {
            let scores = errors.row_scores(row, places[row].is_some());
            let of_group = errors.span(regression.assignment.bin_of_row[row]);
            for (equation, total) in influence[..len].iter_mut().enumerate() {
                *total += inner(&carried.from_second.row(equation)[of_group.clone()], &scores);
            }
            add_scaled(&mut influence, 1.0, carried.from_first.row(row));
        }
        influence
    })
}

/// The rows of the table that move along the third step's flat directions.
fn withheld(jacobian: &Matrix, maximum: &Maximum) -> Withheld {
    let (along, travelled) = (jacobian.times(&maximum.flat), maximum.flat.transpose().apply(&maximum.point));
    let reason = |row: usize| {
        let (own, all) = (along.row(row), jacobian.row(row));
        if inner(own, own) <= UNDETERMINED * inner(all, all) {
            None
        } else if inner(own, &travelled).abs() > TRAVELLED * inner(own, own).sqrt() {
            Some(NoError::Infinite)
        } else {
            Some(NoError::Singular)
        }
    };
    Withheld { reasons: (0..jacobian.rows()).map(reason).collect(), unbounded: along }
}
