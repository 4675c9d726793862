//! Coordinates in which the edges of the range are harmless.
//!
//! The *natural* coordinates are the parameters themselves. Where a table leaves a set of them free as a whole, the
//! climb uses others in their places: a Cholesky factor for a covariance matrix, and for a graded item its first
//! threshold and the square roots of the gaps that follow.

use crate::latent::Place;
use crate::latent::coordinates::Entry;
use crate::numeric::{Matrix, Partition, lower, packed, triangle};
use crate::{ItemFamily, Shape};

/// The least square root of a gap between thresholds.
const LEAST_ROOT: f64 = 1e-4;
/// The least gap between thresholds that have natural coordinates.
const LEAST_GAP: f64 = 1e-6;

/// What stands in the places of some natural coordinates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Change {
    /// The lower triangle of a Cholesky factor.
    Root,
    /// A first threshold, and the roots of the gaps.
    Rising,
    /// Thresholds with any sum. The natural ones are their deviations from their mean.
    Centred,
}

/// Factors whose disturbances covary with each other, and with no others.
pub(super) struct Covarying {
    pub factors: Vec<usize>,
    /// The coordinates of their Cholesky factor, if it has any.
    pub root: Option<Vec<usize>>,
}

pub(super) struct Chart {
    /// No coordinate is in two of them.
    pub changes: Vec<(Change, Vec<usize>)>,
    /// For each coordinate, whether it is an entry of a Cholesky factor.
    pub is_root: Vec<bool>,
    /// For each component. A factor with no variance is in none.
    pub covarying: Vec<Vec<Covarying>>,
    /// The thresholds of the graded items that keep natural coordinates.
    unchanged: Vec<Vec<Entry>>,
}

impl Chart {
    pub fn new(shape: &Shape, components: &[Vec<Entry>], len: usize) -> Self {
        let mut wanted: Vec<(Change, Vec<&Entry>)> = Vec::new();
        let mut blocks: Vec<Vec<(Vec<usize>, usize)>> = Vec::new();
        for entries in components {
            let item_of = |entry: &Entry| if let Place::Threshold(item, _) = entry.place { Some(item) } else { None };
            for own in entries.chunk_by(|a, b| item_of(a).is_some() && item_of(a) == item_of(b)) {
                match (own[0].place, item_of(&own[0]).map(|item| shape.family(item))) {
                    (Place::Residual(..), _) => wanted.push((Change::Root, vec![&own[0]])),
                    (_, Some(ItemFamily::Rsm)) => wanted.push((Change::Centred, own.iter().collect())),
                    (_, Some(family)) if family.is_graded() => wanted.push((Change::Rising, own.iter().collect())),
                    _ => {}
                }
            }
            let mut own_blocks = Vec::new();
            for (factors, lower_triangle) in covariance_blocks(entries, shape.factors.len()) {
                own_blocks.push((factors, wanted.len()));
                wanted.push((Change::Root, lower_triangle));
            }
            blocks.push(own_blocks);
        }

        let granted = grant(&wanted, components, len);
        let mut changes: Vec<(Change, Vec<usize>)> =
            wanted.iter().zip(&granted).filter_map(|((change, _), own)| Some((*change, own.clone()?))).collect();
        changes.sort_unstable();
        changes.dedup();
        let mut is_root = vec![false; len];
        for (_, coordinates) in changes.iter().filter(|(change, _)| *change == Change::Root) {
            coordinates.iter().for_each(|&coordinate| is_root[coordinate] = true);
        }
        let with_root = |(factors, index): (Vec<usize>, usize)| Covarying { factors, root: granted[index].clone() };
        let is_unchanged = |((change, _), own): &(&(Change, _), &Option<_>)| *change == Change::Rising && own.is_none();
        let unchanged = wanted.iter().zip(&granted).filter(is_unchanged);
        Self {
            unchanged: unchanged.map(|((_, own), _)| own.iter().copied().cloned().collect()).collect(),
            covarying: blocks.into_iter().map(|own| own.into_iter().map(with_root).collect()).collect(),
            changes,
            is_root,
        }
    }

    pub fn natural(&self, point: &[f64]) -> Vec<f64> {
        let mut natural = point.to_vec();
        for (change, own) in &self.changes {
            match change {
                Change::Root => {
                    for (a, b) in lower(order(own)) {
                        natural[own[packed(a, b)]] =
                            (0..=b).map(|k| point[own[packed(a, k)]] * point[own[packed(b, k)]]).sum();
                    }
                }
                Change::Rising => {
                    own.windows(2).for_each(|pair| natural[pair[1]] = natural[pair[0]] + point[pair[1]].powi(2));
                }
                Change::Centred => centre(&mut natural, own),
            }
        }
        natural
    }

    pub fn point_of(&self, natural: &[f64]) -> Vec<f64> {
        let mut point = natural.to_vec();
        for (change, own) in &self.changes {
            match change {
                Change::Root => {
                    let root = Matrix::symmetric(order(own), &crate::numeric::pick(natural, own)).scaled_root();
                    lower(root.rows()).zip(own).for_each(|(place, &coordinate)| point[coordinate] = root[place]);
                }
                Change::Rising => {
                    own.windows(2)
                        .for_each(|pair| point[pair[1]] = (natural[pair[1]] - natural[pair[0]]).max(0.0).sqrt());
                }
                Change::Centred => {}
            }
        }
        self.project(&mut point);
        point
    }

    /// Keeps a graded item's thresholds apart, and in order.
    pub fn project(&self, point: &mut [f64]) {
        for &gap in self.gaps() {
            point[gap] = point[gap].abs().max(LEAST_ROOT).copysign(point[gap]);
        }
        for thresholds in &self.unchanged {
            let rising = thresholds.windows(2).map(|pair| (&pair[1], &pair[0], 1.0));
            let falling = thresholds.windows(2).rev().map(|pair| (&pair[0], &pair[1], -1.0));
            for (moved, held, direction) in rising.chain(falling) {
                let lacking = LEAST_GAP - direction * (moved.value(point) - held.value(point));
                if let Some(coordinate) = moved.coordinate.filter(|_| lacking > 0.0) {
                    point[coordinate] += direction * lacking / moved.scale;
                }
            }
        }
    }

    /// The coordinates that are roots of gaps.
    pub fn gaps(&self) -> impl Iterator<Item = &usize> {
        self.changes.iter().filter(|(change, _)| *change == Change::Rising).flat_map(|(_, own)| &own[1..])
    }

    /// The coordinates that lie on the diagonal of a Cholesky factor.
    pub fn deviations(&self) -> impl Iterator<Item = usize> {
        let roots = self.changes.iter().filter(|(change, _)| *change == Change::Root);
        roots.flat_map(|(_, own)| (0..order(own)).map(|a| own[packed(a, a)]))
    }

    /// One coordinate of each set whose sum is of no account.
    pub fn redundant(&self) -> impl Iterator<Item = usize> {
        self.changes.iter().filter(|(change, _)| *change == Change::Centred).map(|(_, own)| own[0])
    }
}

impl Change {
    /// Turns derivatives by the natural thresholds, which stand at `places`, into those by the `own` coordinates.
    /// Those by a Cholesky factor are found directly, and need nothing.
    pub fn pull_back(self, own: &[usize], point: &[f64], places: &[usize], derivatives: &mut [f64]) {
        match self {
            Self::Root => {}
            Self::Rising => {
                places.windows(2).rev().for_each(|pair| derivatives[pair[0]] += derivatives[pair[1]]);
                places.iter().zip(own).skip(1).for_each(|(&place, &gap)| derivatives[place] *= 2.0 * point[gap]);
            }
            Self::Centred => centre(derivatives, places),
        }
    }
}

fn centre(values: &mut [f64], places: &[usize]) {
    let mean = places.iter().map(|&place| values[place]).sum::<f64>() / places.len() as f64;
    places.iter().for_each(|&place| values[place] -= mean);
}

/// The order of the matrix whose lower triangle these are.
fn order(lower_triangle: &[usize]) -> usize {
    (2 * lower_triangle.len()).isqrt()
}

/// Each set of covarying factors, with the rows of its lower triangle; with none if any is absent.
fn covariance_blocks(entries: &[Entry], factors: usize) -> Vec<(Vec<usize>, Vec<&Entry>)> {
    let (mut links, mut rows) = (Partition::new(factors), vec![None; triangle(factors)]);
    for entry in entries.iter().filter(|entry| entry.has_effect()) {
        if let Place::Disturbance(a, b) = entry.place {
            links.join(a, b);
            rows[packed(a, b)] = Some(entry);
        }
    }
    let with_rows = |own: Vec<usize>| {
        let lower_triangle: Option<Vec<_>> = lower(own.len()).map(|(a, b)| rows[packed(own[a], own[b])]).collect();
        (own, lower_triangle.unwrap_or_default())
    };
    let varies = |own: &Vec<usize>| own.iter().any(|&factor| rows[packed(factor, factor)].is_some());
    links.sets().into_iter().filter(varies).map(with_rows).collect()
}

/// For each wanted change, its coordinates if it can be made. They must be free, and stand nowhere but in the same
/// places of the same change.
fn grant(wanted: &[(Change, Vec<&Entry>)], components: &[Vec<Entry>], len: usize) -> Vec<Option<Vec<usize>>> {
    let coordinates = |(change, own): &(Change, Vec<&Entry>)| {
        let own: Vec<usize> =
            own.iter().map(|entry| entry.coordinate.filter(|_| entry.scale == 1.0)).collect::<Option<_>>()?;
        let is_repeated = |place: usize| own[..place].contains(&own[place]);
        (!own.is_empty() && !(0..own.len()).any(is_repeated)).then_some((*change, own))
    };
    let candidates: Vec<Option<(Change, Vec<usize>)>> = wanted.iter().map(coordinates).collect();
    let mut other_uses = vec![0_usize; len];
    components.iter().flatten().filter_map(|entry| entry.coordinate).for_each(|own| other_uses[own] += 1);
    let mut firsts = vec![None; len];
    for candidate in candidates.iter().flatten() {
        for &coordinate in &candidate.1 {
            other_uses[coordinate] -= usize::from(*firsts[coordinate].get_or_insert(candidate) == candidate);
        }
    }
    let is_alone = |own: &&Vec<usize>| own.iter().all(|&coordinate| other_uses[coordinate] == 0);
    candidates.iter().map(|candidate| candidate.as_ref().map(|(_, own)| own).filter(is_alone).cloned()).collect()
}
