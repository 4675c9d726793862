//! Fitting, prediction and generation.

use latentmix::{Error, Fit, Parameters as _, Rows, Spec, fit_all};
use numpy::{IntoPyArray, PyArrayMethods, PyReadonlyArray2};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use serde::Serialize;

use crate::any::{AnyParameters, AnySpec};
use crate::convert::{Dict, Object, Plain, array, exception, matrix, plain};
use crate::data::Data;
use crate::parameters::Parameters;
use crate::run::Job;

/// The information criteria of a fit.
#[derive(Serialize)]
struct Criteria {
    aic: f64,
    bic: f64,
    sabic: f64,
    caic: f64,
    awe: f64,
    icl: Option<f64>,
    elbo_bic: Option<f64>,
}

impl Criteria {
    fn of(fit: &Fit<AnyParameters>) -> Self {
        let (icl, elbo_bic) = (fit.icl(), fit.elbo_bic());
        Self { aic: fit.aic(), bic: fit.bic(), sabic: fit.sabic(), caic: fit.caic(), awe: fit.awe(), icl, elbo_bic }
    }
}

/// A fit without its parameters, and with what is derived from it.
#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    fit: Fit<()>,
    class_proportions: Vec<f64>,
    #[serde(flatten)]
    criteria: Criteria,
    /// Under a design effect above 1, the criteria to select by.
    design_adjusted: Option<Criteria>,
}

fn record(py: Python<'_>, fit: Fit<AnyParameters>) -> Object<'_> {
    let is_weighted = fit.design_effect > 1.0 + 1e-9;
    let design_adjusted = is_weighted.then(|| Criteria::of(&fit.clone().design_adjusted()));
    let (criteria, class_proportions) = (Criteria::of(&fit), fit.parameters.class_proportions());
    let mut parameters = None;
    let fit = fit.map(|own| parameters = Some(Parameters::from(own)));
    let record = plain(py, &Report { fit, class_proportions, criteria, design_adjusted })?;
    record.set_item("parameters", parameters)?;
    Ok(record)
}

/// Each model's fit from its given starts, or the exception that stopped it. If any is refused, none is fitted.
#[pyfunction]
pub fn fit<'py>(
    py: Python<'py>,
    models: Vec<(Plain<AnySpec>, Vec<Parameters>)>,
    data: Data,
    job: Job,
) -> PyResult<Vec<Bound<'py, PyAny>>> {
    let owned = |starts: Vec<Parameters>| starts.iter().map(|start| (*start.0).clone()).collect::<Vec<_>>();
    let (specs, starts): (Vec<_>, Vec<_>) = models.into_iter().map(|(spec, starts)| (spec.0, owned(starts))).unzip();
    let fits: Vec<_> = job.run(py, move |search| {
        // A lone model is checked as it is fitted.
        let checks: Vec<_> = specs.iter().filter(|_| specs.len() > 1).map(|spec| spec.check(&data.0, search)).collect();
        Ok(if checks.iter().any(Result::is_err) {
            checks.into_iter().map(|check| check.and(Err(Error::Cancelled))).collect()
        } else if starts.iter().all(Vec::is_empty) {
            fit_all(&specs, &data.0, search)
        } else {
            specs.iter().zip(&starts).map(|(spec, starts)| spec.fit_from(&data.0, search, starts)).collect()
        })
    })?;
    let convert = |fit: latentmix::Result<Fit<AnyParameters>>| match fit {
        Ok(fit) => record(py, fit),
        Err(error) => Ok(exception(error).into_pyobject(py)?.into_any()),
    };
    fits.into_iter().map(convert).collect()
}

#[pyfunction]
pub fn predict<'py>(py: Python<'py>, parameters: Parameters, data: Data, job: Job) -> Dict<'py> {
    let (prediction, result) = (job.run(py, move |_| parameters.0.predict(&data.0))?, PyDict::new(py));
    result.set_item("posterior", array(py, prediction.posterior)?)?;
    result.set_item("factor_scores", array(py, prediction.factor_scores)?)?;
    result.set_item("factor_score_errors", array(py, prediction.factor_score_errors)?)?;
    result.set_item("loglik", prediction.loglik.into_pyarray(py))?;
    Ok(result)
}

#[pyfunction]
pub fn sample<'py>(py: Python<'py>, parameters: Parameters, rows: usize, quota: bool, job: Job) -> Dict<'py> {
    let sample = job.run(py, move |search| {
        parameters.0.sample(if quota { Rows::Quota(rows) } else { Rows::Random(rows) }, search.seed)
    })?;
    let (responses, result) = (sample.responses, PyDict::new(py));
    result.set_item("codes", responses.codes.into_pyarray(py).reshape([rows, responses.categories.len()])?)?;
    result.set_item("values", array(py, responses.values)?)?;
    result.set_item(
        "classes",
        sample.classes.into_iter().map(|class| class as i64).collect::<Vec<_>>().into_pyarray(py),
    )?;
    result.set_item("groups", responses.groups.map(|groups| groups.into_pyarray(py)))?;
    result.set_item("covariates", responses.covariates.map(|covariates| array(py, covariates)).transpose()?)?;
    result.set_item("latent", array(py, sample.latent)?)?;
    Ok(result)
}

#[pyfunction]
pub fn best_assignment(gains: PyReadonlyArray2<f64>) -> PyResult<Vec<usize>> {
    Ok(latentmix::best_assignment(&matrix(&gains)?))
}

#[pyfunction]
pub fn instruction_set() -> &'static str {
    latentmix::instruction_set()
}
