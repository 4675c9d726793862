//! A fitted model with its convergence report.

use serde::{Deserialize, Serialize};

use super::{FitIndices, TruncatedChiSquare, degeneracy};
use crate::estimate::Optimum;
use crate::{Data, Items, Likelihood, Start};

/// What may be wrong with a fit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FlagKind {
    /// The best start was still rising at the limit on iterations, or could not move.
    NotConverged,
    /// Too few starts reached the best optimum to trust that there is no better one.
    NotReplicated,
    /// A parameter lies on the edge of its range.
    Boundary,
    /// The likelihood is running off, or the model is really a smaller one. Such a fit must not be selected.
    Degenerate,
    /// There are more parameters than the data can determine.
    Underidentified,
    /// A GoM's α lies at one of its bounds.
    AlphaAtBound,
    /// A class sits on one tied answer to a continuous item.
    OnTies,
    /// The integral over the factors could not be made accurate.
    Inexact,
}

/// A warning about a fit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Flag {
    /// Its kind.
    pub kind: FlagKind,
    /// The reason, for people.
    pub message: String,
}

/// A fitted model. Classes are ordered by falling size, unless the syntax numbers them.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Fit<P> {
    /// The estimates.
    pub parameters: P,
    /// The log-likelihood; for GoM, the marginal one.
    pub loglik: f64,
    /// The number of free parameters.
    pub n_parameters: usize,
    /// The sample size.
    pub n: f64,
    /// The data's [mean design effect](crate::Design::effect); 1 without sampling weights or clusters.
    #[serde(default = "no_design_effect")]
    pub design_effect: f64,
    /// Whether the best start reached its optimum.
    pub converged: bool,
    /// What may be wrong.
    pub flags: Vec<Flag>,
    /// Every start's outcome.
    pub starts: Vec<Start>,
    /// How many starts reached the best optimum.
    pub replications: usize,
    /// If any starts were set aside as degenerate, why the best of them was.
    #[serde(default)]
    pub set_aside: Option<String>,
    /// Whether every start was set aside, so that the log-likelihood means nothing.
    #[serde(skip)]
    pub(crate) collapsed: bool,
    /// Relative entropy, from 0 (no separation) to 1, for two or more latent classes.
    pub entropy: Option<f64>,
    /// The evidence lower bound of a variational fit.
    pub elbo: Option<f64>,
    /// The estimated error of `loglik`, where it is an integral that is not exact: in GoM, and with ordinal items or
    /// counts.
    pub loglik_error: Option<f64>,
    /// A GoM's truncated χ².
    pub chi2_tr: Option<TruncatedChiSquare>,
    /// The fit indices of a factor model without latent classes.
    pub indices: Option<FitIndices>,
}

fn no_design_effect() -> f64 {
    1.0
}

impl<P> Fit<P> {
    /// The fit at an optimum that was found in the data's standard units.
    pub(super) fn new(parameters: P, n_parameters: usize, optimum: Optimum, data: &Data) -> Self {
        let Optimum { objective, converged, degeneracy, mut starts, replications, replicated, set_aside, .. } = optimum;
        let jacobian = data.total_ln_jacobian();
        starts.iter_mut().filter_map(|start| start.objective.as_mut()).for_each(|objective| *objective += jacobian);
        let tried = starts.len();
        let mut fit = Self {
            loglik: objective + jacobian,
            n: data.n(),
            design_effect: data.design_effect(),
            collapsed: degeneracy.is_some(),
            set_aside,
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
        if let Some(why) = degeneracy {
            fit.flag(FlagKind::Degenerate, Some(format!("every start was degenerate: {why}")));
            return fit;
        }
        fit.flag(
            FlagKind::NotConverged,
            (!converged).then(|| "the best start had not converged when it stopped".into()),
        );
        let doubt = format!("only {replications} of {tried} starts reached this optimum, so there may be a better one");
        fit.flag(FlagKind::NotReplicated, (!replicated).then_some(doubt));
        fit
    }

    /// Flags what is wrong with latent classes that have these shares and answer like this in each group, in
    /// standard units.
    pub(super) fn flag_classes(&mut self, groups: &[Items], shares: &[f64], data: &Data) {
        if self.collapsed {
            return;
        }
        let redundancy = degeneracy::redundancy(groups, shares, data.n());
        self.flag(FlagKind::Degenerate, redundancy.map(|why| format!("{why}, so this is really a smaller model")));
        self.flag(FlagKind::OnTies, groups.iter().find_map(|items| degeneracy::on_ties(data, &items.continuous)));
    }

    pub(super) fn flag(&mut self, kind: FlagKind, message: Option<String>) {
        self.flags.extend(message.map(|message| Flag { kind, message }));
    }

    /// The same fit with its parameters in another form.
    pub fn map<Q>(self, convert: impl FnOnce(P) -> Q) -> Fit<Q> {
        Fit {
            parameters: convert(self.parameters),
            loglik: self.loglik,
            n_parameters: self.n_parameters,
            n: self.n,
            design_effect: self.design_effect,
            converged: self.converged,
            flags: self.flags,
            starts: self.starts,
            replications: self.replications,
            set_aside: self.set_aside,
            collapsed: self.collapsed,
            entropy: self.entropy,
            elbo: self.elbo,
            loglik_error: self.loglik_error,
            chi2_tr: self.chi2_tr,
            indices: self.indices,
        }
    }

    /// The fit with its log-likelihood and sample size divided by the design effect. Under a survey design, select
    /// by the criteria of this fit: the plain ones count the design's noise as evidence for more classes.
    pub fn design_adjusted(mut self) -> Self {
        let effect = std::mem::replace(&mut self.design_effect, 1.0);
        (self.loglik, self.n, self.elbo) = (self.loglik / effect, self.n / effect, self.elbo.map(|elbo| elbo / effect));
        self
    }

    /// What a likelihood-ratio test needs, with no scaling.
    pub fn likelihood(&self) -> Likelihood {
        Likelihood { loglik: self.loglik, n_parameters: self.n_parameters, scaling_factor: None }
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

    /// The approximate weight of evidence as Masyn tabulates it, −2ℓ + 2k (ln n + 1.5).
    pub fn awe(&self) -> f64 {
        self.criterion(2.0 * (self.n.ln() + 1.5))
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
