//! The one rule for degenerate solutions. No part of it depends on the items' units or on how far classes lie apart.
//!
//! A solution has *collapsed* if its likelihood is running off to infinity, or rests on too few rows. Its likelihood
//! then means nothing, and the search sets it aside. A solution is *redundant* if it is really a smaller model. Its
//! likelihood is sound, so it competes with the others, but it is flagged if it wins.

use crate::families::least_deviation;
use crate::numeric::vector::add_scaled;
use crate::numeric::{Matrix, ROWS, lower};
use crate::{Block, Data, Gaussian, Items, ParameterTable, Spread};

/// An item is a linear function of the others once they leave less than this share of its variance.
pub(super) const COLLINEAR: f64 = 1e-8;
/// A class narrower than this share of the step between tied answers can hold only one of those answers.
const ONE_VALUE: f64 = 0.03;
/// In a class narrower than this share of that step, about two thirds of the answers are the same.
const MOSTLY_ONE_VALUE: f64 = 0.52;
/// A class with less variance than this, in standard units, is checked for whether nearly all its answers are the same.
const VERY_NARROW: f64 = 1e-3;
const NEARLY_ALL: f64 = 0.9;
/// Two classes coincide when no probability or correlation differs by this much, and no mean or standard deviation
/// by this share of their standard deviation.
const COINCIDENT: f64 = 0.01;
/// A class is empty when it expects fewer rows than this.
pub(super) const EMPTY: f64 = 0.01;
/// The rows that a class needs for variances of its own.
const ROWS_FOR_VARIANCES: usize = 5;
/// A class is small if it has fewer than this many times the rows that it needs.
const SMALL: f64 = 12.0;
/// A class is narrow if, in some direction, it has less than this share of the classes' pooled variance.
const NARROW: f64 = 0.1;

/// The rows that a class needs for the variances and covariances that are its own; zero if it has none.
pub(super) fn rows_needed(table: &ParameterTable) -> usize {
    let shape = table.shape();
    // Covariances need twice as many rows as they have variables.
    let mut variables = 0;
    for block in [Block::Covariances, Block::ResidualCovariances, Block::FactorCovariances] {
        let mut own: Vec<_> =
            table.own_in_last_class(block).flat_map(|key| [key.item.or(key.factor), key.other]).collect();
        own.sort_unstable();
        own.dedup();
        variables = variables.max(own.len());
    }
    if table.differs_by_class(Block::Loadings) {
        variables = variables.max(shape.factors.len() + 2);
    }
    if table.shares_spread() { 0 } else { ROWS_FOR_VARIANCES.max(2 * variables) }
}

/// A message if an item's variance within a class, in standard units, has shrunk onto one value. The model's
/// arithmetic holds standard deviations at or above `floor`.
pub(super) fn collapsed_variance(data: &Data, item: usize, variance: f64, floor: f64) -> Option<String> {
    (variance.sqrt() < 3.0 * floor.max(least_deviation(&data.scales[item])) || allows_one_value(data, item, variance))
        .then(|| format!("the variance of {} collapsed within a class", name(data, item)))
}

/// A message if a very narrow class lies on one tied answer to an item, such as a ceiling, and reaches hardly any
/// other. Where its variance is implied by other parameters, a climb may stall on the way to zero.
pub(super) fn on_one_answer(data: &Data, item: usize, mean: f64, variance: f64) -> Option<String> {
    if variance > VERY_NARROW {
        return None;
    }
    let answers = (0..data.patterns.len()).map(|pattern| data.values(pattern / ROWS)[item].0[pattern % ROWS]);
    let mut near: Vec<f64> = answers.filter(|answer| (answer - mean).powi(2) < 9.0 * variance).collect();
    near.sort_unstable_by(f64::total_cmp);
    let most = near.chunk_by(|a, b| a == b).map(<[f64]>::len).max()?;
    (most >= ROWS_FOR_VARIANCES && most as f64 >= NEARLY_ALL * near.len() as f64)
        .then(|| format!("the variance of {} collapsed within a class", name(data, item)))
}

fn allows_one_value(data: &Data, item: usize, variance: f64) -> bool {
    variance < 0.01 && variance.sqrt() < ONE_VALUE * data.tie_steps()[item]
}

/// A message if the others leave less than a share `least` of the variance of one of these `items`, or leave it only
/// one of its tied values.
pub(super) fn collinear(data: &Data, covariance: &Matrix, items: &[usize], least: f64) -> Option<String> {
    let is_determined = |(index, share): (usize, f64)| {
        share < least || collapsed_variance(data, items[index], share * covariance[(index, index)], 0.0).is_some()
    };
    let index = match covariance.cholesky() {
        Some(factor) => factor.unexplained_shares().into_iter().enumerate().position(is_determined)?,
        None => items.len() - 1,
    };
    Some(format!("{} is a linear function of other items within a class", name(data, items[index])))
}

/// A message if a class of this expected size has fewer rows than are `needed`.
pub(super) fn below_needed(size: f64, needed: usize) -> Option<String> {
    // A class of exactly the rows needed falls short of them by rounding alone.
    (size < needed as f64 - 0.1).then(|| format!("a class has fewer than the {needed} rows that its variances need"))
}

/// A solution whose classes have variances of their own. The last two parts are asked for only if a class is small.
pub(super) struct OwnVariances<'a> {
    pub data: &'a Data,
    pub shares: &'a [f64],
    /// The rows that a class needs.
    pub needed: usize,
    /// The model's parameters per class.
    pub parameters: usize,
    /// The continuous items' distribution in each class.
    pub normals: &'a dyn Fn() -> Gaussian,
    /// Patterns × classes.
    pub posteriors: &'a dyn Fn() -> Option<Matrix>,
}

impl OwnVariances<'_> {
    /// A message if a class has too few rows for its variances.
    ///
    /// Every sample has a handful of rows that lie close to one point or plane by chance, and each such handful is a
    /// local optimum. So a class that is both small and narrow must also explain its rows better than chance would.
    pub fn too_few_rows(&self) -> Option<String> {
        let (sizes, needed) = (self.sizes()?, self.needed as f64);
        if let Some(message) = sizes.iter().find_map(|&size| below_needed(size, self.needed)) {
            return Some(message);
        }
        let small: Vec<usize> = (0..sizes.len()).filter(|&class| sizes[class] < SMALL * needed).collect();
        let normals = (!small.is_empty()).then(self.normals)?;
        let mut narrow = small.into_iter().filter(|&class| self.is_narrow(&normals, class)).peekable();
        narrow.peek()?;
        let (posteriors, effect) = ((self.posteriors)()?, self.data.design().weighting_effect());
        let penalty = 0.5 * self.parameters as f64 * (self.data.n() / effect).ln() * effect;
        // That is BIC's penalty. The fewer its rows, the more a class can gain by chance beyond it.
        let by_chance = |class: usize| penalty * (1.0 + 2.0 * needed / sizes[class]);
        let class = narrow.find(|&class| self.loss_without(&posteriors, class) < by_chance(class))?;
        Some(format!("a narrow class rests on {:.0} rows, which could lie so close by chance", sizes[class]))
    }

    /// Each class's expected rows; under sampling weights, Kish's effective number.
    fn sizes(&self) -> Option<Vec<f64>> {
        if !self.data.design().has_sampling_weights() {
            return Some(self.shares.iter().map(|share| share * self.data.n()).collect());
        }
        let posteriors = (self.posteriors)()?;
        let (mut sums, mut squares) = (vec![0.0; self.shares.len()], vec![1e-300; self.shares.len()]);
        for (_, pattern, weight) in self.data.used_rows() {
            add_scaled(&mut sums, weight, posteriors.row(pattern));
            add_scaled(&mut squares, weight * weight, posteriors.row(pattern));
        }
        Some(sums.iter().zip(squares).map(|(sum, squares)| sum * sum / squares).collect())
    }

    fn is_narrow(&self, normals: &Gaussian, class: usize) -> bool {
        let excess = |a: usize, b: usize| {
            let pooled: f64 =
                self.shares.iter().enumerate().map(|(other, share)| share * normals.covariance(other, a, b)).sum();
            normals.covariance(class, a, b) - NARROW * pooled
        };
        let items = normals.means.columns();
        match normals.spread {
            Spread::Variances(_) => (0..items).any(|item| excess(item, item) < 0.0),
            Spread::Covariances(_) => Matrix::from_fn(items, items, excess).cholesky().is_none(),
        }
    }

    /// How far the log-likelihood falls if a class's share is dealt out to the others.
    fn loss_without(&self, posteriors: &Matrix, class: usize) -> f64 {
        let of_pattern = |pattern: usize| {
            let others: f64 =
                (0..self.shares.len()).filter(|&other| other != class).map(|other| posteriors[(pattern, other)]).sum();
            -self.data.weight(pattern) * (others.max(1e-300) / (1.0 - self.shares[class])).ln()
        };
        (0..posteriors.rows()).map(of_pattern).sum()
    }
}

/// A message if a class is empty, or if two classes answer alike in every group.
pub(super) fn redundancy(groups: &[Items], shares: &[f64], n: f64) -> Option<String> {
    if shares.iter().any(|share| share * n < EMPTY) {
        return Some("a class is empty".into());
    }
    groups.iter().all(has_twins).then(|| "two classes are the same".into())
}

/// Whether any two classes answer alike.
pub(super) fn has_twins(items: &Items) -> bool {
    let probabilities = &items.categorical.probabilities;
    let alike = |(a, b): (usize, usize)| {
        probabilities.row(a).iter().zip(probabilities.row(b)).all(|(p, q)| (p - q).abs() < COINCIDENT)
            && same_normals(&items.continuous, a, b)
            && same_slopes(items, a, b)
            && items.log_linear.as_ref().is_none_or(|own| own.largest_difference(a, b) < COINCIDENT)
    };
    lower(probabilities.rows()).filter(|(a, b)| a != b).any(alike)
}

fn same_slopes(items: &Items, a: usize, b: usize) -> bool {
    let (Some(first), Some(second)) = (items.slopes.get(a), items.slopes.get(b)) else { return true };
    (0..first.rows()).all(|item| {
        let limit = COINCIDENT * items.continuous.covariance(a, item, item).sqrt();
        first.row(item).iter().zip(second.row(item)).all(|(own, other)| (own - other).abs() < limit)
    })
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

/// A message that names each item on whose tied answers a class sits. The `normals` are in standard units.
///
/// Such a class is a proper optimum, and may be selected; but it describes how the item was scored.
pub(super) fn on_ties(data: &Data, normals: &Gaussian) -> Option<String> {
    let (classes, items) = normals.means.shape();
    let describe = |item: usize| {
        let sits = |&class: &usize| {
            let deviation = normals.covariance(class, item, item).sqrt();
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
    data.item_name(data.categories().len() + continuous_item)
}
