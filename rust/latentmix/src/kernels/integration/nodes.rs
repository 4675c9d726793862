//! Where the integrand is evaluated: equally spaced nodes, as close as the steepest likelihood needs.
//!
//! For a bell of standard deviation σ, the trapezoidal rule with spacing h errs by at most 2 exp(−2π²σ²/h²). That
//! error changes sign from row to row, so it is far smaller in a sum over rows.

use fearless_simd::Simd;

use super::{ItemLayout, ReducedForm};
use crate::ItemFamily;
use crate::numeric::vector::{add_scaled, inner, normalize};
use crate::numeric::{Matrix, ROWS, Sums, Tile, argmax};

/// The spacing, in standard deviations of the narrowest posterior that the items allow.
const SPACING: f64 = 1.4;
/// The widest spacing, at which the normal distribution itself is still integrated well.
const WIDEST: f64 = 1.0;
/// The widest spacing in logits. A logistic curve has poles, so it needs closer nodes than a bell of its curvature.
const LOGITS: f64 = 1.8;
/// Nodes that are laid around a row's mode have so many of its standard deviations as their unit, or fewer.
pub(super) const AROUND_MODE: f64 = 2.0;
/// The precision that counts then have in that unit, with room for their skew.
const PRECISION_OF_COUNTS: f64 = 3.0 * AROUND_MODE * AROUND_MODE;
/// A count's likelihood ends as abruptly as a logistic curve of the first of these times its slope. No more than the
/// second is needed, since steeper counts narrow the nodes.
const COUNT_LOGITS: (f64, f64) = (2.2, 12.0);
/// The largest standard deviation of a count's z for which the nodes will do.
const STEEPEST_COUNT: f64 = 15.0;
/// What each level of fineness does to the spacing, and adds to the reach.
const CLOSER: f64 = 0.75;
const FURTHER: f64 = 0.6;
/// The most nodes along one axis at the first level, by the number of axes.
const MOST: [f64; 4] = [1.0, 1024.0, 96.0, 36.0];

/// How closely, and how far out, the nodes lie.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Fineness {
    /// The number of standard deviations that the nodes cover on either side.
    reach: f64,
    closeness: f64,
}

impl Fineness {
    /// Wide enough that a hundred samples of this size would hardly have a row beyond it.
    pub fn for_rows(n: f64) -> Self {
        Self { reach: (2.0 * (100.0 * n.clamp(300.0, 1e9)).ln()).sqrt(), closeness: 1.0 }
    }

    pub fn finer(self) -> Self {
        Self { reach: self.reach + FURTHER, closeness: self.closeness * CLOSER }
    }

    /// The spacing along an axis of a grid with so many `axes`, given the posterior's least standard deviation there
    /// and the most logits that any item gains per unit.
    fn spacing(self, deviation: f64, steepest: f64, axes: usize) -> f64 {
        let wanted = (SPACING * deviation).min(WIDEST).min(LOGITS / steepest);
        self.closeness * wanted.max(11.0 / MOST[axes])
    }
}

/// Some items, and the nodes at which their likelihood is evaluated.
pub(super) struct Site {
    pub items: Vec<usize>,
    /// Axes × dimensions: orthonormal directions of u, along which the items' z change.
    pub axes: Matrix,
    /// Items × axes: those changes.
    pub slopes: Matrix,
    /// Axes × nodes, filled out to whole tiles with zeros.
    pub nodes: Matrix,
    /// The number of nodes before that filling.
    pub count: usize,
    /// The most precision that its items can add along its first axis.
    pub most_precision: f64,
}

/// The most that an answer can add to the precision of its z.
fn peak_information(layout: &ItemLayout, form: &ReducedForm, item: usize) -> f64 {
    let thresholds = layout.thresholds_of(form, item);
    match (layout.families[item], thresholds.len()) {
        // Counts move and narrow each row's own nodes instead.
        (ItemFamily::Poisson, _) => 0.0,
        (ItemFamily::GradedProbit, 1) => 0.64,
        (ItemFamily::GradedProbit, _) => 0.95,
        (_, 1) => 0.25,
        (ItemFamily::GradedLogit, _) => 0.33,
        _ => variance_at_middle(thresholds).max(0.25),
    }
}

/// The variance of a partial credit item's answer, where z is the mean of its thresholds.
fn variance_at_middle(thresholds: &[f64]) -> f64 {
    let middle = thresholds.iter().sum::<f64>() / thresholds.len() as f64;
    let (mut logit, mut moments) = (0.0, [1.0, 0.0, 0.0]);
    for (below, threshold) in thresholds.iter().enumerate() {
        logit += middle - threshold;
        let (odds, answer) = (logit.min(600.0).exp(), below as f64 + 1.0);
        moments = [moments[0] + odds, moments[1] + odds * answer, moments[2] + odds * answer * answer];
    }
    moments[2] / moments[0] - (moments[1] / moments[0]).powi(2)
}

/// Lays out one class's sites.
pub(super) struct Surveyor<'a> {
    layout: &'a ItemLayout,
    form: &'a ReducedForm,
    fineness: Fineness,
    /// Each item's peak information; zero for those that need no nodes.
    peaks: Vec<f64>,
    /// The highest precision that a posterior of u can have.
    precision: Matrix,
}

impl<'a> Surveyor<'a> {
    pub fn new(layout: &'a ItemLayout, form: &'a ReducedForm, items: &[usize], fineness: Fineness) -> Self {
        let mut peaks = vec![0.0; layout.families.len()];
        items.iter().for_each(|&item| peaks[item] = peak_information(layout, form, item));
        let weighted = form.loadings.map(|item, _, loading| loading * peaks[item]);
        let precision = weighted.cross(&form.loadings).map(|a, b, value| value + f64::from(a == b));
        Self { layout, form, fineness, peaks, precision }
    }

    fn is_count(&self, item: usize) -> bool {
        self.layout.families[item] == ItemFamily::Poisson
    }

    fn site(&self, items: &[usize], axes: Matrix, points: &[Vec<f64>]) -> Site {
        let slope = |place: usize, axis: usize| inner(self.form.loadings.row(items[place]), axes.row(axis));
        let count = points.first().map_or(1, Vec::len);
        let node = |axis: usize, index: usize| points[axis].get(index).copied().unwrap_or_default();
        let precision = |place: usize| {
            if self.is_count(items[place]) { f64::INFINITY } else { self.peaks[items[place]] * slope(place, 0).powi(2) }
        };
        Site {
            items: items.to_vec(),
            most_precision: if axes.rows() > 0 {
                1.5 * (0..items.len()).map(precision).sum::<f64>() + 0.1
            } else {
                0.0
            },
            slopes: Matrix::from_fn(items.len(), axes.rows(), slope),
            nodes: Matrix::from_fn(axes.rows(), count.next_multiple_of(ROWS), node),
            count,
            axes,
        }
    }

    /// The most logits that any of these items gains along an axis. Steeper families count for more.
    fn steepest(&self, items: &[usize], axis: &[f64]) -> f64 {
        let logits = |&item: &usize| {
            let slope = inner(self.form.loadings.row(item), axis).abs();
            if self.is_count(item) {
                return (COUNT_LOGITS.0 * slope).min(COUNT_LOGITS.1);
            }
            slope * (3.0 * self.peaks[item]).sqrt().clamp(1.0, 1.5)
        };
        items.iter().map(logits).fold(0.0, f64::max)
    }

    /// Nodes from end to end of one axis, in a multiple of `unit`.
    fn line(&self, items: &[usize], axis: &[f64], deviation: f64, unit: usize) -> Vec<f64> {
        let (reach, spacing) = (self.fineness.reach, self.fineness.spacing(deviation, self.steepest(items, axis), 1));
        let count = ((2.0 * reach / spacing) as usize + 2).next_multiple_of(unit);
        (0..count).map(|index| reach * (2.0 * index as f64 / (count - 1) as f64 - 1.0)).collect()
    }

    /// One node, for items that do not depend on u.
    pub fn point(&self, items: &[usize]) -> Site {
        self.site(items, Matrix::zeros(0, self.precision.rows()), &[])
    }

    /// A grid over all of u, along the axes of the posterior and without its corners. `None` if u is not finite.
    pub fn grid(&self, items: &[usize]) -> Option<Site> {
        let dimensions = self.precision.rows();
        match dimensions {
            0 => return Some(self.point(items)),
            1 => {
                let line = self.line(items, &[1.0], self.precision[(0, 0)].sqrt().recip(), ROWS);
                return Some(self.site(items, Matrix::identity(1), &[line]));
            }
            _ => {}
        }
        let (precisions, vectors) = self.precision.eigen()?;
        let axes = vectors.transpose();
        let mut points: Vec<Vec<f64>> = Vec::new();
        let mut room = vec![self.fineness.reach.powi(2) + 2.0 * (dimensions - 1) as f64];
        for (axis, precision) in precisions.iter().enumerate() {
            let steepest = self.steepest(items, axes.row(axis));
            let spacing = self.fineness.spacing(precision.sqrt().recip(), steepest, dimensions);
            let (mut longer, mut left) = (vec![Vec::new(); axis + 1], Vec::new());
            for (index, &room) in room.iter().enumerate() {
                let steps = (room.max(0.0).sqrt() / spacing) as i32;
                for node in (-steps..=steps).map(|step| f64::from(step) * spacing) {
                    longer.iter_mut().zip(&points).for_each(|(longer, shorter)| longer.push(shorter[index]));
                    longer[axis].push(node);
                    left.push(room - node * node);
                }
            }
            (points, room) = (longer, left);
        }
        Some(self.site(items, axes, &points))
    }

    /// A line of nodes for each set of items that share a direction. `None` if a posterior could be too narrow for
    /// the most nodes: a grid would still be some distribution's likelihood then, but propagation would be none.
    pub fn lines(&self, sets: &[Vec<usize>]) -> Option<Vec<Site>> {
        let (loadings, covariance) = (&self.form.loadings, self.precision.cholesky()?.inverse());
        let is_too_steep = |&item: &usize| {
            self.is_count(item) && inner(loadings.row(item), loadings.row(item)) > STEEPEST_COUNT.powi(2)
        };
        if sets.iter().flatten().any(is_too_steep) {
            return None;
        }
        let of_counts = if sets.iter().flatten().any(|&item| self.is_count(item)) { PRECISION_OF_COUNTS } else { 0.0 };
        let of_set = |items: &Vec<usize>| {
            let length = |item: usize| inner(loadings.row(item), loadings.row(item)).sqrt();
            let longest = items[argmax(items.iter().map(|&item| length(item)))];
            let entry = |_, dimension: usize| match length(longest) {
                0.0..1e-100 => f64::from(dimension == 0),
                length => loadings[(longest, dimension)] / length,
            };
            let axis = Matrix::from_fn(1, loadings.columns(), entry);
            let deviation = (inner(axis.row(0), &covariance.apply(axis.row(0))).recip() + of_counts).sqrt().recip();
            let line = self.line(items, axis.row(0), deviation, 4);
            (line[1] - line[0] < 1.2 * SPACING * deviation).then(|| self.site(items, axis, &[line]))
        };
        sets.iter().map(of_set).collect()
    }
}

impl Site {
    /// The number of tiles that its nodes fill.
    pub fn tiles(&self) -> usize {
        self.count.div_ceil(ROWS)
    }

    /// What each node adds to the z of the item in this `place`, filled out to whole tiles.
    pub fn offsets(&self, place: usize) -> Vec<f64> {
        let mut offsets = vec![0.0; self.tiles() * ROWS];
        for (axis, &slope) in self.slopes.row(place).iter().enumerate() {
            add_scaled(&mut offsets, slope, self.nodes.row(axis));
        }
        offsets
    }

    /// Each node's share of the standard normal distribution, filled out to whole tiles.
    pub fn prior(&self) -> Vec<f64> {
        let density = |node: usize| (-0.5 * self.nodes.column(node).map(|at| at * at).sum::<f64>()).exp();
        let mut shares: Vec<f64> = (0..self.count).map(density).collect();
        normalize(&mut shares);
        shares.resize(self.tiles() * ROWS, 0.0);
        shares
    }

    /// Adds a vector, given `along` the axes, to the sums for each dimension of u.
    #[inline(always)]
    pub fn add_along_axes<S: Simd>(&self, along: &[Tile<S>], first: usize, sums: &mut Sums<S>) {
        for (axis, &amount) in along.iter().enumerate().take(self.axes.rows()) {
            for (dimension, &share) in self.axes.row(axis).iter().enumerate() {
                sums.add(first + dimension, amount * share);
            }
        }
    }
}
