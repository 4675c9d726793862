//! The quicker pass where all items are categorical, and nothing but the class moves their z.
//!
//! Each class then gives each category one probability, as in a latent class model. That model's pass counts the
//! answers, and the derivatives follow from the counts.

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use super::GeneralizedForm;
use crate::data::cells;
use crate::families::ordinal::Ordinal;
use crate::kernels::direct;
use crate::kernels::integration::Pass;
use crate::numeric::{Detail, ROWS, Tile, refill, vectorized};
use crate::{Block, Categorical, ItemFamily, LcaParameters, Matrix};

/// That pass multiplies several probabilities before it takes a logarithm.
const LEAST_PROBABILITY: f64 = 1e-20;

impl GeneralizedForm<'_> {
    pub(super) fn needs_only_counts(&self) -> bool {
        let are_independent = self.dimensions() == 0 && !self.table.has(Block::CategoryIntercepts);
        are_independent && self.layout.terms == 1 && self.data.scales.is_empty()
    }

    pub(super) fn totals_from_counts(&self, pass: &Pass, with_entropy: bool) -> Vec<f64> {
        let (data, head) = (pass.data, pass.membership.stats());
        let probabilities = vectorized!(simd => probabilities(simd, pass));
        let categorical = Categorical { categories: data.categories().to_vec(), probabilities };
        let classes = LcaParameters { membership: pass.membership.clone(), items: categorical.into() };
        let mut stats = data.sum(|tiles| match with_entropy {
            true => direct::general(data, &classes, tiles, Detail::Totals),
            false => direct::totals(data, &classes, true, tiles),
        });
        let counts = stats.split_off(head);
        let derivatives = vectorized!(simd => derivatives(simd, pass, &stats, &counts));
        stats.extend(derivatives);
        stats
    }
}

/// The codes from `first` on, one in each lane.
#[inline(always)]
fn codes_from<S: Simd>(simd: S, first: usize) -> Tile<S> {
    Tile::load(simd, &std::array::from_fn(|lane| (first + lane) as f64))
}

/// Classes × the categories of all items.
#[simd]
fn probabilities<S: Simd>(simd: S, pass: &Pass) -> Matrix {
    let (layout, categories) = (pass.layout, pass.data.categories());
    let mut all = Matrix::zeros(pass.forms.len(), categories.iter().sum());
    for (class, form) in pass.forms.iter().enumerate() {
        let mut nominal = form.probabilities.iter();
        for (item, cells) in cells(categories).enumerate() {
            let own = &mut all.row_mut(class)[cells];
            if layout.families[item] == ItemFamily::Nominal {
                own.iter_mut().zip(nominal.by_ref()).for_each(|(own, given)| *own = *given);
                continue;
            }
            for (run, own) in own.chunks_mut(ROWS).enumerate() {
                let answers =
                    Ordinal::new(layout.families[item], codes_from(simd, run * ROWS), layout.thresholds_of(form, item));
                own.copy_from_slice(
                    &answers.probability(Tile::zero(simd)).max(Tile::splat(simd, LEAST_PROBABILITY)).to_array()
                        [..own.len()],
                );
            }
        }
    }
    all
}

/// The items' statistics, from the `membership`'s and from classes × categories `counts`.
#[simd]
fn derivatives<S: Simd>(simd: S, pass: &Pass, membership: &[f64], counts: &[f64]) -> Vec<f64> {
    let (layout, classes, zero) = (pass.layout, pass.forms.len(), Tile::zero(simd));
    let (mut stats, mut of_thresholds) = (vec![0.0; classes * layout.per_class()], Vec::new());
    for (class, (form, counts)) in pass.forms.iter().zip(counts.chunks(counts.len() / classes)).enumerate() {
        let first = class * layout.per_class();
        stats[first] = membership[crate::latent::classes::SIZES + class];
        for (item, cells) in cells(pass.data.categories()).enumerate() {
            if layout.families[item] == ItemFamily::Nominal {
                stats.extend_from_slice(&counts[cells]);
                continue;
            }
            refill(&mut of_thresholds, layout.thresholds[item], zero);
            for (run, counts) in counts[cells].chunks(ROWS).enumerate() {
                let answers =
                    Ordinal::new(layout.families[item], codes_from(simd, run * ROWS), layout.thresholds_of(form, item));
                stats[first + layout.term_stat(item)] +=
                    answers.add_scores(zero, zero.filled_from(counts), &mut of_thresholds).sum();
            }
            for (below, score) in of_thresholds.iter().enumerate() {
                stats[first + layout.own_stat(item) + below] = score.sum();
            }
        }
    }
    stats
}
