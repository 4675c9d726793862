//! The syntax, the presets that write it, and patterns of loadings.

use latentmix::{Efa, Fmm, Growth, LoadingPattern, Mixture, RandomEffects, Structure};
use numpy::PyReadonlyArray2;
use pyo3::prelude::*;

use crate::convert::{Object, Plain, exception, matrix, plain};

#[pyfunction]
pub fn variables(py: Python<'_>, structure: Vec<String>, columns: Vec<String>) -> Object<'_> {
    let whole = structure.iter().try_fold(Structure::default(), |whole, text| Ok(whole.then(Structure::parse(text)?)));
    plain(py, &whole.and_then(|whole| whole.variables(&columns)).map_err(exception)?)
}

#[pyfunction]
pub fn quoted(name: &str) -> String {
    latentmix::quoted(name)
}

#[pyfunction]
#[pyo3(signature = (items, times, degree, random, thresholds = 0))]
pub fn growth_structure(
    items: Vec<String>,
    times: Option<Vec<f64>>,
    degree: usize,
    random: Plain<RandomEffects>,
    thresholds: usize,
) -> PyResult<String> {
    let growth = Growth::new(&items).degree(degree).random(random.0).thresholds(thresholds);
    let growth = if let Some(times) = times { growth.times(times) } else { growth };
    Ok(growth.structure().map_err(exception)?.to_string())
}

#[pyfunction]
pub fn factor_mixture_variant(py: Python<'_>, spec: Plain<Mixture>, variant: usize) -> Object<'_> {
    plain(py, &Fmm::variant(spec.0, variant).map_err(exception)?)
}

#[pyfunction]
pub fn structure_of(loadings: PyReadonlyArray2<f64>) -> PyResult<Vec<Vec<usize>>> {
    Ok(LoadingPattern::from_loadings(&matrix(&loadings)?).0)
}

#[pyfunction]
pub fn with_sound_markers(structure: Vec<Vec<usize>>, loadings: PyReadonlyArray2<f64>) -> PyResult<Vec<Vec<usize>>> {
    Ok(LoadingPattern(structure).with_sound_markers(&matrix(&loadings)?).0)
}

#[pyfunction]
pub fn is_identified(structure: Vec<Vec<usize>>, items: usize) -> bool {
    LoadingPattern(structure).is_identified(items)
}

#[pyfunction]
pub fn most_factors(items: usize) -> usize {
    Efa::most_factors(items)
}
