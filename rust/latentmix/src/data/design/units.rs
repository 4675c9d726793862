//! The sampling units of a design.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::data::{Data, NO_UNIT};

/// The strata and the sampling units of all input rows, each numbered from zero as they first appear.
///
/// A unit is a cluster. Without clusters it is a row, which stands for as many units as it has people.
#[derive(Debug, Default)]
pub(crate) struct Units {
    /// Each row's unit, or [`NO_UNIT`].
    of_row: Vec<u32>,
    /// Each unit's stratum.
    pub strata: Vec<usize>,
    /// How many like units each stands for: one for a cluster, and a row's people.
    pub copies: Vec<f64>,
    /// How many units were sampled in each stratum, whether or not a model uses any of their rows.
    pub sizes: Vec<f64>,
    /// The clusters that have a row in use, less the strata that have one.
    pub df: usize,
}

impl Units {
    pub(super) fn new(data: &Data) -> Self {
        let (design, responses) = (data.design(), data.responses());
        let (mut strata, mut clusters) = (FxHashMap::default(), FxHashMap::default());
        let mut units = Self::default();
        for row in 0..responses.rows() {
            let stratum = responses.strata.as_ref().map_or(0, |strata| strata[row]);
            let cluster = responses.clusters.as_ref().map(|clusters| clusters[row]);
            if stratum == NO_UNIT || cluster == Some(NO_UNIT) {
                units.of_row.push(NO_UNIT);
                continue;
            }
            let stratum = *strata.entry(stratum).or_insert(units.sizes.len());
            units.sizes.resize(strata.len(), 0.0);
            let next = units.strata.len();
            let unit = cluster.map_or(next, |cluster| *clusters.entry((stratum, cluster)).or_insert(next));
            if unit == next {
                units.strata.push(stratum);
                units.copies.push(if cluster.is_some() { 1.0 } else { design.people(row) });
                units.sizes[stratum] += units.copies[unit];
            }
            units.of_row.push(unit as u32);
        }
        if responses.clusters.is_some() {
            let used: FxHashSet<usize> = data.counted_rows().map(|(row, _)| units.of(row)).collect();
            let their_strata: FxHashSet<usize> = used.iter().map(|&unit| units.strata[unit]).collect();
            units.df = used.len() - their_strata.len();
        }
        units
    }

    /// The unit of a row that counts.
    pub fn of(&self, row: usize) -> usize {
        self.of_row[row] as usize
    }

    /// Whether a stratum has a single unit, and so shows no variation of its own.
    pub fn is_lonely(&self, stratum: usize) -> bool {
        self.sizes[stratum] < 2.0
    }
}
