//! The rows' side of variational GoM.
//!
//! A row's variational posterior is Dirichlet(α + n), where n splits its number of answers over the profiles.
//! With each answer's responsibilities at their best given n, the row's ELBO is
//!
//!   ln Γ(α₀) − ln Γ(α₀ + Σn) + Σₖ [ln Γ(αₖ + nₖ) − ln Γ(αₖ) − nₖ ψₖ] + Σⱼ ln Σₖ λₖⱼ exp ψₖ,  ψₖ = ψ(αₖ + nₖ),
//!
//! so responsibilities are never stored, and a row needs one exp∘digamma per profile.

use std::ops::Range;

use fearless_simd::Simd;
use fearless_simd_macros::simd;
use statrs::function::gamma::ln_gamma;

use super::GomParameters;
use crate::models::items::Independent;
use crate::numeric::{Detail, Matrix, ROWS, Sums, Tile, vectorized};
use crate::{Data, MISSING};

/// How many likelihoods may be multiplied before a logarithm is due.
pub(super) const RUN: usize = 10;

/// The work on one tile.
pub(super) struct Local<'a, S: Simd> {
    data: &'a Data,
    parameters: &'a GomParameters,
    /// Categories × profiles.
    by_category: Matrix,
    gaussian: Independent<'a>,
    /// Taken from every ψ, so that no weight exceeds one.
    shift: f64,
    /// exp(ψ − shift), per profile.
    weights: Vec<Tile<S>>,
    pub digamma: Vec<Tile<S>>,
    pub trigamma: Vec<Tile<S>>,
    /// The counts after one update.
    pub fresh: Vec<Tile<S>>,
    /// Per category: one over the answer's likelihood in the rows that gave it, else zero.
    ratios: Vec<Tile<S>>,
    /// Continuous items × profiles: responsibilities.
    shares: Vec<Tile<S>>,
}

impl<'a, S: Simd> Local<'a, S> {
    #[inline(always)]
    pub fn new(simd: S, data: &'a Data, parameters: &'a GomParameters) -> Self {
        let (profiles, zero) = (parameters.alpha.len(), Tile::zero(simd));
        let by_category = parameters.items.categorical.probabilities.transpose();
        Self {
            gaussian: Independent::new(&parameters.items.continuous),
            shift: (parameters.alpha0() + parameters.items.count() as f64).ln(),
            weights: vec![zero; profiles],
            digamma: vec![zero; profiles],
            trigamma: vec![zero; profiles],
            fresh: vec![zero; profiles],
            ratios: vec![zero; by_category.rows()],
            shares: vec![zero; profiles * data.scales.len()],
            data,
            parameters,
            by_category,
        }
    }

    /// Adds the items' statistics of the tile last swept. The categorical ones still lack their factor λ.
    #[inline(always)]
    pub fn add_items(&self, simd: S, tile: usize, weight: Tile<S>, sums: &mut Sums<S>, first: usize) {
        let (profiles, categories) = (self.weights.len(), self.ratios.len());
        for profile in 0..profiles {
            sums.add_products(first + profile * categories, self.weights[profile] * weight, &self.ratios);
            for (item, y) in self.data.values(tile).iter().enumerate() {
                let share = self.shares[item * profiles + profile] * weight;
                self.gaussian.add(profile, item, Tile::load(simd, &y.0), share, sums, first + profiles * categories);
            }
        }
    }
}

/// Updates the counts once, into `fresh`. Gives the rows' ELBO at the old counts, less the terms in α alone.
#[simd]
pub(super) fn sweep<S: Simd>(simd: S, local: &mut Local<S>, tile: usize, counts: &[Tile<S>]) -> Tile<S> {
    let Local { data, parameters, by_category, gaussian, shift, weights, digamma, trigamma, fresh, ratios, shares } =
        local;
    let (zero, one) = (Tile::zero(simd), Tile::splat(simd, 1.0));
    let (mut elbo, mut rising) = (zero, one);
    for (profile, (&count, &alpha)) in counts.iter().zip(&parameters.alpha).enumerate() {
        let gamma = (count + alpha).gamma();
        let shifted = gamma.digamma - *shift;
        elbo += gamma.shifted_ln - count * shifted;
        rising *= gamma.rising;
        (weights[profile], digamma[profile], trigamma[profile]) = (shifted.exp(), gamma.digamma, gamma.trigamma);
        if profile % 5 == 4 {
            (elbo, rising) = (elbo - rising.ln(), one);
        }
    }

    let (mut product, mut first) = (rising.recip(), 0);
    for (item, (codes, &categories)) in data.codes(tile).iter().zip(data.categories()).enumerate() {
        let codes = Tile::from_codes(simd, codes);
        let mut likelihood = one;
        for category in 0..categories {
            let blend = zero.combine(weights, by_category.row(first + category));
            likelihood = codes.if_equal(codes.filled(f64::from(category as i32)), blend, likelihood);
        }
        let inverse = likelihood.recip();
        for (category, ratio) in ratios[first..][..categories].iter_mut().enumerate() {
            *ratio = codes.if_index(category, inverse);
        }
        (product, first) = (product * likelihood, first + categories);
        if item % RUN == RUN - 1 && first < ratios.len() {
            (elbo, product) = (elbo + product.ln(), one);
        }
    }
    for (profile, fresh) in fresh.iter_mut().enumerate() {
        *fresh = weights[profile] * zero.combine_many(ratios, parameters.items.categorical.probabilities.row(profile));
    }

    for (item, (y, shares)) in data.values(tile).iter().zip(shares.chunks_exact_mut(counts.len())).enumerate() {
        let y = Tile::load(simd, &y.0);
        for (profile, share) in shares.iter_mut().enumerate() {
            *share = gaussian.ln_density(profile, item, y) + (digamma[profile] - *shift);
        }
        elbo += y.if_present(crate::numeric::softmax(shares, y.if_present(one)).0);
        for (fresh, &share) in fresh.iter_mut().zip(shares.iter()) {
            *fresh += share;
        }
    }
    elbo + product.ln()
}

/// Each row's number of answers.
#[inline(always)]
pub(super) fn answers<S: Simd>(simd: S, data: &Data, tile: usize) -> Tile<S> {
    let mut answers = [0.0; ROWS];
    for codes in data.codes(tile) {
        (0..ROWS).for_each(|row| answers[row] += f64::from(codes[row] != MISSING));
    }
    for values in data.values(tile) {
        (0..ROWS).for_each(|row| answers[row] += f64::from(!values.0[row].is_nan()));
    }
    Tile::load(simd, &answers)
}

/// How hard to look for each row's best counts under fixed parameters.
#[derive(Clone, Copy)]
pub(super) struct Seating {
    pub sweeps: usize,
    /// Sweeps end once no row of a tile gains this much.
    pub tolerance: f64,
    /// Whether to start from each pure profile too, as well as from an even split.
    pub corners: bool,
}

impl Seating {
    pub const EXACT: Self = Self { sweeps: 300, tolerance: 1e-9, corners: true };
}

/// Tiles × profiles × rows: the best counts found, which are `present` where nothing better is.
pub(super) fn seat(data: &Data, parameters: &GomParameters, seating: Seating, present: Option<&[f64]>) -> Vec<f64> {
    use rayon::prelude::*;
    let chunks: Vec<Range<usize>> = data.chunks().collect();
    let seat_chunk = |tiles| vectorized!(simd => seat_tiles(simd, data, parameters, seating, present, tiles));
    chunks.into_par_iter().map(seat_chunk).collect::<Vec<_>>().concat()
}

#[simd]
fn seat_tiles<S: Simd>(
    simd: S,
    data: &Data,
    parameters: &GomParameters,
    seating: Seating,
    present: Option<&[f64]>,
    tiles: Range<usize>,
) -> Vec<f64> {
    let (profiles, mut local) = (parameters.alpha.len(), Local::new(simd, data, parameters));
    let (mut counts, mut best, mut seated) = (local.fresh.clone(), local.fresh.clone(), Vec::new());
    for tile in tiles {
        let (answers, mut highest) = (answers(simd, data, tile), Tile::splat(simd, -1e300));
        if let Some(present) = present {
            load(simd, &present[tile * profiles * ROWS..], &mut best);
            highest = sweep(simd, &mut local, tile, &best) + 1e-6;
        }
        for start in 0..=if seating.corners { profiles } else { 0 } {
            for (profile, count) in counts.iter_mut().enumerate() {
                *count = answers * if start == 0 { (profiles as f64).recip() } else { f64::from(profile + 1 == start) };
            }
            let mut elbo = Tile::splat(simd, -1e300);
            for _ in 0..seating.sweeps {
                let before = std::mem::replace(&mut elbo, sweep(simd, &mut local, tile, &counts));
                counts.copy_from_slice(&local.fresh);
                if (before - elbo).smallest() > -seating.tolerance {
                    break;
                }
            }
            highest = highest.max(elbo);
            for (best, &count) in best.iter_mut().zip(&counts) {
                *best = elbo.if_equal(highest, count, *best);
            }
        }
        for count in &best {
            seated.extend(count.to_array());
        }
    }
    seated
}

#[inline(always)]
pub(super) fn load<S: Simd>(simd: S, values: &[f64], counts: &mut [Tile<S>]) {
    for (count, values) in counts.iter_mut().zip(values.as_chunks().0) {
        *count = Tile::load(simd, values);
    }
}

/// Patterns × (ELBO, then the mean grades of membership).
pub(super) fn memberships(data: &Data, parameters: &GomParameters) -> Matrix {
    let seated = seat(data, parameters, Seating::EXACT, None);
    data.by_pattern(
        1 + parameters.alpha.len(),
        |tiles| vectorized!(simd => describe(simd, data, parameters, &seated, tiles)),
    )
}

#[simd]
fn describe<S: Simd>(
    simd: S,
    data: &Data,
    parameters: &GomParameters,
    seated: &[f64],
    tiles: Range<usize>,
) -> Vec<f64> {
    let (profiles, alpha0, mut local) =
        (parameters.alpha.len(), parameters.alpha0(), Local::new(simd, data, parameters));
    let constant = ln_gamma(alpha0) - parameters.alpha.iter().map(|&alpha| ln_gamma(alpha)).sum::<f64>();
    let (mut counts, mut sums) = (local.fresh.clone(), Sums::new(simd, 1 + profiles, Detail::Posteriors));
    for tile in tiles {
        load(simd, &seated[tile * profiles * ROWS..], &mut counts);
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
