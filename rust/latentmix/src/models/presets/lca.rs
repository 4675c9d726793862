//! Latent class and latent profile analysis.

use crate::parameters::Mixture;

/// Latent class analysis, which is latent profile analysis where the items are continuous.
#[derive(Clone, Copy, Debug)]
pub struct Lca;

impl Lca {
    /// Classes within which the items are independent. Probabilities and means differ between them; variances do not.
    #[allow(clippy::new_ret_no_self, reason = "a preset only names a way to write a mixture")]
    pub fn new(classes: usize) -> Mixture {
        Mixture::new(classes)
    }
}
