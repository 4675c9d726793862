//! The bootstrap: resampled rows for standard errors, and rows drawn from a null model for likelihood ratios.

use std::ops::Range;

use rand::RngExt;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::errors::{Estimates, Withheld};
use crate::error::ensure;
use crate::models::information::Information;
use crate::numeric::random::{Purpose, Stream, stream};
use crate::{Block, Data, Error, Fit, Matrix, Parameter, Parameters, Result, Rows, Search, Spec, best_assignment};

/// The most draws that a bootstrap may have.
pub const MAX_DRAWS: usize = 100_000;
/// With fewer degrees of freedom between clusters, resamples do not reach as far as a 95% interval must.
const FEWEST_DESIGN_DF: usize = 10;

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
    ensure!(!fit.collapsed, Estimation, "the fit collapsed");
    Ok(fit)
}

/// A table's values, with each standardised factor turned round if its loadings oppose those of the `reference`.
fn pointing_like(reference: &[Parameter], table: &[Parameter]) -> Vec<f64> {
    let mut agreement: FxHashMap<(usize, Option<usize>, Option<usize>), f64> = FxHashMap::default();
    for (own, theirs) in table.iter().zip(reference).filter(|(row, _)| row.key.block == Block::StandardizedLoadings) {
        *agreement.entry((own.key.group, own.key.class, own.key.factor)).or_default() += own.value * theirs.value;
    }
    let turned = |&Parameter { key, value, .. }: &Parameter| {
        let sign = |factor| agreement.get(&(key.group, key.class, factor)).map_or(1.0, |total: &f64| total.signum());
        match key.block {
            Block::StandardizedLoadings
            | Block::StandardizedFactorMeans
            | Block::StandardizedFactorCoefficients
            | Block::Discriminations
            | Block::Difficulties => value * sign(key.factor),
            Block::FactorCorrelations | Block::StandardizedFactorLoadings | Block::StandardizedFactorRegressions => {
                value * sign(key.factor) * sign(key.other)
            }
            _ => value,
        }
    };
    table.iter().map(turned).collect()
}

/// Bootstrap standard errors and percentile intervals, with the number of resamples that failed.
///
/// With clusters or strata, a resample draws clusters (or else people) within each stratum, as Rao and Wu do.
///
/// Each resample is fitted from the estimates. Its classes are matched to theirs by their posteriors, and its
/// standardised factors are turned to point the same way.
///
/// # Errors
/// [`Error::Estimation`] if under half of the resamples can be fitted, [`Error::Model`] for too few clusters, and those
/// of [`Spec::fit`].
pub fn bootstrap_errors<S: Spec>(
    spec: &S,
    parameters: &S::Parameters,
    data: &Data,
    draws: usize,
    search: &Search,
) -> Result<(Estimates, usize)> {
    ensure!(
        data.design().df().is_none_or(|df| df >= FEWEST_DESIGN_DF),
        Model,
        "the bootstrap needs at least {FEWEST_DESIGN_DF} more clusters than strata; use robust errors"
    );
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
        let resampled = data.with_rows(data.design().resample(stream))?;
        let fit =
            admissible(spec.fit_from(&resampled, &search.inner(1, search.seed), std::slice::from_ref(parameters))?)?;
        let order = best_assignment(&reference.cross(&posterior(&fit.parameters)?));
        let drawn = table_of(&fit.parameters.reordered(&order))?;
        // A variance of zero leaves standardised values undefined, but not the others.
        let is_sound = |row: &Parameter| row.value.is_finite() || row.key.block.is_derived();
        ensure!(
            drawn.iter().map(|row| row.key).eq(table.iter().map(|row| row.key)) && drawn.iter().all(is_sound),
            Estimation,
            "the fit is not finite"
        );
        Ok(pointing_like(&table, &drawn))
    })?;
    let values: Matrix = results.into_iter().flatten().collect::<Vec<_>>().try_into()?;
    let (values, good) = (values.transpose(), values.rows());
    ensure!(2 * good >= draws.max(4), Estimation, "only {good} of {draws} bootstrap resamples could be fitted");

    // Resamples that start from the estimates stay where those are on a ridge or on the way to infinity.
    let withheld = match Information::new(spec.surface(data, parameters)?, data, &search.control) {
        Ok(information) => Withheld::new(&information, &table, &information.jacobian(data, &search.control)?),
        Err(Error::Cancelled) => return Err(Error::Cancelled),
        Err(_) => Withheld::none(table.len()),
    };
    let estimates = Estimates::of_draws(table, values, withheld, data.design().df());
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
/// covariates and groups.
///
/// `search.starts` (20 by default) is the larger model's number of starts in each replicate; it is raised
/// fourfold where that model falls clearly behind the null. If it then has no better admissible solution, the ratio
/// is zero, since it contains the null. The null starts from its own parameters and half as many others.
/// With a `level`, drawing stops as soon as the test can no longer be significant at that level.
///
/// # Errors
/// [`Error::Estimation`] if under half of the samples can be fitted; [`Error::Model`] for too few or too many draws,
/// and for data with clusters or unequal sampling weights.
pub fn bootstrap_test<N: Spec, A: Spec>(
    null: (&N, &Fit<N::Parameters>),
    alternative: (&A, &Fit<A::Parameters>),
    data: &Data,
    draws: usize,
    level: Option<f64>,
    search: &Search,
) -> Result<BootstrapTest> {
    ensure!(
        !data.design().has_clusters() && !data.design().has_unequal_weights(),
        Model,
        "the bootstrap likelihood-ratio test does not hold with clusters or sampling weights"
    );
    plan(draws, search)?;
    let (template, starts) = (data.people()?, search.starts.unwrap_or(20));
    let draw = |stream: &mut Stream| {
        let seed: u64 = stream.random();
        let sample = data.with_rows(null.1.parameters.sample(Rows::Like(&template), seed)?.responses)?;
        let inner = |starts: usize| Search { tolerance: search.tolerance.max(1e-8), ..search.inner(starts, seed) };
        let smaller = admissible(null.0.fit_from(
            &sample,
            &inner(starts.div_ceil(2)),
            std::slice::from_ref(&null.1.parameters),
        )?)?;
        let ratio = |starts: usize| -> Result<f64> {
            let larger = alternative.0.fit(&sample, &inner(starts))?;
            Ok(if larger.collapsed { f64::NEG_INFINITY } else { 2.0 * (larger.loglik - smaller.loglik) })
        };
        let first = ratio(starts)?;
        Ok(if first > -1.0 { first } else { ratio(4 * starts)? }.max(0.0))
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
