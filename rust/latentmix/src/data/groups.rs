//! Known groups. Each group's rows are a table of their own, so that no kernel needs to know of groups.

use super::{Data, MISSING, Responses};
use crate::numeric::Matrix;

impl Data {
    /// The number of known groups; one where there are none.
    pub fn groups(&self) -> usize {
        self.names().groups.len()
    }

    /// Each group's rows, in this table's units. A table without groups is its own only part.
    pub(crate) fn parts(&self) -> &[Self] {
        if self.responses().groups.is_none() {
            return std::slice::from_ref(self);
        }
        self.summaries.parts.get_or_init(|| (0..self.groups()).map(|group| self.part(group)).collect())
    }

    fn part(&self, group: usize) -> Self {
        let rows: Vec<usize> = self.rows_of_group(group).collect();
        Self::prepare(Responses { groups: None, ..self.responses().pick(&rows) }, Some(self))
    }

    /// The input rows of a group, which are the rows of its part in order.
    pub(crate) fn rows_of_group(&self, group: usize) -> impl Iterator<Item = usize> + '_ {
        let is_own = move |own: u8| own != MISSING && usize::from(own) == group;
        (0..self.responses().rows()).filter(move |&row| is_own(self.responses().group(row)))
    }

    /// One row per input row, from one row per row of each part; NaN for rows with no group.
    pub(crate) fn join_parts(&self, mut parts: Vec<Matrix>) -> Matrix {
        if self.responses().groups.is_none() {
            return parts.swap_remove(0);
        }
        let mut joined = Matrix::filled(self.responses().rows(), parts[0].columns(), f64::NAN);
        for (group, part) in parts.iter().enumerate() {
            for (place, row) in self.rows_of_group(group).enumerate() {
                joined.row_mut(row).copy_from_slice(part.row(place));
            }
        }
        joined
    }
}
