//! Normal log-densities and their statistics, a tile at a time. `gaussian_form` gives the statistics' layout.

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
    precision: Matrix,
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
            regular.then(|| Joint { precision: whitener.transpose().times(&whitener), whitener, constant })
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
        let Independent { means, curvatures, constants } = &self.independent;
        for (class, ln_joint) in ln_joint.iter_mut().enumerate() {
            let mut total = *ln_joint;
            if complete {
                let mut constant = 0.0;
                for (((y, &mean), &curvature), term) in
                    values.iter().zip(means.row(class)).zip(curvatures.row(class)).zip(constants.row(class))
                {
                    let d = Tile::load(simd, &y.0) - mean;
                    total = (d * d).scale_add(curvature, total);
                    constant += term;
                }
                total = total + constant;
            } else {
                for (item, y) in values.iter().enumerate() {
                    total += self.independent.ln_density(class, item, Tile::load(simd, &y.0));
                }
            }
            *ln_joint = total;
        }
    }

    /// Adds the statistics of the tile last evaluated, under these weighted posteriors.
    #[inline(always)]
    pub fn add(
        &self,
        simd: S,
        values: &[Lanes],
        complete: bool,
        posterior: &[Tile<S>],
        sums: &mut Sums<S>,
        first: usize,
    ) {
        let items = values.len();
        let width = 1 + items + if self.joint.is_empty() { 2 * items } else { triangle(items) };
        for (class, &weight) in posterior.iter().enumerate() {
            let at = first + class * width;
            if !self.joint.is_empty() {
                add_moments(&self.deviations[class * items..][..items], weight, sums, at);
            } else if complete {
                sums.add(at, weight);
                for (item, (y, &mean)) in values.iter().zip(self.independent.means.row(class)).enumerate() {
                    let d = Tile::load(simd, &y.0) - mean;
                    let weighted = weight * d;
                    sums.add(at + 2 + 3 * item, weighted);
                    sums.add_product(at + 3 + 3 * item, weighted, d);
                }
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
            let missing: Vec<usize> = (0..items).filter(|&item| values[item].0[row].is_nan()).collect();
            let Some(factor) =
                (!missing.is_empty()).then(|| joint.precision.pick(&missing, &missing).cholesky()).flatten()
            else {
                continue;
            };
            let answers: Vec<f64> = deviations.iter().map(|d| d.get(row)).collect();
            let mut pull: Vec<f64> = missing.iter().map(|&item| inner(joint.precision.row(item), &answers)).collect();
            factor.solve(&mut pull);
            missing.iter().zip(pull).for_each(|(&item, pull)| deviations[item].set(row, -pull));
            constant.set(row, joint.constant + 0.5 * (missing.len() as f64 * LN_2PI - factor.ln_determinant()));
            densities.gaps.push(Gap { class, row, items: missing, covariance: factor.inverse() });
        }
        let mut squares = Tile::zero(simd);
        for a in 0..items {
            let white = Tile::combine(Tile::zero(simd), &deviations[..=a], joint.whitener.row(a));
            squares = white.mul_add(white, squares);
        }
        ln_joint[class] += squares.scale_add(-0.5, constant);
    }
}
