//! The coordinates and the update of a mixture's membership.

use super::mixing::prior_stats;
use super::{Membership, SIZES};
use crate::error::ensure;
use crate::estimate::Part;
use crate::models::simplex;
use crate::numeric::{Cholesky, vectorized};
use crate::{Data, Error, MISSING, Matrix, Result};

enum Kind {
    Proportions,
    /// With the factor of the covariates' cross-products per row.
    Regression(Cholesky),
    /// With the groups' shares.
    Known(Vec<f64>),
}

pub(crate) struct MembershipForm<'a> {
    pub(super) data: &'a Data,
    pub(super) classes: usize,
    kind: Kind,
}

impl<'a> MembershipForm<'a> {
    pub fn new(data: &'a Data, classes: usize) -> Result<Self> {
        let (responses, terms) = (data.responses(), 1 + data.covariate_scales.len());
        let kind = if let Some(groups) = &responses.groups {
            ensure!(terms == 1, Model, "known groups cannot have covariates of class membership");
            let mut shares = vec![0.0; usize::from(MISSING).max(classes)];
            data.used_rows().for_each(|(row, _, weight)| shares[usize::from(groups[row])] += weight / data.n());
            let matches = shares.iter().enumerate().all(|(group, &share)| (share > 0.0) == (group < classes));
            ensure!(matches, Data, "the rows used must fall in exactly {classes} groups, coded from zero");
            Kind::Known(shares[..classes].to_vec())
        } else if let Some(covariates) = responses.covariates.as_ref().filter(|_| terms > 1) {
            let term = |row, term: usize| {
                if term == 0 { 1.0 } else { data.covariate_scales[term - 1].apply(covariates[(row, term - 1)]) }
            };
            let design = Matrix::from_fn(data.patterns.len(), terms, |pattern, index| {
                (data.weight(pattern) / data.n()).sqrt() * term(data.patterns[pattern], index)
            });
            let factor =
                design.cross(&design).cholesky().filter(|factor| (0..terms).all(|term| factor.0[(term, term)] > 1e-6));
            Kind::Regression(
                factor
                    .ok_or_else(|| Error::Data("the covariates are constant or collinear in the rows used".into()))?,
            )
        } else {
            Kind::Proportions
        };
        Ok(Self { data, classes, kind })
    }

    pub fn is_known(&self) -> bool {
        matches!(self.kind, Kind::Known(_))
    }

    /// Whether there are classes to find.
    pub fn is_latent(&self) -> bool {
        self.classes > 1 && !self.is_known()
    }

    /// The number of coordinates per class.
    pub(super) fn terms(&self) -> usize {
        if self.is_known() { 0 } else { 1 + self.data.covariate_scales.len() }
    }

    pub fn len(&self) -> usize {
        self.classes * self.terms()
    }

    pub fn n_parameters(&self) -> usize {
        self.len() - self.terms()
    }

    pub fn pack(&self, membership: &Membership) -> Vec<f64> {
        let constant = |class: usize, term| if term == 0 { membership.proportions[class].max(1e-10).ln() } else { 0.0 };
        match (&self.kind, &membership.logits) {
            (Kind::Proportions, _) => simplex::pack(&membership.proportions).collect(),
            (Kind::Regression(_), Some(logits)) => logits.values().to_vec(),
            _ => Matrix::from_fn(self.classes, self.terms(), constant).into_values(),
        }
    }

    /// In standard units. A regression's proportions are left for `report` to fill.
    pub fn unpack(&self, point: &[f64]) -> Membership {
        let mut membership = Membership::from(vec![0.0; self.classes]);
        match &self.kind {
            Kind::Proportions => simplex::unpack(&[self.classes], &point[..self.classes], &mut membership.proportions),
            Kind::Regression(_) => {
                membership.logits =
                    Some(Matrix::from_fn(self.classes, self.terms(), |class, term| point[class * self.terms() + term]))
            }
            Kind::Known(shares) => membership.proportions.copy_from_slice(shares),
        }
        membership
    }

    /// In the user's units, with its proportions.
    pub fn report(&self, point: &[f64]) -> Membership {
        let mut membership = self.unpack(point);
        if membership.logits.is_some() {
            let stats = self.data.sum(|tiles| vectorized!(simd => prior_stats(simd, self.data, &membership, tiles)));
            membership.proportions = stats[SIZES..][..self.classes].iter().map(|size| size / self.data.n()).collect();
        }
        membership.rescaled(&self.data.covariate_scales.iter().map(|scale| scale.inverse()).collect::<Vec<_>>())
    }

    pub fn step(&self, stats: &[f64], mut part: Part) {
        let (sizes, scores) = stats[SIZES..].split_at(self.classes);
        match &self.kind {
            Kind::Proportions => simplex::step(&[self.classes], sizes, part),
            Kind::Known(_) => {}
            // The information is about diag(sizes) ⊗ X′X / n, apart from the shift that all classes share.
            Kind::Regression(gram) => {
                for (size, stats) in sizes.iter().zip(scores.chunks(self.terms() + 1)) {
                    let Part { point, next, gradient } = part.take(self.terms());
                    gradient.copy_from_slice(&stats[1..]);
                    next.copy_from_slice(gradient);
                    gram.solve(next);
                    next.iter_mut()
                        .zip(point)
                        .for_each(|(next, now)| *next = now + *next / (0.5 * (size + stats[0]) + 1e-3));
                }
            }
        }
    }

    /// Which coordinates are neither redundant nor on a boundary.
    pub fn free(&self, point: &[f64]) -> Vec<bool> {
        match self.kind {
            Kind::Proportions => simplex::free(&point[..self.classes]).collect(),
            _ => (0..self.len()).map(|index| index >= self.terms()).collect(),
        }
    }

    /// Relative entropy, from a pass's statistics.
    pub fn entropy(&self, stats: &[f64]) -> f64 {
        (1.0 - stats[1] / (self.data.n() * (self.classes as f64).ln())).clamp(0.0, 1.0)
    }

    /// Patterns × classes, from each pattern's statistics.
    pub fn posteriors(&self, stats: &Matrix) -> Matrix {
        Matrix::from_fn(stats.rows(), self.classes, |pattern, class| stats[(pattern, SIZES + class)])
    }

    /// The order in which to report the classes.
    pub fn order(&self, membership: &Membership) -> Vec<usize> {
        if self.is_known() {
            (0..self.classes).collect()
        } else {
            crate::numeric::falling_order(&membership.proportions)
        }
    }
}
