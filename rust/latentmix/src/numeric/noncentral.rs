//! The noncentral χ² distribution, whose noncentrality gives the interval of an RMSEA.

use statrs::function::gamma::{gamma_lr, ln_gamma};

/// P(χ² ≤ value), as a Poisson mixture of central distributions.
fn distribution(value: f64, df: f64, noncentrality: f64) -> f64 {
    let (mean, deviation) = (noncentrality / 2.0, (noncentrality / 2.0).sqrt());
    let reach = 8.0 * deviation + 12.0;
    // A wide mixture's terms change slowly, so one of every few stands for its neighbours.
    let stride = (deviation / 4.0).floor().max(1.0);
    let term = |count: usize| {
        let count = count as f64;
        let ln_weight = count * mean.max(f64::MIN_POSITIVE).ln() - mean - ln_gamma(count + 1.0);
        stride * ln_weight.exp() * gamma_lr(df / 2.0 + count, value / 2.0)
    };
    ((mean - reach).max(0.0) as usize..=(mean + reach) as usize).step_by(stride as usize).map(term).sum()
}

/// The noncentrality at which a finite χ² `value` is this quantile; zero if even none puts it lower.
pub(crate) fn noncentrality(value: f64, df: f64, quantile: f64) -> f64 {
    if value <= 0.0 || distribution(value, df, 0.0) <= quantile {
        return 0.0;
    }
    let (mut low, mut high) = (0.0, 2.0 * value + 50.0);
    for _ in 0..40 {
        let middle = 0.5 * (low + high);
        if distribution(value, df, middle) > quantile { low = middle } else { high = middle }
    }
    0.5 * (low + high)
}

#[cfg(test)]
mod tests {
    use statrs::distribution::{ContinuousCDF, Normal};

    /// With one degree of freedom, the variable is the square of a shifted normal one.
    #[test]
    fn one_degree_of_freedom_matches_the_normal_distribution() {
        for value in [5.0_f64, 40.0, 900.0, 1e5] {
            for quantile in [0.05, 0.95] {
                let (shift, normal) = (super::noncentrality(value, 1.0, quantile).sqrt(), Normal::standard());
                let found = normal.cdf(value.sqrt() - shift) - normal.cdf(-value.sqrt() - shift);
                assert!((found - quantile).abs() < 1e-6, "{value}: {found} against {quantile}");
            }
        }
        assert_eq!(super::noncentrality(1.0, 1.0, 0.95), 0.0);
    }
}
