//! A model's parameters, held by Python between calls.

use std::sync::Arc;

use latentmix::{
    Error, Fit, FmmParameters, GomParameters, LcaParameters, Matrix, MixtureParameters, Parameters as _,
    StoredParameters,
};
use numpy::PyArray2;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use serde::Deserialize;

use crate::any::{AnyParameters, AnySpec};
use crate::convert::{Dict, Object, Plain, array, columns, exception, plain};
use crate::data::Data;

type Array<'py> = Bound<'py, PyArray2<f64>>;

fn arrays(py: Python<'_>, matrices: Vec<Matrix>) -> PyResult<Vec<Array<'_>>> {
    matrices.into_iter().map(|matrix| array(py, matrix)).collect()
}

#[pyclass(frozen, from_py_object, module = "latentmix._core")]
#[derive(Clone)]
pub struct Parameters(pub Arc<AnyParameters>);

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Matrices {
    Lca(LcaParameters),
    Gom(GomParameters),
    Fmm(FmmParameters),
}

impl From<AnyParameters> for Parameters {
    fn from(parameters: AnyParameters) -> Self {
        Self(Arc::new(parameters))
    }
}

impl From<MixtureParameters> for Parameters {
    fn from(parameters: MixtureParameters) -> Self {
        AnyParameters::Mixture(parameters).into()
    }
}

impl Parameters {
    fn mixture(&self) -> PyResult<&MixtureParameters> {
        self.0.mixture().map_err(exception)
    }

    fn with_component(&self, component: usize) -> PyResult<&MixtureParameters> {
        let count = self.mixture()?.slots().shape().components();
        if component < count {
            self.mixture()
        } else {
            Err(exception(Error::Model(format!("the model has {count} classes"))))
        }
    }
}

#[pymethods]
impl Parameters {
    #[new]
    fn new(stored: Plain<StoredParameters>) -> PyResult<Self> {
        let parameters = match stored.0.grades {
            Some(_) => stored.0.try_into().map(AnyParameters::Gom),
            None => stored.0.try_into().map(AnyParameters::Mixture),
        };
        parameters.map(Self::from).map_err(exception)
    }

    #[staticmethod]
    fn from_matrices(matrices: Plain<Matrices>) -> PyResult<Self> {
        let parameters = match matrices.0 {
            Matrices::Lca(matrices) => (&matrices).try_into().map(AnyParameters::Mixture),
            Matrices::Fmm(matrices) => (&matrices).try_into().map(AnyParameters::Mixture),
            Matrices::Gom(matrices) => matrices.check().map(|()| AnyParameters::Gom(matrices)),
        };
        parameters.map(Self::from).map_err(exception)
    }

    fn to_plain<'py>(&self, py: Python<'py>) -> Object<'py> {
        match &*self.0 {
            AnyParameters::Mixture(parameters) => plain(py, parameters),
            AnyParameters::Gom(parameters) => plain(py, &StoredParameters::from(parameters)),
        }
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyAny>,)> {
        Ok((self.to_plain(py)?,))
    }

    #[getter]
    fn groups(&self) -> usize {
        self.group_proportions().len()
    }

    #[getter]
    fn classes(&self) -> usize {
        self.class_proportions().len()
    }

    #[getter]
    fn factors(&self) -> Vec<String> {
        self.0.mixture().map(|parameters| parameters.slots().shape().factors.clone()).unwrap_or_default()
    }

    #[getter]
    fn alpha(&self) -> Option<Vec<f64>> {
        self.0.gom().ok().map(|parameters| parameters.alpha.clone())
    }

    #[getter]
    fn class_proportions(&self) -> Vec<f64> {
        self.0.class_proportions()
    }

    #[getter]
    fn group_proportions(&self) -> Vec<f64> {
        self.0.mixture().map_or(vec![1.0], |parameters| parameters.population().group_proportions.clone())
    }

    fn table<'py>(&self, py: Python<'py>) -> Dict<'py> {
        columns(py, &self.0.table())
    }

    fn reordered(&self, order: Vec<usize>) -> PyResult<Self> {
        let count = self.classes();
        if order.is_empty() || order.iter().any(|&class| class >= count) {
            return Err(exception(Error::Model(format!("the model has {count} classes"))));
        }
        Ok(self.0.reordered(&order).into())
    }

    fn with_reference(&self, component: usize) -> PyResult<Self> {
        Ok(self.with_component(component)?.with_reference(component).into())
    }

    fn with_means_as_intercepts(&self) -> PyResult<Self> {
        Ok(self.mixture()?.with_means_as_intercepts().into())
    }

    fn groups_as_classes(&self) -> Self {
        self.0.mixture().map_or_else(|_| self.clone(), |parameters| parameters.groups_as_classes().into())
    }

    fn item_moments<'py>(&self, py: Python<'py>) -> PyResult<(Array<'py>, Array<'py>)> {
        let (means, variances) = match &*self.0 {
            AnyParameters::Mixture(parameters) => parameters.item_moments(),
            AnyParameters::Gom(GomParameters { items, .. }) => {
                let (normals, (profiles, count)) = (&items.continuous, items.continuous.means.shape());
                (
                    normals.means.clone(),
                    Matrix::from_fn(profiles, count, |profile, item| normals.covariance(profile, item, item)),
                )
            }
        };
        Ok((array(py, means)?, array(py, variances)?))
    }

    fn factor_means<'py>(&self, py: Python<'py>) -> PyResult<Array<'py>> {
        array(py, self.mixture()?.factor_means())
    }

    fn factor_deviations<'py>(&self, py: Python<'py>) -> PyResult<Array<'py>> {
        array(py, self.mixture()?.factor_deviations())
    }

    fn category_probabilities<'py>(&self, py: Python<'py>) -> PyResult<Vec<Array<'py>>> {
        arrays(py, self.mixture()?.category_probabilities())
    }

    fn item_curves<'py>(&self, py: Python<'py>, component: usize, factor: usize, values: Vec<f64>) -> Dict<'py> {
        let (curves, result) =
            (self.mixture()?.item_curves(component, factor, &values).map_err(exception)?, PyDict::new(py));
        result.set_item("probabilities", arrays(py, curves.probabilities)?)?;
        result.set_item("expected", array(py, curves.expected)?)?;
        result.set_item("information", array(py, curves.information)?)?;
        Ok(result)
    }

    fn surplus_covariances(&self, py: Python<'_>, data: &Data, pairs: Vec<(usize, usize)>) -> PyResult<Vec<f64>> {
        let parameters = self.mixture()?;
        py.detach(|| parameters.surplus_covariances(&data.0, &pairs)).map_err(exception)
    }

    fn standardized_loadings<'py>(&self, py: Python<'py>, component: usize) -> PyResult<Array<'py>> {
        array(py, self.with_component(component)?.standardized_loadings(component))
    }
}

/// A spec, with the record of its fit as `fit` returned it.
pub struct Fitted(pub AnySpec, pub Fit<AnyParameters>);

impl<'py> FromPyObject<'_, 'py> for Fitted {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let (spec, record): (Plain<AnySpec>, Bound<'py, PyDict>) = object.extract()?;
        let (parameters, rest): (Parameters, _) = (record.as_any().get_item("parameters")?.extract()?, record.copy()?);
        rest.set_item("parameters", object.py().None())?;
        let Plain::<Fit<()>>(fit) = rest.extract()?;
        Ok(Self(spec.0, fit.map(|()| (*parameters.0).clone())))
    }
}
