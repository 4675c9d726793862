"""Finding what to free: modification indices, scaled statistics and tests of nested fits."""

import re
from unittest.mock import patch

import numpy as np
import pytest

import latentmix as lm

ABILITIES = "visual =~ x1:x3; textual =~ x4:x6; speed =~ x7:x9"
FREER = ABILITIES + "; visual =~ x9"


@pytest.fixture(scope="module")
def pupils():
    return lm.datasets.holzinger()


def quoted_in(advice):
    return re.search('"(.*)"', advice)[1]


def test_the_largest_index_is_the_known_one_and_its_statement_frees_it(pupils):
    fit = lm.cfa(pupils, ABILITIES).best()
    indices = fit.modification_indices
    first = indices.row(0, named=True)
    assert (first["statement"], first["constraint"], first["df"]) == ("visual =~ x9", "fixed", 1)
    assert indices["chisq"].is_sorted(descending=True) and first["expected_change"] > 0
    freed = lm.cfa(pupils, quoted_in(first["free_with"]).replace("…", ABILITIES)).best()
    assert lm.nested_test(fit, freed).chisq == pytest.approx(first["chisq"], rel=0.3)


@pytest.mark.parametrize("classes", [1, 2])
def test_every_row_says_what_frees_it(pupils, classes):
    structure = "f =~ x4 + a*x5 + a*x6 + 0.5*x1"
    given = {"structure": structure, "classes": classes, "group": "school", "se": "none", "starts": 2}
    (fit,) = lm.fmm(pupils, **given)
    for advice in fit.modification_indices["free_with"]:
        if advice.startswith("--"):
            rest = structure.replace("0.5*x1", "x1") if "f =~ NA*x1" in advice else structure
            change = {advice[2:].split()[0]: quoted_in(advice).replace("…", rest)}
            (freed,) = lm.fmm(pupils, **given | change | {"starts": 1, "max_iterations": 1})
            assert freed.n_parameters > fit.n_parameters, advice


def test_an_intercept_that_differs_between_groups_is_found(pupils):
    fit = lm.cfa(pupils, ABILITIES, group="school", invariance="strong").best()
    advice = fit.modification_indices.filter(constraint="equal_in_groups")["free_with"]
    assert set(advice[:2]) == {'--partial "x3 ~ 1"', '--partial "x7 ~ 1"'}


def test_a_categorical_item_is_freed_by_its_name(answers):
    halves = answers.with_columns(half=np.arange(len(answers)) % 2)
    fit = lm.lca(halves, 2, group="half")[2]
    advice = fit.modification_indices.filter(constraint="equal_in_groups")["free_with"][0]
    assert lm.lca(halves, 2, group="half", partial=quoted_in(advice))[2].n_parameters == fit.n_parameters + 2


def test_fits_without_constraints_or_data_have_no_indices(pupils, answers, tmp_path):
    lm.cfa(pupils, ABILITIES).best().save(tmp_path / "fit.json")
    for fit in (lm.efa(pupils, 1, items="x1:x6")[1], lm.gom(answers[:100], 2)[2], lm.load(tmp_path / "fit.json")):
        with pytest.raises(lm.ModelError, match=r"no constraints|holds no data"):
            fit.modification_indices  # noqa: B018


def test_the_scaled_chi_square_comes_with_robust_errors(pupils):
    fits = lm.cfa(pupils, ABILITIES)
    shown = fits.to_dict()["fits"][0]
    assert (shown["chisq"], shown["chisq_scaled"]) == pytest.approx((85.306, 87.132), abs=0.01)
    assert fits.table["scaling_factor"][0] == fits.best().scaling_factor == pytest.approx(1.093, abs=0.001)
    assert "Scaled χ²" in str(fits)
    for se in ("none", "observed"):
        assert not {"chisq_scaled", "scaling_factor"} & lm.cfa(pupils, ABILITIES, se=se).best().to_dict().keys()


def test_no_scaling_is_computed_until_it_is_shown(scores):
    design = {"generator": {"model": "fmm", "n": 100, "classes": 1}, "analyses": {"a": {"model": "cfa"}}}
    with patch("latentmix._core.scaling") as scaling:
        lm.fmm(scores, "f =~ y1:y4", "1-2").best().statistics  # noqa: B018
        found = lm.explore(scores, "1", factors=2, classes="1-2")
        assert len(found.table) and len(found.steps[0].table) and str(found)
        assert lm.simulate(design, reps=1).failures.is_empty()
    assert not scaling.called


def test_the_scaled_test_is_satorra_and_bentlers_in_either_order_and_from_files(pupils, tmp_path):
    smaller, larger = (lm.cfa(pupils, structure).best() for structure in (ABILITIES, FREER))
    test = lm.nested_test(smaller, larger)
    scaling = larger.n_parameters * larger.scaling_factor - smaller.n_parameters * smaller.scaling_factor
    assert (test.chisq, test.df) == pytest.approx((2 * (larger.loglik - smaller.loglik), 1))
    assert test.chisq_scaled == pytest.approx(test.chisq / scaling) and "for you to make sure" in str(test)
    smaller.save(tmp_path / "a.json")
    larger.save(tmp_path / "b.json")
    assert lm.nested_test(lm.load(tmp_path / "b.json"), lm.load(tmp_path / "a.json")) == test


def test_the_order_of_the_items_does_not_matter(pupils):
    turned = "speed =~ x7:x9; textual =~ x4:x6; visual =~ x1:x3 + x9"
    assert lm.nested_test(lm.cfa(pupils, ABILITIES).best(), lm.cfa(pupils, turned).best()).df == 1


def test_without_robust_errors_there_is_only_the_plain_test(pupils):
    test = lm.nested_test(*(lm.cfa(pupils, structure, se="none").best() for structure in (ABILITIES, FREER)))
    assert test.p < 0.001 and test.scaled_p is None and "robust standard errors" in test.notes[-1]


def test_under_sampling_weights_there_is_only_the_scaled_test(pupils):
    weighted = pupils.with_columns(w=np.random.default_rng(0).uniform(0.5, 2, len(pupils)))
    test = lm.nested_test(*(lm.cfa(weighted, own, weights="w", se="none").best() for own in (ABILITIES, FREER)))
    assert (test.chisq, test.p) == (None, None) and test.scaled_p < 0.01 and "plain" not in str(test)


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (lambda data: lm.cfa(data, "f =~ x1:x6").best(), "different items"),
        (lambda data: lm.cfa(data[1:], FREER).best(), "different data"),
        (lambda data: lm.cfa(data.with_columns(x1=2 * data["x1"]), FREER).best(), "different data"),
        (lambda data: lm.fmm(data, ABILITIES, 2, se="none")[2], "different numbers of classes"),
        (lambda data: lm.cfa(data, ABILITIES).best(), "neither is nested"),
        (lambda data: lm.cfa(data, "f =~ x1:x9; x1 ~~ x2 + x3 + x7 + x8").best(), "fits worse"),
        (lambda data: lm.cfa(data, FREER), "takes two fits"),
    ],
)
def test_fits_that_cannot_be_compared_are_refused(pupils, other, message):
    with pytest.raises(lm.LatentmixError, match=message):
        lm.nested_test(lm.cfa(pupils, ABILITIES).best(), other(pupils))
