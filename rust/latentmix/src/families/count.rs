//! Poisson counts, whose mean is exp(z).

use fearless_simd::Simd;

use crate::data::Scale;
use crate::numeric::{Lanes, Tile};

/// No mean is larger than exp of this, which is far beyond any count that a double can hold exactly.
const LARGEST_Z: f64 = 60.0;

/// A tile of answers to one count.
pub(crate) struct Counts<S: Simd> {
    /// One where there is an answer.
    present: Tile<S>,
    /// Zero where there is none.
    counts: Tile<S>,
    /// The part of the log-probability that z does not change.
    constant: Tile<S>,
}

impl<S: Simd> Counts<S> {
    /// From values in the standard units of `scale`. Like every density of such values, the log-probability includes
    /// the logarithm of that unit, which the fit takes out again.
    #[inline(always)]
    pub fn new(simd: S, standard: &Lanes, scale: &Scale) -> Self {
        let present = Tile::load(simd, &standard.0).if_present(Tile::splat(simd, 1.0));
        let whole = |value: f64| if value.is_nan() { 0.0 } else { (scale.centre + scale.spread * value).round() };
        let counts = Tile::load(simd, &standard.0.map(whole));
        let gamma = (counts + 1.0).gamma();
        Self { present, counts, constant: gamma.rising.ln() - gamma.shifted_ln + scale.spread.ln() }
    }

    #[inline(always)]
    fn mean(z: Tile<S>) -> Tile<S> {
        z.min(z.filled(LARGEST_Z)).exp()
    }

    /// Each answer's log-probability at z; zero for a missing answer.
    #[inline(always)]
    pub fn ln_probability(&self, z: Tile<S>) -> Tile<S> {
        (self.counts.mul_add(z.min(z.filled(LARGEST_Z)), self.constant) - Self::mean(z)) * self.present
    }

    /// About the z at which each answer is likeliest.
    #[inline(always)]
    pub fn likeliest_z(&self) -> Tile<S> {
        (self.counts + 0.5).ln()
    }

    /// Minus the log-probability's second derivative.
    #[inline(always)]
    pub fn information(&self, z: Tile<S>) -> Tile<S> {
        Self::mean(z) * self.present
    }

    /// The log-probability's derivative.
    #[inline(always)]
    pub fn score(&self, z: Tile<S>) -> Tile<S> {
        (self.counts - Self::mean(z)) * self.present
    }
}
