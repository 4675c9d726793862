//! χ² and the usual fit indices of a factor model with one class or with known groups.

use serde::{Deserialize, Serialize};
use statrs::function::gamma::gamma_ur;

use super::FmmParameters;
use crate::data::{Yardstick, Yardsticks};
use crate::models::identification::never_together;
use crate::models::information::Information;
use crate::numeric::{lower, triangle};
use crate::{Covariance, Data, Error, Fit, FlagKind, Lca, LcaParameters, Result, Search, Sharing, Spec, Surface};

/// A model against the saturated and the independence models.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct FitIndices {
    /// The likelihood ratio against the saturated model.
    pub chisq: f64,
    /// Under sampling weights, that ratio as Mplus's MLR scales it. The p-value and the indices then come from it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub chisq_scaled: Option<f64>,
    /// Its degrees of freedom.
    pub df: usize,
    /// Its p-value; `None` with no degrees of freedom.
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

/// P(χ² > value); `None` with no degrees of freedom.
pub(crate) fn chi_square_p(value: f64, df: f64) -> Option<f64> {
    (df > 0.0 && value.is_finite()).then(|| if value > 0.0 { gamma_ur(df / 2.0, value / 2.0) } else { 1.0 })
}

/// `None` if the saturated model is degenerate.
fn yardsticks<'a>(groups: usize, data: &'a Data, search: &Search) -> Result<Option<&'a Yardsticks>> {
    if let Some(known) = data.summaries.yardsticks.get() {
        return Ok(known.as_ref());
    }
    // Fitted outside the cell: a thread that waited there for its own parallel work could wait for ever.
    let inner = Search { control: search.control.uncounted(), ..Search::default() };
    let spec =
        |covariances| Lca { classes: groups, covariance: Covariance { variances: Sharing::Varying, covariances } };
    let measure = |spec: Lca| -> Result<(Yardstick, Fit<LcaParameters>)> {
        let fit = spec.fit(data.condensed(), &inner)?;
        // The few rows with the same moments have the same curvature, but not the same scores.
        let effective = effective_parameters(data, &inner, || {
            let curved = spec.surface(data.condensed(), &fit.parameters)?;
            let mut information = Information::new(curved, data.condensed(), &inner.control)?;
            information.surface = spec.surface(data, &fit.parameters)?;
            Ok(information)
        })?;
        Ok((Yardstick { loglik: fit.loglik, n_parameters: fit.n_parameters, effective }, fit))
    };
    let ((saturated, fit), (independent, _)) = (measure(spec(Some(Sharing::Varying)))?, measure(spec(None))?);
    let moments = &fit.parameters.items.continuous;
    let found = (!fit.has(FlagKind::Degenerate)).then(|| Yardsticks {
        saturated,
        independent,
        means: moments.means.clone(),
        covariances: (0..groups).map(|group| moments.covariance_matrix(group)).collect(),
    });
    Ok(data.summaries.yardsticks.get_or_init(|| found).as_ref())
}

fn is_weighted(data: &Data) -> bool {
    data.design_effect() > 1.0 + 1e-9
}

/// A model's effective number of parameters under sampling weights; `None` without them, or if it cannot be found.
fn effective_parameters<'a>(
    data: &Data,
    search: &Search,
    information: impl FnOnce() -> Result<Information<'a>>,
) -> Result<Option<f64>> {
    if !is_weighted(data) {
        return Ok(None);
    }
    match information().and_then(|information| information.effective_parameters(data, &search.control)) {
        Err(Error::Cancelled) => Err(Error::Cancelled),
        found => Ok(found.ok()),
    }
}

/// A model's likelihood ratio against the saturated one: plain, scaled for sampling weights, and its degrees of freedom.
fn ratio(model: Yardstick, saturated: Yardstick, data: &Data) -> (f64, f64, f64) {
    let plain = (2.0 * (saturated.loglik - model.loglik)).max(0.0);
    let df = saturated.n_parameters.saturating_sub(model.n_parameters) as f64;
    // Yuan and Bentler's factor is a difference that may come out negative; Kish's is its value for idle weights.
    let factor = saturated.effective.zip(model.effective).map(|(larger, smaller)| (larger - smaller) / df);
    (plain, plain / factor.filter(|factor| factor.is_finite() && *factor > 0.0).unwrap_or(data.design_effect()), df)
}

impl FitIndices {
    /// `None` where the saturated model has no regular solution, as with more items than rows, or with two items that
    /// no row answers together.
    pub(crate) fn new<'a>(
        fit: &Fit<FmmParameters>,
        surface: impl FnOnce() -> Result<Surface<'a>>,
        data: &Data,
        search: &Search,
    ) -> Result<Option<Self>> {
        let (groups, items) = fit.parameters.intercepts.shape();
        let is_small = fit.parameters.membership.proportions.iter().any(|share| share * fit.n <= items as f64);
        if is_small || items > 1000 || fit.collapsed || never_together(data).is_some() {
            return Ok(None);
        }
        let Some(observed) = yardsticks(groups, data, search)? else { return Ok(None) };
        let effective = effective_parameters(data, search, || Information::new(surface()?, data, &search.control))?;
        let model = Yardstick { loglik: fit.loglik, n_parameters: fit.n_parameters, effective };
        let (plain, chisq, df) = ratio(model, observed.saturated, data);
        let (_, worst, worst_df) = ratio(observed.independent, observed.saturated, data);
        let excess = (chisq - df).max(0.0);

        let implied = fit.parameters.as_profiles().items.continuous;
        let srmr = |group: usize| {
            let variance = |item| observed.covariances[group][(item, item)];
            let means =
                (0..items).map(|a| (observed.means[(group, a)] - implied.means[(group, a)]).powi(2) / variance(a));
            let covariances = lower(items).map(|(a, b)| {
                (observed.covariances[group][(a, b)] - implied.covariance(group, a, b)).powi(2)
                    / (variance(a) * variance(b))
            });
            (means.chain(covariances).sum::<f64>() / (items + triangle(items)) as f64).sqrt()
        };
        Ok(Some(Self {
            chisq: plain,
            chisq_scaled: is_weighted(data).then_some(chisq),
            df: df as usize,
            chisq_p: chi_square_p(chisq, df),
            cfi: if df > 0.0 && excess > 0.0 { 1.0 - excess / excess.max(worst - worst_df) } else { 1.0 },
            tli: if df > 0.0 { (worst / worst_df - chisq / df) / (worst / worst_df - 1.0) } else { 1.0 },
            rmsea: if df > 0.0 { (groups as f64 * excess / (df * fit.n)).sqrt() } else { 0.0 },
            srmr: fit
                .parameters
                .membership
                .proportions
                .iter()
                .enumerate()
                .map(|(group, share)| share * srmr(group))
                .sum(),
        }))
    }
}
