//! Fits each number of classes in the light of one class fewer, so that one more class never fits worse.
//!
//! A thorough search climbs the whole ladder from one class, and splits each rung's classes to start the next. A
//! search with few starts fits only what was asked for, and turns to the smaller model only if it falls behind it.

use rayon::prelude::*;

use crate::estimate::SAME;
use crate::{Data, Error, Fit, FlagKind, Parameters, Result, Search, Spec};

type Fitted<S> = Result<Fit<<S as Spec>::Parameters>>;

/// Fits several models in parallel. One that fails leaves the others standing.
pub fn fit_all<S: Spec>(specs: &[S], data: &Data, search: &Search) -> Vec<Fitted<S>> {
    let mut fits =
        if search.is_thorough() { up_ladders(specs, data, search) } else { side_by_side(specs, data, search) };
    for index in by_rising_size(&fits) {
        let Ok(fit) = &fits[index] else { continue };
        let others = specs.iter().zip(&fits).filter_map(|(spec, other)| Some((spec, other.as_ref().ok()?)));
        let mut better = others.filter(|(_, other)| !other.collapsed && gain(other, fit) < -SAME);
        let start_from = |(spec, other): (&S, &Fit<S::Parameters>)| {
            Some((specs[index].start_from(spec, &other.parameters)?, other.clone()))
        };
        let Some((start, smaller)) = better.find_map(start_from) else { continue };
        fits[index] = specs[index].estimate(data, search, std::slice::from_ref(&start), None).map(|again| {
            if gain(&smaller, &again) < -SAME {
                stand_in(&smaller, again, start, "factor", "an empty factor")
            } else {
                again
            }
        });
    }
    fits
}

fn by_rising_size<P>(fits: &[Result<Fit<P>>]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..fits.len()).collect();
    order.sort_by_key(|&index| fits[index].as_ref().map_or(0, |fit| fit.n_parameters));
    order
}

/// Fits one model from the given starts, and then from its own.
pub(super) fn fit_one<S: Spec>(spec: &S, data: &Data, search: &Search, starts: &[S::Parameters]) -> Fitted<S> {
    spec.check(data, search)?;
    let mut smaller = None;
    if search.is_thorough() {
        for rung in rungs_below(spec, data) {
            smaller = next_rung(&rung, smaller.as_ref(), data, search, &[]).ok();
        }
    }
    next_rung(spec, smaller.as_ref(), data, search, starts)
}

/// The same model with fewer classes, from one class up.
fn rungs_below<S: Spec>(spec: &S, data: &Data) -> Vec<S> {
    let mut rungs: Vec<S> = std::iter::successors(spec.smaller(data), |rung| rung.smaller(data)).collect();
    rungs.reverse();
    rungs
}

fn next_rung<S: Spec>(
    spec: &S,
    smaller: Option<&Fit<S::Parameters>>,
    data: &Data,
    search: &Search,
    starts: &[S::Parameters],
) -> Fitted<S> {
    let smaller = smaller.filter(|fit| !fit.collapsed);
    let fit = spec.estimate(data, search, starts, smaller.map(|fit| &fit.parameters))?;
    Ok(match smaller {
        Some(smaller) => no_worse_than(smaller, fit),
        None => fit,
    })
}

/// Models that lie on one ladder share its rungs, and the ladders are climbed in parallel.
fn up_ladders<S: Spec>(specs: &[S], data: &Data, search: &Search) -> Vec<Fitted<S>> {
    let checks: Vec<Result<()>> = specs.iter().map(|spec| spec.check(data, search)).collect();
    let mut ladders: Vec<Vec<S>> = (specs.iter().zip(&checks).filter(|(_, check)| check.is_ok()))
        .map(|(spec, _)| rungs_below(spec, data).into_iter().chain([spec.clone()]).collect())
        .collect();
    ladders.sort_by_key(|ladder| std::cmp::Reverse(ladder.len()));
    let mut longest: Vec<Vec<S>> = Vec::new();
    for ladder in ladders {
        if !longest.iter().any(|longer| longer.starts_with(&ladder)) {
            longest.push(ladder);
        }
    }
    let climb = |ladder: &Vec<S>| {
        let mut fits: Vec<Fitted<S>> = Vec::new();
        for rung in ladder {
            let smaller = fits.last().and_then(|fit| fit.as_ref().ok());
            fits.push(next_rung(rung, smaller, data, search, &[]));
        }
        fits
    };
    let fits: Vec<Vec<Fitted<S>>> = longest.par_iter().with_max_len(1).map(climb).collect();
    let fit_of = |spec: &S| {
        let mut rungs = longest.iter().flatten().zip(fits.iter().flatten());
        // Only a spec that holds a NaN differs from itself.
        rungs.find(|(rung, _)| *rung == spec).map_or(Err(Error::Model("invalid model".into())), |(_, fit)| fit.clone())
    };
    specs.iter().zip(checks).map(|(spec, check)| check.and_then(|()| fit_of(spec))).collect()
}

/// Fits every model by itself, and then again those that fell behind their smaller neighbours.
fn side_by_side<S: Spec>(specs: &[S], data: &Data, search: &Search) -> Vec<Fitted<S>> {
    // The last is usually the slowest, so it goes first.
    let mut fits: Vec<Fitted<S>> =
        specs.par_iter().rev().with_max_len(1).map(|spec| fit_one(spec, data, search, &[])).collect();
    fits.reverse();

    for index in by_rising_size(&fits) {
        let neighbour = specs[index].smaller(data).and_then(|smaller| specs.iter().position(|spec| *spec == smaller));
        let (Some(Ok(smaller)), Ok(fit)) = (neighbour.map(|neighbour| &fits[neighbour]), &fits[index]) else {
            continue;
        };
        if smaller.collapsed || gain(smaller, fit) >= SAME {
            continue;
        }
        fits[index] = if gain(smaller, fit) > -SAME {
            Ok(no_worse_than(smaller, fit.clone()))
        } else {
            next_rung(&specs[index], Some(smaller), data, search, &[])
        };
    }
    fits
}

/// How much better the larger model fits. A variational fit may gain in either its bound or its log-likelihood.
fn gain<P>(smaller: &Fit<P>, larger: &Fit<P>) -> f64 {
    if larger.collapsed {
        return f64::NEG_INFINITY;
    }
    let in_bound = larger.elbo.zip(smaller.elbo).map_or(f64::NEG_INFINITY, |(larger, smaller)| larger - smaller);
    in_bound.max(larger.loglik - smaller.loglik)
}

/// The larger fit if it is better; otherwise the smaller with its largest class doubled, flagged as degenerate.
fn no_worse_than<P: Parameters>(smaller: &Fit<P>, larger: Fit<P>) -> Fit<P> {
    if gain(smaller, &larger) >= SAME {
        return larger;
    }
    let shares = smaller.parameters.class_proportions();
    let doubled = smaller.parameters.reordered(&(0..shares.len()).chain([0]).collect::<Vec<_>>());
    let parameters = doubled.reordered(&crate::numeric::falling_order(&doubled.class_proportions()));
    // Each row of the doubled class is as likely to be in either half.
    let uncertainty = (1.0 - smaller.entropy.unwrap_or(1.0)) * (shares.len() as f64).ln() + shares[0] * 2f64.ln();
    let entropy = larger.entropy.map(|_| (1.0 - uncertainty / ((shares.len() + 1) as f64).ln()).clamp(0.0, 1.0));

    Fit { entropy, ..stand_in(smaller, larger, parameters, "class", "a class doubled") }
}

/// The smaller fit in the larger one's place, with `parameters` that have one more of a `part` by some idle `addition`.
fn stand_in<P: Clone>(smaller: &Fit<P>, larger: Fit<P>, parameters: P, part: &str, addition: &str) -> Fit<P> {
    let mut cause = format!("no admissible solution is better than one {part} fewer");
    if let Some(why) = &larger.set_aside {
        cause += &format!(" (in the best start that was set aside, {why})");
    }
    let mut fit = Fit {
        parameters,
        n_parameters: larger.n_parameters,
        replications: 0,
        indices: None,
        flags: larger.flags.into_iter().filter(|flag| flag.kind == FlagKind::Underidentified).collect(),
        starts: larger.starts,
        set_aside: larger.set_aside,
        ..smaller.clone()
    };
    fit.flag(FlagKind::Degenerate, Some(format!("{cause}, so this is that model with {addition}")));
    fit
}
