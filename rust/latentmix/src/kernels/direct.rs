//! The pass of classes that answer the items directly: membership statistics first, then each family's.

use std::ops::Range;

use fearless_simd::{Simd, f64x2, f64x4, f64x8, prelude::*};
use fearless_simd_macros::simd;

use super::density::Densities;
use super::log_linear::Dependent;
use super::powers::Powers;
use crate::data::{Classes, cells};
use crate::latent::classes::{Mixing, SIZES};
use crate::numeric::{Detail, ROWS, Sums, Tile, triangle, vectorized};
use crate::{Data, Items, LcaParameters, MISSING, Matrix, Spread};

/// The statistics that an iteration needs; the entropy may be left out. With a `shared` spread, second moments
/// are right only in their sum over classes.
pub(crate) fn totals(data: &Data, parameters: &LcaParameters, shared: bool, tiles: Range<usize>) -> Vec<f64> {
    let plain =
        data.scales.is_empty() && parameters.membership.logits.is_none() && parameters.items.log_linear.is_none();
    let quick = match parameters.membership.proportions.len() {
        _ if !plain || !data.lookup().suits_products => None,
        ..=2 => vectorized!(simd => products::<_, f64x2<_>>(simd, data, parameters, tiles.clone())),
        classes if classes.div_ceil(4) % 2 == 1 => {
            vectorized!(simd => products::<_, f64x4<_>>(simd, data, parameters, tiles.clone()))
        }
        _ => vectorized!(simd => products::<_, f64x8<_>>(simd, data, parameters, tiles.clone())),
    };
    quick.unwrap_or_else(|| vectorized!(simd => logarithms(simd, data, parameters, shared, tiles, Detail::Totals)))
}

/// The pass for any items and membership, in logarithms.
pub(crate) fn general(data: &Data, parameters: &LcaParameters, tiles: Range<usize>, detail: Detail) -> Vec<f64> {
    vectorized!(simd => logarithms(simd, data, parameters, false, tiles, detail))
}

fn item_stats(parameters: &LcaParameters) -> usize {
    let (classes, items) = parameters.items.continuous.means.shape();
    let moments = match parameters.items.continuous.spread {
        _ if items == 0 => 0,
        Spread::Variances(_) => 1 + 3 * items,
        Spread::Covariances(_) => triangle(1 + items + parameters.items.slopes.first().map_or(0, Matrix::columns)),
    };
    parameters.items.nominal_stats() + classes * moments
}

/// A look-up table for each band of `V::LEN` classes, one after another. Spare lanes hold zeros.
#[inline(always)]
fn tables<S: Simd, V: Classes<S>, const LOG: bool>(simd: S, data: &Data, parameters: &LcaParameters) -> Vec<V> {
    let (lookup, probabilities) = (data.lookup(), &parameters.items.categorical.probabilities);
    let mut tables = vec![V::splat(simd, 0.0); probabilities.rows().div_ceil(V::LEN) * lookup.cells()];
    for class in 0..probabilities.rows() {
        for (cell, &probability) in tables[class / V::LEN * lookup.cells()..].iter_mut().zip(probabilities.row(class)) {
            cell[class % V::LEN] = if LOG { probability.ln() } else { probability };
        }
    }
    for table in tables.chunks_exact_mut(lookup.cells()) {
        lookup.fill::<S, V, LOG>(simd, table);
    }
    tables
}

/// Sums the cells' counts into classes × categories, and into the classes' sizes if `sizes` is set.
#[inline(always)]
fn collapse<S: Simd, V: Classes<S>>(
    data: &Data,
    counts: &mut [V],
    classes: usize,
    stats: &mut [f64],
    first: usize,
    sizes: bool,
) {
    let lookup = data.lookup();
    for (band, counts) in counts.chunks_exact_mut(lookup.cells()).enumerate() {
        let total = lookup.collapse(counts, data.categories().len());
        for class in band * V::LEN..classes.min((band + 1) * V::LEN) {
            for (stat, count) in stats[first + class * lookup.categories..].iter_mut().zip(&counts[..lookup.categories])
            {
                *stat = count[class % V::LEN];
            }
            if sizes {
                stats[SIZES + class] = total[class % V::LEN];
            }
        }
    }
}

/// Categorical items alone, by products, with no exponential. `None` if a row's likelihood underflows.
#[simd]
fn products<S: Simd, V: Classes<S>>(
    simd: S,
    data: &Data,
    parameters: &LcaParameters,
    tiles: Range<usize>,
) -> Option<Vec<f64>> {
    let (lookup, proportions) = (data.lookup(), &parameters.membership.proportions);
    let (zero, width) = (V::splat(simd, 0.0), lookup.cells());
    let tables = tables::<S, V, false>(simd, data, parameters);
    let mut counts = vec![zero; tables.len()];
    // Per band: the priors, and the tile's joint probabilities by quarters.
    let mut bands = vec![(zero, [[zero; 4]; 4]); proportions.len().div_ceil(V::LEN)];
    for (class, &share) in proportions.iter().enumerate() {
        bands[class / V::LEN].0[class % V::LEN] = share;
    }
    let (mut loglik, mut least) = (Tile::zero(simd), Tile::splat(simd, 1.0));
    for tile in tiles {
        let mut likelihood = [0.0; ROWS];
        for (band, (prior, joint)) in bands.iter_mut().enumerate() {
            for quarter in 0..4 {
                joint[quarter] = lookup.gather::<S, V, false>(&tables[band * width..][..width], tile, quarter, *prior);
                for row in 0..4 {
                    likelihood[4 * quarter + row] += joint[quarter][row].reduce_sum();
                }
            }
        }
        let (likelihood, weight) = (Tile::load(simd, &likelihood), Tile::load(simd, &data.weights[tile].0));
        let factor = (weight / likelihood).to_array();
        (loglik, least) = (likelihood.ln().mul_add(weight, loglik), least.min(likelihood));
        for (band, (_, joint)) in bands.iter().enumerate() {
            for quarter in 0..4 {
                let mut posterior = joint[quarter];
                for row in 0..4 {
                    posterior[row] *= factor[4 * quarter + row];
                }
                lookup.scatter(&mut counts[band * width..][..width], tile, quarter, posterior);
            }
        }
    }
    let first = parameters.membership.stats();
    let mut stats = vec![0.0; first + item_stats(parameters)];
    stats[0] = loglik.sum();
    collapse(data, &mut counts, proportions.len(), &mut stats, first, true);
    (least.smallest() > 1e-250).then_some(stats)
}

#[simd]
fn logarithms<S: Simd>(
    simd: S,
    data: &Data,
    parameters: &LcaParameters,
    shared: bool,
    tiles: Range<usize>,
    detail: Detail,
) -> Vec<f64> {
    const BAND: usize = 4;
    let (lookup, classes) = (data.lookup(), parameters.membership.proportions.len());
    let (zero, width, first) = (f64x4::splat(simd, 0.0), lookup.cells(), parameters.membership.stats());
    let len = first + if detail == Detail::Posteriors { 0 } else { item_stats(parameters) };
    let first_moment = first + parameters.items.nominal_stats();
    let Some(mut densities) = Densities::new(simd, &parameters.items, shared) else {
        return vec![f64::NAN; len * if detail == Detail::Totals { 1 } else { tiles.len() * ROWS }];
    };
    let tables = if lookup.categories == 0 { Vec::new() } else { tables::<S, f64x4<S>, true>(simd, data, parameters) };
    let mut counts = vec![zero; tables.len()];
    let (mut mixing, mut sums) = (Mixing::new(simd, data, &parameters.membership), Sums::new(simd, len, detail));
    let mut powers = (detail == Detail::Totals && parameters.items.slopes.is_empty() && data.complete.contains(&true))
        .then(|| Powers::new(simd, &parameters.items.continuous, shared, densities.whitener()))
        .flatten();
    let Items { categorical, log_linear, .. } = &parameters.items;
    let mut dependent = log_linear.as_ref().map(|own| Dependent::new(simd, data, own, &categorical.probabilities));
    for tile in tiles.clone() {
        mixing.begin(simd, tile);
        for (table, joint) in tables.chunks_exact(width).zip(mixing.joint.chunks_mut(BAND)) {
            let mut by_class = [[0.0; ROWS]; BAND];
            for quarter in 0..4 {
                for (row, lanes) in lookup.gather::<S, _, true>(table, tile, quarter, zero).iter().enumerate() {
                    (0..BAND).for_each(|class| by_class[class][4 * quarter + row] = lanes[class]);
                }
            }
            for (joint, rows) in joint.iter_mut().zip(&by_class) {
                *joint += Tile::load(simd, rows);
            }
        }
        let (values, complete) = (data.values(tile), data.complete[tile]);
        let mut quick = powers.as_mut().filter(|_| complete);
        match &mut quick {
            Some(powers) => powers.evaluate(simd, values, &mut mixing.joint),
            None => densities.evaluate(simd, data, tile, &mut mixing.joint),
        }
        if let Some(dependent) = &mut dependent {
            dependent.evaluate(simd, tile, &mut mixing.joint);
        }
        mixing.finish(simd, tile, &mut sums);

        if let Some(dependent) = dependent.as_mut().filter(|_| detail != Detail::Posteriors) {
            dependent.add(simd, &mixing.joint, &mut sums, first + classes * lookup.categories);
        }
        if detail == Detail::Totals {
            for (counts, posterior) in counts.chunks_exact_mut(width).zip(mixing.joint.chunks(BAND)) {
                let mut by_row = [[zero; 4]; 4];
                for (class, posterior) in posterior.iter().enumerate() {
                    (0..ROWS).for_each(|row| by_row[row / 4][row % 4][class] = posterior.get(row));
                }
                for quarter in 0..4 {
                    lookup.scatter(counts, tile, quarter, by_row[quarter]);
                }
            }
        } else if detail == Detail::Rows {
            for (cells, codes) in cells(data.categories()).zip(data.codes(tile)) {
                for row in (0..ROWS).filter(|&row| codes[row] != MISSING) {
                    for (class, posterior) in mixing.joint.iter().enumerate() {
                        sums.add_to_row(
                            first + class * lookup.categories + cells.start + usize::from(codes[row]),
                            row,
                            posterior.get(row),
                        );
                    }
                }
            }
        }
        if let Some(powers) = quick {
            powers.add(&mixing.joint);
        } else if detail != Detail::Posteriors {
            densities.add(simd, values, &mixing.joint, &mut sums, first_moment);
        }
        sums.end_tile();
    }
    let mut stats = sums.finish();
    if detail == Detail::Totals {
        collapse(data, &mut counts, classes, &mut stats, first, false);
    }
    if let Some(powers) = powers {
        stats[0] += powers.finish((tiles.start == 0).then_some(data), &mut stats[first_moment..]);
    }
    stats
}
