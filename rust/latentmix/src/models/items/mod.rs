//! Item types. Each gives its likelihood, weighted update, sampler and parameter count once, for every model.

mod categorical;
mod density;
mod form;
mod gaussian;
mod gaussian_form;
mod joint;
mod powers;
pub(crate) mod simplex;
mod starts;

pub use categorical::Categorical;
pub(crate) use density::{Densities, Independent, add_moments};
pub(crate) use form::ItemForm;
pub use gaussian::{Gaussian, Spread};
pub use gaussian_form::{Covariance, Sharing};
pub(crate) use gaussian_form::{Floors, GaussianForm, INERTIA, LEAST_DEVIATION, at_floor, lift, step_deviation};
pub(crate) use powers::{LARGEST_TERM, Powers};
use serde::{Deserialize, Serialize};

use crate::error::ensure;
use crate::numeric::random::Stream;
use crate::{Data, Matrix, Parameter, Responses, Result};

/// How each class or profile answers the items.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Items {
    /// The categorical items, which are numbered first.
    pub categorical: Categorical,
    /// The continuous items.
    pub continuous: Gaussian,
}

impl From<Categorical> for Items {
    fn from(categorical: Categorical) -> Self {
        Self { continuous: Gaussian::none(categorical.probabilities.rows()), categorical }
    }
}

impl From<Gaussian> for Items {
    fn from(continuous: Gaussian) -> Self {
        let probabilities = Matrix::zeros(continuous.means.rows(), 0);
        Self { categorical: Categorical { categories: Vec::new(), probabilities }, continuous }
    }
}

impl Items {
    pub(super) fn count(&self) -> usize {
        self.categorical.categories.len() + self.continuous.means.columns()
    }

    pub(super) fn check(&self, classes: usize) -> Result<()> {
        ensure!(self.count() > 0, Model, "the model has no items");
        self.categorical.check(classes)?;
        self.continuous.check(classes, "item")
    }

    /// The same items in the data's standard units, with no answer impossible.
    pub(crate) fn standardized(&self, data: &Data) -> Result<Self> {
        let same =
            self.categorical.categories == data.categories() && self.continuous.means.columns() == data.scales.len();
        ensure!(same, Data, "the data's items and categories are not those of the model");
        let probabilities = self.categorical.probabilities.map(|_, _, probability| probability.max(1e-14));
        let categorical = Categorical { categories: self.categorical.categories.clone(), probabilities };
        Ok(Self { categorical, continuous: self.continuous.rescaled(&data.scales) })
    }

    pub(super) fn in_original_units(self, data: &Data) -> Self {
        let scales: Vec<_> = data.scales.iter().map(|scale| scale.inverse()).collect();
        Self { continuous: self.continuous.rescaled(&scales), ..self }
    }

    pub(super) fn reordered(&self, order: &[usize]) -> Self {
        let probabilities = self.categorical.probabilities.pick_rows(order);
        Self {
            categorical: Categorical { categories: self.categorical.categories.clone(), probabilities },
            continuous: self.continuous.reordered(order),
        }
    }

    pub(super) fn list(&self, table: &mut Vec<Parameter>) {
        self.categorical.list(table);
        self.continuous.list(self.categorical.categories.len(), table);
    }

    /// Draws complete rows. `class_of` gives the class that answers an item of a row.
    pub(super) fn draw(
        &self,
        rows: usize,
        class_of: impl Fn(usize, &mut Stream) -> usize,
        stream: &mut Stream,
    ) -> Responses {
        let categories = self.categorical.categories.clone();
        let (mut codes, mut values) =
            (Vec::with_capacity(rows * categories.len()), Matrix::zeros(rows, self.continuous.means.columns()));
        let continuous = self.continuous.sampler();
        for row in 0..rows {
            self.categorical.draw(|stream| class_of(row, stream), &mut codes, stream);
            continuous.draw(|stream| class_of(row, stream), values.row_mut(row), stream);
        }
        Responses { categories, codes, values, ..Responses::default() }
    }
}
