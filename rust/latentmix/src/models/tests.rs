//! Truths that hold inside every model: the objective never falls, and derivatives match differences.

use crate::estimate::{Limits, Step, climb};
use crate::numeric::random::{Purpose, normal, stream};
use crate::*;

/// Two loose groups on `categorical` three-category items and `continuous` others, with a tenth missing if asked.
fn responses(categorical: usize, continuous: usize, gaps: bool) -> Responses {
    let (rows, stream) = (150, &mut stream(1, Purpose::Sample, 0));
    let traits: Vec<f64> = (0..rows).map(|row| normal(stream) + (row % 2) as f64 * 2.0).collect();
    // The first tiles stay complete, so that both passes of the factor models are used.
    let mut answer = |row: usize, item: usize| {
        if gaps && row > 40 && (row * 7 + item * 3).is_multiple_of(10) {
            f64::NAN
        } else {
            traits[row] + normal(stream)
        }
    };
    let codes = Matrix::from_fn(rows, categorical, &mut answer)
        .values()
        .iter()
        .map(|y| if y.is_nan() { MISSING } else { y.clamp(0.0, 2.0) as u8 })
        .collect();
    let values = Matrix::from_fn(rows, continuous, |row, item| answer(row, item) * (1 + item) as f64);
    let weights = Weights::Frequency((0..rows).map(|row| (1 + row % 3) as f64).collect());
    Responses { categories: vec![3; categorical], codes, values, weights, ..Responses::default() }
}

fn with_covariates(responses: Responses) -> Responses {
    let covariates = Matrix::from_fn(responses.rows(), 2, |row, column| ((row * (3 + column)) % 7 + row % 2) as f64);
    Responses { covariates: Some(covariates), ..responses }
}

/// Checks a model a few steps from a start, where no derivative is near zero by luck.
fn check<S: Spec + std::fmt::Debug>(spec: S, responses: Responses) {
    let data = Data::new(responses).unwrap();
    let early = spec.fit(&data, &Search { starts: Some(1), max_iterations: 3, ..Search::default() }).unwrap();
    let Surface { model, point } = spec.surface(&data, &early.parameters).unwrap();
    let mut step = Step::new(point.len());
    let objective = model.improve(&point, &mut step);
    assert!(
        (objective + data.total_ln_jacobian() - early.loglik).abs() < 1e-6,
        "{spec:?}: the estimates lost their likelihood"
    );

    let rows = early.parameters.predict(&data).unwrap().loglik;
    let total: f64 = data.used_rows().map(|(row, _, weight)| weight * rows[row]).sum();
    assert!((total - early.loglik).abs() < 1e-6, "{spec:?}: rows sum to {total}, not {}", early.loglik);

    let (mut summed, mut own, width) = (vec![0.0; point.len()], step.clone(), model.stats(&point));
    let stats = data.by_pattern(width, |tiles| model.row_stats(&point, tiles));
    for pattern in 0..stats.rows() {
        model.step_from(&point, stats.row(pattern), &mut own);
        crate::numeric::vector::add_scaled(&mut summed, data.weight(pattern), &own.gradient);
    }
    let free = model.free(&point);
    assert_eq!(free.iter().filter(|&&free| free).count(), early.n_parameters, "{spec:?}: free coordinates");
    for index in (0..point.len()).filter(|&index| free[index]) {
        let [high, low] = [1e-5, -1e-5].map(|shift| {
            let mut moved = point.clone();
            moved[index] += shift;
            model.improve(&moved, &mut Step::new(point.len()))
        });
        let difference = (high - low) / 2e-5;
        for (name, slope) in [("gradient", step.gradient[index]), ("scores", summed[index])] {
            assert!(
                (slope - difference).abs() < 1e-4 * (1.0 + difference.abs()),
                "{spec:?}: {name} {index} is {slope}, not {difference}"
            );
        }
    }

    let after =
        |passes| climb(&*model, point.clone(), Limits::fresh(1e-12, passes), &Control::default()).unwrap().objective;
    let path: Vec<f64> = (1..25).map(after).collect();
    assert!(path.is_sorted() && path[23] > path[0], "{spec:?}: the objective fell: {path:?}");
}

#[test]
fn latent_classes() {
    for (classes, gaps) in [(2, false), (3, true), (5, true), (9, false)] {
        check(Lca::new(classes), responses(6, 0, gaps));
    }
    check(Lca::new(3), with_covariates(responses(4, 2, true)));
}

#[test]
fn latent_profiles() {
    for variances in [Sharing::Equal, Sharing::Varying] {
        for covariances in [None, Some(Sharing::Equal), Some(Sharing::Varying)] {
            check(Lca { classes: 2, covariance: Covariance { variances, covariances } }, responses(0, 4, true));
        }
    }
}

#[test]
fn grades_of_membership() {
    check(Gom::new(2, GomMethod::Ml), responses(6, 0, true));
    check(Gom::new(4, GomMethod::Ml), responses(5, 0, false));
    check(Gom { variances: Sharing::Varying, ..Gom::new(3, GomMethod::Ml) }, responses(2, 3, true));
}

#[test]
fn factor_mixtures() {
    let structure = LoadingPattern(vec![vec![0, 1, 2, 3], vec![3, 4, 5, 6]]);
    for kinds in 0..16 {
        let [factor_cov, residuals, intercepts, loadings] = [1, 2, 4, 8].map(|bit| kinds & bit != 0);
        let spec = Fmm { vary: Vary { factor_cov, residuals, intercepts, loadings }, ..Fmm::new(structure.clone(), 2) };
        check(spec.clone(), responses(0, 7, kinds % 3 == 0));
        if !intercepts {
            check(Fmm { zero_intercepts: true, ..spec }, responses(0, 7, kinds % 3 != 0));
        }
    }
    check(Fmm::new(structure, 3), with_covariates(responses(0, 7, true)));
}

#[test]
fn known_groups() {
    let grouped =
        |gaps| Responses { groups: Some((0..150).map(|row| u8::from(row % 5 < 2)).collect()), ..responses(0, 6, gaps) };
    for vary in [Vary::ALL, Vary::METRIC, Vary::STRONG, Vary::STRICT] {
        check(Fmm { vary, ..Fmm::new(LoadingPattern::blocks(2, 3), 2) }, grouped(vary.intercepts));
    }
    check(
        Fmm {
            structures: vec![LoadingPattern::blocks(1, 6), LoadingPattern::blocks(2, 3)],
            vary: Vary::ALL,
            ..Fmm::new(LoadingPattern(vec![]), 2)
        },
        grouped(false),
    );
}
