//! A quicker way through complete tiles, for independent items or one shared covariance matrix.
//!
//! A class's log-density is linear in y and, where variances differ, in y²; so it and the class's statistics are
//! each one sweep over those powers. A quadratic term that all classes share moves no posterior, and its sum
//! comes from the data's fixed moments. Those terms cancel, so this way is closed to narrow classes.

use fearless_simd::Simd;

use crate::numeric::vector::inner;
use crate::numeric::{Detail, LN_2PI, Lanes, Sums, Tile, lower, packed};
use crate::{Data, Gaussian, Matrix, Spread};

/// The largest terms, such as μ² / σ² in standard units, that an expanded square may have. A row's log-density then
/// keeps ten decimals.
pub(crate) const LARGEST_TERM: f64 = 1e6;

pub(crate) struct Powers<'a, S: Simd> {
    gaussian: &'a Gaussian,
    /// Whether all classes have the same spread.
    shared: bool,
    /// The inverse of a shared covariance matrix.
    precision: Option<Matrix>,
    /// Classes × (1, y, then y² unless the spread is shared).
    coefficients: Matrix,
    powers: Vec<Tile<S>>,
    sums: Sums<S>,
}

impl<'a, S: Simd> Powers<'a, S> {
    /// `shared` says that the model, and not only these parameters, holds the spread equal between classes.
    /// Covarying items bring the `whitener` L⁻¹ of their covariance matrix. `None` if there is no quicker way.
    pub fn new(simd: S, gaussian: &'a Gaussian, shared: bool, whitener: Option<&Matrix>) -> Option<Self> {
        let (classes, items) = gaussian.means.shape();
        if items == 0 || (whitener.is_some() && !shared) {
            return None;
        }
        let precision = whitener.map(Matrix::lower_cross);
        let largest_term = |class: usize, item: usize| {
            let square = 1.0 + gaussian.means[(class, item)].powi(2);
            precision
                .as_ref()
                .map_or_else(|| square / gaussian.covariance(class, item, item), |p| square * p[(item, item)])
        };
        if (0..classes).any(|class| (0..items).any(|item| largest_term(class, item) > LARGEST_TERM)) {
            return None;
        }
        let mut coefficients = Matrix::zeros(classes, 1 + items * if shared { 1 } else { 2 });
        for class in 0..classes {
            let (means, (constant, slopes)) = (gaussian.means.row(class), coefficients.row_mut(class).split_at_mut(1));
            let ln_determinant: f64 = match &gaussian.spread {
                Spread::Variances(variances) => {
                    for (item, variance) in variances.row(class).iter().enumerate() {
                        slopes[item] = means[item] / variance;
                        slopes.get_mut(items + item).into_iter().for_each(|curvature| *curvature = -0.5 / variance);
                    }
                    variances.row(class).chunks(8).map(|run| run.iter().product::<f64>().ln()).sum()
                }
                Spread::Covariances(_) => {
                    slopes.copy_from_slice(&precision.as_ref()?.apply(means));
                    let whitener = whitener?;
                    (0..items).map(|a| -2.0 * whitener[(a, a)].ln()).sum()
                }
            };
            constant[0] = -0.5 * (items as f64 * LN_2PI + ln_determinant + inner(means, slopes));
        }
        let (powers, sums) = (
            vec![Tile::zero(simd); coefficients.columns() - 1],
            Sums::new(simd, coefficients.values().len(), Detail::Totals),
        );
        Some(Self { gaussian, shared, precision, coefficients, powers, sums })
    }

    /// Adds each class's log-density, less any shared quadratic term, to `ln_joint`.
    #[inline(always)]
    pub fn evaluate(&mut self, simd: S, values: &[Lanes], ln_joint: &mut [Tile<S>]) {
        let (linear, squares) = self.powers.split_at_mut(values.len());
        for (power, y) in linear.iter_mut().zip(values) {
            *power = Tile::load(simd, &y.0);
        }
        for (square, &y) in squares.iter_mut().zip(linear.iter()) {
            *square = y * y;
        }
        for (class, ln_joint) in ln_joint.iter_mut().enumerate() {
            let coefficients = self.coefficients.row(class);
            *ln_joint = (*ln_joint + coefficients[0]).combine_many(&self.powers, &coefficients[1..]);
        }
    }

    #[inline(always)]
    pub fn add(&mut self, posterior: &[Tile<S>]) {
        for (class, &weight) in posterior.iter().enumerate() {
            self.sums.add(class * self.coefficients.columns(), weight);
            self.sums.add_products(class * self.coefficients.columns() + 1, weight, &self.powers);
        }
    }

    /// Adds the statistics about the class means to `stats`, and gives what the log-likelihood lacks. The fixed
    /// moments of all complete tiles are counted by the one chunk that passes `whole`, under the first class.
    #[inline(always)]
    pub fn finish(self, whole: Option<&Data>, stats: &mut [f64]) -> f64 {
        let ((classes, items), whole, mut rest) = (self.gaussian.means.shape(), whole.filter(|_| self.shared), 0.0);
        let (raw, width) = (self.sums.finish(), stats.len() / classes);
        for (class, (raw, stats)) in raw.chunks(raw.len() / classes).zip(stats.chunks_mut(width)).enumerate() {
            let (weight, sums, means, whole) =
                (raw[0], &raw[1..], self.gaussian.means.row(class), whole.filter(|_| class == 0));
            let shift = |a: usize| sums[a] - weight * means[a];
            let centred = |a: usize, b: usize, product: f64| product - means[a] * sums[b] - shift(a) * means[b];
            stats[0] += weight;
            if let Some(precision) = &self.precision {
                (0..items).for_each(|a| stats[1 + a] += shift(a));
                for (a, b) in lower(items) {
                    let product = whole.map_or(0.0, |data| data.complete_products()[(a, b)]);
                    stats[1 + items + packed(a, b)] += centred(a, b, product);
                    rest -= precision[(a, b)] * product * if a == b { 0.5 } else { 1.0 };
                }
                continue;
            }
            for a in 0..items {
                let fixed = whole.map_or(0.0, |data| data.complete_moments()[a][1]);
                stats[2 + 3 * a] += shift(a);
                stats[3 + 3 * a] += centred(a, a, sums.get(items + a).copied().unwrap_or(fixed));
                rest -= 0.5 * fixed / self.gaussian.covariance(0, a, a);
            }
        }
        rest
    }
}
