//! A quick rule by which most tables with ordinal items are known to be identified, without computing a rank.

use super::{Block, Key, ParameterTable, Slot};

/// The items that a mixture needs, and the cells of their table that it needs for each parameter.
const ITEMS_FOR_CLASSES: usize = 6;
const CELLS_PER_PARAMETER: f64 = 20.0;

impl ParameterTable {
    /// Whether every factor has three items of its own, and a unit and an origin; nothing else predicts an item; and
    /// any classes have many more items than they need.
    pub(crate) fn is_plainly_identified(&self) -> bool {
        let shape = self.shape();
        let cells: f64 =
            shape.categories.iter().map(|&count| count as f64).product::<f64>() * 4f64.powi(shape.continuous as i32);
        let has_room = shape.items() >= ITEMS_FOR_CLASSES && cells >= CELLS_PER_PARAMETER * self.n_parameters() as f64;
        let has_other_predictors = self.has_paths() || self.has(Block::ItemCoefficients);
        (shape.classes == 1 || has_room)
            && !has_other_predictors
            && (0..shape.components()).all(|component| self.has_three_items_per_factor(component))
            && self.fixes_every_unit()
            && self.fixes_every_origin()
    }

    fn has_three_items_per_factor(&self, component: usize) -> bool {
        let loadings =
            || self.of_component(Block::Loadings, component).iter().filter(|(_, slot)| *slot != Slot::Fixed(0.0));
        let mut factors_of = vec![0; self.shape().items()];
        loadings().filter_map(|(key, _)| key.item).for_each(|item| factors_of[item] += 1);
        self.of_component(Block::FactorVariances, component).iter().all(|(variance, slot)| {
            let is_own = |(key, _): &&(Key, Slot)| {
                key.factor == variance.factor && key.item.is_some_and(|item| factors_of[item] == 1)
            };
            *slot != Slot::Fixed(0.0) && loadings().filter(is_own).count() >= 3
        })
    }

    /// Whether each component fixes a loading or the variance of each of its factors.
    fn fixes_every_unit(&self) -> bool {
        self.block(Block::FactorVariances).iter().all(|(variance, slot)| {
            let is_marker = |(key, slot): &(Key, Slot)| {
                key.factor == variance.factor && slot.fixed().is_some_and(|value| value != 0.0)
            };
            slot.fixed().is_some()
                || self.of_component(Block::Loadings, self.shape().component(variance)).iter().any(is_marker)
        })
    }

    /// Whether the first component fixes its factors' means and any shifts of its items' thresholds, and each later
    /// one does so too or shares all its thresholds and intercepts with the first.
    fn fixes_every_origin(&self) -> bool {
        let shape = self.shape();
        let is_fixed = |(_, slot): &(Key, Slot)| slot.fixed().is_some();
        let is_shift = |(key, _): &&(Key, Slot)| {
            key.item.is_some_and(|item| shape.family(item).is_ordinal() && shape.family(item) != super::ItemFamily::Rsm)
        };
        (0..shape.components()).all(|component| {
            let shares = |block: Block| component > 0 && self.share(block, 0, component);
            let has_fixed_means = self.of_component(Block::FactorMeans, component).iter().all(is_fixed);
            let has_fixed_shifts =
                self.of_component(Block::Intercepts, component).iter().filter(is_shift).all(is_fixed);
            (has_fixed_means || (shares(Block::Thresholds) && shares(Block::Intercepts)))
                && (has_fixed_shifts || shares(Block::Thresholds))
        })
    }
}
