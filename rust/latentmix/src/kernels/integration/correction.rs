//! What expectation propagation leaves out of the log-likelihood.

use std::ops::Range;

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use super::remainder::{Remainder, hermite_points};
use super::sequential::Sequential;
use super::{Pass, Progress};
use crate::numeric::random::{Purpose, stream};
use crate::numeric::{Detail, ROWS, Tile, vectorized};

/// The scattered points that stand for one sequential draw, where those are not possible.
const POINTS_PER_DRAW: usize = 8;
/// The most times that a tile's draws are multiplied because its patterns are frequent.
const MOST_FREQUENT: f64 = 64.0;
/// A row's estimated ratio is never taken to be smaller than this.
const LEAST_RATIO: f64 = 0.05;

/// How each row's true likelihood over propagation's is found.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Rule {
    /// By the Gauss–Hermite rule of this order in every dimension.
    Hermite(usize),
    /// From two independent runs of so many draws.
    Random(usize),
}

impl Pass<'_> {
    /// What to add to propagation's log-likelihood, and the variance of that sum under a random rule.
    pub fn correction(&self, rule: Rule) -> [f64; 2] {
        let of_tiles = |tiles| vectorized!(simd => correction(simd, self, tiles, rule)).unwrap_or(vec![f64::NAN; 2]);
        let sums = self.data.sum(of_tiles);
        [sums[0], sums[1]]
    }
}

#[simd]
fn correction<S: Simd>(simd: S, pass: &Pass, tiles: Range<usize>, rule: Rule) -> Option<Vec<f64>> {
    let mut progress = Progress::new(simd, pass, 0, Detail::Totals, Some(tiles.len() * ROWS))?;
    let order = if let Rule::Hermite(order) = rule { order } else { 1 };
    let rules: Vec<_> = pass.forms.iter().map(|form| hermite_points(order, form.loadings.columns())).collect();
    let (zero, one) = (Tile::zero(simd), Tile::splat(simd, 1.0));
    let (mut remainder, mut sequential) = (Remainder::new(), Sequential::new());
    let (mut total, mut variance, usual_weight) = (zero, zero, pass.data.n() / pass.data.patterns.len() as f64);
    for tile in tiles {
        progress.classify(simd, tile);
        let (weight, stream) =
            (Tile::load(simd, &pass.data.weights[tile].0), &mut stream(0, Purpose::Integration, tile));
        let frequency = (weight.largest() / usual_weight).clamp(1.0, MOST_FREQUENT) as usize;
        let mut ratios = [zero; 2];
        for ((class, points), &posterior) in progress.classes.iter_mut().zip(&rules).zip(&progress.mixing.joint) {
            let own = match rule {
                _ if class.lines.len() < 2 => [one; 2],
                Rule::Random(draws) if sequential.prepare(simd, class) => {
                    let draws = frequency * draws;
                    [sequential.mean(simd, class, draws, stream), sequential.mean(simd, class, draws, stream)]
                }
                Rule::Random(draws) => {
                    let count = frequency * draws * POINTS_PER_DRAW;
                    remainder.prepare(simd, class);
                    [
                        remainder.by_sampling(simd, class, count, stream),
                        remainder.by_sampling(simd, class, count, stream),
                    ]
                }
                Rule::Hermite(_) => {
                    remainder.prepare(simd, class);
                    [remainder.by_rule(simd, class, points); 2]
                }
            };
            // A class in which a row could not be integrated has no share of it, and no ratio to speak of.
            let share = posterior / weight.max(one * 1e-300);
            for (ratio, own) in ratios.iter_mut().zip(own) {
                *ratio += share.if_less(one * 1e-12, share, share * own);
            }
        }
        let ratio = ((ratios[0] + ratios[1]) * 0.5).max(one * LEAST_RATIO);
        let error = (ratios[0] - ratios[1]) * 0.5 / ratio;
        // The logarithm of a noisy ratio is too low by half its variance.
        total = (error * error).scale_add(0.5, ratio.ln()).mul_add(weight, total);
        variance = (error * weight).mul_add(error * weight, variance);
    }
    Some(vec![total.sum(), variance.sum()])
}
