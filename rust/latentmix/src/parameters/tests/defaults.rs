//! The defaults within one component, and the counts that Mplus and lavaan report for published models.

use super::{built, model, names, then};
use crate::parameters::{Block, Mixture, Structure};

#[test]
fn published_models_have_their_numbers_of_parameters() {
    let second_order = "f1 =~ y1:y3; f2 =~ y4:y6; f3 =~ y7:y9; f4 =~ y10:y12; g =~ f1 + f2 + f3 + f4";
    let mimic = "f1 =~ y1:y3; f2 =~ y4:y6; f1 + f2 ~ x1 + x2 + x3";
    let bifactor = "g =~ NA*y1 + y2:y24; s1 =~ NA*y1 + y2:y8; s2 =~ NA*y9 + y10:y16; s3 =~ NA*y17 + y18:y24
        g ~~ 0*s1 + 0*s2 + 0*s3; s1 ~~ 0*s2 + 0*s3; s2 ~~ 0*s3; g ~~ 1*g; s1 ~~ 1*s1; s2 ~~ 1*s2; s3 ~~ 1*s3";
    let democracy = "dem60 =~ y1 + a*y2 + b*y3 + c*y4; dem65 =~ y5 + a*y6 + b*y7 + c*y8; ind60 =~ y9+y10+y11
        dem60 ~ ind60; dem65 ~ ind60 + dem60; y1 ~~ y5; y2 ~~ y4 + y6; y3 ~~ y7; y4 ~~ y8; y6 ~~ y8";
    let residuals = "f1 =~ NA*y1 + y2:y5; f2 =~ NA*y6 + y7:y10; f1 ~~ 1*f1; f2 ~~ 1*f2; y5 ~~ y3; y10 ~~ y6";
    let partial = model(mimic, 1).partial("f1 =~ y3, y3 ~ 1".parse().unwrap());
    let methods =
        model("t =~ y1:y6; m =~ y4:y6; t ~~ 0*m", 2).vary("t =~ y4, t =~ y5, t =~ y6, m ~~ m".parse().unwrap());
    for (mixture, names, count) in [
        (model(second_order, 1), names(12, 0, 1), 40),
        (model(mimic, 1), names(6, 3, 1), 25),
        (model(bifactor, 1), names(24, 0, 1), 96),
        (model(democracy, 1), names(11, 0, 1), 39),
        (model(residuals, 1), names(10, 0, 1), 33),
        (partial, names(6, 3, 2), 44),
        (methods, names(6, 0, 1), 28),
        (Mixture::new(3).vary("variances".parse().unwrap()), names(4, 0, 1), 26),
        (Mixture::new(4).covarying(true), names(4, 0, 1), 29),
        (Mixture::new(3).covarying(true).vary("variances".parse().unwrap()), names(4, 0, 1), 32),
    ] {
        assert_eq!(built(&mixture, names).count(), count, "{}", mixture.structure);
    }
}

#[test]
fn the_first_indicator_is_the_marker_unless_it_is_freed_or_fixed() {
    let pattern = |text| built(&model(text, 1), names(3, 0, 1)).pattern("f =~ y1; f =~ y2; f =~ y3");
    assert_eq!(pattern("y1 ~ f; f =~ y2; f =~ y3"), "a; 1; b");
    assert_eq!(pattern("f =~ y1 + 2*y2 + y3"), "1; 2; a");
    assert_eq!(pattern("f =~ a*y1 + a*y2 + y3"), "1; 1; a");
    assert_eq!(pattern("f =~ NA*y1 + a*y1 + a*y2 + y3"), "a; a; b");
}

#[test]
fn exogenous_factors_covary_and_so_do_purely_dependent_ones() {
    let covariances = |text| {
        let mixture = then(Mixture::new(1).structure(Structure::blocks(3, 2)), text);
        built(&mixture, names(6, 1, 1)).pattern("f1 ~~ f2; f1 ~~ f3; f2 ~~ f3")
    };
    assert_eq!(covariances(""), "a; b; c");
    assert_eq!(covariances("f2 + f3 ~ f1"), "-; -; a");
    assert_eq!(covariances("f2 ~ f1; f3 ~ f2"), "-; -; -");
    assert_eq!(covariances("f3 ~ x1"), "a; -; -");
    assert_eq!(covariances("g =~ f1:f3"), "-; -; -");
    assert_eq!(covariances("f1 ~~ 0*f1 + 0*f2"), "0; -; a");
}

#[test]
fn a_single_indicator_has_no_residual_unless_it_is_given_one() {
    let residual = |text| built(&model(text, 1), names(3, 0, 1)).pattern("y1 ~~ y1");
    assert_eq!(residual("f =~ y1"), "0");
    assert_eq!(residual("f =~ y1; y1 ~~ y1"), "a");
    assert_eq!(residual("f =~ y1; g =~ y1:y3"), "a");
}

#[test]
fn a_later_text_overrides_an_earlier_one() {
    let mixture = then(model("f =~ y1 + 2*y2 + a*y3 + a*y4", 1), "f =~ y2 + 3*y3");
    assert_eq!(built(&mixture, names(4, 0, 1)).pattern("f =~ y1; f =~ y2; f =~ y3; f =~ y4"), "1; a; 3; b");
}

#[test]
fn moments_are_conditional_once_anything_predicts_an_item() {
    let has_means = |text| !built(&model(text, 2), names(2, 1, 1)).table.block(Block::Means).is_empty();
    assert!(has_means("y1 ~~ y2") && !has_means("y1 ~ x1") && !has_means("f =~ y1"));
}
