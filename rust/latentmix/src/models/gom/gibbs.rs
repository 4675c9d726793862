//! A Gibbs sampler for GoM with categorical items, with a person in each lane.
//!
//! The state is α, the item probabilities and the profile behind each answer; grades are integrated out. The
//! priors are uniform on each item's probabilities and on α / α₀, and exponential with mean one on α₀.

use fearless_simd::Simd;
use fearless_simd_macros::simd;
use rand::RngExt;

use super::gibbs_steps::{TailCounts, move_probabilities};
use super::local::RUN;
use super::{GomMethod, GomParameters};
use crate::data::cells;
use crate::numeric::random::{Stream, normal};
use crate::numeric::vector::normalize;
use crate::numeric::{Detail, Lanes, ROWS, Sums, Tile, vectorized};
use crate::{Categorical, MISSING, Matrix, Responses};

pub(crate) struct Chain<'a> {
    people: &'a Responses,
    alpha: Vec<f64>,
    /// Profiles × categories.
    probabilities: Matrix,
    /// Tiles × items: the answers, and the profile behind each, which is `MISSING` where the answer is.
    codes: Vec<[u8; ROWS]>,
    sources: Vec<Lanes>,
    /// Tiles × profiles: each person's answers from the profile.
    counts: Vec<Lanes>,
    beyond: TailCounts,
}

impl<'a> Chain<'a> {
    /// A chain near `start`, whose α₀ is first scattered so that chains begin apart.
    pub fn new(people: &'a Responses, start: &GomParameters, stream: &mut Stream) -> Self {
        let (profiles, items, tiles) = (start.alpha.len(), people.categories.len(), people.rows().div_ceil(ROWS));
        let alpha0 = start.alpha0().clamp(0.1, 3.0) * (0.7 * normal(stream)).exp();
        let (mut codes, mut beyond) = (vec![[MISSING; ROWS]; tiles * items], Matrix::zeros(profiles + 1, items));
        for row in 0..people.rows() {
            let own = codes[row / ROWS * items..].iter_mut().zip(people.codes(row));
            own.for_each(|(lanes, &code)| lanes[row % ROWS] = code);
            beyond.row_mut(profiles)[..people.answers(row)].iter_mut().for_each(|people| *people += 1.0);
        }
        let mut probabilities = start.items.categorical.probabilities.map(|_, _, probability| probability + 0.01);
        for profile in 0..profiles {
            cells(&people.categories).for_each(|cells| normalize(&mut probabilities.row_mut(profile)[cells]));
        }
        Self {
            people,
            alpha: start.alpha.iter().map(|alpha| alpha0 * (alpha / start.alpha0()).max(0.01)).collect(),
            probabilities,
            // With no sources yet, the first sweep draws each answer's given the ones before.
            sources: vec![Lanes([f64::from(MISSING); ROWS]); codes.len()],
            counts: vec![Lanes::default(); tiles * profiles],
            codes,
            beyond: TailCounts(beyond),
        }
    }

    /// Updates every answer's profile, then the item probabilities, and then α.
    pub fn sweep(&mut self, stream: &mut Stream) {
        let (answers, profiles) = (vectorized!(simd => self.move_sources(simd, stream)), self.alpha.len());
        for profile in 0..profiles {
            let answers = &answers[profile * self.probabilities.columns()..];
            for cells in cells(&self.people.categories) {
                move_probabilities(&answers[cells.clone()], &mut self.probabilities.row_mut(profile)[cells], stream);
            }
            let mut exactly = vec![0.0; self.beyond.0.columns() + 1];
            for count in self.counts.iter().skip(profile).step_by(profiles).flat_map(|counts| counts.0) {
                exactly[count as usize] += 1.0;
            }
            let mut people = 0.0;
            for (beyond, exactly) in self.beyond.0.row_mut(profile).iter_mut().zip(&exactly[1..]).rev() {
                people += exactly;
                *beyond = people;
            }
        }
        self.beyond.move_alpha(&mut self.alpha, stream);
    }

    /// Draws each answer's profile given the person's others. Gives the answers' counts, as profiles × categories.
    #[simd]
    fn move_sources<S: Simd>(&mut self, simd: S, stream: &mut Stream) -> Vec<f64> {
        let (profiles, categories, items) = (self.alpha.len(), &self.people.categories, self.people.categories.len());
        let (zero, one, none) = (Tile::zero(simd), Tile::splat(simd, 1.0), Tile::splat(simd, f64::from(MISSING)));
        let (mut counts, mut likelihoods, mut totals) =
            (vec![zero; profiles], vec![zero; profiles], vec![zero; profiles]);
        let (mut bits, mut sums) =
            (vec![[0; ROWS]; items + 1], Sums::new(simd, self.probabilities.values().len(), Detail::Totals));
        let ln_rising = self.ln_rising();
        let tiles = self.codes.chunks(items).zip(self.sources.chunks_mut(items)).zip(self.counts.chunks_mut(profiles));
        for ((codes, sources), kept) in tiles {
            stream.fill(bits.as_flattened_mut());
            // With a small α₀, single answers almost never lead a person from one profile to another. Exchanging
            // two profiles' answers does, in one Metropolis step.
            let a = stream.random_range(0..profiles);
            let b = (a + 1 + stream.random_range(0..(profiles - 1).max(1))) % profiles;
            let (mut ln_odds, mut odds, in_a, in_b) = (zero, one, one * a as f64, one * b as f64);
            for (count, kept) in counts.iter_mut().zip(&*kept) {
                *count = Tile::load(simd, &kept.0);
            }
            for (item, cells) in cells(categories).enumerate() {
                let (codes, before) = (Tile::from_codes(simd, &codes[item]), Tile::load(simd, &sources[item].0));
                let (mut total, mut source) = (zero, zero);
                for profile in 0..profiles {
                    likelihoods[profile] = codes.look_up(&self.probabilities.row(profile)[cells.clone()]);
                    counts[profile] -= before.if_index(profile, one);
                    total = likelihoods[profile].mul_add(counts[profile] + self.alpha[profile], total);
                    totals[profile] = total;
                }
                let level = uniform(simd, &bits[item]) * total;
                for total in &totals[..profiles - 1] {
                    source += total.if_less(level, one, zero);
                }
                source = codes.if_equal(none, none, source);
                for (profile, count) in counts.iter_mut().enumerate() {
                    *count += source.if_index(profile, one);
                }
                sources[item].0 = source.to_array();
                let (own, other) = (likelihoods[a], likelihoods[b]);
                odds *= source.if_equal(in_a, other, source.if_equal(in_b, own, one))
                    / source.if_equal(in_a, own, source.if_equal(in_b, other, one));
                if item % RUN == RUN - 1 {
                    (ln_odds, odds) = (ln_odds + odds.ln(), one);
                }
            }

            let (from_a, from_b) = (counts[a], counts[b]);
            let prior = std::array::from_fn(|row| {
                let (m, n) = (from_a.get(row) as usize, from_b.get(row) as usize);
                ln_rising[(a, n)] + ln_rising[(b, m)] - ln_rising[(a, m)] - ln_rising[(b, n)]
            });
            let bar = (uniform(simd, &bits[items]) / odds).ln() - ln_odds - Tile::load(simd, &prior);
            (counts[a], counts[b]) = (bar.if_less(zero, from_b, from_a), bar.if_less(zero, from_a, from_b));
            for (count, kept) in counts.iter().zip(kept) {
                kept.0 = count.to_array();
            }
            let (for_a, for_b) = (bar.if_less(zero, in_b, in_a), bar.if_less(zero, in_a, in_b));
            for ((cells, codes), kept) in cells(categories).zip(codes).zip(sources) {
                let (codes, source) = (Tile::from_codes(simd, codes), Tile::load(simd, &kept.0));
                let source = source.if_equal(in_a, for_a, source.if_equal(in_b, for_b, source));
                kept.0 = source.to_array();
                for (category, cell) in cells.enumerate() {
                    let given = codes.if_index(category, one);
                    for profile in 0..profiles {
                        sums.add(profile * self.probabilities.columns() + cell, source.if_index(profile, given));
                    }
                }
            }
        }
        sums.finish()
    }

    /// Profiles × answers: ln Γ(α + answers) − ln Γ(α).
    fn ln_rising(&self) -> Matrix {
        let mut total = 0.0;
        Matrix::from_fn(self.alpha.len(), self.beyond.0.columns() + 1, |profile, answers| {
            total = if answers == 0 { 0.0 } else { total + (self.alpha[profile] + (answers - 1) as f64).ln() };
            total
        })
    }

    /// The present parameters.
    pub fn draw(&self) -> GomParameters {
        let items =
            Categorical { categories: self.people.categories.clone(), probabilities: self.probabilities.clone() };
        GomParameters { alpha: self.alpha.clone(), items: items.into(), method: GomMethod::Ml }
    }
}

/// Random bits as numbers strictly between zero and one.
#[inline(always)]
fn uniform<S: Simd>(simd: S, bits: &[i32; ROWS]) -> Tile<S> {
    const UNIT: f64 = 1.0 / (1u64 << 32) as f64;
    let mut values = [0.0; ROWS];
    for row in 0..ROWS {
        values[row] = f64::from(bits[row]);
    }
    Tile::load(simd, &values).scale_add(UNIT, Tile::splat(simd, 0.5 + 0.5 * UNIT))
}
