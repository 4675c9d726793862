//! The bootstrap: resampled rows for standard errors, and rows drawn from a null model for likelihood ratios.

use std::ops::Range;

use rand::RngExt;
use rand_distr::{Binomial, Distribution};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::errors::{Estimate, Estimates};
use crate::error::ensure;
use crate::numeric::random::{Purpose, Stream, stream};
use crate::{
    Data, Error, Fit, FlagKind, Matrix, Parameters, Responses, Result, Rows, Search, Spec, Weights, best_assignment,
};

/// The most draws that a bootstrap may have.
pub const MAX_DRAWS: usize = 100_000;

/// Each replicate's result, or `None` where it failed.
fn replicate<T: Send>(
    draws: Range<usize>,
    search: &Search,
    work: impl Fn(&mut Stream) -> Result<T> + Sync,
) -> Result<Vec<Option<T>>> {
    let one = |draw: usize| {
        let result = search.control.check().and_then(|()| work(&mut stream(search.seed, Purpose::Bootstrap, draw)));
        search.control.advance();
        if let Err(Error::Cancelled) = result { Err(Error::Cancelled) } else { Ok(result.ok()) }
    };
    draws.into_par_iter().with_max_len(1).map(one).collect()
}

fn plan(draws: usize, search: &Search) -> Result<()> {
    ensure!((2..=MAX_DRAWS).contains(&draws), Model, "the number of bootstrap draws must be 2 to {MAX_DRAWS}");
    search.control.plan(draws);
    Ok(())
}

fn admissible<P>(fit: Fit<P>) -> Result<Fit<P>> {
    ensure!(!fit.has(FlagKind::Degenerate), Estimation, "the fit is degenerate");
    Ok(fit)
}

/// As many people again, drawn with replacement.
fn resample(data: &Data, stream: &mut Stream) -> Responses {
    let sampling = matches!(data.responses().weights, Weights::Sampling(_));
    let (mut people, mut mass, mut rows, mut weights) = (data.n().round() as u64, data.n(), Vec::new(), Vec::new());
    for (row, _, weight) in data.used_rows().filter(|(_, _, weight)| *weight > 0.0) {
        let size = if sampling { 1.0 } else { weight };
        let count =
            Binomial::new(people, (size / mass).clamp(0.0, 1.0)).map_or(people, |binomial| binomial.sample(stream));
        (people, mass) = (people - count, mass - size);
        if count > 0 {
            rows.push(row);
            weights.push(count as f64 * weight / size);
        }
    }
    Responses { weights: Weights::Frequency(weights), ..data.responses().pick(&rows) }
}

/// Bootstrap standard errors and percentile intervals, with the number of resamples that failed.
///
/// Each resample is fitted from the estimates, and its classes are matched to theirs by their posteriors.
pub fn bootstrap_errors<S: Spec>(
    spec: &S,
    parameters: &S::Parameters,
    data: &Data,
    draws: usize,
    search: &Search,
) -> Result<(Estimates, usize)> {
    let table_of =
        |parameters: &S::Parameters| spec.surface(data, parameters).map(|surface| surface.model.table(&surface.point));
    let posterior = |parameters: &S::Parameters| {
        let weighted =
            |row: usize, _, value: f64| if value.is_nan() { 0.0 } else { value * data.responses().weight(row).sqrt() };
        parameters.predict(data).map(|prediction| prediction.posterior.map(weighted))
    };
    let (table, reference) = (table_of(parameters)?, posterior(parameters)?);
    plan(draws, search)?;
    let results = replicate(0..draws, search, |stream| {
        let resampled = Data::new(resample(data, stream))?;
        let fit =
            admissible(spec.fit_from(&resampled, &search.inner(1, search.seed), std::slice::from_ref(parameters))?)?;
        let order = best_assignment(&reference.cross(&posterior(&fit.parameters)?));
        let values: Vec<f64> = table_of(&fit.parameters.reordered(&order))?.iter().map(|row| row.value).collect();
        ensure!(
            values.len() == table.len() && values.iter().all(|value| value.is_finite()),
            Estimation,
            "the fit is not finite"
        );
        Ok(values)
    })?;
    let values: Matrix = results.into_iter().flatten().collect::<Vec<_>>().try_into()?;
    let (values, good) = (values.transpose(), values.rows());
    ensure!(2 * good >= draws.max(4), Estimation, "only {good} of {draws} bootstrap resamples could be fitted");

    let means: Vec<f64> = (0..values.rows()).map(|row| values.row(row).iter().sum::<f64>() / good as f64).collect();
    let deviations = values.map(|row, _, value| (value - means[row]) / ((good - 1) as f64).sqrt());
    let mut estimates = Estimates::new(table, deviations.clone(), deviations, |_| false);
    for (row, error) in estimates.errors.iter_mut().enumerate() {
        *error = error.map(|_| Estimate::of_draws(values.row(row)));
    }
    Ok((estimates, draws - good))
}

/// A parametric bootstrap test of a likelihood ratio.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BootstrapTest {
    /// Twice the gain in log-likelihood on the data.
    pub ratio: f64,
    /// (b + 1) / (B + 1), where b of the B fitted replicates reach that ratio.
    pub p: f64,
    /// Each fitted replicate's ratio.
    pub ratios: Vec<f64>,
    /// The replicates that could not be fitted, which are not counted in B.
    pub failed: usize,
}

/// Tests a null model against a larger one, on data drawn from the null with the data's own missing answers,
/// covariates and weights.
///
/// `search.starts` (20 by default) is the larger model's number of starts in each replicate; it is raised
/// where the ratio comes out negative. The null starts from its own parameters and half as many others.
/// With a `level`, drawing stops as soon as the test can no longer be significant at that level.
pub fn bootstrap_test<N: Spec, A: Spec>(
    null: (&N, &Fit<N::Parameters>),
    alternative: (&A, &Fit<A::Parameters>),
    data: &Data,
    draws: usize,
    level: Option<f64>,
    search: &Search,
) -> Result<BootstrapTest> {
    plan(draws, search)?;
    let (template, starts) = (data.people()?, search.starts.unwrap_or(20));
    let draw = |stream: &mut Stream| {
        let seed: u64 = stream.random();
        let sample = Data::new(null.1.parameters.sample(Rows::Like(&template), seed)?.responses)?;
        let inner = |starts: usize| Search { tolerance: search.tolerance.max(1e-8), ..search.inner(starts, seed) };
        let smaller = admissible(null.0.fit_from(
            &sample,
            &inner(starts.div_ceil(2)),
            std::slice::from_ref(&null.1.parameters),
        )?)?;
        let ratio = |starts: usize| {
            admissible(alternative.0.fit(&sample, &inner(starts))?).map(|larger| 2.0 * (larger.loglik - smaller.loglik))
        };
        let reached = [1, 4, 16].into_iter().map(|times| ratio(times * starts)).find(|ratio| match ratio {
            Ok(ratio) => *ratio > -0.05,
            Err(error) => *error == Error::Cancelled,
        });
        reached
            .unwrap_or(Err(Error::Estimation("the larger model never reached the smaller".into())))
            .map(|ratio| ratio.max(0.0))
    };
    let ratio = (2.0 * (alternative.1.loglik - null.1.loglik)).max(0.0);
    let (mut ratios, mut done, mut reached) = (Vec::new(), 0, 0);
    while done < draws && level.is_none_or(|level| (reached + 1) as f64 <= level * (draws + 1) as f64) {
        let end = draws.min(if level.is_some() { done + (done / 2).max(2) } else { draws });
        ratios.extend(replicate(done..end, search, draw)?.into_iter().flatten());
        // Ratios that differ by less than the fits' precision are ties.
        (done, reached) = (end, ratios.iter().filter(|&&other| other >= ratio - 1e-3).count());
    }
    ensure!(done > 0, Model, "{draws} bootstrap draws are too few for a test at that level");
    ensure!(2 * ratios.len() >= done, Estimation, "only {} of {done} bootstrap samples could be fitted", ratios.len());
    Ok(BootstrapTest {
        ratio,
        p: (reached + 1) as f64 / (ratios.len() + 1) as f64,
        failed: done - ratios.len(),
        ratios,
    })
}
