//! Bivariate residuals: the association between two items that a model leaves unexplained.

use rayon::prelude::*;

use crate::error::ensure;
use crate::families::IndicatorMoments;
use crate::models::Margins;
use crate::{Block, Data, MISSING, Matrix, MixtureParameters, Parameters, Result};

/// No category counts as less likely than this.
const LEAST_PROBABILITY: f64 = 1e-14;

/// Items × items: a χ² per degree of freedom for each pair, over the rows that answered both. Values above
/// about 4 point to dependence that the classes and factors do not explain.
///
/// Two categorical items get Pearson's χ² on their table. A continuous item or a count is compared by its mean in each
/// category of a categorical one, and by Fisher's z of its correlation with another of its kind. Under sampling
/// weights each is divided by the design effect.
///
/// # Errors
/// As [`Parameters::predict`].
pub fn bivariate_residuals(parameters: &MixtureParameters, data: &Data) -> Result<Matrix> {
    let (pairs, shape) = (Pairs::new(parameters, data)?, parameters.shape());
    let first_number = shape.categories.len();
    let of_pair = |a: usize, b: usize| match (a >= first_number, b >= first_number) {
        _ if a == b => 0.0,
        (true, true) => pairs.of_numbers(a, b),
        (true, false) => pairs.of_number_and_codes(a, b),
        _ => pairs.of_codes(a, b),
    };
    let (items, effect) = (shape.items(), data.design_effect());
    let lower: Vec<f64> =
        (0..items).into_par_iter().flat_map_iter(|a| (0..=a).map(move |b| of_pair(a, b) / effect)).collect();
    Ok(Matrix::symmetric(items, &lower))
}

impl MixtureParameters {
    /// For each of some pairs of items, how far their covariance in the data lies above the model's: the direction of
    /// their [bivariate residual](bivariate_residuals). Categories count as their codes.
    ///
    /// # Errors
    /// As [`Parameters::predict`], and [`Error::Model`](crate::Error::Model) if there is no such pair.
    pub fn surplus_covariances(&self, data: &Data, wanted: &[(usize, usize)]) -> Result<Vec<f64>> {
        let pairs = Pairs::new(self, data)?;
        let exists = |&(a, b): &(usize, usize)| a != b && a.max(b) < self.shape().items();
        ensure!(wanted.iter().all(exists), Model, "a pair must be of two different items of the model");
        Ok(wanted.par_iter().map(|&(a, b)| pairs.surplus_covariance(a, b)).collect())
    }
}

/// The data, and what the mixture of all components expects of them.
struct Pairs<'a> {
    data: &'a Data,
    shares: Vec<f64>,
    components: Vec<Component>,
    /// Components × continuous items.
    variances: Matrix,
}

/// What one component expects of the items.
struct Component {
    margins: Margins,
    log_linear: Option<IndicatorMoments>,
}

impl Component {
    fn all(parameters: &MixtureParameters, data: &Data) -> Vec<Self> {
        let classes = parameters.shape().classes;
        let of_component = |(component, margins): (usize, Margins)| Self {
            margins,
            log_linear: log_linear_moments(parameters, data, component / classes, component % classes),
        };
        parameters.margins().into_par_iter().enumerate().map(of_component).collect()
    }

    fn mean(&self, item: usize, outcome: usize) -> f64 {
        let of_log_linear = self.log_linear.as_ref().and_then(|own| own.mean((item, outcome)));
        of_log_linear.unwrap_or_else(|| self.margins.mean(item, outcome))
    }

    fn covariance(&self, a: (usize, usize), b: (usize, usize)) -> f64 {
        let of_log_linear = self.log_linear.as_ref().and_then(|own| own.covariance(a, b));
        of_log_linear.unwrap_or_else(|| self.margins.covariance(a, b))
    }
}

/// Where covariates predict such items, each of the group's rows counts by its prior probability of the class.
fn log_linear_moments(
    parameters: &MixtureParameters,
    data: &Data,
    group: usize,
    class: usize,
) -> Option<IndicatorMoments> {
    let (items, responses) = (parameters.log_linear(group)?, data.responses());
    let Some(covariates) =
        responses.covariates.as_ref().filter(|_| parameters.slots().has(Block::CategoryCoefficients))
    else {
        return Some(items.moments(class, std::iter::once((&[][..], 1.0))));
    };
    let membership = parameters.membership(group);
    let rows = data.used_rows().filter(|&(row, ..)| usize::from(responses.group(row)) == group);
    let weighted = |(row, _, weight): (usize, usize, f64)| {
        (covariates.row(row), weight * membership.priors(covariates.row(row))[class])
    };
    Some(items.moments(class, rows.map(weighted)))
}

impl<'a> Pairs<'a> {
    fn new(parameters: &MixtureParameters, data: &'a Data) -> Result<Self> {
        parameters.check()?;
        let shape = parameters.shape();
        let same_items = shape.categories == data.categories() && shape.continuous == data.scales.len();
        ensure!(same_items, Data, "the data's items and categories are not those of the model");
        let has_covariates =
            !parameters.slots().has(Block::CategoryCoefficients) || shape.covariates == data.covariate_scales.len();
        ensure!(has_covariates, Data, "the data's covariates are not the model's");
        let shares = parameters.groups_as_classes().class_proportions();
        Ok(Self { data, shares, components: Component::all(parameters, data), variances: parameters.item_moments().1 })
    }

    fn average(&self, value: impl Fn(usize, &Component) -> f64) -> f64 {
        self.components.iter().enumerate().map(|(component, own)| self.shares[component] * value(component, own)).sum()
    }

    /// A category's probability, or a number's mean.
    fn mean(&self, (item, outcome): (usize, usize)) -> f64 {
        self.average(|_, own| own.mean(item, outcome))
    }

    fn covariance(&self, a: (usize, usize), b: (usize, usize)) -> f64 {
        let (mean_a, mean_b) = (self.mean(a), self.mean(b));
        self.average(|_, own| own.covariance(a, b) + (own.mean(a.0, a.1) - mean_a) * (own.mean(b.0, b.1) - mean_b))
    }

    fn variance(&self, item: usize) -> f64 {
        let (mean, column) = (self.mean((item, 0)), item - self.data.categories().len());
        self.average(|component, own| self.variances[(component, column)] + (own.mean(item, 0) - mean).powi(2))
    }

    /// Each pattern's two answers and its weight, where it has both.
    fn answered<A, B>(
        &self,
        first: impl Fn(usize) -> Option<A>,
        second: impl Fn(usize) -> Option<B>,
    ) -> impl Iterator<Item = (A, B, f64)> {
        let patterns = self.data.patterns.iter().enumerate();
        patterns.filter_map(move |(pattern, &row)| Some((first(row)?, second(row)?, self.data.weight(pattern))))
    }

    fn codes(&self, item: usize) -> impl Fn(usize) -> Option<usize> {
        move |row| Some(self.data.responses().codes(row)[item]).filter(|&code| code != MISSING).map(usize::from)
    }

    /// A row's answer less the model's mean.
    fn deviations(&self, item: usize) -> impl Fn(usize) -> Option<f64> {
        let (mean, column) = (self.mean((item, 0)), item - self.data.categories().len());
        move |row| Some(self.data.responses().values[(row, column)] - mean).filter(|value| !value.is_nan())
    }

    fn surplus_covariance(&self, a: usize, b: usize) -> f64 {
        let categories = self.data.categories();
        // Each outcome with what it adds to the item's number.
        let outcomes = |item: usize| match categories.get(item) {
            Some(&count) => (1..count).map(|code| ((item, code), code as f64)).collect(),
            None => vec![((item, 0), 1.0)],
        };
        let mut expected = 0.0;
        for (of_a, x) in outcomes(a) {
            expected += outcomes(b).into_iter().map(|(of_b, y)| x * y * self.covariance(of_a, of_b)).sum::<f64>();
        }
        let numbers = |item: usize| -> Box<dyn Fn(usize) -> Option<f64>> {
            if item >= categories.len() {
                return Box::new(self.deviations(item));
            }
            let codes = self.codes(item);
            Box::new(move |row| codes(row).map(|code| code as f64))
        };
        let mut sums = [0.0; 4];
        for (x, y, weight) in self.answered(numbers(a), numbers(b)) {
            sums.iter_mut().zip([1.0, x, y, x * y]).for_each(|(sum, term)| *sum += weight * term);
        }
        let [n, x, y, xy] = sums;
        (xy - x * y / n) / n - expected
    }

    fn of_codes(&self, a: usize, b: usize) -> f64 {
        let mut observed = Matrix::zeros(self.data.categories()[a], self.data.categories()[b]);
        self.answered(self.codes(a), self.codes(b)).for_each(|(u, v, weight)| observed[(u, v)] += weight);
        let total: f64 = observed.values().iter().sum();
        let terms = observed.map(|u, v, count| {
            let within = |own: &Component| own.mean(a, u) * own.mean(b, v) + own.covariance((a, u), (b, v));
            let expected = total * self.average(|_, own| within(own)).max(LEAST_PROBABILITY);
            (count - expected).powi(2) / expected
        });
        terms.values().iter().sum::<f64>() / ((observed.rows() - 1) * (observed.columns() - 1)) as f64
    }

    fn of_number_and_codes(&self, a: usize, b: usize) -> f64 {
        let categories = self.data.categories()[b];
        let (mut counts, mut sums) = (vec![0.0; categories], vec![0.0; categories]);
        for (deviation, category, weight) in self.answered(self.deviations(a), self.codes(b)) {
            counts[category] += weight;
            sums[category] += weight * deviation;
        }
        let term = |category: usize| {
            let expected = self.covariance((a, 0), (b, category)) / self.mean((b, category)).max(LEAST_PROBABILITY);
            (sums[category] - counts[category] * expected).powi(2) / (counts[category] * self.variance(a))
        };
        (0..categories).filter(|&category| counts[category] > 0.0).map(term).sum::<f64>() / (categories - 1) as f64
    }

    fn of_numbers(&self, a: usize, b: usize) -> f64 {
        let (unit_a, unit_b) = (self.variance(a).sqrt(), self.variance(b).sqrt());
        let mut sums = [0.0; 6];
        for (x, y, weight) in self.answered(self.deviations(a), self.deviations(b)) {
            let (x, y) = (x / unit_a, y / unit_b);
            sums.iter_mut().zip([1.0, x, y, x * x, y * y, x * y]).for_each(|(sum, term)| *sum += weight * term);
        }
        let [n, x, y, xx, yy, xy] = sums;
        let observed = (n * xy - x * y) / ((n * xx - x * x) * (n * yy - y * y)).sqrt();
        let expected = self.covariance((a, 0), (b, 0)) / (unit_a * unit_b);
        (n - 3.0).max(0.0) * (observed.atanh() - expected.atanh()).powi(2)
    }
}

#[cfg(test)]
mod tests {
    use crate::models::truths::{ITEM_MODELS, of_all_kinds};
    use crate::{Data, Parameters, Rows};

    #[test]
    fn residuals_stay_small_in_a_large_sample_from_the_model() {
        for item_model in ITEM_MODELS {
            let truth = of_all_kinds(item_model, 1);
            let data = Data::new(truth.sample(Rows::Quota(40_000), 3).unwrap().responses).unwrap();
            let residuals = super::bivariate_residuals(&truth, &data).unwrap();
            assert!(residuals.values().iter().all(|&residual| residual < 25.0), "{residuals:?}");
        }
    }
}
