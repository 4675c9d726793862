//! Who is in which class: free proportions, a multinomial regression on covariates, or known groups.
//!
//! A mixture's statistics begin with the log-likelihood, the posteriors' entropy and each class's size. With
//! covariates, each class's prior size and its score follow.

use fearless_simd::Simd;
use serde::{Deserialize, Serialize};

use super::items::simplex;
use crate::data::Scale;
use crate::error::ensure;
use crate::estimate::Part;
use crate::numeric::random::{Stream, choose};
use crate::numeric::vector::inner;
use crate::numeric::{Cholesky, Detail, Sums, Tile, softmax, vectorized};
use crate::{Block, Data, Error, MISSING, Matrix, Parameter, Result, Rows};

/// Where the classes' sizes begin among a mixture's statistics.
pub(super) const SIZES: usize = 2;

/// The distribution of classes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Membership {
    /// Each class's share; with covariates, averaged over the fitted rows.
    pub proportions: Vec<f64>,
    /// Classes × (1 + covariates): each class's logit, intercept first.
    pub logits: Option<Matrix>,
}

impl From<Vec<f64>> for Membership {
    fn from(proportions: Vec<f64>) -> Self {
        Self { proportions, logits: None }
    }
}

impl Membership {
    pub(super) fn check(&self) -> Result<()> {
        simplex::check(&self.proportions, "the class proportions")?;
        let fits =
            |logits: &Matrix| logits.rows() == self.proportions.len() && logits.columns() > 0 && logits.is_finite();
        ensure!(
            self.logits.as_ref().is_none_or(fits),
            Model,
            "the class logits must be finite, with a row for each class"
        );
        Ok(())
    }

    pub(super) fn reordered(&self, order: &[usize]) -> Self {
        let against_first =
            |logits: &Matrix| logits.pick_rows(order).map(|_, term, value| value - logits[(order[0], term)]);
        // A class that is listed twice is split in two.
        let share =
            |&class: &usize| self.proportions[class] / order.iter().filter(|&&other| other == class).count() as f64;
        Self { proportions: order.iter().map(share).collect(), logits: self.logits.as_ref().map(against_first) }
    }

    /// A class to give up, more likely a small one, and a class to split: the order that copies the second over
    /// the first, then the two.
    pub(super) fn relocation(&self, stream: &mut Stream) -> Option<(Vec<usize>, usize, usize)> {
        let shares = Some(&self.proportions).filter(|shares| shares.len() > 1)?;
        let moved = choose(&shares.iter().map(|share| (share + 0.01).recip()).collect::<Vec<_>>(), stream);
        let host = choose(
            &(0..shares.len()).map(|class| f64::from(class != moved) * shares[class]).collect::<Vec<_>>(),
            stream,
        );
        Some(((0..shares.len()).map(|class| if class == moved { host } else { class }).collect(), moved, host))
    }

    pub(super) fn list(&self, table: &mut Vec<Parameter>) {
        table.extend(
            self.proportions.iter().enumerate().map(|(class, &share)| Block::ClassProportions.row(class, share)),
        );
        let Some(logits) = &self.logits else { return };
        for class in 1..logits.rows() {
            let contrast = |term: usize| logits[(class, term)] - logits[(0, term)];
            table.push(Block::ClassIntercepts.row(class, contrast(0)));
            table.extend(
                (1..logits.columns()).map(|term| Block::ClassCoefficients.row(class, contrast(term)).with(term - 1)),
            );
        }
    }

    /// The same distribution for covariates that are put on these scales.
    fn rescaled(&self, scales: &[Scale]) -> Self {
        let rescale = |logits: &Matrix| {
            logits.map(|class, term, value| match term {
                0 => {
                    value
                        + scales
                            .iter()
                            .zip(&logits.row(class)[1..])
                            .map(|(scale, slope)| scale.centre * slope)
                            .sum::<f64>()
                }
                _ => value * scales[term - 1].spread,
            })
        };
        Self { proportions: self.proportions.clone(), logits: self.logits.as_ref().map(rescale) }
    }

    pub(super) fn standardized(&self, data: &Data) -> Result<Self> {
        let (wanted, given) = (self.logits.as_ref().map(|logits| logits.columns() - 1), data.covariate_scales.len());
        ensure!(
            wanted.is_none_or(|wanted| wanted == given),
            Data,
            "the model has {} covariates, and the data {given}",
            wanted.unwrap_or(0)
        );
        Ok(self.rescaled(&data.covariate_scales))
    }

    /// A class for each row: its group if that is known, else a draw.
    pub(super) fn draw(&self, rows: Rows, count: usize, stream: &mut Stream) -> Result<Vec<usize>> {
        let mut classes = rows.classes(count, &self.proportions, stream);
        let Rows::Like(template) = rows else { return Ok(classes) };
        for (row, class) in classes.iter_mut().enumerate().filter(|(row, _)| template.is_usable(*row)) {
            if let Some(groups) = &template.groups {
                *class = usize::from(groups[row]);
                ensure!(*class < self.proportions.len(), Data, "the model has no group {}", *class + 1);
            } else if let (Some(logits), Some(covariates)) = (&self.logits, &template.covariates) {
                let logit: Vec<f64> = (0..logits.rows())
                    .map(|k| logits[(k, 0)] + inner(&logits.row(k)[1..], covariates.row(row)))
                    .collect();
                let top = logit.iter().copied().fold(f64::NEG_INFINITY, f64::max);
                *class = choose(&logit.iter().map(|logit| (logit - top).exp()).collect::<Vec<_>>(), stream);
            }
        }
        Ok(classes)
    }

    /// The number of statistics before the items'.
    pub(super) fn stats(&self) -> usize {
        SIZES + self.proportions.len() + self.logits.as_ref().map_or(0, |logits| logits.rows() * (logits.columns() + 1))
    }
}

enum Kind {
    Proportions,
    /// With the factor of the covariates' cross-products per row.
    Regression(Cholesky),
    /// With the groups' shares.
    Known(Vec<f64>),
}

/// The coordinates and the update of a mixture's membership.
pub(crate) struct MembershipForm<'a> {
    data: &'a Data,
    classes: usize,
    kind: Kind,
}

impl<'a> MembershipForm<'a> {
    pub fn new(data: &'a Data, classes: usize) -> Result<Self> {
        let (responses, terms) = (data.responses(), 1 + data.covariate_scales.len());
        let kind = if let Some(groups) = &responses.groups {
            ensure!(terms == 1, Model, "known groups cannot have covariates of class membership");
            let mut shares = vec![0.0; usize::from(MISSING).max(classes)];
            data.used_rows().for_each(|(row, _, weight)| shares[usize::from(groups[row])] += weight / data.n());
            let matches = shares.iter().enumerate().all(|(group, &share)| (share > 0.0) == (group < classes));
            ensure!(matches, Data, "the rows used must fall in exactly {classes} groups, coded from zero");
            Kind::Known(shares[..classes].to_vec())
        } else if let Some(covariates) = responses.covariates.as_ref().filter(|_| terms > 1) {
            let term = |row, term: usize| {
                if term == 0 { 1.0 } else { data.covariate_scales[term - 1].apply(covariates[(row, term - 1)]) }
            };
            let design = Matrix::from_fn(data.patterns.len(), terms, |pattern, index| {
                (data.weight(pattern) / data.n()).sqrt() * term(data.patterns[pattern], index)
            });
            let factor =
                design.cross(&design).cholesky().filter(|factor| (0..terms).all(|term| factor.0[(term, term)] > 1e-6));
            Kind::Regression(
                factor
                    .ok_or_else(|| Error::Data("the covariates are constant or collinear in the rows used".into()))?,
            )
        } else {
            Kind::Proportions
        };
        Ok(Self { data, classes, kind })
    }

    pub fn is_known(&self) -> bool {
        matches!(self.kind, Kind::Known(_))
    }

    /// The number of coordinates per class.
    fn terms(&self) -> usize {
        if self.is_known() { 0 } else { 1 + self.data.covariate_scales.len() }
    }

    pub fn len(&self) -> usize {
        self.classes * self.terms()
    }

    pub fn n_parameters(&self) -> usize {
        self.len() - self.terms()
    }

    pub fn pack(&self, membership: &Membership) -> Vec<f64> {
        let constant = |class: usize, term| if term == 0 { membership.proportions[class].max(1e-10).ln() } else { 0.0 };
        match (&self.kind, &membership.logits) {
            (Kind::Proportions, _) => simplex::pack(&membership.proportions).collect(),
            (Kind::Regression(_), Some(logits)) => logits.values().to_vec(),
            _ => Matrix::from_fn(self.classes, self.terms(), constant).into_values(),
        }
    }

    /// In standard units. A regression's proportions are left for `report` to fill.
    pub fn unpack(&self, point: &[f64]) -> Membership {
        let mut membership = Membership::from(vec![0.0; self.classes]);
        match &self.kind {
            Kind::Proportions => simplex::unpack(&[self.classes], &point[..self.classes], &mut membership.proportions),
            Kind::Regression(_) => {
                membership.logits =
                    Some(Matrix::from_fn(self.classes, self.terms(), |class, term| point[class * self.terms() + term]))
            }
            Kind::Known(shares) => membership.proportions.copy_from_slice(shares),
        }
        membership
    }

    /// In the user's units, with its proportions.
    pub fn report(&self, point: &[f64]) -> Membership {
        let mut membership = self.unpack(point);
        if membership.logits.is_some() {
            let stats = self.data.sum(|tiles| vectorized!(simd => prior_stats(simd, self.data, &membership, tiles)));
            membership.proportions = stats[SIZES..][..self.classes].iter().map(|size| size / self.data.n()).collect();
        }
        membership.rescaled(&self.data.covariate_scales.iter().map(|scale| scale.inverse()).collect::<Vec<_>>())
    }

    pub fn step(&self, stats: &[f64], mut part: Part) {
        let (sizes, scores) = stats[SIZES..].split_at(self.classes);
        match &self.kind {
            Kind::Proportions => simplex::step(&[self.classes], sizes, part),
            Kind::Known(_) => {}
            // The information is about diag(sizes) ⊗ X′X / n, apart from the shift that all classes share.
            Kind::Regression(gram) => {
                for (size, stats) in sizes.iter().zip(scores.chunks(self.terms() + 1)) {
                    let Part { point, next, gradient } = part.take(self.terms());
                    gradient.copy_from_slice(&stats[1..]);
                    next.copy_from_slice(gradient);
                    gram.solve(next);
                    next.iter_mut()
                        .zip(point)
                        .for_each(|(next, now)| *next = now + *next / (0.5 * (size + stats[0]) + 1e-3));
                }
            }
        }
    }

    /// Which coordinates are neither redundant nor on a boundary.
    pub fn free(&self, point: &[f64]) -> Vec<bool> {
        match self.kind {
            Kind::Proportions => simplex::free(&point[..self.classes]).collect(),
            _ => (0..self.len()).map(|index| index >= self.terms()).collect(),
        }
    }

    /// Relative entropy, from a pass's statistics.
    pub fn entropy(&self, stats: &[f64]) -> Option<f64> {
        let most = self.data.n() * (self.classes as f64).ln();
        (self.classes > 1 && !self.is_known()).then(|| (1.0 - stats[1] / most).clamp(0.0, 1.0))
    }

    /// The order in which to report the classes.
    pub fn order(&self, membership: &Membership) -> Vec<usize> {
        if self.is_known() {
            (0..self.classes).collect()
        } else {
            crate::numeric::falling_order(&membership.proportions)
        }
    }
}

/// The statistics of a mixture with no items, whose posteriors are its priors.
#[fearless_simd_macros::simd]
fn prior_stats<S: Simd>(simd: S, data: &Data, membership: &Membership, tiles: std::ops::Range<usize>) -> Vec<f64> {
    let (mut mixing, mut sums) =
        (Mixing::new(simd, data, membership), Sums::new(simd, membership.stats(), Detail::Totals));
    for tile in tiles {
        mixing.begin(simd, tile);
        mixing.finish(simd, tile, &mut sums);
    }
    sums.finish()
}

/// A tile's way from priors to posteriors: `begin`, add each class's log-likelihood to `joint`, `finish`.
pub(super) struct Mixing<'a, S: Simd> {
    data: &'a Data,
    logits: Option<&'a Matrix>,
    ln_proportions: Vec<f64>,
    /// Weighted, and only with covariates.
    priors: Vec<Tile<S>>,
    /// Log joint probabilities; after `finish`, weighted posteriors.
    pub joint: Vec<Tile<S>>,
}

impl<'a, S: Simd> Mixing<'a, S> {
    #[inline(always)]
    pub fn new(simd: S, data: &'a Data, membership: &'a Membership) -> Self {
        let (classes, logits) = (membership.proportions.len(), membership.logits.as_ref());
        let ln_proportions = membership.proportions.iter().map(|share| share.max(1e-300).ln()).collect();
        let priors = vec![Tile::zero(simd); if logits.is_some() { classes } else { 0 }];
        Self { data, logits, ln_proportions, priors, joint: vec![Tile::zero(simd); classes] }
    }

    #[inline(always)]
    pub fn begin(&mut self, simd: S, tile: usize) {
        if let Some(groups) = self.data.groups.get(tile) {
            let groups = Tile::from_codes(simd, groups);
            for (class, joint) in self.joint.iter_mut().enumerate() {
                *joint = groups.if_equal(groups.filled(class as f64), Tile::zero(simd), groups.filled(-1e100));
            }
        } else if let Some(logits) = self.logits {
            for (class, joint) in self.joint.iter_mut().enumerate() {
                *joint = Tile::splat(simd, logits[(class, 0)]);
                for (x, &slope) in self.data.covariates(tile).iter().zip(&logits.row(class)[1..]) {
                    *joint = Tile::load(simd, &x.0).scale_add(slope, *joint);
                }
            }
            self.priors.copy_from_slice(&self.joint);
            let (ln_total, _) = softmax(&mut self.priors, Tile::splat(simd, 1.0));
            for joint in &mut self.joint {
                *joint -= ln_total;
            }
        } else {
            for (joint, &ln_share) in self.joint.iter_mut().zip(&self.ln_proportions) {
                *joint = Tile::splat(simd, ln_share);
            }
        }
    }

    /// Adds the tile's membership statistics, and gives its weights.
    #[inline(always)]
    pub fn finish(&mut self, simd: S, tile: usize, sums: &mut Sums<S>) -> Tile<S> {
        let weight = sums.weight(&self.data.weights[tile]);
        let (loglik, entropy) = softmax(&mut self.joint, weight);
        sums.add_product(0, loglik, weight);
        sums.add_product(1, entropy, weight);
        for (class, &posterior) in self.joint.iter().enumerate() {
            sums.add(SIZES + class, posterior);
        }
        let covariates = self.data.covariates(tile);
        for (class, &prior) in self.priors.iter().enumerate() {
            let (at, prior) = (SIZES + self.joint.len() + class * (covariates.len() + 2), prior * weight);
            let surplus = self.joint[class] - prior;
            sums.add(at, prior);
            sums.add(at + 1, surplus);
            for (term, x) in covariates.iter().enumerate() {
                sums.add_product(at + 2 + term, surplus, Tile::load(simd, &x.0));
            }
        }
        weight
    }
}
