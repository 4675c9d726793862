//! Each row's best variational counts under fixed parameters, and the memberships that they give.

use std::ops::Range;

use fearless_simd::Simd;
use fearless_simd_macros::simd;
use rayon::prelude::*;
use statrs::function::gamma::ln_gamma;

use super::GomParameters;
use super::local::{Local, answers, load, sweep};
use crate::Data;
use crate::numeric::{Detail, Matrix, ROWS, Sums, Tile, vectorized};

/// How hard to look for each row's best counts under fixed parameters.
#[derive(Clone, Copy)]
pub(super) struct RowSearch {
    pub sweeps: usize,
    /// Sweeps end once no row of a tile gains this much.
    pub tolerance: f64,
    /// Whether to start from each pure profile too, as well as from an even split.
    pub corners: bool,
}

impl RowSearch {
    pub const EXACT: Self = Self { sweeps: 300, tolerance: 1e-9, corners: true };
}

/// Tiles × profiles × rows: the best counts found, which are `present` where nothing better is.
pub(super) fn best_counts(
    data: &Data,
    parameters: &GomParameters,
    search: RowSearch,
    present: Option<&[f64]>,
) -> Vec<f64> {
    let chunks: Vec<Range<usize>> = data.chunks().collect();
    let search_chunk = |tiles| vectorized!(simd => search_tiles(simd, data, parameters, search, present, tiles));
    chunks.into_par_iter().map(search_chunk).collect::<Vec<_>>().concat()
}

#[simd]
fn search_tiles<S: Simd>(
    simd: S,
    data: &Data,
    parameters: &GomParameters,
    search: RowSearch,
    present: Option<&[f64]>,
    tiles: Range<usize>,
) -> Vec<f64> {
    let (profiles, mut local) = (parameters.alpha.len(), Local::new(simd, data, parameters));
    let (mut counts, mut best, mut found) = (local.fresh.clone(), local.fresh.clone(), Vec::new());
    for tile in tiles {
        let (answers, mut highest) = (answers(simd, data, tile), Tile::splat(simd, -1e300));
        if let Some(present) = present {
            load(simd, &present[tile * profiles * ROWS..], &mut best);
            highest = sweep(simd, &mut local, tile, &best) + 1e-6;
        }
        for start in 0..=if search.corners { profiles } else { 0 } {
            for (profile, count) in counts.iter_mut().enumerate() {
                *count = answers * if start == 0 { (profiles as f64).recip() } else { f64::from(profile + 1 == start) };
            }
            let mut elbo = Tile::splat(simd, -1e300);
            for _ in 0..search.sweeps {
                let before = std::mem::replace(&mut elbo, sweep(simd, &mut local, tile, &counts));
                counts.copy_from_slice(&local.fresh);
                if (before - elbo).smallest() > -search.tolerance {
                    break;
                }
            }
            highest = highest.max(elbo);
            for (best, &count) in best.iter_mut().zip(&counts) {
                *best = elbo.if_equal(highest, count, *best);
            }
        }
        for count in &best {
            found.extend(count.to_array());
        }
    }
    found
}

/// Patterns × (ELBO, then the mean grades of membership).
pub(super) fn memberships(data: &Data, parameters: &GomParameters) -> Matrix {
    let found = best_counts(data, parameters, RowSearch::EXACT, None);
    data.by_pattern(
        1 + parameters.alpha.len(),
        |tiles| vectorized!(simd => describe(simd, data, parameters, &found, tiles)),
    )
}

#[simd]
fn describe<S: Simd>(simd: S, data: &Data, parameters: &GomParameters, found: &[f64], tiles: Range<usize>) -> Vec<f64> {
    let (profiles, alpha0, mut local) =
        (parameters.alpha.len(), parameters.alpha0(), Local::new(simd, data, parameters));
    let constant = ln_gamma(alpha0) - parameters.alpha.iter().map(|&alpha| ln_gamma(alpha)).sum::<f64>();
    let (mut counts, mut sums) = (local.fresh.clone(), Sums::new(simd, 1 + profiles, Detail::Posteriors));
    for tile in tiles {
        load(simd, &found[tile * profiles * ROWS..], &mut counts);
        let total = answers(simd, data, tile) + alpha0;
        let gamma = total.gamma();
        sums.add(0, sweep(simd, &mut local, tile, &counts) + constant - gamma.shifted_ln + gamma.rising.ln());
        for (profile, &count) in counts.iter().enumerate() {
            sums.add(1 + profile, (count + parameters.alpha[profile]) / total);
        }
        sums.end_tile();
    }
    sums.finish()
}
