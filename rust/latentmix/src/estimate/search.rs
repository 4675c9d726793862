//! Many starts in two stages: all climb roughly, and the promising ones climb to the top. Where starts disagree,
//! the leaders then hop: they change one class at random, climb again, and keep what is better.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::ascent::{Limits, Summit, climb};
use super::{Control, Model};
use crate::error::ensure;
use crate::numeric::random::{Purpose, stream};
use crate::{Data, Error, Result};

/// Starts whose objectives lie within this of each other have reached the same optimum.
const SAME: f64 = 0.01;
/// By default, rounds of starts go on until this many have reached the best optimum.
const REPLICATIONS: usize = 3;
/// A leading start stops hopping after this many hops in a row have led nowhere better.
const HOPS: usize = 4;
const MOST_STARTS: usize = 100_000;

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
    fn rough(&self) -> Limits {
        Limits { tolerance: self.tolerance.max(1e-6), passes: self.max_iterations.min(200) }
    }

    fn check(&self) -> Result<()> {
        ensure!(
            self.starts.is_none_or(|starts| (1..=MOST_STARTS).contains(&starts)),
            Model,
            "the number of starts must be 1 to {MOST_STARTS}"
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
    /// It was stopped after the first stage, behind better starts.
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

struct Candidate {
    summit: Summit,
    degeneracy: Option<String>,
    hopped: bool,
}

impl Candidate {
    fn new(model: &impl Model, summit: Summit) -> Self {
        let degeneracy = (summit.status != Status::Failed).then(|| model.degeneracy(&summit.point)).flatten();
        Self { summit, degeneracy, hopped: false }
    }

    /// Better candidates sort first, and any admissible one before any degenerate one.
    fn compare(&self, other: &Self) -> std::cmp::Ordering {
        let kind = |candidate: &Self| (candidate.summit.status == Status::Failed, candidate.degeneracy.is_some());
        kind(self).cmp(&kind(other)).then(other.summit.objective.total_cmp(&self.summit.objective))
    }

    fn is_within(&self, margin: f64, best: &Self) -> bool {
        self.degeneracy.is_some() == best.degeneracy.is_some()
            && self.summit.objective >= best.summit.objective - margin
    }

    /// Climbs from `point`, and moves there if that is better. Says whether it is another optimum.
    fn try_from(&mut self, model: &impl Model, point: Vec<f64>, limits: Limits, search: &Search) -> Result<bool> {
        let passes = limits.passes.min(search.max_iterations.saturating_sub(self.summit.passes));
        let mut other = Self::new(model, climb(model, point, Limits { passes, ..limits }, &search.control)?);
        other.summit.passes += self.summit.passes;
        self.summit.passes = other.summit.passes;
        let (better, elsewhere) = (other.compare(self).is_lt(), !self.is_within(0.1 * SAME, &other));
        if better {
            *self = Self { hopped: self.hopped, ..other };
        }
        Ok(better && elsewhere)
    }

    /// Climbs to full precision, and on from wherever the model sees a way out.
    fn finish(&mut self, model: &impl Model, search: &Search) -> Result<()> {
        let limits =
            Limits { tolerance: search.tolerance, passes: search.max_iterations.saturating_sub(self.summit.passes) };
        let summit = climb(model, std::mem::take(&mut self.summit.point), limits, &search.control)?;
        *self = Self {
            hopped: self.hopped,
            ..Self::new(model, Summit { passes: summit.passes + self.summit.passes, ..summit })
        };
        while let Some(point) = model.escape(&self.summit.point).filter(|_| self.summit.status == Status::Converged) {
            if !self.try_from(model, point, limits, search)? {
                break;
            }
        }
        Ok(())
    }

    /// Tries random changes until several in a row lead nowhere better.
    fn hop(&mut self, model: &impl Model, index: usize, search: &Search) -> Result<()> {
        let (stream, mut failures, mut moved) = (&mut stream(search.seed, Purpose::Hop, index), 0, false);
        while failures < HOPS && 2 * self.summit.passes < search.max_iterations {
            let Some(point) = model.hop(&self.summit.point, stream) else { break };
            let better = self.try_from(model, point, search.rough(), search)?;
            (failures, moved) = (if better { 0 } else { failures + 1 }, moved || better);
        }
        self.hopped = true;
        if moved { self.finish(model, search) } else { Ok(()) }
    }
}

/// Searches from the `given` points and then from the model's own starts.
pub(crate) fn maximize(model: &impl Model, given: &[Vec<f64>], effort: Effort, search: &Search) -> Result<Optimum> {
    search.check()?;
    let Effort { first, most } = search.starts.map_or(effort, |starts| Effort { first: starts, most: starts });

    let begin = |index: usize| {
        let point = given.get(index).cloned();
        let point =
            point.unwrap_or_else(|| model.start(index - given.len(), &mut stream(search.seed, Purpose::Start, index)));
        let mut summit = climb(model, point, search.rough(), &search.control)?;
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

/// Takes the starts that could still win to full precision, and gives the position of the best.
fn finish_leaders(model: &impl Model, candidates: &mut [Candidate], search: &Search) -> Result<usize> {
    let places = REPLICATIONS.max(candidates.len() / 5);
    loop {
        let mut ranked: Vec<(usize, &mut Candidate)> = candidates.iter_mut().enumerate().collect();
        ranked.sort_by(|a, b| a.1.compare(b.1));
        let best = &*ranked[0].1;
        // A rough climb may have stalled on a plateau, but seldom far below the top.
        let margin = 2.0 + 1e-5 * best.summit.objective.abs();
        let close = ranked.iter().take(places).take_while(|(_, candidate)| candidate.is_within(margin, best)).count();
        let leaders = &mut ranked[..close];
        if leaders.iter().any(|(_, candidate)| candidate.summit.status == Status::Screened) {
            let unfinished =
                leaders.par_iter_mut().filter(|(_, candidate)| candidate.summit.status == Status::Screened);
            unfinished.try_for_each(|(_, candidate)| candidate.finish(model, search))?;
            continue;
        }
        // Where most starts agree, there is little else to find.
        let agreeing = ranked.iter().filter(|(_, candidate)| candidate.is_within(10.0 * SAME, ranked[0].1)).count();
        let (best, hoppers) =
            (ranked[0].0, if 5 * agreeing > 3 * ranked.len() { 0 } else { REPLICATIONS.min(1 + ranked.len() / 5) });
        let mut fresh: Vec<_> = ranked[..hoppers].iter_mut().filter(|(_, candidate)| !candidate.hopped).collect();
        if fresh.is_empty() {
            return Ok(best);
        }
        fresh.par_iter_mut().try_for_each(|(index, candidate)| candidate.hop(model, *index, search))?;
    }
}
