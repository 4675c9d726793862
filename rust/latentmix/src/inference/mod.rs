//! Standard errors, tests of the number of classes, diagnostics and the three-step methods, for any model.

mod alpha0;
mod bootstrap;
mod class_regression;
mod classification;
mod correlations;
#[cfg(test)]
mod design_tests;
mod errors;
mod goodness;
mod intervals;
mod joint;
mod limited_information;
mod modification;
mod posterior;
mod rao_scott;
mod residuals;
mod scaling;
mod three_step;
mod vlmr;
mod wald;

pub use alpha0::{Alpha0Interval, alpha0_interval};
pub use bootstrap::{BootstrapTest, MAX_DRAWS, bootstrap_errors, bootstrap_test};
pub use class_regression::ClassRegression;
pub use classification::Classification;
pub use correlations::{chance_eigenvalues, correlations};
pub use errors::{Estimates, Estimator, NoError, standard_errors};
pub use goodness::{Goodness, PatternCount, goodness_of_fit};
pub use intervals::Estimate;
pub use joint::Effect;
pub use limited_information::{LimitedInformationTest, limited_information_test};
pub use modification::{Constraint, ModificationIndex, modification_indices};
pub use posterior::{Gibbs, MAX_CHAINS, MAX_SWEEPS, Marginal, Posterior};
pub use rao_scott::{RaoScott, rao_scott_test};
pub use residuals::bivariate_residuals;
pub use scaling::{Scaling, scaling};
pub use three_step::{Correction, Outcome, Relation, StepErrors, ThirdStep, three_step};
pub use vlmr::{Vlmr, vlmr};
pub use wald::{NoTest, Wald};
