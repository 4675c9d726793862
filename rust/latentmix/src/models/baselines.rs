//! The saturated and the independence models of continuous items, given the groups and any covariates.

use super::information::Information;
use crate::data::Baselines;
use crate::numeric::{LN_2PI, pick, triangle};
use crate::{
    Block, Control, Data, Error, Fit, FlagKind, Invariance, Likelihood, Matrix, Mixture, MixtureParameters, Names,
    ParameterTable, Responses, Result, Search, Spec, Surface,
};

/// The covariates that predict some item or factor, rising.
pub(crate) fn regressors(table: &ParameterTable) -> Vec<usize> {
    let rows = [Block::FactorCoefficients, Block::ItemCoefficients].into_iter().flat_map(|block| table.block(block));
    let mut covariates: Vec<usize> = rows.filter_map(|(key, _)| key.other).collect();
    covariates.sort_unstable();
    covariates.dedup();
    covariates
}

/// Mplus's scaling correction factor: how many times the design and misfit inflate a model's number of parameters. `None`
/// if it cannot be found.
pub(crate) fn scaling_factor(
    surface: Surface,
    n_parameters: usize,
    data: &Data,
    control: &Control,
) -> Result<Option<f64>> {
    match Information::new(surface, data, control)
        .and_then(|information| information.effective_parameters(data, control))
    {
        Err(Error::Cancelled) => Err(Error::Cancelled),
        effective => Ok(effective.ok().map(|effective| effective / n_parameters.max(1) as f64)),
    }
}

/// With their scaling factors if they are to be `scaled`. `None` if the saturated model is degenerate.
pub(crate) fn baselines(data: &Data, regressors: &[usize], scaled: bool, search: &Search) -> Result<Option<Baselines>> {
    let cell =
        Some(&data.summaries.baselines).filter(|_| regressors.is_empty() && scaled == data.design().is_complex());
    if let Some(known) = cell.and_then(|cell| cell.get()) {
        return Ok(known.clone());
    }
    // Fitted outside the cell: a thread that waited there for its own parallel work could wait for ever.
    let found =
        fit_baselines(data, regressors, scaled, &Search { control: search.control.uncounted(), ..Search::default() })?;
    Ok(cell.map_or(found.clone(), |cell| cell.get_or_init(|| found).clone()))
}

fn fit_baselines(data: &Data, regressors: &[usize], scaled: bool, search: &Search) -> Result<Option<Baselines>> {
    if let Some(baselines) = (!scaled && regressors.is_empty()).then(|| of_complete_rows(data)).flatten() {
        return Ok(Some(baselines));
    }
    let normal = |data: &Data, covarying: bool| -> Result<(Likelihood, Fit<MixtureParameters>)> {
        let spec = Mixture { covarying, invariance: Invariance::Configural, ..Mixture::new(1) };
        let fit = spec.estimate(data.condensed(), search, &[], None)?;
        let mut likelihood = fit.likelihood();
        if scaled {
            likelihood.scaling_factor =
                scaling_factor(fit.parameters.surface(data)?, fit.n_parameters, data, &search.control)?;
        }
        Ok((likelihood, fit))
    };
    let (saturated, fit) = if regressors.is_empty() {
        normal(data, true)?
    } else {
        // The items' likelihood given the covariates is that of both together, less that of the covariates.
        let (both, fit) = normal(&with_covariates_as_items(data, data.scales.len(), regressors)?, true)?;
        let (covariates, _) = normal(&with_covariates_as_items(data, 0, regressors)?, true)?;
        let effective = |model: Likelihood| Some(model.scaling_factor? * model.n_parameters as f64);
        let n_parameters = both.n_parameters - covariates.n_parameters;
        let scaling_factor = effective(both).zip(effective(covariates)).map(|(a, b)| (a - b) / n_parameters as f64);
        (Likelihood { loglik: both.loglik - covariates.loglik, n_parameters, scaling_factor }, fit)
    };
    if fit.has(FlagKind::Degenerate) {
        return Ok(None);
    }
    let covariances = fit.parameters.equations().iter().map(|group| group.item_covariances()).collect();
    Ok(Some(Baselines {
        saturated,
        independent: normal(data, false)?.0,
        means: fit.parameters.item_moments().0,
        covariances,
    }))
}

/// With no answer missing, the estimates are the groups' own moments. `None` if answers are missing, or if some group's
/// items are so nearly collinear that the rule for degeneracy must judge them.
fn of_complete_rows(data: &Data) -> Option<Baselines> {
    if data.complete.contains(&false) {
        return None;
    }
    let (items, groups, scales) = (data.scales.len(), data.groups(), &data.scales);
    let likelihood = |parameters_each: usize| Likelihood {
        loglik: data.total_ln_jacobian() - 0.5 * data.n() * items as f64 * (1.0 + LN_2PI),
        n_parameters: groups * parameters_each,
        scaling_factor: None,
    };
    let mut baselines = Baselines {
        saturated: likelihood(items + triangle(items)),
        independent: likelihood(2 * items),
        means: Matrix::zeros(groups, items),
        covariances: Vec::new(),
    };
    for (group, part) in data.condensed().parts().iter().enumerate() {
        let (weight, means, covariance) = part.moments(&Vec::from_iter(0..part.patterns.len()));
        let covariance = covariance.corner(items);
        let factor = covariance.cholesky()?;
        if (factor.unexplained_shares().iter().enumerate()).any(|(a, share)| share * covariance[(a, a)] < 0.01) {
            return None;
        }
        baselines.saturated.loglik -= 0.5 * weight * factor.ln_determinant();
        for (item, scale) in scales.iter().enumerate() {
            baselines.independent.loglik -= 0.5 * weight * covariance[(item, item)].ln();
            baselines.means[(group, item)] = scale.inverse().apply(means[item]);
        }
        baselines.covariances.push(covariance.map(|a, b, value| value * scales[a].spread * scales[b].spread));
    }
    Some(baselines)
}

/// The same rows and design, with their first `items` and then the `regressors` as continuous items. Rows that the
/// data leave out have no answers.
fn with_covariates_as_items(data: &Data, items: usize, regressors: &[usize]) -> Result<Data> {
    let source = data.responses();
    let covariates = source.covariates.clone().unwrap_or_default();
    let mut values = Matrix::filled(source.rows(), items + regressors.len(), f64::NAN);
    for (row, ..) in data.used_rows() {
        let (answers, predictors) = values.row_mut(row).split_at_mut(items);
        answers.copy_from_slice(&source.values.row(row)[..items]);
        predictors.copy_from_slice(&pick(covariates.row(row), regressors));
    }
    Data::named(
        Responses { values, covariates: None, ..source.clone() },
        Names { groups: data.names().groups.clone(), ..Names::default() },
    )
}
