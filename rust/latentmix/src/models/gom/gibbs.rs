//! A collapsed Gibbs sampler for GoM with categorical items.
//!
//! The state is the profile behind each answer; grades and item probabilities are integrated out. The priors
//! are uniform on each item's probabilities and on α / α₀, and exponential with mean one on α₀.

use rand::RngExt;

use super::GomParameters;
use crate::data::cells;
use crate::numeric::random::{Stream, choose, dirichlet, normal};
use crate::{Categorical, MISSING, Matrix, Responses};

pub(crate) struct Chain<'a> {
    people: &'a Responses,
    alpha: Vec<f64>,
    /// Each person's answers as (item, category among all items').
    answers: Vec<Vec<(u32, u32)>>,
    /// The profile behind each of those answers.
    sources: Vec<Vec<u8>>,
    /// Categories × profiles, and items × profiles: counts of answers with the prior's.
    category_counts: Matrix,
    item_counts: Matrix,
    /// Profiles × answers: how many people have more than that many answers from the profile; the last row is for all.
    beyond: Matrix,
}

impl<'a> Chain<'a> {
    /// A chain at a draw from `start`, whose α₀ is first scattered so that chains begin apart.
    pub fn new(people: &'a Responses, start: &GomParameters, stream: &mut Stream) -> Self {
        let (profiles, categories) = (start.alpha.len(), &people.categories);
        let alpha0 = start.alpha0().clamp(0.1, 3.0) * (0.7 * normal(stream)).exp();
        let answered =
            |row: usize| (0..).zip(cells(categories).zip(people.codes(row))).filter(|(_, (_, code))| **code != MISSING);
        let mut chain = Self {
            people,
            alpha: start.alpha.iter().map(|alpha| alpha0 * (alpha / start.alpha0()).max(0.01)).collect(),
            answers: (0..people.rows())
                .map(|row| {
                    answered(row).map(|(item, (cells, &code))| (item, cells.start as u32 + u32::from(code))).collect()
                })
                .collect(),
            sources: Vec::new(),
            category_counts: Matrix::filled(categories.iter().sum(), profiles, 1.0),
            item_counts: Matrix::from_fn(categories.len(), profiles, |item, _| categories[item] as f64),
            beyond: Matrix::zeros(profiles + 1, categories.len()),
        };
        let probabilities = &start.items.categorical.probabilities;
        for person in 0..people.rows() {
            // Each answer in turn, given the ones before.
            let (mut counts, mut sources) = (chain.alpha.clone(), Vec::new());
            for &(_, cell) in &chain.answers[person] {
                let profile = choose(
                    &(0..profiles).map(|k| counts[k] * (probabilities[(k, cell as usize)] + 0.01)).collect::<Vec<_>>(),
                    stream,
                );
                counts[profile] += 1.0;
                sources.push(profile as u8);
            }
            chain.sources.push(sources);
            chain.count(person, 1.0);
        }
        chain
    }

    fn count(&mut self, person: usize, change: f64) {
        for (&(item, cell), &profile) in self.answers[person].iter().zip(&self.sources[person]) {
            self.category_counts[(cell as usize, usize::from(profile))] += change;
            self.item_counts[(item as usize, usize::from(profile))] += change;
        }
    }

    /// Updates every answer's profile, and then α.
    pub fn sweep(&mut self, stream: &mut Stream) {
        let profiles = self.alpha.len();
        let (mut likelihoods, mut counts, mut chances) =
            (Matrix::zeros(self.item_counts.rows(), profiles), vec![0usize; profiles], vec![0.0; profiles]);
        self.beyond.values_mut().fill(0.0);
        for person in 0..self.sources.len() {
            self.count(person, -1.0);
            let sources = &mut self.sources[person];
            counts.fill(0);
            sources.iter().for_each(|&profile| counts[usize::from(profile)] += 1);
            for (index, (&(item, cell), source)) in self.answers[person].iter().zip(sources.iter_mut()).enumerate() {
                counts[usize::from(*source)] -= 1;
                let shares = self.category_counts.row(cell as usize).iter().zip(self.item_counts.row(item as usize));
                for (profile, (likelihood, (count, total))) in
                    likelihoods.row_mut(index).iter_mut().zip(shares).enumerate()
                {
                    *likelihood = count / total;
                    chances[profile] = *likelihood * (self.alpha[profile] + counts[profile] as f64);
                }
                *source = choose(&chances, stream) as u8;
                counts[usize::from(*source)] += 1;
            }

            // With a small α₀, single answers almost never lead a person from one profile to another. Exchanging
            // two profiles' answers does, in one Metropolis step.
            let (a, b) = (stream.random_range(0..profiles), stream.random_range(0..profiles));
            let exchanged = |profile: usize| {
                if profile == a {
                    b
                } else if profile == b {
                    a
                } else {
                    profile
                }
            };
            let mut odds: f64 = (counts[a].min(counts[b])..counts[a].max(counts[b]))
                .map(|m| (self.alpha[a] + m as f64) / (self.alpha[b] + m as f64))
                .product();
            odds = if counts[a] > counts[b] { odds.recip() } else { odds };
            for (index, &source) in sources.iter().enumerate() {
                odds *=
                    likelihoods[(index, exchanged(usize::from(source)))] / likelihoods[(index, usize::from(source))];
            }
            if stream.random::<f64>() < odds {
                sources.iter_mut().for_each(|source| *source = exchanged(usize::from(*source)) as u8);
                counts.swap(a, b);
            }
            for (profile, count) in
                counts.iter().copied().chain([sources.len()]).enumerate().filter(|(_, count)| *count > 0)
            {
                self.beyond[(profile, count - 1)] += 1.0;
            }
            self.count(person, 1.0);
        }
        for profile in 0..=profiles {
            (1..self.beyond.columns())
                .rev()
                .for_each(|count| self.beyond[(profile, count - 1)] += self.beyond[(profile, count)]);
        }
        self.move_alpha(stream);
    }

    /// The log posterior density of ln α, given the answers' profiles.
    fn ln_density(&self, alpha: &[f64]) -> f64 {
        let rising = |row: usize, alpha: f64| {
            (0..).zip(self.beyond.row(row)).map(|(m, people)| people * (alpha + f64::from(m)).ln()).sum::<f64>()
        };
        let alpha0: f64 = alpha.iter().sum();
        let own: f64 = alpha.iter().enumerate().map(|(profile, &alpha)| rising(profile, alpha) + alpha.ln()).sum();
        own - rising(alpha.len(), alpha0) - alpha0 - (alpha.len() - 1) as f64 * alpha0.ln()
    }

    /// Metropolis steps on each α, and on all together.
    fn move_alpha(&mut self, stream: &mut Stream) {
        let (mut density, width) = (self.ln_density(&self.alpha), 4.0 / (self.sources.len() as f64).sqrt());
        for moved in 0..=self.alpha.len() {
            let factor = (width * normal(stream)).exp();
            let scaled = |(profile, alpha): (usize, &f64)| {
                if moved == profile || moved == self.alpha.len() { alpha * factor } else { *alpha }
            };
            let proposal: Vec<f64> = self.alpha.iter().enumerate().map(scaled).collect();
            let proposed = self.ln_density(&proposal);
            if proposal.iter().all(|&alpha| alpha > 1e-8) && stream.random::<f64>().ln() < proposed - density {
                (self.alpha, density) = (proposal, proposed);
            }
        }
    }

    /// The present α, with item probabilities drawn given the answers' profiles.
    pub fn draw(&self, stream: &mut Stream) -> GomParameters {
        let mut probabilities = self.category_counts.transpose();
        for profile in 0..self.alpha.len() {
            for cells in cells(&self.people.categories) {
                dirichlet(
                    |category| self.category_counts[(cells.start + category, profile)],
                    &mut probabilities.row_mut(profile)[cells.clone()],
                    stream,
                );
            }
        }
        let items = Categorical { categories: self.people.categories.clone(), probabilities }.into();
        GomParameters { alpha: self.alpha.clone(), items, method: super::GomMethod::Ml }
    }
}
