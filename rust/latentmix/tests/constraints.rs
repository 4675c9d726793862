//! Constrained models, groups with classes, and the tests of what to free.

mod common;

use common::*;
use latentmix::*;

const TWO_FACTORS: &str = "f1 =~ y1:y3; f2 =~ y4:y6";

fn written(structure: &str, classes: usize) -> Mixture {
    Mixture::new(classes).structure(structure.parse().unwrap())
}

fn with_gaps(mut responses: Responses) -> Responses {
    for row in (0..responses.rows()).step_by(4) {
        responses.values[(row, row % 6)] = f64::NAN;
    }
    responses
}

/// Every other row is in a second group, whose third item is higher by `shift`.
fn two_groups(mut responses: Responses, shift: f64) -> Data {
    let groups: Vec<u8> = (0..responses.rows()).map(|row| (row % 2) as u8).collect();
    for row in (1..responses.rows()).step_by(2) {
        responses.values[(row, 2)] += shift;
    }
    Data::new(Responses { groups: Some(groups), ..responses }).unwrap()
}

#[test]
fn equivalent_ways_to_write_a_model_have_one_optimum() {
    // The first is fitted in factor space, and the others by scoring on the implied moments.
    let equivalents = [
        TWO_FACTORS,
        "f1 =~ y1:y3; f2 =~ y4:y6; y1 ~~ 0.0*y4; f2 ~ f1",
        "f1 =~ NA*y1 + y2 + y3; f2 =~ NA*y4 + y5 + y6; f1 ~~ 1*f1; f2 ~~ 1*f2",
        "f1 =~ y1 + -2*y2 + y3; f1 =~ NA*y1; f2 =~ y4:y6",
    ];
    for (proportions, gaps) in [(&[1.0][..], false), (&[1.0], true), (&[0.6, 0.4], false), (&[0.6, 0.4], true)] {
        let responses = draw(&fmm(proportions), 600);
        let data = Data::new(if gaps { with_gaps(responses) } else { responses }).unwrap();
        let fits = equivalents.map(|structure| written(structure, proportions.len()).fit(&data, &starts(4)).unwrap());
        for (fit, structure) in fits.iter().zip(equivalents) {
            assert_eq!(fit.n_parameters, fits[0].n_parameters, "{structure}");
            assert!((fit.loglik - fits[0].loglik).abs() < 1e-4, "{structure}: {} {}", fit.loglik, fits[0].loglik);
        }
    }
}

#[test]
fn fixed_values_and_labels_hold_in_the_users_units() {
    let mut responses = draw(&fmm(&[0.6, 0.4]), 500);
    responses.values = Matrix::from_fn(500, 6, |row, item| responses.values[(row, item)] * 10f64.powi(item as i32 - 2));
    let model = written("f1 =~ y1 + 8*y2 + y3; f2 =~ y4:y6; y2 ~~ v*y2; y3 ~~ v*y3; y5 ~ 400*1", 2);
    let parameters = model.fit(&Data::new(responses).unwrap(), &starts(4)).unwrap().parameters;
    for class in 0..2 {
        let value = |block: Block, item| parameters.value(block.in_class(class).of_item(item)).unwrap();
        assert_eq!(parameters.value(Block::Loadings.in_class(class).of_item(1).of_factor(0)), Some(8.0));
        assert_eq!(value(Block::ResidualVariances, 1), value(Block::ResidualVariances, 2));
        assert_eq!(value(Block::Intercepts, 4), 400.0);
    }
}

#[test]
fn groups_that_share_nothing_are_separate_fits() {
    let responses = draw(&fmm(&[0.6, 0.4]), 800);
    let model = written(TWO_FACTORS, 2).invariance(Invariance::Configural);
    let apart = [0, 1].map(|group| {
        let values = Matrix::from_fn(400, 6, |row, item| responses.values[(2 * row + group, item)]);
        model.fit(&Data::new(Responses::continuous(values)).unwrap(), &starts(6)).unwrap()
    });
    let together = model.fit(&two_groups(responses, 0.0), &starts(6)).unwrap();
    assert_eq!(together.n_parameters, apart[0].n_parameters + apart[1].n_parameters);
    assert!((together.loglik - apart[0].loglik - apart[1].loglik).abs() < 1e-4);
}

#[test]
fn a_modification_index_finds_an_unequal_intercept_and_foretells_its_gain() {
    for proportions in [&[1.0][..], &[0.6, 0.4]] {
        let data = two_groups(draw(&fmm(proportions), 4000), 0.15);
        let strong = written(TWO_FACTORS, proportions.len());
        let fit = strong.fit(&data, &starts(4)).unwrap();
        let largest = &modification_indices(&fit.parameters, &data, &Search::default()).unwrap()[0];
        assert_eq!((largest.statement.as_str(), largest.constraint), ("y3 ~ 1", Constraint::EqualInGroups));

        let freed = strong.partial(largest.statement.parse().unwrap()).fit(&data, &starts(4)).unwrap();
        let test = NestedTest::new(fit.likelihood(), freed.likelihood());
        assert_eq!(test.df, largest.df);
        assert!((largest.chisq / test.chisq - 1.0).abs() < 0.1, "{} foretold {}", largest.chisq, test.chisq);
        assert!((largest.expected_change.unwrap() - 0.15).abs() < 0.06);
    }
}

#[test]
fn a_constrained_model_is_recovered_from_its_own_sample() {
    let model = written("f1 =~ y1:y3; f2 =~ y4:y6; f2 ~ f1; y1 ~~ y4", 2).vary("y2 ~ 1".parse().unwrap());
    let truth = model.fit(&data(&fmm(&[0.7, 0.3]), 1000), &starts(4)).unwrap().parameters;
    assert!(distance(&model.fit(&data(&truth, 100_000), &starts(2)).unwrap().parameters, &truth) < 0.06);
}

#[test]
fn an_unidentified_model_is_refused_with_its_parameters() {
    let data = data(&fmm(&[1.0]), 200);
    let refusal = written("f1 =~ NA*y1 + y2 + y3; f2 =~ y4:y6", 1).fit(&data, &starts(1)).unwrap_err().to_string();
    assert!(refusal.contains("not identified") && refusal.contains("f1 ~~ f1"), "{refusal}");
    assert!(!refusal.contains("y5"), "{refusal}");
}
