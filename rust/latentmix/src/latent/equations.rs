//! One component's equations for its continuous items y and its factors η, given the covariates x:
//!
//!   y = ν + Λη + Kx + ε,   η = α + Bη + Γx + ζ,   with ε ~ N(0, Θ) and ζ ~ N(0, Ψ).
//!
//! If any item is ordinal or a count, every item has a row, and its answers depend on z = ν + Λη + Kx. An ordinal
//! item's y is then the response behind its answer, whose residual variance the link sets.

use crate::numeric::vector::inner;
use crate::{Block, Key, Matrix, ParameterTable};

/// Where a parameter stands in the equations. Items are numbered among those that have a row there. Term 0 is the
/// constant, and the covariates follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    /// In [ν K], by item and term.
    ItemTerm(usize, usize),
    /// In Λ, by item and factor.
    Loading(usize, usize),
    /// By item and threshold.
    Threshold(usize, usize),
    /// In Θ.
    Residual(usize, usize),
    /// In [α Γ], by factor and term.
    FactorTerm(usize, usize),
    /// In B, by the factor that is predicted and the one that predicts.
    Path(usize, usize),
    /// In Ψ.
    Disturbance(usize, usize),
}

impl Place {
    /// Its item, or the first of its two; `None` if it belongs to the factors.
    pub fn item(self) -> Option<usize> {
        match self {
            Self::ItemTerm(item, _) | Self::Loading(item, _) | Self::Threshold(item, _) | Self::Residual(item, _) => {
                Some(item)
            }
            Self::FactorTerm(..) | Self::Path(..) | Self::Disturbance(..) => None,
        }
    }

    /// The place of a key, if it has one. `first` is the number of the first item in the equations.
    pub fn of(key: &Key, first: usize) -> Option<Self> {
        let item = key.item.map_or(0, |item| item.saturating_sub(first));
        let [factor, other] = [key.factor, key.other].map(Option::unwrap_or_default);
        Some(match key.block {
            Block::Means | Block::Intercepts => Self::ItemTerm(item, 0),
            Block::ItemCoefficients => Self::ItemTerm(item, 1 + other),
            Block::Thresholds => Self::Threshold(item, other),
            Block::Loadings => Self::Loading(item, factor),
            Block::Variances | Block::ResidualVariances => Self::Residual(item, item),
            Block::Covariances | Block::ResidualCovariances => Self::Residual(item, other - first),
            Block::FactorMeans => Self::FactorTerm(factor, 0),
            Block::FactorCoefficients => Self::FactorTerm(factor, 1 + other),
            Block::FactorLoadings | Block::FactorRegressions => Self::Path(factor, other),
            Block::FactorVariances => Self::Disturbance(factor, factor),
            Block::FactorCovariances => Self::Disturbance(factor, other),
            _ => return None,
        })
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Equations {
    /// [ν K]
    pub item_terms: Matrix,
    /// Λ
    pub loadings: Matrix,
    /// Items × the most thresholds that any has.
    pub thresholds: Matrix,
    /// The diagonal of Θ, and its other entries in the lower triangle.
    pub residual_variances: Vec<f64>,
    pub residual_covariances: Vec<(usize, usize, f64)>,
    /// [α Γ]
    pub factor_terms: Matrix,
    /// The entries of B.
    pub paths: Vec<(usize, usize, f64)>,
    /// Ψ
    pub disturbances: Matrix,
}

impl Equations {
    /// With every parameter zero, in the sizes of a table's components. Covariates have terms only if they predict items or factors.
    pub fn zeros(table: &ParameterTable) -> Self {
        let shape = table.shape();
        let (own, factors) = (shape.first_in_equations()..shape.items(), shape.factors.len());
        let (items, terms) = (own.len(), 1 + if table.has_regressors() { shape.covariates } else { 0 });
        Self {
            item_terms: Matrix::zeros(items, terms),
            loadings: Matrix::zeros(items, factors),
            thresholds: Matrix::zeros(items, own.clone().map(|item| shape.thresholds(item)).max().unwrap_or(0)),
            residual_variances: own.map(|item| shape.family(item).latent_variance()).collect(),
            residual_covariances: Vec::new(),
            factor_terms: Matrix::zeros(factors, terms),
            paths: Vec::new(),
            disturbances: Matrix::zeros(factors, factors),
        }
    }

    /// Every component's equations, from the `values` of a table's rows.
    pub fn of_rows(table: &ParameterTable, values: &[f64]) -> Vec<Self> {
        let shape = table.shape();
        let mut components = vec![Self::zeros(table); shape.components()];
        for ((key, _), &value) in table.rows().iter().zip(values) {
            if let Some(place) = Place::of(key, shape.first_in_equations()) {
                components[shape.component(key)].set(place, value);
            }
        }
        components
    }

    /// Sets a parameter that has not been set yet.
    pub fn set(&mut self, place: Place, value: f64) {
        match place {
            Place::ItemTerm(item, term) => self.item_terms[(item, term)] = value,
            Place::Loading(item, factor) => self.loadings[(item, factor)] = value,
            Place::Threshold(item, below) => self.thresholds[(item, below)] = value,
            Place::Residual(a, b) if a == b => self.residual_variances[a] = value,
            Place::Residual(a, b) => self.residual_covariances.push((a, b, value)),
            Place::FactorTerm(factor, term) => self.factor_terms[(factor, term)] = value,
            Place::Path(to, from) => self.paths.push((to, from, value)),
            Place::Disturbance(a, b) => (self.disturbances[(a, b)], self.disturbances[(b, a)]) = (value, value),
        }
    }

    /// The value in a place.
    pub fn get(&self, place: Place) -> f64 {
        let listed = |list: &[(usize, usize, f64)], a: usize, b: usize| {
            list.iter().find(|entry| (entry.0, entry.1) == (a, b)).map_or(0.0, |entry| entry.2)
        };
        match place {
            Place::ItemTerm(item, term) => self.item_terms[(item, term)],
            Place::Loading(item, factor) => self.loadings[(item, factor)],
            Place::Threshold(item, below) => self.thresholds[(item, below)],
            Place::Residual(a, b) if a == b => self.residual_variances[a],
            Place::Residual(a, b) => listed(&self.residual_covariances, a, b),
            Place::FactorTerm(factor, term) => self.factor_terms[(factor, term)],
            Place::Path(to, from) => listed(&self.paths, to, from),
            Place::Disturbance(a, b) => self.disturbances[(a, b)],
        }
    }

    /// (I − B)⁻¹ times a matrix with a row per factor: what each factor gets directly and through all paths.
    pub fn through_paths(&self, direct: &Matrix) -> Matrix {
        let mut total = direct.clone();
        // Paths have no loops, so none is longer than there are factors.
        for _ in 1..if self.paths.is_empty() { 0 } else { direct.rows() } {
            let mut further = direct.clone();
            for &(to, from, path) in &self.paths {
                crate::numeric::vector::add_scaled(further.row_mut(to), path, total.row(from));
            }
            if std::mem::replace(&mut total, further) == total {
                break;
            }
        }
        total
    }

    /// Items × factors: the change in each item per unit of each factor's ζ or α.
    pub fn total_loadings(&self) -> Matrix {
        if self.paths.is_empty() {
            return self.loadings.clone();
        }
        self.loadings.times(&self.through_paths(&Matrix::identity(self.loadings.columns())))
    }

    /// Factors × terms: the factors' means, and their slopes on the covariates.
    pub fn factor_means(&self) -> Matrix {
        self.through_paths(&self.factor_terms)
    }

    /// The factors' covariances, given the covariates.
    pub fn factor_covariances(&self) -> Matrix {
        if self.paths.is_empty() {
            return self.disturbances.clone();
        }
        self.through_paths(&self.through_paths(&self.disturbances).transpose()).mirrored()
    }

    /// Items × terms: the items' means, and their slopes on the covariates.
    pub fn item_means(&self) -> Matrix {
        let mut means = self.loadings.times(&self.factor_means());
        means.add_scaled(1.0, &self.item_terms);
        means
    }

    /// Each item's variance, if the factors have these covariances.
    pub fn item_variances(&self, factor_covariances: &Matrix) -> Vec<f64> {
        let weighted = self.loadings.times(factor_covariances);
        let common = |item: usize| inner(self.loadings.row(item), weighted.row(item));
        self.residual_variances.iter().enumerate().map(|(item, residual)| common(item) + residual).collect()
    }

    /// The items' covariances, given the covariates.
    pub fn item_covariances(&self) -> Matrix {
        let mut covariances = self.loadings.sandwich(&self.factor_covariances());
        self.residual_variances.iter().enumerate().for_each(|(item, variance)| covariances[(item, item)] += variance);
        self.residual_covariances.iter().for_each(|&(a, b, covariance)| covariances[(a, b)] += covariance);
        covariances.mirrored()
    }
}
