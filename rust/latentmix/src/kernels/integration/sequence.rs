//! Points that fill the unit cube evenly, shifted at random for each row.

use fearless_simd::Simd;
use rand::RngExt;

use crate::numeric::Tile;
use crate::numeric::random::Stream;

/// Each coordinate moves round the unit interval by its own stride, the fractional part of a prime's square root.
pub(super) struct Sequence<S: Simd> {
    point: Vec<Tile<S>>,
    strides: Vec<f64>,
}

impl<S: Simd> Sequence<S> {
    #[inline(always)]
    pub fn new(simd: S, dimensions: usize, stream: &mut Stream) -> Self {
        let primes = (2..).filter(|&number: &u32| (2..number).all(|divisor| number % divisor != 0));
        let mut point = Vec::with_capacity(dimensions);
        for _ in 0..dimensions {
            point.push(Tile::load(simd, &std::array::from_fn(|_| stream.random())));
        }
        Self { point, strides: primes.take(dimensions).map(|prime| f64::from(prime).sqrt().fract()).collect() }
    }

    #[inline(always)]
    pub fn advance(&mut self) -> &[Tile<S>] {
        for (coordinate, &stride) in self.point.iter_mut().zip(&self.strides) {
            let moved = *coordinate + stride;
            *coordinate = moved.if_less(moved.filled(1.0), moved, moved - 1.0);
        }
        &self.point
    }
}
