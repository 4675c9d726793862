//! How well rows are classified.

use serde::{Deserialize, Serialize};

use crate::numeric::argmax;
use crate::numeric::vector::add_scaled;
use crate::{Data, Matrix, Parameters, Result};

/// Assignment to the likeliest class, against the posteriors.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Classification {
    /// Each class's weight of assigned rows.
    pub counts: Vec<f64>,
    /// Assigned class × class: the mean posterior of the rows assigned to a class. Zeros if there are none.
    pub average_posteriors: Matrix,
    /// True class × assigned class: the probability of that assignment.
    pub probabilities: Matrix,
}

impl Classification {
    /// The classification of the data under these parameters.
    ///
    /// # Errors
    /// As [`Parameters::predict`].
    pub fn new(parameters: &impl Parameters, data: &Data) -> Result<Self> {
        Ok(Self::of_posterior(&parameters.predict(data)?.posterior, data))
    }

    pub(super) fn of_posterior(posterior: &Matrix, data: &Data) -> Self {
        let mut joint = Matrix::zeros(posterior.columns(), posterior.columns());
        for (row, _, weight) in data.used_rows() {
            add_scaled(joint.row_mut(argmax(posterior.row(row).iter().copied())), weight, posterior.row(row));
        }
        let by_rows =
            |matrix: &Matrix| matrix.map(|row, _, value| value / (matrix.row(row).iter().sum::<f64>() + 1e-300));
        let counts = (0..joint.rows()).map(|class| joint.row(class).iter().sum()).collect();
        Self { counts, average_posteriors: by_rows(&joint), probabilities: by_rows(&joint.transpose()) }
    }
}
