//! Continuous items as a family, where their step has a closed form.

use super::{Gaussian, NormalForm};
use crate::ParameterTable;
use crate::estimate::Part;
use crate::families::{Family, GroupStats, Items};

impl Family for NormalForm {
    fn len(&self) -> usize {
        self.coordinates()
    }

    fn stats(&self) -> usize {
        self.classes * self.class_stats()
    }

    fn unpack(&self, group: usize, point: &[f64], items: &mut Items) {
        items.continuous = self.normals(group, point);
    }

    fn pack(&self, groups: &[&Items], _: Option<&[f64]>) -> Vec<f64> {
        self.pack_normals(|group| &groups[group].continuous)
    }

    fn read_rows(&self, table: &ParameterTable, values: &[f64]) -> Vec<f64> {
        let groups: Vec<Gaussian> = (0..table.shape().groups)
            .map(|group| Gaussian::of_rows(table, values, group).rescaled(&self.scales))
            .collect();
        self.pack_normals(|group| &groups[group])
    }

    fn write_rows(&self, point: &[f64], table: &ParameterTable, values: &mut [f64]) {
        let back: Vec<_> = self.scales.iter().map(|scale| scale.inverse()).collect();
        let groups: Vec<Gaussian> =
            (0..table.shape().groups).map(|group| self.normals(group, point).rescaled(&back)).collect();
        for row in table.item_blocks().into_iter().flat_map(|block| table.span(block)) {
            let (key, _) = &table.rows()[row];
            values[row] = groups[key.group].value(key, table.shape().categories.len());
        }
    }

    fn step(&self, stats: GroupStats, part: Part) {
        self.step_within(stats, part, self.item_floors());
    }

    fn project(&self, point: &mut [f64]) {
        self.project_within(point, self.item_floors());
    }
}
