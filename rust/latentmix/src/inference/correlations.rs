//! The items' correlations (polychoric, polyserial or Pearson's), and the reference of parallel analysis.
//!
//! Each categorical item is read as a normal response cut at thresholds, in the order of its codes. The thresholds
//! come from the item's own margin, and each correlation from the rows that answered both items.

use std::f64::consts::TAU;
use std::sync::LazyLock;

use rand::seq::SliceRandom;
use rayon::prelude::*;
use statrs::distribution::{Continuous, ContinuousCDF, Normal};

use crate::error::ensure;
use crate::numeric::lower;
use crate::numeric::quadrature::beta_rule;
use crate::numeric::random::{Purpose, Stream, stream};
use crate::{Data, Error, MAX_DRAWS, MAX_FACTOR_ITEMS, MISSING, Matrix, Result, Search};

/// No estimate for a categorical item is larger than this, in either direction.
const LARGEST: f64 = 0.999;
/// The most rows that parallel analysis shuffles. Chance correlations shrink with the root of the number of rows, so
/// those of a larger sample follow from these.
const SHUFFLED_ROWS: usize = 5000;

/// Items × items: polychoric correlations between categorical items, Pearson's between continuous ones, and
/// polyserial ones between the two kinds. Rows count by their weights.
///
/// The polychoric estimate is Olsson's two-step one, and the polyserial is Olsson, Drasgow and Dorans' from moments.
/// A table with an empty cell gets a weak prior against ±1.
/// A pair gets zero if either item is constant among the rows that answered both. Since each pair is estimated
/// by itself, the matrix need not be positive definite.
///
/// # Errors
/// [`Error::Data`] if no row can be used, or if there are more than [`MAX_FACTOR_ITEMS`] items;
/// [`Error::Cancelled`] if the search's control is cancelled.
pub fn correlations(data: &Data, search: &Search) -> Result<Matrix> {
    check(data)?;
    let (rows, weights): (Vec<usize>, Vec<f64>) = data.used_rows().map(|(row, _, weight)| (row, weight)).unzip();
    correlate(&columns(data, &rows, &weights), &weights, search)
}

/// Draws × items: the eigenvalues, falling, of the [`correlations`] of items that have nothing in common.
///
/// Each draw shuffles every item's answers among the rows that gave one, so it keeps the items' margins and the
/// missing answers. Under a survey design the sample has its effective size.
///
/// # Errors
/// As [`correlations`], and [`Error::Model`] unless there are 1 to [`MAX_DRAWS`] draws.
pub fn chance_eigenvalues(data: &Data, draws: usize, search: &Search) -> Result<Matrix> {
    check(data)?;
    ensure!((1..=MAX_DRAWS).contains(&draws), Model, "the number of draws must be 1 to {MAX_DRAWS}, not {draws}");
    let effective_size = data.n() / data.design_effect();
    let rows = rows_in_proportion(data, (effective_size.round() as usize).clamp(1, SHUFFLED_ROWS));
    let shrinkage = (rows.len() as f64 / effective_size).sqrt().min(1.0);
    let weights = vec![1.0; rows.len()];
    let columns = columns(data, &rows, &weights);

    let draw = |index: usize| -> Result<Vec<f64>> {
        let mut stream = stream(search.seed, Purpose::Bootstrap, index);
        let shuffled: Vec<Column> = columns.iter().map(|column| column.shuffled(&mut stream)).collect();
        let chance = correlate(&shuffled, &weights, search)?.map(|a, b, r| if a == b { r } else { r * shrinkage });
        let rising = chance.eigenvalues().ok_or_else(|| Error::Estimation("the eigenvalues were not found".into()))?;
        Ok(rising.into_iter().rev().collect())
    };
    let eigenvalues: Vec<Vec<f64>> = (0..draws).into_par_iter().map(draw).collect::<Result<_>>()?;
    Matrix::new(draws, columns.len(), eigenvalues.concat())
}

fn check(data: &Data) -> Result<()> {
    let items = data.names().items.len();
    ensure!(data.n() > 0.0, Data, "no row has an answer and a weight above zero");
    ensure!(items <= MAX_FACTOR_ITEMS, Data, "at most {MAX_FACTOR_ITEMS} items can be correlated, not {items}");
    Ok(())
}

/// This many rows, at even steps along the running sum of the weights. A heavy row is taken several times.
fn rows_in_proportion(data: &Data, count: usize) -> Vec<usize> {
    let step = data.n() / count as f64;
    let (mut rows, mut running_sum) = (Vec::with_capacity(count), 0.0);
    for (row, _, weight) in data.used_rows() {
        running_sum += weight;
        while (rows.len() as f64 + 0.5) * step < running_sum {
            rows.push(row);
        }
    }
    rows
}

/// One item's answers.
enum Column {
    /// Ranks among the categories that occur, or [`MISSING`].
    Ordinal(Vec<u8>, Margin),
    /// NaN is missing.
    Continuous(Vec<f64>),
}

/// Where a standard normal response is cut into an item's categories.
#[derive(Clone)]
struct Margin {
    thresholds: Vec<f64>,
    shares: Vec<f64>,
}

fn columns(data: &Data, rows: &[usize], weights: &[f64]) -> Vec<Column> {
    let responses = data.responses();
    let ordinal = (0..data.categories().len())
        .map(|item| Column::ordinal(rows.iter().map(|&row| responses.codes(row)[item]).collect(), weights));
    let continuous = (0..responses.values.columns())
        .map(|item| Column::Continuous(rows.iter().map(|&row| responses.values[(row, item)]).collect()));
    ordinal.chain(continuous).collect()
}

impl Column {
    fn ordinal(codes: Vec<u8>, weights: &[f64]) -> Self {
        let mut counts = [0.0; 256];
        for (&code, weight) in codes.iter().zip(weights) {
            counts[usize::from(code)] += weight;
        }
        let (mut ranks, mut occurring) = ([MISSING; 256], Vec::new());
        for code in (0..usize::from(MISSING)).filter(|&code| counts[code] > 0.0) {
            ranks[code] = occurring.len() as u8;
            occurring.push(counts[code]);
        }
        let total: f64 = occurring.iter().sum();
        let shares: Vec<f64> = occurring.iter().map(|count| count / total).collect();
        let threshold = |rank: usize| {
            let below: f64 = shares[..rank].iter().sum();
            Normal::standard().inverse_cdf(below.clamp(1e-12, 1.0 - 1e-12))
        };
        let thresholds = (1..shares.len()).map(threshold).collect();
        Self::Ordinal(codes.iter().map(|&code| ranks[usize::from(code)]).collect(), Margin { thresholds, shares })
    }

    fn shuffled(&self, stream: &mut Stream) -> Self {
        match self {
            Self::Ordinal(ranks, margin) => {
                Self::Ordinal(shuffle_present(ranks, |rank| rank != MISSING, stream), margin.clone())
            }
            Self::Continuous(values) => Self::Continuous(shuffle_present(values, |value| !value.is_nan(), stream)),
        }
    }
}

fn shuffle_present<T: Copy>(answers: &[T], is_present: impl Fn(T) -> bool, stream: &mut Stream) -> Vec<T> {
    let mut present: Vec<T> = answers.iter().copied().filter(|&answer| is_present(answer)).collect();
    present.shuffle(stream);
    answers.iter().map(|&answer| if is_present(answer) { present.pop().unwrap_or(answer) } else { answer }).collect()
}

fn correlate(columns: &[Column], weights: &[f64], search: &Search) -> Result<Matrix> {
    let of_pair = |(a, b): (usize, usize)| -> Result<f64> {
        search.control.check()?;
        Ok(match (&columns[a], &columns[b]) {
            _ if a == b => 1.0,
            (Column::Ordinal(first, first_margin), Column::Ordinal(second, second_margin)) => {
                let shape = (first_margin.shares.len(), second_margin.shares.len());
                polychoric(&cross_table(first, second, weights, shape), first_margin, second_margin)
            }
            (Column::Ordinal(ranks, margin), Column::Continuous(values))
            | (Column::Continuous(values), Column::Ordinal(ranks, margin)) => {
                polyserial(values, ranks, margin, weights)
            }
            (Column::Continuous(first), Column::Continuous(second)) => {
                pearson(first.iter().copied().zip(second.iter().copied()), weights)
            }
        })
    };
    let pairs: Vec<(usize, usize)> = lower(columns.len()).collect();
    let packed: Vec<f64> = pairs.into_par_iter().map(of_pair).collect::<Result<_>>()?;
    Ok(Matrix::symmetric(columns.len(), &packed))
}

fn pearson(pairs: impl Iterator<Item = (f64, f64)>, weights: &[f64]) -> f64 {
    let mut present = pairs.zip(weights).filter(|&((x, y), &weight)| !x.is_nan() && !y.is_nan() && weight > 0.0);
    // Distances from the first row keep the sums from cancelling, and are exactly zero for a constant item.
    let Some(((x_origin, y_origin), &first_weight)) = present.next() else { return 0.0 };
    let (mut total, mut x_sum, mut y_sum, mut xx, mut yy, mut xy) = (first_weight, 0.0, 0.0, 0.0, 0.0, 0.0);
    for ((x, y), weight) in present {
        let (x, y) = (x - x_origin, y - y_origin);
        total += weight;
        x_sum += weight * x;
        y_sum += weight * y;
        xx += weight * x * x;
        yy += weight * y * y;
        xy += weight * x * y;
    }
    let spreads = (xx - x_sum * x_sum / total).sqrt() * (yy - y_sum * y_sum / total).sqrt();
    if spreads > 0.0 { ((xy - x_sum * y_sum / total) / spreads).clamp(-1.0, 1.0) } else { 0.0 }
}

/// The correlation with the ranks, divided by the ranks' own correlation with the response that they were cut from.
fn polyserial(values: &[f64], ranks: &[u8], margin: &Margin, weights: &[f64]) -> f64 {
    if margin.thresholds.is_empty() {
        return 0.0;
    }
    let scores = ranks.iter().map(|&rank| if rank == MISSING { f64::NAN } else { f64::from(rank) });
    let ranked_shares = || margin.shares.iter().enumerate().map(|(rank, share)| (rank as f64, share));
    let mean: f64 = ranked_shares().map(|(rank, share)| share * rank).sum();
    let variance: f64 = ranked_shares().map(|(rank, share)| share * (rank - mean).powi(2)).sum();
    let covariance: f64 = margin.thresholds.iter().map(|&threshold| Normal::standard().pdf(threshold)).sum();
    (pearson(values.iter().copied().zip(scores), weights) * variance.sqrt() / covariance).clamp(-LARGEST, LARGEST)
}

fn cross_table(first: &[u8], second: &[u8], weights: &[f64], (rows, columns): (usize, usize)) -> Matrix {
    // A spare row and column take the missing answers, which saves a branch.
    let mut counts = vec![0.0; (rows + 1) * (columns + 1)];
    for ((&a, &b), weight) in first.iter().zip(second).zip(weights) {
        counts[usize::from(a).min(rows) * (columns + 1) + usize::from(b).min(columns)] += weight;
    }
    Matrix::from_fn(rows, columns, |a, b| counts[a * (columns + 1) + b])
}

/// The correlation that makes the table likeliest, by Fisher's scoring inside a bracket that shrinks at each step.
fn polychoric(table: &Matrix, first: &Margin, second: &Margin) -> f64 {
    let row_sums: Vec<f64> = (0..table.rows()).map(|a| table.row(a).iter().sum()).collect();
    let column_sums: Vec<f64> = (0..table.columns()).map(|b| table.column(b).sum()).collect();
    let varies = |sums: &[f64]| sums.iter().filter(|&&sum| sum > 0.0).count() > 1;
    if !varies(&row_sums) || !varies(&column_sums) {
        return 0.0;
    }
    let total: f64 = row_sums.iter().sum();
    // Empty cells can put the maximum at ±1 on next to no evidence, as when two rare answers never meet. Such a table
    // gets the prior 1 − r², which weighs about as much as two rows.
    let prior_weight = if table.values().contains(&0.0) { 1.0 } else { 0.0 };

    let (mut correlation, mut low, mut high) = (0.0, -LARGEST, LARGEST);
    for _ in 0..100 {
        let (score, information) = score_and_information(table, first, second, correlation);
        let unexplained = 1.0 - correlation * correlation;
        let score = score - prior_weight * 2.0 * correlation / unexplained;
        let information = total * information + prior_weight * 2.0 * (2.0 - unexplained) / unexplained.powi(2);
        if score > 0.0 {
            low = correlation;
        } else {
            high = correlation;
        }
        let scored = correlation + score / information;
        let next = if (low..=high).contains(&scored) { scored } else { 0.5 * (low + high) };
        if (next - correlation).abs() < 1e-6 {
            return next;
        }
        correlation = next;
    }
    correlation
}

/// The slope of the table's log-likelihood in the correlation, and one row's expected information.
fn score_and_information(table: &Matrix, first: &Margin, second: &Margin, correlation: f64) -> (f64, f64) {
    // Plackett's identity: the bivariate distribution function's slope in the correlation is the density. So the
    // function exceeds the product of its margins by the density's integral, which is smooth in the arcsine.
    let angle = correlation.asin();
    let nodes: Vec<(f64, f64)> =
        legendre_rule(correlation).iter().map(|(node, weight)| ((angle * node).sin(), weight * angle / TAU)).collect();
    let kernel = |h: f64, k: f64, r: f64| ((r * h * k - 0.5 * (h * h + k * k)) / (1.0 - r * r)).exp();
    let excess = at_corners(first, second, |h, k| nodes.iter().map(|&(r, weight)| weight * kernel(h, k, r)).sum());
    let density = at_corners(first, second, |h, k| kernel(h, k, correlation) / (TAU * angle.cos()));

    let (mut score, mut information) = (0.0, 0.0);
    for a in 0..table.rows() {
        for b in 0..table.columns() {
            let over_cell = |f: &Matrix| f[(a + 1, b + 1)] - f[(a, b + 1)] - f[(a + 1, b)] + f[(a, b)];
            let probability = (first.shares[a] * second.shares[b] + over_cell(&excess)).max(1e-14);
            let slope = over_cell(&density);
            score += table[(a, b)] * slope / probability;
            information += slope * slope / probability;
        }
    }
    (score, information)
}

/// A function's value at each pair of thresholds, with a border of zeros for the infinite ones.
fn at_corners(first: &Margin, second: &Margin, function: impl Fn(f64, f64) -> f64) -> Matrix {
    let (rows, columns) = (first.shares.len(), second.shares.len());
    Matrix::from_fn(rows + 1, columns + 1, |a, b| {
        let is_border = a == 0 || b == 0 || a == rows || b == columns;
        if is_border { 0.0 } else { function(first.thresholds[a - 1], second.thresholds[b - 1]) }
    })
}

/// Nodes and weights on (0, 1); a stronger correlation needs more of them.
fn legendre_rule(correlation: f64) -> &'static [(f64, f64)] {
    static RULES: LazyLock<[Vec<(f64, f64)>; 4]> =
        LazyLock::new(|| [3, 6, 16, 48].map(|order| beta_rule(1.0, 1.0, order)));
    &RULES[[0.05, 0.3, 0.85].iter().filter(|&&limit| correlation.abs() > limit).count()]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numeric::random::normal;
    use crate::{Responses, Weights};

    /// Two skewed ordinal items and a continuous one, whose responses all correlate at 0.6. A tenth are missing.
    fn sample(rows: usize) -> Responses {
        let cuts: [&[f64]; 2] = [&[-2.0, -1.4, -0.8, 0.0], &[1.0]];
        let mut stream = stream(1, Purpose::Sample, 0);
        let (mut codes, mut values) = (Vec::new(), Vec::new());
        for row in 0..rows {
            let factor = normal(&mut stream);
            let mut response = || 0.6_f64.sqrt() * factor + 0.4_f64.sqrt() * normal(&mut stream);
            for (item, cuts) in cuts.iter().enumerate() {
                let response = response();
                let code = cuts.iter().filter(|&&cut| response > cut).count() as u8;
                codes.push(if row % 10 == item { MISSING } else { code });
            }
            values.push(if row % 10 == 2 { f64::NAN } else { 1e6 + response() });
        }
        Responses {
            categories: vec![5, 2],
            codes,
            values: Matrix::new(rows, 1, values).unwrap(),
            ..Responses::default()
        }
    }

    fn correlations_of(responses: Responses) -> Matrix {
        correlations(&Data::new(responses).unwrap(), &Search::default()).unwrap()
    }

    #[test]
    fn a_large_sample_recovers_the_correlation_of_the_responses() {
        let found = correlations_of(sample(50_000));
        for (a, b) in [(1, 0), (2, 0), (2, 1)] {
            assert!((found[(a, b)] - 0.6).abs() < 0.025, "{found:?}");
        }
    }

    #[test]
    fn median_splits_follow_sheppards_formula() {
        for correlation in [-0.99, -0.5, 0.0, 0.02, 0.2, 0.8, 0.95_f64] {
            let agree = 1000.0 * (0.25 + correlation.asin() / TAU);
            let weights = Weights::Frequency(vec![agree, 500.0 - agree, 500.0 - agree, agree]);
            let table = Responses { weights, ..Responses::categorical(&[[0, 0], [0, 1], [1, 0], [1, 1]]).unwrap() };
            assert!((correlations_of(table)[(0, 1)] - correlation).abs() < 1e-6);
        }
    }

    #[test]
    fn weights_equal_repeated_rows() {
        let responses = sample(200);
        let repeated: Vec<usize> = (0..200).flat_map(|row| std::iter::repeat_n(row, row % 3)).collect();
        let weights = Weights::Frequency((0..200).map(|row| f64::from(row % 3)).collect());
        let by_rows = correlations_of(responses.pick(&repeated));
        let by_weights = correlations_of(Responses { weights, ..responses });
        assert!(by_rows.values().iter().zip(by_weights.values()).all(|(a, b)| (a - b).abs() < 1e-9));
    }

    #[test]
    fn items_that_never_meet_or_never_vary_get_zero() {
        let rows = [[0, MISSING, 1], [2, MISSING, 1], [MISSING, 0, 1], [MISSING, 1, 1]];
        assert_eq!(correlations_of(Responses::categorical(&rows).unwrap()), Matrix::identity(3));
    }

    #[test]
    fn an_empty_cell_counts_by_how_full_it_would_be_by_chance() {
        let without_high_pairs = |high: f64| {
            let weights = Weights::Frequency(vec![500.0 - 2.0 * high, high, high]);
            correlations_of(Responses { weights, ..Responses::categorical(&[[0, 0], [0, 1], [1, 0]]).unwrap() })[(0, 1)]
        };
        assert!((-0.3..0.0).contains(&without_high_pairs(5.0)));
        assert!((-LARGEST..-0.9).contains(&without_high_pairs(200.0)));
    }

    #[test]
    fn chance_correlations_have_their_sampling_variance() {
        // Between two median splits that variance is (π/2)²/n, and the first eigenvalue is 1 + |r|.
        for size in [400.0, 1e6] {
            let weights = Weights::Frequency(vec![size / 2.0; 2]);
            let data = Data::new(Responses { weights, ..Responses::categorical(&[[0, 0], [1, 1]]).unwrap() }).unwrap();
            let eigenvalues = chance_eigenvalues(&data, 300, &Search::default()).unwrap();
            let variance = eigenvalues.column(0).map(|first| (first - 1.0).powi(2)).sum::<f64>() / 300.0;
            assert!((variance * size / (TAU / 4.0).powi(2) - 1.0).abs() < 0.3, "{variance} with {size} rows");
        }
    }
}
