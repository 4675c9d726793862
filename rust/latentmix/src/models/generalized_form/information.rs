//! About how much one row says of a component's parameters. It only scales the step, and need not be exact.
//!
//! An item's parameters get the information that they would have if the factors were known, as in EM. The factors'
//! parameters get that of a linear model whose items are as precise, which stays finite as a variance goes to zero.

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use super::component::Component;
use crate::ItemFamily;
use crate::families::ordinal::Ordinal;
use crate::latent::{Equations, Place};
use crate::numeric::vector::inner;
use crate::numeric::{LN_2PI, Matrix, ROWS, Tile, lower, packed, triangle};

/// The items count as this many times as precise as they are. At one, the items' step and the factors' step would
/// both make up for the same shift; at infinity this is EM.
const SHARPENING: f64 = 2.0;
/// What every entry of a Cholesky factor has besides, since its own information vanishes with the variance.
const ROOT_RIDGE: f64 = 0.05;

/// The means of products of one item's scores s, where t is its z in standard deviations.
pub(super) struct ItemInformation {
    /// The lower triangle for the thresholds.
    thresholds: Vec<f64>,
    /// For each threshold: its score times that of z, and the same times t.
    with_z: Vec<[f64; 2]>,
    /// The squared score of z, times 1, t and t².
    pub of_z: [f64; 3],
}

impl ItemInformation {
    /// Of an item without thresholds.
    pub fn plain(of_z: [f64; 3]) -> Self {
        Self { thresholds: Vec::new(), with_z: Vec::new(), of_z }
    }

    /// Of a count whose z is normal.
    pub fn of_count(mean: f64, deviation: f64) -> Self {
        let deviation = deviation.min(2.5);
        let expected = (mean + 0.5 * deviation * deviation).min(40.0).exp();
        Self::plain([expected, expected * deviation, expected * (1.0 + deviation * deviation)])
    }

    /// Of an ordinal item whose z is normal around zero. The nodes span the part of it that lies near the thresholds.
    #[simd]
    pub fn of_ordinal<S: Simd>(simd: S, family: ItemFamily, thresholds: &[f64], deviation: f64) -> Self {
        let (count, zero) = (thresholds.len(), Tile::zero(simd));
        let lowest = thresholds.iter().fold(f64::INFINITY, |low, &own| low.min(own));
        let highest = thresholds.iter().fold(f64::NEG_INFINITY, |high, &own| high.max(own));
        let (from, to) =
            (((lowest - 7.0) / deviation).clamp(-4.0, 3.0), ((highest + 7.0) / deviation).clamp(-3.0, 4.0));
        let (from, to) = if (to - from) * deviation < 7.0 { (-4.0, 4.0) } else { (from, to) };
        let spacing = (to - from) / (ROWS - 1) as f64;
        let t = Tile::load(simd, &std::array::from_fn(|node| from + spacing * node as f64));
        let (z, shares) = (t * deviation, ((t * t + LN_2PI) * -0.5).exp() * spacing);

        let (mut scores, mut products, mut with_z) =
            (vec![zero; count], vec![zero; triangle(count)], vec![zero; count]);
        for category in 0..=count {
            let answers = Ordinal::new(family, Tile::splat(simd, category as f64), thresholds);
            scores.fill(zero);
            let of_z = answers.add_scores(z, z.filled(1.0), &mut scores);
            let weight = answers.probability(z) * shares;
            // A graded answer says nothing of the thresholds that are not beside it.
            let own = if family.is_graded() { category.saturating_sub(1)..count.min(category + 1) } else { 0..count };
            for a in own.clone() {
                let weighted = scores[a] * weight;
                with_z[a] = weighted.mul_add(of_z, with_z[a]);
                for b in own.start..=a {
                    products[packed(a, b)] = weighted.mul_add(scores[b], products[packed(a, b)]);
                }
            }
        }
        let (mut found, mut squares) = (Self::plain([0.0; 3]), zero);
        for product in products {
            found.thresholds.push(product.sum());
        }
        // Raising z is lowering every threshold.
        for product in with_z {
            found.with_z.push([product.sum(), (product * t).sum()]);
            squares -= product;
        }
        Self { of_z: [squares.sum(), (squares * t).sum(), (squares * t * t).sum()], ..found }
    }
}

/// The moments of all that an item's z may depend on: the constant, the covariates and the factors.
pub(super) struct Predictors {
    terms: usize,
    means: Vec<f64>,
    covariances: Matrix,
}

/// How one item's z goes with the predictors.
pub(super) struct Projection {
    pub mean: f64,
    pub deviation: f64,
    /// Each predictor's slope on z in standard deviations.
    slopes: Vec<f64>,
}

impl Predictors {
    /// From the means and covariances of the constant and the covariates.
    pub fn new(component: &Component, (means, covariances): &(Vec<f64>, Matrix)) -> Self {
        let (terms, all) = (means.len(), Matrix::identity(means.len()).above(&component.means));
        let (mut covariances, own) = (all.sandwich(covariances), component.spread.times(&component.spread.transpose()));
        for a in 0..own.rows() {
            crate::numeric::vector::add_scaled(&mut covariances.row_mut(terms + a)[terms..], 1.0, own.row(a));
        }
        Self { terms, means: all.apply(means), covariances }
    }

    pub fn project(&self, equations: &Equations, item: usize) -> Projection {
        let weights = [equations.item_terms.row(item), equations.loadings.row(item)].concat();
        let mut slopes = self.covariances.apply(&weights);
        let deviation = inner(&slopes, &weights).max(1e-12).sqrt();
        slopes.iter_mut().for_each(|slope| *slope /= deviation);
        Projection { mean: inner(&self.means, &weights), deviation, slopes }
    }

    /// The information between two of an item's parameters other than its variance.
    pub fn between(&self, item: &ItemInformation, projection: &Projection, first: Place, second: Place) -> f64 {
        let predictor = |place: Place| match place {
            Place::ItemTerm(_, term) => Ok(term),
            Place::Loading(_, factor) => Ok(self.terms + factor),
            Place::Threshold(_, below) => Err(Some(below)),
            _ => Err(None),
        };
        let (means, slopes) = (&self.means, &projection.slopes);
        match (predictor(first), predictor(second)) {
            (Ok(a), Ok(b)) => {
                let beside_z = self.covariances[(a, b)] + means[a] * means[b] - slopes[a] * slopes[b];
                inner(&item.of_z, &[beside_z, means[a] * slopes[b] + means[b] * slopes[a], slopes[a] * slopes[b]])
            }
            (Ok(a), Err(Some(below))) | (Err(Some(below)), Ok(a)) => inner(&item.with_z[below], &[means[a], slopes[a]]),
            (Err(Some(a)), Err(Some(b))) => item.thresholds[packed(a.max(b), a.min(b))],
            _ => 0.0,
        }
    }
}

/// What a parameter of the factors does: it adds u m′ to their means and slopes, and u v′ + v u′ to their covariances.
pub(super) struct Effect {
    pub u: Vec<f64>,
    pub v: Vec<f64>,
    pub m: Vec<f64>,
    pub is_root: bool,
}

/// The information among these `effects`, where each item has this precision and the terms have these `products`.
pub(super) fn of_factors(
    equations: &Equations,
    component: &Component,
    precisions: &[f64],
    products: &Matrix,
    effects: &[Effect],
) -> Matrix {
    let (loadings, spread) = (&equations.loadings, &component.spread);
    let measured = loadings.map(|item, _, loading| SHARPENING * precisions[item] * loading).cross(loadings);
    // The inverse of the factors' covariances plus those of their measurement, by Woodbury's identity.
    let (mut precision, with_u) = (measured.clone(), measured.times(spread));
    if let Some(of_u) = spread.cross(&with_u).map(|a, b, value| value + f64::from(a == b)).cholesky() {
        precision.add_scaled(-1.0, &with_u.sandwich(&of_u.inverse()));
    }
    let weighted: Vec<_> =
        effects.iter().map(|own| [precision.apply(&own.u), precision.apply(&own.v), products.apply(&own.m)]).collect();
    let mut information = Matrix::zeros(effects.len(), effects.len());
    for (a, b) in lower(effects.len()) {
        let (Effect { u, v, m, is_root }, [other_u, other_v, other_m]) = (&effects[a], &weighted[b]);
        let ridge = if a == b && *is_root { ROOT_RIDGE } else { 0.0 };
        information[(a, b)] =
            inner(u, other_u) * (inner(m, other_m) + inner(v, other_v) + ridge) + inner(u, other_v) * inner(v, other_u);
    }
    information.mirrored()
}
