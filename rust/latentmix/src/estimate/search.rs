//! Many starts in two stages: all climb roughly, and the promising ones climb to the top. Where starts disagree,
//! the leaders then hop: they change one class at random, climb again, and keep what is better.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::ascent::climb;
use super::candidate::{Candidate, finish_leaders};
use super::{Control, Limits, Model};
use crate::error::ensure;
use crate::numeric::random::{Purpose, stream};
use crate::{Data, Error, Result};

/// Starts whose objectives lie within this of each other have reached the same optimum.
pub(super) const SAME: f64 = 0.01;
/// By default, rounds of starts go on until this many have reached the best optimum.
pub(super) const REPLICATIONS: usize = 3;
/// The most starts that a search may have.
pub const MAX_STARTS: usize = 100_000;

/// How hard to look for the best optimum.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Search {
    /// Exactly this many starts. By default, rounds of starts go on until the best optimum is replicated.
    pub starts: Option<usize>,
    /// The same seed gives the same result on any number of threads.
    pub seed: u64,
    /// A start has converged when three iterations in a row each gain less than this share of the objective.
    pub tolerance: f64,
    /// The most passes over the data for one start.
    pub max_iterations: usize,
    /// Progress and cancellation.
    #[serde(skip)]
    pub control: Control,
}

impl Default for Search {
    fn default() -> Self {
        Self { starts: None, seed: 0, tolerance: 1e-11, max_iterations: 5000, control: Control::default() }
    }
}

impl Search {
    /// A search inside another: its own starts, stopped with the outer one and left out of its progress.
    pub(crate) fn inner(&self, starts: usize, seed: u64) -> Self {
        Self { starts: Some(starts), seed, control: self.control.uncounted(), ..self.clone() }
    }

    /// Where the first stage stops.
    pub(super) fn rough(&self) -> Limits {
        Limits { rough: true, ..Limits::fresh(self.tolerance, self.max_iterations.min(200)) }
    }

    fn check(&self) -> Result<()> {
        ensure!(
            self.starts.is_none_or(|starts| (1..=MAX_STARTS).contains(&starts)),
            Model,
            "the number of starts must be 1 to {MAX_STARTS}"
        );
        ensure!(self.tolerance > 0.0 && self.tolerance < 1.0, Model, "the tolerance must lie between 0 and 1");
        ensure!(self.max_iterations > 0, Model, "the number of iterations must be at least 1");
        Ok(())
    }
}

/// How a start ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// It reached an optimum.
    Converged,
    /// It was stopped after the first stage, behind better starts or at the optimum of one.
    Screened,
    /// It was still rising at the limit on iterations.
    Unconverged,
    /// It reached a degenerate solution.
    Degenerate,
    /// Its objective was not finite.
    Failed,
}

/// One start's outcome.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Start {
    /// Its last objective; `None` if it failed.
    pub objective: Option<f64>,
    /// Its passes over the data.
    pub iterations: usize,
    /// How it ended.
    pub status: Status,
}

/// A model's default number of starts: a first round, doubled until the best is replicated or `most` are done.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Effort {
    pub first: usize,
    pub most: usize,
}

impl Effort {
    /// For an objective with one optimum, or where the first start is as good as any.
    pub const SINGLE: Self = Self { first: 1, most: 1 };

    /// More classes have more optima; and where starts are cheap, a few more cost nothing that anyone notices.
    pub fn for_mixture(classes: usize, data: &Data) -> Self {
        let first = (10 * (classes - 1)).min(if data.patterns.len() > 20_000 { 12 } else { 60 });
        Self { first, most: 4 * first }
    }
}

/// The best point of a search, and how the search went.
#[derive(Debug)]
pub(crate) struct Optimum {
    pub point: Vec<f64>,
    pub objective: f64,
    pub converged: bool,
    pub degeneracy: Option<String>,
    pub starts: Vec<Start>,
    /// How many starts reached it.
    pub replications: usize,
}

/// Searches from the `given` points and then from the model's own starts.
pub(crate) fn maximize(model: &impl Model, given: &[Vec<f64>], effort: Effort, search: &Search) -> Result<Optimum> {
    search.check()?;
    let Effort { first, most } = search.starts.map_or(effort, |starts| Effort { first: starts, most: starts });

    let rehearsal = if most > given.len() { model.rehearsal() } else { None };
    let start = |index: usize| -> Result<(Vec<f64>, Limits)> {
        if let Some(point) = given.get(index) {
            return Ok((point.clone(), search.rough()));
        }
        let (number, stream) = (index - given.len(), &mut stream(search.seed, Purpose::Start, index));
        if let Some(rehearsal) = &rehearsal {
            // Any further, and the climb would fit the sample's noise.
            let limits = Limits { tolerance: search.tolerance.max(1e-5), ..search.rough() };
            let summit = climb(&**rehearsal, rehearsal.start(number, stream), limits, &search.control)?;
            if summit.status != Status::Failed && rehearsal.degeneracy(&summit.point).is_none() {
                return Ok((model.adopt(summit.point), Limits { warm_up: 0, ..search.rough() }));
            }
        }
        Ok((model.start(number, stream), search.rough()))
    };
    let begin = |index: usize| {
        let (point, limits) = start(index)?;
        let mut summit = climb(model, point, limits, &search.control)?;
        if summit.status != Status::Failed {
            summit.status = Status::Screened;
        }
        search.control.advance();
        Ok(Candidate::new(model, summit))
    };

    let mut candidates: Vec<Candidate> = Vec::new();
    let mut wanted = first.max(given.len());
    let (best, replications) = loop {
        search.control.plan(wanted - candidates.len());
        let round: Result<Vec<Candidate>> = (candidates.len()..wanted).into_par_iter().map(begin).collect();
        candidates.extend(round?);
        let best = finish_leaders(model, &mut candidates, search)?;
        let replications = candidates.iter().filter(|candidate| candidate.is_within(SAME, &candidates[best])).count();
        if wanted >= most || (replications >= REPLICATIONS && candidates[best].degeneracy.is_none()) {
            break (best, replications);
        }
        wanted = most.min(2 * wanted);
    };

    let record = |Candidate { summit, degeneracy, .. }: &Candidate| Start {
        objective: summit.objective.is_finite().then_some(summit.objective),
        iterations: summit.passes,
        status: if degeneracy.is_some() { Status::Degenerate } else { summit.status },
    };
    let starts = candidates.iter().map(record).collect();
    let Candidate { summit, degeneracy, .. } = candidates.swap_remove(best);
    if summit.status == Status::Failed {
        return Err(Error::Estimation("no start gave a finite likelihood".into()));
    }
    let converged = summit.status == Status::Converged;
    Ok(Optimum { point: summit.point, objective: summit.objective, converged, degeneracy, starts, replications })
}
