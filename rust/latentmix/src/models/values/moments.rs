//! The means and variances that each component implies for its factors and its continuous items.

use super::MixtureParameters;
use crate::latent::Equations;
use crate::numeric::vector::inner;
use crate::{ItemFamily, Matrix};

impl MixtureParameters {
    /// Some variables' means at a component's covariate means, from their constants and slopes.
    pub(super) fn at_covariate_means(&self, component: usize, terms: &Matrix) -> Vec<f64> {
        let means = self.population.covariate_means.row(component / self.shape().classes);
        (0..terms.rows()).map(|row| terms[(row, 0)] + inner(&terms.row(row)[1..], means)).collect()
    }

    /// The covariances that a component's covariates cause among variables with these constants and slopes.
    pub(super) fn explained_by_covariates(&self, component: usize, terms: &Matrix) -> Option<Matrix> {
        let covariances = &self.population.covariate_covariances[component / self.shape().classes];
        let slopes =
            || Matrix::from_fn(terms.rows(), terms.columns() - 1, |row, covariate| terms[(row, 1 + covariate)]);
        (terms.columns() > 1).then(|| slopes().sandwich(covariances))
    }

    /// Components × factors: each factor's mean, at the covariates' means. An absent factor's is zero.
    pub fn factor_means(&self) -> Matrix {
        let of_component =
            |(component, own): (usize, &Equations)| self.at_covariate_means(component, &own.factor_means());
        let means: Vec<Vec<f64>> = self.equations().iter().enumerate().map(of_component).collect();
        Matrix::from_fn(means.len(), self.shape().factors.len(), |component, factor| means[component][factor])
    }

    /// Components × factors: each factor's standard deviation, over the group's covariates.
    pub fn factor_deviations(&self) -> Matrix {
        let mut deviations = Matrix::zeros(self.shape().components(), self.shape().factors.len());
        for (component, equations) in self.equations().iter().enumerate() {
            deviations.row_mut(component).copy_from_slice(&self.factor_deviations_of(component, equations));
        }
        deviations
    }

    pub(super) fn factor_deviations_of(&self, component: usize, equations: &Equations) -> Vec<f64> {
        let mut covariances = equations.factor_covariances();
        if let Some(explained) = self.explained_by_covariates(component, &equations.factor_means()) {
            covariances.add_scaled(1.0, &explained);
        }
        (0..covariances.rows()).map(|factor| covariances[(factor, factor)].max(0.0).sqrt()).collect()
    }

    /// Components × continuous items, with the counts: their means and their variances, over the group's covariates.
    /// For a count, covariates are taken to be normal.
    pub fn item_moments(&self) -> (Matrix, Matrix) {
        let shape = self.shape();
        let zeros = Matrix::zeros(shape.components(), shape.continuous);
        let (mut means, mut variances) = (zeros.clone(), zeros);
        for (component, equations) in self.equations().iter().enumerate() {
            let own_means = self.at_covariate_means(component, &equations.item_means());
            let own_variances = self.item_variances(component, equations);
            for (column, item) in (shape.categories.len()..shape.items()).enumerate() {
                let row = item - shape.first_in_equations();
                (means[(component, column)], variances[(component, column)]) = match shape.family(item) {
                    ItemFamily::Poisson => count_moments(own_means[row], own_variances[row]),
                    _ => (own_means[row], own_variances[row]),
                };
            }
        }
        (means, variances)
    }

    /// For each item of the equations, the variance of its z and its residual together.
    pub(super) fn item_variances(&self, component: usize, equations: &Equations) -> Vec<f64> {
        let mut variances = equations.item_variances(&equations.factor_covariances());
        if self.table.has_regressors() {
            let explained = self.explained_by_covariates(component, &equations.item_means()).unwrap_or_default();
            variances.iter_mut().enumerate().for_each(|(item, variance)| *variance += explained[(item, item)]);
        }
        variances
    }
}

/// The mean and variance of a count whose z is normal with this mean and variance.
pub(super) fn count_moments(mean: f64, variance: f64) -> (f64, f64) {
    let expected = (mean + 0.5 * variance).exp();
    (expected, expected + expected * expected * variance.exp_m1())
}
