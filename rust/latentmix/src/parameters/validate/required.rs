//! Checks that the rows which a model needs are there, and that they belong together.

use super::fault;
use crate::error::ensure;
use crate::parameters::paths::{FactorSet, Paths};
use crate::parameters::{Block, ItemFamily, Key, ParameterTable};
use crate::{Names, Result};

/// Class membership is given by shares, by logits or by Dirichlet parameters.
pub fn check_membership(table: &ParameterTable) -> Result<()> {
    let has = |block: Block| !table.block(block).is_empty();
    let has_logits = has(Block::ClassIntercepts) || has(Block::ClassCoefficients);
    let has_grades = has(Block::Alpha) || has(Block::Alpha0);
    let ways = [has(Block::ClassProportions), has_logits, has_grades].into_iter().filter(|&has| has).count();
    ensure!(ways == 1, Model, "a table needs exactly one of class proportions, class intercepts and alpha");
    ensure!(!(has_grades && table.shape().is_generalized()), Model, "a GoM cannot have ordinal items or counts");
    ensure!(!(has_grades && has(Block::CategoryIntercepts)), Model, "a GoM's items cannot have log odds");
    if !has_logits {
        let block = if has_grades { Block::Alpha } else { Block::ClassProportions };
        return require(table, block, in_components(table, block));
    }
    let later_classes = |block: Block| in_components(table, block).filter(|key| key.class != Some(0));
    require(table, Block::ClassIntercepts, later_classes(Block::ClassIntercepts))?;
    let mut predictors: Vec<_> =
        table.block(Block::ClassCoefficients).iter().filter_map(|(key, _)| key.other).collect();
    predictors.sort_unstable();
    predictors.dedup();
    let coefficients = |key: Key| predictors.iter().map(move |&covariate| key.with(covariate));
    require(table, Block::ClassCoefficients, later_classes(Block::ClassCoefficients).flat_map(coefficients))
}

pub fn check_items(table: &ParameterTable) -> Result<()> {
    let shape = table.shape();
    check_nominal(table)?;
    require_by_category(table, Block::Thresholds, &|item| shape.thresholds(item))?;

    let plain = [Block::Means, Block::Variances, Block::Covariances];
    let conditional = [Block::Intercepts, Block::ResidualVariances, Block::ResidualCovariances];
    let has_predictors =
        shape.is_generalized() || !shape.factors.is_empty() || !table.block(Block::ItemCoefficients).is_empty();
    let (right, wrong, kind) =
        if has_predictors { (conditional, plain, "with") } else { (plain, conditional, "without") };
    if let Some(&(key, _)) = wrong.iter().find_map(|&block| table.block(block).first()) {
        return Err(fault(table, key, &format!("does not belong in a model {kind} factors or covariates of items")));
    }
    let needs_intercept = |&item: &usize| item >= shape.categories.len() || shape.family(item) == ItemFamily::Rsm;
    let items = |key: Key| (0..shape.items()).filter(needs_intercept).map(move |item| key.of_item(item));
    let is_normal = |key: &Key| key.item.is_some_and(|item| shape.family(item) == ItemFamily::Normal);
    require(table, right[0], in_components(table, right[0]).flat_map(items))?;
    require(table, right[1], in_components(table, right[1]).flat_map(items).filter(is_normal))
}

/// A nominal item has probabilities in every component, or log odds in every one. Only the latter allow it slopes and
/// associations.
fn check_nominal(table: &ParameterTable) -> Result<()> {
    let (shape, log_linear) = (table.shape(), table.log_linear_items());
    let has_log_odds = |item: usize| log_linear.binary_search(&item).is_ok();
    for &(key, _) in &table.rows()[table.span(Block::ItemProbabilities).start..table.log_linear_span().end] {
        let mut items = key.item.into_iter().chain(key.other.filter(|_| key.block == Block::Associations));
        if !items.all(|item| has_log_odds(item) == (key.block != Block::ItemProbabilities)) {
            return Err(fault(table, key, "mixes probabilities with log odds: an item has CategoryIntercepts or not"));
        }
    }
    let has_probabilities = |item: usize| shape.family(item) == ItemFamily::Nominal && !has_log_odds(item);
    let probabilities = |item: usize| if has_probabilities(item) { shape.categories[item] } else { 0 };
    require_by_category(table, Block::ItemProbabilities, &probabilities)?;
    let intercepts = |key: Key| {
        let of_item =
            move |&item: &usize| (1..shape.categories[item]).map(move |own| key.of_item(item).of_category(own));
        log_linear.iter().flat_map(of_item)
    };
    require(table, Block::CategoryIntercepts, in_components(table, Block::CategoryIntercepts).flat_map(intercepts))?;
    table.check_associated_sets(&Names::default())
}

/// Requires `count` rows of each categorical item in each component.
fn require_by_category(table: &ParameterTable, block: Block, count: &dyn Fn(usize) -> usize) -> Result<()> {
    let of_component = |key: Key| {
        let of_item = move |item: usize| (0..count(item)).map(move |own| key.of_item(item).with(own));
        (0..table.shape().categories.len()).flat_map(of_item)
    };
    require(table, block, in_components(table, block).flat_map(of_component))
}

/// A factor that has any row in a component has a mean and a variance there, and lies on no loop.
pub fn check_factors(table: &ParameterTable) -> Result<()> {
    let shape = table.shape();
    if shape.factors.is_empty() {
        return Ok(());
    }
    let mut present = vec![FactorSet::default(); shape.components()];
    let mut paths: Vec<_> = present.iter().map(|_| Paths::default()).collect();
    for &(key, _) in table.rows() {
        let Some(factor) = key.factor else { continue };
        let component = shape.component(&key);
        present[component].insert(factor);
        let Some(other) = key.other.filter(|_| key.block != Block::FactorCoefficients) else { continue };
        present[component].insert(other);
        if key.block != Block::FactorCovariances && !paths[component].add(other, factor) {
            return Err(fault(table, key, "closes a loop among the factors"));
        }
    }
    let factors = |key: Key| {
        let present = present[shape.component(&key)];
        (0..shape.factors.len())
            .filter(move |&factor| present.contains(factor))
            .map(move |factor| key.of_factor(factor))
    };
    require(table, Block::FactorMeans, in_components(table, Block::FactorMeans).flat_map(factors))?;
    require(table, Block::FactorVariances, in_components(table, Block::FactorVariances).flat_map(factors))
}

fn in_components(table: &ParameterTable, block: Block) -> impl Iterator<Item = Key> {
    let shape = table.shape();
    (0..shape.components()).map(move |own| block.in_class(own % shape.classes).in_group(own / shape.classes))
}

/// Finds the first of these keys that a block lacks. They are in the table's order.
fn require(table: &ParameterTable, block: Block, mut keys: impl Iterator<Item = Key>) -> Result<()> {
    let mut rows = table.block(block).iter().map(|&(key, _)| key);
    keys.find(|&key| !rows.any(|own| own == key)).map_or(Ok(()), |key| Err(fault(table, key, "is missing")))
}
