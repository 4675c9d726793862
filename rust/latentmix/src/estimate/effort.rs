//! How many starts a search makes, and when it may stop. docs/benchmarks.md measures this rule on hard problems.

use super::Search;
use crate::Data;

/// A search is over at once if this share of its starts reach the best optimum.
const UNANIMOUS: f64 = 0.9;
/// Otherwise this many starts must reach it, and the last round must have found none better by more than `PROGRESS`.
const REPLICATIONS: usize = 10;
const PROGRESS: f64 = 0.05;
/// A mixture's most starts are as many as fit into this much work, counted in a pass's operations, within these ends.
const WORK: usize = 400_000_000;
const MOST: (usize, usize) = (20, 1536);
/// Beyond this many classes the optima are too many to settle, and every smaller model is fitted on the way. The work
/// allowed then falls quickly, so that the whole ladder takes a bounded time.
const MANY_CLASSES: usize = 6;
/// The hops in a row that may fail in a search with few starts.
const FEW_HOPS: usize = 4;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Effort {
    /// The starts of the first round. Each further round doubles their number.
    pub(super) first: usize,
    /// Unless they are unanimous, at least this many must be admissible, as far as `most` allows.
    least: usize,
    pub(super) most: usize,
    /// A leading start stops hopping after this many hops in a row have led nowhere better.
    pub(super) hops: usize,
}

/// How a search stands after a round of starts.
pub(super) struct Standing {
    pub starts: usize,
    /// How many of them were not set aside as degenerate.
    pub admissible: usize,
    /// How many of them reached the best optimum.
    pub replications: usize,
    /// The best admissible objective, before this round and after it; −∞ where there is none.
    pub before: f64,
    pub best: f64,
}

impl Effort {
    /// For an objective with one optimum, or where the first start is as good as any.
    pub const SINGLE: Self = Self::between(1, 1);

    pub const fn between(first: usize, most: usize) -> Self {
        Self { first, least: most / 4, most, hops: FEW_HOPS }
    }

    /// More classes have more optima, and so have continuous items, each of which needs its turns at being cut. Where
    /// a pass takes little `work_per_row`, a thousand starts cost nothing that anyone minds.
    pub fn for_mixture(classes: usize, data: &Data, work_per_row: usize) -> Self {
        let work = WORK / classes.max(MANY_CLASSES).pow(3) * MANY_CLASSES.pow(3);
        let most = (work / (data.patterns.len() * work_per_row).max(1)).clamp(MOST.0, MOST.1);
        let first = (16 * (classes - 1)).max(8 * data.scales.len().min(12)).min(most / 2);
        let least = most.min(if data.scales.is_empty() { 128 } else { 256 });
        Self { first, least, most, hops: (4 * classes.min(MANY_CLASSES)).min(first) }
    }

    /// With the number of starts that the user set, if any.
    pub(super) fn as_asked(self, search: &Search) -> Self {
        let Some(starts) = search.starts else { return self };
        let hops = if search.is_thorough() { self.hops } else { FEW_HOPS };
        Self { first: starts, least: starts, most: starts, hops }
    }

    /// Whether there is evidence enough that no better optimum remains.
    ///
    /// A few starts that agree are no such evidence: the poor optima are often the ones that most starts reach.
    pub(super) fn is_enough(self, Standing { starts, admissible, replications, before, best }: &Standing) -> bool {
        // One round of a set size has nothing to judge by but whether its best stands alone.
        if self.first == self.most {
            return *replications > 1 || *starts == 1;
        }
        let is_unanimous = *replications as f64 >= UNANIMOUS * *starts as f64;
        let is_settled = (*admissible >= self.least || *starts >= self.most) && best - before < PROGRESS;
        best.is_finite() && (is_unanimous || (is_settled && *replications >= REPLICATIONS.min(starts / 5)))
    }
}
