//! Nominal items: a probability for each class and category.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{Family, GroupStats, Items};
use crate::data::cells;
use crate::error::ensure;
use crate::estimate::{Part, simplex};
use crate::numeric::random::{Stream, choose};
use crate::{Block, ItemFamily, Key, Matrix, ParameterTable, Result, Slot};

/// The parameters of categorical items.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Categorical {
    /// The number of categories of each item.
    pub categories: Vec<usize>,
    /// Classes × the categories of all items in turn.
    pub probabilities: Matrix,
}

impl Categorical {
    /// Binary items, from classes × items probabilities of the second category.
    pub fn binary(endorsement: &Matrix) -> Self {
        let probability = |class, cell: usize| {
            if cell % 2 == 1 { endorsement[(class, cell / 2)] } else { 1.0 - endorsement[(class, cell / 2)] }
        };
        Self {
            categories: vec![2; endorsement.columns()],
            probabilities: Matrix::from_fn(endorsement.rows(), 2 * endorsement.columns(), probability),
        }
    }

    pub(super) fn check(&self, classes: usize) -> Result<()> {
        ensure!(
            self.categories.iter().all(|count| (2..=255).contains(count)),
            Model,
            "an item needs 2 to 255 categories"
        );
        let shape = (classes, self.categories.iter().sum());
        ensure!(
            self.probabilities.shape() == shape,
            Model,
            "the item probabilities must be {} classes by {} categories",
            shape.0,
            shape.1
        );
        simplexes(&self.categories, classes)
            .try_for_each(|cells| simplex::check(&self.probabilities.values()[cells], "an item's probabilities"))
    }

    /// One group's nominal items, from the `values` of a table's rows. Those with log odds get even probabilities.
    pub(crate) fn of_rows(table: &ParameterTable, values: &[f64], group: usize) -> Self {
        let (categories, classes) = (table.shape().nominal_categories(), table.shape().classes);
        let own = &values[table.span(Block::ItemProbabilities)];
        let own = &own[group * own.len() / table.shape().groups..];
        let (width, all) = (categories.iter().sum(), with_log_linear_items(table, own, classes, |even| even));
        Self { categories, probabilities: Matrix::from_fn(classes, width, |class, cell| all[class * width + cell]) }
    }

    pub(super) fn draw(
        &self,
        mut class_of: impl FnMut(&mut Stream) -> usize,
        codes: &mut Vec<u8>,
        stream: &mut Stream,
    ) {
        for cells in cells(&self.categories) {
            let class = class_of(stream);
            codes.push(choose(&self.probabilities.row(class)[cells], stream) as u8);
        }
    }

    pub(super) fn list(&self, rows: &mut Vec<(Key, f64)>) {
        for class in 0..self.probabilities.rows() {
            for (item, cells) in cells(&self.categories).enumerate() {
                let key = Block::ItemProbabilities.in_class(class).of_item(item);
                let values = self.probabilities.row(class)[cells].iter().enumerate();
                rows.extend(values.map(|(category, &value)| (key.with(category), value)));
            }
        }
    }
}

/// Where each class's probabilities for each item lie, class after class.
pub(crate) fn simplexes(categories: &[usize], classes: usize) -> impl Iterator<Item = Range<usize>> + '_ {
    let width: usize = categories.iter().sum();
    (0..classes).flat_map(move |class| {
        cells(categories).map(move |cells| class * width + cells.start..class * width + cells.end)
    })
}

/// Something for every category of every nominal item in so many `components`. The `rows` have it for the items with
/// probabilities, and for the others it is a `filler` made from an even probability.
fn with_log_linear_items<T: Copy>(
    table: &ParameterTable,
    rows: &[T],
    components: usize,
    filler: fn(f64) -> T,
) -> Vec<T> {
    let (shape, log_linear, mut rows) = (table.shape(), table.log_linear_items(), rows.iter());
    let nominal = (0..shape.categories.len()).filter(|&item| shape.family(item) == ItemFamily::Nominal);
    let mut all = Vec::with_capacity(rows.len());
    for item in (0..components).flat_map(|_| nominal.clone()) {
        let count = shape.categories[item];
        if log_linear.binary_search(&item).is_ok() {
            all.resize(all.len() + count, filler((count as f64).recip()));
        } else {
            all.extend(rows.by_ref().take(count));
        }
    }
    all
}

/// The coordinates of nominal items: one simplex for each set of probabilities that the table leaves free.
pub(crate) struct NominalForm {
    categories: Vec<usize>,
    classes: usize,
    /// The simplexes' sizes, which repeat to the end of the coordinates.
    sizes: Vec<usize>,
    len: usize,
    /// Each row's slot, with its coordinate as its id. It is empty if the rows are the coordinates, as in plain LCA.
    slots: Vec<Slot>,
}

impl NominalForm {
    pub fn new(table: &ParameterTable) -> Self {
        let (categories, classes) = (table.shape().nominal_categories(), table.shape().classes);
        let rows = table.block(Block::ItemProbabilities);
        // Ids are numbered as they first occur, and probabilities share none with other kinds of parameter.
        let ids = || rows.iter().filter_map(|(_, slot)| slot.id());
        let first = ids().next().unwrap_or(0);
        let len = ids().max().map_or(0, |last| last + 1 - first);
        if len == rows.len() && table.shape().groups == 1 && !table.has(Block::CategoryIntercepts) {
            return Self { sizes: categories.clone(), categories, classes, len, slots: Vec::new() };
        }
        let from_zero =
            |&(_, slot): &(Key, Slot)| slot.id().map_or(slot, |id| Slot::Free(crate::ParameterId(id - first)));
        let slots: Vec<Slot> = rows.iter().map(from_zero).collect();
        let slots = with_log_linear_items(table, &slots, table.shape().components(), Slot::Fixed);
        let (mut sizes, mut next) = (Vec::new(), 0);
        for cells in simplexes(&categories, table.shape().components()) {
            if slots[cells.start].id() == Some(next) {
                sizes.push(cells.len());
                next += cells.len();
            }
        }
        Self { categories, classes, sizes, len, slots }
    }

    /// One group's rows' slots.
    fn slots_of(&self, group: usize) -> &[Slot] {
        &self.slots[group * self.stats()..][..self.stats()]
    }

    /// For each coordinate, the sum of the values of the rows that share it.
    fn pooled<'a>(&self, of_group: impl Fn(usize) -> &'a [f64]) -> Vec<f64> {
        let mut sums = vec![0.0; self.len];
        for group in 0..self.slots.len() / self.stats() {
            for (slot, value) in self.slots_of(group).iter().zip(of_group(group)) {
                if let Some(coordinate) = slot.id() {
                    sums[coordinate] += value;
                }
            }
        }
        sums
    }

    fn pack_probabilities<'a>(&self, of_group: impl Fn(usize) -> &'a [f64]) -> Vec<f64> {
        if self.slots.is_empty() {
            return simplex::pack(of_group(0)).collect();
        }
        let mut pooled = self.pooled(of_group);
        cells(&self.sizes).for_each(|cells| crate::numeric::vector::normalize(&mut pooled[cells]));
        simplex::pack(&pooled).collect()
    }

    /// Fills in one group's probabilities, class after class.
    fn fill(&self, group: usize, point: &[f64], probabilities: &mut [f64]) {
        if self.slots.is_empty() {
            return simplex::unpack(&self.sizes, point, probabilities);
        }
        let mut free = vec![0.0; self.len];
        simplex::unpack(&self.sizes, point, &mut free);
        for (probability, slot) in probabilities.iter_mut().zip(self.slots_of(group)) {
            *probability = match *slot {
                Slot::Free(id) => free[id.0],
                Slot::Fixed(value) => value.max(simplex::FLOOR),
            };
        }
    }
}

impl Family for NominalForm {
    fn len(&self) -> usize {
        self.len
    }

    /// Classes × categories: the expected counts.
    fn stats(&self) -> usize {
        self.classes * self.categories.iter().sum::<usize>()
    }

    fn unpack(&self, group: usize, point: &[f64], items: &mut Items) {
        let mut probabilities = Matrix::zeros(self.classes, self.categories.iter().sum());
        self.fill(group, point, probabilities.values_mut());
        items.categorical = Categorical { categories: self.categories.clone(), probabilities };
    }

    fn pack(&self, groups: &[&Items], _: Option<&[f64]>) -> Vec<f64> {
        self.pack_probabilities(|group| groups[group].categorical.probabilities.values())
    }

    fn read_rows(&self, table: &ParameterTable, values: &[f64]) -> Vec<f64> {
        let groups: Vec<_> =
            (0..table.shape().groups).map(|group| Categorical::of_rows(table, values, group)).collect();
        self.pack_probabilities(|group| groups[group].probabilities.values())
    }

    fn write_rows(&self, point: &[f64], table: &ParameterTable, values: &mut [f64]) {
        let rows = table.span(Block::ItemProbabilities);
        if self.slots.is_empty() {
            return self.fill(0, point, &mut values[rows]);
        }
        let mut free = vec![0.0; self.len];
        simplex::unpack(&self.sizes, point, &mut free);
        let first_id = table.rows()[rows.clone()].iter().find_map(|(_, slot)| slot.id()).unwrap_or(0);
        for row in rows {
            values[row] = match table.rows()[row].1 {
                Slot::Free(id) => free[id.0 - first_id],
                Slot::Fixed(value) => value.max(simplex::FLOOR),
            };
        }
    }

    fn step(&self, stats: GroupStats, part: Part) {
        if self.slots.is_empty() {
            simplex::step(&self.sizes, stats(0), part);
        } else {
            simplex::step(&self.sizes, &self.pooled(stats), part);
        }
    }

    fn escape(&self, point: &[f64], next: &dyn Fn() -> Vec<f64>) -> Option<Vec<f64>> {
        let mut lifted = point.iter().any(|&root| simplex::is_dormant(root)).then(|| point.to_vec())?;
        simplex::revive(&mut lifted, &next()).then_some(lifted)
    }

    fn free(&self, point: &[f64]) -> Vec<bool> {
        let repeats = self.len.checked_div(self.sizes.iter().sum()).unwrap_or(0);
        simplexes(&self.sizes, repeats).flat_map(|cells| simplex::free(&point[cells])).collect()
    }

    fn boundary(&self, point: &[f64]) -> Option<String> {
        let mut probabilities = vec![0.0; self.len];
        simplex::unpack(&self.sizes, point, &mut probabilities);
        let count = probabilities.iter().filter(|&&probability| probability < simplex::BOUNDARY).count();
        (count > 0).then(|| format!("{count} of the item probabilities {} zero", if count == 1 { "is" } else { "are" }))
    }
}
