//! Standard errors, tests and diagnostics.

use latentmix::{
    ClassRegression, Classification, Estimates, Estimator, Gibbs, Likelihood, NestedTest, Parameters as _,
};
use numpy::PyArray2;
use pyo3::prelude::*;

use crate::any::{AnyParameters, AnySpec};
use crate::convert::{Dict, Object, Plain, Terms, array, estimate_columns, exception, plain, wald_tests};
use crate::data::Data;
use crate::parameters::{Fitted, Parameters};
use crate::run::Job;

/// The table's columns, `tests` of each covariate, the one of the groups, and each group's regression of class on them.
fn with_tests<'py>(py: Python<'py>, estimates: &Estimates, covariates: Terms) -> Dict<'py> {
    let columns = estimate_columns(py, estimates)?;
    let tests = covariates.into_iter().map(|(first, end)| estimates.covariate_test(first..end));
    columns.set_item("tests", wald_tests(py, tests)?)?;
    columns.set_item("group_tests", wald_tests(py, std::iter::once(estimates.group_test()))?)?;
    let regressions: Vec<_> = (0..).map_while(|group| ClassRegression::new(estimates, group)).collect();
    columns.set_item("regressions", plain(py, &regressions)?)?;
    Ok(columns)
}

#[pyfunction]
pub fn standard_errors<'py>(
    py: Python<'py>,
    model: Fitted,
    estimator: Plain<Estimator>,
    covariates: Terms,
    data: Data,
    job: Job,
) -> Dict<'py> {
    let Fitted(spec, fit) = model;
    let estimates = job.run(py, move |search| {
        latentmix::standard_errors(&spec, &fit.parameters, &data.0, estimator.0, &search.control)
    })?;
    with_tests(py, &estimates, covariates)
}

#[pyfunction]
pub fn bootstrap_errors<'py>(
    py: Python<'py>,
    model: Fitted,
    draws: usize,
    covariates: Terms,
    data: Data,
    job: Job,
) -> Dict<'py> {
    let Fitted(spec, fit) = model;
    let (estimates, failed) =
        job.run(py, move |search| latentmix::bootstrap_errors(&spec, &fit.parameters, &data.0, draws, search))?;
    let columns = with_tests(py, &estimates, covariates)?;
    columns.set_item("failed", failed)?;
    Ok(columns)
}

#[pyfunction]
pub fn bootstrap_test<'py>(
    py: Python<'py>,
    null: Fitted,
    larger: Fitted,
    draws: usize,
    level: Option<f64>,
    data: Data,
    job: Job,
) -> Object<'py> {
    plain(
        py,
        &job.run(py, move |search| {
            latentmix::bootstrap_test((&null.0, &null.1), (&larger.0, &larger.1), &data.0, draws, level, search)
        })?,
    )
}

#[pyfunction]
pub fn vlmr<'py>(py: Python<'py>, null: Fitted, larger: Fitted, data: Data, job: Job) -> Object<'py> {
    plain(
        py,
        &job.run(py, move |search| {
            latentmix::vlmr((&null.0, &null.1), (&larger.0, &larger.1), &data.0, &search.control)
        })?,
    )
}

#[pyfunction]
pub fn classification<'py>(py: Python<'py>, parameters: Parameters, data: Data, job: Job) -> Object<'py> {
    plain(py, &job.run(py, move |_| Classification::new(&*parameters.0, &data.0))?)
}

#[pyfunction]
pub fn goodness_of_fit<'py>(py: Python<'py>, model: Fitted, data: Data, job: Job) -> Object<'py> {
    let Fitted(_, fit) = model;
    let goodness = job.run(py, move |search| {
        let loglik = match &fit.parameters {
            AnyParameters::Gom(parameters) => parameters.marginal_loglik(&data.0)?,
            parameters => parameters.predict(&data.0)?.loglik,
        };
        latentmix::goodness_of_fit(&loglik, fit.n_parameters, &data.0, search)
    })?;
    plain(py, &goodness)
}

#[pyfunction]
pub fn limited_information_test<'py>(py: Python<'py>, model: Fitted, data: Data, job: Job) -> Object<'py> {
    let Fitted(_, fit) = model;
    let test = job.run(py, move |search| {
        latentmix::limited_information_test(fit.parameters.mixture()?, &data.0, &search.control)
    })?;
    plain(py, &test)
}

#[pyfunction]
pub fn bivariate_residuals<'py>(
    py: Python<'py>,
    parameters: Parameters,
    data: Data,
    job: Job,
) -> PyResult<Bound<'py, PyArray2<f64>>> {
    array(py, job.run(py, move |_| latentmix::bivariate_residuals(parameters.0.mixture()?, &data.0))?)
}

#[pyfunction]
pub fn scaling<'py>(py: Python<'py>, model: Fitted, data: Data, job: Job) -> Object<'py> {
    let parameters = model.1.parameters.mixture().map_err(exception)?.clone();
    plain(py, &job.run(py, move |search| latentmix::scaling(&model.1.map(|_| parameters), &data.0, search))?)
}

#[pyfunction]
pub fn nested_test(py: Python<'_>, null: (f64, usize, Option<f64>), larger: (f64, usize, Option<f64>)) -> Object<'_> {
    let [null, larger] = [null, larger].map(|(loglik, n_parameters, scaling_factor)| Likelihood {
        loglik,
        n_parameters,
        scaling_factor,
    });
    plain(py, &NestedTest::new(null, larger))
}

#[pyfunction]
pub fn rao_scott_test<'py>(py: Python<'py>, null: (Fitted, Data), larger: (Fitted, Data), job: Job) -> Object<'py> {
    let ((null, null_data), (larger, data)) = (null, larger);
    let test = job.run(py, move |search| {
        latentmix::rao_scott_test((&null.0, &null.1, &null_data.0), (&larger.0, &larger.1, &data.0), &search.control)
    })?;
    plain(py, &test)
}

#[pyfunction]
pub fn modification_indices<'py>(py: Python<'py>, parameters: Parameters, data: Data, job: Job) -> Object<'py> {
    plain(py, &job.run(py, move |search| latentmix::modification_indices(parameters.0.mixture()?, &data.0, search))?)
}

#[pyfunction]
pub fn alpha0_interval<'py>(py: Python<'py>, model: Fitted, data: Data, job: Job) -> Object<'py> {
    let parameters = model.1.parameters.gom().map_err(exception)?.clone();
    let Fitted(AnySpec::Gom(spec), fit) = model else {
        return Err(exception(latentmix::Error::Model("only a GoM has an alpha0".into())));
    };
    plain(py, &job.run(py, move |search| latentmix::alpha0_interval(&spec, &fit.map(|_| parameters), &data.0, search))?)
}

#[pyfunction]
pub fn gibbs<'py>(py: Python<'py>, start: Parameters, length: Plain<Gibbs>, data: Data, job: Job) -> Object<'py> {
    let posterior = job.run(py, move |search| length.0.run(start.0.gom()?, &data.0, search))?;
    let summary = plain(py, &posterior)?;
    summary.set_item("parameters", Parameters::from(AnyParameters::Gom(posterior.parameters)))?;
    Ok(summary)
}
