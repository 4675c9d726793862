//! Prepared data, held by Python between calls.

use std::sync::Arc;

use latentmix::{Names, Responses, Weights};
use numpy::{PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use serde::Serialize;

use crate::convert::{Object, Plain, exception, matrix, plain};

#[derive(Serialize)]
struct DesignSummary {
    is_complex: bool,
    n_clusters: Option<usize>,
    n_strata: Option<usize>,
    df: Option<usize>,
    effect: f64,
}

#[pyclass(frozen, from_py_object, module = "latentmix._core")]
#[derive(Clone)]
pub struct Data(pub Arc<latentmix::Data>);

#[pymethods]
impl Data {
    #[new]
    #[pyo3(signature = (categories, codes, values, covariates, groups, weights, sampling, names, clusters=None, strata=None))]
    #[allow(clippy::too_many_arguments, reason = "they are the fields of `Responses`, and the names")]
    fn new(
        categories: Vec<usize>,
        codes: PyReadonlyArray2<u8>,
        values: PyReadonlyArray2<f64>,
        covariates: Option<PyReadonlyArray2<f64>>,
        groups: Option<PyReadonlyArray1<u8>>,
        weights: Option<PyReadonlyArray1<f64>>,
        sampling: bool,
        names: Plain<Names>,
        clusters: Option<PyReadonlyArray1<u32>>,
        strata: Option<PyReadonlyArray1<u32>>,
    ) -> PyResult<Self> {
        let kind = if sampling { Weights::Sampling } else { Weights::Frequency };
        let responses = Responses {
            categories,
            codes: codes.as_array().as_standard_layout().into_owned().into_raw_vec_and_offset().0,
            values: matrix(&values)?,
            covariates: covariates.as_ref().map(matrix).transpose()?,
            groups: groups.map(|groups| groups.as_array().to_vec()),
            weights: weights.map_or(Weights::Equal, |weights| kind(weights.as_array().to_vec())),
            clusters: clusters.map(|clusters| clusters.as_array().to_vec()),
            strata: strata.map(|strata| strata.as_array().to_vec()),
        };
        codes
            .py()
            .detach(|| latentmix::Data::named(responses, names.0))
            .map(|data| Self(Arc::new(data)))
            .map_err(exception)
    }

    /// What is known of the survey design.
    fn design<'py>(&self, py: Python<'py>) -> Object<'py> {
        let summary = py.detach(|| {
            let design = self.0.design();
            DesignSummary {
                is_complex: design.is_complex(),
                n_clusters: design.clusters(),
                n_strata: design.strata(),
                df: design.df(),
                effect: design.effect(),
            }
        });
        plain(py, &summary)
    }
}
