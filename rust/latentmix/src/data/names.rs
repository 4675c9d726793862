//! What the columns are called, for a model's syntax and for messages.

use serde::{Deserialize, Serialize};

/// The names of a table's variables. Where a list is empty, items are y1, y2, …, covariates are x1, x2, … and groups
/// are 1, 2, ….
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Names {
    /// The items, with the categorical ones first.
    pub items: Vec<String>,
    /// For each column of covariates, its variable. The indicator columns of a categorical covariate all have its name.
    pub covariates: Vec<String>,
    /// The known groups' labels.
    pub groups: Vec<String>,
    /// The source's columns in their own order, which a range such as `y1:y5` follows. By default they are the
    /// items and then the covariates.
    pub columns: Vec<String>,
}

impl Names {
    /// With the default for each empty list.
    pub(crate) fn completed(mut self, items: usize, covariates: usize, groups: usize) -> Self {
        for (names, prefix, count) in
            [(&mut self.items, "y", items), (&mut self.covariates, "x", covariates), (&mut self.groups, "", groups)]
        {
            if names.is_empty() {
                *names = (1..=count).map(|number| format!("{prefix}{number}")).collect();
            }
        }
        if self.columns.is_empty() {
            self.columns = [self.items.as_slice(), &self.covariates].concat();
            self.columns.dedup();
        }
        self
    }
}
