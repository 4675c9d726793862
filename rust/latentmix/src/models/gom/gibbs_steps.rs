//! The Gibbs sampler's steps on α and on the item probabilities, given the profile behind each answer.

use rand::RngExt;

use crate::Matrix;
use crate::numeric::random::{Stream, dirichlet, normal};

/// Profiles × answers: how many people have more than that many answers from the profile; the last row is for all.
pub(super) struct TailCounts(pub Matrix);

impl TailCounts {
    /// The log posterior density of ln α, given the answers' profiles.
    fn ln_density(&self, alpha: &[f64]) -> f64 {
        let rising = |row: usize, alpha: f64| {
            (0..).zip(self.0.row(row)).map(|(m, people)| people * (alpha + f64::from(m)).ln()).sum::<f64>()
        };
        let alpha0: f64 = alpha.iter().sum();
        let own: f64 = alpha.iter().enumerate().map(|(profile, &alpha)| rising(profile, alpha) + alpha.ln()).sum();
        own - rising(alpha.len(), alpha0) - alpha0 - (alpha.len() - 1) as f64 * alpha0.ln()
    }

    /// The likeliest ln α₀, given the answers' profiles and α / α₀.
    fn ln_alpha0_mode(&self, alpha: &[f64]) -> f64 {
        let slope = |row: usize, alpha: f64| {
            (0..).zip(self.0.row(row)).map(|(m, people)| people * alpha / (alpha + f64::from(m))).sum::<f64>()
        };
        let (total, mut mode, mut stride): (f64, f64, _) = (alpha.iter().sum(), -4.0, 6.0);
        for _ in 0..16 {
            let alpha0 = mode.exp();
            let own: f64 = (0..alpha.len()).map(|profile| slope(profile, alpha0 * alpha[profile] / total)).sum();
            mode += f64::copysign(stride, own - slope(alpha.len(), alpha0) + 1.0 - alpha0);
            stride /= 2.0;
        }
        mode
    }

    /// Metropolis steps: a random one on each α, and then ln α₀ to its mirror image about its mode.
    pub fn move_alpha(&self, alpha: &mut Vec<f64>, stream: &mut Stream) {
        let (mut density, width) = (self.ln_density(alpha), 4.0 / self.0[(alpha.len(), 0)].sqrt());
        for moved in 0..=alpha.len() {
            let mirror = || 2.0 * (self.ln_alpha0_mode(alpha) - alpha.iter().sum::<f64>().ln());
            let factor = if moved == alpha.len() { mirror() } else { width * normal(stream) }.exp();
            let scaled = |(profile, own): (usize, &f64)| {
                if moved == profile || moved == alpha.len() { own * factor } else { *own }
            };
            let proposal: Vec<f64> = alpha.iter().enumerate().map(scaled).collect();
            let proposed = self.ln_density(&proposal);
            if proposal.iter().all(|&alpha| alpha > 1e-8) && stream.random::<f64>().ln() < proposed - density {
                (*alpha, density) = (proposal, proposed);
            }
        }
    }
}

/// Moves an item's probabilities given its counts of answers: now and then by a fresh draw, but mostly by a
/// Metropolis step to their mirror image about the mode of their log odds, which keeps the chain going one way.
pub(super) fn move_probabilities(answers: &[f64], probabilities: &mut [f64], stream: &mut Stream) {
    if stream.random_bool(0.1) {
        return dirichlet(|category| 1.0 + answers[category], probabilities, stream);
    }
    let mirrored = |answers: f64, probability: f64| (1.0 + answers).powi(2) / probability;
    let pairs = || answers.iter().zip(&*probabilities).map(|(&answers, &probability)| (answers, probability));
    let total: f64 = pairs().map(|(answers, probability)| mirrored(answers, probability)).sum();
    let gain = |(answers, probability)| (1.0 + answers) * (mirrored(answers, probability) / total / probability).ln();
    if stream.random::<f64>().ln() < pairs().map(gain).sum() {
        answers.iter().zip(probabilities).for_each(|(&answers, own)| *own = mirrored(answers, *own) / total);
    }
}
