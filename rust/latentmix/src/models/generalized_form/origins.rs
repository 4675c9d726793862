//! The origins of the factors and of the ordinal items' z, which are only conventions.
//!
//! A fixed factor mean that does no more than choose an origin is free while the model is fitted. The step can then
//! move the factor instead of all its items' thresholds, as in parameter-expanded EM.

use rand::RngExt;

use super::GeneralizedForm;
use crate::ItemFamily;
use crate::latent::coordinates::{Entry, excesses, nearest_point};
use crate::latent::{Equations, Place};
use crate::numeric::random::{Purpose, stream};
use crate::numeric::vector::inner;
use crate::{ParameterTable, Shape};

/// Where a table fixes the origins.
pub(super) struct Origins {
    /// Factors × components: the fixed means.
    means: Vec<Vec<Option<f64>>>,
    /// Items × components: the fixed intercepts of ordinal items. One without a row is zero.
    shifts: Vec<Vec<Option<f64>>>,
    /// The coordinates of the means that were freed.
    pub released: Vec<usize>,
}

impl Origins {
    /// Gives each mean that only chooses an origin a new coordinate, and counts it in `len`.
    pub fn new(table: &ParameterTable, zeros: &Equations, components: &mut [Vec<Entry>], len: &mut usize) -> Self {
        let shape = table.shape();
        let mut origins = Self {
            means: vec![vec![None; components.len()]; shape.factors.len()],
            shifts: vec![vec![Some(0.0); components.len()]; shape.categories.len()],
            released: Vec::new(),
        };
        for (component, entries) in components.iter().enumerate() {
            for entry in entries {
                let fixed = entry.coordinate.is_none().then_some(entry.offset);
                match entry.place {
                    Place::FactorTerm(factor, 0) => origins.means[factor][component] = fixed,
                    Place::ItemTerm(item, 0) if item < shape.categories.len() => {
                        origins.shifts[item][component] = fixed
                    }
                    _ => {}
                }
            }
        }
        let is_spare = |factor: &usize| origins.is_spare(*factor, shape, zeros, components, *len);
        let spare: Vec<usize> = (0..shape.factors.len()).filter(is_spare).collect();
        for entry in components.iter_mut().flatten().filter(|entry| entry.coordinate.is_none()) {
            if matches!(entry.place, Place::FactorTerm(factor, 0) if spare.contains(&factor)) {
                entry.release(*len);
                origins.released.push(*len);
                *len += 1;
            }
        }
        origins
    }

    /// Whether the free parameters can make up for any change in a factor's fixed means. They can if they can at
    /// arbitrary values.
    fn is_spare(&self, factor: usize, shape: &Shape, zeros: &Equations, components: &[Vec<Entry>], len: usize) -> bool {
        let stream = &mut stream(0, Purpose::Identification, factor);
        let point: Vec<f64> = (0..len).map(|_| stream.random_range(0.5..1.5)).collect();
        let mut all: Vec<Equations> =
            components.iter().map(|entries| super::equations(zeros, entries, &point)).collect();
        for (equations, fixed) in all.iter_mut().zip(&self.means[factor]) {
            equations.factor_terms[(factor, 0)] += fixed.map_or(0.0, |_| stream.random_range(0.5..1.5));
        }
        self.settle(shape, &mut all);
        let point = nearest_point(components, len, |component, entry| all[component].get(entry.place));
        let is_met = |(entries, equations): (&Vec<Entry>, &Equations)| {
            entries.iter().all(|entry| (entry.value(&point) - equations.get(entry.place)).abs() < 1e-9)
        };
        components.iter().zip(&all).all(is_met)
    }

    /// Moves the origins to where the table has them. No distribution of answers changes.
    pub fn settle(&self, shape: &Shape, all: &mut [Equations]) {
        let of_factor = |(factor, fixed): (usize, &Vec<Option<f64>>)| {
            excesses(fixed, shape.classes, |component| all[component].factor_terms[(factor, 0)])
        };
        let moves: Vec<Vec<f64>> = self.means.iter().enumerate().map(of_factor).collect();
        for (component, equations) in all.iter_mut().enumerate() {
            let (own, total) =
                (moves.iter().map(|moves| moves[component]).collect::<Vec<_>>(), equations.total_loadings());
            (0..total.rows()).for_each(|item| equations.item_terms[(item, 0)] += inner(total.row(item), &own));
            own.iter().enumerate().for_each(|(factor, excess)| equations.factor_terms[(factor, 0)] -= excess);
        }
        for (item, fixed) in self.shifts.iter().enumerate().filter(|(item, _)| shape.family(*item).is_ordinal()) {
            let count = shape.thresholds(item);
            let mean_threshold = |own: &Equations| own.thresholds.row(item)[..count].iter().sum::<f64>() / count as f64;
            let moves = match shape.family(item) {
                ItemFamily::Rsm => all.iter().map(mean_threshold).collect(),
                _ => excesses(fixed, shape.classes, |component| all[component].item_terms[(item, 0)]),
            };
            for (equations, excess) in all.iter_mut().zip(moves) {
                equations.item_terms[(item, 0)] -= excess;
                equations.thresholds.row_mut(item)[..count].iter_mut().for_each(|threshold| *threshold -= excess);
            }
        }
    }
}

impl GeneralizedForm<'_> {
    /// The natural coordinates that come nearest to these equations, with the origins where the table has them.
    pub(super) fn settled(&self, mut all: Vec<Equations>) -> Vec<f64> {
        self.origins.settle(self.table.shape(), &mut all);
        nearest_point(&self.entries, self.len, |component, entry| all[component].get(entry.place))
    }
}
