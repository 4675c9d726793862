//! Which items load on which factors.

use serde::{Deserialize, Serialize};

use crate::numeric::argmax;
use crate::numeric::vector::inner;
use crate::{Block, Matrix, ParameterTable};

/// The most items that a factor model may have.
pub const MAX_FACTOR_ITEMS: usize = 2000;

/// The items of each factor. An item may load on several factors, or on none.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LoadingPattern(pub Vec<Vec<usize>>);

/// Whether a factor's standardised loadings clearly point the negative way: five eighths of their total size or more.
/// A scale with as many items keyed each way is thus not turned round by chance.
pub(crate) fn is_reversed(loadings: impl Iterator<Item = f64> + Clone) -> bool {
    loadings.clone().sum::<f64>() < -0.25 * loadings.map(f64::abs).sum::<f64>()
}

/// Rough standardised loadings of variables with these correlations on one factor: the first principal axis, with
/// each variable's largest correlation as its communality.
pub(crate) fn first_axis(correlations: &Matrix) -> Vec<f64> {
    let count = correlations.rows();
    let largest =
        |a: usize| (0..count).filter(|&b| b != a).fold(0.05, |top: f64, b| top.max(correlations[(a, b)].abs()));
    let reduced = correlations.map(|a, b, value| if a == b { largest(a) } else { value });
    let mut vector = reduced.row(argmax((0..count).map(|a| inner(reduced.row(a), reduced.row(a))))).to_vec();
    for _ in 0..8 {
        let image = reduced.apply(&vector);
        let length = inner(&image, &vector).abs().sqrt();
        vector = image.iter().map(|value| value / length).collect();
    }
    vector.into_iter().map(|value| value.abs().clamp(0.05, 0.95).copysign(value)).collect()
}

impl ParameterTable {
    /// Which continuous items load on which factors, in any component.
    pub(crate) fn loading_pattern(&self) -> LoadingPattern {
        let (first, mut factors) = (self.shape().categories.len(), vec![Vec::new(); self.shape().factors.len()]);
        for (key, _) in self.block(Block::Loadings) {
            factors[key.factor.unwrap_or_default()].push(key.item.unwrap_or(first) - first);
        }
        for items in &mut factors {
            items.sort_unstable();
            items.dedup();
        }
        LoadingPattern(factors)
    }
}

impl LoadingPattern {
    /// Gives each item to the factor of its largest absolute loading. A factor with under two items is dropped,
    /// and its item moves to its next best. Factors are ordered by their first items, and each is then led by a
    /// sound marker.
    pub fn from_loadings(loadings: &Matrix) -> Self {
        let mut kept: Vec<usize> = (0..loadings.columns()).collect();
        while !kept.is_empty() {
            let mut factors = vec![Vec::new(); kept.len()];
            for item in 0..loadings.rows() {
                factors[argmax(kept.iter().map(|&factor| loadings[(item, factor)].abs()))].push(item);
            }
            // The weakest goes first, since its item may complete another.
            let strength =
                |index: usize| factors[index].iter().map(|&item| loadings[(item, kept[index])].abs()).sum::<f64>();
            let weakest = (0..kept.len())
                .filter(|&index| factors[index].len() < 2)
                .min_by(|&a, &b| strength(a).total_cmp(&strength(b)));
            let Some(weakest) = weakest else {
                factors.sort();
                return Self(factors).with_sound_markers(loadings);
            };
            kept.remove(weakest);
        }
        Self(Vec::new())
    }

    /// The same structure, with each factor led by its first item that is neither weak nor keyed against most of the
    /// others, by these standardised `loadings`. A marker sets its factor's unit and direction.
    pub fn with_sound_markers(mut self, loadings: &Matrix) -> Self {
        for items in self.0.iter_mut().filter(|items| !items.is_empty()) {
            let size = |column: usize| items.iter().map(|&item| loadings[(item, column)].abs()).sum::<f64>();
            let column = argmax((0..loadings.columns()).map(size));
            let own: Vec<f64> = items.iter().map(|&item| loadings[(item, column)]).collect();
            let largest = own.iter().fold(0.0, |top: f64, loading| top.max(loading.abs()));
            let is_sound = |marker: &f64| {
                marker.abs() >= 0.5 * largest && !is_reversed(own.iter().map(|loading| loading * marker.signum()))
            };
            items[..=own.iter().position(is_sound).unwrap_or(0)].rotate_right(1);
        }
        self
    }

    /// Each item's factors, rising.
    pub(crate) fn by_item(&self, items: usize) -> Vec<Vec<usize>> {
        let mut factors = vec![Vec::new(); items];
        for (factor, loading) in self.0.iter().enumerate() {
            loading.iter().for_each(|&item| factors[item].push(factor));
        }
        factors
    }

    /// Whether each factor has two items that load on no other, or three if it is alone. That identifies a model whose
    /// factors correlate and whose residuals do not.
    pub(crate) fn meets_two_indicator_rule(&self, items: usize) -> bool {
        let by_item = self.by_item(items);
        let needed = if self.0.len() == 1 { 3 } else { 2 };
        self.0.iter().all(|own| own.iter().filter(|&&item| by_item[item].len() == 1).count() >= needed)
    }
}
