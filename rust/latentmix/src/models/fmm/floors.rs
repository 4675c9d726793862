//! The edges of a factor model's variances: the floors that hold them, and what it means to reach one.
//!
//! A residual or a factor with no variance is a boundary, where the likelihood is finite. EM cannot move the other
//! parameters from there, so each variance is held a little above zero: a residual's at a share of what the factors
//! explain within the class, and a factor's at a share of its error of measurement.

use super::form::FmmForm;
use crate::estimate::Optimum;
use crate::models::degeneracy;
use crate::models::items::{Floors, at_floor, lift};
use crate::numeric::Matrix;
use crate::numeric::vector::inner;
use crate::{Block, Parameter};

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

/// The variances that are at their floors, each with its class.
pub(super) struct Floored {
    pub items: Vec<(usize, usize)>,
    pub factors: Vec<(usize, usize)>,
}

impl FmmForm<'_> {
    /// An item's factors in a class, each with its loading.
    fn loadings_at(&self, class: usize, item: usize, point: &[f64]) -> impl Iterator<Item = (usize, f64)> {
        let loading = move |index: usize| self.term(class, item, 1 + index).map_or(0.0, |position| point[position]);
        self.loads(class, item).iter().enumerate().map(move |(index, &factor)| (factor, loading(index)))
    }

    /// Sets of residual variances × items: the floors under their standard deviations.
    pub(super) fn residual_floors(&self, point: &[f64]) -> Matrix {
        let (classes, items, vary) = (self.spec.classes, self.regressions.len(), self.spec.vary);
        let mut common = Matrix::filled(if vary.residuals { classes } else { 1 }, items, f64::INFINITY);
        let mut variances = vec![0.0; self.factors.variables];
        for class in 0..if vary.residuals || vary.loadings || vary.factor_cov { classes } else { 1 } {
            for (factor, variance) in variances.iter_mut().enumerate() {
                *variance = self.factors.variance(class, factor, &point[self.membership.len()..]);
            }
            for (item, least) in common.row_mut(class.min(common.rows() - 1)).iter_mut().enumerate() {
                let parts =
                    self.loadings_at(class, item, point).map(|(factor, loading)| loading * loading * variances[factor]);
                *least = least.min(parts.sum());
            }
        }
        common.values_mut().iter_mut().for_each(|floor| *floor = (SHARE * floor.sqrt()).max(LEAST_RESIDUAL));
        common
    }

    /// Measurement sets × factors: Σλ² / θ, the information that a complete row has on a factor given the others.
    pub(super) fn information(&self, point: &[f64]) -> Matrix {
        let mut information = Matrix::zeros(self.layout.items.len(), self.factors.variables);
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

    pub(super) fn project(&self, point: &mut [f64]) {
        let least = Self::least_factor_deviations(&self.information(point));
        self.factors.project(&mut point[self.membership.len()..], Self::factor_floors(&least));
        let floors = self.residual_floors(point);
        point[self.first_residual..]
            .iter_mut()
            .zip(floors.values())
            .for_each(|(deviation, &floor)| lift(deviation, floor));
    }

    pub(super) fn floored(&self, point: &[f64]) -> Floored {
        let (residual_floors, least) =
            (self.residual_floors(point), Self::least_factor_deviations(&self.information(point)));
        let of_factors = &point[self.membership.len()..];
        let in_each_class =
            |count: usize| (0..self.spec.classes).flat_map(move |class| (0..count).map(move |at| (class, at)));
        let item_is_floored = |&(class, item): &(usize, usize)| {
            let position = self.residual(class, item);
            at_floor(point[position], residual_floors.values()[position - self.first_residual])
        };
        let factor_is_floored = |&(class, factor): &(usize, usize)| {
            let floor = self.factors.floor(class, factor, of_factors, Self::factor_floors(&least));
            factor < self.structure(class).0.len()
                && at_floor(of_factors[self.factors.position(class, factor, factor)], floor)
        };
        Floored {
            items: in_each_class(self.regressions.len()).filter(item_is_floored).collect(),
            factors: in_each_class(self.factors.variables).filter(factor_is_floored).collect(),
        }
    }

    /// For each row of the `table`, whether it is a variance held at its floor, or is standardised by one.
    pub(super) fn at_edge(&self, point: &[f64], table: &[Parameter]) -> Vec<bool> {
        let (Floored { items, mut factors }, least) =
            (self.floored(point), Self::least_factor_deviations(&self.information(point)));
        // A factor that is a blend of others still has a variance.
        factors.retain(|&(class, factor)| {
            self.factors.variance(class, factor, &point[self.membership.len()..]).sqrt() < 3.0 * least[factor]
        });
        let is_at_edge = |row: &Parameter| {
            let among = |floored: &[(usize, usize)], index: Option<usize>| {
                row.class.zip(index).is_some_and(|at| floored.contains(&at))
            };
            match row.block {
                Block::ResidualVariances | Block::StandardizedResidualVariances => among(&items, row.item),
                Block::StandardizedLoadings => among(&items, row.item) || among(&factors, row.factor),
                Block::FactorVariances | Block::StandardizedFactorMeans => among(&factors, row.factor),
                Block::FactorCovariances | Block::FactorCorrelations => {
                    among(&factors, row.factor) || among(&factors, row.other)
                }
                _ => false,
            }
        };
        table.iter().map(is_at_edge).collect()
    }

    /// Whether a solution without latent classes may well have a rival: it is improper, or an item hardly belongs to
    /// its factors.
    pub(super) fn is_doubtful(&self, optimum: &Optimum) -> bool {
        let parameters = self.unpack(&optimum.point);
        let variances = parameters.margins();
        let is_stray = |class: usize, item: usize| {
            let unexplained = parameters.residual_variances[(class, item)] / variances.covariance(class, item, item);
            unexplained > 0.9 && !self.loads(class, item).is_empty()
        };
        let has_stray =
            (0..self.spec.classes).any(|class| (0..self.regressions.len()).any(|item| is_stray(class, item)));
        has_stray || !optimum.converged || self.boundary(&optimum.point).is_some()
    }

    /// A message if a variance is at its floor.
    pub fn boundary(&self, point: &[f64]) -> Option<String> {
        let Floored { items, factors } = self.floored(point);
        let heywood = (0..self.regressions.len()).filter(|item| items.iter().any(|(_, floored)| floored == item));
        let names: Vec<String> = heywood.map(|item| format!("item {}", item + 1)).collect();
        if !names.is_empty() {
            return Some(format!("a Heywood case: no residual variance is left for {}", names.join(", ")));
        }
        let (_, factor) = factors.first()?;
        Some(format!("the factors' covariance matrix is singular: factor {} has no variance of its own", factor + 1))
    }

    /// Why the likelihood is running off here, if it is: the covariance matrix of a class's items is collapsing.
    pub(super) fn collapse(&self, point: &[f64]) -> Option<String> {
        // An item's variance is at least its residual's.
        if point[self.first_residual..].iter().all(|&deviation| deviation > 0.1) {
            return None;
        }
        let (parameters, floored) = (self.unpack(point), self.floored(point).items);
        let in_class = |class: usize| {
            let (loadings, factors) = (&parameters.loadings[class], parameters.factors.covariance_matrix(class));
            let covariance = |a: usize, b: usize| {
                inner(loadings.row(a), &factors.apply(loadings.row(b)))
                    + f64::from(a == b) * parameters.residual_variances[(class, a)]
            };
            let of_variance =
                |item| degeneracy::collapsed_variance(self.rows, item, covariance(item, item), LEAST_RESIDUAL);
            (0..self.regressions.len()).find_map(of_variance).or_else(|| {
                let exact: Vec<usize> =
                    floored.iter().filter(|(own, _)| *own == class).map(|&(_, item)| item).collect();
                let matrix = Matrix::from_fn(exact.len(), exact.len(), |a, b| covariance(exact[a], exact[b]));
                degeneracy::collinear(self.rows, &matrix, &exact, COLLINEAR)
            })
        };
        (0..self.spec.classes).find_map(in_class)
    }
}
