//! Expectation propagation (Minka, 2001), whose cost is linear in the number of sites.
//!
//! A site's likelihood depends on u through one sum t. It is replaced by exp(h t − p t²/2), so that the posterior is
//! normal. The *cavity* is that posterior without the site, and the *tilted* distribution is the cavity times the
//! site's true likelihood. Each site in turn takes the h and p that give the posterior the tilted mean and variance.

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use super::gaussian::Normal;
use super::mode::slope_of_counts;
use super::nodes::{AROUND_MODE, Site};
use super::plain::{Placement, Plain, View, exponentiate, highest};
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
/// What a row that could not be integrated loses of its log-likelihood. It errs downward, so that no climb is drawn to it.
pub(crate) const LOST: f64 = -1e4;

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
    /// The likelihood at each node, over exp(`ln_divisor` + `slope` t).
    by_node: Vec<Tile<S>>,
    slope: Tile<S>,
    /// The log-likelihood is no higher than this at any node.
    ln_highest: Tile<S>,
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
            slope: zero,
            ln_highest: zero,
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

    /// Evaluates the likelihood at nodes that span the `prior`, or lie around the `mode` where counts give one.
    ///
    /// There the counts' likelihood may be far too steep for a double to span. So its slope is taken out, and becomes
    /// the first stand-in, which moves the prior to the mode.
    /// The result is what that adds to the log-likelihood.
    #[simd]
    fn begin(&mut self, simd: S, view: View, prior: &mut Normal<S>, mode: Option<&mut Normal<S>>) -> Tile<S> {
        let zero = Tile::zero(simd);
        (self.linear, self.precision) = (zero, zero);
        let plain = match &mut self.evaluator {
            Evaluator::Plain(plain) => plain,
            Evaluator::Tables(tables) => {
                (_, self.ln_divisor) = tables.fill(simd, view.data, view.tile, &self.site, &self.ones);
                for (tile, nodes) in self.by_node.chunks_exact_mut(ROWS).enumerate() {
                    transpose(simd, (&tables.by_row[tile..], self.ones.len()), (nodes, 1));
                }
                self.ln_highest = self.ln_divisor;
                return zero;
            }
        };
        let (axis, nodes) = (self.site.axes.row(0), &self.site.nodes.row(0)[..self.site.count]);
        let (mean, variance) = prior.project(simd, axis);
        let (mut centre, mut spread, is_around_mode) = (mean, variance, mode.is_some());
        if let Some(mode) = mode {
            let near = mode.project(simd, axis);
            (centre, spread) = (near.0, variance.min(near.1 * AROUND_MODE.powi(2)));
        }
        self.at = Placement { centre, unit: spread.max(zero.filled(1e-20)).sqrt() };
        let logarithms = &mut self.by_node[..nodes.len()];
        plain.fill(simd, view, &self.site, self.at, logarithms);
        self.ln_highest = highest(logarithms);
        if is_around_mode {
            let slope = slope_of_counts(simd, view, &self.site, centre);
            for (logarithm, &node) in logarithms.iter_mut().zip(nodes) {
                *logarithm = (slope * self.at.unit).scale_add(-node, *logarithm);
            }
            (self.slope, self.linear) = (slope, slope);
            prior.update(self.slope, zero);
        }
        self.ln_divisor = exponentiate(logarithms) - self.slope * centre;
        (self.slope * variance).scale_add(0.5, mean) * self.slope
    }

    /// The h and p of the cavity times the likelihood's slope, from the posterior's mean and precision along t.
    #[inline(always)]
    fn cavity(&self, mean: Tile<S>, precision: Tile<S>) -> (Tile<S>, Tile<S>, Cavity<S>) {
        let without = (precision - self.precision).max(precision * 1e-6);
        let linear = mean * precision - self.linear + self.slope;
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
        let narrowest =
            (cavity_precision + self.site.most_precision).min((self.spacing() * self.spacing()).recip() * 4.0);
        let tilted_precision =
            (spread * unit * unit).max(mean.filled(1e-100)).recip().min(narrowest).max(cavity_precision * 0.9);
        let (tilted_mean, tilted_variance) = (middle.mul_add(unit, centre), tilted_precision.recip());
        self.precision = tilted_precision - cavity_precision;
        self.linear = tilted_mean * tilted_precision - cavity_linear + self.slope;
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
    (normal, mut mode): (&mut Normal<S>, Option<&mut Normal<S>>),
    tolerance: f64,
) -> Tile<S> {
    let zero = Tile::zero(simd);
    let mut loglik = zero;
    for line in lines.iter_mut() {
        loglik += line.begin(simd, view, normal, mode.as_deref_mut());
    }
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
    loglik += (determinant.ln() + squares) * 0.5;
    // No likelihood passes the product of its sites' highest.
    let (mut ceiling, mut least_total) = (zero.filled(0.1), zero.filled(1.0));
    for line in lines.iter() {
        (loglik, ceiling) = (loglik + line.ln_constant(), ceiling + line.ln_highest);
        least_total = least_total.min(line.total);
    }
    let lost = ceiling + LOST;
    let settled = furthest.if_less(zero.filled(UNSETTLED), loglik.if_less(ceiling, loglik, lost), lost);
    least_total.if_less(zero.filled(LEAST_TOTAL), lost, settled)
}
