//! Exploratory item factor analysis: EFA where some items are ordinal or counts.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Efa, Rotation, orthogonal, principal_loadings};
use crate::error::ensure;
use crate::estimate::{Effort, maximize};
use crate::latent::Place;
use crate::models::generalized_form::GeneralizedForm;
use crate::models::mixture::{Measurement, MixtureModel};
use crate::numeric::random::{Purpose, stream};
use crate::numeric::{lower, triangle};
use crate::{
    Block, Data, Fit, FlagKind, ItemFamily, ItemKinds, ItemModel, Key, Matrix, MixtureParameters, ParameterId,
    ParameterTable, Parameters, Result, Search, Shape, Slot, Spec,
};

/// An exploratory factor model of ordinal items or counts, with any continuous items beside them. Its factors have
/// unit variance. [`Efa::kinds`] makes one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ItemEfa {
    /// The number of factors.
    pub factors: usize,
    /// The rotation, which works on the standardised loadings.
    #[serde(default)]
    pub rotation: Rotation,
    /// The ordinal items and the counts.
    pub kinds: ItemKinds,
}

impl Efa {
    /// The same model for these ordinal items and counts.
    pub fn kinds(self, kinds: ItemKinds) -> ItemEfa {
        ItemEfa { factors: self.factors, rotation: self.rotation, kinds }
    }
}

/// A table in which every item loads on every factor. The factors covary, and their variances are as given.
fn table(shape: Shape, variance: Option<f64>) -> Arc<ParameterTable> {
    let mut keys: Vec<(Key, Option<f64>)> = vec![(Block::ClassProportions.in_class(0), Some(1.0))];
    for factor in 0..shape.factors.len() {
        keys.extend((0..shape.items()).map(|item| (Block::Loadings.in_class(0).of_factor(factor).of_item(item), None)));
        keys.push((Block::FactorMeans.in_class(0).of_factor(factor), Some(0.0)));
        keys.push((Block::FactorVariances.in_class(0).of_factor(factor), variance));
    }
    let pairs = lower(shape.factors.len()).filter(|(a, b)| a != b);
    keys.extend(pairs.map(|(a, b)| (Block::FactorCovariances.in_class(0).of_factor(a).with(b), None)));
    for item in 0..shape.items() {
        let free = |block: Block| (block.in_class(0).of_item(item), None);
        keys.extend((0..shape.thresholds(item)).map(|below| (free(Block::Thresholds).0.with(below), None)));
        keys.extend((!shape.family(item).is_ordinal()).then(|| free(Block::Intercepts)));
        keys.extend((shape.family(item) == ItemFamily::Normal).then(|| free(Block::ResidualVariances)));
    }
    let row =
        |(id, (key, fixed)): (usize, (Key, Option<f64>))| (key, fixed.map_or(Slot::Free(ParameterId(id)), Slot::Fixed));
    Arc::new(ParameterTable::from_sound_rows(shape, keys.into_iter().enumerate().map(row).collect()))
}

impl ItemEfa {
    fn shape(&self, data: &Data) -> Result<Shape> {
        let categories = data.categories().to_vec();
        Ok(Shape {
            groups: 1,
            classes: 1,
            continuous: data.scales.len(),
            families: self.kinds.families(data.names(), categories.len())?,
            factors: (1..=self.factors).map(|number| format!("f{number}")).collect(),
            categories,
            ..Shape::default()
        })
    }

    /// Estimates that have unit variances and these `loadings` and `correlations`, and are otherwise as `found`.
    fn with_factors(
        found: &MixtureParameters,
        shape: Shape,
        loadings: &Matrix,
        correlations: &Matrix,
    ) -> MixtureParameters {
        let mut estimates = found.in_table(&table(shape, Some(1.0)));
        for ((key, _), value) in estimates.table.rows().iter().zip(&mut estimates.values) {
            match Place::of(key, 0) {
                Some(Place::Loading(item, factor)) => *value = loadings[(item, factor)],
                Some(Place::Disturbance(a, b)) => *value = if a == b { 1.0 } else { correlations[(a, b)] },
                _ => {}
            }
        }
        estimates
    }

    /// The rotated estimates, or the unrotated ones with the reason.
    fn rotate(
        &self,
        found: &MixtureParameters,
        data: &Data,
        search: &Search,
    ) -> Result<(MixtureParameters, Option<String>)> {
        let (shape, equations) = (found.shape(), found.equations().swap_remove(0));
        // On the scale of its z, a count's own noise has about the variance 1 / its mean.
        let residual = |_, item: usize| match shape.family(item) {
            ItemFamily::Poisson => data.scales[item - shape.categories.len()].centre.recip(),
            _ => equations.residual_variances[item],
        };
        let loadings = equations.loadings.times(&equations.disturbances.scaled_root());
        let (rotated, why) =
            self.rotation.or_none(&orthogonal(loadings, Matrix::from_fn(1, shape.items(), residual)), search)?;
        Ok((Self::with_factors(found, shape.clone(), &rotated.loadings[0], &rotated.factors.covariance_matrix(0)), why))
    }
}

impl Spec for ItemEfa {
    type Parameters = MixtureParameters;

    fn check(&self, data: &Data, search: &Search) -> Result<()> {
        let has_loadings = matches!(self.kinds.model, ItemModel::Graded | ItemModel::Gpcm);
        ensure!(has_loadings, Model, "EFA needs loadings to estimate, so its item model must be graded or gpcm");
        Efa::new(self.factors).check_size(data, search)?;
        let shape = self.shape(data)?;
        let nominal = (0..shape.items()).find(|&item| shape.family(item) == ItemFamily::Nominal);
        ensure!(
            nominal.is_none(),
            Data,
            "EFA needs items whose answers are in order, and {} is nominal",
            data.item_name(nominal.unwrap_or(0))
        );
        ensure!(shape.is_generalized(), Model, "an item factor analysis needs an ordinal item or a count");
        Ok(())
    }

    /// The smaller model's estimates, with one more factor that has next to no loadings.
    fn start_from(&self, other: &Self, estimates: &MixtureParameters) -> Option<MixtureParameters> {
        if other.factors + 1 != self.factors || other.kinds != self.kinds {
            return None;
        }
        let (equations, mut shape) = (estimates.equations().swap_remove(0), estimates.shape().clone());
        shape.factors.push(format!("f{}", self.factors));
        let loadings = equations.loadings.times(&equations.disturbances.root());
        let loadings = super::with_trifling_factor(&loadings, |item| equations.residual_variances[item].max(1e-6));
        Some(Self::with_factors(estimates, shape, &loadings, &Matrix::identity(self.factors)))
    }

    fn estimate(
        &self,
        data: &Data,
        search: &Search,
        starts: &[MixtureParameters],
        _: Option<&MixtureParameters>,
    ) -> Result<Fit<MixtureParameters>> {
        // Every variance is left free, and the rotation then takes out what is spare.
        let table = table(self.shape(data)?, None);
        let mut model = MixtureModel::new(&table, data, GeneralizedForm::new(&table, data)?)?;
        let accept = |start: &MixtureParameters| {
            ensure!(
                start.shape() == table.shape(),
                Model,
                "a start must be of the same items and {} factors",
                self.factors
            );
            start.check().and_then(|()| model.accept(start))
        };
        let mut given: Vec<Vec<f64>> = starts.iter().map(accept).collect::<Result<_>>()?;
        for index in given.len()..search.starts.unwrap_or(2).min(2) {
            let (form, stream) = (&model.measurement, &mut stream(search.seed, Purpose::Start, index));
            let (loadings, _) = principal_loadings(form.correlations(), self.factors, index, stream);
            given.push(model.pack(&[form.with_loadings(&loadings)], None));
        }
        let mut optimum = maximize(&model, &given, Effort::between(2, 8), &search.rougher(GeneralizedForm::ROUGHNESS))?;
        let accuracy = GeneralizedForm::settle(&mut model, &mut optimum, search)?;

        let own = &optimum.point[model.first()..];
        let boundary =
            model.measurement.boundary(own).or_else(|| model.measurement.vanished(own).heywood(table.shape(), data));
        let (parameters, why_unrotated) = self.rotate(&model.report(&optimum.point), data, search)?;
        let mut fit = Fit::new(
            parameters,
            table.n_parameters() - triangle(self.factors) - triangle(self.factors - 1),
            optimum,
            data,
        );
        fit.loglik_error = accuracy.error;
        fit.flag(FlagKind::Inexact, accuracy.doubt);
        if !fit.collapsed {
            fit.flag(FlagKind::Degenerate, why_unrotated);
            fit.flag(FlagKind::Boundary, boundary);
        }
        Ok(fit)
    }
}
