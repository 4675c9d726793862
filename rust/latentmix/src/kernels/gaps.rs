//! Which continuous answers the rows of a tile lack.

use crate::numeric::{Lanes, ROWS};

#[derive(Default)]
pub(super) struct Gaps {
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
        let count = |lanes: &Lanes| lanes.0.iter().map(|value| usize::from(value.is_nan())).sum::<usize>();
        let missing = |row: usize| (0..values.len()).filter(move |&item| values[item].0[row].is_nan());
        let are_alike = values.iter().all(|lanes| count(lanes) % ROWS == 0);
        if are_alike && self.are_alike && missing(0).eq(self.items[0].iter().copied()) {
            return false;
        }
        for (row, items) in self.items.iter_mut().enumerate() {
            items.clear();
            if row == 0 || !are_alike {
                items.extend(missing(row));
            }
        }
        self.are_alike = are_alike;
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
