//! GoM by maximum marginal likelihood.

use std::sync::Arc;

use super::GomParameters;
use super::form::GomForm;
use super::integral::Integral;
use super::marginal::{budget, climbing_rule};
use super::rule::{Plan, Rule};
use super::slopes::Slopes;
use crate::estimate::{Effort, Model, Optimum, Step, maximize};
use crate::models::mixture::Measurement;
use crate::models::{Scored, Scorer};
use crate::numeric::Detail;
use crate::numeric::random::Stream;
use crate::{Parameter, Parameters, Result, Search};

pub(super) struct LikelihoodModel<'a> {
    form: Arc<GomForm<'a>>,
    rule: Rule,
}

impl<'a> LikelihoodModel<'a> {
    /// The model under a rule that is accurate around these parameters.
    pub fn around(form: &Arc<GomForm<'a>>, parameters: &GomParameters) -> Result<Self> {
        Ok(Self { form: form.clone(), rule: climbing_rule(form.items.data, parameters, &form.control)? })
    }

    /// Searches under a coarse rule, and climbs from the best start under an accurate one.
    pub fn search(
        form: &Arc<GomForm<'a>>,
        starts: &[GomParameters],
        effort: Effort,
        search: &Search,
    ) -> Result<Optimum> {
        let (data, profiles) = (form.items.data, form.spec.classes);
        let nodes = budget(data, 1_000_000).max(4usize.saturating_pow(profiles as u32 - 1).min(1024));
        let answers = data.categories().len() + data.scales.len();
        let affordable = Plan::new(profiles, answers, nodes);
        let coarse = affordable.cheaper(profiles, answers).next().unwrap_or(affordable);
        let model = Self { form: form.clone(), rule: coarse.rule(&vec![0.5 / profiles as f64; profiles], nodes, 0) };
        let optimum =
            maximize(&model, &starts.iter().map(|start| form.pack(start)).collect::<Vec<_>>(), effort, search)?;
        let fine = Self::around(form, &form.unpack(&optimum.point))?;
        if matches!(coarse, Plan::Exact(_)) || fine.rule == model.rule {
            return Ok(optimum);
        }
        // A sampled rule's own error is far above what further steps would gain.
        let least = if fine.rule.is_sampled { 1e-7 } else { 1e-9 };
        let last = Search { tolerance: search.tolerance.max(least), ..search.inner(1, search.seed) };
        let top = maximize(&fine, std::slice::from_ref(&optimum.point), Effort::SINGLE, &last)?;
        let Optimum { point, objective, converged, degeneracy, .. } = top;
        Ok(Optimum { point, objective, converged, degeneracy, ..optimum })
    }

    /// Runs `work` on the integral at a point.
    fn with_integral<T>(&self, point: &[f64], work: impl FnOnce(Integral) -> T) -> T {
        let parameters = self.form.unpack(point);
        let nodes = self.rule.nodes(&parameters.alpha);
        let slopes = Slopes::new(&self.rule, &nodes, &parameters.alpha);
        work(Integral { data: self.form.items.data, parameters: &parameters, nodes: &nodes, slopes: Some(&slopes) })
    }
}

impl Model for LikelihoodModel<'_> {
    fn start(&self, index: usize, stream: &mut Stream) -> Vec<f64> {
        self.form.pack(&self.form.start(index, stream))
    }

    fn improve(&self, point: &[f64], step: &mut Step) -> f64 {
        let stats = self.with_integral(point, |integral| integral.data.sum(|tiles| integral.totals(tiles)));
        self.step_from(point, &stats, step);
        stats[0]
    }

    fn project(&self, point: &mut [f64]) {
        self.form.project(point);
    }

    fn subsample(&self) -> Option<Box<dyn Model + '_>> {
        Some(Box::new(Self { form: Arc::new(self.form.thinned()?), rule: self.rule.clone() }))
    }

    fn hop(&self, point: &[f64], stream: &mut Stream) -> Option<Vec<f64>> {
        Some(self.form.pack(&self.form.hop(point, stream)?))
    }

    fn collapse(&self, point: &[f64]) -> Option<String> {
        self.form.collapse(point)
    }

    fn degeneracy(&self, point: &[f64]) -> Option<String> {
        self.form.degeneracy(point)
    }
}

impl Scored for LikelihoodModel<'_> {
    fn table(&self, point: &[f64]) -> Vec<Parameter> {
        self.form.report(point).table()
    }

    fn free(&self, point: &[f64]) -> Vec<bool> {
        let (ln_alpha, items) = point.split_at(self.form.spec.classes);
        ln_alpha
            .iter()
            .map(|&ln| ln_alpha.len() > 1 && !GomForm::is_bounded(ln))
            .chain(self.form.items.free(items))
            .collect()
    }

    fn stats(&self) -> usize {
        1 + 2 * self.form.spec.classes + self.form.items.stats()
    }

    fn row_stats(&self, point: &[f64], _: usize, tiles: std::ops::Range<usize>) -> Vec<f64> {
        self.with_integral(point, |integral| integral.general(tiles, Detail::Rows))
    }

    fn scorer<'s>(&'s self, point: &'s [f64], _: usize) -> Scorer<'s> {
        Box::new(move |stats| {
            let mut step = Step::new(point.len());
            self.step_from(point, stats, &mut step);
            step.gradient
        })
    }
}

impl LikelihoodModel<'_> {
    fn step_from(&self, point: &[f64], stats: &[f64], step: &mut Step) {
        let parameters = self.form.unpack(point);
        let (rises, item_stats) = stats[1 + parameters.alpha.len()..].split_at(parameters.alpha.len());
        let by_alpha: Vec<f64> = (1..=rises.len()).map(|end| rises[..end].iter().sum()).collect();
        self.form.step(
            &parameters,
            &by_alpha,
            self.form.length_terms(parameters.alpha0()).1,
            item_stats,
            step.at(point),
        );
    }
}
