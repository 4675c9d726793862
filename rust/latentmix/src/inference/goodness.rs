//! Pearson's and the likelihood-ratio χ² of a model of categorical items, and its patterns' counts.

use serde::{Deserialize, Serialize};

use crate::error::ensure;
use crate::estimate::{Effort, Model, Step, maximize, simplex};
use crate::models::expected_counts;
use crate::numeric::random::Stream;
use crate::numeric::{chi_square_p, falling_order};
use crate::{Data, MISSING, Result, Search};

/// With missing answers, the most (pattern, cell) pairs for which the saturated model is fitted.
const MAX_PAIRS: f64 = 2e6;

/// One response pattern.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PatternCount {
    /// Its first row in the data.
    pub row: usize,
    /// The weight of its rows.
    pub observed: f64,
    /// What the model expects among the rows that answered the same items.
    pub expected: f64,
}

/// A model against the full table of answers. With missing answers, both statistics are net of the saturated
/// model's, so that they do not also test whether answers are missing completely at random. Under sampling weights
/// both are divided by the design effect, and have no p-value, since each cell has a design effect of its own. With
/// clusters there is neither.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Goodness {
    /// Pearson's χ²; `None` with clusters, or if answers are missing and the table is too large for its saturated model.
    pub pearson: Option<f64>,
    /// The likelihood-ratio χ², likewise.
    pub likelihood_ratio: Option<f64>,
    /// The table's free cells less the model's parameters.
    pub df: f64,
    /// The p-value of Pearson's χ².
    pub pearson_p: Option<f64>,
    /// The p-value of the likelihood ratio.
    pub likelihood_ratio_p: Option<f64>,
    /// The observed patterns, most frequent first.
    pub patterns: Vec<PatternCount>,
}

/// A free probability for each cell of the table.
struct Saturated<'a> {
    data: &'a Data,
    cells: usize,
    /// The cells that each pattern is compatible with.
    compatible: Vec<Vec<usize>>,
}

impl Saturated<'_> {
    fn probabilities(&self, point: &[f64]) -> (Vec<f64>, Vec<f64>) {
        let mut cells = vec![0.0; self.cells];
        simplex::unpack(&[self.cells], point, &mut cells);
        (self.compatible.iter().map(|own| own.iter().map(|&cell| cells[cell]).sum()).collect(), cells)
    }
}

impl Model for Saturated<'_> {
    fn start(&self, _: usize, _: &mut Stream) -> Vec<f64> {
        vec![(self.cells as f64).sqrt().recip(); self.cells]
    }

    fn improve(&self, point: &[f64], step: &mut Step) -> f64 {
        let ((patterns, cells), mut counts, mut loglik) = (self.probabilities(point), vec![0.0; self.cells], 0.0);
        for (pattern, own) in self.compatible.iter().enumerate() {
            loglik += self.data.weight(pattern) * patterns[pattern].ln();
            own.iter().for_each(|&cell| counts[cell] += self.data.weight(pattern) * cells[cell] / patterns[pattern]);
        }
        simplex::step(&[self.cells], &counts, step.at(point));
        loglik
    }
}

/// Each pattern's log probability under the saturated model, if that can be found.
fn saturated(data: &Data, cells: f64, search: &Search) -> Result<Option<Vec<f64>>> {
    let answers = |pattern: usize| data.responses().codes(data.patterns[pattern]).iter().zip(data.categories());
    let choices = |pattern: usize| {
        answers(pattern).filter(|(code, _)| **code == MISSING).map(|(_, &count)| count as f64).product::<f64>()
    };
    let (patterns, pairs) = (data.patterns.len(), (0..data.patterns.len()).map(choices).sum::<f64>());
    if pairs == patterns as f64 {
        return Ok(Some((0..patterns).map(|pattern| (data.weight(pattern) / data.n()).ln()).collect()));
    }
    if pairs.max(cells) > MAX_PAIRS {
        return Ok(None);
    }
    let compatible = |pattern: usize| {
        answers(pattern).fold(vec![0], |cells: Vec<usize>, (&code, &count)| {
            let codes = if code == MISSING { 0..count } else { usize::from(code)..usize::from(code) + 1 };
            cells.iter().flat_map(|cell| codes.clone().map(move |code| cell * count + code)).collect()
        })
    };
    let model = Saturated { data, cells: cells as usize, compatible: (0..patterns).map(compatible).collect() };
    let optimum = maximize(&model, &[], Effort::SINGLE, &search.inner(1, 0))?;
    Ok(Some(model.probabilities(&optimum.point).0.into_iter().map(f64::ln).collect()))
}

/// The fit of a model with `n_parameters` parameters that gives each input row the log-likelihood in `loglik`.
///
/// # Errors
/// [`Error::Model`](crate::Error::Model) if the data have continuous items, covariates or groups.
pub fn goodness_of_fit(loglik: &[f64], n_parameters: usize, data: &Data, search: &Search) -> Result<Goodness> {
    ensure!(
        data.scales.is_empty() && data.covariate_scales.is_empty() && data.responses().groups.is_none(),
        Model,
        "χ² needs categorical items alone, without covariates or groups"
    );
    ensure!(loglik.len() == data.responses().rows(), Data, "there is not one log-likelihood per row");
    let observed: Vec<f64> = (0..data.patterns.len()).map(|pattern| data.weight(pattern)).collect();
    // The patterns that nobody gave add their expected counts, which is where −n comes from.
    let statistics = |expected: &[f64]| {
        let seen = || observed.iter().zip(expected).filter(|(observed, _)| **observed > 0.0);
        [seen().map(|(o, e)| o * o / e).sum::<f64>() - data.n(), seen().map(|(o, e)| 2.0 * o * (o / e).ln()).sum()]
    };
    let expected = expected_counts(data, &data.patterns.iter().map(|&row| loglik[row]).collect::<Vec<_>>());
    let cells: f64 = data.categories().iter().map(|&count| count as f64).product::<f64>().min(f64::MAX);
    let saturated = if data.design().has_clusters() { None } else { saturated(data, cells, search)? };
    let floor = saturated.map(|saturated| statistics(&expected_counts(data, &saturated)));
    let [pearson, likelihood_ratio] = [0, 1].map(|kind| {
        floor
            .map(|floor| (statistics(&expected)[kind] - floor[kind]).max(0.0) / data.design_effect())
            .filter(|value| value.is_finite())
    });
    let df = cells - 1.0 - n_parameters as f64;
    // A table this sparse is far from any χ² reference.
    let is_dense = cells <= 1e7;
    let has_reference = is_dense && !data.design().has_unequal_weights();
    let p = |value: Option<f64>| chi_square_p(value.filter(|_| has_reference)?, df);
    let count = |pattern: usize| PatternCount {
        row: data.patterns[pattern],
        observed: observed[pattern],
        expected: expected[pattern],
    };
    Ok(Goodness {
        pearson,
        likelihood_ratio,
        df,
        pearson_p: p(pearson),
        likelihood_ratio_p: p(likelihood_ratio),
        patterns: falling_order(&observed).into_iter().map(count).collect(),
    })
}
