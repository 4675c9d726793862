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
    let gaps = |pattern: usize| -> Vec<usize> {
        let codes = data.responses().codes(data.patterns[pattern]).iter().enumerate();
        codes.filter(|(_, code)| **code == MISSING).map(|(item, _)| item).collect()
    };
    let mut totals: FxHashMap<Vec<usize>, f64> = FxHashMap::default();
    for pattern in 0..data.patterns.len() {
        *totals.entry(gaps(pattern)).or_default() += data.weight(pattern);
    }
    ln_probabilities.iter().enumerate().map(|(pattern, ln)| totals[&gaps(pattern)] * ln.exp()).collect()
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
