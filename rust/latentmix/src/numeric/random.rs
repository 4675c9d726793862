//! Seeded streams, and the draws that models share.

use rand::{RngExt, SeedableRng};
use rand_distr::{Distribution, Gamma, StandardNormal};

pub(crate) type Stream = rand_chacha::ChaCha8Rng;

/// What a stream is for, so that one seed never feeds two purposes the same numbers.
#[derive(Clone, Copy)]
pub(crate) enum Purpose {
    Start,
    Sample,
    Integration,
    Bootstrap,
    Chain,
    Hop,
    Thinning,
    Identification,
}

/// The stream for a piece of work. It depends on what the work is, never on the thread that does it.
pub(crate) fn stream(seed: u64, purpose: Purpose, index: usize) -> Stream {
    let mut key = [0; 32];
    for (bytes, word) in key.chunks_mut(8).zip([seed, purpose as u64, index as u64]) {
        bytes.copy_from_slice(&word.to_le_bytes());
    }
    Stream::from_seed(key)
}

pub(crate) fn normal(stream: &mut Stream) -> f64 {
    StandardNormal.sample(stream)
}

/// An index, with probability proportional to its weight.
pub(crate) fn choose(weights: &[f64], stream: &mut Stream) -> usize {
    invert(weights, stream.random::<f64>() * weights.iter().sum::<f64>())
}

/// The first index at which the weights' running sum passes `level`.
pub(crate) fn invert(weights: &[f64], mut level: f64) -> usize {
    let passed = |weight: &&f64| {
        level -= **weight;
        level >= 0.0
    };
    weights[..weights.len() - 1].iter().filter(passed).count()
}

/// Fills `shares` with a Dirichlet draw.
pub(crate) fn dirichlet(alpha: impl Fn(usize) -> f64, shares: &mut [f64], stream: &mut Stream) {
    // Gamma(a) = Gamma(a + 1) U^(1/a), in logarithms: at a = 1e-4 the plain draws all underflow.
    for (index, share) in shares.iter_mut().enumerate() {
        let gamma = Gamma::new(alpha(index) + 1.0, 1.0).map_or(f64::NAN, |gamma| gamma.sample(stream));
        *share = gamma.ln() + (1.0 - stream.random::<f64>()).ln() / alpha(index);
    }
    let top = shares.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    shares.iter_mut().for_each(|share| *share = (*share - top).exp());
    super::vector::normalize(shares);
}
