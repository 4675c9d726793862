//! Item families. Each has its values, its sampler, and a [`Family`] that fits it under a parameter table.

pub(crate) mod count;
mod items;
mod log_linear;
mod nominal;
mod normal;
pub(crate) mod ordinal;
mod unordered;
mod vanished;

pub use items::Items;
pub(crate) use log_linear::{IndicatorMoments, ItemSet, LogLinear};
pub use nominal::Categorical;
pub(crate) use nominal::simplexes;
pub(crate) use normal::{
    Floors, INERTIA, LEAST_DEVIATION, NormalForm, at_floor, is_computable, least_deviation, lift, step_deviation,
};
pub use normal::{Gaussian, Spread};
pub(crate) use unordered::nominal_family;
pub(crate) use vanished::Vanished;

use crate::estimate::Part;
use crate::numeric::random::Stream;
use crate::{Matrix, ParameterTable};

/// One group's statistics of a family, by the group's number.
pub(crate) type GroupStats<'a> = &'a dyn Fn(usize) -> &'a [f64];

/// The coordinates of a block of like items, and their step. Coordinates and [`Items`] are in standard units.
pub(crate) trait Family: Send + Sync {
    /// The number of coordinates.
    fn len(&self) -> usize;

    /// The number of statistics that a pass over one group gathers.
    fn stats(&self) -> usize;

    /// Fills in this family's part of one group's items.
    fn unpack(&self, group: usize, point: &[f64], items: &mut Items);

    /// The point that comes as near to each group's items as the table allows. A point `near` it may be known.
    fn pack(&self, groups: &[&Items], near: Option<&[f64]>) -> Vec<f64>;

    /// Start number `index` of a model with one class, if the family has a better way to it than `pack`.
    fn single_class_start(&self, _index: usize, _stream: &mut Stream) -> Option<Vec<f64>> {
        None
    }

    /// The point that has these values, in the user's units, for the table's rows.
    fn read_rows(&self, table: &ParameterTable, values: &[f64]) -> Vec<f64>;

    /// Writes the values of this family's rows, in the user's units.
    fn write_rows(&self, point: &[f64], table: &ParameterTable, values: &mut [f64]);

    /// Fills in the gradient and a step uphill. The gradient must be linear in the statistics.
    fn step(&self, stats: GroupStats, part: Part);

    /// Fills in the gradient alone, with no regard to bounds. A family may do more.
    fn gradient(&self, stats: GroupStats, part: Part) {
        self.step(stats, part);
    }

    /// The expected information of a model with one class, if it has a closed form.
    fn expected_information(&self, _point: &[f64]) -> Option<Matrix> {
        None
    }

    /// A point worth trying from one where the step has stalled, given where that step leads.
    fn escape(&self, _point: &[f64], _next: &dyn Fn() -> Vec<f64>) -> Option<Vec<f64>> {
        None
    }

    /// Brings an extrapolated point back within bounds.
    fn project(&self, _point: &mut [f64]) {}

    /// Which coordinates are neither redundant nor on a boundary.
    fn free(&self, point: &[f64]) -> Vec<bool> {
        vec![true; point.len()]
    }

    /// If the items' variances are implied by other parameters, the least standard deviation that its arithmetic tells
    /// from zero, in standard units.
    fn least_implied_deviation(&self) -> Option<f64> {
        None
    }

    /// The variances that have reached zero.
    fn vanished(&self, _point: &[f64]) -> Vanished {
        Vanished::default()
    }

    /// The directions of its coordinates in which parameters are on their way to infinity.
    fn unbounded(&self, _stats: GroupStats) -> Vec<Vec<f64>> {
        Vec::new()
    }

    /// A message if any other parameter lies on the edge of its range.
    fn boundary(&self, _point: &[f64]) -> Option<String> {
        None
    }
}
