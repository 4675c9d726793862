//! Rough clusters for classes to start from.

use rand::RngExt;

use crate::Data;
use crate::numeric::random::{Stream, choose};
use crate::numeric::vector::squared_distance;

/// Centres for `classes` clusters: k-means++ seeds and `rounds` Lloyd steps, on a sample of the patterns.
pub(crate) fn spread_seeds(
    data: &Data,
    classes: usize,
    rounds: usize,
    describe: impl Fn(usize) -> Vec<f64>,
    stream: &mut Stream,
) -> Vec<Vec<f64>> {
    let (patterns, size) = (data.patterns.len(), 16 * classes);
    let chosen: Vec<usize> = if patterns <= size {
        (0..patterns).collect()
    } else {
        (0..size).map(|_| stream.random_range(0..patterns)).collect()
    };
    let weights: Vec<f64> = chosen.iter().map(|&pattern| data.weight(pattern) + 1e-12).collect();
    let points: Vec<Vec<f64>> = chosen.into_iter().map(describe).collect();

    let mut centres: Vec<Vec<f64>> = Vec::new();
    let mut nearest = vec![(1e100, 0); points.len()];
    let assign = |nearest: &mut [(f64, usize)], class: usize, centre: &[f64]| {
        for (nearest, point) in nearest.iter_mut().zip(&points) {
            let distance = squared_distance(point, centre);
            if distance < nearest.0 {
                *nearest = (distance, class);
            }
        }
    };
    for class in 0..classes {
        let chances: Vec<f64> =
            nearest.iter().zip(&weights).map(|((distance, _), weight)| weight * (distance + 1e-9)).collect();
        centres.push(points[choose(&chances, stream)].clone());
        assign(&mut nearest, class, &centres[class]);
    }
    for round in 0..rounds {
        if round > 0 {
            nearest.fill((1e100, 0));
            centres.iter().enumerate().for_each(|(class, centre)| assign(&mut nearest, class, centre));
        }
        let mut totals = vec![0.0; classes];
        for ((point, &(_, class)), weight) in points.iter().zip(&nearest).zip(&weights) {
            totals[class] += weight;
            centres[class]
                .iter_mut()
                .zip(point)
                .for_each(|(mean, value)| *mean += (value - *mean) * (weight / totals[class]));
        }
    }
    centres
}
