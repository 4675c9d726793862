//! One climb: limited-memory BFGS with the model's own EM step as its preconditioner.
//!
//! An EM step is about the gradient times the inverse of the complete-data information, so it stands in for
//! the initial inverse Hessian, and the secant pairs learn only what EM lacks (Jamshidian and Jennrich's QN2,
//! with limited memory). A step is taken only if the objective rises, and the plain step is the fall-back.

use std::collections::VecDeque;

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use super::{Control, Limits, Model, Status, Step};
use crate::Result;
use crate::numeric::vector::{add_scaled, difference, dot};
use crate::numeric::vectorized;

/// An extrapolation moves a coordinate by at most this many times its size, or this many standard units. On a
/// plateau a secant can point so far that no backing off would find the way home.
const REACH: f64 = 5.0;
/// Once in this many iterations, a climb checks whether it has collapsed or is hopeless.
const WATCH: usize = 8;
/// A climb whose gains have died away has not converged while its plain step still promises this much more than
/// they need to be. It forgets its secants and goes on, a few times, and then it is stuck.
const STILL_PROMISING: f64 = 1e-3;
const RESTARTS: usize = 3;

/// Where a climb ended.
#[derive(Clone, Debug)]
pub(crate) struct Endpoint {
    pub point: Vec<f64>,
    pub objective: f64,
    /// The objective's slope along the plain step from there.
    pub slope: f64,
    pub passes: usize,
    pub status: Status,
}

/// A point with its objective; `step.next` holds the plain step as a displacement.
struct Position {
    point: Vec<f64>,
    objective: f64,
    slope: f64,
    step: Step,
}

/// How the point, the gradient and the plain step changed over one iteration.
#[derive(Default)]
struct Secant {
    moved: Vec<f64>,
    gradient_fell: Vec<f64>,
    step_fell: Vec<f64>,
    per_curvature: f64,
    coefficient: f64,
}

struct Climber<'a, M: ?Sized> {
    model: &'a M,
    here: Position,
    trial: Position,
    history: VecDeque<Secant>,
    spare: Secant,
    direction: Vec<f64>,
    work: Vec<f64>,
    /// How far the plain step falls short, by the latest secant.
    scale: f64,
    passes: usize,
}

/// Climbs from `point` until the objective stops rising. It never falls.
pub(crate) fn climb(
    model: &(impl Model + ?Sized),
    point: Vec<f64>,
    limits: Limits,
    control: &Control,
) -> Result<Endpoint> {
    control.check()?;
    let mut climber = Climber::new(model, point);
    let mut status = if climber.here.objective.is_finite() { Status::Unconverged } else { Status::Failed };
    let (mut iterations, mut small_gains, mut restarts, mut stretch) = (0, 0, 0, 1.0);
    let mut watched = climber.here.objective;
    while status == Status::Unconverged && climber.passes < limits.passes {
        control.check()?;
        let before = climber.here.objective;
        let enough = limits.enough(before);
        let plain = climber.history.is_empty() && stretch == 1.0;
        let slope = vectorized!(simd => aim(simd, &mut climber));
        let length = if plain { 1.0 } else { climber.within_reach(stretch) };
        let moved = climber.advance(slope, length, if plain { 12 } else { 3 }, enough, control)?;
        if moved && climber.passes > limits.warm_up {
            // Where the objective curves upward the secant is no use, but a longer stride is safe.
            stretch = if vectorized!(simd => learn(simd, &mut climber)) { 1.0 } else { 2.0 * stretch };
        } else if !moved {
            climber.history.clear();
            (climber.scale, stretch) = (1.0, 1.0);
        }
        small_gains = if climber.here.objective - before > enough { 0 } else { small_gains + usize::from(moved) };
        iterations += 1;
        if iterations % WATCH == 0 {
            let recent_gain = climber.here.objective - std::mem::replace(&mut watched, climber.here.objective);
            if limits.is_hopeless(climber.here.objective, recent_gain) || model.collapse(&climber.here.point).is_some()
            {
                break;
            }
        }
        if small_gains < 3 && (moved || !plain) && !limits.is_level(climber.here.objective, climber.here.slope) {
            continue;
        }
        if climber.here.slope.abs() < STILL_PROMISING + 10.0 * enough {
            status = Status::Converged;
        } else if restarts == RESTARTS || (plain && !moved) {
            break;
        } else {
            climber.history.clear();
            (climber.scale, stretch, small_gains, restarts) = (1.0, 1.0, 0, restarts + 1);
        }
    }
    let Position { point, objective, slope, .. } = climber.here;
    Ok(Endpoint { point, objective, slope, passes: climber.passes, status })
}

impl<'a, M: Model + ?Sized> Climber<'a, M> {
    fn new(model: &'a M, point: Vec<f64>) -> Self {
        let len = point.len();
        let position = |point| Position { point, objective: f64::NEG_INFINITY, slope: 0.0, step: Step::new(len) };
        let mut climber = Self {
            model,
            here: position(vec![0.0; len]),
            trial: position(point),
            history: VecDeque::new(),
            spare: Secant::default(),
            direction: vec![0.0; len],
            work: vec![0.0; len],
            scale: 1.0,
            passes: 0,
        };
        climber.evaluate();
        std::mem::swap(&mut climber.here, &mut climber.trial);
        climber
    }

    fn evaluate(&mut self) {
        let Position { point, objective, slope, step } = &mut self.trial;
        self.model.project(point);
        self.passes += 1;
        *objective = self.model.improve(point, step);
        *slope = vectorized!(simd => {
            add_scaled(&mut step.next, -1.0, point);
            dot(simd, &step.next, &step.gradient)
        });
        if !(*objective + *slope).is_finite() {
            *objective = f64::NEG_INFINITY;
        }
    }

    /// The length, cut so that no coordinate leaves its reach.
    fn within_reach(&self, length: f64) -> f64 {
        let moves =
            || self.direction.iter().zip(&self.here.point).map(|(step, at)| (step.abs(), REACH * (1.0 + at.abs())));
        if vectorized!(_ => moves().fold(true, |within, (step, reach)| within & (length * step <= reach))) {
            return length;
        }
        moves().map(|(step, reach)| reach / step).fold(length, f64::min)
    }

    /// Moves along the direction, backing off until the objective rises. The old position is left in `trial`.
    fn advance(&mut self, slope: f64, mut length: f64, tries: usize, enough: f64, control: &Control) -> Result<bool> {
        for _ in 0..if slope > 0.0 { tries } else { 0 } {
            control.check()?;
            self.trial.point.copy_from_slice(&self.here.point);
            vectorized!(_ => add_scaled(&mut self.trial.point, length, &self.direction));
            self.evaluate();
            let gain = self.trial.objective - self.here.objective;
            if gain > 0.0 {
                std::mem::swap(&mut self.here, &mut self.trial);
                return Ok(true);
            }
            if slope * length < 1e-3 * enough {
                break;
            }
            // The top of the parabola through both objectives with this slope.
            length *= (0.5 * slope * length / (slope * length - gain)).max(0.1);
        }
        Ok(false)
    }
}

/// Sets the direction by the two-loop recursion, and gives the objective's slope along it.
#[simd]
fn aim<S: Simd, M: ?Sized>(simd: S, climber: &mut Climber<M>) -> f64 {
    let Climber { here, history, direction, work, scale, .. } = climber;
    work.copy_from_slice(&here.step.gradient);
    direction.copy_from_slice(&here.step.next);
    for secant in history.iter_mut().rev() {
        secant.coefficient = dot(simd, &secant.moved, work) * secant.per_curvature;
        add_scaled(work, -secant.coefficient, &secant.gradient_fell);
        add_scaled(direction, -secant.coefficient, &secant.step_fell);
    }
    for value in direction.iter_mut() {
        *value *= *scale;
    }
    for secant in history.iter() {
        let correction = secant.coefficient - dot(simd, &secant.gradient_fell, direction) * secant.per_curvature;
        add_scaled(direction, correction, &secant.moved);
    }
    dot(simd, direction, &here.step.gradient)
}

/// Remembers the last move, if the objective curved downward along it.
#[simd]
fn learn<S: Simd, M: ?Sized>(simd: S, climber: &mut Climber<M>) -> bool {
    let Climber { here, trial: before, history, spare, .. } = climber;
    let len = here.point.len();
    for (target, a, b) in [
        (&mut spare.moved, &here.point, &before.point),
        (&mut spare.gradient_fell, &before.step.gradient, &here.step.gradient),
        (&mut spare.step_fell, &before.step.next, &here.step.next),
    ] {
        target.resize(len, 0.0);
        difference(target, a, b);
    }
    let curvature = dot(simd, &spare.moved, &spare.gradient_fell);
    let plain_curvature = dot(simd, &spare.step_fell, &spare.gradient_fell);
    if !(curvature > 1e-300 && plain_curvature > 0.0) {
        return false;
    }
    (spare.per_curvature, climber.scale) = (curvature.recip(), (curvature / plain_curvature).min(100.0));
    // Long points hold a value per row, and each pair remembered then costs a good part of a pass.
    let memory = if len > 1000 { 4 } else { 8 };
    let oldest = if history.len() == memory { history.pop_front() } else { None };
    history.push_back(std::mem::replace(spare, oldest.unwrap_or_default()));
    true
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numeric::random::Stream;

    /// A cone with a rounded tip at zero, whose arithmetic fails far from it.
    struct Cone;

    impl Model for Cone {
        fn start(&self, _: usize, _: &mut Stream) -> Vec<f64> {
            unreachable!()
        }

        fn improve(&self, point: &[f64], step: &mut Step) -> f64 {
            let height = point[0].hypot(1.0);
            (step.gradient[0], step.next[0]) = (-point[0] / height, point[0] - point[0] / height);
            if height < 1e3 { -height } else { 1e18 }
        }
    }

    #[test]
    fn a_flat_secant_does_not_lead_to_where_the_objective_is_noise() {
        let endpoint = climb(&Cone, vec![50.0], Limits::fresh(1e-12, 200), &Control::default()).unwrap();
        assert!((endpoint.objective + 1.0).abs() < 1e-9, "{endpoint:?}");
    }
}
