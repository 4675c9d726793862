//! How a rule's nodes move with α, which turns an integral's derivatives by its nodes into those by α.

use std::ops::{Add, Mul, Sub};

use super::rule::{Nodes, Rule, Stick, breaks};
use crate::numeric::quadrature::beta_rule;

pub(super) struct Slopes<'a> {
    rule: &'a Rule,
    nodes: &'a Nodes,
    /// Per break of the stick: the derivatives of its shares and log weights by its own α, and by any later one.
    moves: Vec<[Stick; 2]>,
}

fn differences(at: f64, stick: impl Fn(f64) -> Stick) -> Stick {
    let step = 1e-4 * at;
    let slopes = |((high, up), (low, down)): ((f64, f64), (f64, f64))| {
        ((high - low) / (2.0 * step), (up - down) / (up + down + 1e-300) / step)
    };
    stick(at + step).into_iter().zip(stick(at - step)).map(slopes).collect()
}

impl<'a> Slopes<'a> {
    pub fn new(rule: &'a Rule, nodes: &'a Nodes, alpha: &[f64]) -> Self {
        let stick = |own, rest| beta_rule(own, rest, rule.order);
        let both = |(own, rest)| [differences(own, |own| stick(own, rest)), differences(rest, |rest| stick(own, rest))];
        let mut moves: Vec<[Stick; 2]> = breaks(alpha).map(both).collect();
        // The nodes' weights are scaled to sum to one.
        for (place, moves) in moves.iter_mut().enumerate() {
            for moves in moves {
                let terms = rule.points.iter().zip(&nodes.weights);
                let mean: f64 = terms.map(|(point, weight)| weight * moves[usize::from(point[place])].1).sum();
                moves.iter_mut().for_each(|(_, by_weight)| *by_weight -= mean);
            }
        }
        Self { rule, nodes, moves }
    }

    /// Adds a node's part of the derivatives by α, given those by its log weight and by its grades. Each entry of
    /// `rises` is one profile's derivative less that of the profile before, so a break adds to only two.
    #[inline(always)]
    pub fn add<T>(&self, node: usize, by_weight: T, by_grade: &[T], rises: &mut [T])
    where
        T: Copy + Add<Output = T> + Sub<Output = T> + Mul<f64, Output = T>,
    {
        let (grades, last) = (self.nodes.grades.row(node), self.moves.len());
        // What is left of the stick, and the derivative by that, from the last break back.
        let (mut left, mut by_left) = (grades[last], by_grade[last]);
        for (place, &at) in self.rule.points[node].iter().enumerate().rev() {
            let (at, lead) = (usize::from(at), by_grade[place] - by_left);
            let (own, later) = (self.moves[place][0][at], self.moves[place][1][at]);
            left += grades[place];
            rises[place] = rises[place] + lead * (left * own.0) + by_weight * own.1;
            rises[place + 1] = rises[place + 1] + lead * (left * (later.0 - own.0)) + by_weight * (later.1 - own.1);
            by_left = by_left + lead * self.nodes.sticks[place][at].0;
        }
    }
}
