//! A fitted model with its convergence report.

use serde::{Deserialize, Serialize};

use super::{FitIndices, TruncatedChiSquare};
use crate::estimate::Optimum;
use crate::{Data, Start};

/// What may be wrong with a fit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FlagKind {
    /// The best start was still rising at the limit on iterations.
    NotConverged,
    /// Only one of several starts reached the best optimum.
    NotReplicated,
    /// A parameter lies on the edge of its range.
    Boundary,
    /// Every start was degenerate. Such a fit must not be selected.
    Degenerate,
    /// There are more parameters than the data can determine.
    Underidentified,
    /// A GoM's α lies at one of its bounds.
    AlphaAtBound,
}

/// A warning about a fit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Flag {
    /// Its kind.
    pub kind: FlagKind,
    /// The reason, for people.
    pub message: String,
}

/// A fitted model. Classes are ordered by falling size; known groups keep their order.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fit<P> {
    /// The estimates.
    pub parameters: P,
    /// The log-likelihood; for GoM, the marginal one.
    pub loglik: f64,
    /// The number of free parameters.
    pub n_parameters: usize,
    /// The sample size.
    pub n: f64,
    /// Whether the best start reached its optimum.
    pub converged: bool,
    /// What may be wrong.
    pub flags: Vec<Flag>,
    /// Every start's outcome.
    pub starts: Vec<Start>,
    /// How many starts reached the best optimum.
    pub replications: usize,
    /// Relative entropy, from 0 (no separation) to 1, for two or more latent classes.
    pub entropy: Option<f64>,
    /// The evidence lower bound of a variational fit.
    pub elbo: Option<f64>,
    /// The estimated error of a GoM's `loglik`, where its integral is not exact.
    pub loglik_error: Option<f64>,
    /// A GoM's truncated χ².
    pub chi2_tr: Option<TruncatedChiSquare>,
    /// The fit indices of a factor model without latent classes.
    pub indices: Option<FitIndices>,
}

impl<P> Fit<P> {
    /// The fit at an optimum that was found in the data's standard units.
    pub(super) fn new(parameters: P, n_parameters: usize, optimum: Optimum, data: &Data) -> Self {
        let Optimum { objective, converged, degeneracy, mut starts, replications, .. } = optimum;
        let jacobian = data.total_ln_jacobian();
        starts.iter_mut().filter_map(|start| start.objective.as_mut()).for_each(|objective| *objective += jacobian);
        let tried = starts.len();
        let mut fit = Self {
            loglik: objective + jacobian,
            n: data.n(),
            flags: Vec::new(),
            entropy: None,
            elbo: None,
            loglik_error: None,
            chi2_tr: None,
            indices: None,
            parameters,
            n_parameters,
            converged,
            starts,
            replications,
        };
        fit.flag(FlagKind::Degenerate, degeneracy.map(|why| format!("every start was degenerate: {why}")));
        fit.flag(
            FlagKind::NotConverged,
            (!converged).then(|| "the best start had not converged at the limit on iterations".into()),
        );
        let alone = tried > 1 && replications == 1;
        fit.flag(
            FlagKind::NotReplicated,
            alone.then(|| format!("only one of {tried} starts reached the best optimum")),
        );
        fit
    }

    pub(super) fn flag(&mut self, kind: FlagKind, message: Option<String>) {
        self.flags.extend(message.map(|message| Flag { kind, message }));
    }

    /// The same fit with its parameters in another form.
    pub fn map<Q>(self, convert: impl FnOnce(P) -> Q) -> Fit<Q> {
        let Self {
            parameters,
            loglik,
            n_parameters,
            n,
            converged,
            flags,
            starts,
            replications,
            entropy,
            elbo,
            loglik_error,
            chi2_tr,
            indices,
        } = self;
        Fit {
            parameters: convert(parameters),
            loglik,
            n_parameters,
            n,
            converged,
            flags,
            starts,
            replications,
            entropy,
            elbo,
            loglik_error,
            chi2_tr,
            indices,
        }
    }

    /// Whether the fit carries this kind of flag.
    pub fn has(&self, kind: FlagKind) -> bool {
        self.flags.iter().any(|flag| flag.kind == kind)
    }

    /// −2 `loglik` plus `penalty` per parameter.
    fn criterion(&self, penalty: f64) -> f64 {
        penalty * self.n_parameters as f64 - 2.0 * self.loglik
    }

    /// Akaike's criterion.
    pub fn aic(&self) -> f64 {
        self.criterion(2.0)
    }

    /// The Bayesian information criterion.
    pub fn bic(&self) -> f64 {
        self.criterion(self.n.ln())
    }

    /// The sample-size adjusted BIC.
    pub fn sabic(&self) -> f64 {
        self.criterion(((self.n + 2.0) / 24.0).ln())
    }

    /// The consistent AIC.
    pub fn caic(&self) -> f64 {
        self.criterion(self.n.ln() + 1.0)
    }

    /// BIC with the ELBO in place of the log-likelihood.
    pub fn elbo_bic(&self) -> Option<f64> {
        self.elbo.map(|elbo| self.bic() + 2.0 * (self.loglik - elbo))
    }
}

impl<P: super::Parameters> Fit<P> {
    /// The integrated completed likelihood: BIC plus twice the entropy of the posteriors.
    pub fn icl(&self) -> Option<f64> {
        let classes = self.parameters.class_proportions().len();
        let relative = if classes == 1 { Some(1.0) } else { self.entropy };
        relative.map(|relative| self.bic() + 2.0 * (1.0 - relative) * self.n * (classes as f64).ln())
    }
}
