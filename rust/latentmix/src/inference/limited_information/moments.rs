//! The moments that are tested: the proportion in each category but an item's first, and then the mean product of
//! the codes of each two items.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::data::cells;
use crate::numeric::triangle;
use crate::numeric::vector::add_scaled;
use crate::{Control, Data, MISSING, Matrix, MixtureParameters, Result};

/// The patterns of gaps that are counted at once.
const BATCH: usize = 256;

/// Where each moment lies among them all.
pub(super) struct Moments {
    /// For each item, the places of its second and later categories.
    pub categories: Vec<Range<usize>>,
}

/// One group's moments, each over the rows that answered its items.
pub(super) struct Observed {
    pub means: Vec<f64>,
    /// Moments × moments: the number of rows that count in both.
    pub rows_with_both: Matrix,
}

impl Moments {
    pub fn new(categories: &[usize]) -> Self {
        let but_first: Vec<usize> = categories.iter().map(|count| count - 1).collect();
        Self { categories: cells(&but_first).collect() }
    }

    pub fn items(&self) -> usize {
        self.categories.len()
    }

    fn first_product(&self) -> usize {
        self.categories.last().map_or(0, |last| last.end)
    }

    pub fn count(&self) -> usize {
        self.first_product() + triangle(self.items()) - self.items()
    }

    /// The place of the product of two different items.
    pub fn product(&self, a: usize, b: usize) -> usize {
        self.first_product() + triangle(a.max(b) - 1) + a.min(b)
    }

    /// Each two items, in the order of their products.
    pub fn pairs(&self) -> impl Iterator<Item = (usize, usize)> + use<> {
        (0..self.items()).flat_map(|a| (0..a).map(move |b| (a, b)))
    }

    /// A value for each moment, from one for an item and its category, and one for two items.
    pub fn list(&self, of_category: impl Fn(usize, usize) -> f64, of_pair: impl Fn(usize, usize) -> f64) -> Vec<f64> {
        let mut values = Vec::with_capacity(self.count());
        for (item, places) in self.categories.iter().enumerate() {
            values.extend((1..=places.len()).map(|category| of_category(item, category)));
        }
        self.pairs().for_each(|(a, b)| values.push(of_pair(a, b)));
        values
    }

    /// Groups × moments: what a model expects.
    pub fn expected(&self, parameters: &MixtureParameters) -> Matrix {
        let (shape, shares) = (parameters.shape(), parameters.population.class_proportions.values());
        let mut expected = Matrix::zeros(shape.groups, self.count());
        for (component, margins) in parameters.margins().iter().enumerate() {
            let codes = margins.of_codes();
            let product = |a: usize, b: usize| codes.mean(a, 0) * codes.mean(b, 0) + codes.covariance((a, 0), (b, 0));
            let own = self.list(|item, category| margins.mean(item, category), product);
            add_scaled(expected.row_mut(component / shape.classes), shares[component], &own);
        }
        expected
    }

    pub fn observed(&self, data: &Data, control: &Control) -> Result<Observed> {
        let mut sums = vec![0.0; self.count()];
        let mut rows_by_gaps: FxHashMap<Vec<bool>, f64> = FxHashMap::default();
        for (pattern, &row) in data.patterns.iter().enumerate() {
            let (codes, weight) = (data.responses().codes(row), data.weight(pattern));
            let code = |item: usize| if codes[item] == MISSING { 0 } else { usize::from(codes[item]) };
            let own = self.list(|item, category| f64::from(code(item) == category), |a, b| (code(a) * code(b)) as f64);
            add_scaled(&mut sums, weight, &own);
            *rows_by_gaps.entry(codes.iter().map(|&code| code != MISSING).collect()).or_default() += weight;
        }

        let mut rows_with_both = Matrix::zeros(self.count(), self.count());
        for batch in rows_by_gaps.into_iter().collect::<Vec<_>>().chunks(BATCH) {
            control.check()?;
            let counted = |(is_answered, rows): &(Vec<bool>, f64)| {
                let of_pair = |a: usize, b: usize| rows.sqrt() * f64::from(is_answered[a] && is_answered[b]);
                self.list(|item, _| of_pair(item, item), of_pair)
            };
            rows_with_both.add_lower_cross(&batch.iter().map(counted).collect::<Vec<_>>().try_into()?);
        }
        let means = sums.iter().enumerate().map(|(moment, sum)| sum / rows_with_both[(moment, moment)]).collect();
        Ok(Observed { means, rows_with_both: rows_with_both.mirrored() })
    }
}
