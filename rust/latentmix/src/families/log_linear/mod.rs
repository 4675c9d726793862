//! Nominal items that covariates predict, or that depend on one another within a class.
//!
//! Associations join such items into sets, which are independent given the class. A set's pattern of answers c has
//!
//!   ln P(c | x) = Σⱼ (αⱼ,cⱼ + βⱼ,cⱼ′x) + Σⱼₗ γⱼₗ,cⱼcₗ − ln Z(x),
//!
//! where every term that involves a first category is zero. For one item this is a multinomial logistic regression.

mod form;
mod moments;
mod set;
mod values;

pub(crate) use form::LogLinearForm;
pub(crate) use moments::IndicatorMoments;
pub(crate) use set::ItemSet;
pub(crate) use values::LogLinear;
