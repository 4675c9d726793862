//! The extension module `latentmix._core`: conversions, errors, progress and Ctrl-C. It holds no statistics.
//!
//! Specs and results cross as plain dictionaries in the shape of the crate's serde types, anything with a value per
//! row as NumPy arrays, and data and parameters as handles. `_core.pyi` gives the signatures.

mod any;
mod convert;
mod correlations;
mod data;
mod effects;
mod inference;
mod models;
mod parameters;
mod run;
mod syntax;

/// Every pass allocates its aligned scratch anew, which the system's allocator is slow at.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pyo3::pymodule]
mod _core {
    #[pymodule_export]
    use crate::correlations::{chance_eigenvalues, correlations};
    #[pymodule_export]
    use crate::data::Data;
    #[pymodule_export]
    use crate::effects::{class_probabilities, class_regressions, log_odds, rearranged_regression, three_step};
    #[pymodule_export]
    use crate::inference::{
        alpha0_interval, bivariate_residuals, bootstrap_errors, bootstrap_test, classification, gibbs, goodness_of_fit,
        limited_information_test, modification_indices, nested_test, rao_scott_test, scaling, standard_errors, vlmr,
    };
    #[pymodule_export]
    use crate::models::{best_assignment, fit, instruction_set, predict, sample};
    #[pymodule_export]
    use crate::parameters::Parameters;
    #[pymodule_export]
    use crate::syntax::{
        factor_mixture_variant, growth_structure, is_identified, most_factors, quoted, structure_of, variables,
        with_sound_markers,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    #[pymodule_export]
    const MAX_CHAINS: usize = latentmix::MAX_CHAINS;
    #[pymodule_export]
    const MAX_CLASSES: usize = latentmix::MAX_CLASSES;
    #[pymodule_export]
    const MAX_DRAWS: usize = latentmix::MAX_DRAWS;
    #[pymodule_export]
    const MAX_FACTOR_ITEMS: usize = latentmix::MAX_FACTOR_ITEMS;
    #[pymodule_export]
    const MAX_FACTORS: usize = latentmix::MAX_FACTORS;
    #[pymodule_export]
    const MAX_PROFILES: usize = latentmix::MAX_PROFILES;
    #[pymodule_export]
    const MAX_STARTS: usize = latentmix::MAX_STARTS;
    #[pymodule_export]
    const MAX_SWEEPS: usize = latentmix::MAX_SWEEPS;
}
