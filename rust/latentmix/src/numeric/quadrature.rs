//! Gaussian quadrature for expectations under a beta or a normal distribution.

use super::Matrix;

/// `(node, weight)` pairs whose weighted sum is E f(X), X ~ Beta(a, b), for polynomials below degree 2 `order`.
pub(crate) fn beta_rule(a: f64, b: f64, order: usize) -> Vec<(f64, f64)> {
    // The recurrence's coefficients, from the continued fraction of the distribution's moments.
    let odd = |n: f64| {
        if n == 0.0 { a / (a + b) } else { (n + a) * (n - 1.0 + a + b) / ((2.0 * n - 1.0 + a + b) * (2.0 * n + a + b)) }
    };
    let even =
        |n: f64| if n == 0.0 { 0.0 } else { n * (n - 1.0 + b) / ((2.0 * n - 2.0 + a + b) * (2.0 * n - 1.0 + a + b)) };
    let diagonal: Vec<f64> = (0..order).map(|n| even(n as f64) + odd(n as f64)).collect();
    let beside: Vec<f64> = (0..order).map(|n| (odd(n as f64) * even(n as f64 + 1.0)).sqrt()).collect();
    gauss_rule(&diagonal, &beside).into_iter().map(|(x, weight)| (x.clamp(0.0, 1.0), weight)).collect()
}

/// The rule of the orthonormal polynomials whose recurrence has these coefficients.
///
/// The nodes are the eigenvalues of the Jacobi matrix. The weights come from the polynomials, which keeps the tiny
/// ones in the tails accurate.
fn gauss_rule(diagonal: &[f64], beside: &[f64]) -> Vec<(f64, f64)> {
    let order = diagonal.len();
    let jacobi = Matrix::from_fn(order, order, |row, column| match row.abs_diff(column) {
        0 => diagonal[row],
        1 => beside[row.min(column)],
        _ => 0.0,
    });
    let nodes = jacobi.eigenvalues().unwrap_or_else(|| vec![f64::NAN; order]);
    let weight = |x: f64| {
        let (mut previous, mut current, mut squares) = (0.0, 1.0, 0.0);
        for n in 0..order {
            squares += current * current;
            (previous, current) = (current * beside[n], ((x - diagonal[n]) * current - previous) / beside[n]);
        }
        // Far in a tail the polynomials overflow, where the weight is nothing.
        if squares.is_finite() { squares.recip() } else { 0.0 }
    };
    nodes.into_iter().rev().map(|x| (x, weight(x))).collect()
}

/// `(node, weight)` pairs whose weighted sum is E f(Z), Z ~ N(0, 1), for polynomials below degree 2 `order`.
pub(crate) fn normal_rule(order: usize) -> Vec<(f64, f64)> {
    gauss_rule(&vec![0.0; order], &(1..=order).map(|n| (n as f64).sqrt()).collect::<Vec<_>>())
}

#[cfg(test)]
mod tests {
    #[test]
    fn moments_are_exact_up_to_twice_the_order() {
        for (a, b) in [(1e-4, 1e-4), (0.2, 0.05), (0.5, 0.5), (1.0, 1.0), (3.0, 0.01), (1e4, 2e3)] {
            let rule = super::beta_rule(a, b, 11);
            let mut moment = 1.0;
            for power in 0..22 {
                let sum: f64 = rule.iter().map(|(x, weight)| weight * x.powi(power)).sum();
                assert!((sum / moment - 1.0).abs() < 1e-9, "Beta({a}, {b}), power {power}: {sum} against {moment}");
                moment *= (a + f64::from(power)) / (a + b + f64::from(power));
            }
        }
    }
}
