//! Starts: a guess from the items' correlations, and the point that best gives each class some wanted moments.

use rand::RngExt;

use super::scoring::Moments;
use super::solve::Information;
use super::{Entry, StructuredForm};
use crate::estimate::{Limits, Model, Step, climb};
use crate::latent::{Equations, Place, first_axis};
use crate::numeric::Matrix;
use crate::numeric::random::Stream;
use crate::{Block, Control, Gaussian, Spread};

/// The rows that each wanted distribution counts for.
const WEIGHT: f64 = 100.0;

/// A rough idea of an item or a factor: a weighted sum of items at unit variance, and its own standard deviation. That
/// is negative if the factor points against the sum.
#[derive(Clone, Default)]
struct Proxy {
    weights: Vec<(usize, f64)>,
    deviation: f64,
}

/// Rough values for one component.
struct Guess<'a> {
    correlations: &'a Matrix,
    /// Items first, then factors. A factor's is `None` until its own indicators have theirs.
    proxies: Vec<Option<Proxy>>,
    /// For each of them, the share of its variance that the factors above it explain.
    explained: Vec<f64>,
    /// The free loadings, by row of the table.
    loadings: Vec<(usize, f64)>,
}

impl<'a> Guess<'a> {
    /// With a `stream`, each factor follows one of its indicators at random rather than all of them.
    fn new(form: &'a StructuredForm, component: usize, mut stream: Option<&mut Stream>) -> Self {
        let entries = &form.entries[component];
        // Groups that share loadings must agree on each factor's direction, so they follow the same correlations.
        let own = (!form.groups_share_loadings).then(|| form.data.parts()[component / form.classes].correlations());
        let (items, factors) = form.zeros.loadings.shape();
        let of_items = (0..items).map(|item| Some(Proxy { weights: vec![(item, 1.0)], deviation: 1.0 }));
        let mut guess = Self {
            correlations: own.filter(|own| own.is_finite()).unwrap_or_else(|| form.data.correlations()),
            proxies: of_items.chain(vec![None; factors]).collect(),
            explained: vec![0.0; items + factors],
            loadings: Vec::new(),
        };
        let (mut indicators, mut shares) = (vec![Vec::new(); factors], vec![0.0; items + factors]);
        for entry in entries.iter().filter(|entry| entry.coordinate.is_some() || entry.offset != 0.0) {
            let (indicator, factor) = match entry.place {
                Place::Loading(item, factor) => (item, factor),
                Place::Path(lower, higher) if entry.block == Block::FactorLoadings => (items + lower, higher),
                _ => continue,
            };
            indicators[factor].push((indicator, entry));
            shares[indicator] += 1.0;
        }
        while let Some(factor) = (0..factors).find(|&factor| guess.is_ready(items + factor, &indicators[factor])) {
            let variance = entries.iter().find(|entry| entry.place == Place::Disturbance(factor, factor));
            let fixed_variance = variance.filter(|entry| entry.coordinate.is_none()).map(|entry| entry.offset);
            let proxy = guess.measure(&indicators[factor], &shares, fixed_variance, stream.as_deref_mut());
            guess.proxies[items + factor] = Some(proxy);
        }
        guess
    }

    fn is_ready(&self, factor: usize, indicators: &[(usize, &Entry)]) -> bool {
        self.proxies[factor].is_none() && indicators.iter().all(|&(indicator, _)| self.proxies[indicator].is_some())
    }

    fn weights(&self, variable: usize) -> &[(usize, f64)] {
        self.proxies[variable].as_ref().map_or(&[], |proxy| &proxy.weights)
    }

    fn deviation(&self, variable: usize) -> f64 {
        self.proxies[variable].as_ref().map_or(1.0, |proxy| proxy.deviation)
    }

    fn covariance(&self, a: &[(usize, f64)], b: &[(usize, f64)]) -> f64 {
        a.iter().flat_map(|&(a, u)| b.iter().map(move |&(b, v)| u * v * self.correlations[(a, b)])).sum()
    }

    fn correlation(&self, a: usize, b: usize) -> f64 {
        self.covariance(self.weights(a), self.weights(b))
    }

    /// One factor's proxy, from its indicators. `shares` says how many factors each indicator has.
    fn measure(
        &mut self,
        indicators: &[(usize, &Entry)],
        shares: &[f64],
        fixed_variance: Option<f64>,
        stream: Option<&mut Stream>,
    ) -> Proxy {
        let fixed: Vec<usize> =
            (0..indicators.len()).filter(|&place| indicators[place].1.coordinate.is_none()).collect();
        if indicators.is_empty() || (fixed.len() > 1 && fixed.len() == indicators.len()) {
            // Such as a growth factor. Its unit makes its largest loading one.
            indicators.iter().for_each(|&(indicator, _)| self.explained[indicator] = 0.6);
            return Proxy { weights: Vec::new(), deviation: 0.5 };
        }
        let among = Matrix::from_fn(indicators.len(), indicators.len(), |a, b| {
            self.correlation(indicators[a].0, indicators[b].0)
        });
        let mut standardized = match stream {
            Some(stream) => among.row(stream.random_range(0..among.rows())).iter().map(|r| 0.85 * r + 0.01).collect(),
            None => first_axis(&among),
        };
        standardized
            .iter_mut()
            .zip(indicators)
            .for_each(|(loading, &(indicator, _))| *loading /= shares[indicator].sqrt());

        let in_units = |place: usize| standardized[place] * self.deviation(indicators[place].0);
        let deviation = match fixed.first() {
            Some(&marker) => in_units(marker).abs().max(0.05).copysign(in_units(marker)) / indicators[marker].1.offset,
            None => fixed_variance
                .filter(|&variance| variance > 0.0)
                .unwrap_or(1.0)
                .sqrt()
                .copysign((0..indicators.len()).map(in_units).sum()),
        };
        let loadings: Vec<f64> = (0..indicators.len()).map(|place| in_units(place) / deviation).collect();
        let mut weights = Vec::new();
        for ((&(indicator, entry), standardized), loading) in indicators.iter().zip(standardized).zip(loadings) {
            self.loadings.push((entry.row, loading));
            self.explained[indicator] += standardized * standardized;
            weights.extend(self.weights(indicator).iter().map(|&(item, weight)| (item, weight * standardized)));
        }
        let size = self.covariance(&weights, &weights).max(1e-12).sqrt();
        weights.iter_mut().for_each(|(_, weight)| *weight /= size);
        Proxy { weights, deviation }
    }

    fn value(&self, entry: &Entry) -> f64 {
        let first = self.correlations.rows();
        let unexplained = |variable: usize| self.deviation(variable) * (1.0 - self.explained[variable]).max(0.2).sqrt();
        let loading = self.loadings.iter().find(|(row, _)| *row == entry.row).map(|&(_, loading)| loading);
        match entry.place {
            Place::Residual(a, b) if a == b => unexplained(a).powi(2),
            Place::Disturbance(a, b) if a == b => unexplained(first + a).powi(2),
            Place::Disturbance(a, b) => {
                0.5 * self.correlation(first + a, first + b) * unexplained(first + a) * unexplained(first + b)
            }
            Place::Path(to, from) if loading.is_none() => {
                0.3 * self.correlation(first + to, first + from) * self.deviation(first + to)
                    / self.deviation(first + from)
            }
            _ => loading.unwrap_or(0.0),
        }
    }
}

/// The likelihood of a wanted distribution for each component.
struct WantedMoments<'a> {
    form: &'a StructuredForm<'a>,
    means: Vec<&'a [f64]>,
    covariances: Vec<Matrix>,
}

impl Model for WantedMoments<'_> {
    fn start(&self, _: usize, _: &mut Stream) -> Vec<f64> {
        self.form.guess(None)
    }

    fn improve(&self, point: &[f64], step: &mut Step) -> f64 {
        let moments_of = |component: usize, equations: &Equations| {
            let implied = equations.item_means();
            let gap = |item: usize| self.means[component][item] - implied[(item, 0)];
            Moments {
                scatter: self.covariances[component].map(|a, b, covariance| WEIGHT * (covariance + gap(a) * gap(b))),
                cross: implied.map(|item, term, _| if term == 0 { WEIGHT * gap(item) } else { 0.0 }),
                gram: Matrix::identity(implied.columns()).map(|_, _, unit| WEIGHT * unit),
            }
        };
        let mut information = Information::new(&self.form.sets);
        step.gradient.fill(0.0);
        let Some(loglik) = self.form.score(point, &moments_of, &mut step.gradient, Some(&mut information)) else {
            return f64::NEG_INFINITY;
        };
        self.form.solve(information, step.at(point));
        loglik
    }

    fn project(&self, point: &mut [f64]) {
        self.form.project_into_range(point);
    }
}

impl WantedMoments<'_> {
    /// A few steps from a point toward these moments.
    fn approach(&self, mut point: Vec<f64>, passes: usize) -> Vec<f64> {
        self.form.move_means(&mut point, |component, means| {
            self.means[component].iter().zip(means.column(0)).map(|(wanted, now)| wanted - now).collect()
        });
        let climbed = climb(self, point.clone(), Limits::fresh(1e-4, passes), &Control::default());
        climbed.map_or(point, |endpoint| endpoint.point)
    }
}

impl StructuredForm<'_> {
    /// A start from the items' correlations. A `stream` varies it.
    pub(super) fn guess(&self, stream: Option<&mut Stream>) -> Vec<f64> {
        // Every component follows the same random indicators, or their shared loadings would average out.
        let guess_of = |component: usize| Guess::new(self, component, stream.as_deref().cloned().as_mut());
        let guesses: Vec<Guess> = (0..self.entries.len()).map(guess_of).collect();
        let mut point = self.point_of(|component, entry| guesses[component].value(entry));
        self.project_into_range(&mut point);
        self.move_means(&mut point, |_, means| means.column(0).map(|mean| -mean).collect());
        point
    }

    fn pooled(&self) -> &[f64] {
        self.pooled.get_or_init(|| {
            let (correlations, components) = (self.data.correlations(), self.entries.len());
            // A little more variance keeps the start off every boundary.
            let covariance = correlations.map(|a, b, value| value + 0.02 * f64::from(a == b));
            let means = vec![0.0; correlations.rows()];
            let wanted = WantedMoments {
                form: self,
                means: vec![&means; components],
                covariances: vec![covariance; components],
            };
            wanted.approach(self.guess(None), 6)
        })
    }

    /// The point that comes near each group's distributions. Where those give only variances, the correlations are
    /// taken from the whole sample's fit, since without any the factors would vanish.
    pub(super) fn approach(&self, groups: &[&Gaussian], near: Option<&[f64]>) -> Vec<f64> {
        let point = near.unwrap_or_else(|| self.pooled()).to_vec();
        let covariance = |component: usize| {
            let (normals, class) = (groups[component / self.classes], component % self.classes);
            match &normals.spread {
                Spread::Covariances(matrices) => matrices[class].clone(),
                Spread::Variances(variances) => {
                    let correlations = self.equations(component, &point).item_covariances().correlations();
                    correlations.map(|a, b, r| r * (variances[(class, a)] * variances[(class, b)]).sqrt())
                }
            }
        };
        let components = 0..self.entries.len();
        let means = components.clone().map(|own| groups[own / self.classes].means.row(own % self.classes)).collect();
        let covariances = components.map(covariance).collect();
        WantedMoments { form: self, means, covariances }.approach(point, 3)
    }
}
