//! Whether the items, and which of them are answered together, can determine a model's parameters at all.
//!
//! They can if, at arbitrary values, the scores of the possible answers span every free direction. Counting cells is
//! not enough: three classes of four binary items have 14 parameters for 15 free cells, and a rank of 13. The rank is
//! computed only where no quick rule settles it.

use std::collections::BTreeMap;
use std::sync::Mutex;

use rand::RngExt;

use super::Surface;
use super::item_form::ItemForm;
use super::mixture::MixtureModel;
use super::scores::score_products;
use crate::numeric::lower;
use crate::numeric::random::{Purpose, Stream, normal, stream};
use crate::{
    Block, Control, Data, Fit, Gom, GomMethod, GomParameters, MISSING, MixtureParameters, Responses, Result, Spec,
};

/// The most parameters whose rank is computed.
const LARGEST: usize = 600;
/// The made-up rows for each parameter: enough that nearly every cell of a small table is among them.
const ROWS_PER_PARAMETER: usize = 12;
/// A direction is missing if the scores along it are below this share of the largest. Rounding leaves 1e-16.
const MISSING_DIRECTION: f64 = 1e-11;

/// A kind of model for categorical items, with its number of classes.
type Kind = (&'static str, usize);

/// The directions that a kind of model lacks on a whole table with these numbers of categories. A study asks the same
/// of every data set, and a small fit takes less time than its rank does.
static KNOWN: Mutex<BTreeMap<(Kind, Vec<usize>), usize>> = Mutex::new(BTreeMap::new());

/// Why these data cannot identify a mixture, if so. Its table has been checked for rows that answer every item.
pub(super) fn of_mixture(fit: &Fit<MixtureParameters>, data: &Data) -> Result<Option<String>> {
    let table = &fit.parameters.table;
    let (shape, covariances) = (table.shape(), table.block(table.item_blocks()[2]));
    if table.has(Block::CategoryIntercepts) && !fit.collapsed {
        return near_estimates(fit, data);
    }
    if shape.is_generalized() {
        let is_plain = fit.collapsed || (has_complete_answers(data) && table.is_plainly_identified());
        return if is_plain { Ok(None) } else { near_estimates(fit, data) };
    }
    if shape.continuous == 0 {
        return of_categorical(table, data);
    }
    if (shape.factors.is_empty() && covariances.is_empty()) || fit.collapsed {
        return Ok(None);
    }
    let Some(message) = never_together(data) else { return Ok(None) };
    if covariances.len() == shape.components() * shape.continuous * (shape.continuous - 1) / 2 {
        return Ok(Some(message));
    }
    near_estimates(fit, data)
}

/// Judges the rank at arbitrary values near the estimates.
fn near_estimates(fit: &Fit<MixtureParameters>, data: &Data) -> Result<Option<String>> {
    by_rank(data, fit.n_parameters, None, |rows, stream| {
        let Surface { model, mut point } = fit.parameters.surface(rows)?;
        // Away from the estimates, which may lie on a boundary, or so many logits out that a category is empty.
        if fit.parameters.shape().is_generalized() || fit.parameters.table.has(Block::CategoryIntercepts) {
            point.iter_mut().for_each(|value| *value = value.clamp(-2.0, 2.0));
        }
        let (before, mut length) = (point.clone(), 0.3);
        let moves: Vec<f64> = before.iter().map(|value| stream.random::<f64>().copysign(*value)).collect();
        for _ in 0..6 {
            point = before.iter().zip(&moves).map(|(value, change)| value + length * change).collect();
            length *= 0.3;
            if model.gradient(&point).iter().all(|slope| slope.is_finite()) {
                break;
            }
        }
        Ok(Surface { model, point })
    })
}

fn of_categorical(table: &std::sync::Arc<crate::ParameterTable>, data: &Data) -> Result<Option<String>> {
    let (classes, n_parameters) = (table.shape().classes, table.n_parameters());
    if classes == 1 || meets_kruskal(data, classes) {
        return Ok(None);
    }
    if let Some(message) = beyond_cells(data, n_parameters).filter(|_| !table.has(Block::ClassCoefficients)) {
        return Ok(Some(message));
    }
    let kind = (table.ids() == table.rows().len()).then_some(("classes", classes));
    by_rank(data, n_parameters, kind, |rows, stream| {
        let model = MixtureModel::new(table, rows, ItemForm::new(table, rows)?)?;
        let mut point: Vec<f64> = (0..model.first()).map(|_| stream.random_range(0.5..1.5)).collect();
        let groups: Vec<_> = (0..rows.groups()).map(|_| model.measurement.random_start(1.0, stream)).collect();
        point.extend(model.measurement.pack_items(&groups.iter().collect::<Vec<_>>(), None));
        Ok(Surface { model: Box::new(model), point })
    })
}

/// Why a grade-of-membership model is not identified, if it is not.
pub(super) fn of_grades(spec: &Gom, items: &ItemForm, n_parameters: usize) -> Result<Option<String>> {
    let data = items.data;
    // The grades' distribution takes about one item more to pin down than the classes' shares do.
    if spec.classes == 1 || !data.scales.is_empty() || meets_kruskal(data, spec.classes + 1) {
        return Ok(None);
    }
    if let Some(message) = beyond_cells(data, n_parameters) {
        return Ok(Some(message));
    }
    // With more profiles the likelihood is not exact, and neither would its rank be.
    if spec.classes > 5 || !spec.fixed.is_empty() {
        return Ok(None);
    }
    by_rank(data, n_parameters, Some(("grades", spec.classes)), |rows, stream| {
        let alpha = (0..spec.classes).map(|_| stream.random_range(0.1..0.3)).collect();
        let arbitrary = GomParameters { alpha, items: items.random_start(1.0, stream), method: GomMethod::Ml };
        Gom { method: GomMethod::Ml, ..spec.clone() }.surface(rows, &arbitrary)
    })
}

/// A message that names two continuous items which no row answers together, in some group.
pub(super) fn never_together(data: &Data) -> Option<String> {
    let (responses, items) = (data.responses(), data.scales.len());
    let in_group = |group: u8| {
        let rows = || data.used_rows().filter(|&(row, _, weight)| weight > 0.0 && responses.group(row) == group);
        if rows().next().is_none() || rows().any(|(row, ..)| responses.gaps(row) == 0) {
            return None;
        }
        let answers = |row: usize, item: usize| !responses.values[(row, item)].is_nan();
        lower(items).find(|&(a, b)| a != b && !rows().any(|(row, ..)| answers(row, a) && answers(row, b)))
    };
    let (a, b) = (0..data.groups() as u8).find_map(in_group)?;
    let name = |item: usize| data.item_name(data.categories().len() + item);
    Some(format!("no row answers both {} and {}, so their covariance is unknown", name(b), name(a)))
}

/// Kruskal's sufficient condition, for the row with the most answers: its items fall into three sets whose numbers of
/// cells, counted up to the number of classes, sum to twice that number and two.
fn meets_kruskal(data: &Data, classes: usize) -> bool {
    let responses = data.responses();
    let mut sets = [1; 3];
    for (&code, &count) in responses.codes(fullest_row(data)).iter().zip(data.categories()) {
        if code != MISSING {
            sets.sort_unstable();
            sets[0] = (sets[0] * count).min(classes);
        }
    }
    sets.iter().sum::<usize>() >= 2 * classes + 2
}

fn fullest_row(data: &Data) -> usize {
    let (responses, rows) = (data.responses(), || data.patterns.iter().copied());
    let items = responses.categories.len() + responses.values.columns();
    let complete = rows().find(|&row| responses.answers(row) == items);
    complete.or_else(|| rows().max_by_key(|&row| responses.answers(row))).unwrap_or_default()
}

/// A message if there are more parameters than the table of answers has free cells.
fn beyond_cells(data: &Data, n_parameters: usize) -> Option<String> {
    let cells = data.categories().iter().fold(1usize, |cells, &count| cells.saturating_mul(count));
    let free = (cells - 1).saturating_mul(data.groups());
    (n_parameters > free)
        .then(|| format!("its {n_parameters} parameters are more than the {free} free cells of the table of answers"))
}

/// A message if the scores of made-up rows fall short of full rank, on the surface that `at_arbitrary_values` gives.
fn by_rank(
    data: &Data,
    n_parameters: usize,
    kind: Option<Kind>,
    at_arbitrary_values: impl for<'a> FnOnce(&'a Data, &mut Stream) -> Result<Surface<'a>>,
) -> Result<Option<String>> {
    let is_whole_table = data.covariate_scales.is_empty() && has_complete_row(data);
    let key = kind.filter(|_| is_whole_table).map(|kind| (kind, data.categories().to_vec()));
    let missing = match key.as_ref().and_then(|key| KNOWN.lock().ok()?.get(key).copied()) {
        Some(missing) => missing,
        None => missing_directions(data, n_parameters, at_arbitrary_values)?,
    };
    if let (Some(key), Ok(mut known)) = (key, KNOWN.lock()) {
        known.insert(key, missing);
    }
    let rank = n_parameters - missing;
    Ok((missing > 0).then(|| format!("these items can determine only {rank} of its {n_parameters} parameters")))
}

fn missing_directions(
    data: &Data,
    n_parameters: usize,
    at_arbitrary_values: impl for<'a> FnOnce(&'a Data, &mut Stream) -> Result<Surface<'a>>,
) -> Result<usize> {
    if n_parameters > LARGEST {
        return Ok(0);
    }
    let stream = &mut stream(0, Purpose::Identification, 0);
    let rows = data.with_rows(made_up_rows(data, ROWS_PER_PARAMETER * n_parameters + 200, stream))?;
    // A rare item or group may be absent from the made-up rows, and then they show nothing.
    let surface = rows.check_for(1, 1).and_then(|()| at_arbitrary_values(&rows, stream));
    let Ok(surface) = surface else { return Ok(0) };
    let products = score_products(&[(&surface, &surface.free())], &rows, &Control::default())?;
    let values = products.eigenvalues().unwrap_or_default();
    let largest = values.last().copied().unwrap_or_default();
    Ok(values.iter().filter(|&&value| value < MISSING_DIRECTION * largest).count())
}

fn has_complete_row(data: &Data) -> bool {
    data.responses().groups.is_none() && has_complete_answers(data)
}

fn has_complete_answers(data: &Data) -> bool {
    data.parts().iter().all(|part| part.responses().answers(fullest_row(part)) == data.names().items.len())
}

/// Rows with the data's covariates, groups and gaps, and random answers. One complete row shows that none need gaps.
fn made_up_rows(data: &Data, count: usize, stream: &mut Stream) -> Responses {
    let (source, fill_gaps) = (data.responses(), has_complete_row(data));
    // In turn, so that every row of a small file is among them.
    let stride = data.patterns.len().div_ceil(count);
    let picked: Vec<usize> = data.patterns.iter().copied().step_by(stride).cycle().take(count).collect();
    let mut rows = Responses { weights: crate::Weights::Equal, ..source.pick(&picked) };
    for (code, &categories) in rows.codes.iter_mut().zip(source.categories.iter().cycle()) {
        if fill_gaps || *code != MISSING {
            *code = stream.random_range(0..categories as u8);
        }
    }
    // A column that may hold counts must go on doing so.
    let is_count = |value: f64| value.is_nan() || (value >= 0.0 && value.fract() == 0.0);
    let are_whole: Vec<bool> = (0..data.scales.len()).map(|item| source.values.column(item).all(is_count)).collect();
    for (value, (scale, is_whole)) in
        rows.values.values_mut().iter_mut().zip(data.scales.iter().zip(&are_whole).cycle())
    {
        if fill_gaps || !value.is_nan() {
            *value = scale.inverse().apply(normal(stream));
            if *is_whole {
                *value = value.abs().round();
            }
        }
    }
    rows
}
