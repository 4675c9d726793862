//! Sets the intercepts and factor means so that the items have given means.
//!
//! That is also how covariates are centred. With a covariate far from zero, every slope and loading trades off against
//! the intercepts, which slows the climb and blurs the information. Where the free intercepts can absorb the
//! covariates' means, the model is therefore fitted at those means, and its intercepts are moved to zero only when
//! reported.

use super::StructuredForm;
use crate::latent::Place;
use crate::numeric::Matrix;
use crate::numeric::vector::{add_scaled, inner};

impl StructuredForm<'_> {
    /// The coordinates that are nothing but intercepts and factor means.
    fn constants(&self) -> Vec<usize> {
        let mut is_constant = vec![true; self.len];
        for entry in self.entries.iter().flatten() {
            if let Some(coordinate) = entry.coordinate {
                is_constant[coordinate] &= matches!(entry.place, Place::ItemTerm(_, 0) | Place::FactorTerm(_, 0));
            }
        }
        (0..self.len).filter(|&coordinate| is_constant[coordinate]).collect()
    }

    /// Moves each component's item means by least squares. `change` gives the move from the present means and slopes.
    /// The result is the largest part of any move that the table did not allow.
    pub(super) fn move_means(&self, point: &mut [f64], change: impl Fn(usize, &Matrix) -> Vec<f64>) -> f64 {
        let (constants, items) = (self.constants(), self.zeros.loadings.rows());
        let (mut normal, mut solution) = (Matrix::zeros(constants.len(), constants.len()), vec![0.0; constants.len()]);
        let mut problems = Vec::with_capacity(self.entries.len());
        for (component, entries) in self.entries.iter().enumerate() {
            let equations = self.equations(component, point);
            let (total, wanted) = (equations.total_loadings(), change(component, &equations.item_means()));
            // Constants × items: the change in the means per unit of each.
            let mut effects = Matrix::zeros(constants.len(), items);
            for entry in entries {
                let Some(index) = entry.coordinate.and_then(|own| constants.binary_search(&own).ok()) else { continue };
                match entry.place {
                    Place::ItemTerm(item, _) => effects[(index, item)] += entry.scale,
                    Place::FactorTerm(factor, _) => {
                        add_scaled(effects.row_mut(index), entry.scale, &total.column(factor).collect::<Vec<_>>());
                    }
                    _ => {}
                }
            }
            normal.add_lower_products(&effects);
            add_scaled(&mut solution, 1.0, &effects.apply(&wanted));
            problems.push((effects, wanted));
        }
        (0..constants.len()).for_each(|index| normal[(index, index)] += 1e-13 * normal[(index, index)] + 1e-20);
        let Some(factor) = normal.cholesky() else { return f64::INFINITY };
        factor.solve(&mut solution);
        constants.iter().zip(&solution).for_each(|(&coordinate, change)| point[coordinate] += change);

        let left = |(effects, wanted): &(Matrix, Vec<f64>)| {
            let moved = effects.transpose().apply(&solution);
            wanted.iter().zip(moved).fold(0.0, |top: f64, (wanted, moved)| top.max((wanted - moved).abs()))
        };
        problems.iter().map(left).fold(0.0, f64::max)
    }

    /// Takes a point's intercepts from zero covariates to their means (`direction` 1), or back (−1).
    pub(super) fn recentre(&self, point: &mut [f64], direction: f64) -> f64 {
        if !self.is_centred || self.covariate_means.is_empty() {
            return 0.0;
        }
        self.move_means(point, |_, means| {
            (0..means.rows()).map(|item| direction * inner(&means.row(item)[1..], &self.covariate_means)).collect()
        })
    }

    /// Whether the covariates' origin is only a convention, as it is at arbitrary values if it is at all.
    pub(super) fn absorbs_covariate_means(&self) -> bool {
        let size = self.covariate_means.iter().fold(0.0, |top: f64, mean| top.max(mean.abs()));
        size == 0.0 || self.recentre(&mut self.arbitrary_point(), 1.0) < 1e-7 * size
    }
}
