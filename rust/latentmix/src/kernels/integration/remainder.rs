//! The true likelihood over propagation's, by evaluating every item at points around the posterior.
//!
//! Let 1 + ε be a site's true likelihood over its stand-in. The ratio is the mean of Π(1 + ε) under the normal
//! posterior. Each ε alone has mean zero there, so only the small remainder Π(1 + ε) − 1 − Σε needs integrating (Opper,
//! Paquet and Winther, 2013).

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use super::class::Class;
use super::plain::Product;
use super::sequence::Sequence;
use crate::numeric::quadrature::normal_rule;
use crate::numeric::random::Stream;
use crate::numeric::{LN_2PI, Tile, factor_lanes, packed};

/// The points that are evaluated together.
const BATCH: usize = 32;
/// The scale of the logistic distribution that scattered points come from. It is wider than the posterior, because the
/// remainder grows in the tails.
const SCATTER: f64 = 0.72;
/// A point of a Gauss–Hermite rule with less weight than this is left out.
const NEGLIGIBLE: f64 = 1e-9;

/// The points of the Gauss–Hermite rule of an order in every dimension, each with its weight.
pub(super) fn hermite_points(order: usize, dimensions: usize) -> Vec<(Vec<f64>, f64)> {
    let (line, mut points) = (normal_rule(order), vec![(Vec::new(), 1.0)]);
    for _ in 0..dimensions {
        let extend = |(point, weight): (Vec<f64>, f64)| {
            line.iter().map(move |&(node, share)| ([point.as_slice(), &[node]].concat(), weight * share))
        };
        points = points.into_iter().flat_map(extend).filter(|(_, weight)| *weight > NEGLIGIBLE).collect();
    }
    points
}

pub(super) struct Remainder<S: Simd> {
    /// Points × dimensions, in standard deviations of the posterior; and each point's weight.
    points: Vec<Tile<S>>,
    weights: Vec<Tile<S>>,
    /// Each site's t at the posterior mean, and then its slope in each dimension.
    sums: Vec<Tile<S>>,
    product: Product<S>,
}

impl<S: Simd> Remainder<S> {
    pub fn new() -> Self {
        Self { points: Vec::new(), weights: Vec::new(), sums: Vec::new(), product: Product::new() }
    }

    /// Prepares for a class that has just been evaluated: writes each site's t in terms of independent standard normal
    /// variables.
    #[simd]
    pub fn prepare(&mut self, simd: S, class: &Class<S>) {
        let (zero, dimensions, mut root) = (Tile::zero(simd), class.normal.mean.len(), class.normal.covariance.clone());
        factor_lanes(&mut root, dimensions);
        self.sums.clear();
        for line in &class.lines {
            let axis = line.site.axes.row(0);
            self.sums.push(zero.combine(&class.normal.mean, axis));
            for b in 0..dimensions {
                let mut slope = zero;
                for a in b..dimensions {
                    slope = root[packed(a, b)].scale_add(axis[a], slope);
                }
                self.sums.push(slope);
            }
        }
    }

    /// Each row's ratio by a fixed rule.
    #[simd]
    pub fn by_rule(&mut self, simd: S, class: &Class<S>, rule: &[(Vec<f64>, f64)]) -> Tile<S> {
        let mut ratio = Tile::splat(simd, 1.0);
        for batch in rule.chunks(BATCH) {
            for (point, weight) in batch {
                for &coordinate in point {
                    self.points.push(Tile::splat(simd, coordinate));
                }
                self.weights.push(Tile::splat(simd, *weight));
            }
            ratio += self.sum_over_points(simd, class);
        }
        ratio
    }

    /// Each row's ratio from so many scattered points.
    #[simd]
    pub fn by_sampling(&mut self, simd: S, class: &Class<S>, count: usize, stream: &mut Stream) -> Tile<S> {
        let (one, mut sequence) = (Tile::splat(simd, 1.0), Sequence::new(simd, class.normal.mean.len(), stream));
        let mut ratio = one;
        for drawn in 1..=count {
            let (mut squares, mut density) = (Tile::zero(simd), one * count as f64);
            for &uniform in sequence.advance() {
                let (below, above) = (uniform.max(one * 1e-12), (one - uniform).max(one * 1e-12));
                let coordinate = (below / above).ln() * SCATTER;
                squares = coordinate.mul_add(coordinate, squares + LN_2PI);
                density *= below * above * SCATTER.recip();
                self.points.push(coordinate);
            }
            self.weights.push((squares * -0.5).exp() / density);
            if drawn % BATCH == 0 || drawn == count {
                ratio += self.sum_over_points(simd, class);
            }
        }
        ratio
    }

    /// The weighted sum of the remainder over the points in hand, which it uses up.
    #[simd]
    fn sum_over_points(&mut self, simd: S, class: &Class<S>) -> Tile<S> {
        let (zero, one, dimensions) = (Tile::zero(simd), Tile::splat(simd, 1.0), class.normal.mean.len());
        let (mut products, mut first_order, mut t) = ([one; BATCH], [one; BATCH], [zero; BATCH]);
        for (line, sum) in class.lines.iter().zip(self.sums.chunks_exact(1 + dimensions)) {
            for (t, point) in t.iter_mut().zip(self.points.chunks_exact(dimensions)) {
                *t = sum[0];
                for (&slope, &coordinate) in sum[1..].iter().zip(point) {
                    *t = slope.mul_add(coordinate, *t);
                }
            }
            self.product.begin(simd, self.weights.len());
            for (&item, &slope) in line.site.items.iter().zip(line.site.slopes.values()) {
                let origin = class.view.without_factors(simd, item);
                for (z, t) in self.product.z.iter_mut().zip(&t) {
                    *z = t.scale_add(slope, origin);
                }
                self.product.include(simd, class.view, item);
            }
            let ln_constant = line.ln_constant();
            for (point, (&factor, &logarithm)) in self.product.parts().enumerate() {
                let stand_in = (line.linear - line.precision * t[point] * 0.5).mul_add(t[point], ln_constant);
                let ratio = factor * (logarithm - stand_in).min(one * 500.0).exp();
                products[point] = (products[point] * ratio).min(one * 1e80);
                first_order[point] += ratio - 1.0;
            }
        }
        let mut sum = zero;
        for (point, &weight) in self.weights.iter().enumerate() {
            sum = (products[point] - first_order[point]).mul_add(weight, sum);
        }
        self.points.clear();
        self.weights.clear();
        sum
    }
}
