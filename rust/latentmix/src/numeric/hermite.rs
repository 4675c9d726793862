//! Functions of a standard normal variable as series of orthonormal Hermite polynomials.
//!
//! A series begins with the function's mean. By Mehler's formula, two functions of variables with correlation ρ have
//! the mean product Σ ρᵏ aₖ bₖ, so integrals in two dimensions cost only those in one.

use super::Matrix;
use super::vector::normalize;

/// The nodes reach this far from zero.
const REACH: f64 = 7.5;
const FEWEST_TERMS: usize = 32;
const MOST_TERMS: usize = 2048;

/// The trapezoid rule for the coefficients of a series.
pub(crate) struct HermiteRule {
    pub nodes: Vec<f64>,
    /// Nodes × terms: each polynomial times the node's weight.
    weighted: Matrix,
}

impl HermiteRule {
    /// For functions that are no steeper than a logistic curve with this slope.
    pub fn new(slope: f64) -> Self {
        let terms = ((24.0 * (1.0 + slope * slope)) as usize).clamp(FEWEST_TERMS, MOST_TERMS).next_power_of_two();
        // The last polynomial has two nodes in each of its waves.
        let spacing = std::f64::consts::PI / (terms as f64).sqrt();
        let half = (REACH / spacing).ceil() as i32;
        let nodes: Vec<f64> = (-half..=half).map(|index| f64::from(index) * spacing).collect();
        let mut weights: Vec<f64> = nodes.iter().map(|node| (-0.5 * node * node).exp()).collect();
        normalize(&mut weights);

        let roots: Vec<f64> = (0..=terms).map(|degree| (degree as f64).sqrt()).collect();
        let mut weighted = Matrix::zeros(nodes.len(), terms);
        for (row, (node, weight)) in nodes.iter().zip(weights).enumerate() {
            let (mut previous, mut current) = (0.0, weight);
            for (degree, entry) in weighted.row_mut(row).iter_mut().enumerate() {
                *entry = current;
                (previous, current) = (current, (node * current - roots[degree] * previous) / roots[degree + 1]);
            }
        }
        Self { nodes, weighted }
    }

    pub fn terms(&self) -> usize {
        self.weighted.columns()
    }

    /// Functions × terms, from functions × nodes.
    pub fn series(&self, values: &Matrix) -> Matrix {
        values.times(&self.weighted)
    }
}

/// The covariance of two functions, from their series and the correlation of their variables.
pub(crate) fn covariance(a: &[f64], b: &[f64], correlation: f64) -> f64 {
    a.iter().zip(b).skip(1).rev().fold(0.0, |higher, (a, b)| (higher + a * b) * correlation)
}

#[cfg(test)]
mod tests {
    use statrs::function::erf::erfc;

    use super::*;

    /// Two probit curves through zero have the covariance of two signs, which Sheppard's formula gives.
    #[test]
    fn probit_curves_have_their_known_covariance() {
        for slope in [0.0, 0.3, 1.0, 3.0, 8.0] {
            let rule = HermiteRule::new(slope);
            let curve = |_, node: usize| 0.5 * erfc(-slope * rule.nodes[node] / 2_f64.sqrt());
            let series = rule.series(&Matrix::from_fn(1, rule.nodes.len(), curve));
            for correlation in [-1.0, -0.4, 0.0, 0.9, 1.0] {
                let known = (correlation * slope * slope / (1.0 + slope * slope)).asin() / std::f64::consts::TAU;
                let found = covariance(series.row(0), series.row(0), correlation);
                assert!((found - known).abs() < 1e-9, "slope {slope}, ρ {correlation}: {found} against {known}");
            }
        }
    }
}
