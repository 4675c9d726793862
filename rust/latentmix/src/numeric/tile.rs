//! One value for each of sixteen rows: the unit of vector work.
//!
//! Sixteen doubles are two AVX-512, four AVX2 or eight NEON registers, so every operation has independent
//! parts to overlap, and a loop over items or classes pays its overhead once for all the rows.
//!
//! The operations are inlined only in optimised builds. In others each copy would keep its own temporaries, and a
//! kernel's frame would outgrow a thread's stack.

use std::ops::{Add, AddAssign, Div, Mul, MulAssign, Neg, Sub, SubAssign};

use fearless_simd::{f64x4, f64x8, prelude::*};

/// The rows in a tile.
pub(crate) const ROWS: usize = 16;

/// A tile in memory, whatever the instruction set.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(align(64))]
pub(crate) struct Lanes(pub [f64; ROWS]);

/// A tile in registers.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tile<S: Simd>(pub(super) [f64x8<S>; 2]);

/// Applies one expression to both halves of its tiles.
macro_rules! halves {
    ($($name:ident = $tile:expr),+ => $body:expr) => {{
        let low = { $(let $name = $tile.0[0];)+ $body };
        let high = { $(let $name = $tile.0[1];)+ $body };
        Tile([low, high])
    }};
}
pub(super) use halves;

impl<S: Simd> Tile<S> {
    #[cfg_attr(optimized, inline(always))]
    pub fn splat(simd: S, value: f64) -> Self {
        Self([f64x8::splat(simd, value); 2])
    }

    #[cfg_attr(optimized, inline(always))]
    pub fn zero(simd: S) -> Self {
        Self::splat(simd, 0.0)
    }

    /// Another value in every row.
    #[cfg_attr(optimized, inline(always))]
    pub fn filled(self, value: f64) -> Self {
        Self::splat(self.0[0].simd, value)
    }

    /// The first of these values, one in each row, and zeros when they run out.
    #[cfg_attr(optimized, inline(always))]
    pub fn filled_from(self, values: &[f64]) -> Self {
        let mut lanes = [0.0; ROWS];
        lanes.iter_mut().zip(values).for_each(|(lane, &value)| *lane = value);
        Self::load(self.0[0].simd, &lanes)
    }

    #[cfg_attr(optimized, inline(always))]
    pub fn load(simd: S, values: &[f64; ROWS]) -> Self {
        Self([f64x8::from_slice(simd, &values[..8]), f64x8::from_slice(simd, &values[8..])])
    }

    #[cfg_attr(optimized, inline(always))]
    pub fn from_codes(simd: S, codes: &[u8; ROWS]) -> Self {
        let mut values = [0.0; ROWS];
        for row in 0..ROWS {
            values[row] = f64::from(i32::from(codes[row]));
        }
        Self::load(simd, &values)
    }

    #[cfg_attr(optimized, inline(always))]
    pub fn to_array(self) -> [f64; ROWS] {
        let mut values = [0.0; ROWS];
        self.0[0].store_slice(&mut values[..8]);
        self.0[1].store_slice(&mut values[8..]);
        values
    }

    #[cfg_attr(optimized, inline(always))]
    pub fn get(&self, row: usize) -> f64 {
        self.0[row / 8][row % 8]
    }

    #[cfg_attr(optimized, inline(always))]
    pub fn set(&mut self, row: usize, value: f64) {
        self.0[row / 8][row % 8] = value;
    }

    /// `self * factor + term`, fused where the CPU can.
    #[cfg_attr(optimized, inline(always))]
    pub fn mul_add(self, factor: Self, term: Self) -> Self {
        halves!(a = self, b = factor, c = term => a.mul_add(b, c))
    }

    /// `self * factor + term` for a factor that all rows share.
    #[cfg_attr(optimized, inline(always))]
    pub fn scale_add(self, factor: f64, term: Self) -> Self {
        self.mul_add(self.filled(factor), term)
    }

    /// `self` plus each tile times its factor.
    #[cfg_attr(optimized, inline(always))]
    pub fn combine(mut self, tiles: &[Self], factors: &[f64]) -> Self {
        for (tile, &factor) in tiles.iter().zip(factors) {
            self = tile.scale_add(factor, self);
        }
        self
    }

    /// As `combine`, in two chains: a long single one waits on each multiplication in turn.
    #[cfg_attr(optimized, inline(always))]
    pub fn combine_many(mut self, tiles: &[Self], factors: &[f64]) -> Self {
        let ((pairs, last), (factor_pairs, last_factor)) =
            (tiles.as_chunks::<2>(), factors[..tiles.len()].as_chunks::<2>());
        let mut other = self.filled(0.0).combine(last, last_factor);
        for ([a, b], &[f, g]) in pairs.iter().zip(factor_pairs) {
            (self, other) = (a.scale_add(f, self), b.scale_add(g, other));
        }
        self + other
    }

    #[cfg_attr(optimized, inline(always))]
    pub fn max(self, other: Self) -> Self {
        halves!(a = self, b = other => a.max(b))
    }

    #[cfg_attr(optimized, inline(always))]
    pub fn min(self, other: Self) -> Self {
        halves!(a = self, b = other => a.min(b))
    }

    #[cfg_attr(optimized, inline(always))]
    pub fn sqrt(self) -> Self {
        halves!(a = self => a.sqrt())
    }

    #[cfg_attr(optimized, inline(always))]
    pub fn recip(self) -> Self {
        self.filled(1.0) / self
    }

    /// `then` in the rows where `self` equals `other`, else `otherwise`.
    #[cfg_attr(optimized, inline(always))]
    pub fn if_equal(self, other: Self, then: Self, otherwise: Self) -> Self {
        halves!(a = self, b = other, c = then, d = otherwise => a.simd_eq(b).select(c, d))
    }

    /// `then` in the rows where `self` is less than `other`, else `otherwise`.
    #[cfg_attr(optimized, inline(always))]
    pub fn if_less(self, other: Self, then: Self, otherwise: Self) -> Self {
        halves!(a = self, b = other, c = then, d = otherwise => a.simd_lt(b).select(c, d))
    }

    /// `then` in the rows where `self` is this index, else zero.
    #[cfg_attr(optimized, inline(always))]
    pub fn if_index(self, index: usize, then: Self) -> Self {
        self.if_equal(self.filled(f64::from(index as i32)), then, self.filled(0.0))
    }

    /// Each row's entry of `table` at its code; one where it has none, as for a missing answer.
    #[cfg_attr(optimized, inline(always))]
    pub fn look_up(self, table: &[f64]) -> Self {
        let mut found = self.filled(1.0);
        for (code, &value) in (0..).zip(table) {
            found = self.if_equal(self.filled(f64::from(code)), self.filled(value), found);
        }
        found
    }

    /// `then` in the rows where `self` is a number, else zero.
    #[cfg_attr(optimized, inline(always))]
    pub fn if_present(self, then: Self) -> Self {
        self.if_equal(self, then, self.filled(0.0))
    }

    #[cfg_attr(optimized, inline(always))]
    pub fn sum(self) -> f64 {
        (self.0[0] + self.0[1]).reduce_sum()
    }

    /// The first eight rows, or the last.
    #[cfg_attr(optimized, inline(always))]
    pub fn half(&self, half: usize) -> f64x8<S> {
        self.0[half]
    }

    #[cfg_attr(optimized, inline(always))]
    pub fn set_half(&mut self, half: usize, values: f64x8<S>) {
        self.0[half] = values;
    }

    #[cfg_attr(optimized, inline(always))]
    pub fn largest(self) -> f64 {
        self.0[0].max(self.0[1]).reduce_max()
    }

    #[cfg_attr(optimized, inline(always))]
    pub fn smallest(self) -> f64 {
        self.0[0].min(self.0[1]).reduce_min()
    }
}

macro_rules! arithmetic {
    ($trait:ident $method:ident $(, $assign:ident $assign_method:ident)?) => {
        impl<S: Simd> $trait for Tile<S> {
            type Output = Self;
            #[cfg_attr(optimized, inline(always))]
            fn $method(self, other: Self) -> Self {
                halves!(a = self, b = other => a.$method(b))
            }
        }
        impl<S: Simd> $trait<f64> for Tile<S> {
            type Output = Self;
            #[cfg_attr(optimized, inline(always))]
            fn $method(self, other: f64) -> Self {
                self.$method(self.filled(other))
            }
        }
        $(impl<S: Simd> $assign for Tile<S> {
            #[cfg_attr(optimized, inline(always))]
            fn $assign_method(&mut self, other: Self) {
                *self = (*self).$method(other);
            }
        })?
    };
}
arithmetic!(Add add, AddAssign add_assign);
arithmetic!(Sub sub, SubAssign sub_assign);
arithmetic!(Mul mul, MulAssign mul_assign);
arithmetic!(Div div);

impl<S: Simd> Neg for Tile<S> {
    type Output = Self;
    #[cfg_attr(optimized, inline(always))]
    fn neg(self) -> Self {
        halves!(a = self => -a)
    }
}

/// Makes a vector hold so many copies of a tile. `Vec::resize` would write them without the vector instructions.
#[cfg_attr(optimized, inline(always))]
pub(crate) fn refill<S: Simd>(tiles: &mut Vec<Tile<S>>, len: usize, value: Tile<S>) {
    tiles.clear();
    tiles.reserve(len);
    for _ in 0..len {
        tiles.push(value);
    }
}

/// Turns sixteen tiles about, so that lane b of tile a becomes lane a of tile b. Each side has a stride between tiles.
#[cfg_attr(optimized, inline(always))]
pub(crate) fn transpose<S: Simd>(simd: S, (source, from): (&[Tile<S>], usize), (target, to): (&mut [Tile<S>], usize)) {
    let (source, target) = (&source[..=15 * from], &mut target[..=15 * to]);
    for quarter in 0..4 {
        let mut turned = [[f64x4::splat(simd, 0.0); 4]; 4];
        for (block, turned) in turned.iter_mut().enumerate() {
            let mut rows = [f64x4::splat(simd, 0.0); 4];
            for (row, lanes) in rows.iter_mut().enumerate() {
                let (low, high) = source[(4 * block + row) * from].0[quarter / 2].split();
                *lanes = if quarter % 2 == 0 { low } else { high };
            }
            let [a, b, c, d] = rows;
            let (early, late) = ([a.zip_low(c), b.zip_low(d)], [a.zip_high(c), b.zip_high(d)]);
            *turned = [
                early[0].zip_low(early[1]),
                early[0].zip_high(early[1]),
                late[0].zip_low(late[1]),
                late[0].zip_high(late[1]),
            ];
        }
        for lane in 0..4 {
            let [a, b, c, d] = [turned[0][lane], turned[1][lane], turned[2][lane], turned[3][lane]];
            target[(4 * quarter + lane) * to] = Tile([a.combine(b), c.combine(d)]);
        }
    }
}
