//! The Vuong–Lo–Mendell–Rubin test, as Mplus computes it.

use serde::{Deserialize, Serialize};

use crate::error::ensure;
use crate::models::information::Information;
use crate::models::scores::{score_covariance, score_products};
use crate::{Control, Data, Error, Fit, Matrix, Result, Spec};

/// A test of one class fewer.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Vlmr {
    /// Twice the gain in log-likelihood.
    pub ratio: f64,
    /// Its p-value.
    pub p: f64,
    /// The p-value of Lo, Mendell and Rubin's adjusted ratio.
    pub adjusted_p: f64,
}

/// Tests a null model against a larger one.
///
/// The ratio is referred to Σ λᵢ χ²₁, where λ are the eigenvalues of D B V: B is the cross-products of both
/// models' scores, V holds their sandwich covariances, and D is +1 for the larger model and −1 for the null.
/// Under a survey design, B is the design's covariance of the scores. V stands for the inverse information, so it stays
/// that of a simple random sample; otherwise the design would count twice.
///
/// # Errors
/// As [`standard_errors`](crate::standard_errors), and if the null model is not the smaller.
pub fn vlmr<S: Spec>(
    null: (&S, &Fit<S::Parameters>),
    alternative: (&S, &Fit<S::Parameters>),
    data: &Data,
    control: &Control,
) -> Result<Vlmr> {
    ensure!(alternative.1.n_parameters > null.1.n_parameters, Model, "the null model must have fewer parameters");
    let information =
        |(spec, fit): (&S, &Fit<S::Parameters>)| Information::new(spec.surface(data, &fit.parameters)?, data, control);
    let (larger, smaller) = (information(alternative)?, information(null)?);
    let (scores, design) = ([larger.scores(), smaller.scores()], data.design());
    let products = score_products(&scores, data, control)?;
    let of_design =
        if design.has_clusters_or_strata() { score_covariance(&scores, data, control)? } else { products.clone() };
    let split = larger.free.len();
    let within = |a: usize, b: usize| (a < split) == (b < split);
    let inverse = products.map(|a, b, _| match a.checked_sub(split) {
        _ if !within(a, b) => 0.0,
        None => larger.inverse[(a, b)],
        Some(a) => smaller.inverse[(a, b - split)],
    });
    // V's root keeps its blocks and so commutes with D, which makes the problem symmetric.
    let weighting_effect = design.weighting_effect();
    let covariance =
        inverse.sandwich(&products.map(|a, b, value| if within(a, b) { value / weighting_effect } else { 0.0 }));
    let signs = products.map(|a, b, _| f64::from(a == b) * if a < split { 1.0 } else { -1.0 });
    let weights = root(&covariance)
        .and_then(|half| root(&half.sandwich(&of_design)))
        .and_then(|half| half.sandwich(&signs).eigen());
    let (weights, _) = weights.ok_or_else(|| Error::Estimation("the models' scores are not finite".into()))?;

    let ratio = 2.0 * (alternative.1.loglik - null.1.loglik);
    let adjustment = 1.0 + ((alternative.1.n_parameters - null.1.n_parameters) as f64 * data.n().ln()).recip();
    Ok(Vlmr { ratio, p: upper_tail(&weights, ratio), adjusted_p: upper_tail(&weights, ratio / adjustment) })
}

/// The symmetric square root.
fn root(matrix: &Matrix) -> Option<Matrix> {
    let (values, vectors) = matrix.eigen()?;
    Some(vectors.map(|_, index, value| value * values[index].max(0.0).sqrt()).times(&vectors.transpose()))
}

/// P(Σ wᵢ χ²₁ > x), by Imhof's integral with the midpoint rule, which errs only by the mass beyond 4π / step of x.
fn upper_tail(weights: &[f64], x: f64) -> f64 {
    let (mean, spread): (f64, f64) = (weights.iter().sum(), weights.iter().map(|w| 2.0 * w * w).sum::<f64>().sqrt());
    if x > mean + 40.0 * spread {
        return 0.0;
    }
    let step = 4.0 * std::f64::consts::PI / ((x - mean).abs() + 40.0 * spread);
    let mut sum = 0.0;
    for index in 0..200_000 {
        let u = step * (f64::from(index) + 0.5);
        let angle = 0.5 * (weights.iter().map(|w| (w * u).atan()).sum::<f64>() - x * u);
        let size = (-0.25 * weights.iter().map(|w| (w * u).powi(2).ln_1p()).sum::<f64>()).exp();
        sum += angle.sin() * size * step / u;
        if size < 1e-9 {
            break;
        }
    }
    (0.5 + sum / std::f64::consts::PI).clamp(0.0, 1.0)
}

#[cfg(test)]
mod tests {
    #[test]
    fn equal_weights_give_the_chi_square_tail() {
        for (df, x) in [(3, 1.0), (7, 21.4), (20, 12.0)] {
            let expected = crate::numeric::chi_square_p(x, df as f64).unwrap();
            assert!((super::upper_tail(&vec![1.0; df], x) - expected).abs() < 1e-6);
        }
        // The difference of two equal variables is symmetric about zero.
        assert!((super::upper_tail(&[2.0, 2.0, 2.0, -2.0, -2.0, -2.0], 0.0) - 0.5).abs() < 1e-6);
    }
}
