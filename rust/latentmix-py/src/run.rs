//! Runs work on a pool without the GIL, while the caller watches for Ctrl-C and reports progress.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, mpsc};
use std::time::Duration;

use latentmix::{Error, Result, Search};
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::convert::{EstimationError, Plain, exception};

const POLL: Duration = Duration::from_millis(50);

thread_local! {
    /// Each calling thread's own pool, with the process that made it. Rayon's global pool would hang in a
    /// forked child, and would make callers wait for each other.
    static POOL: Cell<Option<(u32, ThreadPool)>> = const { Cell::new(None) };
}

/// `latentmix.models.job.Job`.
#[derive(FromPyObject)]
pub struct Job<'py> {
    search: Plain<Search>,
    threads: usize,
    /// Called with the units done and planned. What it raises stops the work.
    poll: Option<Bound<'py, PyAny>>,
}

fn pool(threads: usize) -> PyResult<ThreadPool> {
    match POOL.take() {
        // Its threads do not exist in this process, and its locks may be held for good.
        Some((process, pool)) if process != std::process::id() => std::mem::forget(pool),
        Some((_, pool)) if pool.current_num_threads() == threads => return Ok(pool),
        _ => {}
    }
    let built = ThreadPoolBuilder::new().num_threads(threads).stack_size(16 << 20).build();
    built.map_err(|error| EstimationError::new_err(format!("could not start {threads} threads: {error}")))
}

impl Job<'_> {
    pub fn run<T: Send + 'static>(
        self,
        py: Python,
        work: impl FnOnce(&Search) -> Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let (pool, Plain(search), (sender, receiver)) = (pool(self.threads)?, self.search, mpsc::channel());
        let (control, receiver) = (search.control.clone(), Mutex::new(receiver));
        let watch = || {
            py.check_signals()
                .and_then(|()| self.poll.iter().try_for_each(|poll| poll.call1(control.progress()).map(drop)))
        };
        // Once at the outset, so that a series of short calls can be stopped too.
        watch()?;
        pool.spawn(move || {
            let result = catch_unwind(AssertUnwindSafe(|| work(&search)));
            // Nobody is listening after an interrupt.
            sender
                .send(
                    result
                        .unwrap_or_else(|_| Err(Error::Estimation("an internal error stopped the computation".into()))),
                )
                .ok();
        });
        loop {
            if let Some(result) = py.detach(|| receiver.lock().ok()?.recv_timeout(POLL).ok()) {
                POOL.set(Some((std::process::id(), pool)));
                return result.map_err(exception);
            }
            if let Err(error) = watch() {
                // The work owns all that it uses, so it can wind down on its own.
                control.cancel();
                return Err(error);
            }
        }
    }
}
