//! Rows of answers, with their covariates, groups, weights, clusters and strata.

use std::ops::Range;

use crate::error::ensure;
use crate::numeric::{Matrix, pick};
use crate::{Error, Result};

/// The code of a missing categorical answer or an unknown group.
pub const MISSING: u8 = u8::MAX;

/// The label of an unknown cluster or stratum, which only a row that is left out may have.
pub const NO_UNIT: u32 = u32::MAX;

/// How much each row counts.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Weights {
    /// Once each.
    #[default]
    Equal,
    /// As that many identical rows.
    Frequency(Vec<f64>),
    /// In proportion: these are rescaled to sum to the number of rows used.
    Sampling(Vec<f64>),
}

/// One row per respondent. Items are numbered with the categorical ones first.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Responses {
    /// The number of categories of each categorical item.
    pub categories: Vec<usize>,
    /// Rows × categorical items, row after row: codes from zero, or [`MISSING`].
    pub codes: Vec<u8>,
    /// Rows × continuous items; NaN is missing. It has a row per respondent even with no columns.
    pub values: Matrix,
    /// Rows × covariates, of classes, factors or items. A row with a NaN is left out.
    pub covariates: Option<Matrix>,
    /// Each row's known group. A row with [`MISSING`] is left out.
    pub groups: Option<Vec<u8>>,
    /// How much each row counts.
    pub weights: Weights,
    /// Each row's cluster, or primary sampling unit. The same label in two strata means two clusters.
    pub clusters: Option<Vec<u32>>,
    /// Each row's stratum.
    pub strata: Option<Vec<u32>>,
}

impl Responses {
    /// Categorical items, each with as many categories as its highest code implies.
    ///
    /// # Errors
    /// [`Error::Data`](crate::Error::Data) if the rows differ in length.
    pub fn categorical(rows: &[impl AsRef<[u8]>]) -> Result<Self> {
        let items = rows.first().map_or(0, |row| row.as_ref().len());
        ensure!(rows.iter().all(|row| row.as_ref().len() == items), Data, "the rows differ in length");
        let answers = |item: usize| rows.iter().map(move |row| row.as_ref()[item]).filter(|&code| code != MISSING);
        Ok(Self {
            categories: (0..items).map(|item| answers(item).max().map_or(0, |code| usize::from(code) + 1)).collect(),
            codes: rows.iter().flat_map(AsRef::as_ref).copied().collect(),
            values: Matrix::zeros(rows.len(), 0),
            ..Self::default()
        })
    }

    /// Continuous items, as rows × items.
    pub fn continuous(values: Matrix) -> Self {
        Self { values, ..Self::default() }
    }

    /// The number of rows, used or not.
    pub fn rows(&self) -> usize {
        self.values.rows()
    }

    pub(crate) fn codes(&self, row: usize) -> &[u8] {
        &self.codes[row * self.categories.len()..][..self.categories.len()]
    }

    /// A row's continuous answers, and then its covariates.
    pub(crate) fn numbers(&self, row: usize) -> impl Iterator<Item = f64> + '_ {
        let covariates = self.covariates.as_ref().map_or(&[][..], |covariates| covariates.row(row));
        self.values.row(row).iter().chain(covariates).copied()
    }

    /// A row's group; zero where there are none.
    pub(crate) fn group(&self, row: usize) -> u8 {
        self.groups.as_ref().map_or(0, |groups| groups[row])
    }

    pub(crate) fn weight(&self, row: usize) -> f64 {
        match &self.weights {
            Weights::Equal => 1.0,
            Weights::Frequency(weights) | Weights::Sampling(weights) => weights[row],
        }
    }

    pub(crate) fn answers(&self, row: usize) -> usize {
        let categorical = self.codes(row).iter().filter(|&&code| code != MISSING).count();
        categorical + self.values.columns() - self.gaps(row)
    }

    /// The number of continuous answers that a row lacks.
    pub(crate) fn gaps(&self, row: usize) -> usize {
        self.values.row(row).iter().filter(|value| value.is_nan()).count()
    }

    /// Whether a model can say anything about this row.
    pub(crate) fn is_usable(&self, row: usize) -> bool {
        (self.codes(row).iter().any(|&code| code != MISSING)
            || self.values.row(row).iter().any(|value| !value.is_nan()))
            && self.covariates.as_ref().is_none_or(|covariates| covariates.row(row).iter().all(|value| !value.is_nan()))
            && self.groups.as_ref().is_none_or(|groups| groups[row] != MISSING)
    }

    /// The given rows, which may repeat. They lose their clusters and strata, which describe only the whole sample.
    pub(crate) fn pick(&self, rows: &[usize]) -> Self {
        Self {
            categories: self.categories.clone(),
            codes: rows.iter().flat_map(|&row| self.codes(row)).copied().collect(),
            values: self.values.pick_rows(rows),
            covariates: self.covariates.as_ref().map(|covariates| covariates.pick_rows(rows)),
            groups: self.groups.as_ref().map(|groups| pick(groups, rows)),
            weights: match &self.weights {
                Weights::Equal => Weights::Equal,
                Weights::Frequency(weights) => Weights::Frequency(pick(weights, rows)),
                Weights::Sampling(weights) => Weights::Sampling(pick(weights, rows)),
            },
            clusters: None,
            strata: None,
        }
    }

    pub(crate) fn check(&self) -> Result<()> {
        let (rows, items) = (self.rows(), self.categories.len());
        ensure!(items + self.values.columns() > 0, Data, "there are no items");
        ensure!(rows < u32::MAX as usize, Data, "there are {rows} rows; the limit is {}", u32::MAX - 1);
        ensure!(
            self.codes.len() == rows * items,
            Data,
            "{} codes do not fill {rows} rows of {items}",
            self.codes.len()
        );
        for (item, &count) in self.categories.iter().enumerate() {
            ensure!((2..=255).contains(&count), Data, "item {} has {count} categories; it needs 2 to 255", item + 1);
        }
        // The code of a missing answer wraps round to zero.
        let unknown = |(code, &count): (&u8, &u8)| code.wrapping_add(1) > count;
        let counts: Vec<u8> = self.categories.iter().map(|&count| count as u8).collect();
        for (row, codes) in self.codes.chunks(items.max(1)).enumerate() {
            if codes.iter().zip(&counts).fold(false, |any, answer| any | unknown(answer)) {
                let item = codes.iter().zip(&counts).position(unknown).unwrap_or_default();
                return Err(Error::Data(format!(
                    "item {} has no category {} (row {})",
                    item + 1,
                    codes[item],
                    row + 1
                )));
            }
        }
        for matrix in [Some(&self.values), self.covariates.as_ref()].into_iter().flatten() {
            ensure!(matrix.rows() == rows, Data, "the covariates have {} rows, not {rows}", matrix.rows());
            ensure!(
                !matrix.values().iter().fold(false, |any, value| any | (value.abs() >= 1e100)),
                Data,
                "a value is infinite or beyond 1e100"
            );
        }
        ensure!(self.groups.as_ref().is_none_or(|groups| groups.len() == rows), Data, "there is not one group per row");
        if let Weights::Frequency(weights) | Weights::Sampling(weights) = &self.weights {
            ensure!(weights.len() == rows, Data, "there is not one weight per row");
            ensure!(
                weights.iter().all(|weight| (0.0..1e100).contains(weight)),
                Data,
                "a weight is negative or not finite"
            );
        }
        for (name, labels) in [("cluster", &self.clusters), ("stratum", &self.strata)] {
            let Some(labels) = labels else { continue };
            ensure!(labels.len() == rows, Data, "there is not one {name} per row");
            let lacks_one = |&row: &usize| labels[row] == NO_UNIT && self.weight(row) > 0.0 && self.is_usable(row);
            if let Some(row) = (0..rows).find(lacks_one) {
                return Err(Error::Data(format!("row {} has no {name}", row + 1)));
            }
        }
        Ok(())
    }
}

/// Where each item's categories lie when all items' categories are numbered in turn.
pub(crate) fn cells(categories: &[usize]) -> impl Iterator<Item = Range<usize>> + Clone + '_ {
    categories.iter().scan(0, |end, count| {
        *end += count;
        Some(*end - count..*end)
    })
}
