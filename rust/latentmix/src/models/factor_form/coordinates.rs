//! Between a factor model's matrices and its coordinates, both in standard units.

use super::FactorForm;
use crate::numeric::argmax;
use crate::{FmmParameters, Matrix, Membership};

impl FactorForm<'_> {
    /// An item's factors in a set, each with its loading.
    pub(super) fn loadings_at(&self, set: usize, item: usize, point: &[f64]) -> impl Iterator<Item = (usize, f64)> {
        let loading = move |index: usize| self.term(set, item, 1 + index).map_or(0.0, |position| point[position]);
        self.loads(item).iter().enumerate().map(move |(index, &factor)| (factor, loading(index)))
    }

    pub(super) fn matrices(&self, group: usize, membership: Membership, point: &[f64]) -> FmmParameters {
        let (classes, items) = (self.classes(), self.regressions.len());
        let sets: Vec<usize> = (0..classes).map(|class| self.set_of(group * classes + class)).collect();
        let mut loadings: Vec<Matrix> = Vec::with_capacity(classes);
        for &set in &sets {
            loadings.push(loadings.first().cloned().filter(|_| !self.differences.loadings).unwrap_or_else(|| {
                let mut matrix = Matrix::zeros(items, self.factors.variables);
                for item in 0..items {
                    self.loadings_at(set, item, point).for_each(|(factor, loading)| matrix[(item, factor)] = loading);
                }
                matrix
            }));
        }
        let intercept = |class: usize, item: usize| match self.term(sets[class], item, 0) {
            Some(position) => point[position],
            None => self.regressions[item].fixed_intercepts[sets[class]],
        };
        FmmParameters {
            membership,
            loadings,
            intercepts: Matrix::from_fn(classes, items, intercept),
            residual_variances: Matrix::from_fn(classes, items, |class, item| {
                point[self.residual(sets[class], item)].powi(2)
            }),
            factors: self.factors.normals(group, point),
        }
    }

    /// A parameter that components share is that of the first.
    pub(super) fn point_of(&self, groups: &[FmmParameters]) -> Vec<f64> {
        let groups = self.at_zero_means(&self.in_own_units(groups));
        let mut point = self.factors.pack_normals(|group| &groups[group].factors);
        point.resize(self.len, 0.0);
        for set in (0..self.sets()).rev() {
            let component = self.first_component(set);
            let (own, class) = (&groups[component / self.classes()], component % self.classes());
            for item in 0..self.regressions.len() {
                let loadings = self.loads(item).iter().map(|&factor| own.loadings[class][(item, factor)]);
                for (term, value) in std::iter::once(own.intercepts[(class, item)]).chain(loadings).enumerate() {
                    if let Some(position) = self.term(set, item, term) {
                        point[position] = value;
                    }
                }
                point[self.residual(set, item)] = own.residual_variances[(class, item)].sqrt();
            }
        }
        point
    }

    /// Each factor gets the unit in which its largest loading is one, so that no step depends on one marker item.
    fn in_own_units(&self, groups: &[FmmParameters]) -> Vec<FmmParameters> {
        let unit = |factor: usize| {
            let loadings = groups.iter().flat_map(|group| &group.loadings).flat_map(|loadings| loadings.column(factor));
            match loadings.fold(0.0, |top: f64, loading| top.max(loading.abs())) {
                0.0 => groups[0].factors.covariance(0, factor, factor).sqrt().recip(),
                largest => largest,
            }
        };
        let units: Vec<f64> = (0..self.factors.variables).map(unit).collect();
        groups.iter().map(|group| group.with_factor_units(&units)).collect()
    }

    /// Where free intercepts can take up the difference, moves the origin so that the means that are held are zero.
    fn at_zero_means(&self, groups: &[FmmParameters]) -> Vec<FmmParameters> {
        let (classes, held) = (self.classes(), &self.factors.has_zero_means);
        let origin_of = |component: usize| {
            let group = component / classes * classes;
            let origin =
                [component].into_iter().chain(group..group + classes).chain(0..held.len()).find(|&own| held[own]);
            origin
                .filter(|_| !self.has_fixed_intercepts)
                .map(|own| groups[own / classes].factors.means.row(own % classes))
        };
        let of_group = |(group, own): (usize, &FmmParameters)| {
            own.with_origins(
                &own.factors
                    .means
                    .map(|class, factor, _| origin_of(group * classes + class).map_or(0.0, |origin| origin[factor])),
            )
        };
        groups.iter().enumerate().map(of_group).collect()
    }

    /// Which coordinates are neither spare nor on a boundary.
    pub(super) fn free_coordinates(&self, point: &[f64]) -> Vec<bool> {
        let (factors, floored, mut free) = (self.factors.variables, self.floored(point), vec![true; self.len]);
        for component in 0..self.components() {
            if self.factors.has_zero_means[component] || (self.has_spare_origin && component == 0) {
                free[component * factors..][..factors].fill(false);
            }
        }
        floored
            .factors
            .iter()
            .for_each(|&(component, factor)| free[self.factors.position(component, factor, factor)] = false);
        floored.items.iter().for_each(|&(component, item)| free[self.residual(self.set_of(component), item)] = false);
        // The largest loading holds each unit, since the marker's may be near zero.
        for (factor, (items, firsts)) in self.pattern.0.iter().zip(&self.unit_sets).enumerate() {
            for set in (0..firsts.len()).filter(|&own| firsts[own] == own).map(|first| self.set_of(first)) {
                let position =
                    |&item: &usize| self.term(set, item, 1 + self.loads(item).partition_point(|&other| other < factor));
                let positions: Vec<usize> = items.iter().filter_map(position).collect();
                free[positions[argmax(positions.iter().map(|&position| point[position].abs()))]] = false;
            }
        }
        free
    }
}
