//! The one mixture model. Its coordinates are each group's membership, and then the measurement's.

use std::sync::Arc;

use super::Measurement;
use crate::estimate::{Effort, Model, Part, Step};
use crate::families::GroupStats;
use crate::latent::classes::{MembershipForm, Separation};
use crate::models::degeneracy::{self, OwnVariances};
use crate::models::starts::{ClassChange, StartKind};
use crate::numeric::random::Stream;
use crate::{Block, Data, Matrix, MixtureParameters, ParameterTable, Population, Result};

pub(crate) struct MixtureModel<'a, M: Measurement<'a>> {
    pub table: Arc<ParameterTable>,
    pub data: &'a Data,
    /// What the climb reads of each group: its rows, or a few with the same moments.
    climbed: &'a [Data],
    pub memberships: Vec<MembershipForm<'a>>,
    pub measurement: M,
    /// Each group in the best fit with one class fewer, if some starts are to come from it.
    pub smaller: Option<Vec<M::Values>>,
}

impl<'a, M: Measurement<'a>> MixtureModel<'a, M> {
    pub fn new(table: &Arc<ParameterTable>, data: &'a Data, measurement: M) -> Result<Self> {
        let shape = table.shape();
        let needs_products = !shape.factors.is_empty() || table.has(table.item_blocks()[2]);
        let is_one_normal = shape.classes == 1 && shape.is_normal() && needs_products;
        let climbed = if is_one_normal { data.condensed() } else { data }.parts();
        let memberships = climbed.iter().map(|part| MembershipForm::new(table, part)).collect::<Result<_>>()?;
        Ok(Self { table: table.clone(), data, climbed, memberships, measurement, smaller: None })
    }

    pub fn is_latent(&self) -> bool {
        self.table.shape().classes > 1
    }

    pub fn effort(&self) -> Effort {
        Effort::for_mixture(self.table.shape().classes, self.data, self.measurement.work_per_row())
    }

    /// Where the measurement's coordinates begin.
    pub fn first(&self) -> usize {
        self.memberships.len() * self.memberships[0].len()
    }

    /// Each group's form and coordinates of its membership.
    pub(super) fn by_group<'p>(&self, point: &'p [f64]) -> impl Iterator<Item = (&MembershipForm<'a>, &'p [f64])> {
        self.memberships.iter().zip(point.chunks(self.memberships[0].len()))
    }

    pub fn unpack(&self, point: &[f64]) -> Vec<M::Values> {
        let memberships = self.by_group(point).map(|(form, own)| form.unpack(own)).enumerate();
        memberships
            .map(|(group, membership)| self.measurement.unpack(group, membership, &point[self.first()..]))
            .collect()
    }

    /// With the classes' shares even where covariates decide them.
    pub(super) fn with_shares(&self, point: &[f64]) -> Vec<M::Values> {
        let memberships = self.by_group(point).map(|(form, own)| form.with_shares(own)).enumerate();
        memberships
            .map(|(group, membership)| self.measurement.unpack(group, membership, &point[self.first()..]))
            .collect()
    }

    pub fn pack(&self, groups: &[M::Values], near: Option<&[f64]>) -> Vec<f64> {
        let mut point: Vec<f64> =
            self.memberships.iter().zip(groups).flat_map(|(form, values)| form.pack(M::membership(values))).collect();
        point.extend(self.measurement.pack(groups, near.map(|near| &near[self.first()..])));
        point
    }

    /// The point of some estimates of a model with the same items, groups and classes.
    pub fn accept(&self, parameters: &MixtureParameters) -> Result<Vec<f64>> {
        let mut point = Vec::new();
        for (group, form) in self.memberships.iter().enumerate() {
            point.extend(form.pack(&parameters.membership(group).standardized(self.data)?));
        }
        point.extend(self.measurement.read_rows(&parameters.in_table(&self.table))?);
        Ok(point)
    }

    /// The table's values in the user's units, with the classes as the point has them.
    pub fn report(&self, point: &[f64]) -> MixtureParameters {
        let memberships: Vec<_> = self.by_group(point).map(|(form, own)| form.report(own)).collect();
        let fixed = self.table.rows().iter().map(|(_, slot)| slot.fixed().unwrap_or_default());
        let mut values: Vec<f64> = fixed.collect();
        let blocks = [Block::ClassProportions, Block::ClassIntercepts, Block::ClassCoefficients];
        for row in blocks.into_iter().flat_map(|block| self.table.span(block)) {
            let (key, _) = &self.table.rows()[row];
            values[row] = memberships[key.group].value(key);
        }
        self.measurement.write_rows(&point[self.first()..], &mut values);

        let shape = self.table.shape();
        let shares = Matrix::from_fn(shape.groups, shape.classes, |group, class| memberships[group].proportions[class]);
        let parameters = MixtureParameters { table: self.table.clone(), values, population: self.population(shares) };
        if M::IS_EXPANDED || shape.factors.is_empty() {
            return parameters.conformed();
        }
        Some(parameters.clone().conformed()).filter(MixtureParameters::keeps_to_table).unwrap_or(parameters)
    }

    fn population(&self, class_proportions: Matrix) -> Population {
        let total: f64 = self.climbed.iter().map(Data::n).sum();
        let shares = self.climbed.iter().map(|part| part.n() / total).collect();
        let mut population = Population::new(shares, class_proportions, self.table.shape().covariates);
        for (group, part) in self.climbed.iter().enumerate().filter(|_| self.table.has_direct_effects()) {
            let (means, covariances) = part.covariate_moments();
            population.covariate_means.row_mut(group).copy_from_slice(&means);
            population.covariate_covariances[group] = covariances;
        }
        population
    }

    /// Each group's statistics; `None` where there is no likelihood.
    pub(super) fn totals(&self, groups: &[M::Values], with_entropy: bool) -> Option<Vec<Vec<f64>>> {
        let of_group = |(values, part)| {
            Some(self.measurement.totals(values, part, with_entropy)).filter(|stats| !stats.is_empty())
        };
        groups.iter().zip(self.climbed).map(of_group).collect()
    }

    /// Steps the memberships, and hands the rest of the statistics and of the step to `measure`.
    pub(super) fn step_with(&self, stats: GroupStats, mut part: Part, measure: impl FnOnce(GroupStats, Part)) {
        for (group, form) in self.memberships.iter().enumerate() {
            form.step(stats(group), part.take(form.len()));
        }
        measure(&|group| &stats(group)[self.memberships[0].stats()..], part);
    }

    pub fn separation(&self, point: &[f64]) -> Separation {
        let of_group =
            |(group, form): (usize, &MembershipForm)| form.separation(self, point, group * form.len()).directions;
        Separation { directions: self.memberships.iter().enumerate().flat_map(of_group).collect() }
    }

    /// The directions in which nominal items' log odds are on their way to infinity, each as long as the point.
    pub fn unbounded_log_odds(&self, point: &[f64]) -> Vec<Vec<f64>> {
        let stats = self.table.has(Block::CategoryIntercepts).then(|| self.totals(&self.unpack(point), false));
        let Some(stats) = stats.flatten() else { return Vec::new() };
        let directions = self.measurement.unbounded(&|group| &stats[group][self.memberships[0].stats()..]);
        directions.into_iter().map(|own| [vec![0.0; self.first()], own].concat()).collect()
    }

    /// The same random change to the classes of every group.
    fn split(&self, groups: &[M::Values], change: &ClassChange, near: Option<&[f64]>, stream: &mut Stream) -> Vec<f64> {
        let before = stream.clone();
        let of_group = |values| {
            *stream = before.clone();
            self.measurement.split(values, change, stream)
        };
        self.pack(&groups.iter().map(of_group).collect::<Vec<_>>(), near)
    }

    /// A message if a class has too few rows for its own variances. Where groups share those, one group's are enough.
    fn too_few_rows(&self, point: &[f64]) -> Option<String> {
        let needed = Some(degeneracy::rows_needed(&self.table)).filter(|&needed| needed > 0)?;
        let (groups, shape) = (self.with_shares(point), self.table.shape());
        let is_shared = self.table.groups_share_spread();
        let parameters = (self.table.n_parameters() + 1 - shape.classes)
            / if is_shared { shape.classes } else { shape.components() };
        let mut messages = groups.iter().zip(&self.memberships).map(|(values, form)| {
            let solution = OwnVariances {
                data: form.data,
                shares: &M::membership(values).proportions,
                needed,
                parameters,
                normals: &|| self.measurement.implied(values, true).continuous,
                posteriors: &|| Some(form.posteriors(&self.measurement.posteriors(values, form.data)?)),
            };
            solution.too_few_rows()
        });
        if is_shared { messages.collect::<Option<Vec<_>>>()?.pop() } else { messages.find_map(|message| message) }
    }

    /// Without its class at zero, a model with fixed intercepts is not a smaller one of its kind but a freer one.
    fn lacks_zero_class(&self, point: &[f64]) -> Option<String> {
        let is_fixed = |block: Block, class: usize| {
            self.table.of_component(block, class).iter().all(|(_, slot)| slot.fixed().is_some())
        };
        if !self.table.has(Block::FactorMeans) || self.table.has(Block::Thresholds) || !is_fixed(Block::Intercepts, 0) {
            return None;
        }
        let class = (0..self.table.shape().classes).find(|&class| is_fixed(Block::FactorMeans, class))?;
        let (form, own) = self.by_group(point).next()?;
        let size = form.with_shares(own).proportions[class] * form.data.n();
        (size < degeneracy::EMPTY).then(|| "the class whose means are zero is empty".into())
    }
}

impl<'a, M: Measurement<'a>> Model for MixtureModel<'a, M> {
    fn start(&self, index: usize, stream: &mut Stream) -> Vec<f64> {
        if let Some(own) = (!self.is_latent()).then(|| self.measurement.single_class_start(index, stream)).flatten() {
            return [vec![1.0; self.first()], own].concat();
        }
        match (StartKind::of(index, self.data, self.smaller.is_some()), &self.smaller) {
            (StartKind::Smaller, Some(smaller)) => {
                let change = ClassChange::addition(&M::membership(&smaller[0]).proportions, stream);
                self.split(smaller, &change, None, stream)
            }
            (kind, _) => {
                self.pack(&vec![self.measurement.fresh_start(kind, index, stream); self.memberships.len()], None)
            }
        }
    }

    fn improve(&self, point: &[f64], step: &mut Step) -> f64 {
        let groups = self.unpack(point);
        let Some(stats) = self.totals(&groups, false) else { return f64::NEG_INFINITY };
        self.step_with(&|group| &stats[group], step.at(point), |stats, part| {
            self.measurement.step(&groups, stats, part)
        });
        stats.iter().map(|stats| stats[0]).sum()
    }

    fn project(&self, point: &mut [f64]) {
        self.measurement.project(&mut point[self.first()..]);
    }

    fn subsample(&self) -> Option<Box<dyn Model + '_>> {
        let thinned = self.is_latent().then(|| self.data.thinned())??;
        thinned.check_for(self.table.shape().classes, usize::MAX).ok()?;
        let model = Self::new(&self.table, thinned, self.measurement.on(&self.table, thinned)?).ok()?;
        Some(Box::new(Self { smaller: self.smaller.clone(), ..model }))
    }

    fn escape(&self, point: &[f64], _: f64) -> Option<Vec<f64>> {
        let next = || {
            let mut step = Step::new(point.len());
            self.improve(point, &mut step);
            step.next.split_off(self.first())
        };
        let (memberships, rest) = point.split_at(self.first());
        Some([memberships, &self.measurement.escape(rest, &next)?].concat())
    }

    fn hop(&self, point: &[f64], stream: &mut Stream) -> Option<Vec<f64>> {
        let groups = self.is_latent().then(|| self.with_shares(point))?;
        let change = ClassChange::relocation(&M::membership(&groups[0]).proportions, stream)?;
        Some(self.split(&groups, &change, Some(point), stream))
    }

    fn transplant(&self, point: &[f64], donor: &[f64], stream: &mut Stream) -> Option<Vec<f64>> {
        let (groups, donors) = self.is_latent().then(|| (self.with_shares(point), self.with_shares(donor)))?;
        let [lost, gained] =
            [&groups, &donors].map(|of| ClassChange::minor_class(&M::membership(&of[0]).proportions, stream));
        let of_group = |(values, donor)| self.measurement.transplant(values, lost, donor, gained);
        Some(self.pack(&groups.into_iter().zip(&donors).map(of_group).collect::<Vec<_>>(), Some(point)))
    }

    fn collapse(&self, point: &[f64]) -> Option<String> {
        self.measurement.collapse(&point[self.first()..])
    }

    fn degeneracy(&self, point: &[f64]) -> Option<String> {
        if !self.is_latent() {
            return self.collapse(point);
        }
        self.lacks_zero_class(point).or_else(|| self.collapse(point)).or_else(|| self.too_few_rows(point))
    }
}
