//! Rules for integrating over Dirichlet grades of membership.
//!
//! Breaking a stick turns the Dirichlet into independent betas, and a row's likelihood into a polynomial whose
//! degree in each is its number of answers. A product of Gauss–Jacobi rules of half that order is exact. Where
//! that grid is too large, a lower order converges fast; where even that is, a quasi-random sample of the exact
//! grid stands in for it.

use std::collections::BTreeMap;

use rand::RngExt;

use crate::numeric::Matrix;
use crate::numeric::quadrature::beta_rule;
use crate::numeric::random::{Purpose, invert, stream};
use crate::numeric::vector::normalize;

/// Beyond this order a rule is slow to find and gains nothing in double precision.
const MAX_ORDER: usize = 128;

/// Which points of the grid to use. It does not move with α, so the integral is a smooth function of α.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Rule {
    pub order: usize,
    /// Each point's node on each stick.
    pub points: Vec<Vec<u8>>,
    /// What each point's grid weight is multiplied by.
    factors: Vec<f64>,
    pub is_sampled: bool,
}

/// Weighted grades of membership.
#[derive(Clone)]
pub(super) struct Nodes {
    pub weights: Vec<f64>,
    /// Nodes × profiles.
    pub grades: Matrix,
    /// What they were made of.
    pub sticks: Vec<Stick>,
}

/// The best way to integrate within a budget of nodes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Plan {
    Exact(usize),
    Reduced(usize),
    Sampled(usize),
}

impl Plan {
    pub fn new(profiles: usize, answers: usize, budget: usize) -> Self {
        let exact = answers / 2 + 1;
        let fits = |order: usize| order.checked_pow(profiles as u32 - 1).is_some_and(|nodes| nodes <= budget);
        let order = (1..=exact.min(MAX_ORDER)).rev().find(|&order| fits(order)).unwrap_or(1);
        if order == exact || profiles == 1 {
            Self::Exact(order)
        } else if order as f64 >= (0.7 * answers as f64).sqrt().max(3.0) {
            // A posterior's width shrinks with the root of the number of answers.
            Self::Reduced(order)
        } else {
            Self::Sampled(exact.min(MAX_ORDER))
        }
    }

    /// Grids with under half its nodes that may be as good, rising from the order that a posterior's width suggests.
    pub fn cheaper(self, profiles: usize, answers: usize) -> impl Iterator<Item = Self> {
        let own = if let Self::Exact(order) | Self::Reduced(order) = self { order as f64 } else { 0.0 };
        let orders = std::iter::successors(Some(answers.isqrt() + 2), |order| Some(order + order.div_ceil(4)));
        orders.take_while(move |&order| (order as f64 / own).powi(profiles as i32 - 1) < 0.5).map(Self::Reduced)
    }

    /// Its rule; `replicate` picks among the independent shifts of a sampled one.
    pub fn rule(self, alpha: &[f64], budget: usize, replicate: usize) -> Rule {
        match self {
            Self::Exact(order) | Self::Reduced(order) => Rule::grid(alpha.len(), order),
            Self::Sampled(order) => Rule::sampled(alpha, order, budget, replicate),
        }
    }
}

/// A share of the stick with its weight, for each node.
pub(super) type Stick = Vec<(f64, f64)>;

/// Each break of the stick has a beta distribution: its own α against those after it.
pub(super) fn breaks(alpha: &[f64]) -> impl Iterator<Item = (f64, f64)> {
    (1..alpha.len()).map(|next| (alpha[next - 1], alpha[next..].iter().sum()))
}

fn sticks(alpha: &[f64], order: usize) -> Vec<Stick> {
    breaks(alpha).map(|(own, rest)| beta_rule(own, rest, order)).collect()
}

impl Rule {
    fn grid(profiles: usize, order: usize) -> Self {
        let count = order.pow(profiles as u32 - 1);
        let point =
            |index: usize| (0..profiles as u32 - 1).map(|stick| (index / order.pow(stick) % order) as u8).collect();
        Self { order, points: (0..count).map(point).collect(), factors: vec![1.0; count], is_sampled: false }
    }

    /// A shifted Kronecker sequence on the grid. It favours light nodes a little, where rare patterns find
    /// their likelihood, and counts a repeated point once.
    fn sampled(alpha: &[f64], order: usize, count: usize, replicate: usize) -> Self {
        let tempered = |stick: &Stick| {
            let mut chances: Vec<f64> = stick.iter().map(|(_, weight)| weight.powf(0.7)).collect();
            normalize(&mut chances);
            chances
        };
        let chances: Vec<Vec<f64>> = sticks(alpha, order).iter().map(tempered).collect();
        let primes = (2u32..).filter(|&n| (2..n).all(|divisor| n % divisor != 0));
        let stream = &mut stream(0, Purpose::Integration, replicate);
        let lines: Vec<(f64, f64)> =
            primes.take(chances.len()).map(|prime| (f64::from(prime).sqrt(), stream.random())).collect();
        let mut factors: BTreeMap<Vec<u8>, f64> = BTreeMap::new();
        for index in 0..count {
            let node = |(chances, (stride, shift)): (&Vec<f64>, &(f64, f64))| {
                invert(chances, (shift + stride * index as f64).fract()) as u8
            };
            let point: Vec<u8> = chances.iter().zip(&lines).map(node).collect();
            let chance: f64 = point.iter().zip(&chances).map(|(&node, chances)| chances[usize::from(node)]).product();
            *factors.entry(point).or_default() += chance.recip();
        }
        let (points, factors) = factors.into_iter().unzip();
        Self { order, points, factors, is_sampled: true }
    }

    pub fn nodes(&self, alpha: &[f64]) -> Nodes {
        let sticks = sticks(alpha, self.order);
        let (mut weights, mut grades) = (self.factors.clone(), Matrix::zeros(self.points.len(), sticks.len() + 1));
        for (index, point) in self.points.iter().enumerate() {
            let mut left = 1.0;
            for (profile, (stick, &node)) in sticks.iter().zip(point).enumerate() {
                let (share, weight) = stick[usize::from(node)];
                (grades[(index, profile)], left) = (left * share, left * (1.0 - share));
                weights[index] *= weight;
            }
            grades[(index, sticks.len())] = left;
        }
        normalize(&mut weights);
        Nodes { weights, grades, sticks }
    }
}
