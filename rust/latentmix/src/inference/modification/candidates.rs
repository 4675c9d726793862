//! The constraints of a table that could be lifted, as directions in a table that has no constraints at all.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Constraint;
use super::associations::{self, Pair};
use crate::numeric::lower;
use crate::parameters::same_place;
use crate::{Block, ItemFamily, Key, MixtureParameters, ParameterId, ParameterTable, Shape, Slot};

/// A smaller variance counts as none.
const NO_VARIANCE: f64 = 1e-10;

/// Rows of the unconstrained table that move together.
pub(super) type Direction = Vec<usize>;

/// One constraint, with the directions in which the model could move without it.
pub(super) struct Candidate {
    pub key: Key,
    pub constraint: Constraint,
    pub group: Option<usize>,
    pub class: Option<usize>,
    pub directions: Vec<Direction>,
}

pub(super) struct Unconstrained {
    /// The estimates, in a table in which every row is free and every parameter that could be added has a row.
    pub parameters: MixtureParameters,
    /// The model's own free parameters.
    pub free: Vec<Direction>,
    pub candidates: Vec<Candidate>,
}

/// The parameters that one component could have.
fn possible(table: &ParameterTable, component: usize) -> Vec<Key> {
    let shape = table.shape();
    let key = |block: Block| block.in_class(component % shape.classes).in_group(component / shape.classes);
    let items = || (0..shape.items()).filter(|&item| shape.family(item) != ItemFamily::Nominal);
    let factors: Vec<usize> =
        table.of_component(Block::FactorVariances, component).iter().filter_map(|(key, _)| key.factor).collect();
    let first = shape.categories.len();
    let pairs = lower(if shape.is_generalized() { 0 } else { shape.continuous }).filter(|(a, b)| a != b);
    let mut keys: Vec<Key> =
        pairs.map(|(a, b)| key(table.item_blocks()[2]).of_item(first + a).with(first + b)).collect();
    for (place, &factor) in factors.iter().enumerate() {
        keys.extend(items().map(|item| key(Block::Loadings).of_item(item).of_factor(factor)));
        let earlier = factors[..place].iter();
        keys.extend(
            earlier.map(|&other| key(Block::FactorCovariances).of_factor(factor.max(other)).with(factor.min(other))),
        );
    }
    let log_odds = table.of_component(Block::CategoryIntercepts, component);
    for covariate in 0..shape.covariates {
        keys.extend(log_odds.iter().map(|&(own, _)| Key { block: Block::CategoryCoefficients, ..own.with(covariate) }));
        keys.extend(items().map(|item| key(Block::ItemCoefficients).of_item(item).with(covariate)));
        keys.extend(factors.iter().map(|&factor| key(Block::FactorCoefficients).of_factor(factor).with(covariate)));
    }
    keys
}

impl Unconstrained {
    pub fn new(estimates: &MixtureParameters) -> Self {
        Self::with_added(estimates, |component| possible(estimates.slots(), component))
    }

    /// With the associations of some pairs of items, which have log odds, as its only candidates.
    pub fn with_associations(estimates: &MixtureParameters, pairs: &[Pair]) -> Self {
        let shape = estimates.shape();
        let of_component = |component: usize| {
            let keys = pairs.iter().flat_map(|&pair| associations::keys(&shape.categories, pair));
            keys.map(|key| Key { group: component / shape.classes, class: Some(component % shape.classes), ..key })
                .collect()
        };
        let mut model = Self::with_added(estimates, of_component);
        let is_added = |key: Key| {
            key.block == Block::Associations && key.item.zip(key.other).is_some_and(|pair| pairs.contains(&pair))
        };
        model.candidates.retain(|own| is_added(own.key));
        model
    }

    /// `added` gives the parameters that a component could have.
    fn with_added(estimates: &MixtureParameters, added: impl Fn(usize) -> Vec<Key>) -> Self {
        let table = estimates.slots();
        let mut slots: FxHashMap<Key, Slot> = table.rows().iter().copied().collect();
        for key in (0..table.shape().components()).flat_map(added) {
            slots.entry(key).or_insert(Slot::Fixed(0.0));
        }
        let mut rows: Vec<(Key, Slot)> = slots.into_iter().collect();
        rows.sort_by_key(|&(key, _)| key);
        let own = |(row, &(key, slot)): (usize, &(Key, Slot))| match key.block {
            Block::ClassProportions if table.shape().classes == 1 => (key, slot),
            _ if stays_zero(estimates, key) => (key, Slot::Fixed(0.0)),
            _ => (key, Slot::Free(ParameterId(row))),
        };
        let freed = ParameterTable::from_sound_rows(
            without_rating_scales(table.shape()),
            rows.iter().enumerate().map(own).collect(),
        );

        let mut free = vec![Direction::new(); table.ids()];
        for (row, id) in rows.iter().enumerate().filter_map(|(row, (_, slot))| Some((row, slot.id()?))) {
            free[id].push(row);
        }
        let mut candidates = fixed(table, &rows);
        candidates.extend(equalities(&rows, &free));
        candidates.retain(|own| !own.directions.iter().flatten().any(|&row| stays_zero(estimates, rows[row].0)));
        // A rating scale's thresholds cannot be set apart one by one.
        let is_rated = |key: Key| key.item.is_some_and(|item| table.shape().family(item) == ItemFamily::Rsm);
        candidates.retain(|own| own.key.block != Block::Thresholds || !is_rated(own.key));
        Self { parameters: estimates.in_table(&Arc::new(freed)), free, candidates }
    }
}

/// Whether this is a variance or covariance of a factor that has no variance, in a model whose likelihood is an
/// integral. The integral then has no dimension for that factor, and so gives no score.
fn stays_zero(estimates: &MixtureParameters, key: Key) -> bool {
    let is_constant = |factor: usize| {
        let variance = Key { block: Block::FactorVariances, other: None, ..key.of_factor(factor) };
        estimates.value(variance).is_some_and(|variance| variance < NO_VARIANCE)
    };
    let is_of_spread = matches!(key.block, Block::FactorVariances | Block::FactorCovariances);
    estimates.shape().is_generalized() && is_of_spread && key.factor.into_iter().chain(key.other).any(is_constant)
}

/// With the rating scale model as the partial credit model, which is the same but for its constraints.
fn without_rating_scales(shape: &Shape) -> Shape {
    let freed = |&family: &ItemFamily| if family == ItemFamily::Rsm { ItemFamily::Pcm } else { family };
    Shape { families: shape.families.iter().map(freed).collect(), ..shape.clone() }
}

/// Each fixed parameter, freed as a statement would free it: in each group apart, and for all classes together unless
/// they have structures of their own. A factor's mean is freed in each class apart, and a nominal item's log odds in
/// all groups together where they share its probabilities.
fn fixed(table: &ParameterTable, rows: &[(Key, Slot)]) -> Vec<Candidate> {
    let mut places: BTreeMap<Key, Direction> = BTreeMap::new();
    let shares_log_odds = table.groups_share_any(Block::CategoryIntercepts);
    let is_for_all_groups = |key: &Key| shares_log_odds && key.category.is_some();
    for (row, (key, slot)) in rows.iter().enumerate() {
        if slot.fixed().is_some() && key.block > Block::ItemProbabilities {
            let is_own = table.shape().numbered_classes || key.block == Block::FactorMeans;
            let group = if is_for_all_groups(key) { 0 } else { key.group };
            places.entry(Key { group, class: key.class.filter(|_| is_own), ..*key }).or_default().push(row);
        }
    }
    let candidate = |(key, direction): (Key, Direction)| Candidate {
        key: rows[direction[0]].0,
        constraint: Constraint::Fixed,
        group: Some(key.group).filter(|_| table.shape().groups > 1 && !is_for_all_groups(&key)),
        class: key.class.filter(|_| table.shape().classes > 1),
        directions: vec![direction],
    };
    places.into_iter().map(candidate).collect()
}

/// Each free parameter that has several rows: set apart by class, by group, and from the others that bear its label.
/// The categories of an item are set apart together.
fn equalities(rows: &[(Key, Slot)], free: &[Direction]) -> Vec<Candidate> {
    let mut candidates: Vec<Candidate> = Vec::new();
    for tied in free.iter().filter(|tied| tied.len() > 1) {
        let key = rows[tied[0]].0;
        let apart_by = |part: &dyn Fn(&Key) -> Option<usize>| {
            let mut parts: BTreeMap<Option<usize>, Direction> = BTreeMap::new();
            tied.iter().for_each(|&row| parts.entry(part(&rows[row].0)).or_default().push(row));
            parts.into_values().skip(1).collect::<Vec<_>>()
        };
        let (group, class) = (Some(key.group), key.class);
        let only_group = group.filter(|_| {
            tied.iter().all(|&row| rows[row].0.group == key.group) && rows.iter().any(|(other, _)| other.group > 0)
        });
        let only_class = class.filter(|_| {
            tied.iter().all(|&row| rows[row].0.class == key.class)
                && rows.iter().any(|(other, _)| other.class > Some(0))
        });
        for (constraint, directions) in [
            (Constraint::EqualInClasses, apart_by(&|key| key.class)),
            (Constraint::EqualInGroups, apart_by(&|key| Some(key.group))),
        ] {
            let is_same_item = |last: &&mut Candidate| {
                key.block == Block::ItemProbabilities
                    && last.constraint == constraint
                    && Key { other: key.other, ..last.key } == key
            };
            match candidates.iter_mut().rev().take(2).find(is_same_item) {
                Some(last) => last.directions.extend(directions),
                None if directions.is_empty() => {}
                None => {
                    candidates.push(Candidate { key, constraint, group: only_group, class: only_class, directions })
                }
            }
        }

        let mut places: Vec<Direction> = Vec::new();
        for &row in tied {
            match places.iter_mut().find(|place| same_place(&rows[place[0]].0, &rows[row].0)) {
                Some(place) => place.push(row),
                None => places.push(vec![row]),
            }
        }
        // Two parameters with one label are one constraint.
        for direction in places.iter().skip(usize::from(places.len() <= 2)) {
            let (key, directions) = (rows[direction[0]].0, vec![direction.clone()]);
            candidates.push(Candidate {
                key,
                constraint: Constraint::Label,
                group: only_group,
                class: only_class,
                directions,
            });
        }
    }
    candidates
}
