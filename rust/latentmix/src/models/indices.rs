//! χ² and the usual fit indices of a factor model without latent classes.

use serde::{Deserialize, Serialize};

use super::baselines::{baselines, regressors, scaling_factor};
use super::identification::never_together;
use crate::numeric::{chi_square_p, lower, triangle};
use crate::{Data, Fit, Likelihood, Matrix, MixtureParameters, Result, Search, Surface};

/// With fewer degrees of freedom between clusters, the scaled χ² rejects a true model several times too often.
const FEWEST_DESIGN_DF: usize = 40;

/// A model against the saturated and the independence models.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct FitIndices {
    /// The likelihood ratio against the saturated model.
    pub chisq: f64,
    /// Under a survey design, that ratio as Mplus's MLR scales it. The p-value and the indices then come from it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub chisq_scaled: Option<f64>,
    /// Its degrees of freedom.
    pub df: usize,
    /// Its p-value; `None` with no degrees of freedom, or where the design has fewer than 40.
    pub chisq_p: Option<f64>,
    /// The comparative fit index.
    pub cfi: f64,
    /// The Tucker–Lewis index.
    pub tli: f64,
    /// The root mean square error of approximation.
    pub rmsea: f64,
    /// The standardised root mean square residual of means and covariances, averaged over groups by their size.
    pub srmr: f64,
}

/// A likelihood-ratio test of a model within a larger one.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct NestedTest {
    /// Twice the gain in log-likelihood.
    pub chisq: f64,
    /// The difference in their numbers of parameters.
    pub df: usize,
    /// Its p-value; `None` with no degrees of freedom.
    pub p: Option<f64>,
    /// The ratio as Satorra and Bentler scale it, if both scaling factors are known and give a positive one.
    pub chisq_scaled: Option<f64>,
    /// That one's p-value.
    pub scaled_p: Option<f64>,
}

impl NestedTest {
    /// The test of the `null` model, which must be a special case of the `larger` one with the same classes.
    pub fn new(null: Likelihood, larger: Likelihood) -> Self {
        let (chisq, df) =
            ((2.0 * (larger.loglik - null.loglik)).max(0.0), larger.n_parameters.saturating_sub(null.n_parameters));
        let effective = |model: Likelihood| model.scaling_factor.map(|factor| factor * model.n_parameters as f64);
        let factor = effective(larger).zip(effective(null)).map(|(larger, null)| (larger - null) / df as f64);
        let chisq_scaled = factor.filter(|factor| factor.is_finite() && *factor > 0.0).map(|factor| chisq / factor);
        let p = |value: f64| chi_square_p(value, df as f64);
        Self { chisq, df, p: p(chisq), chisq_scaled, scaled_p: chisq_scaled.and_then(p) }
    }
}

impl FitIndices {
    /// `None` where the saturated model has no regular solution, as with more items than rows, or with two items that
    /// no row answers together.
    pub(crate) fn new<'a, P>(
        fit: &Fit<P>,
        parameters: &MixtureParameters,
        surface: impl FnOnce() -> Result<Surface<'a>>,
        data: &Data,
        search: &Search,
    ) -> Result<Option<Self>> {
        let (shares, regressors) = (&parameters.population.group_proportions, regressors(&parameters.table));
        let variables = data.scales.len() + regressors.len();
        let is_small = shares.iter().any(|share| share * fit.n <= variables as f64);
        if is_small || variables > 1000 || fit.collapsed || never_together(data).is_some() {
            return Ok(None);
        }
        let has_design = data.design().is_complex();
        let Some(observed) = baselines(data, &regressors, has_design, search)? else { return Ok(None) };
        let scaling_factor =
            if has_design { scaling_factor(surface()?, fit.n_parameters, data, &search.control)? } else { None };
        // Yuan and Bentler's factor is a difference, which misfit can bring near zero or below it. The mean design
        // effect then stands in.
        let least_factor = 0.5 * data.design().weighting_effect();
        let against_saturated = |model: Likelihood| {
            let test = NestedTest::new(model, observed.saturated);
            let scaled = test.chisq_scaled.filter(|scaled| scaled * least_factor <= test.chisq);
            (test.chisq, scaled.unwrap_or(test.chisq / data.design_effect()), test.df as f64)
        };
        let (plain, chisq, df) = against_saturated(Likelihood { scaling_factor, ..fit.likelihood() });
        let (_, worst, worst_df) = against_saturated(observed.independent);
        let excess = (chisq - df).max(0.0);

        let srmr = |(group, (means, covariances)): (usize, (Vec<f64>, Matrix))| {
            let variance = |a: usize| observed.covariances[group][(a, a)];
            let of_means = (0..variables).map(|a| (observed.means[(group, a)] - means[a]).powi(2) / variance(a));
            let of_covariances = lower(variables).map(|(a, b)| {
                (observed.covariances[group][(a, b)] - covariances[(a, b)]).powi(2) / (variance(a) * variance(b))
            });
            shares[group]
                * (of_means.chain(of_covariances).sum::<f64>() / (variables + triangle(variables)) as f64).sqrt()
        };
        Ok(Some(Self {
            chisq: plain,
            chisq_scaled: has_design.then_some(chisq),
            df: df as usize,
            chisq_p: chi_square_p(chisq, df).filter(|_| data.design().df().is_none_or(|df| df >= FEWEST_DESIGN_DF)),
            cfi: if df > 0.0 && excess > 0.0 { 1.0 - excess / excess.max(worst - worst_df) } else { 1.0 },
            tli: if df > 0.0 { (worst / worst_df - chisq / df) / (worst / worst_df - 1.0) } else { 1.0 },
            rmsea: if df > 0.0 { (shares.len() as f64 * excess / (df * fit.n)).sqrt() } else { 0.0 },
            srmr: joint_moments(parameters, &regressors).into_iter().enumerate().map(srmr).sum(),
        }))
    }
}

/// For each group, the implied means and covariances of the items and then the `regressors`.
fn joint_moments(parameters: &MixtureParameters, regressors: &[usize]) -> Vec<(Vec<f64>, Matrix)> {
    let (population, (item_means, _)) = (&parameters.population, parameters.item_moments());
    let of_group = |(group, equations): (usize, crate::latent::Equations)| {
        let (terms, given) = (equations.item_means(), equations.item_covariances());
        let (items, variables) = (terms.rows(), terms.rows() + regressors.len());
        let slopes = Matrix::from_fn(variables, regressors.len(), |row, column| match row.checked_sub(items) {
            None => terms[(row, 1 + regressors[column])],
            Some(regressor) => f64::from(regressor == column),
        });
        let explained = slopes.sandwich(&population.covariate_covariances[group].pick(regressors, regressors));
        let of_regressors = regressors.iter().map(|&covariate| population.covariate_means[(group, covariate)]);
        (
            item_means.row(group).iter().copied().chain(of_regressors).collect(),
            explained.map(|a, b, explained| explained + given.get(a, b).unwrap_or_default()),
        )
    };
    parameters.equations().into_iter().enumerate().map(of_group).collect()
}
