//! Many starts in two stages: all climb roughly, and the promising ones climb to the top. Where starts disagree,
//! the leaders then hop: they change one class at random, climb again, and keep what is better. `effort` says how
//! many rounds of that are enough.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::ascent::climb;
use super::candidate::{Candidate, finish_leaders, hop_leaders};
use super::effort::Standing;
use super::{Control, Effort, Limits, Model};
use crate::error::ensure;
use crate::numeric::random::{Purpose, stream};
use crate::{Error, Result};

/// Starts whose objectives lie within this of each other have reached the same optimum.
pub(crate) const SAME: f64 = 0.01;
/// From this many starts on, a search is as thorough as the default one.
const MANY_STARTS: usize = 50;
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

    /// With its tolerance multiplied by `factor`, as far as that leaves it fine.
    pub(crate) fn rougher(&self, factor: f64) -> Self {
        Self { tolerance: (factor * self.tolerance).min(self.tolerance.max(1e-6)), ..self.clone() }
    }

    /// Whether the search takes the time to fit the smaller models first, and to hop at length.
    pub(crate) fn is_thorough(&self) -> bool {
        self.starts.is_none_or(|starts| starts >= MANY_STARTS)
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
    /// It was still rising at the limit on iterations, or could not move although it was not level.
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
    /// Whether that is evidence enough that there is no better optimum.
    pub replicated: bool,
    /// Why the best of the degenerate starts is degenerate, if there are any.
    pub set_aside: Option<String>,
}

impl Optimum {
    /// Replaces the objective by a more accurate one. The starts' objectives move with it.
    pub fn move_objective_to(&mut self, objective: f64) {
        let change = objective - std::mem::replace(&mut self.objective, objective);
        self.starts.iter_mut().filter_map(|start| start.objective.as_mut()).for_each(|own| *own += change);
    }
}

/// Searches from the `given` points and then from the model's own starts.
pub(crate) fn maximize(model: &impl Model, given: &[Vec<f64>], effort: Effort, search: &Search) -> Result<Optimum> {
    search.check()?;
    let effort = effort.as_asked(search);

    let subsample = if effort.most > given.len() { model.subsample() } else { None };
    let start = |index: usize| -> Result<(Vec<f64>, Limits)> {
        if let Some(point) = given.get(index) {
            return Ok((point.clone(), search.rough()));
        }
        let (number, stream) = (index - given.len(), &mut stream(search.seed, Purpose::Start, index));
        if let Some(subsample) = &subsample {
            // Any further, and the climb would fit the sample's noise.
            let limits = Limits { tolerance: search.tolerance.max(1e-5), ..search.rough() };
            let endpoint = climb(&**subsample, subsample.start(number, stream), limits, &search.control)?;
            if endpoint.status != Status::Failed && subsample.degeneracy(&endpoint.point).is_none() {
                return Ok((model.adopt(endpoint.point), Limits { warm_up: 0, ..search.rough() }));
            }
        }
        Ok((model.start(number, stream), search.rough()))
    };
    let begin = |index: usize| {
        let (point, limits) = start(index)?;
        let mut endpoint = climb(model, point, limits, &search.control)?;
        if endpoint.status != Status::Failed {
            endpoint.status = Status::Screened;
        }
        search.control.advance();
        Ok(Candidate::new(model, endpoint))
    };

    let mut candidates: Vec<Candidate> = Vec::new();
    let (mut wanted, mut before) = (effort.first.max(given.len()), f64::NEG_INFINITY);
    let (best, replications, replicated) = loop {
        let done = candidates.len();
        search.control.plan(wanted - done);
        let round: Result<Vec<Candidate>> = (done..wanted).into_par_iter().map(begin).collect();
        candidates.extend(round?);
        finish_leaders(model, &mut candidates, search)?;
        hop_leaders(model, &mut candidates, wanted - done, effort.hops, search)?;
        let best = finish_leaders(model, &mut candidates, search)?;

        let winner = &candidates[best];
        let replications = candidates.iter().filter(|candidate| candidate.is_within(SAME, winner)).count();
        let objective = if winner.degeneracy.is_none() { winner.endpoint.objective } else { f64::NEG_INFINITY };
        let admissible = candidates.iter().filter(|candidate| candidate.degeneracy.is_none()).count();
        let replicated =
            effort.is_enough(&Standing { starts: wanted, admissible, replications, before, best: objective });
        if replicated || wanted >= effort.most {
            break (best, replications, replicated);
        }
        (wanted, before) = (effort.most.min(2 * wanted), objective);
    };

    let record = |Candidate { endpoint, degeneracy, .. }: &Candidate| Start {
        objective: endpoint.objective.is_finite().then_some(endpoint.objective),
        iterations: endpoint.passes,
        status: if degeneracy.is_some() { Status::Degenerate } else { endpoint.status },
    };
    let starts = candidates.iter().map(record).collect();
    let degenerate = candidates.iter().filter(|candidate| candidate.degeneracy.is_some());
    let set_aside = degenerate.min_by(|a, b| a.compare(b)).and_then(|candidate| candidate.degeneracy.clone());
    let Candidate { endpoint, degeneracy, .. } = candidates.swap_remove(best);
    if endpoint.status == Status::Failed {
        return Err(Error::Estimation("no start gave a finite likelihood".into()));
    }
    let converged = endpoint.status == Status::Converged;
    Ok(Optimum {
        point: endpoint.point,
        objective: endpoint.objective,
        converged,
        degeneracy,
        starts,
        replications,
        replicated,
        set_aside,
    })
}
