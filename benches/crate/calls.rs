//! Times one task of `interfaces.py` through the crate alone, and prints its seconds; nothing if it is Python's only.
//!
//! Arguments: the task, a CSV file of numbers, and the numbers of factors, bootstrap draws and sweeps.

use std::time::Instant;

use latentmix::*;

fn read(path: &str) -> Matrix {
    let text = std::fs::read_to_string(path).unwrap();
    let row = |line: &str| line.split(',').map(|cell| cell.parse().unwrap()).collect();
    text.lines().skip(1).map(row).collect::<Vec<Vec<f64>>>().try_into().unwrap()
}

fn categorical(values: &Matrix, first: usize) -> Responses {
    let row = |row: usize| values.row(row)[first..].iter().map(|&code| code as u8).collect();
    Responses::categorical(&(0..values.rows()).map(row).collect::<Vec<Vec<u8>>>()).unwrap()
}

fn with_errors<S: Spec>(spec: &S, data: &Data) -> Result<Fit<S::Parameters>> {
    let fit = spec.fit(data, &Search::default())?;
    standard_errors(spec, &fit.parameters, data, Estimator::Robust, &Control::default())?;
    Ok(fit)
}

fn run(task: &str, responses: Responses, outcome: &[u8], [factors, draws, sweeps]: [usize; 3]) -> Result<()> {
    let (data, search) = (&Data::new(responses)?, &Search::default());
    let (fewer, classes, profiles) = (&Lca::new(2), &Lca::new(3), &Gom::new(3, GomMethod::Ml));
    let mixture = |classes| Fmm::new(Structure::blocks(factors, data.responses().values.columns() / factors), classes);
    match task {
        "lca" | "lpa" => with_errors(classes, data).map(drop),
        "lca, diagnostics" => {
            let fit = with_errors(classes, data)?;
            Classification::new(&fit.parameters, data)?;
            goodness_of_fit(&fit.parameters.predict(data)?.loglik, fit.n_parameters, data, search)?;
            bivariate_residuals(&fit.parameters, data).map(drop)
        }
        "lca, vlmr" => {
            vlmr((fewer, &fewer.fit(data, search)?), (classes, &with_errors(classes, data)?), data, &search.control)
                .map(drop)
        }
        "lca, blrt" => bootstrap_test(
            (fewer, &fewer.fit(data, search)?),
            (classes, &with_errors(classes, data)?),
            data,
            draws,
            None,
            search,
        )
        .map(drop),
        "lca, bootstrap errors" => {
            bootstrap_errors(classes, &classes.fit(data, search)?.parameters, data, draws, search).map(drop)
        }
        "lca, three-step" => three_step(
            &with_errors(classes, data)?.parameters,
            data,
            &[ThirdStep::outcome(Outcome::Categorical(outcome, 2))],
            StepErrors::AllSteps,
            &search.control,
        )
        .map(drop),
        "gom, ml" => alpha0_interval(profiles, &with_errors(profiles, data)?, data, search).map(drop),
        "gom, variational" => Gom::new(3, GomMethod::Variational).fit(data, search).map(drop),
        "gom, gibbs" => {
            Gibbs { sweeps, ..Gibbs::default() }.run(&profiles.fit(data, search)?.parameters, data, search).map(drop)
        }
        "efa" => Efa::new(2).fit(data, search).map(drop),
        "cfa" => with_errors(&mixture(1), data).map(drop),
        "fmm" => with_errors(&mixture(3), data).map(drop),
        _ => std::process::exit(0),
    }
}

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [task, path, factors, draws, sweeps] = arguments.as_slice() else { return Ok(()) };
    let (values, counts) = (read(path), [factors, draws, sweeps].map(|count| count.parse().unwrap()));
    let outcome: Vec<u8> = values.column(0).map(|code| code as u8).collect();
    let responses = match counts[0] {
        0 => categorical(&values, usize::from(task.ends_with("three-step"))),
        _ => Responses::continuous(values),
    };
    let mut runs: Vec<f64> = Vec::new();
    while runs.len() < 5 && runs.iter().sum::<f64>() < 1.0 {
        let began = Instant::now();
        run(task, responses.clone(), &outcome, counts)?;
        runs.push(began.elapsed().as_secs_f64());
    }
    print!("{}", runs.into_iter().fold(f64::INFINITY, f64::min));
    Ok(())
}
