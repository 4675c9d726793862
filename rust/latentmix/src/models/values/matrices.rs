//! Models that are written as matrices. They predict and generate through a table in which every row is free.

use std::sync::Arc;

use super::{MixtureParameters, Population};
use crate::{
    Block, Data, Error, FmmParameters, Items, Key, LcaParameters, Matrix, Membership, Parameter, ParameterId,
    ParameterTable, Parameters, Prediction, Result, Rows, Sample, Shape, Slot,
};

impl Shape {
    /// That of one group with these items and no factors.
    pub(crate) fn of_items(items: &Items) -> Self {
        let (classes, continuous) = items.continuous.means.shape();
        Self { groups: 1, classes, categories: items.categorical.categories.clone(), continuous, ..Self::default() }
    }
}

impl MixtureParameters {
    /// One group, with every listed parameter free.
    fn all_free(shape: Shape, membership: &Membership, mut rows: Vec<(Key, f64)>) -> Self {
        rows.sort_by_key(|(key, _)| (key.block, key.class));
        let shape = Shape { covariates: membership.logits.as_ref().map_or(0, |logits| logits.columns() - 1), ..shape };
        let shares = Matrix::from_fn(1, shape.classes, |_, class| membership.proportions[class]);
        let population = Population::new(vec![1.0], shares, shape.covariates);
        let slot = |(id, &(key, _)): (usize, &(Key, f64))| match key.block {
            Block::ClassProportions if shape.classes == 1 => (key, Slot::Fixed(1.0)),
            _ => (key, Slot::Free(ParameterId(id))),
        };
        let slots = rows.iter().enumerate().map(slot).collect();
        let table = Arc::new(ParameterTable::from_sound_rows(shape, slots));
        Self { table, values: rows.into_iter().map(|(_, value)| value).collect(), population }
    }
}

impl TryFrom<&LcaParameters> for MixtureParameters {
    type Error = Error;

    fn try_from(LcaParameters { membership, items }: &LcaParameters) -> Result<Self> {
        membership.check()?;
        items.check(membership.proportions.len())?;
        let mut rows = Vec::new();
        membership.list(&mut rows);
        items.list(&mut rows);
        Ok(Self::all_free(Shape::of_items(items), membership, rows))
    }
}

/// The factors are called f1, f2, ….
impl TryFrom<&FmmParameters> for MixtureParameters {
    type Error = Error;

    fn try_from(matrices: &FmmParameters) -> Result<Self> {
        matrices.check_matrices()?;
        let (classes, continuous) = matrices.intercepts.shape();
        let factors = (1..=matrices.factors.means.columns()).map(|number| format!("f{number}")).collect();
        let mut rows = Vec::new();
        matrices.list(&mut rows);
        Ok(Self::all_free(
            Shape { groups: 1, classes, continuous, factors, ..Shape::default() },
            &matrices.membership,
            rows,
        ))
    }
}

macro_rules! through_table {
    ($($matrices:ty),+) => {$(
        impl Parameters for $matrices {
            fn check(&self) -> Result<()> {
                MixtureParameters::try_from(self).map(drop)
            }

            fn class_proportions(&self) -> Vec<f64> {
                self.membership.proportions.clone()
            }

            fn reordered(&self, order: &[usize]) -> Self {
                self.picked(order)
            }

            fn table(&self) -> Vec<Parameter> {
                MixtureParameters::try_from(self).map(|parameters| parameters.table()).unwrap_or_default()
            }

            fn predict(&self, data: &Data) -> Result<Prediction> {
                MixtureParameters::try_from(self)?.predict(data)
            }

            fn sample(&self, rows: Rows, seed: u64) -> Result<Sample> {
                MixtureParameters::try_from(self)?.sample(rows, seed)
            }
        }
    )+};
}
through_table!(LcaParameters, FmmParameters);
