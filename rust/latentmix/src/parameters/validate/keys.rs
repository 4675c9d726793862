//! Checks the shape, and each row by itself.

use std::ops::Range;

use super::fault;
use crate::Result;
use crate::error::ensure;
use crate::parameters::paths::MAX_FACTORS;
use crate::parameters::{Block, ItemFamily, Key, ParameterTable, Shape};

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
    check_families(table.shape())?;
    let rows_each = categories.iter().map(|count| (count - 1).max(1)).fold(*continuous, usize::saturating_add);
    let fewest_rows = rows_each.saturating_mul(*groups).saturating_mul(*classes);
    ensure!(fewest_rows <= table.rows().len(), Model, "the table has too few rows for its items, classes and groups");
    Ok(())
}

fn check_families(shape: &Shape) -> Result<()> {
    if !shape.is_generalized() {
        return Ok(());
    }
    let items = shape.categories.len().saturating_add(shape.continuous);
    ensure!(shape.families.len() == items, Model, "a table needs one family for each item, or none");
    let is_plain = |family: &ItemFamily| matches!(family, ItemFamily::Nominal | ItemFamily::Normal);
    ensure!(!shape.families.iter().all(is_plain), Model, "a table of nominal and normal items lists no families");
    for (item, &family) in shape.families.iter().enumerate() {
        let suits = match shape.categories.get(item) {
            Some(&count) => family == ItemFamily::Nominal || (family.is_ordinal() && count > 1),
            None => matches!(family, ItemFamily::Normal | ItemFamily::Poisson),
        };
        ensure!(suits, Model, "item {} cannot be of the family {family:?}", item + 1);
    }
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
        if !suits_family(key, table.shape()) {
            return Err(fault(table, key, "does not suit the items' families"));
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
    let in_equations = Some(shape.first_in_equations()..shape.items());
    let (factors, covariates) = (Some(0..shape.factors.len()), Some(0..shape.covariates));
    let (item, factor, other) = match key.block {
        Block::ClassCoefficients => (None, None, covariates),
        Block::ItemProbabilities => {
            let categories = key.item.and_then(|item| shape.categories.get(item));
            (Some(categorical), None, categories.map(|&count| 0..count))
        }
        Block::Thresholds => {
            let categories = key.item.and_then(|item| shape.categories.get(item));
            (Some(categorical), None, categories.map(|&count| 0..count - 1))
        }
        Block::CategoryIntercepts => (Some(categorical), None, None),
        Block::CategoryCoefficients => (Some(categorical), None, covariates),
        Block::Associations => (Some(categorical), None, key.item.map(|item| 0..item)),
        Block::Intercepts => (in_equations, None, None),
        Block::Means | Block::Variances | Block::ResidualVariances => (continuous, None, None),
        Block::Covariances | Block::ResidualCovariances => {
            (continuous, None, key.item.map(|item| categorical.end..item))
        }
        Block::Loadings => (in_equations, factors, None),
        Block::FactorLoadings | Block::FactorRegressions => (None, factors.clone(), factors),
        Block::FactorCoefficients => (None, factors, covariates),
        Block::ItemCoefficients => (in_equations, None, covariates),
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
    key.group < shape.groups && indices.into_iter().all(is_within) && category_fits(key, shape)
}

/// Whether a key whose other indices fit has a category if it needs one. No first category has log odds.
fn category_fits(key: Key, shape: &Shape) -> bool {
    let is_later = |category: usize, item: usize| (1..shape.categories[item]).contains(&category);
    match (key.category, key.item, key.other) {
        (category, ..) if !Block::LOG_LINEAR.contains(&key.block) => category.is_none(),
        (Some(both), Some(item), Some(other)) if key.block == Block::Associations => {
            is_later(both / shape.categories[other], item) && is_later(both % shape.categories[other], other)
        }
        (Some(category), Some(item), _) => is_later(category, item),
        _ => false,
    }
}

/// Whether the item of a key that fits has such a parameter.
fn suits_family(key: Key, shape: &Shape) -> bool {
    let Some(family) = key.item.map(|item| shape.family(item)) else { return true };
    match key.block {
        Block::ItemProbabilities | Block::CategoryIntercepts | Block::CategoryCoefficients | Block::Associations => {
            family == ItemFamily::Nominal
        }
        Block::Thresholds => family.is_ordinal(),
        Block::ResidualVariances => family == ItemFamily::Normal,
        Block::Means | Block::Variances | Block::Covariances | Block::ResidualCovariances => !shape.is_generalized(),
        _ => family != ItemFamily::Nominal,
    }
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
