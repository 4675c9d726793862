//! Fits latent class and grade-of-membership models, and prints what a write-up needs.
//!
//! Run with `cargo run --release --example fit`.

use latentmix::{
    Control, Data, Estimator, Gom, GomMethod, Lca, Parameters, Responses, Search, Spec, Weights, fit_all,
    standard_errors,
};

fn main() -> latentmix::Result<()> {
    // Stouffer and Toby (1951): how many of 216 people gave each pattern of answers to four dilemmas.
    let counts = [20.0, 2.0, 9.0, 2.0, 6.0, 1.0, 4.0, 1.0, 38.0, 7.0, 24.0, 6.0, 25.0, 6.0, 23.0, 42.0];
    let patterns: Vec<[u8; 4]> = (0..16).map(|bits| [8, 4, 2, 1].map(|bit| u8::from(bits & bit != 0))).collect();
    let data =
        Data::new(Responses { weights: Weights::Frequency(counts.to_vec()), ..Responses::categorical(&patterns)? })?;
    let search = Search::default();

    let specs = [1, 2, 3].map(Lca::new);
    let fits = fit_all(&specs, &data, &search).into_iter().collect::<latentmix::Result<Vec<_>>>()?;
    for (spec, fit) in specs.iter().zip(&fits) {
        println!("LCA, {} classes: log-likelihood {:.3}, BIC {:.1}", spec.classes, fit.loglik, fit.bic());
    }
    let blended = Gom::new(2, GomMethod::Ml).fit(&data, &search)?;
    println!(
        "GoM, 2 profiles: log-likelihood {:.3}, BIC {:.1}, alpha0 {:.2}",
        blended.loglik,
        blended.bic(),
        blended.parameters.alpha0()
    );

    let two = &fits[1].parameters;
    let estimates = standard_errors(&specs[1], two, &data, Estimator::Robust, &Control::default())?;
    for (row, error) in estimates.table.iter().zip(&estimates.errors).take(2) {
        println!("class share {:.3}, standard error {:.3}", row.value, error.map_or(f64::NAN, |error| error.se));
    }
    println!("posterior of the first pattern: {:.3?}", two.predict(&data)?.posterior.row(0));
    Ok(())
}
