//! Where the classes begin. A class is set apart by the moves that are wanted in its items' z: the factors' means take
//! what they can of those, and the items that are the class's own take the rest.

use rand::RngExt;

use super::guess::Guess;
use super::{GeneralizedForm, Values};
use crate::data::cells;
use crate::latent::{Equations, Place};
use crate::models::seeds::Clustering;
use crate::models::starts::{ClassChange, Split, StartKind};
use crate::numeric::random::{Stream, normal};
use crate::numeric::vector::{add_scaled, inner, normalize, squared_distance};
use crate::numeric::{Matrix, ROWS, pick};
use crate::{Block, ItemFamily, MISSING};

/// What every nominal category gets besides, in a class that starts at some rows' answers.
const PADDING: f64 = 0.3;
/// The share of the factors' variances that lies within the classes at a fresh start.
const WITHIN: f64 = 0.7;

impl GeneralizedForm<'_> {
    fn pooled(&self) -> &Guess {
        self.pooled.get_or_init(|| self.guess(0, None))
    }

    /// Whether the classes have their own intercepts or thresholds for an item.
    fn is_own(&self, item: usize) -> bool {
        let constants = |component: usize| {
            let is_constant =
                move |place: Place| matches!(place, Place::ItemTerm(own, 0) | Place::Threshold(own, _) if own == item);
            self.entries[component].iter().filter(move |entry| is_constant(entry.place)).map(|entry| entry.coordinate)
        };
        !constants(0).eq(constants(self.table.shape().classes - 1))
    }

    pub(super) fn own_items(&self) -> &[usize] {
        self.own_items.get_or_init(|| (0..self.layout.families.len()).filter(|&item| self.is_own(item)).collect())
    }

    /// The changes in the factors' means that come nearest to these `moves` of the items, and what is left of those.
    fn explain(&self, equations: &Equations, moves: &[f64]) -> (Vec<f64>, Vec<f64>) {
        let (total, deviations) = (equations.total_loadings(), &self.pooled().deviations);
        let weighted = total.map(|item, _, loading| loading / (deviations[item].powi(2) + 1e-9));
        let mut means = weighted.transpose().apply(moves);
        match weighted.cross(&total).map(|a, b, value| if a == b { 1.02 * value + 1e-9 } else { value }).cholesky() {
            Some(factor) => factor.solve(&mut means),
            None => means.fill(0.0),
        }
        let mut rest = moves.to_vec();
        add_scaled(&mut rest, -1.0, &total.apply(&means));
        (means, rest)
    }

    /// Moves a class's items by about so many standard deviations each.
    fn shift(&self, equations: &mut Equations, factor: f64, scores: &[f64]) {
        let moves: Vec<f64> =
            scores.iter().zip(&self.pooled().deviations).map(|(score, unit)| factor * score * unit).collect();
        let (means, rest) = self.explain(equations, &moves);
        means.iter().enumerate().for_each(|(factor, change)| equations.factor_terms[(factor, 0)] += change);
        self.own_items().iter().for_each(|&item| equations.item_terms[(item, 0)] += rest[item]);
    }

    /// Where a class lies on each item, in standard deviations from the whole sample.
    fn position(&self, equations: &Equations) -> Vec<f64> {
        let (Guess { equations: pooled, deviations }, means) = (self.pooled(), equations.item_means());
        let of_item = |item: usize| {
            let count = self.layout.thresholds[item].max(1) as f64;
            let level = |own: &Equations| own.thresholds.row(item).iter().sum::<f64>() / count;
            let mean = means[(item, 0)] + inner(&means.row(item)[1..], &self.covariate_means);
            let distance = mean - level(equations) - pooled.item_terms[(item, 0)] + level(pooled);
            (distance / (deviations[item] + 1e-9)).clamp(-3.0, 3.0)
        };
        (0..deviations.len()).map(of_item).collect()
    }

    /// Moves a class to a position.
    fn place(&self, equations: &mut Equations, mut position: Vec<f64>) {
        add_scaled(&mut position, -1.0, &self.position(equations));
        self.shift(equations, 1.0, &position);
    }

    /// A pattern as a point: its scores, and then an indicator for each nominal category.
    fn describe(&self, pattern: usize) -> Vec<f64> {
        let mut point = self.margins.scores(self.data, pattern);
        for item in self.layout.of_family(ItemFamily::Nominal) {
            let (code, count) = (self.data.codes(pattern / ROWS)[item][pattern % ROWS], self.data.categories()[item]);
            let indicator =
                |own: usize| if code == MISSING { 1.0 / count as f64 } else { f64::from(own == code.into()) };
            point.extend((0..count).map(indicator));
        }
        point
    }

    /// Gives a class these odds of the nominal categories.
    fn set_odds(&self, probabilities: &mut [f64], odds: impl IntoIterator<Item = f64>) {
        probabilities.iter_mut().zip(odds).for_each(|(probability, odds)| *probability = odds);
        cells(&self.table.shape().nominal_categories()).for_each(|cells| normalize(&mut probabilities[cells]));
    }

    /// Every class as the table's own component would be guessed.
    pub(super) fn alike(&self, mut stream: Option<&mut Stream>) -> Values {
        let (shape, is_plain) = (self.table.shape(), stream.is_none() && !self.table.shape().numbered_classes);
        let of_class = |class| {
            if is_plain { self.pooled().equations.clone() } else { self.guess(class, stream.as_deref_mut()).equations }
        };
        let shares: Vec<f64> =
            self.layout.of_family(ItemFamily::Nominal).flat_map(|item| self.margins.shares[item].clone()).collect();
        Values {
            group: 0,
            membership: vec![1.0 / shape.classes as f64; shape.classes].into(),
            classes: (0..shape.classes).map(of_class).collect(),
            probabilities: Matrix::from_fn(shape.classes, shares.len(), |_, cell| shares[cell]),
            log_linear: None,
            fitted: None,
        }
    }

    pub(super) fn start(&self, kind: StartKind, index: usize, stream: &mut Stream) -> Values {
        let (items, classes) = (self.layout.families.len(), self.table.shape().classes);
        let are_loadings_own = self.table.differs_by_class(Block::Loadings) && kind == StartKind::Random;
        let mut values = self.alike(are_loadings_own.then_some(stream));
        // Classes with their own thresholds are told apart by what the factors do not explain.
        let beside_factors = !self.table.shape().factors.is_empty() && self.is_own(items - 1) && index % 8 != 2;
        let describe = |pattern: usize| {
            let mut point = self.describe(pattern);
            if beside_factors {
                let Guess { equations, deviations } = self.pooled();
                let moves: Vec<f64> = point.iter().zip(deviations).map(|(score, unit)| score * unit).collect();
                let rest = self.explain(equations, &moves).1;
                point
                    .iter_mut()
                    .zip(rest.iter().zip(deviations))
                    .for_each(|(own, (rest, unit))| *own = rest / (unit + 1e-9));
            }
            point
        };
        let centres: Vec<Vec<f64>> = if kind == StartKind::Random {
            let near_row =
                |_| describe(stream.random_range(0..self.data.patterns.len())).iter().map(|own| 0.5 * own).collect();
            (0..classes).map(near_row).collect()
        } else {
            let stressed = if let StartKind::Cuts(item) = kind { item..item + 1 } else { 0..0 };
            let clusters = Clustering::for_start(index).find(self.data, classes, describe, stressed, stream);
            values.membership = clusters.shares().into();
            clusters.centres
        };
        for (class, (equations, centre)) in values.classes.iter_mut().zip(centres).enumerate() {
            if classes > 1 && !beside_factors {
                equations.disturbances = equations.disturbances.map(|_, _, covariance| WITHIN * covariance);
            }
            self.shift(equations, 1.0, &centre[..items]);
            self.set_odds(values.probabilities.row_mut(class), centre[items..].iter().map(|share| share + PADDING));
        }
        values
    }

    pub(super) fn divide(&self, values: &Values, change: &ClassChange, stream: &mut Stream) -> Values {
        let positions: Vec<Vec<f64>> = values.classes.iter().map(|equations| self.position(equations)).collect();
        let misfit = |pattern: usize| {
            let scores = self.margins.scores(self.data, pattern);
            positions.iter().map(|position| squared_distance(&scores, position)).fold(f64::INFINITY, f64::min)
        };
        let has_own_spread = !self.table.shares_spread();
        let split = match Split::choose(self.data, false, misfit, stream) {
            _ if has_own_spread && stream.random_bool(0.2) => Split::Wider(if stream.random() { 2.0 } else { 0.4 }),
            split => split,
        };
        let mut changed = Values {
            group: values.group,
            membership: values.membership.reordered(&change.order),
            classes: pick(&values.classes, &change.order),
            probabilities: values.probabilities.pick_rows(&change.order),
            log_linear: values.log_linear.as_ref().map(|own| own.reordered(&change.order)),
            fitted: None,
        };
        changed.membership.divide(change.moved, change.host, split.part());
        self.separate(&mut changed, split, change, stream);
        changed
    }

    fn separate(
        &self,
        values: &mut Values,
        split: Split,
        &ClassChange { moved, host, .. }: &ClassChange,
        stream: &mut Stream,
    ) {
        let (items, correlations) = (self.layout.families.len(), self.correlations());
        let direction: Vec<f64> = match split {
            Split::AtRow { pattern, .. } => {
                let row = self.describe(pattern);
                self.set_odds(values.probabilities.row_mut(moved), row[items..].iter().map(|own| own + PADDING));
                return self.place(&mut values.classes[moved], row[..items].to_vec());
            }
            Split::Wider(width) => {
                let Equations { disturbances, residual_variances, .. } = &mut values.classes[moved];
                *disturbances = disturbances.map(|_, _, covariance| covariance * width * width);
                self.layout.of_family(ItemFamily::Normal).for_each(|item| residual_variances[item] *= width * width);
                (0..items).map(|_| 0.1 * normal(stream)).collect()
            }
            Split::OnItem(item) => correlations.row(item).iter().map(|correlation| 0.9 * correlation).collect(),
            // The difference between two rows varies as the answers do.
            _ => {
                let [mut one, other] =
                    [(); 2].map(|()| self.margins.scores(self.data, stream.random_range(0..self.data.patterns.len())));
                add_scaled(&mut one, -1.0, &other);
                one.iter().map(|difference| 0.35 * difference).collect()
            }
        };
        let odds: Vec<f64> = (0..values.probabilities.columns()).map(|_| (0.5 * normal(stream)).exp()).collect();
        for (class, sign) in [(moved, 1), (host, -1)] {
            self.shift(&mut values.classes[class], sign.into(), &direction);
            let before = values.probabilities.row(class).to_vec();
            let changed = before.iter().zip(&odds).map(|(probability, odds)| (probability + 0.02) * odds.powi(sign));
            self.set_odds(values.probabilities.row_mut(class), changed);
        }
    }

    /// Moves the class `lost` to where the `donor`'s class `gained` lies.
    pub(super) fn imitate(&self, values: &mut Values, lost: usize, donor: &Values, gained: usize) {
        values.membership.set_share(lost, donor.membership.proportions[gained]);
        self.place(&mut values.classes[lost], self.position(&donor.classes[gained]));
        self.set_odds(values.probabilities.row_mut(lost), donor.probabilities.row(gained).iter().map(|own| own + 0.01));
    }
}
