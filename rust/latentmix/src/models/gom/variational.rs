//! Variational GoM. Every row's counts follow the shared coordinates, so the driver accelerates them all.

use std::ops::Range;
use std::sync::Arc;

use fearless_simd::Simd;
use fearless_simd_macros::simd;
use statrs::function::gamma::{digamma, ln_gamma};

use super::GomParameters;
use super::form::GomForm;
use super::local::{Local, answers, load, sweep};
use super::row_counts::{RowSearch, best_counts};
use crate::Data;
use crate::estimate::{Model, Part, Step};
use crate::models::mixture::Measurement;
use crate::numeric::random::Stream;
use crate::numeric::{Detail, Lanes, ROWS, Sums, Tile, vectorized};

/// Enough for rows to take sides; the climb does the rest.
const ROUGH: RowSearch = RowSearch { sweeps: 10, tolerance: 1e-4, corners: true };

pub(super) struct VariationalModel<'a> {
    form: Arc<GomForm<'a>>,
    /// Per tile.
    answers: Vec<Lanes>,
}

impl<'a> VariationalModel<'a> {
    pub fn new(form: Arc<GomForm<'a>>) -> Self {
        let data = form.items.data;
        Self {
            form,
            answers: (0..data.tiles())
                .map(|tile| Lanes(vectorized!(simd => answers(simd, data, tile).to_array())))
                .collect(),
        }
    }

    /// A start at given parameters in standard units, with the rows settled there.
    pub fn pack(&self, parameters: &GomParameters) -> Vec<f64> {
        self.with_counts(parameters, RowSearch::EXACT)
    }

    /// The point next to the best latent class fit, if that is better than this one.
    fn better_limit(&self, point: &[f64], elbo: f64) -> Option<Vec<f64>> {
        let least = if self.degeneracy(point).is_some() { f64::NEG_INFINITY } else { elbo };
        let limit = self.with_counts(&self.form.near_limit(least)?, RowSearch { sweeps: 3, ..ROUGH });
        (self.improve(&limit, &mut Step::new(limit.len())) > least).then_some(limit)
    }

    fn with_counts(&self, parameters: &GomParameters, search: RowSearch) -> Vec<f64> {
        // Rows hold fast to one profile only where α₀ is small.
        let search = RowSearch { corners: !self.form.spec.plain_starts && parameters.alpha0() < 1.0, ..search };
        [self.form.pack(parameters), best_counts(self.form.items.data, parameters, search, None)].concat()
    }
}

impl Model for VariationalModel<'_> {
    fn start(&self, index: usize, stream: &mut Stream) -> Vec<f64> {
        self.with_counts(&self.form.start(index, stream), ROUGH)
    }

    fn improve(&self, point: &[f64], step: &mut Step) -> f64 {
        let (form, data, profiles) = (&self.form, self.form.items.data, self.form.spec.classes);
        let parameters = form.unpack(point);
        let mut rows = step.at(point);
        let shared = rows.take(form.len());
        let parts = data.chunks().map(|tiles| (rows.take(tiles.len() * profiles * ROWS), tiles));
        let len = 1 + profiles + form.items.stats();
        let mut stats = Data::sum_parts(
            parts,
            |(part, tiles)| vectorized!(simd => pass(simd, data, &parameters, len, tiles, part)),
        );

        let (mut elbo, length_slope) = form.length_terms(parameters.alpha0());
        elbo += stats[0];
        let (by_alpha, item_stats) = stats[1..].split_at_mut(profiles);
        for (slope, &alpha) in by_alpha.iter_mut().zip(&parameters.alpha) {
            elbo -= data.n() * ln_gamma(alpha);
            *slope -= data.n() * digamma(alpha) + length_slope;
        }
        item_stats
            .iter_mut()
            .zip(parameters.items.categorical.probabilities.values())
            .for_each(|(count, probability)| *count *= probability);
        form.step(&parameters, by_alpha, length_slope, item_stats, shared);
        elbo
    }

    fn project(&self, point: &mut [f64]) {
        let (shared, counts) = point.split_at_mut(self.form.len());
        self.form.project(shared);
        vectorized!(simd => rebalance(simd, &self.answers, counts.as_chunks_mut().0));
    }

    fn subsample(&self) -> Option<Box<dyn Model + '_>> {
        Some(Box::new(Self::new(Arc::new(self.form.thinned()?))))
    }

    fn adopt(&self, point: Vec<f64>) -> Vec<f64> {
        self.with_counts(&self.form.unpack(&point), ROUGH)
    }

    /// To the latent class limit, which no climb reaches from a large α₀; or with rows moved to better optima.
    fn escape(&self, point: &[f64], elbo: f64) -> Option<Vec<f64>> {
        if self.form.spec.plain_starts || self.form.spec.classes == 1 {
            return None;
        }
        if let Some(limit) = self.better_limit(point, elbo) {
            return Some(limit);
        }
        let ((shared, counts), parameters) = (point.split_at(self.form.len()), self.form.unpack(point));
        // With exp ψ(x) ≈ x − ½, a row's ELBO is a log posterior that is concave unless some α is below a half.
        if parameters.alpha.iter().all(|&alpha| alpha > 0.5) {
            return None;
        }
        let moved = best_counts(self.form.items.data, &parameters, RowSearch { sweeps: 20, ..ROUGH }, Some(counts));
        (moved != counts).then(|| [shared, &moved].concat())
    }

    fn hop(&self, point: &[f64], stream: &mut Stream) -> Option<Vec<f64>> {
        Some(self.with_counts(&self.form.hop(point, stream)?, ROUGH))
    }

    fn collapse(&self, point: &[f64]) -> Option<String> {
        self.form.collapse(point)
    }

    fn degeneracy(&self, point: &[f64]) -> Option<String> {
        self.form.degeneracy(point)
    }
}

/// Makes each row's counts non-negative and sum to its number of answers.
#[simd]
fn rebalance<S: Simd>(simd: S, answers: &[Lanes], counts: &mut [[f64; ROWS]]) {
    let (least, profiles) = (Tile::splat(simd, 1e-100), counts.len() / answers.len());
    for (answers, counts) in answers.iter().zip(counts.chunks_exact_mut(profiles)) {
        let mut total = Tile::zero(simd);
        for count in counts.iter() {
            total += Tile::load(simd, count).max(least);
        }
        let factor = Tile::load(simd, &answers.0) / total;
        for count in counts {
            *count = (Tile::load(simd, count).max(least) * factor).to_array();
        }
    }
}

/// Steps these rows' counts. Gives their share of the ELBO, of its derivatives by α, and of the items' statistics.
#[simd]
fn pass<S: Simd>(
    simd: S,
    data: &Data,
    parameters: &GomParameters,
    len: usize,
    tiles: Range<usize>,
    part: Part,
) -> Vec<f64> {
    let (profiles, mut local) = (parameters.alpha.len(), Local::new(simd, data, parameters));
    let (mut counts, mut sums) = (local.fresh.clone(), Sums::new(simd, len, Detail::Totals));
    let (next, gradient) = (part.next.as_chunks_mut::<ROWS>().0, part.gradient.as_chunks_mut::<ROWS>().0);
    for (index, tile) in tiles.enumerate() {
        let (at, weight) = (index * profiles, Tile::load(simd, &data.weights[tile].0));
        load(simd, &part.point[at * ROWS..], &mut counts);
        sums.add_product(0, sweep(simd, &mut local, tile, &counts), weight);
        for profile in 0..profiles {
            let slope = (local.fresh[profile] - counts[profile]) * local.trigamma[profile];
            next[at + profile] = local.fresh[profile].to_array();
            gradient[at + profile] = (slope * weight).to_array();
            sums.add_product(1 + profile, local.digamma[profile] + slope, weight);
        }
        local.add_items(simd, tile, weight, &mut sums, 1 + profiles);
    }
    sums.finish()
}
