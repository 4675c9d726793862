//! What expectation propagation leaves out of the log-likelihood.
//!
//! Let 1 + ε be a site's true likelihood over its stand-in. The true likelihood is propagation's times the mean of
//! Π(1 + ε) under the normal posterior. Each ε alone has mean zero there, so only the small remainder Π(1 + ε) − 1 − Σε
//! needs integrating (Opper, Paquet and Winther, 2013).

use std::ops::Range;

use fearless_simd::Simd;
use fearless_simd_macros::simd;
use rand::RngExt;

use super::class::Class;
use super::plain::Product;
use super::{Pass, Progress};
use crate::numeric::quadrature::normal_rule;
use crate::numeric::random::{Purpose, Stream, stream};
use crate::numeric::{Detail, LN_2PI, ROWS, Tile, packed, vectorized};

/// The points that are evaluated together.
const BATCH: usize = 32;
/// The scale of the logistic distribution that scattered points come from. It is wider than the posterior, because the
/// remainder grows in the tails.
const SCATTER: f64 = 0.72;
/// A point of a Gauss–Hermite rule with less weight than this is left out.
const NEGLIGIBLE: f64 = 1e-9;
/// A row's estimated ratio is never taken to be smaller than this.
const LEAST_RATIO: f64 = 0.05;

/// The points at which the remainder is evaluated.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Rule {
    /// The Gauss–Hermite rule of this order in every dimension.
    Hermite(usize),
    /// Two runs of so many evenly scattered points, each shifted at random for each row.
    Scattered(usize),
}

impl Pass<'_> {
    /// What to add to propagation's log-likelihood, and the variance of that sum under a random rule.
    pub fn correction(&self, rule: Rule) -> (f64, f64) {
        let of_tiles = |tiles| vectorized!(simd => correction(simd, self, tiles, rule)).unwrap_or(vec![f64::NAN; 2]);
        let sums = self.data.sum(of_tiles);
        (sums[0], sums[1])
    }
}

#[simd]
fn correction<S: Simd>(simd: S, pass: &Pass, tiles: Range<usize>, rule: Rule) -> Option<Vec<f64>> {
    let mut progress = Progress::new(simd, pass, 0, Detail::Totals, Some(tiles.len() * ROWS))?;
    let mut sources: Vec<Source> = pass.forms.iter().map(|form| Source::new(rule, form.loadings.columns())).collect();
    let (zero, one) = (Tile::zero(simd), Tile::splat(simd, 1.0));
    let (mut remainder, mut total, mut variance) = (Remainder::new(), zero, zero);
    for tile in tiles {
        progress.classify(simd, tile);
        let (weight, stream) =
            (Tile::load(simd, &pass.data.weights[tile].0), &mut stream(0, Purpose::Integration, tile));
        let mut ratios = [one; 2];
        for ((class, source), &posterior) in progress.classes.iter_mut().zip(&mut sources).zip(&progress.mixing.joint) {
            let share = posterior / weight.max(one * 1e-300);
            let first = remainder.mean(simd, class, source, stream);
            let second =
                if matches!(rule, Rule::Scattered(_)) { remainder.mean(simd, class, source, stream) } else { first };
            ratios = [share.mul_add(first, ratios[0]), share.mul_add(second, ratios[1])];
        }
        let ratio = ((ratios[0] + ratios[1]) * 0.5).max(one * LEAST_RATIO);
        let error = (ratios[0] - ratios[1]) * 0.5 / ratio * weight;
        (total, variance) = (ratio.ln().mul_add(weight, total), error.mul_add(error, variance));
    }
    Some(vec![total.sum(), variance.sum()])
}

/// A rule's points in one class's dimensions.
enum Source {
    /// Each point with its weight.
    Fixed(Vec<(Vec<f64>, f64)>),
    /// Each coordinate moves round the unit interval by its own irrational stride.
    Sequence { count: usize, strides: Vec<f64> },
}

impl Source {
    fn new(rule: Rule, dimensions: usize) -> Self {
        match rule {
            Rule::Hermite(order) => {
                let (line, mut points) = (normal_rule(order), vec![(Vec::new(), 1.0)]);
                for _ in 0..dimensions {
                    let extend = |(point, weight): (Vec<f64>, f64)| {
                        line.iter().map(move |&(node, share)| ([point.as_slice(), &[node]].concat(), weight * share))
                    };
                    points = points.into_iter().flat_map(extend).filter(|(_, weight)| *weight > NEGLIGIBLE).collect();
                }
                Self::Fixed(points)
            }
            Rule::Scattered(count) => {
                let primes = (2..).filter(|&number: &u32| (2..number).all(|divisor| number % divisor != 0));
                let strides = primes.take(dimensions).map(|prime| f64::from(prime).sqrt().fract()).collect();
                Self::Sequence { count, strides }
            }
        }
    }

    fn count(&self) -> usize {
        match self {
            Self::Fixed(points) => points.len(),
            Self::Sequence { count, .. } => *count,
        }
    }
}

/// The room in which a remainder is integrated.
struct Remainder<S: Simd> {
    /// Points × dimensions, in standard deviations of the posterior; and each point's weight.
    points: Vec<Tile<S>>,
    weights: Vec<Tile<S>>,
    /// Where a sequence stands in each dimension.
    uniform: Vec<Tile<S>>,
    /// Each site's t at the posterior mean, and then its slope in each dimension.
    sums: Vec<Tile<S>>,
    product: Product<S>,
}

impl<S: Simd> Remainder<S> {
    fn new() -> Self {
        Self { points: Vec::new(), weights: Vec::new(), uniform: Vec::new(), sums: Vec::new(), product: Product::new() }
    }

    /// Writes each site's t in terms of independent standard normal variables, by the posterior's Cholesky factor.
    #[inline(always)]
    fn standardize(&mut self, simd: S, class: &Class<S>) {
        let (zero, dimensions, mut root) = (Tile::zero(simd), class.normal.mean.len(), class.normal.covariance.clone());
        for a in 0..dimensions {
            for b in 0..=a {
                let mut rest = root[packed(a, b)];
                for earlier in 0..b {
                    rest -= root[packed(a, earlier)] * root[packed(b, earlier)];
                }
                root[packed(a, b)] =
                    if a == b { rest.max(zero.filled(1e-24)).sqrt() } else { rest / root[packed(b, b)] };
            }
        }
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

    #[inline(always)]
    fn next_points(&mut self, simd: S, source: &Source, batch: Range<usize>) {
        let one = Tile::splat(simd, 1.0);
        self.points.clear();
        self.weights.clear();
        for index in batch {
            match source {
                Source::Fixed(points) => {
                    for &coordinate in &points[index].0 {
                        self.points.push(one * coordinate);
                    }
                    self.weights.push(one * points[index].1);
                }
                Source::Sequence { count, strides } => {
                    let (mut squares, mut density) = (Tile::zero(simd), one * *count as f64);
                    for (uniform, &stride) in self.uniform.iter_mut().zip(strides) {
                        *uniform = (*uniform + stride).if_less(one, *uniform + stride, *uniform + (stride - 1.0));
                        let (below, above) = (uniform.max(one * 1e-12), (one - *uniform).max(one * 1e-12));
                        let coordinate = (below / above).ln() * SCATTER;
                        squares = coordinate.mul_add(coordinate, squares + LN_2PI);
                        density *= below * above * SCATTER.recip();
                        self.points.push(coordinate);
                    }
                    self.weights.push((squares * -0.5).exp() / density);
                }
            }
        }
    }

    /// Each row's mean of the remainder, in a class that has just been evaluated.
    #[simd]
    fn mean(&mut self, simd: S, class: &Class<S>, source: &Source, stream: &mut Stream) -> Tile<S> {
        let (zero, one, dimensions) = (Tile::zero(simd), Tile::splat(simd, 1.0), class.normal.mean.len());
        if class.lines.len() < 2 {
            return zero;
        }
        self.standardize(simd, class);
        self.uniform.clear();
        for _ in 0..if matches!(source, Source::Sequence { .. }) { dimensions } else { 0 } {
            self.uniform.push(Tile::load(simd, &std::array::from_fn(|_| stream.random())));
        }
        let mut mean = zero;
        for start in (0..source.count()).step_by(BATCH) {
            self.next_points(simd, source, start..source.count().min(start + BATCH));
            let count = self.weights.len();
            let (mut products, mut first_order, mut t) = ([one; BATCH], [one; BATCH], [zero; BATCH]);
            for (line, sum) in class.lines.iter().zip(self.sums.chunks_exact(1 + dimensions)) {
                for (t, point) in t.iter_mut().zip(self.points.chunks_exact(dimensions)) {
                    *t = sum[0];
                    for (&slope, &coordinate) in sum[1..].iter().zip(point) {
                        *t = slope.mul_add(coordinate, *t);
                    }
                }
                self.product.begin(simd, count);
                for (&item, &slope) in line.site.items.iter().zip(line.site.slopes.values()) {
                    let origin = class.view.without_factors(simd, item);
                    for (z, t) in self.product.z.iter_mut().zip(&t) {
                        *z = t.scale_add(slope, origin);
                    }
                    self.product.include(simd, class.view, item);
                }
                let ln_constant = line.ln_constant();
                for (point, &logarithm) in self.product.logarithms(simd).iter().enumerate() {
                    let stand_in = (line.linear - line.precision * t[point] * 0.5).mul_add(t[point], ln_constant);
                    let ratio = (logarithm - stand_in).min(one * 200.0).exp();
                    products[point] = (products[point] * ratio).min(one * 1e200);
                    first_order[point] += ratio - 1.0;
                }
            }
            for point in 0..count {
                mean = (products[point] - first_order[point]).mul_add(self.weights[point], mean);
            }
        }
        mean
    }
}
