//! What texts mean, and how their mistakes are shown.

use super::{assert_refused, built, model, names};
use crate::parameters::{Selection, Structure, Variables, quoted};
use crate::{Names, Result};

fn variables(text: &str, columns: &[&str]) -> Result<Variables> {
    Structure::parse(text)?.variables(&columns.iter().map(|&name| name.to_owned()).collect::<Vec<_>>())
}

#[test]
fn bare_names_hold_almost_anything() {
    let columns = ["my item", "q.1-b", "1", "größe", "a:b", "x<2", "p|q", "k==1", "f(x)", "u,v", "1e", "2"];
    let found = variables(&format!("the factor =~ {}+2", columns[..11].join(" + ")), &columns).unwrap();
    assert_eq!(found.items, columns);
    assert_eq!(found.factors[0].0, "the factor");
    assert!(found.is_plain);
}

#[test]
fn every_name_survives_quoting() {
    for name in ["a+b", "a;b", "#1", "a*b", "a~b", "a\nb", "a`b", "`", " a", "", "1", "0", "a=", "a<", "a:b", "a,b"] {
        let found = variables(&format!("f =~ y; f ~{}", quoted(name)), &["y", name]).unwrap();
        assert_eq!(found.covariates, [name]);
    }
}

#[test]
fn statements_continue_over_lines_and_comments() {
    let text = "\u{feff}f\r\n =~ # it`s here\r\n a +\n\n b # c\n + c;; g = ~ d\n";
    assert_eq!(variables(text, &["a", "b", "c", "d"]).unwrap().factors[0].1, ["a", "b", "c"]);
}

#[test]
fn ranges_follow_the_columns_unless_a_column_has_the_name() {
    assert_eq!(variables("f =~ a:b", &["a", "z", "b"]).unwrap().items, ["a", "z", "b"]);
    assert_eq!(variables("f =~ `a` : `b`", &["a", "z", "b", "a:b"]).unwrap().items, ["a", "z", "b"]);
    assert_eq!(variables("f =~ a:b", &["a", "z", "b", "a:b"]).unwrap().items, ["a:b"]);
    assert_eq!(variables("f =~ t:1:t:2", &["t:1", "t:2"]).unwrap().items, ["t:1", "t:2"]);
}

#[test]
fn case_matters_only_where_it_tells_names_apart() {
    assert_eq!(variables("f =~ ab + Cd", &["AB", "Cd", "cd"]).unwrap().items, ["AB", "Cd"]);
    assert_eq!(variables("a =~ A + B", &["a", "b"]).unwrap().items, ["a", "b"]);
    assert_refused(variables("f =~ CD", &["Cd", "cd"]), "no column or factor 'CD'");
}

#[test]
fn variables_are_sorted_by_their_use() {
    let found =
        variables("f ~ x; f =~ b + a; g =~ f; c ~ f + z; d ~~ a; class: 3", &["a", "b", "c", "d", "f", "z", "x"]);
    let found = found.unwrap();
    assert_eq!(found.items, ["b", "a", "c", "d"]);
    assert_eq!(found.covariates, ["x", "z"]);
    assert_eq!(found.factors[0].1, ["b", "a", "c"]);
    assert!(found.factors[1].1.is_empty());
    assert_eq!((found.classes, found.is_plain), (Some(3), false));
}

#[test]
fn numbers_have_their_usual_forms() {
    let text = "f =~ -1*y1 + (-2)*y2 + .5*y3 + 1e-3*y4 + 1e+2 * y5; y1 ~ 0; y2 ~ 3*1";
    let pattern =
        built(&model(text, 1), names(5, 0, 1)).pattern("f =~ y1; f =~ y2; f =~ y3; f =~ y4; f =~ y5; y1 ~ 1; y2 ~ 1");
    assert_eq!(pattern, "-1; -2; 0.5; 0.001; 100; 0; 3");
}

#[test]
fn a_mistake_is_shown_at_its_place() {
    let message = variables("f =~ größe\ng =~\tgröße + agee", &["größe", "age"]).unwrap_err().to_string();
    let lines =
        ["there is no column or factor 'agee'; the nearest is 'age' (line 2, column 14)", "  g =~ größe + agee"];
    assert_eq!(message, format!("{}\n{}^", lines.join("\n"), " ".repeat(15)));
    let long = variables(&format!("f =~ {0} `\u{1b}\n` + {0} a", "a + ".repeat(500)), &["a"]).unwrap_err().to_string();
    assert!(long.len() < 300 && long.lines().count() == 3 && !long.contains('\u{1b}'));
}

#[test]
fn what_cannot_be_fitted_is_refused_with_its_cause() {
    for (text, cause) in [
        ("d := a*b", ":="),
        ("a == 2*b", "=="),
        ("a < b", "(<)"),
        ("a > 0", "(>)"),
        ("g <~ y2", "<~"),
        ("y2 | s1", "thresholds are called t1"),
        ("level: 1", "multilevel"),
        ("f =~ start(1)*y4", "start()"),
        ("f =~ equal(\"a\")*y4", "equal()"),
        ("f =~ Inf*y4", "finite"),
        ("f =~ NA*a*y4", "repeat the term"),
        ("f =~ y4 +", "missing"),
        ("f =~ `y4", "backtick"),
        ("f y4", "no operator"),
        ("f =~ y4 g =~ y5", "one operator"),
        ("y2 ~ y3", "regression on an item"),
        ("f ~ y3", "regression on an item"),
        ("f ~~ y3", "an item and a factor"),
        ("x1 ~~ x1", "covariate"),
        ("y1 ~~ y2", "categorical"),
        ("y4 =~ y4 + y5", "own indicator"),
        ("y4 =~ y3:y5", "own indicator"),
        ("g =~ y5:y4", "backwards"),
        ("g =~ y4; h =~ f; f ~ g; g ~ f", "loop"),
        ("y2 ~~ -1*y2", "negative"),
        ("f =~ -1*y3 + a*y3; y2 ~~ a*y2", "negative"),
        ("f =~ 1*y3 + 2*y3", "contradicts"),
        ("f =~ NA*y3 + 2*y3", "contradicts"),
        ("f =~ a*y3 + b*y3", "another label"),
        ("f =~ a*y2 + a*y3 + 2*y3", "different values"),
        ("f =~ c(a, b)*y3", "each group"),
        ("g =~ y4 + y5; f ~~ 0*f + g", "cannot covary"),
        ("class: 3", "at least 3 classes"),
        ("class: 0", "counted from 1"),
        ("class: 2 g =~ y4", "header"),
        ("group: 1; class: 1", "nested"),
        ("group: boys", "no group 'boys'"),
        ("class: 1; g =~ y4; class: 2; g ~ x1", "only for other classes"),
    ] {
        let structure = Structure::parse(&format!("f =~ y2 + y3; {text}"));
        assert_refused(structure.and_then(|own| model("", 2).structure(own).table_for(&names(5, 1, 1), &[2])), cause);
    }
    assert_refused(variables("f =~ a; f ~ x; x ~~ x", &["a", "x"]), "covariate");
    assert_refused(Selection::parse("f =~ 1*y2"), "belong in the structure");
}

#[test]
fn sizes_are_limited() {
    let Names { columns, .. } = names(2000, 0, 1);
    assert!(Structure::blocks(30, 2).variables(&columns).is_ok());
    assert_refused(Structure::blocks(31, 2).variables(&columns), "at most 30 factors");
    assert_refused(Structure::parse("y1:y2000 ~~ y1:y2000").unwrap().variables(&columns), "terms");
    assert_refused(model("", usize::MAX).table_for(&names(2, 0, 2), &[]), "more than");
}
