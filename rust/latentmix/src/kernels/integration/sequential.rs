//! The true likelihood over propagation's, by drawing one site's t after another.
//!
//! Each t is drawn from the site's true likelihood times its cavity given the earlier draws, as in the GHK simulator.
//! The weight of a draw then depends only on how the tilted totals respond to those draws, and propagation has matched
//! that response to the second order. So a few draws do, even where items are steep. It needs sites that do not
//! determine each other.

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use super::class::Class;
use super::sequence::Sequence;
use crate::numeric::random::Stream;
use crate::numeric::{Tile, factor_lanes, packed, refill, triangle};

/// The nodes may lie this many standard deviations apart, for the narrowest distribution that a site is drawn from.
const WIDEST_SPACING: f64 = 1.6;

pub(super) struct Sequential<S: Simd> {
    /// The posterior means of the sites' t, and a Cholesky factor of their covariances.
    means: Vec<Tile<S>>,
    root: Vec<Tile<S>>,
    /// The draws so far, as standard normal variables.
    surprises: Vec<Tile<S>>,
    tilted: Vec<Tile<S>>,
}

impl<S: Simd> Sequential<S> {
    pub fn new() -> Self {
        Self { means: Vec::new(), root: Vec::new(), surprises: Vec::new(), tilted: Vec::new() }
    }

    /// Prepares for a class that has just been evaluated. Says whether its nodes are close enough for this method.
    #[simd]
    pub fn prepare(&mut self, simd: S, class: &mut Class<S>) -> bool {
        let (zero, sites) = (Tile::zero(simd), class.lines.len());
        if sites > class.normal.mean.len() {
            return false;
        }
        refill(&mut self.means, sites, zero);
        refill(&mut self.surprises, sites, zero);
        refill(&mut self.root, triangle(sites), zero);
        for (a, line) in class.lines.iter().enumerate() {
            self.means[a] = class.normal.project(simd, line.site.axes.row(0)).0;
            for (b, earlier) in class.lines[..=a].iter().enumerate() {
                self.root[packed(a, b)] = zero.combine(&class.normal.with_sum, earlier.site.axes.row(0));
            }
        }
        factor_lanes(&mut self.root, sites);
        let mut widest = zero;
        for (a, line) in class.lines.iter().enumerate() {
            widest = widest.max(line.spacing() / self.root[packed(a, a)]);
        }
        widest.largest() < WIDEST_SPACING
    }

    /// Each row's mean weight over so many draws.
    #[simd]
    pub fn mean(&mut self, simd: S, class: &Class<S>, draws: usize, stream: &mut Stream) -> Tile<S> {
        let (zero, sites) = (Tile::zero(simd), class.lines.len());
        let (mut sequence, mut total, mut ln_constants) = (Sequence::new(simd, sites, stream), zero, zero);
        for line in &class.lines {
            ln_constants += line.ln_constant();
        }
        for _ in 0..draws {
            let mut ln_weight = -ln_constants;
            for (a, (line, &uniform)) in class.lines.iter().zip(sequence.advance()).enumerate() {
                let (mut mean, deviation) = (self.means[a], self.root[packed(a, a)]);
                for (&slope, &surprise) in self.root[triangle(a)..].iter().zip(&self.surprises[..a]) {
                    mean = slope.mul_add(surprise, mean);
                }
                let (ln_total, t) = line.draw(mean, deviation, uniform, &mut self.tilted);
                (ln_weight, self.surprises[a]) = (ln_weight + ln_total, (t - mean) / deviation);
            }
            total += ln_weight.min(zero.filled(300.0)).exp();
        }
        total * (draws as f64).recip()
    }
}
