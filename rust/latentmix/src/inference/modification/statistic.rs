//! The score test of each candidate.

use std::cell::OnceCell;

use rustc_hash::FxHashMap;

use super::ModificationIndex;
use super::candidates::{Candidate, Direction, Unconstrained};
use super::edges::inside_rows;
use crate::models::scores::{score_covariance, score_products};
use crate::numeric::vector::inner;
use crate::numeric::{chi_square_p, pick};
use crate::{
    Block, Data, Error, Matrix, MixtureParameters, Names, Parameters, Responses, Result, Rows, Search, Shape, Weights,
};

/// The rows that are drawn from a model whose expected information has no closed form.
const SIMULATED_ROWS: usize = 20_000;
/// The length of the steps that turn a direction into coordinates, in standard units.
const STEP: f64 = 1e-5;
/// A direction is not identified if the model's own parameters leave it less than this share of its information.
const REDUNDANT: f64 = 1e-6;
/// The information on a log odds ratio is about the expected count of its rarest cell. Where that is below these, in
/// the data or in the simulated rows, χ² does not hold or the information is not known, and the cell is not tested.
const LEAST_COUNT: f64 = 0.5;
const LEAST_SIMULATED_COUNT: f64 = 5.0;

pub(super) struct Tester<'a> {
    fitted: &'a MixtureParameters,
    data: &'a Data,
    search: &'a Search,
    simulated: OnceCell<Data>,
}

/// The log-likelihood's derivatives along some directions, per unit of their rows.
struct Scores {
    gradient: Vec<f64>,
    /// The expected information.
    information: Matrix,
    /// With clusters: the gradient's covariance under the design.
    covariance: Option<Matrix>,
}

impl<'a> Tester<'a> {
    pub fn new(fitted: &'a MixtureParameters, data: &'a Data, search: &'a Search) -> Self {
        Self { fitted, data, search, simulated: OnceCell::new() }
    }

    /// The indices of the candidates that can be tested. `estimates` are the fitted ones in the candidates' blocks.
    pub fn test(&self, estimates: &MixtureParameters, model: Unconstrained) -> Result<Vec<ModificationIndex>> {
        let (shape, data, freed) = (estimates.shape(), self.data, &model.parameters);
        let mut candidates = by_statement(model.candidates, shape, data.names());
        // A parameter on its boundary cannot move to make room for another.
        let is_inside = inside_rows(estimates, freed, data)?;
        let is_infinite = |&row: &usize| !is_inside[row] && freed.slots().rows()[row].0.block.is_log_odds();
        candidates.iter_mut().for_each(|own| own.directions.retain(|direction| !direction.iter().all(is_infinite)));
        let free = model.free.iter().filter(|direction| direction.iter().all(|&row| is_inside[row]));
        let own: Vec<usize> = (0..free.clone().count()).collect();
        let directions: Vec<&Direction> = free.chain(candidates.iter().flat_map(|own| &own.directions)).collect();
        let scores = self.along(&directions, freed)?;

        let inverse =
            pseudo_inverse(&scores.information.pick(&own, &own), &diagonal(&scores.information, &own), 1e-10)?.0;
        let (mut next, mut indices) = (own.len(), Vec::new());
        for Candidate { key, constraint, group, class, directions } in candidates {
            let added: Vec<usize> = (next..next + directions.len()).collect();
            next += directions.len();
            let least = match key.block {
                Block::Associations => {
                    vec![LEAST_COUNT.max(LEAST_SIMULATED_COUNT * data.n() / SIMULATED_ROWS as f64); added.len()]
                }
                _ => diagonal(&scores.information, &added).iter().map(|own| REDUNDANT * own).collect(),
            };
            let (chisq, df, changes) = scores.test(&inverse, &added, &least)?;
            let chisq = if scores.covariance.is_some() { chisq } else { chisq / data.design_effect() };
            let Some(p) = chi_square_p(chisq, df as f64) else { continue };
            let (statement, expected_change) =
                (key.statement(shape, data.names()), (added.len() == 1).then(|| changes[0]));
            indices.push(ModificationIndex { key, statement, constraint, group, class, chisq, df, p, expected_change });
        }
        Ok(indices)
    }

    fn along(&self, directions: &[&Direction], freed: &MixtureParameters) -> Result<Scores> {
        let (data, control) = (self.data, &self.search.control);
        let (surface, moves) = freed.surface_with_moves(data, directions, STEP)?;
        let gradient = moves.apply(&surface.model.gradient(&surface.point));
        let all: Vec<usize> = (0..surface.point.len()).collect();
        let of_clusters = data.design().has_clusters().then(|| score_covariance(&[(&surface, &all)], data, control));
        let covariance = of_clusters.transpose()?.map(|covariance| moves.sandwich(&covariance));
        if let Some(information) = surface.model.expected_information(&surface.point) {
            return Ok(Scores { gradient, information: moves.sandwich(&information), covariance });
        }
        control.check()?;
        let simulated = self.simulated()?;
        let (surface, moves) = freed.surface_with_moves(simulated, directions, STEP)?;
        let products = score_products(&[(&surface, &all)], simulated, control)?;
        let information = moves.sandwich(&products).map(|_, _, product| product * data.n() / simulated.n());
        Ok(Scores { gradient, information, covariance })
    }

    fn simulated(&self) -> Result<&Data> {
        if let Some(simulated) = self.simulated.get() {
            return Ok(simulated);
        }
        let drawn = simulate(self.fitted, self.data, self.search.seed)?;
        Ok(self.simulated.get_or_init(|| drawn))
    }
}

impl Scores {
    /// The statistic of the `added` directions, its degrees of freedom, and their expected changes. `inverse` is that
    /// of the information on the model's own directions, which come first. A combination of the added ones counts only
    /// if it has the `least` information.
    fn test(&self, inverse: &Matrix, added: &[usize], least: &[f64]) -> Result<(f64, usize, Vec<f64>)> {
        let own: Vec<usize> = (0..inverse.rows()).collect();
        // Only the part of each score that the model's own parameters do not explain counts.
        let with_own = self.information.pick(added, &own);
        let regression = with_own.times(inverse);
        let mut residual = self.information.pick(added, added);
        residual.add_scaled(-1.0, &regression.times(&with_own.transpose()));
        let explained = regression.apply(&self.gradient[..own.len()]);
        let scores: Vec<f64> =
            pick(&self.gradient, added).iter().zip(explained).map(|(score, explained)| score - explained).collect();
        let (precision, df) = pseudo_inverse(&residual, least, 1.0)?;
        let changes = precision.apply(&scores);
        let Some(covariance) = self.covariance.as_ref().filter(|_| df > 0) else {
            return Ok((inner(&changes, &scores), df, changes));
        };

        // The generalised score test (Boos, 1992) sets the changes against their covariance under the design.
        let places = [own.as_slice(), added].concat();
        let to_scores = Matrix::from_fn(added.len(), places.len(), |row, place| match place.checked_sub(own.len()) {
            Some(other) => f64::from(other == row),
            None => -regression[(row, place)],
        });
        let variance = precision.times(&to_scores).sandwich(&covariance.pick(&places, &places));
        let (weights, rank) = pseudo_inverse(&variance, &diagonal(&variance, &Vec::from_iter(0..added.len())), 1e-9)?;
        // Too few clusters leave some combinations no variance, and then there is no test.
        Ok((inner(&weights.apply(&changes), &changes), if rank < df { 0 } else { df }, changes))
    }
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
