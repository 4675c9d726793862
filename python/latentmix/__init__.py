"""Latent class, grade-of-membership and factor mixture models, and Monte Carlo studies of them.

>>> import latentmix as lm
>>> lm.lca(lm.datasets.carcinoma(), classes=range(1, 5)).best("bic").classes
3
"""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any, cast

import latentmix.forking  # noqa: F401 (it must see every fork)
from latentmix.display import Displayable, Presenter
from latentmix.errors import DataError, DesignError, EstimationError, LatentmixError, ModelError, StorageError

if TYPE_CHECKING:
    from latentmix import datasets, report
    from latentmix.models import VERSION as __version__
    from latentmix.models.efa import efa
    from latentmix.models.factor import cfa, fmm
    from latentmix.models.fit import Fit, load
    from latentmix.models.fits import Fits
    from latentmix.models.gom import gom
    from latentmix.models.growth import growth
    from latentmix.models.lca import lca, lpa
    from latentmix.models.nested import NestedTest, nested_test
    from latentmix.models.relations import Relation, Relations
    from latentmix.models.structure import Structure
    from latentmix.procedures.compare import compare
    from latentmix.procedures.exploration import Exploration
    from latentmix.procedures.explore import explore
    from latentmix.procedures.invariance import invariance
    from latentmix.procedures.variants import variants
    from latentmix.study.design import Design
    from latentmix.study.replication import Replication
    from latentmix.study.simulate import generate, simulate
    from latentmix.study.study import Study

# Each name is imported on first use, so that the command line starts at once.
_HOMES = {
    "models.efa": ("efa",),
    "models.factor": ("cfa", "fmm"),
    "models.fit": ("Fit", "load"),
    "models.fits": ("Fits",),
    "models.gom": ("gom",),
    "models.growth": ("growth",),
    "models.lca": ("lca", "lpa"),
    "models.nested": ("NestedTest", "nested_test"),
    "models.relations": ("Relation", "Relations"),
    "models.structure": ("Structure",),
    "procedures.compare": ("compare",),
    "procedures.exploration": ("Exploration",),
    "procedures.explore": ("explore",),
    "procedures.invariance": ("invariance",),
    "procedures.variants": ("variants",),
    "study.design": ("Design",),
    "study.replication": ("Replication",),
    "study.simulate": ("generate", "simulate"),
    "study.study": ("Study",),
}

__all__ = [
    "DataError",
    "Design",
    "DesignError",
    "EstimationError",
    "Exploration",
    "Fit",
    "Fits",
    "LatentmixError",
    "ModelError",
    "NestedTest",
    "Relation",
    "Relations",
    "Replication",
    "StorageError",
    "Structure",
    "Study",
    "__version__",
    "cfa",
    "compare",
    "datasets",
    "efa",
    "explore",
    "fmm",
    "generate",
    "gom",
    "growth",
    "invariance",
    "lca",
    "load",
    "lpa",
    "nested_test",
    "report",
    "simulate",
    "variants",
]

Displayable.presenter = lambda: cast(Presenter, import_module("latentmix.report.presenter"))

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name in ("datasets", "r", "report"):
            return import_module(f"latentmix.{name}")
        if name == "__version__":
            return import_module("latentmix.models").VERSION
        for module, names in _HOMES.items():
            if name in names:
                return globals().setdefault(name, getattr(import_module(f"latentmix.{module}"), name))
        raise AttributeError(f"module 'latentmix' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
