//! Refuses a parameter that an item's family does not have.

use crate::Names;
use crate::parameters::syntax::shown;
use crate::parameters::target::Target;
use crate::parameters::{Block, ItemFamily, Shape};

/// Why no residuals covary beside ordinal items or counts, and what to write in their place.
pub fn no_residual_covariances(shape: &Shape) -> String {
    let cause = "residuals cannot covary in a model with ordinal items or counts: give the items a factor of their own";
    if shape.factors.is_empty() {
        format!("{cause}, as in 'r =~ 1*u1 + 1*u2', and let their intercepts vary between classes")
    } else {
        format!("{cause}, as in 'r =~ 1*u1 + 1*u2; r ~~ 0*f'")
    }
}

/// Why the items' families leave no room for a parameter, if they do not.
pub fn objection(target: Target, shape: &Shape, names: &Names) -> Option<String> {
    let item = target.first;
    let name = || shown(&names.items[item]);
    match target.block {
        Block::Thresholds => match shape.thresholds(item) {
            0 => Some(format!("the item {} is not ordinal, and so has no thresholds", name())),
            count if target.second >= count => {
                Some(format!("the item {} has {} categories, so its last threshold is t{count}", name(), count + 1))
            }
            _ => None,
        },
        Block::ResidualVariances => match shape.family(item) {
            ItemFamily::Normal => None,
            ItemFamily::Poisson => {
                Some(format!("the item {} is a count, whose variance follows from its mean", name()))
            }
            _ => Some(format!("the item {} is ordinal, and has thresholds in place of a residual variance", name())),
        },
        Block::ResidualCovariances if shape.is_generalized() => Some(no_residual_covariances(shape)),
        _ => None,
    }
}
