"""Data that several test folders use."""

import numpy as np
import polars as pl
import pytest

import latentmix as lm


@pytest.fixture(scope="session")
def generate():
    """One data set from a generator's settings, with its `true_class`."""

    def draw(seed=0, **generator):
        model = "lpa" if generator["model"] in ("fmm", "ordinal") else "lca"
        return lm.generate({"generator": generator, "analyses": {"any": {"model": model}}}, seed=seed)

    return draw


@pytest.fixture(scope="session")
def answers(generate):
    """Six binary items from two clear classes."""
    return generate(model="lca", n=600, items=6, shares=[0.6, 0.4], gap=0.6).drop("true_class")


@pytest.fixture(scope="session")
def scores(generate):
    """Two factors of four items from two clear classes."""
    settings = {"factors": 2, "items_per_factor": 4, "correlation": 0.3, "shares": [0.6, 0.4], "distance": 4.0}
    return generate(model="fmm", n=600, **settings).drop("true_class")


@pytest.fixture(scope="session")
def with_gaps():
    """The frame with a share of its answers missing."""

    def blank(frame, rate):
        lost = np.random.default_rng(1).random(frame.shape) < rate
        return frame.with_columns(
            pl.when(~pl.Series(column)).then(name).alias(name)
            for name, column in zip(frame.columns, lost.T, strict=True)
        )

    return blank
