//! Factor mixture models.

use crate::error::ensure;
use crate::parameters::{Mixture, Structure, quoted};
use crate::{Error, Result};

/// The factor mixture model, which is confirmatory factor analysis where there is one class.
#[derive(Clone, Copy, Debug)]
pub struct Fmm;

impl Fmm {
    /// Classes that share a factor model, and differ in the factors' means.
    #[allow(clippy::new_ret_no_self, reason = "a preset only names a way to write a mixture")]
    pub fn new(structure: Structure, classes: usize) -> Mixture {
        Mixture::new(classes).structure(structure)
    }

    /// One of the four variants of Clark et al. (2013, *Structural Equation Modeling* 20, 681–703).
    ///
    /// | number | what differs between classes, besides what `base` lets vary |
    /// | --- | --- |
    /// | 1 | The factors' means. Their variances are zero. |
    /// | 2 | The factors' means, variances and covariances. |
    /// | 3 | The factors' variances and covariances, and the intercepts and thresholds. |
    /// | 4 | Those, and the loadings. |
    ///
    /// Thresholds vary only if `base` already says which items are ordinal.
    ///
    /// # Errors
    /// [`Error::Model`] if there is no variant of this number, or if `base` has no factor or too many.
    pub fn variant(base: Mixture, number: usize) -> Result<Mixture> {
        let factors = base.structure.factor_names()?;
        ensure!(!factors.is_empty(), Model, "a factor mixture needs a factor, as in 'f =~ y1 + y2 + y3'");
        let varying = match number {
            1 => {
                let zeros: Vec<_> = factors.iter().map(|name| format!("{0} ~~ 0*{0}", quoted(name))).collect();
                let structure = base.structure.clone().then(Structure::parse(&zeros.join("; "))?);
                return Ok(base.structure(structure));
            }
            2 => "factor-cov",
            3 => "factor-cov, intercepts",
            4 => "factor-cov, intercepts, loadings",
            _ => return Err(Error::Model(format!("there is no FMM-{number}: the variants are FMM-1 to FMM-4"))),
        };
        let thresholds = if number > 2 && !base.kinds.ordinal.is_empty() { ", thresholds" } else { "" };
        let vary = base.vary.with(&format!("{varying}{thresholds}"))?;
        Ok(base.vary(vary))
    }
}
