//! Matches a list of what differs with the model's parameters.

use super::families;
use super::layout::Layout;
use crate::error::ensure;
use crate::parameters::lookup::{Variable, suggestion};
use crate::parameters::mentions::{Role, TermCount, Vocabulary};
use crate::parameters::selection::BLOCK_WORDS;
use crate::parameters::syntax::{Entry, Operator, Place, Statement, Term, shown};
use crate::parameters::target::Target;
use crate::parameters::{Block, ItemFamily, Selection};
use crate::{Error, Result};

/// What `vary` or `partial` names.
pub struct Named<'a> {
    pub option: &'static str,
    /// By position in the layout.
    pub targets: Vec<bool>,
    /// The nominal items, sorted.
    pub items: Vec<usize>,
    /// The positions that statements name one by one, with where they do.
    pub singles: Vec<(usize, Place<'a>)>,
    /// The blocks that it names as a whole.
    pub blocks: &'a [Block],
}

impl<'a> Named<'a> {
    pub fn new(
        option: &'static str,
        selection: &'a Selection,
        vocabulary: &Vocabulary,
        layout: &Layout,
    ) -> Result<Self> {
        let (source, targets) = (&*selection.source, vec![false; layout.targets.len()]);
        let mut named = Self { option, targets, items: Vec::new(), singles: Vec::new(), blocks: &selection.blocks };
        let mut count = TermCount::default();
        for entry in selection.entries.iter() {
            let words = match entry {
                Entry::Word(term) => std::slice::from_ref(term),
                Entry::Statement(statement) if is_of_nominal_items(statement, source, vocabulary) => &statement.left,
                Entry::Statement(statement) => {
                    vocabulary.expand(statement, source, &mut count, |target, term| {
                        named.add_single(target, Place { source, at: term.at }, layout)
                    })?;
                    continue;
                }
            };
            for term in words {
                let items = categorical_items(option, term, source, vocabulary, layout)?;
                count.add(items.len(), Place { source, at: term.at })?;
                items.into_iter().for_each(|item| named.add_item(item, layout));
            }
        }
        selection.blocks.iter().try_for_each(|&block| named.add_block(block, layout))?;
        named.items.sort_unstable();
        Ok(named)
    }

    fn add_single(&mut self, target: Target, place: Place<'a>, layout: &Layout) -> Result<()> {
        if let Some(cause) = families::objection(target, layout.shape, layout.names) {
            return Err(place.mistake(cause));
        }
        let position = layout.targets.binary_search(&target).map_err(|_| lacking(self.option, place))?;
        if !std::mem::replace(&mut self.targets[position], true) {
            self.singles.push((position, place));
        }
        Ok(())
    }

    /// An item's name stands for its probabilities with any slopes on them, or for its intercept and the thresholds that are its own.
    fn add_item(&mut self, item: usize, layout: &Layout) {
        let family = layout.shape.family(item);
        if family == ItemFamily::Nominal {
            self.items.push(item);
            for (position, _) in layout.block(Block::CategoryCoefficients).filter(|(_, slope)| slope.first == item) {
                self.targets[position] = true;
            }
            return;
        }
        self.targets[layout.position(Target::single(Block::Intercepts, item))] = true;
        if family != ItemFamily::Rsm {
            self.targets[layout.thresholds(item)].fill(true);
        }
    }

    fn add_block(&mut self, block: Block, layout: &Layout) -> Result<()> {
        let (option, span) = (self.option, layout.span(block));
        if block == Block::ResidualVariances {
            let cause = "only continuous items have them, and the model has none";
            ensure!(!span.is_empty(), Model, "{option} names the items' variances, but {cause}");
        }
        if block == Block::ResidualCovariances && layout.span(Block::Associations).is_empty() {
            ensure!(!layout.shape.is_generalized(), Model, "{}", families::no_residual_covariances(layout.shape));
        }
        if block == Block::Thresholds {
            ensure!(!span.is_empty(), Model, "{option} names thresholds, but no item is ordinal");
            // On a rating scale, an item's location is a part of its thresholds.
            for (position, intercept) in layout.block(Block::Intercepts) {
                self.targets[position] |= layout.shape.family(intercept.first) == ItemFamily::Rsm;
            }
        }
        self.targets[span].fill(true);
        Ok(())
    }
}

/// Whether a statement such as `u1 | t1` is about nominal items. It then names all their probabilities.
fn is_of_nominal_items(statement: &Statement, source: &str, vocabulary: &Vocabulary) -> bool {
    let is_nominal = |variable| matches!(role(variable, vocabulary), Some(Role::Nominal(..)));
    let names_nominal_items =
        |term| vocabulary.lookup.run(term, source, true).is_ok_and(|run| run.variables().all(is_nominal));
    statement.operator == Operator::HasThresholds && statement.left.iter().all(names_nominal_items)
}

fn role<'a>(variable: Variable, vocabulary: &'a Vocabulary) -> Option<&'a Role> {
    match variable {
        Variable::Column(column) => Some(&vocabulary.roles[column]),
        Variable::Factor(_) => None,
    }
}

/// The nominal and ordinal items that an entry without an operator names.
fn categorical_items(
    option: &str,
    term: &Term,
    source: &str,
    vocabulary: &Vocabulary,
    layout: &Layout,
) -> Result<Vec<usize>> {
    let item = |role: &Role| match *role {
        Role::Nominal(item, _) | Role::Item(item) if item < layout.shape.categories.len() => Some(item),
        _ => None,
    };
    let run = vocabulary.lookup.run(term, source, true).ok();
    run.and_then(|run| run.variables().map(|variable| item(role(variable, vocabulary)?)).collect()).ok_or_else(|| {
        let (written, words) = (term.single().unwrap_or("this range"), BLOCK_WORDS.map(|(word, _)| word));
        let items = vocabulary.lookup.columns.names.iter().zip(&vocabulary.roles);
        let items = items.filter(|(_, role)| item(role).is_some()).map(|(&name, _)| name);
        Place { source, at: term.at }.mistake(format!(
            "{option} takes {}, categorical items or statements such as 'y3 ~ 1', but not {}{}",
            words.join(", "),
            shown(written),
            suggestion(written, words.into_iter().chain(items))
        ))
    })
}

pub fn lacking(option: &str, place: Place) -> Error {
    place.mistake(format!("{option} names a parameter that the model lacks: it must be added to the structure"))
}
