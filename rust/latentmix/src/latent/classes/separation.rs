//! Covariates that separate the classes, so that the likelihood is highest where a coefficient is infinite.

use super::MembershipForm;
use crate::estimate::{Model, Step};
use crate::numeric::vector::add_scaled;
use crate::numeric::{Matrix, ROWS, pick};

/// A direction is worth a trial if even known classes would give it less information than a few rows do.
const WEAK: f64 = 1.0;
/// A trial goes this many standard errors. At a finite optimum, the log-likelihood would fall by about two or more.
const TRIAL: f64 = 2.0;
/// A smaller fall is none.
const LEVEL: f64 = 0.005;

/// The directions in which a model's point may go on for ever without loss.
#[derive(Clone, Debug, Default)]
pub(crate) struct Separation {
    /// Each is as long as the point, and leaves the first class's coefficients as they are.
    pub directions: Vec<Vec<f64>>,
}

impl Separation {
    pub fn message(&self) -> Option<String> {
        (!self.directions.is_empty())
            .then(|| "a class never occurs at some values of the covariates, so some log odds are infinite".into())
    }
}

impl MembershipForm<'_> {
    /// The separation at a `point` of a `model` whose coordinates are this membership's from the `first` on.
    ///
    /// A climb toward infinity stops wherever its gains become too small, so the size of a coefficient shows nothing.
    /// Instead each weakly informed direction is tried, far out, on the likelihood itself.
    pub fn separation(&self, model: &impl Model, point: &[f64], first: usize) -> Separation {
        let own = &point[first..][..self.len()];
        let Some((values, vectors)) = self.information(own).and_then(|information| information.eigen()) else {
            return Separation::default();
        };
        let objective_at = |length: f64, direction: &[f64]| {
            let mut moved = point.to_vec();
            add_scaled(&mut moved, length, direction);
            model.improve(&moved, &mut Step::new(point.len()))
        };
        let mut directions = Vec::new();
        for (index, &value) in values.iter().enumerate().filter(|(_, value)| **value < WEAK) {
            let mut direction = vec![0.0; point.len()];
            direction[first + self.terms()..]
                .iter_mut()
                .zip(vectors.column(index))
                .for_each(|(step, entry)| *step = entry);
            let (least, length) = (objective_at(0.0, &direction) - LEVEL, TRIAL / value.max(1e-4).sqrt());
            if objective_at(length, &direction) > least || objective_at(-length, &direction) > least {
                directions.push(direction);
            }
        }
        Separation { directions }
    }

    /// The information on the coefficients of every class but the first, if the classes were known.
    fn information(&self, point: &[f64]) -> Option<Matrix> {
        let (used, terms) = (&self.regression.as_ref()?.terms, self.terms());
        let membership = self.unpack(point);
        let len = (self.classes - 1) * terms;
        let mut information = Matrix::zeros(len, len);
        for tile in 0..self.data.tiles() {
            // A row's information is Σ p (z − z̄)(z − z̄)′ over classes, where z has its covariates in that class's place.
            let mut roots = Matrix::zeros(ROWS * self.classes, len);
            for lane in 0..ROWS {
                let covariates = self.data.covariates(tile).iter().map(|column| column.0[lane]);
                let all: Vec<f64> = std::iter::once(1.0).chain(covariates).collect();
                let (priors, x) = (membership.priors(&all[1..]), pick(&all, used));
                for (class, prior) in priors.iter().enumerate() {
                    let root = (self.data.weights[tile].0[lane] * prior).sqrt();
                    for (other, entries) in (1..).zip(roots.row_mut(lane * self.classes + class).chunks_mut(terms)) {
                        add_scaled(entries, root * (f64::from(other == class) - priors[other]), &x);
                    }
                }
            }
            information.add_lower_cross(&roots);
        }
        Some(information.mirrored())
    }
}
