//! GoM's posterior from several Gibbs chains: summaries, convergence diagnostics and information criteria.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use statrs::statistics::Statistics;

use super::Estimate;
use crate::error::ensure;
use crate::models::Chain;
use crate::numeric::random::{Purpose, stream};
use crate::numeric::vector::{add_scaled, inner, squared_distance};
use crate::{Data, GomParameters, Matrix, Parameters, Result, Search, best_assignment};

/// The draws whose marginal likelihood is found for the information criteria.
const SCORED_DRAWS: usize = 400;

/// The most chains that a Gibbs run may have.
pub const MAX_CHAINS: usize = 64;
/// The most sweeps of one chain.
pub const MAX_SWEEPS: usize = 10_000_000;

/// The length of a Gibbs run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Gibbs {
    /// The number of chains.
    pub chains: usize,
    /// The sweeps of each chain that count. A quarter as many come first and are discarded.
    pub sweeps: usize,
    /// The most draws kept of each chain, evenly spaced.
    pub draws: usize,
}

impl Default for Gibbs {
    fn default() -> Self {
        Self { chains: 4, sweeps: 4000, draws: 1000 }
    }
}

/// One parameter's posterior.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Marginal {
    /// The posterior standard deviation and the central 95% credible interval.
    pub estimate: Estimate,
    /// The split-chain potential scale reduction; above 1.05, the chains have not mixed.
    pub rhat: f64,
    /// The effective number of independent draws.
    pub ess: f64,
}

/// A GoM's posterior.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Posterior {
    /// The posterior means of α₀, α / α₀ and the item probabilities.
    pub parameters: GomParameters,
    /// The marginal log-likelihood there.
    pub loglik: f64,
    /// For each row of their table.
    pub marginals: Vec<Marginal>,
    /// −2 (mean ℓ − var ℓ), over the draws' marginal log-likelihoods ℓ.
    pub aicm: f64,
    /// −2 (mean ℓ + var ℓ) + 2 var ℓ ln n.
    pub bicm: f64,
    /// −2 (2 mean ℓ − `loglik`).
    pub dic: f64,
    /// The kept draws, chain after chain, with their profiles matched to the start's.
    #[serde(skip)]
    pub draws: Vec<GomParameters>,
}

impl Gibbs {
    /// Samples the posterior of a GoM like `start`, which is usually its ML fit.
    ///
    /// # Errors
    /// [`Error::Model`](crate::Error::Model) for continuous items, a survey design, or a length beyond the limits.
    pub fn run(&self, start: &GomParameters, data: &Data, search: &Search) -> Result<Posterior> {
        let Self { chains, sweeps, .. } = *self;
        let (draws, control) = (self.draws.min(sweeps), &search.control);
        ensure!(data.scales.is_empty(), Model, "the Gibbs sampler takes categorical items only; use the ML method");
        ensure!(
            !data.design().has_sampling_weights() && !data.design().has_clusters_or_strata(),
            Model,
            "the Gibbs sampler takes no sampling weights, clusters or strata; use the ML method"
        );
        ensure!(
            (2..=MAX_CHAINS).contains(&chains) && (8..=MAX_SWEEPS).contains(&sweeps) && draws >= 8,
            Model,
            "a Gibbs run needs 2 to {MAX_CHAINS} chains of 8 to {MAX_SWEEPS} sweeps"
        );
        ensure!(
            chains * draws * start.table().len() <= 100_000_000,
            Model,
            "that many draws of this many parameters are too many to keep"
        );
        let total = |parameters: &GomParameters| -> Result<f64> {
            control.check()?;
            let loglik = parameters.marginal_loglik(data)?;
            Ok(data.used_rows().map(|(row, _, weight)| weight * loglik[row]).sum())
        };
        total(start)?;
        let (people, reference) = (data.people()?, &start.items.categorical.probabilities);
        control.plan(chains * (draws + draws / 4));
        let run = |index: usize| -> Result<Vec<GomParameters>> {
            let stream = &mut stream(search.seed, Purpose::Chain, index);
            let (mut chain, mut kept) = (Chain::new(&people, start, stream), Vec::new());
            for number in 0..draws + draws / 4 {
                let between = (number + 1) * sweeps / draws - number * sweeps / draws;
                (0..between).try_for_each(|_| control.check().map(|()| chain.sweep(stream)))?;
                let draw = chain.draw();
                let closeness = |a: usize, b: usize| {
                    -squared_distance(reference.row(a), draw.items.categorical.probabilities.row(b))
                };
                kept.push(draw.reordered(&best_assignment(&Matrix::from_fn(
                    reference.rows(),
                    reference.rows(),
                    closeness,
                ))));
                control.advance();
            }
            Ok(kept.split_off(draws / 4))
        };
        let draws: Vec<GomParameters> = (0..chains).into_par_iter().map(run).collect::<Result<Vec<_>>>()?.concat();

        let (mut mean, share) = (draws[0].clone(), (draws.len() as f64).recip());
        let alpha0 = draws.iter().map(GomParameters::alpha0).mean();
        mean.alpha.fill(0.0);
        mean.items.categorical.probabilities.values_mut().fill(0.0);
        for draw in &draws {
            add_scaled(&mut mean.alpha, share * alpha0, &draw.class_proportions());
            mean.items.categorical.probabilities.add_scaled(share, &draw.items.categorical.probabilities);
        }
        let order = crate::numeric::falling_order(&mean.alpha);
        let (parameters, draws): (_, Vec<_>) =
            (mean.reordered(&order), draws.iter().map(|draw| draw.reordered(&order)).collect());
        let values: Matrix = draws
            .iter()
            .map(|draw| draw.table().iter().map(|row| row.value).collect())
            .collect::<Vec<_>>()
            .try_into()?;
        let marginals = (0..values.columns())
            .into_par_iter()
            .map(|column| Marginal::new(&values.column(column).collect::<Vec<_>>(), chains))
            .collect();

        let logliks: Vec<f64> =
            draws.par_iter().step_by(draws.len().div_ceil(SCORED_DRAWS)).map(total).collect::<Result<_>>()?;
        let (average, variance, loglik) = (logliks.iter().mean(), logliks.iter().variance(), total(&parameters)?);
        let (aicm, bicm) = (-2.0 * (average - variance), -2.0 * (average + variance) + 2.0 * variance * data.n().ln());
        Ok(Posterior { parameters, loglik, marginals, aicm, bicm, dic: -2.0 * (2.0 * average - loglik), draws })
    }
}

impl Marginal {
    /// From the draws of several chains, each split in half.
    fn new(draws: &[f64], chains: usize) -> Self {
        let length = draws.len() / chains / 2;
        let halves = || draws.chunks(draws.len() / chains).flat_map(|chain| chain.chunks_exact(length).take(2));
        let within = halves().map(|half| half.variance()).mean();
        let pooled = within * (length - 1) as f64 / length as f64 + halves().map(|half| half.mean()).variance();
        let centred: Vec<Vec<f64>> = halves()
            .map(|half| (half, half.mean()))
            .map(|(half, mean)| half.iter().map(|value| value - mean).collect())
            .collect();
        let correlation = |lag: usize| {
            1.0 - (within - centred.iter().map(|half| inner(half, &half[lag..]) / length as f64).mean()) / pooled
        };
        // Geyer's initial positive sequence.
        let pairs: f64 = (0..length / 2)
            .map(|pair| correlation(2 * pair) + correlation(2 * pair + 1))
            .take_while(|&sum| sum > 0.0)
            .sum();
        let (rhat, time) =
            if pooled > 0.0 { ((pooled / within).sqrt(), (2.0 * pairs - 1.0).max(1.0)) } else { (1.0, 1.0) };
        Self { estimate: Estimate::of_draws(draws), rhat, ess: draws.len() as f64 / time }
    }
}
