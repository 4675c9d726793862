"""The ANOVA from cell summaries is that of the replications themselves."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from statsmodels.formula.api import ols
from statsmodels.stats.anova import anova_lm

import latentmix as lm


def generator(settings, random):
    a, b = settings["a"], settings["b"] == "high"
    return {"x": random.normal(0.4 * a + 0.3 * a * b), "kept": random.random() < 0.3 + 0.2 * a + 0.1 * b}


def first(replication):
    x, kept = replication.data.values()
    return {"all": x, "some": x if kept else None, "mse_x": x * x}


def second(replication):
    return {name: value and np.sin(value) + 1 for name, value in first(replication).items()}


@pytest.fixture(scope="module")
def study():
    factors = {"a": [1, 2, 3], "b": ["low", "high"]}
    return lm.simulate({"factors": factors, "generator": generator, "analyses": {"p": first, "q": second}}, reps=25)


@pytest.mark.parametrize(("metric", "order"), [("all", 3), ("some", 3), ("some", 1), ("some", 2), ("rmse_x", 3)])
def test_balanced_and_unbalanced_tables_match_statsmodels(study, metric, order):
    rows = pd.DataFrame(study.results().filter(metric=metric.removeprefix("r")).to_dicts())
    assert (len(rows) < 300) == (metric == "some")
    expected = anova_lm(ols(f"value ~ (C(a) + b + analysis) ** {order}", rows).fit(), typ=1)
    found = study.anova(metric, order=order, family=2)
    names = [name.replace("C(a)", "a").replace("analysis", "method").replace(":", " × ") for name in expected.index]
    assert found["effect"].to_list() == [name.lower() for name in names]
    for ours, theirs in {"df": "df", "sum_of_squares": "sum_sq", "F": "F", "p": "PR(>F)"}.items():
        assert_allclose(found[ours].to_numpy(), expected[theirs], rtol=1e-5)
    assert_allclose(found["eta_squared"], expected["sum_sq"] / expected["sum_sq"].sum(), rtol=1e-5)
    assert_allclose(found["p_adjusted"].to_numpy(), np.minimum(expected["PR(>F)"] * 2 * (len(found) - 1), 1), rtol=1e-5)


def test_factors_that_a_selection_holds_fixed_drop_out(study):
    assert study.anova("all", analysis="p", where="b=low").select("effect", "df").rows() == [("a", 2), ("residual", 72)]
    with pytest.raises(lm.DesignError, match="a factor that varies"):
        study.anova("all", analysis="p", where=["b=low", "a=1"])


def test_a_constant_metric_has_no_f(study):
    assert study.anova("failed")["F"].is_null().all()
