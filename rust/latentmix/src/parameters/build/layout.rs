//! Lists every parameter that the structure may give a component, and every place where the text mentions one.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::{ensure_size, families, rating_scales};
use crate::parameters::lookup::{Index, suggestion};
use crate::parameters::mentions::{TermCount, Vocabulary};
use crate::parameters::syntax::{Header, Modifier, Operator, Place, Section, shown};
use crate::parameters::target::Target;
use crate::parameters::{Block, ItemFamily, Mixture, Shape, Structure};
use crate::{Names, Result};

/// The components that a statement applies to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Everywhere,
    Class(usize),
    Group(usize),
}

impl Scope {
    pub fn covers(self, group: usize, class: usize) -> bool {
        self == Self::Everywhere || self == Self::Class(class) || self == Self::Group(group)
    }
}

/// One term's word on one parameter.
pub struct Mention<'a> {
    pub target: Target,
    pub modifiers: &'a [Modifier],
    /// Whether it stands right of `=~`.
    pub is_indicator: bool,
    /// Which of the structure's texts it stands in.
    pub text: usize,
    pub scope: Scope,
    pub place: Place<'a>,
}

impl Mention<'_> {
    /// Whether the two add to each other. Otherwise the later overrides the earlier.
    pub fn is_beside(&self, other: &Self) -> bool {
        self.text == other.text && self.scope == other.scope
    }
}

pub struct Layout<'a> {
    /// Sorted, each once.
    pub targets: Vec<Target>,
    /// In the order of the texts.
    pub mentions: Vec<Mention<'a>>,
    pub shape: &'a Shape,
    pub names: &'a Names,
    /// For each item, the first of those on its rating scale; itself if it is on none.
    rating_scales: Vec<usize>,
    pub factors: usize,
    /// Whether every pair of items covaries.
    pub covarying: bool,
    /// In a model with factors, the items that are predicted and are no factor's indicators. Their residuals covary.
    pub outcomes: Vec<usize>,
}

impl<'a> Layout<'a> {
    pub fn new(mixture: &'a Mixture, vocabulary: &Vocabulary, shape: &'a Shape, names: &'a Names) -> Result<Self> {
        let mentions = mentions(&mixture.structure, vocabulary, shape, names)?;
        refuse_columns_as_labels(&mentions, vocabulary)?;
        let (items, factors) = (shape.categories.len()..names.items.len(), shape.factors.len());

        let mut targets = Vec::with_capacity(mentions.len() + 2 * items.len() + factors * (factors + 3) / 2);
        targets.extend(mentions.iter().map(|mention| mention.target));
        targets.extend((0..shape.items()).flat_map(|item| item_targets(shape, item)));
        if mixture.covarying {
            ensure_size(shape, items.len().saturating_mul(items.len()) / 2)?;
            targets.extend(pairs(Block::ResidualCovariances, items.clone()));
        }
        let outcomes = if factors == 0 || shape.is_generalized() { Vec::new() } else { outcomes(&mentions) };
        ensure_size(shape, outcomes.len().saturating_mul(outcomes.len()) / 2)?;
        for (place, &first) in outcomes.iter().enumerate() {
            targets.extend(
                outcomes[..place].iter().map(|&second| Target::pair(Block::ResidualCovariances, first, second)),
            );
        }
        for block in [Block::FactorMeans, Block::FactorVariances] {
            targets.extend((0..factors).map(|factor| Target::single(block, factor)));
        }
        targets.extend(pairs(Block::FactorCovariances, 0..factors));
        targets.sort_unstable();
        targets.dedup();
        let rating_scales = rating_scales::first_items(&mentions, shape, names)?;
        Ok(Self { targets, mentions, shape, names, rating_scales, factors, covarying: mixture.covarying, outcomes })
    }

    /// Where the targets of one kind lie.
    pub fn span(&self, block: Block) -> Range<usize> {
        self.targets.partition_point(|own| own.block < block)..self.targets.partition_point(|own| own.block <= block)
    }

    /// The targets of one kind, each with its position.
    pub fn block(&self, block: Block) -> impl Iterator<Item = (usize, Target)> + Clone {
        self.span(block).map(|position| (position, self.targets[position]))
    }

    /// The position of a target that is known to be listed.
    pub fn position(&self, target: Target) -> usize {
        self.targets.partition_point(|own| *own < target)
    }

    /// The positions of an item's thresholds.
    pub fn thresholds(&self, item: usize) -> Range<usize> {
        let first = self.position(Target::single(Block::Thresholds, item));
        first..first + self.shape.thresholds(item)
    }

    /// The positions of the thresholds of the first item on an item's rating scale, or else of its own.
    pub fn scale_thresholds(&self, item: usize) -> Range<usize> {
        self.thresholds(self.rating_scales[item])
    }

    /// The position of the parameter that stands for this one. They differ only for a rating scale's thresholds.
    pub fn representative(&self, position: usize) -> usize {
        match self.targets[position] {
            Target { block: Block::Thresholds, first, second, .. } => self.scale_thresholds(first).start + second,
            _ => position,
        }
    }
}

/// The parameters that an item has without their being written. A nominal item's probabilities, or the log odds that
/// replace them, are not among the targets.
fn item_targets(shape: &Shape, item: usize) -> impl Iterator<Item = Target> + use<> {
    let blocks: &[Block] = match shape.family(item) {
        ItemFamily::Nominal => &[],
        ItemFamily::Normal => &[Block::Intercepts, Block::ResidualVariances],
        _ => &[Block::Intercepts],
    };
    let thresholds = (0..shape.thresholds(item)).map(move |number| Target::pair(Block::Thresholds, item, number));
    blocks.iter().map(move |&block| Target::single(block, item)).chain(thresholds)
}

fn pairs(block: Block, among: Range<usize>) -> impl Iterator<Item = Target> {
    among.clone().flat_map(move |first| (among.start..first).map(move |second| Target::pair(block, first, second)))
}

/// A label that is a column's name and ties nothing is a slip of `*` for `+`, which would drop that item in silence.
fn refuse_columns_as_labels(mentions: &[Mention], vocabulary: &Vocabulary) -> Result<()> {
    let mut uses: BTreeMap<&str, Vec<Place>> = BTreeMap::new();
    for mention in mentions {
        if let [Modifier::Label(label)] = mention.modifiers {
            uses.entry(label).or_default().push(mention.place);
        }
    }
    match uses.iter().find(|(label, places)| places.len() == 1 && vocabulary.lookup.columns.exact(label).is_some()) {
        Some((label, places)) => {
            Err(places[0].mistake(format!("the label {} is a column: write + for *, or choose another", shown(label))))
        }
        None => Ok(()),
    }
}

fn outcomes(mentions: &[Mention]) -> Vec<usize> {
    let items = |are_indicators: bool| -> BTreeSet<usize> {
        let own = mentions.iter().filter(|mention| mention.is_indicator == are_indicators);
        own.filter_map(|Mention { target, .. }| match target.block {
            Block::Loadings => Some(target.second),
            Block::ItemCoefficients => Some(target.first),
            _ => None,
        })
        .collect()
    };
    items(false).difference(&items(true)).copied().collect()
}

fn mentions<'a>(
    structure: &'a Structure,
    vocabulary: &Vocabulary,
    shape: &Shape,
    names: &Names,
) -> Result<Vec<Mention<'a>>> {
    let mut mentions = Vec::new();
    let mut count = TermCount::default();
    for (text, own) in structure.texts.iter().enumerate() {
        let source = own.source.as_str();
        for section in &own.sections {
            let scope = scope(section, source, shape, names)?;
            for statement in &section.statements {
                let is_indicator = statement.operator == Operator::MeasuredBy;
                vocabulary.expand(statement, source, &mut count, |target, term| {
                    let (modifiers, place) = (term.modifiers.as_slice(), Place { source, at: term.at });
                    if let Some(cause) = families::objection(target, shape, names) {
                        return Err(place.mistake(cause));
                    }
                    if modifiers.len() > 1 && modifiers.len() != shape.groups {
                        let (given, groups) = (modifiers.len(), shape.groups);
                        let cause =
                            format!("c() needs one entry for each group, which makes {groups}, but has {given}");
                        return Err(place.mistake(cause));
                    }
                    mentions.push(Mention { target, modifiers, is_indicator, text, scope, place });
                    Ok(())
                })?;
            }
        }
    }
    Ok(mentions)
}

fn scope(section: &Section, source: &str, shape: &Shape, names: &Names) -> Result<Scope> {
    let place = Place { source, at: section.at };
    match &section.header {
        None => Ok(Scope::Everywhere),
        Some(Header::Class(class)) if *class < shape.classes => Ok(Scope::Class(*class)),
        Some(Header::Class(class)) => Err(place.mistake(format!(
            "this block needs at least {} classes, but the model has {}",
            class + 1,
            shape.classes
        ))),
        Some(Header::Group(label)) => {
            let by_number = || label.parse::<usize>().ok()?.checked_sub(1).filter(|&group| group < shape.groups);
            let group = Index::of(&names.groups).find(label).or_else(by_number);
            group.map(Scope::Group).ok_or_else(|| {
                let nearest = suggestion(label, names.groups.iter().map(String::as_str));
                place.mistake(format!("there is no group {} among the data's {}{nearest}", shown(label), shape.groups))
            })
        }
    }
}
