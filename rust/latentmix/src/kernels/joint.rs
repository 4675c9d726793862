//! Jointly normal items, a tile at a time, with any answers missing.
//!
//! Let P = Σ⁻¹, let d = y − μ with zeros for a row's missing items m, and let V be the inverse of P's block on m.
//! Given the answers, the missing d have mean −V(Pd)ₘ and covariance V. With those means filled into d,
//!
//!   −2 ln f = (J − |m|) ln 2π + ln |Σ| − ln |V| + |L⁻¹d|².
//!
//! The last term equals d′Pd − (Pd)ₘ′ V (Pd)ₘ for the unfilled d. But as Σ nears singularity that is a difference of
//! two huge numbers, whose error can be any size and looks like a gain. A sum of squares can only err downhill.
//!
//! Where covariates x predict the items, μ is linear in them, and the statistics are the moments of (d, x).
//!
//! Each row's block is gathered into its lane, so that all sixteen are inverted at once. Where a tile's rows all lack
//! the same answers, whole tiles are moved instead of lanes, and V is kept for the next such tile.

use std::cell::OnceCell;

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use super::density::add_moments;
use super::gaps::Gaps;
use crate::numeric::{LN_2PI, Lanes, Matrix, Sums, Tile, invert_lanes, packed, triangle};

/// One covariance matrix.
struct Shape<S: Simd> {
    constant: f64,
    /// L⁻¹
    whitener: Matrix,
    /// P, once a missing answer needs it.
    precision: OnceCell<Matrix>,
    /// Of the tile in hand: packed V, filled out with the identity, and ln |V|⁻¹.
    uncertainty: Vec<Tile<S>>,
    ln_determinant: Tile<S>,
}

pub(crate) struct Joint<'a, S: Simd> {
    means: &'a Matrix,
    slopes: &'a [Matrix],
    /// One per class, or one for all.
    shapes: Vec<Shape<S>>,
    /// Per class: y − μ, with missing answers at their conditional means, and then any covariates that predict them.
    deviations: Vec<Tile<S>>,
    gaps: Gaps,
    /// Pd, and a value per missing item.
    weighted: Vec<Tile<S>>,
    spare: Vec<Tile<S>>,
}

impl<'a, S: Simd> Joint<'a, S> {
    /// `None` if a matrix is singular, or as good as.
    pub fn new(simd: S, means: &'a Matrix, slopes: &'a [Matrix], covariances: &[Matrix]) -> Option<Self> {
        let ((classes, items), zero) = (means.shape(), Tile::zero(simd));
        let shape = |matrix: &Matrix| {
            let factor = matrix.cholesky()?;
            Some(Shape {
                constant: -0.5 * (items as f64 * LN_2PI + factor.ln_determinant()),
                whitener: factor.reliable_inverse_factor()?,
                precision: OnceCell::new(),
                uncertainty: Vec::new(),
                ln_determinant: zero,
            })
        };
        Some(Self {
            means,
            slopes,
            shapes: covariances.iter().map(shape).collect::<Option<_>>()?,
            deviations: vec![zero; classes * (items + slopes.first().map_or(0, Matrix::columns))],
            gaps: Gaps::default(),
            weighted: vec![zero; items],
            spare: vec![zero; items],
        })
    }

    /// The number of each class's deviations and covariates.
    #[inline(always)]
    fn width(&self) -> usize {
        self.means.columns() + self.slopes.first().map_or(0, Matrix::columns)
    }

    /// The first class's L⁻¹.
    pub fn whitener(&self) -> &Matrix {
        &self.shapes[0].whitener
    }

    /// Adds each class's log-density to `ln_joint`.
    #[simd]
    pub fn evaluate(
        &mut self,
        simd: S,
        values: &[Lanes],
        covariates: &[Lanes],
        complete: bool,
        ln_joint: &mut [Tile<S>],
    ) {
        let (items, width) = (values.len(), self.width());
        let has_changed = self.gaps.find(values, complete);
        let most = self.gaps.most();
        for (class, ln_joint) in ln_joint.iter_mut().enumerate() {
            let set = class.min(self.shapes.len() - 1);
            let (deviations, predictors) = self.deviations[class * width..][..width].split_at_mut(items);
            for ((d, y), &mean) in deviations.iter_mut().zip(values).zip(self.means.row(class)) {
                let y = Tile::load(simd, &y.0);
                *d = y.if_present(y - mean);
            }
            if let Some(slopes) = self.slopes.get(class) {
                for (x, given) in predictors.iter_mut().zip(covariates) {
                    *x = Tile::load(simd, &given.0);
                }
                for (item, (d, y)) in deviations.iter_mut().zip(values).enumerate() {
                    *d -= Tile::load(simd, &y.0).if_present(Tile::zero(simd).combine(predictors, slopes.row(item)));
                }
            }
            let mut misfit = Tile::zero(simd);
            if most > 0 {
                if set == class && has_changed {
                    self.shapes[set].condition(simd, &self.gaps, &mut self.spare[..most]);
                }
                self.fill_gaps(simd, class, set);
                misfit = Tile::load(simd, &self.gaps.counts).scale_add(-LN_2PI, self.shapes[set].ln_determinant);
            }
            misfit += self.shapes[set].squares(simd, &self.deviations[class * width..][..items]);
            *ln_joint += misfit.scale_add(-0.5, misfit.filled(self.shapes[set].constant));
        }
    }

    /// Puts a class's missing answers at their conditional means.
    #[inline(always)]
    fn fill_gaps(&mut self, simd: S, class: usize, set: usize) {
        let (shape, items, zero) = (&self.shapes[set], self.weighted.len(), Tile::zero(simd));
        let first = class * self.width();
        let deviations = &mut self.deviations[first..][..items];
        let gathered = &mut self.spare[..self.gaps.most()];
        if let Some(gaps) = self.gaps.common() {
            for (slot, &item) in gathered.iter_mut().zip(gaps) {
                *slot = zero.combine_many(deviations, shape.precision().row(item));
            }
        } else {
            for (a, weighted) in self.weighted.iter_mut().enumerate() {
                *weighted = zero.combine_many(deviations, shape.precision().row(a));
            }
            gathered.fill(zero);
            for (row, gaps) in self.gaps.by_row() {
                gathered.iter_mut().zip(gaps).for_each(|(slot, &item)| slot.set(row, self.weighted[item].get(row)));
            }
        }
        for a in 0..gathered.len() {
            let mut mean = zero;
            for (b, &weighted) in gathered.iter().enumerate() {
                mean = shape.uncertainty[packed(a.max(b), a.min(b))].mul_add(weighted, mean);
            }
            self.weighted[a] = -mean;
        }
        if let Some(gaps) = self.gaps.common() {
            return self.weighted.iter().zip(gaps).for_each(|(&mean, &item)| deviations[item] = mean);
        }
        for (row, gaps) in self.gaps.by_row() {
            self.weighted.iter().zip(gaps).for_each(|(mean, &item)| deviations[item].set(row, mean.get(row)));
        }
    }

    /// Adds the statistics of the tile last evaluated, under these weighted posteriors.
    #[simd]
    pub fn add(&self, simd: S, posterior: &[Tile<S>], sums: &mut Sums<S>, first: usize) {
        let (width, mut members) = (self.width(), Tile::zero(simd));
        for (class, &weight) in posterior.iter().enumerate() {
            let at = first + class * triangle(1 + width);
            add_moments(&self.deviations[class * width..][..width], weight, sums, at);
            members += weight;
            if self.gaps.most() == 0 || (self.shapes.len() == 1 && class + 1 < posterior.len()) {
                continue;
            }
            let uncertainty = &self.shapes[class.min(self.shapes.len() - 1)].uncertainty;
            let products = at + 1 + width;
            if let Some(gaps) = self.gaps.common() {
                for (a, &item) in gaps.iter().enumerate() {
                    for (&entry, &other) in uncertainty[triangle(a)..].iter().zip(&gaps[..=a]) {
                        sums.add_product(products + packed(item, other), members, entry);
                    }
                }
            } else {
                for ((row, gaps), weight) in self.gaps.by_row().zip(members.to_array()) {
                    for (a, &item) in gaps.iter().enumerate() {
                        for (entry, &other) in uncertainty[triangle(a)..].iter().zip(&gaps[..=a]) {
                            sums.add_to_row(products + packed(item, other), row, weight * entry.get(row));
                        }
                    }
                }
            }
            members = Tile::zero(simd);
        }
    }
}

impl<S: Simd> Shape<S> {
    #[inline(always)]
    fn precision(&self) -> &Matrix {
        self.precision.get_or_init(|| self.whitener.lower_cross())
    }

    /// |L⁻¹d|²
    #[inline(always)]
    fn squares(&self, simd: S, deviations: &[Tile<S>]) -> Tile<S> {
        let (whitener, mut squares) = (&self.whitener, Tile::zero(simd));
        // Two rows of L⁻¹ at a time share their loads; its zero above the diagonal fills out the shorter.
        for a in (0..deviations.len()).rev().step_by(2) {
            let (mut white, mut before) = (Tile::zero(simd), Tile::zero(simd));
            for ((d, &own), &other) in
                deviations[..=a].iter().zip(whitener.row(a)).zip(whitener.row(a.saturating_sub(1)))
            {
                (white, before) = (d.scale_add(own, white), d.scale_add(other, before));
            }
            squares = white.mul_add(white, if a > 0 { before.mul_add(before, squares) } else { squares });
        }
        squares
    }

    /// Finds each row's V. `spare` has a place for each of the most missing items.
    #[inline(always)]
    fn condition(&mut self, simd: S, gaps: &Gaps, spare: &mut [Tile<S>]) {
        let mut blocks = std::mem::take(&mut self.uncertainty);
        blocks.clear();
        blocks.resize(triangle(spare.len()), Tile::zero(simd));
        for a in 0..spare.len() {
            blocks[packed(a, a)] = Tile::splat(simd, 1.0);
        }
        for (row, gaps) in gaps.by_row() {
            for (a, &item) in gaps.iter().enumerate() {
                let precision = self.precision().row(item);
                for (entry, &other) in blocks[triangle(a)..].iter_mut().zip(&gaps[..=a]) {
                    entry.set(row, precision[other]);
                }
            }
        }
        self.ln_determinant = invert_lanes(simd, &mut blocks, spare);
        self.uncertainty = blocks;
    }
}
