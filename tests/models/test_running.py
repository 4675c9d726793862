"""Threads, vector widths, forks, pickles and saved fits."""

import json
import multiprocessing
import os
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import patch

import pytest

import latentmix as lm

FITS = {
    "lca": lambda **options: lm.lca(lm.datasets.carcinoma(), 3, **options),
    "gom": lambda **options: lm.gom(lm.datasets.carcinoma(), 2, **options),
    "variational": lambda **options: lm.gom(lm.datasets.carcinoma(), 2, method="variational", **options),
    "gibbs": lambda **options: lm.gom(lm.datasets.carcinoma(), 2, method="gibbs", sweeps=40, **options),
    "lpa": lambda **options: lm.lpa(
        lm.datasets.holzinger(), 2, items="x1:x4", covariances="equal", covariates="school", **options
    ),
    "efa": lambda **options: lm.efa(lm.datasets.holzinger(), 2, items="x1:x6", **options),
    "cfa": lambda **options: lm.cfa(
        lm.datasets.holzinger(), "f =~ x4 + x5 + x6", group="school", invariance="strong", **options
    ),
    "fmm": lambda **options: lm.fmm(lm.datasets.holzinger(), "f =~ x4 + x5 + x6", 2, vlmr=True, **options),
}


@pytest.mark.parametrize("name", FITS)
def test_results_are_identical_on_any_number_of_threads(name):
    assert FITS[name](threads=1).to_dict() == FITS[name](threads=3).to_dict()


@pytest.mark.parametrize("name", FITS)
def test_a_fit_pickles_and_saves_whole(name, tmp_path):
    fits = FITS[name]()
    (fit,), (copy,) = fits, pickle.loads(pickle.dumps(fits))
    assert copy.to_dict() == fit.to_dict() and copy.posterior.equals(fit.posterior)
    fit.save(tmp_path / "fit.json")
    loaded = lm.load(tmp_path / "fit.json")
    source = lm.datasets.holzinger() if fit.schema.continuous else lm.datasets.carcinoma()
    assert loaded.to_dict() == fit.to_dict() and loaded.predict(source).equals(fit.posterior)
    assert loaded.sample(20, seed=3).equals(fit.sample(20, seed=3))
    with pytest.raises(lm.StorageError, match="exists already"):
        fit.save(tmp_path / "fit.json")


def test_a_fit_of_format_1_still_opens():
    fit = lm.load(Path(__file__).with_name("fit-format-1.json"))
    assert (fit.classes, fit.n, round(fit.loglik, 3)) == (2, 216, -504.468)
    assert fit.predict(lm.datasets.values())["posterior_1"].mean() == pytest.approx(0.7208, abs=1e-4)
    assert fit.parameters["se"].null_count() == 0


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda saved: [], "not a fit"),
        (lambda saved: saved | {"format_version": 99}, "newer latentmix"),
        (lambda saved: saved | {"schema": saved["schema"] | {"categorical": []}}, "damaged"),
        (lambda saved: saved | {"fit": saved["fit"] | {"parameters": {"lca": {}}}}, "damaged"),
    ],
)
def test_a_damaged_or_newer_file_is_refused(tmp_path, change, message):
    saved = json.loads(Path(__file__).with_name("fit-format-1.json").read_text())
    (tmp_path / "fit.json").write_text(json.dumps(change(saved)))
    with pytest.raises(lm.StorageError, match=message):
        lm.load(tmp_path / "fit.json")


def test_every_vector_width_gives_the_same_fits():
    script = (
        "import json, runpy, sys; from latentmix.models import instruction_set;"
        "fits = runpy.run_path(sys.argv[1])['FITS'];"
        "print(json.dumps([instruction_set(), [fit().fits[0].loglik for fit in fits.values()]]))"
    )
    expected = [fit().fits[0].loglik for fit in FITS.values()]
    for width in ("avx2", "baseline"):
        output = subprocess.check_output(
            [sys.executable, "-c", script, __file__], env=os.environ | {"LATENTMIX_SIMD": width}
        )
        used, found = json.loads(output)
        assert found == pytest.approx(expected, abs=1e-3)
    assert used == "baseline"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_fit_in_a_forked_child_finishes():
    def tables():
        fits = lm.lca(lm.datasets.path("carcinoma"), "2-3", threads=2)
        best = fits.best()
        return [frame.rows() for frame in (fits.table, best.parameters, best.posterior, best.sample(5))]

    context = multiprocessing.get_context("fork")
    expected, results = tables(), context.Queue()
    context.Process(target=lambda: results.put(tables()), daemon=True).start()
    assert results.get(timeout=30) == expected


def test_threads_compute_the_errors_of_different_fits_at_once():
    fits, meeting = lm.lca(lm.datasets.carcinoma(), "1-2"), threading.Barrier(2, timeout=30)
    with patch("latentmix._core.standard_errors", lambda *_: meeting.wait()), ThreadPoolExecutor(2) as pool:
        assert sorted(pool.map(lambda fit: fit.uncertainty, fits)) == [0, 1]


def test_a_fit_lists_only_what_is_for_its_users():
    (fit,) = FITS["cfa"]()
    assert {"parameters", "modification_indices", "save"} <= set(dir(fit)) and "record" not in dir(fit)
    assert all(hasattr(type(fit), name) for name in dir(fit))
