//! The pass in which every row has its own missing answers, and so its own A and V, inverted across the lanes.

use std::ops::Range;

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use super::Conditional;
use crate::Matrix;
use crate::kernels::density::add_moments;
use crate::latent::classes::Mixing;
use crate::numeric::{Detail, LN_2PI, Lanes, Sums, Tile, invert_lanes, lower, packed, triangle};

/// One tile's intermediate values.
struct Work<S: Simd> {
    /// Sets × items: ln 2πθ.
    ln_variances: Matrix,
    /// Sets × items: u, zero where missing.
    residuals: Vec<Tile<S>>,
    /// Of the set in hand: b, packed A, and Σ ln 2πθ + q.
    projection: Vec<Tile<S>>,
    information: Vec<Tile<S>>,
    misfit: Tile<S>,
    /// Per class: e, and packed V.
    deviations: Vec<Tile<S>>,
    covariances: Vec<Tile<S>>,
    /// −ln |V| of the class in hand.
    ln_determinant: Tile<S>,
    /// The packed moments of (1, η) in the set in hand, weighted.
    moments: Vec<Tile<S>>,
    /// A value per factor.
    spare: Vec<Tile<S>>,
}

#[simd]
pub(super) fn run<S: Simd>(simd: S, model: &Conditional, tiles: Range<usize>, detail: Detail) -> Vec<f64> {
    let Conditional { data, parameters, layout, .. } = model;
    let ((classes, factors), head, zero) =
        (parameters.factors.means.shape(), parameters.membership.stats(), Tile::zero(simd));
    let (pairs, sets) = (triangle(factors), layout.items.len());
    let mut work = Work {
        ln_variances: model.precisions.map(|_, _, precision| LN_2PI - precision.ln()),
        residuals: vec![zero; sets * data.scales.len()],
        projection: vec![zero; factors],
        information: vec![zero; pairs],
        misfit: zero,
        deviations: vec![zero; classes * factors],
        covariances: vec![zero; classes * pairs],
        ln_determinant: zero,
        moments: vec![zero; triangle(1 + factors)],
        spare: vec![zero; factors],
    };
    let len = if detail == Detail::Posteriors { head + factors } else { model.stats() };
    let (mut mixing, mut sums) = (Mixing::new(simd, data, &parameters.membership), Sums::new(simd, len, detail));
    for tile in tiles.filter(|&tile| detail != Detail::Totals || !(model.may_expand && data.complete[tile])) {
        mixing.begin(simd, tile);
        for class in 0..classes {
            if class < sets {
                work.project(simd, model, class, data.values(tile));
            }
            mixing.joint[class] += work.ln_density(simd, model, class, data.values(tile));
        }
        mixing.finish(simd, tile, &mut sums);

        for (class, &weight) in mixing.joint.iter().enumerate() {
            let (deviations, means) =
                (&work.deviations[class * factors..][..factors], parameters.factors.means.row(class));
            if detail == Detail::Posteriors {
                for factor in 0..factors {
                    sums.add_product(head + factor, weight, deviations[factor] + means[factor]);
                }
                continue;
            }
            let at = head + class * model.class_stats();
            add_moments(deviations, weight, &mut sums, at);
            sums.add_products(at + 1 + factors, weight, &work.covariances[class * pairs..][..pairs]);
            work.gather(class, means, weight, class < sets);
            if sets > 1 || class + 1 == classes {
                work.add_items(simd, model, layout.set(class), data.values(tile), &mut sums);
            }
        }
        sums.end_tile();
    }
    sums.finish()
}

impl<S: Simd> Work<S> {
    /// Takes a tile's answers into one set's factor space.
    #[inline(always)]
    fn project(&mut self, simd: S, model: &Conditional, set: usize, values: &[Lanes]) {
        let (residuals, mut misfit) = (&mut self.residuals[set * values.len()..][..values.len()], Tile::zero(simd));
        self.projection.fill(misfit);
        self.information.fill(misfit);
        for (item, (y, (factors, _))) in values.iter().zip(&model.layout.items[set]).enumerate() {
            let (y, loadings, precision) =
                (Tile::load(simd, &y.0), model.parameters.loadings[set].row(item), model.precisions[(set, item)]);
            let (present, u) =
                (y.if_present(y.filled(1.0)), y.if_present(y - model.parameters.intercepts[(set, item)]));
            let scaled = u * precision;
            (residuals[item], misfit) =
                (u, scaled.mul_add(u, present.scale_add(self.ln_variances[(set, item)], misfit)));
            for (index, &a) in factors.iter().enumerate() {
                self.projection[a] = scaled.scale_add(loadings[a], self.projection[a]);
                for &b in &factors[..=index] {
                    let entry = &mut self.information[packed(a, b)];
                    *entry = present.scale_add(loadings[a] * loadings[b] * precision, *entry);
                }
            }
        }
        self.misfit = misfit;
    }

    /// Finds a class's V and e, and gives its log-density.
    #[inline(always)]
    fn ln_density(&mut self, simd: S, model: &Conditional, class: usize, values: &[Lanes]) -> Tile<S> {
        let (factors, pairs, zero) = (self.projection.len(), self.information.len(), Tile::zero(simd));
        let (prior, means) = (&model.priors[class], model.parameters.factors.means.row(class));
        if prior.repeats {
            self.covariances.copy_within((class - 1) * pairs..class * pairs, class * pairs);
        } else {
            let covariance = &mut self.covariances[class * pairs..][..pairs];
            for (a, b) in lower(factors) {
                covariance[packed(a, b)] = self.information[packed(a, b)] + prior.precision[(a, b)];
            }
            self.ln_determinant = invert_lanes(simd, covariance, &mut self.spare);
        }
        let mut explained = zero;
        for a in 0..factors {
            let mut d = self.projection[a];
            for b in 0..factors {
                d = self.information[packed(a.max(b), a.min(b))].scale_add(-means[b], d);
            }
            (self.spare[a], explained) = (d, (d + self.projection[a]).scale_add(means[a], explained));
        }
        for a in 0..factors {
            let mut e = zero;
            for b in 0..factors {
                e = self.covariances[class * pairs + packed(a.max(b), a.min(b))].mul_add(self.spare[b], e);
            }
            (self.deviations[class * factors + a], explained) = (e, self.spare[a].mul_add(e, explained));
        }
        let misfit =
            if model.may_expand { self.misfit - explained } else { self.exact_misfit(simd, model, class, values) };
        (misfit + self.ln_determinant + prior.ln_determinant) * -0.5
    }

    /// Σ ln 2πθ and the quadratic form, as sums of squares about the factors' posterior mean.
    #[inline(always)]
    fn exact_misfit(&self, simd: S, model: &Conditional, class: usize, values: &[Lanes]) -> Tile<S> {
        let (factors, set, zero) = (self.projection.len(), model.layout.set(class), Tile::zero(simd));
        let (deviations, mut misfit) = (&self.deviations[class * factors..][..factors], zero);
        for a in 0..factors {
            misfit = zero.combine(deviations, model.priors[class].precision.row(a)).mul_add(deviations[a], misfit);
        }
        for (item, y) in values.iter().enumerate() {
            let y = Tile::load(simd, &y.0);
            let explained = zero.combine(deviations, model.parameters.loadings[set].row(item));
            let residual = y - model.parameters.item_mean(class, item) - explained;
            let ln_variance = y.filled(self.ln_variances[(set, item)]);
            misfit += y.if_present((residual * residual).scale_add(model.precisions[(set, item)], ln_variance));
        }
        misfit
    }

    /// Adds a class's share to the set's moments of (1, η), or begins them.
    #[inline(always)]
    fn gather(&mut self, class: usize, means: &[f64], weight: Tile<S>, begin: bool) {
        let (factors, pairs) = (self.projection.len(), self.information.len());
        if begin {
            self.moments.fill(weight.filled(0.0));
        }
        self.moments[0] += weight;
        for a in 0..factors {
            self.spare[a] = self.deviations[class * factors + a] + means[a];
            let (eta, row) = (self.spare[a], &mut self.moments[triangle(1 + a)..]);
            row[0] = eta.mul_add(weight, row[0]);
            for b in 0..=a {
                row[1 + b] = eta
                    .mul_add(self.spare[b], self.covariances[class * pairs + packed(a, b)])
                    .mul_add(weight, row[1 + b]);
            }
        }
    }

    #[inline(always)]
    fn add_items(&self, simd: S, model: &Conditional, set: usize, values: &[Lanes], sums: &mut Sums<S>) {
        let (first, weight) = (model.item_stats(), self.moments[0]);
        for ((y, &u), (factors, at)) in
            values.iter().zip(&self.residuals[set * values.len()..]).zip(&model.layout.items[set])
        {
            let (at, weighted) = (first + at, weight * u);
            sums.add(at, weighted);
            sums.add_product(at + 1, weighted, u);
            for (index, &factor) in factors.iter().enumerate() {
                sums.add_product(at + 2 + index, u, self.moments[triangle(1 + factor)]);
            }
            if model.layout.has_gaps {
                let (y, at) = (Tile::load(simd, &y.0), at + 2 + factors.len());
                let absent = y.if_equal(y, y.filled(0.0), y.filled(1.0));
                sums.add_product(at, absent, weight);
                for (index, &a) in factors.iter().enumerate() {
                    sums.add_product(at + triangle(1 + index), absent, self.moments[triangle(1 + a)]);
                    for (earlier, &b) in factors[..=index].iter().enumerate() {
                        sums.add_product(
                            at + packed(1 + index, 1 + earlier),
                            absent,
                            self.moments[packed(1 + a, 1 + b)],
                        );
                    }
                }
            }
        }
    }
}
