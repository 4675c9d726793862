//! Probabilities that sum to one, fitted through their square roots.
//!
//! With p = u² / Σu², a probability of zero is an ordinary interior optimum, and no step can leave the range.

use crate::Result;
use crate::error::ensure;
use crate::estimate::Part;
use crate::numeric::{argmax, vectorized};

/// Added to every u², so that no answer is impossible.
pub(crate) const FLOOR: f64 = 1e-14;
/// A probability below this is on the boundary.
pub(crate) const BOUNDARY: f64 = 1e-5;

pub(crate) fn check(probabilities: &[f64], name: &str) -> Result<()> {
    let total: f64 = probabilities.iter().sum();
    ensure!(
        probabilities.iter().all(|&p| p >= 0.0) && (total - 1.0).abs() < 1e-6,
        Model,
        "{name} must not be negative and must sum to one"
    );
    Ok(())
}

pub(crate) fn pack(probabilities: &[f64]) -> impl Iterator<Item = f64> + '_ {
    probabilities.iter().map(|p| p.max(FLOOR).sqrt())
}

/// Several simplexes lie one after another, and their `sizes` repeat to the end of the point.
pub(crate) fn unpack(sizes: &[usize], point: &[f64], probabilities: &mut [f64]) {
    probabilities.iter_mut().zip(point).for_each(|(probability, u)| *probability = u * u + FLOOR);
    for_each(sizes, point.len(), |cells| {
        let own = &mut probabilities[cells];
        let per_total = own.iter().sum::<f64>().recip();
        own.iter_mut().for_each(|probability| *probability *= per_total);
    });
}

#[inline(always)]
fn for_each(sizes: &[usize], len: usize, mut work: impl FnMut(std::ops::Range<usize>)) {
    let mut first = 0;
    while first < len {
        for &size in sizes {
            // A literal length unrolls the loops of binary items.
            if size == 2 {
                work(first..first + 2)
            } else {
                work(first..first + size)
            }
            first += size;
        }
    }
}

/// The step toward the shares of the expected `counts`.
pub(crate) fn step(sizes: &[usize], counts: &[f64], Part { point, next, gradient }: Part) {
    for_each(sizes, point.len(), |cells| {
        let norm: f64 = point[cells.clone()].iter().map(|u| u * u + FLOOR).sum();
        let expected = counts[cells.clone()].iter().sum::<f64>() / norm;
        gradient[cells].fill(expected);
    });
    vectorized!(_ => {
        for (((&u, count), next), gradient) in point.iter().zip(counts).zip(next).zip(gradient) {
            let (observed, expected) = (count / (u * u + FLOOR), *gradient);
            *gradient = 2.0 * u * (observed - expected);
            // With no counts at all, a probability stays.
            let square = u * u * (observed + 1e-200) / (expected + 1e-200);
            *next = (if square > FLOOR { square } else { FLOOR }).sqrt().copysign(u);
        }
    });
}

/// Whether a probability with this coordinate is so near zero that steps hardly move it.
pub(crate) fn is_dormant(root: f64) -> bool {
    root.abs() < 1e-3
}

/// Lifts probabilities that sit near zero but would grow: EM needs hundreds of steps to show that gain.
pub(crate) fn revive(point: &mut [f64], next: &[f64]) -> bool {
    let mut lifted = false;
    for (u, next) in point
        .iter_mut()
        .zip(next)
        .filter(|(u, next)| is_dormant(**u) && next.abs() > 1.0001 * u.abs().max(FLOOR.sqrt()))
    {
        (*u, lifted) = (0.01f64.copysign(*next), true);
    }
    lifted
}

/// Which coordinates are free: all but the largest, which sets the scale, and those on the boundary.
pub(crate) fn free(point: &[f64]) -> impl Iterator<Item = bool> + '_ {
    let (largest, norm) = (argmax(point.iter().map(|u| u.abs())), point.iter().map(|u| u * u).sum::<f64>());
    point.iter().enumerate().map(move |(index, u)| index != largest && u * u >= BOUNDARY * norm)
}
