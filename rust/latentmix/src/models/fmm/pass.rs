//! A factor mixture's pass over the rows, in factor space.
//!
//! With u = y − ν over a row's answers, let A = Λ′Θ⁻¹Λ, b = Λ′Θ⁻¹u and q = u′Θ⁻¹u. In a class with factor mean α
//! and covariance Ψ, the factors' posterior has covariance V = (Ψ⁻¹ + A)⁻¹ and mean α + e, e = Vd, d = b − Aα, and
//!
//!   −2 ln f = Σ ln 2πθ + ln |Ψ| − ln |V| + q − α′(b + d) − d′e.
//!
//! Complete rows share A and V. Where answers are missing, each row has its own, inverted across the tile's lanes.
//!
//! The statistics are the membership's; per class, the moments of e and the weight of complete tiles, whose V is
//! added later; then per measurement set and item, Σu, Σu², Σuη, and the factors' moments where it is missing.

use std::ops::Range;

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use super::{FmmParameters, Structure};
use crate::Data;
use crate::models::items::add_moments;
use crate::models::membership::Mixing;
use crate::numeric::vector::inner;
use crate::numeric::{Detail, LN_2PI, Lanes, Matrix, Sums, Tile, lower, packed, triangle, vectorized};

/// Where each item's statistics lie. Classes that share all of Λ, ν and Θ form one measurement set.
pub(super) struct Layout {
    /// Per set and item: its factors, and where its statistics begin among the items'.
    pub items: Vec<Vec<(Vec<usize>, usize)>>,
    pub len: usize,
    pub has_gaps: bool,
}

impl Layout {
    /// `structures` has one entry, or one per set.
    pub fn new(structures: &[Structure], sets: usize, data: &Data) -> Self {
        let (mut len, has_gaps) = (0, data.complete.contains(&false));
        let mut place = |factors: Vec<usize>| {
            let at = len;
            len += 2 + factors.len() + if has_gaps { triangle(1 + factors.len()) } else { 0 };
            (factors, at)
        };
        let items = (0..sets)
            .map(|set| {
                structures[set.min(structures.len() - 1)]
                    .by_item(data.scales.len())
                    .into_iter()
                    .map(&mut place)
                    .collect()
            })
            .collect();
        Self { items, len, has_gaps }
    }

    #[inline(always)]
    pub fn set(&self, class: usize) -> usize {
        class.min(self.items.len() - 1)
    }
}

struct Set {
    precisions: Vec<f64>,
    /// ln 2πθ; only where answers are missing.
    ln_variances: Vec<f64>,
    ln_determinant: f64,
    information: Matrix,
}

#[derive(Clone)]
pub(super) struct Class {
    prior_precision: Matrix,
    ln_prior_determinant: f64,
    /// V of a complete row.
    pub covariance: Matrix,
    ln_precision_determinant: f64,
    /// Whether V is that of the class before.
    repeats: bool,
    /// Aα of a complete row.
    pull: Vec<f64>,
}

/// What all rows share under some parameters.
pub(super) struct Conditional<'a> {
    pub data: &'a Data,
    pub parameters: &'a FmmParameters,
    pub layout: &'a Layout,
    sets: Vec<Set>,
    pub classes: Vec<Class>,
}

impl<'a> Conditional<'a> {
    pub fn new(data: &'a Data, parameters: &'a FmmParameters, layout: &'a Layout) -> Option<Self> {
        let factors = parameters.factors.means.columns();
        let set = |(set, items): (usize, &Vec<(Vec<usize>, usize)>)| {
            let (variances, mut information) =
                (parameters.residual_variances.row(set), Matrix::zeros(factors, factors));
            for (item, (loading, _)) in items.iter().enumerate() {
                let loadings = parameters.loadings[set].row(item);
                for &a in loading {
                    crate::numeric::vector::add_scaled(information.row_mut(a), loadings[a] / variances[item], loadings);
                }
            }
            Set {
                precisions: variances.iter().map(|variance| variance.recip()).collect(),
                ln_variances: variances
                    .iter()
                    .filter(|_| layout.has_gaps)
                    .map(|variance| LN_2PI + variance.ln())
                    .collect(),
                ln_determinant: variances
                    .chunks(8)
                    .map(|run| run.len() as f64 * LN_2PI + run.iter().product::<f64>().ln())
                    .sum(),
                information,
            }
        };
        let sets: Vec<Set> = layout.items.iter().enumerate().map(set).collect();
        let mut classes: Vec<Class> = Vec::with_capacity(parameters.loadings.len());
        for class in 0..parameters.loadings.len() {
            let (information, prior) =
                (&sets[layout.set(class)].information, parameters.factors.covariance_matrix(class));
            let pull = information.apply(parameters.factors.means.row(class));
            if class > 0
                && sets.len() == 1
                && lower(factors).all(|(a, b)| prior[(a, b)] == parameters.factors.covariance(class - 1, a, b))
            {
                classes.push(Class { repeats: true, pull, ..classes[class - 1].clone() });
                continue;
            }
            let prior = prior.cholesky()?;
            let prior_precision = prior.inverse();
            let posterior = prior_precision.map(|a, b, value| value + information[(a, b)]).cholesky()?;
            let (ln_prior_determinant, ln_precision_determinant) = (prior.ln_determinant(), posterior.ln_determinant());
            classes.push(Class {
                prior_precision,
                ln_prior_determinant,
                covariance: posterior.inverse(),
                ln_precision_determinant,
                repeats: false,
                pull,
            });
        }
        Some(Self { data, parameters, layout, sets, classes })
    }

    /// The number of statistics of one class's factors, with its weight in complete tiles.
    pub fn class_stats(&self) -> usize {
        1 + triangle(1 + self.parameters.factors.means.columns())
    }

    /// Where the items' statistics begin.
    pub fn item_stats(&self) -> usize {
        self.parameters.membership.stats() + self.classes.len() * self.class_stats()
    }

    /// With `Detail::Posteriors`, the factor scores follow the membership's statistics.
    pub fn pass(&self, tiles: Range<usize>, detail: Detail) -> Vec<f64> {
        vectorized!(simd => run(simd, self, tiles, detail))
    }
}

/// One tile's intermediate values.
struct Work<S: Simd> {
    factors: usize,
    /// Sets × items: u, zero where missing.
    residuals: Vec<Tile<S>>,
    /// b of the set in hand, and its Σ ln 2πθ + q.
    projection: Vec<Tile<S>>,
    misfit: Tile<S>,
    /// d of the class in hand.
    surprise: Vec<Tile<S>>,
    /// Classes × factors: e.
    deviations: Vec<Tile<S>>,
    /// With missing answers: packed A of the set in hand, packed V of each class, and −ln |V| of the last.
    information: Vec<Tile<S>>,
    covariances: Vec<Tile<S>>,
    ln_determinant: Tile<S>,
    /// The packed moments of (1, η) in the set in hand, weighted.
    moments: Vec<Tile<S>>,
}

#[simd]
fn run<S: Simd>(simd: S, model: &Conditional, tiles: Range<usize>, detail: Detail) -> Vec<f64> {
    let Conditional { data, parameters, layout, .. } = model;
    let ((classes, factors), head, zero) =
        (parameters.factors.means.shape(), parameters.membership.stats(), Tile::zero(simd));
    let pairs = if layout.has_gaps { triangle(factors) } else { 0 };
    let mut work = Work {
        factors,
        residuals: vec![zero; layout.items.len() * data.scales.len()],
        projection: vec![zero; factors],
        misfit: zero,
        surprise: vec![zero; factors],
        deviations: vec![zero; classes * factors],
        information: vec![zero; pairs],
        covariances: vec![zero; classes * pairs],
        ln_determinant: zero,
        moments: vec![zero; triangle(1 + factors)],
    };
    let len = if detail == Detail::Posteriors { head + factors } else { model.item_stats() + layout.len };
    let (mut mixing, mut sums) = (Mixing::new(simd, data, &parameters.membership), Sums::new(simd, len, detail));
    for tile in tiles {
        let (values, complete) = (data.values(tile), data.complete[tile]);
        mixing.begin(simd, tile);
        for class in 0..classes {
            if class < layout.items.len() {
                work.project(simd, model, class, values, complete);
            }
            mixing.joint[class] += work.ln_density(simd, model, class, complete);
        }
        mixing.finish(simd, tile, &mut sums);

        for (class, &weight) in mixing.joint.iter().enumerate() {
            let (deviations, means) =
                (&work.deviations[class * factors..][..factors], parameters.factors.means.row(class));
            if detail == Detail::Posteriors {
                for factor in 0..factors {
                    sums.add_product(head + factor, weight, deviations[factor] + means[factor]);
                }
                continue;
            }
            let at = head + class * model.class_stats();
            add_moments(deviations, weight, &mut sums, at);
            if complete {
                sums.add(at + model.class_stats() - 1, weight);
            } else {
                sums.add_products(at + 1 + factors, weight, &work.covariances[class * pairs..][..pairs]);
            }
            work.gather(class, means, weight, complete, class < layout.items.len());
            if layout.items.len() > 1 || class + 1 == classes {
                work.add_items(simd, model, layout.set(class), values, complete, &mut sums);
            }
        }
        sums.end_tile();
    }
    sums.finish()
}

impl<S: Simd> Work<S> {
    /// Takes a tile's answers into one set's factor space.
    #[inline(always)]
    fn project(&mut self, simd: S, model: &Conditional, set: usize, values: &[Lanes], complete: bool) {
        let (zero, Set { precisions, ln_variances, ln_determinant, .. }) = (Tile::zero(simd), &model.sets[set]);
        let (residuals, intercepts) =
            (&mut self.residuals[set * values.len()..][..values.len()], model.parameters.intercepts.row(set));
        let mut misfit = Tile::splat(simd, if complete { *ln_determinant } else { 0.0 });
        self.projection.fill(zero);
        if !complete {
            self.information.fill(zero);
        }
        for (item, (y, (factors, _))) in values.iter().zip(&model.layout.items[set]).enumerate() {
            let (y, loadings) = (Tile::load(simd, &y.0), model.parameters.loadings[set].row(item));
            let mut u = y - intercepts[item];
            if !complete {
                let present = y.if_present(y.filled(1.0));
                (u, misfit) = (y.if_present(u), present.scale_add(ln_variances[item], misfit));
                for (index, &a) in factors.iter().enumerate() {
                    for &b in &factors[..=index] {
                        let entry = &mut self.information[packed(a, b)];
                        *entry = present.scale_add(loadings[a] * loadings[b] * precisions[item], *entry);
                    }
                }
            }
            let scaled = u * precisions[item];
            (residuals[item], misfit) = (u, scaled.mul_add(u, misfit));
            for &factor in factors {
                self.projection[factor] = scaled.scale_add(loadings[factor], self.projection[factor]);
            }
        }
        self.misfit = misfit;
    }

    /// Finds a class's e, and gives its log-density.
    #[inline(always)]
    fn ln_density(&mut self, simd: S, model: &Conditional, class: usize, complete: bool) -> Tile<S> {
        let (factors, pairs, zero) = (self.factors, self.information.len(), Tile::zero(simd));
        let (shared, means) = (&model.classes[class], model.parameters.factors.means.row(class));
        let deviations = &mut self.deviations[class * factors..][..factors];
        let mut explained = zero.combine(&self.projection, means) * 2.0;
        if complete {
            for ((d, &b), &pull) in self.surprise.iter_mut().zip(&self.projection).zip(&shared.pull) {
                *d = b - pull;
            }
            for (factor, (e, &d)) in deviations.iter_mut().zip(&self.surprise).enumerate() {
                *e = zero.combine(&self.surprise, shared.covariance.row(factor));
                explained = d.mul_add(*e, explained);
            }
            let constant = shared.ln_prior_determinant + shared.ln_precision_determinant + inner(means, &shared.pull);
            return (explained - self.misfit - constant) * 0.5;
        }

        if shared.repeats {
            self.covariances.copy_within((class - 1) * pairs..class * pairs, class * pairs);
        } else {
            let covariance = &mut self.covariances[class * pairs..][..pairs];
            for (a, b) in lower(factors) {
                covariance[packed(a, b)] = self.information[packed(a, b)] + shared.prior_precision[(a, b)];
            }
            self.ln_determinant = invert(simd, covariance, &mut self.surprise);
        }
        for a in 0..factors {
            let mut pull = zero;
            for b in 0..factors {
                pull = self.information[packed(a.max(b), a.min(b))].scale_add(means[b], pull);
            }
            (self.surprise[a], explained) = (self.projection[a] - pull, pull.scale_add(-means[a], explained));
        }
        for a in 0..factors {
            let mut e = zero;
            for b in 0..factors {
                e = self.covariances[class * pairs + packed(a.max(b), a.min(b))].mul_add(self.surprise[b], e);
            }
            (deviations[a], explained) = (e, self.surprise[a].mul_add(e, explained));
        }
        (explained - self.misfit - self.ln_determinant - shared.ln_prior_determinant) * 0.5
    }

    /// Adds a class's share to the set's moments of (1, η), or begins them. Complete tiles need no ηη′.
    #[inline(always)]
    fn gather(&mut self, class: usize, means: &[f64], weight: Tile<S>, complete: bool, begin: bool) {
        let (factors, pairs, zero) = (self.factors, self.information.len(), weight.filled(0.0));
        self.moments[0] = weight + if begin { zero } else { self.moments[0] };
        for a in 0..factors {
            self.surprise[a] = self.deviations[class * factors + a] + means[a];
            let (eta, row) = (self.surprise[a], &mut self.moments[triangle(1 + a)..]);
            row[0] = eta.mul_add(weight, if begin { zero } else { row[0] });
            for b in 0..if complete { 0 } else { a + 1 } {
                let product = eta.mul_add(self.surprise[b], self.covariances[class * pairs + packed(a, b)]);
                row[1 + b] = product.mul_add(weight, if begin { zero } else { row[1 + b] });
            }
        }
    }

    #[inline(always)]
    fn add_items(
        &self,
        simd: S,
        model: &Conditional,
        set: usize,
        values: &[Lanes],
        complete: bool,
        sums: &mut Sums<S>,
    ) {
        let (first, weight) = (model.item_stats(), self.moments[0]);
        for ((y, &u), (factors, at)) in
            values.iter().zip(&self.residuals[set * values.len()..]).zip(&model.layout.items[set])
        {
            let (at, weighted) = (first + at, weight * u);
            sums.add(at, weighted);
            sums.add_product(at + 1, weighted, u);
            for (index, &factor) in factors.iter().enumerate() {
                sums.add_product(at + 2 + index, u, self.moments[triangle(1 + factor)]);
            }
            if !complete {
                let (y, at) = (Tile::load(simd, &y.0), at + 2 + factors.len());
                let absent = y.if_equal(y, y.filled(0.0), y.filled(1.0));
                sums.add_product(at, absent, weight);
                for (index, &a) in factors.iter().enumerate() {
                    sums.add_product(at + triangle(1 + index), absent, self.moments[triangle(1 + a)]);
                    for (earlier, &b) in factors[..=index].iter().enumerate() {
                        sums.add_product(
                            at + packed(1 + index, 1 + earlier),
                            absent,
                            self.moments[packed(1 + a, 1 + b)],
                        );
                    }
                }
            }
        }
    }
}

/// Inverts a packed positive definite matrix in each lane by the sweep operator, and gives its log determinant.
#[simd]
fn invert<S: Simd>(simd: S, matrix: &mut [Tile<S>], column: &mut [Tile<S>]) -> Tile<S> {
    let (order, mut determinant) = (column.len(), Tile::splat(simd, 1.0));
    for pivot in 0..order {
        for a in 0..order {
            column[a] = matrix[packed(a.max(pivot), a.min(pivot))];
        }
        determinant *= column[pivot];
        let per_pivot = column[pivot].recip();
        for a in 0..order {
            let factor = -(column[a] * per_pivot);
            for (entry, &other) in matrix[triangle(a)..].iter_mut().zip(&column[..=a]) {
                *entry = factor.mul_add(other, *entry);
            }
        }
        for a in 0..order {
            matrix[packed(a.max(pivot), a.min(pivot))] = if a == pivot { -per_pivot } else { column[a] * per_pivot };
        }
    }
    for entry in matrix {
        *entry = -*entry;
    }
    determinant.ln()
}
