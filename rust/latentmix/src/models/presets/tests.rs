//! The presets give the models that the literature means by their names.

use super::{Fmm, Growth, Lca, RandomEffects};
use crate::parameters::Structure;
use crate::parameters::tests::ordinal::{build, ordinal};
use crate::parameters::tests::{assert_refused, built, built_with, model, names, then};
use crate::{Invariance, ItemModel};

fn growth(waves: usize) -> Growth {
    Growth::new(&names(waves, 0, 1).items)
}

#[test]
fn latent_classes_have_a_share_and_probabilities_each() {
    assert_eq!(built_with(&Lca::new(3), names(4, 0, 1), &[2, 2, 3, 4]).count(), 2 + 3 * 7);
}

#[test]
fn clarks_variants_free_what_they_say() {
    let variant = |number, classes| Fmm::variant(Fmm::new(Structure::blocks(2, 3), classes), number);
    let shown = "f1 =~ y1; f1 =~ y2; y1 ~ 1; f1 ~ 1; f1 ~~ f1; f1 ~~ f2";
    let pattern = |number, classes| built(&variant(number, classes).unwrap(), names(6, 0, 1)).pattern(shown);
    assert_eq!(pattern(1, 1), "1; 0; a; 0; 0; -");
    assert_eq!(pattern(1, 2), "1 1; a a; b b; 0 c; 0 0; - -");
    assert_eq!(pattern(2, 2), "1 1; a a; b b; 0 c; d e; f g");
    assert_eq!(pattern(3, 2), "1 1; a a; b c; 0 0; d e; f g");
    assert_eq!(pattern(4, 2), "1 1; a b; c d; 0 0; e f; g h");
    assert_refused(variant(5, 2), "no FMM-5");
    assert_refused(Fmm::variant(Lca::new(2), 1), "needs a factor");
}

#[test]
fn published_growth_models_have_their_numbers_of_parameters() {
    assert_eq!(built(&growth(4).mixture(1).unwrap(), names(4, 0, 1)).count(), 9);
    let predicted = then(growth(4).mixture(2).unwrap(), "i + s ~ x1").class_covariates(["x1"]);
    assert_eq!(built(&predicted, names(4, 1, 1)).count(), 15);
    let varying = growth(6).mixture(2).unwrap().vary("residuals, i ~~ s".parse().unwrap());
    assert_eq!(built(&varying, names(6, 0, 1)).count(), 21);
    let cubic = growth(5).times([0.0, 6.0, 12.0, 18.0, 24.0]).degree(3).random(RandomEffects::None);
    let equal = then(cubic.mixture(3).unwrap(), "y1 ~~ v*y1; y2 ~~ v*y2; y3 ~~ v*y3; y4 ~~ v*y4; y5 ~~ v*y5");
    assert_eq!(built(&equal, names(5, 0, 1)).count(), 15);
}

#[test]
fn a_later_text_changes_a_growth_curve() {
    let curve = growth(4).times([-1.0, 0.0, 1.5, 3.0]).degree(2).mixture(1).unwrap();
    let pattern = |text, shown| built(&then(curve.clone(), text), names(4, 1, 1)).pattern(shown);
    assert_eq!(pattern("s =~ NA*y3", "s =~ y1; s =~ y3; q =~ y3; y1 ~ 1; q ~ 1"), "-1; a; 2.25; 0; b");
    assert_eq!(pattern("q ~~ 0*q", "i ~~ s; i ~~ q; s ~~ q"), "a; -; -");
    assert_eq!(pattern("i ~ x1", "i ~~ s; i ~~ q; s ~~ q"), "a; b; c");
    assert_eq!(pattern("s ~ i", "i ~~ s; s ~ i"), "-; a");
}

#[test]
fn a_growth_curve_needs_enough_finite_times() {
    assert_refused(growth(5).degree(4).structure(), "from 0 to 3");
    assert_refused(growth(3).times([0.0, 1.0]).structure(), "one time for each");
    assert_refused(growth(2).times([0.0, f64::NAN]).structure(), "finite");
    assert_refused(growth(3).times([0.0, -0.0, 1.0]).degree(2).structure(), "3 different times");
    assert_refused(Growth::new(&["r", "s"]).structure(), "growth factor's name");
}

#[test]
fn an_ordinal_growth_curve_has_one_origin() {
    let growth = |thresholds| Growth::new(&["y1", "y2", "y3", "y4"]).thresholds(thresholds);
    let classes = growth(1).random(RandomEffects::None).mixture(2).unwrap();
    let binary = build(classes, ItemModel::Graded, &[2; 4], 1);
    assert_eq!(binary.pattern("y1 | t1; y4 | t1; y4 ~ 1; i ~ 1; s ~ 1"), "a a; a a; - -; 0 b; c d");
    for item_model in [ItemModel::Graded, ItemModel::Pcm, ItemModel::Rsm] {
        assert_eq!(build(growth(3).mixture(1).unwrap(), item_model, &[4; 4], 1).count(), 3 + 1 + 3);
        let groups = growth(3).mixture(1).unwrap().invariance(Invariance::Configural);
        assert_eq!(build(groups, item_model, &[4; 4], 2).pattern("i ~ 1"), "0 a");
    }
}

#[test]
fn the_later_variants_let_thresholds_vary() {
    let variant = |number| Fmm::variant(ordinal(model("f =~ y1:y3", 2), ItemModel::Graded, 3), number).unwrap();
    let pattern = |number| build(variant(number), ItemModel::Graded, &[2; 3], 1).pattern("y1 | t1; y1 ~ 1; f ~ 1");
    assert_eq!([pattern(2), pattern(3), pattern(4)], ["a a; - -; 0 b", "a b; - -; 0 0", "a b; - -; 0 0"]);
}
