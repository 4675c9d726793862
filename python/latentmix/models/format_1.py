"""Migrates a fit saved in format 1, which held matrices, to format 2, which holds the parameter table.

The matrices do not say which of their entries were fixed or equal; that is inferred from the saved spec.
In format 1 a CFA's known groups were its classes, and messages numbered items and factors.
"""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

import numpy as np

from latentmix.data.dataset import Floats
from latentmix.models.bridge import Plain
from latentmix.models.request import FACTOR_BLOCKS, LEVELS


def migrated(document: Plain) -> Plain:
    """The document in format 2. A damaged one raises a `ValueError`, `LookupError` or `TypeError`."""
    record = dict(document["fit"])
    ((family, matrices),) = record.pop("parameters").items()
    table = _Table(document, matrices)
    if family == "gom":
        table.add_grades()
    else:
        table.add_membership()
    if family == "fmm":
        table.add_factor_model()
    else:
        table.add_categorical_items()
        table.add_continuous_items()

    record["flags"] = [flag | {"message": _named(flag["message"], document)} for flag in record["flags"]]
    if record.get("set_aside"):
        record["set_aside"] = _named(record["set_aside"], document)
    structures = [{"factors": factors} for factors in document["structures"]]
    return document | {
        "parameters": table.to_plain(),
        "fit": record,
        "structures": structures,
        "asked": _asked(document),
    }


def _asked(document: Plain) -> Plain:
    spec = document["spec"].get("fmm")
    if spec is None:
        return {}
    vary = [block for block in FACTOR_BLOCKS if spec["vary"][block.replace("-", "_")]]
    asked = {"zero_intercepts": bool(spec["zero_intercepts"])}
    if document["schema"]["group"]:
        return asked | {"invariance": LEVELS[len(FACTOR_BLOCKS) - max(len(vary), 1)]}
    return asked | {"vary": vary}


def _named(message: str, document: Plain) -> str:
    """The message with names where it says "item 3" or "factor 2"."""
    schema = document["schema"]
    names = {
        "item": [item["name"] for item in schema["categorical"] + schema["continuous"]],
        "factor": next(iter(document["factor_names"]), []),
    }

    def name(match: re.Match[str]) -> str:
        known, index = names[match[1]], int(match[2]) - 1
        return f"{match[1]} '{known[index]}'" if 0 <= index < len(known) else match[0]

    return re.sub(r"\b(item|factor) (\d+)\b", name, message)


def _array(values: Any, *shape: int) -> Floats:
    array = np.array(values, float)
    if array.shape != shape or not np.isfinite(array).all():
        raise ValueError(f"a matrix is not of {shape} finite numbers")
    return array


def _covariances(spread: Plain, classes: int, size: int) -> Floats:
    """(classes, size, size), from either form of a Gaussian's spread."""
    ((form, values),) = spread.items()
    if form == "variances":
        return _array(values, classes, size)[:, :, None] * np.eye(size)
    matrices = _array(spread["covariances"], classes, size, size)
    if not np.allclose(matrices, matrices.transpose(0, 2, 1)):
        raise ValueError("a covariance matrix is not symmetric")
    return matrices


def _pairs(size: int) -> Iterator[tuple[int, int]]:
    return ((later, earlier) for later in range(size) for earlier in range(later))


@dataclass
class _Table:
    """The rows of one fit, as they are collected. A component is a class, or a known group."""

    document: Plain
    matrices: Plain
    rows: list[Plain] = field(default_factory=list)
    ids: dict[Hashable, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        schema, matrices = self.document["schema"], self.matrices
        ((_, self.spec),) = self.document["spec"].items()
        self.has_groups = schema["group"] is not None
        self.categories = [len(item["categories"]) for item in schema["categorical"]]
        self.continuous = len(schema["continuous"])
        self.covariates = sum(len(own["categories"]) - 1 if own["categories"] else 1 for own in schema["covariates"])
        self.factors = list(dict.fromkeys(name for names in self.document["factor_names"] for name in names))
        sizes = matrices["alpha"] if "alpha" in matrices else matrices["membership"]["proportions"]
        self.components = len(sizes)
        self.sizes = _array(sizes, self.components)

    def add(
        self,
        block: str,
        component: int,
        value: float,
        *,
        item: int | None = None,
        factor: int | None = None,
        other: int | None = None,
        varies: bool = True,
        is_fixed: bool = False,
    ) -> None:
        """One row. Unless it `varies`, all components share its parameter."""
        parameter = (block, component if varies else None, item, factor, other)
        free = None if is_fixed else self.ids.setdefault(parameter, len(self.ids))
        group, in_class = (component, 0) if self.has_groups else (0, component)
        key = {"block": block, "group": group, "class": in_class, "item": item, "factor": factor, "other": other}
        self.rows.append(key | {"free": free, "value": float(value)})

    def add_grades(self) -> None:
        for profile, alpha in enumerate(self.sizes):
            self.add("alpha", profile, alpha, is_fixed=self.components == 1)

    def add_membership(self) -> None:
        if self.has_groups or self.components == 1:
            for component in range(self.components):
                self.add("class_proportions", component, 1.0, is_fixed=True)
        elif self.covariates:
            logits = _array(self.matrices["membership"]["logits"], self.components, 1 + self.covariates)
            for component in range(1, self.components):
                intercept, *slopes = logits[component] - logits[0]
                self.add("class_intercepts", component, intercept)
                for covariate, slope in enumerate(slopes):
                    self.add("class_coefficients", component, slope, other=covariate)
        else:
            for component, share in enumerate(self.sizes):
                self.add("class_proportions", component, share)

    def add_categorical_items(self) -> None:
        saved = self.matrices["items"]["categorical"]
        if saved["categories"] != self.categories:
            raise ValueError("the categories are not those of the schema")
        probabilities = _array(saved["probabilities"], self.components, sum(self.categories))
        firsts = list(accumulate(self.categories, initial=0))
        for component in range(self.components):
            for item, count in enumerate(self.categories):
                for category in range(count):
                    value = probabilities[component, firsts[item] + category]
                    self.add("item_probabilities", component, value, item=item, other=category)

    def add_continuous_items(self) -> None:
        saved, first = self.matrices["items"]["continuous"], len(self.categories)
        means = _array(saved["means"], self.components, self.continuous)
        covariances = _covariances(saved["spread"], self.components, self.continuous)
        asked = self.spec.get("covariance", self.spec)
        for component in range(self.components):
            for item in range(self.continuous):
                variance, varies = covariances[component, item, item], asked["variances"] == "varying"
                self.add("means", component, means[component, item], item=first + item)
                self.add("variances", component, variance, item=first + item, varies=varies)
            if "covariances" not in saved["spread"]:
                continue
            for item, other in _pairs(self.continuous):
                value, varies = covariances[component, item, other], asked["covariances"] == "varying"
                self.add("covariances", component, value, item=first + item, other=first + other, varies=varies)

    def varies(self, block: str) -> bool:
        """Whether a block of a factor model differs between components."""
        return bool(self.spec.get("vary", {}).get(block))

    def add_factor_model(self) -> None:
        shape = (self.components, self.continuous)
        intercepts = _array(self.matrices["intercepts"], *shape)
        residuals = _array(self.matrices["residual_variances"], *shape)
        are_zero = bool(self.spec.get("zero_intercepts"))
        for component in range(self.components):
            for item in range(self.continuous):
                intercept, residual = intercepts[component, item], residuals[component, item]
                varies = self.varies("intercepts")
                self.add("intercepts", component, intercept, item=item, varies=varies, is_fixed=are_zero)
                self.add("residual_variances", component, residual, item=item, varies=self.varies("residuals"))
            self.add_loadings(component)
            self.add_factors(component)

    def places_of_factors(self, component: int) -> list[int]:
        """Where a component's own factors stand among those of the whole model."""
        names = self.document["factor_names"]
        return [self.factors.index(name) for name in names[min(component, len(names) - 1)]]

    @property
    def width(self) -> int:
        """The matrices have room for the most factors that any component has."""
        return max(map(len, self.document["factor_names"]))

    def add_loadings(self, component: int) -> None:
        loadings = _array(self.matrices["loadings"], self.components, self.continuous, self.width)[component]
        structures = self.spec.get("structures")
        for column, factor in enumerate(self.places_of_factors(component)):
            marker = structures[min(component, len(structures) - 1)][column][0] if structures else None
            for item in np.flatnonzero(loadings[:, column]).tolist():
                value, varies = loadings[item, column], self.varies("loadings")
                is_fixed = item == marker and value == 1
                self.add("loadings", component, value, item=item, factor=factor, varies=varies, is_fixed=is_fixed)

    def add_factors(self, component: int) -> None:
        saved, places = self.matrices["factors"], self.places_of_factors(component)
        all_means = _array(saved["means"], self.components, self.width)
        covariances = _covariances(saved["spread"], self.components, self.width)[component]
        is_exploratory, varies = "rotation" in self.spec, self.varies("factor_cov")
        is_origin = self.varies("intercepts") or component == np.abs(all_means).sum(axis=1).argmin()
        for column, factor in enumerate(places):
            mean, variance = all_means[component, column], covariances[column, column]
            self.add("factor_means", component, mean, factor=factor, is_fixed=is_origin and mean == 0)
            self.add("factor_variances", component, variance, factor=factor, varies=varies, is_fixed=is_exploratory)
        for later, earlier in _pairs(len(places)):
            other, factor = sorted((places[later], places[earlier]))
            value = covariances[later, earlier]
            self.add("factor_covariances", component, value, factor=factor, other=other, varies=varies)

    def to_plain(self) -> Plain:
        groups, classes = (self.components, 1) if self.has_groups else (1, self.components)
        shares = (self.sizes / self.sizes.sum()).tolist()
        shape = {
            "groups": groups,
            "classes": classes,
            "categories": self.categories,
            "continuous": self.continuous,
            "covariates": self.covariates,
            "factors": self.factors,
            "numbered_classes": False,
        }
        # Covariates predicted only the classes, so that nothing depends on their distribution.
        population = {
            "group_proportions": shares if self.has_groups else [1.0],
            "class_proportions": [[1.0]] * groups if self.has_groups else [shares],
            "covariate_means": np.zeros((groups, self.covariates)).tolist(),
            "covariate_covariances": [np.eye(self.covariates).tolist()] * groups,
        }
        grades = self.matrices.get("method", "ml") if "alpha" in self.matrices else None
        return {"shape": shape, "rows": self.rows, "population": population, "grades": grades}
