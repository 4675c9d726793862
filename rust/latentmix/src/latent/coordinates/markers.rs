//! Frees the marker loadings while a model is fitted, where they only choose a factor's unit.
//!
//! With its marker fixed, a factor cannot turn away from that item: the other loadings would have to pass through
//! infinity. So the marker gets a coordinate too, each step holds whichever loading is largest just then, and the
//! report goes back to the marker's unit.

use super::Entry;
use crate::ParameterTable;
use crate::latent::Place;
use crate::numeric::argmax;

/// What may be freed where it only chooses a unit.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Markers {
    Loadings,
    /// A fixed variance too, so that the factors' whole covariance matrix may be free.
    LoadingsAndVariances,
}

pub(crate) struct SpareUnits(Vec<SpareUnit>);

/// A factor's unit in the components that share it.
struct SpareUnit {
    /// The marker's coordinate, and the value that the table fixes it at.
    marker: (usize, f64),
    is_variance: bool,
    /// The coordinates of the factor's loadings on items.
    loadings: Vec<usize>,
    /// Each coordinate that depends on the unit, with the power of the factor's scale that it changes by.
    powers: Vec<(usize, i32)>,
}

/// If a factor is multiplied by c, a parameter in this place is multiplied by c to this power.
fn power(place: Place, factor: usize) -> i32 {
    let is_it = |other: usize| i32::from(other == factor);
    match place {
        Place::Loading(_, own) => -is_it(own),
        Place::FactorTerm(own, _) => is_it(own),
        Place::Path(to, from) => is_it(to) - is_it(from),
        Place::Disturbance(a, b) => is_it(a) + is_it(b),
        Place::ItemTerm(..) | Place::Threshold(..) | Place::Residual(..) => 0,
    }
}

fn release(table: &ParameterTable, markers: Markers, components: &mut [Vec<Entry>], len: &mut usize) -> Vec<SpareUnit> {
    let mut units = Vec::new();
    for (factor, firsts) in table.unit_sets().into_iter().enumerate() {
        for first in (0..firsts.len()).filter(|&component| firsts[component] == component) {
            let power_in =
                |component: usize, entry: &Entry| power(entry.place, factor) * i32::from(firsts[component] == first);
            let Some((place, value)) = sole_marker(components, *len, power_in) else { continue };
            let is_variance = matches!(place, Place::Disturbance(..));
            let is_free_loading = |entry: &Entry| {
                entry.coordinate.is_some() && matches!(entry.place, Place::Loading(_, own) if own == factor)
            };
            if is_variance && (markers == Markers::Loadings || !components[first].iter().any(is_free_loading)) {
                continue;
            }
            let mut unit = SpareUnit { marker: (*len, value), is_variance, loadings: Vec::new(), powers: Vec::new() };
            for (component, entries) in components.iter_mut().enumerate() {
                for entry in entries.iter_mut().filter(|entry| power_in(component, entry) != 0) {
                    if entry.place == place && entry.coordinate.is_none() && entry.offset != 0.0 {
                        entry.release(*len);
                    }
                    unit.powers.extend(entry.coordinate.map(|own| (own, power(entry.place, factor))));
                    unit.loadings.extend(entry.coordinate.filter(|_| matches!(entry.place, Place::Loading(..))));
                }
            }
            unit.powers.sort_unstable();
            unit.powers.dedup();
            units.push(unit);
            *len += 1;
        }
    }
    units
}

/// The place and value of the one loading or variance that a change of unit would disturb. `None` if it would disturb none, any
/// other fixed value, or a tie.
fn sole_marker(components: &[Vec<Entry>], len: usize, power_in: impl Fn(usize, &Entry) -> i32) -> Option<(Place, f64)> {
    let (mut marker, mut powers) = (None, vec![None; len]);
    for (component, entries) in components.iter().enumerate() {
        for entry in entries {
            let (power, fixed) = (power_in(component, entry), (entry.place, entry.offset));
            let is_undisturbed = match entry.coordinate {
                Some(coordinate) => *powers[coordinate].get_or_insert(power) == power,
                None if power == 0 || entry.offset == 0.0 => true,
                None => {
                    (power == 2 || matches!(entry.place, Place::Loading(..))) && *marker.get_or_insert(fixed) == fixed
                }
            };
            if !is_undisturbed {
                return None;
            }
        }
    }
    marker
}

impl SpareUnit {
    fn largest_loading(&self, point: &[f64]) -> usize {
        self.loadings[argmax(self.loadings.iter().map(|&coordinate| point[coordinate].abs()))]
    }

    /// Changes the unit so that a loading or the marker has this value, unless it is as good as zero.
    fn set(&self, point: &mut [f64], loading: usize, value: f64) {
        let is_variance = self.is_variance && loading == self.marker.0;
        let scale = if is_variance { (value / point[loading].max(1e-100)).sqrt() } else { point[loading] / value };
        if scale.abs() > 1e-60 {
            self.powers.iter().for_each(|&(coordinate, power)| point[coordinate] *= scale.powi(power));
        }
        point[loading] = value;
    }
}

impl SpareUnits {
    /// Gives each marker that only chooses a unit a new coordinate, and counts it in `len`.
    pub fn new(table: &ParameterTable, markers: Markers, components: &mut [Vec<Entry>], len: &mut usize) -> Self {
        Self(release(table, markers, components, len))
    }

    /// The coordinates of the markers that were freed.
    pub fn markers(&self) -> impl Iterator<Item = usize> {
        self.0.iter().map(|unit| unit.marker.0)
    }

    /// The coordinates that hold the spare units at a point.
    pub fn largest_loadings(&self, point: &[f64]) -> impl Iterator<Item = usize> {
        self.0.iter().map(|unit| unit.largest_loading(point))
    }

    pub fn to_markers_units(&self, point: &mut [f64]) {
        self.0.iter().for_each(|unit| unit.set(point, unit.marker.0, unit.marker.1));
    }

    /// To the units in which each factor's largest loading is one.
    pub fn to_own_units(&self, point: &mut [f64]) {
        for unit in &self.0 {
            let largest = unit.largest_loading(point);
            unit.set(point, largest, point[largest].signum());
        }
    }
}
