//! Ordinal items. An answer's probability depends on one number, z, and on the item's thresholds.

mod adjacent;
mod graded;

use adjacent::Adjacent;
use fearless_simd::Simd;
use fearless_simd_macros::simd;
use graded::{Interval, Logistic};

use crate::numeric::{ROWS, Tile, vectorized};
use crate::{ItemFamily, Matrix};

/// No answer is less likely than this, so that a product of [`SAFE_FACTORS`] probabilities cannot underflow.
pub(crate) const LEAST_PROBABILITY: f64 = 1e-20;
pub(crate) const SAFE_FACTORS: usize = 8;

/// A tile of answers to one ordinal item.
pub(crate) enum Ordinal<'a, S: Simd> {
    Logit(Logistic<S>),
    Probit(Interval<S>),
    Adjacent(Adjacent<'a, S>),
}

impl<'a, S: Simd> Ordinal<'a, S> {
    #[inline(always)]
    pub fn new(family: ItemFamily, codes: Tile<S>, thresholds: &'a [f64]) -> Self {
        match family {
            ItemFamily::GradedLogit => Self::Logit(Logistic::new(Interval::new(codes, thresholds))),
            ItemFamily::GradedProbit => Self::Probit(Interval::new(codes, thresholds)),
            _ => Self::Adjacent(Adjacent::new(codes, thresholds)),
        }
    }

    /// Each answer's probability at z; one for a missing answer.
    #[inline(always)]
    pub fn probability(&self, z: Tile<S>) -> Tile<S> {
        match self {
            Self::Logit(answers) => answers.probability(z),
            Self::Probit(answers) => answers.probit(z)[0],
            Self::Adjacent(answers) => answers.probability(z),
        }
    }

    /// Adds `weight` times the log-probability's derivative to each threshold's sum, and gives the same for z.
    #[inline(always)]
    pub fn add_scores(&self, z: Tile<S>, weight: Tile<S>, thresholds: &mut [Tile<S>]) -> Tile<S> {
        match self {
            Self::Logit(answers) => answers.add_scores(z, weight, thresholds),
            Self::Probit(answers) => answers.add_probit_scores(z, weight, thresholds),
            Self::Adjacent(answers) => answers.add_scores(z, weight, thresholds),
        }
    }
}

/// Categories × points: the probability of each category of an ordinal item at each z.
pub(crate) fn category_probabilities(family: ItemFamily, thresholds: &[f64], z: &[f64]) -> Matrix {
    vectorized!(simd => tabulate(simd, family, thresholds, z, false))
}

/// The information that an answer to an ordinal item gives about z, at each z.
pub(crate) fn item_information(family: ItemFamily, thresholds: &[f64], z: &[f64]) -> Vec<f64> {
    let by_category = vectorized!(simd => tabulate(simd, family, thresholds, z, true));
    (0..z.len()).map(|point| by_category.column(point).sum()).collect()
}

#[simd]
fn tabulate<S: Simd>(simd: S, family: ItemFamily, thresholds: &[f64], z: &[f64], times_squared_score: bool) -> Matrix {
    let mut table = Matrix::zeros(thresholds.len() + 1, z.len());
    let mut unused = vec![Tile::zero(simd); thresholds.len()];
    for category in 0..table.rows() {
        let answers = Ordinal::new(family, Tile::splat(simd, category as f64), thresholds);
        for (entries, z) in table.row_mut(category).chunks_mut(ROWS).zip(z.chunks(ROWS)) {
            let z = Tile::zero(simd).filled_from(z);
            let mut entry = answers.probability(z);
            if times_squared_score {
                let score = answers.add_scores(z, z.filled(1.0), &mut unused);
                entry *= score * score;
            }
            entries.copy_from_slice(&entry.to_array()[..entries.len()]);
        }
    }
    table
}
