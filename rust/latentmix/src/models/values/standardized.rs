//! Estimates with the items and the factors at unit variance within each class.

use super::MixtureParameters;
use crate::latent::{Equations, Place, is_reversed};
use crate::{Block, Key, Matrix, Parameter, Slot};

/// One component's standard deviations. A factor's is negative if its standardised form is turned round.
struct Deviations {
    items: Vec<f64>,
    factors: Vec<f64>,
}

impl MixtureParameters {
    /// Continuous items × factors: a component's loadings with items and factors at unit variance. A factor points the
    /// way of its marker item, unless most of its items clearly point the other way.
    ///
    /// # Panics
    /// If there is no such component.
    pub fn standardized_loadings(&self, component: usize) -> Matrix {
        let components = self.equations();
        let Deviations { items, factors } = &self.deviations(&components[..=component])[component];
        components[component].loadings.map(|item, factor, loading| loading * factors[factor] / items[item])
    }

    fn deviations(&self, components: &[Equations]) -> Vec<Deviations> {
        let mut all: Vec<Deviations> = Vec::with_capacity(components.len());
        for (component, equations) in components.iter().enumerate() {
            let mut covariances = equations.factor_covariances();
            if let Some(explained) = self.explained_by_covariates(component, &equations.factor_means()) {
                covariances.add_scaled(1.0, &explained);
            }
            let items: Vec<f64> = self.item_variances(component, equations).into_iter().map(f64::sqrt).collect();
            // Components with the same loadings turn the same way.
            let alike = components[..component].iter().position(|earlier| earlier.loadings == equations.loadings);
            let signed = |factor: usize| {
                let loadings =
                    equations.loadings.column(factor).zip(&items).map(|(loading, deviation)| loading / deviation);
                let is_turned =
                    alike.map_or_else(|| is_reversed(loadings), |alike| all[alike].factors[factor].is_sign_negative());
                covariances[(factor, factor)].max(0.0).sqrt() * if is_turned { -1.0 } else { 1.0 }
            };
            let factors = (0..covariances.rows()).map(signed).collect();
            all.push(Deviations { items, factors });
        }
        all
    }

    /// Whether the table leaves a factor no variance at all, so that it cannot be standardised.
    fn is_constant(&self, component: usize, factor: usize) -> bool {
        let rows = |block: Block| {
            self.table.of_component(block, component).iter().filter(|(key, _)| key.factor == Some(factor))
        };
        let sources =
            [Block::FactorVariances, Block::FactorLoadings, Block::FactorRegressions, Block::FactorCoefficients];
        sources.into_iter().flat_map(rows).all(|&(_, slot)| slot == Slot::Fixed(0.0))
    }

    pub(super) fn add_standardized(&self, table: &mut Vec<Parameter>) {
        if !self.table.has(Block::Intercepts) {
            return;
        }
        let (shape, components) = (self.shape(), self.equations());
        let (deviations, means) = (self.deviations(&components), self.factor_means());
        let is_constant = means.map(|component, factor, _| f64::from(self.is_constant(component, factor)));
        let derive = |(&(key, _), &value): (&(Key, Slot), &f64)| {
            let component = shape.component(&key);
            let (Deviations { items, factors }, equations) = (&deviations[component], &components[component]);
            let varying = |factor: usize| (is_constant[(component, factor)] == 0.0).then_some(factors[factor]);
            let (block, standardized) = match Place::of(&key, shape.categories.len())? {
                Place::ItemTerm(_, 0) | Place::Threshold(..) => return None,
                Place::ItemTerm(item, _) => (Block::StandardizedItemCoefficients, value / items[item]),
                Place::Loading(item, factor) => (Block::StandardizedLoadings, value * varying(factor)? / items[item]),
                Place::Residual(a, b) if a == b => (Block::StandardizedResidualVariances, value / items[a].powi(2)),
                Place::Residual(a, b) => {
                    let residuals = &equations.residual_variances;
                    (Block::ResidualCorrelations, value / (residuals[a] * residuals[b]).sqrt())
                }
                Place::FactorTerm(factor, 0) => (Block::StandardizedFactorMeans, value / varying(factor)?),
                Place::FactorTerm(factor, _) => (Block::StandardizedFactorCoefficients, value / varying(factor)?),
                Place::Path(to, from) if key.block == Block::FactorLoadings => {
                    (Block::StandardizedFactorLoadings, value * varying(from)? / varying(to)?)
                }
                Place::Path(to, from) => (Block::StandardizedFactorRegressions, value * varying(from)? / varying(to)?),
                Place::Disturbance(a, b) if a == b => return None,
                Place::Disturbance(a, b) => {
                    let own = |factor: usize| equations.disturbances[(factor, factor)].sqrt().copysign(factors[factor]);
                    varying(a).and(varying(b))?;
                    (Block::FactorCorrelations, value / (own(a) * own(b)))
                }
            };
            // Adding zero turns −0 into 0.
            Some(Key { block, ..key }.at(standardized + 0.0))
        };
        let first = table.len();
        table.extend(self.table.rows().iter().zip(&self.values).filter_map(derive));
        table[first..].sort_by_key(|row| row.key.block);
    }
}
