//! Expectation propagation (Minka, 2001), whose cost is linear in the number of sites.
//!
//! A site's likelihood depends on u through one sum t. It is replaced by exp(h t − p t²/2), so that the posterior is
//! normal. The *cavity* is that posterior without the site, and the *tilted* distribution is the cavity times the
//! site's true likelihood. Each site in turn takes the h and p that give the posterior the tilted mean and variance.

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use super::gaussian::Normal;
use super::nodes::Site;
use super::plain::{Placement, Plain, View};
use super::tables::Tables;
use super::tilt::{Cavity, tilt};
use crate::numeric::vector::inner;
use crate::numeric::{LN_2PI, ROWS, Sums, Tile, transpose};

/// The most sweeps over the sites.
const MOST_SWEEPS: usize = 30;
/// A row whose tilted distribution has less than this total lies beyond the nodes.
const LEAST_TOTAL: f64 = 1e-250;
/// A row that still moves by this many squared standard deviations in the last sweep has not been integrated.
const UNSETTLED: f64 = 0.1;
/// The log-likelihood of a row that could not be integrated. It errs downward, so that no climb is drawn to it.
const LOST: f64 = -1e4;

pub(super) enum Evaluator<S: Simd> {
    Tables(Tables<S>),
    Plain(Plain<S>),
}

/// A site along one direction, with its stand-in for the tile in hand.
pub(super) struct Line<S: Simd> {
    pub site: Site,
    evaluator: Evaluator<S>,
    /// One for each node, and zero in the filling.
    ones: Vec<Tile<S>>,
    /// The likelihood at each node, over the number whose logarithm is `ln_divisor`.
    by_node: Vec<Tile<S>>,
    ln_divisor: Tile<S>,
    at: Placement<S>,
    /// The stand-in's h and p.
    pub linear: Tile<S>,
    pub precision: Tile<S>,
    /// The tilted distribution's total and precision, and the other terms of the logarithm of the stand-in's constant.
    total: Tile<S>,
    tilted_precision: Tile<S>,
    exponent: Tile<S>,
    /// The sum over rows of the site's expected score times u, where tables cannot give it item by item.
    score_times_u: Vec<Tile<S>>,
}

impl<S: Simd> Line<S> {
    #[inline(always)]
    pub fn new(simd: S, site: Site, evaluator: Evaluator<S>) -> Self {
        let zero = Tile::zero(simd);
        let mut ones = Vec::with_capacity(site.tiles());
        for tile in 0..site.tiles() {
            ones.push(Tile::load(simd, &std::array::from_fn(|lane| f64::from(tile * ROWS + lane < site.count))));
        }
        Self {
            by_node: vec![zero; site.tiles() * ROWS],
            score_times_u: vec![zero; site.axes.columns()],
            at: Placement::standard(simd),
            ln_divisor: zero,
            linear: zero,
            precision: zero,
            total: zero,
            tilted_precision: zero,
            exponent: zero,
            ones,
            site,
            evaluator,
        }
    }

    /// Evaluates the likelihood at nodes that span the `prior`, and forgets the last tile's stand-in.
    #[inline(always)]
    fn begin(&mut self, simd: S, view: View, prior: &mut Normal<S>) {
        (self.linear, self.precision) = (Tile::zero(simd), Tile::zero(simd));
        match &mut self.evaluator {
            Evaluator::Tables(tables) => {
                (_, self.ln_divisor) = tables.fill(simd, view.data, view.tile, &self.site, &self.ones);
                for (tile, nodes) in self.by_node.chunks_exact_mut(ROWS).enumerate() {
                    transpose(simd, (&tables.by_row[tile..], self.ones.len()), (nodes, 1));
                }
            }
            Evaluator::Plain(plain) => {
                let (centre, variance) = prior.project(simd, self.site.axes.row(0));
                self.at = Placement { centre, unit: variance.max(centre.filled(1e-20)).sqrt() };
                self.ln_divisor = plain.fill(simd, view, &self.site, self.at, &mut self.by_node);
            }
        }
    }

    /// The cavity's mean and precision along t, from the posterior's mean and precision there.
    #[inline(always)]
    fn cavity(&self, mean: Tile<S>, precision: Tile<S>) -> (Tile<S>, Tile<S>, Cavity<S>) {
        let without = (precision - self.precision).max(precision * 1e-6);
        let linear = mean * precision - self.linear;
        let Placement { centre, unit } = self.at;
        let in_nodes =
            Cavity { mean: (linear - centre * without) / (without * unit), precision: without * unit * unit };
        (linear, without, in_nodes)
    }

    /// Matches the tilted moments. Gives how far the posterior moved, the ratio of its variances along t, and the
    /// change in its squared mean over its variance.
    #[inline(always)]
    fn refit(&mut self, simd: S, posterior: &mut Normal<S>) -> [Tile<S>; 3] {
        let (mean, variance) = posterior.project(simd, self.site.axes.row(0));
        let precision = variance.recip();
        let (cavity_linear, cavity_precision, cavity) = self.cavity(mean, precision);
        let Placement { centre, unit } = self.at;
        let [total, middle, spread] =
            tilt::<S, false>(&mut self.by_node, &self.site.nodes.row(0)[..self.site.count], cavity);

        // A site adds no more precision than its items have, even where the end of the nodes cuts a row short. So no
        // cavity is ever narrower than the nodes were laid for.
        let highest = cavity_precision + self.site.most_precision;
        let tilted_precision =
            (spread * unit * unit).max(mean.filled(1e-100)).recip().min(highest).max(cavity_precision * 0.9);
        let (tilted_mean, tilted_variance) = (middle.mul_add(unit, centre), tilted_precision.recip());
        self.precision = tilted_precision - cavity_precision;
        self.linear = tilted_mean * tilted_precision - cavity_linear;
        let tilted_square = tilted_mean * tilted_mean * tilted_precision;
        (self.total, self.tilted_precision) = (total, tilted_precision);
        self.exponent = (cavity_linear * cavity.mean.mul_add(unit, centre) - tilted_square - LN_2PI) * 0.5;

        let (shift, narrowing) = (tilted_mean - mean, (variance - tilted_variance) * precision);
        posterior.update(shift * precision, narrowing * precision);
        let moved = (shift * shift).mul_add(precision, narrowing * narrowing);
        [moved, tilted_variance * precision, tilted_square - mean * mean * precision]
    }

    /// The logarithm of the constant that multiplies the stand-in.
    #[inline(always)]
    pub fn ln_constant(&self) -> Tile<S> {
        (self.total * self.spacing() * self.tilted_precision.sqrt()).ln() + self.exponent + self.ln_divisor
    }

    /// The distance in t between each row's nodes.
    #[inline(always)]
    pub fn spacing(&self) -> Tile<S> {
        self.at.unit * (self.site.nodes[(0, 1)] - self.site.nodes[(0, 0)])
    }

    /// Replaces the stand-in by the true likelihood in a normal distribution of t. Gives the logarithm of the total of
    /// that, apart from the stand-in's constant, and the node at which it passes the share `uniform` of that total.
    #[inline(always)]
    pub fn draw(
        &self,
        mean: Tile<S>,
        deviation: Tile<S>,
        uniform: Tile<S>,
        tilted: &mut Vec<Tile<S>>,
    ) -> (Tile<S>, Tile<S>) {
        let (precision, nodes) = ((deviation * deviation).recip(), &self.site.nodes.row(0)[..self.site.count]);
        let (linear, _, cavity) = self.cavity(mean, precision);
        tilted.clear();
        tilted.extend_from_slice(&self.by_node[..nodes.len()]);
        let [total, ..] = tilt::<S, true>(tilted, nodes, cavity);

        let (zero, Placement { centre, unit }) = (mean.filled(0.0), self.at);
        let (mut left, mut passed) = (uniform * total, zero);
        for &share in &tilted[..nodes.len() - 1] {
            left -= share;
            passed += zero.if_less(left, zero.filled(1.0), zero);
        }
        let exponent = (linear * cavity.mean.mul_add(unit, centre) - mean * mean * precision - LN_2PI) * 0.5;
        let ln_total = (total * self.spacing() / deviation).ln() + exponent + self.ln_divisor;
        let ln_total = total.if_less(zero.filled(LEAST_TOTAL), zero.filled(LOST), ln_total);
        (ln_total, passed.mul_add(self.spacing(), unit.scale_add(nodes[0], centre)))
    }

    /// Adds the items' expected scores under the tilted distribution, times each row's `weight`.
    #[simd]
    pub fn gather(
        &mut self,
        simd: S,
        view: View,
        posterior: &mut Normal<S>,
        weight: Tile<S>,
        (first, sums): (usize, &mut Sums<S>),
    ) {
        let (mean, variance) = posterior.project(simd, self.site.axes.row(0));
        let precision = variance.recip();
        let (.., cavity) = self.cavity(mean, precision);
        let [total, ..] = tilt::<S, true>(&mut self.by_node, &self.site.nodes.row(0)[..self.site.count], cavity);
        let per_total = weight / total;
        match &mut self.evaluator {
            Evaluator::Tables(tables) => {
                let width = self.ones.len();
                for (tile, nodes) in self.by_node.chunks_exact(ROWS).enumerate() {
                    transpose(simd, (nodes, 1), (&mut tables.by_row[tile..], width));
                }
                tables.count(simd, per_total);
                // The site's whole score has the same expectations as its stand-in's, which is h − p t.
                let (score, slope) = ((self.linear - self.precision * mean) * weight, self.precision * weight);
                for (a, sum) in self.score_times_u.iter_mut().enumerate() {
                    *sum += score * posterior.mean[a] - slope * posterior.with_sum[a];
                }
            }
            Evaluator::Plain(plain) => {
                for tilted in &mut self.by_node[..self.site.count] {
                    *tilted *= per_total;
                }
                for (place, &item) in self.site.items.iter().enumerate() {
                    let scores =
                        plain.gather(simd, view, (&self.site, place), (self.at, &self.by_node), (first, &mut *sums));
                    // Given t, the rest of u follows its regression on t.
                    let with_t = (scores.along[0] - scores.of_z * mean) * precision;
                    for (a, (&mean, &covariance)) in posterior.mean.iter().zip(&posterior.with_sum).enumerate() {
                        sums.add(
                            first + view.layout.loading_stat(item) + a,
                            scores.of_z.mul_add(mean, with_t * covariance),
                        );
                    }
                }
            }
        }
    }

    /// Adds what the tables have counted. The items can only turn together, so the derivative of that turn is dealt
    /// out among them in any way that keeps its total.
    #[inline(always)]
    pub fn finish(&self, simd: S, view: View, first: usize, sums: &mut Sums<S>) {
        let Evaluator::Tables(tables) = &self.evaluator else { return };
        tables.finish(simd, view.layout, view.form, &self.site, first, sums);
        let (axis, slopes) = (self.site.axes.row(0), self.site.slopes.values());
        let (along, squares) = (Tile::zero(simd).combine(&self.score_times_u, axis), inner(slopes, slopes) + 1e-200);
        for (&item, slope) in self.site.items.iter().zip(slopes) {
            for (a, &sum) in self.score_times_u.iter().enumerate() {
                sums.add(first + view.layout.loading_stat(item) + a, (sum - along * axis[a]) * (slope / squares));
            }
        }
    }
}

/// Turns the prior into the posterior, by sweeps that go on until none moves a row by `tolerance` standard deviations.
/// Gives the log-likelihood of the sites' items.
#[simd]
pub(super) fn propagate<S: Simd>(
    simd: S,
    view: View,
    lines: &mut [Line<S>],
    normal: &mut Normal<S>,
    tolerance: f64,
) -> Tile<S> {
    for line in lines.iter_mut() {
        line.begin(simd, view, normal);
    }
    let zero = Tile::zero(simd);
    let (mut determinant, mut squares, mut furthest) = (zero.filled(1.0), zero, zero);
    for _ in 0..MOST_SWEEPS {
        furthest = zero;
        for line in lines.iter_mut() {
            let [moved, ratio, gain] = line.refit(simd, normal);
            (furthest, determinant, squares) = (furthest.max(moved), determinant * ratio, squares + gain);
        }
        // A lone site is exact at once.
        if lines.len() == 1 {
            furthest = zero;
        }
        if furthest.largest() < tolerance * tolerance {
            break;
        }
    }
    let mut loglik = furthest.if_less(zero.filled(UNSETTLED), (determinant.ln() + squares) * 0.5, zero.filled(LOST));
    for line in lines.iter() {
        loglik = line.total.if_less(zero.filled(LEAST_TOTAL), zero.filled(LOST), loglik + line.ln_constant());
    }
    loglik
}
