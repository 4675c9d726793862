//! Observed against expected counts of response patterns.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::{Data, MISSING};

/// Pearson's χ² over the patterns seen often enough.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct TruncatedChiSquare {
    /// Σ (O − E)² / E
    pub value: f64,
    /// How often a pattern must be seen to count: 5, lowered until ten patterns (or all) do.
    pub threshold: usize,
    /// How many patterns count.
    pub patterns: usize,
}

/// Each pattern's expected count: its probability times the weight of the rows that answered the same items.
pub(crate) fn expected_counts(data: &Data, ln_probabilities: &[f64]) -> Vec<f64> {
    let (mut numbers, mut totals): (FxHashMap<Vec<usize>, usize>, Vec<f64>) = Default::default();
    let mut set_of = |pattern: usize| {
        let codes = data.responses().codes(data.patterns[pattern]);
        let gaps = if codes.contains(&MISSING) {
            (0..codes.len()).filter(|&item| codes[item] == MISSING).collect()
        } else {
            Vec::new()
        };
        let set = *numbers.entry(gaps).or_insert(totals.len());
        totals.resize(numbers.len(), 0.0);
        totals[set] += data.weight(pattern);
        set
    };
    let sets: Vec<usize> = (0..data.patterns.len()).map(&mut set_of).collect();
    ln_probabilities.iter().zip(sets).map(|(ln, set)| totals[set] * ln.exp()).collect()
}

impl TruncatedChiSquare {
    /// `None` with continuous items, or where a pattern's probability is too small to hold.
    pub(super) fn new(data: &Data, ln_probabilities: &[f64]) -> Option<Self> {
        let seen = |threshold: usize| {
            let least = if threshold == 1 { f64::MIN_POSITIVE } else { threshold as f64 };
            (0..data.patterns.len()).filter(move |&pattern| data.weight(pattern) >= least)
        };
        let wanted = seen(1).count().min(10);
        let threshold = (1..=5).rev().find(|&threshold| seen(threshold).count() >= wanted)?;
        let expected = data.scales.is_empty().then(|| expected_counts(data, ln_probabilities))?;
        let value: f64 =
            seen(threshold).map(|pattern| (data.weight(pattern) - expected[pattern]).powi(2) / expected[pattern]).sum();
        value.is_finite().then(|| Self { value, threshold, patterns: seen(threshold).count() })
    }
}
