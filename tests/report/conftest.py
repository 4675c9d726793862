"""Small results that several tests look at, and ways to read what is written of them."""

import numpy as np
import polars as pl
import pytest

import latentmix as lm

QUICK = {"starts": 4, "threads": 1}


@pytest.fixture(scope="session")
def carcinoma():
    return lm.lca(lm.datasets.carcinoma(), "1-4", **QUICK)


@pytest.fixture(scope="session")
def mixture():
    return lm.fmm(lm.datasets.holzinger(), "visual =~ x1 + x2 + x3; textual =~ x4 + x5 + x6", 2, **QUICK)[2]


@pytest.fixture(scope="session")
def answers():
    def answers(names, classes=2, categories=2, rows=300):
        random = np.random.default_rng(0)
        chances = random.dirichlet(np.ones(categories), (classes, len(names))).cumsum(axis=2)
        codes = (random.random((rows, len(names), 1)) > chances[random.integers(classes, size=rows)]).sum(axis=2)
        return pl.DataFrame(dict(zip(names, codes.T, strict=True)))

    return answers


@pytest.fixture(scope="session")
def legend():
    return lambda figure: [text.get_text() for text in figure.legends[0].texts]
