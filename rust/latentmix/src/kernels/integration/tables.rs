//! A site's likelihood and scores from look-up tables. The nodes are in the lanes.
//!
//! Where z is the same for every row, a few items' answers together pick one row of a table, which holds their
//! probability at every node. The posteriors are added up in a table of the same shape, and only its totals are turned
//! into scores.

use std::ops::Range;

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use super::nodes::Site;
use super::{ItemLayout, MOST_GRID_DIMENSIONS, ReducedForm};
use crate::Data;
use crate::families::ordinal::Ordinal;
use crate::numeric::{ROWS, Sums, Tile, refill};

/// Several items share a table only while it has this many rows of data for each of its entries…
const ROWS_PER_ENTRY: usize = 24;
/// …and while it takes no more tiles than this, so that a site's tables stay in the cache.
const LARGEST_TABLE: usize = 512;
/// No entry is smaller than the first of these, so the product of a run of so many tables cannot underflow.
const LEAST_ENTRY: f64 = 1e-20;
const RUN: usize = 8;
/// Between one run of tables and the next, no node's share falls below this.
const LEAST_SHARE: f64 = 1e-140;

/// Items whose answers are looked up together.
struct Table {
    /// Their places in the site.
    places: Range<usize>,
    entries: Range<usize>,
}

pub(super) struct Tables<S: Simd> {
    tables: Vec<Table>,
    /// For each item: the number of its answers, which counts a missing one if it has any.
    sizes: Vec<usize>,
    /// Entries × the tiles of the nodes.
    probabilities: Vec<Tile<S>>,
    counts: Vec<Tile<S>>,
    /// For each table, where each row's entry begins.
    chosen: Vec<[u32; ROWS]>,
    /// Rows × the tiles of the nodes: the likelihood, or the posterior, each up to a factor for the row.
    pub by_row: Vec<Tile<S>>,
}

impl<S: Simd> Tables<S> {
    /// For a pass over so many `rows`.
    #[simd]
    pub fn new(simd: S, layout: &ItemLayout, form: &ReducedForm, site: &Site, rows: usize) -> Self {
        let width = site.tiles();
        let size = |&item: &usize| layout.thresholds[item] + 1 + usize::from(layout.has_gaps[item]);
        let sizes: Vec<usize> = site.items.iter().map(size).collect();
        let tables = group(&sizes, (rows / ROWS_PER_ENTRY).min(LARGEST_TABLE / width));
        let (zero, one) = (Tile::zero(simd), Tile::splat(simd, 1.0));
        let len = tables.last().map_or(0, |last| last.entries.end) * width;

        let (mut probabilities, mut own, mut by_row) = (Vec::new(), Vec::new(), Vec::new());
        refill(&mut probabilities, len, one);
        refill(&mut by_row, ROWS * width, zero);
        for table in &tables {
            let (entries, mut filled) = (&mut probabilities[table.entries.start * width..], width);
            for place in table.places.clone() {
                let (item, offsets) = (site.items[place], site.offsets(place));
                own.clear();
                for category in 0..=layout.thresholds[item] {
                    let codes = Tile::splat(simd, category as f64);
                    let answers = Ordinal::new(layout.families[item], codes, layout.thresholds_of(form, item));
                    for z in offsets.as_chunks().0 {
                        own.push(answers.probability(Tile::load(simd, z)));
                    }
                }
                own.resize(sizes[place] * width, one);
                // The later item's answer is the higher digit of the entry's number.
                for (answer, own) in own.chunks_exact(width).enumerate().rev() {
                    for start in (0..filled).step_by(width) {
                        for tile in 0..width {
                            let product = entries[start + tile] * own[tile];
                            entries[answer * filled + start + tile] = product.max(one * LEAST_ENTRY);
                        }
                    }
                }
                filled *= sizes[place];
            }
        }
        let chosen = vec![[0; ROWS]; tables.len()];
        Self { tables, sizes, probabilities, counts: Vec::new(), chosen, by_row }
    }

    /// Writes each row's likelihood times the `prior` to `by_row`. Gives the rows' sums of it, and the logarithm of
    /// the number by which each row was divided.
    #[simd]
    pub fn fill(&mut self, simd: S, data: &Data, tile: usize, site: &Site, prior: &[Tile<S>]) -> (Tile<S>, Tile<S>) {
        let (codes, width) = (data.codes(tile), prior.len());
        for (table, chosen) in self.tables.iter().zip(&mut self.chosen) {
            let (mut starts, mut stride) = ([(table.entries.start * width) as u32; ROWS], width as u32);
            for place in table.places.clone() {
                let (codes, last) = (&codes[site.items[place]], (self.sizes[place] - 1) as u8);
                for row in 0..ROWS {
                    starts[row] += stride * u32::from(codes[row].min(last));
                }
                stride *= self.sizes[place] as u32;
            }
            *chosen = starts;
        }

        let (mut totals, mut ln_divisor) = ([1.0; ROWS], Tile::zero(simd));
        for (run, chosen) in self.chosen.chunks(RUN).enumerate() {
            let mut per_total = totals;
            if run > 0 {
                ln_divisor += Tile::load(simd, &totals).ln();
                per_total = Tile::load(simd, &totals).recip().to_array();
            }
            for (row, products) in self.by_row.chunks_exact_mut(width).enumerate().take(ROWS) {
                let mut total = Tile::zero(simd);
                for (tile, (stored, &prior)) in products.iter_mut().zip(prior).enumerate() {
                    let mut product =
                        if run == 0 { prior } else { (*stored * per_total[row]).max(prior * LEAST_SHARE) };
                    for starts in chosen {
                        product *= self.probabilities[starts[row] as usize + tile];
                    }
                    *stored = product;
                    total += product;
                }
                totals[row] = total.sum();
            }
        }
        (Tile::load(simd, &totals), ln_divisor)
    }

    /// Adds `by_row`, times each row's factor, to the counts of the answers that were last filled in.
    #[simd]
    pub fn count(&mut self, simd: S, factors: Tile<S>) {
        if self.counts.is_empty() {
            refill(&mut self.counts, self.probabilities.len(), Tile::zero(simd));
        }
        let (factors, width) = (factors.to_array(), self.by_row.len() / ROWS);
        for (row, posteriors) in self.by_row.chunks_exact(width).enumerate().take(ROWS) {
            for (tile, &posterior) in posteriors.iter().enumerate() {
                let weighted = posterior * factors[row];
                for starts in &self.chosen {
                    self.counts[starts[row] as usize + tile] += weighted;
                }
            }
        }
    }

    /// Turns the counts into the derivatives by each item's thresholds, by its a, and by its b along the site's axes.
    #[simd]
    pub fn finish(
        &self,
        simd: S,
        layout: &ItemLayout,
        form: &ReducedForm,
        site: &Site,
        first: usize,
        sums: &mut Sums<S>,
    ) {
        let (width, zero) = (site.tiles(), Tile::zero(simd));
        let (mut own, mut of_thresholds) = (Vec::new(), Vec::new());
        for table in self.tables.iter().filter(|_| !self.counts.is_empty()) {
            let (counts, mut stride) = (&self.counts[table.entries.start * width..table.entries.end * width], width);
            for place in table.places.clone() {
                refill(&mut own, self.sizes[place] * width, zero);
                for (run, answer) in counts.chunks_exact(stride).zip((0..self.sizes[place]).cycle()) {
                    for entry in run.chunks_exact(width) {
                        for (sum, &count) in own[answer * width..].iter_mut().zip(entry) {
                            *sum += count;
                        }
                    }
                }
                stride *= self.sizes[place];

                let (item, offsets) = (site.items[place], site.offsets(place));
                refill(&mut of_thresholds, layout.thresholds[item], zero);
                let (mut of_z, mut along) = (zero, [zero; MOST_GRID_DIMENSIONS]);
                for (category, counts) in own.chunks_exact(width).enumerate().take(layout.thresholds[item] + 1) {
                    let codes = Tile::splat(simd, category as f64);
                    let answers = Ordinal::new(layout.families[item], codes, layout.thresholds_of(form, item));
                    for (tile, (&count, z)) in counts.iter().zip(offsets.as_chunks().0).enumerate() {
                        let score = answers.add_scores(Tile::load(simd, z), count, &mut of_thresholds);
                        of_z += score;
                        for axis in 0..site.axes.rows() {
                            let nodes = Tile::load(simd, &site.nodes.row(axis).as_chunks().0[tile]);
                            along[axis] = score.mul_add(nodes, along[axis]);
                        }
                    }
                }
                for (below, &score) in of_thresholds.iter().enumerate() {
                    sums.add(first + layout.own_stat(item) + below, score);
                }
                sums.add(first + layout.term_stat(item), of_z);
                site.add_along_axes(&along, first + layout.loading_stat(item), sums);
            }
        }
    }
}

/// Deals consecutive items with these numbers of answers into tables of at most `largest` entries, or of one item.
fn group(sizes: &[usize], largest: usize) -> Vec<Table> {
    let mut tables: Vec<Table> = Vec::new();
    for (place, &size) in sizes.iter().enumerate() {
        match tables.last_mut() {
            Some(last) if last.entries.len() * size <= largest => {
                last.places.end += 1;
                last.entries.end = last.entries.start + last.entries.len() * size;
            }
            last => {
                let start = last.map_or(0, |last| last.entries.end);
                tables.push(Table { places: place..place + 1, entries: start..start + size });
            }
        }
    }
    tables
}
