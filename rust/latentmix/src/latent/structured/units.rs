//! Each parameter's standard unit, which follows from those of its items, factors and covariates.

use crate::latent::Place;
use crate::{Block, Data, ParameterTable};

/// Where a parameter's standard value is zero, and how large its standard unit is, both in the user's units.
#[derive(Clone, Copy, Debug)]
pub(super) struct Unit {
    pub origin: f64,
    pub size: f64,
}

impl Unit {
    pub fn of(place: Place, data: &Data, factors: &[f64]) -> Self {
        let item = |item: usize| data.scales[item].spread;
        let term = |term: usize| term.checked_sub(1).map_or(1.0, |covariate| data.covariate_scales[covariate].spread);
        let size = match place {
            Place::ItemTerm(own, of) => item(own) / term(of),
            Place::Loading(own, factor) => item(own) / factors[factor],
            Place::Threshold(..) => 1.0,
            Place::Residual(a, b) => item(a) * item(b),
            Place::FactorTerm(factor, of) => factors[factor] / term(of),
            Place::Path(to, from) => factors[to] / factors[from],
            Place::Disturbance(a, b) => factors[a] * factors[b],
        };
        Self { origin: if let Place::ItemTerm(own, 0) = place { data.scales[own].centre } else { 0.0 }, size }
    }

    pub fn standardize(self, value: f64) -> f64 {
        (value - self.origin) / self.size
    }

    pub fn restore(self, standard: f64) -> f64 {
        self.origin + self.size * standard
    }
}

/// Each factor's unit: that in which its largest fixed loading is one, or else its fixed standard deviation.
pub(super) fn of_factors(table: &ParameterTable, data: &Data) -> Vec<f64> {
    let (count, first) = (table.shape().factors.len(), table.shape().categories.len());
    let fixed = |block: Block| {
        let rows = table.block(block).iter();
        rows.filter_map(|(key, slot)| Some((key, slot.fixed().filter(|&value| value != 0.0)?.abs())))
    };
    let mut units = vec![f64::INFINITY; count];
    for (key, loading) in fixed(Block::Loadings) {
        let (item, factor) = (key.item.unwrap_or(first) - first, key.factor.unwrap_or_default());
        units[factor] = units[factor].min(data.scales[item].spread / loading);
    }
    for (key, variance) in fixed(Block::FactorVariances) {
        let unit = &mut units[key.factor.unwrap_or_default()];
        if unit.is_infinite() {
            *unit = variance.sqrt();
        }
    }
    // A higher-order factor takes its unit from a lower one, which may have taken its own in the same way.
    for _ in 0..count {
        for (key, loading) in fixed(Block::FactorLoadings) {
            let (lower, higher) = (key.factor.unwrap_or_default(), key.other.unwrap_or_default());
            if units[higher].is_infinite() {
                units[higher] = units[lower] / loading;
            }
        }
    }
    // What is left has its unit from a tie to another parameter, and its items' own units are the best guess.
    for (key, _) in table.block(Block::Loadings) {
        let unit = &mut units[key.factor.unwrap_or_default()];
        if unit.is_infinite() {
            *unit = data.scales[key.item.unwrap_or(first) - first].spread;
        }
    }
    units.into_iter().map(|unit| if unit.is_finite() { unit } else { 1.0 }).collect()
}
