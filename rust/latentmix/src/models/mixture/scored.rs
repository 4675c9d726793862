//! The mixture as inference sees it.

use std::ops::Range;

use super::{Measurement, MixtureModel};
use crate::estimate::Step;
use crate::latent::classes::Separation;
use crate::models::{Scored, Scorer};
use crate::{Matrix, Parameter, Parameters};

impl<'a, M: Measurement<'a>> MixtureModel<'a, M> {
    fn gradient_of(&self, point: &[f64], groups: &[M::Values], stats: crate::families::GroupStats) -> Vec<f64> {
        let mut step = Step::new(point.len());
        self.step_with(stats, step.at(point), |stats, part| self.measurement.gradient(groups, stats, part));
        step.gradient
    }
}

impl<'a, M: Measurement<'a>> Scored for MixtureModel<'a, M> {
    fn table(&self, point: &[f64]) -> Vec<Parameter> {
        self.report(point).table()
    }

    fn free(&self, point: &[f64]) -> Vec<bool> {
        let of_memberships = self.by_group(point).flat_map(|(form, own)| form.free(own));
        of_memberships.chain(self.measurement.free(&point[self.first()..])).collect()
    }

    fn at_edge(&self, point: &[f64], table: &[Parameter]) -> Vec<bool> {
        let vanished = self.measurement.vanished(&point[self.first()..]);
        table.iter().map(|row| vanished.touches(&row.key, self.table.shape())).collect()
    }

    fn separation(&self, point: &[f64]) -> Separation {
        Separation {
            directions: [MixtureModel::separation(self, point).directions, self.unbounded_log_odds(point)].concat(),
        }
    }

    fn gradient(&self, point: &[f64]) -> Vec<f64> {
        let groups = self.unpack(point);
        match self.totals(&groups, false) {
            Some(stats) => self.gradient_of(point, &groups, &|group| &stats[group]),
            None => vec![f64::NAN; point.len()],
        }
    }

    fn expected_information(&self, point: &[f64]) -> Option<Matrix> {
        let own = self.measurement.expected_information(&point[self.first()..]).filter(|_| !self.is_latent())?;
        let place = |index: usize| index.checked_sub(self.first());
        Some(Matrix::from_fn(point.len(), point.len(), |a, b| place(a).zip(place(b)).map_or(0.0, |entry| own[entry])))
    }

    fn posteriors(&self, point: &[f64], group: usize) -> Option<Matrix> {
        let stats = self.measurement.posteriors(&self.unpack(point)[group], &self.data.parts()[group])?;
        Some(self.memberships[group].posteriors(&stats))
    }

    fn stats(&self) -> usize {
        self.memberships[0].stats() + self.measurement.stats()
    }

    fn row_stats(&self, point: &[f64], group: usize, tiles: Range<usize>) -> Vec<f64> {
        self.measurement.by_row(&self.unpack(point)[group], &self.data.parts()[group], tiles)
    }

    fn scorer<'s>(&'s self, point: &'s [f64], group: usize) -> Scorer<'s> {
        let (groups, zeros) = (self.unpack(point), vec![0.0; self.stats()]);
        Box::new(move |stats| self.gradient_of(point, &groups, &|own| if own == group { stats } else { &zeros }))
    }
}
