//! One start's way from a rough climb to its best optimum, and which starts get to go that way.

use rand::RngExt;
use rayon::prelude::*;

use super::ascent::{Endpoint, climb};
use super::search::SAME;
use super::{Limits, Model, Search, Status};
use crate::Result;
use crate::numeric::random::{Purpose, stream};

/// The fewest and the most leading starts that climb to full precision, if they are near the best.
const FINALISTS: (usize, usize) = (3, 16);

/// In a thorough search, one start in this many hops.
const STARTS_PER_HOPPER: usize = 6;
/// The most optima that lend their classes to others.
const DONORS: usize = 24;
/// The share of hops that take a class from one of those.
const TRANSPLANTS: f64 = 0.4;

pub(super) struct Candidate {
    pub endpoint: Endpoint,
    pub degeneracy: Option<String>,
    hopped: bool,
}

impl Candidate {
    pub fn new(model: &impl Model, endpoint: Endpoint) -> Self {
        let degeneracy = (endpoint.status != Status::Failed).then(|| model.degeneracy(&endpoint.point)).flatten();
        Self { endpoint, degeneracy, hopped: false }
    }

    /// Better candidates sort first, and any admissible one before any degenerate one.
    pub fn compare(&self, other: &Self) -> std::cmp::Ordering {
        let kind = |candidate: &Self| (candidate.endpoint.status == Status::Failed, candidate.degeneracy.is_some());
        kind(self).cmp(&kind(other)).then(other.endpoint.objective.total_cmp(&self.endpoint.objective))
    }

    pub fn is_within(&self, margin: f64, best: &Self) -> bool {
        self.degeneracy.is_some() == best.degeneracy.is_some()
            && self.endpoint.objective >= best.endpoint.objective - margin
    }

    /// Where a climb from `point` ends, with this start's passes added to its own.
    fn climbed_from(&self, model: &impl Model, point: Vec<f64>, limits: Limits, search: &Search) -> Result<Self> {
        let passes = limits.passes.min(search.max_iterations.saturating_sub(self.endpoint.passes));
        let mut other = Self::new(model, climb(model, point, Limits { passes, ..limits }, &search.control)?);
        other.endpoint.passes += self.endpoint.passes;
        Ok(other)
    }

    /// Moves to where a further climb ended, if that is better. Says whether it is another optimum.
    fn keep_better(&mut self, other: Self) -> bool {
        self.endpoint.passes = other.endpoint.passes;
        let (better, elsewhere) = (other.compare(self).is_lt(), !self.is_within(0.1 * SAME, &other));
        if better {
            *self = Self { hopped: self.hopped, ..other };
        }
        better && elsewhere
    }

    /// Climbs to full precision, and on from wherever the model sees a way out.
    fn finish(&mut self, model: &impl Model, search: &Search) -> Result<()> {
        let limits = Limits::fresh(search.tolerance, search.max_iterations.saturating_sub(self.endpoint.passes));
        if limits.is_level(self.endpoint.objective, self.endpoint.slope) {
            self.endpoint.status = Status::Converged;
        } else {
            let onward = Limits { warm_up: 0, ..limits };
            let endpoint = climb(model, std::mem::take(&mut self.endpoint.point), onward, &search.control)?;
            let endpoint = Endpoint { passes: endpoint.passes + self.endpoint.passes, ..endpoint };
            *self = Self { hopped: self.hopped, ..Self::new(model, endpoint) };
        }
        while self.endpoint.status == Status::Converged {
            let Some(point) = model.escape(&self.endpoint.point, self.endpoint.objective) else { break };
            if !self.keep_better(self.climbed_from(model, point, limits, search)?) {
                break;
            }
        }
        Ok(())
    }

    /// Tries random changes until `patience` of them in a row lead nowhere better.
    fn hop(
        &mut self,
        model: &impl Model,
        index: usize,
        patience: usize,
        donors: &[Vec<f64>],
        search: &Search,
    ) -> Result<()> {
        let (stream, mut failures) = (&mut stream(search.seed, Purpose::Hop, index), 0);
        while failures < patience && 2 * self.endpoint.passes < search.max_iterations {
            let donor = (!donors.is_empty() && stream.random_bool(TRANSPLANTS))
                .then(|| &donors[stream.random_range(0..donors.len())]);
            let transplanted = donor.and_then(|donor| model.transplant(&self.endpoint.point, donor, stream));
            let Some(point) = transplanted.or_else(|| model.hop(&self.endpoint.point, stream)) else { break };
            let target = if self.degeneracy.is_none() { self.endpoint.objective } else { f64::NEG_INFINITY };
            let mut other = self.climbed_from(model, point, Limits { target, ..search.rough() }, search)?;
            // A rough climb that looks better may yet be on its way to a collapse.
            if other.compare(self).is_lt() {
                other.finish(model, search)?;
            }
            failures = if self.keep_better(other) { 0 } else { failures + 1 };
        }
        self.hopped = true;
        Ok(())
    }
}

/// Takes the starts that could still win to full precision, and gives the position of the best.
pub(super) fn finish_leaders(model: &impl Model, candidates: &mut [Candidate], search: &Search) -> Result<usize> {
    let places = (candidates.len() / 5).clamp(FINALISTS.0, FINALISTS.1);
    loop {
        let mut ranked: Vec<(usize, &mut Candidate)> = candidates.iter_mut().enumerate().collect();
        ranked.sort_by(|a, b| a.1.compare(b.1));
        let best = &*ranked[0].1;
        // A rough climb may have stalled on a plateau, but seldom far below the top.
        let margin = 2.0 + 1e-5 * best.endpoint.objective.abs();
        let close = ranked.iter().take(places).take_while(|(_, candidate)| candidate.is_within(margin, best)).count();
        // The best goes first, since those that turn out to stand at its optimum need go no further.
        let due = |candidate: &Candidate| candidate.endpoint.status == Status::Screened;
        let first = if due(best) {
            0
        } else {
            ranked[..close].iter().take_while(|(_, candidate)| candidate.is_within(SAME, best)).count()
        };
        let end = if due(best) { 1 } else { close };
        let mut unfinished: Vec<_> = ranked[first..end].iter_mut().filter(|(_, candidate)| due(candidate)).collect();
        if unfinished.is_empty() {
            return Ok(ranked[0].0);
        }
        unfinished.par_iter_mut().try_for_each(|(_, candidate)| candidate.finish(model, search))?;
    }
}

/// One point from each of the next best admissible optima, if there are several. The best lends nothing, or the starts
/// that reach it would be its copies and no evidence for it.
fn donors(ranked: &[(usize, &mut Candidate)]) -> Vec<Vec<f64>> {
    let mut optima: Vec<&Candidate> = ranked.iter().map(|(_, candidate)| &**candidate).collect();
    optima.retain(|candidate| candidate.degeneracy.is_none() && candidate.endpoint.status != Status::Failed);
    optima.dedup_by(|next, kept| next.is_within(10.0 * SAME, kept));
    optima.truncate(if optima.len() > 2 { DONORS } else { 0 });
    optima.iter().skip(1).map(|candidate| candidate.endpoint.point.clone()).collect()
}

/// After a `round` of so many starts, lets the best that have not hopped yet do so, from different optima first.
pub(super) fn hop_leaders(
    model: &impl Model,
    candidates: &mut [Candidate],
    round: usize,
    patience: usize,
    search: &Search,
) -> Result<()> {
    let mut ranked: Vec<(usize, &mut Candidate)> = candidates.iter_mut().enumerate().collect();
    ranked.sort_by(|a, b| a.1.compare(b.1));
    // Where most starts agree there is little else to find, and only a thorough search makes sure.
    let agreeing = ranked.iter().filter(|(_, candidate)| candidate.is_within(10.0 * SAME, ranked[0].1)).count();
    if 5 * agreeing > 3 * ranked.len() && !search.is_thorough() {
        return Ok(());
    }
    let donors = if search.is_thorough() { donors(&ranked) } else { Vec::new() };
    let best_is_degenerate = ranked[0].1.degeneracy.is_some();
    ranked.retain(|(_, candidate)| {
        !candidate.hopped
            && candidate.endpoint.status != Status::Failed
            && candidate.degeneracy.is_some() == best_is_degenerate
    });
    let is_repeat = |place: usize| place > 0 && ranked[place].1.is_within(SAME, ranked[place - 1].1);
    let mut repeats = (0..ranked.len()).map(is_repeat).collect::<Vec<bool>>().into_iter();
    let (again, mut hoppers): (Vec<_>, Vec<_>) = ranked.into_iter().partition(|_| repeats.next() == Some(true));
    hoppers.extend(again);
    hoppers.truncate(if search.is_thorough() { 1 + round / STARTS_PER_HOPPER } else { (1 + round / 5).min(3) });
    hoppers
        .par_iter_mut()
        .with_max_len(1)
        .try_for_each(|(index, candidate)| candidate.hop(model, *index, patience, &donors, search))
}
