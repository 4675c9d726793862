//! Each row's posterior probabilities, factor scores and log-likelihood.

use std::ops::Range;

use super::MixtureParameters;
use crate::error::ensure;
use crate::kernels::direct;
use crate::kernels::factor_space::{Conditional, Layout};
use crate::latent::Equations;
use crate::latent::classes::SIZES;
use crate::models::generalized_form::GeneralizedForm;
use crate::numeric::vector::{add_scaled, inner};
use crate::numeric::{Detail, ROWS, triangle};
use crate::{Block, Data, Error, FmmParameters, LcaParameters, Matrix, Prediction, Result};

/// The tiles whose whole statistics are held at once.
const BATCH: usize = 16;

impl MixtureParameters {
    pub(super) fn predict_rows(&self, data: &Data) -> Result<Prediction> {
        let shape = self.shape();
        let same_items = data.categories() == shape.categories && data.scales.len() == shape.continuous;
        ensure!(same_items, Data, "the data's items and categories are not those of the model");
        ensure!(data.groups() <= shape.groups, Data, "the model has no group {}", data.groups());
        ensure!(shape.groups == 1 || data.responses().groups.is_some(), Data, "the model needs each row's group");

        let mut parts = if shape.is_generalized() {
            GeneralizedForm::predict(self, data)?
        } else {
            self.predict_in_closed_form(data)?
        };
        for (group, own) in parts.iter_mut().enumerate() {
            self.blank_absent_factors(group, &mut own.factor_scores);
            self.blank_absent_factors(group, &mut own.factor_score_errors);
        }
        Ok(Prediction::join(data, parts))
    }

    /// One prediction for each group of the data.
    fn predict_in_closed_form(&self, data: &Data) -> Result<Vec<Prediction>> {
        let (shape, factor_models) = (self.shape(), self.as_factor_models());
        let mut profiles = None;
        let mut parts = Vec::new();
        for (group, part) in data.parts().iter().enumerate() {
            let in_factor_space = match &factor_models {
                Some(models) => self.in_factor_space(&models[group].standardized(part)?, part),
                None => None,
            };
            let stats = match in_factor_space {
                Some(stats) => stats,
                None => self.directly(group, &profiles.get_or_insert_with(|| self.as_profiles())[group], part)?,
            };
            let first_score = stats.columns() - shape.factors.len();
            let own = Prediction::new(part, &stats, SIZES..SIZES + shape.classes, first_score..stats.columns());
            parts.push(Prediction { factor_score_errors: self.score_errors(group, part, &own), ..own });
        }
        Ok(parts)
    }

    /// Patterns × (the membership's statistics, then the factor scores); `None` if that kernel cannot take the model.
    fn in_factor_space(&self, standard: &FmmParameters, data: &Data) -> Option<Matrix> {
        let is_positive = standard.residual_variances.values().iter().all(|&variance| variance > 0.0);
        let layout = Layout::new(&self.table.loading_pattern(), self.shape().classes, data);
        Some(Conditional::new(data, standard, &layout).filter(|_| is_positive)?.posteriors())
    }

    /// The same from the items' implied moments.
    fn directly(&self, group: usize, profiles: &LcaParameters, data: &Data) -> Result<Matrix> {
        let (standard, factors) = (profiles.standardized(data)?, self.shape().factors.len());
        let singular = || Error::Model("a class's covariance matrix is too near singular to give posteriors".into());
        let width = standard.membership.stats() + factors;
        let stats = if factors == 0 {
            data.by_pattern(width, |tiles| direct::general(data, &standard, tiles, Detail::Posteriors))
        } else {
            let classes = &self.equations()[group * self.shape().classes..][..self.shape().classes];
            let scorers = classes.iter().map(|equations| scorer(equations, data)).collect::<Option<Vec<_>>>();
            let scorers = scorers.ok_or_else(singular)?;
            data.by_pattern(width, |tiles| with_scores(data, &standard, &scorers, tiles))
        };
        if stats.is_finite() { Ok(stats) } else { Err(singular()) }
    }

    /// A factor that none of a group's classes has gets no score there.
    fn blank_absent_factors(&self, group: usize, scores: &mut Matrix) {
        let is_present = |factor: usize| {
            self.block(Block::FactorVariances).any(|(key, _)| key.group == group && key.factor == Some(factor))
        };
        for factor in (0..scores.columns()).filter(|&factor| !is_present(factor)) {
            (0..scores.rows()).for_each(|row| scores[(row, factor)] = f64::NAN);
        }
    }
}

/// Factors × (1, the items' deviations, the covariates), all in the data's standard units: the factors' posterior means.
fn scorer(equations: &Equations, data: &Data) -> Option<Matrix> {
    let (means, items) = (equations.factor_means(), data.scales.len());
    let spread = |item: usize| data.scales[item].spread;
    let precision =
        equations.item_covariances().map(|a, b, value| value / (spread(a) * spread(b))).cholesky()?.inverse();
    let with_items = equations.factor_covariances().times(&equations.loadings.transpose());
    let weights = with_items.map(|_, item, covariance| covariance / spread(item)).times(&precision);
    let centres: Vec<f64> = data.covariate_scales.iter().map(|scale| scale.centre).collect();
    Some(Matrix::from_fn(means.rows(), items + means.columns(), |factor, column| match column {
        0 => means[(factor, 0)] + inner(&means.row(factor)[1..], &centres),
        _ if column <= items => weights[(factor, column - 1)],
        _ => means[(factor, column - items)] * data.covariate_scales[column - items - 1].spread,
    }))
}

/// Tiles × (the membership's statistics, then the factor scores) × rows. A class's statistics begin with its posterior
/// probability times (1, deviations, covariates), and the scores are linear in those.
fn with_scores(data: &Data, standard: &LcaParameters, scorers: &[Matrix], tiles: Range<usize>) -> Vec<f64> {
    let head = standard.membership.stats();
    let (first, (factors, terms)) = (head + standard.items.nominal_stats(), scorers[0].shape());
    let mut found = Vec::new();
    for start in tiles.clone().step_by(BATCH) {
        let batch = start..tiles.end.min(start + BATCH);
        let stats = direct::general(data, standard, batch.clone(), Detail::Rows);
        for tile in stats.chunks(stats.len() / batch.len()) {
            found.extend_from_slice(&tile[..head * ROWS]);
            for factor in 0..factors {
                let mut scores = [0.0; ROWS];
                for (class, scorer) in scorers.iter().enumerate() {
                    let sums = tile[(first + class * triangle(terms)) * ROWS..].chunks(ROWS);
                    scorer
                        .row(factor)
                        .iter()
                        .zip(sums)
                        .for_each(|(&weight, sums)| add_scaled(&mut scores, weight, sums));
                }
                found.extend(scores);
            }
        }
    }
    found
}
