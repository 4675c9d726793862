//! A profile-likelihood interval for GoM's α₀, which is often too weakly identified for a Wald interval.

use std::f64::consts::SQRT_2;

use serde::{Deserialize, Serialize};

use super::intervals::Reference;
use crate::error::ensure;
use crate::models::information::Information;
use crate::models::scores::score_covariance;
use crate::numeric::vector::inner;
use crate::{Control, Data, Fit, FlagKind, Gom, GomMethod, GomParameters, Key, Result, Search, Spec};

/// Beyond these a GoM cannot be told from its limits: latent classes, and everyone alike.
const RANGE: [f64; 2] = [2e-3, 1e3];

/// The values of α₀ that a 5% likelihood-ratio test does not reject.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Alpha0Interval {
    /// `None` if it reaches zero: the data do not rule out latent classes.
    pub lower: Option<f64>,
    /// `None` if it has no upper end.
    pub upper: Option<f64>,
}

/// The 95% interval around an ML fit of two or more profiles.
///
/// Under a survey design the drop in log-likelihood is divided by the design effect, and with clusters its root is
/// referred to Student's t.
///
/// # Errors
/// [`Error::Model`](crate::Error::Model) for any other fit, and those of the fits at fixed α₀.
pub fn alpha0_interval(spec: &Gom, fit: &Fit<GomParameters>, data: &Data, search: &Search) -> Result<Alpha0Interval> {
    ensure!(
        spec.method == GomMethod::Ml && spec.classes > 1,
        Model,
        "a profile interval needs an ML fit of two or more profiles"
    );
    let search = Search { tolerance: search.tolerance.max(1e-9), ..search.inner(1, search.seed) };
    let effect = design_effect(spec, fit, data, &search.control)?;
    let limit = Reference { df: data.design().df() }.critical_value() / SQRT_2;
    let end = |side: usize| -> Result<Option<f64>> {
        let mut nearest = fit.parameters.clone();
        // How far the root of the drop is past its limit: nearly straight in ln α₀.
        let mut excess = |ln_alpha0: f64| -> Result<f64> {
            let held = spec.clone().fix(Key::ALPHA0, ln_alpha0.exp()).fit_from(
                data,
                &search,
                std::slice::from_ref(&nearest),
            )?;
            let excess = ((fit.loglik - held.loglik).max(0.0) / effect).sqrt() - limit;
            if excess < 0.0 {
                nearest = held.parameters;
            }
            Ok(excess)
        };
        let (low, high) = (RANGE[0].ln(), RANGE[1].ln());
        let (mut inside, mut stride) = ((fit.parameters.alpha0().ln().clamp(low, high), -limit), [-0.4, 0.4][side]);
        let mut outside = loop {
            let next = (inside.0 + stride).clamp(low, high);
            if next == inside.0 {
                return Ok(None);
            }
            match excess(next)? {
                excess if excess >= 0.0 => break (next, excess),
                excess => (inside, stride) = ((next, excess), stride * 1.5),
            }
        };
        let crossing = |inside: (f64, f64), outside: (f64, f64)| {
            inside.0 + (outside.0 - inside.0) * inside.1 / (inside.1 - outside.1)
        };
        for _ in 0..12 {
            let guess = crossing(inside, outside);
            let found = excess(guess)?;
            *if found < 0.0 { &mut inside } else { &mut outside } = (guess, found);
            if found.abs() < 2e-3 {
                break;
            }
        }
        Ok(Some(crossing(inside, outside).exp()))
    };
    let (lower, upper) = rayon::join(|| end(0), || end(1));
    Ok(Alpha0Interval { lower: lower?, upper: upper? })
}

/// With clusters, α₀'s own design effect: its sandwich variance over the one that the likelihood's curvature gives.
/// Otherwise, and where α₀ lies at a bound, the data's mean design effect.
fn design_effect(spec: &Gom, fit: &Fit<GomParameters>, data: &Data, control: &Control) -> Result<f64> {
    if !data.design().has_clusters() {
        return Ok(fit.design_effect);
    }
    let information = Information::new(spec.surface(data, &fit.parameters)?, data, control)?;
    let table = information.surface.model.table(&information.surface.point);
    let Some(row) = table.iter().position(|row| row.key == Key::ALPHA0) else { return Ok(fit.design_effect) };
    let jacobian = information.jacobian(data, control)?;
    let influence = information.inverse.apply(jacobian.row(row));
    let of_design = inner(&influence, &score_covariance(&[information.scores()], data, control)?.apply(&influence));
    let effect = of_design / inner(&influence, jacobian.row(row));
    let is_known = effect.is_finite() && effect > 0.0 && !fit.has(FlagKind::AlphaAtBound);
    Ok(if is_known { effect } else { fit.design_effect })
}
