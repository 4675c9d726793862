//! The covariances of the moments in one row, as the model implies them.
//!
//! They involve four items, and so up to four factors. Given the factors, though, the items are independent. So the
//! covariances are those of the moments' means given the factors, plus the mean of their covariances given the factors.
//! Both are averages over a fixed, evenly spread sample of the factors.

use statrs::distribution::{ContinuousCDF, Normal};

use super::moments::Moments;
use crate::latent::Equations;
use crate::models::mean_codes;
use crate::numeric::lower;
use crate::numeric::vector::inner;
use crate::{Control, Matrix, MixtureParameters, Result};

const POINTS: usize = 8192;
/// The points that are worked on at once.
const BATCH: usize = 256;

/// Moments × moments, for a group whose moments have these `expected` values.
pub(super) fn of_group(
    parameters: &MixtureParameters,
    group: usize,
    moments: &Moments,
    expected: &[f64],
    control: &Control,
) -> Result<Matrix> {
    let (shape, components) = (parameters.shape(), parameters.equations());
    let points = normal_points(shape.factors.len());
    let mut covariances = Matrix::zeros(moments.count(), moments.count());
    for (class, share) in parameters.population.class_proportions.row(group).iter().enumerate() {
        let component = group * shape.classes + class;
        let answers = parameters.answers(component, &components[component]);
        let z = z_at_points(&components[component], &points, shape.items());
        for first in (0..z.columns()).step_by(BATCH) {
            control.check()?;
            let batch = first..z.columns().min(first + BATCH);
            let probabilities =
                answers.iter().enumerate().map(|(item, own)| own.probabilities(&z.row(item)[batch.clone()]));
            let given = GivenFactors::new(moments, probabilities.collect(), share / z.columns() as f64);
            given.add_spread_of_means(expected, &mut covariances)?;
            (0..moments.items()).for_each(|item| given.add_spread_of_item(item, &mut covariances));
            given.add_spread_of_pairs(&mut covariances);
        }
    }
    Ok(covariances.mirrored())
}

/// Points × dimensions: Richtmyer's sequence and its mirror image, with exactly the standard normal's covariances.
fn normal_points(dimensions: usize) -> Matrix {
    let primes = (2_u32..).filter(|&number| (2..number).all(|divisor| number % divisor != 0));
    let steps: Vec<f64> = primes.take(dimensions).map(|prime| f64::from(prime).sqrt()).collect();
    let points = Matrix::from_fn(POINTS, dimensions, |point, dimension| {
        let quantile = Normal::standard().inverse_cdf(((point / 2 + 1) as f64 * steps[dimension]).fract());
        if point % 2 == 0 { quantile } else { -quantile }
    });
    match points.cross(&points).map(|_, _, sum| sum / POINTS as f64).cholesky() {
        Some(factor) => points.times(&factor.inverse_factor().transpose()),
        None => points,
    }
}

/// Items × points. One point is enough if no z varies.
fn z_at_points(equations: &Equations, points: &Matrix, items: usize) -> Matrix {
    let (means, slopes) =
        (equations.item_means(), equations.loadings.times(&equations.factor_covariances().scaled_root()));
    if slopes.values().iter().all(|&slope| slope == 0.0) {
        return Matrix::from_fn(items, 1, |item, _| means.get(item, 0).unwrap_or_default());
    }
    slopes.times(&points.transpose()).map(|item, _, deviation| means[(item, 0)] + deviation)
}

/// The items at some values of the factors. Its methods add to the lower triangle of the moments' covariances.
struct GivenFactors<'a> {
    moments: &'a Moments,
    /// For each item: categories × points.
    probabilities: Vec<Matrix>,
    /// For each item, its mean code at each point.
    means: Vec<Vec<f64>>,
    points: usize,
    /// Each point's share of its group.
    weight: f64,
}

impl<'a> GivenFactors<'a> {
    fn new(moments: &'a Moments, probabilities: Vec<Matrix>, weight: f64) -> Self {
        let (means, points) = (probabilities.iter().map(mean_codes).collect(), probabilities[0].columns());
        Self { moments, probabilities, means, points, weight }
    }

    /// The part that comes from the classes and the factors.
    fn add_spread_of_means(&self, expected: &[f64], covariances: &mut Matrix) -> Result<()> {
        let at_point = |point: usize| {
            let of_category = |item: usize, category: usize| self.probabilities[item][(category, point)];
            self.moments.list(of_category, |a, b| self.means[a][point] * self.means[b][point])
        };
        let (means, root) = (Matrix::try_from((0..self.points).map(at_point).collect::<Vec<_>>())?, self.weight.sqrt());
        covariances.add_lower_cross(&means.map(|_, moment, mean| root * (mean - expected[moment])));
        Ok(())
    }

    /// The part that comes from one item's answer, with the other items at their means.
    fn add_spread_of_item(&self, item: usize, covariances: &mut Matrix) {
        let (probabilities, own_places) = (&self.probabilities[item], self.moments.categories[item].clone());
        let others: Vec<usize> = (0..self.moments.items()).filter(|&other| other != item).collect();
        let places: Vec<usize> =
            own_places.chain(others.iter().map(|&other| self.moments.product(item, other))).collect();

        let mut products = Matrix::zeros(places.len(), places.len());
        let mut deviations = Matrix::zeros(self.points, places.len());
        for answer in 0..probabilities.rows() {
            for point in 0..self.points {
                let root = (self.weight * probabilities[(answer, point)]).sqrt();
                let (of_categories, of_products) = deviations.row_mut(point).split_at_mut(probabilities.rows() - 1);
                for (category, deviation) in (1..).zip(of_categories) {
                    *deviation = root * (f64::from(category == answer) - probabilities[(category, point)]);
                }
                for (&other, deviation) in others.iter().zip(of_products) {
                    *deviation = root * (answer as f64 - self.means[item][point]) * self.means[other][point];
                }
            }
            products.add_lower_cross(&deviations);
        }
        // The places rise, so one lower triangle lies within the other.
        lower(places.len()).for_each(|(a, b)| covariances[(places[a], places[b])] += products[(a, b)]);
    }

    /// The part of a product's variance that comes from both its answers at once.
    fn add_spread_of_pairs(&self, covariances: &mut Matrix) {
        let variances = Matrix::from_fn(self.moments.items(), self.points, |item, point| {
            let term =
                |(code, probability): (usize, f64)| probability * (code as f64 - self.means[item][point]).powi(2);
            self.probabilities[item].column(point).enumerate().map(term).sum()
        });
        for (a, b) in self.moments.pairs() {
            let place = self.moments.product(a, b);
            covariances[(place, place)] += self.weight * inner(variances.row(a), variances.row(b));
        }
    }
}
