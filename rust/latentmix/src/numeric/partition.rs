//! Sets of things that are linked, directly or through others.

/// The numbers below some count, in sets that grow by joining.
pub(crate) struct Partition(Vec<usize>);

impl Partition {
    /// Each number in a set of its own.
    pub fn new(count: usize) -> Self {
        Self((0..count).collect())
    }

    /// The least member of a number's set.
    pub fn first(&mut self, mut member: usize) -> usize {
        while self.0[member] != member {
            self.0[member] = self.0[self.0[member]];
            member = self.0[member];
        }
        member
    }

    pub fn join(&mut self, a: usize, b: usize) {
        let (a, b) = (self.first(a), self.first(b));
        self.0[a.max(b)] = a.min(b);
    }

    pub fn join_all(&mut self, members: impl IntoIterator<Item = usize>) {
        let mut members = members.into_iter();
        if let Some(first) = members.next() {
            members.for_each(|other| self.join(first, other));
        }
    }

    /// For each number, the least member of its set.
    pub fn firsts(mut self) -> Vec<usize> {
        (0..self.0.len()).map(|member| self.first(member)).collect()
    }

    /// Each set's members, rising.
    pub fn sets(self) -> Vec<Vec<usize>> {
        let firsts = self.firsts();
        let mut sets = vec![Vec::new(); firsts.len()];
        for (member, &first) in firsts.iter().enumerate() {
            sets[first].push(member);
        }
        sets.retain(|set| !set.is_empty());
        sets
    }
}
