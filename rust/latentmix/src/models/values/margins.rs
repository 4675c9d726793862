//! What a component implies for one item, or for two, over its factors and its group's covariates.
//!
//! Each item's z is then normal, if the covariates are. Its category probabilities, or its mean, are functions of that
//! z, and are held as Hermite series.

use super::{Answers, MixtureParameters};
use crate::Matrix;
use crate::latent::Equations;
use crate::numeric::hermite::{self, HermiteRule};

/// One component's items. An item's *outcomes* are an indicator for each of its categories, or else its one number.
pub(crate) struct Margins {
    /// For each item: outcomes × terms.
    series: Vec<Matrix>,
    /// The first item that has a z, and the correlations of its z and those after it.
    first: usize,
    correlations: Matrix,
    /// The covariances of those items' residuals.
    residuals: Matrix,
}

impl MixtureParameters {
    /// Those of each component.
    pub(crate) fn margins(&self) -> Vec<Margins> {
        self.equations().into_iter().enumerate().map(|(component, own)| self.margins_of(component, own)).collect()
    }

    fn margins_of(&self, component: usize, equations: Equations) -> Margins {
        let (first, terms) = (self.shape().first_in_equations(), equations.item_means());
        let means = self.at_covariate_means(component, &terms);
        let mut covariances = equations.loadings.sandwich(&equations.factor_covariances());
        if let Some(explained) = self.explained_by_covariates(component, &terms) {
            covariances.add_scaled(1.0, &explained);
        }
        let deviations: Vec<f64> = (0..means.len()).map(|row| covariances[(row, row)].max(0.0).sqrt()).collect();
        let correlation = |a: usize, b: usize, covariance: f64| match deviations[a] * deviations[b] {
            0.0 => 0.0,
            product => (covariance / product).clamp(-1.0, 1.0),
        };

        let answers = self.answers(component, &equations);
        let slopes = answers[first..].iter().zip(&deviations).map(|(own, deviation)| steepness(own) * deviation);
        let rule = HermiteRule::new(slopes.fold(0.0, f64::max));
        let of_item = |(item, own): (usize, &Answers)| {
            let (mean, deviation) = item.checked_sub(first).map_or((0.0, 0.0), |row| (means[row], deviations[row]));
            series(own, mean, deviation, &rule)
        };
        let mut residuals = Matrix::zeros(means.len(), means.len());
        equations.residual_covariances.iter().for_each(|&(a, b, covariance)| residuals[(a, b)] = covariance);
        Margins {
            series: answers.iter().enumerate().map(of_item).collect(),
            first,
            correlations: covariances.map(correlation),
            residuals: residuals.mirrored(),
        }
    }

    /// For each categorical item, components × categories: their probabilities, over the factors and the covariates.
    /// Covariates are taken to be normal, with their group's means and covariances.
    pub fn category_probabilities(&self) -> Vec<Matrix> {
        let margins = self.margins();
        let of_item = |(item, &categories): (usize, &usize)| {
            Matrix::from_fn(margins.len(), categories, |component, category| margins[component].mean(item, category))
        };
        self.shape().categories.iter().enumerate().map(of_item).collect()
    }
}

/// How many times steeper than a logistic curve of z an item's curves can be.
fn steepness(answers: &Answers) -> f64 {
    match answers {
        Answers::Ordinal(family, _) if family.is_graded() => 1.0,
        Answers::Ordinal(_, thresholds) => (thresholds.len() as f64).sqrt(),
        _ => 0.0,
    }
}

/// Outcomes × terms, for a z with this mean and standard deviation.
fn series(answers: &Answers, mean: f64, deviation: f64, rule: &HermiteRule) -> Matrix {
    match answers {
        Answers::Nominal(_) => answers.probabilities(&[mean]),
        Answers::Ordinal(..) => {
            let z: Vec<f64> = rule.nodes.iter().map(|node| mean + deviation * node).collect();
            rule.series(&answers.probabilities(&z))
        }
        Answers::Normal(_) => Matrix::from_fn(1, 2, |_, term| [mean, deviation][term]),
        Answers::Count => {
            let mut coefficient = (mean + 0.5 * deviation * deviation).exp();
            Matrix::from_fn(1, rule.terms(), |_, term| {
                let next = coefficient * deviation / ((term + 1) as f64).sqrt();
                std::mem::replace(&mut coefficient, next)
            })
        }
    }
}

impl Margins {
    /// A category's probability, or the mean of an item that has none.
    pub fn mean(&self, item: usize, outcome: usize) -> f64 {
        self.series[item][(outcome, 0)]
    }

    /// The covariance of outcomes of two different items. Each is given as an item and its outcome.
    pub fn covariance(&self, (a, of_a): (usize, usize), (b, of_b): (usize, usize)) -> f64 {
        let Some(rows) = a.checked_sub(self.first).zip(b.checked_sub(self.first)) else { return 0.0 };
        hermite::covariance(self.series[a].row(of_a), self.series[b].row(of_b), self.correlations[rows])
            + self.residuals[rows]
    }

    /// For items that are all categorical: with each one's code, counted from zero, as its only outcome.
    pub fn of_codes(&self) -> Self {
        let of_item = |series: &Matrix| Matrix::from_fn(1, series.rows(), |_, code| code as f64).times(series);
        Self {
            series: self.series.iter().map(of_item).collect(),
            first: self.first,
            correlations: self.correlations.clone(),
            residuals: self.residuals.clone(),
        }
    }
}
