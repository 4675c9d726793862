//! What the pass reads of a model with ordinal items or counts, and where it writes its statistics.

use crate::{Data, ItemFamily, MISSING, Matrix, Shape};

/// One class in standard units. Item j depends on z = a + k′x + b′u, where u is standard normal.
#[derive(Clone, Debug)]
pub(crate) struct ReducedForm {
    /// Items × (a, k). An ordinal item's a is zero, since its thresholds have taken it in.
    pub terms: Matrix,
    /// Items × dimensions: b.
    pub loadings: Matrix,
    /// Items × the most thresholds that any has.
    pub thresholds: Matrix,
    /// The residual variances. Only those of normal items are read.
    pub variances: Vec<f64>,
    /// The categories of all nominal items in turn.
    pub probabilities: Vec<f64>,
}

/// How a class's ordinal items and counts depend on u, whatever the values of the parameters.
#[derive(Clone, Debug, Default)]
pub(crate) struct Dependence {
    /// The items that do not.
    pub flat: Vec<usize>,
    /// Sets of items whose b all lie along one direction.
    pub directed: Vec<Vec<usize>>,
}

/// The items, and the layout of one class's statistics.
///
/// Those are the class's size, and then for each item the derivatives of the log-likelihood by its own parameters
/// (its thresholds or its variance), by a and k, and by b. The counts of the nominal items' categories follow all
/// classes' statistics.
pub(crate) struct ItemLayout {
    pub families: Vec<ItemFamily>,
    /// Each item's number of thresholds.
    pub thresholds: Vec<usize>,
    /// The number of the first item that is stored as a value and not as a code.
    pub first_value: usize,
    /// For each categorical item, whether any row lacks its answer.
    pub has_gaps: Vec<bool>,
    /// The number of categories of all nominal items.
    pub nominal_cells: usize,
    own: usize,
    pub terms: usize,
    pub dimensions: usize,
}

impl ItemLayout {
    pub fn new(shape: &Shape, terms: usize, data: &Data) -> Self {
        let first_value = shape.categories.len();
        let thresholds: Vec<usize> = (0..shape.items()).map(|item| shape.thresholds(item)).collect();
        let has_gaps = |item: usize| (0..data.tiles()).any(|tile| data.codes(tile)[item].contains(&MISSING));
        Self {
            families: shape.families.clone(),
            own: thresholds.iter().copied().fold(1, usize::max),
            has_gaps: (0..first_value).map(has_gaps).collect(),
            nominal_cells: shape.nominal_categories().iter().sum(),
            dimensions: shape.factors.len(),
            thresholds,
            first_value,
            terms,
        }
    }

    /// The items of one family.
    pub fn of_family(&self, family: ItemFamily) -> impl Iterator<Item = usize> + '_ {
        (0..self.families.len()).filter(move |&item| self.families[item] == family)
    }

    /// The number of one class's statistics.
    pub fn per_class(&self) -> usize {
        self.own_stat(self.families.len())
    }

    /// Where the derivatives by an item's own parameters begin among its class's statistics.
    #[inline(always)]
    pub fn own_stat(&self, item: usize) -> usize {
        1 + item * (self.own + self.terms + self.dimensions)
    }

    /// Likewise those by a and k.
    #[inline(always)]
    pub fn term_stat(&self, item: usize) -> usize {
        self.own_stat(item) + self.own
    }

    /// Likewise those by b.
    #[inline(always)]
    pub fn loading_stat(&self, item: usize) -> usize {
        self.term_stat(item) + self.terms
    }

    /// An item's thresholds in a class.
    #[inline(always)]
    pub fn thresholds_of<'f>(&self, form: &'f ReducedForm, item: usize) -> &'f [f64] {
        &form.thresholds.row(item)[..self.thresholds[item]]
    }
}
