//! Models with ordinal items and counts, at values that are made up rather than fitted.

use std::sync::Arc;

use rand::RngExt;

use super::{MixtureParameters, Population};
use crate::numeric::random::{Purpose, stream};
use crate::parameters::tests::{model, names};
use crate::{
    Block, Growth, ItemFamily, ItemKinds, ItemModel, Key, Link, Matrix, Mixture, ParameterTable, Parameters, Rows, Slot,
};

pub const ITEM_MODELS: [(ItemModel, Link); 5] = [
    (ItemModel::Graded, Link::Logit),
    (ItemModel::Graded, Link::Probit),
    (ItemModel::Gpcm, Link::Logit),
    (ItemModel::Pcm, Link::Logit),
    (ItemModel::Rsm, Link::Logit),
];

/// A table with plausible values, equal groups and equal classes.
pub fn filled(table: ParameterTable) -> MixtureParameters {
    let (shape, stream) = (table.shape(), &mut stream(5, Purpose::Sample, 0));
    let noises: Vec<f64> = (0..table.ids()).map(|_| stream.random::<f64>() - 0.5).collect();
    let value = |(key, slot): &(Key, Slot)| {
        let (item, noise) = (key.item.unwrap_or_default(), slot.id().map_or(0.0, |id| noises[id]));
        let step = || key.other.unwrap_or_default() as f64 - (shape.thresholds(item) as f64 - 1.0) / 2.0;
        slot.fixed().unwrap_or_else(|| match key.block {
            Block::ClassProportions => 1.0 / shape.classes as f64,
            Block::ItemProbabilities => 1.0 / shape.categories[item] as f64,
            Block::Thresholds if shape.family(item) == ItemFamily::Rsm => step(),
            Block::Thresholds => step() + 0.8 * noise,
            Block::Loadings if shape.family(item) == ItemFamily::Poisson => 0.4,
            Block::Loadings | Block::FactorLoadings | Block::FactorVariances | Block::ResidualVariances => 1.0 + noise,
            Block::FactorCovariances => 0.3 + 0.2 * noise,
            Block::FactorMeans => 4.0 * noise,
            _ => noise,
        })
    };
    let shares = Matrix::filled(shape.groups, shape.classes, 1.0 / shape.classes as f64);
    let population = Population::new(vec![1.0 / shape.groups as f64; shape.groups], shares, shape.covariates);
    let truth =
        MixtureParameters { values: table.rows().iter().map(value).collect(), population, table: Arc::new(table) };
    truth.check().unwrap();
    truth
}

/// With items that are all ordinal.
pub fn ordinal(
    mixture: Mixture,
    (model, link): (ItemModel, Link),
    categories: &[usize],
    groups: usize,
) -> MixtureParameters {
    let names = names(categories.len(), 0, groups);
    let kinds = ItemKinds::ordinal(&names.items).model(model).link(link);
    filled(mixture.kinds(kinds).table_for(&names, categories).unwrap())
}

/// A nominal item, three ordinal ones, a continuous one and two counts, with a covariate.
pub fn of_all_kinds((item_model, link): (ItemModel, Link), groups: usize) -> MixtureParameters {
    let kinds = ItemKinds::ordinal(["y2", "y3", "y4"]).counts(["y6", "y7"]).model(item_model).link(link);
    let mixture = model("f =~ y2 + y3 + y6; g =~ y4 + y5 + y7; g ~ f + x1; y3 ~ x1", 2).kinds(kinds);
    filled(mixture.table_for(&names(7, 1, groups), &[3, 4, 4, 2]).unwrap())
}

/// Every component's means, and its covariances of two items.
fn distribution(parameters: &MixtureParameters) -> Vec<Vec<f64>> {
    let shape = parameters.shape();
    let outcomes = |item: usize| (0..shape.categories.get(item).copied().unwrap_or(1)).map(move |own| (item, own));
    let outcomes: Vec<(usize, usize)> = (0..shape.items()).flat_map(outcomes).collect();
    let of_component = |margins: &super::Margins| {
        let mut moments: Vec<f64> = outcomes.iter().map(|&(item, own)| margins.mean(item, own)).collect();
        for &a in &outcomes {
            moments.extend(outcomes.iter().filter(|b| b.0 < a.0).map(|&b| margins.covariance(a, b)));
        }
        moments
    };
    parameters.margins().iter().map(of_component).collect()
}

#[track_caller]
fn assert_near(found: &[f64], known: &[f64], tolerance: f64) {
    assert_eq!(found.len(), known.len());
    for (found, known) in found.iter().zip(known) {
        assert!((found - known).abs() <= tolerance, "{found} against {known}");
    }
}

#[test]
fn sorting_classes_keeps_the_distribution_and_gives_the_first_class_its_zeros() {
    let two_factors = "f =~ y1:y2; g =~ y3:y4";
    let varying = |text, vary: &str| model(text, 3).vary(vary.parse().unwrap());
    for item_model in ITEM_MODELS {
        for mixture in [
            varying("", ""),
            varying("", "y1, y2 | t1"),
            varying(two_factors, ""),
            varying(two_factors, "y2 ~ 1, factor-cov"),
            varying(two_factors, "intercepts"),
            varying(two_factors, "thresholds, loadings"),
            varying(two_factors, "y1, y3 | t2").partial("y4 ~ 1".parse().unwrap()),
            Growth::new(&["y1", "y2", "y3", "y4"]).thresholds(2).mixture(3).unwrap(),
        ] {
            let truth = ordinal(mixture, item_model, &[3; 4], 2);
            let (sorted, before) = (truth.reordered(&[2, 0, 1]), distribution(&truth));
            for (after, component) in distribution(&sorted).iter().zip([2, 0, 1, 5, 3, 4]) {
                assert_near(after, &before[component], 1e-9);
            }
            let fixed =
                |own: &MixtureParameters| own.table.rows().iter().map(|(_, slot)| slot.fixed()).collect::<Vec<_>>();
            let stored = crate::StoredParameters::from(sorted.clone());
            for row in stored.rows.iter().filter(|row| row.block == Block::Thresholds) {
                assert!(stored.rows.iter().all(|other| other.free != row.free || other.value == row.value));
            }
            assert!(sorted.keeps_to_table() && sorted.check().is_ok());
            assert_eq!(fixed(&sorted), fixed(&truth));
        }
    }
}

#[test]
fn moving_the_factors_origins_keeps_the_distribution() {
    for item_model in ITEM_MODELS {
        let truth = of_all_kinds(item_model, 2);
        for moved in [truth.with_reference(3), truth.with_means_as_intercepts()] {
            assert_near(&distribution(&moved).concat(), &distribution(&truth).concat(), 1e-9);
            moved.check().unwrap();
        }
        assert_near(&truth.with_reference(3).with_fixed_origins().values, &truth.values, 1e-12);
    }
}

#[test]
fn a_large_sample_has_the_margins_that_the_model_implies() {
    const ROWS: usize = 40_000;
    for item_model in ITEM_MODELS {
        let truth = of_all_kinds(item_model, 1);
        let sample = truth.sample(Rows::Quota(ROWS), 3).unwrap();
        let (responses, (means, variances)) = (&sample.responses, truth.item_moments());
        for class in 0..2 {
            let mean = |value: &dyn Fn(usize) -> f64| {
                (0..ROWS).filter(|&row| sample.classes[row] == class).map(value).sum::<f64>() / (ROWS / 2) as f64
            };
            for (item, probabilities) in truth.category_probabilities().iter().enumerate() {
                let share = |code: usize| mean(&|row| f64::from(usize::from(responses.codes(row)[item]) == code));
                assert_near(
                    &(0..probabilities.columns()).map(share).collect::<Vec<_>>(),
                    probabilities.row(class),
                    0.016,
                );
            }
            for column in 0..3 {
                let z = |row: usize| {
                    (responses.values[(row, column)] - means[(class, column)]) / variances[(class, column)].sqrt()
                };
                assert_near(&[mean(&z)], &[0.0], 0.035);
                assert_near(&[mean(&|row| z(row).powi(2))], &[1.0], 0.15);
            }
        }
    }
}

#[test]
fn a_binary_item_is_even_and_most_informative_at_its_difficulty() {
    for (item_model, peak) in ITEM_MODELS.into_iter().zip([0.25, 2.0 / std::f64::consts::PI, 0.25, 0.25, 0.25]) {
        let truth = ordinal(model("f =~ y1:y3", 2).vary("y2 ~ 1, factor-cov".parse().unwrap()), item_model, &[2; 3], 1);
        let truth = truth.with_reference(1);
        let is_rasch = truth.shape().family(0).is_rasch();
        let (origin, unit) =
            if is_rasch { (0.0, 1.0) } else { (truth.factor_means()[(0, 0)], truth.factor_deviations()[(0, 0)]) };
        let table = truth.table();
        let rows = |block: Block| table.iter().filter(move |row| row.key.block == block);
        assert_eq!(rows(Block::Difficulties).count(), 6);
        for (slope, difficulty) in rows(Block::Discriminations).zip(rows(Block::Difficulties)) {
            let (class, item) = (slope.key.class.unwrap(), slope.key.item.unwrap());
            let curves = truth.item_curves(class, 0, &[origin + unit * difficulty.value]).unwrap();
            assert_near(&[curves.probabilities[item][(1, 0)], curves.expected[(item, 0)]], &[0.5; 2], 1e-12);
            assert_near(&[curves.information[(item, 0)] * unit * unit], &[peak * slope.value.powi(2)], 1e-12);
        }
    }
}

#[test]
fn an_ordinal_loading_is_standardised_by_its_latent_response() {
    for (item_model, residual) in [(ITEM_MODELS[0], std::f64::consts::PI.powi(2) / 3.0), (ITEM_MODELS[1], 1.0)] {
        let truth = ordinal(model("f =~ y1:y3", 1), item_model, &[3; 3], 1);
        let variance = truth.factor_deviations()[(0, 0)].powi(2);
        assert_near(&[truth.standardized_loadings(0)[(0, 0)]], &[(variance / (variance + residual)).sqrt()], 1e-12);
    }
    let mixed = of_all_kinds(ITEM_MODELS[0], 1);
    assert!(mixed.standardized_loadings(1).is_finite() && mixed.table().iter().all(|row| row.value.is_finite()));
}

#[test]
fn thresholds_must_rise_or_sum_to_zero() {
    for (item_model, is_refused) in ITEM_MODELS.into_iter().zip([true, true, false, false, true]) {
        let mut truth = ordinal(model("f =~ y1:y3", 1), item_model, &[3; 3], 1);
        truth.add_to_row(truth.table.span(Block::Thresholds).start, 5.0);
        assert_eq!(truth.check().is_err(), is_refused, "{item_model:?}");
    }
}
