//! Groups that share no parameter are searched one by one.
//!
//! A joint start reaches the best optimum only if it does so in every group at once, which with many groups hardly
//! ever happens.

use std::sync::Arc;

use rayon::prelude::*;

use super::{Measurement, MixtureModel};
use crate::estimate::{Effort, Optimum, maximize};
use crate::{Error, MixtureParameters, ParameterTable, Result, Search};

/// The best optimum of a model whose groups share nothing.
///
/// Its starts are those of the group whose best was reached least often, each with the other groups at their best.
pub(super) fn search_apart<'a, M: Measurement<'a>>(model: &MixtureModel<'a, M>, search: &Search) -> Result<Optimum> {
    let groups = 0..model.table.shape().groups;
    let found: Vec<_> =
        groups.into_par_iter().map(|group| search_group(model, group, search)).collect::<Result<_>>()?;
    let (optima, estimates): (Vec<Optimum>, Vec<MixtureParameters>) = found.into_iter().unzip();
    let point = model.accept(&MixtureParameters::of_groups(&model.table, &estimates))?;
    let joint = maximize(model, &[point], Effort::SINGLE, &search.inner(1, search.seed))?;

    let hardest = optima.into_iter().min_by_key(|own| (own.degeneracy.is_none(), own.replicated, own.replications));
    let mut hardest = hardest.ok_or_else(|| Error::Model("a model needs at least one group".into()))?;
    hardest.move_objective_to(joint.objective);
    Ok(Optimum { point: joint.point, converged: joint.converged, degeneracy: joint.degeneracy, ..hardest })
}

fn search_group<'a, M: Measurement<'a>>(
    model: &MixtureModel<'a, M>,
    group: usize,
    search: &Search,
) -> Result<(Optimum, MixtureParameters)> {
    let (table, data): (Arc<ParameterTable>, _) = (Arc::new(model.table.of_group(group)), &model.data.parts()[group]);
    let unfit = || Error::Estimation(format!("group '{}' cannot be fitted", model.data.names().groups[group]));
    let mut own = MixtureModel::new(&table, data, model.measurement.on(&table, data).ok_or_else(unfit)?)?;
    own.smaller = model.smaller.as_ref().map(|smaller| vec![smaller[group].clone()]);
    let optimum = maximize(&own, &[], own.effort(), search)?;
    let estimates = own.report(&optimum.point);
    Ok((optimum, estimates))
}
