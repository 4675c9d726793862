//! Which integration the search uses, and how the log-likelihood at its optimum is then made accurate.

use super::{GeneralizedForm, Values};
use crate::estimate::{Limits, Optimum, Status, climb};
use crate::kernels::integration::{LOST, MOST_GRID_DIMENSIONS, Method, Pass, Rule};
use crate::models::mixture::{Accuracy, Measurement, MixtureModel};
use crate::{Data, Result, Search};

/// Two deterministic integrations agree if their log-likelihoods differ by less than this.
const AGREEMENT: f64 = 0.01;
/// An error beyond this could change which model a criterion chooses.
const LARGE_ERROR: f64 = 1.0;
/// With no more items than this, two factors' posteriors are far from normal, and so wide that a grid is small.
const FEW_ITEMS: usize = 6;
/// How closely propagation converges from here on.
const TOLERANCE: f64 = 0.01;
/// The most times that the nodes are brought closer.
const REFINEMENTS: usize = 4;
/// The standard error that a random rule aims for.
const RANDOM_ERROR: f64 = 0.12;
/// The fewest and the most draws in each run of a random rule.
const DRAWS: (usize, usize) = (2, 1024);
/// The most evaluations of an answer that a correction may take, beyond its first round.
const WORK: f64 = 2e9;
/// The orders of the Gauss–Hermite rules that are tried in turn.
const ORDERS: [usize; 8] = [4, 5, 7, 10, 14, 20, 30, 45];
/// Two of those agree within this. The higher is then several times nearer still to the truth.
const ORDERS_AGREE: f64 = 0.035;
/// A further rule that takes no more than this share of the work is tried unless the last two agree closely.
const TRIFLE: f64 = 0.001;
/// Propagation's optimum lies below the true one by about this many times the square of its error, over the answers.
const SHORTFALL: f64 = 300.0;

type Model<'a> = MixtureModel<'a, GeneralizedForm<'a>>;

impl GeneralizedForm<'_> {
    /// The most dimensions of u in any component.
    pub(super) fn dimensions(&self) -> usize {
        (0..self.entries.len()).map(|component| self.varying_factors(component).count()).max().unwrap_or(0)
    }

    fn allows_grid(&self) -> bool {
        self.dimensions() == 0 || (self.dimensions() <= MOST_GRID_DIMENSIONS && self.data.scales.is_empty())
    }

    /// A grid is exact, but its cost grows as a power of the dimensions. It is used where it costs little more.
    pub(super) fn quickest_method(&self) -> Method {
        let lines = self.dependences.iter().map(|own| own.directed.len()).max().unwrap_or(0);
        let has_tables = self.layout.terms == 1;
        let is_grid = match self.dimensions() {
            0 | 1 => true,
            2 => has_tables && (lines > 2 || self.layout.families.len() <= FEW_ITEMS),
            _ => false,
        };
        if is_grid && self.allows_grid() { Method::Grid } else { Method::Propagation }
    }

    /// The most accurate method that serves for one pass over the rows.
    pub(super) fn best_method(&self) -> Method {
        if self.allows_grid() && self.dimensions() <= 2 { Method::Grid } else { Method::Propagation }
    }
}

/// The sum over the groups of something that a pass gives.
fn over_groups<const N: usize>(model: &Model, point: &[f64], of_pass: impl Fn(&Pass) -> [f64; N]) -> [f64; N] {
    let mut sums = [0.0; N];
    for (values, data) in model.unpack(point).iter().zip(model.data.parts()) {
        let own = model.measurement.pass(values, data).map_or([f64::NAN; N], |pass| of_pass(&pass));
        crate::numeric::vector::add_scaled(&mut sums, 1.0, &own);
    }
    sums
}

fn loglik(model: &Model, point: &[f64]) -> f64 {
    over_groups(model, point, |pass| [pass.loglik()])[0]
}

/// Climbs on from an optimum under the model's present integration.
fn polish(model: &Model, optimum: &mut Optimum, search: &Search) -> Result<()> {
    let limits = Limits {
        warm_up: 0,
        ..Limits::fresh(search.rougher(GeneralizedForm::ROUGHNESS).tolerance, search.max_iterations.min(300))
    };
    let endpoint = climb(model, optimum.point.clone(), limits, &search.control)?;
    if endpoint.status != Status::Failed {
        (optimum.point, optimum.converged) = (endpoint.point, endpoint.status == Status::Converged);
    }
    Ok(())
}

/// Brings the nodes closer until two sets agree, and climbs on wherever they did not. Gives the last log-likelihood,
/// and how far the one before lay from it.
fn refine(model: &mut Model, optimum: &mut Optimum, search: &Search) -> Result<(f64, f64)> {
    let mut coarse = loglik(model, &optimum.point);
    let mut refinements = 0;
    loop {
        search.control.check()?;
        let before = model.measurement.integration.fineness;
        model.measurement.integration.fineness = before.finer();
        let fine = loglik(model, &optimum.point);
        let error = (fine - coarse).abs();
        refinements += 1;
        if refinements == REFINEMENTS || error < AGREEMENT || error.is_nan() {
            model.measurement.integration.fineness = before;
            return Ok((fine, error));
        }
        coarse = fine;
        if is_worth_climbing(error, model) {
            polish(model, optimum, search)?;
            coarse = loglik(model, &optimum.point);
        }
    }
}

/// Whether an integration that is off by this much may have led the climb noticeably astray.
fn is_worth_climbing(error: f64, model: &Model) -> bool {
    SHORTFALL * error * error / (model.data.n() * model.measurement.layout.families.len() as f64) > 0.5 * AGREEMENT
}

fn correction_by(rule: Rule, model: &Model, point: &[f64], search: &Search) -> Result<[f64; 2]> {
    search.control.check()?;
    Ok(over_groups(model, point, |pass| pass.correction(rule)))
}

/// The most points at which every answer may be evaluated.
fn affordable_points(model: &Model) -> f64 {
    let shape = model.table.shape();
    WORK / (model.data.patterns.len() * shape.items() * shape.classes) as f64
}

/// What propagation leaves out of the log-likelihood, and the error of that, by Gauss–Hermite rules of rising order.
fn correction_by_rules(model: &Model, point: &[f64], search: &Search) -> Result<(f64, f64)> {
    let [mut last, _] = correction_by(Rule::Hermite(ORDERS[0]), model, point, search)?;
    let mut error = last.abs().max(0.5 * AGREEMENT);
    let points = |order: usize| (order as f64).powi(model.measurement.dimensions() as i32);
    let is_trifle = |order: usize| points(order) < TRIFLE * affordable_points(model);
    if error < AGREEMENT && !is_trifle(ORDERS[3]) {
        return Ok((last, error));
    }
    for &order in &ORDERS[1..] {
        let [found, _] = correction_by(Rule::Hermite(order), model, point, search)?;
        (last, error) = (found, (found - last).abs());
        let is_left_to_grid = model.measurement.allows_grid() && is_worth_climbing(last, model);
        let next = 3 * order / 2;
        let agreement = if is_trifle(next) { 0.2 * AGREEMENT } else { ORDERS_AGREE };
        if error < agreement || is_left_to_grid || points(next) > affordable_points(model) {
            break;
        }
    }
    Ok((last, error))
}

/// The same by more and more random draws, with its standard error.
fn correction_by_draws(model: &Model, point: &[f64], search: &Search) -> Result<(f64, f64)> {
    let (mut draws, most) = (DRAWS.0, ((affordable_points(model) / 16.0) as usize).min(DRAWS.1));
    loop {
        let [found, variance] = correction_by(Rule::Random(draws), model, point, search)?;
        let excess = variance.sqrt() / RANDOM_ERROR;
        if excess <= 1.0 || 2 * draws > most || excess.is_nan() {
            return Ok((found, variance.sqrt()));
        }
        // The error falls a little faster than the square root of the draws, which are spread evenly.
        draws = (draws as f64 * (1.2 * excess).powf(1.7).min(32.0)).ceil().min(most as f64) as usize;
    }
}

fn correction(model: &mut Model, point: &[f64], search: &Search) -> Result<(f64, f64)> {
    if model.measurement.dimensions() <= MOST_GRID_DIMENSIONS {
        return correction_by_rules(model, point, search);
    }
    // A site that is drawn after the others is narrower than its posterior, and needs closer nodes.
    let fineness = &mut model.measurement.integration.fineness;
    let coarse = std::mem::replace(fineness, fineness.finer());
    let found = correction_by_draws(model, point, search);
    model.measurement.integration.fineness = coarse;
    found
}

/// Makes an optimum's objective the true log-likelihood, as far as that can be found. The optimum may move on the way.
pub(super) fn settle(model: &mut Model, optimum: &mut Optimum, search: &Search) -> Result<Accuracy> {
    let quickest = model.measurement.integration;
    model.measurement.integration.tolerance = TOLERANCE;
    let is_exact = model.measurement.dependences.iter().all(|own| own.directed.len() < 2);
    let mut found = refine(model, optimum, search)?;
    if quickest.method == Method::Propagation && !is_exact {
        let (correction, error) = correction(model, &optimum.point, search)?;
        found = (found.0 + correction, found.1 + error);
        if model.measurement.allows_grid() && (is_worth_climbing(correction, model) || error > ORDERS_AGREE) {
            model.measurement.integration.method = Method::Grid;
            model.measurement.integration.fineness = quickest.fineness;
            polish(model, optimum, search)?;
            found = refine(model, optimum, search)?;
        }
    }
    if found.0.is_finite() {
        optimum.move_objective_to(found.0);
    }
    let error = Some(found.1).filter(|error| (error + found.0).is_finite());
    let doubt = match error {
        _ if has_lost_row(model, &optimum.point) => Some(
            "some row's answers are too unlikely for the factors to be integrated out, so the log-likelihood is too low"
                .into(),
        ),
        Some(error) => (error > LARGE_ERROR).then(|| format!("the log-likelihood may be off by about {error:.1}")),
        None => Some("the log-likelihood is an approximation whose error could not be found".into()),
    };
    Ok(Accuracy { error, doubt })
}

/// Whether propagation gave up on some row in every class.
fn has_lost_row(model: &Model, point: &[f64]) -> bool {
    let in_group = |(values, data): (&Values, &Data)| {
        let rows = model.measurement.posteriors(values, data).unwrap_or_default();
        (0..rows.rows()).any(|pattern| rows[(pattern, 0)] < 0.9 * LOST && data.weight(pattern) > 0.0)
    };
    model.measurement.integration.method == Method::Propagation
        && model.unpack(point).iter().zip(model.data.parts()).any(in_group)
}
