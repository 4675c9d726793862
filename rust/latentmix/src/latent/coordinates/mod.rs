//! A table's free parameters as coordinates in standard units. Every row is an affine function of one coordinate.

mod markers;
mod units;

pub(crate) use markers::{Markers, SpareUnits};
pub(crate) use units::{Unit, Units};

use super::Place;
use crate::{Block, ParameterTable};

/// One row of the table. In standard units its value is `offset + scale × coordinate`.
#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub row: usize,
    pub block: Block,
    pub place: Place,
    pub unit: Unit,
    pub coordinate: Option<usize>,
    pub scale: f64,
    pub offset: f64,
}

impl Entry {
    pub fn value(&self, point: &[f64]) -> f64 {
        self.coordinate.map_or(self.offset, |coordinate| self.offset + self.scale * point[coordinate])
    }

    /// Whether it can be other than zero.
    pub fn has_effect(&self) -> bool {
        self.coordinate.is_some() || self.offset != 0.0
    }

    /// Gives a fixed row this coordinate for its value.
    pub fn release(&mut self, coordinate: usize) {
        (self.coordinate, self.scale, self.offset) = (Some(coordinate), 1.0, 0.0);
    }
}

/// Each component's entries, and the number of coordinates. A coordinate is the first of its rows in standard units.
pub(crate) fn entries(table: &ParameterTable, units: &Units) -> (Vec<Vec<Entry>>, usize) {
    let shape = table.shape();
    let mut components = vec![Vec::new(); shape.components()];
    let (mut firsts, mut len): (Vec<Option<(usize, Unit)>>, usize) = (vec![None; table.ids()], 0);
    for (row, (key, slot)) in table.rows().iter().enumerate() {
        let Some(place) = Place::of(key, shape.first_in_equations()) else { continue };
        let unit = units.of(place);
        let (coordinate, scale, offset) = match slot.id() {
            None => (None, 0.0, unit.standardize(slot.fixed().unwrap_or_default())),
            Some(id) => {
                let (coordinate, first) = *firsts[id].get_or_insert((len, unit));
                len = len.max(coordinate + 1);
                (Some(coordinate), first.size / unit.size, unit.standardize(first.origin))
            }
        };
        components[shape.component(key)].push(Entry { row, block: key.block, place, unit, coordinate, scale, offset });
    }
    (components, len)
}

/// The point whose rows come nearest these values in standard units. Tied rows are averaged.
pub(crate) fn nearest_point(
    components: &[Vec<Entry>],
    len: usize,
    mut value: impl FnMut(usize, &Entry) -> f64,
) -> Vec<f64> {
    let (mut sums, mut weights) = (vec![0.0; len], vec![0.0; len]);
    for (component, entries) in components.iter().enumerate() {
        for entry in entries {
            let Some(coordinate) = entry.coordinate else { continue };
            sums[coordinate] += entry.scale * (value(component, entry) - entry.offset);
            weights[coordinate] += entry.scale * entry.scale;
        }
    }
    sums.iter().zip(weights).map(|(sum, weight)| sum / weight).collect()
}

/// Writes the values of the table's free rows, in the user's units. Tied rows take the first's, to the last digit.
pub(crate) fn write_free_rows(components: &[Vec<Entry>], point: &[f64], table: &ParameterTable, values: &mut [f64]) {
    let mut in_units = vec![None; point.len()];
    for entry in components.iter().flatten().filter(|entry| table.rows()[entry.row].1.id().is_some()) {
        if let Some(coordinate) = entry.coordinate {
            values[entry.row] = *in_units[coordinate].get_or_insert_with(|| entry.unit.restore(entry.value(point)));
        }
    }
}

/// How far an origin must move in each component, for a `value` to be what is `fixed`. Where it is free, it follows the
/// first fixed one of its group, or else of any group.
pub(crate) fn excesses(fixed: &[Option<f64>], classes: usize, value: impl Fn(usize) -> f64) -> Vec<f64> {
    let of_component = |component: usize| {
        let group = component / classes * classes;
        let mut candidates = std::iter::once(component).chain(group..group + classes).chain(0..fixed.len());
        candidates.find_map(|other| Some(value(other) - fixed[other]?)).unwrap_or(0.0)
    };
    (0..fixed.len()).map(of_component).collect()
}
