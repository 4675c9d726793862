//! The one rule for degenerate solutions. No part of it depends on the items' units or on how far classes lie apart.
//!
//! A solution has *collapsed* if its likelihood is running off to infinity, or rests on too few rows. Its likelihood
//! then means nothing, and the search sets it aside. A solution is *redundant* if it is really a smaller model. Its
//! likelihood is sound, so it competes with the others, but it is flagged if it wins.

use super::items::{Gaussian, Items, Spread};
use crate::numeric::{Matrix, lower};
use crate::{Data, Weights};

/// An item is a linear function of the others once they leave less than this share of its variance.
pub(super) const COLLINEAR: f64 = 1e-8;
/// A class narrower than this share of the step between tied answers can hold only one of those answers.
const ONE_VALUE: f64 = 0.03;
/// In a class narrower than this share of that step, about two thirds of the answers are the same.
const MOSTLY_ONE_VALUE: f64 = 0.52;
/// Two classes coincide when no probability or correlation differs by this much, and no mean or standard deviation
/// by this share of their standard deviation.
const COINCIDENT: f64 = 0.01;
/// A class is empty when it expects fewer rows than this.
const EMPTY: f64 = 0.01;
/// The rows that a class needs for variances of its own. Any large sample has a few rows that agree closely by chance.
pub(super) const ROWS_FOR_VARIANCES: usize = 5;

/// The rows that a class needs for its own covariances of this many variables. With hardly more rows than variables,
/// some of them always lie close to a plane.
pub(super) fn rows_for_covariances(variables: usize) -> usize {
    ROWS_FOR_VARIANCES.max(2 * variables)
}

/// A message if an item's variance within a class, in standard units, has shrunk onto one value. The model's
/// arithmetic holds standard deviations at or above `floor`.
pub(super) fn collapsed_variance(data: &Data, item: usize, variance: f64, floor: f64) -> Option<String> {
    let deviation = variance.sqrt();
    let on_one_value = deviation < 0.1 && deviation < ONE_VALUE * data.tie_steps()[item];
    (deviation < 3.0 * floor || on_one_value)
        .then(|| format!("the variance of {} collapsed within a class", name(data, item)))
}

/// A message if the others leave less than a share `least` of the variance of one of these `items`.
pub(super) fn collinear(data: &Data, covariance: &Matrix, items: &[usize], least: f64) -> Option<String> {
    let index = match covariance.cholesky() {
        Some(factor) => factor.unexplained_shares().iter().position(|&share| share < least)?,
        None => items.len() - 1,
    };
    Some(format!("{} is a linear function of other items within a class", name(data, items[index])))
}

/// A message if a class has fewer rows than are `needed`.
///
/// Under sampling weights a class's rows are Kish's effective number, which takes the patterns × classes `posteriors`.
pub(super) fn too_few_rows(
    data: &Data,
    shares: &[f64],
    needed: usize,
    posteriors: impl FnOnce() -> Option<Matrix>,
) -> Option<String> {
    if needed == 0 {
        return None;
    }
    let mut sizes: Vec<f64> = shares.iter().map(|share| share * data.n()).collect();
    if matches!(data.responses().weights, Weights::Sampling(_)) {
        let (posteriors, mut squares) = (posteriors()?, vec![0.0; shares.len()]);
        for (_, pattern, weight) in data.used_rows() {
            crate::numeric::vector::add_scaled(&mut squares, weight * weight, posteriors.row(pattern));
        }
        sizes.iter_mut().zip(squares).for_each(|(size, squares)| *size *= *size / (squares + 1e-300));
    }
    // A class of exactly the rows needed falls short of them by rounding alone.
    let is_short = sizes.iter().any(|&size| size < needed as f64 - 0.1);
    is_short.then(|| format!("a class has fewer than the {needed} rows that its variances need"))
}

/// A message if a class is empty, or if two classes answer alike.
pub(super) fn redundancy(items: &Items, shares: &[f64], n: f64) -> Option<String> {
    if shares.iter().any(|share| share * n < EMPTY) {
        return Some("a class is empty".into());
    }
    has_twins(items).then(|| "two classes are the same".into())
}

/// Whether any two classes answer alike.
pub(super) fn has_twins(items: &Items) -> bool {
    let probabilities = &items.categorical.probabilities;
    let alike = |(a, b): (usize, usize)| {
        probabilities.row(a).iter().zip(probabilities.row(b)).all(|(p, q)| (p - q).abs() < COINCIDENT)
            && same_normals(&items.continuous, a, b)
    };
    lower(probabilities.rows()).filter(|(a, b)| a != b).any(alike)
}

fn same_normals(normals: &Gaussian, a: usize, b: usize) -> bool {
    let deviation = |class: usize, item: usize| normals.covariance(class, item, item).sqrt();
    let same_margin = |item: usize| {
        let limit = COINCIDENT * deviation(a, item);
        (normals.means[(a, item)] - normals.means[(b, item)]).abs() < limit
            && (deviation(a, item) - deviation(b, item)).abs() < limit
    };
    let correlation = |class, (x, y)| normals.covariance(class, x, y) / (deviation(class, x) * deviation(class, y));
    let same_correlation = |pair| (correlation(a, pair) - correlation(b, pair)).abs() < COINCIDENT;
    let items = normals.means.columns();
    (0..items).all(same_margin)
        && (matches!(normals.spread, Spread::Variances(_)) || lower(items).all(same_correlation))
}

/// A message that names each item on whose tied answers a class sits. The `normals` are in the user's units.
///
/// Such a class is a proper optimum, and may be selected; but it describes how the item was scored.
pub(super) fn on_ties(data: &Data, normals: &Gaussian) -> Option<String> {
    let (classes, items) = normals.means.shape();
    let describe = |item: usize| {
        let sits = |&class: &usize| {
            let deviation = normals.covariance(class, item, item).sqrt() / data.scales[item].spread;
            deviation < 0.5 && deviation < MOSTLY_ONE_VALUE * data.tie_steps()[item]
        };
        let numbers: Vec<String> = (0..classes).filter(sits).map(|class| (class + 1).to_string()).collect();
        let noun = if numbers.len() == 1 { "class" } else { "classes" };
        (!numbers.is_empty()).then(|| format!("{} in {noun} {}", name(data, item), numbers.join(", ")))
    };
    let places: Vec<String> = (0..items).filter_map(describe).collect();
    (!places.is_empty()).then(|| {
        format!(
            "most answers to {} are one tied value, so the classes may reflect the scoring rather than kinds of people",
            places.join(" and to ")
        )
    })
}

fn name(data: &Data, continuous_item: usize) -> String {
    format!("item {}", data.categories().len() + continuous_item + 1)
}
