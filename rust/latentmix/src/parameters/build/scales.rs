//! Sets each factor's unit and origin once, and leaves them free where another component already sets them.

use super::differences::Differences;
use super::grid::{Grid, components};
use super::layout::Layout;
use super::template::{Cell, State};
use crate::parameters::paths::{FactorSet, Paths};
use crate::parameters::target::Target;
use crate::parameters::{Block, Invariance, ItemFamily};

/// Fixes each marker at 1, unless `vary` or `partial` names it and the first class or group sets its factor's unit.
pub fn settle_markers(grid: &mut Grid, differences: &Differences) {
    let layout = grid.layout;
    let loadings = layout.span(Block::Loadings).start..layout.span(Block::FactorLoadings).end;
    let named = &differences.named;
    let is_any_named = |named: &[bool]| named[loadings.clone()].contains(&true);
    let (by_class, by_group) = (is_any_named(&named.class.targets), is_any_named(&named.group.targets));
    for (group, class) in components(grid.shape) {
        let own = grid.component(group, class);
        let unit_from = |is_asked: bool, first: &[Cell]| {
            if is_asked { with_shared_unit(layout, own, first) } else { FactorSet::default() }
        };
        let from_class = unit_from(by_class && class > 0, grid.component(group, 0));
        let from_group = unit_from(by_group && group > 0, grid.component(0, class));
        let cells = grid.component_mut(group, class);
        for position in loadings.clone() {
            let (State::Marker, Some(factor)) = (cells[position].state, layout.targets[position].measured_factor())
            else {
                continue;
            };
            let is_free = (named.class.targets[position] && from_class.contains(factor))
                || (named.group.targets[position] && from_group.contains(factor));
            cells[position].state = if is_free { State::Free } else { State::Fixed(1.0) };
        }
    }
}

/// The factors of which two components share a free loading or a free variance.
fn with_shared_unit(layout: &Layout, one: &[Cell], other: &[Cell]) -> FactorSet {
    let mut factors = FactorSet::default();
    for (position, target) in layout.targets.iter().enumerate() {
        let factor = if target.block == Block::FactorVariances { Some(target.first) } else { target.measured_factor() };
        if let Some(factor) = factor.filter(|_| is_shared(&one[position], &other[position])) {
            factors.insert(factor);
        }
    }
    factors
}

fn is_shared(one: &Cell, other: &Cell) -> bool {
    one.state == State::Free && other.state == State::Free && one.id == other.id
}

/// Fixes each unwritten factor mean at 0, unless the factor has its origin from an earlier class or group. Short
/// of strong invariance, only ordinal items that bear labels can carry it from one group to another.
pub fn settle_factor_means(grid: &mut Grid, differences: &Differences) {
    let layout = grid.layout;
    if layout.factors == 0 {
        return;
    }
    let Differences { named, local, .. } = differences;
    for (group, class) in components(grid.shape) {
        let own = grid.component(group, class);
        // The first may have intercepts of its own, by a block, while the later ones share theirs.
        let mut from_class = FactorSet::default();
        if class > 0 {
            let earlier = [grid.component(group, 0), grid.component(group, class - 1)];
            from_class = with_shared_origin(layout, own, earlier, |_| true).without(local.class);
        }
        let mut from_group = FactorSet::default();
        if group > 0 {
            let counts = |family: ItemFamily| differences.invariance >= Invariance::Strong || family.is_ordinal();
            let earlier = [grid.component(0, class), grid.component(group - 1, class)];
            from_group = with_shared_origin(layout, own, earlier, counts).without(local.group);
        }
        let cells = grid.component_mut(group, class);
        for (position, mean) in layout.block(Block::FactorMeans) {
            if cells[position].state == State::DefaultMean {
                let is_named =
                    (class > 0 && named.class.targets[position]) || (group > 0 && named.group.targets[position]);
                let is_free = is_named || from_class.union(from_group).contains(mean.first);
                cells[position].state = if is_free { State::Free } else { State::Fixed(0.0) };
            }
        }
    }
}

/// The factors that load on no other, and have an item beneath them that is held in place: its intercept, and one of
/// its thresholds if it has any, are fixed or shared with an earlier component. `counts` picks the families to ask.
fn with_shared_origin(
    layout: &Layout,
    own: &[Cell],
    earlier: [&[Cell]; 2],
    counts: impl Fn(ItemFamily) -> bool,
) -> FactorSet {
    let in_effect = |block: Block| layout.block(block).filter(|&(position, _)| own[position].state.has_effect());
    let mut upwards = Paths::default();
    let mut lower_order = FactorSet::default();
    for (_, loading) in in_effect(Block::FactorLoadings) {
        upwards.add(loading.first, loading.second);
        lower_order.insert(loading.first);
    }
    let is_held = |position: usize| {
        own[position].state != State::Free || earlier.iter().any(|other| is_shared(&own[position], &other[position]))
    };
    let mut factors = FactorSet::default();
    for (_, loading) in in_effect(Block::Loadings) {
        let (item, family) = (loading.second, layout.shape.family(loading.second));
        // A rating scale's thresholds sum to zero, which holds them in place.
        let thresholds_hold = !family.is_ordinal() || family == ItemFamily::Rsm || layout.thresholds(item).any(is_held);
        if counts(family) && thresholds_hold && is_held(layout.position(Target::single(Block::Intercepts, item))) {
            factors = factors.union(upwards.onward(loading.first));
        }
    }
    factors.without(lower_order)
}
