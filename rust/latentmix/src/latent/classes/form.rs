//! The coordinates and the update of one group's membership.

use super::posteriors::prior_stats;
use super::{Membership, SIZES};
use crate::estimate::{Part, simplex};
use crate::numeric::{Cholesky, ROWS, vectorized};
use crate::{Block, Data, Error, Matrix, ParameterTable, Result};

/// A multinomial regression of the classes on covariates.
pub(super) struct Regression {
    /// Which of (1, the data's covariates) it has.
    pub terms: Vec<usize>,
    /// The Cholesky factor of those terms' cross-products per row.
    gram: Cholesky,
}

pub(crate) struct MembershipForm<'a> {
    /// The group's rows.
    pub data: &'a Data,
    pub(super) classes: usize,
    pub(super) regression: Option<Regression>,
}

impl Regression {
    fn new(data: &Data, terms: Vec<usize>) -> Result<Self> {
        let term = |pattern: usize, index: usize| match terms[index].checked_sub(1) {
            Some(covariate) => data.covariates(pattern / ROWS)[covariate].0[pattern % ROWS],
            None => 1.0,
        };
        let design = Matrix::from_fn(data.patterns.len(), terms.len(), |pattern, index| {
            (data.weight(pattern) / data.n()).sqrt() * term(pattern, index)
        });
        let is_regular = |factor: &Cholesky| (0..terms.len()).all(|index| factor.0[(index, index)] > 1e-6);
        match design.cross(&design).cholesky().filter(is_regular) {
            Some(gram) => Ok(Self { terms, gram }),
            None => Err(Error::Data("the covariates are constant or collinear in the rows used, or in a group".into())),
        }
    }
}

impl<'a> MembershipForm<'a> {
    pub fn new(table: &ParameterTable, data: &'a Data) -> Result<Self> {
        let covariates = table.of_component(Block::ClassCoefficients, 1).iter().filter_map(|(key, _)| key.other);
        let terms = || std::iter::once(0).chain(covariates.map(|covariate| 1 + covariate)).collect();
        let regression = table.has(Block::ClassIntercepts).then(|| Regression::new(data, terms())).transpose()?;
        Ok(Self { data, classes: table.shape().classes, regression })
    }

    /// The number of coordinates per class.
    pub(super) fn terms(&self) -> usize {
        self.regression.as_ref().map_or(1, |regression| regression.terms.len())
    }

    pub fn len(&self) -> usize {
        self.classes * self.terms()
    }

    /// The number of statistics before the items'.
    pub fn stats(&self) -> usize {
        let of_regression = self.classes * (self.data.covariate_scales.len() + 2);
        SIZES + self.classes + if self.regression.is_some() { of_regression } else { 0 }
    }

    pub fn pack(&self, membership: &Membership) -> Vec<f64> {
        let Some(Regression { terms, .. }) = &self.regression else {
            return simplex::pack(&membership.proportions).collect();
        };
        let logit = |class: usize, index: usize| match &membership.logits {
            Some(logits) => logits[(class, terms[index])],
            None if index == 0 => membership.proportions[class].max(1e-10).ln(),
            None => 0.0,
        };
        Matrix::from_fn(self.classes, terms.len(), logit).into_values()
    }

    /// In standard units. A regression's proportions are left for `with_shares` to fill.
    pub fn unpack(&self, point: &[f64]) -> Membership {
        let mut membership = Membership::from(vec![0.0; self.classes]);
        let Some(Regression { terms, .. }) = &self.regression else {
            simplex::unpack(&[self.classes], point, &mut membership.proportions);
            return membership;
        };
        let mut logits = Matrix::zeros(self.classes, 1 + self.data.covariate_scales.len());
        for (class, own) in point.chunks(terms.len()).enumerate() {
            terms.iter().zip(own).for_each(|(&term, &value)| logits[(class, term)] = value);
        }
        Membership { logits: Some(logits), ..membership }
    }

    /// In standard units, with the classes' shares even where covariates decide them.
    pub fn with_shares(&self, point: &[f64]) -> Membership {
        let mut membership = self.unpack(point);
        if membership.logits.is_some() {
            let stats = self.data.sum(|tiles| vectorized!(simd => prior_stats(simd, self.data, &membership, tiles)));
            membership.proportions = stats[SIZES..][..self.classes].iter().map(|size| size / self.data.n()).collect();
        }
        membership
    }

    /// In the user's units.
    pub fn report(&self, point: &[f64]) -> Membership {
        let back: Vec<_> = self.data.covariate_scales.iter().map(|scale| scale.inverse()).collect();
        self.with_shares(point).rescaled(&back)
    }

    pub fn step(&self, stats: &[f64], mut part: Part) {
        let (sizes, scores) = stats[SIZES..].split_at(self.classes);
        let Some(Regression { terms, gram }) = &self.regression else {
            return simplex::step(&[self.classes], sizes, part);
        };
        // The information is about diag(sizes) ⊗ X′X / n, apart from the shift that all classes share.
        for (size, stats) in sizes.iter().zip(scores.chunks(self.data.covariate_scales.len() + 2)) {
            let Part { point, next, gradient } = part.take(terms.len());
            gradient.iter_mut().zip(terms).for_each(|(slope, &term)| *slope = stats[1 + term]);
            next.copy_from_slice(gradient);
            gram.solve(next);
            let information = 0.5 * (size + stats[0]) + 1e-3;
            next.iter_mut().zip(point).for_each(|(next, now)| *next = now + *next / information);
        }
    }

    /// Which coordinates are neither redundant nor on a boundary.
    pub fn free(&self, point: &[f64]) -> Vec<bool> {
        match self.regression {
            None => simplex::free(point).collect(),
            Some(_) => (0..self.len()).map(|index| index >= self.terms()).collect(),
        }
    }

    /// Patterns × classes, from each pattern's statistics.
    pub fn posteriors(&self, stats: &Matrix) -> Matrix {
        Matrix::from_fn(stats.rows(), self.classes, |pattern, class| stats[(pattern, SIZES + class)])
    }
}
