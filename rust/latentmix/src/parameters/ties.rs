//! What a table's ties amount to: which parameters differ between classes, and which are shared as a whole.

use super::{Block, Key, ParameterTable, Shape, Slot};
use crate::numeric::Partition;

/// The kinds of parameter on which the continuous items' covariances depend.
const SPREAD: [Block; 9] = [
    Block::Variances,
    Block::Covariances,
    Block::Loadings,
    Block::FactorLoadings,
    Block::FactorRegressions,
    Block::ResidualVariances,
    Block::ResidualCovariances,
    Block::FactorVariances,
    Block::FactorCovariances,
];

/// Whether two keys name the same parameter, whatever their groups and classes.
pub(crate) fn same_place(a: &Key, b: &Key) -> bool {
    (a.block, a.item, a.factor, a.other, a.category) == (b.block, b.item, b.factor, b.other, b.category)
}

/// Whether any of these rows, whose ids are below `ids`, is tied to one of them in another group.
fn share_between_groups(rows: &[(Key, Slot)], ids: usize) -> bool {
    let mut first_groups = vec![None; ids];
    let mut free = rows.iter().filter_map(|(key, slot)| Some((key.group, slot.id()?)));
    free.any(|(group, id)| *first_groups[id].get_or_insert(group) != group)
}

impl ParameterTable {
    /// Whether there is any row of this kind.
    pub(crate) fn has(&self, block: Block) -> bool {
        !self.span(block).is_empty()
    }

    /// Whether the answers depend on covariates within a class.
    pub(crate) fn has_direct_effects(&self) -> bool {
        self.has_regressors() || self.has(Block::CategoryCoefficients)
    }

    /// Whether covariates have terms in the equations: whether they predict any factor, or any item that is not nominal.
    pub(crate) fn has_regressors(&self) -> bool {
        self.has(Block::ItemCoefficients) || self.has(Block::FactorCoefficients)
    }

    /// Whether any factor predicts another, or loads on it.
    pub(crate) fn has_paths(&self) -> bool {
        self.has(Block::FactorLoadings) || self.has(Block::FactorRegressions)
    }

    /// What this table calls the continuous items' means, variances and covariances.
    pub(crate) fn item_blocks(&self) -> [Block; 3] {
        if self.has(Block::Intercepts) || self.shape().is_generalized() {
            [Block::Intercepts, Block::ResidualVariances, Block::ResidualCovariances]
        } else {
            [Block::Means, Block::Variances, Block::Covariances]
        }
    }

    /// One component's rows of a kind.
    pub(crate) fn of_component(&self, block: Block, component: usize) -> &[(Key, Slot)] {
        let rows = self.block(block);
        let first = rows.partition_point(|(key, _)| self.shape().component(key) < component);
        &rows[first..rows.partition_point(|(key, _)| self.shape().component(key) <= component)]
    }

    /// Whether two components have the same rows of a kind, with the same slots.
    pub(crate) fn share(&self, block: Block, a: usize, b: usize) -> bool {
        let (a, b) = (self.of_component(block, a), self.of_component(block, b));
        a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same_place(&a.0, &b.0) && a.1 == b.1)
    }

    /// Whether any parameter of this kind differs between the classes of a group.
    pub(crate) fn differs_by_class(&self, block: Block) -> bool {
        let classes = self.shape().classes;
        (0..self.shape().components()).any(|own| own % classes > 0 && !self.share(block, own, own - 1))
    }

    /// Whether any parameter of this kind differs between groups.
    pub(crate) fn differs_by_group(&self, block: Block) -> bool {
        let classes = self.shape().classes;
        (classes..self.shape().components()).any(|own| !self.share(block, own, own - classes))
    }

    /// Whether two groups have any free parameter of this kind in common.
    pub(crate) fn groups_share_any(&self, block: Block) -> bool {
        share_between_groups(self.block(block), self.ids())
    }

    /// Whether there are several groups, and no two have any parameter in common.
    pub(crate) fn has_separate_groups(&self) -> bool {
        self.shape().groups > 1 && !share_between_groups(self.rows(), self.ids())
    }

    /// The table of one group by itself.
    pub(crate) fn of_group(&self, group: usize) -> Self {
        let own = self.rows().iter().filter(|(key, _)| key.group == group);
        let shape = Shape { groups: 1, ..self.shape().clone() };
        Self::from_sound_rows(shape, own.map(|&(key, slot)| (key.in_group(0), slot)).collect())
    }

    /// Whether the classes of each group have one covariance matrix of their continuous items.
    pub(crate) fn shares_spread(&self) -> bool {
        !SPREAD.iter().any(|&block| self.differs_by_class(block))
    }

    /// Whether the groups have the same covariance matrices.
    pub(crate) fn groups_share_spread(&self) -> bool {
        !SPREAD.iter().any(|&block| self.differs_by_group(block))
    }

    /// The free parameters of this kind that the last class does not share with the first.
    pub(crate) fn own_in_last_class(&self, block: Block) -> impl Iterator<Item = &Key> {
        let mut is_in_first = vec![false; self.ids()];
        self.of_component(block, 0).iter().filter_map(|(_, slot)| slot.id()).for_each(|id| is_in_first[id] = true);
        let last = self.of_component(block, self.shape().classes - 1).iter();
        last.filter(move |(_, slot)| slot.id().is_some_and(|id| !is_in_first[id])).map(|(key, _)| key)
    }

    /// Factors × components: the first of the components in which a factor has the same unit, because they share
    /// some parameter that depends on that unit.
    pub(crate) fn unit_sets(&self) -> Vec<Vec<usize>> {
        let shape = self.shape();
        let mut sets: Vec<Partition> = shape.factors.iter().map(|_| Partition::new(shape.components())).collect();
        let mut first_components = vec![None; self.ids()];
        for (key, slot) in self.rows() {
            let (Some(factor), Some(id)) = (key.factor, slot.id()) else { continue };
            let first = *first_components[id].get_or_insert(shape.component(key));
            let second_factor = key.other.filter(|_| key.block != Block::FactorCoefficients);
            std::iter::once(factor)
                .chain(second_factor)
                .for_each(|factor| sets[factor].join(first, shape.component(key)));
        }
        sets.into_iter().map(Partition::firsts).collect()
    }

    /// Whether every tie only holds one parameter equal across classes or groups, and none joins two parameters.
    pub(crate) fn ties_only_across_components(&self) -> bool {
        let mut first_keys: Vec<&Key> = Vec::with_capacity(self.ids());
        self.rows().iter().all(|(key, slot)| match slot.id() {
            // Ids are numbered as they first occur.
            Some(id) if id == first_keys.len() => {
                first_keys.push(key);
                true
            }
            Some(id) => same_place(first_keys[id], key),
            None => true,
        })
    }

    /// For each component, the number of its set, where the components of a set share all their parameters of these
    /// kinds and different sets share none. `None` if some are shared and some not, or if any is fixed.
    pub(crate) fn whole_sets(&self, blocks: &[Block]) -> Option<Vec<usize>> {
        let mut set_of_id = vec![None; self.ids()];
        let (mut sets, mut count) = (Vec::with_capacity(self.shape().components()), 0);
        for component in 0..self.shape().components() {
            let slots = || blocks.iter().flat_map(|&block| self.of_component(block, component)).map(|&(_, slot)| slot);
            let earlier = match slots().next() {
                Some(slot) => set_of_id[slot.id()?],
                None => None,
            };
            for slot in slots() {
                if std::mem::replace(&mut set_of_id[slot.id()?], earlier.or(Some(count))) != earlier {
                    return None;
                }
            }
            sets.push(earlier.unwrap_or(count));
            count += usize::from(earlier.is_none());
        }
        Some(sets)
    }
}
