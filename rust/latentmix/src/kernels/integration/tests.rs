//! Every way through the integral gives the same answer.

use rand::RngExt;

use super::*;
use crate::numeric::random::{Purpose, stream};
use crate::{ItemFamily, MISSING, Matrix, Responses, Shape};

const ITEMS: usize = 30;

/// Runs a check on one class of graded items on three correlated factors, ten on each.
fn with_pass(method: Method, check: impl Fn(Pass)) {
    let stream = &mut stream(3, Purpose::Sample, 0);
    let mut row = |_| {
        let level = stream.random_range(0..3);
        let mut answer = |_| if stream.random_bool(0.1) { MISSING } else { level + stream.random_range(0..2) };
        (0..ITEMS).map(&mut answer).collect::<Vec<u8>>()
    };
    let data = Data::new(Responses::categorical(&(0..100).map(&mut row).collect::<Vec<_>>()).unwrap()).unwrap();
    let shape = Shape {
        categories: vec![4; ITEMS],
        families: vec![ItemFamily::GradedLogit; ITEMS],
        factors: ["a", "b", "c"].map(String::from).to_vec(),
        ..Shape::default()
    };
    let directions = [[1.0, 0.0, 0.0], [0.6, 0.8, 0.0], [0.48, 0.36, 0.8]];
    let form = ReducedForm {
        terms: Matrix::zeros(ITEMS, 1),
        loadings: Matrix::from_fn(ITEMS, 3, |item, a| (0.6 + 0.02 * item as f64) * directions[item / 10][a]),
        thresholds: Matrix::from_fn(ITEMS, 3, |item, below| 1.5 * below as f64 - 1.0 - 0.03 * item as f64),
        variances: vec![0.0; ITEMS],
        probabilities: Vec::new(),
    };
    check(Pass {
        data: &data,
        layout: &ItemLayout::new(&shape, 1, &data),
        membership: &vec![1.0].into(),
        forms: &[form],
        dependences: &[Dependence {
            flat: Vec::new(),
            directed: (0..3).map(|own| (10 * own..10 * own + 10).collect()).collect(),
        }],
        log_linear: None,
        integration: Integration { method, fineness: Fineness::for_rows(100.0).finer(), tolerance: 1e-6 },
    });
}

#[test]
fn tables_give_what_plain_evaluation_does() {
    with_pass(Method::Grid, |pass| {
        let totals = pass.stats(0..pass.data.tiles(), Detail::Totals);
        let rows = pass.data.by_pattern(totals.len(), |tiles| pass.stats(tiles, Detail::Rows));
        for (stat, total) in totals.iter().enumerate() {
            let summed: f64 = rows.column(stat).enumerate().map(|(pattern, own)| pass.data.weight(pattern) * own).sum();
            assert!((total - summed).abs() < 1e-8, "statistic {stat}: {total} against {summed}");
        }
    });
}

#[test]
fn each_correction_brings_propagation_to_the_grid() {
    with_pass(Method::Propagation, |pass| {
        let exact = Pass { integration: Integration { method: Method::Grid, ..pass.integration }, ..pass }.loglik();
        let gap = exact - pass.loglik();
        let one_by_one = [Dependence { flat: Vec::new(), directed: (0..ITEMS).map(|item| vec![item]).collect() }];
        let by_item = Pass { dependences: &one_by_one, ..pass };
        assert!(gap.abs() < 0.01 && (exact - by_item.loglik()).abs() > 0.01, "only single items leave much to correct");
        for (pass, rule) in [(pass, Rule::Random(64)), (by_item, Rule::Random(256)), (by_item, Rule::Hermite(10))] {
            let [correction, variance] = pass.correction(rule);
            let error = pass.loglik() + correction - exact;
            assert!(
                error.abs() < 1e-3 + 4.0 * variance.sqrt() && variance < 1e-5,
                "{rule:?} is off by {error} ({variance})"
            );
        }
    });
}
