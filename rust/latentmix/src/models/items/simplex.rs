//! Probabilities that sum to one, fitted through their square roots.
//!
//! With p = u² / Σu², a probability of zero is an ordinary interior optimum, and no step can leave the range.

use crate::Result;
use crate::error::ensure;
use crate::estimate::Part;
use crate::numeric::argmax;

/// Added to every u², so that no answer is impossible.
const FLOOR: f64 = 1e-14;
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

#[inline]
pub(crate) fn unpack(point: &[f64], probabilities: &mut [f64]) {
    let per_total = point.iter().map(|u| u * u + FLOOR).sum::<f64>().recip();
    for (probability, u) in probabilities.iter_mut().zip(point) {
        *probability = (u * u + FLOOR) * per_total;
    }
}

/// The step toward the shares of the expected `counts`.
#[inline]
pub(crate) fn step(counts: &[f64], part: Part) {
    let total = counts.iter().sum::<f64>() + 1e-200;
    let norm: f64 = part.point.iter().map(|u| u * u + FLOOR).sum();
    let (expected, per_expected) = (total / norm, norm / total);
    for (((&u, count), next), gradient) in part.point.iter().zip(counts).zip(part.next).zip(part.gradient) {
        let observed = (count + 1e-200 / counts.len() as f64) / (u * u + FLOOR);
        *gradient = 2.0 * u * (observed - expected);
        *next = (u * u * observed * per_expected).max(FLOOR).sqrt().copysign(u);
    }
}

/// Lifts probabilities that sit near zero but would grow: EM needs hundreds of steps to show that gain.
pub(crate) fn revive(point: &mut [f64], next: &[f64]) -> bool {
    let mut lifted = false;
    for (u, next) in
        point.iter_mut().zip(next).filter(|(u, next)| u.abs() < 1e-3 && next.abs() > 1.0001 * u.abs().max(FLOOR.sqrt()))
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
