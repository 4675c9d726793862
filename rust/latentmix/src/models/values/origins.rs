//! Changes to the factors' origins and units that leave the distribution of the answers as it is.

use super::MixtureParameters;
use crate::latent::Place;
use crate::latent::coordinates::excesses;
use crate::{Block, Matrix};

/// A marker with a smaller loading, as in a collapsed class, can set no unit.
const NO_LOADING: f64 = 1e-60;

impl MixtureParameters {
    /// The same distribution with the factors' origin at one component's means. The table is left as it is.
    ///
    /// # Panics
    /// If there is no such component.
    #[must_use]
    pub fn with_reference(&self, component: usize) -> Self {
        let means = self.own_factor_means();
        self.clone().with_origins(&means.map(|_, factor, _| means[(component, factor)]))
    }

    /// The same distribution with every factor mean at zero. The table is left as it is.
    #[must_use]
    pub fn with_means_as_intercepts(&self) -> Self {
        self.clone().with_origins(&self.own_factor_means())
    }

    /// Components × factors: α.
    fn own_factor_means(&self) -> Matrix {
        let mut means = Matrix::zeros(self.shape().components(), self.shape().factors.len());
        for (key, mean) in self.block(Block::FactorMeans) {
            means[(self.shape().component(key), key.factor.unwrap_or_default())] = mean;
        }
        means
    }

    /// With components × factors `origins` taken from the factors' means, and given to the items' intercepts or
    /// thresholds.
    fn with_origins(mut self, origins: &Matrix) -> Self {
        if origins.values().iter().all(|&origin| origin == 0.0) {
            return self.with_settled_shifts();
        }
        let components = self.equations();
        let mut changes = Matrix::zeros(components.len(), components[0].loadings.rows());
        for (component, equations) in components.iter().enumerate() {
            changes.row_mut(component).copy_from_slice(&equations.total_loadings().apply(origins.row(component)));
        }
        self.add_to_items(&changes);
        for row in self.table.span(Block::FactorMeans) {
            let (key, _) = &self.table.rows()[row];
            self.values[row] -= origins[(self.table.shape().component(key), key.factor.unwrap_or_default())];
        }
        self.with_settled_shifts()
    }

    /// With each factor multiplied by its entry of the components × factors `units`.
    fn with_units(mut self, units: &Matrix) -> Self {
        let shape = self.table.shape();
        for ((key, _), value) in self.table.rows().iter().zip(&mut self.values) {
            let unit = units.row(shape.component(key));
            match Place::of(key, shape.first_in_equations()) {
                Some(Place::Loading(_, factor)) => *value /= unit[factor],
                Some(Place::FactorTerm(factor, _)) => *value = *value * unit[factor] + 0.0,
                Some(Place::Path(to, from)) => *value *= unit[to] / unit[from],
                Some(Place::Disturbance(a, b)) => *value *= unit[a] * unit[b],
                _ => {}
            }
        }
        self
    }

    /// The same distribution with the units and origins that the table asks for.
    pub(crate) fn conformed(self) -> Self {
        if self.shape().factors.is_empty() {
            return self.with_settled_shifts();
        }
        let units = self.marked_units();
        self.with_units(&units).with_fixed_origins()
    }

    /// The same distribution with the origins that the table asks for, of factors and of thresholds.
    pub(crate) fn with_fixed_origins(self) -> Self {
        let origins = self.fixed_origins();
        self.with_origins(&origins)
    }

    /// Components × factors: the units that give each marker its fixed loading. A factor with no marker only turns, so
    /// that most of its loadings are positive.
    fn marked_units(&self) -> Matrix {
        let (shape, sets) = (self.shape(), self.table.unit_sets());
        let zeros = Matrix::zeros(shape.components(), shape.factors.len());
        let (mut marked, mut votes) = (zeros.clone(), zeros);
        for (row, (key, slot)) in self.table.span(Block::Loadings).zip(self.table.block(Block::Loadings)) {
            let (factor, loading) = (key.factor.unwrap_or_default(), self.values[row]);
            let place = (sets[factor][shape.component(key)], factor);
            match slot.fixed().filter(|&fixed| fixed != 0.0) {
                Some(fixed) if marked[place] == 0.0 => {
                    marked[place] = if loading.abs() > NO_LOADING { loading / fixed } else { 1.0 }
                }
                // The first loading breaks a tie.
                None if loading != 0.0 => {
                    votes[place] += loading.signum() * if votes[place] == 0.0 { 1.5 } else { 1.0 }
                }
                _ => {}
            }
        }
        marked.map(|component, factor, _| match (sets[factor][component], factor) {
            place if marked[place] != 0.0 => marked[place],
            place => {
                if votes[place] < 0.0 {
                    -1.0
                } else {
                    1.0
                }
            }
        })
    }

    /// Components × factors: how far each origin must move to put the fixed means in place.
    fn fixed_origins(&self) -> Matrix {
        let (shape, means) = (self.shape(), self.own_factor_means());
        let mut fixed = vec![vec![None; shape.components()]; shape.factors.len()];
        for (key, slot) in self.table.block(Block::FactorMeans) {
            fixed[key.factor.unwrap_or_default()][shape.component(key)] = slot.fixed();
        }
        let of_factor = |factor: usize| excesses(&fixed[factor], shape.classes, |component| means[(component, factor)]);
        let moves: Vec<Vec<f64>> = (0..fixed.len()).map(of_factor).collect();
        means.map(|component, factor, _| moves[factor][component])
    }
}
