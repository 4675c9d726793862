//! A whole Monte Carlo study in Rust: how often does BIC find two classes in a factor mixture, and how well
//! are rows then classified?
//!
//! Run with `cargo run --release --example simulation`.

use latentmix::{
    Data, Fmm, FmmParameters, Gaussian, Matrix, Parameters, Rows, Search, Spread, Structure, best_assignment, fit_all,
};
use rayon::prelude::*;

const ROWS: usize = 1000;
const REPLICATIONS: u64 = 50;

/// One factor with five items, and two equal classes this far apart.
fn truth(distance: f64) -> FmmParameters {
    FmmParameters {
        membership: vec![0.5, 0.5].into(),
        loadings: vec![Matrix::filled(5, 1, 0.8); 2],
        intercepts: Matrix::zeros(2, 5),
        residual_variances: Matrix::filled(2, 5, 0.36),
        factors: Gaussian {
            means: Matrix::from_fn(2, 1, |class, _| distance * class as f64),
            spread: Spread::Variances(Matrix::filled(2, 1, 1.0)),
        },
    }
}

/// The accuracy of classification, if BIC chose two classes.
fn replicate(truth: &FmmParameters, seed: u64) -> latentmix::Result<Option<f64>> {
    let sample = truth.sample(Rows::Quota(ROWS), seed)?;
    let data = Data::new(sample.responses)?;
    let specs = [1, 2, 3].map(|classes| Fmm::new(Structure::blocks(1, 5), classes));
    let fits = fit_all(&specs, &data, &Search { seed, ..Search::default() });
    let best = fits.into_iter().flatten().min_by(|a, b| a.bic().total_cmp(&b.bic()));
    let Some(best) = best.filter(|fit| fit.parameters.class_proportions().len() == 2) else { return Ok(None) };

    let (posterior, mut table) = (best.parameters.predict(&data)?.posterior, Matrix::zeros(2, 2));
    for (row, &class) in sample.classes.iter().enumerate() {
        table[(class, usize::from(posterior[(row, 1)] > 0.5))] += 1.0;
    }
    Ok(Some(best_assignment(&table).into_iter().enumerate().map(|cell| table[cell]).sum::<f64>() / ROWS as f64))
}

fn main() -> latentmix::Result<()> {
    for distance in [2.0, 2.5, 3.0] {
        let truth = truth(distance);
        let results: Vec<Option<f64>> =
            (0..REPLICATIONS).into_par_iter().map(|seed| replicate(&truth, seed)).collect::<latentmix::Result<_>>()?;
        let found: Vec<f64> = results.into_iter().flatten().collect();
        let accuracy = found.iter().sum::<f64>() / found.len() as f64;
        println!("distance {distance}: two classes in {} of {REPLICATIONS}, accuracy {accuracy:.3}", found.len());
    }
    Ok(())
}
