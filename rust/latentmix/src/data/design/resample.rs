//! One draw of the bootstrap, as new weights for the rows.

use rand::RngExt;
use rand_distr::{Binomial, Distribution};

use super::Design;
use crate::data::{Responses, Weights};
use crate::numeric::random::Stream;

/// Deals out draws with replacement, to one candidate after another.
struct Urn {
    draws: u64,
    /// The people among the candidates that are still to come.
    people: f64,
}

impl Urn {
    /// How many of the draws fall on the next candidate, which stands for this many people.
    fn next(&mut self, people: f64, stream: &mut Stream) -> f64 {
        let share = (people / self.people).clamp(0.0, 1.0);
        let count = Binomial::new(self.draws, share).map_or(self.draws, |binomial| binomial.sample(stream));
        (self.draws, self.people) = (self.draws - count, self.people - people);
        count as f64
    }
}

impl Design<'_> {
    /// The rows of one resample, whose frequency weights say how much each counts in it.
    pub(crate) fn resample(self, stream: &mut Stream) -> Responses {
        let mut drawn: Vec<(usize, f64)> = if self.has_clusters_or_strata() {
            let factors = self.factors_of_units(stream);
            self.data.counted_rows().map(|(row, weight)| (row, weight * factors[self.units().of(row)])).collect()
        } else {
            self.as_many_people(stream)
        };
        drawn.retain(|&(_, weight)| weight > 0.0);
        let (rows, weights): (Vec<usize>, Vec<f64>) = drawn.into_iter().unzip();
        Responses { weights: Weights::Frequency(weights), ..self.data.responses().pick(&rows) }
    }

    /// Each row with its weight among as many people again.
    fn as_many_people(self, stream: &mut Stream) -> Vec<(usize, f64)> {
        let mut urn = Urn { draws: self.data.n().round() as u64, people: self.data.n() };
        let draw = |(row, weight): (usize, f64)| (row, urn.next(self.people(row), stream) * weight / self.people(row));
        self.data.counted_rows().map(draw).collect()
    }

    /// What each unit's weights are multiplied by in Rao and Wu's bootstrap, which draws one unit fewer than each stratum
    /// has. The factors have mean 1, and give a total the variance that [`Self::covariance_of_totals`] finds. So a
    /// stratum's only unit is dropped or doubled, with even odds.
    fn factors_of_units(self, stream: &mut Stream) -> Vec<f64> {
        let units = self.units();
        let draws = |stratum: usize| (units.sizes[stratum] - 1.0).round();
        let urn = |stratum: usize| Urn { draws: draws(stratum) as u64, people: units.sizes[stratum] };
        let mut urns: Vec<Urn> = (0..units.sizes.len()).map(urn).collect();
        let factor = |(&stratum, &copies): (&usize, &f64)| {
            if copies == 0.0 {
                0.0
            } else if units.is_lonely(stratum) {
                2.0 * f64::from(stream.random::<bool>())
            } else {
                urns[stratum].next(copies, stream) / copies * units.sizes[stratum] / draws(stratum)
            }
        };
        units.strata.iter().zip(&units.copies).map(factor).collect()
    }
}
