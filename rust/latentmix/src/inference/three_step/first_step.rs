//! How the first step's estimates move the posteriors, and with them the errors of assignment.
//!
//! The assigned classes are held as they are. Any fixed rule of assignment gives a consistent third step, so a change
//! of the rule has no effect to first order.

use rayon::prelude::*;

use super::assignment::Assignment;
use crate::models::information::Information;
use crate::models::scores::row_scores;
use crate::numeric::vector::add_scaled;
use crate::{Control, Data, Error, Matrix, MixtureParameters, Result};

/// The step of a difference, in standard units.
const STEP: f64 = 1e-6;

pub(super) struct FirstStep<'a> {
    data: &'a Data,
    assignment: &'a Assignment,
    information: Information<'a>,
    /// For each group, the bin of each of its patterns that has any weight.
    bins: Vec<Vec<usize>>,
}

impl<'a> FirstStep<'a> {
    pub fn new(
        parameters: &MixtureParameters,
        data: &'a Data,
        assignment: &'a Assignment,
        control: &Control,
    ) -> Result<Self> {
        let information = Information::new(parameters.surface(data)?, data, control)?;
        let of_group = |(group, part): (usize, &Data)| {
            let is_in_group = |&row: &usize| usize::from(data.responses().group(row)) == group;
            let input_rows: Vec<usize> = (0..data.responses().rows()).filter(is_in_group).collect();
            let mut bins = vec![usize::MAX; part.patterns.len()];
            for (place, pattern, _) in part.used_rows().filter(|&(.., weight)| weight > 0.0) {
                bins[pattern] = assignment.bin_of_row[input_rows[place]];
            }
            bins
        };
        Ok(Self { data, assignment, information, bins: data.parts().iter().enumerate().map(of_group).collect() })
    }

    /// Bins × classes: the sums of the weighted posteriors at some point.
    fn masses(&self, point: &[f64]) -> Result<Matrix> {
        let mut masses = Matrix::zeros(self.assignment.bins.len(), self.assignment.classes());
        for (group, (part, bins)) in self.data.parts().iter().zip(&self.bins).enumerate() {
            let posteriors = (self.information.surface.model.posteriors(point, group))
                .ok_or_else(|| Error::Estimation("the first step has no posteriors near its estimates".into()))?;
            for (pattern, &bin) in bins.iter().enumerate().filter(|(_, bin)| **bin != usize::MAX) {
                add_scaled(masses.row_mut(bin), part.weight(pattern), posteriors.row(pattern));
            }
        }
        Ok(masses)
    }

    /// The derivatives of some linear `functions` of the bins' masses, as functions × free coordinates.
    pub fn derivatives(&self, functions: impl Fn(&Matrix) -> Vec<f64> + Sync, control: &Control) -> Result<Matrix> {
        let point = &self.information.surface.point;
        let base = self.masses(point)?;
        let by_coordinate = |&index: &usize| {
            control.check()?;
            let mut moved = point.clone();
            moved[index] += STEP;
            Ok(functions(&self.masses(&moved)?.map(|bin, class, mass| (mass - base[(bin, class)]) / STEP)))
        };
        let columns = self.information.free.par_iter().map(by_coordinate).collect::<Result<Vec<_>>>()?;
        Ok(Matrix::try_from(columns)?.transpose())
    }

    /// Input rows × functions: how far one unit of a row's weight moves some functions with these derivatives.
    pub fn influence(&self, derivatives: &Matrix, control: &Control) -> Result<Matrix> {
        row_scores(self.information.scores(), &derivatives.times(&self.information.inverse), self.data, control)
    }

    /// Whether a function with these derivatives changes along a direction that the first step does not identify.
    pub fn leaves_open(&self, derivatives: &[f64]) -> bool {
        self.information.leaves_open(derivatives)
    }
}
