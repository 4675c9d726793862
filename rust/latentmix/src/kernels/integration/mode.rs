//! Where each row's counts put u, so that its nodes can be laid there.
//!
//! A count of y pins its z to within about 1/√y. Nodes that served every row would have to be that close everywhere.

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use super::gaussian::Normal;
use super::nodes::Site;
use super::plain::View;
use crate::ItemFamily;
use crate::numeric::Tile;

const MOST_STEPS: usize = 40;
/// The mode is found once no z moves by this much.
const SETTLED: f64 = 1e-3;
/// No z rises by more than this in a step, since the mean's exponent would overshoot.
const LONGEST_RISE: f64 = 2.0;

/// Makes `found` the Laplace approximation to the `prior` times the likelihood of some counts, by Newton's method.
#[simd]
pub(super) fn find_mode<S: Simd>(simd: S, view: View, items: &[usize], prior: &Normal<S>, found: &mut Normal<S>) {
    let zero = Tile::zero(simd);
    let mut counts = Vec::with_capacity(items.len());
    for &item in items {
        let answers = view.counts(simd, item);
        let z = answers.likeliest_z();
        counts.push((answers, view.without_factors(simd, item), view.form.loadings.row(item), z));
    }
    for _ in 0..MOST_STEPS {
        found.mean.copy_from_slice(&prior.mean);
        found.covariance.copy_from_slice(&prior.covariance);
        for (answers, offset, loadings, z) in &counts {
            let ((mean, variance), information) = (found.project(simd, loadings), answers.information(*z));
            let kept = information.mul_add(variance, zero.filled(1.0)).recip();
            found.update(information.mul_add(*z - *offset - mean, answers.score(*z)) * kept, information * kept);
        }
        let mut furthest = zero;
        for (_, offset, loadings, z) in &mut counts {
            let next = offset.combine(&found.mean, loadings).min(*z + LONGEST_RISE);
            (furthest, *z) = (furthest.max(next - *z).max(*z - next), next);
        }
        if furthest.largest() < SETTLED {
            break;
        }
    }
}

/// The derivative by t of the log-likelihood of a line's counts.
#[inline(always)]
pub(super) fn slope_of_counts<S: Simd>(simd: S, view: View, site: &Site, t: Tile<S>) -> Tile<S> {
    let mut total = Tile::zero(simd);
    for (&item, &slope) in site.items.iter().zip(site.slopes.values()) {
        if view.layout.families[item] == ItemFamily::Poisson {
            let z = t.scale_add(slope, view.without_factors(simd, item));
            total = view.counts(simd, item).score(z).scale_add(slope, total);
        }
    }
    total
}
