//! From priors to posteriors, a tile at a time.

use fearless_simd::Simd;

use super::{Membership, SIZES};
use crate::numeric::{Detail, Sums, Tile, softmax};
use crate::{Data, Matrix};

/// The statistics of a mixture with no items, whose posteriors are its priors.
#[fearless_simd_macros::simd]
pub(super) fn prior_stats<S: Simd>(
    simd: S,
    data: &Data,
    membership: &Membership,
    tiles: std::ops::Range<usize>,
) -> Vec<f64> {
    let (mut mixing, mut sums) =
        (Mixing::new(simd, data, membership), Sums::new(simd, membership.stats(), Detail::Totals));
    for tile in tiles {
        mixing.begin(simd, tile);
        mixing.finish(simd, tile, &mut sums);
    }
    sums.finish()
}

/// A tile's way from priors to posteriors: `begin`, add each class's log-likelihood to `joint`, `finish`.
pub(crate) struct Mixing<'a, S: Simd> {
    data: &'a Data,
    logits: Option<&'a Matrix>,
    ln_proportions: Vec<f64>,
    /// Weighted, and only with covariates.
    priors: Vec<Tile<S>>,
    /// Log joint probabilities; after `finish`, weighted posteriors.
    pub joint: Vec<Tile<S>>,
}

impl<'a, S: Simd> Mixing<'a, S> {
    #[inline(always)]
    pub fn new(simd: S, data: &'a Data, membership: &'a Membership) -> Self {
        let (classes, logits) = (membership.proportions.len(), membership.logits.as_ref());
        let ln_proportions = membership.proportions.iter().map(|share| share.max(1e-300).ln()).collect();
        let priors = vec![Tile::zero(simd); if logits.is_some() { classes } else { 0 }];
        Self { data, logits, ln_proportions, priors, joint: vec![Tile::zero(simd); classes] }
    }

    #[inline(always)]
    pub fn begin(&mut self, simd: S, tile: usize) {
        if let Some(logits) = self.logits {
            for (class, joint) in self.joint.iter_mut().enumerate() {
                *joint = Tile::splat(simd, logits[(class, 0)]);
                for (x, &slope) in self.data.covariates(tile).iter().zip(&logits.row(class)[1..]) {
                    *joint = Tile::load(simd, &x.0).scale_add(slope, *joint);
                }
            }
            self.priors.copy_from_slice(&self.joint);
            let (ln_total, _) = softmax(&mut self.priors, Tile::splat(simd, 1.0));
            for joint in &mut self.joint {
                *joint -= ln_total;
            }
        } else {
            for (joint, &ln_share) in self.joint.iter_mut().zip(&self.ln_proportions) {
                *joint = Tile::splat(simd, ln_share);
            }
        }
    }

    /// Adds the tile's membership statistics, and gives its weights.
    #[inline(always)]
    pub fn finish(&mut self, simd: S, tile: usize, sums: &mut Sums<S>) -> Tile<S> {
        let weight = sums.weight(&self.data.weights[tile]);
        let (loglik, entropy) = softmax(&mut self.joint, weight);
        sums.add_product(0, loglik, weight);
        sums.add_product(1, entropy, weight);
        for (class, &posterior) in self.joint.iter().enumerate() {
            sums.add(SIZES + class, posterior);
        }
        let covariates = self.data.covariates(tile);
        for (class, &prior) in self.priors.iter().enumerate() {
            let (at, prior) = (SIZES + self.joint.len() + class * (covariates.len() + 2), prior * weight);
            let surplus = self.joint[class] - prior;
            sums.add(at, prior);
            sums.add(at + 1, surplus);
            for (term, x) in covariates.iter().enumerate() {
                sums.add_product(at + 2 + term, surplus, Tile::load(simd, &x.0));
            }
        }
        weight
    }
}
