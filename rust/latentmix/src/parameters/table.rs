//! The parameter table, which is the one description of a model.

use serde::{Deserialize, Serialize};

use super::{Block, ItemFamily, Key};

/// The number of a free parameter. One number in two rows makes them equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ParameterId(pub usize);

/// What stands in a row of the table.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Slot {
    /// This value, in the user's units.
    Fixed(f64),
    /// A value to estimate.
    Free(ParameterId),
}

impl Slot {
    /// The free parameter's number, if it is one.
    pub fn id(self) -> Option<usize> {
        match self {
            Self::Fixed(_) => None,
            Self::Free(ParameterId(id)) => Some(id),
        }
    }

    /// The fixed value, if it is one.
    pub fn fixed(self) -> Option<f64> {
        match self {
            Self::Fixed(value) => Some(value),
            Self::Free(_) => None,
        }
    }
}

/// How many there are of everything that a key counts.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Shape {
    /// The known groups; one where there are none.
    pub groups: usize,
    /// The latent classes in each group.
    pub classes: usize,
    /// The number of categories of each categorical item.
    pub categories: Vec<usize>,
    /// The continuous items, with the counts.
    pub continuous: usize,
    /// Each item's family, with the categorical items first. It is empty if all are nominal or normal.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub families: Vec<ItemFamily>,
    /// The data's covariates, whatever they predict.
    pub covariates: usize,
    /// The factors' names. A factor is absent from a class in which it has no rows.
    pub factors: Vec<String>,
    /// Whether the classes keep their numbers, as when each has its own structure. Otherwise they are sorted by size.
    pub numbered_classes: bool,
}

impl Shape {
    /// The number of components, each of which is one class of one group.
    pub fn components(&self) -> usize {
        self.groups * self.classes
    }

    /// The component that a key belongs to. Components are numbered group after group.
    pub fn component(&self, key: &Key) -> usize {
        key.group * self.classes + key.class.unwrap_or(0)
    }
}

/// Every parameter of a model, each fixed or free. A parameter that classes share has a row in each of them.
///
/// Rows are sorted by block, and then by group and class. A loading, coefficient or covariance with no row is zero,
/// and so is an ordinal item's intercept.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "super::edit::UncheckedTable")]
pub struct ParameterTable {
    shape: Shape,
    rows: Vec<(Key, Slot)>,
    /// The free parameters are numbered below this, in the order in which they first occur.
    ids: usize,
}

impl ParameterTable {
    /// A table from rows that are known to be sound. They are sorted, and their free parameters numbered anew.
    pub(crate) fn from_sound_rows(shape: Shape, mut rows: Vec<(Key, Slot)>) -> Self {
        rows.sort_by_key(|(key, _)| (key.block, key.group, key.class));
        let largest = rows.iter().filter_map(|(_, slot)| slot.id()).max();
        let mut numbers = vec![usize::MAX; largest.map_or(0, |largest| largest + 1)];
        let mut ids = 0;
        for (_, slot) in &mut rows {
            let Slot::Free(ParameterId(id)) = slot else { continue };
            if numbers[*id] == usize::MAX {
                numbers[*id] = ids;
                ids += 1;
            }
            *id = numbers[*id];
        }
        Self { shape, rows, ids }
    }

    /// How many there are of everything.
    pub fn shape(&self) -> &Shape {
        &self.shape
    }

    /// All the rows.
    pub fn rows(&self) -> &[(Key, Slot)] {
        &self.rows
    }

    /// The rows of one kind.
    pub fn block(&self, block: Block) -> &[(Key, Slot)] {
        &self.rows[self.span(block)]
    }

    /// Where the rows of one kind lie.
    pub(crate) fn span(&self, block: Block) -> std::ops::Range<usize> {
        self.rows.partition_point(|(key, _)| key.block < block)
            ..self.rows.partition_point(|(key, _)| key.block <= block)
    }

    /// The slot of one parameter, if it has a row.
    pub fn slot(&self, key: Key) -> Option<Slot> {
        self.block(key.block).iter().find(|(own, _)| *own == key).map(|&(_, slot)| slot)
    }

    /// The number of different ids.
    pub(crate) fn ids(&self) -> usize {
        self.ids
    }

    /// The number of free parameters. Probabilities that sum to one count one fewer than they are, and so do a rating
    /// scale's thresholds, which sum to zero.
    pub fn n_parameters(&self) -> usize {
        let first_classes = self.block(Block::ClassProportions).iter().filter(|(key, _)| key.class == Some(0));
        let first_categories = self.block(Block::ItemProbabilities).iter().filter(|(key, _)| key.other == Some(0));
        let is_rated = |key: &Key| key.item.is_some_and(|item| self.shape.family(item) == ItemFamily::Rsm);
        let first_thresholds =
            self.block(Block::Thresholds).iter().filter(|(key, _)| key.other == Some(0) && is_rated(key));
        let mut is_implied = vec![false; self.ids];
        for id in first_classes.chain(first_categories).chain(first_thresholds).filter_map(|(_, slot)| slot.id()) {
            is_implied[id] = true;
        }
        // A fixed α₀ is one constraint on all the free α.
        let fixed_sums = self.block(Block::Alpha0).iter().filter(|(_, slot)| slot.fixed().is_some()).count();
        is_implied.iter().filter(|&&implied| !implied).count().saturating_sub(fixed_sums)
    }
}
