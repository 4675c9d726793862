//! Which parameters differ between classes and between groups.

use super::grid::Grid;
use super::layout::{Layout, Scope};
use super::template::State;
use crate::parameters::lookup::{Variable, suggestion};
use crate::parameters::mentions::{Role, TermCount, Vocabulary};
use crate::parameters::paths::FactorSet;
use crate::parameters::selection::BLOCK_WORDS;
use crate::parameters::syntax::{Entry, Place, Term, shown};
use crate::parameters::target::Target;
use crate::parameters::{Block, Invariance, Mixture, Selection};
use crate::{Error, Result};

/// Something for each of the two ways in which components differ.
#[derive(Clone, Copy, Debug, Default)]
pub struct Axes<T> {
    pub class: T,
    pub group: T,
}

/// What `vary` or `partial` names.
pub struct Named<'a> {
    option: &'static str,
    /// By position in the layout.
    pub targets: Vec<bool>,
    /// The categorical items, sorted.
    items: Vec<usize>,
    /// The positions that statements name one by one, with where they do.
    singles: Vec<(usize, Place<'a>)>,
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
        let differ = |(position, target): (usize, &Target)| {
            let by_class =
                target.block == Block::FactorMeans || (target.block == Block::Intercepts && layout.factors == 0);
            let by_group = !is_invariant(target.block, mixture.invariance);
            Axes {
                class: by_class || named.class.targets[position] || target.factors().meets(local.class),
                group: by_group || named.group.targets[position] || target.factors().meets(local.group),
            }
        };
        let mut differs: Vec<_> = layout.targets.iter().enumerate().map(differ).collect();
        let any_local = local.class.union(local.group);
        for (_, loading) in layout.block(Block::Loadings).filter(|(_, loading)| any_local.contains(loading.first)) {
            let intercept = &mut differs[layout.position(Target::single(Block::Intercepts, loading.second))];
            intercept.class |= local.class.contains(loading.first);
            intercept.group |= local.group.contains(loading.first);
        }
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

    /// Refuses a statement whose parameter no component has.
    pub fn refuse_absent(&self, grid: &Grid) -> Result<()> {
        for named in [&self.named.class, &self.named.group] {
            for &(position, place) in &named.singles {
                if grid.states(position).all(|state| state == State::Absent) {
                    return Err(lacking(named.option, place));
                }
            }
        }
        Ok(())
    }
}

impl<'a> Named<'a> {
    fn new(option: &'static str, selection: &'a Selection, vocabulary: &Vocabulary, layout: &Layout) -> Result<Self> {
        let source = &*selection.source;
        let mut targets = vec![false; layout.targets.len()];
        let (mut items, mut singles) = (Vec::new(), Vec::new());
        let mut count = TermCount::default();
        for entry in selection.entries.iter() {
            match entry {
                Entry::Word(term) => {
                    let own = categorical_items(option, term, source, vocabulary)?;
                    count.add(own.len(), Place { source, at: term.at })?;
                    items.extend(own);
                }
                Entry::Statement(statement) => vocabulary.expand(statement, source, &mut count, |target, term| {
                    let place = Place { source, at: term.at };
                    let position = layout.targets.binary_search(&target).map_err(|_| lacking(option, place))?;
                    if !std::mem::replace(&mut targets[position], true) {
                        singles.push((position, place));
                    }
                    Ok(())
                })?,
            }
        }
        for &block in &selection.blocks {
            targets[layout.span(block)].fill(true);
        }
        items.sort_unstable();
        Ok(Self { option, targets, items, singles })
    }
}

/// The items that an entry without an operator names.
fn categorical_items(option: &str, term: &Term, source: &str, vocabulary: &Vocabulary) -> Result<Vec<usize>> {
    let item = |variable| match variable {
        Variable::Column(column) => match vocabulary.roles[column] {
            Role::Categorical(item) => Some(item),
            _ => None,
        },
        Variable::Factor(_) => None,
    };
    let run = vocabulary.lookup.run(term, source, true).ok();
    run.and_then(|run| run.variables().map(item).collect()).ok_or_else(|| {
        let (written, words) = (term.single().unwrap_or("this range"), BLOCK_WORDS.map(|(word, _)| word));
        let items = vocabulary.lookup.columns.names.iter().zip(&vocabulary.roles);
        let items = items.filter(|(_, role)| matches!(role, Role::Categorical(_))).map(|(&name, _)| name);
        Place { source, at: term.at }.mistake(format!(
            "{option} takes {}, categorical items or statements such as 'y3 ~ 1', but not {}{}",
            words.join(", "),
            shown(written),
            suggestion(written, words.into_iter().chain(items))
        ))
    })
}

fn lacking(option: &str, place: Place) -> Error {
    place.mistake(format!("{option} names a parameter that the model lacks: it must be added to the structure"))
}

fn is_invariant(block: Block, invariance: Invariance) -> bool {
    match block {
        Block::Loadings | Block::FactorLoadings => invariance >= Invariance::Metric,
        Block::Intercepts | Block::ItemProbabilities => invariance >= Invariance::Strong,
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
