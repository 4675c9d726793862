//! Grade-of-membership models against brute force.

mod common;

use common::*;
use latentmix::*;
use statrs::function::gamma::ln_gamma;

/// Each assignment of `answers` answers to `profiles` profiles.
fn assignments(profiles: usize, answers: usize) -> impl Iterator<Item = Vec<usize>> {
    (0..profiles.pow(answers as u32))
        .map(move |index| (0..answers).map(|answer| index / profiles.pow(answer as u32) % profiles).collect())
}

/// The probability of one person's assignment, by Pólya's urn.
fn urn(alpha: &[f64], sources: &[usize]) -> f64 {
    let before = |index: usize| sources[..index].iter().filter(|&&other| other == sources[index]).count() as f64;
    (0..sources.len())
        .map(|index| (alpha[sources[index]] + before(index)) / (alpha.iter().sum::<f64>() + index as f64))
        .product()
}

#[test]
fn exact_probabilities_sum_to_one_and_match_brute_force() {
    for alpha in [vec![0.2, 0.05], vec![1e-4, 2.0, 0.3], vec![40.0, 0.5, 7.0, 1.0]] {
        let (truth, data) = (gom(&alpha, 5), all_patterns(5));
        let prediction = truth.predict(&data).unwrap();
        assert!((prediction.loglik.iter().map(|ln| ln.exp()).sum::<f64>() - 1.0).abs() < 1e-10);
        for (row, codes) in data.responses().codes.chunks(5).enumerate() {
            let (mut total, mut grade) = (0.0, 0.0);
            for sources in assignments(alpha.len(), 5) {
                let answers = (0..5).map(|item| {
                    truth.items.categorical.probabilities[(sources[item], 2 * item + usize::from(codes[item]))]
                });
                let joint = urn(&alpha, &sources) * answers.product::<f64>();
                total += joint;
                grade += joint * (alpha[0] + sources.iter().filter(|&&source| source == 0).count() as f64)
                    / (truth.alpha0() + 5.0);
            }
            assert!((prediction.loglik[row] - total.ln()).abs() < 1e-9);
            assert!((prediction.posterior[(row, 0)] - grade / total).abs() < 1e-9);
        }
    }
}

#[test]
fn an_inexact_integral_is_within_its_stated_error() {
    // Profiles that copy each other make a large model whose exact likelihood is a small one's.
    let small = gom(&[0.6, 0.4], 20);
    let data = data(&small, 1500);
    let exact: f64 = small.marginal_loglik(&data).unwrap().iter().sum();
    for copies in [3, 5] {
        let large = small.reordered(&[0, 1].repeat(copies));
        let still = Search { max_iterations: 1, ..starts(1) };
        let fit = Gom::new(2 * copies, GomMethod::Variational).fit_from(&data, &still, &[large]).unwrap();
        let error = fit.loglik_error.unwrap();
        assert!(
            (fit.loglik - exact).abs() < 3.0 * error && error < 3.0,
            "{} against {exact}, error {error}",
            fit.loglik
        );
    }
}

#[test]
fn a_long_test_has_the_exact_likelihood_under_a_cheaper_rule() {
    // The exact value by a recursion over how many answers each profile has given.
    let (truth, items) = (gom(&[0.5, 0.3, 0.2], 60), 60);
    let data = data(&truth, 40);
    let exact = |codes: &[u8]| {
        let mut states = Matrix::from_fn(items + 1, items + 1, |a, b| f64::from(a + b == 0));
        for (item, &code) in codes.iter().enumerate() {
            let step = |profile: usize, before: usize| {
                let answer = truth.items.categorical.probabilities[(profile, 2 * item + usize::from(code))];
                answer * (truth.alpha[profile] + before as f64) / (truth.alpha0() + item as f64)
            };
            states = Matrix::from_fn(items + 1, items + 1, |a, b| {
                let first = if a > 0 { states[(a - 1, b)] * step(0, a - 1) } else { 0.0 };
                let second = if b > 0 { states[(a, b - 1)] * step(1, b - 1) } else { 0.0 };
                first + second + states[(a, b)] * step(2, item.saturating_sub(a + b))
            });
        }
        states.values().iter().sum::<f64>().ln()
    };
    let exact: f64 = data.responses().codes.chunks(items).map(exact).sum();
    let still = Search { max_iterations: 1, ..starts(1) };
    let fit = Gom::new(3, GomMethod::Variational).fit_from(&data, &still, &[truth]).unwrap();
    assert!(fit.loglik_error.is_some_and(|error| error < 1e-3), "the full grid was used");
    assert!((fit.loglik - exact).abs() < 1e-6, "{} against {exact}", fit.loglik);
}

#[test]
fn the_elbo_is_a_lower_bound_and_is_tight_with_one_profile() {
    let data = data(&gom(&[0.3, 0.2], 8), 400);
    let fit = |profiles| Gom::new(profiles, GomMethod::Variational).fit(&data, &starts(3)).unwrap();
    let (one, two) = (fit(1), fit(2));
    assert!((one.elbo.unwrap() - Lca::new(1).fit(&data, &starts(1)).unwrap().loglik).abs() < 1e-6);
    assert!(one.elbo.unwrap() < two.elbo.unwrap() && two.elbo.unwrap() < two.loglik);
    let by_rows: f64 = two.parameters.predict(&data).unwrap().loglik.iter().sum();
    assert!((by_rows - two.elbo.unwrap()).abs() < 1e-3);
}

#[test]
fn maximum_likelihood_recovers_the_generator() {
    let truth = gom(&[0.3, 0.2, 0.1], 12);
    let (data, spec) = (data(&truth, 40_000), Gom::new(3, GomMethod::Ml));
    let fit = spec.fit(&data, &starts(2)).unwrap();
    assert!(distance(&fit.parameters, &truth) < 0.06);
    let Alpha0Interval { lower, upper } = alpha0_interval(&spec, &fit, &data, &starts(1)).unwrap();
    for end in [lower.unwrap(), upper.unwrap()] {
        let held = spec.clone().fix(Key::ALPHA0, end).fit(&data, &starts(2)).unwrap();
        assert!((2.0 * (fit.loglik - held.loglik) - 3.841).abs() < 0.05 && (end - 0.6).abs() < 0.15);
    }
}

#[test]
fn latent_classes_are_the_limit_as_alpha0_vanishes() {
    let data = all_patterns(6);
    let (classes, blended) =
        (lca(&[0.7, 0.3], 6).predict(&data).unwrap(), gom(&[7e-8, 3e-8], 6).predict(&data).unwrap());
    assert!(classes.loglik.iter().zip(blended.loglik).all(|(a, b)| (a - b).abs() < 1e-4));
}

#[test]
fn continuous_items_are_recovered() {
    let means = Matrix::from_fn(2, 6, |profile, item| 10.0 * item as f64 + 3.0 * profile as f64);
    let items = Gaussian { spread: Spread::Variances(Matrix::filled(2, 6, 1.0)), means }.into();
    let truth = GomParameters { alpha: vec![0.6, 0.3], items, method: GomMethod::Ml };
    let data = data(&truth, 8000);
    let fit = |method| Gom::new(2, method).fit(&data, &starts(2)).unwrap();
    let (exact, variational) = (fit(GomMethod::Ml), fit(GomMethod::Variational));
    assert!(distance(&exact.parameters, &truth) < 0.08);
    assert!(variational.elbo.unwrap() < variational.loglik && variational.loglik < exact.loglik);
}

#[test]
fn the_sampler_agrees_with_the_enumerated_posterior() {
    let rows = [[1, 1, 1], [1, 1, 1], [0, 0, 0], [0, 0, 1]];
    // Each assignment's marginal likelihood of the answers, and the mean of one label-free function of λ.
    let states: Vec<(Vec<usize>, f64, f64)> = (assignments(2, 12).map(|sources| {
        let count = |profile, item: usize, code| {
            (0..4).filter(|&row| sources[3 * row + item] == profile && rows[row][item] == code).count() as f64
        };
        let beta = |profile, item| {
            ln_gamma(1.0 + count(profile, item, 0)) + ln_gamma(1.0 + count(profile, item, 1))
                - ln_gamma(2.0 + count(profile, item, 0) + count(profile, item, 1))
        };
        let mean =
            |profile, item| (1.0 + count(profile, item, 1)) / (2.0 + count(profile, item, 0) + count(profile, item, 1));
        let likelihood = (0..6).map(|cell| beta(cell / 3, cell % 3)).sum::<f64>().exp();
        let agreement = (mean(0, 0) - mean(1, 0)) * (mean(0, 1) - mean(1, 1));
        (sources, likelihood, agreement)
    }))
    .collect();
    // The prior by its quantiles.
    let mut exact = [0.0; 4];
    for (u, share) in
        (0..60).flat_map(|u| (0..12).map(move |share| ((f64::from(u) + 0.5) / 60.0, (f64::from(share) + 0.5) / 12.0)))
    {
        let alpha0 = -(1.0 - u).ln();
        let person: Vec<f64> =
            assignments(2, 3).map(|sources| urn(&[alpha0 * share, alpha0 * (1.0 - share)], &sources)).collect();
        for (index, (_, likelihood, agreement)) in states.iter().enumerate() {
            let weight = likelihood * (0..4).map(|row| person[index >> (3 * row) & 7]).product::<f64>();
            exact
                .iter_mut()
                .zip([1.0, (-alpha0).exp(), share * (1.0 - share), *agreement])
                .for_each(|(sum, value)| *sum += weight * value);
        }
    }

    let data = Data::new(Responses::categorical(&rows).unwrap()).unwrap();
    let draws = Gibbs { chains: 4, sweeps: 60_000, draws: 10_000 }
        .run(&gom(&[0.5, 0.5], 3), &data, &Search::default())
        .unwrap()
        .draws;
    let of_draw = |draw: &GomParameters| {
        let gap = |item: usize| {
            draw.items.categorical.probabilities[(0, 2 * item + 1)]
                - draw.items.categorical.probabilities[(1, 2 * item + 1)]
        };
        [(-draw.alpha0()).exp(), draw.class_proportions().iter().product(), gap(0) * gap(1)]
    };
    for (index, slack) in [0.008, 0.002, 0.004].into_iter().enumerate() {
        let (sampled, exact) = (
            draws.iter().map(|draw| of_draw(draw)[index]).sum::<f64>() / draws.len() as f64,
            exact[index + 1] / exact[0],
        );
        assert!((sampled - exact).abs() < slack, "function {index}: {sampled} against {exact}");
    }
}
