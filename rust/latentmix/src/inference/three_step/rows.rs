//! The rows that one third step retains, with its variables in standard units.

use rustc_hash::FxHashMap;

use super::assignment::{Assignment, number};
use super::{Correction, Outcome, ThirdStep};
use crate::data::Scale;
use crate::error::ensure;
use crate::{Data, MISSING, Matrix, Responses, Result, Weights};

/// An outcome's value in each retained row.
pub(super) enum Values {
    /// In standard units, with the scale that gave them.
    Numbers(Vec<f64>, Scale),
    /// With the number of categories.
    Codes(Vec<u8>, usize),
}

pub(super) struct Rows {
    /// Each one's input row and weight.
    pub retained: Vec<(usize, f64)>,
    /// The sum of those weights.
    pub total: f64,
    /// The sample size, in which a sampling weight counts as 1.
    pub n: f64,
    /// Rows × covariates.
    pub covariates: Matrix,
    pub scales: Vec<Scale>,
    pub outcome: Option<Values>,
    /// What a sum over the rows visits: the place of one row of each kind, with the kind's share of the total weight.
    pub kinds: Vec<(usize, f64)>,
}

impl Outcome<'_> {
    fn rows(self) -> usize {
        match self {
            Self::Continuous(values) => values.len(),
            Self::Categorical(codes, _) => codes.len(),
        }
    }

    fn is_known(self, row: usize) -> bool {
        match self {
            Self::Continuous(values) => !values[row].is_nan(),
            Self::Categorical(codes, _) => codes[row] != MISSING,
        }
    }
}

impl Rows {
    pub fn new(step: &ThirdStep, assignment: &Assignment, data: &Data) -> Result<Self> {
        let (responses, rows) = (data.responses(), data.responses().rows());
        for given in step.covariates.map(Matrix::rows).into_iter().chain(step.outcome.map(Outcome::rows)) {
            ensure!(given == rows, Data, "the variable has {given} rows, and the data {rows}");
        }
        ensure!(step.group.is_none_or(|group| group < data.groups()), Model, "the data have no such group");
        let is_retained = |&(row, _): &(usize, f64)| {
            step.group.is_none_or(|group| usize::from(responses.group(row)) == group)
                && step.outcome.is_none_or(|outcome| outcome.is_known(row))
                && step.covariates.is_none_or(|given| given.row(row).iter().all(|value| !value.is_nan()))
        };
        let retained: Vec<(usize, f64)> = data.counted_rows().filter(is_retained).collect();
        ensure!(!retained.is_empty(), Estimation, "no row of the fit has all of the third step's variables");
        let inputs: Vec<usize> = retained.iter().map(|&(row, _)| row).collect();
        let covariates = all_covariates(step, &inputs, assignment, data);
        ensure!(step.outcome.is_some() || covariates.columns() > 0, Model, "there is no covariate and no outcome");

        // As a table of their own, the variables are checked and get their scales.
        let mut own = Responses {
            categories: vec![2],
            codes: vec![0; inputs.len()],
            values: Matrix::zeros(inputs.len(), 0),
            covariates: Some(covariates),
            weights: Weights::Frequency(retained.iter().map(|&(_, weight)| weight).collect()),
            ..Responses::default()
        };
        match step.outcome {
            Some(Outcome::Continuous(values)) => {
                own.values = Matrix::from_fn(inputs.len(), 1, |at, _| values[inputs[at]])
            }
            Some(Outcome::Categorical(codes, categories)) => {
                (own.categories[0], own.codes) = (categories, inputs.iter().map(|&row| codes[row]).collect());
            }
            None => {}
        }
        let mut rows = Self::standardized(retained, step.outcome, &Data::new(own)?);
        if data.design().has_sampling_weights() {
            rows.n = rows.len() as f64;
        }
        if let Some(kinds) = rows.equal_rows_joined(assignment) {
            rows.kinds = kinds;
        }
        Ok(rows)
    }

    fn standardized(retained: Vec<(usize, f64)>, outcome: Option<Outcome>, own: &Data) -> Self {
        let (responses, scales) = (own.responses(), own.covariate_scales.clone());
        let standard = |given: &Matrix| given.map(|_, column, value| scales[column].apply(value));
        let outcome = outcome.map(|outcome| match outcome {
            Outcome::Continuous(_) => {
                let scale = own.scales[0];
                Values::Numbers(responses.values.values().iter().map(|&value| scale.apply(value)).collect(), scale)
            }
            Outcome::Categorical(_, categories) => Values::Codes(responses.codes.clone(), categories),
        });
        let covariates = responses.covariates.as_ref().map(standard).unwrap_or_default();
        let kinds = retained.iter().map(|&(_, weight)| weight / own.n()).enumerate().collect();
        Self { retained, total: own.n(), n: own.n(), covariates, scales, outcome, kinds }
    }

    /// The kinds of rows that the third step cannot tell apart; `None` if they are too many to be worth finding.
    fn equal_rows_joined(&self, assignment: &Assignment) -> Option<Vec<(usize, f64)>> {
        let (mut numbers, mut kinds) = (FxHashMap::default(), Vec::new());
        for &(place, share) in &self.kinds {
            let (row, _) = self.retained[place];
            let outcome = self.outcome.as_ref().map(|outcome| match outcome {
                Values::Numbers(values, _) => values[place].to_bits(),
                Values::Codes(codes, _) => u64::from(codes[place]),
            });
            let covariates: Vec<u64> = self.covariates.row(place).iter().map(|value| value.to_bits()).collect();
            let kind =
                number(&mut numbers, (assignment.bin_of_row[row], assignment.likeliest(row), outcome, covariates));
            if kind == kinds.len() {
                kinds.push((place, 0.0));
            }
            kinds[kind].1 += share;
            if kinds.len() > self.len() / 8 {
                return None;
            }
        }
        Some(kinds)
    }

    pub fn len(&self) -> usize {
        self.retained.len()
    }
}

/// The covariates that are given, then any direct covariate of the fit that is not among them, and then an indicator
/// of each group but the first, unless there is only one in play.
fn all_covariates(step: &ThirdStep, inputs: &[usize], assignment: &Assignment, data: &Data) -> Matrix {
    let column_of = |matrix: &Matrix, column: usize| inputs.iter().map(|&row| matrix[(row, column)]).collect();
    let mut columns: Vec<Vec<f64>> = Vec::new();
    if let Some(given) = step.covariates {
        columns.extend((0..given.columns()).map(|column| column_of(given, column)));
    }
    let adds_any = !step.is_marginal || step.correction == Correction::Ml;
    if let Some(fitted) = data.responses().covariates.as_ref().filter(|_| adds_any) {
        let direct = assignment.direct.iter().map(|&column| column_of(fitted, column));
        let lacking: Vec<Vec<f64>> = direct.filter(|column| !columns.contains(column)).collect();
        columns.extend(lacking);
    }
    if adds_any && step.group.is_none() {
        let is_in = |row: usize, group: usize| f64::from(usize::from(data.responses().group(row)) == group);
        columns.extend((1..data.groups()).map(|group| inputs.iter().map(|&row| is_in(row, group)).collect()));
    }
    Matrix::from_fn(inputs.len(), columns.len(), |place, column| columns[column][place])
}
