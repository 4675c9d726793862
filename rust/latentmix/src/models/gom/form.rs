//! What every GoM estimator shares: the coordinates (ln α, then the items), the starts and the step for α.

use std::collections::BTreeMap;
use std::sync::Arc;

use statrs::function::gamma::{digamma, ln_gamma};

use super::{Gom, GomMethod, GomParameters};
use crate::error::ensure;
use crate::estimate::{Effort, Limits, Model, Part, climb, maximize};
use crate::models::degeneracy;
use crate::models::item_form::ItemForm;
use crate::models::mixture::{Measurement, MixtureModel};
use crate::models::starts::{ClassChange, Split};
use crate::numeric::random::{Stream, normal};
use crate::{Control, Data, Key, ParameterTable, Parameters, Result, Search};

/// The most profiles that a GoM may have.
pub const MAX_PROFILES: usize = 20;
/// ln 1e-4 and ln 1e4.
const LN_ALPHA: (f64, f64) = (-4.0 * std::f64::consts::LN_10, 4.0 * std::f64::consts::LN_10);
/// An α₀ at which a GoM is all but a latent class model.
const NEAR_LIMIT: f64 = 0.005;

pub(super) struct GomForm<'a> {
    pub spec: Gom,
    pub table: ParameterTable,
    /// The table's α₀, if that is fixed.
    alpha0: Option<f64>,
    pub items: ItemForm<'a>,
    pub control: Control,
    /// Each number of answers that rows give, with those rows' weight.
    lengths: Vec<(f64, f64)>,
    classes: MixtureModel<'a, ItemForm<'a>>,
    /// The best latent class fit, which the first starts come from, and its log-likelihood.
    limit: Option<(Vec<f64>, f64)>,
    /// The best fit with one profile fewer, in standard units, if some starts are to come from it.
    pub smaller: Option<GomParameters>,
}

impl<'a> GomForm<'a> {
    pub fn new(spec: &Gom, data: &'a Data, control: &Control) -> Result<Self> {
        let limit = Arc::new(spec.limit(data)?);
        let table = spec.with_grades(&limit);
        let mut lengths = BTreeMap::new();
        for (pattern, &row) in data.patterns.iter().enumerate() {
            *lengths.entry(data.responses().answers(row)).or_default() += data.weight(pattern);
        }
        Ok(Self {
            spec: spec.clone(),
            alpha0: table.slot(Key::ALPHA0).and_then(|slot| slot.fixed()),
            table,
            items: ItemForm::new(&limit, data)?,
            control: control.clone(),
            limit: None,
            smaller: None,
            lengths: lengths.into_iter().map(|(answers, weight)| (answers as f64, weight)).collect(),
            classes: MixtureModel::new(&limit, data, ItemForm::new(&limit, data)?)?,
        })
    }

    /// The same form on a sample of a large table's rows.
    pub fn thinned(&self) -> Option<Self> {
        let thinned = (self.spec.classes > 1).then(|| self.items.data.thinned())??;
        Some(Self {
            limit: self.limit.clone(),
            smaller: self.smaller.clone(),
            ..Self::new(&self.spec, thinned, &self.control).ok()?
        })
    }

    /// Finds the best latent class fit. As α₀ → 0 it is a GoM too, and often near the best one.
    pub fn find_limit(&mut self, search: &Search) -> Result<()> {
        let search =
            Search { control: search.control.uncounted(), tolerance: search.tolerance.max(1e-8), ..search.clone() };
        let optimum = maximize(&self.classes, &[], self.classes.effort(), &search)?;
        self.limit = Some((optimum.point, optimum.objective));
        Ok(())
    }

    /// A pass costs far more than a latent class model's, and by ML more with every profile.
    pub fn effort(&self) -> Effort {
        let (profiles, per_profile) = (self.spec.classes, self.items.cells + 4 * self.items.data.scales.len() + 16);
        let passes_worth = match self.spec.method {
            GomMethod::Variational => 8 * profiles,
            GomMethod::Ml => 16 * 4usize.pow(profiles.min(6) as u32 - 1),
        };
        Effort::for_mixture(profiles, self.items.data, passes_worth * per_profile)
    }

    pub fn len(&self) -> usize {
        self.spec.classes + self.items.len()
    }

    /// A user's start, in standard units.
    pub fn accept(&self, start: &GomParameters) -> Result<GomParameters> {
        ensure!(start.alpha.len() == self.spec.classes, Model, "a start must have {} profiles", self.spec.classes);
        start.standardized(self.items.data)
    }

    /// From standard units.
    pub fn pack(&self, parameters: &GomParameters) -> Vec<f64> {
        let mut point: Vec<f64> = parameters
            .alpha
            .iter()
            .map(|alpha| alpha.ln())
            .chain(self.items.pack_items(&[&parameters.items], None))
            .collect();
        self.project(&mut point);
        point
    }

    /// In standard units.
    pub fn unpack(&self, point: &[f64]) -> GomParameters {
        let (ln_alpha, items) = point.split_at(self.spec.classes);
        GomParameters {
            alpha: ln_alpha.iter().map(|ln| ln.exp()).collect(),
            items: self.items.items(0, items),
            method: self.spec.method,
        }
    }

    /// In the user's units.
    pub fn report(&self, point: &[f64]) -> GomParameters {
        let standard = self.unpack(point);
        GomParameters { items: standard.items.in_original_units(self.items.data), ..standard }
    }

    pub fn project(&self, point: &mut [f64]) {
        let (ln_alpha, items) = point.split_at_mut(self.spec.classes);
        ln_alpha.iter_mut().for_each(|ln| *ln = ln.clamp(LN_ALPHA.0, LN_ALPHA.1));
        if let Some(alpha0) = self.alpha0 {
            let excess = (ln_alpha.iter().map(|ln| ln.exp()).sum::<f64>() / alpha0).ln();
            ln_alpha.iter_mut().for_each(|ln| *ln -= excess);
        }
        self.items.project(items);
    }

    /// Σ over rows of ln Γ(α₀) − ln Γ(α₀ + answers), and of ψ(α₀ + answers) − ψ(α₀).
    pub fn length_terms(&self, alpha0: f64) -> (f64, f64) {
        let (ln_at_zero, slope_at_zero) = (ln_gamma(alpha0), digamma(alpha0));
        self.lengths.iter().fold((0.0, 0.0), |(value, slope), &(answers, weight)| {
            (
                value + weight * (ln_at_zero - ln_gamma(alpha0 + answers)),
                slope + weight * (digamma(alpha0 + answers) - slope_at_zero),
            )
        })
    }

    /// Steps every coordinate, given the objective's derivatives by α and the second of `length_terms`.
    pub fn step(
        &self,
        parameters: &GomParameters,
        by_alpha: &[f64],
        length_slope: f64,
        item_stats: &[f64],
        mut part: Part,
    ) {
        let mut alpha = part.take(self.spec.classes);
        let held = self.spec.classes == 1 || self.alpha0.is_some();
        let along_alpha0 =
            if held { crate::numeric::vector::inner(by_alpha, &parameters.class_proportions()) } else { 0.0 };
        let bounds = if held { (f64::NEG_INFINITY, f64::INFINITY) } else { LN_ALPHA };
        for (profile, slope) in by_alpha.iter().map(|slope| slope - along_alpha0).enumerate() {
            // The fixed point of the Dirichlet-multinomial likelihood.
            let next = alpha.point[profile] + (1.0 + slope / length_slope).clamp(0.2, 5.0).ln();
            alpha.set_within(profile, next, parameters.alpha[profile] * slope, bounds);
        }
        self.items.step_items(&|_| item_stats, part.take(self.items.len()));
    }

    /// Start number `index`, in standard units.
    pub fn start(&self, index: usize, stream: &mut Stream) -> GomParameters {
        let Gom { classes, method, plain_starts, .. } = self.spec;
        let plain = |stream: &mut Stream| GomParameters {
            alpha: vec![0.2; classes],
            items: self.items.random_start(0.5, stream),
            method,
        };
        if plain_starts || classes == 1 || index % 5 == 4 {
            return plain(stream);
        }
        if let Some(smaller) = self.smaller.as_ref().filter(|_| index > 1 && index % 3 == 2) {
            return self.split(smaller, ClassChange::addition(&smaller.class_proportions(), stream), stream);
        }
        let own = |stream: &mut Stream| {
            let rough = Limits::fresh(1e-5, 100);
            climb(&self.classes, self.classes.start(index / 5 + index, stream), rough, &self.control)
                .ok()
                .map(|endpoint| endpoint.point)
        };
        let Some(point) = self.limit.clone().filter(|_| index < 5).map(|(point, _)| point).or_else(|| own(stream))
        else {
            return plain(stream);
        };
        // The ELBO has optima at both large and tiny α₀, with no way between: its first two starts try one each.
        let ladder =
            if method == GomMethod::Variational { [4.0, NEAR_LIMIT, 1.5, 0.5] } else { [0.5, NEAR_LIMIT, 1.5, 0.1] };
        self.blended(&point, ladder[index % 5])
    }

    /// The GoM next to the best latent class fit, if that was sought and its log-likelihood is above `least`.
    pub fn near_limit(&self, least: f64) -> Option<GomParameters> {
        self.limit.as_ref().filter(|(_, loglik)| *loglik > least).map(|(point, _)| self.blended(point, NEAR_LIMIT))
    }

    /// A latent class model's classes as profiles.
    fn blended(&self, classes: &[f64], alpha0: f64) -> GomParameters {
        let mut fit = self.classes.unpack(classes).swap_remove(0);
        // Off the boundary, where EM could hardly move a probability again.
        let lifted = fit.items.categorical.probabilities.map(|_, _, probability| probability + 0.005);
        fit.items.categorical.probabilities = lifted;
        let start = GomParameters {
            alpha: fit.membership.proportions.iter().map(|share| alpha0 * (share + 0.01)).collect(),
            items: fit.items,
            method: self.spec.method,
        };
        self.unpack(&self.pack(&start))
    }

    /// Gives up one profile, and splits another.
    pub fn hop(&self, point: &[f64], stream: &mut Stream) -> Option<GomParameters> {
        let parameters = self.unpack(point);
        let relocation = ClassChange::relocation(&parameters.class_proportions(), stream);
        Some(self.split(&parameters, relocation.filter(|_| !self.spec.plain_starts)?, stream))
    }

    /// These parameters in this order, in which the profile `moved` copies the `host`, with the two set apart. One that
    /// begins at a row is nearly empty, so that the rest may also do without it.
    fn split(
        &self,
        parameters: &GomParameters,
        ClassChange { order, moved, host }: ClassChange,
        stream: &mut Stream,
    ) -> GomParameters {
        let split = self.items.choose_split(&parameters.items, stream);
        let mut changed = parameters.reordered(&order);
        let alpha0 = (parameters.alpha0() * normal(stream).exp()).clamp(0.05, 5.0);
        changed.alpha = changed.class_proportions().iter().map(|share| alpha0 * (share + 0.01)).collect();
        self.items.separate(&mut changed.items, split, moved, host, stream);
        if matches!(split, Split::AtRow { .. }) {
            changed.alpha[moved] *= 0.03;
        }
        self.unpack(&self.pack(&changed))
    }

    pub fn collapse(&self, point: &[f64]) -> Option<String> {
        self.items.collapse(&point[self.spec.classes..])
    }

    pub fn degeneracy(&self, point: &[f64]) -> Option<String> {
        let (parameters, needed) = (self.unpack(point), degeneracy::rows_needed(&self.table));
        // The ELBO is tight only where profiles are alike, so it prefers those to any real but weak difference.
        if self.spec.method == GomMethod::Variational && degeneracy::has_twins(&parameters.items) {
            return Some("two profiles are the same".into());
        }
        let size = parameters.class_proportions().into_iter().fold(1.0, f64::min) * self.items.data.n();
        // A profile gives only some of each row's answers, so it has no posteriors to judge chance by.
        self.collapse(point).or_else(|| degeneracy::below_needed(size, needed))
    }

    /// Whether a coordinate of α is at a bound.
    pub fn is_bounded(ln_alpha: f64) -> bool {
        ln_alpha < LN_ALPHA.0 + 0.01 || ln_alpha > LN_ALPHA.1 - 0.01
    }

    pub fn alpha_at_bound(&self, alpha: &[f64]) -> Option<String> {
        let bounded = alpha.iter().find(|alpha| Self::is_bounded(alpha.ln())).filter(|_| alpha.len() > 1)?;
        Some(
            if *bounded < 1.0 {
                "an alpha is at its lower bound of 1e-4"
            } else {
                "an alpha is at its upper bound of 1e4"
            }
            .into(),
        )
    }
}
