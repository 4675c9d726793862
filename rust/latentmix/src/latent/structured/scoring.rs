//! The gradient and Fisher's information of normal items whose means M and covariances Σ follow from the equations.
//!
//! Let A = Λ(I − B)⁻¹, and let C be the items' covariances with the factors. Every parameter moves Σ by ab′ + ba′,
//! or half of that, and M by at′, where a and b are columns of the *item basis* [I A C] and t is a column of the
//! *term basis* [I, the factors' means′]. So with P = Σ⁻¹ written in those bases, each entry of the information is a
//! few look-ups.

use super::family::LEAST_IMPLIED_DEVIATION;
use super::solve::Information;
use super::{Entry, StructuredForm};
use crate::families::is_computable;
use crate::latent::{Equations, Place};
use crate::numeric::vector::inner;
use crate::numeric::{Matrix, packed};

/// A free row's derivative: `weight` times the product of two basis columns, for one coordinate.
#[derive(Clone, Copy)]
pub(super) struct Term {
    pub coordinate: usize,
    pub weight: f64,
    pub columns: (usize, usize),
}

/// A component's derivatives of Σ, and of M, in the order of their coordinates.
pub(super) struct Terms {
    pub spread: Vec<Term>,
    pub mean: Vec<Term>,
}

impl Terms {
    pub fn new(entries: &[Entry], sizes: &Equations) -> Self {
        let ((items, factors), terms) = (sizes.loadings.shape(), sizes.item_terms.columns());
        let (total, covariance, factor_mean) =
            (|f: usize| items + f, |f: usize| items + factors + f, |f: usize| terms + f);
        let is_mean = |entry: &&Entry| matches!(entry.place, Place::FactorTerm(..));
        // Loadings and paths move no mean while all the factors' means are zero.
        let has_means = entries.iter().filter(is_mean).any(|entry| entry.coordinate.is_some() || entry.offset != 0.0);
        let (mut spread, mut mean) = (Vec::new(), Vec::new());
        for entry in entries {
            let Some(coordinate) = entry.coordinate else { continue };
            let (of_spread, of_mean) = match entry.place {
                Place::Threshold(..) => continue,
                Place::ItemTerm(item, term) => (None, Some((item, term))),
                Place::FactorTerm(factor, term) => (None, Some((total(factor), term))),
                Place::Loading(item, factor) => {
                    (Some((item, covariance(factor))), has_means.then_some((item, factor_mean(factor))))
                }
                Place::Path(to, from) => {
                    (Some((total(to), covariance(from))), has_means.then_some((total(to), factor_mean(from))))
                }
                Place::Residual(a, b) => (Some((a, b)), None),
                Place::Disturbance(a, b) => (Some((total(a), total(b))), None),
            };
            let term = |weight: f64, columns| Term { coordinate, weight: weight * entry.scale, columns };
            spread.extend(of_spread.map(|(a, b)| term(if a == b { 0.5 } else { 1.0 }, (a, b))));
            mean.extend(of_mean.map(|columns| term(1.0, columns)));
        }
        spread.sort_by_key(|term| term.coordinate);
        mean.sort_by_key(|term| term.coordinate);
        Self { spread, mean }
    }
}

/// A component's weighted sums, with d = y − Mx about its present means and x = (1, the covariates).
pub(super) struct Moments {
    /// Σdd′
    pub scatter: Matrix,
    /// Σdx′
    pub cross: Matrix,
    /// Σxx′
    pub gram: Matrix,
}

impl Moments {
    /// From the kernel's statistics: the weight, the sums, and the packed products of (d, the covariates).
    pub fn of_stats(stats: &[f64], items: usize, terms: usize) -> Self {
        let (sums, products) = stats[1..].split_at(items + terms - 1);
        let with_term = |variable: usize, term: usize| match term.checked_sub(1).map(|covariate| items + covariate) {
            Some(other) => products[packed(variable.max(other), variable.min(other))],
            None => sums[variable],
        };
        let of_terms =
            |a: usize, b: usize| if a.max(b) == 0 { stats[0] } else { with_term(items + a.max(b) - 1, a.min(b)) };
        Self {
            scatter: Matrix::symmetric(items, products),
            cross: Matrix::from_fn(items, terms, with_term),
            gram: Matrix::from_fn(terms, terms, of_terms),
        }
    }
}

/// The columns of the item basis that follow the identity: [A C].
pub(super) struct ItemBasis(Matrix);

impl ItemBasis {
    pub fn new(equations: &Equations) -> Self {
        let (total, (items, factors)) = (equations.total_loadings(), equations.loadings.shape());
        let covariances = equations.loadings.times(&equations.factor_covariances());
        Self(Matrix::from_fn(items, 2 * factors, |item, column| match column.checked_sub(factors) {
            None => total[(item, column)],
            Some(factor) => covariances[(item, factor)],
        }))
    }

    /// U′X for the whole basis U.
    fn left(&self, matrix: &Matrix) -> Matrix {
        matrix.above(&self.0.transpose().times(matrix))
    }

    /// U′XU for a symmetric X.
    pub fn both_sides(&self, matrix: &Matrix) -> Matrix {
        self.left(&self.left(matrix).transpose())
    }
}

impl StructuredForm<'_> {
    /// Terms × (terms + factors): the term basis, in centred covariates.
    pub(super) fn term_basis(&self, equations: &Equations) -> Matrix {
        let (terms, factor_means) = (equations.item_terms.columns(), equations.factor_means());
        Matrix::from_fn(terms, terms + factor_means.rows(), |term, column| match column.checked_sub(terms) {
            Some(factor) => factor_means[(factor, term)],
            // A slope on an uncentred covariate moves the mean too.
            None if term == 0 && column > 0 && !self.is_centred => self.covariate_means[column - 1],
            None => f64::from(term == column),
        })
    }

    /// Adds the gradient, and the information if it is wanted, for each component's moments. Gives the log-likelihood
    /// of those moments, less its constant; `None` if a covariance matrix is not positive definite, or a variance is
    /// too small to be computed.
    pub(super) fn score(
        &self,
        point: &[f64],
        moments_of: &dyn Fn(usize, &Equations) -> Moments,
        gradient: &mut [f64],
        mut information: Option<&mut Information>,
    ) -> Option<f64> {
        let sharers = if self.shares_spread { self.classes } else { 1 };
        let mut loglik = 0.0;
        for first in (0..self.entries.len()).step_by(sharers) {
            let mut equations = self.equations(first, point);
            let covariances = equations.item_covariances();
            let (factor, basis) = (covariances.cholesky()?, ItemBasis::new(&equations));
            let whitener = factor.inverse_factor();
            let (precision, shares) = (whitener.lower_cross(), factor.unexplained_shares_by(&whitener));
            let has_collapsed = |item: usize| covariances[(item, item)] < LEAST_IMPLIED_DEVIATION.powi(2);
            if (0..covariances.rows()).any(has_collapsed) || !is_computable(&covariances, &shares, &self.data.scales) {
                return None;
            }
            let in_basis = information.is_some().then(|| basis.both_sides(&precision));
            let (mut weight, mut scatter) = (0.0, Matrix::zeros(precision.rows(), precision.rows()));

            for component in first..first + sharers {
                if component > first {
                    equations = self.equations(component, point);
                }
                let (moments, term_basis) = (moments_of(component, &equations), self.term_basis(&equations));
                let slopes = basis.left(&precision.times(&moments.cross)).times(&term_basis);
                for term in &self.terms[component].mean {
                    gradient[term.coordinate] += term.weight * slopes[term.columns];
                }
                if let (Some(information), Some(in_basis)) = (information.as_deref_mut(), &in_basis) {
                    let gram = term_basis.transpose().sandwich(&moments.gram);
                    add_mean_information(&self.terms[component].mean, in_basis, &gram, information);
                }
                weight += moments.gram[(0, 0)];
                scatter.add_scaled(1.0, &moments.scatter);
            }

            loglik -= 0.5 * (weight * factor.ln_determinant() + inner(precision.values(), scatter.values()));
            let mut excess = precision.times(&scatter).times(&precision);
            excess.add_scaled(-weight, &precision);
            let slopes = basis.both_sides(&excess);
            for term in &self.terms[first].spread {
                gradient[term.coordinate] += term.weight * slopes[term.columns];
            }
            if let (Some(information), Some(in_basis)) = (information.as_deref_mut(), &in_basis) {
                add_spread_information(&self.terms[first].spread, in_basis, weight, information);
            }
        }
        Some(loglik)
    }

    /// The information that rows with the data's own missing answers are expected to give, where each group is one
    /// class. `None` if a covariance matrix is not positive definite.
    pub(super) fn expected_information(&self, point: &[f64]) -> Option<Matrix> {
        let (sets, (items, terms)) = (super::LinkedSets::one(self.len), self.zeros.item_terms.shape());
        let mut information = Information::new(&sets);
        for (group, part) in self.data.condensed().parts().iter().enumerate() {
            let equations = self.equations(group, point);
            let (covariances, basis) = (equations.item_covariances(), ItemBasis::new(&equations));
            for patterns in part.alike_patterns() {
                let answers = part.responses().values.row(part.patterns[patterns[0]]);
                let given: Vec<usize> = (0..items).filter(|&item| !answers[item].is_nan()).collect();
                let inverse = covariances.pick(&given, &given).cholesky()?.inverse();
                let mut precision = Matrix::zeros(items, items);
                for (a, &row) in given.iter().enumerate() {
                    given.iter().enumerate().for_each(|(b, &column)| precision[(row, column)] = inverse[(a, b)]);
                }

                let (weight, means, spread) = part.moments(&patterns);
                let mean = |term: usize| if term == 0 { 1.0 } else { means[items + term - 1] };
                let covariance =
                    |a: usize, b: usize| if a.min(b) == 0 { 0.0 } else { spread[(items + a - 1, items + b - 1)] };
                let gram = Matrix::from_fn(terms, terms, |a, b| weight * (mean(a) * mean(b) + covariance(a, b)));
                let (in_basis, gram) =
                    (basis.both_sides(&precision), self.term_basis(&equations).transpose().sandwich(&gram));
                add_mean_information(&self.terms[group].mean, &in_basis, &gram, &mut information);
                add_spread_information(&self.terms[group].spread, &in_basis, weight, &mut information);
            }
        }
        information.matrices.pop().map(Matrix::mirrored)
    }
}

fn add_mean_information(terms: &[Term], precision: &Matrix, gram: &Matrix, information: &mut Information) {
    information.add(terms, |(a, s)| {
        let (of_items, of_terms) = (precision.row(a), gram.row(s));
        move |(b, t)| of_items[b] * of_terms[t]
    });
}

fn add_spread_information(terms: &[Term], precision: &Matrix, weight: f64, information: &mut Information) {
    information.add(terms, |(a, b)| {
        let (with_a, with_b) = (precision.row(a), precision.row(b));
        move |(c, d)| weight * (with_a[c] * with_b[d] + with_a[d] * with_b[c])
    });
}
