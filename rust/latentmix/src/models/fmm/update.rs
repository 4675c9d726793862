//! A factor mixture's step: the factors as normal variables, and each item as a regression on them.

use super::FmmParameters;
use super::form::FmmForm;
use super::pass::Conditional;
use super::start::Seeds;
use crate::estimate::{Model, Part, Step};
use crate::models::items::{INERTIA, at_floor, step_deviation, too_small};
use crate::numeric::random::Stream;
use crate::numeric::vector::inner;
use crate::numeric::{Cholesky, Matrix, packed};

pub(crate) struct FmmModel<'a> {
    pub form: FmmForm<'a>,
    pub(super) seeds: std::sync::OnceLock<Seeds>,
}

/// One item's regression in one set, about the present coefficients.
#[derive(Default)]
struct Equations {
    /// The moments of (1, its factors) over the rows that answered it.
    gram: Matrix,
    /// The residuals' sums with (1, its factors).
    cross: Vec<f64>,
    squares: f64,
}

impl<'a> FmmModel<'a> {
    pub fn new(form: FmmForm<'a>) -> Self {
        Self { form, seeds: std::sync::OnceLock::new() }
    }

    pub(super) fn step(&self, model: &Conditional, stats: &[f64], point: &[f64], step: &mut Step) {
        let (form, factors) = (&self.form, self.form.factors.variables);
        let moments = &stats[model.parameters.membership.stats()..model.item_stats()];
        // Per set, in the lower triangle: the moments of (1, η).
        let mut grams = vec![Matrix::zeros(1 + factors, 1 + factors); model.layout.items.len()];
        for (class, stats) in moments.chunks(model.class_stats()).enumerate() {
            let (weight, (sums, products)) = (stats[0], stats[1..].split_at(factors));
            let (means, gram) = (model.parameters.factors.means.row(class), &mut grams[model.layout.set(class)]);
            gram[(0, 0)] += weight;
            for a in 0..factors {
                let total = sums[a] + weight * means[a];
                gram[(1 + a, 0)] += total;
                (0..=a).for_each(|b| {
                    gram[(1 + a, 1 + b)] += products[packed(a, b)] + means[a] * sums[b] + total * means[b]
                });
            }
        }
        let mut part = step.at(point);
        form.membership.step(stats, part.take(form.membership.len()));
        form.factors.step(moments, part.take(form.factors.len()));
        self.step_items(model, &grams, &stats[model.item_stats()..], step.at(point));
    }

    fn step_items(&self, model: &Conditional, grams: &[Matrix], stats: &[f64], mut part: Part) {
        let (form, layout) = (&self.form, model.layout);
        let mut sets: Vec<Equations> = grams.iter().map(|_| Equations::default()).collect();
        let (mut factor, mut change, mut local): (Option<Cholesky>, Vec<f64>, Vec<f64>) =
            (None, Vec::new(), Vec::new());
        for (item, regression) in form.regressions.iter().enumerate() {
            // With complete data and one set, the items of a factor share their normal equations.
            let repeats = item > 0
                && sets.len() == 1
                && !layout.has_gaps
                && layout.items[0][item].0 == layout.items[0][item - 1].0;
            let precision = |set: usize| model.precisions[(set, item)];
            let unknowns = regression.unknowns.len();
            let mut normal =
                (!repeats).then(|| Matrix::from_fn(unknowns, unknowns, |a, b| f64::from(a == b) * INERTIA));
            change.clear();
            change.resize(unknowns, 0.0);
            for (set, (equations, terms)) in sets.iter_mut().zip(&regression.terms).enumerate() {
                let (loads, at) = &layout.items[set][item];
                let (sum, squares, with_factors) = (stats[*at], stats[at + 1], &stats[at + 2..][..loads.len()]);
                if !repeats {
                    let place = |term: usize| if term == 0 { 0 } else { 1 + loads[term - 1] };
                    let absent = |a, b| if layout.has_gaps { stats[at + 2 + loads.len() + packed(a, b)] } else { 0.0 };
                    equations.gram = Matrix::from_fn(terms.len(), terms.len(), |a, b| {
                        grams[set][(place(a.max(b)), place(a.min(b)))] - absent(a.max(b), a.min(b))
                    });
                }
                local.clear();
                local.extend(loads.iter().map(|&factor| model.parameters.loadings[set][(item, factor)]));
                equations.cross.clear();
                let observed = std::iter::once(&sum).chain(with_factors).enumerate();
                equations.cross.extend(observed.map(|(term, sum)| sum - inner(&equations.gram.row(term)[1..], &local)));
                equations.squares = squares - inner(&local, with_factors) - inner(&local, &equations.cross[1..]);

                let known = || terms.iter().enumerate().filter_map(|(term, unknown)| Some((term, (*unknown)?)));
                for (term, unknown) in known() {
                    change[unknown] += equations.cross[term] * precision(set);
                    if let Some(normal) = &mut normal {
                        known().for_each(|(other, with)| {
                            normal[(unknown, with)] += equations.gram[(term, other)] * (precision(set) / precision(0))
                        });
                    }
                }
            }
            if let Some(normal) = normal {
                factor = normal.cholesky();
            }
            for (&position, change) in regression.unknowns.iter().zip(&mut change) {
                part.gradient[position] = *change;
                *change = if factor.is_some() { *change / precision(0) } else { 0.0 };
            }
            factor.iter().for_each(|factor| factor.solve(&mut change));
            regression
                .unknowns
                .iter()
                .zip(&change)
                .for_each(|(&position, change)| part.next[position] = part.point[position] + change);

            let mut totals = [0.0; 3];
            for (set, (Equations { gram, cross, squares }, terms)) in sets.iter().zip(&regression.terms).enumerate() {
                local.clear();
                local.extend(terms.iter().map(|unknown| unknown.map_or(0.0, |unknown| change[unknown])));
                let saved: f64 = (0..terms.len())
                    .map(|term| local[term] * (2.0 * cross[term] - inner(gram.row(term), &local)))
                    .sum();
                totals = [totals[0] + gram[(0, 0)], totals[1] + squares, totals[2] + squares - saved];
                if form.spec.vary.residuals || set + 1 == sets.len() {
                    step_deviation(&mut part, form.residual(set, item), totals[0], totals[1], totals[2]);
                    totals = [0.0; 3];
                }
            }
        }
    }

    /// A message if a variance is at its floor, where that is a mere boundary.
    pub fn boundary(&self, standard: &FmmParameters) -> Option<String> {
        let classes = 0..self.form.spec.classes;
        let floored = |item: &usize| classes.clone().any(|class| at_floor(standard.residual_variances[(class, *item)]));
        let items: Vec<String> =
            (0..self.form.regressions.len()).filter(floored).map(|item| format!("item {}", item + 1)).collect();
        if !items.is_empty() {
            return Some(format!("a Heywood case: no residual variance is left for {}", items.join(", ")));
        }
        let factor = classes.into_iter().find_map(|class| self.form.factors.collapsed(class, &standard.factors))?;
        Some(format!("the factors' covariance matrix is singular: factor {} has no variance of its own", factor + 1))
    }
}

impl Model for FmmModel<'_> {
    fn start(&self, index: usize, stream: &mut Stream) -> Vec<f64> {
        self.form.pack(&self.seeds.get_or_init(|| Seeds::new(&self.form)).start(&self.form, index, stream))
    }

    fn improve(&self, point: &[f64], step: &mut Step) -> f64 {
        let (data, parameters) = (self.form.data, self.form.unpack(point));
        let Some(model) = Conditional::new(data, &parameters, &self.form.layout) else { return f64::NEG_INFINITY };
        let Some(stats) = model.totals() else { return f64::NEG_INFINITY };
        self.step(&model, &stats, point, step);
        stats[0]
    }

    fn project(&self, point: &mut [f64]) {
        self.form.project(point);
    }

    fn rehearsal(&self) -> Option<Box<dyn Model + '_>> {
        let (form, reference) = (&self.form, self.form.factors.fixed_means.0);
        let thinned = form.membership.is_latent().then(|| form.rows.thinned())??;
        Some(Box::new(FmmModel::new(FmmForm::new(&form.spec, thinned, reference).ok()?)))
    }

    fn hop(&self, point: &[f64], stream: &mut Stream) -> Option<Vec<f64>> {
        let (form, mut parameters) = (&self.form, self.form.unpack(point));
        parameters.membership = form.membership.report(point).proportions.into();
        Some(form.pack(&self.seeds.get_or_init(|| Seeds::new(form)).relocate(form, &parameters, stream)?))
    }

    /// Only what is a latent class's own can collapse onto a few rows; a shared variance at its floor is a boundary.
    fn degeneracy(&self, point: &[f64]) -> Option<String> {
        let (form, parameters) = (&self.form, self.form.unpack(point));
        let (classes, vary) = (form.spec.classes, form.spec.vary);
        let needed =
            if vary.residuals || vary.loadings { form.factors.variables + 2 } else { form.factors.rows_needed() };
        let sizes = form.membership.report(point).proportions.into_iter().map(|share| share * form.rows.n());
        if let Some(message) = too_small(sizes, needed) {
            return Some(message);
        }
        if !form.membership.is_latent() {
            return None;
        }
        let items = form.regressions.len();
        let on_ties = |at: usize| {
            vary.residuals && parameters.item_variance(at / items, at % items) < form.rows.tie_variances()[at % items]
        };
        let collapsed =
            (0..classes * items).find(|&at| at_floor(parameters.residual_variances.values()[at]) || on_ties(at));
        if let Some(position) = collapsed.filter(|_| vary.residuals || vary.intercepts || vary.loadings) {
            return Some(format!("the residual variance of item {} collapsed within a class", position % items + 1));
        }
        let lost =
            |factor: &usize| (0..classes).any(|class| at_floor(parameters.factors.covariance(class, *factor, *factor)));
        let factor = (0..form.factors.variables).find(lost).filter(|_| vary.factor_cov)?;
        Some(format!("the variance of factor {} collapsed within a class", factor + 1))
    }
}
