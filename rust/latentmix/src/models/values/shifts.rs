//! Adding one number to an ordinal item's intercept and to all its thresholds changes nothing. The table says which
//! number is meant.

use std::ops::Range;

use super::MixtureParameters;
use crate::{Block, ItemFamily, Matrix, Slot};

/// A row that comes this near to its fixed or tied value takes that value exactly.
const ROUNDING: f64 = 1e-12;

/// One ordinal item's rows in one component.
struct Location {
    intercept: Option<usize>,
    thresholds: Range<usize>,
}

impl Location {
    fn rows(&self) -> impl Iterator<Item = usize> + use<> {
        self.intercept.into_iter().chain(self.thresholds.clone())
    }
}

impl MixtureParameters {
    /// Adds `changes`, which are components × the items of the equations, to those items' z. An item that has no
    /// intercept takes its change from its thresholds.
    pub(super) fn add_to_items(&mut self, changes: &Matrix) {
        let shape = self.table.shape();
        let place = |row: usize| {
            let (key, _) = &self.table.rows()[row];
            (shape.component(key), key.item.unwrap_or_default() - shape.first_in_equations())
        };
        let mut remaining = changes.clone();
        for row in self.table.span(self.table.item_blocks()[0]) {
            self.values[row] += std::mem::take(&mut remaining[place(row)]);
        }
        for row in self.table.span(Block::Thresholds) {
            self.values[row] -= remaining[place(row)];
        }
    }

    /// The same distribution, with each ordinal item's intercept and thresholds moved together until the first of them
    /// that is fixed, or tied to one that is in place, is in place too.
    pub(super) fn with_settled_shifts(mut self) -> Self {
        let mut unsettled = self.shifting_locations();
        let mut known: Vec<Option<f64>> = vec![None; self.table.ids()];
        loop {
            let before = unsettled.len();
            unsettled.retain(|location| !self.settle(location, &mut known));
            if unsettled.len() == before {
                return self;
            }
        }
    }

    /// Moves one location into place, if the table or the `known` values of its ids say where that is.
    fn settle(&mut self, location: &Location, known: &mut [Option<f64>]) -> bool {
        let wanted = |row: usize, known: &[Option<f64>]| match self.table.rows()[row].1 {
            Slot::Fixed(value) => Some(value),
            Slot::Free(id) => known[id.0],
        };
        let gap = match location.intercept {
            None => Some(0.0),
            Some(_) => location.rows().find_map(|row| Some(wanted(row, known)? - self.values[row])),
        };
        let Some(gap) = gap else { return false };
        for row in location.rows() {
            let moved = self.values[row] + gap;
            let is_rounding = |wanted: &f64| (wanted - moved).abs() <= ROUNDING * (1.0 + moved.abs());
            self.values[row] = wanted(row, known).filter(is_rounding).unwrap_or(moved);
            if let Some(id) = self.table.rows()[row].1.id() {
                known[id].get_or_insert(self.values[row]);
            }
        }
        true
    }

    /// Those of all ordinal items but a rating scale's, whose thresholds must keep their sum.
    fn shifting_locations(&self) -> Vec<Location> {
        let (shape, rows, intercepts) = (self.shape(), self.table.rows(), self.table.span(Block::Intercepts));
        let place = |row: usize| (shape.component(&rows[row].0), rows[row].0.item.unwrap_or_default());
        let intercept_rows: rustc_hash::FxHashMap<_, usize> = intercepts.map(|row| (place(row), row)).collect();
        let firsts = self.table.span(Block::Thresholds).filter(|&row| rows[row].0.other == Some(0));
        let location = |first: usize| Location {
            intercept: intercept_rows.get(&place(first)).copied(),
            thresholds: first..first + shape.thresholds(place(first).1),
        };
        firsts.filter(|&first| shape.family(place(first).1) != ItemFamily::Rsm).map(location).collect()
    }
}
