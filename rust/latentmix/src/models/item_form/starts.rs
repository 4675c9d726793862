//! Where classes that answer items directly begin: afresh, or by splitting a class in two.

use rand::RngExt;

use super::ItemForm;
use crate::data::cells;
use crate::families::simplexes;
use crate::models::seeds::{Clustering, Clusters};
use crate::models::starts::Split;
use crate::numeric::random::{Stream, dirichlet, normal};
use crate::numeric::vector::{add_scaled, inner, normalize, squared_distance};
use crate::{Categorical, Gaussian, Items, MISSING, Matrix, Spread};

/// What every category gets besides, in a class that starts at some rows' answers.
const PADDING: f64 = 0.3;
/// The variance, in standard units, of classes that start at single rows.
const WIDE: f64 = 0.7;

impl ItemForm<'_> {
    /// Item probabilities from a symmetric Dirichlet distribution, and means at random rows.
    pub fn random_start(&self, concentration: f64, stream: &mut Stream) -> Items {
        let mut probabilities = Matrix::zeros(self.classes, self.cells);
        for cells in simplexes(self.data.categories(), self.classes) {
            dirichlet(|_| concentration, &mut probabilities.values_mut()[cells], stream);
        }
        let rows: Vec<Vec<f64>> =
            (0..self.classes).map(|_| self.describe(stream.random_range(0..self.data.patterns.len()))).collect();
        let mut items = self.around(probabilities, &rows, |_, _| WIDE);
        if self.covary {
            // With the items' correlations allowed for, classes may form along a minor axis as well as the main one.
            let within = self.data.correlations().map(|a, b, value| WIDE * (value + 0.02 * f64::from(a == b)));
            items.continuous.spread = Spread::Covariances(vec![within; self.classes]);
        }
        items
    }

    /// Each class at a cluster of rows, with the clusters' shares. They are found on all items, or mainly on one.
    pub fn clustered_start(&self, clustering: Clustering, on: Option<usize>, stream: &mut Stream) -> (Vec<f64>, Items) {
        let stressed = on.map_or(0..0, |item| match item.checked_sub(self.data.categories().len()) {
            Some(continuous) => self.cells + continuous..self.cells + continuous + 1,
            None => cells(self.data.categories()).nth(item).unwrap_or_default(),
        });
        let clusters: Clusters = clustering.find(self.data, self.classes, |row| self.describe(row), stressed, stream);
        let mut probabilities =
            Matrix::from_fn(self.classes, self.cells, |class, cell| clusters.centres[class][cell] + PADDING);
        for cells in simplexes(self.data.categories(), self.classes) {
            normalize(&mut probabilities.values_mut()[cells]);
        }
        let own_variances = self.table.differs_by_class(self.table.item_blocks()[1]);
        let variance = |class: usize, item: usize| clusters.variance(own_variances.then_some(class), self.cells + item);
        (clusters.shares(), self.around(probabilities, &clusters.centres, variance))
    }

    /// A random way to split a class of these items.
    pub fn choose_split(&self, items: &Items, stream: &mut Stream) -> Split {
        let own_variances = !self.data.scales.is_empty() && !self.shares_spread;
        Split::choose(self.data, own_variances, |pattern| self.misfit(items, pattern), stream)
    }

    /// Sets the class `moved` apart from the `host` that it copies.
    pub fn separate(&self, items: &mut Items, split: Split, moved: usize, host: usize, stream: &mut Stream) {
        self.separate_categorical(&mut items.categorical.probabilities, split, moved, host, stream);
        let normals = &mut items.continuous;
        match split {
            Split::Apart => {
                let mut shift = vec![0.0; self.data.scales.len()];
                normals.sampler().draw(|_| host, &mut shift, stream);
                add_scaled(&mut shift, -1.0, normals.means.row(host));
                add_scaled(normals.means.row_mut(moved), 0.5, &shift);
                add_scaled(normals.means.row_mut(host), -0.5, &shift);
            }
            Split::AtRow { pattern, width } => {
                normals.means.row_mut(moved).iter_mut().zip(self.data.filled_values(pattern)).for_each(|(m, y)| *m = y);
                self.widen(normals, moved, width);
            }
            Split::Wider(width) => self.widen(normals, moved, width),
            Split::OnItem(item) => {
                let Some(item) = item.checked_sub(self.data.categories().len()) else { return };
                // The two halves of a normal distribution.
                let (mean, deviation) = (normals.means[(host, item)], normals.covariance(host, item, item).sqrt());
                self.narrow(normals, moved, item, mean + 0.8 * deviation, 0.6);
                self.narrow(normals, host, item, mean - 0.8 * deviation, 0.6);
            }
            // Covarying items may be narrow in any direction.
            Split::AtAnswer { width, .. } if self.covary && stream.random() => {
                let weights: Vec<f64> = (0..self.data.scales.len()).map(|_| normal(stream)).collect();
                let with_sum = normals.covariance_matrix(host).apply(&weights);
                let variance = inner(&with_sum, &weights);
                self.narrow_along(normals, moved, (&with_sum, variance), variance.sqrt() * normal(stream), width);
            }
            Split::AtAnswer { item, value, width } => self.narrow(normals, moved, item, value, width),
        }
    }

    /// Makes the class `lost` answer as the `donor`'s class `gained` does.
    pub fn transplant_items(&self, items: &mut Items, lost: usize, donor: &Items, gained: usize) {
        let answers = items.categorical.probabilities.row_mut(lost).iter_mut();
        answers.zip(donor.categorical.probabilities.row(gained)).for_each(|(own, given)| *own = given + 0.01);
        items.continuous.means.row_mut(lost).copy_from_slice(donor.continuous.means.row(gained));
        if !self.shares_spread {
            items.continuous.change_covariances(lost, |a, b, _| donor.continuous.covariance(gained, a, b));
        }
    }

    fn separate_categorical(&self, all: &mut Matrix, split: Split, moved: usize, host: usize, stream: &mut Stream) {
        let row = if let Split::AtRow { pattern, .. } = split { self.describe(pattern) } else { Vec::new() };
        for (item, cells) in cells(self.data.categories()).enumerate() {
            let chosen = if split == Split::OnItem(item) { stream.random_range(cells.clone()) } else { usize::MAX };
            for cell in cells {
                // Off the boundary, where EM could hardly move a probability again.
                let lifted = all[(host, cell)] + 0.02;
                (all[(moved, cell)], all[(host, cell)]) = match split {
                    Split::Apart => {
                        let factor = (0.5 * normal(stream)).exp();
                        (lifted * factor, lifted / factor)
                    }
                    Split::AtRow { width, .. } => (row[cell] + PADDING * width, lifted),
                    _ if cell == chosen => (lifted + 10.0, 0.05 * lifted),
                    _ => (lifted, lifted),
                };
            }
        }
    }

    /// Multiplies a class's standard deviations by `width`, as far as they are its own.
    fn widen(&self, normals: &mut Gaussian, class: usize, width: f64) {
        if !self.shares_spread {
            normals.change_covariances(class, |_, _, covariance| covariance * width * width);
        }
    }

    /// Moves a class to `value` on one item and multiplies its standard deviation there by `width`. The other items
    /// follow by their regressions on that one.
    fn narrow(&self, normals: &mut Gaussian, class: usize, item: usize, value: f64, width: f64) {
        let with_item: Vec<f64> = (0..self.data.scales.len()).map(|a| normals.covariance(class, a, item)).collect();
        let distance = value - normals.means[(class, item)];
        self.narrow_along(normals, class, (&with_item, with_item[item]), distance, width);
    }

    /// The same for any weighted sum of the items, given by its `covariances` with them and its `variance`.
    fn narrow_along(
        &self,
        normals: &mut Gaussian,
        class: usize,
        (covariances, variance): (&[f64], f64),
        distance: f64,
        width: f64,
    ) {
        add_scaled(normals.means.row_mut(class), distance / variance, covariances);
        if !self.shares_spread {
            let lost = (1.0 - width * width) / variance;
            normals.change_covariances(class, |a, b, covariance| covariance - lost * covariances[a] * covariances[b]);
        }
    }

    /// How far a pattern lies from its nearest class, roughly.
    fn misfit(&self, items: &Items, pattern: usize) -> f64 {
        let row = self.describe(pattern);
        let (answers, values) = row.split_at(self.cells);
        let from_class = |class: usize| {
            let normals = &items.continuous;
            let square = |(item, y): (usize, &f64)| {
                (y - normals.means[(class, item)]).powi(2) / normals.covariance(class, item, item)
            };
            2.0 * squared_distance(answers, items.categorical.probabilities.row(class))
                + values.iter().enumerate().map(square).sum::<f64>()
        };
        (0..items.continuous.means.rows()).map(from_class).fold(f64::INFINITY, f64::min)
    }

    /// A pattern as a point: an indicator per category, then its continuous answers.
    fn describe(&self, pattern: usize) -> Vec<f64> {
        let mut point = vec![0.0; self.cells];
        for (cells, &code) in
            cells(self.data.categories()).zip(self.data.responses().codes(self.data.patterns[pattern]))
        {
            match code {
                MISSING => point[cells.clone()].fill((cells.len() as f64).recip()),
                _ => point[cells.start + usize::from(code)] = 1.0,
            }
        }
        point.extend(self.data.filled_values(pattern));
        point
    }

    fn around(&self, probabilities: Matrix, centres: &[Vec<f64>], variance: impl Fn(usize, usize) -> f64) -> Items {
        let means =
            Matrix::from_fn(self.classes, self.data.scales.len(), |class, item| centres[class][self.cells + item]);
        let spread = Spread::Variances(means.map(|class, item, _| variance(class, item)));
        Items::new(
            Categorical { categories: self.data.categories().to_vec(), probabilities },
            Gaussian { means, spread },
        )
    }
}
