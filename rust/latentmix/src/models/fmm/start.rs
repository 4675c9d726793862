//! Starts for factor models: each factor from its items' first component, and classes from clusters of scores.

use rand::RngExt;

use super::form::FmmForm;
use super::{FmmParameters, LoadingPattern};
use crate::models::seeds::Clustering;
use crate::models::starts::StartKind;
use crate::numeric::random::Stream;
use crate::numeric::vector::{inner, squared_distance};
use crate::numeric::{argmax, falling_order};
use crate::{Gaussian, Matrix, Spread};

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
    fn new(structure: &LoadingPattern, factors: usize, correlations: &Matrix) -> Self {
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

    pub fn start(&self, form: &FmmForm, kind: StartKind, index: usize, stream: &mut Stream) -> FmmParameters {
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
        if let (true, StartKind::Cuts(item)) = (form.membership.is_latent(), kind) {
            self.0[0].cut(form, item, &mut start, stream);
        } else if form.membership.is_latent() {
            let turn = if index < 2 { index } else { stream.random_range(1..1000) };
            self.0[0].split(form, turn, &mut start, stream);
        } else if index > 0 {
            follow_random_items(form, &mut start, stream);
        }
        start
    }
}

/// Starts each factor as a measure of one of its items. A factor of unlike items has an optimum for each kind.
fn follow_random_items(form: &FmmForm, start: &mut FmmParameters, stream: &mut Stream) {
    for class in 0..form.spec.classes {
        for (factor, items) in form.structure(class).0.iter().enumerate() {
            let leader = items[stream.random_range(0..items.len())];
            for &item in items {
                start.loadings[class][(item, factor)] = 0.85 * form.rows.correlations()[(item, leader)] + 0.01;
            }
        }
    }
    let largest =
        |class: usize, item: usize| start.loadings[class].row(item).iter().fold(0.0, |top: f64, l| top.max(l * l));
    start.residual_variances = start.residual_variances.map(|class, item, _| 1.0 - largest(class, item));
    start.factors.spread = Spread::Variances(start.factors.means.map(|_, _, _| 1.0));
}

impl Seed {
    /// Sets the classes apart by cuts on one item, which starts as a nearly exact measure of its factor.
    fn cut(&self, form: &FmmForm, item: usize, start: &mut FmmParameters, stream: &mut Stream) {
        let (classes, data) = (form.spec.classes, form.rows);
        let describe = |pattern: usize| data.filled_values(pattern).collect();
        let clusters = Clustering::for_start(1).find(data, classes, describe, item..item + 1, stream);
        let (within, factor) = (clusters.variance(None, item), argmax(self.loadings.row(item).iter().map(|l| l.abs())));
        start.membership = clusters.shares().into();
        for (class, centre) in clusters.centres.iter().enumerate() {
            start.residual_variances[(class, item)] = 0.7 * within;
            if form.spec.vary.intercepts {
                start.intercepts.row_mut(class).copy_from_slice(centre);
                start.loadings[class].row_mut(item).iter_mut().for_each(|loading| *loading *= 0.5 * within.sqrt());
                continue;
            }
            start.factors.means.row_mut(class).copy_from_slice(&self.scorer.apply(centre));
            start.factors.means[(class, factor)] = centre[item];
            let narrow = |a: usize| if a == factor { 0.5 * within.sqrt() } else { 1.0 };
            start.factors.change_covariances(class, |a, b, covariance| covariance * narrow(a) * narrow(b));
            for &other in &form.structure(class).0[factor] {
                start.loadings[class][(other, factor)] = data.correlations()[(other, item)] + 0.01;
            }
        }
        if form.spec.zero_intercepts {
            let zero = self.scorer.apply(&data.scales.iter().map(|scale| scale.apply(0.0)).collect::<Vec<_>>());
            start.factors.means = start.factors.means.map(|_, factor, mean| mean - zero[factor]);
        } else if form.spec.vary.loadings {
            *start = start.with_reference(form.factors.fixed_means.0);
        }
    }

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
        let mut centres = clustering.find(data, classes, describe, 0..0, stream).centres;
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
