//! The pass over rows with no missing answer, which share A and V.
//!
//! A class's log-density is then a quadratic in b, so it and the class's moments are each one sweep over the
//! features (b, packed bb′). The sums are of b and y, and become those of e and u once, after the pass. With one
//! measurement set, q and the items' own sums come from the data's fixed moments.

use std::ops::Range;

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use super::Conditional;
use crate::Matrix;
use crate::latent::classes::Mixing;
use crate::numeric::vector::{add_scaled, inner};
use crate::numeric::{Detail, LN_2PI, Sums, Tile, lower, packed, triangle, vectorized};

struct Class {
    /// V
    covariance: Matrix,
    ln_determinant: f64,
    /// Aα
    informed_means: Vec<f64>,
    /// α − VAα, so that the factors' posterior mean is this plus Vb.
    centre: Vec<f64>,
    /// ln f + q / 2 is the constant plus these times the features.
    coefficients: Vec<f64>,
    constant: f64,
}

pub(super) struct Quadratics<'a> {
    model: &'a Conditional<'a>,
    /// Per set and factor: b is the first plus each item's y times its weight.
    projections: Vec<(f64, Vec<(usize, f64)>)>,
    classes: Vec<Class>,
}

impl<'a> Quadratics<'a> {
    pub fn new(model: &'a Conditional<'a>) -> Option<Self> {
        let Conditional { parameters, layout, precisions, .. } = model;
        let factors = parameters.factors.means.columns();
        let (mut projections, mut classes): (_, Vec<Class>) = (Vec::new(), Vec::with_capacity(model.priors.len()));
        let (mut information, mut ln_variances) = (Matrix::zeros(factors, factors), 0.0);
        for (class, prior) in model.priors.iter().enumerate() {
            if let Some(items_of) = layout.factors.get(class) {
                let loadings = &parameters.loadings[class];
                information.values_mut().fill(0.0);
                for (factor, items) in items_of.iter().enumerate() {
                    let weights: Vec<(usize, f64)> = items
                        .iter()
                        .map(|&(item, _)| (item, loadings[(item, factor)] * precisions[(class, item)]))
                        .collect();
                    weights.iter().for_each(|&(item, weight)| {
                        add_scaled(information.row_mut(factor), weight, loadings.row(item))
                    });
                    projections.push((
                        -weights
                            .iter()
                            .map(|&(item, weight)| weight * parameters.intercepts[(class, item)])
                            .sum::<f64>(),
                        weights,
                    ));
                }
                ln_variances = precisions
                    .row(class)
                    .chunks(8)
                    .map(|run| run.len() as f64 * LN_2PI - run.iter().product::<f64>().ln())
                    .sum();
            }
            let (covariance, ln_determinant) = match classes.last().filter(|_| prior.repeats) {
                Some(before) => (before.covariance.clone(), before.ln_determinant),
                None => {
                    let factor = prior.precision.map(|a, b, value| value + information[(a, b)]).cholesky()?;
                    (factor.inverse(), -factor.ln_determinant())
                }
            };
            let (means, informed_means) =
                (parameters.factors.means.row(class), information.apply(parameters.factors.means.row(class)));
            let centre: Vec<f64> = (0..factors).map(|a| means[a] - inner(covariance.row(a), &informed_means)).collect();
            let squares = lower(factors).map(|(a, b)| covariance[(a, b)] * if a == b { 0.5 } else { 1.0 });
            let constant =
                -0.5 * (ln_variances + prior.ln_determinant - ln_determinant + inner(&centre, &informed_means));
            classes.push(Class {
                coefficients: centre.iter().copied().chain(squares).collect(),
                covariance,
                ln_determinant,
                informed_means,
                centre,
                constant,
            });
        }
        Some(Self { model, projections, classes })
    }

    /// The statistics of the complete tiles.
    pub fn totals(&self) -> Vec<f64> {
        let Conditional { data, parameters, layout, precisions, .. } = self.model;
        let mut stats = data.sum(|tiles| vectorized!(simd => run(simd, self, tiles)));
        let (head, first, factors) =
            (parameters.membership.stats(), self.model.item_stats(), parameters.factors.means.columns());
        // Per set: the weight, and Ση.
        let mut totals = Matrix::zeros(layout.items.len(), 1 + factors);
        for (index, (class, stats)) in
            self.classes.iter().zip(stats[head..first].chunks_mut(self.model.class_stats())).enumerate()
        {
            let ((weight, rest), Class { covariance, informed_means, .. }) = ((stats[0], &mut stats[1..]), class);
            let (sums, products) = rest.split_at_mut(factors);
            let of_d = Matrix::from_fn(factors, factors, |a, b| {
                products[packed(a.max(b), a.min(b))]
                    - informed_means[a] * sums[b]
                    - (sums[a] - weight * informed_means[a]) * informed_means[b]
            });
            let halfway = covariance.times(&of_d);
            lower(factors).for_each(|(a, b)| {
                products[packed(a, b)] = inner(halfway.row(a), covariance.row(b)) + weight * covariance[(a, b)]
            });
            add_scaled(sums, -weight, informed_means);
            sums.copy_from_slice(&covariance.apply(sums));
            let total = totals.row_mut(layout.set(index));
            total[0] += weight;
            add_scaled(&mut total[1..], 1.0, sums);
            add_scaled(&mut total[1..], weight, parameters.factors.means.row(index));
        }
        for (set, items) in layout.items.iter().enumerate() {
            for (item, (loads, at)) in items.iter().enumerate() {
                let (at, intercept, weight) = (first + at, parameters.intercepts[(set, item)], totals[(set, 0)]);
                if layout.items.len() == 1 {
                    let [sum, squares] = data.complete_moments()[item];
                    (stats[at], stats[at + 1]) =
                        (sum - weight * intercept, squares - intercept * (2.0 * sum - weight * intercept));
                    stats[0] -= 0.5 * precisions[(set, item)] * stats[at + 1];
                }
                loads
                    .iter()
                    .enumerate()
                    .for_each(|(index, &factor)| stats[at + 2 + index] -= intercept * totals[(set, 1 + factor)]);
            }
        }
        stats
    }
}

#[simd]
fn run<S: Simd>(simd: S, quadratics: &Quadratics, tiles: Range<usize>) -> Vec<f64> {
    let Quadratics { model, projections, classes } = quadratics;
    let Conditional { data, parameters, layout, precisions, .. } = model;
    let (factors, sets, zero) = (parameters.factors.means.columns(), layout.items.len(), Tile::zero(simd));
    let (head, first, width) = (parameters.membership.stats(), model.item_stats(), factors + triangle(factors));
    let mut features = vec![zero; sets * width];
    let (mut mixing, mut sums) =
        (Mixing::new(simd, data, &parameters.membership), Sums::new(simd, model.stats(), Detail::Totals));
    for tile in tiles.filter(|&tile| data.complete[tile]) {
        let values = data.values(tile);
        for (features, projections) in features.chunks_exact_mut(width).zip(projections.chunks_exact(factors)) {
            let (linear, products) = features.split_at_mut(factors);
            for (a, (offset, weights)) in projections.iter().enumerate() {
                let mut b = Tile::splat(simd, *offset);
                for &(item, weight) in weights {
                    b = Tile::load(simd, &values[item].0).scale_add(weight, b);
                }
                linear[a] = b;
                for (product, &other) in products[triangle(a)..].iter_mut().zip(&linear[..=a]) {
                    *product = b * other;
                }
            }
        }
        mixing.begin(simd, tile);
        for (index, (joint, class)) in mixing.joint.iter_mut().zip(classes).enumerate() {
            let mut value = (*joint + class.constant)
                .combine_many(&features[layout.set(index) * width..][..width], &class.coefficients);
            if sets > 1 {
                for ((y, &intercept), &precision) in
                    values.iter().zip(parameters.intercepts.row(index)).zip(precisions.row(index))
                {
                    let u = Tile::load(simd, &y.0) - intercept;
                    value = (u * u).scale_add(-0.5 * precision, value);
                }
            }
            *joint = value;
        }
        mixing.finish(simd, tile, &mut sums);

        for (index, &weight) in mixing.joint.iter().enumerate() {
            let at = head + index * (1 + width);
            sums.add(at, weight);
            sums.add_products(at + 1, weight, &features[layout.set(index) * width..][..width]);
            if sets > 1 {
                for ((y, &intercept), (_, at)) in
                    values.iter().zip(parameters.intercepts.row(index)).zip(&layout.items[index])
                {
                    let u = Tile::load(simd, &y.0) - intercept;
                    sums.add_product(first + at, weight, u);
                    sums.add_product(first + at + 1, weight * u, u);
                }
            }
        }
        for (set, items_of) in layout.factors.iter().enumerate() {
            let (linear, members) =
                (&features[set * width..][..factors], if sets > 1 { set..set + 1 } else { 0..classes.len() });
            for (factor, items) in items_of.iter().enumerate() {
                let mut score = zero;
                for (class, &weight) in classes[members.clone()].iter().zip(&mixing.joint[members.clone()]) {
                    score = Tile::splat(simd, class.centre[factor])
                        .combine(linear, class.covariance.row(factor))
                        .mul_add(weight, score);
                }
                for &(item, at) in items {
                    sums.add_product(first + at, Tile::load(simd, &values[item].0), score);
                }
            }
        }
    }
    sums.finish()
}
