//! The marginal likelihood's pass for any items and any length of test, with a row in each lane.

use std::ops::Range;

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use super::integral::Integral;
use super::local::RUN;
use crate::data::cells;
use crate::kernels::Independent;
use crate::numeric::{Detail, Sums, Tile, softmax};

/// Each node blends the profiles' likelihoods of each answer.
#[simd]
pub(super) fn blend<S: Simd>(simd: S, integral: Integral, tiles: Range<usize>, detail: Detail) -> Vec<f64> {
    let Integral { data, parameters, nodes, slopes } = integral;
    let (profiles, zero, one) = (parameters.alpha.len(), Tile::zero(simd), Tile::splat(simd, 1.0));
    let (probabilities, gaussian) =
        (&parameters.items.categorical.probabilities, Independent::new(&parameters.items.continuous));
    let (tiny, categorical) = (Tile::splat(simd, 1e-28), data.categories().len());
    let ln_weights: Vec<f64> = nodes.weights.iter().map(|weight| weight.max(1e-300).ln()).collect();
    let mut sums = Sums::new(simd, if detail == Detail::Posteriors { 1 + profiles } else { integral.stats() }, detail);
    // Items × profiles.
    let mut likelihoods = vec![zero; parameters.items.count() * profiles];
    let (mut shares, mut joint, mut by_grade) =
        (likelihoods.clone(), vec![zero; ln_weights.len()], vec![zero; profiles]);
    let mut rises = by_grade.clone();
    for tile in tiles {
        let mut ln_scale = zero;
        for ((cells, codes), likelihoods) in
            cells(data.categories()).zip(data.codes(tile)).zip(likelihoods.chunks_exact_mut(profiles))
        {
            let codes = Tile::from_codes(simd, codes);
            for (profile, likelihood) in likelihoods.iter_mut().enumerate() {
                *likelihood = codes.look_up(&probabilities.row(profile)[cells.clone()]);
            }
        }
        for (item, (y, likelihoods)) in
            data.values(tile).iter().zip(likelihoods[categorical * profiles..].chunks_exact_mut(profiles)).enumerate()
        {
            for (profile, likelihood) in likelihoods.iter_mut().enumerate() {
                *likelihood = gaussian.ln_density(profile, item, Tile::load(simd, &y.0));
            }
            ln_scale += softmax(likelihoods, one).0;
        }
        for (node, joint) in joint.iter_mut().enumerate() {
            *joint = ln_scale + ln_weights[node];
            for run in likelihoods.chunks(RUN * profiles) {
                let mut product = one;
                for item in run.chunks_exact(profiles) {
                    product *= tiny.combine(item, nodes.grades.row(node));
                }
                *joint += product.ln();
            }
        }
        let weight = sums.weight(&data.weights[tile]);
        sums.add_product(0, softmax(&mut joint, weight).0, weight);

        shares.fill(zero);
        for (node, &posterior) in joint.iter().enumerate() {
            let grades = nodes.grades.row(node);
            for (profile, &grade) in grades.iter().enumerate() {
                sums.add(1 + profile, posterior * grade);
            }
            if detail == Detail::Posteriors || posterior.sum() < 1e-15 * weight.sum() {
                continue;
            }
            by_grade.fill(zero);
            for (item, shares) in likelihoods.chunks_exact(profiles).zip(shares.chunks_exact_mut(profiles)) {
                let ratio = posterior / tiny.combine(item, grades);
                for profile in 0..profiles {
                    shares[profile] = ratio.scale_add(grades[profile], shares[profile]);
                    by_grade[profile] = ratio.mul_add(item[profile], by_grade[profile]);
                }
            }
            if let Some(slopes) = slopes {
                slopes.add(node, posterior, &by_grade, &mut rises);
            }
        }
        for profile in 0..if detail == Detail::Posteriors { 0 } else { profiles } {
            sums.add(1 + profiles + profile, std::mem::replace(&mut rises[profile], zero));
            let first = 1 + 2 * profiles;
            for (item, (cells, codes)) in cells(data.categories()).zip(data.codes(tile)).enumerate() {
                let (codes, share) = (
                    Tile::from_codes(simd, codes),
                    shares[item * profiles + profile] * likelihoods[item * profiles + profile],
                );
                for (category, cell) in cells.enumerate() {
                    sums.add(first + profile * probabilities.columns() + cell, codes.if_index(category, share));
                }
            }
            for (item, y) in data.values(tile).iter().enumerate() {
                let at = (categorical + item) * profiles + profile;
                gaussian.add(
                    profile,
                    item,
                    Tile::load(simd, &y.0),
                    shares[at] * likelihoods[at],
                    &mut sums,
                    first + probabilities.values().len(),
                );
            }
        }
        sums.end_tile();
    }
    sums.finish()
}
