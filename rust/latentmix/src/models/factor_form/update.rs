//! A factor mixture's step: the factors as normal variables, and each item as a regression on them.

use super::{FactorForm, boost};
use crate::FmmParameters;
use crate::estimate::Part;
use crate::families::{GroupStats, INERTIA, step_deviation};
use crate::numeric::vector::inner;
use crate::numeric::{Cholesky, Matrix, packed};

/// One set's sums, and the present values that they are about.
struct SetSums<'s> {
    /// In the lower triangle: the moments of (1, η).
    gram: Matrix,
    /// The items' statistics of the set's whole group, and the set's number in that group.
    items: &'s [f64],
    in_group: usize,
    loadings: &'s Matrix,
    residual_variances: &'s [f64],
}

/// One item's regression in one set, about the present coefficients.
#[derive(Default)]
struct NormalEquations {
    /// The moments of (1, its factors) over the rows that answered it.
    gram: Matrix,
    /// The residuals' sums with (1, its factors).
    cross: Vec<f64>,
    squares: f64,
}

/// What one residual deviation's step needs, summed over the sets that share it.
#[derive(Clone, Copy)]
struct ResidualSums {
    weight: f64,
    /// About the present coefficients, and about the next.
    squares: (f64, f64),
    boost: f64,
}

impl FactorForm<'_> {
    pub(super) fn update(&self, groups: &[FmmParameters], stats: GroupStats, mut part: Part) {
        let (information, width) = (self.information(part.point), self.factors.class_stats());
        let least = Self::least_factor_deviations(&information);
        let mut of_factors = part.reborrow().take(self.factors.coordinates());
        self.factors.step_within(stats, of_factors.reborrow(), Self::factor_floors(&least));
        let size = |component: usize| stats(component / self.classes())[component % self.classes() * width];
        boost::lengthen_factor_steps(
            self,
            &information,
            &(0..self.components()).map(size).collect::<Vec<_>>(),
            of_factors,
        );

        let floors = self.residual_floors(part.point);
        let boosts = boost::item_boosts(self, groups, part.point, &floors);
        self.update_items(&self.set_sums(groups, stats), &floors, boosts.as_ref(), part);
    }

    fn set_sums<'s, 't: 's>(&self, groups: &'s [FmmParameters], stats: GroupStats<'t>) -> Vec<SetSums<'s>> {
        let (factors, width) = (self.factors.variables, self.factors.class_stats());
        let mut sets = Vec::with_capacity(self.sets());
        for (group, values) in groups.iter().enumerate() {
            let (moments, items) = stats(group).split_at(self.classes() * width);
            sets.extend((0..self.layout.items.len()).map(|in_group| SetSums {
                gram: Matrix::zeros(1 + factors, 1 + factors),
                items,
                in_group,
                loadings: &values.loadings[in_group],
                residual_variances: values.residual_variances.row(in_group),
            }));
            for (class, stats) in moments.chunks(width).enumerate() {
                let (weight, (sums, products)) = (stats[0], stats[1..].split_at(factors));
                let (means, gram) =
                    (values.factors.means.row(class), &mut sets[self.set_of(group * self.classes() + class)].gram);
                gram[(0, 0)] += weight;
                for a in 0..factors {
                    let total = sums[a] + weight * means[a];
                    gram[(1 + a, 0)] += total;
                    for b in 0..=a {
                        gram[(1 + a, 1 + b)] += products[packed(a, b)] + means[a] * sums[b] + total * means[b];
                    }
                }
            }
        }
        sets
    }

    /// Fills in one item's equations in one set. Their gram matrix is kept if it `repeats` the last item's.
    fn gather(
        &self,
        item: usize,
        set: &SetSums,
        repeats: bool,
        equations: &mut NormalEquations,
        loadings: &mut Vec<f64>,
    ) {
        let (loads, first) = &self.layout.items[set.in_group][item];
        let (sum, squares) = (set.items[*first], set.items[first + 1]);
        let (with_factors, when_absent) = set.items[first + 2..].split_at(loads.len());
        if !repeats {
            let place = |term: usize| if term == 0 { 0 } else { 1 + loads[term - 1] };
            let absent = |a: usize, b: usize| if self.layout.has_gaps { when_absent[packed(a, b)] } else { 0.0 };
            equations.gram = Matrix::from_fn(1 + loads.len(), 1 + loads.len(), |a, b| {
                set.gram[(place(a.max(b)), place(a.min(b)))] - absent(a.max(b), a.min(b))
            });
        }
        loadings.clear();
        loadings.extend(loads.iter().map(|&factor| set.loadings[(item, factor)]));
        equations.cross.clear();
        let observed = std::iter::once(&sum).chain(with_factors).enumerate();
        equations.cross.extend(observed.map(|(term, sum)| sum - inner(&equations.gram.row(term)[1..], loadings)));
        equations.squares = squares - inner(loadings, with_factors) - inner(loadings, &equations.cross[1..]);
    }

    fn update_items(&self, sets: &[SetSums], floors: &[f64], boosts: Option<&Matrix>, mut part: Part) {
        let mut equations: Vec<NormalEquations> = sets.iter().map(|_| NormalEquations::default()).collect();
        let mut factor: Option<Cholesky> = None;
        let (mut change, mut spare, mut residuals) = (Vec::new(), Vec::new(), Vec::new());
        for (item, regression) in self.regressions.iter().enumerate() {
            // With complete data and one set, the items of a factor share their normal equations.
            let repeats =
                item > 0 && sets.len() == 1 && !self.layout.has_gaps && self.loads(item) == self.loads(item - 1);
            let precision = |set: usize| sets[set].residual_variances[item].recip();
            let boost = |set: usize| boosts.map_or(1.0, |boosts| boosts[(set, item)]);
            let credited = |set: usize| precision(set) / boost(set);

            let unknowns = regression.unknowns.len();
            let mut normal =
                (!repeats).then(|| Matrix::from_fn(unknowns, unknowns, |a, b| f64::from(a == b) * INERTIA));
            change.clear();
            change.resize(unknowns, 0.0);
            for (set, (equations, terms)) in equations.iter_mut().zip(&regression.terms).enumerate() {
                self.gather(item, &sets[set], repeats, equations, &mut spare);
                let known = || terms.iter().enumerate().filter_map(|(term, unknown)| Some((term, (*unknown)?)));
                for (term, unknown) in known() {
                    change[unknown] += equations.cross[term] * precision(set);
                    let Some(normal) = &mut normal else { continue };
                    for (other, with) in known() {
                        normal[(unknown, with)] += equations.gram[(term, other)] * (credited(set) / credited(0));
                    }
                }
            }
            if let Some(normal) = normal {
                factor = normal.cholesky();
            }
            part.gradient[regression.unknowns.clone()].copy_from_slice(&change);
            change.iter_mut().for_each(|change| *change = if factor.is_some() { *change / credited(0) } else { 0.0 });
            factor.iter().for_each(|factor| factor.solve(&mut change));
            regression
                .unknowns
                .clone()
                .zip(&change)
                .for_each(|(position, change)| part.next[position] = part.point[position] + change);

            residuals.clear();
            residuals.resize(
                regression.residuals.len(),
                ResidualSums { weight: 0.0, squares: (0.0, 0.0), boost: f64::INFINITY },
            );
            for (set, (NormalEquations { gram, cross, squares }, terms)) in
                equations.iter().zip(&regression.terms).enumerate()
            {
                spare.clear();
                spare.extend(terms.iter().map(|unknown| unknown.map_or(0.0, |unknown| change[unknown] / boost(set))));
                let saved: f64 = (0..terms.len())
                    .map(|term| spare[term] * (2.0 * cross[term] - inner(gram.row(term), &spare)))
                    .sum();
                let sums = &mut residuals[regression.residual_of[set]];
                sums.weight += gram[(0, 0)];
                sums.squares = (sums.squares.0 + squares, sums.squares.1 + squares - saved);
                sums.boost = sums.boost.min(boost(set));
            }
            for (position, sums) in regression.residuals.clone().zip(&residuals) {
                update_residual(&mut part, position, sums, floors[position - self.first_residual]);
            }
        }
    }
}

fn update_residual(part: &mut Part, position: usize, sums: &ResidualSums, floor: f64) {
    step_deviation(part, position, sums.weight, sums.squares, floor);
    if sums.boost > 1.0 {
        let ratio = (part.next[position] / part.point[position]).powf(sums.boost).clamp(0.3, 3.0);
        part.next[position] = (ratio * part.point[position]).max(floor.min(part.next[position]));
    }
}
