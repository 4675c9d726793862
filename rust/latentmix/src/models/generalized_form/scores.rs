//! Each row's posterior probabilities, and the posterior means and standard deviations of its factors.

use super::{GeneralizedForm, Values};
use crate::latent::classes::SIZES;
use crate::models::mixture::Measurement;
use crate::numeric::vector::inner;
use crate::numeric::{Matrix, ROWS};
use crate::{Data, Error, MixtureParameters, Prediction, Result};

impl<'a> GeneralizedForm<'a> {
    /// One prediction for each group of the data.
    pub(crate) fn predict(parameters: &MixtureParameters, data: &'a Data) -> Result<Vec<Prediction>> {
        let mut form = Self::new(&parameters.table, data)?;
        form.integration.method = form.best_method();
        form.integration.fineness = form.integration.fineness.finer();
        form.prepare_for_inference();
        let point = form.read_rows(parameters)?;
        // The scores are wanted in the table's units and origins, and not in those of the climb.
        let point = [form.chart.point_of(&form.as_reported(&point)), point[form.len..].to_vec()].concat();
        let of_group = |(group, part): (usize, &Data)| {
            let values = form.unpack(group, parameters.membership(group).standardized(part)?, &point);
            form.predict_group(&values, part).ok_or_else(|| Error::Model("these parameters give no likelihood".into()))
        };
        data.parts().iter().enumerate().map(of_group).collect()
    }

    fn predict_group(&self, values: &Values, data: &Data) -> Option<Prediction> {
        let (pass, components) = (self.pass(values, data)?, &values.fitted.as_ref()?.components);
        let (head, each, factors) = (values.membership.stats(), pass.moments_per_class(), self.layout.dimensions);
        let width = head + components.len() * each;
        let stats = data.by_pattern(width, |tiles| {
            pass.moments(tiles.clone()).unwrap_or(vec![f64::NAN; tiles.len() * width * ROWS])
        });

        // Patterns × (the factors' means, then their mean squares)
        let mut moments = Matrix::zeros(stats.rows(), 2 * factors);
        for pattern in 0..stats.rows() {
            let covariates = data.covariates(pattern / ROWS).iter().zip(&self.covariate_means);
            let terms: Vec<f64> =
                std::iter::once(1.0).chain(covariates.map(|(x, mean)| x.0[pattern % ROWS] + mean)).collect();
            for (class, component) in components.iter().enumerate() {
                let (posterior, of_u) = (stats[(pattern, SIZES + class)], &stats.row(pattern)[head + class * each..]);
                for factor in 0..factors {
                    let spread = component.spread.row(factor);
                    let mean = inner(component.means.row(factor), &terms) + inner(spread, of_u);
                    let term = |((a, b), covariance): ((usize, usize), &f64)| {
                        spread[a] * spread[b] * covariance * if a == b { 1.0 } else { 2.0 }
                    };
                    let variance: f64 = crate::numeric::lower(spread.len()).zip(&of_u[factors..]).map(term).sum();
                    moments[(pattern, factor)] += posterior * mean;
                    moments[(pattern, factors + factor)] += posterior * (mean * mean + variance);
                }
            }
        }
        let unit = |factor: usize| self.units.of(crate::latent::Place::FactorTerm(factor, 0)).size;
        let variance =
            |pattern: usize, factor: usize| moments[(pattern, factors + factor)] - moments[(pattern, factor)].powi(2);
        stats.is_finite().then(|| Prediction {
            factor_scores: data.by_row(factors, |pattern, factor| unit(factor) * moments[(pattern, factor)]),
            factor_score_errors: data
                .by_row(factors, |pattern, factor| unit(factor) * variance(pattern, factor).max(0.0).sqrt()),
            ..Prediction::new(data, &stats, SIZES..SIZES + components.len(), 0..0)
        })
    }
}
