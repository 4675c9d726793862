//! A likelihood on a line of nodes, times a normal density that differs from row to row.

use fearless_simd::Simd;

use crate::numeric::Tile;

/// A bell is begun afresh after this many of its standard deviations, before it can rise by more than a double holds.
const LONGEST_RUN: f64 = 26.0;

/// A cavity's mean and precision in the units of the nodes.
#[derive(Clone, Copy)]
pub(super) struct Cavity<S: Simd> {
    pub mean: Tile<S>,
    pub precision: Tile<S>,
}

/// Multiplies each node's likelihood by the cavity's bell. Gives the total, mean and variance of that over the nodes.
/// With `KEEP`, the products replace the likelihoods.
///
/// Along equally spaced nodes the bell changes by a ratio that itself changes by a constant ratio. The moments come
/// from running sums of running sums, which count each node by its distance from the end.
#[inline(always)]
pub(super) fn tilt<S: Simd, const KEEP: bool>(
    by_node: &mut [Tile<S>],
    nodes: &[f64],
    cavity: Cavity<S>,
) -> [Tile<S>; 3] {
    let (spacing, zero) = (nodes[1] - nodes[0], cavity.mean.filled(0.0));
    let decay = (cavity.precision * -(spacing * spacing)).exp();
    let run = ((LONGEST_RUN / (spacing * cavity.precision.largest().sqrt())) as usize).max(4);
    let mut sums = [zero; 3];
    for (likelihoods, nodes) in by_node[..nodes.len()].chunks_mut(run).zip(nodes.chunks(run)) {
        let distance = cavity.mean - nodes[0];
        let exponent = distance * distance * cavity.precision * -0.25;
        let root = exponent.if_less(zero.filled(-300.0), zero, exponent.exp());
        let ratios = ((distance - 0.5 * spacing) * cavity.precision * spacing).min(zero.filled(300.0)).exp();
        // Half a tile at a time, so that all of this stays in registers.
        for half in 0..2 {
            let (mut bell, mut ratio, decay) = (root.half(half) * root.half(half), ratios.half(half), decay.half(half));
            let [mut once, mut twice, mut thrice] = [sums[0].half(half), sums[1].half(half), sums[2].half(half)];
            for likelihood in likelihoods.iter_mut() {
                let tilted = likelihood.half(half) * bell;
                if KEEP {
                    likelihood.set_half(half, tilted);
                }
                once += tilted;
                twice += once;
                thrice += twice;
                bell *= ratio;
                ratio *= decay;
            }
            sums[0].set_half(half, once);
            sums[1].set_half(half, twice);
            sums[2].set_half(half, thrice);
        }
    }
    let total = sums[0] + 1e-300;
    let per_total = total.recip();
    let steps = sums[1] * per_total;
    let variance = ((sums[2] + sums[2] - sums[1]) * per_total - steps * steps) * (spacing * spacing);
    [total, steps.scale_add(-spacing, zero.filled(nodes[nodes.len() - 1] + spacing)), variance]
}
