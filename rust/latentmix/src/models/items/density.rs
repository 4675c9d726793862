//! Normal log-densities and their statistics, a tile at a time. `gaussian_form` gives the statistics' layout.

use std::cell::OnceCell;

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use super::{Gaussian, Spread};
use crate::numeric::vector::inner;
use crate::numeric::{LN_2PI, Lanes, Matrix, ROWS, Sums, Tile, lower, packed, triangle};

/// Independent items.
pub(crate) struct Independent<'a> {
    means: &'a Matrix,
    /// −1 / 2σ²
    curvatures: Matrix,
    /// −ln(2πσ²) / 2
    constants: Matrix,
}

impl<'a> Independent<'a> {
    pub fn new(gaussian: &'a Gaussian) -> Self {
        let means = &gaussian.means;
        let mut constants = Matrix::zeros(means.rows(), means.columns());
        for class in 0..means.rows() {
            for item in 0..means.columns() {
                let variance = gaussian.covariance(class, item, item);
                let shared = class > 0 && variance == gaussian.covariance(0, item, item);
                constants[(class, item)] = if shared { constants[(0, item)] } else { -0.5 * (LN_2PI + variance.ln()) };
            }
        }
        Self { means, curvatures: means.map(|class, item, _| -0.5 / gaussian.covariance(class, item, item)), constants }
    }

    /// One item's log-density in one class; zero where it is missing.
    #[inline(always)]
    pub fn ln_density<S: Simd>(&self, class: usize, item: usize, y: Tile<S>) -> Tile<S> {
        let d = y - self.means[(class, item)];
        y.if_present((d * d).scale_add(self.curvatures[(class, item)], y.filled(self.constants[(class, item)])))
    }

    /// Adds one item's statistics for one class. `first` is where the items' statistics begin.
    #[inline(always)]
    pub fn add<S: Simd>(
        &self,
        class: usize,
        item: usize,
        y: Tile<S>,
        weight: Tile<S>,
        sums: &mut Sums<S>,
        first: usize,
    ) {
        let at = first + class * (1 + 3 * self.means.columns()) + 3 * item;
        let d = y.if_present(y - self.means[(class, item)]);
        let weighted = weight * d;
        sums.add(at + 1, y.if_present(weight));
        sums.add(at + 2, weighted);
        sums.add_product(at + 3, weighted, d);
    }
}

/// One class of jointly normal items.
struct Joint {
    /// L⁻¹, for Σ = LL′.
    whitener: Matrix,
    /// Σ⁻¹, once a missing answer needs it.
    precision: OnceCell<Matrix>,
    constant: f64,
}

/// A row's missing items in one class, with their covariance given its answers.
struct Gap {
    class: usize,
    row: usize,
    items: Vec<usize>,
    covariance: Matrix,
}

/// All continuous items of a latent class model.
pub(crate) struct Densities<'a, S: Simd> {
    independent: Independent<'a>,
    /// Empty if the items are independent.
    joint: Vec<Joint>,
    /// Classes × items: y − μ, with missing answers at their conditional means.
    deviations: Vec<Tile<S>>,
    gaps: Vec<Gap>,
}

impl<'a, S: Simd> Densities<'a, S> {
    /// `None` if a covariance matrix is not positive definite.
    pub fn new(simd: S, gaussian: &'a Gaussian) -> Option<Self> {
        let class = |matrix: &Matrix| {
            let factor = matrix.cholesky()?;
            let whitener = factor.inverse_factor();
            let constant = -0.5 * (matrix.rows() as f64 * LN_2PI + factor.ln_determinant());
            let regular = (0..matrix.rows())
                .all(|a| factor.0[(a, a)] > 0.999 * super::LEAST_DEVIATION * matrix[(a, a)].sqrt().min(1.0));
            regular.then(|| Joint { precision: OnceCell::new(), whitener, constant })
        };
        let joint: Vec<Joint> = match &gaussian.spread {
            Spread::Variances(_) => Vec::new(),
            Spread::Covariances(matrices) => matrices.iter().map(class).collect::<Option<_>>()?,
        };
        let deviations = vec![Tile::zero(simd); joint.len() * gaussian.means.columns()];
        Some(Self { independent: Independent::new(gaussian), joint, deviations, gaps: Vec::new() })
    }

    /// Adds each class's log-density to `ln_joint`.
    #[inline(always)]
    pub fn evaluate(&mut self, simd: S, values: &[Lanes], complete: bool, ln_joint: &mut [Tile<S>]) {
        if !self.joint.is_empty() {
            return evaluate_joint(simd, self, values, complete, ln_joint);
        }
        for (class, ln_joint) in ln_joint.iter_mut().enumerate() {
            let mut total = *ln_joint;
            for (item, y) in values.iter().enumerate() {
                total += self.independent.ln_density(class, item, Tile::load(simd, &y.0));
            }
            *ln_joint = total;
        }
    }

    /// Adds the statistics of the tile last evaluated, under these weighted posteriors.
    #[inline(always)]
    pub fn add(&self, simd: S, values: &[Lanes], posterior: &[Tile<S>], sums: &mut Sums<S>, first: usize) {
        let items = values.len();
        let width = 1 + items + if self.joint.is_empty() { 2 * items } else { triangle(items) };
        for (class, &weight) in posterior.iter().enumerate() {
            let at = first + class * width;
            if !self.joint.is_empty() {
                add_moments(&self.deviations[class * items..][..items], weight, sums, at);
            } else {
                for (item, y) in values.iter().enumerate() {
                    self.independent.add(class, item, Tile::load(simd, &y.0), weight, sums, first);
                }
            }
        }
        for gap in &self.gaps {
            let (at, weight) = (first + gap.class * width + 1 + items, posterior[gap.class].get(gap.row));
            for (a, b) in lower(gap.items.len()) {
                sums.add_to_row(at + packed(gap.items[a], gap.items[b]), gap.row, weight * gap.covariance[(a, b)]);
            }
        }
    }
}

/// Adds Σw, Σwd and packed Σwdd′, from position `at`.
#[inline(always)]
pub(crate) fn add_moments<S: Simd>(deviations: &[Tile<S>], weight: Tile<S>, sums: &mut Sums<S>, at: usize) {
    sums.add(at, weight);
    for (a, &d) in deviations.iter().enumerate() {
        let weighted = weight * d;
        sums.add(at + 1 + a, weighted);
        sums.add_products(at + 1 + deviations.len() + triangle(a), weighted, &deviations[..=a]);
    }
}

/// With missing answers at their conditional means, the complete row's quadratic form is that of its answers.
#[simd]
fn evaluate_joint<S: Simd>(
    simd: S,
    densities: &mut Densities<S>,
    values: &[Lanes],
    complete: bool,
    ln_joint: &mut [Tile<S>],
) {
    let items = values.len();
    densities.gaps.clear();
    for (class, joint) in densities.joint.iter().enumerate() {
        let deviations = &mut densities.deviations[class * items..][..items];
        for ((d, y), &mean) in deviations.iter_mut().zip(values).zip(densities.independent.means.row(class)) {
            let y = Tile::load(simd, &y.0);
            *d = y.if_present(y - mean);
        }
        let mut constant = Tile::splat(simd, joint.constant);
        for row in 0..if complete { 0 } else { ROWS } {
            let precision = joint.precision.get_or_init(|| joint.whitener.cross(&joint.whitener));
            let missing: Vec<usize> = (0..items).filter(|&item| values[item].0[row].is_nan()).collect();
            let Some(factor) = (!missing.is_empty()).then(|| precision.pick(&missing, &missing).cholesky()).flatten()
            else {
                continue;
            };
            let answers: Vec<f64> = deviations.iter().map(|d| d.get(row)).collect();
            let mut pull: Vec<f64> = missing.iter().map(|&item| inner(precision.row(item), &answers)).collect();
            factor.solve(&mut pull);
            missing.iter().zip(pull).for_each(|(&item, pull)| deviations[item].set(row, -pull));
            constant.set(row, joint.constant + 0.5 * (missing.len() as f64 * LN_2PI - factor.ln_determinant()));
            densities.gaps.push(Gap { class, row, items: missing, covariance: factor.inverse() });
        }
        let mut squares = Tile::zero(simd);
        // Two rows of L⁻¹ at a time share their loads; its zero above the diagonal fills out the shorter.
        for a in (0..items).rev().step_by(2) {
            let (mut white, mut before) = (Tile::zero(simd), Tile::zero(simd));
            for ((d, &own), &other) in
                deviations[..=a].iter().zip(joint.whitener.row(a)).zip(joint.whitener.row(a.saturating_sub(1)))
            {
                (white, before) = (d.scale_add(own, white), d.scale_add(other, before));
            }
            squares = white.mul_add(white, if a > 0 { before.mul_add(before, squares) } else { squares });
        }
        ln_joint[class] += squares.scale_add(-0.5, constant);
    }
}
