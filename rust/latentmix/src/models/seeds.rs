//! Rough clusters for classes to start from.

use std::ops::Range;

use rand::RngExt;

use crate::Data;
use crate::numeric::Matrix;
use crate::numeric::random::{Stream, choose};
use crate::numeric::vector::{inner, squared_distance};

/// How much more the stressed coordinates count than the others.
const STRESS: f64 = 30.0;
/// The variance of a coordinate on which every cluster's sampled rows are tied.
const TIED: f64 = 0.02;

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

    /// Clusters from k-means++ seeds, on a sample of the patterns. They follow mainly the `stressed` coordinates.
    pub fn find(
        self,
        data: &Data,
        classes: usize,
        describe: impl Fn(usize) -> Vec<f64>,
        stressed: Range<usize>,
        stream: &mut Stream,
    ) -> Clusters {
        let (patterns, size) = (data.patterns.len(), self.rows_per_class * classes);
        let chosen: Vec<usize> = if patterns <= size {
            (0..patterns).collect()
        } else {
            (0..size).map(|_| stream.random_range(0..patterns)).collect()
        };
        let weights: Vec<f64> = chosen.iter().map(|&pattern| data.weight(pattern) + 1e-12).collect();
        let stretch = |points: &mut [Vec<f64>], factor: f64| {
            points.iter_mut().flat_map(|point| &mut point[stressed.clone()]).for_each(|value| *value *= factor);
        };
        let mut points: Vec<Vec<f64>> = chosen.into_iter().map(describe).collect();
        stretch(&mut points, STRESS);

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
        stretch(&mut points, STRESS.recip());
        stretch(&mut centres, STRESS.recip());
        Clusters::new(centres, &points, &nearest.classes)
    }
}

/// Clusters of a sample of rows.
pub(crate) struct Clusters {
    pub centres: Vec<Vec<f64>>,
    /// Each cluster's rows in the sample.
    sizes: Vec<f64>,
    /// Clusters × coordinates: the sums of squares about the centres.
    squares: Matrix,
}

impl Clusters {
    fn new(centres: Vec<Vec<f64>>, points: &[Vec<f64>], classes: &[usize]) -> Self {
        let (mut sizes, mut squares) = (vec![0.0; centres.len()], Matrix::zeros(centres.len(), centres[0].len()));
        for (point, &class) in points.iter().zip(classes) {
            sizes[class] += 1.0;
            for ((sum, value), centre) in squares.row_mut(class).iter_mut().zip(point).zip(&centres[class]) {
                *sum += (value - centre).powi(2);
            }
        }
        Self { centres, sizes, squares }
    }

    /// The clusters' shares, drawn a little toward equal ones.
    pub fn shares(&self) -> Vec<f64> {
        let total: f64 = self.sizes.iter().map(|size| size + 2.0).sum();
        self.sizes.iter().map(|size| (size + 2.0) / total).collect()
    }

    /// A coordinate's pooled variance within clusters; or one cluster's own, drawn a little toward that.
    pub fn variance(&self, class: Option<usize>, coordinate: usize) -> f64 {
        let pooled = self.squares.column(coordinate).sum::<f64>() / self.sizes.iter().sum::<f64>();
        let pooled = if pooled > 1e-24 { pooled } else { TIED };
        class.map_or(pooled, |class| (self.squares[(class, coordinate)] + 4.0 * pooled) / (self.sizes[class] + 4.0))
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
