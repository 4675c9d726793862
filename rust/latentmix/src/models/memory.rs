//! Refuses a fit whose sizes are each within their limits, but would together exhaust the memory.

use crate::error::ensure;
use crate::{Data, Result, Search};

/// The most memory that one fit may be expected to need.
const MAX_GIGABYTES: f64 = 8.0;
/// The copies of every parameter that a fit holds at once: in each thread's climb and statistics, and in the tables of
/// results. Each start keeps one more, and a model large enough to matter has few starts by default.
const COPIES_IN_CLIMBS: f64 = 100.0;
const DEFAULT_STARTS: usize = 20;
/// The copies of each row's posterior probabilities.
const COPIES_OF_POSTERIORS: f64 = 3.0;

/// For a model whose classes each have about `per_class` parameters.
pub(super) fn check(data: &Data, search: &Search, classes: usize, per_class: usize) -> Result<()> {
    let copies = COPIES_IN_CLIMBS + search.starts.unwrap_or(DEFAULT_STARTS) as f64;
    let numbers = classes as f64 * (copies * per_class as f64 + COPIES_OF_POSTERIORS * data.patterns.len() as f64);
    let gigabytes = 8.0 * numbers / 1e9;
    ensure!(
        gigabytes <= MAX_GIGABYTES,
        Model,
        "this fit would need about {gigabytes:.0} GB of memory, and the limit is {MAX_GIGABYTES} GB; use fewer starts, classes, items or covariances"
    );
    Ok(())
}
