//! Mplus's MLR corrections of the likelihood ratio, for data that are weighted or not normal.

use serde::{Deserialize, Serialize};

use crate::models::baselines::{baselines, regressors, scaling_factor};
use crate::{Data, Fit, Likelihood, MixtureParameters, NestedTest, Result, Search};

/// What a fit needs for scaled tests. Either part is `None` where it cannot be found.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scaling {
    /// The log-likelihood's scaling correction factor, for a [`NestedTest`].
    pub scaling_factor: Option<f64>,
    /// The scaled χ² against the saturated model, for a fit that has fit indices.
    pub chisq_scaled: Option<f64>,
}

/// A fit's corrections. They cost about as much as its standard errors.
///
/// # Errors
/// [`Error::Data`](crate::Error::Data) if the data are not of the fit's variables, and
/// [`Error::Cancelled`](crate::Error::Cancelled).
pub fn scaling(fit: &Fit<MixtureParameters>, data: &Data, search: &Search) -> Result<Scaling> {
    let scaling_factor = scaling_factor(fit.parameters.surface(data)?, fit.n_parameters, data, &search.control)?;
    let chisq_scaled = match fit.indices {
        Some(indices) if indices.chisq_scaled.is_none() => {
            let observed = baselines(data, &regressors(fit.parameters.slots()), true, search)?;
            let own = Likelihood { scaling_factor, ..fit.likelihood() };
            observed.and_then(|observed| NestedTest::new(own, observed.saturated).chisq_scaled)
        }
        indices => indices.and_then(|indices| indices.chisq_scaled),
    };
    Ok(Scaling { scaling_factor, chisq_scaled })
}
