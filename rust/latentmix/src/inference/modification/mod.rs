//! Modification indices: for each constraint, Rao's score test of what lifting it would gain.

mod candidates;

#[cfg(test)]
mod tests;

use std::sync::Arc;

use candidates::{Candidate, Direction, Unconstrained};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use crate::error::ensure;
use crate::models::information::MAX_PARAMETERS;
use crate::models::scores::{score_covariance, score_products};
use crate::numeric::vector::inner;
use crate::numeric::{chi_square_p, pick};
use crate::{
    Block, Data, Error, Key, Matrix, MixtureParameters, Names, Parameter, Parameters, Responses, Result, Rows, Search,
    Shape, Surface, Weights,
};

/// The rows that are drawn from a model whose expected information has no closed form.
const SIMULATED_ROWS: usize = 20_000;
/// The length of the steps that turn a direction into coordinates, in standard units.
const STEP: f64 = 1e-5;
/// A direction is not identified if the model's own parameters leave it less than this share of its information.
const REDUNDANT: f64 = 1e-6;

/// A kind of constraint.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Constraint {
    /// The parameter is fixed, or has no row and so is zero.
    Fixed,
    /// The classes share it.
    EqualInClasses,
    /// The groups share it.
    EqualInGroups,
    /// It has the same label as another.
    Label,
}

/// What lifting one constraint is expected to gain.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ModificationIndex {
    /// The parameter, in the first class and group concerned.
    pub key: Key,
    /// The parameter in lavaan's syntax.
    pub statement: String,
    /// What holds it.
    pub constraint: Constraint,
    /// The one group concerned, unless all are.
    pub group: Option<usize>,
    /// The one class concerned, unless all are.
    pub class: Option<usize>,
    /// The expected fall in −2 log-likelihood. Under sampling weights it is divided by the design effect, and with
    /// clusters it is the generalised score statistic, which takes the scores' covariance from the design.
    pub chisq: f64,
    /// The number of parameters that would be added.
    pub df: usize,
    /// The p-value.
    pub p: f64,
    /// With one degree of freedom: the parameter's expected change; for an equality, how far the later class, group or
    /// parameter would lie above the earlier.
    pub expected_change: Option<f64>,
}

/// The index of every constraint that could be lifted without losing identification, largest first.
///
/// The information is the expected one. Beyond one class of continuous items, it is estimated from rows drawn from the
/// model with the search's seed, which makes an index uncertain by a few percent. With ordinal items or counts, a factor
/// variance of zero has no index, and nor has a rating scale's threshold.
///
/// # Errors
/// [`Error::Model`] if the constraints are too many, and [`Error::Data`] if the data are not of the model's variables.
pub fn modification_indices(
    parameters: &MixtureParameters,
    data: &Data,
    search: &Search,
) -> Result<Vec<ModificationIndex>> {
    let shape = parameters.shape();
    let covariances = if shape.is_generalized() { 0 } else { shape.continuous * (shape.continuous / 2) };
    let loadings = (shape.items() - shape.first_in_equations()) * shape.factors.len();
    let cells = shape.categories.iter().sum::<usize>();
    let slopes =
        shape.covariates * (shape.items() + shape.nominal_categories().iter().map(|count| count - 2).sum::<usize>());
    let per_component = covariances + loadings + cells + slopes;
    ensure!(
        shape.components() * per_component <= MAX_PARAMETERS,
        Model,
        "modification indices are limited to about {MAX_PARAMETERS} possible parameters over all classes and groups"
    );
    let estimates = match shape.covariates {
        0 => parameters.clone(),
        _ => parameters.in_table(&Arc::new(parameters.slots().ready_for_direct_effects())),
    };
    let Unconstrained { parameters: freed, free, candidates } = Unconstrained::new(&estimates);
    let mut candidates = by_statement(candidates, shape, data.names());
    // A parameter on its boundary cannot move to make room for another.
    let is_inside = inside_rows(&estimates, &freed, data)?;
    let is_infinite = |&row: &usize| !is_inside[row] && freed.slots().rows()[row].0.block.is_log_odds();
    candidates.iter_mut().for_each(|own| own.directions.retain(|direction| !direction.iter().all(is_infinite)));
    let free: Vec<&Direction> = free.iter().filter(|direction| direction.iter().all(|&row| is_inside[row])).collect();
    let directions: Vec<&Direction> =
        free.iter().copied().chain(candidates.iter().flat_map(|own| &own.directions)).collect();
    let Scores { gradient, information, covariance } = along(&directions, &freed, parameters, data, search)?;

    let own: Vec<usize> = (0..free.len()).collect();
    let inverse = pseudo_inverse(&information.pick(&own, &own), &diagonal(&information, &own), 1e-10)?.0;
    let mut next = free.len();
    let mut indices = Vec::new();
    for Candidate { key, constraint, group, class, directions } in &candidates {
        let added: Vec<usize> = (next..next + directions.len()).collect();
        next += directions.len();
        // Only the part of each score that the model's own parameters do not explain counts.
        let with_own = information.pick(&added, &own);
        let regression = with_own.times(&inverse);
        let mut residual = information.pick(&added, &added);
        residual.add_scaled(-1.0, &regression.times(&with_own.transpose()));
        let explained = regression.apply(&gradient[..free.len()]);
        let scores: Vec<f64> =
            pick(&gradient, &added).iter().zip(explained).map(|(score, explained)| score - explained).collect();

        let (precision, df) = pseudo_inverse(&residual, &diagonal(&information, &added), REDUNDANT)?;
        let changes = precision.apply(&scores);
        let (chisq, df) = match &covariance {
            Some(covariance) => under_design(&scores, &regression, covariance, &[own.as_slice(), &added].concat(), df)?,
            None => (inner(&changes, &scores) / data.design_effect(), df),
        };
        let Some(p) = chi_square_p(chisq, df as f64) else { continue };
        indices.push(ModificationIndex {
            statement: key.statement(shape, data.names()),
            expected_change: (added.len() == 1).then(|| changes[0]),
            key: as_in_table(*key, parameters),
            constraint: *constraint,
            group: *group,
            class: *class,
            chisq,
            df,
            p,
        });
    }
    indices.sort_by(|a, b| b.chisq.total_cmp(&a.chisq));
    Ok(indices)
}

/// Joins the candidates that one statement would free together: those of an item's categories, or of a covariate's.
fn by_statement(candidates: Vec<Candidate>, shape: &Shape, names: &Names) -> Vec<Candidate> {
    let (mut joined, mut places): (Vec<Candidate>, _) = (Vec::new(), FxHashMap::default());
    for own in candidates {
        let statement = (own.key.statement(shape, names), own.key.group, own.constraint, own.group, own.class);
        let place = *places.entry(statement).or_insert(joined.len());
        match joined.get_mut(place) {
            Some(earlier) => earlier.directions.extend(own.directions),
            None => joined.push(own),
        }
    }
    joined
}

/// A continuous item's key under the name that its block has in the model's own table.
fn as_in_table(key: Key, parameters: &MixtureParameters) -> Key {
    let own = parameters.slots().item_blocks().into_iter().find(|block| block.given_covariates() == key.block);
    Key { block: own.unwrap_or(key.block), ..key }
}

/// The generalised score statistic (Boos, 1992), and its degrees of freedom. `scores` are what the `regression` on the
/// model's own scores leaves of some added ones, and `places` are those of the own and the added in the `covariance`.
fn under_design(
    scores: &[f64],
    regression: &Matrix,
    covariance: &Matrix,
    places: &[usize],
    identified: usize,
) -> Result<(f64, usize)> {
    let own = regression.columns();
    let combination = Matrix::from_fn(scores.len(), places.len(), |added, place| match place.checked_sub(own) {
        Some(other) => f64::from(other == added),
        None => -regression[(added, place)],
    });
    let variance = combination.sandwich(&covariance.pick(places, places));
    let (precision, df) = pseudo_inverse(&variance, &diagonal(covariance, &places[own..]), REDUNDANT)?;
    // Too few clusters leave some directions no variance, and then there is no test.
    Ok((inner(&precision.apply(scores), scores), if df < identified { 0 } else { identified }))
}

/// The log odds that are on their way to infinity.
fn infinite_rows(Surface { model, point }: &Surface) -> FxHashSet<Key> {
    let mut keys = FxHashSet::default();
    for direction in model.separation(point).directions {
        // A direction has small parts along the finite parameters too.
        let far = |(at, step): (&f64, f64)| if step.abs() > 0.05 { at + step } else { *at };
        let moved = model.table(&point.iter().zip(direction).map(far).collect::<Vec<_>>());
        let changed = moved.into_iter().zip(model.table(point)).filter(|(after, before)| after.value != before.value);
        keys.extend(changed.map(|(row, _)| row.key).filter(|key| key.block.is_log_odds()));
    }
    keys
}

/// For each row of the `freed` table, whether the estimate lies inside its range.
fn inside_rows(parameters: &MixtureParameters, freed: &MixtureParameters, data: &Data) -> Result<Vec<bool>> {
    let (surface, rows) = (parameters.surface(data)?, freed.table());
    let rows: Vec<_> = rows.into_iter().filter(|row| row.slot.is_some()).collect();
    let infinite = infinite_rows(&surface);
    let is_zero = |&Parameter { key, value, .. }: &Parameter| match key.block {
        Block::ItemProbabilities => value < crate::estimate::simplex::BOUNDARY,
        Block::CategoryCoefficients => infinite.contains(&Key { block: Block::CategoryIntercepts, other: None, ..key }),
        _ => false,
    };
    Ok(rows
        .iter()
        .zip(surface.model.at_edge(&surface.point, &rows))
        .map(|(row, at_edge)| !at_edge && !is_zero(row) && !infinite.contains(&row.key))
        .collect())
}

/// The log-likelihood's derivatives along some directions, per unit of their rows.
struct Scores {
    gradient: Vec<f64>,
    /// The expected information.
    information: Matrix,
    /// With clusters: the gradient's covariance under the design.
    covariance: Option<Matrix>,
}

fn along(
    directions: &[&Direction],
    freed: &MixtureParameters,
    fitted: &MixtureParameters,
    data: &Data,
    search: &Search,
) -> Result<Scores> {
    let (surface, moves) = freed.surface_with_moves(data, directions, STEP)?;
    let gradient = moves.apply(&surface.model.gradient(&surface.point));
    let all: Vec<usize> = (0..surface.point.len()).collect();
    let of_clusters =
        data.design().has_clusters().then(|| score_covariance(&[(&surface, &all)], data, &search.control));
    let covariance = of_clusters.transpose()?.map(|covariance| moves.sandwich(&covariance));
    if let Some(information) = surface.model.expected_information(&surface.point) {
        return Ok(Scores { gradient, information: moves.sandwich(&information), covariance });
    }
    search.control.check()?;
    let simulated = simulate(fitted, data, search.seed)?;
    let (surface, moves) = freed.surface_with_moves(&simulated, directions, STEP)?;
    let products = score_products(&[(&surface, &all)], &simulated, &search.control)?;
    let information = moves.sandwich(&products).map(|_, _, product| product * data.n() / simulated.n());
    Ok(Scores { gradient, information, covariance })
}

/// Rows from the model, with the covariates, groups and gaps of rows taken from the data in proportion to their weight.
fn simulate(parameters: &MixtureParameters, data: &Data, seed: u64) -> Result<Data> {
    let (mut rows, mut total) = (Vec::with_capacity(SIMULATED_ROWS), 0.5);
    for (row, _, weight) in data.used_rows() {
        total += weight / data.n() * SIMULATED_ROWS as f64;
        rows.resize(total as usize, row);
    }
    let template = Responses { weights: Weights::Equal, ..data.responses().pick(&rows) };
    data.with_rows(parameters.sample(Rows::Like(&template), seed)?.responses)
}

fn diagonal(matrix: &Matrix, places: &[usize]) -> Vec<f64> {
    places.iter().map(|&place| matrix[(place, place)]).collect()
}

/// A symmetric matrix's inverse and rank, within the directions in which it has at least a share `least` of `sizes`.
fn pseudo_inverse(matrix: &Matrix, sizes: &[f64], least: f64) -> Result<(Matrix, usize)> {
    if sizes.is_empty() {
        return Ok((Matrix::default(), 0));
    }
    let unit = |a: usize| if sizes[a] > 0.0 { sizes[a].sqrt().recip() } else { 0.0 };
    let eigen = matrix.map(|a, b, value| value * unit(a) * unit(b)).eigen();
    let (values, vectors) = eigen.ok_or_else(|| Error::Estimation("the information matrix is not finite".into()))?;
    let rank = values.partition_point(|&value| value > least);
    let root =
        Matrix::from_fn(rank, sizes.len(), |direction, a| vectors[(a, direction)] * unit(a) / values[direction].sqrt());
    Ok((root.cross(&root), rank))
}
