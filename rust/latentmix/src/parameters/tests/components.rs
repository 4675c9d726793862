//! What classes and groups share.

use super::{assert_refused, built, built_with, model, names};
use crate::Names;
use crate::parameters::{Block, Invariance, Mixture};

fn varying(text: &str, vary: &str, partial: &str) -> Mixture {
    model(text, 2).vary(vary.parse().unwrap()).partial(partial.parse().unwrap())
}

/// For four items in two groups of two classes.
fn pattern(mixture: &Mixture, statements: &str) -> String {
    built(mixture, names(4, 0, 2)).pattern(statements)
}

#[test]
fn each_level_of_invariance_adds_to_the_one_before() {
    let at = |level| built(&model("f =~ y1:y3", 1).invariance(level), names(3, 0, 2));
    let shown = "f =~ y1; f =~ y2; y1 ~ 1; y1 ~~ y1; f ~ 1";
    assert_eq!(at(Invariance::Configural).pattern(shown), "1 1; a b; c d; e f; 0 0");
    assert_eq!(at(Invariance::Metric).pattern(shown), "1 1; a a; b c; d e; 0 0");
    assert_eq!(at(Invariance::Strong).pattern(shown), "1 1; a a; b b; c d; 0 e");
    assert_eq!(at(Invariance::Strict).pattern(shown), "1 1; a a; b b; c c; 0 d");
}

#[test]
fn probabilities_differ_by_class_and_follow_invariance() {
    let count = |mixture: Mixture| built_with(&mixture, names(3, 0, 2), &[2, 3, 2]).count();
    assert_eq!(count(Mixture::new(2)), 2 + 8);
    assert_eq!(count(Mixture::new(2).invariance(Invariance::Metric)), 2 + 16);
    assert_eq!(count(varying("", "loadings", "y2")), 2 + 12);
    assert_eq!(count(varying("", "", "y2 | t1, `y3` | t1")), 2 + 14);
}

#[test]
fn a_marker_is_free_where_something_else_carries_the_unit() {
    let marker = |vary, partial| pattern(&varying("f =~ y1:y4", vary, partial), "f =~ y1");
    assert_eq!(marker("", ""), "1 1 1 1");
    assert_eq!(marker("loadings", ""), "1 a 1 a");
    assert_eq!(marker("loadings, factor_cov", ""), "1 1 1 1");
    assert_eq!(marker("f =~ y1; factor-cov", ""), "1 a 1 a");
    assert_eq!(marker("", "f =~ y1"), "1 1 a a");
    assert_eq!(marker("", "loadings"), "1 1 1 1");
    assert_eq!(marker("f =~ y1", "f =~ y1"), "1 a b c");
    assert_eq!(pattern(&varying("f =~ 1*y1 + y2:y4", "loadings", ""), "f =~ y1"), "1 1 1 1");
}

#[test]
fn classes_differ_in_an_item_that_no_factor_reaches() {
    let intercepts = |text| built(&model(text, 2), names(4, 1, 1)).pattern("y1 ~ 1; y4 ~ 1");
    assert_eq!(intercepts("f =~ y1:y3"), "a a; b c");
    assert_eq!(intercepts("f =~ y1:y3; y4 ~ x1"), "a a; b c");
    assert_eq!(intercepts("f =~ y1:y3; y4 ~ f"), "a a; b b");
}

#[test]
fn a_factor_mean_is_free_where_an_intercept_carries_the_origin() {
    let mean = |vary, partial| pattern(&varying("f =~ y1:y4", vary, partial), "f ~ 1");
    assert_eq!(mean("", ""), "0 a b c");
    assert_eq!(mean("y1:y3 ~ 1", ""), "0 a b c");
    assert_eq!(mean("", "intercepts"), "0 a 0 b");
    assert_eq!(mean("intercepts", ""), "0 0 a b");
    assert_eq!(mean("intercepts", "y1:y4 ~ 1"), "0 0 0 0");
    assert_eq!(pattern(&varying("f =~ y1:y4; y1 ~ 0", "intercepts", ""), "f ~ 1"), "0 a b c");
    assert_eq!(pattern(&model("f =~ y1:y4; f ~ 1; group: 2; f ~ 0*1", 2), "f ~ 1"), "a b 0 0");
    assert_eq!(pattern(&model("f =~ y1:y4; f ~ m*1", 2), "f ~ 1"), "a b a b");
}

#[test]
fn a_higher_order_factor_takes_the_means_of_those_beneath_it() {
    let means = |vary| pattern(&varying("f =~ y1:y2; h =~ y3:y4; g =~ f + h", vary, ""), "f ~ 1; g ~ 1");
    assert_eq!(means(""), "0 0 0 0; 0 a b c");
    assert_eq!(means("f ~ 1"), "0 a 0 b; 0 c d e");
    assert_eq!(means("intercepts"), "0 0 0 0; 0 0 a b");
}

#[test]
fn labels_tie_within_a_class_and_across_groups() {
    let shown = "y1 ~~ y1; y2 ~~ y2";
    let equal = "y1 ~~ v*y1; y2 ~~ v*y2";
    assert_eq!(pattern(&model(equal, 2), shown), "a a a a; a a a a");
    assert_eq!(pattern(&varying(equal, "y1 ~~ y1", ""), shown), "a b a b; a b a b");
    assert_eq!(pattern(&varying(equal, "", "y1 ~~ y1"), shown), "a a b b; a a b b");
    assert_eq!(pattern(&model("y1 ~~ c(v, w)*y1; y2 ~~ c(1, v)*y2", 2), shown), "a a b b; 1 1 a a");
    let metric = model("f =~ y1 + a*y2", 1).invariance(Invariance::Configural);
    assert_eq!(pattern(&metric, "f =~ y1; f =~ y2"), "1 1; a a");
}

#[test]
fn a_block_has_its_own_parameters_and_global_labels() {
    let text = "class: 1; y1 ~ m*1; class: 2; y2 ~ m*1; y3 ~~ y3 + y4";
    let table = built(&model(text, 3), names(4, 0, 1));
    assert_eq!(table.pattern("y1 ~ 1; y2 ~ 1; y3 ~~ y3; y3 ~~ y4"), "a b c; d a e; f g f; - h -");
    assert!(table.table.shape().numbered_classes);
}

#[test]
fn a_factor_defined_in_blocks_is_absent_elsewhere() {
    let table = built(&model("class: 1; f =~ y1:y3; class: 2; f =~ y3 + y1 + y2", 3), names(4, 0, 1));
    let shown = "f =~ y1; f =~ y2; f ~~ f; f ~ 1; y1 ~ 1; y4 ~ 1";
    assert_eq!(table.pattern(shown), "1 a -; b c -; d e -; 0 0 -; f g h; i j k");
}

#[test]
fn a_list_names_only_free_parameters_of_the_model() {
    let table = |vary| varying("f =~ y1 + 2*y2 + y3; g =~ y4; f ~~ 0*f", vary, "").table_for(&names(4, 0, 1), &[]);
    assert!(table("factor-cov, f ~ 1, f =~ y1").is_ok());
    assert_refused(table("regressions"), "must be added to the structure");
    assert_refused(table("residual-cov"), "must be added to the structure");
    assert_refused(table("y1 ~~ y2"), "must be added to the structure");
    assert_refused(table("f ~~ g"), "must be added to the structure");
    assert_refused(table("f =~ y2"), "is fixed");
    assert_refused(table("loading"), "the nearest is 'loadings'");
}

#[test]
fn covariates_that_the_structure_leaves_predict_class() {
    let names = || {
        Names { covariates: ["age", "race", "race"].map(String::from).to_vec(), ..Names::default() }.completed(2, 3, 1)
    };
    let predictors = |mixture: Mixture| -> Vec<_> {
        built(&mixture, names()).table.block(Block::ClassCoefficients).iter().filter_map(|(key, _)| key.other).collect()
    };
    assert_eq!(predictors(model("", 2)), [0, 1, 2]);
    assert_eq!(predictors(model("y1 ~ race", 2)), [0]);
    assert_eq!(predictors(model("y1 ~ race", 2).class_covariates(["RACE"])), [1, 2]);
    assert!(predictors(model("", 1)).is_empty());
    assert_refused(model("y1 ~ b*race", 2).table_for(&names(), &[]), "several categories");
    assert_refused(model("", 2).class_covariates(["agee"]).table_for(&names(), &[]), "the nearest is 'age'");
}
