//! Latent class and latent profile models: within a class, items are independent or jointly normal.

mod pass;
mod update;

use serde::{Deserialize, Serialize};
pub(crate) use update::LcaModel;

use super::items::ItemForm;
use super::membership::SIZES;
use super::{MAX_CLASSES, Surface, identification, memory};
use crate::estimate::{Effort, maximize};
use crate::numeric::Detail;
use crate::numeric::random::{Purpose, stream};
use crate::{
    Covariance, Data, Error, Fit, FlagKind, Items, Matrix, Membership, Parameter, Parameters, Prediction, Result, Rows,
    Sample, Search, Spec,
};

/// A latent class model for categorical items, continuous items (latent profiles), or both.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lca {
    /// The number of classes.
    pub classes: usize,
    /// The structure of the continuous items.
    #[serde(default)]
    pub covariance: Covariance,
}

impl Lca {
    /// Independent items, with variances that all classes share.
    pub fn new(classes: usize) -> Self {
        Self { classes, covariance: Covariance::default() }
    }
}

/// The parameters of a latent class model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LcaParameters {
    /// The distribution of classes.
    pub membership: Membership,
    /// How each class answers.
    pub items: Items,
}

impl Spec for Lca {
    type Parameters = LcaParameters;

    fn check(&self, data: &Data, search: &Search) -> Result<()> {
        data.check_for(self.classes, MAX_CLASSES)?;
        let items = ItemForm::new(data, self.classes, self.covariance)?;
        memory::check(data, search, self.classes, items.cells + items.gaussian.class_stats())
    }

    fn smaller(&self, data: &Data) -> Option<Self> {
        (self.classes > 1 && data.groups.is_empty()).then(|| Self { classes: self.classes - 1, ..*self })
    }

    fn estimate(
        &self,
        data: &Data,
        search: &Search,
        starts: &[LcaParameters],
        smaller: Option<&LcaParameters>,
    ) -> Result<Fit<LcaParameters>> {
        let mut model = LcaModel::new(self, data)?;
        model.smaller = smaller.map(|smaller| smaller.standardized(data)).transpose()?;
        let given: Vec<Vec<f64>> = starts.iter().map(|start| model.pack(start)).collect::<Result<_>>()?;
        let latent = model.membership.is_latent();
        let optimum = if latent {
            maximize(&model, &given, model.effort(), search)?
        } else {
            maximize(&model, &given, Effort::SINGLE, &Search { starts: None, ..search.clone() })?
        };
        let standard = model.unpack(&optimum.point);
        let parameters = model.report(&optimum.point);
        let parameters = parameters.reordered(&model.membership.order(&parameters.membership));
        let separation = model.membership.separation(&model, &optimum.point);

        let n_parameters = model.membership.n_parameters() + model.items.n_parameters();
        let mut fit = Fit::new(parameters.clone(), n_parameters, optimum, data);
        if latent {
            let stats = data.sum(|tiles| pass::general(data, &standard, tiles, Detail::Totals));
            fit.entropy = Some(model.membership.entropy(&stats));
            fit.flag_classes(&parameters.items, &parameters.membership.proportions, data);
        }
        fit.flag(FlagKind::Boundary, standard.items.categorical.boundary());
        fit.flag(FlagKind::Boundary, separation.message());
        fit.flag(FlagKind::Underidentified, identification::of_classes(self, &model, n_parameters)?);
        Ok(fit)
    }

    fn surface<'a>(&self, data: &'a Data, parameters: &LcaParameters) -> Result<Surface<'a>> {
        let model = LcaModel::new(self, data)?;
        Ok(Surface { point: model.pack(parameters)?, model: Box::new(model) })
    }
}

impl LcaParameters {
    fn standardized(&self, data: &Data) -> Result<Self> {
        self.check()?;
        Ok(Self { membership: self.membership.standardized(data)?, items: self.items.standardized(data)? })
    }
}

impl Parameters for LcaParameters {
    fn check(&self) -> Result<()> {
        self.membership.check()?;
        self.items.check(self.membership.proportions.len())
    }

    fn class_proportions(&self) -> Vec<f64> {
        self.membership.proportions.clone()
    }

    fn reordered(&self, order: &[usize]) -> Self {
        Self { membership: self.membership.reordered(order), items: self.items.reordered(order) }
    }

    fn table(&self) -> Vec<Parameter> {
        let mut table = Vec::new();
        self.membership.list(&mut table);
        self.items.list(&mut table);
        table
    }

    fn predict(&self, data: &Data) -> Result<Prediction> {
        let standard = self.standardized(data)?;
        let stats = data
            .by_pattern(standard.membership.stats(), |tiles| pass::general(data, &standard, tiles, Detail::Posteriors));
        if !stats.is_finite() {
            return Err(Error::Model("a class's covariance matrix is too near singular to give posteriors".into()));
        }
        Ok(Prediction::new(data, &stats, SIZES..SIZES + self.membership.proportions.len(), 0..0))
    }

    fn sample(&self, rows: Rows, seed: u64) -> Result<Sample> {
        self.check()?;
        let (count, stream) = (rows.count(self.items.count())?, &mut stream(seed, Purpose::Sample, 0));
        let classes = self.membership.draw(rows, count, stream)?;
        let responses = rows.finish(self.items.draw(count, |row, _| classes[row], stream));
        Ok(Sample { responses, classes, latent: Matrix::zeros(count, 0) })
    }
}
