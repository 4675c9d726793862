//! Errors, dictionaries and arrays between the two languages.

use latentmix::{Error, Estimates, Matrix, NoTest, Parameter, Wald};
use numpy::{IntoPyArray, PyArray2, PyArrayMethods, PyReadonlyArray2};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use serde::{Serialize, de::DeserializeOwned};

pyo3::import_exception!(latentmix.errors, DataError);
pyo3::import_exception!(latentmix.errors, ModelError);
pyo3::import_exception!(latentmix.errors, EstimationError);

pub type Object<'py> = PyResult<Bound<'py, PyAny>>;
pub type Dict<'py> = PyResult<Bound<'py, PyDict>>;
/// The first and the end of each covariate's terms.
pub type Terms = Vec<(usize, usize)>;

pub fn exception(error: Error) -> PyErr {
    match error {
        Error::Data(message) => DataError::new_err(message),
        Error::Model(message) => ModelError::new_err(message),
        Error::Estimation(_) | Error::Cancelled => EstimationError::new_err(error.to_string()),
    }
}

/// An argument given as plain dictionaries and lists.
pub struct Plain<T>(pub T);

impl<'py, T: DeserializeOwned> FromPyObject<'_, 'py> for Plain<T> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        pythonize::depythonize(&object)
            .map(Self)
            .map_err(|error| ModelError::new_err(format!("invalid model or option: {error}")))
    }
}

pub fn plain<'py>(py: Python<'py>, value: &impl Serialize) -> Object<'py> {
    Ok(pythonize::pythonize(py, value)?)
}

pub fn matrix(array: &PyReadonlyArray2<f64>) -> PyResult<Matrix> {
    let view = array.as_array();
    let values = view.as_slice().map_or_else(|| view.iter().copied().collect(), <[f64]>::to_vec);
    Matrix::new(view.nrows(), view.ncols(), values).map_err(exception)
}

pub fn array(py: Python<'_>, matrix: Matrix) -> PyResult<Bound<'_, PyArray2<f64>>> {
    let shape = [matrix.rows(), matrix.columns()];
    matrix.into_values().into_pyarray(py).reshape(shape)
}

/// The parameter table by columns, with −1 for an index that does not apply. `free` is −1 for a fixed row, and −2 for
/// a derived one.
pub fn columns<'py>(py: Python<'py>, table: &[Parameter]) -> Dict<'py> {
    let columns = PyDict::new(py);
    columns.set_item("block", plain(py, &table.iter().map(|row| row.key.block).collect::<Vec<_>>())?)?;
    for (position, name) in ["group", "class", "item", "factor", "other", "category"].into_iter().enumerate() {
        let index = |Parameter { key, .. }: &Parameter| {
            [Some(key.group), key.class, key.item, key.factor, key.other, key.category][position]
                .map_or(-1, |index| index as i64)
        };
        columns.set_item(name, table.iter().map(index).collect::<Vec<_>>().into_pyarray(py))?;
    }
    let free = |row: &Parameter| row.slot.map_or(-2, |slot| slot.id().map_or(-1, |id| id as i64));
    columns.set_item("free", table.iter().map(free).collect::<Vec<_>>().into_pyarray(py))?;
    columns.set_item("value", table.iter().map(|row| row.value).collect::<Vec<_>>().into_pyarray(py))?;
    Ok(columns)
}

/// Each test as a dictionary, or the reason that there is none as a string.
pub fn wald_tests(
    py: Python<'_>,
    tests: impl Iterator<Item = Result<Wald, NoTest>>,
) -> PyResult<Vec<Bound<'_, PyAny>>> {
    tests.map(|test| test.map_or_else(|reason| plain(py, &reason), |test| plain(py, &test))).collect()
}

/// The table with `se`, `lower`, `upper` and `p` (NaN where there are none) and the `note` that says why.
pub fn estimate_columns<'py>(py: Python<'py>, estimates: &Estimates) -> Dict<'py> {
    let columns = columns(py, &estimates.table)?;
    for (position, name) in ["se", "lower", "upper"].into_iter().enumerate() {
        let values = estimates
            .errors
            .iter()
            .map(|error| error.map_or(f64::NAN, |error| [error.se, error.lower, error.upper][position]));
        columns.set_item(name, values.collect::<Vec<_>>().into_pyarray(py))?;
    }
    let p_values = (0..estimates.table.len()).map(|row| estimates.p_value(row).unwrap_or(f64::NAN));
    columns.set_item("p", p_values.collect::<Vec<_>>().into_pyarray(py))?;
    columns.set_item("note", plain(py, &estimates.errors.iter().map(|error| error.err()).collect::<Vec<_>>())?)?;
    Ok(columns)
}
