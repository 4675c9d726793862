//! The rows that the syntax does not reach: class membership, and the nominal items' probabilities or intercepts.
//!
//! A new parameter takes the number of its first row as its id.

use super::grid::components;
use super::layout::Layout;
use crate::parameters::lookup::{Index, suggestion};
use crate::parameters::syntax::shown;
use crate::parameters::{Block, ItemFamily, Key, Mixture, ParameterId, Shape, Slot};
use crate::{Error, Names, Result};

/// The columns of covariates that predict class, rising.
pub fn class_predictors(mixture: &Mixture, layout: &Layout, names: &Names) -> Result<Vec<usize>> {
    let covariates = &names.covariates;
    let mut predicts = vec![mixture.class_covariates.is_none(); covariates.len()];
    if let Some(chosen) = &mixture.class_covariates {
        let index = Index::of(covariates);
        for name in chosen {
            let first = index.find(name).ok_or_else(|| {
                let nearest = suggestion(name, index.names.iter().copied());
                Error::Model(format!("there is no covariate {} to predict class{nearest}", shown(name)))
            })?;
            for (predicts, own) in predicts.iter_mut().zip(covariates) {
                *predicts |= *own == covariates[first];
            }
        }
    } else {
        let blocks = [Block::FactorCoefficients, Block::ItemCoefficients, Block::CategoryCoefficients];
        for (_, slope) in blocks.into_iter().flat_map(|block| layout.block(block)) {
            predicts[slope.second] = false;
        }
    }
    Ok((0..covariates.len()).filter(|&column| predicts[column]).collect())
}

/// Adds the class shares, or the logits where covariates predict class.
pub fn push_membership(rows: &mut Vec<(Key, Slot)>, shape: &Shape, predictors: &[usize]) {
    if shape.classes == 1 {
        let whole = |group| (Block::ClassProportions.in_class(0).in_group(group), Slot::Fixed(1.0));
        rows.extend((0..shape.groups).map(whole));
        return;
    }
    let mut push_free = |key: Key| rows.push((key, Slot::Free(ParameterId(rows.len()))));
    if predictors.is_empty() {
        for (group, class) in components(shape) {
            push_free(Block::ClassProportions.in_class(class).in_group(group));
        }
        return;
    }
    let later_classes = || components(shape).filter(|&(_, class)| class > 0);
    for (group, class) in later_classes() {
        push_free(Block::ClassIntercepts.in_class(class).in_group(group));
    }
    for (group, class) in later_classes() {
        for &covariate in predictors {
            push_free(Block::ClassCoefficients.in_class(class).in_group(group).with(covariate));
        }
    }
}

/// Adds the probability of every nominal item's every category, which each class has for itself. An item that the
/// structure names has their log odds instead.
pub fn push_nominal(rows: &mut Vec<(Key, Slot)>, layout: &Layout, differs_by_group: impl Fn(usize) -> bool) {
    let shape = layout.shape;
    let mut has_log_odds = vec![false; shape.categories.len()];
    layout.mentions.iter().flat_map(|own| own.target.nominal_items()).for_each(|item| has_log_odds[item] = true);
    let count = shape.nominal_categories().iter().sum::<usize>() - has_log_odds.iter().filter(|&&has| has).count();
    for (group, class) in components(shape) {
        for item in (0..shape.categories.len()).filter(|&item| shape.family(item) == ItemFamily::Nominal) {
            let key = |block: Block| block.in_class(class).in_group(group).of_item(item);
            // A shared row takes the id of the same row in the first group.
            let distance = if differs_by_group(item) { 0 } else { group * shape.classes * count };
            for category in usize::from(has_log_odds[item])..shape.categories[item] {
                let key = if has_log_odds[item] {
                    key(Block::CategoryIntercepts).of_category(category)
                } else {
                    key(Block::ItemProbabilities).with(category)
                };
                rows.push((key, Slot::Free(ParameterId(rows.len() - distance))));
            }
        }
    }
}
