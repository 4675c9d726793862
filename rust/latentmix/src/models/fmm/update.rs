//! A factor mixture's step: the factors as normal variables, and each item as a regression on them.

use super::form::FmmForm;
use super::pass::Conditional;
use super::split::{split, transplant};
use super::start::Seeds;
use super::{FmmParameters, boost};
use crate::estimate::{Model, Part, Step};
use crate::models::degeneracy::{self, OwnVariances};
use crate::models::items::{INERTIA, step_deviation};
use crate::models::starts::StartKind;
use crate::numeric::random::Stream;
use crate::numeric::vector::inner;
use crate::numeric::{Cholesky, Matrix, packed};

pub(crate) struct FmmModel<'a> {
    pub form: FmmForm<'a>,
    pub(super) seeds: std::sync::OnceLock<Seeds>,
    /// The best fit with one class fewer, in standard units, if some starts are to come from it.
    pub(super) smaller: Option<FmmParameters>,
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
        Self { form, seeds: std::sync::OnceLock::new(), smaller: None }
    }

    /// In standard units, with the classes' shares even where covariates decide them.
    fn with_shares(&self, point: &[f64]) -> FmmParameters {
        let mut parameters = self.form.unpack(point);
        parameters.membership.proportions = self.form.membership.report(point).proportions;
        parameters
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
        let information = form.information(point);
        let (least, mut of_factors) = (FmmForm::least_factor_deviations(&information), part.take(form.factors.len()));
        form.factors.step(moments, of_factors.reborrow(), FmmForm::factor_floors(&least));
        let sizes: Vec<f64> = moments.chunks(model.class_stats()).map(|stats| stats[0]).collect();
        boost::lengthen_factor_steps(form, &information, &sizes, of_factors);
        self.step_items(model, &grams, &stats[model.item_stats()..], step.at(point));
    }

    fn step_items(&self, model: &Conditional, grams: &[Matrix], stats: &[f64], mut part: Part) {
        let (form, layout, floors) = (&self.form, model.layout, self.form.residual_floors(part.point));
        let boosts = boost::item_boosts(model, &floors);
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
            let boost = |set: usize| boosts.as_ref().map_or(1.0, |boosts| boosts[(set, item)]);
            let credited = |set: usize| precision(set) / boost(set);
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
                            normal[(unknown, with)] += equations.gram[(term, other)] * (credited(set) / credited(0))
                        });
                    }
                }
            }
            if let Some(normal) = normal {
                factor = normal.cholesky();
            }
            for (&position, change) in regression.unknowns.iter().zip(&mut change) {
                part.gradient[position] = *change;
                *change = if factor.is_some() { *change / credited(0) } else { 0.0 };
            }
            factor.iter().for_each(|factor| factor.solve(&mut change));
            regression
                .unknowns
                .iter()
                .zip(&change)
                .for_each(|(&position, change)| part.next[position] = part.point[position] + change);

            let (mut totals, mut least_boost) = ([0.0; 3], f64::INFINITY);
            for (set, (Equations { gram, cross, squares }, terms)) in sets.iter().zip(&regression.terms).enumerate() {
                local.clear();
                local.extend(terms.iter().map(|unknown| unknown.map_or(0.0, |unknown| change[unknown] / boost(set))));
                let saved: f64 = (0..terms.len())
                    .map(|term| local[term] * (2.0 * cross[term] - inner(gram.row(term), &local)))
                    .sum();
                totals = [totals[0] + gram[(0, 0)], totals[1] + squares, totals[2] + squares - saved];
                least_boost = least_boost.min(boost(set));
                if form.spec.vary.residuals || set + 1 == sets.len() {
                    let position = form.residual(set, item);
                    let floor = floors.values()[position - form.first_residual];
                    step_deviation(&mut part, position, totals[0], (totals[1], totals[2]), floor);
                    if least_boost > 1.0 {
                        let ratio = (part.next[position] / part.point[position]).powf(least_boost).clamp(0.3, 3.0);
                        part.next[position] = (ratio * part.point[position]).max(floor.min(part.next[position]));
                    }
                    (totals, least_boost) = ([0.0; 3], f64::INFINITY);
                }
            }
        }
    }
}

impl Model for FmmModel<'_> {
    fn start(&self, index: usize, stream: &mut Stream) -> Vec<f64> {
        let (form, kind) = (&self.form, StartKind::of(index, self.form.rows, self.smaller.is_some()));
        form.pack(&match (kind, &self.smaller) {
            (StartKind::Smaller, Some(smaller)) => split(form, smaller, smaller.membership.addition(stream), stream),
            _ => self.seeds.get_or_init(|| Seeds::new(form)).start(form, kind, index, stream),
        })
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
        let model = FmmModel::new(FmmForm::new(&form.spec, thinned, reference).ok()?);
        Some(Box::new(FmmModel { smaller: self.smaller.clone(), ..model }))
    }

    fn hop(&self, point: &[f64], stream: &mut Stream) -> Option<Vec<f64>> {
        let (form, parameters) = (&self.form, self.with_shares(point));
        let relocation = parameters.membership.relocation(stream).filter(|_| form.membership.is_latent())?;
        Some(form.pack(&split(form, &parameters, relocation, stream)))
    }

    fn transplant(&self, point: &[f64], donor: &[f64], stream: &mut Stream) -> Option<Vec<f64>> {
        let form = self.form.membership.is_latent().then_some(&self.form)?;
        Some(form.pack(&transplant(form, self.with_shares(point), &self.with_shares(donor), stream)))
    }

    fn collapse(&self, point: &[f64]) -> Option<String> {
        self.form.collapse(point)
    }

    fn degeneracy(&self, point: &[f64]) -> Option<String> {
        let (form, vary) = (&self.form, self.form.spec.vary);
        // Without its class at zero, the model is not a smaller one of its kind but a freer one.
        if form.spec.zero_intercepts && form.membership.is_latent() {
            let share = form.membership.report(point).proportions[form.factors.fixed_means.0];
            if share * form.rows.n() < degeneracy::EMPTY {
                return Some("the class whose means are zero is empty".into());
            }
        }
        let needed = if vary.loadings {
            degeneracy::rows_for_covariances(form.factors.variables + 2)
        } else if vary.residuals {
            form.factors.rows_needed().max(degeneracy::ROWS_FOR_VARIANCES)
        } else {
            form.factors.rows_needed()
        };
        if needed == 0 || !form.membership.is_latent() {
            return self.collapse(point);
        }
        let posteriors = || {
            let parameters = form.unpack(point);
            Some(form.membership.posteriors(&Conditional::new(form.rows, &parameters, &form.layout)?.posteriors()))
        };
        let solution = OwnVariances {
            data: form.rows,
            shares: &form.membership.report(point).proportions,
            needed,
            parameters: form.n_parameters() / form.spec.classes,
            normals: &|| form.unpack(point).as_profiles().items.continuous,
            posteriors: &posteriors,
        };
        self.collapse(point).or_else(|| solution.too_few_rows())
    }
}
