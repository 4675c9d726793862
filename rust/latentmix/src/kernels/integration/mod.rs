//! The pass of a model with ordinal items or counts, whose factors must be integrated out numerically.
//!
//! It sees each class as a [`ReducedForm`], and its statistics are the derivatives of the log-likelihood by that
//! form's entries. There are two [`Method`]s of integration, and either evaluates the items from tables or plainly.

mod class;
mod correction;
mod gaussian;
mod mode;
mod nodes;
mod plain;
mod propagation;
mod reduced;
mod remainder;
mod sequence;
mod sequential;
mod tables;
#[cfg(test)]
mod tests;
mod tilt;

use std::ops::Range;

use class::Class;
pub(crate) use correction::Rule;
use fearless_simd::Simd;
use fearless_simd_macros::simd;
pub(crate) use nodes::Fineness;
pub(crate) use propagation::LOST;
pub(crate) use reduced::{Dependence, ItemLayout, ReducedForm};

use super::log_linear::Dependent;
use crate::families::LogLinear;
use crate::latent::classes::Mixing;
use crate::numeric::{Detail, ROWS, Sums, triangle, vectorized};
use crate::{Data, Matrix, Membership};

/// The most dimensions that a grid may have.
pub(crate) const MOST_GRID_DIMENSIONS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Method {
    /// One grid over all factors. It is exact, but takes no continuous items or counts that depend on them.
    Grid,
    /// Expectation propagation, with a line of nodes for each direction in which items depend on the factors.
    Propagation,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Integration {
    pub method: Method,
    pub fineness: Fineness,
    /// Propagation stops when a sweep moves no posterior by this many of its standard deviations.
    pub tolerance: f64,
}

/// One group's rows and classes.
#[derive(Clone, Copy)]
pub(crate) struct Pass<'a> {
    pub data: &'a Data,
    pub layout: &'a ItemLayout,
    pub membership: &'a Membership,
    pub forms: &'a [ReducedForm],
    pub dependences: &'a [Dependence],
    /// Any log-linear items, with classes × the probabilities that the forms give all nominal items.
    pub log_linear: Option<(&'a LogLinear, &'a Matrix)>,
    pub integration: Integration,
}

/// A pass under way.
struct Progress<'a, S: Simd> {
    classes: Vec<Class<'a, S>>,
    dependent: Option<Dependent<'a, S>>,
    mixing: Mixing<'a, S>,
    sums: Sums<S>,
}

impl<'a, S: Simd> Progress<'a, S> {
    /// With room for `more` statistics after the membership's.
    #[inline(always)]
    fn new(simd: S, pass: &Pass<'a>, more: usize, detail: Detail, rows_for_tables: Option<usize>) -> Option<Self> {
        let mut classes = Vec::with_capacity(pass.forms.len());
        for class in pass.forms.iter().zip(pass.dependences) {
            classes.push(Class::new(simd, (pass.data, pass.layout), class, pass.integration, rows_for_tables)?);
        }
        let sums = Sums::new(simd, pass.membership.stats() + more, detail);
        let dependent = pass.log_linear.map(|(values, margins)| Dependent::new(simd, pass.data, values, margins));
        Some(Self { classes, dependent, mixing: Mixing::new(simd, pass.data, pass.membership), sums })
    }

    /// Adds the membership's statistics, and leaves the weighted posteriors in `mixing`.
    #[inline(always)]
    fn classify(&mut self, simd: S, tile: usize) {
        self.mixing.begin(simd, tile);
        for (joint, class) in self.mixing.joint.iter_mut().zip(&mut self.classes) {
            *joint += class.evaluate(simd, tile);
        }
        if let Some(dependent) = &mut self.dependent {
            dependent.evaluate(simd, tile, &mut self.mixing.joint);
        }
        self.mixing.finish(simd, tile, &mut self.sums);
    }
}

impl Pass<'_> {
    /// The number of statistics that follow the membership's, before those of any log-linear items.
    pub fn item_stats(layout: &ItemLayout, classes: usize) -> usize {
        classes * (layout.per_class() + layout.nominal_cells)
    }

    /// The statistics of some tiles; none if a form is not finite.
    pub fn stats(&self, tiles: Range<usize>, detail: Detail) -> Vec<f64> {
        vectorized!(simd => stats(simd, self, tiles, detail, detail != Detail::Posteriors)).unwrap_or_default()
    }

    /// The log-likelihood of all rows.
    pub fn loglik(&self) -> f64 {
        let of_tiles = |tiles| vectorized!(simd => stats(simd, self, tiles, Detail::Totals, false)).unwrap_or_default();
        self.data.sum(of_tiles).first().copied().unwrap_or(f64::NAN)
    }

    /// The number of a class's moments: the means of u, and then the lower triangle of its covariances.
    pub fn moments_per_class(&self) -> usize {
        self.layout.dimensions + triangle(self.layout.dimensions)
    }

    /// Tiles × (the membership's statistics, then each class's posterior moments of u) × rows.
    pub fn moments(&self, tiles: Range<usize>) -> Option<Vec<f64>> {
        vectorized!(simd => moments(simd, self, tiles))
    }
}

#[simd]
fn stats<S: Simd>(simd: S, pass: &Pass, tiles: Range<usize>, detail: Detail, of_items: bool) -> Option<Vec<f64>> {
    let (layout, classes, head) = (pass.layout, pass.forms.len(), pass.membership.stats());
    let before_log_linear = Pass::item_stats(layout, classes);
    let more = if of_items { before_log_linear + pass.log_linear.map_or(0, |(values, _)| values.stats()) } else { 0 };
    let rows_for_tables = (detail != Detail::Rows).then_some(tiles.len() * ROWS);
    let mut progress = Progress::new(simd, pass, more, detail, rows_for_tables)?;
    let first = |class: usize| head + class * layout.per_class();
    for tile in tiles {
        progress.classify(simd, tile);
        for (index, class) in progress.classes.iter_mut().enumerate().filter(|_| of_items) {
            let places = [first(index), first(classes) + index * layout.nominal_cells];
            class.gather(simd, progress.mixing.joint[index], places, &mut progress.sums);
        }
        if let Some(dependent) = progress.dependent.as_mut().filter(|_| of_items) {
            dependent.add(simd, &progress.mixing.joint, &mut progress.sums, head + before_log_linear);
        }
        progress.sums.end_tile();
    }
    for (index, class) in progress.classes.iter().enumerate().filter(|_| of_items) {
        class.finish(simd, first(index), &mut progress.sums);
    }
    Some(progress.sums.finish())
}

#[simd]
fn moments<S: Simd>(simd: S, pass: &Pass, tiles: Range<usize>) -> Option<Vec<f64>> {
    let (head, each) = (pass.membership.stats(), pass.moments_per_class());
    let mut progress = Progress::new(simd, pass, pass.forms.len() * each, Detail::Rows, None)?;
    for tile in tiles {
        progress.classify(simd, tile);
        for (index, class) in progress.classes.iter_mut().enumerate() {
            class.find_moments(simd);
            let first = head + index * each;
            for (a, &mean) in class.normal.mean.iter().enumerate() {
                progress.sums.add(first + a, mean);
            }
            for (place, &covariance) in class.normal.covariance.iter().enumerate() {
                progress.sums.add(first + pass.layout.dimensions + place, covariance);
            }
        }
        progress.sums.end_tile();
    }
    Some(progress.sums.finish())
}
