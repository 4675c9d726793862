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
pub(crate) const LEAST_PROBABILITY: f64 = 1e-70;
pub(crate) const SAFE_FACTORS: usize = 4;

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

#[cfg(test)]
mod tests {
    use fearless_simd::dispatch;
    use statrs::distribution::{ContinuousCDF, Normal};

    use super::*;
    use crate::numeric::cpu::available;

    fn plain(family: ItemFamily, thresholds: &[f64], z: f64) -> Vec<f64> {
        if !family.is_graded() {
            let logit = |category: usize| thresholds[..category].iter().map(|threshold| z - threshold).sum::<f64>();
            let against =
                |own: usize| (0..=thresholds.len()).map(|other| (logit(other) - logit(own)).exp()).sum::<f64>();
            return (0..=thresholds.len()).map(|own| against(own).recip()).collect();
        }
        let at_least = |threshold: &f64| match family {
            ItemFamily::GradedProbit => Normal::standard().cdf(z - threshold),
            _ => 1.0 / (1.0 + (threshold - z).exp()),
        };
        let tails: Vec<f64> = std::iter::once(1.0).chain(thresholds.iter().map(at_least)).chain([0.0]).collect();
        tails.windows(2).map(|pair| pair[0] - pair[1]).collect()
    }

    const FAMILIES: [ItemFamily; 3] = [ItemFamily::GradedLogit, ItemFamily::GradedProbit, ItemFamily::Gpcm];

    #[test]
    fn every_vector_width_matches_plain_code() {
        let many: Vec<f64> = (0..20).map(|below| 0.3 * f64::from(below) - 3.0).collect();
        for (family, thresholds) in
            FAMILIES.into_iter().flat_map(|own| [(own, &[-1.5, 0.2, 0.3, 4.0][..]), (own, &many)])
        {
            for (z, (name, level)) in
                [-90.0, -3.0, 0.25, 2.0, 7.0].into_iter().flat_map(|z| available().into_iter().map(move |own| (z, own)))
            {
                let ours = dispatch!(level, simd => tabulate(simd, family, thresholds, &[z], false));
                for (own, plain) in ours.column(0).zip(plain(family, thresholds, z)) {
                    assert!((own - plain).abs() < 1e-9, "{name}, {family:?} at {z}: {own} against {plain}");
                }
            }
        }
    }

    #[test]
    fn probabilities_never_sum_to_more_than_one() {
        for (family, far) in FAMILIES.into_iter().flat_map(|own| [-1e6, -400.0, 200.0, 1e6].map(|far| (own, far))) {
            let table =
                category_probabilities(family, &[far, far + 30.0, far + 60.0], &[-1e6, -300.0, 0.0, 230.0, 1e6]);
            for point in 0..table.columns() {
                assert!(table.column(point).sum::<f64>() < 1.0 + 1e-6, "{family:?} at {far}: {table:?}");
            }
        }
    }
}
