//! The sampling covariance of weighted totals under the design, which is the middle of every sandwich.
//!
//! With zᵤ the total of unit u, and nₕ units in stratum h, it is Σₕ nₕ/(nₕ − 1) Σᵤ (zᵤ − z̄ₕ)(zᵤ − z̄ₕ)′. The totals are
//! those of estimating equations, and so add up to zero. A stratum with one unit is measured from that zero.

use std::convert::Infallible;
use std::ops::Range;

use super::Design;
use crate::numeric::Matrix;
use crate::numeric::vector::add_scaled;

/// The most numbers that the clusters' totals may take at once. More clusters take more passes over the rows.
const MOST_HELD: usize = if cfg!(test) { 1 << 8 } else { 1 << 24 };
/// Vectors whose outer products are added in one matrix product.
const BATCH: usize = 256;

/// A sum of weighted outer products.
struct Products {
    lower: Matrix,
    waiting: Matrix,
    count: usize,
}

impl Products {
    fn new(len: usize) -> Self {
        Self { lower: Matrix::zeros(len, len), waiting: Matrix::zeros(BATCH, len), count: 0 }
    }

    fn add(&mut self, weight: f64, vector: &[f64]) {
        add_scaled(self.waiting.row_mut(self.count), weight.sqrt(), vector);
        self.count += 1;
        if self.count == BATCH {
            self.flush();
        }
    }

    fn flush(&mut self) {
        self.lower.add_lower_cross(&self.waiting);
        self.waiting.values_mut().fill(0.0);
        self.count = 0;
    }

    fn sum(mut self) -> Matrix {
        self.flush();
        self.lower.mirrored()
    }
}

/// Gathers the rows' vectors, in any order.
pub(crate) struct Totals<'a> {
    design: Design<'a>,
    /// The clusters of this pass, and their totals so far.
    wanted: Range<usize>,
    of_clusters: Matrix,
    of_strata: Matrix,
    products: Products,
}

impl Totals<'_> {
    /// Whether this pass takes a row that counts.
    pub fn wants(&self, row: usize) -> bool {
        !self.design.has_clusters() || self.wanted.contains(&self.design.units().of(row))
    }

    /// Takes the unweighted vector of a row that it wants.
    pub fn add(&mut self, row: usize, weight: f64, vector: &[f64]) {
        let design = self.design;
        if design.has_clusters() {
            add_scaled(self.of_clusters.row_mut(design.units().of(row) - self.wanted.start), weight, vector);
        } else if design.has_clusters_or_strata() {
            self.add_units(design.units().of(row), weight, design.variance_weight(weight), vector);
        } else {
            self.products.add(design.variance_weight(weight), vector);
        }
    }

    /// Adds multiples of a vector, one for each person of a row or one for a cluster. The factors add up to `weight`,
    /// and their squares to `squared_weight`.
    fn add_units(&mut self, unit: usize, weight: f64, squared_weight: f64, vector: &[f64]) {
        let units = self.design.units();
        let (stratum, size) = (units.strata[unit], units.sizes[units.strata[unit]]);
        if units.is_lonely(stratum) {
            self.products.add(squared_weight, vector);
        } else {
            self.products.add(squared_weight * size / (size - 1.0), vector);
            add_scaled(self.of_strata.row_mut(stratum), weight, vector);
        }
    }

    /// The products about zero, less those of the strata's means.
    fn covariance(self) -> Matrix {
        let mut between = Products::new(self.of_strata.columns());
        for stratum in (0..self.of_strata.rows()).filter(|&stratum| !self.design.units().is_lonely(stratum)) {
            between.add((self.design.units().sizes[stratum] - 1.0).recip(), self.of_strata.row(stratum));
        }
        let mut covariance = self.products.sum();
        covariance.add_scaled(-1.0, &between.sum());
        covariance
    }
}

impl Design<'_> {
    /// What a row's squared vector counts with: its frequency, or the square of its sampling weight.
    pub(crate) fn variance_weight(self, weight: f64) -> f64 {
        if self.has_sampling_weights() { weight * weight } else { weight }
    }

    /// The design's covariance of Σ weight · `vector(row)` over the input rows that are used. Each vector has `len`
    /// numbers, and their weighted sum is zero. Rows outside a subpopulation give zeros.
    pub(crate) fn covariance_of_totals(self, len: usize, mut vector: impl FnMut(usize) -> Vec<f64>) -> Matrix {
        let Ok(covariance) = self.covariance_of_passes::<Infallible>(len, |totals| {
            for (row, weight) in self.data.counted_rows() {
                if totals.wants(row) {
                    totals.add(row, weight, &vector(row));
                }
            }
            Ok(())
        });
        covariance
    }

    /// The same, for vectors that come in an order of their own. Each `pass` adds every row that the totals want.
    pub(crate) fn covariance_of_passes<E>(
        self,
        len: usize,
        mut pass: impl FnMut(&mut Totals) -> Result<(), E>,
    ) -> Result<Matrix, E> {
        let strata = if self.has_clusters_or_strata() { self.units().sizes.len() } else { 0 };
        let mut totals = Totals {
            design: self,
            wanted: 0..0,
            of_clusters: Matrix::default(),
            of_strata: Matrix::zeros(strata, len),
            products: Products::new(len),
        };
        if !self.has_clusters() {
            pass(&mut totals)?;
            return Ok(totals.covariance());
        }
        let (clusters, at_once) = (self.units().strata.len(), (MOST_HELD / len.max(1)).max(1));
        for first in (0..clusters).step_by(at_once) {
            totals.wanted = first..clusters.min(first + at_once);
            totals.of_clusters = Matrix::zeros(totals.wanted.len(), len);
            pass(&mut totals)?;
            let of_clusters = std::mem::take(&mut totals.of_clusters);
            for place in 0..of_clusters.rows() {
                totals.add_units(first + place, 1.0, 1.0, of_clusters.row(place));
            }
        }
        Ok(totals.covariance())
    }
}
