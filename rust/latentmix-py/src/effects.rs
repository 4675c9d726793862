//! Covariates and outcomes: the regression of class, and the three-step methods.

use latentmix::{
    ClassRegression, Correction, MISSING, Matrix, Outcome, Parameters as _, Relation, StepErrors, ThirdStep,
};
use numpy::{PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::convert::{Dict, Object, Plain, Terms, estimate_columns, exception, matrix, plain, wald_tests};
use crate::data::Data;
use crate::parameters::Parameters;
use crate::run::Job;

/// One third step, as Python gives it.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Asked<'py> {
    correction: Plain<Correction>,
    covariates: Option<PyReadonlyArray2<'py, f64>>,
    terms: Terms,
    outcome: Option<PyReadonlyArray1<'py, f64>>,
    categories: usize,
    group: Option<usize>,
    is_marginal: bool,
}

/// The same with copies of its arrays, which the work can own.
struct Step {
    correction: Correction,
    covariates: Matrix,
    outcome: Option<Values>,
    group: Option<usize>,
    is_marginal: bool,
}

enum Values {
    Numbers(Vec<f64>),
    Codes(Vec<u8>, usize),
}

impl Step {
    fn new(asked: &Asked, rows: usize) -> PyResult<Self> {
        let code = |&value: &f64| if value.is_nan() { MISSING } else { value as u8 };
        let outcome = asked.outcome.as_ref().map(|values| match asked.categories {
            0 => Values::Numbers(values.as_array().to_vec()),
            count => Values::Codes(values.as_array().iter().map(code).collect(), count),
        });
        let covariates = asked.covariates.as_ref().map_or(Ok(Matrix::zeros(rows, 0)), matrix)?;
        Ok(Self {
            correction: asked.correction.0,
            covariates,
            outcome,
            group: asked.group,
            is_marginal: asked.is_marginal,
        })
    }

    fn borrowed(&self) -> ThirdStep<'_> {
        let step = match &self.outcome {
            None => ThirdStep::covariates(&self.covariates),
            Some(Values::Numbers(values)) => ThirdStep::outcome(Outcome::Continuous(values)),
            Some(Values::Codes(codes, count)) => ThirdStep::outcome(Outcome::Categorical(codes, *count)),
        };
        let step = step.adjusted_for(&self.covariates).correction(self.correction);
        let step = if self.is_marginal { step.marginal() } else { step };
        self.group.map_or(step, |group| step.within(group))
    }
}

fn relation_columns<'py>(py: Python<'py>, relation: &Relation, asked: &Asked, classes: usize) -> Dict<'py> {
    let columns = estimate_columns(py, &relation.estimates)?;
    columns.set_item("n", relation.n)?;
    columns.set_item("errors", plain(py, &relation.errors)?)?;
    let tests = asked.terms.iter().map(|&(first, end)| relation.covariate_test(first..end));
    columns.set_item("tests", wald_tests(py, tests)?)?;
    if asked.outcome.is_none() {
        columns.set_item("regression", plain(py, &relation.class_regression())?)?;
        return Ok(columns);
    }
    let pairs = (0..classes).flat_map(|earlier| (earlier + 1..classes).map(move |later| vec![earlier, later]));
    let compared = std::iter::once((0..classes).collect()).chain(pairs.clone());
    let tests = compared.map(|classes| relation.estimates.equality_test(&classes));
    columns.set_item("class_tests", wald_tests(py, tests)?)?;
    let differences: Vec<_> = pairs.map(|pair| relation.differences(pair[1], pair[0])).collect();
    columns.set_item("differences", plain(py, &differences)?)?;
    Ok(columns)
}

/// Each step's result, or the exception that says why it has none.
#[pyfunction]
pub fn three_step<'py>(
    py: Python<'py>,
    parameters: Parameters,
    steps: Vec<Asked<'py>>,
    errors: Plain<StepErrors>,
    data: Data,
    job: Job,
) -> PyResult<Vec<Bound<'py, PyAny>>> {
    let (classes, rows) = (parameters.0.class_proportions().len(), data.0.responses().rows());
    let owned: Vec<Step> = steps.iter().map(|asked| Step::new(asked, rows)).collect::<PyResult<_>>()?;
    let relations = job.run(py, move |search| {
        let steps: Vec<ThirdStep> = owned.iter().map(Step::borrowed).collect();
        latentmix::three_step(parameters.0.mixture()?, &data.0, &steps, errors.0, &search.control)
    })?;
    let result = |(relation, asked)| match relation {
        Ok(relation) => relation_columns(py, &relation, asked, classes).map(Bound::into_any),
        Err(error) => Ok(exception(error).into_value(py).into_bound(py).into_any()),
    };
    relations.into_iter().zip(&steps).map(result).collect()
}

#[pyfunction]
pub fn class_regressions(py: Python<'_>, parameters: Parameters) -> Object<'_> {
    let table = parameters.0.table();
    plain(py, &(0..).map_while(|group| ClassRegression::without_errors(&table, group)).collect::<Vec<_>>())
}

#[pyfunction]
pub fn log_odds(py: Python<'_>, regression: Plain<ClassRegression>, wanted: Vec<(usize, usize, usize)>) -> Object<'_> {
    let effects = wanted.into_iter().map(|(class, against, term)| regression.0.log_odds(class, against, term));
    plain(py, &effects.collect::<Result<Vec<_>, _>>().map_err(exception)?)
}

#[pyfunction]
pub fn class_probabilities<'py>(regression: Plain<ClassRegression>, points: PyReadonlyArray2<'py, f64>) -> Object<'py> {
    let (py, points) = (points.py(), matrix(&points)?);
    let effects = (0..points.rows()).map(|row| regression.0.probabilities(points.row(row)));
    plain(py, &effects.collect::<Result<Vec<_>, _>>().map_err(exception)?)
}

#[pyfunction]
pub fn rearranged_regression<'py>(
    regression: Plain<ClassRegression>,
    order: Vec<usize>,
    recoding: PyReadonlyArray2<'py, f64>,
) -> Object<'py> {
    plain(recoding.py(), &regression.0.rearranged(&order, &matrix(&recoding)?).map_err(exception)?)
}
