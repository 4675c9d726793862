//! The edges of a factor model's variances: the floors that hold them, and what it means to reach one.
//!
//! A residual or a factor with no variance is a boundary, where the likelihood is finite. EM cannot move the other
//! parameters from there, so each variance is held a little above zero: a residual's at a share of what the factors
//! explain within the class, and a factor's at a share of its error of measurement.

use super::FactorForm;
use crate::families::{Floors, Vanished, at_floor, lift};
use crate::models::degeneracy;
use crate::numeric::Matrix;
use crate::numeric::vector::inner;

/// The least residual standard deviation, in standard units. The step finds a residual sum of squares by
/// subtraction, which keeps no digit of a smaller one.
const LEAST_RESIDUAL: f64 = 3e-7;
/// The least residual standard deviation, as a share of the common one; and the least standard deviation of a factor
/// given the others, as a share of its own.
const SHARE: f64 = 0.01;
/// The least standard deviation of a factor, as a share of the standard error of its scores.
const SHARE_OF_ERROR: f64 = 0.03;
/// Items with no residual variance are collinear if the others among them leave less than this share of one's variance.
const COLLINEAR: f64 = 2e-3;

/// The variances that are at their floors, each with its component.
pub(super) struct Floored {
    pub items: Vec<(usize, usize)>,
    pub factors: Vec<(usize, usize)>,
}

impl FactorForm<'_> {
    /// The components that differ from the one before in more than their factor means.
    pub(super) fn unlike_components(&self) -> impl Iterator<Item = usize> {
        let describe = |component: usize| (self.set_of(component), self.factors.spread_of[component]);
        (0..self.components())
            .filter(move |&component| component == 0 || describe(component) != describe(component - 1))
    }

    /// The floor under each residual deviation, in the order of their coordinates.
    pub(super) fn residual_floors(&self, point: &[f64]) -> Vec<f64> {
        let (mut common, mut variances) = (vec![f64::INFINITY; self.len - self.first_residual], Vec::new());
        for component in self.unlike_components() {
            variances.clear();
            variances.extend((0..self.factors.variables).map(|factor| self.factors.variance(component, factor, point)));
            let set = self.set_of(component);
            for item in 0..self.regressions.len() {
                let parts =
                    self.loadings_at(set, item, point).map(|(factor, loading)| loading * loading * variances[factor]);
                let least = &mut common[self.residual(set, item) - self.first_residual];
                *least = least.min(parts.sum());
            }
        }
        common.iter_mut().for_each(|floor| *floor = (SHARE * floor.sqrt()).max(LEAST_RESIDUAL));
        common
    }

    /// Sets × factors: Σλ² / θ, the information that a complete row has on a factor given the others.
    pub(super) fn information(&self, point: &[f64]) -> Matrix {
        let mut information = Matrix::zeros(self.sets(), self.factors.variables);
        for set in 0..information.rows() {
            for item in 0..self.regressions.len() {
                let precision = point[self.residual(set, item)].max(LEAST_RESIDUAL).powi(-2);
                for (factor, loading) in self.loadings_at(set, item, point) {
                    information[(set, factor)] += loading * loading * precision;
                }
            }
        }
        information
    }

    /// Each factor's least standard deviation, by the class that has the most `information` on it.
    pub(super) fn least_factor_deviations(information: &Matrix) -> Vec<f64> {
        let least = |factor: usize| SHARE_OF_ERROR / information.column(factor).fold(1e-6, f64::max).sqrt();
        (0..information.columns()).map(least).collect()
    }

    pub(super) fn factor_floors(least: &[f64]) -> Floors<'_> {
        Floors { least, share: SHARE }
    }

    pub(super) fn lift_to_floors(&self, point: &mut [f64]) {
        let least = Self::least_factor_deviations(&self.information(point));
        self.factors.project_within(point, Self::factor_floors(&least));
        let floors = self.residual_floors(point);
        point[self.first_residual..].iter_mut().zip(floors).for_each(|(deviation, floor)| lift(deviation, floor));
    }

    pub(super) fn floored(&self, point: &[f64]) -> Floored {
        let (residual_floors, least) =
            (self.residual_floors(point), Self::least_factor_deviations(&self.information(point)));
        let in_each =
            |count: usize| (0..self.components()).flat_map(move |component| (0..count).map(move |at| (component, at)));
        let item_is_floored = |&(component, item): &(usize, usize)| {
            let position = self.residual(self.set_of(component), item);
            at_floor(point[position], residual_floors[position - self.first_residual])
        };
        let factor_is_floored = |&(component, factor): &(usize, usize)| {
            let floor = self.factors.floor(component, factor, point, Self::factor_floors(&least));
            at_floor(point[self.factors.position(component, factor, factor)], floor)
        };
        Floored {
            items: in_each(self.regressions.len()).filter(item_is_floored).collect(),
            factors: in_each(self.factors.variables).filter(factor_is_floored).collect(),
        }
    }

    pub(super) fn vanished_variances(&self, point: &[f64]) -> Vanished {
        let (Floored { items, factors }, least) =
            (self.floored(point), Self::least_factor_deviations(&self.information(point)));
        // A factor that is a blend of others still has a variance.
        let has_none = |&(component, factor): &(usize, usize)| {
            self.factors.variance(component, factor, point).sqrt() < 3.0 * least[factor]
        };
        let (factors, blends): (Vec<_>, Vec<_>) = factors.into_iter().partition(has_none);
        Vanished {
            residuals: items,
            factors,
            blended_factor: blends.first().map(|&(_, factor)| factor),
            blended_residual: None,
        }
    }

    /// Why the likelihood is running off here, if it is: the covariance matrix of a class's items is collapsing.
    pub(super) fn collapsed_class(&self, point: &[f64]) -> Option<String> {
        // An item's variance is at least its residual's.
        if point[self.first_residual..].iter().all(|&deviation| deviation > 0.1) {
            return None;
        }
        let of_group = |group: usize| self.matrices(group, Vec::new().into(), point);
        let (groups, floored): (Vec<_>, _) =
            ((0..self.table.shape().groups).map(of_group).collect(), self.floored(point).items);
        let in_component = |component: usize| {
            let (values, class) = (&groups[component / self.classes()], component % self.classes());
            let (loadings, factors) = (&values.loadings[class], values.factors.covariance_matrix(class));
            let covariance = |a: usize, b: usize| {
                inner(loadings.row(a), &factors.apply(loadings.row(b)))
                    + f64::from(a == b) * values.residual_variances[(class, a)]
            };
            let of_variance =
                |item| degeneracy::collapsed_variance(self.data, item, covariance(item, item), LEAST_RESIDUAL);
            (0..self.regressions.len()).find_map(of_variance).or_else(|| {
                let exact: Vec<usize> =
                    floored.iter().filter(|(own, _)| *own == component).map(|&(_, item)| item).collect();
                let matrix = Matrix::from_fn(exact.len(), exact.len(), |a, b| covariance(exact[a], exact[b]));
                degeneracy::collinear(self.data, &matrix, &exact, COLLINEAR)
            })
        };
        self.unlike_components().find_map(in_component)
    }
}
