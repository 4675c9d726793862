//! Dense matrices. faer does the decompositions and large products; the factor-sized work inside each
//! iteration uses plain loops, which at order 2 to 8 finish before a library call has set up.

use std::ops::{Index, IndexMut};

use faer::linalg::matmul::triangular::{self, BlockStructure, BlockStructure::*};
use faer::{Accum, MatMut, MatRef, Par, Side};
use serde::{Deserialize, Serialize};

use super::vector::{add_scaled, inner};
use crate::{Error, error::ensure};

/// A view with the part of it that is not zero.
pub(super) type Shaped<'a> = (MatRef<'a, f64>, BlockStructure);

/// A matrix stored by rows, indexed as `matrix[(row, column)]`, which panics outside the matrix.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(into = "Vec<Vec<f64>>", try_from = "Vec<Vec<f64>>")]
pub struct Matrix {
    rows: usize,
    columns: usize,
    values: Vec<f64>,
}

impl Matrix {
    /// Wraps values listed row after row.
    ///
    /// # Errors
    /// [`Error::Data`] if there are not `rows` × `columns` of them.
    pub fn new(rows: usize, columns: usize, values: Vec<f64>) -> Result<Self, Error> {
        ensure!(
            rows.checked_mul(columns) == Some(values.len()),
            Data,
            "{} values do not fill {rows} rows of {columns}",
            values.len()
        );
        Ok(Self { rows, columns, values })
    }

    /// A matrix with one value everywhere.
    pub fn filled(rows: usize, columns: usize, value: f64) -> Self {
        Self { rows, columns, values: vec![value; rows * columns] }
    }

    /// A matrix of zeros.
    pub fn zeros(rows: usize, columns: usize) -> Self {
        Self::filled(rows, columns, 0.0)
    }

    /// The identity matrix.
    pub fn identity(order: usize) -> Self {
        Self::from_fn(order, order, |row, column| f64::from(row == column))
    }

    /// A matrix whose entries are a function of row and column.
    pub fn from_fn(rows: usize, columns: usize, mut entry: impl FnMut(usize, usize) -> f64) -> Self {
        let mut values = Vec::with_capacity(rows * columns);
        for row in 0..rows {
            values.extend((0..columns).map(|column| entry(row, column)));
        }
        Self { rows, columns, values }
    }

    /// The symmetric matrix with this packed lower triangle.
    pub(crate) fn symmetric(order: usize, lower: &[f64]) -> Self {
        let mut matrix = Self::zeros(order, order);
        (0..order).for_each(|row| matrix.row_mut(row)[..=row].copy_from_slice(&lower[super::triangle(row)..][..=row]));
        matrix.mirrored()
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// Rows and columns.
    pub fn shape(&self) -> (usize, usize) {
        (self.rows, self.columns)
    }

    /// One entry, if it lies within the matrix.
    pub fn get(&self, row: usize, column: usize) -> Option<f64> {
        (row < self.rows && column < self.columns).then(|| self[(row, column)])
    }

    /// One row.
    ///
    /// # Panics
    /// If there is no such row.
    #[inline(always)]
    pub fn row(&self, row: usize) -> &[f64] {
        &self.values[row * self.columns..][..self.columns]
    }

    /// One row, to change.
    ///
    /// # Panics
    /// If there is no such row.
    #[inline(always)]
    pub fn row_mut(&mut self, row: usize) -> &mut [f64] {
        &mut self.values[row * self.columns..][..self.columns]
    }

    /// One column.
    pub fn column(&self, column: usize) -> impl Iterator<Item = f64> + Clone + '_ {
        (0..self.rows).map(move |row| self[(row, column)])
    }

    /// All values, row after row.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    pub(crate) fn values_mut(&mut self) -> &mut [f64] {
        &mut self.values
    }

    /// All values, row after row.
    pub fn into_values(self) -> Vec<f64> {
        self.values
    }

    pub(crate) fn is_finite(&self) -> bool {
        self.values.iter().all(|value| value.is_finite())
    }

    pub(crate) fn pick_rows(&self, rows: &[usize]) -> Self {
        Self::from_fn(rows.len(), self.columns, |row, column| self[(rows[row], column)])
    }

    pub(crate) fn pick(&self, rows: &[usize], columns: &[usize]) -> Self {
        Self::from_fn(rows.len(), columns.len(), |row, column| self[(rows[row], columns[column])])
    }

    /// This matrix's rows, and then another's.
    pub(crate) fn above(&self, other: &Self) -> Self {
        Self { rows: self.rows + other.rows, columns: self.columns, values: [&self.values[..], &other.values].concat() }
    }

    /// The first `order` rows and columns.
    pub(crate) fn corner(&self, order: usize) -> Self {
        Self::from_fn(order, order, |row, column| self[(row, column)])
    }

    /// Each entry as a function of its row, its column and its present value.
    pub(crate) fn map(&self, mut entry: impl FnMut(usize, usize, f64) -> f64) -> Self {
        Self::from_fn(self.rows, self.columns, |row, column| entry(row, column, self[(row, column)]))
    }

    /// A covariance matrix's correlations.
    pub(crate) fn correlations(&self) -> Self {
        self.map(|a, b, value| value / (self[(a, a)] * self[(b, b)]).sqrt())
    }

    pub(crate) fn add_scaled(&mut self, factor: f64, other: &Self) {
        add_scaled(&mut self.values, factor, &other.values);
    }

    pub(crate) fn transpose(&self) -> Self {
        Self::from_fn(self.columns, self.rows, |row, column| self[(column, row)])
    }

    pub(crate) fn apply(&self, vector: &[f64]) -> Vec<f64> {
        (0..self.rows).map(|row| inner(self.row(row), vector)).collect()
    }

    pub(crate) fn times(&self, other: &Self) -> Self {
        let mut product = Self::zeros(self.rows, other.columns);
        if self.rows * self.columns * other.columns > 128 {
            faer::linalg::matmul::matmul(product.view_mut(), Accum::Replace, self.view(), other.view(), 1.0, Par::Seq);
        } else {
            for row in 0..self.rows {
                for (middle, &factor) in self.row(row).iter().enumerate() {
                    add_scaled(product.row_mut(row), factor, other.row(middle));
                }
            }
        }
        product
    }

    /// `self′ other`
    pub(crate) fn cross(&self, other: &Self) -> Self {
        let mut product = Self::zeros(self.columns, other.columns);
        faer::linalg::matmul::matmul(
            product.view_mut(),
            Accum::Replace,
            self.view().transpose(),
            other.view(),
            1.0,
            Par::Seq,
        );
        product
    }

    /// Adds the lower triangle of `other other′`.
    pub(crate) fn add_lower_products(&mut self, other: &Self) {
        self.add_lower((other.view(), Rectangular), (other.view().transpose(), Rectangular));
    }

    /// Adds the lower triangle of `other′ other`.
    pub(crate) fn add_lower_cross(&mut self, other: &Self) {
        self.add_lower((other.view().transpose(), Rectangular), (other.view(), Rectangular));
    }

    /// Adds the lower triangle of a product, whose factors may be triangular.
    pub(super) fn add_lower(&mut self, left: Shaped, right: Shaped) {
        triangular::matmul(
            self.view_mut(),
            TriangularLower,
            Accum::Add,
            left.0,
            left.1,
            right.0,
            right.1,
            1.0,
            Par::Seq,
        );
    }

    /// The symmetric matrix with this one's lower triangle.
    pub(crate) fn mirrored(mut self) -> Self {
        for row in 1..self.rows {
            (0..row).for_each(|column| self[(column, row)] = self[(row, column)]);
        }
        self
    }

    /// `self middle self′`
    pub(crate) fn sandwich(&self, middle: &Self) -> Self {
        self.times(middle).times(&self.transpose())
    }

    /// A symmetric matrix's eigenvalues, rising.
    pub(crate) fn eigenvalues(&self) -> Option<Vec<f64>> {
        self.is_finite().then(|| self.view().self_adjoint_eigenvalues(Side::Lower))?.ok()
    }

    /// A symmetric matrix's eigenvalues, falling, and its eigenvectors as columns.
    pub(crate) fn eigen(&self) -> Option<(Vec<f64>, Self)> {
        let eigen = self.is_finite().then(|| self.view().self_adjoint_eigen(Side::Lower))?.ok()?;
        let last = self.rows.saturating_sub(1);
        let values = (0..self.rows).map(|index| eigen.S()[last - index]).collect();
        Some((values, Self::from_fn(self.rows, self.rows, |row, index| eigen.U()[(row, last - index)])))
    }

    /// The same values as a matrix of faer's, without a copy.
    pub fn view(&self) -> MatRef<'_, f64> {
        MatRef::from_row_major_slice(&self.values, self.rows, self.columns)
    }

    pub(super) fn view_mut(&mut self) -> MatMut<'_, f64> {
        MatMut::from_row_major_slice_mut(&mut self.values, self.rows, self.columns)
    }
}

impl Index<(usize, usize)> for Matrix {
    type Output = f64;
    #[inline(always)]
    fn index(&self, (row, column): (usize, usize)) -> &f64 {
        assert!(column < self.columns, "the column lies outside the matrix");
        &self.values[row * self.columns + column]
    }
}

impl IndexMut<(usize, usize)> for Matrix {
    #[inline(always)]
    fn index_mut(&mut self, (row, column): (usize, usize)) -> &mut f64 {
        assert!(column < self.columns, "the column lies outside the matrix");
        &mut self.values[row * self.columns + column]
    }
}

impl From<MatRef<'_, f64>> for Matrix {
    fn from(view: MatRef<'_, f64>) -> Self {
        Self::from_fn(view.nrows(), view.ncols(), |row, column| view[(row, column)])
    }
}

impl From<Matrix> for Vec<Vec<f64>> {
    fn from(matrix: Matrix) -> Self {
        (0..matrix.rows).map(|row| matrix.row(row).to_vec()).collect()
    }
}

impl TryFrom<Vec<Vec<f64>>> for Matrix {
    type Error = Error;
    fn try_from(rows: Vec<Vec<f64>>) -> Result<Self, Error> {
        let columns = rows.first().map_or(0, Vec::len);
        ensure!(rows.iter().all(|row| row.len() == columns), Data, "a matrix's rows differ in length");
        Self::new(rows.len(), columns, rows.concat())
    }
}
