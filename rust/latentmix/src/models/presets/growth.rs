//! Latent growth curves and their mixtures.

use serde::{Deserialize, Serialize};

use crate::error::ensure;
use crate::parameters::{ItemKinds, Mixture, Structure, quoted};
use crate::{MISSING, Result};

/// The intercept, the slope, and the quadratic and cubic terms.
const FACTORS: [&str; 4] = ["i", "s", "q", "c"];

/// Which growth factors vary among the people of a class.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RandomEffects {
    /// All, and they covary: a growth mixture model.
    #[default]
    All,
    /// Only the intercept.
    Intercept,
    /// None: latent class growth analysis.
    None,
}

/// A polynomial in time, whose coefficients are the factors i, s, q and c. Each class has its own mean curve.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Growth {
    /// The repeated measures.
    pub items: Vec<String>,
    /// The time of each. `None` stands for 0, 1, 2, ….
    #[serde(default)]
    pub times: Option<Vec<f64>>,
    /// The polynomial's degree, from 0 to 3.
    #[serde(default = "linear")]
    pub degree: usize,
    /// Which factors vary within a class.
    #[serde(default)]
    pub random: RandomEffects,
    /// The thresholds of each measure: one fewer than its categories if it is ordinal, and otherwise none. They are
    /// equal over the waves, and the mean of i is then 0 in the first class.
    #[serde(default)]
    pub thresholds: usize,
}

fn linear() -> usize {
    1
}

impl Growth {
    /// A straight line through equally spaced measures, with a random intercept and slope.
    pub fn new(items: &[impl AsRef<str>]) -> Self {
        let items = items.iter().map(|item| item.as_ref().to_owned()).collect();
        Self { items, times: None, degree: linear(), random: RandomEffects::default(), thresholds: 0 }
    }

    /// With these times, one for each item.
    #[must_use]
    pub fn times(self, times: impl Into<Vec<f64>>) -> Self {
        Self { times: Some(times.into()), ..self }
    }

    /// With a polynomial of this degree, from 0 to 3.
    #[must_use]
    pub fn degree(self, degree: usize) -> Self {
        Self { degree, ..self }
    }

    /// With these random effects.
    #[must_use]
    pub fn random(self, random: RandomEffects) -> Self {
        Self { random, ..self }
    }

    /// With ordinal measures that have this many thresholds each.
    #[must_use]
    pub fn thresholds(self, thresholds: usize) -> Self {
        Self { thresholds, ..self }
    }

    /// The curve in lavaan's syntax. [`Structure::then`] adds to it or overrides it.
    ///
    /// # Errors
    /// [`Error::Model`](crate::Error::Model) if the degree is above 3, if an item is repeated or named like a factor,
    /// or unless there is a finite time for each item, with more different times than the degree.
    pub fn structure(&self) -> Result<Structure> {
        let times = self.checked_times()?;
        ensure!(self.thresholds < usize::from(MISSING), Model, "an item may have at most {MISSING} categories");
        let factors = &FACTORS[..=self.degree];
        for (index, item) in self.items.iter().enumerate() {
            ensure!(
                !factors.contains(&item.as_str()),
                Model,
                "the item {item:?} has a growth factor's name: rename it"
            );
            ensure!(!self.items[..index].contains(item), Model, "the item {item:?} is listed twice");
        }
        let items: Vec<_> = self.items.iter().map(|item| quoted(item)).collect();

        let mut lines = Vec::new();
        for (power, factor) in (0..).zip(factors) {
            let terms: Vec<_> =
                items.iter().zip(&times).map(|(item, time)| format!("{}*{item}", time.powi(power))).collect();
            lines.push(format!("{factor} =~ {}", terms.join(" + ")));
        }
        lines.extend(self.origin(&items.join(" + "), factors));
        let (random, constant) = factors.split_at(match self.random {
            RandomEffects::All => factors.len(),
            RandomEffects::Intercept => 1,
            RandomEffects::None => 0,
        });
        // Covariances are written out, because the defaults drop them when covariates predict only some factors.
        lines.extend((1..random.len()).map(|next| format!("{} ~~ {}", random[next - 1], random[next..].join(" + "))));
        lines.extend(constant.iter().map(|factor| format!("{factor} ~~ 0*{factor}")));
        Structure::parse(&lines.join("\n"))
    }

    /// The lines that give all waves one origin, and free the factors' means.
    fn origin(&self, items: &str, factors: &[&str]) -> Vec<String> {
        if self.thresholds == 0 {
            return vec![format!("{items} ~ 0*1"), format!("{} ~ 1", factors.join(" + "))];
        }
        // The waves' common intercept is 0, unless it is their location on a rating scale.
        let thresholds: Vec<_> = (1..=self.thresholds).map(|number| format!("wave.t{number}*t{number}")).collect();
        let mut lines = vec![format!("{items} | {}", thresholds.join(" + ")), format!("{items} ~ wave.intercept*1")];
        lines.extend(factors[1..].iter().map(|factor| format!("{factor} ~ 1")));
        lines
    }

    /// Classes that differ in the growth factors' means. Measures with thresholds follow the graded model.
    ///
    /// # Errors
    /// As for [`structure`](Self::structure).
    pub fn mixture(&self, classes: usize) -> Result<Mixture> {
        let kinds = if self.thresholds > 0 { ItemKinds::ordinal(&self.items) } else { ItemKinds::default() };
        Ok(Mixture::new(classes).structure(self.structure()?).kinds(kinds))
    }

    fn checked_times(&self) -> Result<Vec<f64>> {
        let (items, degree) = (self.items.len(), self.degree);
        ensure!(degree < FACTORS.len(), Model, "a growth curve's degree must be from 0 to 3, not {degree}");
        let times = self.times.clone().unwrap_or_else(|| (0..items).map(|wave| wave as f64).collect());
        ensure!(
            times.len() == items,
            Model,
            "a growth curve needs one time for each of its {items} items, not {}",
            times.len()
        );
        let is_finite = |time: &f64| time.is_finite() && time.powi(degree as i32).is_finite();
        ensure!(times.iter().all(is_finite), Model, "a growth curve's times, and their powers, must be finite");
        let mut distinct = times.clone();
        distinct.sort_by(f64::total_cmp);
        distinct.dedup();
        ensure!(
            distinct.len() > degree,
            Model,
            "a growth curve of degree {degree} needs at least {} different times",
            degree + 1
        );
        Ok(times)
    }
}
