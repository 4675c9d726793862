//! A factor mixture with independent residuals and no regressions, as matrices.

use serde::{Deserialize, Serialize};

use crate::data::Scale;
use crate::error::ensure;
use crate::numeric::vector::inner;
use crate::numeric::{lower, pick};
use crate::{Block, Data, Gaussian, Key, LcaParameters, Matrix, Membership, Result, Spread};

/// In class c, y = intercepts + loadings × factors + residuals. A shared parameter is repeated for each class.
///
/// This is what the quickest kernels read, and a handy way to write a generator.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FmmParameters {
    /// The distribution of classes.
    pub membership: Membership,
    /// Per class: items × factors, with zeros where an item does not load.
    pub loadings: Vec<Matrix>,
    /// Classes × items.
    pub intercepts: Matrix,
    /// Classes × items.
    pub residual_variances: Matrix,
    /// The factors' means and covariances.
    pub factors: Gaussian,
}

impl FmmParameters {
    /// An item's mean within a class.
    pub(crate) fn item_mean(&self, class: usize, item: usize) -> f64 {
        self.intercepts[(class, item)] + inner(self.loadings[class].row(item), self.factors.means.row(class))
    }

    /// An item's variance within a class.
    pub(crate) fn item_variance(&self, class: usize, item: usize) -> f64 {
        let loadings = self.loadings[class].row(item);
        inner(loadings, &self.factors.covariance_matrix(class).apply(loadings)) + self.residual_variances[(class, item)]
    }

    /// Each item's mean and variance within each class.
    pub(crate) fn margins(&self) -> Gaussian {
        let variances = (0..self.loadings.len()).flat_map(|class| self.item_variances(class)).collect::<Vec<f64>>();
        let items = self.intercepts.columns();
        Gaussian {
            means: self.intercepts.map(|class, item, _| self.item_mean(class, item)),
            spread: Spread::Variances(self.intercepts.map(|class, item, _| variances[class * items + item])),
        }
    }

    fn item_variances(&self, class: usize) -> Vec<f64> {
        let (loadings, residuals) = (&self.loadings[class], self.residual_variances.row(class));
        let weighted = loadings.times(&self.factors.covariance_matrix(class));
        (0..loadings.rows()).map(|item| inner(loadings.row(item), weighted.row(item)) + residuals[item]).collect()
    }

    /// The same distribution of answers, as a latent profile model with full covariance matrices.
    pub fn as_profiles(&self) -> LcaParameters {
        let means = self.intercepts.map(|class, item, _| self.item_mean(class, item));
        let covariance =
            |class: usize| {
                let common = self.loadings[class].sandwich(&self.factors.covariance_matrix(class));
                common.map(|a, b, value| {
                    if a == b { value + self.residual_variances[(class, a)] } else { common[(a.max(b), a.min(b))] }
                })
            };
        let spread = Spread::Covariances((0..self.loadings.len()).map(covariance).collect());
        LcaParameters { membership: self.membership.clone(), items: Gaussian { means, spread }.into() }
    }

    /// The model of the items after each is put on its scale. The membership is left as it is.
    pub(crate) fn rescaled(&self, scales: &[Scale]) -> Self {
        Self {
            loadings: self
                .loadings
                .iter()
                .map(|loadings| loadings.map(|item, _, loading| loading / scales[item].spread))
                .collect(),
            intercepts: self.intercepts.map(|_, item, intercept| scales[item].apply(intercept)),
            residual_variances: self.residual_variances.map(|_, item, variance| variance / scales[item].spread.powi(2)),
            ..self.clone()
        }
    }

    pub(crate) fn standardized(&self, data: &Data) -> Result<Self> {
        ensure!(
            data.categories().is_empty() && data.scales.len() == self.intercepts.columns(),
            Data,
            "the data's items are not those of the model"
        );
        Ok(Self { membership: self.membership.standardized(data)?, ..self.rescaled(&data.scales) })
    }

    /// The same model with each factor multiplied by its unit.
    pub(crate) fn with_factor_units(&self, units: &[f64]) -> Self {
        let covariance = |class| self.factors.covariance_matrix(class).map(|a, b, value| value * units[a] * units[b]);
        Self {
            loadings: self
                .loadings
                .iter()
                .map(|loadings| loadings.map(|_, factor, loading| loading / units[factor]))
                .collect(),
            factors: Gaussian {
                means: self.factors.means.map(|_, factor, mean| mean * units[factor]),
                spread: Spread::Covariances((0..self.loadings.len()).map(covariance).collect()),
            },
            ..self.clone()
        }
    }

    /// The same model with each class's factors measured from its row of `origins`.
    pub(crate) fn with_origins(&self, origins: &Matrix) -> Self {
        let mut moved = self.clone();
        moved.intercepts = self
            .intercepts
            .map(|class, item, intercept| intercept + inner(self.loadings[class].row(item), origins.row(class)));
        moved.factors.means.add_scaled(-1.0, origins);
        moved
    }

    /// With class `order[k]` in place `k`.
    pub(crate) fn picked(&self, order: &[usize]) -> Self {
        Self {
            membership: self.membership.reordered(order),
            loadings: pick(&self.loadings, order),
            intercepts: self.intercepts.pick_rows(order),
            residual_variances: self.residual_variances.pick_rows(order),
            factors: self.factors.reordered(order),
        }
    }

    /// The parameter of an item or a factor that a key names.
    pub(crate) fn value(&self, key: &Key) -> f64 {
        let [class, item, factor] = [key.class, key.item, key.factor].map(Option::unwrap_or_default);
        match key.block {
            Block::Loadings => self.loadings[class][(item, factor)],
            Block::Intercepts => self.intercepts[(class, item)],
            Block::ResidualVariances => self.residual_variances[(class, item)],
            Block::FactorMeans => self.factors.means[(class, factor)],
            _ => self.factors.covariance(class, factor, key.other.unwrap_or(factor)),
        }
    }

    /// All parameters. A loading has a row if it is not zero in some class.
    pub(crate) fn list(&self, rows: &mut Vec<(Key, f64)>) {
        self.membership.list(rows);
        let (items, factors) = self.loadings[0].shape();
        for class in 0..self.loadings.len() {
            let mut keys = Vec::new();
            for factor in 0..factors {
                let loads = |&item: &usize| self.loadings.iter().any(|loadings| loadings[(item, factor)] != 0.0);
                let loading = Block::Loadings.in_class(class).of_factor(factor);
                keys.extend((0..items).filter(loads).map(|item| loading.of_item(item)));
                keys.extend(
                    [Block::FactorMeans, Block::FactorVariances].map(|block| block.in_class(class).of_factor(factor)),
                );
            }
            let pairs = lower(factors).filter(|(a, b)| a != b);
            keys.extend(pairs.map(|(a, b)| Block::FactorCovariances.in_class(class).of_factor(a).with(b)));
            for block in [Block::Intercepts, Block::ResidualVariances] {
                keys.extend((0..items).map(|item| block.in_class(class).of_item(item)));
            }
            rows.extend(keys.into_iter().map(|key| (key, self.value(&key))));
        }
    }

    /// Refuses matrices whose shapes disagree or whose values are impossible.
    pub(crate) fn check_matrices(&self) -> Result<()> {
        self.membership.check()?;
        let (classes, items, factors) =
            (self.membership.proportions.len(), self.intercepts.columns(), self.factors.means.columns());
        self.factors.check(classes, "factor")?;
        let loadings = self.loadings.len() == classes
            && self.loadings.iter().all(|matrix| matrix.shape() == (items, factors) && matrix.is_finite());
        ensure!(
            loadings && items * factors > 0,
            Model,
            "each of {classes} classes needs finite loadings of {items} items on {factors} factors"
        );
        ensure!(
            self.intercepts.rows() == classes && self.intercepts.is_finite(),
            Model,
            "the intercepts must be finite, with a row for each class"
        );
        let residuals = &self.residual_variances;
        let positive = residuals.shape() == (classes, items)
            && residuals.values().iter().all(|&variance| variance > 0.0 && variance.is_finite());
        ensure!(positive, Model, "each class needs a positive residual variance for each item");
        Ok(())
    }
}
