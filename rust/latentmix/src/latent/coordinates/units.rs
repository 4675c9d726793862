//! Each parameter's standard unit, which follows from those of its items, factors and covariates.

use crate::latent::Place;
use crate::{Block, Data, ItemFamily, ParameterTable};

/// Where a parameter's standard value is zero, and how large its standard unit is, both in the user's units.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Unit {
    pub origin: f64,
    pub size: f64,
}

/// The units of a table's items, covariates and factors.
pub(crate) struct Units {
    /// Those in the equations. The z of an ordinal item or a count has no unit to lose.
    items: Vec<Unit>,
    /// The constant's, and then the covariates'.
    terms: Vec<f64>,
    factors: Vec<f64>,
}

impl Units {
    pub fn new(table: &ParameterTable, data: &Data) -> Self {
        let shape = table.shape();
        let of_item = |item: usize| match item.checked_sub(shape.categories.len()) {
            Some(column) if shape.family(item) == ItemFamily::Normal => {
                Unit { origin: data.scales[column].centre, size: data.scales[column].spread }
            }
            _ => Unit { origin: 0.0, size: 1.0 },
        };
        let items: Vec<Unit> = (shape.first_in_equations()..shape.items()).map(of_item).collect();
        let terms = std::iter::once(1.0).chain(data.covariate_scales.iter().map(|scale| scale.spread)).collect();
        Self { factors: of_factors(table, &items), items, terms }
    }

    pub fn of(&self, place: Place) -> Unit {
        let Self { items, terms, factors } = self;
        let size = match place {
            Place::ItemTerm(item, term) => items[item].size / terms[term],
            Place::Loading(item, factor) => items[item].size / factors[factor],
            Place::Threshold(..) => 1.0,
            Place::Residual(a, b) => items[a].size * items[b].size,
            Place::FactorTerm(factor, term) => factors[factor] / terms[term],
            Place::Path(to, from) => factors[to] / factors[from],
            Place::Disturbance(a, b) => factors[a] * factors[b],
        };
        Unit { origin: if let Place::ItemTerm(item, 0) = place { items[item].origin } else { 0.0 }, size }
    }
}

impl Unit {
    pub fn standardize(self, value: f64) -> f64 {
        (value - self.origin) / self.size
    }

    pub fn restore(self, standard: f64) -> f64 {
        self.origin + self.size * standard
    }
}

/// Each factor's unit: that in which its largest fixed loading is one, or else its fixed standard deviation.
fn of_factors(table: &ParameterTable, items: &[Unit]) -> Vec<f64> {
    let (count, first) = (table.shape().factors.len(), table.shape().first_in_equations());
    let fixed = |block: Block| {
        let rows = table.block(block).iter();
        rows.filter_map(|(key, slot)| Some((key, slot.fixed().filter(|&value| value != 0.0)?.abs())))
    };
    let mut units = vec![f64::INFINITY; count];
    for (key, loading) in fixed(Block::Loadings) {
        let (item, factor) = (key.item.unwrap_or(first) - first, key.factor.unwrap_or_default());
        units[factor] = units[factor].min(items[item].size / loading);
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
            *unit = items[key.item.unwrap_or(first) - first].size;
        }
    }
    units.into_iter().map(|unit| if unit.is_finite() { unit } else { 1.0 }).collect()
}
