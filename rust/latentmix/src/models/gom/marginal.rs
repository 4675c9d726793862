//! GoM's marginal likelihood and posterior grades, each under the cheapest rule that is accurate enough.

use super::GomParameters;
use super::integral::{Integral, suits_lookup};
use super::rule::{Nodes, Plan, Rule};
use crate::numeric::{Detail, Matrix, ROWS};
use crate::{Control, Data, Result};

/// The independent shifts of a sampled rule, whose spread gives its error.
const REPLICATES: usize = 4;
/// How far two rules may lie apart, as the root of the rows' summed squared differences in log-likelihood. The
/// finer of two that agree is better by several more digits, and a climb under the coarser loses about the square.
const REPORTED: f64 = 1e-4;
const CLIMBED: f64 = 3e-3;

pub(super) struct Marginal {
    pub ln_probabilities: Vec<f64>,
    pub loglik: f64,
    pub error: Option<f64>,
}

/// The most nodes for one evaluation that takes about `work` look-ups of a row.
pub(super) fn budget(data: &Data, work: usize) -> usize {
    (work / data.patterns.len().max(1) / if suits_lookup(data) { 1 } else { 8 }).clamp(work / 12_000, work / 900)
}

/// The rules for one model and table, up to the finest that is affordable.
struct Ladder<'a> {
    data: &'a Data,
    parameters: &'a GomParameters,
    control: &'a Control,
    budget: usize,
    finest: Plan,
    /// Rising, up to and with the finest.
    plans: Vec<Plan>,
}

impl<'a> Ladder<'a> {
    /// For an integrand with the degree of this many answers.
    fn new(data: &'a Data, parameters: &'a GomParameters, answers: usize, control: &'a Control) -> Self {
        let (profiles, budget) = (parameters.alpha.len(), budget(data, 30_000_000));
        let finest = Plan::new(profiles, answers, budget);
        let plans = finest.cheaper(profiles, answers).chain([finest]).collect();
        Self { data, parameters, control, budget, finest, plans }
    }

    fn rule(&self, plan: Plan) -> Rule {
        plan.rule(&self.parameters.alpha, self.budget, 0)
    }

    fn ln_probabilities(&self, rule: &Rule) -> Result<Vec<f64>> {
        let Self { data, parameters, control, .. } = *self;
        control.check()?;
        let integral = Integral { data, parameters, nodes: &rule.nodes(&parameters.alpha), slopes: None };
        Ok(data.by_pattern(1, |tiles| integral.ln_probabilities(tiles)).into_values())
    }

    fn total(&self, values: impl IntoIterator<Item = f64>) -> f64 {
        values.into_iter().enumerate().map(|(pattern, value)| self.data.weight(pattern) * value).sum()
    }

    /// Goes up until two neighbours agree. Gives the coarser of them, or else the finest plan; and the last
    /// plan's log probabilities, with how far their total is from the one before.
    fn settle(&self, tolerance: f64) -> Result<(Plan, Marginal)> {
        let (mut values, mut error, mut enough) =
            (self.ln_probabilities(&self.rule(self.plans[0]))?, None, self.finest);
        for pair in self.plans.windows(2) {
            let before = std::mem::replace(&mut values, self.ln_probabilities(&self.rule(pair[1]))?);
            let changes = || values.iter().zip(&before).map(|(value, before)| value - before);
            error = (!matches!(pair[1], Plan::Exact(_))).then(|| self.total(changes()).abs());
            if self.total(changes().map(|change| change * change)) < tolerance * tolerance {
                enough = pair[0];
                break;
            }
        }
        Ok((enough, Marginal { loglik: self.total(values.iter().copied()), ln_probabilities: values, error }))
    }

    fn cheapest(&self, tolerance: f64) -> Result<Rule> {
        Ok(self.rule(if self.plans.len() == 1 { self.finest } else { self.settle(tolerance)?.0 }))
    }

    /// The mean of a sampled rule's independent shifts.
    fn pooled(&self) -> Result<Marginal> {
        let shifted =
            |run| self.ln_probabilities(&self.finest.rule(&self.parameters.alpha, self.budget / REPLICATES, run));
        let runs: Vec<Vec<f64>> = (0..REPLICATES).map(shifted).collect::<Result<_>>()?;
        let mean = |pattern: usize| {
            let top = runs.iter().map(|run| run[pattern]).fold(f64::NEG_INFINITY, f64::max);
            top + (runs.iter().map(|run| (run[pattern] - top).exp()).sum::<f64>() / REPLICATES as f64).ln()
        };
        let ln_probabilities: Vec<f64> = (0..self.data.patterns.len()).map(mean).collect();
        let loglik = self.total(ln_probabilities.iter().copied());
        // About the pooled value, so that the bias of a logarithm of a noisy mean counts too.
        let squares: f64 = runs.into_iter().map(|run| (self.total(run) - loglik).powi(2)).sum();
        Ok(Marginal {
            ln_probabilities,
            loglik,
            error: Some((squares / (REPLICATES * (REPLICATES - 1)) as f64).sqrt()),
        })
    }
}

/// The rule for the last climb, and for the derivatives at its top.
pub(super) fn climbing_rule(data: &Data, parameters: &GomParameters, control: &Control) -> Result<Rule> {
    Ladder::new(data, parameters, parameters.items.count(), control).cheapest(CLIMBED)
}

/// Each pattern's probability, the log-likelihood in standard units, and its error.
pub(super) fn integrate(data: &Data, parameters: &GomParameters, control: &Control) -> Result<Marginal> {
    let mut ladder = Ladder::new(data, parameters, parameters.items.count(), control);
    match ladder.finest {
        Plan::Sampled(_) => return ladder.pooled(),
        // Its error is judged by the order below.
        Plan::Reduced(order) if !ladder.plans.contains(&Plan::Reduced(order - 1)) => {
            ladder.plans.insert(ladder.plans.len() - 1, Plan::Reduced(order - 1));
        }
        // One cheaper plan could be checked only against the exact one.
        Plan::Exact(_) if ladder.plans.len() == 2 => ladder.plans = vec![ladder.finest],
        _ => {}
    }
    Ok(ladder.settle(REPORTED)?.1)
}

/// Patterns × (log-likelihood, then the posterior mean grades).
pub(super) fn memberships(data: &Data, parameters: &GomParameters) -> Result<Matrix> {
    // A grade raises the polynomial's degree as one more answer would.
    let rule = Ladder::new(data, parameters, parameters.items.count() + 1, &Control::default()).cheapest(REPORTED)?;
    let nodes = rule.nodes(&parameters.alpha);
    let integral = Integral { data, parameters, nodes: &nodes, slopes: None };
    // The likelihood under the weights times a grade, over the likelihood, is that grade's posterior mean.
    let tilt = |profile: usize| {
        nodes.weights.iter().zip(nodes.grades.column(profile)).map(|(weight, grade)| weight * grade).collect()
    };
    let tilted: Vec<Nodes> =
        (0..parameters.alpha.len()).map(|profile| Nodes { weights: tilt(profile), ..nodes.clone() }).collect();
    Ok(data.by_pattern(1 + tilted.len(), |tiles| {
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
    }))
}
