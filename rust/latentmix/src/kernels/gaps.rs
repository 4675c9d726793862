//! Which continuous answers the rows of a tile lack.

use crate::numeric::{Lanes, ROWS};

#[derive(Default)]
pub(super) struct Gaps {
    /// For each item, a bit for each row that lacks it. It is empty for a complete tile.
    rows: Vec<u64>,
    /// Each row's missing items. If all rows lack the same, only the first row's are kept.
    items: [Vec<usize>; ROWS],
    are_alike: bool,
    /// How many each row lacks.
    pub counts: [f64; ROWS],
    most: usize,
}

impl Gaps {
    /// Finds those of a tile. Says whether they may differ from those of the tile before.
    #[inline(always)]
    pub fn find(&mut self, values: &[Lanes], is_complete: bool) -> bool {
        let values = if is_complete { &[] } else { values };
        let mut is_same = self.rows.len() == values.len();
        self.rows.resize(values.len(), 0);
        for (rows, lanes) in self.rows.iter_mut().zip(values) {
            let bits = (0..ROWS).fold(0, |bits, row| bits | u64::from(lanes.0[row].is_nan()) << row);
            is_same &= std::mem::replace(rows, bits) == bits;
        }
        if is_same {
            return false;
        }

        self.are_alike = self.rows.iter().all(|rows| (rows.count_ones() as usize).is_multiple_of(ROWS));
        self.items.iter_mut().for_each(Vec::clear);
        for (item, &rows) in self.rows.iter().enumerate() {
            let mut rest = if self.are_alike { rows & 1 } else { rows };
            while rest != 0 {
                self.items[rest.trailing_zeros() as usize].push(item);
                rest &= rest - 1;
            }
        }
        self.counts = std::array::from_fn(|row| self.of_row(row).len() as f64);
        self.most = self.items.iter().map(Vec::len).max().unwrap_or(0);
        true
    }

    /// The most that any row lacks.
    #[inline(always)]
    pub fn most(&self) -> usize {
        self.most
    }

    /// The missing items, if every row lacks the same.
    #[inline(always)]
    pub fn common(&self) -> Option<&[usize]> {
        self.are_alike.then_some(&self.items[0])
    }

    /// Each row with its missing items.
    #[inline(always)]
    pub fn by_row(&self) -> impl Iterator<Item = (usize, &[usize])> {
        (0..ROWS).map(|row| (row, self.of_row(row)))
    }

    #[inline(always)]
    fn of_row(&self, row: usize) -> &[usize] {
        &self.items[if self.are_alike { 0 } else { row }]
    }
}
