//! The marginal likelihood's pass for categorical items alone, by look-up tables with a node in each lane.

use std::ops::Range;

use fearless_simd::{Simd, f64x8, prelude::*};
use fearless_simd_macros::simd;

use super::integral::Integral;
use super::rule::Nodes;
use crate::numeric::{Matrix, Tile};

/// Nodes to a vector.
const BAND: usize = 8;

impl Integral<'_> {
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
pub(super) fn look_up<S: Simd>(simd: S, integral: Integral, tiles: Range<usize>) -> Vec<f64> {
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
pub(super) fn count<S: Simd>(simd: S, integral: Integral, likelihoods: &[f64], tiles: Range<usize>) -> Vec<f64> {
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
    let (mut item_counts, mut by_grades) = (vec![zero; profiles * lookup.categories], Matrix::zeros(BAND, profiles));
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
            (0..BAND).for_each(|lane| by_grades[(lane, profile)] = by_grade[lane]);
        }
        if let Some(slopes) = slopes {
            (0..lanes).for_each(|lane| {
                slopes.add(first + lane, sizes[lane], by_grades.row(lane), &mut stats[1 + profiles..])
            });
        }
    }
    stats[1 + 2 * profiles..].iter_mut().zip(&item_counts).for_each(|(stat, lanes)| *stat = lanes.iter().sum());
    stats
}
