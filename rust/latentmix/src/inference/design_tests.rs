//! The design's covariances against plain formulas.

use rand::RngExt;

use crate::models::scores::{row_scores, score_covariance, score_products};
use crate::numeric::random::{Purpose, normal, stream};
use crate::{Control, Data, MISSING, Matrix, Mixture, NO_UNIT, Responses, Search, Spec, Weights};

const PEOPLE: usize = 900;

/// Three items that share a class and a school's level, in unsorted schools of three strata and a fourth with one school.
/// School 5 gives no answers.
fn sample() -> Responses {
    let stream = &mut stream(1, Purpose::Bootstrap, 0);
    let levels: Vec<f64> = (0..61).map(|_| normal(stream)).collect();
    let schools: Vec<u32> = (0..PEOPLE).map(|_| stream.random_range(0..61)).collect();
    let classes: Vec<f64> = (0..PEOPLE).map(|_| f64::from(stream.random::<bool>())).collect();
    let values = Matrix::from_fn(PEOPLE, 3, |row, _| match schools[row] {
        5 => f64::NAN,
        school => 3.0 * classes[row] + levels[school as usize] + normal(stream),
    });
    Responses {
        weights: Weights::Sampling((0..PEOPLE).map(|row| 0.5 + classes[row] + stream.random::<f64>()).collect()),
        strata: Some(schools.iter().map(|school| school / 20).collect()),
        clusters: Some(schools.iter().map(|school| school % 20).collect()),
        ..Responses::continuous(values)
    }
}

/// Input rows × items: the answers less their weighted means, and zeros for rows that are left out.
fn deviations(data: &Data) -> Matrix {
    let values = &data.responses().values;
    let mean = |item| data.counted_rows().map(|(row, weight)| weight * values[(row, item)]).sum::<f64>() / data.n();
    let means: Vec<f64> = (0..values.columns()).map(mean).collect();
    values.map(|_, item, value| if value.is_nan() { 0.0 } else { value - means[item] })
}

fn covariance(data: &Data, vectors: &Matrix) -> Matrix {
    data.design().covariance_of_totals(vectors.columns(), |row| vectors.row(row).to_vec())
}

/// The textbook's formula for the schools of [`sample`].
fn plain_covariance(data: &Data, vectors: &Matrix) -> Matrix {
    let (strata, clusters) = (data.responses().strata.as_ref().unwrap(), data.responses().clusters.as_ref().unwrap());
    let total = |stratum: u32, cluster: u32, column: usize| -> f64 {
        let own = data.counted_rows().filter(|&(row, _)| (strata[row], clusters[row]) == (stratum, cluster));
        own.map(|(row, weight)| weight * vectors[(row, column)]).sum()
    };
    let lonely = Matrix::from_fn(1, vectors.columns(), |_, column| total(3, 0, column));
    let mut sum = lonely.cross(&lonely);
    for stratum in 0..3 {
        let totals = Matrix::from_fn(20, vectors.columns(), |cluster, column| total(stratum, cluster as u32, column));
        let centred = totals.map(|_, column, value| value - totals.column(column).sum::<f64>() / 20.0);
        sum.add_scaled(20.0 / 19.0, &centred.cross(&centred));
    }
    sum
}

fn assert_near(found: &Matrix, expected: &Matrix, share: f64) {
    for (a, b) in crate::numeric::lower(expected.rows()) {
        let size = (expected[(a, a)] * expected[(b, b)]).sqrt();
        assert!((found[(a, b)] - expected[(a, b)]).abs() <= share * size, "{found:?} is not {expected:?}");
    }
}

#[test]
fn totals_vary_as_the_textbook_says_with_an_empty_cluster_and_a_lonely_one() {
    let data = Data::new(sample()).unwrap();
    assert_near(&covariance(&data, &deviations(&data)), &plain_covariance(&data, &deviations(&data)), 1e-12);
    assert_eq!((data.design().clusters(), data.design().strata(), data.design().df()), (Some(61), Some(4), Some(56)));
}

#[test]
fn scores_follow_their_rows_through_groups_and_several_passes() {
    let groups = Some((0..PEOPLE).map(|row| [0, 1, 1, 0, MISSING][row % 5]).collect());
    let data = Data::new(Responses { groups, ..sample() }).unwrap();
    let (spec, control) = (Mixture::new(2), Control::default());
    let fit = spec.fit(&data, &Search { starts: Some(2), ..Search::default() }).unwrap();
    let surface = spec.surface(&data, &fit.parameters).unwrap();
    let free = surface.free();
    let rows = row_scores((&surface, &free), &Matrix::identity(free.len()), &data, &control).unwrap();
    let weighted = rows.map(|row, _, score| score * data.responses().weight(row));
    let unit = data.n() / data.counted_rows().map(|(row, _)| data.responses().weight(row)).sum::<f64>();
    let products = weighted.cross(&weighted).map(|_, _, product| product * unit * unit);
    assert_near(&products, &score_products(&[(&surface, &free)], &data, &control).unwrap(), 1e-10);
    let found = score_covariance(&[(&surface, &free)], &data, &control).unwrap();
    assert_near(&found, &plain_covariance(&data, &rows), 1e-10);
}

#[test]
fn frequencies_equal_repeated_rows_with_clusters_and_with_strata_alone() {
    let repeated: Vec<usize> = (0..PEOPLE).flat_map(|row| std::iter::repeat_n(row, row % 3)).collect();
    let repeat = |labels: &Option<Vec<u32>>| labels.as_ref().map(|labels| crate::numeric::pick(labels, &repeated));
    for clusters in [sample().clusters, None] {
        let weights = Weights::Frequency((0..PEOPLE).map(|row| (row % 3) as f64).collect());
        let counted = Responses { weights, clusters, ..sample() };
        let (clusters, strata) = (repeat(&counted.clusters), repeat(&counted.strata));
        let written_out = Responses { weights: Weights::Equal, clusters, strata, ..counted.pick(&repeated) };
        let [counted, written_out] = [counted, written_out].map(|responses| Data::new(responses).unwrap());
        let expected = covariance(&written_out, &deviations(&written_out));
        assert_near(&covariance(&counted, &deviations(&counted)), &expected, 1e-10);
        assert!((counted.design_effect() - written_out.design_effect()).abs() < 1e-10);
    }
}

#[test]
fn resampled_totals_have_the_covariance_of_the_design() {
    for clusters in [sample().clusters, None] {
        let data = Data::new(Responses { clusters, ..sample() }).unwrap();
        let (vectors, draws) = (deviations(&data), 3000);
        let first = data.counted_rows().next().unwrap().0;
        let mean = |item: usize| data.responses().values[(first, item)] - vectors[(first, item)];
        let totals = |draw: usize| -> Vec<f64> {
            let drawn = data.design().resample(&mut stream(2, Purpose::Bootstrap, draw));
            let total =
                |item| (0..drawn.rows()).map(|row| drawn.weight(row) * (drawn.values[(row, item)] - mean(item))).sum();
            (0..3).map(total).collect()
        };
        let totals = Matrix::try_from((0..draws).map(totals).collect::<Vec<_>>()).unwrap();
        assert_near(&totals.cross(&totals).map(|_, _, sum| sum / draws as f64), &covariance(&data, &vectors), 0.1);
    }
}

#[test]
fn copies_of_a_person_count_as_one_person() {
    let answers = Responses { weights: Weights::Equal, ..sample() };
    let rows: Vec<usize> = (0..4 * PEOPLE).map(|row| row / 4).collect();
    let clusters = Some(rows.iter().map(|&row| row as u32).collect());
    let data = Data::new(Responses { clusters, ..answers.pick(&rows) }).unwrap();
    assert!((data.design_effect() - 4.0 * 900.0 / 899.0).abs() < 1e-9);
}

#[test]
fn designs_that_allow_no_errors_are_refused() {
    let refusal = |responses: Responses| {
        Data::new(responses).and_then(|data| Mixture::new(1).check(&data, &Search::default())).unwrap_err().to_string()
    };
    assert!(refusal(Responses { clusters: Some(vec![7; PEOPLE]), ..sample() }).contains("two clusters within any"));
    assert!(refusal(Responses { clusters: Some(vec![NO_UNIT; PEOPLE]), ..sample() }).contains("has no cluster"));
    assert!(refusal(Responses { strata: Some(vec![0; 3]), ..sample() }).contains("one stratum per row"));
    let groups = sample().strata.map(|strata| strata.iter().map(|&stratum| u8::from(stratum == 3)).collect());
    assert!(refusal(Responses { groups, ..sample() }).contains("lies in a single cluster"));
}
