//! χ² and the usual fit indices of a factor model with one class or with known groups.

use serde::{Deserialize, Serialize};
use statrs::function::gamma::gamma_ur;

use super::FmmParameters;
use crate::data::Yardsticks;
use crate::numeric::{lower, triangle};
use crate::{Covariance, Data, Fit, FlagKind, Lca, Result, Search, Sharing, Spec};

/// A model against the saturated and the independence models.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct FitIndices {
    /// The likelihood ratio against the saturated model.
    pub chisq: f64,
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
    let free = |covariances| {
        Lca { classes: groups, covariance: Covariance { variances: Sharing::Varying, covariances } }
            .fit(data.condensed(), &inner)
    };
    let (saturated, independent) = (free(Some(Sharing::Varying))?, free(None)?);
    let moments = &saturated.parameters.items.continuous;
    let found = (!saturated.has(FlagKind::Degenerate)).then(|| Yardsticks {
        saturated: (saturated.loglik, saturated.n_parameters),
        independent: (independent.loglik, independent.n_parameters),
        means: moments.means.clone(),
        covariances: (0..groups).map(|group| moments.covariance_matrix(group)).collect(),
    });
    Ok(data.summaries.yardsticks.get_or_init(|| found).as_ref())
}

impl FitIndices {
    /// `None` where the saturated model has no regular solution, as with more items than rows.
    pub(crate) fn new(fit: &Fit<FmmParameters>, data: &Data, search: &Search) -> Result<Option<Self>> {
        let (groups, items) = fit.parameters.intercepts.shape();
        if fit.parameters.membership.proportions.iter().any(|share| share * fit.n <= items as f64) || items > 1000 {
            return Ok(None);
        }
        let Some(observed) = yardsticks(groups, data, search)? else { return Ok(None) };
        let against = |(loglik, n_parameters): (f64, usize)| {
            ((2.0 * (observed.saturated.0 - loglik)).max(0.0), observed.saturated.1.saturating_sub(n_parameters) as f64)
        };
        let ((chisq, df), (worst, worst_df)) = (against((fit.loglik, fit.n_parameters)), against(observed.independent));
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
            chisq,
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
