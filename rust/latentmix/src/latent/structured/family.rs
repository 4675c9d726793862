//! The structured items as a family, and the edges of their range.

use super::StructuredForm;
use super::scoring::Moments;
use super::solve::Information;
use crate::estimate::Part;
use crate::families::{Family, GroupStats, Vanished};
use crate::latent::coordinates::write_free_rows;
use crate::latent::{Equations, Place};
use crate::numeric::random::Stream;
use crate::numeric::{Matrix, triangle};
use crate::{Gaussian, Items, ParameterTable, Spread};

/// A variance has vanished if it is under this share of the variance of every item that it reaches.
const NEGLIGIBLE: f64 = 1e-9;
/// An implied variance is a sum of terms that may cancel, so it has half the digits of one that is a coordinate.
pub(super) const LEAST_IMPLIED_DEVIATION: f64 = 3e-6;

impl StructuredForm<'_> {
    fn class_stats(&self) -> usize {
        triangle(self.zeros.item_terms.rows() + self.zeros.item_terms.columns())
    }

    /// Fills in the gradient, or NaN where there is none. Says whether there is one.
    fn gradient_of(&self, stats: GroupStats, part: &mut Part, information: Option<&mut Information>) -> bool {
        let (items, terms) = self.zeros.item_terms.shape();
        let moments_of = |component: usize, _: &Equations| {
            let own = &stats(component / self.classes)[component % self.classes * self.class_stats()..];
            Moments::of_stats(own, items, terms)
        };
        part.gradient.fill(0.0);
        let exists = self.score(part.point, &moments_of, part.gradient, information).is_some();
        if !exists {
            part.gradient.fill(f64::NAN);
        }
        exists
    }
}

impl Family for StructuredForm<'_> {
    fn len(&self) -> usize {
        self.len
    }

    fn stats(&self) -> usize {
        self.classes * self.class_stats()
    }

    fn unpack(&self, group: usize, point: &[f64], items: &mut Items) {
        let (count, terms) = self.zeros.item_terms.shape();
        let (mut means, mut covariances) = (Matrix::zeros(self.classes, count), Vec::<Matrix>::new());
        for class in 0..self.classes {
            let equations = self.equations(group * self.classes + class, point);
            let implied = equations.item_means();
            means.row_mut(class).iter_mut().zip(implied.column(0)).for_each(|(mean, implied)| *mean = implied);
            if terms > 1 {
                items.slopes.push(Matrix::from_fn(count, terms - 1, |item, covariate| implied[(item, 1 + covariate)]));
            }
            let shared = covariances.first().filter(|_| self.shares_spread).cloned();
            covariances.push(shared.unwrap_or_else(|| equations.item_covariances()));
        }
        items.continuous = Gaussian { means, spread: Spread::Covariances(covariances) };
    }

    fn pack(&self, groups: &[&Items], near: Option<&[f64]>) -> Vec<f64> {
        self.approach(&groups.iter().map(|items| &items.continuous).collect::<Vec<_>>(), near)
    }

    fn single_class_start(&self, index: usize, stream: &mut Stream) -> Option<Vec<f64>> {
        Some(self.guess((index > 0).then_some(stream)))
    }

    fn read_rows(&self, _: &ParameterTable, values: &[f64]) -> Vec<f64> {
        let mut point = self.point_of(|_, entry| entry.unit.standardize(values[entry.row]));
        self.spare_units.to_own_units(&mut point);
        self.recentre(&mut point, 1.0);
        point
    }

    fn write_rows(&self, point: &[f64], table: &ParameterTable, values: &mut [f64]) {
        let mut point = point.to_vec();
        self.recentre(&mut point, -1.0);
        self.spare_units.to_markers_units(&mut point);
        write_free_rows(&self.entries, &point, table, values);
    }

    fn step(&self, stats: GroupStats, mut part: Part) {
        let mut information = Information::new(&self.sets);
        if !self.is_in_range(part.point) {
            part.gradient.fill(f64::NAN);
        } else if self.gradient_of(stats, &mut part, Some(&mut information)) {
            self.solve(information, part);
        }
    }

    fn gradient(&self, stats: GroupStats, mut part: Part) {
        self.gradient_of(stats, &mut part, None);
    }

    fn expected_information(&self, point: &[f64]) -> Option<Matrix> {
        StructuredForm::expected_information(self, point)
    }

    fn project(&self, point: &mut [f64]) {
        self.project_into_range(point);
    }

    fn free(&self, point: &[f64]) -> Vec<bool> {
        let (vanished, mut free) = (self.vanished(point), vec![true; self.len]);
        self.spare_units.largest_loadings(point).for_each(|coordinate| free[coordinate] = false);
        for (component, entries) in self.entries.iter().enumerate() {
            for entry in entries {
                let (gone, a, b) = match entry.place {
                    Place::Residual(a, b) => (&vanished.residuals, a, b),
                    Place::Disturbance(a, b) => (&vanished.factors, a, b),
                    _ => continue,
                };
                if let Some(coordinate) = entry.coordinate {
                    free[coordinate] &= !gone.contains(&(component, a)) && !gone.contains(&(component, b));
                }
            }
        }
        free
    }

    fn least_implied_deviation(&self) -> Option<f64> {
        Some(LEAST_IMPLIED_DEVIATION)
    }

    fn vanished(&self, point: &[f64]) -> Vanished {
        let mut vanished = Vanished::default();
        if self.blocks.is_empty() {
            return vanished;
        }
        for (component, entries) in self.entries.iter().enumerate() {
            let equations = self.equations(component, point);
            let (variances, total) =
                (equations.item_variances(&equations.factor_covariances()), equations.total_loadings());
            for entry in entries.iter().filter(|entry| entry.coordinate.is_some()) {
                let is_negligible =
                    |item: usize, loading: f64| entry.value(point) * loading * loading <= NEGLIGIBLE * variances[item];
                match entry.place {
                    Place::Residual(a, b) if a == b && is_negligible(a, 1.0) => vanished.residuals.push((component, a)),
                    Place::Disturbance(a, b)
                        if a == b && total.column(a).enumerate().all(|(item, l)| is_negligible(item, l)) =>
                    {
                        vanished.factors.push((component, a));
                    }
                    _ => {}
                }
            }
        }
        for place in self.blocks.iter().filter_map(|block| block.singular_variable(point)) {
            match place {
                Place::Disturbance(factor, _) => vanished.blended_factor = Some(factor),
                Place::Residual(item, _) => vanished.blended_residual = Some(item),
                _ => {}
            }
        }
        vanished
    }
}
