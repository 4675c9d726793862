//! Latent class and factor models, through the public interface.

mod common;

use common::*;
use latentmix::*;

#[test]
fn large_samples_recover_the_generator() {
    let truth = lca(&[0.5, 0.3, 0.2], 9);
    assert!(distance(&Lca::new(3).fit(&data(&truth, 50_000), &starts(3)).unwrap().parameters, &truth) < 0.02);
    let truth = fmm(&[0.7, 0.3]);
    let fit = Fmm::new(Structure::blocks(2, 3), 2).fit(&data(&truth, 50_000), &starts(2)).unwrap();
    assert!(distance(&fit.parameters, &truth) < 0.05);
}

#[test]
fn the_likelihood_matches_plain_code() {
    let truth = lca(&[0.3, 0.2, 0.2, 0.1, 0.1, 0.1], 13);
    let mut responses = draw(&truth, 300);
    responses.codes.iter_mut().step_by(11).for_each(|code| *code = MISSING);
    let fit = Lca::new(6).fit(&Data::new(responses.clone()).unwrap(), &starts(1)).unwrap();
    let value = |key: Key| fit.parameters.value(key).unwrap();
    let row = |codes: &[u8]| {
        let answered = || codes.iter().enumerate().filter(|(_, code)| **code != MISSING);
        let class = |class: usize| {
            answered()
                .map(|(item, &code)| value(Block::ItemProbabilities.in_class(class).of_item(item).with(code.into())))
                .product::<f64>()
        };
        fit.parameters
            .class_proportions()
            .iter()
            .enumerate()
            .map(|(index, share)| share * class(index))
            .sum::<f64>()
            .ln()
    };
    assert!((responses.codes.chunks(13).map(row).sum::<f64>() - fit.loglik).abs() < 1e-8);
}

#[test]
fn a_factor_mixture_has_the_likelihood_of_its_implied_normals() {
    // Enough items for the library's factorisations, and rows that lack from none to most of them.
    let (narrow, items) = (fmm(&[0.6, 0.4]), 42);
    let wide = |matrix: &Matrix| Matrix::from_fn(matrix.rows(), items, |class, item| matrix[(class, item % 6)]);
    let repeated = FmmParameters {
        loadings: vec![Matrix::from_fn(items, 2, |item, factor| narrow.loadings[0][(item % 6, factor)]); 2],
        intercepts: wide(&narrow.intercepts),
        residual_variances: wide(&narrow.residual_variances),
        ..narrow.clone()
    };
    for truth in [narrow, repeated] {
        let values = draw(&truth, 100).values;
        let data = Data::new(Responses::continuous(Matrix::from_fn(100, values.columns(), |row, item| {
            if (row + item) % 5 < row % 5 { f64::NAN } else { values[(row, item)] }
        })))
        .unwrap();
        let [factored, full] =
            [truth.predict(&data), truth.as_profiles().predict(&data)].map(|prediction| prediction.unwrap().loglik);
        assert!(factored.iter().zip(full).all(|(a, b)| (a - b).abs() < 1e-10));
    }
}

#[test]
fn rows_keep_their_order_though_missing_answers_regroup_them() {
    let (truth, mut values) = (fmm(&[0.6, 0.4]), draw(&fmm(&[0.6, 0.4]), 40).values);
    (0..40).step_by(3).for_each(|row| values.row_mut(row)[..row % 5].fill(f64::NAN));
    let loglik = |values: Matrix| truth.predict(&Data::new(Responses::continuous(values)).unwrap()).unwrap().loglik;
    for (row, together) in loglik(values.clone()).into_iter().enumerate() {
        assert!((together - loglik(Matrix::from_fn(1, 6, |_, item| values[(row, item)]))[0]).abs() < 1e-10);
    }
}

#[test]
fn a_start_that_first_climbs_on_a_sample_reaches_the_top_of_all_rows() {
    let (truth, rows) = (fmm(&[0.7, 0.3]), 30_000);
    let covariates = Some(Matrix::from_fn(rows, 1, |row, _| 100.0 + (row % 10) as f64));
    let data = Data::new(Responses { covariates, ..draw(&truth, rows) }).unwrap();
    let spec = Fmm::new(Structure::blocks(2, 3), 2);
    let (own, given) = (
        spec.fit(&data, &starts(1)).unwrap(),
        spec.fit_from(&data, &starts(1), &[(&truth).try_into().unwrap()]).unwrap(),
    );
    assert!((own.loglik - given.loglik).abs() < 1e-4);
}

#[test]
fn weights_equal_repeated_rows() {
    fn compare<S: Spec>(spec: S, once: Responses) {
        let copies: Vec<usize> = (0..once.rows()).flat_map(|row| vec![row; row % 3]).collect();
        let items = once.categories.len();
        let repeated = Responses {
            codes: copies.iter().flat_map(|row| once.codes[row * items..][..items].to_vec()).collect(),
            values: Matrix::from_fn(copies.len(), once.values.columns(), |row, item| once.values[(copies[row], item)]),
            ..once.clone()
        };
        let weighted =
            Responses { weights: Weights::Frequency((0..once.rows()).map(|row| (row % 3) as f64).collect()), ..once };
        let [(a, a_errors), (b, b_errors)] = [weighted, repeated].map(|responses| {
            let data = Data::new(responses).unwrap();
            let fit = spec.fit(&data, &starts(4)).unwrap();
            let errors =
                standard_errors(&spec, &fit.parameters, &data, Estimator::Robust, &Control::default()).unwrap().errors;
            (fit, errors)
        });
        assert!((a.bic() - b.bic()).abs() < 1e-5 && distance(&a.parameters, &b.parameters) < 1e-3);
        assert!((a.entropy.unwrap_or(0.0) - b.entropy.unwrap_or(0.0)).abs() < 1e-4);
        assert!((a_errors[0].unwrap().se / b_errors[0].unwrap().se - 1.0).abs() < 1e-3);
    }
    compare(Lca::new(2), draw(&lca(&[0.6, 0.4], 6), 400));
    compare(Gom::new(2, GomMethod::Ml), draw(&gom(&[0.5, 0.3], 10), 900));
    compare(Fmm::new(Structure::blocks(2, 3), 2), draw(&fmm(&[0.6, 0.4]), 400));
}

#[test]
fn a_one_class_factor_mixture_equals_cfa() {
    // A covariate that cannot matter to one class keeps the mixture's pass over the rows, where CFA uses moments.
    let responses = draw(&fmm(&[1.0]), 300);
    let by_rows = Responses { covariates: Some(Matrix::from_fn(300, 1, |row, _| row as f64)), ..responses.clone() };
    let [cfa, mixture] = [responses, by_rows]
        .map(|responses| Fmm::new(Structure::blocks(2, 3), 1).fit(&Data::new(responses).unwrap(), &starts(1)).unwrap());
    assert!((cfa.loglik - mixture.loglik).abs() < 1e-6 && distance(&cfa.parameters, &mixture.parameters) < 1e-4);
    assert_eq!((cfa.n_parameters, cfa.indices.unwrap().df), (19, 8));
}

#[test]
fn results_do_not_depend_on_the_number_of_threads() {
    // Enough distinct rows for a pass to be split, and for starts to climb on a sample first.
    let data = data(&lca(&[0.6, 0.4], 30), 25_000);
    let [one, three] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| Lca::new(3).fit(&data, &starts(3)).unwrap())
    });
    assert_eq!((one.parameters, one.starts), (three.parameters, three.starts));
}

#[test]
fn posteriors_are_right_at_five_thousand_items() {
    let sample = lca(&[0.6, 0.4], 5000).sample(Rows::Quota(40), 1).unwrap();
    let data = Data::new(Responses { categories: vec![2; 5000], ..sample.responses }).unwrap();
    let posterior = Lca::new(2).fit(&data, &starts(2)).unwrap().parameters.predict(&data).unwrap().posterior;
    assert!(sample.classes.iter().enumerate().all(|(row, &class)| posterior[(row, class)] > 0.999));
}

#[test]
fn a_failed_model_leaves_the_others_standing() {
    let fits = fit_all(&[Lca::new(2), Lca::new(30)], &data(&lca(&[0.6, 0.4], 6), 20), &starts(2));
    assert!(fits[0].is_ok() && matches!(fits[1], Err(Error::Model(_))));
}

#[test]
fn bad_input_gives_typed_errors() {
    let good = draw(&lca(&[0.6, 0.4], 4), 30);
    let bad = [
        Responses::default(),
        Responses { codes: vec![5; 120], ..good.clone() },
        Responses { codes: vec![0; 7], ..good.clone() },
        Responses { weights: Weights::Frequency(vec![-1.0; 30]), ..good.clone() },
        Responses::categorical(&[[0, 0], [0, 1]]).unwrap(),
        Responses::continuous(Matrix::filled(3, 2, f64::INFINITY)),
    ];
    assert!(bad.into_iter().all(|responses| matches!(Data::new(responses), Err(Error::Data(_)))));
    let constant = Data::new(Responses::continuous(Matrix::filled(9, 3, 0.1))).unwrap();
    assert_eq!(Lca::new(2).fit(&constant, &starts(1)).unwrap_err(), Error::Data("item 'y1' does not vary".into()));
    let unbalanced = LcaParameters { membership: vec![0.5, 0.6].into(), items: patterned(2, 3) };
    assert!(matches!(unbalanced.sample(Rows::Random(5), 0), Err(Error::Model(_))));
}

#[test]
fn cancelled_work_stops() {
    let search = Search::default();
    search.control.cancel();
    assert_eq!(Lca::new(2).fit(&data(&lca(&[0.6, 0.4], 6), 50), &search).unwrap_err(), Error::Cancelled);
}

#[test]
fn only_identified_structures_pass() {
    let passes = |structure: &str, items: usize| {
        let values = Matrix::from_fn(200, items, |row, item| ((row * (item + 2)) % 23) as f64);
        let data = Data::new(Responses::continuous(values)).unwrap();
        Fmm::new(structure.parse().unwrap(), 1).check(&data, &Search::default()).is_ok()
    };
    assert!(passes("f =~ y1:y3", 3) && passes("f =~ y1 + y2; g =~ y3 + y4", 4));
    // One item of its own is enough for a factor whose other items share theirs.
    assert!(passes("f =~ y1:y5; g =~ y6 + y2:y5", 6));
    assert!(!passes("f =~ y1 + y2", 2) && passes("f =~ 1*y1 + 1*y2", 2));
    assert!(!passes("f =~ y1:y8; g =~ y5:y8", 8) && passes("f =~ y1:y8; g =~ y5:y8; f ~~ 0*g", 8));
}

#[test]
fn a_lone_item_moves_to_its_next_best_factor() {
    let loadings = Matrix::try_from(vec![
        vec![0.1, 0.8, 0.0],
        vec![0.0, -0.7, 0.1],
        vec![0.9, 0.1, 0.3],
        vec![0.0, 0.0, 0.6],
        vec![0.1, 0.2, 0.7],
    ]);
    // It is too weak there to be the marker.
    assert_eq!(LoadingPattern::from_loadings(&loadings.unwrap()).0, [vec![0, 1], vec![3, 2, 4]]);
}
