//! exp, ln and the gamma functions on tiles. The libraries' scalar versions would take most of a pass.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use fearless_simd::{f64x8, prelude::*};

use super::LN_2PI;
use super::tile::{Tile, halves};

/// Adding 1.5 × 2⁵² leaves a small integer in a double's lowest bits.
const ROUNDER: f64 = 6_755_399_441_055_744.0;

/// P(χ² > value); `None` with no degrees of freedom.
pub(crate) fn chi_square_p(value: f64, df: f64) -> Option<f64> {
    let tail = || if value > 0.0 { statrs::function::gamma::gamma_ur(df / 2.0, value / 2.0) } else { 1.0 };
    (df > 0.0 && value.is_finite()).then(tail)
}

/// ln Γ and its first two derivatives.
pub(crate) struct Gamma<S: Simd> {
    /// ln Γ(x) + ln `rising`. Callers multiply several `rising`s before they take one logarithm.
    pub shifted_ln: Tile<S>,
    /// x (x + 1) … (x + 5)
    pub rising: Tile<S>,
    pub digamma: Tile<S>,
    pub trigamma: Tile<S>,
}

impl<S: Simd> Tile<S> {
    /// The polynomial with these coefficients, highest power first.
    #[cfg_attr(optimized, inline(always))]
    fn polynomial<const N: usize>(self, coefficients: [f64; N]) -> Self {
        let mut value = self.filled(coefficients[0]);
        for &coefficient in &coefficients[1..] {
            value = value.mul_add(self, self.filled(coefficient));
        }
        value
    }

    /// eˣ for x up to 709. Arguments below −300 count as −300, which keeps products clear of slow subnormals.
    #[cfg_attr(optimized, inline(always))]
    pub fn exp(self) -> Self {
        const TAYLOR: [f64; 12] = {
            let mut terms = [1.0; 12];
            let mut power = 1;
            while power < 12 {
                terms[11 - power] = terms[12 - power] / power as f64;
                power += 1;
            }
            terms
        };
        let x = self.max(self.filled(-300.0));
        let rounded = x.scale_add(LOG2_E, x.filled(ROUNDER));
        let series = (rounded - ROUNDER).scale_add(-LN_2, x).polynomial(TAYLOR);
        halves!(a = series, k = rounded => f64x8::from_bits(a.to_bits() + (k.to_bits() << 52)))
    }

    /// ln x for positive normal x.
    #[cfg_attr(optimized, inline(always))]
    pub fn ln(self) -> Self {
        // x = 2ᵉ m with m in [√½, √2), and ln m = 2 artanh((m − 1)/(m + 1)).
        const LOW: u64 = FRAC_1_SQRT_2.to_bits();
        const SHIFT: u64 = 1f64.to_bits() - LOW;
        const SERIES: [f64; 9] = [2. / 17., 2. / 15., 2. / 13., 2. / 11., 2. / 9., 2. / 7., 2. / 5., 2. / 3., 2.];
        let m = halves!(x = self => f64x8::from_bits(((x.to_bits() + SHIFT) & ((1u64 << 52) - 1)) + LOW));
        let e = halves!(x = self => f64x8::from_bits(((x.to_bits() + SHIFT) >> 52) | ROUNDER.to_bits()));
        let s = (m - 1.0) / (m + 1.0);
        (e - (ROUNDER + 1023.0)).scale_add(LN_2, s * (s * s).polynomial(SERIES))
    }

    /// P(Z > x) and the density at x, for a standard normal Z and x of zero or more.
    #[cfg_attr(optimized, inline(always))]
    pub fn normal_tail(self) -> (Self, Self) {
        // A least-squares fit of (x + 4) exp(x²/2) P(Z > x) in powers of (x − 4)/(x + 4), good to 1e-13 up to 26.
        const FIT: [f64; 17] = [
            2.157028983530207e-7,
            7.315673508165838e-7,
            -7.021059146351535e-7,
            -5.682541228128728e-6,
            8.33777650343964e-7,
            3.504157809016626e-5,
            -1.9748574577904305e-6,
            -0.0002310700932564784,
            0.00013336355519074833,
            0.0016308152162929994,
            -0.0034796953016580424,
            -0.007540188759245606,
            0.060396575108771326,
            -0.18652185796481552,
            0.3871374007360561,
            -0.6078966419718669,
            0.7552851304157814,
        ];
        let x = self.min(self.filled(26.0));
        let (bell, per_sum) = ((x * x * -0.5).exp(), (x + 4.0).recip());
        (bell * per_sum * ((x - 4.0) * per_sum).polynomial(FIT), bell * (-0.5 * LN_2PI).exp())
    }

    /// Stirling's series at x + 6, brought down by Γ(x + 1) = x Γ(x).
    #[cfg_attr(optimized, inline(always))]
    pub fn gamma(self) -> Gamma<S> {
        // With y = x (x + 5), the rising product is y (y + 4)(y + 6).
        let y = self * (self + 5.0);
        let dy = self.scale_add(2.0, self.filled(5.0));
        let rising = y * y.polynomial([1.0, 10.0, 24.0]);
        let by_y = y.polynomial([3.0, 20.0, 24.0]);
        let curvature = y.polynomial([6.0, 20.0]).mul_add(dy * dy, by_y + by_y);

        let z = self + 6.0;
        let both = (z * rising).recip();
        let (r, per_rising) = (both * rising, both * z);
        let (r2, ln_z) = (r * r, z.ln());
        let slope = by_y * dy * per_rising;
        let ln_series = r2.polynomial([1. / 1188., -1. / 1680., 1. / 1260., -1. / 360., 1. / 12.]);
        let di_series = r2.polynomial([-1. / 132., 1. / 240., -1. / 252., 1. / 120., -1. / 12.]);
        let tri_series = r2.polynomial([-1. / 30., 1. / 42., -1. / 30., 1. / 6., 1.]);
        Gamma {
            shifted_ln: (z - 0.5).mul_add(ln_z, ln_series.mul_add(r, z.filled(0.5 * LN_2PI) - z)),
            rising,
            digamma: di_series.mul_add(r2, r.scale_add(-0.5, ln_z)) - slope,
            trigamma: tri_series.mul_add(r, r2 * 0.5) + slope * slope - curvature * per_rising,
        }
    }
}

/// Turns log joint probabilities into posteriors times `weight`. Gives each row's log-likelihood and entropy.
#[cfg_attr(optimized, inline(always))]
pub(crate) fn softmax<S: Simd>(joint: &mut [Tile<S>], weight: Tile<S>) -> (Tile<S>, Tile<S>) {
    let mut top = joint[0];
    for &value in &joint[1..] {
        top = top.max(value);
    }
    let (mut total, mut moment) = (top.filled(0.0), top.filled(0.0));
    for value in joint.iter_mut() {
        let below = *value - top;
        *value = below.exp();
        total += *value;
        moment = below.mul_add(*value, moment);
    }
    let per_total = total.recip();
    let factor = per_total * weight;
    for value in joint.iter_mut() {
        *value *= factor;
    }
    let ln_total = total.ln();
    (top + ln_total, ln_total - moment * per_total)
}

#[cfg(test)]
mod tests {
    use fearless_simd::dispatch;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use statrs::function::gamma::{digamma, ln_gamma};

    use super::*;
    use crate::numeric::cpu::available;

    fn functions<S: Simd>(simd: S, x: f64) -> [f64; 5] {
        let tile = Tile::splat(simd, x);
        let gamma = tile.gamma();
        [
            tile.ln(),
            Tile::splat(simd, 20.0 * x.ln()).exp(),
            gamma.shifted_ln - gamma.rising.ln(),
            gamma.digamma,
            gamma.trigamma,
        ]
        .map(|value| value.get(11))
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]
        #[test]
        fn every_vector_width_matches_plain_code(power in -4.0..5.0f64) {
            let x = 10f64.powf(power);
            let slope = (digamma(x * 1.0001) - digamma(x * 0.9999)) / (0.0002 * x);
            let plain = [x.ln(), (20.0 * x.ln()).exp(), ln_gamma(x), digamma(x), slope];
            let slack = [1e-14 * x.ln().abs(), 1e-13 * plain[1], 1e-11 * (1.0 + plain[2].abs()), 1e-10 * (1.0 + plain[3].abs()), 1e-6 * slope];
            for (name, level) in available() {
                let ours = dispatch!(level, simd => functions(simd, x));
                for function in 0..5 {
                    prop_assert!((ours[function] - plain[function]).abs() <= slack[function], "{name}: {ours:?} {plain:?}");
                }
            }
        }
    }
}
