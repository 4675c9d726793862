//! The unlike kinds of start that every mixture takes turns at. Starts of one kind can agree on a poor optimum.

use rand::RngExt;

use crate::Data;
use crate::numeric::random::{Stream, choose};

/// Where a start comes from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum StartKind {
    /// Clusters of rows on all items.
    Clusters,
    /// Random values.
    Random,
    /// Cuts on this item. Where its answers heap, the best classes often lie along the heaps.
    Cuts(usize),
    /// The best fit with one class fewer, with a class split in two.
    Smaller,
}

impl StartKind {
    /// The kind of start number `index`. The items take their turns at being cut.
    pub fn of(index: usize, data: &Data, has_smaller: bool) -> Self {
        if has_smaller && index % 3 == 1 {
            return Self::Smaller;
        }
        let fresh = if has_smaller { index - (index + 1) / 3 } else { index };
        let (categorical, continuous) = (data.categories().len(), data.scales.len());
        match (continuous, fresh % 4) {
            (0, _) if fresh % 6 == 5 => Self::Cuts(fresh / 6 % categorical),
            (0, 0 | 2) | (_, 0) => Self::Clusters,
            (0, _) | (_, 1) => Self::Random,
            (_, turn) => Self::Cuts(categorical + (2 * (fresh / 4) + turn - 2) % continuous),
        }
    }
}

/// A new order of the classes, in which the class `moved` is a copy of the `host`.
pub(crate) struct ClassChange {
    pub order: Vec<usize>,
    pub moved: usize,
    pub host: usize,
}

impl ClassChange {
    /// One more class, which copies one of those with these shares.
    pub fn addition(shares: &[f64], stream: &mut Stream) -> Self {
        let host = choose(&shares.iter().map(|share| share.sqrt()).collect::<Vec<_>>(), stream);
        Self { order: (0..shares.len()).chain([host]).collect(), moved: shares.len(), host }
    }

    /// A class is given up, more likely a small one, and copies another.
    pub fn relocation(shares: &[f64], stream: &mut Stream) -> Option<Self> {
        let moved = (shares.len() > 1).then(|| Self::minor_class(shares, stream))?;
        let host = choose(
            &(0..shares.len()).map(|class| f64::from(class != moved) * shares[class]).collect::<Vec<_>>(),
            stream,
        );
        Some(Self {
            order: (0..shares.len()).map(|class| if class == moved { host } else { class }).collect(),
            moved,
            host,
        })
    }

    /// A class, more likely a small one.
    pub fn minor_class(shares: &[f64], stream: &mut Stream) -> usize {
        choose(&shares.iter().map(|share| (share + 0.01).recip()).collect::<Vec<_>>(), stream)
    }
}

/// How a new class is set apart from the class that it copies. A `width` multiplies its standard deviations.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Split {
    /// The two move in opposite random directions.
    Apart,
    /// The two take different answers to this item.
    OnItem(usize),
    /// A small class begins at this pattern's answers.
    AtRow { pattern: usize, width: f64 },
    /// A narrow class begins at one answer to a continuous item, which is numbered among those.
    AtAnswer { item: usize, value: f64, width: f64 },
    /// The two differ only in their spread.
    Wider(f64),
}

impl Split {
    /// A random way. `misfit` says how far a pattern lies from every class.
    pub fn choose(data: &Data, own_variances: bool, misfit: impl Fn(usize) -> f64, stream: &mut Stream) -> Self {
        let any_pattern = |stream: &mut Stream| stream.random_range(0..data.patterns.len());
        let narrow = |stream: &mut Stream| 0.1 * 5f64.powf(stream.random());
        match stream.random_range(0..if own_variances { 12 } else { 6 }) {
            0 | 1 => Self::Apart,
            2 | 3 => Self::OnItem(stream.random_range(0..data.categories().len() + data.scales.len())),
            4 => Self::AtRow { pattern: any_pattern(stream), width: 1.0 },
            5 | 6 => {
                let drawn = (0..stream.random_range(4..64)).map(|_| any_pattern(stream));
                let farthest = drawn.map(|pattern| (misfit(pattern), pattern)).max_by(|a, b| a.0.total_cmp(&b.0));
                Self::AtRow { pattern: farthest.map_or(0, |(_, pattern)| pattern), width: 1.0 }
            }
            7 => Self::AtRow { pattern: any_pattern(stream), width: 0.5 },
            8 => Self::Wider(if stream.random() { 2.0 } else { 0.5 }),
            _ => {
                let item = stream.random_range(0..data.scales.len());
                let value = data.filled_values(any_pattern(stream)).nth(item).unwrap_or_default();
                Self::AtAnswer { item, value, width: narrow(stream) }
            }
        }
    }

    /// The new class's part of the share that the two have together.
    pub fn part(self) -> f64 {
        match self {
            Self::Apart | Self::OnItem(_) => 0.5,
            Self::AtAnswer { .. } | Self::Wider(_) => 0.25,
            Self::AtRow { .. } => 0.1,
        }
    }
}
