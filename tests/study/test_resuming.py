"""A design with functions resumes only while all that they reach is the same."""

import json
import os
import subprocess
import sys
import threading

import pytest

import latentmix as lm
from latentmix.study.fingerprint import fingerprint

HEAD = """
import collections, dataclasses, enum, functools, logging, types, typing
import numpy as np, pandas as pd, polars as pl, pydantic
from scipy import stats
import latentmix as lm
"""
CASES = {
    "dataclass": "@dataclasses.dataclass\nclass C:\n x: int\nc = C(VALUE)\ndef f(): return c.x",
    "closure": "def make(c): return lambda: c.x\nf = make(dataclasses.make_dataclass('C', ['x'])(VALUE))",
    "dataclass default": "@dataclasses.dataclass(frozen=True, slots=True)\nclass C:\n x: int = VALUE\nf = lambda: C()",
    "class attribute": "class C:\n x = VALUE\ndef f(): return C.x",
    "inherited method": "class A:\n def x(self): return VALUE\nclass B(A): pass\nb = B()\ndef f(): return b.x()",
    "property": "class C:\n @property\n def x(self): return VALUE\ndef f(): return C().x",
    "cached property": "class C:\n @functools.cached_property\n def x(self): return VALUE\ndef f(): return C().x",
    "callable object": "class C:\n def __call__(self): return self.x\nf = C()\nf.x = VALUE",
    "bound method": "class C:\n def run(self): return VALUE\nf = C().run",
    "enum": "class E(enum.Enum):\n A = VALUE\ndef f(): return E.A.value",
    "named tuple": "class C(typing.NamedTuple):\n x: int\nc = C(VALUE)\ndef f(): return c.x",
    "pydantic": "class C(pydantic.BaseModel):\n x: int\nc = C(x=VALUE)\ndef f(): return c.x",
    "pydantic default": "class C(pydantic.BaseModel):\n x: int = VALUE\ndef f(): return C().x",
    "namespace": "c = types.SimpleNamespace(x=VALUE)\nlog = logging.getLogger('a')\ndef f(): return c.x, log",
    "polars": "d = pl.DataFrame({'a': ['x'] * 2000, 'b': [0] * 999 + [VALUE] + [0] * 1000})\ndef f(): return d",
    "pandas": "d = pd.DataFrame({'a': ['x', 'y'], 'b': [0, VALUE]})\ndef f(): return d",
    "array": "a = np.zeros(5000)\na[2500] = VALUE\ndef f(): return a",
    "slice": "def f(x): return x[:VALUE]",
    "keyword": "def f(g): return g(aVALUE=0)",
    "sets": "s = {'a', 'b', 'c', 'VALUE', frozenset('xyz')}\ndef f(x): return x in s or x in {'p', 'q', 'r'}",
    "order": "d = dict([('a', 0), ('b', 0)][:: 3 - 2 * VALUE])\ndef f(): return list(d)",
    "helper": "def g(n): return g(n - 1) if n else VALUE\ndef f(): return [g(n) for n in range(3)]",
    "cached helper": "@functools.cache\ndef g(): return VALUE\ndef f(): return g()",
    "vectorized helper": "g = np.vectorize(lambda x: x + VALUE)\ndef f(): return g(1)",
    "decorated": "import contextlib\n@contextlib.contextmanager\ndef f(): yield VALUE",
    "function attribute": "def f(): return f.x\nf.x = VALUE",
    "distribution": "d = stats.t(VALUE)\ndef f(random): return d.rvs(random_state=random)",
    "fit": "f = lm.lca(lm.datasets.values(), VALUE, starts=1)[VALUE].draw",
    "module attribute": "import config\ndef f(): return config.X",
    "module's function": "from config import g\ndef f(): return g()",
    "import within": "def f():\n from config import X\n return X",
}
CHILD = """
import json, pathlib, runpy, sys
from latentmix.study.fingerprint import fingerprint
sys.path.insert(0, ".")
print(json.dumps({path.stem: fingerprint(runpy.run_path(path)["f"]) for path in pathlib.Path().glob("case *.py")}))
"""


@pytest.fixture(scope="module")
def fingerprints(tmp_path_factory):
    """Each case's fingerprint: as it is; in another process, folder and line; and with a changed value."""

    def in_a_process(value, seed, comment=""):
        folder = tmp_path_factory.mktemp("code")
        (folder / "config.py").write_text(f"{comment}X = {value}\ndef g(): return X")
        for name, code in CASES.items():
            (folder / f"case {name}.py").write_text(HEAD + comment + code.replace("VALUE", str(value)))
        environment = os.environ | {"PYTHONHASHSEED": str(seed)}
        return json.loads(subprocess.check_output([sys.executable, "-c", CHILD], cwd=folder, env=environment))

    return in_a_process(1, seed=1), in_a_process(1, seed=2, comment="# A remark.\n\n"), in_a_process(2, seed=1)


@pytest.mark.parametrize("case", CASES)
def test_a_fingerprint_follows_the_value_and_nothing_else(fingerprints, case):
    first, moved, changed = (own[f"case {case}"] for own in fingerprints)
    assert "unhashed" not in first + changed
    assert first == moved
    assert first != changed


def test_using_a_fit_does_not_change_its_fingerprint():
    fit = lm.lca(lm.datasets.values(), 2, starts=1)[2]
    before = fingerprint(fit.draw)
    assert len(fit.posterior) and len(fit.parameters)
    assert fingerprint(fit.draw) == before


LOCK = threading.Lock()


@pytest.mark.parametrize("own", [lambda _: {"x": LOCK.locked()}, lambda _: {"x": len(globals()["CASES"])}])
def test_a_function_that_cannot_be_hashed_runs_but_resumes_only_when_asked(design, tmp_path, own):
    design["analyses"] = {"own": own}
    lm.simulate(design, out=tmp_path, reps=1)
    with pytest.raises(lm.DesignError, match=r"analyses\.own: .* cannot be hashed.*assume_same_functions=True"):
        lm.simulate(design, out=tmp_path, reps=2)
    assert lm.simulate(design, out=tmp_path, reps=2, assume_same_functions=True).progress["n_done"].min() == 2


def test_a_function_that_is_known_to_differ_never_resumes(design, tmp_path):
    lm.simulate(design | {"metrics": [lambda *_: {"x": 1}]}, out=tmp_path, reps=1)
    with pytest.raises(lm.DesignError, match=r"metrics\.1 is a function whose code"):
        lm.simulate(design | {"metrics": [lambda *_: {"x": 2}]}, out=tmp_path, assume_same_functions=True)
