//! Grade-of-membership models: each person blends the profiles, and answers each item from one of them.

mod form;
mod general_pass;
mod gibbs;
mod gibbs_steps;
mod integral;
mod likelihood;
mod local;
mod lookup_pass;
mod marginal;
mod row_counts;
mod rule;
mod slopes;
mod stored;
mod variational;

use std::sync::Arc;

use form::GomForm;
pub use form::MAX_PROFILES;
pub(crate) use gibbs::Chain;
use likelihood::LikelihoodModel;
use serde::{Deserialize, Serialize};
use variational::VariationalModel;

use super::mixture::Measurement;
use super::{Surface, identification, memory};
use crate::error::ensure;
use crate::estimate::{Effort, maximize};
use crate::numeric::random::{Purpose, choose, dirichlet, stream};
use crate::numeric::{argmax, falling_order};
use crate::{
    Block, Data, Fit, FlagKind, Items, Key, Matrix, Mixture, Parameter, ParameterTable, Parameters, Prediction, Result,
    Rows, Sample, Search, Selection, Slot, Spec, Spread, TruncatedChiSquare,
};

/// How a GoM is estimated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GomMethod {
    /// By its marginal likelihood. Memberships are exact posterior means.
    #[default]
    Ml,
    /// By the evidence lower bound. Memberships are variational posterior means.
    Variational,
}

/// Whether the profiles share their continuous items' variances.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Variances {
    /// They do.
    #[default]
    Equal,
    /// Each has its own.
    Varying,
}

/// A grade-of-membership model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Gom {
    /// The number of extreme profiles.
    pub classes: usize,
    /// The estimator.
    pub method: GomMethod,
    /// The variances of continuous items.
    #[serde(default)]
    pub variances: Variances,
    /// Search as Finch did: every α starts at 0.2 and every item's probabilities at a Dirichlet(0.5) draw.
    /// Otherwise most starts come from latent class fits, and rows may leave poor local optima.
    #[serde(default)]
    pub plain_starts: bool,
    /// Rows of its table that are fixed. Only α₀'s may be, as for a profile likelihood.
    #[serde(default)]
    pub fixed: Vec<(Key, f64)>,
}

impl Gom {
    /// A model with this many profiles.
    pub fn new(classes: usize, method: GomMethod) -> Self {
        Self { classes, method, variances: Variances::Equal, plain_starts: false, fixed: Vec::new() }
    }

    /// With these variances of the continuous items.
    #[must_use]
    pub fn variances(self, variances: Variances) -> Self {
        Self { variances, ..self }
    }

    /// With or without Finch's search.
    #[must_use]
    pub fn plain_starts(self, plain_starts: bool) -> Self {
        Self { plain_starts, ..self }
    }

    /// With one more row of its table fixed.
    #[must_use]
    pub fn fix(mut self, key: Key, value: f64) -> Self {
        self.fixed.push((key, value));
        self
    }

    /// Its parameter table for these data.
    ///
    /// # Errors
    /// As [`Spec::check`].
    pub fn table(&self, data: &Data) -> Result<ParameterTable> {
        Ok(self.with_grades(&self.limit(data)?))
    }

    /// The table of the latent class model that this becomes as α₀ goes to zero.
    fn limit(&self, data: &Data) -> Result<ParameterTable> {
        self.check_options(data)?;
        let vary =
            if self.variances == Variances::Varying { Selection::parse("variances")? } else { Selection::default() };
        Mixture::new(self.classes).vary(vary).table(data)
    }

    /// That table with α in place of the classes' shares. With one profile, α means nothing.
    fn with_grades(&self, limit: &ParameterTable) -> ParameterTable {
        let alpha = |&(key, slot): &(Key, Slot)| match key.block {
            Block::ClassProportions => (Key { block: Block::Alpha, ..key }, slot),
            _ => (key, slot),
        };
        let fixed = self.fixed.last().filter(|_| self.classes > 1).map(|&(key, value)| (key, Slot::Fixed(value)));
        ParameterTable::from_sound_rows(limit.shape().clone(), limit.rows().iter().map(alpha).chain(fixed).collect())
    }

    fn check_options(&self, data: &Data) -> Result<()> {
        data.check_for(self.classes, MAX_PROFILES)?;
        ensure!(
            data.groups() == 1 && data.covariate_scales.is_empty(),
            Model,
            "a GoM takes neither groups nor covariates"
        );
        ensure!(
            self.fixed.iter().all(|(key, value)| *key == Key::ALPHA0 && (1e-4..=1e4).contains(value)),
            Model,
            "a GoM may have only alpha0 fixed, between 1e-4 and 1e4"
        );
        Ok(())
    }
}

/// The parameters of a grade-of-membership model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GomParameters {
    /// Grades of membership are Dirichlet(α). A small sum puts people near one profile.
    pub alpha: Vec<f64>,
    /// How each extreme profile answers.
    pub items: Items,
    /// How `predict` finds memberships.
    #[serde(default)]
    pub method: GomMethod,
}

impl Spec for Gom {
    type Parameters = GomParameters;

    fn check(&self, data: &Data, search: &Search) -> Result<()> {
        self.check_options(data)?;
        // A variational fit has a parameter for every row in every profile.
        let by_row = if self.method == GomMethod::Variational { data.patterns.len() } else { 0 };
        memory::check(
            data,
            search,
            self.classes,
            data.categories().iter().sum::<usize>() + 3 * data.scales.len() + by_row,
        )
    }

    /// Finch's search fits every number of profiles by itself.
    fn smaller(&self, _: &Data) -> Option<Self> {
        (self.classes > 1 && !self.plain_starts).then(|| Self { classes: self.classes - 1, ..self.clone() })
    }

    fn estimate(
        &self,
        data: &Data,
        search: &Search,
        starts: &[GomParameters],
        smaller: Option<&GomParameters>,
    ) -> Result<Fit<GomParameters>> {
        let mut form = GomForm::new(self, data, &search.control)?;
        form.smaller = smaller.map(|smaller| smaller.standardized(data)).transpose()?;
        if self.classes > 1 && !self.plain_starts && search.starts.is_none_or(|count| count > starts.len()) {
            form.find_limit(search)?;
        }
        let form = Arc::new(form);
        let starts: Vec<GomParameters> = starts.iter().map(|start| form.accept(start)).collect::<Result<_>>()?;
        let single = Search { starts: None, ..search.clone() };
        let (effort, search) = if self.classes == 1 { (Effort::SINGLE, &single) } else { (form.effort(), search) };
        let optimum = match self.method {
            GomMethod::Variational => {
                let model = VariationalModel::new(form.clone());
                // Rows keep creeping long after the ELBO has settled in every printed digit.
                let search = Search { tolerance: search.tolerance.max(1e-9), ..search.clone() };
                maximize(&model, &starts.iter().map(|start| model.pack(start)).collect::<Vec<_>>(), effort, &search)?
            }
            GomMethod::Ml => LikelihoodModel::search(&form, &starts, effort, search)?,
        };
        let standard = form.unpack(&optimum.point);
        let marginal = marginal::integrate(data, &standard, &search.control)?;
        let order = falling_order(&standard.alpha);
        let (parameters, boundary) = (
            form.report(&optimum.point).reordered(&order),
            form.items.boundary(&optimum.point[self.classes..][..form.items.len()]),
        );

        let mut fit = Fit::new(parameters.clone(), form.table.n_parameters(), optimum, data);
        if self.classes > 1 {
            fit.flag_classes(&[standard.items.reordered(&order)], &parameters.class_proportions(), data);
        }
        fit.elbo = (self.method == GomMethod::Variational).then_some(fit.loglik);
        (fit.loglik, fit.loglik_error) = (marginal.loglik + data.total_ln_jacobian(), marginal.error);
        fit.chi2_tr = TruncatedChiSquare::new(data, &marginal.ln_probabilities);
        fit.flag(FlagKind::AlphaAtBound, form.alpha_at_bound(&standard.alpha));
        fit.flag(FlagKind::Boundary, boundary);
        fit.flag(FlagKind::Underidentified, identification::of_grades(self, &form.items, fit.n_parameters)?);
        Ok(fit)
    }

    fn surface<'a>(&self, data: &'a Data, parameters: &GomParameters) -> Result<Surface<'a>> {
        ensure!(self.method == GomMethod::Ml, Model, "a variational fit has no standard errors");
        let form = Arc::new(GomForm::new(self, data, &crate::Control::default())?);
        let standard = form.accept(parameters)?;
        Ok(Surface { point: form.pack(&standard), model: Box::new(LikelihoodModel::around(&form, &standard)?) })
    }
}

impl GomParameters {
    /// The sum of α.
    pub fn alpha0(&self) -> f64 {
        self.alpha.iter().sum()
    }

    /// The marginal log-likelihood of each row, whatever the method; NaN for rows that are left out.
    ///
    /// # Errors
    /// As [`Parameters::predict`].
    pub fn marginal_loglik(&self, data: &Data) -> Result<Vec<f64>> {
        let marginal = marginal::integrate(data, &self.standardized(data)?, &crate::Control::default())?;
        let stats = Matrix::from_fn(data.patterns.len(), 1, |pattern, _| marginal.ln_probabilities[pattern]);
        Ok(Prediction::new(data, &stats, 0..0, 0..0).loglik)
    }

    fn standardized(&self, data: &Data) -> Result<Self> {
        self.check()?;
        Ok(Self { items: self.items.standardized(data)?, ..self.clone() })
    }
}

impl Parameters for GomParameters {
    fn check(&self) -> Result<()> {
        ensure!((1..=MAX_PROFILES).contains(&self.alpha.len()), Model, "a GoM must have 1 to {MAX_PROFILES} profiles");
        ensure!(
            self.alpha.iter().all(|alpha| (1e-8..1e8).contains(alpha)),
            Model,
            "every alpha must lie between 1e-8 and 1e8"
        );
        ensure!(
            matches!(self.items.continuous.spread, Spread::Variances(_)),
            Model,
            "a GoM's items cannot covary within a profile"
        );
        self.items.check(self.alpha.len())
    }

    fn class_proportions(&self) -> Vec<f64> {
        self.alpha.iter().map(|alpha| alpha / self.alpha0()).collect()
    }

    fn reordered(&self, order: &[usize]) -> Self {
        let copies = |class: usize| order.iter().filter(|&&other| other == class).count() as f64;
        let alpha = order.iter().map(|&class| self.alpha[class] / copies(class)).collect();
        Self { alpha, items: self.items.reordered(order), method: self.method }
    }

    fn table(&self) -> Vec<Parameter> {
        let shares = self.class_proportions().into_iter().enumerate();
        let mut table: Vec<Parameter> =
            shares.map(|(class, share)| Block::ClassProportions.in_class(class).at(share)).collect();
        let rows = self.rows().into_iter().filter(|(key, ..)| key.block != Block::Alpha || self.alpha.len() > 1);
        table.extend(rows.map(|(key, slot, value)| Parameter { key, slot: Some(slot), value }));
        if self.alpha.len() > 1 {
            table.insert(2 * self.alpha.len(), Key::ALPHA0.at(self.alpha0()));
        } else {
            table[0].slot = Some(Slot::Fixed(1.0));
        }
        table
    }

    fn predict(&self, data: &Data) -> Result<Prediction> {
        let standard = self.standardized(data)?;
        let stats = match self.method {
            GomMethod::Ml => marginal::memberships(data, &standard)?,
            GomMethod::Variational => row_counts::memberships(data, &standard),
        };
        Ok(Prediction::new(data, &stats, 1..1 + self.alpha.len(), 0..0))
    }

    fn sample(&self, rows: Rows, seed: u64) -> Result<Sample> {
        self.check()?;
        let (count, stream) = (rows.count(self.items.count())?, &mut stream(seed, Purpose::Sample, 0));
        let mut grades = Matrix::zeros(count, self.alpha.len());
        (0..count).for_each(|row| dirichlet(|profile| self.alpha[profile], grades.row_mut(row), stream));
        let responses = rows.finish(self.items.draw(count, |row, stream| choose(grades.row(row), stream), stream));
        Ok(Sample {
            responses,
            classes: (0..count).map(|row| argmax(grades.row(row).iter().copied())).collect(),
            latent: grades,
        })
    }
}
