//! Tables with ordinal items and counts.

use super::{Built, assert_refused, built_with, model, names, then};
use crate::parameters::{Block, Invariance, ItemKinds, ItemModel, Mixture, ParameterTable, Slot};

const TWO_FACTORS: &str = "a =~ y1:y4; b =~ y5:y8";

pub fn ordinal(mixture: Mixture, item_model: ItemModel, items: usize) -> Mixture {
    mixture.kinds(ItemKinds::ordinal(names(items, 0, 1).items).model(item_model))
}

pub fn build(mixture: Mixture, item_model: ItemModel, categories: &[usize], groups: usize) -> Built {
    let items = categories.len();
    built_with(&ordinal(mixture, item_model, items), names(items, 0, groups), categories)
}

fn varying(text: &str, classes: usize, vary: &str) -> Mixture {
    model(text, classes).vary(vary.parse().unwrap())
}

#[test]
fn the_usual_models_have_their_usual_numbers_of_parameters() {
    use ItemModel::{Gpcm, Graded, Pcm, Rsm};
    let all = "thresholds, factor-cov";
    for (mixture, item_model, items, categories, count) in [
        (model("f =~ y1:y20", 1), Graded, 20, 2, 40),
        (model("f =~ 1*y1 + 1*y2 + 1*y3", 1), Graded, 3, 5, 13),
        (model("f =~ y1:y4", 1), Gpcm, 4, 4, 16),
        (model("f =~ y1:y4", 1), Pcm, 4, 4, 13),
        (model("f =~ y1:y4", 1), Rsm, 4, 4, 7),
        (model("f =~ y1:y4", 1), Rsm, 4, 2, 5),
        (model("a =~ y1:y8; b =~ y5:y12", 1), Pcm, 12, 2, 15),
        (model("a =~ y1:y8; b =~ y5:y12", 1), Rsm, 12, 4, 17),
        (varying("f =~ y1:y14", 2, all), Pcm, 14, 2, 31),
        (varying(TWO_FACTORS, 2, all), Rsm, 8, 4, 31),
        (model(TWO_FACTORS, 2), Graded, 8, 5, 44),
        (model("", 3), Graded, 5, 4, 2 + 15 + 10),
        (model("", 3), Rsm, 5, 4, 2 + 2 + 15),
    ] {
        let text = mixture.structure.to_string();
        assert_eq!(build(mixture, item_model, &vec![categories; items], 1).count(), count, "{item_model:?}: {text}");
    }
}

#[test]
fn an_item_shifts_only_between_components_that_share_a_threshold() {
    let pattern =
        |text, vary, statements| build(varying(text, 2, vary), ItemModel::Graded, &[3; 3], 1).pattern(statements);
    let (factor, shown) = ("f =~ y1:y3", "y1 ~ 1; y1 | t1; y1 | t2; f ~ 1");
    assert_eq!(pattern("", "", shown), "0 a; b b; c c; - -");
    assert_eq!(pattern("", "y1 | t2", shown), "0 a; b b; c d; - -");
    assert_eq!(pattern("", "y1", shown), "- -; a b; c d; - -");
    assert_eq!(pattern("y1 | -1*t1", "thresholds", shown), "0 a; -1 -1; b c; - -");
    assert_eq!(pattern(factor, "", shown), "- -; a a; b b; 0 c");
    assert_eq!(pattern(factor, "y1 ~ 1", shown), "0 a; b b; c c; 0 d");
    assert_eq!(pattern(factor, "intercepts", shown), "0 a; b b; c c; 0 0");
    assert_eq!(pattern(factor, "intercepts, thresholds", shown), "- -; a b; c d; 0 0");
    assert_eq!(pattern(factor, "y1:y2, y3 | t1", shown), "- -; a b; c d; 0 e");
    assert_eq!(pattern("f =~ y1:y3; y1 | 0*t1", "", shown), "- -; 0 0; a a; 0 b");
    assert_eq!(pattern("f =~ y1:y3; y1 | 0*t1; y1 ~ 1", "", shown), "a a; 0 0; b b; 0 c");
    assert_eq!(pattern("f =~ y1:y3; y1 + y2 | p*t1 + q*t2; y2 ~ 1", "", "y1 ~ 1; y2 ~ 1"), "- -; a a");
    assert_eq!(pattern("f =~ y1:y3; y1 + y2 | p*t1 + q*t2; y1 ~ 1", "", "y1 ~ 1; y2 ~ 1"), "a a; - -");
    assert_eq!(pattern("f =~ y1:y3; y1 + y2 | p*t1 + q*t2", "", "y1 ~ 1; y2 ~ 1"), "- -; - -");
    assert_eq!(pattern("y1 + y2 | p*t1 + q*t2", "", "y1 ~ 1; y2 ~ 1"), "0 a; 0 b");
}

#[test]
fn strong_invariance_holds_thresholds_equal() {
    let pattern = |invariance, partial: &str| {
        let mixture = model("f =~ y1:y3", 1).invariance(invariance).partial(partial.parse().unwrap());
        build(mixture, ItemModel::Graded, &[3; 3], 2).pattern("y2 ~ 1; y2 | t1; y2 | t2; f ~ 1")
    };
    assert_eq!(pattern(Invariance::Metric, ""), "- -; a b; c d; 0 0");
    assert_eq!(pattern(Invariance::Strong, ""), "- -; a a; b b; 0 c");
    assert_eq!(pattern(Invariance::Strong, "y2 | t2"), "- -; a a; b c; 0 d");
    assert_eq!(pattern(Invariance::Strong, "y2 ~ 1"), "0 a; b b; c c; 0 d");
}

#[test]
fn a_rating_scale_is_shared_by_a_factors_items() {
    let pattern = |vary| {
        build(varying(TWO_FACTORS, 2, vary), ItemModel::Rsm, &[3; 8], 1)
            .pattern("y1 | t1; y4 | t1; y5 | t1; y2 ~ 1; a ~ 1")
    };
    assert_eq!(pattern(""), "a a; a a; b b; c c; 0 d");
    assert_eq!(pattern("y2"), "a a; a a; b b; c d; 0 e");
    assert_eq!(pattern("y3 | t2"), "a b; a b; c c; d d; 0 e");
    assert_eq!(pattern("thresholds"), "a b; a b; c d; e f; 0 0");
}

#[test]
fn items_of_all_kinds_share_a_model() {
    let kinds = ItemKinds::ordinal(["y2", "y3"]).counts(["y5"]).model(ItemModel::Pcm);
    let mixed =
        built_with(&model("f =~ y4 + y2 + NA*y3 + y5; y5 ~ x1", 2).kinds(kinds.clone()), names(5, 1, 1), &[3; 3]);
    assert_eq!(mixed.pattern("f =~ y2; f =~ y3; f =~ y4; y5 ~ 1; y5 ~~ y5; y4 ~~ y4"), "1 1; a a; b b; c c; - -; d d");
    assert_eq!(mixed.count(), 1 + 4 + 4 + 3 + 2 + 1 + 1 + 2);
    let profiles = built_with(&model("", 2).kinds(kinds), names(5, 0, 1), &[3; 3]);
    assert!(profiles.table.block(Block::Means).is_empty());
    assert_eq!(profiles.pattern("y2 ~ 1; y4 ~ 1; y5 ~ 1"), "0 a; b c; d e");
}

#[test]
fn what_a_family_lacks_is_refused() {
    let table = |mixture: Mixture, item_model| {
        let kinds = ItemKinds::ordinal(["y2", "y3", "y4"]).counts(["y5"]).model(item_model);
        mixture.kinds(kinds).table_for(&names(5, 0, 1), &[3, 3, 3, 4])
    };
    for (text, vary, cause) in [
        ("f =~ y1:y4", "", "without order"),
        ("y2 ~~ y2", "", "thresholds in place of"),
        ("y5 ~~ y5", "", "is a count"),
        ("y2 ~~ y3", "", "cannot covary"),
        ("y2 ~~ y3", "", "let their intercepts vary"),
        ("f =~ y2:y4; y2 ~~ y3", "", "r ~~ 0*f"),
        ("y2 | t3", "", "last threshold is t2"),
        ("y5 | t1", "", "is not ordinal"),
        ("f =~ y2:y4; f | t1", "", "only an ordinal item"),
        ("y2 | 1*t1 + 0*t2", "", "must lie above"),
        ("y2 | a*t1:t2", "", "must lie above"),
        ("", "variances", "only continuous items"),
        ("", "y2 | t3", "last threshold is t2"),
    ] {
        assert_refused(table(varying(text, 2, vary), ItemModel::Graded), cause);
    }
    assert_refused(table(model("", 2).covarying(true), ItemModel::Graded), "cannot covary");
    assert_refused(table(model("f =~ y2:y4", 1), ItemModel::Rsm), "the same categories");
    assert_refused(table(then(model("f =~ y2:y3", 1), "y2 | 0*t1"), ItemModel::Rsm), "sum to zero");
    assert_refused(table(then(model("f =~ y2:y3", 1), "y2 | a*t1; y3 | a*t2"), ItemModel::Rsm), "sum to zero");
    assert_refused(varying("", 2, "thresholds").table_for(&names(3, 0, 1), &[3]), "no item is ordinal");
    for (kinds, cause) in [
        (ItemKinds::ordinal(["y9"]), "there is no item"),
        (ItemKinds::ordinal(["y2"]), "given as codes"),
        (ItemKinds::default().counts(["y1"]), "given as numbers"),
    ] {
        assert_refused(model("", 2).kinds(kinds).table_for(&names(3, 0, 1), &[3]), cause);
    }
}

#[test]
fn a_table_made_by_hand_must_suit_its_families() {
    let table = |item_model| build(model("f =~ y1:y3", 1), item_model, &[3; 3], 1).table;
    let key = |block: Block| block.in_class(0).of_item(1);
    let threshold = key(Block::Thresholds).with(1);
    assert!(table(ItemModel::Graded).fix(threshold, 1.0).unwrap().free(key(Block::Intercepts)).is_ok());
    assert_refused(table(ItemModel::Graded).free(key(Block::Thresholds).with(2)), "out of range");
    assert_refused(table(ItemModel::Graded).free(key(Block::ItemProbabilities).with(0)), "does not suit");
    assert_refused(table(ItemModel::Rsm).fix(threshold, 1.0), "fixed or free together");
    assert_refused(table(ItemModel::Rsm).free(threshold), "tied only with all");

    let sound = table(ItemModel::Graded);
    let rows: Vec<(_, Slot)> = sound.rows().iter().copied().filter(|(own, _)| *own != threshold).collect();
    assert_refused(ParameterTable::new(sound.shape().clone(), rows), "is missing");
    let mut shape = sound.shape().clone();
    shape.families.pop();
    assert_refused(ParameterTable::new(shape, sound.rows().to_vec()), "one family for each item");
}
