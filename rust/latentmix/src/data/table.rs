//! Responses prepared for the kernels: equal patterns counted once, values standardised, rows in tiles.

use std::ops::Range;
use std::sync::OnceLock;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{Lookup, MISSING, Responses, Weights};
use crate::Result;
use crate::error::ensure;
use crate::numeric::vector::add_scaled;
use crate::numeric::{Lanes, Matrix, ROWS};

/// Passes split at this many tiles whatever the number of threads, so sums are always added in one order.
const CHUNK: usize = 512;

/// The origin and unit in which a column is fitted, so that floors and starts are free of the user's.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Scale {
    pub centre: f64,
    pub spread: f64,
    varies: bool,
}

impl Scale {
    fn of(column: impl Iterator<Item = (f64, f64)> + Clone) -> Self {
        let present = column.filter(|&(value, weight)| !value.is_nan() && weight > 0.0);
        let first = present.clone().next().map_or(0.0, |(value, _)| value);
        let (total, sum) = present.clone().fold((1e-300, 0.0), |(n, sum), (x, w)| (n + w, sum + w * (x - first)));
        let centre = first + sum / total;
        let spread = (present.map(|(x, w)| w * (x - centre).powi(2)).sum::<f64>() / total).sqrt();
        Self { centre, spread: if spread > 0.0 { spread } else { 1.0 }, varies: spread > 0.0 }
    }

    /// The scale that undoes this one.
    pub fn inverse(self) -> Self {
        Self { centre: -self.centre / self.spread, spread: self.spread.recip(), ..self }
    }

    pub fn apply(self, value: f64) -> f64 {
        (value - self.centre) / self.spread
    }
}

/// Checked responses, ready for any number of fits.
#[derive(Debug)]
pub struct Data {
    responses: Responses,
    /// Each input row's pattern; `u32::MAX` if it is left out.
    pattern_of: Vec<u32>,
    /// Each pattern's first input row.
    pub(crate) patterns: Vec<usize>,
    /// Per tile. The last tile is filled out with copies of the last pattern, at weight zero.
    pub(crate) weights: Vec<Lanes>,
    /// Per tile: whether every continuous answer is present.
    pub(crate) complete: Vec<bool>,
    /// Per tile; empty if there are no groups.
    pub(crate) groups: Vec<[u8; ROWS]>,
    pub(crate) scales: Vec<Scale>,
    pub(crate) covariate_scales: Vec<Scale>,
    codes: Vec<[u8; ROWS]>,
    values: Vec<Lanes>,
    covariates: Vec<Lanes>,
    /// What a weight is multiplied by.
    unit: f64,
    n: f64,
    lookup: OnceLock<Lookup>,
    pub(super) condensed: OnceLock<Box<Data>>,
    pub(super) correlations: OnceLock<Matrix>,
    pub(super) complete_moments: OnceLock<Vec<[f64; 2]>>,
    pub(super) tie_variances: OnceLock<Vec<f64>>,
    ln_jacobian: OnceLock<f64>,
}

impl Data {
    /// Checks and prepares the responses.
    pub fn new(responses: Responses) -> Result<Self> {
        responses.check()?;
        Ok(Self::prepare(responses, None))
    }

    pub(super) fn prepare(responses: Responses, scales: Option<Vec<Scale>>) -> Self {
        let (pattern_of, patterns) = find_patterns(&responses);
        let used = || (0..responses.rows()).filter(|&row| pattern_of[row] != u32::MAX && responses.weight(row) > 0.0);
        let total: f64 = used().map(|row| responses.weight(row)).sum();
        let n = if matches!(responses.weights, Weights::Sampling(_)) { used().count() as f64 } else { total };
        let unit = if total > 0.0 { n / total } else { 1.0 };
        let tiles = patterns.len().div_ceil(ROWS);
        let mut weights = vec![Lanes::default(); tiles];
        for row in used() {
            let pattern = pattern_of[row] as usize;
            weights[pattern / ROWS].0[pattern % ROWS] += unit * responses.weight(row);
        }

        let rows_of = |tile: usize| -> [usize; ROWS] {
            std::array::from_fn(|lane| patterns[(tile * ROWS + lane).min(patterns.len() - 1)])
        };
        let scales_of = |matrix: &Matrix| -> Vec<Scale> {
            let weight = |pattern: usize| weights[pattern / ROWS].0[pattern % ROWS];
            let column =
                |item| patterns.iter().enumerate().map(move |(pattern, &row)| (matrix[(row, item)], weight(pattern)));
            (0..matrix.columns()).map(|item| Scale::of(column(item))).collect()
        };
        let standardized = |matrix: &Matrix, scales: &[Scale]| -> Vec<Lanes> {
            let mut lanes = Vec::with_capacity(tiles * scales.len());
            for rows in (0..tiles).map(rows_of) {
                lanes.extend(
                    scales
                        .iter()
                        .enumerate()
                        .map(|(item, scale)| Lanes(rows.map(|row| scale.apply(matrix[(row, item)])))),
                );
            }
            lanes
        };
        let items = responses.categories.len();
        let mut codes = Vec::with_capacity(tiles * items);
        for rows in (0..tiles).map(rows_of) {
            codes.extend((0..items).map(|item| rows.map(|row| responses.codes[row * items + item])));
        }
        let scales = scales.unwrap_or_else(|| scales_of(&responses.values));
        let covariate_scales = responses.covariates.as_ref().map(scales_of).unwrap_or_default();
        let is_complete = |row: &usize| responses.values.row(*row).iter().all(|value| !value.is_nan());
        Self {
            values: standardized(&responses.values, &scales),
            covariates: responses.covariates.as_ref().map(|x| standardized(x, &covariate_scales)).unwrap_or_default(),
            complete: (0..tiles).map(|tile| rows_of(tile).iter().all(is_complete)).collect(),
            groups: responses
                .groups
                .iter()
                .flat_map(|groups| (0..tiles).map(|tile| rows_of(tile).map(|row| groups[row])))
                .collect(),
            lookup: OnceLock::new(),
            condensed: OnceLock::new(),
            correlations: OnceLock::new(),
            complete_moments: OnceLock::new(),
            ln_jacobian: OnceLock::new(),
            tie_variances: OnceLock::new(),
            codes,
            scales,
            covariate_scales,
            weights,
            unit,
            n,
            pattern_of,
            patterns,
            responses,
        }
    }

    /// The responses as they were given.
    pub fn responses(&self) -> &Responses {
        &self.responses
    }

    /// The sample size: the rows used, counted with their frequency weights.
    pub fn n(&self) -> f64 {
        self.n
    }

    /// Refuses data to which this many classes cannot be fitted.
    pub(crate) fn check_for(&self, classes: usize, limit: usize) -> Result<()> {
        ensure!((1..=limit).contains(&classes), Model, "the number of classes must be 1 to {limit}, not {classes}");
        ensure!(self.n > 0.0, Data, "no row has an answer and a weight above zero");
        ensure!(classes as f64 <= self.n, Model, "{classes} classes are more than the {} rows", self.n);
        let categorical = self.categories().len();
        for item in 0..categorical {
            let answered = (0..self.tiles()).any(|tile| self.codes(tile)[item] != [MISSING; ROWS]);
            ensure!(answered, Data, "item {} has no answers", item + 1);
        }
        for (item, scale) in self.scales.iter().enumerate() {
            ensure!(scale.varies, Data, "item {} does not vary", categorical + item + 1);
        }
        Ok(())
    }

    pub(crate) fn categories(&self) -> &[usize] {
        &self.responses.categories
    }

    pub(crate) fn tiles(&self) -> usize {
        self.weights.len()
    }

    /// One tile's categorical answers, item by item.
    #[inline(always)]
    pub(crate) fn codes(&self, tile: usize) -> &[[u8; ROWS]] {
        let items = self.responses.categories.len();
        &self.codes[tile * items..][..items]
    }

    /// One tile's standardised continuous answers, item by item; NaN is missing.
    #[inline(always)]
    pub(crate) fn values(&self, tile: usize) -> &[Lanes] {
        &self.values[tile * self.scales.len()..][..self.scales.len()]
    }

    /// One tile's standardised covariates.
    #[inline(always)]
    pub(crate) fn covariates(&self, tile: usize) -> &[Lanes] {
        &self.covariates[tile * self.covariate_scales.len()..][..self.covariate_scales.len()]
    }

    /// A pattern's standardised continuous answers, with the mean for missing ones.
    pub(crate) fn filled_values(&self, pattern: usize) -> impl Iterator<Item = f64> + '_ {
        self.values(pattern / ROWS)
            .iter()
            .map(move |lanes| lanes.0[pattern % ROWS])
            .map(|y| if y.is_nan() { 0.0 } else { y })
    }

    pub(crate) fn weight(&self, pattern: usize) -> f64 {
        self.weights[pattern / ROWS].0[pattern % ROWS]
    }

    /// Each input row that is used, with its pattern and its weight.
    pub(crate) fn used_rows(&self) -> impl Iterator<Item = (usize, usize, f64)> + '_ {
        let used = self.pattern_of.iter().enumerate().filter(|(_, pattern)| **pattern != u32::MAX);
        used.map(|(row, &pattern)| (row, pattern as usize, self.unit * self.responses.weight(row)))
    }

    /// The rows used, with each frequency written out as that many rows.
    pub(crate) fn people(&self) -> Result<Responses> {
        let counted = matches!(self.responses.weights, Weights::Frequency(_));
        ensure!(
            !counted || self.used_rows().all(|(.., weight)| weight.fract() == 0.0),
            Data,
            "this method needs frequency weights that are whole numbers"
        );
        ensure!(self.n <= 1e8, Data, "this method is limited to 100,000,000 people");
        let copies = |(row, _, weight): (usize, usize, f64)| {
            std::iter::repeat_n(row, if counted { weight as usize } else { usize::from(weight > 0.0) })
        };
        let people = self.responses.pick(&self.used_rows().flat_map(copies).collect::<Vec<_>>());
        Ok(if counted { Responses { weights: Weights::Equal, ..people } } else { people })
    }

    pub(crate) fn lookup(&self) -> &Lookup {
        self.lookup.get_or_init(|| Lookup::new(self))
    }

    /// What turns a row's log-likelihood in standard units into the user's units.
    pub(crate) fn ln_jacobian(&self, row: usize) -> f64 {
        let present = self.responses.values.row(row).iter().zip(&self.scales).filter(|(value, _)| !value.is_nan());
        -present.map(|(_, scale)| scale.spread.ln()).sum::<f64>()
    }

    /// What turns the whole log-likelihood in standard units into the user's units.
    pub(crate) fn total_ln_jacobian(&self) -> f64 {
        let answers = |item: usize| -> f64 {
            let in_tile = |tile: usize| self.values(tile)[item].0.into_iter().zip(self.weights[tile].0);
            (0..self.tiles()).flat_map(in_tile).filter(|(value, _)| !value.is_nan()).map(|(_, weight)| weight).sum()
        };
        *self.ln_jacobian.get_or_init(|| {
            -self.scales.iter().enumerate().map(|(item, scale)| answers(item) * scale.spread.ln()).sum::<f64>()
        })
    }

    /// The ranges of tiles into which a pass is split.
    pub(crate) fn chunks(&self) -> impl Iterator<Item = Range<usize>> + '_ {
        (0..self.tiles()).step_by(CHUNK).map(|first| first..self.tiles().min(first + CHUNK))
    }

    /// Adds up the statistics of every chunk, in parallel if there are several.
    pub(crate) fn sum(&self, pass: impl Fn(Range<usize>) -> Vec<f64> + Sync) -> Vec<f64> {
        Self::sum_parts(self.chunks(), pass)
    }

    /// As [`Self::sum`], for chunks that bring their own outputs.
    pub(crate) fn sum_parts<T: Send>(parts: impl Iterator<Item = T>, pass: impl Fn(T) -> Vec<f64> + Sync) -> Vec<f64> {
        let mut parts = parts.peekable();
        let Some(first) = parts.next() else { return Vec::new() };
        if parts.peek().is_none() {
            return pass(first);
        }
        let parts: Vec<T> = std::iter::once(first).chain(parts).collect();
        let sums: Vec<Vec<f64>> = parts.into_par_iter().map(&pass).collect();
        let add = |mut total: Vec<f64>, part: Vec<f64>| {
            add_scaled(&mut total, 1.0, &part);
            total
        };
        sums.into_iter().reduce(add).unwrap_or_default()
    }

    /// Joins a pass's output of tiles × `width` × rows into patterns × `width`.
    pub(crate) fn by_pattern(&self, width: usize, pass: impl Fn(Range<usize>) -> Vec<f64> + Sync) -> Matrix {
        let parts: Vec<Vec<f64>> = self.chunks().collect::<Vec<_>>().into_par_iter().map(&pass).collect();
        Matrix::from_fn(self.patterns.len(), width, |pattern, column| {
            parts[pattern / (CHUNK * ROWS)][(pattern / ROWS % CHUNK * width + column) * ROWS + pattern % ROWS]
        })
    }

    /// One row per input row from a value per pattern and column; NaN for rows that are left out.
    pub(crate) fn by_row(&self, width: usize, value: impl Fn(usize, usize) -> f64) -> Matrix {
        Matrix::from_fn(self.responses.rows(), width, |row, column| match self.pattern_of[row] {
            u32::MAX => f64::NAN,
            pattern => value(pattern as usize, column),
        })
    }
}

/// Each row's pattern and each pattern's first row. Only purely categorical rows are worth comparing.
fn find_patterns(responses: &Responses) -> (Vec<u32>, Vec<usize>) {
    let collapse = responses.values.columns() == 0 && responses.covariates.is_none() && responses.groups.is_none();
    let mut seen: FxHashMap<&[u8], u32> = FxHashMap::default();
    seen.reserve(if collapse { responses.rows() } else { 0 });
    let mut patterns = Vec::new();
    let pattern_of = |row: usize| {
        if !responses.is_usable(row) {
            return u32::MAX;
        }
        let fresh = patterns.len() as u32;
        let pattern = if collapse { *seen.entry(responses.codes(row)).or_insert(fresh) } else { fresh };
        if pattern == fresh {
            patterns.push(row);
        }
        pattern
    };
    ((0..responses.rows()).map(pattern_of).collect(), patterns)
}
