"""Mistakes in a design are reported with their key before any work, and never as a traceback."""

import json
import tomllib
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

import latentmix as lm
from latentmix.cli.app import app
from latentmix.study.cell import GENERATORS, KINDS
from latentmix.study.design import PRESETS, preset_text
from latentmix.study.plan import Plan

EXAMPLES = sorted((Path(__file__).parents[2] / "examples").glob("*.toml"))
FMM = {"model": "fmm", "n": 50, "classes": 2, "factors": 2, "distance": 2}
quick = settings(
    derandomize=True, database=None, deadline=None, max_examples=300, suppress_health_check=list(HealthCheck)
)


def put(design, key, value):
    *path, last = key.split(".")
    for part in path:
        design = design[part]
    design[last] = value


@pytest.mark.parametrize(
    ("key", "value", "said"),
    [
        ("rep", 5, "rep: there is no such key. Did you mean 'reps'?"),
        ("reps", 10**9, "reps: "),
        ("factors.gap", [0.5, 1.5], "generator.gap: .* the cell n=60, gap=1.5"),
        ("factors.gap", [0.5, 0.5], "factors.gap: .* none twice"),
        ("factors.items", [5, 10], r'factors.items: nothing uses it. Write "\$items"'),
        ("factors.value", [1], "factors.value: a factor's name"),
        ("factors.n", list(range(60_000)), "120,000 cells, and the limit is 100,000"),
        ("generator.items", "$item", r"generator.items: \$item is not a factor"),
        ("generator.model", "lcaa", "generator.model: .* Did you mean 'lca'?"),
        ("generator.missing", {"rate": 2}, "generator.missing.rate: "),
        ("generator.shares", "1/1/1/1", "generator: a ladder of 4 classes with gap 0.5 does not fit"),
        ("generator.classes", 3, "generator: classes, shares"),
        ("analyses.lca.clases", 2, "analyses.lca.clases: .* Did you mean 'classes'?"),
        ("analyses.lca.criteria", ["elbo_bic"], "analyses.lca: .* no criterion elbo_bic"),
        ("analyses.lca.criteria", ["bic", "BIC"], "analyses.lca: .* twice"),
        ("analyses.lca.three_step", True, "analyses.lca: three_step needs"),
        ("analyses.lca.model", "fmm", "analyses.lca: .* needs continuous items"),
        (
            "analyses.lca",
            {"model": "gom", "method": "variational", "classes": "1-2", "criteria": ["blrt"]},
            "no criterion blrt",
        ),
        ("analyses.lca", {"model": "lca", "classes": "1,3", "criteria": ["blrt"]}, "no gaps"),
        ("analyses.lca.sweeps", 100, "analyses.lca.sweeps: it has no effect .* method gibbs"),
        ("analyses.lca.vary", ["loadings"], "analyses.lca.vary: it has no effect"),
        ("analyses.lca.variances", "varying", "analyses.lca.variances: it has no effect"),
        ("analyses.lca.se", "bootstrap", "analyses.lca.se: it has no effect"),
        ("analyses.lca.draws", 99, "analyses.lca.draws: it has no effect"),
        ("analyses.lca", {"model": "lca", "criteria": ["aic"]}, "analyses.lca.criteria: .* a range of sizes"),
        ("analyses.lca", {"model": "gom", "method": "variational", "coverage": True}, "coverage: it has no effect"),
        ("generator.alpha0", 0.5, "generator.alpha0: it has no effect"),
        ("generator.missing", {"rate": 0.1, "mechanizm": "mar"}, "generator.missing.mechanizm: there is no such key"),
        ("factors.size", {"only": {"itmes": 5}}, "factors.size.only.itmes: nothing uses it"),
    ],
)
def test_a_mistake_is_named_before_the_folder_is_made(design, tmp_path, key, value, said):
    put(design, key, value)
    with pytest.raises(lm.DesignError, match=said):
        lm.simulate(design, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("generator", "analysis", "said"),
    [
        ({"correlation": [[1, 0.5], [0.2, 1]]}, {}, "symmetric"),
        ({"loadings": [0.8, 0.7]}, {}, "loadings must be one number or fit"),
        ({"loadings": 1.2}, {}, "residual_variances must be positive"),
        ({"items_per_factor": 1}, {}, "not identified"),
        ({"n": 10**7, "items_per_factor": 100}, {}, "at most 500,000,000 answers"),
        ({"classes": 100, "factors": 30, "items_per_factor": 60}, {}, "at most 2,000 items"),
        ({}, {"model": "efa", "criteria": ["vlmr"]}, "no criterion vlmr"),
        ({}, {"model": "explore", "factors": 9}, "at most 6 factors"),
    ],
)
def test_impossible_factor_designs_are_refused(generator, analysis, said):
    with pytest.raises(lm.DesignError, match=said):
        lm.simulate({"generator": FMM | generator, "analyses": {"a": {"model": "fmm"} | analysis}})


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"where": "size=60"}, "no factor 'size'"),
        ({"where": "n=61"}, "no level '61'. Choose from: 60, 90"),
        ({"analyses": "gom"}, "no analysis 'gom'"),
        ({"shard": "0/3"}, "i from 1 to n"),
        ({"shard": ""}, "i from 1 to n"),
        ({"scheduler": "tls://127.0.0.1:1", "threads": 2}, "threads has no effect with a scheduler"),
        ({"scheduler": 8786}, "an address or a Dask client"),
    ],
)
def test_bad_options_are_refused(design, options, said):
    with pytest.raises(lm.DesignError, match=said):
        lm.simulate(design, **options)


def test_a_misspelt_key_is_refused_in_an_analysis_that_does_not_run(design):
    design["analyses"]["spare"] = {"model": "lca", "strats": 3}
    with pytest.raises(lm.DesignError, match=r"analyses\.spare\.strats: .* Did you mean 'starts'"):
        lm.simulate(design, analyses="lca")


def test_a_key_is_kept_if_some_cell_or_some_analysis_uses_it(design):
    design["factors"] |= {"kind": ["lca", "gom"], "search": {"short": {"starts": 1}, "long": {"starts": 3}}}
    design["generator"] |= {"model": "$kind", "alpha0": 0.5}
    design["analyses"]["spare"] = {"model": "$kind", "plain_starts": True, "starts": "$search.starts"}
    assert lm.simulate(lm.Design.of(design, analyses="lca"), reps=1).missing == 0


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16-le", "utf-16-be"])
def test_a_design_saved_on_windows_is_the_same_design(design_file, encoding):
    text = 'description = """α₀ für\n年齢"""' + design_file.read_text()
    design_file.write_text(text, "utf-8")
    plain = lm.Design.of(design_file)
    mark = "\ufeff" if "16" in encoding else ""
    design_file.write_text(mark + text, encoding, newline="\r\n")
    assert lm.Design.of(design_file) == plain
    assert plain.description == "α₀ für\n年齢"


@pytest.mark.parametrize(
    "arguments", [["simulate", "--dry-run", "--scheduler", "tls://127.0.0.1:1"], ["generate", "--overwrite"]]
)
def test_a_command_refuses_an_option_that_it_would_not_use(design_file, arguments):
    error = CliRunner().invoke(app, [*arguments, str(design_file)]).exception
    assert isinstance(error, lm.DesignError) and arguments[1] in str(error)


def test_a_dry_run_counts_only_what_its_folder_lacks(design_file, tmp_path):
    lm.simulate(design_file, out=tmp_path / "out", reps=44)
    options = ["--dry-run", "--json", "--out", str(tmp_path / "out")]
    assert json.loads(CliRunner().invoke(app, ["simulate", str(design_file), *options]).stdout)["replications"] == 4


def test_classes_true_without_quotes_is_the_true_number(means):
    assert "accuracy" in means(FMM, {"model": "fmm", "classes": True})


@pytest.mark.parametrize(
    ("source", "cells"), [("gom-vs-lca", 504), ("fmm-procedures", 49), *((e, 0) for e in EXAMPLES)]
)
def test_presets_and_examples_are_valid_with_all_their_analyses(source, cells):
    names = tomllib.loads(preset_text(source) if source in PRESETS else source.read_text("utf-8"))["analyses"]
    assert len(Plan.of(lm.Design.of(source, analyses=names), None).cells) == cells or source in EXAMPLES


def test_a_printed_preset_is_the_preset(tmp_path):
    (path := tmp_path / "mine.toml").write_text(CliRunner().invoke(app, ["design", "gom-vs-lca"]).stdout, "utf-8")
    assert lm.Design.of(path) == lm.Design.of("gom-vs-lca")


def test_a_dry_run_gives_the_size_and_writes_nothing(design_file, tmp_path):
    options = ["--dry-run", "--json", "--where", "n=60", "--out", str(tmp_path / "out")]
    size = json.loads(CliRunner().invoke(app, ["simulate", str(design_file), *options]).stdout)
    assert (size["cells"], size["replications"], size["errors"], size["at_least"]) == (2, 90, [], False)
    assert size["seconds"] > 0
    assert not (tmp_path / "out").exists()


WORDS = ["lca", "gom", "fmm", "efa", "explore", "true", "1-3", "$n", "$", "mar", "bic", "1/0", "f =~ y1", "", "a\n"]
LEAVES = st.sampled_from([*WORDS, True, -1, 0, 1, 2, 3, 10**30, 0.5, 1e-320, 1e308, float("nan"), float("inf")])
VALUES = st.recursive(
    LEAVES | st.dates(),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["rate", "item", "a"]), inner, max_size=2)
    ),
    max_leaves=6,
)
KEYS = [f"generator.{name}" for kind in GENERATORS.values() for name in kind.model_fields]
KEYS += [f"analyses.a.{name}" for name in KINDS["lca"].model_fields | KINDS["explore"].model_fields]
KEYS += ["factors.n", *lm.Design.model_fields]
BASES = [
    (FMM, "fmm"),
    (FMM, "explore"),
    ({"model": "gom", "n": 50, "items": 3, "gap": 0.3, "classes": 2}, "gom"),
    ({"model": "lca", "n": 50, "probabilities": [[0.2, 0.3], [0.7, 0.8]]}, "lca"),
]


@quick
@given(st.sampled_from(BASES), st.sampled_from(KEYS), VALUES)
def test_any_value_at_any_key_is_accepted_or_a_design_error(base, key, value):
    design = {"factors": {}, "generator": dict(base[0]), "analyses": {"a": {"model": base[1]}}}
    put(design, key, value)
    with suppress(lm.DesignError):
        Plan.of(lm.Design.of(design), None)
        lm.generate(design)


@quick
@given(
    st.integers(0, 200), st.integers(0, 6), st.binary(max_size=3) | st.text('[]{}"=.,$\n0-', max_size=3).map(str.encode)
)
def test_any_damage_to_a_file_is_accepted_or_a_design_error(design_file, at, length, inserted):
    text, path = design_file.read_bytes(), design_file.with_name("damaged.toml")
    path.write_bytes(text[:at] + inserted + text[at + length :])
    with suppress(lm.DesignError):
        Plan.of(lm.Design.of(path), None)
