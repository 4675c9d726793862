//! The test holds at any consistent estimates, and so at the true values.

use rand::RngExt;

use super::moments::Moments;
use super::{covariance, limited_information_test};
use crate::models::truths::{ITEM_MODELS, ordinal};
use crate::numeric::random::{Purpose, stream};
use crate::parameters::tests::{assert_refused, model};
use crate::{Control, Data, MISSING, Matrix, MixtureParameters, Parameters, Responses, Rows, Weights};

fn draw(truth: &MixtureParameters, rows: usize, seed: u64) -> Responses {
    truth.sample(Rows::Random(rows), seed).unwrap().responses
}

#[test]
fn the_moments_covary_as_they_do_in_a_large_sample() {
    const ROWS: usize = 100_000;
    let truth = ordinal(model("f =~ y1:y2; g =~ y2:y3; h =~ y4", 2), ITEM_MODELS[2], &[2, 3, 4, 3], 1);
    let (moments, responses) = (Moments::new(&[2, 3, 4, 3]), draw(&truth, ROWS, 1));
    let expected = moments.expected(&truth);
    let of_row = |row: usize| {
        let code = |item: usize| usize::from(responses.codes(row)[item]);
        moments.list(|item, category| f64::from(code(item) == category), |a, b| (code(a) * code(b)) as f64)
    };
    let values = Matrix::try_from((0..ROWS).map(of_row).collect::<Vec<_>>()).unwrap();
    let deviations = values.map(|_, moment, value| value - expected[(0, moment)]);
    let implied = covariance::of_group(&truth, 0, &moments, expected.row(0), &Control::default()).unwrap();
    let errors = deviations
        .cross(&deviations)
        .map(|a, b, sum| (sum / ROWS as f64 - implied[(a, b)]) / (implied[(a, a)] * implied[(b, b)]).sqrt());
    assert!(errors.values().iter().all(|error| error.abs() < 0.025), "{errors:?}");
}

#[test]
fn the_degrees_of_freedom_are_the_moments_less_the_parameters() {
    for item_model in ITEM_MODELS {
        let truth = ordinal(model("f =~ y1:y5", 1), item_model, &[4; 5], 2);
        let test =
            limited_information_test(&truth, &Data::new(draw(&truth, 500, 1)).unwrap(), &Control::default()).unwrap();
        assert_eq!(test.df, 2 * (15 + 10) - truth.slots().n_parameters());
        assert!(test.rmsea_lower <= test.rmsea && test.rmsea <= test.rmsea_upper && !test.is_m2);
    }
}

#[test]
fn the_statistic_has_the_mean_of_its_distribution_with_groups_classes_and_gaps() {
    const SAMPLES: usize = 60;
    let truth = ordinal(model("", 2), ITEM_MODELS[0], &[3; 6], 2);
    let excess = |seed: usize| {
        let (mut responses, stream) = (draw(&truth, 1500, seed as u64), &mut stream(9, Purpose::Sample, seed));
        responses.codes.iter_mut().filter(|_| stream.random_bool(0.3)).for_each(|code| *code = MISSING);
        let test = limited_information_test(&truth, &Data::new(responses).unwrap(), &Control::default()).unwrap();
        (test.chisq - test.df as f64) / (2.0 * test.df as f64).sqrt()
    };
    let z = (0..SAMPLES).map(excess).sum::<f64>() / (SAMPLES as f64).sqrt();
    assert!(z.abs() < 4.0, "{z}");
}

#[test]
fn a_second_factor_is_noticed_and_what_has_no_test_is_refused() {
    let truth = |text, items| ordinal(model(text, 1), ITEM_MODELS[1], &vec![2; items], 1);
    let test = |own: &MixtureParameters, responses| {
        limited_information_test(own, &Data::new(responses).unwrap(), &Control::default())
    };
    let (one_factor, responses) = (truth("f =~ y1:y6", 6), draw(&truth("f =~ y1:y3; g =~ y4:y6", 6), 5000, 1));
    assert!(test(&one_factor, responses.clone()).is_ok_and(|found| found.p < 1e-6 && found.is_m2));

    let weights = Weights::Sampling((0..5000).map(|row| f64::from(1 + row % 3)).collect());
    assert_refused(test(&one_factor, Responses { weights, ..responses }), "sampling weights");
    let saturated = truth("f =~ y1:y3", 3);
    assert_refused(test(&saturated, draw(&saturated, 100, 1)), "no degrees of freedom");
}
