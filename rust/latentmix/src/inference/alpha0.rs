//! A profile-likelihood interval for GoM's α₀, which is often too weakly identified for a Wald interval.

use serde::{Deserialize, Serialize};

use crate::error::ensure;
use crate::{Data, Fit, Gom, GomMethod, GomParameters, Key, Result, Search, Spec};

/// Half the 95% point of χ²₁.
const DROP: f64 = 1.920_729_410_347_062;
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
/// # Errors
/// [`Error::Model`](crate::Error::Model) for any other fit, and those of the fits at fixed α₀.
pub fn alpha0_interval(spec: &Gom, fit: &Fit<GomParameters>, data: &Data, search: &Search) -> Result<Alpha0Interval> {
    ensure!(
        spec.method == GomMethod::Ml && spec.classes > 1,
        Model,
        "a profile interval needs an ML fit of two or more profiles"
    );
    let search = Search { tolerance: search.tolerance.max(1e-9), ..search.inner(1, search.seed) };
    let end = |side: usize| -> Result<Option<f64>> {
        let mut nearest = fit.parameters.clone();
        // How far the root of the drop is past its limit: nearly straight in ln α₀.
        let mut excess = |ln_alpha0: f64| -> Result<f64> {
            let held = spec.clone().fix(Key::ALPHA0, ln_alpha0.exp()).fit_from(
                data,
                &search,
                std::slice::from_ref(&nearest),
            )?;
            let excess = ((fit.loglik - held.loglik).max(0.0) / fit.design_effect).sqrt() - DROP.sqrt();
            if excess < 0.0 {
                nearest = held.parameters;
            }
            Ok(excess)
        };
        let (low, high) = (RANGE[0].ln(), RANGE[1].ln());
        let (mut inside, mut stride) =
            ((fit.parameters.alpha0().ln().clamp(low, high), -DROP.sqrt()), [-0.4, 0.4][side]);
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
