//! An index of a model with ordinal items is about the likelihood ratio of lifting its constraint.

use super::modification_indices;
use crate::models::truths::{ITEM_MODELS, ordinal};
use crate::parameters::tests::model;
use crate::{Block, Data, ItemKinds, Mixture, Parameters, Rows, Search, Spec};

#[test]
fn an_index_foretells_the_likelihood_ratio() {
    let (one, two) = ("f =~ y1:y6", "f =~ y1:y3; g =~ y4:y6");
    let constant = "f =~ y1:y6; f ~~ 0*f";
    let partial = |text, partial: &str| model(text, 1).partial(partial.parse().unwrap());
    let varying = |text, vary: &str| model(text, 2).vary(vary.parse().unwrap());
    for (smaller, larger, item_model, groups, statement, block) in [
        (model(two, 1), model(&format!("{two}; f =~ y5"), 1), 0, 1, "f =~ y5", Block::Loadings),
        (model(one, 1), partial(one, "y2 | t1"), 1, 2, "y2 | t1", Block::Thresholds),
        (model(one, 1), model(&format!("{one}; f =~ NA*y2"), 1), 3, 1, "f =~ y2", Block::Loadings),
        (model(one, 1), partial(one, "y2 ~ 1"), 4, 2, "y2 ~ 1", Block::Intercepts),
        (model(constant, 2), varying(constant, "y2 | t1"), 2, 1, "y2 | t1", Block::Thresholds),
    ] {
        // The truth is the smaller model, but for a little of that parameter in the last component.
        let (item_model, search) = (ITEM_MODELS[item_model], Search { starts: Some(1), ..Search::default() });
        let null = ordinal(smaller.clone(), item_model, &[3; 6], groups);
        let mut truth = null.in_table(&ordinal(larger.clone(), item_model, &[3; 6], groups).table);
        let names = crate::parameters::tests::names(6, 0, groups);
        let is_lifted =
            |(key, _): &(crate::Key, _)| key.block == block && key.statement(null.shape(), &names) == statement;
        truth.add_to_row(truth.slots().rows().iter().rposition(is_lifted).unwrap(), 0.25);
        let data = Data::new(truth.sample(Rows::Random(6000), 1).unwrap().responses).unwrap();

        let kinds = ItemKinds::ordinal(&names.items).model(item_model.0).link(item_model.1);
        let fit = |mixture: Mixture, start| mixture.kinds(kinds.clone()).fit_from(&data, &search, &[start]).unwrap();
        let (smaller, larger) = (fit(smaller, null), fit(larger, truth));
        let indices = modification_indices(&smaller.parameters, &data, &search).unwrap();
        assert!(indices.iter().all(|index| index.chisq < 100.0), "{:?}", indices[0]);
        let index = indices.iter().find(|index| index.statement == statement).unwrap().chisq;
        let ratio = 2.0 * (larger.loglik - smaller.loglik);
        assert!((index - ratio).abs() < 0.5 + 0.25 * ratio, "{statement}: {index} against {ratio}");
    }
}
