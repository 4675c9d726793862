#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]
#![warn(missing_docs, clippy::missing_errors_doc)]
// Kernels walk several arrays with one index, and the index is the formula's subscript.
#![allow(clippy::needless_range_loop)]

mod data;
mod error;
mod estimate;
mod families;
mod inference;
mod kernels;
mod latent;
mod models;
mod numeric;
mod parameters;

pub use data::{Data, Design, Likelihood, MISSING, NO_UNIT, Names, Responses, Weights};
pub use error::{Error, Result};
pub use estimate::{Control, MAX_STARTS, Search, Start, Status};
pub use families::{Categorical, Gaussian, Items, Spread};
pub use inference::{
    Alpha0Interval, BootstrapTest, ClassRegression, Classification, Constraint, Correction, Effect, Estimate,
    Estimates, Estimator, Gibbs, Goodness, LimitedInformationTest, MAX_CHAINS, MAX_DRAWS, MAX_SWEEPS, Marginal,
    ModificationIndex, NoError, NoTest, Outcome, PatternCount, Posterior, RaoScott, Relation, Scaling, StepErrors,
    ThirdStep, Vlmr, Wald, alpha0_interval, bivariate_residuals, bootstrap_errors, bootstrap_test, chance_eigenvalues,
    correlations, goodness_of_fit, limited_information_test, modification_indices, rao_scott_test, scaling,
    standard_errors, three_step, vlmr,
};
pub use latent::{FmmParameters, LcaParameters, LoadingPattern, MAX_FACTOR_ITEMS, Membership};
pub use models::{
    Efa, Fit, FitIndices, Flag, FlagKind, Fmm, Gom, GomMethod, GomParameters, Growth, ItemCurves, ItemEfa, Lca,
    MAX_CLASSES, MAX_PROFILES, MixtureParameters, NestedTest, Parameters, Population, Prediction, RandomEffects,
    Rotation, Rows, Sample, Spec, StoredParameters, StoredRow, Surface, TruncatedChiSquare, Variances, fit_all,
};
pub use numeric::{Matrix, best_assignment, instruction_set};
pub use parameters::{
    Block, Invariance, ItemFamily, ItemKinds, ItemModel, Key, Link, MAX_FACTORS, Mixture, Parameter, ParameterId,
    ParameterTable, Selection, Shape, Slot, Structure, Variables, quoted,
};
