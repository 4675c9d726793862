//! A test of fit on the margins of single items and of pairs, which holds however sparse the whole table is.
//!
//! It is C₂ (Cai & Monroe, 2014), which for binary items is M₂ (Maydeu-Olivares & Joe, 2005). The residual moments are
//! brought to unit variance, the directions in which the parameters can move them are taken out, and the squared
//! length of what is left is the statistic.

mod covariance;
mod moments;
mod slopes;

#[cfg(test)]
mod tests;

use moments::{Moments, Observed};
use serde::{Deserialize, Serialize};

use crate::error::ensure;
use crate::numeric::vector::inner;
use crate::numeric::{chi_square_p, noncentrality, pick};
use crate::{Block, Control, Data, Error, ItemFamily, Matrix, MixtureParameters, Parameters, Result};

/// The most moments that a group may have. That is about 65 items.
const MAX_MOMENTS: usize = 2500;
/// With the parameters' slopes at unit length, a direction whose squared length is below this is not one of theirs.
const REDUNDANT: f64 = 1e-11;

/// A model against the proportions in each item's categories, and the mean product of each two items' codes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LimitedInformationTest {
    /// C₂.
    pub chisq: f64,
    /// The number of moments, less that of the parameters which they identify.
    pub df: usize,
    /// The p-value.
    pub p: f64,
    /// The root mean square error of approximation.
    pub rmsea: f64,
    /// The lower end of its 90% interval.
    pub rmsea_lower: f64,
    /// The upper end.
    pub rmsea_upper: f64,
    /// Whether every item is binary, so that the statistic is M₂.
    pub is_m2: bool,
}

/// Tests estimates against the data that they were fitted to. The model may have latent classes and groups.
///
/// Each moment is taken from the rows that answered its items. The test then holds if answers are missing by design or
/// completely at random; gaps that depend on other answers count as misfit.
///
/// # Errors
/// [`Error::Model`] says why there is no test: an item is neither ordinal nor binary, there are covariates or sampling
/// weights, the items are too many, or no degrees of freedom are left. [`Error::Data`] if the data are not of the
/// model's items and groups.
pub fn limited_information_test(
    parameters: &MixtureParameters,
    data: &Data,
    control: &Control,
) -> Result<LimitedInformationTest> {
    check(parameters, data)?;
    let shape = parameters.shape();
    let moments = Moments::new(&shape.categories);
    let (expected, slopes) = (moments.expected(parameters), slopes::of_groups(parameters, &moments, control)?);

    let (mut residuals, mut directions) = (Vec::new(), Matrix::zeros(0, slopes[0].columns()));
    for (group, part) in data.parts().iter().enumerate() {
        let observed = moments.observed(part, control)?;
        let of_one_row = covariance::of_group(parameters, group, &moments, expected.row(group), control)?;
        let (seen, whitening) = whitening(&observed, &of_one_row)?;
        let gaps: Vec<f64> = observed.means.iter().zip(expected.row(group)).map(|(own, model)| own - model).collect();
        residuals.extend(whitening.apply(&pick(&gaps, &seen)));
        directions = directions.above(&whitening.times(&slopes[group].pick_rows(&seen)));
    }
    let (explained, rank) = projection(&residuals, &directions)?;
    let (chisq, df) = ((inner(&residuals, &residuals) - explained).max(0.0), residuals.len().saturating_sub(rank));
    ensure!(df > 0, Model, "C₂ has no degrees of freedom: the model can match all {} moments", residuals.len());

    let p = chi_square_p(chisq, df as f64).ok_or_else(singular)?;
    let rmsea = |excess: f64| (shape.groups as f64 * excess / (df as f64 * data.n())).sqrt();
    Ok(LimitedInformationTest {
        chisq,
        df,
        p,
        rmsea: rmsea((chisq - df as f64).max(0.0)),
        rmsea_lower: rmsea(noncentrality(chisq, df as f64, 0.95)),
        rmsea_upper: rmsea(noncentrality(chisq, df as f64, 0.05)),
        is_m2: shape.categories.iter().all(|&categories| categories == 2),
    })
}

fn check(parameters: &MixtureParameters, data: &Data) -> Result<()> {
    parameters.check()?;
    let (table, shape) = (parameters.slots(), parameters.shape());
    let same_items = shape.categories == data.categories() && shape.continuous == data.scales.len();
    ensure!(same_items && shape.groups == data.groups(), Data, "the data's items and groups are not the model's");
    let has_order = |(item, &categories): (usize, &usize)| categories == 2 || shape.family(item) != ItemFamily::Nominal;
    let all_have_order = shape.continuous == 0 && shape.categories.iter().enumerate().all(has_order);
    ensure!(all_have_order, Model, "C₂ needs every item to be ordinal or binary");
    let has_covariates = table.has_direct_effects() || table.has(Block::ClassIntercepts);
    ensure!(!has_covariates, Model, "C₂ does not allow for covariates");
    ensure!(!table.has(Block::Associations), Model, "C₂ does not allow for associations between items");
    ensure!(!data.design().is_complex(), Model, "C₂ does not hold under sampling weights, clusters or strata");
    let count = Moments::new(&shape.categories).count();
    ensure!(count <= MAX_MOMENTS, Model, "C₂ is limited to {MAX_MOMENTS} moments, and these items have {count}");
    Ok(())
}

fn singular() -> Error {
    Error::Model("C₂ cannot be found, because the model leaves some moments no variance".into())
}

/// The moments that any row has, and the matrix that makes their errors independent with unit variance.
fn whitening(observed: &Observed, of_one_row: &Matrix) -> Result<(Vec<usize>, Matrix)> {
    let rows = &observed.rows_with_both;
    let seen: Vec<usize> = (0..rows.rows()).filter(|&moment| rows[(moment, moment)] > 0.0).collect();
    let of_means = of_one_row.map(|a, b, own| own * rows[(a, b)] / (rows[(a, a)] * rows[(b, b)]));
    let factor = of_means.pick(&seen, &seen).cholesky().ok_or_else(singular)?;
    Ok((seen, factor.inverse_factor()))
}

/// The squared length of a vector's part along the columns of a matrix, and the number of dimensions that they span.
fn projection(vector: &[f64], directions: &Matrix) -> Result<(f64, usize)> {
    if directions.columns() == 0 {
        return Ok((0.0, 0));
    }
    let length = |column: usize| directions.column(column).map(|entry| entry * entry).sum::<f64>().sqrt();
    let lengths: Vec<f64> = (0..directions.columns()).map(length).collect();
    let unit = directions.map(|_, column, entry| if lengths[column] > 0.0 { entry / lengths[column] } else { 0.0 });
    let (squared_lengths, axes) = unit.cross(&unit).eigen().ok_or_else(singular)?;
    let rank = squared_lengths.partition_point(|&own| own > REDUNDANT);
    let along = axes.transpose().apply(&unit.transpose().apply(vector));
    Ok((along.iter().zip(&squared_lengths[..rank]).map(|(along, own)| along * along / own).sum(), rank))
}
