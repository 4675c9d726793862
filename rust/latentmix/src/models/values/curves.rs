//! The items' answers and information along one factor.

use super::MixtureParameters;
use crate::error::ensure;
use crate::numeric::vector::inner;
use crate::{Matrix, Result};

/// What one component expects of the items at some values of a factor.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ItemCurves {
    /// For each categorical item: categories × points.
    pub probabilities: Vec<Matrix>,
    /// Items × points: the mean answers. An ordinal item's categories count from zero, and a nominal item has NaN.
    pub expected: Matrix,
    /// Items × points: Fisher's information about the factor. Unless residuals covary, its sum is the test's.
    pub information: Matrix,
}

impl MixtureParameters {
    /// The curves at these `values` of a factor, in its own unit, with the other factors and the covariates at their
    /// means. They are flat for an item that does not load on that factor itself.
    ///
    /// # Errors
    /// [`Error::Model`](crate::Error::Model) if there is no such component or factor, or a value is not finite.
    pub fn item_curves(&self, component: usize, factor: usize, values: &[f64]) -> Result<ItemCurves> {
        let shape = self.shape();
        ensure!(component < shape.components(), Model, "the model has {} classes in all", shape.components());
        ensure!(factor < shape.factors.len(), Model, "the model has {} factors", shape.factors.len());
        ensure!(values.iter().all(|value| value.is_finite()), Model, "the factor's values must be finite");
        let equations = self.equations().swap_remove(component);
        let intercepts = self.at_covariate_means(component, &equations.item_terms);
        let mut others = self.at_covariate_means(component, &equations.factor_means());
        others[factor] = 0.0;

        let empty = Matrix::zeros(shape.items(), values.len());
        let mut curves = ItemCurves { probabilities: Vec::new(), expected: empty.clone(), information: empty };
        for (item, answers) in self.answers(component, &equations).iter().enumerate() {
            let (at_zero, loading) = item.checked_sub(shape.first_in_equations()).map_or((0.0, 0.0), |row| {
                (intercepts[row] + inner(equations.loadings.row(row), &others), equations.loadings[(row, factor)])
            });
            let z: Vec<f64> = values.iter().map(|value| at_zero + loading * value).collect();
            if item < shape.categories.len() {
                curves.probabilities.push(answers.probabilities(&z));
            }
            curves.expected.row_mut(item).copy_from_slice(&answers.expected(&z));
            if loading != 0.0 {
                let about_z = answers.information(&z);
                curves
                    .information
                    .row_mut(item)
                    .iter_mut()
                    .zip(about_z)
                    .for_each(|(own, about_z)| *own = loading * loading * about_z);
            }
        }
        Ok(curves)
    }
}
