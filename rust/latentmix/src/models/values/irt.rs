//! Ordinal items' estimates as item response theory writes them: z − τ = a (θ − b).

use super::MixtureParameters;
use super::standardized::Deviations;
use crate::latent::Equations;
use crate::{Block, ItemFamily, Key, Parameter, Slot};

impl MixtureParameters {
    /// Discriminations and difficulties of the ordinal items that have one factor, with any covariates at their means.
    ///
    /// θ is the factor, standardised in the first component that shares its unit. It is the factor as it stands for
    /// partial credit and rating scale items, whose unit is the logit, and where it has no variance.
    pub(super) fn irt_rows(&self, components: &[Equations], deviations: &[Deviations]) -> Vec<Parameter> {
        let (shape, means, unit_sets) = (self.shape(), self.factor_means(), self.table.unit_sets());
        let mut rows = Vec::new();
        for (component, equations) in components.iter().enumerate() {
            let intercepts = self.at_covariate_means(component, &equations.item_terms);
            let standard_metric = |factor: usize| {
                let reference = unit_sets[factor][self.first_with_same_loadings(component, factor)];
                let is_standardized = !self.is_constant(reference, factor);
                is_standardized.then(|| (means[(reference, factor)], deviations[reference].factors[factor]))
            };
            let metrics: Vec<Option<(f64, f64)>> = (0..shape.factors.len()).map(standard_metric).collect();
            for (key, item, factor) in self.only_loadings(component) {
                let (origin, unit) = metrics[factor].filter(|_| !shape.family(item).is_rasch()).unwrap_or((0.0, 1.0));
                let loading = equations.loadings[(item, factor)];
                rows.push(Key { block: Block::Discriminations, ..key }.at(loading * unit));
                for (below, threshold) in equations.thresholds.row(item)[..shape.thresholds(item)].iter().enumerate() {
                    let difficulty = ((threshold - intercepts[item]) / loading - origin) / unit;
                    rows.push(Key { block: Block::Difficulties, ..key.with(below) }.at(difficulty));
                }
            }
        }
        rows
    }

    /// Each rating scale item's location.
    pub(super) fn locations(&self) -> impl Iterator<Item = Parameter> {
        let is_rated = |key: &Key| key.item.is_some_and(|item| self.shape().family(item) == ItemFamily::Rsm);
        let intercepts = self.block(Block::Intercepts).filter(move |(key, _)| is_rated(key));
        intercepts.map(|(&key, intercept)| Key { block: Block::Locations, ..key }.at(0.0 - intercept))
    }

    /// The key, item and factor of each loading that is an ordinal item's only one in a component.
    fn only_loadings(&self, component: usize) -> impl Iterator<Item = (Key, usize, usize)> {
        let rows = self.table.of_component(Block::Loadings, component);
        let mut counts = vec![0_usize; self.shape().items()];
        rows.iter().filter_map(|(key, _)| key.item).for_each(|item| counts[item] += 1);
        let loadings = rows.iter().filter(|(_, slot)| *slot != Slot::Fixed(0.0));
        loadings
            .filter_map(|&(key, _)| Some((key, key.item?, key.factor?)))
            .filter(move |&(_, item, _)| counts[item] == 1 && self.shape().family(item).is_ordinal())
    }

    /// The first component whose table gives a factor the same loadings, be they fixed or free.
    fn first_with_same_loadings(&self, component: usize, factor: usize) -> usize {
        let loadings = |component: usize| {
            let rows = self.table.of_component(Block::Loadings, component).iter();
            rows.filter(move |(key, _)| key.factor == Some(factor)).map(|&(key, slot)| (key.item, slot))
        };
        (0..component).find(|&earlier| loadings(earlier).eq(loadings(component))).unwrap_or(component)
    }
}
