//! Progress and cancellation, shared between the workers and whoever waits for them.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use crate::{Error, Result};

#[derive(Debug, Default)]
struct Counts {
    done: AtomicUsize,
    planned: AtomicUsize,
}

/// A handle on running work. Its clones share their state, so any thread can watch or stop the work.
#[derive(Clone, Debug, Default)]
pub struct Control {
    cancelled: Arc<AtomicBool>,
    counts: Arc<Counts>,
}

impl Control {
    /// Makes the work return [`Error::Cancelled`] after its current pass over the data.
    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    /// The starts or replicates done, and those planned so far.
    pub fn progress(&self) -> (usize, usize) {
        (self.counts.done.load(Relaxed), self.counts.planned.load(Relaxed))
    }

    pub(crate) fn check(&self) -> Result<()> {
        if self.cancelled.load(Relaxed) { Err(Error::Cancelled) } else { Ok(()) }
    }

    pub(crate) fn plan(&self, units: usize) {
        self.counts.planned.fetch_add(units, Relaxed);
    }

    pub(crate) fn advance(&self) {
        self.counts.done.fetch_add(1, Relaxed);
    }

    /// A handle for inner work, which stops with this one but is not counted in its progress.
    pub(crate) fn uncounted(&self) -> Self {
        Self { cancelled: self.cancelled.clone(), counts: Arc::default() }
    }
}
