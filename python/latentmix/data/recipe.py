"""What a saved fit keeps of how its data were read, so that they can be read again. It holds none of their rows."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from latentmix.data.cells import cell_text
from latentmix.data.dataset import Dataset, Floats, Variable, hashed_bytes
from latentmix.data.options import entries
from latentmix.data.recoding import Changed, changed_variables, recoded

LAYOUT = ("names", "sheet", "decimal", "encoding")
"""The options that belong to one file."""


@dataclass(frozen=True)
class Recipe:
    layout: Mapping[str, Any] = field(default_factory=dict)
    columns: Mapping[str, str] = field(default_factory=dict)
    """The `id`, `weights`, `cluster` and `strata`, with the `weight_kind`."""
    covariates: tuple[Variable, ...] = ()
    """Those of the third step."""
    distal: tuple[Variable, ...] = ()
    ordinal_by_default: tuple[str, ...] = ()
    digest: str | None = None
    """Of all that enters the fit. A fit saved in format 1 has none."""
    third_step_digest: str | None = None

    @classmethod
    def of(cls, fitted: Dataset, auxiliary: Dataset | None) -> Recipe:
        layout = {name: value for name in LAYOUT if (value := fitted.origin.options.get(name)) is not None}
        layout = {name: entries(value) if name == "names" else cell_text(value) for name, value in layout.items()}
        columns = dict(fitted.design_columns)
        if "weights" in columns:
            columns["weight_kind"] = fitted.weight_kind
        if fitted.ids is not None:
            columns["id"] = fitted.ids.name
        covariates = () if auxiliary is None else auxiliary.schema.covariates
        digests = full_digest(fitted), third_step_digest(fitted, auxiliary)
        return cls(layout, columns, covariates, tuple(fitted.distal), fitted.ordinal_by_default, *digests)

    def changed(self, changed: Changed) -> Recipe:
        covariates, distal = changed_variables(self.covariates, changed), changed_variables(self.distal, changed)
        return replace(self, covariates=covariates, distal=distal)


def full_digest(data: Dataset) -> str:
    """A hash of the answers, design, groups and covariates, whatever their labels and reference levels."""
    found = hashlib.sha256(data.digest().encode())
    if data.groups is not None:
        found.update(hashed_bytes(data.groups[data.used]))
    found.update(_as_bytes(_covariate_columns(data), data.used))
    return found.hexdigest()


def third_step_digest(fitted: Dataset, auxiliary: Dataset | None) -> str:
    """Likewise, of the third step's covariates and outcomes."""
    covariates = {} if auxiliary is None else _covariate_columns(auxiliary)
    return hashlib.sha256(_as_bytes(covariates | fitted.distal, fitted.used)).hexdigest()


def _covariate_columns(data: Dataset) -> dict[Variable, Floats]:
    return {covariate: data.covariate_values(covariate) for covariate in data.schema.covariates}


def _as_bytes(columns: Mapping[Variable, Floats], rows: NDArray[np.bool_]) -> bytes:
    """The columns' values, with categories by their spelling in the data and not by their order."""
    parts = []
    for variable, values in columns.items():
        labels = sorted(variable.as_read.categories or ())
        alphabetical = replace(variable.as_read, categories=tuple(labels))
        parts += [repr(labels).encode(), hashed_bytes(recoded(values[rows], variable, alphabetical))]
    return b"".join(parts)
