//! Bivariate residuals: the association between two items that a model leaves unexplained.

use rayon::prelude::*;

use crate::data::cells;
use crate::{Data, MISSING, Matrix, MixtureParameters, Parameters, Result};

/// Items × items: a χ² per degree of freedom for each pair, over the rows that answered both. Values above
/// about 4 point to dependence within classes.
///
/// Two categorical items get Pearson's χ² on their table. A continuous item is compared by its mean in each
/// category of a categorical one, and by Fisher's z of its correlation with another continuous one. Under sampling
/// weights each is divided by the design effect.
///
/// # Errors
/// As [`Parameters::predict`].
pub fn bivariate_residuals(parameters: &MixtureParameters, data: &Data) -> Result<Matrix> {
    parameters.check()?;
    let parameters = parameters.marginal_profiles();
    let (items, shares) = (parameters.items.standardized(data)?, &parameters.membership.proportions);
    let (probabilities, gaussian, responses) = (&items.categorical.probabilities, &items.continuous, data.responses());
    let ranges: Vec<_> = cells(data.categories()).collect();
    let average = |value: &dyn Fn(usize) -> f64| {
        shares.iter().enumerate().map(|(class, share)| share * value(class)).sum::<f64>()
    };
    let mean = |item: usize| average(&|class| gaussian.means[(class, item)]);
    let covariance = |a: usize, b: usize| {
        average(&|class| gaussian.covariance(class, a, b) + gaussian.means[(class, a)] * gaussian.means[(class, b)])
            - mean(a) * mean(b)
    };
    let rows = || data.patterns.iter().enumerate().map(|(pattern, &row)| (row, data.weight(pattern)));
    let code =
        |row: usize, item: usize| Some(responses.codes(row)[item]).filter(|&code| code != MISSING).map(usize::from);
    let value = |row: usize, item: usize| {
        Some(data.scales[item].apply(responses.values[(row, item)])).filter(|value| !value.is_nan())
    };

    let both_categorical = |a: usize, b: usize| {
        let mut observed = Matrix::zeros(ranges[a].len(), ranges[b].len());
        rows()
            .filter_map(|(row, weight)| Some((code(row, a).zip(code(row, b))?, weight)))
            .for_each(|(cell, weight)| observed[cell] += weight);
        let total: f64 = observed.values().iter().sum();
        let terms = observed.map(|u, v, count| {
            let expected = total
                * average(&|class| {
                    probabilities[(class, ranges[a].start + u)] * probabilities[(class, ranges[b].start + v)]
                });
            (count - expected).powi(2) / expected
        });
        terms.values().iter().sum::<f64>() / ((ranges[a].len() - 1) * (ranges[b].len() - 1)) as f64
    };
    let mixed = |a: usize, b: usize| {
        let mut sums = vec![(0.0, 0.0); ranges[b].len()];
        for ((y, category), weight) in
            rows().filter_map(|(row, weight)| Some((value(row, a).zip(code(row, b))?, weight)))
        {
            sums[category] = (sums[category].0 + weight, sums[category].1 + weight * y);
        }
        let term = |(cell, (count, sum)): (usize, (f64, f64))| {
            let expected = average(&|class| probabilities[(class, cell)] * gaussian.means[(class, a)])
                / average(&|class| probabilities[(class, cell)]);
            (sum - count * expected).powi(2) / (count * covariance(a, a) + 1e-300)
        };
        ranges[b].clone().zip(sums).map(term).sum::<f64>() / (ranges[b].len() - 1) as f64
    };
    let both_continuous = |a: usize, b: usize| {
        let mut sums = [0.0; 6];
        for ((x, y), weight) in rows().filter_map(|(row, weight)| Some((value(row, a).zip(value(row, b))?, weight))) {
            sums.iter_mut().zip([1.0, x, y, x * x, y * y, x * y]).for_each(|(sum, term)| *sum += weight * term);
        }
        let [n, x, y, xx, yy, xy] = sums;
        let observed = (n * xy - x * y) / ((n * xx - x * x) * (n * yy - y * y)).sqrt();
        (n - 3.0).max(0.0)
            * (observed.atanh() - (covariance(a, b) / (covariance(a, a) * covariance(b, b)).sqrt()).atanh()).powi(2)
    };

    let (first, count) = (ranges.len(), ranges.len() + data.scales.len());
    let pair = |a: usize, b: usize| match (a.checked_sub(first), b.checked_sub(first)) {
        _ if a == b => 0.0,
        (Some(a), Some(b)) => both_continuous(a, b),
        (Some(a), None) => mixed(a, b),
        _ => both_categorical(a, b),
    };
    let effect = data.design_effect();
    let lower: Vec<f64> =
        (0..count).into_par_iter().flat_map_iter(|a| (0..=a).map(move |b| pair(a, b) / effect)).collect();
    Ok(Matrix::symmetric(count, &lower))
}
