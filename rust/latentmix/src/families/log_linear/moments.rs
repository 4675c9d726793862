//! What one class implies for its log-linear items, singly and in pairs, over some rows' covariates.

use super::LogLinear;
use crate::Matrix;
use crate::numeric::vector::add_scaled;

/// The moments of an indicator for each category of each log-linear item.
pub(crate) struct IndicatorMoments {
    /// Each item, with the place of its first indicator.
    places: Vec<(usize, usize)>,
    means: Vec<f64>,
    products: Matrix,
}

impl LogLinear {
    /// One class's moments over rows that have these covariates and weights.
    pub fn moments<'x>(&self, class: usize, rows: impl Iterator<Item = (&'x [f64], f64)>) -> IndicatorMoments {
        let (mut places, mut count) = (Vec::new(), 0);
        for (&item, cells) in self.sets.iter().flat_map(|set| set.items.iter().zip(&set.cells)) {
            places.push((item, count));
            count += cells.len();
        }
        let logits: Vec<Matrix> = self.sets.iter().map(|set| set.logits(self.values.row(class))).collect();
        let (mut sums, mut products, mut total) = (vec![0.0; count], Matrix::zeros(count, count), f64::MIN_POSITIVE);
        for (covariates, weight) in rows {
            let (mut means, mut set_places) = (vec![0.0; count], places.as_slice());
            for (set, logits) in self.sets.iter().zip(&logits) {
                let own;
                (own, set_places) = set_places.split_at(set.items.len());
                for (pattern, probability) in set.patterns.iter().zip(set.probabilities(logits, |x| covariates[x])) {
                    let indicators =
                        own.iter().zip(&pattern.codes).map(|((_, first), &code)| first + usize::from(code));
                    for a in indicators.clone() {
                        means[a] += probability;
                        indicators.clone().for_each(|b| products[(a, b)] += weight * probability);
                    }
                }
                // Given the covariates, this set is independent of those before it.
                let (first, end) = (own[0].1, set_places.first().map_or(count, |&(_, first)| first));
                for a in first..end {
                    add_scaled(&mut products.row_mut(a)[..first], weight * means[a], &means[..first]);
                }
            }
            add_scaled(&mut sums, weight, &means);
            total += weight;
        }
        IndicatorMoments {
            places,
            means: sums.iter().map(|sum| sum / total).collect(),
            products: products.mirrored().map(|_, _, sum| sum / total),
        }
    }
}

impl IndicatorMoments {
    fn place(&self, (item, category): (usize, usize)) -> Option<usize> {
        self.places.iter().find(|&&(own, _)| own == item).map(|(_, first)| first + category)
    }

    /// The probability of an item's category, if the item is among these.
    pub fn mean(&self, answer: (usize, usize)) -> Option<f64> {
        Some(self.means[self.place(answer)?])
    }

    /// The covariance of two different items' categories, if both are among these.
    pub fn covariance(&self, a: (usize, usize), b: (usize, usize)) -> Option<f64> {
        let (a, b) = (self.place(a)?, self.place(b)?);
        Some(self.products[(a, b)] - self.means[a] * self.means[b])
    }
}
