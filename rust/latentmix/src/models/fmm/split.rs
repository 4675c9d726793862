//! Changes one class of a factor mixture, to start a larger model or to hop to another optimum.

use super::FmmParameters;
use super::form::FmmForm;
use crate::Parameters;
use crate::models::starts::Split;
use crate::numeric::random::{Stream, normal};
use crate::numeric::vector::{add_scaled, inner};

/// These parameters in this order, in which the class `moved` copies the `host`, with the two set apart.
pub(super) fn split(
    form: &FmmForm,
    parameters: &FmmParameters,
    (order, mut moved, mut host): (Vec<usize>, usize, usize),
    stream: &mut Stream,
) -> FmmParameters {
    let vary = form.spec.vary;
    let own_variances = vary.factor_cov || vary.residuals || vary.loadings;
    let how = Split::choose(form.rows, own_variances, |pattern| misfit(form, parameters, pattern), stream);
    let mut changing = Changing { form, parameters: parameters.reordered(&order) };
    if form.factors.fixed_means == (moved, moved + 1) {
        (moved, host) = (host, moved);
    }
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
            let answers = form.rows.filled_values(pattern).enumerate();
            let shift: Vec<f64> = answers.map(|(item, y)| y - changing.parameters.item_mean(host, item)).collect();
            changing.shift(moved, 1.0, &shift);
            changing.widen(moved, width);
        }
        Split::AtAnswer { item, value, width } => changing.narrow(moved, item, value, width),
        Split::Wider(width) => changing.widen(moved, width),
    }
    changing.finish()
}

/// These parameters with a class replaced by one of the `donor`'s, as nearly as the model lets it differ.
pub(super) fn transplant(
    form: &FmmForm,
    parameters: FmmParameters,
    donor: &FmmParameters,
    stream: &mut Stream,
) -> FmmParameters {
    let (lost, gained) = (parameters.membership.minor_class(stream), donor.membership.minor_class(stream));
    // Each solution has its own units for the factors.
    let unit = |factor: usize| {
        let own: Vec<f64> = parameters.loadings[lost].column(factor).collect();
        let theirs: Vec<f64> = donor.loadings[gained].column(factor).collect();
        let variances =
            [(donor, gained), (&parameters, lost)].map(|(of, class)| of.factors.covariance(class, factor, factor));
        if form.spec.vary.loadings {
            (variances[1] / variances[0]).sqrt()
        } else {
            inner(&theirs, &own) / inner(&own, &own)
        }
    };
    let donor = donor.with_factor_units(&donor.factors.means.map(|_, factor, _| unit(factor)));
    let (vary, mut changing) = (form.spec.vary, Changing { form, parameters });
    let changed = &mut changing.parameters;
    changed.membership.set_share(lost, donor.membership.proportions[gained]);
    if vary.loadings {
        changed.loadings[lost] = donor.loadings[gained].clone();
    }
    if vary.factor_cov {
        changed.factors.change_covariances(lost, |a, b, _| donor.factors.covariance(gained, a, b));
    }
    if vary.residuals {
        changed.residual_variances.row_mut(lost).copy_from_slice(donor.residual_variances.row(gained));
    }
    let shift: Vec<f64> =
        (0..form.regressions.len()).map(|item| donor.item_mean(gained, item) - changed.item_mean(lost, item)).collect();
    changing.shift(lost, 1.0, &shift);
    changing.finish()
}

/// How far a pattern lies from its nearest class, roughly.
fn misfit(form: &FmmForm, parameters: &FmmParameters, pattern: usize) -> f64 {
    let from_class = |class: usize| {
        let answers = form.rows.filled_values(pattern).enumerate();
        answers.map(|(item, y)| (y - parameters.item_mean(class, item)).powi(2)).sum::<f64>()
    };
    (0..parameters.loadings.len()).map(from_class).fold(f64::INFINITY, f64::min)
}

/// Parameters whose classes are changed only in what the model lets differ between them.
struct Changing<'a> {
    form: &'a FmmForm<'a>,
    parameters: FmmParameters,
}

impl Changing<'_> {
    fn finish(self) -> FmmParameters {
        let spec = &self.form.spec;
        if spec.vary.loadings && !spec.zero_intercepts && !spec.vary.intercepts {
            // The class at the origin may have moved, or have been given up.
            return self.parameters.with_reference(self.form.factors.fixed_means.0);
        }
        self.parameters
    }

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
        if self.form.spec.vary.intercepts {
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
        let vary = self.form.spec.vary;
        if vary.factor_cov {
            self.parameters.factors.change_covariances(class, |_, _, covariance| covariance * width * width);
        } else if vary.loadings {
            self.parameters.loadings[class].values_mut().iter_mut().for_each(|loading| *loading *= width);
        }
        if vary.residuals {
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
        let (vary, parameters) = (self.form.spec.vary, &self.parameters);
        let with_factors = parameters.factors.covariance_matrix(class).apply(parameters.loadings[class].row(item));
        let mut with_items = parameters.loadings[class].apply(&with_factors);
        let common = with_items[item] + 1e-12;
        with_items[item] += parameters.residual_variances[(class, item)];
        let distance = value - parameters.item_mean(class, item);
        if vary.intercepts {
            self.shift(class, distance / with_items[item], &with_items);
        } else {
            add_scaled(
                self.parameters.factors.means.row_mut(class),
                distance / common.max(0.1 * with_items[item]),
                &with_factors,
            );
        }

        if vary.residuals {
            self.parameters.residual_variances[(class, item)] *= width * width;
        }
        if vary.factor_cov {
            let lost = (1.0 - width * width) / common;
            let narrower = |a: usize, b: usize, covariance: f64| covariance - lost * with_factors[a] * with_factors[b];
            self.parameters.factors.change_covariances(class, narrower);
        } else if vary.loadings {
            self.parameters.loadings[class].row_mut(item).iter_mut().for_each(|loading| *loading *= width);
        }
    }
}
