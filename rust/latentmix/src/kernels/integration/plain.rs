//! A site's likelihood and scores, by evaluating every answer at every node. A tile's rows are in the lanes.
//!
//! This serves any family and any covariates, and gives each row's own scores.

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use super::nodes::Site;
use super::{ItemLayout, ReducedForm};
use crate::families::count::Counts;
use crate::families::ordinal::{Ordinal, SAFE_FACTORS};
use crate::numeric::{Sums, Tile, refill};
use crate::{Data, ItemFamily};

/// One tile of rows, as one class sees it.
#[derive(Clone, Copy)]
pub(super) struct View<'a> {
    pub data: &'a Data,
    pub tile: usize,
    pub layout: &'a ItemLayout,
    pub form: &'a ReducedForm,
}

enum Answers<'a, S: Simd> {
    Ordinal(Ordinal<'a, S>),
    Counts(Counts<S>),
}

impl<'a> View<'a> {
    #[inline(always)]
    fn answers<S: Simd>(&self, simd: S, item: usize) -> Answers<'a, S> {
        let Self { data, tile, layout, form } = *self;
        if layout.families[item] == ItemFamily::Poisson {
            return Answers::Counts(self.counts(simd, item));
        }
        let codes = Tile::from_codes(simd, &data.codes(tile)[item]);
        Answers::Ordinal(Ordinal::new(layout.families[item], codes, layout.thresholds_of(form, item)))
    }

    #[inline(always)]
    pub fn counts<S: Simd>(&self, simd: S, item: usize) -> Counts<S> {
        let column = item - self.layout.first_value;
        Counts::new(simd, &self.data.values(self.tile)[column], &self.data.scales[column])
    }

    /// a + k′x
    #[inline(always)]
    pub fn without_factors<S: Simd>(&self, simd: S, item: usize) -> Tile<S> {
        let terms = self.form.terms.row(item);
        let mut z = Tile::splat(simd, terms[0]);
        for (x, &slope) in self.data.covariates(self.tile).iter().zip(&terms[1..]) {
            z = Tile::load(simd, &x.0).scale_add(slope, z);
        }
        z
    }

    /// Adds the derivatives by an item's a and k, from that by its z.
    #[inline(always)]
    pub fn add_term_scores<S: Simd>(&self, simd: S, item: usize, score: Tile<S>, first: usize, sums: &mut Sums<S>) {
        let at = first + self.layout.term_stat(item);
        sums.add(at, score);
        for (term, x) in (1..self.layout.terms).zip(self.data.covariates(self.tile)) {
            sums.add_product(at + term, score, Tile::load(simd, &x.0));
        }
    }
}

/// The likelihood of some items at some points, built up item by item.
pub(super) struct Product<S: Simd> {
    /// The next item's z at each point.
    pub z: Vec<Tile<S>>,
    /// The probabilities whose logarithm has not been taken yet, and how many each holds.
    factors: Vec<Tile<S>>,
    pending: usize,
    logarithms: Vec<Tile<S>>,
}

impl<S: Simd> Product<S> {
    pub fn new() -> Self {
        Self { z: Vec::new(), factors: Vec::new(), pending: 0, logarithms: Vec::new() }
    }

    #[inline(always)]
    pub fn begin(&mut self, simd: S, points: usize) {
        self.pending = 0;
        for (tiles, value) in [(&mut self.z, 0.0), (&mut self.factors, 1.0), (&mut self.logarithms, 0.0)] {
            refill(tiles, points, Tile::splat(simd, value));
        }
    }

    /// Multiplies in an item's answers at the points' `z`.
    #[simd]
    pub fn include(&mut self, simd: S, view: View, item: usize) {
        match view.answers(simd, item) {
            Answers::Counts(counts) => {
                for (logarithm, &z) in self.logarithms.iter_mut().zip(&self.z) {
                    *logarithm += counts.ln_probability(z);
                }
            }
            Answers::Ordinal(answers) => {
                for (factor, &z) in self.factors.iter_mut().zip(&self.z) {
                    *factor *= answers.probability(z);
                }
                self.pending += 1;
                if self.pending == SAFE_FACTORS {
                    self.logarithms(simd);
                }
            }
        }
    }

    /// At each point, a factor of the likelihood and the logarithm of its other factor.
    #[inline(always)]
    pub fn parts(&self) -> impl Iterator<Item = (&Tile<S>, &Tile<S>)> {
        self.factors.iter().zip(&self.logarithms)
    }

    /// The log-likelihood at each point.
    #[inline(always)]
    fn logarithms(&mut self, simd: S) -> &[Tile<S>] {
        if std::mem::take(&mut self.pending) > 0 {
            for (logarithm, factor) in self.logarithms.iter_mut().zip(&mut self.factors) {
                *logarithm += std::mem::replace(factor, Tile::splat(simd, 1.0)).ln();
            }
        }
        &self.logarithms
    }
}

/// Each row's highest value.
#[inline(always)]
pub(super) fn highest<S: Simd>(values: &[Tile<S>]) -> Tile<S> {
    let mut top = values[0];
    for &value in values {
        top = top.max(value);
    }
    top
}

/// Turns logarithms into shares of the highest, and gives the logarithm of that.
#[inline(always)]
pub(super) fn exponentiate<S: Simd>(values: &mut [Tile<S>]) -> Tile<S> {
    let top = highest(values);
    for value in values {
        *value = (*value - top).exp();
    }
    top
}

/// Where each row's nodes lie along a site's first axis: at `centre + unit × node`.
#[derive(Clone, Copy)]
pub(super) struct Placement<S: Simd> {
    pub centre: Tile<S>,
    pub unit: Tile<S>,
}

impl<S: Simd> Placement<S> {
    #[inline(always)]
    pub fn standard(simd: S) -> Self {
        Self { centre: Tile::zero(simd), unit: Tile::splat(simd, 1.0) }
    }

    /// The z of a site's item at the node zero.
    #[inline(always)]
    fn origin(&self, simd: S, view: View, site: &Site, place: usize) -> Tile<S> {
        let slope = site.slopes.row(place).first().copied().unwrap_or_default();
        self.centre.scale_add(slope, view.without_factors(simd, site.items[place]))
    }
}

/// Evaluates a site's items one by one.
pub(super) struct Plain<S: Simd> {
    /// For each item, what each node adds to its z.
    offsets: Vec<Vec<f64>>,
    product: Product<S>,
}

/// An item's expected score, and the same times the position along each axis of its site.
pub(super) struct Scores<S: Simd> {
    pub of_z: Tile<S>,
    pub along: [Tile<S>; super::MOST_GRID_DIMENSIONS],
}

impl<S: Simd> Plain<S> {
    pub fn new(site: &Site) -> Self {
        Self { offsets: (0..site.items.len()).map(|place| site.offsets(place)).collect(), product: Product::new() }
    }

    /// Writes the log-likelihood at each node.
    #[simd]
    pub fn fill(&mut self, simd: S, view: View, site: &Site, at: Placement<S>, by_node: &mut [Tile<S>]) {
        self.product.begin(simd, site.count);
        for (place, &item) in site.items.iter().enumerate() {
            let origin = at.origin(simd, view, site, place);
            for (z, &offset) in self.product.z.iter_mut().zip(&self.offsets[place]) {
                *z = at.unit.scale_add(offset, origin);
            }
            self.product.include(simd, view, item);
        }
        by_node[..site.count].copy_from_slice(self.product.logarithms(simd));
    }

    /// Adds the derivatives by one item's thresholds, a and k, under these `weights` of the nodes. Those by b depend
    /// on how the site is integrated, and are left to the caller.
    #[simd]
    pub fn gather(
        &mut self,
        simd: S,
        view: View,
        (site, place): (&Site, usize),
        (at, weights): (Placement<S>, &[Tile<S>]),
        (first, sums): (usize, &mut Sums<S>),
    ) -> Scores<S> {
        let (item, zero) = (site.items[place], Tile::zero(simd));
        let (answers, origin) = (view.answers(simd, item), at.origin(simd, view, site, place));
        let of_thresholds = &mut self.product.z;
        refill(of_thresholds, view.layout.thresholds[item], zero);
        let mut scores = Scores { of_z: zero, along: [zero; super::MOST_GRID_DIMENSIONS] };
        for (node, (&weight, &offset)) in weights[..site.count].iter().zip(&self.offsets[place]).enumerate() {
            let z = at.unit.scale_add(offset, origin);
            let score = match &answers {
                Answers::Ordinal(answers) => answers.add_scores(z, weight, of_thresholds),
                Answers::Counts(counts) => counts.score(z) * weight,
            };
            scores.of_z += score;
            for axis in 0..site.axes.rows() {
                scores.along[axis] = score.scale_add(site.nodes[(axis, node)], scores.along[axis]);
            }
        }
        scores.along[0] = scores.along[0].mul_add(at.unit, scores.of_z * at.centre);
        for (below, &score) in of_thresholds.iter().enumerate() {
            sums.add(first + view.layout.own_stat(item) + below, score);
        }
        view.add_term_scores(simd, item, scores.of_z, first, sums);
        scores
    }
}
