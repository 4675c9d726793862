//! Which items load on which factors, and whether that identifies a model.

use serde::{Deserialize, Serialize};

use crate::error::ensure;
use crate::numeric::random::{Purpose, normal, stream};
use crate::numeric::{argmax, lower, triangle};
use crate::{Data, Matrix, Result};

/// The most factors that a model may have.
pub const MAX_FACTORS: usize = 30;
/// The most items that a factor model may have.
pub const MAX_FACTOR_ITEMS: usize = 2000;

/// The items of each factor. An item may load on several factors, or on none.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LoadingPattern(pub Vec<Vec<usize>>);

/// Whether a factor's standardised loadings clearly point the negative way: five eighths of their total size or more.
/// A scale with as many items keyed each way is thus not turned round by chance.
pub(super) fn is_reversed(loadings: impl Iterator<Item = f64> + Clone) -> bool {
    loadings.clone().sum::<f64>() < -0.25 * loadings.map(f64::abs).sum::<f64>()
}

impl LoadingPattern {
    /// `factors` factors, each with the next `items` items.
    pub fn blocks(factors: usize, items: usize) -> Self {
        Self((0..factors).map(|factor| (factor * items..(factor + 1) * items).collect()).collect())
    }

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

    /// The places of the loadings that are not zero.
    pub(crate) fn of_nonzero(loadings: &Matrix) -> Self {
        Self(
            (0..loadings.columns())
                .map(|factor| (0..loadings.rows()).filter(|&item| loadings[(item, factor)] != 0.0).collect())
                .collect(),
        )
    }

    /// Each item's factors, rising.
    pub(crate) fn by_item(&self, items: usize) -> Vec<Vec<usize>> {
        let mut factors = vec![Vec::new(); items];
        for (factor, loading) in self.0.iter().enumerate() {
            loading.iter().for_each(|&item| factors[item].push(factor));
        }
        factors
    }

    pub(crate) fn check_items(data: &Data) -> Result<()> {
        ensure!(data.categories().is_empty(), Data, "factor models need continuous items");
        Ok(())
    }

    pub(crate) fn check_size(factors: usize, items: usize) -> Result<()> {
        ensure!(
            (1..=MAX_FACTORS).contains(&factors),
            Model,
            "a model must have 1 to {MAX_FACTORS} factors, not {factors}"
        );
        ensure!(items <= MAX_FACTOR_ITEMS, Model, "a factor model may have at most {MAX_FACTOR_ITEMS} items");
        Ok(())
    }

    /// Refuses a structure that does not identify a one-class model with correlated factors.
    pub fn check(&self, items: usize) -> Result<()> {
        let factors = self.0.len();
        Self::check_size(factors, items)?;
        for (factor, loading) in (1..).zip(&self.0) {
            ensure!(
                loading.iter().all(|&item| item < items),
                Model,
                "factor {factor} names an item beyond the data's {items}"
            );
            ensure!(
                lower(loading.len()).all(|(a, b)| a == b || loading[a] != loading[b]),
                Model,
                "factor {factor} names an item twice"
            );
            ensure!(
                loading.len() > 1,
                Model,
                "the structure is not identified: factor {factor} has under two items, so its variance cannot be told from a residual's"
            );
        }
        let by_item = self.by_item(items);
        let own = |factor: usize| self.0[factor].iter().filter(|&&item| by_item[item].len() == 1).count();
        let Some(poor) = (0..factors).find(|&factor| own(factor) < if factors == 1 { 3 } else { 2 }) else {
            return Ok(());
        };
        let (unknowns, known) =
            (self.0.iter().map(Vec::len).sum::<usize>() + triangle(factors - 1) + items, triangle(items));
        ensure!(
            unknowns <= known,
            Model,
            "the structure is not identified: it has {unknowns} parameters for {known} variances and covariances"
        );
        ensure!(
            unknowns <= 4000 && self.has_full_rank(items),
            Model,
            "the structure is not identified: factor {} has too few items of its own, so other loadings would fit exactly as well",
            poor + 1
        );
        Ok(())
    }

    /// Whether, at arbitrary values, every parameter moves the covariance matrix in a direction of its own.
    fn has_full_rank(&self, items: usize) -> bool {
        let (factors, stream) = (self.0.len(), &mut stream(0, Purpose::Start, 0));
        let loadings = Matrix::from_fn(items, factors, |item, factor| {
            if self.0[factor].contains(&item) { 1.0 + 0.5 * normal(stream) } else { 0.0 }
        });
        let root = Matrix::from_fn(factors, factors, |a, b| f64::from(a == b) + 0.4 * normal(stream));
        let mixed = loadings.times(&root.cross(&root));
        // Each derivative is ab′ + ba′, for a and b among the columns of [I, Λ, ΛΨ].
        let basis = Matrix::from_fn(items, items + 2 * factors, |item, column| match column.checked_sub(items) {
            None => f64::from(item == column),
            Some(factor) if factor < factors => loadings[(item, factor)],
            Some(factor) => mixed[(item, factor - factors)],
        });
        let mut pairs: Vec<(usize, usize)> = (0..items).map(|item| (item, item)).collect();
        pairs.extend(lower(factors).filter(|(a, b)| a != b).map(|(a, b)| (items + a, items + b)));
        for (factor, loading) in self.0.iter().enumerate() {
            pairs.extend(loading.iter().map(|&item| (item, items + factors + factor)));
        }
        let inner = basis.cross(&basis);
        let gram = Matrix::from_fn(pairs.len(), pairs.len(), |row, column| {
            let ((a, b), (c, d)) = (pairs[row], pairs[column]);
            inner[(a, c)] * inner[(b, d)] + inner[(a, d)] * inner[(b, c)]
        });
        gram.correlations()
            .cholesky()
            .is_some_and(|factor| (0..pairs.len()).all(|index| factor.0[(index, index)] > 1e-5))
    }
}
