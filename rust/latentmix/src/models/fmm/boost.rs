//! Longer steps where EM's are far too short.
//!
//! EM takes the factors as the missing data. Near a boundary they then tell far more than the answers do: a factor
//! with no variance pins its class's mean, and an item with no residual pins its own loadings. EM all but stops there,
//! so these corrections bring its step toward the one that the answers' own information gives.

use super::form::FmmForm;
use super::pass::Conditional;
use crate::estimate::Part;
use crate::numeric::vector::{add_scaled, inner};
use crate::numeric::{Matrix, lower};

/// The share taken of each correction. The items' step and the factors' chase some of the same misfit.
const CAUTION: f64 = 0.5;

/// Adds to the step of the factors' means and Cholesky factors the one that EM would take if the missing data were
/// standard normal variables, of which the factors are a linear function. `sizes` are the classes' expected rows.
pub(super) fn lengthen_factor_steps(form: &FmmForm, information: &Matrix, sizes: &[f64], part: Part) {
    let (classes, factors) = (sizes.len(), form.factors.variables);
    let of = |class: usize, factor: usize| sizes[class] * information[(form.layout.set(class), factor)] + 1e-3;
    for class in 0..classes {
        for factor in 0..factors {
            let position = class * factors + factor;
            part.next[position] += CAUTION * part.gradient[position] / of(class, factor);
        }
    }
    let shared = form.factors.is_shared();
    for first in 0..if shared { 1 } else { classes } {
        for (a, b) in lower(factors) {
            let total: f64 = (first..if shared { classes } else { first + 1 }).map(|class| of(class, a)).sum();
            let position = form.factors.position(first, a, b);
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
pub(super) fn item_boosts(model: &Conditional, floors: &Matrix) -> Option<Matrix> {
    let Conditional { parameters, precisions, layout, .. } = model;
    let near_floor =
        |set: usize, item: usize| precisions[(set, item)] * floors[(set.min(floors.rows() - 1), item)].powi(2) > 1e-3;
    (0..precisions.rows()).any(|set| (0..precisions.columns()).any(|item| near_floor(set, item))).then_some(())?;

    let mut boosts = Matrix::filled(precisions.rows(), precisions.columns(), f64::INFINITY);
    for (class, prior) in model.priors.iter().enumerate().filter(|(_, prior)| !prior.repeats) {
        let (set, mut posterior) = (layout.set(class), prior.precision.clone());
        let loadings = &parameters.loadings[set];
        for (item, (factors, _)) in layout.items[set].iter().enumerate() {
            for &a in factors {
                add_scaled(posterior.row_mut(a), loadings[(item, a)] * precisions[(set, item)], loadings.row(item));
            }
        }
        let weighted = loadings.times(&posterior.cholesky()?.inverse());
        for (item, boost) in boosts.row_mut(set).iter_mut().enumerate() {
            let leverage = inner(weighted.row(item), loadings.row(item)) * precisions[(set, item)];
            *boost = boost.min((CAUTION / (1.0 - leverage).max(1e-6)).max(1.0));
        }
    }
    Some(boosts)
}
