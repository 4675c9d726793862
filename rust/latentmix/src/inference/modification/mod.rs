//! Modification indices: for each constraint, Rao's score test of what lifting it would gain.

mod associations;
mod candidates;
mod edges;
mod statistic;

#[cfg(test)]
mod tests;

use std::sync::Arc;

use candidates::Unconstrained;
use serde::{Deserialize, Serialize};
use statistic::Tester;

use crate::error::ensure;
use crate::models::information::MAX_PARAMETERS;
use crate::{Data, Key, MixtureParameters, Result, Search};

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
/// variance of zero has no index, and nor has a rating scale's threshold. Nominal items' associations have none where the
/// number of items times the square of the number of parameters is above ten million.
///
/// # Errors
/// [`Error::Model`](crate::Error::Model) if the constraints are too many, and [`Error::Data`](crate::Error::Data) if
/// the data are not of the model's variables.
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
    let with_direct_effects = || parameters.in_table(&Arc::new(parameters.slots().ready_for_direct_effects()));
    let estimates = if shape.covariates == 0 { parameters.clone() } else { with_direct_effects() };
    let tester = Tester::new(parameters, data, search);
    let mut indices = tester.test(&estimates, Unconstrained::new(&estimates))?;

    let rounds = associations::rounds(parameters.slots());
    let estimates = if rounds.is_empty() { estimates } else { with_direct_effects() };
    for pairs in rounds {
        indices.extend(tester.test(&estimates, Unconstrained::with_associations(&estimates, &pairs))?);
    }
    indices.iter_mut().for_each(|index| index.key = as_in_table(index.key, parameters));
    indices.sort_by(|a, b| b.chisq.total_cmp(&a.chisq));
    Ok(indices)
}

/// A continuous item's key under the name that its block has in the model's own table.
fn as_in_table(key: Key, parameters: &MixtureParameters) -> Key {
    let own = parameters.slots().item_blocks().into_iter().find(|block| block.given_covariates() == key.block);
    Key { block: own.unwrap_or(key.block), ..key }
}
