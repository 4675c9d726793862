//! Changes that leave the distribution of the answers as it is: the order of the classes, and the table that
//! holds the values.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{MixtureParameters, Population};
use crate::parameters::same_place;
use crate::{Block, Key, Matrix, ParameterId, ParameterTable, Shape, Slot, best_assignment};

pub(super) fn is_of_membership(key: &Key) -> bool {
    matches!(key.block, Block::ClassProportions | Block::ClassIntercepts | Block::ClassCoefficients)
}

fn is_near(a: f64, b: f64) -> bool {
    (a - b).abs() <= 1e-9 * a.abs().max(b.abs())
}

impl MixtureParameters {
    /// From rows in the table's own order.
    fn of_sorted_rows(shape: Shape, rows: Vec<(Key, Slot, f64)>, population: Population) -> Self {
        let (slots, values) = rows.into_iter().map(|(key, slot, value)| ((key, slot), value)).unzip();
        Self { table: Arc::new(ParameterTable::from_sound_rows(shape, slots)), values, population }
    }

    /// With class `order[k]` in place `k`. Its rows move with it. But where it is only a convention that the first
    /// class has the zero means, the zero shifts or the marker loadings, the new first class gets them.
    pub(super) fn with_classes(&self, order: &[usize]) -> Self {
        let shape = self.shape();
        if order.iter().copied().eq(0..shape.classes) {
            return self.clone();
        }
        let (mut rows, population) = self.membership_rows(order);
        let mut others =
            self.table.rows().iter().zip(&self.values).filter(|((key, _), _)| !is_of_membership(key)).peekable();
        while let Some(((first, _), _)) = others.peek() {
            let (block, group, mut by_class) = (first.block, first.group, vec![Vec::new(); shape.classes]);
            while let Some((&(key, slot), &value)) =
                others.next_if(|((key, _), _)| (key.block, key.group) == (block, group))
            {
                by_class[key.class.unwrap_or_default()].push((key, slot, value));
            }
            for (place, &class) in order.iter().enumerate() {
                rows.extend(
                    by_class[class].iter().map(|&(key, slot, value)| (Key { class: Some(place), ..key }, slot, value)),
                );
            }
        }

        let shape = Shape { classes: order.len(), ..shape.clone() };
        let mut moved = Self::of_sorted_rows(shape.clone(), rows.clone(), population.clone());
        let shifts = self.table.has(Block::Thresholds).then_some(Block::Intercepts);
        for block in [Block::FactorMeans, Block::Loadings].into_iter().chain(shifts) {
            let (before, span) = (self.table.block(block), moved.table.span(block));
            let mut wanted = rows.clone();
            let is_alike = span.len() == before.len()
                && rows[span.clone()].iter().zip(before).all(|(row, (key, _))| same_place(&row.0, key));
            if !is_alike || rows[span.clone()].iter().zip(before).all(|(row, (_, slot))| row.1.fixed() == slot.fixed())
            {
                continue;
            }
            wanted[span].iter_mut().zip(before).for_each(|(row, &(_, slot))| row.1 = slot);
            wanted.iter_mut().zip(&moved.values).for_each(|(row, &value)| row.2 = value);
            let candidate = Self::of_sorted_rows(shape.clone(), wanted.clone(), population.clone()).conformed();
            if candidate.keeps_to_table() {
                (rows, moved) = (wanted, candidate);
            }
        }
        moved
    }

    /// The rows of the classes' shares or log odds in a new order, with ids that no other row has.
    fn membership_rows(&self, order: &[usize]) -> (Vec<(Key, Slot, f64)>, Population) {
        let (mut listed, mut shares) = (Vec::new(), Matrix::zeros(self.shape().groups, order.len()));
        let predictors = self.table.of_component(Block::ClassCoefficients, 1);
        let has_row =
            |(key, _): &(Key, f64)| key.other.is_none() || predictors.iter().any(|(own, _)| own.other == key.other);
        for group in 0..self.shape().groups {
            let (membership, mut own) = (self.membership(group).reordered(order), Vec::new());
            membership.list(&mut own);
            listed.extend(own.into_iter().filter(has_row).map(|(key, value)| (key.in_group(group), value)));
            shares.row_mut(group).copy_from_slice(&membership.proportions);
        }
        listed.sort_by_key(|(key, _)| key.block);
        let slot = |id: usize| if order.len() == 1 { Slot::Fixed(1.0) } else { Slot::Free(ParameterId(id)) };
        let rows = (self.table.ids()..).zip(listed).map(|(id, (key, value))| (key, slot(id), value)).collect();
        (rows, Population { class_proportions: shares, ..self.population.clone() })
    }

    /// The mixture of all components, as if their groups were not known. It has no regression of the classes.
    #[must_use]
    pub fn groups_as_classes(&self) -> Self {
        let (shape, population) = (self.shape(), &self.population);
        if shape.groups == 1 {
            return self.clone();
        }
        let shares = population.class_proportions.map(|group, _, share| share * population.group_proportions[group]);
        let share_row =
            |(class, &share): (usize, &f64)| (Block::ClassProportions.in_class(class), Slot::Fixed(share), share);
        let mut rows: Vec<(Key, Slot, f64)> = shares.values().iter().enumerate().map(share_row).collect();
        for (&(key, slot), &value) in
            self.table.rows().iter().zip(&self.values).filter(|((key, _), _)| !is_of_membership(key))
        {
            rows.push((Key { group: 0, class: Some(shape.component(&key)), ..key }, slot, value));
        }

        let means = population.covariate_means.transpose().apply(&population.group_proportions);
        let mut covariances = Matrix::zeros(shape.covariates, shape.covariates);
        for (group, &share) in population.group_proportions.iter().enumerate() {
            let gap = |covariate: usize| population.covariate_means[(group, covariate)] - means[covariate];
            covariances
                .add_scaled(share, &population.covariate_covariances[group].map(|a, b, own| own + gap(a) * gap(b)));
        }
        let population = Population {
            group_proportions: vec![1.0],
            class_proportions: Matrix::from_fn(1, shape.components(), |_, component| shares.values()[component]),
            covariate_means: Matrix::from_fn(1, shape.covariates, |_, covariate| means[covariate]),
            covariate_covariances: vec![covariances],
        };
        Self::of_sorted_rows(Shape { groups: 1, classes: shape.components(), ..shape.clone() }, rows, population)
    }

    /// Whether every fixed row has its value, and tied rows are equal.
    pub(crate) fn keeps_to_table(&self) -> bool {
        let mut firsts = vec![None; self.table.ids()];
        self.table.rows().iter().zip(&self.values).all(|((_, slot), &value)| match *slot {
            Slot::Fixed(fixed) => is_near(fixed, value),
            Slot::Free(id) => is_near(*firsts[id.0].get_or_insert(value), value),
        })
    }

    /// With the classes in the order in which they best meet what another table fixes in its first classes.
    pub(crate) fn matched_to(&self, table: &ParameterTable) -> Self {
        let classes = self.shape().classes;
        let is_fixed =
            |(key, slot): &&(Key, Slot)| slot.fixed().is_some() && key.class < Some(classes) && !is_of_membership(key);
        let mut fixed = table.rows().iter().filter(is_fixed).peekable();
        if classes == 1 || fixed.peek().is_none() || table.shape().numbered_classes {
            return self.clone();
        }
        let values = self.by_key();
        let mut gains = Matrix::from_fn(classes, classes, |place, class| 0.01 * f64::from(place == class));
        for (key, slot) in fixed {
            for class in 0..classes {
                let is_met = values.get(&Key { class: Some(class), ..*key }).copied() == slot.fixed();
                gains[(key.class.unwrap_or_default(), class)] += f64::from(is_met);
            }
        }
        self.with_classes(&best_assignment(&gains))
    }

    pub(super) fn by_key(&self) -> FxHashMap<Key, f64> {
        self.table.rows().iter().map(|&(key, _)| key).zip(self.values.iter().copied()).collect()
    }

    /// These values in another table of the same shape. A row that has no value here is zero.
    pub(crate) fn in_table(&self, table: &Arc<ParameterTable>) -> Self {
        if self.table == *table {
            return self.clone();
        }
        let (mut known, own_blocks, wanted_blocks) = (self.by_key(), self.table.item_blocks(), table.item_blocks());
        known.extend(self.nominal_in_other_form());
        let value = |&(key, _): &(Key, Slot)| {
            let block =
                wanted_blocks.iter().position(|&block| block == key.block).map_or(key.block, |kind| own_blocks[kind]);
            known.get(&Key { block, ..key }).copied().unwrap_or_default()
        };
        Self {
            table: table.clone(),
            values: table.rows().iter().map(value).collect(),
            population: self.population.clone(),
        }
    }
}
