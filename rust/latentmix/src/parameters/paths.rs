//! Sets of factors, and the paths that lead from one factor to another.

/// The most factors that a model may have.
pub const MAX_FACTORS: usize = 30;

/// A set of factors, with one bit for each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct FactorSet(u32);

impl FactorSet {
    pub fn of(factor: usize) -> Self {
        Self(1 << factor)
    }

    pub fn insert(&mut self, factor: usize) {
        self.0 |= 1 << factor;
    }

    pub fn contains(self, factor: usize) -> bool {
        self.meets(Self::of(factor))
    }

    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    /// Whether the two have a factor in common.
    pub fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub fn is_within(self, other: Self) -> bool {
        self.without(other).is_empty()
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }
}

/// For each factor, those that it leads to by one path or several.
#[derive(Default)]
pub(super) struct Paths([FactorSet; MAX_FACTORS]);

impl Paths {
    /// Adds a path, and says whether the paths are still free of loops.
    pub fn add(&mut self, from: usize, to: usize) -> bool {
        let onward = self.0[to].union(FactorSet::of(to));
        for (factor, reached) in self.0.iter_mut().enumerate() {
            if factor == from || reached.contains(from) {
                *reached = reached.union(onward);
            }
        }
        !onward.contains(from)
    }

    /// The factor itself, and all that it leads to.
    pub fn onward(&self, factor: usize) -> FactorSet {
        self.0[factor].union(FactorSet::of(factor))
    }
}
