//! Starts for factor models: each factor from its items' first component, and classes from clusters of scores.

use rand::RngExt;

use super::FactorForm;
use crate::latent::first_axis;
use crate::models::seeds::Clustering;
use crate::models::starts::StartKind;
use crate::numeric::random::Stream;
use crate::numeric::vector::{inner, squared_distance};
use crate::numeric::{argmax, falling_order};
use crate::{FmmParameters, Gaussian, LoadingPattern, Matrix, Spread};

/// A rough one-class solution, in standard units.
pub(super) struct Seed {
    loadings: Matrix,
    residual_variances: Vec<f64>,
    /// Factors × items: what turns answers into scores.
    scorer: Matrix,
    /// The scores' covariances.
    covariance: Matrix,
}

impl Seed {
    pub fn new(pattern: &LoadingPattern, correlations: &Matrix) -> Self {
        let (items, by_item) = (correlations.rows(), pattern.by_item(correlations.rows()));
        let mut loadings = Matrix::zeros(items, pattern.0.len());
        for (factor, own) in pattern.0.iter().enumerate() {
            for (&item, loading) in own.iter().zip(first_axis(&correlations.pick(own, own))) {
                loadings[(item, factor)] = loading / by_item[item].len() as f64;
            }
        }
        let residual_variances: Vec<f64> =
            (0..items).map(|item| (1.0 - inner(loadings.row(item), loadings.row(item))).max(0.1)).collect();
        let weighted = loadings.map(|item, _, loading| loading / residual_variances[item]).transpose();
        let information = weighted.times(&loadings);
        let scorer = weighted.map(|factor, _, weight| weight / (information[(factor, factor)] + 0.3));
        let covariance = scorer.sandwich(correlations).map(|a, b, value| value + 0.02 * f64::from(a == b));
        Self { loadings, residual_variances, scorer, covariance }
    }

    pub fn start(&self, form: &FactorForm, kind: StartKind, index: usize, stream: &mut Stream) -> FmmParameters {
        let (classes, (items, factors)) = (form.classes(), self.loadings.shape());
        let mut start = FmmParameters {
            membership: vec![1.0 / classes as f64; classes].into(),
            loadings: vec![self.loadings.clone(); classes],
            intercepts: Matrix::zeros(classes, items),
            residual_variances: Matrix::from_fn(classes, items, |_, item| self.residual_variances[item]),
            factors: Gaussian {
                means: Matrix::zeros(classes, factors),
                spread: Spread::Covariances(vec![self.covariance.clone(); classes]),
            },
        };
        match kind {
            _ if classes == 1 && index == 0 => {}
            _ if classes == 1 => follow_random_items(form, &mut start, stream),
            StartKind::Cuts(item) => self.cut(form, item, &mut start, stream),
            _ => {
                let turn = if index < 2 { index } else { stream.random_range(1..1000) };
                self.split(form, turn, &mut start, stream);
            }
        }
        let origin = self.origin(form);
        start.factors.means = start.factors.means.map(|_, factor, mean| mean - origin[factor]);
        start
    }

    /// The scores of a row whose answers are the fixed intercepts; zeros where intercepts are free.
    fn origin(&self, form: &FactorForm) -> Vec<f64> {
        let intercepts = form.regressions.iter().map(|item| item.fixed_intercepts.first().copied().unwrap_or_default());
        self.scorer.apply(&intercepts.collect::<Vec<_>>())
    }
}

/// Starts each factor as a measure of one of its items. A factor of unlike items has an optimum for each kind.
fn follow_random_items(form: &FactorForm, start: &mut FmmParameters, stream: &mut Stream) {
    for (factor, items) in form.pattern.0.iter().enumerate() {
        let leader = items[stream.random_range(0..items.len())];
        for &item in items {
            start.loadings[0][(item, factor)] = 0.85 * form.data.correlations()[(item, leader)] + 0.01;
        }
    }
    let largest =
        |class: usize, item: usize| start.loadings[class].row(item).iter().fold(0.0, |top: f64, l| top.max(l * l));
    start.residual_variances = start.residual_variances.map(|class, item, _| 1.0 - largest(class, item));
    start.factors.spread = Spread::Variances(start.factors.means.map(|_, _, _| 1.0));
}

impl Seed {
    /// Sets the classes apart by cuts on one item, which starts as a nearly exact measure of its factor.
    fn cut(&self, form: &FactorForm, item: usize, start: &mut FmmParameters, stream: &mut Stream) {
        let (classes, data) = (form.classes(), form.data);
        let describe = |pattern: usize| data.filled_values(pattern).collect();
        let clusters = Clustering::for_start(1).find(data, classes, describe, item..item + 1, stream);
        let (within, factor) = (clusters.variance(None, item), argmax(self.loadings.row(item).iter().map(|l| l.abs())));
        start.membership = clusters.shares().into();
        for (class, centre) in clusters.centres.iter().enumerate() {
            start.residual_variances[(class, item)] = 0.7 * within;
            if form.differences.intercepts {
                start.intercepts.row_mut(class).copy_from_slice(centre);
                start.loadings[class].row_mut(item).iter_mut().for_each(|loading| *loading *= 0.5 * within.sqrt());
                continue;
            }
            start.factors.means.row_mut(class).copy_from_slice(&self.scorer.apply(centre));
            start.factors.means[(class, factor)] = centre[item];
            let narrow = |a: usize| if a == factor { 0.5 * within.sqrt() } else { 1.0 };
            start.factors.change_covariances(class, |a, b, covariance| covariance * narrow(a) * narrow(b));
            for &other in &form.pattern.0[factor] {
                start.loadings[class][(other, factor)] = data.correlations()[(other, item)] + 0.01;
            }
        }
    }

    /// Sets the classes apart. The kinds of start take turns.
    fn split(&self, form: &FactorForm, index: usize, start: &mut FmmParameters, stream: &mut Stream) {
        let (classes, differs, data) = (form.classes(), form.differences, form.data);
        let root =
            self.covariance.cholesky().map_or_else(|| Matrix::identity(self.covariance.rows()), |factor| factor.0);
        let whitener = crate::numeric::Cholesky(root.clone()).inverse_factor().times(&self.scorer);
        // Classes may differ along the factors' main axis, along a minor one, or off the factors altogether.
        let (in_items, whitened) = (differs.intercepts && !index.is_multiple_of(3), index % 3 == 1);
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

        if let Some(reference) = form.reference {
            // One class has all its means at zero, and the likelihood depends on which. Each cluster is tried in that
            // role. With fixed intercepts, the cluster nearest to them is tried most often.
            let origin = self.origin(form);
            let (merit, turn): (Vec<f64>, usize) = if form.has_fixed_intercepts {
                let nearness = centres.iter().map(|centre| -squared_distance(centre, &origin)).collect();
                (nearness, if index.is_multiple_of(2) { 0 } else { index / 2 + 1 })
            } else {
                (centres.iter().map(|centre| centre[0]).collect(), index + index / (3 * classes))
            };
            centres.swap(reference, falling_order(&merit)[turn % classes]);
        }
        for (class, centre) in centres.iter().enumerate() {
            if !differs.intercepts {
                start.factors.means.row_mut(class).copy_from_slice(centre);
            } else if in_items {
                start.intercepts.row_mut(class).copy_from_slice(centre);
            } else {
                start.intercepts.row_mut(class).copy_from_slice(&self.loadings.apply(centre));
            }
        }

        // Classes that differ only in spread or in loadings have no clusters to find.
        let mut jitter =
            |varies: bool| if varies && index % 2 == 1 { 4f64.powf(stream.random::<f64>() - 0.5) } else { 1.0 };

        start.factors.spread = Spread::Covariances(
            (0..classes)
                .map(|_| jitter(differs.factor_spread))
                .map(|size| self.covariance.map(|_, _, value| 0.5 * size * value))
                .collect(),
        );
        for class in 0..classes {
            let size = jitter(differs.residuals);
            start.residual_variances.row_mut(class).iter_mut().for_each(|variance| *variance *= size);
            start.loadings[class].values_mut().iter_mut().for_each(|loading| *loading *= jitter(differs.loadings));
        }
    }
}
