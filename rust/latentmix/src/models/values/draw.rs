//! Draws rows from a mixture: groups and covariates, then classes, factors and answers.

use super::MixtureParameters;
use super::covariates::CovariateSampler;
use crate::error::ensure;
use crate::latent::Equations;
use crate::numeric::random::{Purpose, Stream, choose, stream};
use crate::numeric::vector::{add_scaled, inner};
use crate::{Block, Categorical, Gaussian, Items, Matrix, Responses, Result, Rows, Sample, Spread};

/// The rows whose answers to one item are drawn together.
const BATCH: usize = 256;

/// What has been drawn of each row before its answers.
struct People<'a> {
    components: &'a [usize],
    /// Rows × factors.
    latent: &'a Matrix,
    covariates: Option<&'a Matrix>,
}

impl People<'_> {
    /// What a row's factors and covariates add to an item of its component's equations.
    fn effect(&self, equations: &Equations, row: usize, item: usize) -> f64 {
        let of_covariates = self.covariates.map_or(0.0, |x| inner(&equations.item_terms.row(item)[1..], x.row(row)));
        inner(equations.loadings.row(item), self.latent.row(row)) + of_covariates
    }
}

impl MixtureParameters {
    pub(super) fn draw(&self, rows: Rows, seed: u64) -> Result<Sample> {
        let (shape, stream) = (self.shape(), &mut stream(seed, Purpose::Sample, 0));
        let count = rows.count(shape.categories.len() + shape.continuous)?;
        let pooled = self.groups_as_classes();
        let mut components = rows.classes(count, pooled.population.class_proportions.row(0), stream);
        let covariates = match rows {
            Rows::Like(template) => self.follow_template(template, &mut components, stream)?,
            _ => self.draw_covariates(&mut components, matches!(rows, Rows::Quota(_)), stream),
        };

        let has_equations = self.table.has(Block::Intercepts) || shape.is_generalized();
        let equations = if has_equations { self.equations() } else { Vec::new() };
        let in_equations = covariates.as_ref().filter(|_| self.table.has_regressors());
        let latent = draw_factors(&equations, &components, in_equations, stream);
        let people = People { components: &components, latent: &latent, covariates: in_equations };
        let mut responses = if shape.is_generalized() {
            self.draw_item_by_item(&equations, &people, stream)?
        } else {
            pooled.draw_jointly(&equations, &people, stream)
        };
        if let Some(log_linear) = pooled.log_linear(0) {
            log_linear.draw(&components, covariates.as_ref(), &mut responses.codes, stream);
        }

        let groups =
            (shape.groups > 1).then(|| components.iter().map(|component| (component / shape.classes) as u8).collect());
        let classes = components.into_iter().map(|component| component % shape.classes).collect();
        Ok(Sample { responses: rows.finish(Responses { groups, covariates, ..responses }), classes, latent })
    }

    /// The answers to nominal and normal items, whose residuals may covary, in a model of one group.
    fn draw_jointly(&self, equations: &[Equations], people: &People, stream: &mut Stream) -> Responses {
        // Without its factors and covariates, the table gives each item its intercept and its residual.
        let categorical = Categorical::of_rows(&self.table, &self.values, 0);
        let items = Items::new(categorical, Gaussian::of_rows(&self.table, &self.values, 0));
        let mut responses = items.draw(people.components.len(), |row, _| people.components[row], stream);
        for (row, equations) in people.components.iter().filter_map(|&component| equations.get(component)).enumerate() {
            for (item, value) in responses.values.row_mut(row).iter_mut().enumerate() {
                *value += people.effect(equations, row, item);
            }
        }
        responses
    }

    /// The answers to items of any families, which are independent given their z.
    fn draw_item_by_item(&self, equations: &[Equations], people: &People, stream: &mut Stream) -> Result<Responses> {
        let (shape, count) = (self.shape(), people.components.len());
        let categorical = shape.categories.len();
        let (mut codes, mut values) = (vec![0; count * categorical], Matrix::zeros(count, shape.continuous));
        for (component, equations) in equations.iter().enumerate() {
            let items = self.answers(component, equations);
            let members: Vec<usize> = (0..count).filter(|&row| people.components[row] == component).collect();
            for rows in members.chunks(BATCH) {
                for (item, answers) in items.iter().enumerate() {
                    let z_of = |&row: &usize| equations.item_terms[(item, 0)] + people.effect(equations, row, item);
                    let drawn = answers.draw(&rows.iter().map(z_of).collect::<Vec<_>>(), stream)?;
                    for (&row, answer) in rows.iter().zip(drawn) {
                        match item.checked_sub(categorical) {
                            None => codes[row * categorical + item] = answer as u8,
                            Some(column) => values[(row, column)] = answer,
                        }
                    }
                }
            }
        }
        Ok(Responses { categories: shape.categories.clone(), codes, values, ..Responses::default() })
    }

    /// Puts each row in the template's group, and draws its class there. Gives the covariates, if items need them.
    fn follow_template(
        &self,
        template: &Responses,
        components: &mut [usize],
        stream: &mut Stream,
    ) -> Result<Option<Matrix>> {
        let (shape, covariates) = (self.shape(), template.covariates.as_ref());
        let given = covariates.map_or(0, Matrix::columns);
        let is_predicted = self.table.has(Block::ClassIntercepts) && given > 0;
        ensure!(
            given == shape.covariates || !(is_predicted || self.table.has_direct_effects()),
            Data,
            "the model has {} covariates, and the rows {given}",
            shape.covariates
        );
        let memberships: Vec<_> = (0..shape.groups).map(|group| self.membership(group)).collect();
        for (row, component) in components.iter_mut().enumerate().filter(|(row, _)| template.is_usable(*row)) {
            let group = template.groups.as_ref().map_or(*component / shape.classes, |groups| usize::from(groups[row]));
            ensure!(group < shape.groups, Data, "the model has no group {}", group + 1);
            if let Some(covariates) = covariates.filter(|_| is_predicted) {
                *component = group * shape.classes + choose(&memberships[group].priors(covariates.row(row)), stream);
            } else if group != *component / shape.classes {
                *component = group * shape.classes + choose(&memberships[group].proportions, stream);
            }
        }
        Ok(covariates.filter(|_| self.table.has_direct_effects()).cloned())
    }

    /// Covariates with each group's moments, if items need them. Where they predict the classes too, each row's
    /// class is drawn again, unless the classes' sizes are a `quota`.
    fn draw_covariates(&self, components: &mut [usize], quota: bool, stream: &mut Stream) -> Option<Matrix> {
        let (shape, population) = (self.table.has_direct_effects().then(|| self.shape())?, &self.population);
        let sampler = |group: usize| {
            CovariateSampler::new(population.covariate_means.row(group), &population.covariate_covariances[group])
        };
        let samplers: Vec<_> = (0..shape.groups).map(sampler).collect();
        let mut covariates = Matrix::zeros(components.len(), shape.covariates);
        let memberships: Vec<_> = (0..shape.groups).map(|group| self.membership(group)).collect();
        for (row, component) in components.iter_mut().enumerate() {
            let group = *component / shape.classes;
            samplers[group].draw(covariates.row_mut(row), stream);
            if self.table.has(Block::ClassIntercepts) && !quota {
                *component = group * shape.classes + choose(&memberships[group].priors(covariates.row(row)), stream);
            }
        }
        Some(covariates)
    }
}

/// Rows × factors.
fn draw_factors(
    equations: &[Equations],
    components: &[usize],
    covariates: Option<&Matrix>,
    stream: &mut Stream,
) -> Matrix {
    let means: Vec<Matrix> = equations.iter().map(Equations::factor_means).collect();
    let mut latent = Matrix::zeros(components.len(), means.first().map_or(0, Matrix::rows));
    let normals = Gaussian {
        means: Matrix::from_fn(means.len(), latent.columns(), |component, factor| means[component][(factor, 0)]),
        spread: Spread::Covariances(equations.iter().map(Equations::factor_covariances).collect()),
    };
    let sampler = normals.sampler();
    for (row, &component) in components.iter().enumerate() {
        sampler.draw(|_| component, latent.row_mut(row), stream);
        if let Some(covariates) = covariates {
            let terms = [&[0.0], covariates.row(row)].concat();
            add_scaled(latent.row_mut(row), 1.0, &means[component].apply(&terms));
        }
    }
    latent
}
