//! Normal log-densities and their statistics, a tile at a time. `families::normal` gives the statistics' layout.

use fearless_simd::Simd;

use super::joint::Joint;
use crate::numeric::{LN_2PI, Lanes, Matrix, Sums, Tile, triangle};
use crate::{Data, Gaussian, Items, Spread};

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

/// All continuous items of a latent class model.
pub(crate) enum Densities<'a, S: Simd> {
    Independent(Independent<'a>),
    Joint(Box<Joint<'a, S>>),
}

impl<'a, S: Simd> Densities<'a, S> {
    /// `None` if a covariance matrix is not positive definite. With a `shared` spread, second moments are right
    /// only in their sum over classes.
    pub fn new(simd: S, items: &'a Items, shared: bool) -> Option<Self> {
        let gaussian = &items.continuous;
        match &gaussian.spread {
            Spread::Variances(_) => Some(Self::Independent(Independent::new(gaussian))),
            Spread::Covariances(matrices) => {
                Joint::new(simd, &gaussian.means, &items.slopes, &matrices[..if shared { 1 } else { matrices.len() }])
                    .map(|joint| Self::Joint(Box::new(joint)))
            }
        }
    }

    /// The first class's L⁻¹, if the items covary.
    pub fn whitener(&self) -> Option<&Matrix> {
        match self {
            Self::Independent(_) => None,
            Self::Joint(joint) => Some(joint.whitener()),
        }
    }

    /// Adds each class's log-density to `ln_joint`.
    #[inline(always)]
    pub fn evaluate(&mut self, simd: S, data: &Data, tile: usize, ln_joint: &mut [Tile<S>]) {
        let values = data.values(tile);
        match self {
            Self::Joint(joint) => joint.evaluate(simd, values, data.covariates(tile), data.complete[tile], ln_joint),
            Self::Independent(independent) => {
                for (class, ln_joint) in ln_joint.iter_mut().enumerate() {
                    let mut total = *ln_joint;
                    for (item, y) in values.iter().enumerate() {
                        total += independent.ln_density(class, item, Tile::load(simd, &y.0));
                    }
                    *ln_joint = total;
                }
            }
        }
    }

    /// Adds the statistics of the tile last evaluated, under these weighted posteriors.
    #[inline(always)]
    pub fn add(&self, simd: S, values: &[Lanes], posterior: &[Tile<S>], sums: &mut Sums<S>, first: usize) {
        match self {
            Self::Joint(joint) => joint.add(simd, posterior, sums, first),
            Self::Independent(independent) => {
                for (class, &weight) in posterior.iter().enumerate() {
                    for (item, y) in values.iter().enumerate() {
                        independent.add(class, item, Tile::load(simd, &y.0), weight, sums, first);
                    }
                }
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
