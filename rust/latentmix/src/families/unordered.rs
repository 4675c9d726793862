//! All nominal items as one family: those with probabilities, and then any that follow a log-linear model.

use super::log_linear::LogLinearForm;
use super::nominal::NominalForm;
use super::{Family, GroupStats, Items};
use crate::ParameterTable;
use crate::data::Scale;
use crate::estimate::Part;

/// The family of a table's nominal items, for covariates that are standardised by these `scales`.
pub(crate) fn nominal_family(table: &ParameterTable, scales: &[Scale]) -> Box<dyn Family> {
    let independent = NominalForm::new(table);
    match LogLinearForm::new(table, scales) {
        Some(log_linear) => Box::new(Both { independent, log_linear }),
        None => Box::new(independent),
    }
}

struct Both {
    independent: NominalForm,
    log_linear: LogLinearForm,
}

impl Both {
    fn split<'p>(&self, point: &'p [f64]) -> (&'p [f64], &'p [f64]) {
        point.split_at(self.independent.len())
    }

    /// Hands each form its own statistics and its own part of a step.
    fn each(&self, stats: GroupStats, mut part: Part, work: impl Fn(&dyn Family, GroupStats, Part)) {
        let counts = self.independent.stats();
        work(&self.independent, &|group| &stats(group)[..counts], part.take(self.independent.len()));
        work(&self.log_linear, &|group| &stats(group)[counts..], part);
    }
}

impl Family for Both {
    fn len(&self) -> usize {
        self.independent.len() + self.log_linear.len()
    }

    fn stats(&self) -> usize {
        self.independent.stats() + self.log_linear.stats()
    }

    fn unpack(&self, group: usize, point: &[f64], items: &mut Items) {
        let (first, second) = self.split(point);
        self.independent.unpack(group, first, items);
        self.log_linear.unpack(group, second, items);
    }

    fn pack(&self, groups: &[&Items], _: Option<&[f64]>) -> Vec<f64> {
        [self.independent.pack(groups, None), self.log_linear.pack(groups, None)].concat()
    }

    fn read_rows(&self, table: &ParameterTable, values: &[f64]) -> Vec<f64> {
        [self.independent.read_rows(table, values), self.log_linear.read_rows(table, values)].concat()
    }

    fn write_rows(&self, point: &[f64], table: &ParameterTable, values: &mut [f64]) {
        let (first, second) = self.split(point);
        self.independent.write_rows(first, table, values);
        self.log_linear.write_rows(second, table, values);
    }

    fn step(&self, stats: GroupStats, part: Part) {
        self.each(stats, part, |form, stats, part| form.step(stats, part));
    }

    fn gradient(&self, stats: GroupStats, part: Part) {
        self.each(stats, part, |form, stats, part| form.gradient(stats, part));
    }

    fn escape(&self, point: &[f64], next: &dyn Fn() -> Vec<f64>) -> Option<Vec<f64>> {
        let (first, second) = self.split(point);
        let moved_first = self.independent.escape(first, &|| self.split(&next()).0.to_vec());
        let moved_second = self.log_linear.escape(second, &|| self.split(&next()).1.to_vec());
        (moved_first.is_some() || moved_second.is_some())
            .then(|| [moved_first.as_deref().unwrap_or(first), moved_second.as_deref().unwrap_or(second)].concat())
    }

    fn free(&self, point: &[f64]) -> Vec<bool> {
        let (first, second) = self.split(point);
        [self.independent.free(first), self.log_linear.free(second)].concat()
    }

    fn unbounded(&self, stats: GroupStats) -> Vec<Vec<f64>> {
        let directions = self.log_linear.unbounded(&|group| &stats(group)[self.independent.stats()..]);
        directions.into_iter().map(|own| [vec![0.0; self.independent.len()], own].concat()).collect()
    }

    fn boundary(&self, point: &[f64]) -> Option<String> {
        self.independent.boundary(self.split(point).0)
    }
}
