//! The coordinates of log-linear items, and their step, which is Newton's for known classes.
//!
//! Each free parameter's coordinate is the value of its first row with the covariates standardised. An intercept then
//! stands at the covariates' means, so its other rows differ from it wherever their slopes do.

use super::{ItemSet, LogLinear};
use crate::data::Scale;
use crate::estimate::{Part, simplex};
use crate::families::{Family, GroupStats, Items};
use crate::numeric::Partition;
use crate::{Block, Matrix, ParameterTable, Slot};

/// No step changes a coordinate by more. Within that, a logit's curvature is nearly constant.
const LONGEST_STEP: f64 = 1.0;
/// Beyond these log odds, a step gains too little for the climb to notice.
const DORMANT: f64 = 9.0;
/// A direction with less information, even if the classes were known, has an error above ten logits: it is infinite.
const NO_INFORMATION: f64 = 0.01;

/// An effect in standard units, as a constant plus multiples of coordinates.
#[derive(Clone, Debug, Default, PartialEq)]
struct Combination {
    constant: f64,
    terms: Vec<(usize, f64)>,
}

impl Combination {
    fn add_scaled(&mut self, factor: f64, other: &Self) {
        self.constant += factor * other.constant;
        self.terms.extend(other.terms.iter().map(|&(coordinate, own)| (coordinate, factor * own)));
    }

    fn at(&self, point: &[f64]) -> f64 {
        self.constant + self.terms.iter().map(|&(coordinate, factor)| factor * point[coordinate]).sum::<f64>()
    }
}

/// A group, a class and an effect.
type Place = (usize, usize, usize);

pub(crate) struct LogLinearForm {
    zeros: LogLinear,
    groups: usize,
    scales: Vec<Scale>,
    /// Components × effects.
    combinations: Vec<Combination>,
    /// The place of each coordinate's first row.
    firsts: Vec<Place>,
    /// The id of the first coordinate's parameter. The others follow it.
    first_id: usize,
    /// The sets of coordinates whose steps depend on one another, and each coordinate's set and position there.
    systems: Vec<Vec<usize>>,
    positions: Vec<(usize, usize)>,
}

impl LogLinearForm {
    /// For covariates that are standardised by these `scales`; `None` if the table has no such items.
    pub fn new(table: &ParameterTable, scales: &[Scale]) -> Option<Self> {
        let (shape, rows) = (table.shape(), &table.rows()[table.log_linear_span()]);
        let zeros = LogLinear::zeros((!rows.is_empty()).then(|| ItemSet::of_table(table))?, shape.classes);
        let mut form = Self {
            groups: shape.groups,
            scales: scales.to_vec(),
            combinations: vec![Combination::default(); shape.components() * zeros.values.columns()],
            firsts: Vec::new(),
            first_id: rows.iter().find_map(|(_, slot)| slot.id()).unwrap_or(0),
            systems: Vec::new(),
            positions: Vec::new(),
            zeros,
        };
        let mut placed = Vec::with_capacity(rows.len());
        let mut first_units = Vec::new();
        for &(key, slot) in rows {
            let place = (key.group, key.class?, form.zeros.effect(key)?);
            let covariate = key.other.filter(|_| key.block == Block::CategoryCoefficients);
            let unit = covariate.map_or(Some(1.0), |own| Some(scales.get(own)?.spread))?;
            let combination = match slot {
                Slot::Fixed(value) => Combination { constant: value * unit, terms: Vec::new() },
                Slot::Free(id) => {
                    // Ids are numbered as they first occur, and these blocks share none with others.
                    let coordinate = id.0 - form.first_id;
                    if coordinate == form.firsts.len() {
                        form.firsts.push(place);
                        first_units.push(unit);
                    }
                    Combination { constant: 0.0, terms: vec![(coordinate, unit / first_units[coordinate])] }
                }
            };
            let index = form.index(place);
            form.combinations[index] = combination;
            placed.push((place, slot));
        }
        form.centre_intercepts(&placed[..table.span(Block::CategoryIntercepts).len()]);
        form.find_systems();
        Some(form)
    }

    fn index(&self, (group, class, effect): Place) -> usize {
        (group * self.zeros.values.rows() + class) * self.zeros.values.columns() + effect
    }

    /// Moves each intercept to the covariates' means, as far as its coordinate has not been moved there already.
    fn centre_intercepts(&mut self, intercepts: &[(Place, Slot)]) {
        let mut shifts = vec![Combination::default(); self.combinations.len()];
        for (group, class, set) in self.blocks() {
            let index = |effect: usize| self.index((group, class, set.span.start + effect));
            for (slope, intercept, covariate) in set.slopes() {
                let Scale { centre, spread, .. } = self.scales[covariate];
                shifts[index(intercept)].add_scaled(centre / spread, &self.combinations[index(slope)]);
            }
        }
        let none = Combination::default();
        for &(place, slot) in intercepts {
            let index = self.index(place);
            let included = slot.id().map_or(&none, |id| &shifts[self.index(self.firsts[id - self.first_id])]);
            if shifts[index] != *included {
                self.combinations[index].add_scaled(1.0, &shifts[index]);
                self.combinations[index].add_scaled(-1.0, included);
            }
        }
    }

    fn find_systems(&mut self) {
        let mut linked = Partition::new(self.len());
        for (group, class, set) in self.blocks() {
            let terms = self.combinations_of(group, class, set).iter().flat_map(|own| &own.terms);
            linked.join_all(terms.map(|&(coordinate, _)| coordinate));
        }
        self.systems = linked.sets();
        self.positions = vec![(0, 0); self.len()];
        for (system, coordinates) in self.systems.iter().enumerate() {
            for (position, &coordinate) in coordinates.iter().enumerate() {
                self.positions[coordinate] = (system, position);
            }
        }
    }

    /// Each set in each class of each group, in the order of their statistics.
    fn blocks(&self) -> impl Iterator<Item = (usize, usize, &ItemSet)> {
        let (classes, sets) = (self.zeros.values.rows(), &self.zeros.sets);
        (0..self.groups * classes).flat_map(move |own| sets.iter().map(move |set| (own / classes, own % classes, set)))
    }

    fn combinations_of(&self, group: usize, class: usize, set: &ItemSet) -> &[Combination] {
        &self.combinations[self.index((group, class, set.span.start))..][..set.effects.len()]
    }

    /// Calls `visit` with each block's set, combinations and statistics.
    fn each_block(&self, stats: GroupStats, mut visit: impl FnMut(&ItemSet, &[Combination], &[f64])) {
        let mut passed = 0;
        for (group, class, set) in self.blocks() {
            visit(set, self.combinations_of(group, class, set), &stats(group)[passed % self.stats()..][..set.stats()]);
            passed += set.stats();
        }
    }

    /// One group's values, in standard units.
    fn values(&self, group: usize, point: &[f64]) -> LogLinear {
        let values =
            self.zeros.values.map(|class, effect, _| self.combinations[self.index((group, class, effect))].at(point));
        LogLinear { sets: self.zeros.sets.clone(), values }
    }

    fn point_of(&self, groups: &[LogLinear]) -> Vec<f64> {
        self.firsts.iter().map(|&(group, class, effect)| groups[group].values[(class, effect)]).collect()
    }

    /// A start has probabilities alone, or has changed those that its log odds implied. The intercepts follow them.
    fn following_probabilities(&self, items: &Items) -> LogLinear {
        let mut own = items.log_linear.clone().unwrap_or_else(|| self.zeros.clone());
        let wanted = &items.categorical.probabilities;
        let mut implied = wanted.clone();
        own.write_margins(|_| 0.0, &mut implied);
        let gain =
            |class: usize, cell: usize| (wanted[(class, cell)].max(simplex::FLOOR) / implied[(class, cell)]).ln();
        for set in &*self.zeros.sets {
            let intercepts = set.effects.iter().take_while(|effect| effect.key.block == Block::CategoryIntercepts);
            for (position, effect) in intercepts.enumerate() {
                let first = set.cells[set.items.partition_point(|&item| Some(item) < effect.key.item)].start;
                for class in 0..wanted.rows() {
                    let change = gain(class, first + effect.key.category.unwrap_or_default()) - gain(class, first);
                    own.values[(class, set.span.start + position)] += change;
                }
            }
        }
        own
    }

    /// The information on each system's coordinates, if the classes were known.
    fn information(&self, stats: GroupStats) -> Vec<Matrix> {
        let mut all: Vec<Matrix> = self.systems.iter().map(|own| Matrix::zeros(own.len(), own.len())).collect();
        self.each_block(stats, |set, combinations, stats| {
            let information = set.information(stats);
            let terms = || {
                combinations
                    .iter()
                    .enumerate()
                    .flat_map(|(effect, own)| own.terms.iter().map(move |term| (effect, term)))
            };
            for (a, &(first, f)) in terms() {
                let (system, row) = self.positions[first];
                for (b, &(second, g)) in terms() {
                    all[system][(row, self.positions[second].1)] += f * g * information[(a, b)];
                }
            }
        });
        all
    }
}

impl Family for LogLinearForm {
    fn len(&self) -> usize {
        self.firsts.len()
    }

    fn stats(&self) -> usize {
        self.zeros.stats()
    }

    /// The items get their probabilities at the covariates' means as well, so the nominal family must come first.
    fn unpack(&self, group: usize, point: &[f64], items: &mut Items) {
        let own = self.values(group, point);
        own.write_margins(|_| 0.0, &mut items.categorical.probabilities);
        items.log_linear = Some(own);
    }

    fn pack(&self, groups: &[&Items], _: Option<&[f64]>) -> Vec<f64> {
        self.point_of(&groups.iter().map(|items| self.following_probabilities(items)).collect::<Vec<_>>())
    }

    fn read_rows(&self, table: &ParameterTable, values: &[f64]) -> Vec<f64> {
        let groups = (0..self.groups).filter_map(|group| LogLinear::of_rows(table, values, group));
        self.point_of(&groups.map(|own| own.rescaled(&self.scales)).collect::<Vec<_>>())
    }

    fn write_rows(&self, point: &[f64], table: &ParameterTable, values: &mut [f64]) {
        let back: Vec<Scale> = self.scales.iter().map(|scale| scale.inverse()).collect();
        let groups: Vec<_> = (0..self.groups).map(|group| self.values(group, point).rescaled(&back)).collect();
        let free = self.point_of(&groups);
        for row in table.log_linear_span() {
            if let Some(id) = table.rows()[row].1.id() {
                values[row] = free[id - self.first_id];
            }
        }
    }

    fn step(&self, stats: GroupStats, mut part: Part) {
        self.gradient(stats, part.reborrow());
        for (coordinates, information) in self.systems.iter().zip(self.information(stats)) {
            // Log odds that run off have no information left, and rounding must not make it negative.
            let ridge = 1e-9 + 1e-12 * information.values().iter().copied().fold(0.0, f64::max);
            let mut change = crate::numeric::pick(part.gradient, coordinates);
            if let Some(factor) = information.map(|a, b, own| own + ridge * f64::from(a == b)).cholesky() {
                factor.solve(&mut change);
            }
            let longest = change.iter().fold(LONGEST_STEP, |top, own| own.abs().max(top));
            for (&coordinate, change) in coordinates.iter().zip(change) {
                part.next[coordinate] = part.point[coordinate] + change * LONGEST_STEP / longest;
            }
        }
    }

    fn gradient(&self, stats: GroupStats, part: Part) {
        part.gradient.fill(0.0);
        self.each_block(stats, |set, combinations, stats| {
            for (slope, combination) in set.gradient(stats).into_iter().zip(combinations) {
                combination.terms.iter().for_each(|&(coordinate, factor)| part.gradient[coordinate] += factor * slope);
            }
        });
    }

    /// Brings back log odds that lie far out and would return, but too slowly to show a gain.
    fn escape(&self, point: &[f64], next: &dyn Fn() -> Vec<f64>) -> Option<Vec<f64>> {
        let next = point.iter().any(|own| own.abs() > DORMANT).then(next)?;
        let revived =
            |(&now, next): (&f64, f64)| if next.abs() < now.abs() - 1e-6 { now.clamp(-DORMANT, DORMANT) } else { now };
        Some(point.iter().zip(next).map(revived).collect()).filter(|revived| revived != point)
    }

    fn unbounded(&self, stats: GroupStats) -> Vec<Vec<f64>> {
        let mut directions = Vec::new();
        for (coordinates, information) in self.systems.iter().zip(self.information(stats)) {
            let Some((values, vectors)) = information.eigen() else { continue };
            for index in (0..values.len()).filter(|&index| values[index] < NO_INFORMATION) {
                let mut direction = vec![0.0; self.len()];
                coordinates.iter().zip(vectors.column(index)).for_each(|(&own, entry)| direction[own] = entry);
                directions.push(direction);
            }
        }
        directions
    }
}
