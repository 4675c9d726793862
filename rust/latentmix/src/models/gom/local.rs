//! The rows' side of variational GoM.
//!
//! A row's variational posterior is Dirichlet(α + n), where n splits its number of answers over the profiles.
//! With each answer's responsibilities at their best given n, the row's ELBO is
//!
//!   ln Γ(α₀) − ln Γ(α₀ + Σn) + Σₖ [ln Γ(αₖ + nₖ) − ln Γ(αₖ) − nₖ ψₖ] + Σⱼ ln Σₖ λₖⱼ exp ψₖ,  ψₖ = ψ(αₖ + nₖ),
//!
//! so responsibilities are never stored, and a row needs one exp∘digamma per profile.

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use super::GomParameters;
use crate::kernels::Independent;
use crate::numeric::{Matrix, ROWS, Sums, Tile};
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

#[inline(always)]
pub(super) fn load<S: Simd>(simd: S, values: &[f64], counts: &mut [Tile<S>]) {
    for (count, values) in counts.iter_mut().zip(values.as_chunks().0) {
        *count = Tile::load(simd, values);
    }
}
