//! Says which parameter a key stands for, in the user's names.

use super::{Block, Key, Shape, quoted};
use crate::Names;

impl Key {
    /// The parameter in the syntax of a structure, such as `f =~ y2` or `y3 ~ 1`, without its class and group.
    /// Shares, logits and probabilities have no syntax, and are put in words. A derived parameter reads as its source.
    pub fn statement(&self, shape: &Shape, names: &Names) -> String {
        let name = |names: &[String], prefix: &str, index: Option<usize>| {
            let index = index.unwrap_or(0);
            names.get(index).map_or_else(|| format!("{prefix}{}", index.saturating_add(1)), |name| quoted(name))
        };
        let (item, other_item) = (name(&names.items, "y", self.item), name(&names.items, "y", self.other));
        let (factor, other_factor) = (name(&shape.factors, "f", self.factor), name(&shape.factors, "f", self.other));
        let covariate = name(&names.covariates, "x", self.other);
        let [class, category] = [self.class, self.other].map(|index| index.unwrap_or(0).saturating_add(1));
        match self.block {
            Block::ClassProportions => format!("the share of class {class}"),
            Block::ClassIntercepts => format!("the log odds of class {class}"),
            Block::ClassCoefficients => format!("the effect of {covariate} on the log odds of class {class}"),
            Block::Alpha => format!("the Dirichlet parameter of profile {class}"),
            Block::Alpha0 => "the sum of the Dirichlet parameters".to_owned(),
            Block::ItemProbabilities => format!("the probability of category {category} of {item}"),
            Block::Means | Block::Intercepts | Block::CategoryIntercepts | Block::Locations => format!("{item} ~ 1"),
            Block::Thresholds | Block::Difficulties => format!("{item} | t{category}"),
            Block::Variances | Block::ResidualVariances | Block::StandardizedResidualVariances => {
                format!("{item} ~~ {item}")
            }
            Block::Covariances | Block::Associations | Block::ResidualCovariances | Block::ResidualCorrelations => {
                format!("{other_item} ~~ {item}")
            }
            Block::Loadings | Block::StandardizedLoadings | Block::Discriminations => format!("{factor} =~ {item}"),
            Block::FactorLoadings | Block::StandardizedFactorLoadings => format!("{other_factor} =~ {factor}"),
            Block::FactorRegressions | Block::StandardizedFactorRegressions => format!("{factor} ~ {other_factor}"),
            Block::FactorCoefficients | Block::StandardizedFactorCoefficients => format!("{factor} ~ {covariate}"),
            Block::ItemCoefficients | Block::CategoryCoefficients | Block::StandardizedItemCoefficients => {
                format!("{item} ~ {covariate}")
            }
            Block::FactorMeans | Block::StandardizedFactorMeans => format!("{factor} ~ 1"),
            Block::FactorVariances => format!("{factor} ~~ {factor}"),
            Block::FactorCovariances | Block::FactorCorrelations => format!("{other_factor} ~~ {factor}"),
        }
    }
}
