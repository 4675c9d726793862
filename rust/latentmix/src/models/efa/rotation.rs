//! The rotations, applied to loadings in the correlation metric.

use serde::{Deserialize, Serialize};

use super::{criteria, oblique, orthomax};
use crate::error::ensure;
use crate::numeric::argmax;
use crate::numeric::vector::inner;
use crate::{Error, FmmParameters, Gaussian, Matrix, Parameters, Result, Search, Spread};

/// A rotation of exploratory factors.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Rotation {
    /// Oblique geomin, as in Mplus.
    #[default]
    Geomin,
    /// Direct oblimin with γ = 0.
    Oblimin,
    /// Varimax, with Kaiser's normalisation.
    Varimax,
    /// Promax with power 4, from varimax.
    Promax,
    /// Harris and Kaiser's independent-cluster rotation, which survives high factor correlations.
    IndependentCluster,
    /// The principal axes of the loadings.
    None,
}

impl Rotation {
    /// Only loadings with an empty factor cannot be rotated. They stand as they are, with the reason.
    pub(super) fn or_none(
        self,
        parameters: &FmmParameters,
        search: &Search,
    ) -> Result<(FmmParameters, Option<String>)> {
        match self.apply(parameters, search) {
            Err(Error::Estimation(why)) => Ok((Self::None.apply(parameters, search)?, Some(why))),
            rotated => Ok((rotated?, None)),
        }
    }

    /// Rotates a one-class model. Factors come in the order of their first items, with mostly positive loadings.
    ///
    /// # Errors
    /// [`Error::Model`] for several classes, and [`Error::Estimation`] if a factor has no items.
    pub fn apply(self, parameters: &FmmParameters, search: &Search) -> Result<FmmParameters> {
        parameters.check()?;
        ensure!(parameters.loadings.len() == 1, Model, "only a one-class model can be rotated");
        let singular = || Error::Estimation("the loadings cannot be rotated: a factor has no items".into());
        let raw =
            parameters.loadings[0].times(&parameters.factors.covariance_matrix(0).cholesky().ok_or_else(singular)?.0);
        let deviation =
            |item: usize| (inner(raw.row(item), raw.row(item)) + parameters.residual_variances[(0, item)]).sqrt();
        let standardized = raw.map(|item, _, loading| loading / deviation(item));
        let (squares, axes) = standardized.cross(&standardized).eigen().ok_or_else(singular)?;
        let (unrotated, factors) = (standardized.times(&axes), squares.len());

        let varimax = || {
            orthomax::rotate(
                &unrotated.map(|item, _, loading| {
                    loading / inner(unrotated.row(item), unrotated.row(item)).sqrt().max(1e-12)
                }),
                1.0,
            )
        };
        // Each arm gives W, such that A W is the pattern up to the scale of its columns.
        let mix =
            match self {
                _ if factors == 1 => Some(Matrix::identity(1)),
                Self::None => Some(Matrix::identity(factors)),
                Self::Geomin => oblique::rotate(&unrotated, criteria::geomin, search)?.inverse(),
                Self::Oblimin => oblique::rotate(&unrotated, criteria::quartimin, search)?.inverse(),
                Self::Varimax => Some(varimax()),
                Self::Promax => {
                    let target = unrotated.times(&varimax()).map(|_, _, loading| loading * loading.abs().powi(3));
                    let mix = unrotated.cross(&target).map(|factor, _, value| value / squares[factor]);
                    Some(mix.map(|_, column, value| {
                        value / mix.column(column).map(|value| value * value).sum::<f64>().sqrt()
                    }))
                }
                Self::IndependentCluster => {
                    let vectors = unrotated.map(|_, factor, loading| loading / squares[factor].sqrt());
                    Some(orthomax::rotate(&vectors, 0.0).map(|factor, _, value| value / squares[factor].sqrt()))
                }
            };
        let mix = mix.ok_or_else(singular)?;
        let covariance = mix.cross(&mix).cholesky().ok_or_else(singular)?.inverse();
        let pattern = unrotated.times(&mix).map(|_, factor, loading| loading * covariance[(factor, factor)].sqrt());

        // A rotation that stretches an empty factor makes it a copy of another, and their difference is rounding error.
        let explained = pattern.times(&covariance.correlations());
        let keeps_communality = |item: usize| {
            let communality = inner(standardized.row(item), standardized.row(item));
            (inner(explained.row(item), pattern.row(item)) - communality).abs() < 1e-7 * (1.0 - communality) + 1e-12
        };
        if !(0..pattern.rows()).all(keeps_communality) {
            return Err(singular());
        }

        let mut order: Vec<usize> = (0..factors).collect();
        if self != Self::None {
            let home = |item: usize| argmax(pattern.row(item).iter().map(|loading| loading.abs()));
            order
                .sort_by_key(|&factor| (0..pattern.rows()).position(|item| home(item) == factor).unwrap_or(usize::MAX));
        }
        let signs: Vec<f64> = order
            .iter()
            .map(|&factor| pattern.column(factor).map(|loading| loading.powi(3)).sum::<f64>().signum())
            .collect();
        let correlations =
            covariance.correlations().pick(&order, &order).map(|a, b, value| value * signs[a] * signs[b]);
        Ok(FmmParameters {
            loadings: vec![
                pattern.map(|item, factor, _| pattern[(item, order[factor])] * signs[factor] * deviation(item)),
            ],
            factors: Gaussian { means: Matrix::zeros(1, factors), spread: Spread::Covariances(vec![correlations]) },
            ..parameters.with_origins(&parameters.factors.means)
        })
    }
}
