//! GoM's marginal likelihood: a latent class model with a class at each node of an integration rule.
//!
//! A pass's statistics are the log-likelihood, the mean grades, the derivatives by α, then the items'.

use std::ops::Range;

use fearless_simd::{Simd, f64x8, prelude::*};
use fearless_simd_macros::simd;

use super::GomParameters;
use super::local::RUN;
use super::rule::{Nodes, Plan};
use crate::data::cells;
use crate::models::items::Independent;
use crate::numeric::{Detail, Matrix, ROWS, Sums, Tile, softmax, vectorized};
use crate::{Control, Data, Result};

/// The independent shifts of a sampled rule, whose spread gives its error.
const REPLICATES: usize = 4;
/// Nodes to a vector.
const BAND: usize = 8;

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
    fn stats(&self) -> usize {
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

    /// Fills the look-up table and `grades` for the band of nodes from `first`, and gives their weights.
    #[inline(always)]
    fn band<S: Simd>(self, simd: S, first: usize, grades: &mut [f64x8<S>], table: &mut [f64x8<S>]) -> f64x8<S> {
        let (lookup, Nodes { weights, .. }) = (self.data.lookup(), self.nodes);
        let mut prior = f64x8::splat(simd, 0.0);
        for lane in 0..BAND {
            let node = (first + lane).min(weights.len() - 1);
            prior[lane] = if first + lane == node { weights[node] } else { 0.0 };
            grades.iter_mut().zip(self.nodes.grades.row(node)).for_each(|(lanes, &grade)| lanes[lane] = grade);
        }
        table[..lookup.categories].fill(f64x8::splat(simd, 0.0));
        for (profile, &grade) in grades.iter().enumerate() {
            for (cell, &probability) in
                table.iter_mut().zip(self.parameters.items.categorical.probabilities.row(profile))
            {
                *cell = grade.mul_add(probability, *cell);
            }
        }
        lookup.fill::<S, _, false>(simd, table);
        prior
    }
}

/// Each row's likelihood, for categorical items alone.
#[simd]
fn look_up<S: Simd>(simd: S, integral: Integral, tiles: Range<usize>) -> Vec<f64> {
    let (lookup, zero) = (integral.data.lookup(), f64x8::splat(simd, 0.0));
    let (mut grades, mut table) = (vec![zero; integral.parameters.alpha.len()], vec![zero; lookup.cells()]);
    let mut totals = vec![[fearless_simd::f64x4::splat(simd, 0.0); 4]; 4 * tiles.len()];
    for first in (0..integral.nodes.weights.len()).step_by(BAND) {
        let prior = integral.band(simd, first, &mut grades, &mut table);
        for (index, totals) in totals.iter_mut().enumerate() {
            let joint = lookup.gather::<S, _, false>(&table, tiles.start + index / 4, index % 4, prior);
            for row in 0..4 {
                let (low, high) = joint[row].split();
                totals[row] += low + high;
            }
        }
    }
    totals.iter().flatten().map(|lanes| lanes.iter().sum()).collect()
}

/// The totals for categorical items alone, given each row's likelihood.
#[simd]
fn count<S: Simd>(simd: S, integral: Integral, likelihoods: &[f64], tiles: Range<usize>) -> Vec<f64> {
    let Integral { data, parameters, nodes, slopes } = integral;
    let (lookup, zero, profiles) = (data.lookup(), f64x8::splat(simd, 0.0), parameters.alpha.len());
    let (mut stats, mut factors) = (vec![0.0; integral.stats()], Vec::with_capacity(tiles.len()));
    for (tile, likelihoods) in tiles.clone().zip(likelihoods.as_chunks().0) {
        let (likelihood, weight) = (Tile::load(simd, likelihoods), Tile::load(simd, &data.weights[tile].0));
        stats[0] += (likelihood.ln() * weight).sum();
        factors.push((weight / likelihood).to_array());
    }
    let (mut grades, mut table, mut counts) =
        (vec![zero; profiles], vec![zero; lookup.cells()], vec![zero; lookup.cells()]);
    let mut item_counts = vec![zero; profiles * lookup.categories];
    for first in (0..nodes.weights.len()).step_by(BAND) {
        let prior = integral.band(simd, first, &mut grades, &mut table);
        counts.fill(zero);
        for (tile, factors) in tiles.clone().zip(&factors) {
            for quarter in 0..4 {
                let mut posterior = lookup.gather::<S, _, false>(&table, tile, quarter, prior);
                for row in 0..4 {
                    posterior[row] *= factors[4 * quarter + row];
                }
                lookup.scatter(&mut counts, tile, quarter, posterior);
            }
        }
        let (sizes, lanes) =
            (lookup.collapse(&mut counts, data.categories().len()), BAND.min(nodes.weights.len() - first));
        for (count, &probability) in counts.iter_mut().zip(&table[..lookup.categories]) {
            *count /= probability;
        }
        for profile in 0..profiles {
            let mut by_grade = zero;
            for (cell, &probability) in parameters.items.categorical.probabilities.row(profile).iter().enumerate() {
                let share = counts[cell] * probability;
                item_counts[profile * lookup.categories + cell] += share * grades[profile];
                by_grade += share;
            }
            for (slope, stat) in slopes.iter().zip(&mut stats[1 + profiles..]) {
                *stat += (0..lanes).map(|lane| by_grade[lane] * slope.grades[(first + lane, profile)]).sum::<f64>();
            }
            stats[1 + profiles + profile] +=
                (0..lanes).map(|lane| sizes[lane] * slopes[profile].weights[first + lane]).sum::<f64>();
        }
    }
    stats[1 + 2 * profiles..].iter_mut().zip(&item_counts).for_each(|(stat, lanes)| *stat = lanes.iter().sum());
    stats
}

/// The pass for any items: each node blends the profiles' likelihoods of each answer.
#[simd]
fn blend<S: Simd>(simd: S, integral: Integral, tiles: Range<usize>, detail: Detail) -> Vec<f64> {
    let Integral { data, parameters, nodes, slopes } = integral;
    let (profiles, zero, one) = (parameters.alpha.len(), Tile::zero(simd), Tile::splat(simd, 1.0));
    let (probabilities, gaussian) =
        (&parameters.items.categorical.probabilities, Independent::new(&parameters.items.continuous));
    let (tiny, categorical) = (Tile::splat(simd, 1e-28), data.categories().len());
    let ln_weights: Vec<f64> = nodes.weights.iter().map(|weight| weight.max(1e-300).ln()).collect();
    let mut sums = Sums::new(simd, if detail == Detail::Posteriors { 1 + profiles } else { integral.stats() }, detail);
    // Items × profiles.
    let mut likelihoods = vec![zero; parameters.items.count() * profiles];
    let (mut shares, mut joint, mut by_grade) =
        (likelihoods.clone(), vec![zero; ln_weights.len()], vec![zero; profiles]);
    for tile in tiles {
        let mut ln_scale = zero;
        for ((cells, codes), likelihoods) in
            cells(data.categories()).zip(data.codes(tile)).zip(likelihoods.chunks_exact_mut(profiles))
        {
            let codes = Tile::from_codes(simd, codes);
            for (profile, likelihood) in likelihoods.iter_mut().enumerate() {
                *likelihood = one;
                for (category, &probability) in probabilities.row(profile)[cells.clone()].iter().enumerate() {
                    *likelihood = codes.if_equal(codes.filled(category as f64), codes.filled(probability), *likelihood);
                }
            }
        }
        for (item, (y, likelihoods)) in
            data.values(tile).iter().zip(likelihoods[categorical * profiles..].chunks_exact_mut(profiles)).enumerate()
        {
            for (profile, likelihood) in likelihoods.iter_mut().enumerate() {
                *likelihood = gaussian.ln_density(profile, item, Tile::load(simd, &y.0));
            }
            ln_scale += softmax(likelihoods, one).0;
        }
        for (node, joint) in joint.iter_mut().enumerate() {
            *joint = ln_scale + ln_weights[node];
            for run in likelihoods.chunks(RUN * profiles) {
                let mut product = one;
                for item in run.chunks_exact(profiles) {
                    product *= tiny.combine(item, nodes.grades.row(node));
                }
                *joint += product.ln();
            }
        }
        let weight = sums.weight(&data.weights[tile]);
        sums.add_product(0, softmax(&mut joint, weight).0, weight);

        shares.fill(zero);
        for (node, &posterior) in joint.iter().enumerate() {
            let grades = nodes.grades.row(node);
            for (profile, &grade) in grades.iter().enumerate() {
                sums.add(1 + profile, posterior * grade);
            }
            if detail == Detail::Posteriors || posterior.sum() < 1e-15 * weight.sum() {
                continue;
            }
            by_grade.fill(zero);
            for (item, shares) in likelihoods.chunks_exact(profiles).zip(shares.chunks_exact_mut(profiles)) {
                let ratio = posterior / tiny.combine(item, grades);
                for profile in 0..profiles {
                    shares[profile] = ratio.scale_add(grades[profile], shares[profile]);
                    by_grade[profile] = ratio.mul_add(item[profile], by_grade[profile]);
                }
            }
            for (profile, slope) in slopes.iter().enumerate() {
                sums.add(
                    1 + profiles + profile,
                    (posterior * slope.weights[node]).combine(&by_grade, slope.grades.row(node)),
                );
            }
        }
        for profile in 0..if detail == Detail::Posteriors { 0 } else { profiles } {
            let first = 1 + 2 * profiles;
            for (item, (cells, codes)) in cells(data.categories()).zip(data.codes(tile)).enumerate() {
                let (codes, share) = (
                    Tile::from_codes(simd, codes),
                    shares[item * profiles + profile] * likelihoods[item * profiles + profile],
                );
                for (category, cell) in cells.enumerate() {
                    sums.add(
                        first + profile * probabilities.columns() + cell,
                        codes.if_equal(codes.filled(category as f64), share, zero),
                    );
                }
            }
            for (item, y) in data.values(tile).iter().enumerate() {
                let at = (categorical + item) * profiles + profile;
                gaussian.add(
                    profile,
                    item,
                    Tile::load(simd, &y.0),
                    shares[at] * likelihoods[at],
                    &mut sums,
                    first + probabilities.values().len(),
                );
            }
        }
        sums.end_tile();
    }
    sums.finish()
}
