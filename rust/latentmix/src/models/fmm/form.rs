//! A factor mixture's coordinates: membership, factors, intercepts, loadings, residual deviations.
//!
//! No loading is fixed while fitting, and neither is a factor mean unless that is a real constraint. The spare
//! coordinates make each EM step a parameter-expanded one; `identified` removes them from what is reported.

use super::pass::Layout;
use super::{Fmm, FmmParameters, LoadingPattern};
use crate::error::ensure;
use crate::models::items::GaussianForm;
use crate::models::membership::MembershipForm;
use crate::numeric::{argmax, triangle};
use crate::{Covariance, Data, Matrix, Result, Sharing};

/// The coordinates that one item's regression on the factors solves for.
pub(super) struct Regression {
    pub unknowns: Vec<usize>,
    /// Per set: which unknown is the intercept, and then each loading. A zero intercept is none.
    pub terms: Vec<Vec<Option<usize>>>,
}

pub(crate) struct FmmForm<'a> {
    pub(super) spec: Fmm,
    /// The rows as given.
    pub rows: &'a Data,
    /// What the iteration reads: the rows, or a few with the same moments.
    pub(super) data: &'a Data,
    pub(super) membership: MembershipForm<'a>,
    pub(super) factors: GaussianForm,
    pub(super) layout: Layout,
    pub(super) regressions: Vec<Regression>,
    pub(super) first_residual: usize,
}

fn sharing(varies: bool) -> Sharing {
    if varies { Sharing::Varying } else { Sharing::Equal }
}

impl<'a> FmmForm<'a> {
    /// `reference` is the class whose factor means are zero, where that is a constraint.
    pub fn new(spec: &Fmm, rows: &'a Data, reference: usize) -> Result<Self> {
        let Fmm { classes, vary, zero_intercepts, .. } = *spec;
        ensure!(
            !(zero_intercepts && vary.intercepts),
            Model,
            "intercepts cannot both be zero and vary between classes"
        );
        let separate = spec.structures.len() == classes && !rows.groups.is_empty() && vary == super::Vary::ALL;
        ensure!(
            spec.structures.len() == 1 || separate,
            Model,
            "structures may differ only between known groups, one each, in a configural model"
        );
        let membership = MembershipForm::new(rows, classes)?;
        let data = if (classes == 1 && rows.covariate_scales.is_empty()) || membership.is_known() {
            rows.condensed()
        } else {
            rows
        };

        let (items, cov) = (rows.scales.len(), sharing(vary.factor_cov));
        let factors = GaussianForm {
            classes,
            variables: spec.structures.iter().map(|structure| structure.0.len()).max().unwrap_or(0),
            structure: Covariance { variances: cov, covariances: Some(cov) },
            fixed_means: if vary.intercepts {
                (0, classes)
            } else if spec.is_anchored() {
                (reference, reference + 1)
            } else {
                (0, 0)
            },
        };
        let layout = Layout::new(
            &spec.structures,
            sharing(vary.intercepts || vary.loadings || vary.residuals).sets(classes),
            data,
        );
        let first_intercept = membership.len() + factors.len();
        let mut next =
            first_intercept + if zero_intercepts { 0 } else { sharing(vary.intercepts).sets(classes) * items };
        let regression = |item: usize| {
            let mut regression = Regression { unknowns: Vec::new(), terms: Vec::new() };
            for (set, items_of_set) in layout.items.iter().enumerate() {
                let mut terms = Vec::new();
                for term in 0..=items_of_set[item].0.len() {
                    terms.push(if term == 0 && zero_intercepts {
                        None
                    } else if set > 0 && !(if term == 0 { vary.intercepts } else { vary.loadings }) {
                        regression.terms[0][term]
                    } else {
                        regression.unknowns.push(if term == 0 { first_intercept + set * items + item } else { next });
                        next += usize::from(term > 0);
                        Some(regression.unknowns.len() - 1)
                    });
                }
                regression.terms.push(terms);
            }
            regression
        };
        let regressions = (0..items).map(regression).collect();
        Ok(Self { spec: spec.clone(), rows, data, membership, factors, layout, regressions, first_residual: next })
    }

    pub(super) fn structure(&self, class: usize) -> &LoadingPattern {
        &self.spec.structures[class.min(self.spec.structures.len() - 1)]
    }

    pub(super) fn residual(&self, class: usize, item: usize) -> usize {
        self.first_residual + sharing(self.spec.vary.residuals).set(class) * self.regressions.len() + item
    }

    /// The coordinate of an item's intercept (term 0) or of one of its loadings.
    pub(super) fn term(&self, class: usize, item: usize, term: usize) -> Option<usize> {
        let regression = &self.regressions[item];
        regression.terms[self.layout.set(class)][term].map(|unknown| regression.unknowns[unknown])
    }

    pub(super) fn loads(&self, class: usize, item: usize) -> &[usize] {
        &self.layout.items[self.layout.set(class)][item].0
    }

    pub(super) fn len(&self) -> usize {
        self.residual(self.spec.classes - 1, self.regressions.len())
    }

    /// How many classes have a unit of their own for each factor.
    fn scaled_classes(&self) -> usize {
        sharing(self.spec.vary.loadings && self.spec.vary.factor_cov).sets(self.spec.classes)
    }

    pub fn n_parameters(&self) -> usize {
        let (Fmm { classes, vary, .. }, factors) = (&self.spec, |class| self.structure(class).0.len());
        let means = if vary.intercepts { 0 } else { (classes - 1) * factors(0) };
        let covariances: usize =
            (0..sharing(vary.factor_cov).sets(*classes)).map(|class| triangle(factors(class))).sum();
        let measurement = self.len() - self.membership.len() - self.factors.len();
        self.membership.n_parameters() + means + covariances + measurement
            - (0..self.scaled_classes()).map(factors).sum::<usize>()
    }

    /// From standard units.
    pub fn pack(&self, parameters: &FmmParameters) -> Vec<f64> {
        // Each factor gets the unit in which its largest loading is one, so no step depends on one marker item.
        let shares = &parameters.membership.proportions;
        let variance = |factor: usize| {
            (0..shares.len())
                .map(|class| shares[class] * parameters.factors.covariance(class, factor, factor))
                .sum::<f64>()
        };
        let size = |factor: usize| {
            parameters
                .loadings
                .iter()
                .flat_map(|loadings| loadings.column(factor))
                .fold(0.0, |top: f64, loading| top.max(loading.abs()))
        };
        let unit = |factor: usize| if size(factor) > 0.0 { size(factor) } else { variance(factor).sqrt().recip() };
        let parameters = parameters.with_factor_units(&parameters.factors.means.map(|_, factor, _| unit(factor)));
        let mut point = [self.membership.pack(&parameters.membership), self.factors.pack(&parameters.factors)].concat();
        point.resize(self.len(), 0.0);
        for class in (0..self.spec.classes).rev() {
            for item in 0..self.regressions.len() {
                let loadings = self.loads(class, item).iter().map(|&factor| parameters.loadings[class][(item, factor)]);
                for (term, value) in std::iter::once(parameters.intercepts[(class, item)]).chain(loadings).enumerate() {
                    self.term(class, item, term).into_iter().for_each(|position| point[position] = value);
                }
                point[self.residual(class, item)] = parameters.residual_variances[(class, item)].sqrt();
            }
        }
        let (first, end) = self.factors.fixed_means;
        point[self.membership.len()..][first * self.factors.variables..end * self.factors.variables].fill(0.0);
        point
    }

    /// In standard units.
    pub fn unpack(&self, point: &[f64]) -> FmmParameters {
        let (classes, items) = (self.spec.classes, self.regressions.len());
        let mut loadings: Vec<Matrix> = Vec::with_capacity(classes);
        for class in 0..classes {
            loadings.push(loadings.first().cloned().filter(|_| !self.spec.vary.loadings).unwrap_or_else(|| {
                let mut matrix = Matrix::zeros(items, self.factors.variables);
                for item in 0..items {
                    for (index, &factor) in self.loads(class, item).iter().enumerate() {
                        matrix[(item, factor)] =
                            self.term(class, item, 1 + index).map_or(0.0, |position| point[position]);
                    }
                }
                matrix
            }));
        }
        let intercept = |class, item: usize| {
            self.term(class, item, 0).map_or_else(|| self.data.scales[item].apply(0.0), |position| point[position])
        };
        FmmParameters {
            membership: self.membership.unpack(point),
            loadings,
            intercepts: Matrix::from_fn(classes, items, intercept),
            residual_variances: Matrix::from_fn(classes, items, |class, item| {
                point[self.residual(class, item)].powi(2)
            }),
            factors: self.factors.unpack(&point[self.membership.len()..]),
        }
    }

    /// In the user's units, with the spare coordinates still in.
    pub fn report(&self, point: &[f64]) -> FmmParameters {
        let scales: Vec<_> = self.rows.scales.iter().map(|scale| scale.inverse()).collect();
        let mut parameters =
            FmmParameters { membership: self.membership.report(point), ..self.unpack(point).rescaled(&scales) };
        if self.spec.zero_intercepts {
            parameters.intercepts.values_mut().fill(0.0);
        }
        parameters
    }

    /// The item whose loading sets a factor's unit: its first that loads on no other, or else its first.
    fn marker(&self, class: usize, factor: usize) -> Option<usize> {
        let items = self.structure(class).0.get(factor)?;
        items.iter().find(|&&item| self.loads(class, item).len() == 1).or(items.first()).copied()
    }

    /// With each marker's loading at one, and the first class as the origin unless the model fixes another.
    pub(super) fn identified(&self, parameters: &FmmParameters) -> FmmParameters {
        let unit = |class: usize, factor: usize, _| {
            let class = class.min(self.scaled_classes() - 1);
            // A marker with no loading at all, as in a collapsed class, can set no unit.
            let loading = |item: usize| parameters.loadings[class][(item, factor)];
            let loads = |&item: &usize| loading(item).abs() > 1e-12 * self.rows.scales[item].spread;
            self.marker(class, factor).filter(loads).map_or(1.0, loading)
        };
        let scaled = parameters.with_factor_units(&parameters.factors.means.map(unit));
        if self.spec.is_anchored() { scaled } else { scaled.with_reference(0) }
    }

    /// Which coordinates are neither spare nor on a boundary.
    pub(super) fn free(&self, point: &[f64]) -> Vec<bool> {
        let (first, factors, parameters) = (self.membership.len(), self.factors.variables, self.unpack(point));
        let (mut free, floored) = (self.membership.free(point), self.floored(point));
        free.resize(self.len(), true);
        let (from, to) = self.factors.fixed_means;
        free[first..][from * factors..to.max(1) * factors].fill(false);
        for class in 0..self.spec.classes {
            for (a, b) in crate::numeric::lower(factors) {
                let position = first + self.factors.position(class, a, b);
                free[position] = a < self.structure(class).0.len();
            }
        }
        for &(class, factor) in &floored.factors {
            free[first + self.factors.position(class, factor, factor)] = false;
        }
        floored.items.iter().for_each(|&(class, item)| free[self.residual(class, item)] = false);
        for class in 0..self.scaled_classes() {
            for (factor, items) in self.structure(class).0.iter().enumerate() {
                let item = items[argmax(items.iter().map(|&item| parameters.loadings[class][(item, factor)].abs()))];
                let term = 1 + self.loads(class, item).partition_point(|&other| other < factor);
                self.term(class, item, term).into_iter().for_each(|position| free[position] = false);
            }
        }
        free
    }
}
