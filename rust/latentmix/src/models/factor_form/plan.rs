//! Reads from a table whether it can be fitted in factor space, and if so where each parameter's coordinate lies.
//!
//! That needs independent residuals, no regressions, and factors that all covary. Every loading is free but the
//! markers, and intercepts are all free or all fixed. Any single one of them, and any residual variance, may be shared
//! by any classes and groups.

use super::{Differences, FactorForm, Regression};
use crate::families::NormalForm;
use crate::kernels::factor_space::Layout;
use crate::{Block, Data, Key, ParameterTable, Slot};

const MEASUREMENT: [Block; 3] = [Block::Loadings, Block::Intercepts, Block::ResidualVariances];

/// What an unknown of an item's regression stands for.
#[derive(Clone, Copy, PartialEq)]
enum Unknown {
    Free(usize),
    /// The marker of a factor, in the components that share this first one's unit.
    Marker {
        factor: usize,
        first: usize,
    },
}

impl<'a> FactorForm<'a> {
    /// `None` if the table needs the general form.
    pub fn new(table: &std::sync::Arc<ParameterTable>, data: &'a Data) -> Option<Self> {
        let shape = table.shape();
        let is_plain = !table.has_paths() && !table.has_regressors() && !table.has(Block::ResidualCovariances);
        if !is_plain || shape.factors.is_empty() || !shape.categories.is_empty() {
            return None;
        }
        let (mut factors, pattern) = (NormalForm::of_factors(table)?, table.loading_pattern());
        let loadings: usize = pattern.0.iter().map(Vec::len).sum();
        let is_fixed = |(_, slot): &(Key, Slot)| slot.fixed().is_some();
        let has_fixed_intercepts = table.block(Block::Intercepts).iter().all(is_fixed);
        if table.block(Block::Loadings).len() != loadings * shape.components()
            || pattern.0.iter().any(|items| items.len() < 2)
            || table.block(Block::ResidualVariances).iter().any(is_fixed)
            || (!has_fixed_intercepts && table.block(Block::Intercepts).iter().any(is_fixed))
        {
            return None;
        }
        let unit_sets = table.unit_sets();
        let all_units_are_marked = are_markers(table, &unit_sets)?;

        let zero_means = std::mem::take(&mut factors.has_zero_means);
        let differences = Differences {
            intercepts: !has_fixed_intercepts && shape.classes > 1 && zero_means.iter().all(|&zero| zero),
            loadings: table.differs_by_class(Block::Loadings),
            residuals: table.differs_by_class(Block::ResidualVariances),
            factor_spread: table.differs_by_class(Block::FactorVariances),
        };
        // With the same loadings everywhere, the intercepts absorb any shift of all the means.
        let has_spare_origin = !has_fixed_intercepts
            && !differences.loadings
            && !table.differs_by_group(Block::Loadings)
            && zero_means.iter().filter(|&&zero| zero).count() == 1;
        factors.has_zero_means = zero_means.iter().map(|&zero| zero && !has_spare_origin).collect();

        let sets = if MEASUREMENT.iter().any(|&block| table.differs_by_class(block)) { shape.classes } else { 1 };
        let mut form = Self {
            table: table.clone(),
            data,
            layout: Layout::new(&pattern, sets, data),
            first_residual: factors.coordinates(),
            reference: factors.has_zero_means[..shape.classes]
                .iter()
                .position(|&zero| zero)
                .filter(|_| !differences.intercepts),
            regressions: Vec::new(),
            len: 0,
            seeds: std::sync::OnceLock::new(),
            pattern,
            factors,
            zero_means,
            unit_sets,
            differences,
            has_fixed_intercepts,
            has_spare_origin,
            all_units_are_marked,
        };
        form.place_items();
        Some(form)
    }

    /// Gives every item's intercepts and loadings their coordinates, and then its residual deviations.
    fn place_items(&mut self) {
        let (table, items) = (self.table.clone(), self.table.shape().continuous);
        let mut regressions: Vec<Regression> = (0..items).map(|_| Regression::default()).collect();
        let mut unknowns: Vec<Vec<Unknown>> = vec![Vec::new(); items];
        let mut residual_ids: Vec<Vec<Option<usize>>> = vec![Vec::new(); items];
        for set in 0..self.sets() {
            let component = self.first_component(set);
            for (regression, (loads, _)) in regressions.iter_mut().zip(&self.layout.items[0]) {
                regression.terms.push(vec![None; 1 + loads.len()]);
            }
            let rows =
                [Block::Intercepts, Block::Loadings].into_iter().flat_map(|block| table.of_component(block, component));
            for (key, slot) in rows {
                let item = key.item.unwrap_or_default();
                let (term, unknown) = match (key.factor, *slot) {
                    (None, Slot::Fixed(value)) => {
                        regressions[item].fixed_intercepts.push(self.data.scales[item].apply(value));
                        continue;
                    }
                    (None, Slot::Free(id)) => (0, Unknown::Free(id.0)),
                    (Some(factor), slot) => {
                        let marker = Unknown::Marker { factor, first: self.unit_sets[factor][component] };
                        (
                            1 + self.loads(item).partition_point(|&other| other < factor),
                            slot.id().map_or(marker, Unknown::Free),
                        )
                    }
                };
                regressions[item].terms[set][term] = Some(place_of(&mut unknowns[item], unknown));
            }
            for (key, slot) in table.of_component(Block::ResidualVariances, component) {
                let item = key.item.unwrap_or_default();
                regressions[item].residual_of.push(place_of(&mut residual_ids[item], slot.id()));
            }
        }

        let mut next = self.factors.coordinates();
        let mut take = |count: usize| {
            next += count;
            next - count..next
        };
        regressions.iter_mut().zip(&unknowns).for_each(|(regression, own)| regression.unknowns = take(own.len()));
        self.first_residual = take(0).start;
        regressions.iter_mut().zip(&residual_ids).for_each(|(regression, own)| regression.residuals = take(own.len()));
        (self.regressions, self.len) = (regressions, next);
    }

    /// Whether the two-indicator rule identifies the covariances, and each free factor mean has an item whose
    /// intercept is known.
    pub fn is_plainly_identified(&self) -> bool {
        let set_of = |component: usize| self.set_of(component);
        let anchors: Vec<usize> = (0..self.zero_means.len()).filter(|&own| self.zero_means[own]).map(set_of).collect();
        let has_known_intercept = |set: usize, item: usize| {
            let terms = &self.regressions[item].terms;
            self.loads(item).len() == 1
                && (self.has_fixed_intercepts || anchors.iter().any(|&anchor| terms[anchor][0] == terms[set][0]))
        };
        let has_known_means =
            |set: usize| self.pattern.0.iter().all(|items| items.iter().any(|&item| has_known_intercept(set, item)));
        self.all_units_are_marked
            && self.pattern.meets_two_indicator_rule(self.regressions.len())
            && (0..self.zero_means.len()).map(set_of).all(has_known_means)
    }
}

/// A value's position in a list, to whose end it is added if it is new.
fn place_of<T: PartialEq>(list: &mut Vec<T>, value: T) -> usize {
    list.iter().position(|known| *known == value).unwrap_or_else(|| {
        list.push(value);
        list.len() - 1
    })
}

/// `None` unless the fixed loadings only set units: one item and one value wherever a factor has one unit. Otherwise,
/// whether every unit is set so.
fn are_markers(table: &ParameterTable, unit_sets: &[Vec<usize>]) -> Option<bool> {
    let mut markers = vec![vec![None; table.shape().components()]; unit_sets.len()];
    for (key, slot) in table.block(Block::Loadings) {
        let (Some(factor), Some(value)) = (key.factor, slot.fixed()) else { continue };
        let first = unit_sets[factor][table.shape().component(key)];
        if value == 0.0 || *markers[factor][first].get_or_insert((key.item, value)) != (key.item, value) {
            return None;
        }
    }
    Some(unit_sets.iter().zip(&markers).all(|(sets, markers)| sets.iter().all(|&first| markers[first].is_some())))
}
