//! The extension module `latentmix._core`: conversions, errors, progress and Ctrl-C. It holds no statistics.
//!
//! Specs, parameters and results cross as plain dictionaries in the shape of the crate's serde types, and
//! anything with a value per row as NumPy arrays. `_core.pyi` gives the signatures.

mod any;
mod convert;
mod data;
mod inference;
mod models;
mod run;

/// Every pass allocates its aligned scratch anew, which the system's allocator is slow at.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pyo3::pymodule]
mod _core {
    #[pymodule_export]
    use crate::data::Data;
    #[pymodule_export]
    use crate::inference::{
        alpha0_interval, bivariate_residuals, bootstrap_errors, bootstrap_test, classification, gibbs, goodness_of_fit,
        standard_errors, three_step, vlmr,
    };
    #[pymodule_export]
    use crate::models::{
        as_profiles, best_assignment, check_structure, fit, instruction_set, most_factors, predict, reordered, sample,
        standardized_loadings, structure_of, table, with_reference, with_sound_markers,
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
