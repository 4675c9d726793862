//! How one item's answers depend on its z = ν + λ′η + κ′x in one component.

use rand_distr::{Distribution, Poisson};

use super::MixtureParameters;
use crate::families::ordinal::{category_probabilities, item_information};
use crate::latent::Equations;
use crate::numeric::random::{Stream, choose, normal};
use crate::{Error, ItemFamily, Matrix, Result};

pub(crate) enum Answers {
    /// With its probabilities, on which z has no effect.
    Nominal(Vec<f64>),
    /// With its thresholds.
    Ordinal(ItemFamily, Vec<f64>),
    /// With its residual variance.
    Normal(f64),
    Count,
}

impl MixtureParameters {
    /// Those of all items in a component, which has these equations.
    pub(crate) fn answers(&self, component: usize, equations: &Equations) -> Vec<Answers> {
        let shape = self.shape();
        let nominal = self.nominal(component / shape.classes).probabilities;
        let mut probabilities = nominal.row(component % shape.classes).iter();
        let of_item = |item: usize| match shape.family(item) {
            ItemFamily::Nominal => {
                Answers::Nominal(probabilities.by_ref().take(shape.categories[item]).copied().collect())
            }
            ItemFamily::Normal => Answers::Normal(equations.residual_variances[item - shape.first_in_equations()]),
            ItemFamily::Poisson => Answers::Count,
            family => Answers::Ordinal(family, equations.thresholds.row(item)[..shape.thresholds(item)].to_vec()),
        };
        (0..shape.items()).map(of_item).collect()
    }
}

impl Answers {
    /// Categories × points. An item whose answers are numbers has no categories.
    pub fn probabilities(&self, z: &[f64]) -> Matrix {
        match self {
            Self::Nominal(own) => Matrix::from_fn(own.len(), z.len(), |category, _| own[category]),
            Self::Ordinal(family, thresholds) => category_probabilities(*family, thresholds, z),
            Self::Normal(_) | Self::Count => Matrix::zeros(0, z.len()),
        }
    }

    /// The mean answer at each z. An ordinal item's categories count from zero, and a nominal item's mean is NaN.
    pub fn expected(&self, z: &[f64]) -> Vec<f64> {
        match self {
            Self::Nominal(_) => vec![f64::NAN; z.len()],
            Self::Ordinal(..) => mean_codes(&self.probabilities(z)),
            Self::Normal(_) => z.to_vec(),
            Self::Count => z.iter().map(|z| z.exp()).collect(),
        }
    }

    /// What an answer tells about z, at each z.
    pub fn information(&self, z: &[f64]) -> Vec<f64> {
        match self {
            Self::Nominal(_) => vec![0.0; z.len()],
            Self::Ordinal(family, thresholds) => item_information(*family, thresholds, z),
            Self::Normal(variance) => vec![variance.recip(); z.len()],
            Self::Count => self.expected(z),
        }
    }

    /// An answer at each z: a code or a number.
    pub fn draw(&self, z: &[f64], stream: &mut Stream) -> Result<Vec<f64>> {
        match self {
            Self::Nominal(_) | Self::Ordinal(..) => {
                let by_point = self.probabilities(z).transpose();
                Ok((0..z.len()).map(|point| choose(by_point.row(point), stream) as f64).collect())
            }
            Self::Normal(variance) => Ok(z.iter().map(|z| z + variance.sqrt() * normal(stream)).collect()),
            Self::Count => z.iter().map(|z| draw_count(z.exp(), stream)).collect(),
        }
    }
}

/// Each point's mean code, from categories × points.
pub(crate) fn mean_codes(probabilities: &Matrix) -> Vec<f64> {
    let mean = |point: usize| probabilities.column(point).enumerate().map(|(code, own)| code as f64 * own).sum();
    (0..probabilities.columns()).map(mean).collect()
}

fn draw_count(mean: f64, stream: &mut Stream) -> Result<f64> {
    let too_large = |_| Error::Model(format!("a count with a mean of {mean:.1e} is too large to draw"));
    Ok(Poisson::new(mean.max(f64::MIN_POSITIVE)).map_err(too_large)?.sample(stream))
}
