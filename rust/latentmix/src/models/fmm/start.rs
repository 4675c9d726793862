//! Starts for factor models: each factor from its items' first component, and classes from clusters of scores.

use rand::RngExt;

use super::form::FmmForm;
use super::{FmmParameters, Structure};
use crate::models::seeds::Clustering;
use crate::numeric::random::{Stream, normal};
use crate::numeric::vector::{add_scaled, inner, normalize, squared_distance};
use crate::numeric::{argmax, falling_order};
use crate::{Gaussian, Matrix, Parameters, Spread};

/// A rough one-class solution for each structure, in standard units.
pub(super) struct Seeds(Vec<Seed>);

struct Seed {
    loadings: Matrix,
    residual_variances: Vec<f64>,
    /// Factors × items: what turns answers into scores.
    scorer: Matrix,
    /// The scores' covariances.
    covariance: Matrix,
}

impl Seed {
    fn new(structure: &Structure, factors: usize, correlations: &Matrix) -> Self {
        let (items, by_item) = (correlations.rows(), structure.by_item(correlations.rows()));
        let mut loadings = Matrix::zeros(items, factors);
        for (factor, loading) in structure.0.iter().enumerate() {
            // Power iteration, with each item's largest correlation as its communality.
            let block = correlations.pick(loading, loading);
            let largest = |a: usize| {
                (0..loading.len()).filter(|&b| b != a).fold(0.05, |top: f64, b| top.max(block[(a, b)].abs()))
            };
            let block = block.map(|a, b, value| if a == b { largest(a) } else { value });
            let mut vector = block.row(argmax((0..loading.len()).map(|a| inner(block.row(a), block.row(a))))).to_vec();
            for _ in 0..8 {
                let image = block.apply(&vector);
                let length = inner(&image, &vector).abs().sqrt();
                vector = image.iter().map(|value| value / length).collect();
            }
            for (&item, value) in loading.iter().zip(vector) {
                loadings[(item, factor)] = value.abs().clamp(0.05, 0.95).copysign(value) / by_item[item].len() as f64;
            }
        }
        let residual_variances: Vec<f64> =
            (0..items).map(|item| (1.0 - inner(loadings.row(item), loadings.row(item))).max(0.1)).collect();
        let weighted = loadings.map(|item, _, loading| loading / residual_variances[item]).transpose();
        let information = weighted.times(&loadings);
        let scorer = weighted.map(|factor, _, weight| weight / (information[(factor, factor)] + 0.3));
        let covariance = scorer
            .sandwich(correlations)
            .map(|a, b, value| value + 0.02 * f64::from(a == b) + f64::from(a == b && a >= structure.0.len()));
        Self { loadings, residual_variances, scorer, covariance }
    }
}

impl Seeds {
    pub fn new(form: &FmmForm) -> Self {
        let seed = |structure| Seed::new(structure, form.factors.variables, form.rows.correlations());
        Self(form.spec.structures.iter().map(seed).collect())
    }

    /// Gives up one class, and splits another along a random direction or starts a small class far out in it.
    pub fn relocate(&self, form: &FmmForm, parameters: &FmmParameters, stream: &mut Stream) -> Option<FmmParameters> {
        let (order, mut moved, mut host) =
            parameters.membership.relocation(stream).filter(|_| !form.membership.is_known())?;
        let mut changed = parameters.reordered(&order);
        if form.factors.fixed_means == (moved, moved + 1) {
            (moved, host) = (host, moved);
        }
        let (root, loadings) =
            (changed.factors.covariance_matrix(host).cholesky()?.0, &parameters.loadings[order[host]]);
        let (small, size) = (stream.random_bool(0.5), (root.rows() as f64).sqrt());
        let shift = root.apply(
            &(0..root.rows()).map(|_| normal(stream) * if small { 1.5 } else { 0.7 / size }).collect::<Vec<_>>(),
        );
        for (class, sign) in [(moved, 1.0), (host, if small { 0.0 } else { -1.0 })] {
            if form.spec.vary.intercepts {
                add_scaled(changed.intercepts.row_mut(class), sign, &loadings.apply(&shift));
            } else {
                add_scaled(changed.factors.means.row_mut(class), sign, &shift);
            }
        }
        changed.membership.proportions[moved] *= if small { 0.1 } else { 1.0 };
        normalize(&mut changed.membership.proportions);
        Some(changed)
    }

    pub fn start(&self, form: &FmmForm, index: usize, stream: &mut Stream) -> FmmParameters {
        let (classes, (items, factors)) = (form.spec.classes, self.0[0].loadings.shape());
        let seed = |class: usize| &self.0[class.min(self.0.len() - 1)];
        let mut start = FmmParameters {
            membership: vec![1.0 / classes as f64; classes].into(),
            loadings: (0..classes).map(|class| seed(class).loadings.clone()).collect(),
            intercepts: Matrix::zeros(classes, items),
            residual_variances: Matrix::from_fn(classes, items, |class, item| seed(class).residual_variances[item]),
            factors: Gaussian {
                means: Matrix::zeros(classes, factors),
                spread: Spread::Covariances((0..classes).map(|class| seed(class).covariance.clone()).collect()),
            },
        };
        if form.membership.is_latent() {
            self.0[0].split(form, index, &mut start, stream);
        } else if index > 0 {
            start.loadings.iter_mut().flat_map(Matrix::values_mut).for_each(|loading| *loading *= 1.0 + normal(stream));
        }
        start
    }
}

impl Seed {
    /// Sets the classes apart. The kinds of start take turns.
    fn split(&self, form: &FmmForm, index: usize, start: &mut FmmParameters, stream: &mut Stream) {
        let (classes, vary, data) = (form.spec.classes, form.spec.vary, form.rows);
        let root =
            self.covariance.cholesky().map_or_else(|| Matrix::identity(self.covariance.rows()), |factor| factor.0);
        let whitener = crate::numeric::Cholesky(root.clone()).inverse_factor().times(&self.scorer);
        // Classes may differ along the factors' main axis, along a minor one, or off the factors altogether.
        let (in_items, whitened) = (vary.intercepts && !index.is_multiple_of(3), index % 3 == 1);
        let describe = |pattern: usize| {
            let answers: Vec<f64> = data.filled_values(pattern).collect();
            if in_items {
                answers
            } else if whitened {
                whitener.apply(&answers)
            } else {
                self.scorer.apply(&answers)
            }
        };
        let clustering = if index % 3 == 2 { Clustering::SEEDS_ALONE } else { Clustering::for_start(index) };
        let mut centres = clustering.centres(data, classes, describe, stream);
        if whitened && !in_items {
            centres = centres.iter().map(|centre| root.apply(centre)).collect();
        }

        let zero: Vec<f64> = self.scorer.apply(&data.scales.iter().map(|scale| scale.apply(0.0)).collect::<Vec<_>>());
        let reference = form.factors.fixed_means.0;
        if form.spec.zero_intercepts {
            // Every cluster gets its turn as the class at zero, the nearest most often.
            let nearest =
                falling_order(&centres.iter().map(|centre| -squared_distance(centre, &zero)).collect::<Vec<_>>());
            centres.swap(reference, nearest[if index.is_multiple_of(2) { 0 } else { (index / 2 + 1) % classes }]);
        } else if vary.loadings {
            // The likelihood depends on which class is at the origin here too.
            let ranked = falling_order(&centres.iter().map(|centre| centre[0]).collect::<Vec<_>>());
            centres.swap(reference, ranked[(index + index / (3 * classes)) % classes]);
        }
        for (class, centre) in centres.iter().enumerate() {
            if vary.intercepts {
                start.intercepts.row_mut(class).copy_from_slice(&if in_items {
                    centre.clone()
                } else {
                    self.loadings.apply(centre)
                });
            } else {
                let offset = |factor: usize| if form.spec.zero_intercepts { zero[factor] } else { 0.0 };
                (0..centre.len())
                    .for_each(|factor| start.factors.means[(class, factor)] = centre[factor] - offset(factor));
            }
        }
        if vary.loadings && !form.spec.zero_intercepts {
            *start = start.with_reference(reference);
        }

        // Classes that differ only in spread or in loadings have no clusters to find.
        let mut jitter =
            |varies: bool| if varies && index % 2 == 1 { 4f64.powf(stream.random::<f64>() - 0.5) } else { 1.0 };

        start.factors.spread = Spread::Covariances(
            (0..classes)
                .map(|_| jitter(vary.factor_cov))
                .map(|size| self.covariance.map(|_, _, value| 0.5 * size * value))
                .collect(),
        );
        for class in 0..classes {
            let size = jitter(vary.residuals);
            start.residual_variances.row_mut(class).iter_mut().for_each(|variance| *variance *= size);
            start.loadings[class].values_mut().iter_mut().for_each(|loading| *loading *= jitter(vary.loadings));
        }
    }
}
