//! Factor models in factor space, where a pass costs little more per row than there are items. The coordinates are the
//! factors', then each item's intercepts and loadings, and then its residual deviations.
//!
//! No loading is fixed while fitting, and neither is a factor mean unless that is a real constraint. The spare
//! coordinates make each EM step a parameter-expanded one, and the report takes them out again.

mod boost;
mod coordinates;
mod floors;
mod plan;
mod split;
mod start;
mod update;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use start::Seed;

use super::mixture::Measurement;
use super::starts::{ClassChange, StartKind};
use crate::estimate::Part;
use crate::families::{GroupStats, NormalForm, Vanished};
use crate::kernels::factor_space::{Conditional, Layout};
use crate::numeric::Detail;
use crate::numeric::random::Stream;
use crate::{
    Block, Data, Error, FmmParameters, Items, LoadingPattern, Matrix, Membership, MixtureParameters, ParameterTable,
    Result,
};

/// One item's coordinates. A *set* is a group's classes that answer all items alike: all of them, or each alone.
#[derive(Default)]
struct Regression {
    /// The coordinates that its regression on the factors solves for.
    unknowns: Range<usize>,
    /// Per set: which unknown is the intercept, and then each loading. A fixed intercept is none.
    terms: Vec<Vec<Option<usize>>>,
    /// Per set, in standard units; empty if they are free.
    fixed_intercepts: Vec<f64>,
    /// The coordinates of its residual deviations, and which of them each set has.
    residuals: Range<usize>,
    residual_of: Vec<usize>,
}

/// The ways in which the table lets a start set its classes apart.
#[derive(Clone, Copy)]
struct Differences {
    /// By their intercepts, and so not by their factor means.
    intercepts: bool,
    loadings: bool,
    residuals: bool,
    factor_spread: bool,
}

pub(crate) struct FactorForm<'a> {
    table: Arc<ParameterTable>,
    data: &'a Data,
    pattern: LoadingPattern,
    /// Of one group's statistics.
    layout: Layout,
    factors: NormalForm,
    regressions: Vec<Regression>,
    first_residual: usize,
    len: usize,
    /// For each component, whether the table puts its factor means at zero.
    zero_means: Vec<bool>,
    /// Factors × components: the first component with the same unit.
    unit_sets: Vec<Vec<usize>>,
    all_units_are_marked: bool,
    has_fixed_intercepts: bool,
    /// Whether the zero means only choose an origin, so that all means are free while fitting.
    has_spare_origin: bool,
    /// The class whose factor means are zero, where it matters which that is.
    reference: Option<usize>,
    differences: Differences,
    seeds: OnceLock<Seed>,
}

impl FactorForm<'_> {
    fn classes(&self) -> usize {
        self.factors.classes
    }

    fn components(&self) -> usize {
        self.zero_means.len()
    }

    /// The number of sets in all groups.
    fn sets(&self) -> usize {
        self.table.shape().groups * self.layout.items.len()
    }

    fn set_of(&self, component: usize) -> usize {
        component / self.classes() * self.layout.items.len() + self.layout.set(component % self.classes())
    }

    fn first_component(&self, set: usize) -> usize {
        set / self.layout.items.len() * self.classes() + set % self.layout.items.len()
    }

    /// An item's factors.
    fn loads(&self, item: usize) -> &[usize] {
        &self.layout.items[0][item].0
    }

    /// The coordinate of an item's intercept (term 0) or of one of its loadings.
    fn term(&self, set: usize, item: usize, term: usize) -> Option<usize> {
        let regression = &self.regressions[item];
        regression.terms[set][term].map(|unknown| regression.unknowns.start + unknown)
    }

    fn residual(&self, set: usize, item: usize) -> usize {
        let regression = &self.regressions[item];
        regression.residuals.start + regression.residual_of[set]
    }

    fn in_pass<T>(&self, values: &FmmParameters, data: &Data, work: impl FnOnce(&Conditional) -> T) -> Option<T> {
        Conditional::new(data, values, &self.layout).map(|conditional| work(&conditional))
    }
}

impl<'a> Measurement<'a> for FactorForm<'a> {
    type Values = FmmParameters;
    const IS_EXPANDED: bool = true;

    fn on(&self, table: &Arc<ParameterTable>, data: &'a Data) -> Option<Self> {
        Self::new(table, data)
    }

    fn len(&self) -> usize {
        self.len
    }

    fn stats(&self) -> usize {
        self.classes() * self.factors.class_stats() + self.layout.len
    }

    fn work_per_row(&self) -> usize {
        2 * self.stats()
    }

    fn membership(values: &FmmParameters) -> &Membership {
        &values.membership
    }

    fn unpack(&self, group: usize, membership: Membership, point: &[f64]) -> FmmParameters {
        self.matrices(group, membership, point)
    }

    fn pack(&self, groups: &[FmmParameters], _: Option<&[f64]>) -> Vec<f64> {
        self.point_of(groups)
    }

    fn values_of(&self, parameters: &MixtureParameters) -> Result<Vec<FmmParameters>> {
        let groups = parameters
            .as_factor_models()
            .ok_or_else(|| Error::Model("these parameters are of another model".into()))?;
        groups.iter().map(|group| group.standardized(self.data)).collect()
    }

    fn read_rows(&self, parameters: &MixtureParameters) -> Result<Vec<f64>> {
        Ok(self.point_of(&self.values_of(parameters)?))
    }

    fn write_rows(&self, point: &[f64], values: &mut [f64]) {
        let back: Vec<_> = self.data.scales.iter().map(|scale| scale.inverse()).collect();
        let of_group = |group: usize| self.matrices(group, Vec::new().into(), point).rescaled(&back);
        let groups: Vec<FmmParameters> = (0..self.table.shape().groups).map(of_group).collect();
        for row in self.table.span(Block::Loadings).start..values.len() {
            let (key, _) = &self.table.rows()[row];
            if !(key.block == Block::Intercepts && self.has_fixed_intercepts) {
                values[row] = groups[key.group].value(key);
            }
        }
    }

    fn totals(&self, values: &FmmParameters, data: &Data, _: bool) -> Vec<f64> {
        self.in_pass(values, data, |pass| pass.totals()).flatten().unwrap_or_default()
    }

    fn by_row(&self, values: &FmmParameters, data: &Data, tiles: Range<usize>) -> Vec<f64> {
        self.in_pass(values, data, |pass| pass.by_lanes(tiles, Detail::Rows)).unwrap_or_default()
    }

    fn posteriors(&self, values: &FmmParameters, data: &Data) -> Option<Matrix> {
        self.in_pass(values, data, |pass| pass.posteriors())
    }

    fn step(&self, groups: &[FmmParameters], stats: GroupStats, part: Part) {
        self.update(groups, stats, part);
    }

    fn project(&self, point: &mut [f64]) {
        self.lift_to_floors(point);
    }

    fn free(&self, point: &[f64]) -> Vec<bool> {
        self.free_coordinates(point)
    }

    fn vanished(&self, point: &[f64]) -> Vanished {
        self.vanished_variances(point)
    }

    fn collapse(&self, point: &[f64]) -> Option<String> {
        self.collapsed_class(point)
    }

    fn implied(&self, values: &FmmParameters, with_covariances: bool) -> Items {
        if with_covariances { values.as_profiles().items } else { values.margins().into() }
    }

    fn fresh_start(&self, kind: StartKind, index: usize, stream: &mut Stream) -> FmmParameters {
        self.seeds.get_or_init(|| Seed::new(&self.pattern, self.data.correlations())).start(self, kind, index, stream)
    }

    fn split(&self, values: &FmmParameters, change: &ClassChange, stream: &mut Stream) -> FmmParameters {
        split::split(self, values, change, stream)
    }

    fn transplant(&self, values: FmmParameters, lost: usize, donor: &FmmParameters, gained: usize) -> FmmParameters {
        split::transplant(self, values, lost, donor, gained)
    }
}
