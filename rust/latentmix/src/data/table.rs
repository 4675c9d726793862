//! Responses prepared for the kernels: equal patterns counted once, values standardised, rows in tiles.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::summaries::Summaries;
use super::{Lookup, MISSING, Names, Responses, Scale, Weights};
use crate::error::ensure;
use crate::numeric::{Lanes, Matrix, ROWS};
use crate::{Error, Result};

/// Checked responses, ready for any number of fits.
#[derive(Debug)]
pub struct Data {
    responses: Responses,
    names: Arc<Names>,
    /// Each input row's pattern; `u32::MAX` if it is left out.
    pub(super) pattern_of: Vec<u32>,
    /// Each pattern's first input row.
    pub(crate) patterns: Vec<usize>,
    /// Per tile. The last tile is filled out with copies of the last pattern, at weight zero.
    pub(crate) weights: Vec<Lanes>,
    /// Per tile: whether every continuous answer is present.
    pub(crate) complete: Vec<bool>,
    pub(crate) scales: Vec<Scale>,
    pub(crate) covariate_scales: Vec<Scale>,
    codes: Vec<[u8; ROWS]>,
    pub(super) values: Vec<Lanes>,
    covariates: Vec<Lanes>,
    /// What a weight is multiplied by.
    unit: f64,
    n: f64,
    pub(crate) summaries: Summaries,
}

impl Data {
    /// Checks and prepares the responses. Items are called y1, y2, … and covariates x1, x2, ….
    ///
    /// # Errors
    /// [`Error::Data`] if the responses' parts disagree in size, or hold an impossible value.
    pub fn new(responses: Responses) -> Result<Self> {
        Self::named(responses, Names::default())
    }

    /// The same, with the names by which a model's syntax and all messages call the variables.
    ///
    /// # Errors
    /// As [`Self::new`], and if a list of names has the wrong length.
    pub fn named(responses: Responses, names: Names) -> Result<Self> {
        responses.check()?;
        let items = responses.categories.len() + responses.values.columns();
        let covariates = responses.covariates.as_ref().map_or(0, Matrix::columns);
        let last_group = responses.groups.iter().flatten().filter(|&&group| group != MISSING).max();
        let groups = last_group.map_or(1, |&last| usize::from(last) + 1);
        let names = names.completed(items, covariates, groups);
        let groups_agree =
            if responses.groups.is_some() { names.groups.len() >= groups } else { names.groups.len() == 1 };
        ensure!(
            names.items.len() == items && names.covariates.len() == covariates && groups_agree,
            Data,
            "there must be one name for each item, covariate and group"
        );
        Ok(Self { names: Arc::new(names), ..Self::prepare(responses, None) })
    }

    /// Other rows of the same variables.
    pub(crate) fn with_rows(&self, responses: Responses) -> Result<Self> {
        responses.check()?;
        Ok(Self { names: self.names.clone(), ..Self::prepare(responses, None) })
    }

    /// In the standard units of `like`, if that is given.
    pub(super) fn prepare(responses: Responses, like: Option<&Self>) -> Self {
        let (pattern_of, patterns) = find_patterns(&responses);
        let used = || (0..responses.rows()).filter(|&row| pattern_of[row] != u32::MAX && responses.weight(row) > 0.0);
        let total: f64 = used().map(|row| responses.weight(row)).sum();
        let n = match (&responses.weights, like) {
            (Weights::Sampling(_), Some(like)) => like.unit * total,
            (Weights::Sampling(_), None) => used().count() as f64,
            _ => total,
        };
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
        let standardized = |matrix: &Matrix, scales: Option<Vec<Scale>>| {
            let mut lanes = Vec::with_capacity(tiles * matrix.columns());
            for rows in (0..tiles).map(rows_of) {
                let rows = rows.map(|row| matrix.row(row));
                lanes.extend((0..matrix.columns()).map(|item| Lanes(std::array::from_fn(|lane| rows[lane][item]))));
            }
            let scales = scales.unwrap_or_else(|| Scale::of_columns(&lanes, matrix.columns(), &weights));
            Scale::standardize(&scales, &mut lanes);
            (lanes, scales)
        };
        let items = responses.categories.len();
        let mut codes = vec![[0; ROWS]; tiles * items];
        for (tile, codes) in codes.chunks_exact_mut(items.max(1)).enumerate() {
            for (lane, row) in rows_of(tile).into_iter().enumerate() {
                codes.iter_mut().zip(responses.codes(row)).for_each(|(lanes, &code)| lanes[lane] = code);
            }
        }
        let (values, scales) = standardized(&responses.values, like.map(|like| like.scales.clone()));
        let (covariates, covariate_scales) = (responses.covariates.as_ref())
            .map(|matrix| standardized(matrix, like.map(|like| like.covariate_scales.clone())))
            .unwrap_or_default();
        Self {
            values,
            covariates,
            complete: (0..tiles).map(|tile| responses.gaps(rows_of(tile)[ROWS - 1]) == 0).collect(),
            names: like.map(|like| like.names.clone()).unwrap_or_default(),
            summaries: Summaries::default(),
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

    /// What the variables are called.
    pub fn names(&self) -> &Names {
        &self.names
    }

    /// An item as messages name it.
    pub(crate) fn item_name(&self, item: usize) -> String {
        format!("item '{}'", self.names.items[item])
    }

    /// The sample size: the rows used, counted with their frequency weights.
    pub fn n(&self) -> f64 {
        self.n
    }

    /// The [mean design effect](super::Design::effect).
    pub fn design_effect(&self) -> f64 {
        self.design().effect()
    }

    /// Refuses data to which this many classes cannot be fitted.
    pub(crate) fn check_for(&self, classes: usize, limit: usize) -> Result<()> {
        ensure!((1..=limit).contains(&classes), Model, "the number of classes must be 1 to {limit}, not {classes}");
        ensure!(self.n > 0.0, Data, "no row has an answer and a weight above zero");
        ensure!(classes as f64 <= self.n, Model, "{classes} classes are more than the {} rows", self.n);
        let categorical = self.categories().len();
        for item in 0..categorical {
            let answered = (0..self.tiles()).any(|tile| self.codes(tile)[item] != [MISSING; ROWS]);
            ensure!(answered, Data, "{} has no answers", self.item_name(item));
        }
        for (item, scale) in self.scales.iter().enumerate() {
            ensure!(scale.varies, Data, "{} does not vary", self.item_name(categorical + item));
        }
        if self.responses.groups.is_some() {
            let mut is_empty = vec![true; self.groups()];
            for (row, ..) in self.used_rows().filter(|&(.., weight)| weight > 0.0) {
                is_empty[usize::from(self.responses.group(row))] = false;
            }
            if let Some(group) = is_empty.iter().position(|&empty| empty) {
                return Err(Error::Data(format!("group '{}' has no row that can be used", self.names.groups[group])));
            }
        }
        self.design().check()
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

    /// Each input row that is used and has a weight above zero, with that weight.
    pub(crate) fn counted_rows(&self) -> impl Iterator<Item = (usize, f64)> + '_ {
        self.used_rows().filter(|&(.., weight)| weight > 0.0).map(|(row, _, weight)| (row, weight))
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
        self.summaries.lookup.get_or_init(|| Lookup::new(self))
    }

    /// What turns a row's log-likelihood in standard units into the user's units.
    pub(crate) fn ln_jacobian(&self, row: usize) -> f64 {
        let present = self.responses.values.row(row).iter().zip(&self.scales).filter(|(value, _)| !value.is_nan());
        -present.map(|(_, scale)| scale.spread.ln()).sum::<f64>()
    }

    /// What turns the whole log-likelihood in standard units into the user's units.
    pub(crate) fn total_ln_jacobian(&self) -> f64 {
        -self.scales.iter().map(|scale| scale.weight * scale.spread.ln()).sum::<f64>()
    }
}

/// Each row's pattern and each pattern's first row. Only purely categorical rows are worth comparing.
///
/// Patterns rise in their number of missing continuous answers, so that complete rows share tiles, and the rest
/// share theirs with rows that need as much work, and mostly lack the same answers.
fn find_patterns(responses: &Responses) -> (Vec<u32>, Vec<usize>) {
    let collapse = responses.values.columns() == 0 && responses.covariates.is_none() && responses.groups.is_none();
    let mut rows: Vec<usize> = (0..responses.rows()).filter(|&row| responses.is_usable(row)).collect();
    if responses.values.values().iter().fold(false, |any, value| any | value.is_nan()) {
        rows.sort_by_cached_key(|&row| (responses.gaps(row), gap_bits(responses.values.row(row))));
    }
    let mut seen: FxHashMap<&[u8], u32> = FxHashMap::default();
    seen.reserve(if collapse { rows.len() } else { 0 });
    let (mut pattern_of, mut count) = (vec![u32::MAX; responses.rows()], 0);
    rows.retain(|&row| {
        pattern_of[row] = if collapse { *seen.entry(responses.codes(row)).or_insert(count) } else { count };
        let fresh = pattern_of[row] == count;
        count += u32::from(fresh);
        fresh
    });
    (pattern_of, rows)
}

/// A bit for each missing answer. Beyond 64 items, several share a bit.
fn gap_bits(values: &[f64]) -> u64 {
    values.iter().fold(0, |bits: u64, value| bits.rotate_left(1) | u64::from(value.is_nan()))
}
