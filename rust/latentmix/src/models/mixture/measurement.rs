//! How the classes of a mixture answer the items: the part of the model that is not its membership.

use std::ops::Range;
use std::sync::Arc;

use super::MixtureModel;
use crate::estimate::{Optimum, Part};
use crate::families::{GroupStats, Vanished};
use crate::models::starts::{ClassChange, StartKind};
use crate::numeric::random::Stream;
use crate::{Data, Items, Matrix, Membership, MixtureParameters, ParameterTable, Result, Search};

/// The coordinates of all groups' items and factors, with their pass, step and starts. All is in standard units.
pub(crate) trait Measurement<'a>: Sync + Sized {
    /// One group's membership and items, as the kernels read them.
    type Values: Clone + Send + Sync;

    /// Whether there are spare coordinates for the factors' units and origins, which a report must take out.
    const IS_EXPANDED: bool;

    /// What a search's tolerance is multiplied by. An approximate objective is not worth climbing to its last digit.
    const ROUGHNESS: f64 = 1.0;

    /// The same form of the same table on other rows.
    fn on(&self, table: &Arc<ParameterTable>, data: &'a Data) -> Option<Self>;

    fn len(&self) -> usize;

    /// The number of one group's statistics that follow the membership's.
    fn stats(&self) -> usize;

    /// About how many operations a pass spends on a row.
    fn work_per_row(&self) -> usize;

    fn membership(values: &Self::Values) -> &Membership;

    fn unpack(&self, group: usize, membership: Membership, point: &[f64]) -> Self::Values;

    /// The point that comes as near to each group's values as the table allows. A point `near` it may be known.
    fn pack(&self, groups: &[Self::Values], near: Option<&[f64]>) -> Vec<f64>;

    /// Each group's values, from estimates of any model of these items.
    fn values_of(&self, parameters: &MixtureParameters) -> Result<Vec<Self::Values>>;

    /// The point of estimates that are in this form's table.
    fn read_rows(&self, parameters: &MixtureParameters) -> Result<Vec<f64>>;

    /// Writes the values of the table's rows, apart from the membership's, in the user's units.
    fn write_rows(&self, point: &[f64], values: &mut [f64]);

    /// One group's statistics, which may lack the entropy unless it is asked for. They are empty or NaN where there is
    /// no likelihood.
    fn totals(&self, values: &Self::Values, data: &Data, with_entropy: bool) -> Vec<f64>;

    /// Tiles × statistics × rows.
    fn by_row(&self, values: &Self::Values, data: &Data, tiles: Range<usize>) -> Vec<f64>;

    /// Patterns × statistics, of which the first are the membership's.
    fn posteriors(&self, values: &Self::Values, data: &Data) -> Option<Matrix>;

    /// Fills in the gradient and a step uphill.
    fn step(&self, groups: &[Self::Values], stats: GroupStats, part: Part);

    /// Fills in the gradient, and perhaps no more.
    fn gradient(&self, groups: &[Self::Values], stats: GroupStats, part: Part) {
        self.step(groups, stats, part);
    }

    /// The expected information of a model with one class, if it has a closed form.
    fn expected_information(&self, _point: &[f64]) -> Option<Matrix> {
        None
    }

    fn project(&self, point: &mut [f64]);

    /// A point worth trying from one where the step has stalled, given where that step leads.
    fn escape(&self, _point: &[f64], _next: &dyn Fn() -> Vec<f64>) -> Option<Vec<f64>> {
        None
    }

    /// Which coordinates are neither redundant nor on a boundary.
    fn free(&self, point: &[f64]) -> Vec<bool>;

    fn vanished(&self, point: &[f64]) -> Vanished;

    /// A message if a parameter other than a variance lies on the edge of its range.
    fn boundary(&self, _point: &[f64]) -> Option<String> {
        None
    }

    /// The directions of its coordinates in which nominal items' log odds are on their way to infinity.
    fn unbounded(&self, _stats: GroupStats) -> Vec<Vec<f64>> {
        Vec::new()
    }

    /// Why the likelihood is running off at this point, if it is.
    fn collapse(&self, point: &[f64]) -> Option<String>;

    /// What a group's classes imply for the items. The covariances may be left out unless they are asked for.
    fn implied(&self, values: &Self::Values, with_covariances: bool) -> Items;

    /// Start number `index` of a model with one class, if there is a better way to it than `fresh_start`.
    fn single_class_start(&self, _index: usize, _stream: &mut Stream) -> Option<Vec<f64>> {
        None
    }

    /// Start number `index`, for every group alike.
    fn fresh_start(&self, kind: StartKind, index: usize, stream: &mut Stream) -> Self::Values;

    /// With the classes in a new order, and a copy set apart from its host.
    fn split(&self, values: &Self::Values, change: &ClassChange, stream: &mut Stream) -> Self::Values;

    /// With the class `lost` replaced by the `donor`'s class `gained`, as nearly as the table lets it differ.
    fn transplant(&self, values: Self::Values, lost: usize, donor: &Self::Values, gained: usize) -> Self::Values;

    /// Makes the gradient smooth enough to be differenced.
    fn prepare_for_inference(&mut self) {}

    /// Where the objective is only an approximation, replaces an optimum's by the true log-likelihood.
    fn settle(_model: &mut MixtureModel<'a, Self>, _optimum: &mut Optimum, _search: &Search) -> Result<Accuracy> {
        Ok(Accuracy::default())
    }
}

/// How well a log-likelihood is known. By default it is exact.
#[derive(Default)]
pub(crate) struct Accuracy {
    /// About how far it may be off, if that is known.
    pub error: Option<f64>,
    /// Why it cannot be relied on, if so.
    pub doubt: Option<String>,
}
