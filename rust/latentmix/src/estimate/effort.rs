//! How many starts a search makes, and when it may stop.

use super::Search;
use super::candidate::Candidate;
use crate::Data;

pub(crate) fn knob(name: &str, default: f64) -> f64 {
    std::env::var(name).ok().and_then(|v| v.parse().ok()).unwrap_or(default)
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Effort {
    /// The starts of the first round. Each further round doubles their number, up to `most`.
    pub first: usize,
    pub most: usize,
    /// A leading start stops hopping after this many hops in a row have led nowhere better.
    pub hops: usize,
    /// Whether the user set the number of starts.
    is_fixed: bool,
    is_thorough: bool,
}

impl Effort {
    /// For an objective with one optimum, or where the first start is as good as any.
    pub const SINGLE: Self = Self::between(1, 1);

    pub const fn between(first: usize, most: usize) -> Self {
        Self { first, most, hops: 4, is_fixed: false, is_thorough: true }
    }

    pub fn for_mixture(classes: usize, data: &Data, work_per_row: usize) -> Self {
        let affordable = (knob("K_WORK", 2e8) as usize / (data.patterns.len() * work_per_row).max(1))
            .clamp(20, knob("K_MOST", 1024.0) as usize);
        let wanted = (knob("K_FIRST", 16.0) as usize * (classes - 1)).max(6 * data.scales.len().min(12));
        let first = wanted.min(affordable / 2);
        Self { hops: (knob("K_HOPS", 4.0) as usize * classes).min(first), ..Self::between(first, affordable) }
    }

    pub(super) fn as_asked(self, search: &Search) -> Self {
        let Some(starts) = search.starts else { return self };
        let hops = if search.is_thorough() { self.hops } else { 4 };
        Self { first: starts, most: starts, hops, is_fixed: true, is_thorough: search.is_thorough() }
    }

    pub(super) fn hoppers(self, starts: usize) -> usize {
        if self.is_thorough { 1 + starts / knob("K_PER", 8.0) as usize } else { (1 + starts / 5).min(3) }
    }

    pub(super) fn is_enough(self, candidates: &[Candidate], replications: usize, best_so_far: &[f64]) -> bool {
        if self.is_fixed || self.most == 1 {
            return replications > 1 || candidates.len() == 1;
        }
        let last = best_so_far[best_so_far.len() - 1];
        if last == f64::NEG_INFINITY {
            return false;
        }
        let quiet = best_so_far.iter().filter(|&&best| best > last - 0.05).count() - 1;
        let share = replications as f64 / candidates.len() as f64;
        share >= knob("K_EASY", 0.7)
            || (quiet >= knob("K_QUIET", 1.0) as usize && replications >= knob("K_REP", 6.0) as usize)
    }
}
