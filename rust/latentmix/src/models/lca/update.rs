//! A latent class model's coordinates (membership, then items), starts and step.

use super::{Lca, LcaParameters, pass};
use crate::error::ensure;
use crate::estimate::{Model, Step};
use crate::models::items::ItemForm;
use crate::models::membership::MembershipForm;
use crate::models::{MAX_CLASSES, Scored, simplex};
use crate::numeric::Detail;
use crate::numeric::random::Stream;
use crate::{Data, Parameter, Parameters, Result};

pub(crate) struct LcaModel<'a> {
    pub membership: MembershipForm<'a>,
    pub items: ItemForm<'a>,
}

impl<'a> LcaModel<'a> {
    pub fn new(spec: &Lca, data: &'a Data) -> Result<Self> {
        data.check_for(spec.classes, MAX_CLASSES)?;
        Ok(Self {
            membership: MembershipForm::new(data, spec.classes)?,
            items: ItemForm::new(data, spec.classes, spec.covariance)?,
        })
    }

    fn pack_standard(&self, parameters: &LcaParameters) -> Vec<f64> {
        [self.membership.pack(&parameters.membership), self.items.pack(&parameters.items)].concat()
    }

    /// From the user's units.
    pub fn pack(&self, parameters: &LcaParameters) -> Result<Vec<f64>> {
        ensure!(
            parameters.membership.proportions.len() == self.items.classes,
            Model,
            "a start must have {} classes",
            self.items.classes
        );
        Ok(self.pack_standard(&parameters.standardized(self.items.data)?))
    }

    /// In standard units.
    pub fn unpack(&self, point: &[f64]) -> LcaParameters {
        LcaParameters {
            membership: self.membership.unpack(point),
            items: self.items.unpack(&point[self.membership.len()..]),
        }
    }

    /// In the user's units.
    pub fn report(&self, point: &[f64]) -> LcaParameters {
        LcaParameters {
            membership: self.membership.report(point),
            items: self.unpack(point).items.in_original_units(self.items.data),
        }
    }

    fn step(&self, parameters: &LcaParameters, stats: &[f64], point: &[f64], step: &mut Step) {
        let mut part = step.at(point);
        self.membership.step(stats, part.take(self.membership.len()));
        self.items.step(&parameters.items, &stats[parameters.membership.stats()..], part);
    }
}

impl Model for LcaModel<'_> {
    fn start(&self, index: usize, stream: &mut Stream) -> Vec<f64> {
        let classes = self.items.classes;
        let items = if index.is_multiple_of(2) {
            self.items.seeded_start(index, stream)
        } else {
            self.items.random_start(5.0, stream)
        };
        self.pack_standard(&LcaParameters { membership: vec![1.0 / classes as f64; classes].into(), items })
    }

    fn improve(&self, point: &[f64], step: &mut Step) -> f64 {
        let (data, parameters) = (self.items.data, self.unpack(point));
        let stats = data.sum(|tiles| pass::totals(data, &parameters, self.items.gaussian.is_shared(), tiles));
        self.step(&parameters, &stats, point, step);
        stats[0]
    }

    fn project(&self, point: &mut [f64]) {
        self.items.project(&mut point[self.membership.len()..]);
    }

    fn rehearsal(&self) -> Option<Box<dyn Model + '_>> {
        let spec = Lca { classes: self.items.classes, covariance: self.items.gaussian.structure };
        let thinned = self.membership.is_latent().then(|| self.items.data.thinned())??;
        Some(Box::new(LcaModel::new(&spec, thinned).ok()?))
    }

    fn escape(&self, point: &[f64], _: f64) -> Option<Vec<f64>> {
        let cells = self.membership.len()..self.membership.len() + self.items.categorical_len();
        if !point[cells.clone()].iter().any(|&root| simplex::is_dormant(root)) {
            return None;
        }
        let (mut step, mut lifted) = (Step::new(point.len()), point.to_vec());
        self.improve(point, &mut step);
        simplex::revive(&mut lifted[cells.clone()], &step.next[cells]).then_some(lifted)
    }

    fn hop(&self, point: &[f64], stream: &mut Stream) -> Option<Vec<f64>> {
        let parameters =
            LcaParameters { membership: self.membership.report(point).proportions.into(), ..self.unpack(point) };
        let (order, moved, host) = parameters.membership.relocation(stream)?;
        let mut changed = parameters.reordered(&order);
        crate::numeric::vector::normalize(&mut changed.membership.proportions);
        if self.items.separate(&mut changed.items, moved, host, stream) {
            let shares = &mut changed.membership.proportions;
            (shares[moved], shares[host]) = (0.2 * shares[moved], 1.8 * shares[host]);
        }
        Some(self.pack_standard(&changed))
    }

    fn degeneracy(&self, point: &[f64]) -> Option<String> {
        if self.items.gaussian.variables == 0 {
            return None;
        }
        self.items.degeneracy(&self.unpack(point).items, &self.membership.report(point).proportions)
    }
}

impl Scored for LcaModel<'_> {
    fn table(&self, point: &[f64]) -> Vec<Parameter> {
        self.report(point).table()
    }

    fn free(&self, point: &[f64]) -> Vec<bool> {
        [self.membership.free(point), self.items.free(&point[self.membership.len()..])].concat()
    }

    fn stats(&self, point: &[f64]) -> usize {
        self.membership.unpack(point).stats() + self.items.stats()
    }

    fn row_stats(&self, point: &[f64], tiles: std::ops::Range<usize>) -> Vec<f64> {
        pass::general(self.items.data, &self.unpack(point), tiles, Detail::Rows)
    }

    fn step_from(&self, point: &[f64], stats: &[f64], step: &mut Step) {
        self.step(&self.unpack(point), stats, point, step);
    }
}
