//! Looks up the likelihood of several categorical answers at once.
//!
//! Items are joined into a few bundles, and each bundle's observed sub-patterns get a cell in a table. A row's
//! likelihood is then one look-up per bundle, and its posterior is added to as many cells. Each cell joins two
//! earlier ones, down to the single categories, so filling the table and summing it back cost one operation a
//! cell. Missing answers and any number of categories take the same path. A vector's lanes are classes here.

use fearless_simd::prelude::*;

use super::{Data, MISSING, cells};
use crate::numeric::ROWS;

/// A vector of doubles of any width.
pub(crate) trait Classes<S: Simd>: SimdFloat<S, Element = f64> {}
impl<S: Simd, V: SimdFloat<S, Element = f64>> Classes<S> for V {}

#[derive(Debug)]
pub(crate) struct Lookup {
    /// The first cells are the categories; the one after them stands for a missing answer.
    pub categories: usize,
    /// Whether a typical row's probability is large enough to compute without logarithms.
    pub suits_products: bool,
    /// The two cells that each later cell joins.
    joins: Vec<[u32; 2]>,
    bundles: usize,
    /// Tiles × bundles: each row's cell.
    rows: Vec<[u32; ROWS]>,
}

/// Each row's sub-pattern of some items, numbered from zero, and each sub-pattern's cell.
struct Bundle {
    rows: Vec<u16>,
    cells: Vec<u32>,
}

impl Lookup {
    pub fn new(data: &Data) -> Self {
        let categories = data.categories().iter().sum();
        let suits_products = data.categories().iter().map(|&count| (count as f64).ln()).sum::<f64>() < 400.0;
        let mut lookup = Self { categories, suits_products, joins: Vec::new(), bundles: 0, rows: Vec::new() };
        let mut columns = vec![Vec::with_capacity(data.tiles() * ROWS); data.categories().len()];
        for tile in 0..data.tiles() {
            columns.iter_mut().zip(data.codes(tile)).for_each(|(column, codes)| column.extend_from_slice(codes));
        }
        let levels: Vec<usize> = (data.categories().iter().zip(&columns))
            .map(|(count, column)| count + usize::from(column.contains(&MISSING)))
            .collect();
        let ranges: Vec<_> = cells(data.categories()).collect();
        let single = |item: usize| Bundle {
            rows: columns[item].iter().map(|&code| u16::from(code.min(ranges[item].len() as u8))).collect(),
            cells: ranges[item].clone().chain([categories]).map(|cell| cell as u32).collect(),
        };
        let plan = plan(&levels, data.patterns.len());
        lookup.bundles = plan.len();
        lookup.rows = vec![[0; ROWS]; data.tiles() * plan.len()];
        for (index, items) in plan.into_iter().enumerate() {
            let bundle = lookup.join(items, &single);
            let places = lookup.rows.iter_mut().skip(index).step_by(lookup.bundles);
            for (cells, rows) in places.zip(bundle.rows.as_chunks::<ROWS>().0) {
                *cells = rows.map(|local| bundle.cells[usize::from(local)]);
            }
        }
        lookup
    }

    fn join(&mut self, items: std::ops::Range<usize>, single: &impl Fn(usize) -> Bundle) -> Bundle {
        if items.len() == 1 {
            return single(items.start);
        }
        let middle = items.start + items.len() / 2;
        let (mut left, right) = (self.join(items.start..middle, single), self.join(middle..items.end, single));
        let mut numbers = vec![u16::MAX; left.cells.len() * right.cells.len()];
        let mut cells = Vec::new();
        for (a, &b) in left.rows.iter_mut().zip(&right.rows) {
            let number = &mut numbers[*a as usize * right.cells.len() + b as usize];
            if *number == u16::MAX {
                *number = cells.len() as u16;
                cells.push(self.cells() as u32);
                self.joins.push([left.cells[*a as usize], right.cells[b as usize]]);
            }
            *a = *number;
        }
        Bundle { rows: left.rows, cells }
    }

    pub fn cells(&self) -> usize {
        self.categories + 1 + self.joins.len()
    }

    /// Fills the table from its categories: by products, or by sums if they are logarithms.
    #[inline(always)]
    pub fn fill<S: Simd, V: Classes<S>, const LOG: bool>(&self, simd: S, table: &mut [V]) {
        table[self.categories] = V::splat(simd, if LOG { 0.0 } else { 1.0 });
        for (index, &[a, b]) in self.joins.iter().enumerate() {
            let (a, b) = (table[a as usize], table[b as usize]);
            table[self.categories + 1 + index] = if LOG { a + b } else { a * b };
        }
    }

    /// `first` joined with the likelihood of each of four rows: quarter `quarter` of the tile.
    #[inline(always)]
    pub fn gather<S: Simd, V: Classes<S>, const LOG: bool>(
        &self,
        table: &[V],
        tile: usize,
        quarter: usize,
        first: V,
    ) -> [V; 4] {
        let mut joint = [first; 4];
        for cells in &self.rows[tile * self.bundles..][..self.bundles] {
            for row in 0..4 {
                let value = table[cells[4 * quarter + row] as usize];
                joint[row] = if LOG { joint[row] + value } else { joint[row] * value };
            }
        }
        joint
    }

    /// Adds four rows' weighted posteriors to their cells.
    #[inline(always)]
    pub fn scatter<S: Simd, V: Classes<S>>(&self, counts: &mut [V], tile: usize, quarter: usize, posterior: [V; 4]) {
        for cells in &self.rows[tile * self.bundles..][..self.bundles] {
            for row in 0..4 {
                counts[cells[4 * quarter + row] as usize] += posterior[row];
            }
        }
    }

    /// Sums the cells' counts down to the categories. Gives the total count.
    #[inline(always)]
    pub fn collapse<S: Simd, V: Classes<S>>(&self, counts: &mut [V], items: usize) -> V {
        for (index, &[a, b]) in self.joins.iter().enumerate().rev() {
            let count = counts[self.categories + 1 + index];
            counts[a as usize] += count;
            counts[b as usize] += count;
        }
        let mut total = counts[self.categories];
        for &count in &counts[..self.categories] {
            total += count;
        }
        total * (items as f64).recip()
    }
}

/// Splits the items into the bundles that make a pass cheapest.
fn plan(levels: &[usize], rows: usize) -> Vec<std::ops::Range<usize>> {
    /// What a cell costs, in look-ups.
    const CELL: f64 = 2.0;
    let bundles = |most: usize| {
        let mut bundles: Vec<(std::ops::Range<usize>, usize)> = Vec::new();
        for (item, &count) in levels.iter().enumerate() {
            match bundles.last_mut() {
                Some((items, cells)) if *cells * count <= most => (items.end, *cells) = (item + 1, *cells * count),
                _ => bundles.push((item..item + 1, count)),
            }
        }
        bundles
    };
    // Each chunk of a pass fills its own table, and a table beyond the cache slows every look-up.
    let rows = rows.min(8192);
    let cost = |bundles: &Vec<(std::ops::Range<usize>, usize)>| {
        let cells: usize = bundles.iter().map(|(_, cells)| rows.min(*cells)).sum();
        (bundles.len() * rows) as f64 * (1.0 + (cells as f64 / 4096.0).min(2.0)) + CELL * cells as f64
    };
    let plans = (1..=10).map(|power| bundles(1 << power));
    let best = plans.min_by(|a, b| cost(a).total_cmp(&cost(b))).unwrap_or_default();
    best.into_iter().map(|(items, _)| items).collect()
}
