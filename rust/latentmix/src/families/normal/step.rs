//! The weighted update of normal variables, which has a closed form.
//!
//! Each class's statistics are about its present mean, d = y − μ. Independent variables have the weight of
//! complete rows, then (further weight, Σd, Σd²) each. Joint ones have the weight, Σd, and packed Σdd′.

use super::floors::{bounds, floored_factor, is_computable};
use super::{Floors, LEAST_DEVIATION, NormalForm};
use crate::Matrix;
use crate::estimate::Part;
use crate::families::GroupStats;
use crate::numeric::vector::add_scaled;

/// The weight that the present value keeps in an update, so that an empty class stays defined.
pub(crate) const INERTIA: f64 = 1e-10;

impl NormalForm {
    /// One component's statistics.
    fn stats_of<'a>(&self, stats: GroupStats<'a>, component: usize) -> &'a [f64] {
        &stats(component / self.classes)[component % self.classes * self.class_stats()..][..self.class_stats()]
    }

    pub fn step_within(&self, stats: GroupStats, mut part: Part, floors: Floors) {
        part.next.copy_from_slice(part.point);
        part.gradient.fill(0.0);
        for members in &self.members {
            if self.covary {
                self.step_joint(members, stats, &mut part, floors);
            } else {
                self.step_independent(members, stats, &mut part);
            }
        }
    }

    /// Steps one Cholesky factor, and the means of the components that share it. A climb does not go where a
    /// gradient is no number.
    fn step_joint(&self, members: &[usize], stats: GroupStats, part: &mut Part, floors: Floors) {
        let (variables, first) = (self.variables, members[0]);
        let factor = self.cholesky_factor(first, part.point);
        let covariances = factor.product();
        if !self.scales.is_empty() && !is_computable(&covariances, &factor.unexplained_shares(), &self.scales) {
            return part.gradient.fill(f64::NAN);
        }
        let mut weight = 0.0;
        let (mut scatter, mut explained) = (Matrix::zeros(variables, variables), Matrix::zeros(variables, variables));
        for &component in members {
            let stats = self.stats_of(stats, component);
            let (count, sums) = (stats[0] + INERTIA, &stats[1..=variables]);
            weight += stats[0];
            scatter.add_scaled(1.0, &Matrix::symmetric(variables, &stats[1 + variables..]));
            if !self.has_zero_means[component] {
                (0..variables).for_each(|a| add_scaled(explained.row_mut(a), sums[a] / count, sums));
                let gradient = &mut part.gradient[component * variables..][..variables];
                gradient.copy_from_slice(sums);
                factor.solve(gradient);
                add_scaled(&mut part.next[component * variables..], count.recip(), sums);
            }
        }

        let gradient = factor.slope(&scatter, weight);
        scatter.add_scaled(-1.0, &explained);
        scatter.add_scaled(INERTIA, &covariances);
        let next = floored_factor(&scatter.map(|_, _, sum| sum / (weight + INERTIA)), floors);
        for b in 0..variables {
            let (diagonal, floor) = (self.position(first, b, b), self.floor(first, b, part.point, floors));
            part.set_within(diagonal, next[(b, b)], gradient[(b, b)], bounds(factor.0[(b, b)], floor));
            // A column is its diagonal entry times regression slopes, which a floor must not change.
            let held_back = part.next[diagonal] / next[(b, b)];
            for a in b + 1..variables {
                let position = self.position(first, a, b);
                (part.next[position], part.gradient[position]) = (held_back * next[(a, b)], gradient[(a, b)]);
            }
        }
    }

    /// Steps one set of standard deviations, and the means of the components that share them.
    fn step_independent(&self, members: &[usize], stats: GroupStats, part: &mut Part) {
        let members: Vec<(usize, &[f64])> = members.iter().map(|&own| (own, self.stats_of(stats, own))).collect();
        for item in 0..self.variables {
            let position = self.position(members[0].0, item, item);
            let deviation = part.point[position];
            let (mut weight, mut squares, mut explained) = (0.0, 0.0, 0.0);
            for &(component, stats) in &members {
                let (count, sum) = (stats[0] + stats[1 + 3 * item], stats[2 + 3 * item]);
                let shift = sum / (count + INERTIA);
                part.next[component * self.variables + item] += shift;
                part.gradient[component * self.variables + item] = sum / (deviation * deviation);
                weight += count;
                squares += stats[3 + 3 * item];
                explained += shift * sum;
            }
            step_deviation(part, position, weight, (squares, squares - explained), LEAST_DEVIATION);
        }
    }
}

/// Steps a standard deviation, from the sums of `squares` about the present means and about the next.
pub(crate) fn step_deviation(part: &mut Part, position: usize, weight: f64, squares: (f64, f64), floor: f64) {
    let (deviation, (squares, next_squares)) = (part.point[position], squares);
    let variance = deviation * deviation;
    let next = ((next_squares.max(0.0) + INERTIA * variance) / (weight + INERTIA)).sqrt();
    part.set_within(position, next, (squares / variance - weight) / deviation, bounds(deviation, floor));
}
