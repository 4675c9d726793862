//! Rough clusters for classes to start from.

use rand::RngExt;

use crate::Data;
use crate::numeric::random::{Stream, choose};
use crate::numeric::vector::{inner, squared_distance};

/// How closely k-means is followed. The first start should be good, and the later ones should differ.
#[derive(Clone, Copy)]
pub(crate) struct Clustering {
    rows_per_class: usize,
    /// The rows tried as each seed.
    trials: usize,
    /// Lloyd steps.
    rounds: usize,
}

impl Clustering {
    pub const SEEDS_ALONE: Self = Self { rows_per_class: 16, trials: 1, rounds: 0 };

    pub fn for_start(index: usize) -> Self {
        if index == 0 {
            Self { rows_per_class: 48, trials: 3, rounds: 6 }
        } else {
            Self { rounds: 2, ..Self::SEEDS_ALONE }
        }
    }

    /// Centres for `classes` clusters, from k-means++ seeds, on a sample of the patterns.
    pub fn centres(
        self,
        data: &Data,
        classes: usize,
        describe: impl Fn(usize) -> Vec<f64>,
        stream: &mut Stream,
    ) -> Vec<Vec<f64>> {
        let (patterns, size) = (data.patterns.len(), self.rows_per_class * classes);
        let chosen: Vec<usize> = if patterns <= size {
            (0..patterns).collect()
        } else {
            (0..size).map(|_| stream.random_range(0..patterns)).collect()
        };
        let weights: Vec<f64> = chosen.iter().map(|&pattern| data.weight(pattern) + 1e-12).collect();
        let points: Vec<Vec<f64>> = chosen.into_iter().map(describe).collect();

        let (mut centres, mut nearest): (Vec<Vec<f64>>, _) = (Vec::new(), Nearest::new(points.len()));
        for class in 0..classes {
            let chances: Vec<f64> =
                nearest.distances.iter().zip(&weights).map(|(far, weight)| weight * (far + 1e-9)).collect();
            let trial = |_| {
                let (seed, mut tried) = (choose(&chances, stream), nearest.clone());
                tried.offer(&points, class, &points[seed]);
                (inner(&tried.distances, &weights), seed, tried)
            };
            let best = (0..if class == 0 { 1 } else { self.trials }).map(trial).min_by(|a, b| a.0.total_cmp(&b.0));
            if let Some((_, seed, tried)) = best {
                centres.push(points[seed].clone());
                nearest = tried;
            }
        }
        for round in 0..self.rounds {
            if round > 0 {
                let before = std::mem::replace(&mut nearest, Nearest::new(points.len()));
                centres.iter().enumerate().for_each(|(class, centre)| nearest.offer(&points, class, centre));
                if nearest.classes == before.classes {
                    break;
                }
            }
            let mut totals = vec![0.0; classes];
            for ((point, &class), weight) in points.iter().zip(&nearest.classes).zip(&weights) {
                totals[class] += weight;
                let share = weight / totals[class];
                centres[class].iter_mut().zip(point).for_each(|(mean, value)| *mean += (value - *mean) * share);
            }
        }
        centres
    }
}

/// Each point's nearest centre so far, and its squared distance.
#[derive(Clone)]
struct Nearest {
    classes: Vec<usize>,
    distances: Vec<f64>,
}

impl Nearest {
    fn new(points: usize) -> Self {
        Self { classes: vec![0; points], distances: vec![1e100; points] }
    }

    fn offer(&mut self, points: &[Vec<f64>], class: usize, centre: &[f64]) {
        for ((own, least), point) in self.classes.iter_mut().zip(&mut self.distances).zip(points) {
            let distance = squared_distance(point, centre);
            if distance < *least {
                (*own, *least) = (class, distance);
            }
        }
    }
}
