//! Nominal items that follow a log-linear model, a tile at a time.
//!
//! The passes take every nominal item to be independent, with its own probabilities. This corrects a class's
//! log-likelihood by the logarithm of the ratio of a set's joint probability to the product of those. A missing answer
//! is summed over: a row's probability is that of all the patterns which agree with the answers that it gave.

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use crate::families::{ItemSet, LogLinear};
use crate::numeric::{Sums, Tile, lower, packed, refill, softmax};
use crate::{Data, MISSING, Matrix};

/// No row's answers to a set are less likely.
const LEAST_LIKELIHOOD: f64 = 1e-200;

pub(crate) struct Dependent<'a, S: Simd> {
    data: &'a Data,
    /// Classes × the categories of all nominal items: the probabilities that the pass uses.
    margins: &'a Matrix,
    sets: Vec<SetInHand<'a, S>>,
}

/// One set, and what is known of it in the tile in hand.
struct SetInHand<'a, S: Simd> {
    set: &'a ItemSet,
    /// Per class: patterns × terms.
    logits: Vec<Matrix>,
    /// The constant and the covariates.
    terms: Vec<Tile<S>>,
    /// Per pattern: one where it agrees with the row's answers, and zero elsewhere.
    agrees: Vec<Tile<S>>,
    /// One where the row answers any of the items.
    is_answered: Tile<S>,
    /// Classes × patterns, given the covariates.
    probabilities: Vec<Tile<S>>,
    /// Per class: the probability of the row's answers.
    likelihoods: Vec<Tile<S>>,
    /// Per effect: its expected value in one class.
    means: Vec<Tile<S>>,
}

impl<'a, S: Simd> Dependent<'a, S> {
    #[simd]
    pub fn new(simd: S, data: &'a Data, values: &'a LogLinear, margins: &'a Matrix) -> Self {
        let (classes, zero) = (values.values.rows(), Tile::zero(simd));
        let mut sets = Vec::with_capacity(values.sets.len());
        for set in &*values.sets {
            let logits: Vec<Matrix> = (0..classes).map(|class| set.logits(values.values.row(class))).collect();
            // Without covariates these hold for every row.
            let mut probabilities = Vec::with_capacity(classes * set.patterns.len());
            for probability in logits.iter().flat_map(|own| set.probabilities(own, |_| 0.0)) {
                probabilities.push(Tile::splat(simd, probability));
            }
            sets.push(SetInHand {
                terms: vec![Tile::splat(simd, 1.0); set.terms()],
                agrees: vec![zero; set.patterns.len()],
                is_answered: zero,
                likelihoods: vec![zero; classes],
                means: Vec::new(),
                set,
                logits,
                probabilities,
            });
        }
        Self { data, margins, sets }
    }

    /// Adds each class's correction to `ln_joint`.
    #[simd]
    pub fn evaluate(&mut self, simd: S, tile: usize, ln_joint: &mut [Tile<S>]) {
        for own in &mut self.sets {
            own.read(simd, self.data, tile);
            for (class, ln_joint) in ln_joint.iter_mut().enumerate() {
                let mut independent = Tile::splat(simd, 1.0);
                for (&item, cells) in own.set.items.iter().zip(&own.set.cells) {
                    let codes = Tile::from_codes(simd, &self.data.codes(tile)[item]);
                    independent *= codes.look_up(&self.margins.row(class)[cells.clone()]);
                }
                *ln_joint += (own.likelihood(simd, class) / independent).ln();
            }
        }
    }

    /// Adds the statistics of the tile last evaluated, under these weighted posteriors, from `first` on.
    #[simd]
    pub fn add(&mut self, simd: S, posterior: &[Tile<S>], sums: &mut Sums<S>, mut first: usize) {
        for (class, &weight) in posterior.iter().enumerate() {
            for own in &mut self.sets {
                own.add(simd, class, weight, sums, first);
                first += own.set.stats();
            }
        }
    }
}

impl<S: Simd> SetInHand<'_, S> {
    /// Takes in a tile's covariates and answers.
    #[inline(always)]
    fn read(&mut self, simd: S, data: &Data, tile: usize) {
        let one = Tile::splat(simd, 1.0);
        for (term, &covariate) in self.terms[1..].iter_mut().zip(&self.set.covariates) {
            *term = Tile::load(simd, &data.covariates(tile)[covariate].0);
        }
        let mut is_blank = one;
        self.agrees.fill(one);
        for (place, &item) in self.set.items.iter().enumerate() {
            let codes = Tile::from_codes(simd, &data.codes(tile)[item]);
            let is_missing = codes.if_index(usize::from(MISSING), one);
            is_blank *= is_missing;
            for (agrees, pattern) in self.agrees.iter_mut().zip(&self.set.patterns) {
                *agrees *= codes.if_index(usize::from(pattern.codes[place]), one) + is_missing;
            }
        }
        self.is_answered = one - is_blank;
    }

    #[inline(always)]
    fn likelihood(&mut self, simd: S, class: usize) -> Tile<S> {
        let probabilities = &mut self.probabilities[class * self.agrees.len()..][..self.agrees.len()];
        if self.terms.len() > 1 {
            for (pattern, probability) in probabilities.iter_mut().enumerate() {
                *probability = Tile::zero(simd).combine(&self.terms, self.logits[class].row(pattern));
            }
            softmax(probabilities, Tile::splat(simd, 1.0));
        }
        let mut likelihood = Tile::splat(simd, LEAST_LIKELIHOOD);
        for (probability, &agrees) in probabilities.iter().zip(&self.agrees) {
            likelihood = probability.mul_add(agrees, likelihood);
        }
        self.likelihoods[class] = likelihood;
        likelihood
    }

    #[inline(always)]
    fn add(&mut self, simd: S, class: usize, weight: Tile<S>, sums: &mut Sums<S>, first: usize) {
        let (set, terms, weight) = (self.set, &self.terms, weight * self.is_answered);
        let probabilities = &self.probabilities[class * self.agrees.len()..][..self.agrees.len()];
        let per_likelihood = weight / self.likelihoods[class];
        for (pattern, (&probability, &agrees)) in probabilities.iter().zip(&self.agrees).enumerate() {
            sums.add_products(first + pattern * terms.len(), probability * (agrees * per_likelihood - weight), terms);
            for (a, b) in lower(terms.len()) {
                sums.add_product(first + set.expected_stat(pattern, a, b), weight * probability, terms[a] * terms[b]);
            }
        }
        if set.covariates.is_empty() {
            return;
        }
        refill(&mut self.means, set.effects.len(), Tile::zero(simd));
        for (pattern, probability) in set.patterns.iter().zip(probabilities) {
            for &effect in &pattern.effects {
                self.means[effect] = probability.mul_add(terms[set.effects[effect].term], self.means[effect]);
            }
        }
        for (effect, &mean) in self.means.iter().enumerate() {
            let at = first + set.first_mean_product() + packed(effect, 0);
            sums.add_products(at, weight * mean, &self.means[..=effect]);
        }
    }
}
