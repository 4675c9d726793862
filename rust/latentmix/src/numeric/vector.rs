//! Operations on long slices, for use inside a vectorised region.

use fearless_simd::{f64x8, prelude::*};

#[inline(always)]
pub(crate) fn dot<S: Simd>(simd: S, a: &[f64], b: &[f64]) -> f64 {
    let ((a_whole, a_rest), (b_whole, b_rest)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let mut lanes = f64x8::splat(simd, 0.0);
    for (a, b) in a_whole.iter().zip(b_whole) {
        lanes = f64x8::from_slice(simd, a).mul_add(f64x8::from_slice(simd, b), lanes);
    }
    lanes.reduce_sum() + inner(a_rest, b_rest)
}

/// The dot product of short slices.
#[inline(always)]
pub(crate) fn inner(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// `target += factor * source`
#[inline(always)]
pub(crate) fn add_scaled(target: &mut [f64], factor: f64, source: &[f64]) {
    for (target, source) in target.iter_mut().zip(source) {
        *target += factor * source;
    }
}

/// `target = a - b`
#[inline(always)]
pub(crate) fn difference(target: &mut [f64], a: &[f64], b: &[f64]) {
    for ((target, a), b) in target.iter_mut().zip(a).zip(b) {
        *target = a - b;
    }
}

#[inline]
pub(crate) fn squared_distance(a: &[f64], b: &[f64]) -> f64 {
    // Separate sums do not wait for each other.
    let ((a_whole, a_rest), (b_whole, b_rest), mut sums) = (a.as_chunks::<8>(), b.as_chunks::<8>(), [0.0; 8]);
    for (a, b) in a_whole.iter().zip(b_whole) {
        (0..8).for_each(|lane| sums[lane] += (a[lane] - b[lane]).powi(2));
    }
    a_rest.iter().zip(b_rest).map(|(a, b)| (a - b).powi(2)).chain(sums).sum()
}

/// Divides the values by their sum.
pub(crate) fn normalize(values: &mut [f64]) {
    let total: f64 = values.iter().sum();
    values.iter_mut().for_each(|value| *value /= total);
}

/// Turns logits into probabilities, and gives the logarithm of the sum of their exponentials.
pub(crate) fn to_probabilities(logits: &mut [f64]) -> f64 {
    let top = logits.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    logits.iter_mut().for_each(|logit| *logit = (*logit - top).exp());
    let total: f64 = logits.iter().sum();
    logits.iter_mut().for_each(|share| *share /= total);
    top + total.ln()
}
