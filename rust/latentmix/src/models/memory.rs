//! Refuses a model whose sizes are each within their limits, but would together exhaust the memory.

use crate::estimate::check_memory;
use crate::{Data, Result};

/// The copies of every parameter that a fit holds at once: in each thread's climb and statistics, in the starts that
/// are kept, and in the tables of results.
const COPIES_OF_PARAMETERS: f64 = 120.0;
/// The same for each row's value in each class.
const COPIES_OF_POSTERIORS: f64 = 3.0;

/// For a model with `per_class` numbers in each class. A variational fit also has parameters `in_every_row`.
pub(super) fn check(data: &Data, classes: usize, per_class: usize, in_every_row: bool) -> Result<()> {
    let by_row = if in_every_row { COPIES_OF_PARAMETERS / 2.0 } else { COPIES_OF_POSTERIORS };
    let numbers = classes as f64 * (COPIES_OF_PARAMETERS * per_class as f64 + by_row * data.patterns.len() as f64);
    check_memory(numbers, "use fewer classes, items or covariances")
}
