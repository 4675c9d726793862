//! The origin and unit in which a column is fitted, so that floors and starts are free of the user's.

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use crate::numeric::{Lanes, Tile, vectorized};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Scale {
    pub centre: f64,
    pub spread: f64,
    /// The weight of the rows that have a value.
    pub(super) weight: f64,
    pub(super) varies: bool,
}

impl Scale {
    /// The weighted mean and standard deviation of each of tiles × `columns`.
    pub(super) fn of_columns(tiles: &[Lanes], columns: usize, weights: &[Lanes]) -> Vec<Self> {
        // About one of its own values, a constant column has no rounding error to pass for spread.
        let first = |column: usize| {
            let mut values = tiles
                .iter()
                .skip(column)
                .step_by(columns)
                .zip(weights)
                .flat_map(|(values, weights)| values.0.into_iter().zip(weights.0));
            values.find(|&(value, weight)| !value.is_nan() && weight > 0.0).map_or(0.0, |(value, _)| value)
        };
        let mut centres: Vec<f64> = (0..columns).map(first).collect();
        let sums = |centres: &[f64]| vectorized!(simd => moments(simd, tiles, centres, weights));
        let rough = sums(&centres);
        centres.iter_mut().zip(rough).for_each(|(centre, [weight, sum, _])| *centre += sum / (weight + 1e-300));
        let scale = |(&centre, [weight, _, squares]): (&f64, [f64; 3])| Self {
            centre,
            spread: if squares > 0.0 { (squares / weight).sqrt() } else { 1.0 },
            weight,
            varies: squares > 0.0,
        };
        centres.iter().zip(sums(&centres)).map(scale).collect()
    }

    /// Puts tiles × columns on these scales.
    pub(super) fn standardize(scales: &[Self], tiles: &mut [Lanes]) {
        for (lanes, scale) in tiles.iter_mut().zip(scales.iter().cycle()) {
            lanes.0 = lanes.0.map(|value| scale.apply(value));
        }
    }

    /// The scale that undoes this one.
    pub fn inverse(self) -> Self {
        Self { centre: -self.centre / self.spread, spread: self.spread.recip(), ..self }
    }

    #[inline]
    pub fn apply(self, value: f64) -> f64 {
        (value - self.centre) / self.spread
    }
}

/// Each column's Σw, Σwd and Σwd² over the values present, with d about its centre.
#[simd]
pub(super) fn moments<S: Simd>(simd: S, tiles: &[Lanes], centres: &[f64], weights: &[Lanes]) -> Vec<[f64; 3]> {
    let mut sums = vec![[Tile::zero(simd); 3]; centres.len()];
    for (values, weights) in tiles.chunks_exact(centres.len().max(1)).zip(weights) {
        for ((y, &centre), [total, sum, squares]) in values.iter().zip(centres).zip(&mut sums) {
            let y = Tile::load(simd, &y.0);
            let (weight, d) = (y.if_present(Tile::load(simd, &weights.0)), y.if_present(y - centre));
            (*total, *sum, *squares) = (*total + weight, weight.mul_add(d, *sum), (weight * d).mul_add(d, *squares));
        }
    }
    let mut totals = Vec::with_capacity(sums.len());
    for [total, sum, squares] in sums {
        totals.push([total.sum(), sum.sum(), squares.sum()]);
    }
    totals
}
