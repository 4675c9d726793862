//! Refuses a table that does not suit the data, is too large, or is not identified.

use std::sync::Arc;

use crate::error::ensure;
use crate::families::NormalForm;
use crate::latent::{MAX_JOINT_ITEMS, StructuredForm};
use crate::models::factor_form::FactorForm;
use crate::models::{MAX_CLASSES, memory};
use crate::{
    Block, Data, Error, LoadingPattern, MAX_FACTOR_ITEMS, Matrix, Mixture, MixtureParameters, ParameterTable,
    Parameters, Responses, Result, Search, Shape, Spec, Structure,
};

/// The most parameters that a message names.
const NAMED: usize = 12;

pub(super) fn shape(shape: &Shape, data: &Data) -> Result<()> {
    let same_items = shape.categories == data.categories() && shape.continuous == data.scales.len();
    ensure!(same_items, Data, "the data's items and categories are not those of the model");
    ensure!(
        shape.groups == data.groups() && shape.covariates == data.covariate_scales.len(),
        Data,
        "the model has {} groups and {} covariates, and the data have {} and {}",
        shape.groups,
        shape.covariates,
        data.groups(),
        data.covariate_scales.len()
    );
    data.check_for(shape.classes, MAX_CLASSES)
}

pub(super) fn size(data: &Data, search: &Search, classes: usize, factors: usize, covarying: bool) -> Result<()> {
    let items = data.scales.len();
    ensure!(!covarying || items <= MAX_JOINT_ITEMS, Model, "at most {MAX_JOINT_ITEMS} items may covary within classes");
    ensure!(
        factors == 0 || items <= MAX_FACTOR_ITEMS,
        Model,
        "a factor model may have at most {MAX_FACTOR_ITEMS} items"
    );
    let of_items = items * (3 + factors) + if covarying { items * items / 2 } else { 0 };
    memory::check(
        data,
        search,
        classes.min(MAX_CLASSES) * data.groups(),
        data.categories().iter().sum::<usize>() + of_items,
    )
}

pub(super) fn table(table: &Arc<ParameterTable>, data: &Data, search: &Search) -> Result<()> {
    let own = table.shape();
    ensure!(!table.has(Block::Alpha), Model, "this is the table of a grade-of-membership model");
    shape(own, data)?;
    if own.is_generalized() {
        // Its rank is judged once there are estimates.
        return size(data, search, own.classes, own.factors.len(), false);
    }
    let in_factor_space = FactorForm::new(table, data);
    let is_closed = own.continuous == 0 || NormalForm::of_items(table, &data.scales).is_some();
    let needs_products = table.has(table.item_blocks()[2]) || !(is_closed || in_factor_space.is_some());
    size(data, search, own.classes, own.factors.len(), needs_products)?;
    if is_closed || in_factor_space.is_some_and(|form| form.is_plainly_identified()) {
        return Ok(());
    }

    let mut names: Vec<String> = Vec::new();
    for row in unidentified_rows(table, data)? {
        let name = table.rows()[row].0.statement(own, data.names());
        if !names.contains(&name) {
            names.push(name);
        }
    }
    let more = names
        .len()
        .checked_sub(NAMED)
        .filter(|&more| more > 0)
        .map_or(String::new(), |more| format!(" and {more} more"));
    names.truncate(NAMED);
    match names.as_slice() {
        [] => Ok(()),
        [only] => Err(Error::Model(format!("the model is not identified: the data cannot determine {only}; fix it"))),
        _ => Err(Error::Model(format!(
            "the model is not identified: other values of {}{more} would fit exactly as well; fix one, or add items",
            names.join(", ")
        ))),
    }
}

/// An outlier can make one item's unit so unlike the others' that rounding hides the rank. So a table that lacks rank
/// in the data's units is tried again with one unit for all items.
fn unidentified_rows(table: &ParameterTable, data: &Data) -> Result<Vec<usize>> {
    let rows = StructuredForm::new(table, data)?.unidentified_rows()?;
    if rows.is_empty() {
        return Ok(rows);
    }
    let unit = data.scales.iter().map(|scale| scale.spread).fold(f64::INFINITY, f64::min);
    let two_rows = |columns: usize, unit: f64| Matrix::from_fn(2, columns, |row, _| [-unit, unit][row]);
    let covariates = Some(data.covariate_scales.len()).filter(|&count| count > 0).map(|count| two_rows(count, 1.0));
    let alike = Data::new(Responses { covariates, ..Responses::continuous(two_rows(data.scales.len(), unit)) })?;
    let has_rank = StructuredForm::new(table, &alike)?.unidentified_rows().is_ok_and(|rows| rows.is_empty());
    Ok(if has_rank { Vec::new() } else { rows })
}

/// Refuses a start of another size than the table.
pub(super) fn start(start: &MixtureParameters, table: &ParameterTable) -> Result<()> {
    start.check()?;
    let sizes = |shape: &Shape| (shape.groups, shape.classes, shape.factors.len(), shape.continuous);
    let (given, wanted) = (start.shape(), table.shape());
    ensure!(
        sizes(given) == sizes(wanted) && given.categories == wanted.categories && given.families == wanted.families,
        Model,
        "a start must have the model's items, with {} groups, {} classes and {} factors",
        wanted.groups,
        wanted.classes,
        wanted.factors.len()
    );
    Ok(())
}

impl LoadingPattern {
    /// Whether this pattern, with two items or more on each factor, identifies a model of so many items in which the
    /// factors correlate and the residuals do not.
    pub fn is_identified(&self, items: usize) -> bool {
        let is_sound = |own: &Vec<usize>| own.len() > 1 && own.iter().all(|&item| item < items);
        if self.0.is_empty() || items > MAX_FACTOR_ITEMS || !self.0.iter().all(is_sound) {
            return false;
        }
        let statement = |(factor, own): (usize, &Vec<usize>)| {
            format!(
                "f{factor} =~ {}\n",
                own.iter().map(|item| format!("y{}", item + 1)).collect::<Vec<_>>().join(" + ")
            )
        };
        let by_rank = || {
            let structure = Structure::parse(&self.0.iter().enumerate().map(statement).collect::<String>())?;
            let any_rows = Data::new(Responses::continuous(Matrix::from_fn(2, items, |row, _| row as f64)))?;
            Mixture { structure, ..Mixture::new(1) }.check(&any_rows, &Search::default())
        };
        self.meets_two_indicator_rule(items) || by_rank().is_ok()
    }
}
