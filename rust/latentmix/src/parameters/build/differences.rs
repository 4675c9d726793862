//! Which parameters differ between classes and between groups.

use rustc_hash::FxHashSet;

use super::grid::Grid;
use super::layout::{Layout, Scope};
use super::named::{Named, lacking};
use super::template::State;
use crate::Result;
use crate::error::ensure;
use crate::parameters::mentions::Vocabulary;
use crate::parameters::paths::FactorSet;
use crate::parameters::selection::{COVARIANCES, REGRESSIONS};
use crate::parameters::target::Target;
use crate::parameters::{Block, Invariance, ItemFamily, Mixture};

/// The kinds of parameter that a model has only if its structure writes them.
const OPTIONAL_BLOCKS: [(&str, &[Block]); 2] = [("the items' covariances", COVARIANCES), ("regressions", REGRESSIONS)];

/// Something for each of the two ways in which components differ.
#[derive(Clone, Copy, Debug, Default)]
pub struct Axes<T> {
    pub class: T,
    pub group: T,
}

pub struct Differences<'a> {
    pub named: Axes<Named<'a>>,
    /// By position in the layout: whether it differs, by name or by default, if no label or block says otherwise.
    pub differs: Vec<Axes<bool>>,
    /// The factors that are defined only inside blocks.
    pub local: Axes<FactorSet>,
    pub invariance: Invariance,
}

impl<'a> Differences<'a> {
    pub fn new(mixture: &'a Mixture, vocabulary: &Vocabulary, layout: &Layout) -> Result<Self> {
        let named = Axes {
            class: Named::new("vary", &mixture.vary, vocabulary, layout)?,
            group: Named::new("partial", &mixture.partial, vocabulary, layout)?,
        };
        let local = local_factors(layout);
        // Classes differ in an item through the means of its factors or, if it has none, in its own intercept.
        let loaded: FxHashSet<usize> = layout.block(Block::Loadings).map(|(_, loading)| loading.second).collect();
        let differ = |(position, target): (usize, &Target)| {
            let by_class = target.block == Block::FactorMeans
                || (target.block == Block::Intercepts && !loaded.contains(&target.first));
            let by_group = !is_invariant(target.block, mixture.invariance);
            Axes {
                class: by_class || named.class.targets[position] || target.factors().meets(local.class),
                group: by_group || named.group.targets[position] || target.factors().meets(local.group),
            }
        };
        let mut differs: Vec<_> = layout.targets.iter().enumerate().map(differ).collect();
        let any_local = local.class.union(local.group);
        for (_, loading) in layout.block(Block::Loadings).filter(|(_, loading)| any_local.contains(loading.first)) {
            let intercept = layout.position(Target::single(Block::Intercepts, loading.second));
            for position in layout.thresholds(loading.second).chain([intercept]) {
                differs[position].class |= local.class.contains(loading.first);
                differs[position].group |= local.group.contains(loading.first);
            }
        }
        keep_rating_scales_whole(layout, &mut differs);
        Ok(Self { named, differs, local, invariance: mixture.invariance })
    }

    pub fn probabilities_differ_by_group(&self, item: usize) -> bool {
        !is_invariant(Block::ItemProbabilities, self.invariance) || self.named.group.items.binary_search(&item).is_ok()
    }

    /// Refuses a statement whose parameter is fixed wherever it occurs. Markers and default means are not yet fixed.
    pub fn refuse_fixed(&self, grid: &Grid) -> Result<()> {
        for named in [&self.named.class, &self.named.group] {
            for &(position, place) in &named.singles {
                let mut states = grid.states(position).filter(|&state| state != State::Absent).peekable();
                if states.peek().is_some() && states.all(|state| matches!(state, State::Fixed(_))) {
                    let option = named.option;
                    return Err(
                        place.mistake(format!("{option} names a parameter that is fixed: free it in the structure"))
                    );
                }
            }
        }
        Ok(())
    }

    /// Refuses a statement whose parameter no component has, and a word for regressions or covariances that it lacks.
    pub fn refuse_absent(&self, grid: &Grid) -> Result<()> {
        for named in [&self.named.class, &self.named.group] {
            for &(position, place) in &named.singles {
                if grid.states(position).all(|state| state == State::Absent) {
                    return Err(lacking(named.option, place));
                }
            }
            for (kind, blocks) in OPTIONAL_BLOCKS {
                let mut positions = blocks.iter().flat_map(|&block| grid.layout.span(block));
                let is_present = positions.any(|position| grid.states(position).any(|state| state != State::Absent));
                let option = named.option;
                ensure!(
                    is_present || grid.layout.covarying || !named.blocks.contains(&blocks[0]),
                    Model,
                    "{option} names {kind}, but the model has none: they must be added to the structure"
                );
            }
        }
        Ok(())
    }
}

/// All the thresholds of a rating scale differ if any of them does, or stands in a block.
fn keep_rating_scales_whole(layout: &Layout, differs: &mut [Axes<bool>]) {
    let is_rated =
        |target: &Target| target.block == Block::Thresholds && layout.shape.family(target.first) == ItemFamily::Rsm;
    for mention in layout.mentions.iter().filter(|mention| is_rated(&mention.target)) {
        let own = &mut differs[layout.position(mention.target)];
        own.class |= matches!(mention.scope, Scope::Class(_));
        own.group |= matches!(mention.scope, Scope::Group(_));
    }
    let rated = layout.block(Block::Thresholds).filter(|(_, threshold)| is_rated(threshold));
    let with_firsts = rated.map(|(position, threshold)| (position, layout.scale_thresholds(threshold.first).start));
    for (position, first) in with_firsts.clone() {
        differs[first].class |= differs[position].class;
        differs[first].group |= differs[position].group;
    }
    with_firsts.for_each(|(position, first)| differs[position] = differs[first]);
}

fn is_invariant(block: Block, invariance: Invariance) -> bool {
    match block {
        Block::Loadings | Block::FactorLoadings => invariance >= Invariance::Metric,
        Block::Intercepts | Block::Thresholds | Block::ItemProbabilities => invariance >= Invariance::Strong,
        // A nominal item's probabilities depend on these too.
        Block::CategoryCoefficients | Block::Associations => invariance >= Invariance::Strong,
        Block::ResidualVariances => invariance >= Invariance::Strict,
        _ => false,
    }
}

fn local_factors(layout: &Layout) -> Axes<FactorSet> {
    let [mut everywhere, mut in_classes, mut in_groups] = [FactorSet::default(); 3];
    for mention in layout.mentions.iter().filter(|mention| mention.is_indicator) {
        let Some(factor) = mention.target.measured_factor() else { continue };
        match mention.scope {
            Scope::Everywhere => everywhere.insert(factor),
            Scope::Class(_) => in_classes.insert(factor),
            Scope::Group(_) => in_groups.insert(factor),
        }
    }
    Axes { class: in_classes.without(everywhere), group: in_groups.without(everywhere) }
}
