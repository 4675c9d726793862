//! Estimates with the items and the factors at unit variance within each class.

use super::MixtureParameters;
use super::moments::count_moments;
use crate::latent::{Equations, Place, is_reversed};
use crate::{Block, ItemFamily, Key, Matrix, Parameter, Slot};

/// One component's standard deviations. A factor's is negative if its standardised form is turned round.
pub(super) struct Deviations {
    items: Vec<f64>,
    pub factors: Vec<f64>,
}

impl MixtureParameters {
    /// Continuous items × factors: a component's loadings with items and factors at unit variance. A factor points the
    /// way of its marker item, unless most of its items clearly point the other way.
    ///
    /// If any item is ordinal or a count, all items have a row. An ordinal item stands for the response behind its
    /// answer, and a count for its logarithm, whose residual variance is about ln(1 + 1/E y) (Nakagawa & Schielzeth,
    /// 2013).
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
            let items = self.item_deviations(component, equations);
            let unsigned = self.factor_deviations_of(component, equations);
            // Components with the same loadings turn the same way.
            let alike = components[..component].iter().position(|earlier| earlier.loadings == equations.loadings);
            let signed = |factor: usize| {
                let loadings =
                    equations.loadings.column(factor).zip(&items).map(|(loading, deviation)| loading / deviation);
                let is_turned =
                    alike.map_or_else(|| is_reversed(loadings), |alike| all[alike].factors[factor].is_sign_negative());
                unsigned[factor] * if is_turned { -1.0 } else { 1.0 }
            };
            let factors = (0..unsigned.len()).map(signed).collect();
            all.push(Deviations { items, factors });
        }
        all
    }

    fn item_deviations(&self, component: usize, equations: &Equations) -> Vec<f64> {
        let mut variances = self.item_variances(component, equations);
        if self.shape().is_generalized() {
            let means = self.at_covariate_means(component, &equations.item_means());
            for (item, variance) in variances.iter_mut().enumerate() {
                match self.shape().family(item) {
                    ItemFamily::Poisson => *variance += count_moments(means[item], *variance).0.recip().ln_1p(),
                    // It has no loadings, and any unit leaves them zero.
                    ItemFamily::Nominal => *variance = 1.0,
                    _ => {}
                }
            }
        }
        variances.into_iter().map(f64::sqrt).collect()
    }

    /// Whether the table leaves a factor no variance at all, so that it cannot be standardised.
    pub(super) fn is_constant(&self, component: usize, factor: usize) -> bool {
        let rows = |block: Block| {
            self.table.of_component(block, component).iter().filter(|(key, _)| key.factor == Some(factor))
        };
        let sources =
            [Block::FactorVariances, Block::FactorLoadings, Block::FactorRegressions, Block::FactorCoefficients];
        sources.into_iter().flat_map(rows).all(|&(_, slot)| slot == Slot::Fixed(0.0))
    }

    /// The rows that are functions of the table's, in the order of their blocks.
    pub(super) fn derived_rows(&self) -> Vec<Parameter> {
        let mut rows: Vec<Parameter> = self.locations().collect();
        if !self.shape().factors.is_empty() || self.table.has_regressors() {
            let components = self.equations();
            let deviations = self.deviations(&components);
            rows.extend(self.standardized_rows(&components, &deviations));
            if self.table.has(Block::Thresholds) {
                rows.extend(self.irt_rows(&components, &deviations));
            }
        }
        rows.sort_by_key(|row| row.key.block);
        rows
    }

    /// A count has none, since it has no response behind it whose variance could be the unit.
    fn standardized_rows(&self, components: &[Equations], deviations: &[Deviations]) -> Vec<Parameter> {
        let (shape, means) = (self.shape(), self.factor_means());
        let is_constant = means.map(|component, factor, _| f64::from(self.is_constant(component, factor)));
        let derive = |(&(key, _), &value): (&(Key, Slot), &f64)| {
            let component = shape.component(&key);
            let (Deviations { items, factors }, equations) = (&deviations[component], &components[component]);
            let varying = |factor: usize| (is_constant[(component, factor)] == 0.0).then_some(factors[factor]);
            let (block, standardized) = match Place::of(&key, shape.first_in_equations())? {
                _ if key.item.is_some_and(|item| shape.family(item) == ItemFamily::Poisson) => return None,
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
        self.table.rows().iter().zip(&self.values).filter_map(derive).collect()
    }
}
