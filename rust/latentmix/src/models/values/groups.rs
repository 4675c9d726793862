//! The estimates of several groups: put together, and with their classes matched.

use std::sync::Arc;

use super::{MixtureParameters, Population};
use crate::data::Scale;
use crate::numeric::argmax;
use crate::numeric::vector::squared_distance;
use crate::{Key, Matrix, ParameterTable, best_assignment};

impl MixtureParameters {
    /// From the estimates of each group by itself, under that group's part of the `table`.
    pub(crate) fn of_groups(table: &Arc<ParameterTable>, groups: &[Self]) -> Self {
        let mut values: Vec<_> = groups.iter().map(|own| own.values.iter()).collect();
        let next = |(key, _): &(Key, _)| values[key.group].next().copied().unwrap_or_default();
        let (count, classes) = (groups.len(), table.shape().classes);
        let shares =
            Matrix::from_fn(count, classes, |group, class| groups[group].population.class_proportions[(0, class)]);
        Self {
            values: table.rows().iter().map(next).collect(),
            table: table.clone(),
            population: Population::new(vec![(count as f64).recip(); count], shares, table.shape().covariates),
        }
    }

    /// With each group's classes in the order in which they are most like those of the largest group, as far as the
    /// table leaves that order open. `None` if they are in that order already. `scales` are the continuous items'.
    pub(crate) fn with_groups_matched(&self, scales: &[Scale]) -> Option<Self> {
        let shape = self.shape();
        if shape.classes == 1 || shape.numbered_classes {
            return None;
        }
        let (profiles, largest) = (self.profiles(scales), argmax(self.population.group_proportions.iter().copied()));
        let profile = |group: usize, class: usize| &profiles[group * shape.classes + class];
        let mut matched: Option<Self> = None;
        for group in (0..shape.groups).filter(|&group| group != largest) {
            let likeness =
                |place: usize, class: usize| -squared_distance(profile(largest, place), profile(group, class));
            let order = best_assignment(&Matrix::from_fn(shape.classes, shape.classes, likeness));
            if !order.is_sorted() {
                matched = matched.as_ref().unwrap_or(self).with_classes_of_group(group, &order).or(matched);
            }
        }
        matched
    }

    /// For each component: every category's probability, and every other item's mean in its standard deviations.
    fn profiles(&self, scales: &[Scale]) -> Vec<Vec<f64>> {
        let (probabilities, means) = (self.category_probabilities(), self.item_moments().0);
        let of_component = |component: usize| {
            let categorical = probabilities.iter().flat_map(|item| item.row(component)).copied();
            categorical
                .chain(means.row(component).iter().zip(scales).map(|(mean, scale)| mean / scale.spread))
                .collect()
        };
        (0..self.shape().components()).map(of_component).collect()
    }

    /// With one group's class `order[k]` in place `k`; `None` if the table does not allow that.
    fn with_classes_of_group(&self, group: usize, order: &[usize]) -> Option<Self> {
        let (known, membership) = (self.by_key(), self.membership(group).reordered(order));
        let mut moved = self.clone();
        moved.population.class_proportions.row_mut(group).copy_from_slice(&membership.proportions);
        for (&(key, _), value) in
            self.table.rows().iter().zip(&mut moved.values).filter(|((key, _), _)| key.group == group)
        {
            *value = if super::conventions::is_of_membership(&key) {
                membership.value(&key)
            } else {
                *known.get(&Key { class: key.class.map(|place| order[place]), ..key })?
            };
        }
        Some(moved.conformed()).filter(Self::keeps_to_table)
    }
}
