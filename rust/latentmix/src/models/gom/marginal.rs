//! GoM's marginal likelihood: a latent class model with a class at each node of an integration rule.
//!
//! A pass's statistics are the log-likelihood, the mean grades, the derivatives by α, then the items'.

use std::ops::Range;

use super::GomParameters;
use super::general_pass::blend;
use super::lookup_pass::{count, look_up};
use super::rule::{Nodes, Plan};
use crate::numeric::{Detail, Matrix, ROWS, vectorized};
use crate::{Control, Data, Result};

/// The independent shifts of a sampled rule, whose spread gives its error.
const REPLICATES: usize = 4;

pub(super) struct Marginal {
    pub ln_probabilities: Vec<f64>,
    pub loglik: f64,
    pub error: Option<f64>,
}

/// A model with its integration rule.
#[derive(Clone, Copy)]
pub(super) struct Integral<'a> {
    pub data: &'a Data,
    pub parameters: &'a GomParameters,
    pub nodes: &'a Nodes,
    /// Empty unless derivatives are wanted.
    pub slopes: &'a [Nodes],
}

fn suits_lookup(data: &Data) -> bool {
    data.scales.is_empty() && data.lookup().suits_products
}

/// The most nodes for one evaluation that takes about `work` look-ups of a row.
pub(super) fn budget(data: &Data, work: usize) -> usize {
    (work / data.patterns.len().max(1) / if suits_lookup(data) { 1 } else { 8 }).clamp(work / 12_000, work / 900)
}

/// The rule for reported values.
pub(super) fn final_plan(data: &Data, parameters: &GomParameters) -> (Plan, usize) {
    let budget = budget(data, 30_000_000);
    (Plan::new(parameters.alpha.len(), parameters.items.count(), budget), budget)
}

/// Each pattern's probability, the log-likelihood in standard units, and its error.
pub(super) fn integrate(data: &Data, parameters: &GomParameters, control: &Control) -> Result<Marginal> {
    let (plan, budget) = final_plan(data, parameters);
    let under = |plan: Plan, budget: usize, replicate: usize| -> Result<Vec<f64>> {
        control.check()?;
        let nodes = plan.rule(&parameters.alpha, budget, replicate).nodes(&parameters.alpha);
        let integral = Integral { data, parameters, nodes: &nodes, slopes: &[] };
        Ok(data.by_pattern(1, |tiles| integral.ln_probabilities(tiles)).into_values())
    };
    let total = |ln_probabilities: &[f64]| -> f64 {
        ln_probabilities.iter().enumerate().map(|(pattern, ln)| data.weight(pattern) * ln).sum()
    };
    let (ln_probabilities, error) = match plan {
        Plan::Exact(_) => (under(plan, budget, 0)?, None),
        Plan::Reduced(order) => {
            let (fine, coarse) = (under(plan, budget, 0)?, under(Plan::Reduced(order - 1), budget, 0)?);
            let error = (total(&fine) - total(&coarse)).abs();
            (fine, Some(error))
        }
        Plan::Sampled(_) => {
            let runs: Vec<Vec<f64>> =
                (0..REPLICATES).map(|run| under(plan, budget / REPLICATES, run)).collect::<Result<_>>()?;
            let mean = |pattern: usize| {
                let top = runs.iter().map(|run| run[pattern]).fold(f64::NEG_INFINITY, f64::max);
                top + (runs.iter().map(|run| (run[pattern] - top).exp()).sum::<f64>() / REPLICATES as f64).ln()
            };
            let pooled: Vec<f64> = (0..data.patterns.len()).map(mean).collect();
            // About the pooled value, so that the bias of a logarithm of a noisy mean counts too.
            let squares: f64 = runs.iter().map(|run| (total(run) - total(&pooled)).powi(2)).sum();
            (pooled, Some((squares / (REPLICATES * (REPLICATES - 1)) as f64).sqrt()))
        }
    };
    Ok(Marginal { loglik: total(&ln_probabilities), ln_probabilities, error })
}

/// Patterns × (log-likelihood, then the posterior mean grades).
pub(super) fn memberships(data: &Data, parameters: &GomParameters) -> Matrix {
    // A grade raises the polynomial's degree as one more answer would.
    let budget = final_plan(data, parameters).1;
    let plan = Plan::new(parameters.alpha.len(), parameters.items.count() + 1, budget);
    let nodes = plan.rule(&parameters.alpha, budget, 0).nodes(&parameters.alpha);
    let integral = Integral { data, parameters, nodes: &nodes, slopes: &[] };
    // The likelihood under the weights times a grade, over the likelihood, is that grade's posterior mean.
    let tilt = |profile: usize| {
        nodes.weights.iter().zip(nodes.grades.column(profile)).map(|(weight, grade)| weight * grade).collect()
    };
    let tilted: Vec<Nodes> = (0..parameters.alpha.len())
        .map(|profile| Nodes { weights: tilt(profile), grades: nodes.grades.clone() })
        .collect();
    data.by_pattern(1 + tilted.len(), |tiles| {
        let parts: Option<Vec<Vec<f64>>> =
            tilted.iter().map(|nodes| Integral { nodes, ..integral }.likelihoods(tiles.clone())).collect();
        let Some(parts) = parts else { return integral.general(tiles, Detail::Posteriors) };
        let mut stats = Vec::new();
        for first in (0..parts[0].len()).step_by(ROWS) {
            let totals: [f64; ROWS] = std::array::from_fn(|row| parts.iter().map(|part| part[first + row]).sum());
            stats.extend(totals.map(f64::ln));
            stats.extend(
                parts.iter().flat_map(|part| part[first..].iter().zip(totals).map(|(part, total)| part / total)),
            );
        }
        stats
    })
}

impl Integral<'_> {
    pub fn stats(&self) -> usize {
        let (profiles, items) = self.parameters.items.continuous.means.shape();
        1 + profiles * (2 + self.parameters.items.categorical.probabilities.columns() + 1 + 3 * items)
    }

    fn likelihoods(self, tiles: Range<usize>) -> Option<Vec<f64>> {
        let likelihoods = suits_lookup(self.data).then(|| vectorized!(simd => look_up(simd, self, tiles)))?;
        likelihoods.iter().all(|&likelihood| likelihood > 1e-250).then_some(likelihoods)
    }

    fn ln_probabilities(self, tiles: Range<usize>) -> Vec<f64> {
        match self.likelihoods(tiles.clone()) {
            Some(likelihoods) => likelihoods.into_iter().map(f64::ln).collect(),
            None => self
                .general(tiles, Detail::Posteriors)
                .chunks(ROWS)
                .step_by(1 + self.parameters.alpha.len())
                .flatten()
                .copied()
                .collect(),
        }
    }

    /// The statistics that an iteration needs; the mean grades may be left out.
    pub fn totals(self, tiles: Range<usize>) -> Vec<f64> {
        match self.likelihoods(tiles.clone()) {
            Some(likelihoods) => vectorized!(simd => count(simd, self, &likelihoods, tiles)),
            None => self.general(tiles, Detail::Totals),
        }
    }

    pub fn general(self, tiles: Range<usize>, detail: Detail) -> Vec<f64> {
        vectorized!(simd => blend(simd, self, tiles, detail))
    }
}
