//! Wald tests of the rows of a table: χ², or under clustered sampling F.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, FisherSnedecor};

use super::{Estimates, NoError};
use crate::estimate::simplex;
use crate::numeric::chi_square_p;
use crate::{Block, Key, Matrix, Parameter};

/// A Wald test.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Wald {
    /// The statistic.
    pub chisq: f64,
    /// Its degrees of freedom, q.
    pub df: usize,
    /// Under clustered sampling with d degrees of freedom, χ² (d − q + 1) / (d q), from which `p` then comes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub f: Option<f64>,
    /// That F's second degrees of freedom, d − q + 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub denominator_df: Option<usize>,
    /// The p-value.
    pub p: f64,
}

/// Why there is no Wald test.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum NoTest {
    /// One of the estimates is infinite.
    Infinite,
    /// One of the estimates is not identified.
    Singular,
    /// Nothing that it would compare is free to differ.
    NothingFree,
    /// It has more degrees of freedom than the design: the clusters less the strata.
    TooFewClusters,
}

impl Wald {
    fn new(chisq: f64, df: usize, design_df: Option<usize>) -> Option<Self> {
        let plain = Self { chisq, df, f: None, denominator_df: None, p: chi_square_p(chisq, df as f64)? };
        let Some(design_df) = design_df else { return Some(plain) };
        let denominator_df = design_df + 1 - df;
        let f = chisq * denominator_df as f64 / (design_df * df) as f64;
        let p = FisherSnedecor::new(df as f64, denominator_df as f64).ok()?.sf(f);
        Some(Self { f: Some(f), denominator_df: Some(denominator_df), p, ..plain })
    }
}

impl Estimates {
    /// Tests that every contrast, a sum of `(row, factor)` terms, is zero. A probability on its boundary takes part
    /// as it stands, and contrasts that cannot vary cost no degree of freedom.
    ///
    /// # Errors
    /// The reason why there is no test.
    pub fn wald(&self, contrasts: &[Vec<(usize, f64)>]) -> Result<Wald, NoTest> {
        for &(row, _) in contrasts.iter().flatten() {
            match self.errors.get(row) {
                Some(Ok(_) | Err(NoError::Boundary)) => {}
                Some(Err(NoError::Infinite)) => return Err(NoTest::Infinite),
                Some(Err(NoError::Singular)) => return Err(NoTest::Singular),
                Some(Err(NoError::Fixed)) | None => return Err(NoTest::NothingFree),
            }
        }
        // A contrast of two boundary probabilities keeps a trace of variance from the rest of its item.
        let tested: Vec<_> =
            contrasts.iter().filter(|terms| terms.iter().any(|&(row, _)| self.has_variance(row))).collect();
        if tested.is_empty() {
            return Err(NoTest::NothingFree);
        }
        if self.design_df().is_some_and(|design_df| tested.len() > design_df) {
            return Err(NoTest::TooFewClusters);
        }
        let covariance = Matrix::from_fn(tested.len(), tested.len(), |a, b| {
            let with_row =
                |&(a, f): &(usize, f64)| -> f64 { tested[b].iter().map(|&(b, g)| f * g * self.covariance(a, b)).sum() };
            tested[a].iter().map(with_row).sum()
        });
        let ratio = |(index, terms): (usize, &&Vec<(usize, f64)>)| {
            let value: f64 = terms.iter().map(|&(row, factor)| factor * self.table[row].value).sum();
            value / covariance[(index, index)].sqrt()
        };
        let z: Vec<f64> = tested.iter().enumerate().map(ratio).collect();
        let (variances, axes) = covariance.correlations().eigen().ok_or(NoTest::NothingFree)?;
        let df = variances.partition_point(|&variance| variance > 1e-8);
        let chisq = axes.transpose().apply(&z).iter().zip(&variances[..df]).map(|(z, variance)| z * z / variance).sum();
        Wald::new(chisq, df, self.design_df()).ok_or(NoTest::NothingFree)
    }

    fn has_variance(&self, row: usize) -> bool {
        self.errors[row].is_ok() || self.covariance(row, row) > simplex::BOUNDARY.powi(2)
    }

    /// Tests that all the rows whose keys are chosen are zero.
    pub(super) fn test_of_zeros(&self, is_chosen: impl Fn(&Key) -> bool) -> Result<Wald, NoTest> {
        let rows = (0..self.table.len()).filter(|&row| is_chosen(&self.table[row].key));
        self.wald(&rows.map(|row| vec![(row, 1.0)]).collect::<Vec<_>>())
    }

    /// Tests that these covariates have no effect on any class's odds.
    ///
    /// # Errors
    /// The reason why there is no test.
    pub fn covariate_test(&self, covariates: Range<usize>) -> Result<Wald, NoTest> {
        self.test_of_zeros(|key| {
            key.block == Block::ClassCoefficients && key.other.is_some_and(|other| covariates.contains(&other))
        })
    }

    /// Tests that the known groups agree in their classes' shares, or where covariates predict class, in the whole of
    /// that regression. It has a meaning only if the classes are the same in every group.
    ///
    /// # Errors
    /// The reason why there is no test.
    pub fn group_test(&self) -> Result<Wald, NoTest> {
        let has_regression = self.table.iter().any(|row| row.key.block == Block::ClassIntercepts);
        let is_compared = |key: Key| match key.block {
            Block::ClassProportions => !has_regression && key.class != Some(0),
            block => matches!(block, Block::ClassIntercepts | Block::ClassCoefficients),
        };
        let against_first_group = |row: usize| {
            let key = Some(self.table[row].key).filter(|&key| key.group > 0 && is_compared(key))?;
            let first = self.table.iter().position(|other| other.key == key.in_group(0))?;
            Some(vec![(row, 1.0), (first, -1.0)])
        };
        self.wald(&(0..self.table.len()).filter_map(against_first_group).collect::<Vec<_>>())
    }

    /// Tests that these classes agree in every mean and item probability.
    ///
    /// # Errors
    /// The reason why there is no test.
    pub fn equality_test(&self, classes: &[usize]) -> Result<Wald, NoTest> {
        let rows = |class: usize| {
            let compared = move |Parameter { key, .. }: &Parameter| {
                key.class == Some(class)
                    && (key.block == Block::Means || (key.block == Block::ItemProbabilities && key.other != Some(0)))
            };
            (0..self.table.len()).filter(move |&row| compared(&self.table[row]))
        };
        let (&first, others) = classes.split_first().ok_or(NoTest::NothingFree)?;
        let pairs = others.iter().flat_map(|&class| rows(class).zip(rows(first)));
        self.wald(&pairs.map(|(a, b)| vec![(a, 1.0), (b, -1.0)]).collect::<Vec<_>>())
    }
}
