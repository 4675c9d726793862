//! What the text and lavaan's defaults make of each parameter in one component.

use super::layout::{Layout, Mention};
use crate::Result;
use crate::parameters::lookup::Index;
use crate::parameters::paths::{FactorSet, MAX_FACTORS, Paths};
use crate::parameters::syntax::Modifier;
use crate::parameters::target::Target;
use crate::parameters::{Block, ItemFamily};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum State {
    /// It has no row.
    #[default]
    Absent,
    Free,
    Fixed(f64),
    /// A first loading that is 1 by default, until it is known how the components share the factor's unit.
    Marker,
    /// A factor mean that is 0 by default, until it is known how the components share the factor's origin.
    DefaultMean,
}

impl State {
    /// Whether it is there and can be other than zero.
    pub fn has_effect(self) -> bool {
        !matches!(self, Self::Absent | Self::Fixed(0.0))
    }
}

/// One parameter in one component.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cell {
    pub state: State,
    /// Whether the text gave it `NA` or a value.
    is_explicit: bool,
    pub label: Option<usize>,
    /// The last mention of it.
    pub mention: Option<usize>,
    /// Cells with one id are equal.
    pub id: usize,
}

/// One cell for each of the layout's targets.
pub fn template<'a>(layout: &Layout<'a>, labels: &mut Index<'a>, group: usize, class: usize) -> Result<Vec<Cell>> {
    let applies = |mention: &&Mention| mention.scope.covers(group, class);
    let mut present = FactorSet::default();
    for mention in layout.mentions.iter().filter(applies).filter(|mention| mention.is_indicator) {
        mention.target.measured_factor().into_iter().for_each(|factor| present.insert(factor));
    }

    let mut cells = vec![Cell::default(); layout.targets.len()];
    let mut first_indicators = [None; MAX_FACTORS];
    let mut paths = Paths::default();
    for (index, mention) in layout.mentions.iter().enumerate() {
        let target = mention.target;
        if !applies(&mention) || !target.factors().is_within(present) {
            continue;
        }
        if target.is_path() && !paths.add(target.second, target.first) {
            return Err(mention.place.mistake("this closes a loop among the factors, and loops are not supported"));
        }
        let position = layout.position(target);
        if let Some(factor) = target.measured_factor().filter(|_| mention.is_indicator) {
            first_indicators[factor].get_or_insert(position);
        }
        let cell = &mut cells[position];
        if !cell.mention.is_some_and(|earlier| layout.mentions[earlier].is_beside(mention)) {
            *cell = Cell { state: State::Free, ..Cell::default() };
        }
        cell.mention = Some(index);
        if let Some(modifier) = mention.modifiers.get(group).or(mention.modifiers.first()) {
            modify(cell, modifier, mention, labels)?;
        }
    }

    let with_unit = fix_rasch_loadings(layout, &mut cells);
    for (factor, position) in first_indicators.into_iter().enumerate() {
        if let Some(position) = position.filter(|&own| !cells[own].is_explicit && !with_unit.contains(factor)) {
            cells[position].state = State::Marker;
        }
    }
    add_defaults(layout, &mut cells, present);
    fix_single_indicators(layout, &mut cells);
    drop_replaced_covariances(layout, &mut cells);
    Ok(cells)
}

fn modify<'a>(cell: &mut Cell, modifier: &'a Modifier, mention: &Mention, labels: &mut Index<'a>) -> Result<()> {
    let state = match modifier {
        Modifier::Label(name) => {
            let label = labels.intern(name);
            if cell.label.replace(label).is_some_and(|earlier| earlier != label) {
                return Err(mention.place.mistake("this parameter already has another label"));
            }
            return Ok(());
        }
        Modifier::Value(value) if *value < 0.0 && mention.target.is_variance() => {
            return Err(mention.place.mistake("a variance cannot be negative"));
        }
        Modifier::Value(value) => State::Fixed(*value),
        Modifier::Free => State::Free,
    };
    if cell.is_explicit && cell.state != state {
        let earlier = if let State::Fixed(value) = cell.state { format!("fixed at {value:?}") } else { "freed".into() };
        return Err(mention.place.mistake(format!("this contradicts an earlier term, by which it is {earlier}")));
    }
    (cell.state, cell.is_explicit) = (state, true);
    Ok(())
}

/// Fixes at 1 the loadings of partial credit and rating scale items that bear no value, label or `NA`. Gives the
/// factors whose unit that sets, which need no marker.
fn fix_rasch_loadings(layout: &Layout, cells: &mut [Cell]) -> FactorSet {
    let mut factors = FactorSet::default();
    for (position, loading) in layout.block(Block::Loadings) {
        let cell = &mut cells[position];
        let is_default = cell.state == State::Free && !cell.is_explicit && cell.label.is_none();
        if is_default && layout.shape.family(loading.second).is_rasch() {
            cell.state = State::Fixed(1.0);
            factors.insert(loading.first);
        }
    }
    factors
}

/// Adds the intercepts, thresholds, means, variances and covariances that need not be written.
fn add_defaults(layout: &Layout, cells: &mut [Cell], present: FactorSet) {
    let [mut indicators, mut regressed, mut predictors] = [FactorSet::default(); 3];
    for (target, _) in layout.targets.iter().zip(&*cells).filter(|(_, cell)| cell.state != State::Absent) {
        match target.block {
            Block::FactorLoadings => indicators.insert(target.first),
            Block::FactorCoefficients => regressed.insert(target.first),
            Block::FactorRegressions => {
                regressed.insert(target.first);
                predictors.insert(target.second);
            }
            _ => {}
        }
    }
    let exogenous = present.without(indicators).without(regressed);
    let purely_dependent = regressed.without(indicators).without(predictors);

    let is_outcome = |item: usize| layout.outcomes.binary_search(&item).is_ok();

    for (target, cell) in layout.targets.iter().zip(cells).filter(|(_, cell)| cell.state == State::Absent) {
        let is_among = |factors: FactorSet| target.factors().is_within(factors);
        cell.state = match target.block {
            Block::Intercepts | Block::Thresholds | Block::ResidualVariances => State::Free,
            Block::ResidualCovariances
                if layout.covarying || (is_outcome(target.first) && is_outcome(target.second)) =>
            {
                State::Free
            }
            Block::FactorMeans if is_among(present) => State::DefaultMean,
            Block::FactorVariances if is_among(present) => State::Free,
            Block::FactorCovariances if is_among(exogenous) || is_among(purely_dependent) => State::Free,
            _ => State::Absent,
        };
    }
}

/// A continuous item that is a factor's only indicator, and loads on no other, has no residual unless the text gives it one.
fn fix_single_indicators(layout: &Layout, cells: &mut [Cell]) {
    let mut indicators = [0_usize; MAX_FACTORS];
    for (target, _) in layout.targets.iter().zip(&*cells).filter(|(_, cell)| cell.state != State::Absent) {
        target.measured_factor().into_iter().for_each(|factor| indicators[factor] += 1);
    }
    let loadings = layout.block(Block::Loadings);
    for (position, only) in loadings.clone().filter(|(_, loading)| indicators[loading.first] == 1) {
        let of_item =
            loadings.clone().filter(|&(at, own)| own.second == only.second && cells[at].state != State::Absent);
        if layout.shape.family(only.second) == ItemFamily::Normal && of_item.map(|(at, _)| at).eq([position]) {
            let residual = &mut cells[layout.position(Target::single(Block::ResidualVariances, only.second))];
            if residual.mention.is_none() {
                residual.state = State::Fixed(0.0);
            }
        }
    }
}

/// A regression between two factors replaces the free covariance that an earlier text gave them.
fn drop_replaced_covariances(layout: &Layout, cells: &mut [Cell]) {
    for (position, Target { first, second, .. }) in layout.block(Block::FactorRegressions) {
        let covariance = layout.position(Target::pair(Block::FactorCovariances, first.max(second), first.min(second)));
        let text = |position: usize| cells[position].mention.map(|mention| layout.mentions[mention].text);
        let is_later = text(covariance).is_some() && text(covariance) < text(position);
        if is_later && cells[position].state.has_effect() && cells[covariance].state == State::Free {
            cells[covariance] = Cell::default();
        }
    }
}
