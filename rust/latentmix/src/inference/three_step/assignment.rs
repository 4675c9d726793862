//! The second step's first half: each row's assigned class, and the bins of rows that the second half tells apart.

use std::hash::Hash;

use rustc_hash::FxHashMap;

use crate::error::ensure;
use crate::numeric::vector::add_scaled;
use crate::numeric::{argmax, pick};
use crate::{Block, Data, Matrix, MixtureParameters, Parameters, Result};

/// Rows that share one matrix of errors: those of one group with the same direct covariates.
pub(super) struct Cell {
    pub group: usize,
    /// 1, and then the direct covariates in standard units.
    pub terms: Vec<f64>,
}

/// The rows of one cell that answered as many items and are assigned to one class.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Bin {
    pub cell: usize,
    /// Its number among the pairs of a group and a number of answers.
    pub completeness: usize,
    pub assigned: usize,
}

pub(super) struct Assignment {
    /// Input rows × classes.
    pub posterior: Matrix,
    /// The columns of the covariates that act on items or factors, and so on the errors of assignment.
    pub direct: Vec<usize>,
    pub cells: Vec<Cell>,
    pub bins: Vec<Bin>,
    /// The number of values that a bin's `completeness` takes.
    pub completenesses: usize,
    /// The bin of each input row that counts.
    pub bin_of_row: Vec<usize>,
    /// Bins × classes: the sums of the rows' weighted posteriors.
    pub masses: Matrix,
}

/// Numbers things in the order in which they first appear.
pub(super) fn number<T: Eq + Hash>(seen: &mut FxHashMap<T, usize>, thing: T) -> usize {
    let next = seen.len();
    *seen.entry(thing).or_insert(next)
}

fn direct_covariates(parameters: &MixtureParameters) -> Vec<usize> {
    let is_direct = |block: Block| {
        matches!(block, Block::ItemCoefficients | Block::FactorCoefficients | Block::CategoryCoefficients)
    };
    let keys = parameters.slots().rows().iter().map(|(key, _)| key).filter(|key| is_direct(key.block));
    let mut columns: Vec<usize> = keys.filter_map(|key| key.other).collect();
    columns.sort_unstable();
    columns.dedup();
    columns
}

impl Assignment {
    /// Each row goes to the class that is likeliest given its answers and the classes' overall shares.
    ///
    /// What its group and covariates say of its class is left out. Otherwise the errors of assignment would depend on
    /// every covariate, and a class that is rare in a group would never be assigned there.
    pub fn new(parameters: &MixtureParameters, data: &Data) -> Result<Self> {
        let (posterior, shares) = (parameters.predict(data)?.posterior, parameters.class_proportions());
        let (responses, direct) = (data.responses(), direct_covariates(parameters));
        let memberships: Vec<_> = (0..data.groups()).map(|group| parameters.membership(group)).collect();
        let (mut cell_numbers, mut completeness_numbers, mut bin_numbers) = Default::default();
        let (mut cells, mut bins, mut bin_of_row) = (Vec::new(), Vec::new(), vec![usize::MAX; responses.rows()]);
        for (row, _) in data.counted_rows() {
            let group = usize::from(responses.group(row));
            let covariates = responses.covariates.as_ref().map_or(&[][..], |covariates| covariates.row(row));
            let priors = memberships[group].priors(covariates);
            let support = |class: usize| shares[class] * posterior[(row, class)] / priors[class].max(1e-300);
            let assigned = argmax((0..shares.len()).map(support));

            let bits: Vec<u64> = pick(covariates, &direct).into_iter().map(f64::to_bits).collect();
            let cell = number(&mut cell_numbers, (group, bits));
            if cell == cells.len() {
                let standard = direct.iter().map(|&column| data.covariate_scales[column].apply(covariates[column]));
                cells.push(Cell { group, terms: std::iter::once(1.0).chain(standard).collect() });
            }
            let completeness = number(&mut completeness_numbers, (group, responses.answers(row)));
            let bin = Bin { cell, completeness, assigned };
            bin_of_row[row] = number(&mut bin_numbers, bin);
            if bin_of_row[row] == bins.len() {
                bins.push(bin);
            }
        }
        ensure!(
            (0..shares.len()).all(|class| bins.iter().any(|bin| bin.assigned == class)),
            Estimation,
            "a class is no row's likeliest, so errors of assignment cannot be corrected"
        );
        let mut masses = Matrix::zeros(bins.len(), shares.len());
        for (row, weight) in data.counted_rows() {
            add_scaled(masses.row_mut(bin_of_row[row]), weight, posterior.row(row));
        }
        Ok(Self { posterior, direct, cells, bins, completenesses: completeness_numbers.len(), bin_of_row, masses })
    }

    pub fn classes(&self) -> usize {
        self.posterior.columns()
    }

    /// An input row's likeliest class given all that the fit knows of it.
    pub fn likeliest(&self, row: usize) -> usize {
        argmax(self.posterior.row(row).iter().copied())
    }

    /// The bin of an input row that counts.
    pub fn bin(&self, row: usize) -> Bin {
        self.bins[self.bin_of_row[row]]
    }
}
