//! When a climb stops.

/// Rival optima lie a few units apart however many rows there are, so a rough climb must still tell those apart.
const ROUGH_GAIN: f64 = 0.2;
/// A climb may yet gain this many times what its last few iterations did.
const HOPE: f64 = 4.0;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    /// The gain per iteration, as a share of the objective, below which the climb has converged.
    pub tolerance: f64,
    /// Whether a millionth of the objective is little enough too, up to `ROUGH_GAIN`.
    pub rough: bool,
    /// The most passes over the data.
    pub passes: usize,
    /// Plain steps before the first extrapolation.
    pub warm_up: usize,
    /// The objective that the climb must pass to be of any use.
    pub target: f64,
}

impl Limits {
    /// From a start, whose classes must first take shape.
    pub fn fresh(tolerance: f64, passes: usize) -> Self {
        Self { tolerance, rough: false, passes, warm_up: 4, target: f64::NEG_INFINITY }
    }

    /// Whether a climb that has lately made this gain is too far below its target to reach it.
    pub(super) fn is_hopeless(self, objective: f64, recent_gain: f64) -> bool {
        objective + HOPE * recent_gain + 0.5 < self.target
    }

    /// Whether the plain step promises so little that no further steps are needed to show convergence.
    pub(super) fn is_level(self, objective: f64, slope: f64) -> bool {
        slope.abs() < 0.01 * self.enough(objective)
    }

    /// The gain that counts as none at this objective.
    pub(super) fn enough(self, objective: f64) -> f64 {
        let size = objective.abs().max(1.0);
        (self.tolerance * size).max(if self.rough { ROUGH_GAIN.min(1e-6 * size) } else { 0.0 })
    }
}
