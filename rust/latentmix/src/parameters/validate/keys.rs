//! Checks the shape, and each row by itself.

use std::ops::Range;

use super::fault;
use crate::Result;
use crate::error::ensure;
use crate::parameters::paths::MAX_FACTORS;
use crate::parameters::{Block, Key, ParameterTable, Shape};

/// The most columns of covariates that a table may count. No row need mention them, so the rows set no limit.
const MAX_COVARIATES: usize = 100_000;

pub fn check_shape(table: &ParameterTable) -> Result<()> {
    let Shape { groups, classes, categories, continuous, covariates, factors, .. } = table.shape();
    ensure!(*groups > 0 && *classes > 0, Model, "a table needs at least one group and one class");
    ensure!(!categories.is_empty() || *continuous > 0, Model, "a table needs at least one item");
    ensure!(!categories.contains(&0), Model, "a categorical item needs at least one category");
    ensure!(*covariates <= MAX_COVARIATES, Model, "a table may have at most {MAX_COVARIATES} covariates");
    ensure!(factors.len() <= MAX_FACTORS, Model, "a model may have at most {MAX_FACTORS} factors");
    let is_repeated = |(index, name)| factors[..index].contains(name);
    ensure!(!factors.iter().enumerate().any(is_repeated), Model, "two factors have the same name");
    let rows_each = categories.iter().fold(*continuous, |sum, &count| sum.saturating_add(count));
    let fewest_rows = rows_each.saturating_mul(*groups).saturating_mul(*classes);
    ensure!(fewest_rows <= table.rows().len(), Model, "the table has too few rows for its items, classes and groups");
    Ok(())
}

pub fn check_rows(table: &ParameterTable) -> Result<()> {
    let mut previous = None;
    for &(key, slot) in table.rows() {
        if key.block.is_derived() {
            return Err(fault(table, key, "is derived from others, and cannot stand in a table"));
        }
        if !fits(key, table.shape()) {
            return Err(fault(table, key, "lacks an index, has one too many, or has one out of range"));
        }
        if previous.replace(key) == Some(key) {
            return Err(fault(table, key, "occurs twice"));
        }
        if let Some(value) = slot.fixed().filter(|&value| !is_possible(key.block, value)) {
            return Err(fault(table, key, &format!("cannot be fixed at {value:?}")));
        }
    }
    Ok(())
}

/// Whether a key has just the indices of its block, each in range.
fn fits(key: Key, shape: &Shape) -> bool {
    let categorical = 0..shape.categories.len();
    let continuous = Some(categorical.end..categorical.end + shape.continuous);
    let (factors, covariates) = (Some(0..shape.factors.len()), Some(0..shape.covariates));
    let (item, factor, other) = match key.block {
        Block::ClassCoefficients => (None, None, covariates),
        Block::ItemProbabilities => {
            let categories = key.item.and_then(|item| shape.categories.get(item));
            (Some(categorical), None, categories.map(|&count| 0..count))
        }
        Block::Means | Block::Variances | Block::Intercepts | Block::ResidualVariances => (continuous, None, None),
        Block::Covariances | Block::ResidualCovariances => {
            (continuous, None, key.item.map(|item| categorical.end..item))
        }
        Block::Loadings => (continuous, factors, None),
        Block::FactorLoadings | Block::FactorRegressions => (None, factors.clone(), factors),
        Block::FactorCoefficients => (None, factors, covariates),
        Block::ItemCoefficients => (continuous, None, covariates),
        Block::FactorMeans | Block::FactorVariances => (None, factors, None),
        Block::FactorCovariances => (None, factors, key.factor.map(|factor| 0..factor)),
        _ => (None, None, None),
    };
    let class = match key.block {
        Block::Alpha0 => None,
        Block::ClassIntercepts | Block::ClassCoefficients => Some(1..shape.classes),
        _ => Some(0..shape.classes),
    };
    let is_within = |(index, range): (Option<usize>, Option<Range<usize>>)| match (index, range) {
        (Some(index), Some(range)) => range.contains(&index),
        (index, range) => index.is_none() && range.is_none(),
    };
    let indices = [(key.class, class), (key.item, item), (key.factor, factor), (key.other, other)];
    key.group < shape.groups && indices.into_iter().all(is_within)
}

fn is_possible(block: Block, value: f64) -> bool {
    value.is_finite()
        && match block {
            Block::ClassProportions | Block::ItemProbabilities => (0.0..=1.0).contains(&value),
            Block::Alpha | Block::Alpha0 => value > 0.0,
            Block::Variances | Block::ResidualVariances | Block::FactorVariances => value >= 0.0,
            _ => true,
        }
}
