//! Whether the means and covariances of each component determine the free parameters.
//!
//! They do if the information has full rank at arbitrary values. The directions that it lacks name the parameters
//! that trade off against each other.

use rand::RngExt;

use super::StructuredForm;
use super::scoring::Moments;
use super::solve::Information;
use crate::latent::{Equations, Place};
use crate::numeric::Matrix;
use crate::numeric::random::{Purpose, stream};
use crate::{Error, Result};

/// With the information scaled to a unit diagonal, an eigenvalue below this is zero.
const ZERO: f64 = 1e-11;

impl StructuredForm<'_> {
    /// A point in range with no coincidences among its values.
    pub(super) fn arbitrary_point(&self) -> Vec<f64> {
        let stream = &mut stream(0, Purpose::Identification, 0);
        let mut point = self.point_of(|_, entry| {
            let size = match entry.place {
                Place::Residual(a, b) | Place::Disturbance(a, b) if a != b => 0.15,
                Place::Path(..) => 0.5,
                _ => 1.0,
            };
            size * stream.random_range(0.5..1.5)
        });
        self.project_into_range(&mut point);
        point
    }

    /// The table's rows that are not identified.
    pub fn unidentified_rows(&self) -> Result<Vec<usize>> {
        let (point, (items, terms)) = (self.arbitrary_point(), self.zeros.item_terms.shape());
        if !self.is_in_range(&point) {
            return Err(Error::Model("the fixed variances and covariances fit no covariance matrix".into()));
        }
        let one_row = |_: usize, _: &Equations| Moments {
            scatter: Matrix::zeros(items, items),
            cross: Matrix::zeros(items, terms),
            gram: Matrix::identity(terms),
        };
        let mut information = Information::new(&self.sets);
        if self.score(&point, &one_row, &mut vec![0.0; self.len], Some(&mut information)).is_none() {
            return Err(Error::Model(
                "the fixed variances leave some items, or a sum of them, no variance at all".into(),
            ));
        }

        self.spare_units.markers().for_each(|coordinate| information.hold(coordinate));

        let mut is_open = vec![false; self.len];
        for (members, matrix) in self.sets.members.iter().zip(&information.matrices) {
            flat_coordinates(matrix).into_iter().for_each(|place| is_open[members[place]] = true);
        }
        let open = self.entries.iter().flatten().filter(|entry| entry.coordinate.is_some_and(|own| is_open[own]));
        let mut rows: Vec<usize> = open.map(|entry| entry.row).collect();
        rows.sort_unstable();
        Ok(rows)
    }
}

/// The coordinates that move along some direction with no information.
fn flat_coordinates(information: &Matrix) -> Vec<usize> {
    let order = information.rows();
    let deviation = |a: usize| if information[(a, a)] > 0.0 { information[(a, a)].sqrt() } else { 1.0 };
    let scaled = information.map(|a, b, value| value / (deviation(a) * deviation(b)));
    if scaled.cholesky().is_some_and(|factor| (0..order).all(|a| factor.0[(a, a)] > 1e-3)) {
        return Vec::new();
    }
    let (values, vectors) = scaled.eigen().unwrap_or_default();
    let first_flat = values.partition_point(|&value| value > ZERO);
    (0..vectors.rows()).filter(|&a| vectors.row(a)[first_flat..].iter().any(|entry| entry.abs() > 1e-4)).collect()
}
