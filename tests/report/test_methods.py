"""The paragraph of methods says what was done, and nothing that was not."""

import re

import polars as pl
import pytest

import latentmix as lm
from latentmix.report.methods import paragraphs, references

QUICK = {"starts": 3, "threads": 1}
VALUES, PUPILS = lm.datasets.values(), lm.datasets.holzinger()
RATINGS = PUPILS.select(pl.col("x4", "x5", "x6").round().clip(2, 4).cast(int))
SURVEY = PUPILS.with_columns(w=1 + pl.col("x9") / 3, room=pl.int_range(301) // 10)
TEXTUAL = "t =~ x4:x6"


def methods(*results, relations=()):
    return " ".join(paragraphs(results, relations))


CASES = {
    "profiles": (
        lambda: lm.lpa(
            PUPILS, 2, items="x4:x6", variances="varying", structure="x4 ~~ x5", covariates="school", **QUICK
        ),
        [
            "a latent profile model (Lazarsfeld & Henry, 1968) with 2 classes to 3 continuous items (N = 301)",
            "The means and variances were free to differ between classes, and the covariances were held equal.",
            "independent given the class, except for “x",
            "regressed on “school” within the model (the one-step method), with Class 1 as the reference",
            "of 3 sets of starting values",
            "robust (sandwich)",
        ],
        ["Selection", "three-step", "integration"],
    ),
    "one intercept varies": (
        lambda: lm.fmm(PUPILS, TEXTUAL, 2, vary="x5 ~ 1", se="bootstrap", draws=3, seed=7, **QUICK),
        ["intercepts of “x5” and factor means were free to differ", "other intercepts", "3 resamples", "seed 7"],
        ["sandwich"],
    ),
    "ordinal": (
        lambda: lm.cfa(RATINGS, TEXTUAL, ordinal="all", item_model="pcm", se="observed", threads=1),
        [
            "3 ordinal items",
            "partial credit model (Masters, 1982).",
            "integration over the factors",
            "observed information",
        ],
        ["link", "class", "normal"],
    ),
    "growth without variances": (
        lambda: lm.growth(PUPILS, 2, items="x4:x6", times="0,1,3", random="none", se="none", **QUICK),
        ["a latent class growth model", "times 0, 1 and 3", "variance of “i” and “s” at zero"],
        ["Standard errors", "given the class and the factors"],
    ),
    "variational": (
        lambda: lm.gom(VALUES, 2, method="variational", **QUICK),
        ["2 extreme profiles", "variational lower bound", "best ELBO"],
        ["maximum likelihood", "Standard errors"],
    ),
    "gibbs": (
        lambda: lm.gom(VALUES, 2, method="gibbs", sweeps=8, **QUICK),
        ["posterior means", "Posterior standard deviations", "The solution is in doubt"],
        ["sandwich"],
    ),
    "efa": (
        lambda: lm.efa(PUPILS, "1-2", items="x1:x6", rotation="varimax", criterion="aic", **QUICK),
        ["with 1 and 2 factors", "(AIC; Akaike, 1974) gave an exploratory factor model with 2 factors", "was varimax"],
        ["BIC", "Standard errors"],
    ),
    "invariance": (
        lambda: lm.invariance(PUPILS, TEXTUAL, group="school", partial="x5 ~ 1", threads=1),
        ["2 groups of “school”", "configural, metric, strong and strict invariance", "apart from x5 ~ 1", "Satorra"],
        ["class"],
    ),
    "selection by a test": (
        lambda: lm.lca(VALUES, "1-2", criterion="blrt", draws=19, blrt_starts=2, **QUICK),
        ["(BLRT; McLachlan, 1987), with 19 draws", "Selection by the BLRT, with classes added"],
        ["BIC", "VLMR"],
    ),
    "the user's own choice": (
        lambda: lm.lca(VALUES, "1-2", **QUICK).select(1),
        ["We selected a latent class model with 1 class."],
        ["BIC"],
    ),
    "frequency weights": (
        lambda: lm.lca(VALUES.group_by(pl.all()).len("count"), 1, weights="count", threads=1),
        ["N = 216", "number of cases in “count”"],
        ["pseudo", "design"],
    ),
    "survey": (
        lambda: lm.lpa(SURVEY, "1-2", items="x4:x6", weights="w", cluster="room", vlmr=True, **QUICK),
        [
            "the sampling weights “w” and 31 clusters (“room”)",
            "pseudo-maximum",
            "mean design effect",
            "Binder",
            "30 degrees",
        ],
        ["White"],
    ),
    "invariance with clusters": (
        lambda: lm.invariance(SURVEY, TEXTUAL, group="school", cluster="room", threads=1),
        ["Rao & Scott, 1984"],
        ["Satorra", "likelihood-ratio test"],
    ),
    "invariance by the bootstrap": (
        lambda: lm.invariance(
            VALUES.with_columns(half=pl.int_range(216) % 2), group="half", classes=2, blrt=True, draws=19, **QUICK
        ),
        ["configural and strong invariance", "the parametric bootstrap with 19 draws"],
        ["one class fewer"],
    ),
    "search": (
        lambda: lm.explore(PUPILS, "1", items="x1:x6", factors="1-2", classes=1, **QUICK),
        ["exploratory factor analysis chose the structure", "ended at a confirmatory factor model with 2 factors"],
        ["assigned"],
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_the_paragraph_is_true_of_each_kind_of_result(case):
    fit, said, unsaid = CASES[case]
    text = methods(fit())
    assert [phrase for phrase in said if phrase not in text] == []
    assert [phrase for phrase in unsaid if phrase in text] == []
    assert len(references.cited_in(text)) == len(set(re.findall(r"[A-Z][^(;]*, [12]\d{3}(?=[;)])", text)))


def test_rows_left_out_and_missing_answers_are_counted(tmp_path):
    # Two rows lose every answer, and ten more lose one.
    gaps = {"A": 12, "B": 2, "C": 2, "D": 2}
    data = VALUES.select(pl.when(pl.int_range(216) >= rows).then(name).alias(name) for name, rows in gaps.items())
    fit = lm.lca(data, 2, se="bootstrap", draws=4, seed=3, **QUICK)[2]
    assert "Of the 216 rows of the data, we left out 2 with no answer." in methods(fit)
    assert f"Missing answers ({10 / (214 * 4):.1%} of" in methods(fit)

    fit.save(tmp_path / "fit.json")
    loaded = methods(lm.load(tmp_path / "fit.json"))
    assert all(phrase in loaded for phrase in ("N = 214", "Any missing answers", "4 resamples", "seed 3"))


def test_each_third_step_is_described_by_its_own_method():
    fit = lm.lpa(PUPILS, 2, items="x4:x6", covariates="school", distal="x1", three_step=True, **QUICK)[2]
    default = methods(fit, relations=fit.three_step())
    assert "regressed on “school” by the three-step method with the maximum-likelihood correction" in default
    assert "BCH correction (Bolck et al., 2004; Vermunt, 2010), adjusted for “school” (n = 301)" in default
    assert "allow for the estimation of the classes" in default and "one-step" not in default
    naive = methods(fit, relations=fit.three_step("naive", adjust=False))
    assert "no correction" in naive and "as known" in naive and "adjusted" not in naive and "Vermunt" not in naive


def test_several_results_say_once_what_holds_for_all(carcinoma):
    first, second = paragraphs([carcinoma, carcinoma[2]])
    assert "gave a latent class model with 3 classes" in first and "with 2 classes" in second
    assert "maximum likelihood" in first and "maximum likelihood" not in second
