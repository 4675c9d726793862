//! The time of one pass over the data, with its step and its share of the driver, for each kernel.
//!
//! Run with `cargo bench -p latentmix-benches --bench passes`. One start on a few thousand rows uses one thread.

use std::time::{Duration, Instant};

use criterion::{Criterion, criterion_group, criterion_main};
use latentmix::*;

fn categorical(items: usize, categories: usize) -> Responses {
    let weight = |class: usize, cell: usize| 1.0 + ((cell * 7 + cell / categories * class + class) % 3) as f64;
    let total = |class, cell: usize| {
        (0..categories).map(|category| weight(class, cell / categories * categories + category)).sum::<f64>()
    };
    let probabilities = Matrix::from_fn(3, items * categories, |class, cell| weight(class, cell) / total(class, cell));
    let items = Categorical { categories: vec![categories; items], probabilities }.into();
    GomParameters { alpha: vec![0.3; 3], items, method: GomMethod::Ml }.sample(Rows::Random(1600), 1).unwrap().responses
}

fn continuous(missing: bool) -> Responses {
    let truth = FmmParameters {
        membership: vec![0.5, 0.5].into(),
        loadings: vec![Matrix::from_fn(20, 4, |item, factor| 0.8 * f64::from(item / 5 == factor)); 2],
        intercepts: Matrix::zeros(2, 20),
        residual_variances: Matrix::filled(2, 20, 0.36),
        factors: Gaussian {
            means: Matrix::from_fn(2, 4, |class, _| class as f64),
            spread: Spread::Variances(Matrix::filled(2, 4, 1.0)),
        },
    };
    let values = truth.sample(Rows::Random(1600), 1).unwrap().responses.values;
    Responses::continuous(Matrix::from_fn(1600, 20, |row, item| {
        if missing && (row * 3 + item * 7) % 10 == 0 { f64::NAN } else { values[(row, item)] }
    }))
}

/// Times a pass as the difference between a longer and a shorter climb, which cancels the set-up.
fn passes(criterion: &mut Criterion, name: &str, spec: impl Spec, responses: Responses) {
    let data = Data::new(responses).unwrap();
    let climb = |max_iterations| {
        let (search, began) =
            (Search { starts: Some(1), tolerance: 1e-15, max_iterations, ..Search::default() }, Instant::now());
        let passes = spec.fit(&data, &search).unwrap().starts[0].iterations;
        (began.elapsed().as_secs_f64(), passes as f64)
    };
    let per_pass = || {
        let (short, long) = (climb(2), climb(60));
        (long.0 - short.0).max(1e-9) / (long.1 - short.1)
    };
    report(criterion, name, per_pass);
}

/// Times a sweep as the difference between longer and shorter chains.
fn sweeps(criterion: &mut Criterion, responses: Responses) {
    let (data, one) = (Data::new(responses).unwrap(), Search { starts: Some(1), ..Search::default() });
    let start = Gom::new(4, GomMethod::Ml).fit(&data, &one).unwrap().parameters;
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    let run = |sweeps| {
        let began = Instant::now();
        pool.install(|| Gibbs { chains: 2, sweeps, draws: 8 }.run(&start, &data, &one)).unwrap();
        began.elapsed().as_secs_f64()
    };
    // Two chains, each with a quarter more to discard.
    report(criterion, "gibbs", || (run(208) - run(8)).max(1e-9) / 500.0);
}

/// Each measurement takes many passes, and stands for as many as criterion asks.
fn report(criterion: &mut Criterion, name: &str, per_pass: impl Fn() -> f64) {
    criterion.bench_function(name, |bencher| {
        bencher.iter_custom(|count| Duration::from_secs_f64(count as f64 * per_pass()))
    });
}

fn kernels(criterion: &mut Criterion) {
    let profiles = Lca::new(4).vary("variances".parse().unwrap());
    let full = Lca::new(4).covarying(true).vary("variances, covariances".parse().unwrap());
    let mixture = Fmm::new(Structure::blocks(4, 5), 4).vary("factor-cov".parse().unwrap());
    let constrained = mixture.clone().structure(Structure::blocks(4, 5).then("y1 ~~ y6; f4 ~ f1".parse().unwrap()));
    passes(criterion, "lca, binary", Lca::new(4), categorical(20, 2));
    passes(criterion, "lca, five categories", Lca::new(4), categorical(20, 5));
    passes(criterion, "variational gom", Gom::new(4, GomMethod::Variational).plain_starts(true), categorical(20, 2));
    passes(criterion, "ml gom", Gom::new(2, GomMethod::Ml).plain_starts(true), categorical(20, 2));
    sweeps(criterion, categorical(20, 2));
    passes(criterion, "profiles", profiles, continuous(false));
    passes(criterion, "profiles, full covariances", full.clone(), continuous(false));
    passes(criterion, "profiles, full, missing answers", full, continuous(true));
    passes(criterion, "factor mixture", mixture.clone(), continuous(false));
    passes(criterion, "factor mixture, missing answers", mixture, continuous(true));
    passes(criterion, "constrained factor mixture", constrained, continuous(false));
}

criterion_group! {
    name = benches;
    config = Criterion::default().warm_up_time(Duration::from_millis(200)).sample_size(30);
    targets = kernels
}
criterion_main!(benches);
