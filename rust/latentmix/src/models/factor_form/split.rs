//! Changes one class of a factor mixture, to start a larger model or to hop to another optimum.

use super::FactorForm;
use crate::FmmParameters;
use crate::models::starts::{ClassChange, Split};
use crate::numeric::random::{Stream, normal};
use crate::numeric::vector::{add_scaled, inner};

/// These parameters in a new order, with the copied class set apart from its host.
pub(super) fn split(
    form: &FactorForm,
    parameters: &FmmParameters,
    change: &ClassChange,
    stream: &mut Stream,
) -> FmmParameters {
    let differs = form.differences;
    let own_variances = differs.factor_spread || differs.residuals || differs.loadings;
    let how = Split::choose(form.data, own_variances, |pattern| misfit(form, parameters, pattern), stream);
    let mut changing = Changing { form, parameters: parameters.picked(&change.order) };
    // The class whose means are held at zero cannot be the one that moves away.
    let (moved, host) =
        if form.reference == Some(change.moved) { (change.host, change.moved) } else { (change.moved, change.host) };
    changing.parameters.membership.divide(moved, host, how.part());
    match how {
        Split::Apart => {
            let shift = changing.random_shift(host, stream);
            changing.shift(moved, 1.0, &shift);
            changing.shift(host, -1.0, &shift);
        }
        Split::OnItem(item) => {
            let (mean, deviation) =
                (changing.parameters.item_mean(host, item), changing.parameters.item_variance(host, item).sqrt());
            changing.narrow(moved, item, mean + 0.8 * deviation, 0.6);
            changing.narrow(host, item, mean - 0.8 * deviation, 0.6);
        }
        Split::AtRow { pattern, width } => {
            let answers = form.data.filled_values(pattern).enumerate();
            let shift: Vec<f64> = answers.map(|(item, y)| y - changing.parameters.item_mean(host, item)).collect();
            changing.shift(moved, 1.0, &shift);
            changing.widen(moved, width);
        }
        Split::AtAnswer { item, value, width } => changing.narrow(moved, item, value, width),
        Split::Wider(width) => changing.widen(moved, width),
    }
    changing.parameters
}

/// These parameters with a class replaced by one of the `donor`'s, as nearly as the model lets it differ.
pub(super) fn transplant(
    form: &FactorForm,
    parameters: FmmParameters,
    lost: usize,
    donor: &FmmParameters,
    gained: usize,
) -> FmmParameters {
    // Each solution has its own units for the factors.
    let unit = |factor: usize| {
        let own: Vec<f64> = parameters.loadings[lost].column(factor).collect();
        let theirs: Vec<f64> = donor.loadings[gained].column(factor).collect();
        let variances =
            [(donor, gained), (&parameters, lost)].map(|(of, class)| of.factors.covariance(class, factor, factor));
        if form.differences.loadings {
            (variances[1] / variances[0]).sqrt()
        } else {
            inner(&theirs, &own) / inner(&own, &own)
        }
    };
    let donor = donor.with_factor_units(&(0..form.factors.variables).map(unit).collect::<Vec<_>>());
    let (differs, mut changing) = (form.differences, Changing { form, parameters });
    let changed = &mut changing.parameters;
    changed.membership.set_share(lost, donor.membership.proportions[gained]);
    if differs.loadings {
        changed.loadings[lost] = donor.loadings[gained].clone();
    }
    if differs.factor_spread {
        changed.factors.change_covariances(lost, |a, b, _| donor.factors.covariance(gained, a, b));
    }
    if differs.residuals {
        changed.residual_variances.row_mut(lost).copy_from_slice(donor.residual_variances.row(gained));
    }
    let shift: Vec<f64> =
        (0..form.regressions.len()).map(|item| donor.item_mean(gained, item) - changed.item_mean(lost, item)).collect();
    changing.shift(lost, 1.0, &shift);
    changing.parameters
}

/// How far a pattern lies from its nearest class, roughly.
fn misfit(form: &FactorForm, parameters: &FmmParameters, pattern: usize) -> f64 {
    let from_class = |class: usize| {
        let answers = form.data.filled_values(pattern).enumerate();
        answers.map(|(item, y)| (y - parameters.item_mean(class, item)).powi(2)).sum::<f64>()
    };
    (0..parameters.loadings.len()).map(from_class).fold(f64::INFINITY, f64::min)
}

/// Parameters whose classes are changed only in what the model lets differ between them.
struct Changing<'a> {
    form: &'a FactorForm<'a>,
    parameters: FmmParameters,
}

impl Changing<'_> {
    /// About half a standard deviation in a random direction, as a change in each item.
    fn random_shift(&self, class: usize, stream: &mut Stream) -> Vec<f64> {
        let root = self.parameters.factors.covariance_matrix(class).root();
        let size = 0.7 / (root.rows() as f64).sqrt();
        let in_factors = root.apply(&(0..root.rows()).map(|_| size * normal(stream)).collect::<Vec<_>>());
        let mut shift = self.parameters.loadings[class].apply(&in_factors);
        for (shift, variance) in shift.iter_mut().zip(self.parameters.residual_variances.row(class)) {
            *shift += 0.3 * variance.sqrt() * normal(stream);
        }
        shift
    }

    /// Moves a class's item means by a multiple of `shift`, or as nearly so as its factor means can.
    fn shift(&mut self, class: usize, times: f64, shift: &[f64]) {
        let FmmParameters { loadings, intercepts, residual_variances, factors, .. } = &mut self.parameters;
        if self.form.differences.intercepts {
            return add_scaled(intercepts.row_mut(class), times, shift);
        }
        for factor in 0..factors.means.columns() {
            let own: Vec<f64> = loadings[class].column(factor).collect();
            let weights: Vec<f64> = own.iter().zip(residual_variances.row(class)).map(|(l, v)| l / v).collect();
            factors.means[(class, factor)] += times * inner(&weights, shift) / (inner(&weights, &own) + 1e-9);
        }
    }

    /// Multiplies a class's standard deviations by `width`.
    fn widen(&mut self, class: usize, width: f64) {
        let differs = self.form.differences;
        if differs.factor_spread {
            self.parameters.factors.change_covariances(class, |_, _, covariance| covariance * width * width);
        } else if differs.loadings {
            self.parameters.loadings[class].values_mut().iter_mut().for_each(|loading| *loading *= width);
        }
        if differs.residuals {
            self.parameters
                .residual_variances
                .row_mut(class)
                .iter_mut()
                .for_each(|variance| *variance *= width * width);
        }
    }

    /// Moves a class to `value` on one item and multiplies its standard deviation there by `width`. The other items
    /// follow by their regressions on that one.
    fn narrow(&mut self, class: usize, item: usize, value: f64, width: f64) {
        let (differs, parameters) = (self.form.differences, &self.parameters);
        let with_factors = parameters.factors.covariance_matrix(class).apply(parameters.loadings[class].row(item));
        let mut with_items = parameters.loadings[class].apply(&with_factors);
        let common = with_items[item] + 1e-12;
        with_items[item] += parameters.residual_variances[(class, item)];
        let distance = value - parameters.item_mean(class, item);
        if differs.intercepts {
            self.shift(class, distance / with_items[item], &with_items);
        } else {
            add_scaled(
                self.parameters.factors.means.row_mut(class),
                distance / common.max(0.1 * with_items[item]),
                &with_factors,
            );
        }

        if differs.residuals {
            self.parameters.residual_variances[(class, item)] *= width * width;
        }
        if differs.factor_spread {
            let lost = (1.0 - width * width) / common;
            let narrower = |a: usize, b: usize, covariance: f64| covariance - lost * with_factors[a] * with_factors[b];
            self.parameters.factors.change_covariances(class, narrower);
        } else if differs.loadings {
            self.parameters.loadings[class].row_mut(item).iter_mut().for_each(|loading| *loading *= width);
        }
    }
}
