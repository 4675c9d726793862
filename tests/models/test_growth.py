"""Growth curves and their mixtures."""

import numpy as np
import polars as pl
import pytest

import latentmix as lm

TIMES = [0, 1, 2, 4, 6]


@pytest.fixture(scope="module")
def waves():
    """70% start at 10 and rise by 1 a year; the others start at 16 and fall by 0.5. `x` raises the start."""
    random, n = np.random.default_rng(0), 1000
    x, falls = random.normal(size=n), random.random(n) < 0.3
    start = np.where(falls, 16, 10) + 0.5 * x + random.normal(size=n)
    slope = np.where(falls, -0.5, 1) + 0.2 * random.normal(size=n)
    y = start[:, None] + slope[:, None] * TIMES + 0.7 * random.normal(size=(n, 5))
    return pl.DataFrame({f"w{time}": column for time, column in zip(TIMES, y.T, strict=True)} | {"x": x})


def means(fit):
    return fit.parameters.filter(block="factor_means")["value"].to_list()


def test_the_classes_and_their_curves_are_recovered(waves):
    best = lm.growth(waves, "1-3", items="w0:w6", times=TIMES, structure="i + s ~ x").best()
    assert best.class_proportions == pytest.approx([0.7, 0.3], abs=0.03)
    assert means(best) == pytest.approx([10, 1, 16, -0.5], abs=0.15)
    assert best.posterior.columns[-2:] == ["score_i", "score_s"] and "notes" not in best.to_dict()


def test_one_class_is_the_cfa_that_the_syntax_describes(waves):
    slope = " + ".join(f"{time}*w{time}" for time in TIMES)
    written = lm.cfa(waves, f"i =~ 1*w0:w6; s =~ {slope}; w0:w6 ~ 0*1; i + s ~ 1").best()
    fit = lm.growth(waves, 1, items="w0:w6", times="0,1,2,4,6")[1]
    assert (fit.loglik, fit.n_parameters, fit.chisq_scaled) == pytest.approx((written.loglik, 10, written.chisq_scaled))
    assert "Factor means" in str(fit)


@pytest.mark.parametrize(("random", "variances"), [("none", 0), ("intercept", 1), ("all", 6)])
def test_random_says_which_factors_vary_within_a_class(waves, random, variances):
    fit = lm.growth(waves, 2, items="w0:w6", times=TIMES, degree=2, random=random)[2]
    assert fit.n_parameters == 1 + 2 * 3 + 5 + variances and "nan" not in str(fit)


def test_the_plot_has_each_class_curve_over_rows_of_the_data(waves, with_gaps, tmp_path):
    fit = lm.growth(with_gaps(waves, 0.1), 2, items="w0:w6", times=TIMES)[2]
    (axes,) = fit.plot().axes
    first, slope = means(fit)[:2]
    markers = next(line for line in axes.lines if line.get_linestyle() == "None")
    assert markers.get_xydata() == pytest.approx(np.array([[time, first + slope * time] for time in TIMES]))
    assert 50 < len(axes.collections[0].get_segments()) <= 120

    fit.save(tmp_path / "fit.json")
    (without_rows,) = lm.load(tmp_path / "fit.json").plot("trajectories").axes
    assert len(without_rows.lines) == len(axes.lines) and not without_rows.collections


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"times": "0,1,2"}, "3 times for 5 items"),
        ({"times": "0,1,two,3,4"}, "must be numbers"),
        ({"times": [0, 1, 2, 3, np.inf]}, "must be numbers"),
        ({"times": [1, 1, 1, 1, 1]}, "times|not identified"),
        ({"degree": 4}, "degree must be"),
        ({"random": "slope"}, "random must be one of"),
        ({"items": None}, "needs --items"),
        ({"items": "w0,w1", "degree": 2}, "times|items|not identified"),
        ({"structure": "q ~ x"}, "'q'"),
    ],
)
def test_a_curve_that_cannot_be_is_refused(waves, options, message):
    with pytest.raises(lm.ModelError, match=message):
        lm.growth(waves, 1, **{"items": "w0:w6"} | options)
