//! One set of associated items: its patterns of answers, its effects, and the layout of its statistics.

use std::ops::Range;
use std::sync::Arc;

use crate::numeric::vector::{inner, normalize};
use crate::numeric::{packed, triangle};
use crate::{Block, ItemFamily, Key, Matrix, ParameterTable};

/// One α, β or γ.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Effect {
    /// Its key in the first class of the first group.
    pub key: Key,
    /// What it is multiplied by: 0 for the constant, and then the set's covariates.
    pub term: usize,
}

/// One answer to each item of a set.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Pattern {
    pub codes: Vec<u8>,
    /// The effects that add to its logit.
    pub effects: Vec<usize>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ItemSet {
    pub items: Vec<usize>,
    /// Where each item's categories lie among those of all nominal items.
    pub cells: Vec<Range<usize>>,
    /// The covariates that predict any of the items.
    pub covariates: Vec<usize>,
    /// Those that any class or group has, sorted by their keys.
    pub effects: Vec<Effect>,
    /// Where they lie among the effects of all sets.
    pub span: Range<usize>,
    pub patterns: Vec<Pattern>,
}

/// The same parameter in the first class of the first group.
pub(super) fn in_first_component(key: Key) -> Key {
    Key { group: 0, class: Some(0), ..key }
}

impl ItemSet {
    /// All the sets of a table.
    pub fn of_table(table: &ParameterTable) -> Arc<[Self]> {
        let mut keys: Vec<Key> =
            table.rows()[table.log_linear_span()].iter().map(|&(key, _)| in_first_component(key)).collect();
        keys.sort_unstable();
        keys.dedup();
        let mut sets: Vec<Self> = Vec::new();
        for items in table.associated_sets() {
            let own = keys.iter().copied().filter(|key| key.item.is_some_and(|item| items.contains(&item))).collect();
            let first_effect = sets.last().map_or(0, |last| last.span.end);
            sets.push(Self::new(table, items, own, first_effect));
        }
        sets.into()
    }

    fn new(table: &ParameterTable, items: Vec<usize>, keys: Vec<Key>, first_effect: usize) -> Self {
        let shape = table.shape();
        let covariate = |key: &Key| key.other.filter(|_| key.block == Block::CategoryCoefficients);
        let mut covariates: Vec<usize> = keys.iter().filter_map(covariate).collect();
        covariates.sort_unstable();
        covariates.dedup();
        let term = |key: &Key| covariate(key).map_or(0, |own| 1 + covariates.partition_point(|&other| other < own));

        let mut all_codes: Vec<Vec<u8>> = vec![Vec::new()];
        for &item in &items {
            let extended = |codes: &Vec<u8>| {
                (0..shape.categories[item] as u8).map(|code| [codes.as_slice(), &[code]].concat()).collect::<Vec<_>>()
            };
            all_codes = all_codes.iter().flat_map(extended).collect();
        }
        let pattern = |codes: Vec<u8>| {
            let answer = |item: usize| usize::from(codes[items.partition_point(|&own| own < item)]);
            let applies = |key: &Key| {
                let own = answer(key.item.unwrap_or_default());
                match key.other.filter(|_| key.block == Block::Associations) {
                    Some(other) => key.category == Some(own * shape.categories[other] + answer(other)),
                    None => key.category == Some(own),
                }
            };
            let effects = (0..keys.len()).filter(|&effect| applies(&keys[effect])).collect();
            Pattern { codes, effects }
        };
        let cells_of = |&item: &usize| {
            let earlier = (0..item).filter(|&own| shape.family(own) == ItemFamily::Nominal);
            let first: usize = earlier.map(|own| shape.categories[own]).sum();
            first..first + shape.categories[item]
        };
        Self {
            cells: items.iter().map(cells_of).collect(),
            effects: keys.iter().map(|key| Effect { key: *key, term: term(key) }).collect(),
            span: first_effect..first_effect + keys.len(),
            patterns: all_codes.into_iter().map(pattern).collect(),
            covariates,
            items,
        }
    }

    /// The constant and the covariates.
    pub fn terms(&self) -> usize {
        1 + self.covariates.len()
    }

    /// Where an effect lies among those of this set.
    pub(super) fn position(&self, key: Key) -> Option<usize> {
        self.effects.binary_search_by_key(&in_first_component(key), |effect| effect.key).ok()
    }

    /// Each β: its position, that of the α which it adds to, and its covariate.
    pub(super) fn slopes(&self) -> impl Iterator<Item = (usize, usize, usize)> + '_ {
        self.effects.iter().enumerate().filter(|(_, effect)| effect.term > 0).filter_map(|(slope, effect)| {
            let intercept = self.position(Key { block: Block::CategoryIntercepts, other: None, ..effect.key })?;
            Some((slope, intercept, self.covariates[effect.term - 1]))
        })
    }

    /// Patterns × terms, from one class's values of all sets' effects.
    pub fn logits(&self, values: &[f64]) -> Matrix {
        let (own, mut logits) = (&values[self.span.clone()], Matrix::zeros(self.patterns.len(), self.terms()));
        for (index, pattern) in self.patterns.iter().enumerate() {
            pattern.effects.iter().for_each(|&effect| logits[(index, self.effects[effect].term)] += own[effect]);
        }
        logits
    }

    /// Each pattern's probability under some `logits`. `covariate` gives the value of any of the data's covariates.
    pub fn probabilities(&self, logits: &Matrix, covariate: impl Fn(usize) -> f64) -> Vec<f64> {
        let terms: Vec<f64> = std::iter::once(1.0).chain(self.covariates.iter().map(|&own| covariate(own))).collect();
        let mut probabilities: Vec<f64> =
            (0..logits.rows()).map(|pattern| inner(logits.row(pattern), &terms)).collect();
        let top = probabilities.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        probabilities.iter_mut().for_each(|logit| *logit = (*logit - top).exp());
        normalize(&mut probabilities);
        probabilities
    }

    /// A pattern's answers, as places among the categories of all nominal items.
    pub fn cells_of<'s>(&'s self, pattern: &'s Pattern) -> impl Iterator<Item = usize> + Clone + 's {
        self.cells.iter().zip(&pattern.codes).map(|(cells, &code)| cells.start + usize::from(code))
    }

    /// The number of one class's statistics. They begin with each pattern's observed count less its expected one,
    /// times each term. Those give the gradient, and the two kinds that follow give the information.
    pub fn stats(&self) -> usize {
        self.first_mean_product() + if self.covariates.is_empty() { 0 } else { triangle(self.effects.len()) }
    }

    /// Where a pattern's expected count, times the product of two terms, lies among the statistics.
    pub fn expected_stat(&self, pattern: usize, a: usize, b: usize) -> usize {
        self.patterns.len() * self.terms() + pattern * triangle(self.terms()) + packed(a.max(b), a.min(b))
    }

    /// Where the lower triangle of the products of the effects' expected values begins. Without covariates all rows
    /// expect the same, and it is not gathered.
    pub fn first_mean_product(&self) -> usize {
        self.expected_stat(self.patterns.len(), 0, 0)
    }

    /// The derivatives of the log-likelihood by the effects, from one class's statistics.
    pub(super) fn gradient(&self, stats: &[f64]) -> Vec<f64> {
        let mut gradient = vec![0.0; self.effects.len()];
        for (pattern, surplus) in self.patterns.iter().zip(stats.chunks(self.terms())) {
            pattern.effects.iter().for_each(|&effect| gradient[effect] += surplus[self.effects[effect].term]);
        }
        gradient
    }

    /// The information on the effects, if the classes were known.
    pub(super) fn information(&self, stats: &[f64]) -> Matrix {
        let count = self.effects.len();
        let (mut products, mut size) = (Matrix::zeros(count, count), 0.0);
        for (index, pattern) in self.patterns.iter().enumerate() {
            size += stats[self.expected_stat(index, 0, 0)];
            for &a in &pattern.effects {
                for &b in &pattern.effects {
                    products[(a, b)] += stats[self.expected_stat(index, self.effects[a].term, self.effects[b].term)];
                }
            }
        }
        products.map(|a, b, product| {
            if self.covariates.is_empty() {
                product - products[(a, a)] * products[(b, b)] / (size + f64::MIN_POSITIVE)
            } else {
                product - stats[self.first_mean_product() + packed(a.max(b), a.min(b))]
            }
        })
    }
}
