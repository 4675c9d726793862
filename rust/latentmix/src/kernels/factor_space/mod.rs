//! A factor mixture's pass over the rows, in factor space.
//!
//! With u = y − ν over a row's answers, let A = Λ′Θ⁻¹Λ, b = Λ′Θ⁻¹u and q = u′Θ⁻¹u. In a class with factor mean α
//! and covariance Ψ, the factors' posterior has covariance V = (Ψ⁻¹ + A)⁻¹ and mean α + e, e = Vd, d = b − Aα, and
//!
//!   −2 ln f = Σ ln 2πθ + ln |Ψ| − ln |V| + q − α′(b + d) − d′e.
//!
//! The last three terms cancel where a residual variance is tiny. There they give way to their equal, the sums of
//! squares (u − Λη)′Θ⁻¹(u − Λη) + e′Ψ⁻¹e at the posterior mean η.
//!
//! The statistics are the membership's; per class, the moments of η − α; then per measurement set and item, Σu,
//! Σu², Σuη, and the moments of (1, η) over the rows where it is missing.

mod complete;
mod general;

use std::ops::Range;

use complete::Quadratics;

use super::powers::LARGEST_TERM;
use crate::numeric::vector::add_scaled;
use crate::numeric::{Detail, Matrix, triangle, vectorized};
use crate::{Data, FmmParameters, LoadingPattern};

/// Which items load where, and where their statistics lie. Classes that share all of Λ, ν and Θ form one
/// measurement set.
pub(crate) struct Layout {
    /// Per set and item: its factors, and where its statistics begin among the items'.
    pub items: Vec<Vec<(Vec<usize>, usize)>>,
    /// Per set and factor: its items, each with the place of its Σuη.
    pub factors: Vec<Vec<Vec<(usize, usize)>>>,
    pub len: usize,
    pub has_gaps: bool,
}

impl Layout {
    pub fn new(pattern: &LoadingPattern, sets: usize, data: &Data) -> Self {
        let mut layout = Self {
            items: vec![Vec::new(); sets],
            factors: vec![vec![Vec::new(); pattern.0.len()]; sets],
            len: 0,
            has_gaps: data.complete.contains(&false),
        };
        for set in 0..sets {
            for (item, factors) in pattern.by_item(data.scales.len()).into_iter().enumerate() {
                for (index, &factor) in factors.iter().enumerate() {
                    layout.factors[set][factor].push((item, layout.len + 2 + index));
                }
                let len = 2 + factors.len() + if layout.has_gaps { triangle(1 + factors.len()) } else { 0 };
                layout.items[set].push((factors, layout.len));
                layout.len += len;
            }
        }
        layout
    }

    #[inline(always)]
    pub fn set(&self, class: usize) -> usize {
        class.min(self.items.len() - 1)
    }
}

/// A class's distribution of factors.
#[derive(Clone)]
pub(crate) struct Prior {
    pub precision: Matrix,
    pub ln_determinant: f64,
    /// Whether V is that of the class before, in every row.
    pub repeats: bool,
}

/// What all rows share under some parameters.
pub(crate) struct Conditional<'a> {
    pub data: &'a Data,
    pub parameters: &'a FmmParameters,
    pub layout: &'a Layout,
    /// Sets × items: 1 / θ.
    pub precisions: Matrix,
    pub priors: Vec<Prior>,
    /// Whether the terms of the expanded square, which cancel, are small enough for complete tiles to use it.
    pub may_expand: bool,
}

/// The most that an item's common variance may exceed its residual variance by. Beyond it, Ψ⁻¹ is lost in Ψ⁻¹ + A.
const LARGEST_RATIO: f64 = 1e11;

/// Over all classes and items, in units of the residual variance: the largest term of the expanded square, whose
/// parts are 1, ν² and each (λα)²; and the largest common variance.
fn extremes(parameters: &FmmParameters, layout: &Layout, precisions: &Matrix) -> (f64, f64) {
    let (mut largest_term, mut largest_ratio) = (0.0f64, 0.0f64);
    for class in 0..parameters.loadings.len() {
        let (set, means) = (layout.set(class), parameters.factors.means.row(class));
        for (item, (factors, _)) in layout.items[set].iter().enumerate() {
            let (mut term, mut common) = (1.0 + parameters.intercepts[(set, item)].powi(2), 0.0);
            for &factor in factors {
                let square = parameters.loadings[set][(item, factor)].powi(2);
                term += square * means[factor].powi(2);
                common += square * parameters.factors.covariance(class, factor, factor);
            }
            largest_term = largest_term.max(term * precisions[(set, item)]);
            largest_ratio = largest_ratio.max(common * precisions[(set, item)]);
        }
    }
    (largest_term, largest_ratio)
}

impl<'a> Conditional<'a> {
    /// `None` if a class's covariance matrix of factors or of items is singular, or as good as.
    pub fn new(data: &'a Data, parameters: &'a FmmParameters, layout: &'a Layout) -> Option<Self> {
        let (mut priors, mut before): (Vec<Prior>, _) =
            (Vec::with_capacity(parameters.loadings.len()), Matrix::default());
        for class in 0..parameters.loadings.len() {
            let covariance = parameters.factors.covariance_matrix(class);
            priors.push(if covariance == before {
                Prior { repeats: layout.items.len() == 1, ..priors[class - 1].clone() }
            } else {
                let factor = covariance.cholesky()?;
                Prior {
                    precision: factor.reliable_inverse_factor()?.lower_cross(),
                    ln_determinant: factor.ln_determinant(),
                    repeats: false,
                }
            });
            before = covariance;
        }
        let precisions = Matrix::from_fn(layout.items.len(), data.scales.len(), |set, item| {
            parameters.residual_variances[(set, item)].recip()
        });
        let (largest_term, largest_ratio) = extremes(parameters, layout, &precisions);
        if largest_ratio > LARGEST_RATIO {
            return None;
        }
        let may_expand = largest_term < LARGEST_TERM;
        Some(Self { data, parameters, layout, precisions, priors, may_expand })
    }

    /// The number of statistics of one class's factors.
    pub fn class_stats(&self) -> usize {
        triangle(1 + self.parameters.factors.means.columns())
    }

    /// Where the items' statistics begin.
    pub fn item_stats(&self) -> usize {
        self.parameters.membership.stats() + self.priors.len() * self.class_stats()
    }

    pub fn stats(&self) -> usize {
        self.item_stats() + self.layout.len
    }

    /// The statistics of all rows. Tiles with no missing answer take the quicker way.
    pub fn totals(&self) -> Option<Vec<f64>> {
        let (data, mut totals) = (self.data, vec![0.0; self.stats()]);
        if self.may_expand && data.complete.contains(&true) {
            totals = Quadratics::new(self)?.totals();
        }
        if self.layout.has_gaps || !self.may_expand {
            add_scaled(&mut totals, 1.0, &data.sum(|tiles| self.by_lanes(tiles, Detail::Totals)));
        }
        Some(totals)
    }

    /// Patterns × (the membership's statistics, then the factor scores).
    pub fn posteriors(&self) -> Matrix {
        let width = self.parameters.membership.stats() + self.parameters.factors.means.columns();
        self.data.by_pattern(width, |tiles| self.by_lanes(tiles, Detail::Posteriors))
    }

    /// Row by row; or the totals of the tiles that do not take the quicker way.
    pub fn by_lanes(&self, tiles: Range<usize>, detail: Detail) -> Vec<f64> {
        vectorized!(simd => general::run(simd, self, tiles, detail))
    }
}
