//! From a component's equations to the reduced form that the pass reads, and from the pass's derivatives back.
//!
//! With ζ = Lu and T = (I − B)⁻¹, the factors are η = T[α Γ](1, x) + TLu. Nothing here inverts Ψ, so a variance may
//! be zero and a correlation one.

use super::GeneralizedForm;
use crate::families::LEAST_DEVIATION;
use crate::kernels::integration::{Dependence, ReducedForm};
use crate::latent::coordinates::Entry;
use crate::latent::{Equations, Place};
use crate::numeric::vector::inner;
use crate::numeric::{Matrix, lower};
use crate::{ItemFamily, Shape};

/// The least residual variance of a continuous item whose factors give it this much. Its score divides by the square.
pub(super) fn least_residual_variance(common: f64) -> f64 {
    (1e-6 * common).max(LEAST_DEVIATION * LEAST_DEVIATION)
}

/// One class of one group, in standard units.
#[derive(Clone, Debug)]
pub(crate) struct Component {
    /// T
    pub through: Matrix,
    /// T[α Γ]
    pub means: Matrix,
    /// L, with a column for each dimension of u.
    root: Matrix,
    /// TL
    pub spread: Matrix,
}

/// The derivatives of the log-likelihood by a component's matrices.
pub(super) struct Derivatives {
    item_terms: Matrix,
    factor_terms: Matrix,
    /// Items × dimensions: by b.
    reduced_loadings: Matrix,
    /// By L.
    root: Matrix,
    /// By Ψ, for the factors whose covariances have natural coordinates.
    disturbances: Matrix,
}

impl GeneralizedForm<'_> {
    /// The factors that have a variance in a component. Each gives u one dimension.
    pub(super) fn varying_factors(&self, component: usize) -> impl Iterator<Item = usize> + Clone {
        self.chart.covarying[component].iter().flat_map(|block| block.factors.iter().copied())
    }

    /// The dimension of u that belongs to a factor.
    pub(super) fn dimension(&self, component: usize, factor: usize) -> usize {
        self.varying_factors(component).position(|own| own == factor).unwrap_or_default()
    }

    /// `None` if Ψ is no covariance matrix.
    pub(super) fn component(&self, component: usize, equations: &Equations, point: &[f64]) -> Option<Component> {
        let (factors, mut first) = (equations.loadings.columns(), 0);
        let mut root = Matrix::zeros(factors, self.varying_factors(component).count());
        for block in &self.chart.covarying[component] {
            let own = &block.factors;
            let entries: Vec<f64> = match &block.root {
                Some(coordinates) => crate::numeric::pick(point, coordinates),
                None => {
                    let found = checked_root(&equations.disturbances.pick(own, own))?;
                    lower(own.len()).map(|place| found[place]).collect()
                }
            };
            lower(own.len()).zip(entries).for_each(|((a, b), entry)| root[(own[a], first + b)] = entry);
            first += own.len();
        }
        let through = equations.through_paths(&Matrix::identity(factors));
        Some(Component { means: equations.factor_means(), spread: through.times(&root), through, root })
    }

    /// `None` if a graded item's thresholds do not rise.
    pub(super) fn reduce(
        &self,
        equations: &Equations,
        component: &Component,
        probabilities: &[f64],
    ) -> Option<ReducedForm> {
        let (mut terms, loadings) = (equations.item_means(), equations.loadings.times(&component.spread));
        let (mut thresholds, mut variances) = (equations.thresholds.clone(), equations.residual_variances.clone());
        for (item, family) in self.layout.families.iter().enumerate() {
            terms[(item, 0)] += inner(&terms.row(item)[1..], &self.covariate_means);
            let own = &mut thresholds.row_mut(item)[..self.layout.thresholds[item]];
            if variances[item] < 0.0 || (family.is_graded() && !own.is_sorted()) {
                return None;
            }
            if family.is_ordinal() {
                let constant = std::mem::take(&mut terms[(item, 0)]);
                own.iter_mut().for_each(|threshold| *threshold -= constant);
            }
            let common = inner(loadings.row(item), loadings.row(item));
            variances[item] = variances[item].max(least_residual_variance(common));
        }
        let is_finite = terms.is_finite() && loadings.is_finite() && thresholds.is_finite();
        is_finite.then(|| ReducedForm { terms, loadings, thresholds, variances, probabilities: probabilities.to_vec() })
    }

    /// The chain rule, from one class's statistics.
    pub(super) fn derivatives(
        &self,
        index: usize,
        equations: &Equations,
        component: &Component,
        stats: &[f64],
    ) -> Derivatives {
        let (layout, (items, factors)) = (&self.layout, equations.loadings.shape());
        // The pass has its covariates centred, and the equations do not.
        let by_term = |item: usize, term: usize| {
            let own = &stats[layout.term_stat(item)..];
            own[term] + term.checked_sub(1).map_or(0.0, |covariate| own[0] * self.covariate_means[covariate])
        };
        let item_terms = Matrix::from_fn(items, layout.terms, by_term);
        let reduced_loadings =
            Matrix::from_fn(items, component.root.columns(), |item, a| stats[layout.loading_stat(item) + a]);
        let to_disturbances = |of_items: &Matrix| component.through.cross(&equations.loadings.cross(of_items));
        let root = to_disturbances(&reduced_loadings);

        // The likelihood depends on L only through Ψ = LL′, so its derivative by L is twice that by Ψ, times L.
        let mut disturbances = Matrix::zeros(factors, factors);
        for block in self.chart.covarying[index].iter().filter(|block| block.root.is_none()) {
            let own = &block.factors;
            let columns: Vec<usize> = own.iter().map(|&factor| self.dimension(index, factor)).collect();
            let inverse = crate::numeric::Cholesky(component.root.pick(own, &columns)).inverse_factor();
            let twice = root.pick(own, &columns).times(&inverse);
            for (a, b) in lower(own.len()) {
                disturbances[(own[a], own[b])] = (twice[(a, b)] + twice[(b, a)]) * if a == b { 0.25 } else { 0.5 };
            }
        }
        Derivatives { factor_terms: to_disturbances(&item_terms), item_terms, reduced_loadings, root, disturbances }
    }

    /// The derivative by one row; or by its entry of a Cholesky factor, if it has one.
    pub(super) fn derivative(
        &self,
        (index, component): (usize, &Component),
        (entry, point): (&Entry, &[f64]),
        (by, stats): (&Derivatives, &[f64]),
    ) -> f64 {
        let root = entry.coordinate.filter(|&coordinate| self.chart.is_root[coordinate]);
        let of_predictor = |of_terms: &[f64], of_spread: &[f64], factor: usize| {
            inner(of_terms, component.means.row(factor)) + inner(of_spread, component.spread.row(factor))
        };
        match entry.place {
            Place::ItemTerm(item, term) => by.item_terms[(item, term)],
            Place::Loading(item, factor) => {
                of_predictor(by.item_terms.row(item), by.reduced_loadings.row(item), factor)
            }
            Place::Threshold(item, below) => stats[self.layout.own_stat(item) + below],
            Place::Residual(item, _) => stats[self.layout.own_stat(item)] * root.map_or(1.0, |root| 2.0 * point[root]),
            Place::FactorTerm(factor, term) => by.factor_terms[(factor, term)],
            Place::Path(to, from) => of_predictor(by.factor_terms.row(to), by.root.row(to), from),
            Place::Disturbance(a, b) if root.is_some() => by.root[(a, self.dimension(index, b))],
            Place::Disturbance(a, b) => by.disturbances[(a, b)],
        }
    }
}

/// A Cholesky factor of a covariance matrix, which may be singular.
fn checked_root(matrix: &Matrix) -> Option<Matrix> {
    let root = matrix.scaled_root();
    let is_met = |(a, b): (usize, usize)| {
        (inner(root.row(a), root.row(b)) - matrix[(a, b)]).powi(2) <= 1e-20 * matrix[(a, a)] * matrix[(b, b)]
    };
    lower(matrix.rows()).all(is_met).then_some(root)
}

/// Sorts a component's ordinal items and counts by how they depend on the factors that vary.
pub(super) fn dependence(shape: &Shape, entries: &[Entry], zeros: &Equations) -> Dependence {
    let mut pattern = zeros.clone();
    entries.iter().filter(|entry| entry.has_effect()).for_each(|entry| pattern.set(entry.place, 1.0));
    let covariances = pattern.factor_covariances();
    let (mut found, mut of_factor) = (Dependence::default(), vec![Vec::new(); shape.factors.len()]);
    for item in
        (0..shape.items()).filter(|&item| !matches!(shape.family(item), ItemFamily::Nominal | ItemFamily::Normal))
    {
        let is_varying = |&factor: &usize| pattern.loadings[(item, factor)] * covariances[(factor, factor)] > 0.0;
        match (0..of_factor.len()).filter(is_varying).collect::<Vec<_>>()[..] {
            [] => found.flat.push(item),
            [factor] => of_factor[factor].push(item),
            _ => found.directed.push(vec![item]),
        }
    }
    found.directed.splice(..0, of_factor.into_iter().filter(|items| !items.is_empty()));
    found
}

impl GeneralizedForm<'_> {
    /// Shrinks the free covariances of a start, and raises its free variances, until each Ψ is a covariance matrix.
    pub(super) fn bring_into_range(&self, natural: &mut [f64]) {
        for (entries, blocks) in self.entries.iter().zip(&self.chart.covarying) {
            for block in blocks.iter().filter(|block| block.root.is_none() && block.factors.len() > 1) {
                for _ in 0..40 {
                    let matrix = super::equations(&self.zeros, entries, natural).disturbances;
                    let matrix = matrix.pick(&block.factors, &block.factors);
                    if matrix.map(|a, b, value| if a == b { 0.98 * value } else { value }).cholesky().is_some() {
                        break;
                    }
                    for entry in entries {
                        if let (Place::Disturbance(a, b), Some(coordinate)) = (entry.place, entry.coordinate) {
                            natural[coordinate] *= if a == b { 1.1 } else { 0.8 };
                        }
                    }
                }
            }
        }
    }
}
