//! How many times the design inflates sampling variances, on average.

use super::Design;
use crate::data::MISSING;
use crate::numeric::vector::add_scaled;
use crate::numeric::{Matrix, lower, triangle};

/// The most items whose moments are averaged over. Of more, this many are taken at even steps.
const MOST_ITEMS: usize = 24;
/// In standard units, a variance below this is none.
const NO_VARIANCE: f64 = 1e-9;

impl Design<'_> {
    /// Kish's design effect of the sampling weights, n Σw² / (Σw)²; 1 with any other weights.
    pub fn weighting_effect(self) -> f64 {
        if !self.has_sampling_weights() || self.data.n() == 0.0 {
            return 1.0;
        }
        self.data.used_rows().map(|(.., weight)| weight * weight).sum::<f64>() / self.data.n()
    }

    /// The mean design effect. It belongs to the data, so every model of them is measured with the same one.
    ///
    /// Without clusters it is [Kish's](Self::weighting_effect). With clusters it is that of the saturated model of
    /// the items' means and covariances, but no less than Kish's: the mean, over those moments, of a moment's
    /// sandwich variance under the design over its variance in a simple random sample of as many rows.
    pub fn effect(self) -> f64 {
        if !self.has_clusters() || self.data.n() == 0.0 {
            return self.weighting_effect();
        }
        *self
            .data
            .summaries
            .design_effect
            .get_or_init(|| self.effect_on_moments().unwrap_or(1.0).max(self.weighting_effect()))
    }

    /// The items are first made uncorrelated, or else what they share would be counted once for every moment.
    fn effect_on_moments(self) -> Option<f64> {
        let scores = self.uncorrelated(&self.standard_scores())?;
        let len = scores.columns() + triangle(scores.columns());
        let moments = |row: usize| {
            let own = scores.row(row);
            let mut moments = Vec::with_capacity(len);
            moments.extend_from_slice(own);
            (0..own.len()).for_each(|item| moments.extend(own[..=item].iter().map(|other| own[item] * other)));
            moments
        };
        let (means, variances) = self.means_and_variances(len, moments);
        let covariance = self.covariance_of_totals(len, |row| {
            let mut deviations = moments(row);
            add_scaled(&mut deviations, -1.0, &means);
            deviations
        });
        let varying = (0..len).filter(|&moment| variances[moment] > NO_VARIANCE);
        let effects: Vec<f64> = varying.map(|at| covariance[(at, at)] / (self.data.n() * variances[at])).collect();
        (!effects.is_empty()).then(|| effects.iter().sum::<f64>() / effects.len() as f64)
    }

    /// Input rows × items, in standard units. A categorical answer counts as its code, and a missing one as the mean.
    fn standard_scores(self) -> Matrix {
        let (responses, categorical) = (self.data.responses(), self.data.categories().len());
        let items = categorical + self.data.scales.len();
        let taken = items.min(MOST_ITEMS);
        let answers = Matrix::from_fn(responses.rows(), taken, |row, column| {
            let item = column * items / taken;
            match item.checked_sub(categorical) {
                Some(item) => self.data.scales[item].apply(responses.values[(row, item)]),
                None if responses.codes(row)[item] == MISSING => f64::NAN,
                None => f64::from(responses.codes(row)[item]),
            }
        });
        let (means, variances) = self.means_and_variances(taken, |row| answers.row(row).to_vec());
        answers.map(|_, item, answer| {
            let is_known = !answer.is_nan() && variances[item] > NO_VARIANCE;
            if is_known { (answer - means[item]) / variances[item].sqrt() } else { 0.0 }
        })
    }

    /// The scores times the symmetric inverse root of their covariances, which treats all items alike.
    fn uncorrelated(self, scores: &Matrix) -> Option<Matrix> {
        let mut covariances = Matrix::zeros(scores.columns(), scores.columns());
        for (row, weight) in self.data.counted_rows() {
            let (own, share) = (scores.row(row), weight / self.data.n());
            lower(own.len()).for_each(|(a, b)| covariances[(a, b)] += share * own[a] * own[b]);
        }
        let (variances, axes) = covariances.mirrored().eigen()?;
        let shrunk =
            axes.map(|_, axis, value| if variances[axis] > NO_VARIANCE { value / variances[axis].sqrt() } else { 0.0 });
        Some(scores.times(&shrunk.times(&axes.transpose())))
    }

    /// The weighted means and variances of `len` numbers that each row gives, apart from any that are NaN.
    fn means_and_variances(self, len: usize, numbers: impl Fn(usize) -> Vec<f64>) -> (Vec<f64>, Vec<f64>) {
        let (mut totals, mut sums, mut squares) = (vec![1e-300; len], vec![0.0; len], vec![0.0; len]);
        for (row, weight) in self.data.counted_rows() {
            for (((total, sum), square), number) in totals.iter_mut().zip(&mut sums).zip(&mut squares).zip(numbers(row))
            {
                let (weight, number) = if number.is_nan() { (0.0, 0.0) } else { (weight, number) };
                *total += weight;
                *sum += weight * number;
                *square += weight * number * number;
            }
        }
        let moments = |index: usize| {
            let mean = sums[index] / totals[index];
            (mean, squares[index] / totals[index] - mean * mean)
        };
        (0..len).map(moments).unzip()
    }
}
