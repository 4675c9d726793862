//! Fits any parameter table. Latent classes, profiles, factor models and growth models are all such tables.

mod apart;
mod check;
mod measurement;
mod model;
mod scored;

use std::sync::Arc;

pub(crate) use measurement::{Accuracy, Measurement};
pub(crate) use model::MixtureModel;

use super::degeneracy::has_twins;
use super::factor_form::FactorForm;
use super::generalized_form::GeneralizedForm;
use super::item_form::ItemForm;
use super::{Surface, identification};
use crate::error::ensure;
use crate::estimate::{Effort, Optimum, maximize};
use crate::numeric::falling_order;
use crate::{
    Block, Data, Error, Fit, FitIndices, FlagKind, Matrix, Mixture, MixtureParameters, ParameterTable, Parameters,
    Result, Search, Spec,
};

/// An item hardly belongs to its factors if they leave more than this share of its variance.
const STRAY: f64 = 0.9;
const INFINITE_LOG_ODDS: &str = "in some class an answer never occurs, or never with another answer or at some values \
    of a covariate, so some of the items' log odds are infinite";

/// Runs an expression on the model of a table. Normal items are fitted in factor space where that is possible, since it
/// is quicker.
macro_rules! with_model {
    ($table:expr, $data:expr, $model:pat => $body:expr) => {{
        let (table, data): (&Arc<ParameterTable>, _) = ($table, $data);
        if table.shape().is_generalized() {
            MixtureModel::new(table, data, GeneralizedForm::new(table, data)?).and_then(|$model| $body)
        } else if let Some(form) = FactorForm::new(table, data) {
            MixtureModel::new(table, data, form).and_then(|$model| $body)
        } else {
            MixtureModel::new(table, data, ItemForm::new(table, data)?).and_then(|$model| $body)
        }
    }};
}

impl Mixture {
    /// The parameter table that this describes for these data.
    ///
    /// # Errors
    /// [`Error::Model`] if the syntax names what the data lack, or contradicts itself.
    pub fn table(&self, data: &Data) -> Result<ParameterTable> {
        let limit = super::MAX_CLASSES;
        ensure!(
            (1..=limit).contains(&self.classes),
            Model,
            "the number of classes must be 1 to {limit}, not {}",
            self.classes
        );
        self.table_for(data.names(), data.categories())
    }
}

impl Spec for Mixture {
    type Parameters = MixtureParameters;

    fn check(&self, data: &Data, search: &Search) -> Result<()> {
        // The table of a model that is far too large would itself exhaust the memory.
        check::size(data, search, self.classes, 0, self.covarying)?;
        check::table(&Arc::new(self.table(data)?), data, search)
    }

    fn smaller(&self, _: &Data) -> Option<Self> {
        let fewest = self.structure.numbered_classes().unwrap_or(1);
        (self.classes > fewest).then(|| Self { classes: self.classes - 1, ..self.clone() })
    }

    fn estimate(
        &self,
        data: &Data,
        search: &Search,
        starts: &[MixtureParameters],
        smaller: Option<&MixtureParameters>,
    ) -> Result<Fit<MixtureParameters>> {
        with_model!(&Arc::new(self.table(data)?), data, model => estimate(model, search, starts, smaller))
    }

    fn surface<'a>(&self, data: &'a Data, parameters: &MixtureParameters) -> Result<Surface<'a>> {
        parameters.surface(data)
    }
}

/// A table can be fitted as it stands. It has no smaller model to start from.
impl Spec for ParameterTable {
    type Parameters = MixtureParameters;

    fn check(&self, data: &Data, search: &Search) -> Result<()> {
        check::table(&Arc::new(self.clone()), data, search)
    }

    fn estimate(
        &self,
        data: &Data,
        search: &Search,
        starts: &[MixtureParameters],
        _: Option<&MixtureParameters>,
    ) -> Result<Fit<MixtureParameters>> {
        with_model!(&Arc::new(self.clone()), data, model => estimate(model, search, starts, None))
    }

    fn surface<'a>(&self, data: &'a Data, parameters: &MixtureParameters) -> Result<Surface<'a>> {
        parameters.surface(data)
    }
}

impl MixtureParameters {
    /// The log-likelihood around these values, under their own table.
    pub(crate) fn surface<'a>(&self, data: &'a Data) -> Result<Surface<'a>> {
        check::shape(self.shape(), data)?;
        with_model!(&self.table, data, mut model => {
            model.measurement.prepare_for_inference();
            Ok(Surface { point: model.accept(self)?, model: Box::new(model) })
        })
    }

    /// The same, with directions × coordinates: how the point moves per unit added to each direction's rows. That is
    /// found from a move of about `step` in the coordinates.
    pub(crate) fn surface_with_moves<'a>(
        &self,
        data: &'a Data,
        directions: &[&Vec<usize>],
        step: f64,
    ) -> Result<(Surface<'a>, Matrix)> {
        check::shape(self.shape(), data)?;
        if self.shape().is_generalized() {
            self.with_moves(GeneralizedForm::new(&self.table, data)?, data, directions, step)
        } else {
            self.with_moves(ItemForm::new(&self.table, data)?, data, directions, step)
        }
    }

    fn with_moves<'a>(
        &self,
        mut measurement: impl Measurement<'a> + 'a,
        data: &'a Data,
        directions: &[&Vec<usize>],
        step: f64,
    ) -> Result<(Surface<'a>, Matrix)> {
        measurement.prepare_for_inference();
        let model = MixtureModel::new(&self.table, data, measurement)?;
        let point = model.accept(self)?;
        let per_unit = |rows: &[usize], length: f64| -> Result<Vec<f64>> {
            let mut moved = self.clone();
            rows.iter().for_each(|&row| moved.add_to_row(row, length));
            Ok(model.accept(&moved)?.iter().zip(&point).map(|(after, before)| (after - before) / length).collect())
        };
        let of_direction = |rows: &&Vec<usize>| {
            let rough = per_unit(rows, step * self.values[rows[0]].abs().max(1e-3))?;
            let largest = rough.iter().fold(0.0, |top: f64, change| top.max(change.abs()));
            if largest > 0.0 { per_unit(rows, step / largest) } else { Ok(rough) }
        };
        let moves = Matrix::try_from(directions.iter().map(of_direction).collect::<Result<Vec<_>>>()?)?;
        Ok((Surface { model: Box::new(model), point }, moves))
    }
}

fn estimate<'a, M: Measurement<'a>>(
    mut model: MixtureModel<'a, M>,
    search: &Search,
    starts: &[MixtureParameters],
    smaller: Option<&MixtureParameters>,
) -> Result<Fit<MixtureParameters>> {
    let (table, data) = (model.table.clone(), model.data);
    model.smaller = smaller.map(|smaller| model.measurement.values_of(&smaller.matched_to(&table))).transpose()?;
    let accept = |start: &MixtureParameters| {
        check::start(start, &table)?;
        model.accept(&start.matched_to(&table))
    };
    let mut optimum = best_optimum(&model, &starts.iter().map(accept).collect::<Result<Vec<_>>>()?, search)?;
    let accuracy = M::settle(&mut model, &mut optimum, search)?;

    let (mut point, mut found) = (optimum.point.clone(), model.report(&optimum.point));
    // A given start, as in a bootstrap, has already said which class is which.
    let may_be_mixed_up = table.shape().groups > 1 && starts.is_empty() && found.check().is_ok();
    if let Some(matched) = may_be_mixed_up.then(|| found.with_groups_matched(&data.scales)).flatten() {
        (point, found) = (model.accept(&matched)?, matched);
    }
    let shares = found.class_proportions();
    let order = if table.shape().numbered_classes { (0..shares.len()).collect() } else { falling_order(&shares) };
    let parameters = found.reordered(&order);
    parameters.check().map_err(|error| Error::Estimation(format!("the estimates are unusable: {error}")))?;

    let mut fit = Fit::new(parameters, table.n_parameters(), optimum, data);
    fit.loglik_error = accuracy.error;
    if !fit.collapsed {
        fit.flag(FlagKind::Inexact, accuracy.doubt);
        fit.flag(FlagKind::Boundary, model.measurement.vanished(&point[model.first()..]).message(table.shape(), data));
    }
    if model.is_latent() {
        judge_classes(&model, &point, &order, &mut fit);
    } else if table.has(Block::Loadings) && table.shape().is_normal() {
        fit.indices = FitIndices::new(&fit, &fit.parameters, || fit.parameters.surface(data), data, search)?;
    }
    fit.flag(FlagKind::Boundary, model.measurement.boundary(&point[model.first()..]));
    fit.flag(FlagKind::Boundary, model.separation(&point).message());
    if !model.unbounded_log_odds(&point).is_empty() {
        fit.flag(FlagKind::Boundary, Some(INFINITE_LOG_ODDS.to_owned()));
    }
    fit.flag(FlagKind::Underidentified, identification::of_mixture(&fit, data)?);
    Ok(fit)
}

fn best_optimum<'a, M: Measurement<'a>>(
    model: &MixtureModel<'a, M>,
    given: &[Vec<f64>],
    search: &Search,
) -> Result<Optimum> {
    let search = &search.rougher(M::ROUGHNESS);
    if model.is_latent() && given.is_empty() && model.table.has_separate_groups() {
        return apart::search_apart(model, search);
    }
    if model.is_latent() {
        return maximize(model, given, model.effort(), search);
    }
    if !model.table.has(Block::Loadings) {
        return maximize(model, given, Effort::SINGLE, &Search { starts: None, ..search.clone() });
    }
    let optimum = maximize(model, given, Effort::SINGLE, search)?;
    if search.starts.is_none() && is_doubtful(model, &optimum) {
        return maximize(model, given, Effort::between(12, 96), search);
    }
    Ok(optimum)
}

/// Whether a factor model without latent classes may well have a rival optimum: it is improper, or an item hardly
/// belongs to its factors.
fn is_doubtful<'a, M: Measurement<'a>>(model: &MixtureModel<'a, M>, optimum: &Optimum) -> bool {
    let (shape, vanished) = (model.table.shape(), model.measurement.vanished(&optimum.point[model.first()..]));
    if !optimum.converged || vanished.message(shape, model.data).is_some() {
        return true;
    }
    let components = model.report(&optimum.point).equations();
    let variances: Vec<Vec<f64>> = components.iter().map(|own| own.item_variances(&own.factor_covariances())).collect();
    model.table.block(Block::Loadings).iter().filter(|(_, slot)| slot.id().is_some()).any(|(key, _)| {
        let (component, item) = (shape.component(key), key.item.unwrap_or_default() - shape.first_in_equations());
        components[component].residual_variances[item] > STRAY * variances[component][item]
    })
}

/// Gives a fit its entropy, and flags what is wrong with its classes. They are reported in this `order`.
fn judge_classes<'a, M: Measurement<'a>>(
    model: &MixtureModel<'a, M>,
    point: &[f64],
    order: &[usize],
    fit: &mut Fit<MixtureParameters>,
) {
    let (groups, data) = (model.unpack(point), model.data);
    let uncertainty = model.totals(&groups, true).map(|stats| stats.iter().map(|stats| stats[1]).sum::<f64>());
    fit.entropy = uncertainty.map(|total| (1.0 - total / (data.n() * (order.len() as f64).ln())).clamp(0.0, 1.0));
    let answers = |values: &M::Values| {
        // The items' whole covariance matrices are large, and matter only where the classes are otherwise alike.
        let margins = model.measurement.implied(values, false);
        if has_twins(&margins) { model.measurement.implied(values, true) } else { margins }.reordered(order)
    };
    let shares = fit.parameters.class_proportions();
    fit.flag_classes(&groups.iter().map(answers).collect::<Vec<_>>(), &shares, data);
}
