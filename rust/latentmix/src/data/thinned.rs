//! A sample of a large table's rows, on which starts can cover most of their way cheaply.

use rand::RngExt;

use super::{Data, Responses, Weights};
use crate::numeric::random::{Purpose, stream};

/// The fewest patterns that are worth thinning, and how many a drawn row stands for.
const LEAST: usize = 20_000;
const THINNING: usize = 10;

impl Data {
    /// Rows drawn in proportion to their weight, with this table's units and total weight; `None` if it is small.
    pub(crate) fn thinned(&self) -> Option<&Self> {
        self.summaries.thinned.get_or_init(|| (self.patterns.len() >= LEAST).then(|| Box::new(self.thin()))).as_deref()
    }

    /// One row from each equal stretch of the running total of the weights, at a random place, since files
    /// often repeat some order of groups.
    fn thin(&self) -> Self {
        let stretch = self.n() / (self.patterns.len() / THINNING) as f64;
        let (stream, mut rows) = (&mut stream(0, Purpose::Thinning, 0), Vec::new());
        let (mut place, mut total) = (stream.random::<f64>(), 0.0);
        for (pattern, &row) in self.patterns.iter().enumerate() {
            total += self.weight(pattern) / stretch;
            while place < total {
                rows.push(row);
                place = rows.len() as f64 + stream.random::<f64>();
            }
        }
        let weights = Weights::Frequency(vec![stretch; rows.len()]);
        Self::prepare(Responses { weights, ..self.responses().pick(&rows) }, Some(self))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numeric::Matrix;

    #[test]
    fn the_sample_follows_the_weights_and_not_the_order_of_rows() {
        // Every tenth row is of another kind, and one more holds half of the weight.
        let values = Matrix::from_fn(LEAST, 1, |row, _| if row == 7 { 2.0 } else { f64::from(row % 10 == 0) });
        let weights = Weights::Frequency((0..LEAST).map(|row| if row == 7 { LEAST as f64 } else { 1.0 }).collect());
        let data = Data::new(Responses { weights, ..Responses::continuous(values) }).unwrap();
        let thinned = data.thinned().unwrap();
        let share = |kind: f64| {
            let values = thinned.responses().values.values();
            values.iter().filter(|&&value| value == kind).count() as f64 / values.len() as f64
        };
        assert!((thinned.n() / data.n() - 1.0).abs() < 1e-3 && thinned.scales[0].centre == data.scales[0].centre);
        assert!((share(2.0) - 0.5).abs() < 0.002 && (share(1.0) - 0.05).abs() < 0.015);
    }
}
