//! Longer steps where EM's are far too short.
//!
//! EM takes the factors as the missing data. Near a boundary they then tell far more than the answers do: a factor
//! with no variance pins its class's mean, and an item with no residual pins its own loadings. EM all but stops there,
//! so these corrections bring its step toward the one that the answers' own information gives.

use super::FactorForm;
use crate::FmmParameters;
use crate::estimate::Part;
use crate::numeric::vector::{add_scaled, inner};
use crate::numeric::{Matrix, lower};

/// The share taken of each correction. The items' step and the factors' chase some of the same misfit.
const CAUTION: f64 = 0.5;

/// Adds to the step of the factors' means and Cholesky factors the one that EM would take if the missing data were
/// standard normal variables, of which the factors are a linear function. `sizes` are the components' expected rows.
pub(super) fn lengthen_factor_steps(form: &FactorForm, information: &Matrix, sizes: &[f64], part: Part) {
    let factors = form.factors.variables;
    let of = |component: usize, factor: usize| sizes[component] * information[(form.set_of(component), factor)] + 1e-3;
    for component in 0..sizes.len() {
        for factor in 0..factors {
            let position = component * factors + factor;
            part.next[position] += CAUTION * part.gradient[position] / of(component, factor);
        }
    }
    for members in &form.factors.members {
        for (a, b) in lower(factors) {
            let total: f64 = members.iter().map(|&component| of(component, a)).sum();
            let position = form.factors.position(members[0], a, b);
            let next = part.next[position] + CAUTION * part.gradient[position] / total;
            // A diagonal entry must stay positive.
            part.next[position] = if a == b { next.max(0.3 * part.next[position]) } else { next };
        }
    }
}

/// Sets × items: how many times longer each item's step should be. `None` where no item is near its boundary.
///
/// EM credits an item with the information 1 / θ, and the answers have only (1 − h) / θ, where the leverage
/// h = λ′Vλ / θ is the share of the item's own weight in the factor scores that predict it.
pub(super) fn item_boosts(
    form: &FactorForm,
    groups: &[FmmParameters],
    point: &[f64],
    floors: &[f64],
) -> Option<Matrix> {
    let is_near_floor = |(deviation, floor): (&f64, &f64)| floor * floor > 1e-3 * deviation * deviation;
    point[form.first_residual..].iter().zip(floors).any(is_near_floor).then_some(())?;

    let mut boosts = Matrix::filled(form.sets(), form.regressions.len(), f64::INFINITY);
    for component in form.unlike_components() {
        let (values, class) = (&groups[component / form.classes()], component % form.classes());
        let (loadings, residuals) = (&values.loadings[class], values.residual_variances.row(class));
        let mut posterior = values.factors.covariance_matrix(class).cholesky()?.inverse();
        for (item, residual) in residuals.iter().enumerate() {
            for &a in form.loads(item) {
                add_scaled(posterior.row_mut(a), loadings[(item, a)] / residual, loadings.row(item));
            }
        }
        let weighted = loadings.times(&posterior.cholesky()?.inverse());
        for (item, boost) in boosts.row_mut(form.set_of(component)).iter_mut().enumerate() {
            let leverage = inner(weighted.row(item), loadings.row(item)) / residuals[item];
            *boost = boost.min((CAUTION / (1.0 - leverage).max(1e-6)).max(1.0));
        }
    }
    Some(boosts)
}
