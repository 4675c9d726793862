//! The one driver: the iteration, its acceleration, many starts, the convergence report and cancellation.

mod ascent;
mod candidate;
mod control;
mod effort;
mod limits;
mod search;
pub(crate) mod simplex;

pub(crate) use ascent::climb;
pub use control::Control;
pub(crate) use effort::Effort;
pub(crate) use limits::Limits;
pub use search::{MAX_STARTS, Search, Start, Status};
pub(crate) use search::{Optimum, SAME, maximize};

use crate::numeric::random::Stream;

/// What one pass over the data says about where to go next.
#[derive(Clone, Debug)]
pub(crate) struct Step {
    /// The point after an EM step, or after any well-scaled step uphill.
    pub next: Vec<f64>,
    /// The objective's gradient.
    pub gradient: Vec<f64>,
}

impl Step {
    pub fn new(len: usize) -> Self {
        Self { next: vec![0.0; len], gradient: vec![0.0; len] }
    }

    /// A view for the parts of a model to fill in turn.
    pub fn at<'a>(&'a mut self, point: &'a [f64]) -> Part<'a> {
        Part { point, next: &mut self.next, gradient: &mut self.gradient }
    }
}

/// Some coordinates of a point, with their places in its step.
pub(crate) struct Part<'a> {
    pub point: &'a [f64],
    pub next: &'a mut [f64],
    pub gradient: &'a mut [f64],
}

impl<'a> Part<'a> {
    /// Splits off the first `len` coordinates.
    #[inline]
    pub fn take(&mut self, len: usize) -> Part<'a> {
        let (point, next, gradient);
        (point, self.point) = self.point.split_at(len);
        (next, self.next) = std::mem::take(&mut self.next).split_at_mut(len);
        (gradient, self.gradient) = std::mem::take(&mut self.gradient).split_at_mut(len);
        Part { point, next, gradient }
    }

    /// The same coordinates, for a call after which they are still needed.
    pub fn reborrow(&mut self) -> Part<'_> {
        Part { point: self.point, next: self.next, gradient: self.gradient }
    }

    /// Sets one coordinate's step, within bounds. A bound that holds it back takes its gradient away.
    #[inline]
    pub fn set_within(&mut self, index: usize, next: f64, gradient: f64, (low, high): (f64, f64)) {
        let held = (self.point[index] <= low && gradient < 0.0) || (self.point[index] >= high && gradient > 0.0);
        self.next[index] = if held { self.point[index] } else { next.clamp(low, high) };
        self.gradient[index] = if held { 0.0 } else { gradient };
    }
}

/// An objective to maximise over a flat vector of coordinates.
pub(crate) trait Model: Sync {
    /// The point that start number `index` begins at.
    fn start(&self, index: usize, stream: &mut Stream) -> Vec<f64>;

    /// Gives the objective at `point`, and fills in the step from it.
    fn improve(&self, point: &[f64], step: &mut Step) -> f64;

    /// Brings an extrapolated point back within bounds.
    fn project(&self, _point: &mut [f64]) {}

    /// The same model on a sample of a large table's rows, where starts climb first.
    fn subsample(&self) -> Option<Box<dyn Model + '_>> {
        None
    }

    /// A point of the subsample's model as one of this model.
    fn adopt(&self, point: Vec<f64>) -> Vec<f64> {
        point
    }

    /// A point worth trying from one where the iteration has stalled at this objective.
    fn escape(&self, _point: &[f64], _objective: f64) -> Option<Vec<f64>> {
        None
    }

    /// A random change to an optimum that may lead to a better one, such as moving one class elsewhere.
    fn hop(&self, _point: &[f64], _stream: &mut Stream) -> Option<Vec<f64>> {
        None
    }

    /// An optimum with one of its classes replaced by one from another optimum, the `donor`.
    fn transplant(&self, _point: &[f64], _donor: &[f64], _stream: &mut Stream) -> Option<Vec<f64>> {
        None
    }

    /// Why the objective is running off to infinity here, if it is. A climb goes no further.
    fn collapse(&self, _point: &[f64]) -> Option<String> {
        None
    }

    /// Why a climb that ends here must never win over an admissible one, if so.
    fn degeneracy(&self, point: &[f64]) -> Option<String> {
        self.collapse(point)
    }
}
