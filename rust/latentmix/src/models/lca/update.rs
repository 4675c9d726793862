//! A latent class model's coordinates (membership, then items), starts and step.

use super::{Lca, LcaParameters, pass};
use crate::error::ensure;
use crate::estimate::{Effort, Model, Step};
use crate::models::degeneracy::OwnVariances;
use crate::models::items::{GaussianForm, ItemForm};
use crate::models::membership::{MembershipForm, Separation};
use crate::models::seeds::Clustering;
use crate::models::starts::StartKind;
use crate::models::{MAX_CLASSES, Scored, simplex};
use crate::numeric::Detail;
use crate::numeric::random::Stream;
use crate::{Data, Parameter, Parameters, Result};

pub(crate) struct LcaModel<'a> {
    pub membership: MembershipForm<'a>,
    pub items: ItemForm<'a>,
    /// The best fit with one class fewer, in standard units, if some starts are to come from it.
    pub smaller: Option<LcaParameters>,
}

impl<'a> LcaModel<'a> {
    pub fn new(spec: &Lca, data: &'a Data) -> Result<Self> {
        data.check_for(spec.classes, MAX_CLASSES)?;
        let items = ItemForm::new(data, spec.classes, spec.covariance)?;
        Ok(Self { membership: MembershipForm::new(data, spec.classes)?, items, smaller: None })
    }

    pub fn effort(&self) -> Effort {
        let GaussianForm { classes, variables, structure, .. } = self.items.gaussian;
        let pairs = if structure.covariances.is_some() { variables * variables } else { 0 };
        Effort::for_mixture(classes, self.items.data, classes * (self.items.cells / 4 + 2 * variables + pairs + 4))
    }

    /// These parameters in this order, in which the class `moved` copies the `host`, with the two set apart.
    fn split(
        &self,
        parameters: &LcaParameters,
        (order, moved, host): (Vec<usize>, usize, usize),
        stream: &mut Stream,
    ) -> Vec<f64> {
        let split = self.items.choose_split(&parameters.items, stream);
        let mut changed = parameters.reordered(&order);
        changed.membership.divide(moved, host, split.part());
        self.items.separate(&mut changed.items, split, moved, host, stream);
        self.pack_standard(&changed)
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

    /// In standard units, with the classes' shares even where covariates decide them.
    fn with_shares(&self, point: &[f64]) -> LcaParameters {
        let mut parameters = self.unpack(point);
        parameters.membership.proportions = self.membership.report(point).proportions;
        parameters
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
        let (classes, clustering) = (self.items.classes, Clustering::for_start(index));
        let (shares, items) = match (StartKind::of(index, self.items.data, self.smaller.is_some()), &self.smaller) {
            (StartKind::Smaller, Some(smaller)) => {
                return self.split(smaller, smaller.membership.addition(stream), stream);
            }
            (StartKind::Clusters, _) => self.items.clustered_start(clustering, None, stream),
            (StartKind::Cuts(item), _) => self.items.clustered_start(clustering, Some(item), stream),
            _ => (vec![1.0 / classes as f64; classes], self.items.random_start(5.0, stream)),
        };
        self.pack_standard(&LcaParameters { membership: shares.into(), items })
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
        Some(Box::new(LcaModel { smaller: self.smaller.clone(), ..LcaModel::new(&spec, thinned).ok()? }))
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
        let parameters = self.with_shares(point);
        let relocation = parameters.membership.relocation(stream).filter(|_| self.membership.is_latent())?;
        Some(self.split(&parameters, relocation, stream))
    }

    fn transplant(&self, point: &[f64], donor: &[f64], stream: &mut Stream) -> Option<Vec<f64>> {
        let (mut parameters, donor) = (self.with_shares(point), self.with_shares(donor));
        let (lost, gained) = (parameters.membership.minor_class(stream), donor.membership.minor_class(stream));
        parameters.membership.set_share(lost, donor.membership.proportions[gained]);
        self.items.transplant(&mut parameters.items, lost, &donor.items, gained);
        Some(self.pack_standard(&parameters))
    }

    fn collapse(&self, point: &[f64]) -> Option<String> {
        self.items.collapse(&point[self.membership.len()..])
    }

    fn degeneracy(&self, point: &[f64]) -> Option<String> {
        let (data, needed) = (self.items.data, self.items.gaussian.rows_needed());
        if needed == 0 || !self.membership.is_latent() {
            return self.collapse(point);
        }
        let posteriors = || {
            let parameters = self.unpack(point);
            let pass = |tiles| pass::general(data, &parameters, tiles, Detail::Posteriors);
            Some(self.membership.posteriors(&data.by_pattern(parameters.membership.stats(), pass)))
        };
        let solution = OwnVariances {
            data,
            shares: &self.membership.report(point).proportions,
            needed,
            parameters: self.items.n_parameters() / self.items.classes,
            normals: &|| self.unpack(point).items.continuous,
            posteriors: &posteriors,
        };
        self.collapse(point).or_else(|| solution.too_few_rows())
    }
}

impl Scored for LcaModel<'_> {
    fn table(&self, point: &[f64]) -> Vec<Parameter> {
        self.report(point).table()
    }

    fn free(&self, point: &[f64]) -> Vec<bool> {
        [self.membership.free(point), self.items.free(&point[self.membership.len()..])].concat()
    }

    fn separation(&self, point: &[f64]) -> Separation {
        self.membership.separation(self, point)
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
