//! Fitting, prediction and generation.

use latentmix::{Efa, Error, Fit, FmmParameters, Parameters, Rows, Spec, LoadingPattern, fit_all};
use numpy::{IntoPyArray, PyArray2, PyArrayMethods, PyReadonlyArray2};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use serde::Serialize;

use crate::any::{AnyParameters, AnySpec, Kind};
use crate::convert::{Dict, Object, Plain, array, columns, exception, matrix, plain};
use crate::data::Data;
use crate::run::Job;

/// The information criteria of a fit.
#[derive(Serialize)]
struct Criteria {
    aic: f64,
    bic: f64,
    sabic: f64,
    caic: f64,
    icl: Option<f64>,
    elbo_bic: Option<f64>,
}

impl Criteria {
    fn of(fit: &Fit<AnyParameters>) -> Self {
        let (icl, elbo_bic) = (fit.icl(), fit.elbo_bic());
        Self { aic: fit.aic(), bic: fit.bic(), sabic: fit.sabic(), caic: fit.caic(), icl, elbo_bic }
    }
}

/// A fit with what is derived from it.
#[derive(Serialize)]
struct Report<'a> {
    #[serde(flatten)]
    fit: &'a Fit<AnyParameters>,
    class_proportions: Vec<f64>,
    #[serde(flatten)]
    criteria: Criteria,
    /// Under unequal sampling weights, the criteria to select by.
    design_adjusted: Option<Criteria>,
}

impl<'a> Report<'a> {
    fn of(fit: &'a Fit<AnyParameters>) -> Self {
        let is_weighted = fit.design_effect > 1.0 + 1e-9;
        Self {
            fit,
            class_proportions: fit.parameters.class_proportions(),
            criteria: Criteria::of(fit),
            design_adjusted: is_weighted.then(|| Criteria::of(&fit.clone().design_adjusted())),
        }
    }
}

/// Each model's fit from its given starts, or the exception that stopped it. If any is refused, none is fitted.
#[pyfunction]
pub fn fit<'py>(
    py: Python<'py>,
    models: Plain<Vec<(AnySpec, Vec<AnyParameters>)>>,
    data: Data,
    job: Job,
) -> PyResult<Vec<Bound<'py, PyAny>>> {
    let (specs, starts): (Vec<_>, Vec<_>) = models.0.into_iter().unzip();
    let fits: Vec<_> = job.run(py, move |search| {
        let checks: Vec<_> = specs.iter().map(|spec| spec.check(&data.0, search)).collect();
        Ok(if checks.iter().any(Result::is_err) {
            checks.into_iter().map(|check| check.and(Err(Error::Cancelled))).collect()
        } else if starts.iter().all(Vec::is_empty) {
            fit_all(&specs, &data.0, search)
        } else {
            specs.iter().zip(&starts).map(|(spec, starts)| spec.fit_from(&data.0, search, starts)).collect()
        })
    })?;
    let convert = |fit: latentmix::Result<Fit<AnyParameters>>| match fit {
        Ok(fit) => plain(py, &Report::of(&fit)),
        Err(error) => Ok(exception(error).into_pyobject(py)?.into_any()),
    };
    fits.into_iter().map(convert).collect()
}

#[pyfunction]
pub fn table(py: Python<'_>, parameters: Plain<AnyParameters>) -> Dict<'_> {
    parameters.0.check().map_err(exception)?;
    columns(py, &parameters.0.table())
}

#[pyfunction]
pub fn predict<'py>(py: Python<'py>, parameters: Plain<AnyParameters>, data: Data, job: Job) -> Dict<'py> {
    let (prediction, result) = (job.run(py, move |_| parameters.0.predict(&data.0))?, PyDict::new(py));
    result.set_item("posterior", array(py, prediction.posterior)?)?;
    result.set_item("factor_scores", array(py, prediction.factor_scores)?)?;
    result.set_item("loglik", prediction.loglik.into_pyarray(py))?;
    Ok(result)
}

#[pyfunction]
pub fn sample<'py>(py: Python<'py>, parameters: Plain<AnyParameters>, rows: usize, quota: bool, job: Job) -> Dict<'py> {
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
    result.set_item("latent", array(py, sample.latent)?)?;
    Ok(result)
}

fn check_classes(parameters: &impl Parameters, classes: &[usize]) -> PyResult<()> {
    parameters.check().map_err(exception)?;
    let count = parameters.class_proportions().len();
    let known = !classes.is_empty() && classes.iter().all(|&class| class < count);
    known.then_some(()).ok_or_else(|| exception(Error::Model(format!("the model has {count} classes"))))
}

#[pyfunction]
pub fn reordered(py: Python<'_>, parameters: Plain<AnyParameters>, order: Vec<usize>) -> Object<'_> {
    check_classes(&parameters.0, &order)?;
    plain(py, &parameters.0.reordered(&order))
}

fn factor_model(parameters: &Plain<AnyParameters>, class: usize) -> PyResult<&FmmParameters> {
    check_classes(&parameters.0, &[class])?;
    Kind::of(&parameters.0).map_err(exception)
}

#[pyfunction]
pub fn with_reference(py: Python<'_>, parameters: Plain<AnyParameters>, reference: usize) -> Object<'_> {
    plain(py, &factor_model(&parameters, reference)?.with_reference(reference).wrap())
}

#[pyfunction]
pub fn as_profiles(py: Python<'_>, parameters: Plain<AnyParameters>) -> Object<'_> {
    plain(py, &factor_model(&parameters, 0)?.as_profiles().wrap())
}

#[pyfunction]
pub fn standardized_loadings(
    py: Python<'_>,
    parameters: Plain<AnyParameters>,
    index: usize,
) -> PyResult<Bound<'_, PyArray2<f64>>> {
    array(py, factor_model(&parameters, index)?.standardized_loadings(index))
}

#[pyfunction]
pub fn structure_of(loadings: PyReadonlyArray2<f64>) -> PyResult<Vec<Vec<usize>>> {
    Ok(LoadingPattern::from_loadings(&matrix(&loadings)?).0)
}

#[pyfunction]
pub fn with_sound_markers(structure: Plain<LoadingPattern>, loadings: PyReadonlyArray2<f64>) -> PyResult<Vec<Vec<usize>>> {
    Ok(structure.0.with_sound_markers(&matrix(&loadings)?).0)
}

#[pyfunction]
pub fn check_structure(structure: Plain<LoadingPattern>, items: usize) -> PyResult<()> {
    structure.0.check(items).map_err(exception)
}

#[pyfunction]
pub fn most_factors(items: usize) -> usize {
    Efa::most_factors(items)
}

#[pyfunction]
pub fn best_assignment(gains: PyReadonlyArray2<f64>) -> PyResult<Vec<usize>> {
    Ok(latentmix::best_assignment(&matrix(&gains)?))
}

#[pyfunction]
pub fn instruction_set() -> &'static str {
    latentmix::instruction_set()
}
