//! The usual models, each as a short way to write a [`Mixture`](crate::Mixture).

mod fmm;
mod growth;
mod lca;

pub use fmm::Fmm;
pub use growth::{Growth, RandomEffects};
pub use lca::Lca;

#[cfg(test)]
mod tests;
