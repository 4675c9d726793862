//! The gradient, and a scoring step over each set of coordinates that the information links.

use super::chart::Change;
use super::component::Component;
use super::information::{Effect, ItemInformation, Predictors, of_factors};
use super::{Fitted, GeneralizedForm, Values};
use crate::ItemFamily;
use crate::estimate::Part;
use crate::families::GroupStats;
use crate::kernels::integration::ReducedForm;
use crate::latent::coordinates::Entry;
use crate::latent::{Equations, Place};
use crate::numeric::{Matrix, Partition, vectorized};

/// Far from the optimum the information is no guide, and no coordinate moves by much more than this.
const LONGEST: f64 = 2.0;
/// The least information of a coordinate.
const RIDGE: f64 = 1e-7;

/// Which coordinates are stepped together.
pub(super) struct Links {
    /// For each component: the free entries of each item, and last those of the factors.
    parts: Vec<Vec<Vec<Entry>>>,
    sets: Vec<Vec<usize>>,
    /// Each coordinate's set, and its place there.
    places: Vec<(usize, usize)>,
}

impl Links {
    pub fn new(components: &[Vec<Entry>], items: usize, len: usize) -> Self {
        let mut links = Partition::new(len);
        let mut parts = vec![vec![Vec::new(); items + 1]; components.len()];
        for (entries, parts) in components.iter().zip(&mut parts) {
            for entry in entries.iter().filter(|entry| entry.coordinate.is_some()) {
                parts[entry.place.item().unwrap_or(items)].push(entry.clone());
            }
            parts.iter().for_each(|own| links.join_all(own.iter().filter_map(|entry| entry.coordinate)));
        }
        let (sets, mut places) = (links.sets(), vec![(0, 0); len]);
        for (set, members) in sets.iter().enumerate() {
            members.iter().enumerate().for_each(|(place, &member)| places[member] = (set, place));
        }
        Self { parts, sets, places }
    }

    /// Adds the information between some entries, which `between` gives by their positions, to their set's matrix.
    fn add(&self, matrices: &mut [Matrix], entries: &[Entry], between: impl Fn(usize, usize) -> f64) {
        let place = |entry: &Entry| self.places[entry.coordinate.unwrap_or_default()];
        for (a, b) in crate::numeric::lower(entries.len()) {
            let ((set, row), (_, column)) = (place(&entries[a]), place(&entries[b]));
            let value = between(a, b) * entries[a].scale * entries[b].scale;
            matrices[set][(row, column)] += value;
            if a != b {
                matrices[set][(column, row)] += value;
            }
        }
    }
}

/// One component at the point from which a step is taken.
struct Here<'h> {
    index: usize,
    equations: &'h Equations,
    component: &'h Component,
    reduced: &'h ReducedForm,
    stats: &'h [f64],
}

impl GeneralizedForm<'_> {
    /// Every component, unless the point has no likelihood.
    fn all_here<'h>(&self, groups: &'h [Values], stats: GroupStats<'h>) -> Option<Vec<Here<'h>>> {
        let mut all = Vec::new();
        for (group, values) in groups.iter().enumerate() {
            let Fitted { components, forms } = values.fitted.as_ref()?;
            let stats = stats(group).chunks(self.layout.per_class());
            for (((equations, component), reduced), stats) in
                values.classes.iter().zip(components).zip(forms).zip(stats)
            {
                all.push(Here { index: all.len(), equations, component, reduced, stats });
            }
        }
        Some(all)
    }

    /// Fills in the gradient, and the step if it is asked for.
    pub(super) fn climb<'h>(&self, groups: &'h [Values], stats: GroupStats<'h>, part: Part, with_step: bool) {
        let Part { point, next, gradient } = part;
        let Some(all) = self.all_here(groups, stats) else { return gradient.fill(f64::NAN) };
        gradient.fill(0.0);
        for Here { index, equations, component, stats, .. } in &all {
            let derivatives = self.derivatives(*index, equations, component, stats);
            for entry in self.links.parts[*index].iter().flatten() {
                let derivative = self.derivative((*index, component), (entry, point), (&derivatives, stats));
                gradient[entry.coordinate.unwrap_or_default()] += entry.scale * derivative;
            }
        }
        for (change, own) in &self.chart.changes {
            change.pull_back(own, point, own, gradient);
        }
        if with_step {
            self.solve(self.information(&all, point), Part { point, next, gradient });
        }
    }

    /// A matrix for each set of coordinates.
    fn information(&self, all: &[Here], point: &[f64]) -> Vec<Matrix> {
        let mut matrices: Vec<Matrix> = self.links.sets.iter().map(|own| Matrix::zeros(own.len(), own.len())).collect();
        all.iter().for_each(|here| self.add_information(here, &mut matrices));
        for (change, own) in self.chart.changes.iter().filter(|(change, _)| *change != Change::Root) {
            let matrix = &mut matrices[self.links.places[own[0]].0];
            let places: Vec<usize> = own.iter().map(|&coordinate| self.links.places[coordinate].1).collect();
            let (order, values) = (matrix.rows(), matrix.values_mut());
            values.chunks_mut(order).for_each(|row| change.pull_back(own, point, &places, row));
            let in_column: Vec<usize> = places.iter().map(|place| place * order).collect();
            (0..order).for_each(|column| change.pull_back(own, point, &in_column, &mut values[column..]));
        }
        matrices
    }

    fn add_information(&self, here: &Here, matrices: &mut [Matrix]) {
        let (size, terms) = (here.stats[0], &self.term_moments[here.index / self.table.shape().classes]);
        let (predictors, parts) = (Predictors::new(here.component, terms), &self.links.parts[here.index]);
        let mut precisions = vec![0.0; self.layout.families.len()];
        for (item, &family) in self.layout.families.iter().enumerate() {
            let (projection, variance) = (predictors.project(here.equations, item), here.reduced.variances[item]);
            let own = match family {
                ItemFamily::Nominal => continue,
                // Near a Heywood case, EM's own information would all but stop the item's parameters.
                ItemFamily::Normal => {
                    let precision = (variance + 0.02 * projection.deviation.powi(2)).recip();
                    ItemInformation::plain([precision, 0.0, precision])
                }
                ItemFamily::Poisson => ItemInformation::of_count(projection.mean, projection.deviation),
                _ => {
                    let thresholds = &here.equations.thresholds.row(item)[..self.layout.thresholds[item]];
                    let centred: Vec<f64> = thresholds.iter().map(|threshold| threshold - projection.mean).collect();
                    vectorized!(simd => ItemInformation::of_ordinal(simd, family, &centred, projection.deviation))
                }
            };
            precisions[item] = own.of_z[0] * self.margins.answered[item];
            let (entries, rows) = (&parts[item], size * self.margins.answered[item]);
            self.links.add(matrices, entries, |a, b| match entries[a].place {
                Place::Residual(..) if a == b && self.is_root(&entries[a]) => 2.0 * rows * own.of_z[0],
                Place::Residual(..) if a == b => 0.5 * rows * own.of_z[0].powi(2),
                first => rows * predictors.between(&own, &projection, first, entries[b].place),
            });
        }
        let entries = &parts[precisions.len()];
        let effects: Vec<Effect> = entries.iter().map(|entry| self.effect(here, entry)).collect();
        let products = terms.1.map(|a, b, covariance| covariance + terms.0[a] * terms.0[b]);
        let per_row = of_factors(here.equations, here.component, &precisions, &products, &effects);
        self.links.add(matrices, entries, |a, b| size * per_row[(a, b)]);
    }

    fn is_root(&self, entry: &Entry) -> bool {
        entry.coordinate.is_some_and(|coordinate| self.chart.is_root[coordinate])
    }

    fn effect(&self, here: &Here, entry: &Entry) -> Effect {
        let Component { through, means, spread, .. } = here.component;
        let (mut v, mut m, is_root) = (vec![0.0; means.rows()], vec![0.0; means.columns()], self.is_root(entry));
        let factor = match entry.place {
            Place::FactorTerm(factor, term) => {
                m[term] = 1.0;
                factor
            }
            Place::Path(to, from) => {
                (v, m) = (spread.apply(spread.row(from)), means.row(from).to_vec());
                to
            }
            Place::Disturbance(a, b) if is_root => {
                v = spread.column(self.dimension(here.index, b)).collect();
                a
            }
            Place::Disturbance(a, b) => {
                v = through.column(b).map(|entry| if a == b { 0.5 * entry } else { entry }).collect();
                a
            }
            _ => 0,
        };
        Effect { u: through.column(factor).collect(), v, m, is_root }
    }

    fn solve(&self, matrices: Vec<Matrix>, Part { point, next, gradient }: Part) {
        for (members, mut matrix) in self.links.sets.iter().zip(matrices) {
            let mut step = crate::numeric::pick(gradient, members);
            for (place, slope) in step.iter().enumerate() {
                matrix[(place, place)] = (1.0 + 1e-9) * matrix[(place, place)].max(0.0) + slope.abs() / LONGEST + RIDGE;
            }
            match matrix.cholesky() {
                Some(factor) => factor.solve(&mut step),
                None => step.iter_mut().enumerate().for_each(|(place, step)| *step /= matrix[(place, place)]),
            }
            members.iter().zip(step).for_each(|(&coordinate, step)| next[coordinate] = point[coordinate] + step);
        }
    }
}
