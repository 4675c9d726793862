//! A first guess at one class, from the items' margins and correlations.

use rand::RngExt;

use super::GeneralizedForm;
use super::margins::normal_quantile;
use crate::ItemFamily;
use crate::latent::{Equations, Place, first_axis};
use crate::numeric::random::{Stream, normal};
use crate::numeric::vector::inner;
use crate::numeric::{Matrix, lower};

/// The most of an item's variance that its factors are guessed to explain.
const MOST_EXPLAINED: f64 = 0.8;
/// About how much coarse categories weaken a loading.
const ATTENUATION: f64 = 0.92;

/// One class, with the standard deviation of the response behind each item.
#[derive(Clone)]
pub(super) struct Guess {
    pub equations: Equations,
    pub deviations: Vec<f64>,
}

impl GeneralizedForm<'_> {
    pub(crate) fn correlations(&self) -> &Matrix {
        self.correlations.get_or_init(|| self.margins.correlations(self.data))
    }

    /// Items × factors: rough standardised loadings, with each factor fitted to its own items alone.
    fn rough_loadings(&self, component: usize) -> Matrix {
        let (items, factors) = self.zeros.loadings.shape();
        let mut loads = Matrix::zeros(items, factors);
        for entry in self.entries[component].iter().filter(|entry| entry.has_effect()) {
            if let Place::Loading(item, factor) = entry.place {
                loads[(item, factor)] = 1.0;
            }
        }
        let mut loadings = loads.clone();
        for factor in 0..factors {
            let own: Vec<usize> = (0..items).filter(|&item| loads[(item, factor)] > 0.0).collect();
            let axis = if own.len() > 1 { first_axis(&self.correlations().pick(&own, &own)) } else { vec![0.7] };
            for (&item, loading) in own.iter().zip(axis) {
                loadings[(item, factor)] = loading / (ATTENUATION * loads.row(item).iter().sum::<f64>().sqrt());
            }
        }
        loadings
    }

    /// The guess for a component. With a `stream`, its loadings are disturbed at random.
    pub(super) fn guess(&self, component: usize, stream: Option<&mut Stream>) -> Guess {
        let mut loadings = self.rough_loadings(component);
        if let Some(stream) = stream {
            let size = stream.random_range(0.1..0.6);
            loadings = loadings.map(|_, _, loading| if loading == 0.0 { 0.0 } else { loading + size * normal(stream) });
        }
        let mut guess = self.guess_from(&loadings);
        self.scale_factors(component, &loadings, &mut guess.equations);
        guess
    }

    /// Independent standard factors with about these standardised loadings, and items that have the data's margins.
    pub(super) fn guess_from(&self, loadings: &Matrix) -> Guess {
        let (mut equations, mut deviations) = (self.zeros.clone(), vec![1.0; loadings.rows()]);
        equations.disturbances = Matrix::identity(loadings.columns());
        for (item, deviation) in deviations.iter_mut().enumerate() {
            let squares = inner(loadings.row(item), loadings.row(item));
            let explained = squares.min(MOST_EXPLAINED);
            *deviation = self.match_margin(item, explained, &mut equations);
            let unit = *deviation * (explained / (squares + 1e-300)).sqrt();
            crate::numeric::vector::add_scaled(equations.loadings.row_mut(item), unit, loadings.row(item));
        }
        Guess { equations, deviations }
    }

    /// Sets an item's own parameters, if the factors explain this share of it. Gives the response's deviation.
    fn match_margin(&self, item: usize, explained: f64, equations: &mut Equations) -> f64 {
        let (family, thresholds) = (self.layout.families[item], equations.thresholds.row_mut(item));
        match family {
            ItemFamily::Nominal => 0.0,
            ItemFamily::Normal => {
                equations.residual_variances[item] = 1.0 - explained;
                1.0
            }
            ItemFamily::Poisson => {
                let scale = self.data.scales[item - self.layout.first_value];
                let mean = scale.centre.max(1e-3);
                let variance = (scale.spread / mean).powi(2).ln_1p().min(2.0);
                equations.item_terms[(item, 0)] = mean.ln() - 0.5 * explained * variance;
                variance.sqrt()
            }
            _ if family.is_graded() => {
                let (deviation, mut below) = ((family.latent_variance() / (1.0 - explained)).sqrt(), 0.0);
                for (threshold, share) in
                    thresholds[..self.layout.thresholds[item]].iter_mut().zip(&self.margins.shares[item])
                {
                    below += share;
                    *threshold = deviation * normal_quantile(below);
                }
                deviation
            }
            _ => {
                // An answer's variance given z is also its information about z.
                let shares = &self.margins.shares[item];
                let moment =
                    |power: i32| (0..).zip(shares).map(|(y, share)| f64::from(y).powi(power) * share).sum::<f64>();
                let (mean, within) = (moment(1), (moment(2) - moment(1).powi(2)).max(0.05) * (1.0 - explained));
                for (below, pair) in shares.windows(2).enumerate() {
                    thresholds[below] = (pair[0] / pair[1]).ln() + (below as f64 + 0.5 - mean) * explained / within;
                }
                (within * (1.0 - explained)).sqrt().recip()
            }
        }
    }

    /// Gives the standard factors the units that the table fixes, with their correlations and higher-order loadings.
    fn scale_factors(&self, component: usize, standardized: &Matrix, equations: &mut Equations) {
        let (entries, factors) = (&self.entries[component], standardized.columns());
        let fixed = || entries.iter().filter(|entry| entry.coordinate.is_none() && entry.has_effect());
        let mut sums = vec![[0.0; 2]; factors];
        for entry in fixed() {
            if let Place::Loading(item, factor) = entry.place {
                let [product, square] = sums[factor];
                sums[factor] =
                    [product + entry.offset * equations.loadings[(item, factor)], square + entry.offset.powi(2)];
            }
        }
        let unit = |&[product, square]: &[f64; 2]| {
            if square > 0.0 { (product / square).abs().max(0.2).copysign(product) } else { 1.0 }
        };
        let mut units: Vec<f64> = sums.iter().map(unit).collect();
        for entry in fixed() {
            if let Place::Disturbance(a, b) = entry.place
                && a == b
                && sums[a][1] == 0.0
            {
                units[a] = entry.offset.sqrt();
            }
        }
        equations.loadings = equations.loadings.map(|_, factor, loading| loading / units[factor]);
        let correlations = self.factor_correlations(standardized);
        equations.disturbances = correlations.map(|a, b, correlation| correlation * units[a] * units[b]);
        for entry in entries.iter().filter(|entry| entry.block == crate::Block::FactorLoadings) {
            if let Place::Path(to, from) = entry.place {
                equations.paths.push((to, from, 0.7 * units[to] / units[from]));
                equations.disturbances[(to, to)] *= 0.5;
            }
        }
    }

    /// By least squares from the correlations between their items. Factors that share an item get none.
    fn factor_correlations(&self, loadings: &Matrix) -> Matrix {
        let (squares, factors) = (loadings.cross(loadings), loadings.columns());
        let (products, mut found) = (loadings.transpose().sandwich(self.correlations()), Matrix::identity(factors));
        for (a, b) in lower(factors).filter(|&(a, b)| a != b && squares[(a, b)] == 0.0) {
            found[(a, b)] = (products[(a, b)] / (squares[(a, a)] * squares[(b, b)] + 1e-9)).clamp(-0.85, 0.85);
        }
        found = found.mirrored();
        while found.map(|a, b, value| value - 0.05 * f64::from(a == b)).cholesky().is_none() && found.is_finite() {
            found = found.map(|a, b, value| if a == b { value } else { 0.8 * value });
        }
        found
    }
}
