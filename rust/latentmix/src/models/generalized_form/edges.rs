//! The edges of the range: vanished variances, empty categories, and items that are as steep as a step.

use super::component::least_residual_variance;
use super::{GeneralizedForm, Values};
use crate::families::ordinal::category_probabilities;
use crate::families::{LEAST_DEVIATION, Vanished};
use crate::kernels::integration::ReducedForm;
use crate::latent::Place;
use crate::models::degeneracy;
use crate::numeric::quadrature::normal_rule;
use crate::numeric::vector::{add_scaled, inner};
use crate::{Block, Categorical, Gaussian, ItemFamily, Items, Matrix, Spread};

/// An item whose factors' standard deviation is this many times its residual's is as good as a step. Its likelihood
/// may rise for ever as it steepens, so beyond this the climb pays a slight price.
const STEEPEST: f64 = 9.0;
const PRICE: f64 = 0.05;
/// A variance has vanished if it is under this share of the variance of every item that it reaches.
const NEGLIGIBLE: f64 = 1e-5;
/// A continuous item is a linear function of the others once they leave this share of it, which is near its floor.
const DETERMINED: f64 = 1e-4;
/// A category is empty in a class where it has a smaller probability than this.
const EMPTY: f64 = 1e-5;
/// The most items that a message names.
const NAMED: usize = 4;
/// A square root has all but stopped the climb below the first of these, and is lifted to the second.
const DORMANT: (f64, f64) = (0.02, 0.2);

/// How far the loadings on u of an ordinal item or a count reach beyond the steepest, and their length.
fn excess(family: ItemFamily, loadings: &[f64]) -> Option<(f64, f64)> {
    let length = inner(loadings, loadings).sqrt();
    let excess = length - STEEPEST * if family.is_ordinal() { family.latent_variance().sqrt() } else { 1.0 };
    (family != ItemFamily::Normal && excess > 0.0).then_some((excess, length))
}

impl GeneralizedForm<'_> {
    /// Takes the price of steep items from one group's log-likelihood and its derivatives. `first` is where the
    /// classes' statistics begin.
    pub(super) fn restrain(&self, forms: &[ReducedForm], first: usize, stats: &mut [f64]) {
        for (class, form) in forms.iter().enumerate() {
            for (item, &family) in self.layout.families.iter().enumerate() {
                let Some((excess, length)) = excess(family, form.loadings.row(item)) else { continue };
                stats[0] -= 0.5 * PRICE * excess * excess;
                let at = first + class * self.layout.per_class() + self.layout.loading_stat(item);
                add_scaled(&mut stats[at..], -PRICE * excess / length, form.loadings.row(item));
            }
        }
    }

    /// Each component's reduced form.
    fn forms(groups: &[Values]) -> impl Iterator<Item = &ReducedForm> {
        groups.iter().flat_map(|values| values.fitted.iter().flat_map(|fitted| &fitted.forms))
    }

    /// The probabilities of an ordinal item's categories in a class, roughly.
    fn margin(&self, form: &ReducedForm, item: usize) -> Vec<f64> {
        let (slopes, loadings) = (&form.terms.row(item)[1..], form.loadings.row(item));
        let deviation = (inner(slopes, slopes) + inner(loadings, loadings)).sqrt();
        let (z, weights): (Vec<f64>, Vec<f64>) = RULE.iter().map(|(node, weight)| (node * deviation, weight)).unzip();
        category_probabilities(self.layout.families[item], self.layout.thresholds_of(form, item), &z).apply(&weights)
    }

    pub(super) fn edge_message(&self, point: &[f64]) -> Option<String> {
        let groups = self.groups_at(point);
        let is_steep = |&item: &usize| {
            Self::forms(&groups).any(|form| excess(self.layout.families[item], form.loadings.row(item)).is_some())
        };
        // Shared thresholds are held by the other classes' answers. Then only a class that gives one answer runs off.
        let are_own = self.table.differs_by_class(Block::Thresholds) || self.table.differs_by_group(Block::Thresholds);
        let has_empty_category = |&item: &usize| {
            let is_at_edge = |probability: f64| probability > 1.0 - EMPTY || (are_own && probability < EMPTY);
            self.layout.families[item].is_ordinal()
                && Self::forms(&groups).any(|form| self.margin(form, item).into_iter().any(is_at_edge))
        };
        let has_no_events = |&item: &usize| {
            self.layout.families[item] == ItemFamily::Poisson
                && Self::forms(&groups).any(|form| form.terms[(item, 0)] < EMPTY.ln())
        };
        let named = |is_at_edge: &dyn Fn(&usize) -> bool| {
            let items: Vec<usize> = (0..self.layout.families.len()).filter(is_at_edge).collect();
            let names: Vec<String> = items.iter().take(NAMED).map(|&item| self.data.item_name(item)).collect();
            let more = if items.len() > NAMED { format!(" and {} more", items.len() - NAMED) } else { String::new() };
            (!names.is_empty()).then(|| names.join(", ") + &more)
        };
        let steep = named(&is_steep).map(|names| format!("a Heywood case: the factors all but determine {names}"));
        steep
            .or_else(|| {
                Some(format!(
                    "a category has no probability, in some class or group, for {}",
                    named(&has_empty_category)?
                ))
            })
            .or_else(|| Some(format!("the mean is zero, in some class or group, for {}", named(&has_no_events)?)))
            .or_else(|| self.nominal.as_ref()?.boundary(&point[self.len..]))
    }

    pub(super) fn vanished_variances(&self, point: &[f64]) -> Vanished {
        let (natural, mut vanished) = (self.chart.natural(&point[..self.len]), Vanished::default());
        for (component, entries) in self.entries.iter().enumerate() {
            let equations = super::equations(&self.zeros, entries, &natural);
            let (variances, total) =
                (equations.item_variances(&equations.factor_covariances()), equations.total_loadings());
            for entry in entries.iter().filter(|entry| entry.coordinate.is_some()) {
                let is_negligible = |(item, loading): (usize, f64)| {
                    let counts = f64::from(self.layout.families[item] == ItemFamily::Poisson);
                    entry.value(&natural) * loading * loading <= NEGLIGIBLE * (variances[item] + counts)
                };
                match entry.place {
                    Place::Residual(item, _) if is_negligible((item, 1.0)) => {
                        vanished.residuals.push((component, item - self.layout.first_value));
                    }
                    Place::Disturbance(a, b) if a == b && total.column(a).enumerate().all(is_negligible) => {
                        vanished.factors.push((component, a));
                    }
                    _ => {}
                }
            }
            for block in self.chart.covarying[component].iter().filter(|block| block.factors.len() > 1) {
                let matrix = equations.disturbances.pick(&block.factors, &block.factors);
                let root = matrix.scaled_root();
                let blended = (1..root.rows()).find(|&a| root[(a, a)].powi(2) <= 10.0 * NEGLIGIBLE * matrix[(a, a)]);
                vanished.blended_factor = vanished.blended_factor.or(blended.map(|a| block.factors[a]));
            }
        }
        vanished
    }

    /// Only a continuous item can make the likelihood run off.
    pub(super) fn collapsed_item(&self, point: &[f64]) -> Option<String> {
        let items: Vec<usize> = self.layout.of_family(ItemFamily::Normal).collect();
        let columns: Vec<usize> = items.iter().map(|item| item - self.layout.first_value).collect();
        let in_class = |form: &ReducedForm| {
            let covariances = Matrix::from_fn(items.len(), items.len(), |a, b| {
                let own = if a == b { form.variances[items[a]] } else { 0.0 };
                own + inner(form.loadings.row(items[a]), form.loadings.row(items[b]))
            });
            let of_variance = |(a, &column): (usize, &usize)| {
                degeneracy::collapsed_variance(self.data, column, covariances[(a, a)], LEAST_DEVIATION).or_else(|| {
                    degeneracy::on_one_answer(self.data, column, form.terms[(items[a], 0)], covariances[(a, a)])
                })
            };
            let is_near_floor = |a: usize| form.variances[items[a]] < DETERMINED * covariances[(a, a)];
            columns.iter().enumerate().find_map(of_variance).or_else(|| {
                (0..items.len())
                    .any(is_near_floor)
                    .then(|| degeneracy::collinear(self.data, &covariances, &columns, DETERMINED))?
            })
        };
        (!items.is_empty()).then(|| Self::forms(&self.groups_at(point)).find_map(in_class))?
    }

    /// Raises each continuous item's residual variance to the least that the pass would count it as.
    pub(super) fn lift_residuals(&self, point: &mut [f64]) {
        if !self.layout.families.contains(&ItemFamily::Normal) {
            return;
        }
        let natural = self.chart.natural(&point[..self.len]);
        for entries in &self.entries {
            let equations = super::equations(&self.zeros, entries, &natural);
            let variances = equations.item_variances(&equations.factor_covariances());
            for entry in entries {
                let (Place::Residual(item, _), Some(coordinate)) = (entry.place, entry.coordinate) else { continue };
                let least = least_residual_variance(variances[item] - equations.residual_variances[item]);
                point[coordinate] = match self.chart.is_root[coordinate] {
                    true => point[coordinate].abs().max(least.sqrt()),
                    false => point[coordinate].max(least / entry.scale),
                };
            }
        }
    }

    /// The point with its square roots lifted, where they are nearly zero and the step to `next` would let them grow.
    pub(super) fn revived(&self, point: &[f64], next: &dyn Fn() -> Vec<f64>) -> Option<Vec<f64>> {
        let roots = self.chart.deviations().chain(self.chart.gaps().copied());
        let dormant: Vec<usize> = roots.filter(|&coordinate| point[coordinate].abs() < DORMANT.0).collect();
        let next = (!dormant.is_empty()).then(next)?;
        let mut lifted = point.to_vec();
        for &coordinate in dormant.iter().filter(|&&coordinate| next[coordinate].abs() > 1.01 * point[coordinate].abs())
        {
            lifted[coordinate] = DORMANT.1.copysign(point[coordinate]);
        }
        (lifted != point).then_some(lifted)
    }

    /// Each class's margins. A count stands as its z, with one added to its variance.
    pub(super) fn margins_of(&self, values: &Values) -> Items {
        let forms: Vec<&ReducedForm> = Self::forms(std::slice::from_ref(values)).collect();
        let (categories, first) = (self.data.categories().to_vec(), self.layout.first_value);
        let mut probabilities = Matrix::zeros(forms.len(), categories.iter().sum());
        for (class, form) in forms.iter().enumerate() {
            let mut nominal = form.probabilities.iter().copied();
            for (item, cells) in crate::data::cells(&categories).enumerate() {
                let is_ordinal = self.layout.families[item].is_ordinal();
                let own =
                    if is_ordinal { self.margin(form, item) } else { nominal.by_ref().take(cells.len()).collect() };
                probabilities.row_mut(class)[cells].copy_from_slice(&own);
            }
        }
        let means = Matrix::from_fn(forms.len(), self.data.scales.len(), |class, column| {
            forms[class].terms[(first + column, 0)]
        });
        let variances = means.map(|class, column, _| {
            let (form, item) = (forms[class], first + column);
            let residual = if self.layout.families[item] == ItemFamily::Normal { form.variances[item] } else { 1.0 };
            residual + inner(form.loadings.row(item), form.loadings.row(item))
        });
        let continuous = Gaussian { means, spread: Spread::Variances(variances) };
        Items {
            log_linear: values.log_linear.clone(),
            ..Items::new(Categorical { categories, probabilities }, continuous)
        }
    }
}

static RULE: std::sync::LazyLock<Vec<(f64, f64)>> = std::sync::LazyLock::new(|| normal_rule(32));
