//! The items' correlations, and the reference of parallel analysis.

use numpy::PyArray2;
use pyo3::prelude::*;

use crate::convert::array;
use crate::data::Data;
use crate::run::Job;

#[pyfunction]
pub fn correlations<'py>(py: Python<'py>, data: Data, job: Job) -> PyResult<Bound<'py, PyArray2<f64>>> {
    array(py, job.run(py, move |search| latentmix::correlations(&data.0, search))?)
}

#[pyfunction]
pub fn chance_eigenvalues<'py>(
    py: Python<'py>,
    data: Data,
    draws: usize,
    job: Job,
) -> PyResult<Bound<'py, PyArray2<f64>>> {
    array(py, job.run(py, move |search| latentmix::chance_eigenvalues(&data.0, draws, search))?)
}
