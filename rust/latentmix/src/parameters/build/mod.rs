//! Turns a [`Mixture`] into its parameter table.
//!
//! The structure's parameters are listed once, in a layout. A template says what the text and lavaan's defaults make
//! of each in one component, and a grid holds a template for every component. The rules that compare classes and
//! groups then work on the grid.

mod differences;
mod discrete;
mod families;
mod grid;
mod labels;
mod layout;
mod named;
mod rating_scales;
mod scales;
mod shifts;
mod template;
mod zero_variances;

use self::differences::Differences;
use self::grid::Grid;
use self::layout::Layout;
use super::mentions::Vocabulary;
use super::validate::check_order;
use super::{Mixture, ParameterTable, Shape};
use crate::error::ensure;
use crate::{Names, Result};

/// The most rows that a specification may ask for.
const MAX_ROWS: usize = 20_000_000;

pub(super) fn table(mixture: &Mixture, names: &Names, categories: &[usize]) -> Result<ParameterTable> {
    ensure!(mixture.classes > 0, Model, "a model needs at least one class");
    ensure!(names.items.len() >= categories.len().max(1), Model, "a model needs items, each with a name");
    let uses_names =
        !(mixture.structure.is_empty() && mixture.vary.entries.is_empty() && mixture.partial.entries.is_empty());
    let mut shape = Shape {
        groups: names.groups.len().max(1),
        classes: mixture.classes,
        categories: categories.to_vec(),
        continuous: names.items.len() - categories.len(),
        families: mixture.kinds.families(names, categories.len())?,
        covariates: names.covariates.len(),
        factors: Vec::new(),
        numbered_classes: mixture.structure.numbered_classes().is_some(),
    };
    let vocabulary =
        if uses_names { Vocabulary::new(&mixture.structure, names, &shape)? } else { Vocabulary::default() };
    shape.factors = vocabulary.lookup.factors.names.iter().map(|&name| name.to_owned()).collect();
    ensure!(!(mixture.covarying && shape.is_generalized()), Model, "{}", families::no_residual_covariances(&shape));
    let layout = Layout::new(mixture, &vocabulary, &shape, names)?;
    let predictors = discrete::class_predictors(mixture, &layout, names)?;
    let rows_each = 1 + predictors.len() + shape.nominal_categories().iter().sum::<usize>() + layout.targets.len();
    ensure_size(&shape, rows_each.max(layout.mentions.len()))?;
    let differences = Differences::new(mixture, &vocabulary, &layout)?;

    let mut grid = Grid::new(&layout, &shape)?;
    differences.refuse_fixed(&grid)?;
    rating_scales::reset_thresholds(&mut grid);
    labels::refuse_mixed_kinds(&grid)?;
    labels::number_parameters(&mut grid, &differences);
    scales::settle_markers(&mut grid, &differences);
    shifts::settle(&mut grid);
    scales::settle_factor_means(&mut grid, &differences);
    labels::spread_fixed_values(&mut grid)?;
    zero_variances::drop_covariances(&mut grid)?;
    zero_variances::fix_loadings_of_constants(&mut grid);
    differences.refuse_absent(&grid)?;
    shifts::drop_zeros(&mut grid);

    let mut rows = Vec::with_capacity(shape.components() * rows_each);
    discrete::push_membership(&mut rows, &shape, &predictors);
    discrete::push_nominal(&mut rows, &layout, |item| differences.probabilities_differ_by_group(item));
    grid.push_rows(&mut rows);
    let table = ParameterTable::from_sound_rows(shape, rows);
    check_order(&table, names)?;
    table.check_associated_sets(names)?;
    Ok(table)
}

/// Refuses a table that would be too large, before there is memory to find for it.
fn ensure_size(shape: &Shape, rows_each: usize) -> Result<()> {
    let rows = shape.groups.saturating_mul(shape.classes).saturating_mul(rows_each);
    ensure!(rows <= MAX_ROWS, Model, "the model has more than {MAX_ROWS} parameters over all its classes and groups");
    Ok(())
}
