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
    check_within(spec, responses, 1e-6, 1e-4);
}

/// The same where the objective may be off by `error`, and the derivatives by the share `slack`.
fn check_within<S: Spec + std::fmt::Debug>(spec: S, responses: Responses, error: f64, slack: f64) {
    let data = Data::new(responses).unwrap();
    let early = spec.fit(&data, &Search { starts: Some(1), max_iterations: 3, ..Search::default() }).unwrap();
    let Surface { model, point } = spec.surface(&data, &early.parameters).unwrap();
    let objective = model.improve(&point, &mut Step::new(point.len()));
    let lost = early.loglik - objective - data.total_ln_jacobian();
    assert!(lost.abs() < error, "{spec:?}: the estimates lost {lost} of their log-likelihood");

    let rows = early.parameters.predict(&data).unwrap().loglik;
    let total: f64 = data.used_rows().map(|(row, _, weight)| weight * rows[row]).sum();
    assert!((total - early.loglik).abs() < error, "{spec:?}: rows sum to {total}, not {}", early.loglik);

    let mut summed = vec![0.0; point.len()];
    for (group, part) in data.parts().iter().enumerate() {
        let stats = part.by_pattern(model.stats(), |tiles| model.row_stats(&point, group, tiles));
        let score = model.scorer(&point, group);
        for pattern in 0..stats.rows() {
            crate::numeric::vector::add_scaled(&mut summed, part.weight(pattern), &score(stats.row(pattern)));
        }
    }
    let gradient = model.gradient(&point);
    let free = model.free(&point);
    let held = early.n_parameters.checked_sub(free.iter().filter(|&&free| free).count());
    assert!(held == Some(0) || (held.is_some() && early.has(FlagKind::Boundary)), "{spec:?}: free coordinates");
    for index in (0..point.len()).filter(|&index| free[index]) {
        let [high, low] = [1e-5, -1e-5].map(|shift| {
            let mut moved = point.clone();
            moved[index] += shift;
            model.improve(&moved, &mut Step::new(point.len()))
        });
        let difference = (high - low) / 2e-5;
        for (name, slope) in [("gradient", gradient[index]), ("scores", summed[index])] {
            assert!(
                (slope - difference).abs() < slack * (1.0 + difference.abs()),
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

fn written(structure: &str, classes: usize, vary: &str) -> Mixture {
    Mixture::new(classes).structure(structure.parse().unwrap()).vary(vary.parse().unwrap())
}

fn in_groups(responses: Responses) -> Responses {
    Responses { groups: Some((0..responses.rows()).map(|row| u8::from(row % 5 < 2)).collect()), ..responses }
}

#[test]
fn associated_items_and_direct_effects() {
    let models = [
        ("y1 ~~ y2", ""),
        ("y1 ~~ y2 + y4; y3 ~ x2", "y1 ~~ y2"),
        ("y1:y4 ~ x1 + x2; y2 ~~ y3", "y1"),
        ("y5 ~ x1; y1 ~ x1; class: 2; y2 ~~ y4", ""),
        ("f =~ y5:y7; y3 ~~ y4", ""),
    ];
    for (structure, vary) in models {
        check(written(structure, 2, vary), with_covariates(responses(4, 3, true)));
    }
    check(written("y2 ~~ y5", 3, "covariances"), responses(6, 0, true));
    // The groups share the intercepts at zero, and so not those at the covariates' means.
    let spec = written("y1 ~ x1 + x2; y1 ~~ y3", 2, "").partial("y1 ~ x1".parse().unwrap());
    check(spec, in_groups(with_covariates(responses(5, 0, true))));

    let (rows, mut kinds) = rated(true);
    kinds.ordinal.drain(..2);
    check(written("y1 ~~ y2", 2, "").kinds(kinds.clone()), rows.clone());
    check_integrated(written("f =~ y3:y6; y1 ~~ y2; y2 ~ x1", 2, "").kinds(kinds), with_covariates(rows));
}

#[test]
fn latent_profiles() {
    for vary in ["", "variances", "y2 ~~ y2"] {
        check(written("", 2, vary), responses(0, 4, true));
    }
    for vary in ["", "variances", "covariances", "variances, covariances"] {
        check(written("", 2, vary).covarying(true), responses(0, 4, true));
    }
    check(written("y3 ~~ y4; y5 ~ x1", 2, "y3 ~~ y4"), with_covariates(responses(2, 4, true)));
}

#[test]
fn grades_of_membership() {
    check(Gom::new(2, GomMethod::Ml), responses(6, 0, true));
    check(Gom::new(4, GomMethod::Ml), responses(5, 0, false));
    check(Gom::new(3, GomMethod::Ml).variances(Variances::Varying), responses(2, 3, true));
}

const CROSS_LOADED: &str = "f =~ y1:y4; g =~ y4:y7";

#[test]
fn factor_mixtures() {
    let blocks = ["factor-cov", "residuals", "intercepts", "loadings"];
    for kinds in 0..16 {
        let vary: Vec<_> = (0..4).filter(|bit| kinds >> bit & 1 == 1).map(|bit| blocks[bit]).collect();
        check(written(CROSS_LOADED, 2, &vary.join(",")), responses(0, 7, kinds % 3 == 0));
        if !vary.contains(&"intercepts") {
            let zero_intercepts = format!("{CROSS_LOADED}; y1:y7 ~ 0");
            check(written(&zero_intercepts, 2, &vary.join(",")), responses(0, 7, kinds % 3 != 0));
        }
    }
    check(written(CROSS_LOADED, 3, ""), with_covariates(responses(0, 7, true)));
}

#[test]
fn constrained_factor_mixtures() {
    let models = [
        ("f =~ y1 + a*y2 + a*y3; g =~ NA*y4 + y5 + 2*y6 + y7; g ~~ 1*g; y1 ~~ y5", "y2 ~ 1, f =~ y3"),
        ("f =~ y1:y3; g =~ y4:y7; g ~ f + x1; y2 ~ x2", "regressions"),
        ("f =~ y1:y3; g =~ y4:y5; h =~ y6:y7; top =~ f + g + h", "residuals"),
        ("f =~ y1:y7; f ~~ 0*f", ""),
        ("class: 1\n f =~ y1:y7\n class: 2\n f =~ y1:y3\n g =~ y4:y7", "intercepts, residuals"),
    ];
    for (structure, vary) in models {
        for gaps in [false, true] {
            check(written(structure, 2, vary), with_covariates(responses(0, 7, gaps)));
        }
    }
    check(Growth::new(&["y1", "y2", "y3", "y4", "y5"]).degree(2).mixture(2).unwrap(), responses(0, 5, true));
}

#[test]
fn known_groups() {
    let levels = [Invariance::Configural, Invariance::Metric, Invariance::Strong, Invariance::Strict];
    for level in levels {
        for classes in [1, 2] {
            let gaps = level < Invariance::Strong;
            check(Fmm::new(Structure::blocks(2, 3), classes).invariance(level), in_groups(responses(0, 6, gaps)));
        }
    }
    let partial = "y3 ~ 1, f1 =~ y2".parse().unwrap();
    check(Fmm::new(Structure::blocks(2, 3), 2).partial(partial), in_groups(responses(0, 6, true)));
    check(Lca::new(2).partial("y2, y5 ~ 1".parse().unwrap()), in_groups(with_covariates(responses(4, 2, true))));
    let own = "group: 1\n f =~ y1:y6\n group: 2\n f =~ y1:y3\n g =~ y4:y6";
    check(written(own, 1, "").invariance(Invariance::Configural), in_groups(responses(0, 6, false)));
}

/// Six ordinal items, and perhaps a count and a continuous item.
fn rated(with_others: bool) -> (Responses, ItemKinds) {
    let mut rows = responses(6, if with_others { 2 } else { 0 }, true);
    rows.values = rows.values.map(|_, item, value| if item == 0 { value.abs().round() } else { value });
    let kinds = ItemKinds::ordinal((1..=6).map(|item| format!("y{item}")));
    (rows, if with_others { kinds.counts(["y7"]) } else { kinds })
}

/// The fit reports the true log-likelihood, but the climb sees propagation's where there are several factors.
fn check_integrated(spec: Mixture, responses: Responses) {
    let has_one_factor = spec.structure.factor_names().unwrap().len() == 1;
    check_within(spec, responses, if has_one_factor { 0.02 } else { 1.0 }, 0.01);
}

#[test]
fn ordinal_families() {
    let (rows, kinds) = rated(false);
    let models =
        [ItemModel::Graded, ItemModel::Gpcm, ItemModel::Pcm, ItemModel::Rsm].map(|own| kinds.clone().model(own));
    for kinds in models.into_iter().chain([kinds.clone().link(Link::Probit)]) {
        check(written("", 2, "").kinds(kinds.clone()), rows.clone());
        for (structure, vary) in [("f =~ y1:y6", "thresholds, factor-cov"), ("f =~ y1:y3; g =~ y4:y6", "factor-cov")] {
            check_integrated(written(structure, 2, vary).kinds(kinds.clone()), rows.clone());
        }
    }
}

#[test]
fn constrained_ordinal_models() {
    let (rows, kinds) = rated(false);
    let models = [
        ("f =~ y1:y4; g =~ y3:y6", "y2 ~ 1"),
        ("f =~ NA*y1 + y2 + y3; g =~ y4 + a*y5 + a*y6; f ~~ 1*f; g ~~ 2*g; y1 | 0*t1", "y3 | t2"),
        ("f =~ y1:y3; g =~ y4:y6; g ~ f + x1; y2 ~ x2", "regressions"),
        ("f =~ y1:y2; g =~ y3:y4; h =~ y5:y6; top =~ f + g + h", ""),
        ("f =~ y1:y6; f ~~ 0*f", ""),
    ];
    for (structure, vary) in models {
        check_integrated(written(structure, 2, vary).kinds(kinds.clone()), with_covariates(rows.clone()));
    }
    check_integrated(Fmm::new(Structure::blocks(2, 3), 2).kinds(kinds), in_groups(rows));
}

#[test]
fn items_of_every_kind_together() {
    let (rows, mut kinds) = rated(true);
    kinds.ordinal.remove(0);
    check(written("", 2, "variances").kinds(kinds.clone()), rows.clone());
    for structure in ["f =~ y2:y8", "f =~ y2:y4 + y7; g =~ y8 + y5:y6; f ~ x1"] {
        check_integrated(written(structure, 2, "").kinds(kinds.clone()), with_covariates(rows.clone()));
    }
}
