"""The search procedures."""

from pathlib import Path

import numpy as np
import pytest

import latentmix as lm
from latentmix.data import load
from latentmix.procedures import su_chen, workbench

TWO = lm.Structure.of("f1 =~ y1 + y2 + y3 + y4; f2 =~ y5 + y6 + y7 + y8")


@pytest.mark.parametrize("procedure", ["joint", 1, 2, "2-lpa", 3])
def test_every_procedure_finds_a_clear_model_and_shows_its_steps(scores, procedure):
    found = lm.explore(scores, procedure, factors="1-3", classes="1-3")
    assert found.best().classes == 2 and found.best().structure.alike(TWO)
    assert found.table.filter("chosen")["step"].to_list() == [step.title for step in found.steps]
    assert found.to_dict()["selected"]["factors"] == 2 and "lowest" in found.steps[0].choice.reason


def test_means_far_from_zero_invent_no_class(generate):
    data = generate(model="fmm", n=500, classes=1, factors=2, intercepts=50.0).drop("true_class")
    assert lm.explore(data).best().classes == 1


def test_the_joint_search_finds_what_else_varies(generate):
    residuals = [[0.2] * 5, [0.9] * 5]
    data = generate(model="fmm", n=1200, classes=2, distance=3.0, residual_variances=residuals).drop("true_class")
    best = lm.explore(data).best()
    assert (best.classes, best.vary) == (2, ("residuals",))


def test_the_joint_search_keeps_the_structure_at_high_correlation():
    best = lm.explore(lm.generate("fmm-procedures", "situation=K7").drop("true_class"), starts=4).best()
    assert (best.classes, [len(items) for _, items in best.structure.factors]) == (3, [5, 5, 5, 5])


def test_a_winner_at_the_edge_and_skipped_factors_are_named(scores):
    notes = " ".join(lm.explore(scores, factors="1-2", classes="1-2").notes)
    assert "most classes searched" in notes and "most factors searched" in notes
    assert lm.explore(scores, 1, items="y1:y5", classes=1).notes[0].startswith("5 items can identify at most 2 factors")


def test_a_class_too_small_for_efa_ends_procedure_2_with_a_message():
    random = np.random.default_rng(0)
    data = random.normal(size=(300, 1)) + random.normal(size=(300, 6))
    data[:4] += 30
    found = lm.explore(data, 2, classes="1-2")
    with pytest.raises(lm.EstimationError, match="Class 2 has 4 rows"):
        found.best()


def test_a_model_needed_twice_is_fitted_once(scores, monkeypatch):
    fitted, fit_each = [], workbench.fit_each
    monkeypatch.setattr(
        workbench, "fit_each", lambda requests, *rest: fitted.extend(requests) or fit_each(requests, *rest)
    )
    bench = workbench.Workbench(load(scores, kind="continuous"), {"starts": 2}, (1, 2), (1, 2))
    su_chen.simultaneous(bench)
    assert len(fitted) == 2 + 2 * 2
    su_chen.structure_first(bench)
    assert len(fitted) == 2 + 2 * 2


@pytest.mark.parametrize(
    ("model", "verdict"), [("lca", "no evidence of partial"), ("gom", "partial membership fits better")]
)
def test_compare_tells_classes_from_partial_membership(generate, model, verdict):
    blending = {"alpha0": 1.0} if model == "gom" else {}
    data = generate(model=model, n=1000, items=12, classes=2, gap=0.7, **blending).drop("true_class")
    fits = lm.compare(data, "1-2", draws=39)
    assert verdict in fits.notes[0] and fits.best().kind == model
    assert fits.table["model"].to_list() == ["lca", "lca", "gom"]


def test_loadings_that_differ_are_not_taken_for_a_further_factor():
    design = Path(__file__).parents[2] / "examples" / "class-loadings.toml"
    study = lm.simulate(design, reps=6, analyses="joint", where={"weak_loading": 0.4, "distance": 2})
    assert study.select("msa")["value"].to_list() == [1.0]
