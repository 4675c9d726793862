"""How covariates predict class, in one step or in three: odds ratios, and class probabilities over a covariate.

A *regression* is plain data, which a saved fit keeps: its `group` (from 0, or `None` for all rows), the crate's `model`
with the coefficients and their covariances, the `means` of all covariates' terms, and the `values` over which each
numeric covariate is shown.
"""

from __future__ import annotations

import math
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, product
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from latentmix import _core
from latentmix.data import Schema, Variable
from latentmix.data.dataset import Floats
from latentmix.errors import ModelError
from latentmix.models.bridge import Plain, in_sentences
from latentmix.models.covariate_values import Value, code_of, shown_values, values_of
from latentmix.models.table import LOG_ODDS, Row, frame

if TYPE_CHECKING:
    import polars as pl

_LARGEST_LOG = math.log(sys.float_info.max)


def described(
    model: Plain, group: int | None, schema: Schema, terms: Floats, weights: Floats | None, rows: NDArray[np.bool_]
) -> Plain:
    """The crate's regression, with what class probabilities need to know of the `terms` in its `rows`."""
    own, own_weights = terms[rows], None if weights is None else weights[rows]
    columns = dict(zip(schema.covariate_of_each_term, own.T, strict=True))
    numeric = [covariate.name for covariate in schema.covariates if covariate.categories is None]
    return {
        "group": group,
        "model": model,
        "means": np.average(own, axis=0, weights=own_weights).tolist(),
        "values": {name: shown_values(columns[name]) for name in numeric},
    }


def rearranged(regression: Plain, order: Sequence[int], to_new: Floats) -> Plain:
    """With class `order[k]` in place k, and in the terms that `to_new` makes of a row's (1, old terms)."""
    used = [0, *(1 + column for column in regression["model"]["covariates"])]
    recoding = np.linalg.inv(to_new[np.ix_(used, used)]).round().T.astype(np.float64)
    with in_sentences():
        changed: Plain = {"model": _core.rearranged_regression(regression["model"], list(order), recoding)}
    if "means" in regression:
        changed["means"] = (to_new @ [1.0, *regression["means"]])[1:].tolist()
    return regression | changed


def measures(effect: Plain) -> Row:
    """One of the crate's effects as the measures of a row."""
    estimate = effect["estimate"] or dict.fromkeys(("se", "lower", "upper"))
    return {"value": effect["value"], **estimate, "p": effect["p"], "note": effect["note"]}


def ratio(row: Row) -> float | None:
    """A row's value over its error."""
    return None if row["se"] is None else float(row["value"] / row["se"])


def _exponential(log_odds: float | None) -> float | None:
    return None if log_odds is None or log_odds > _LARGEST_LOG else math.exp(log_odds)


def as_odds_ratio(found: Row) -> Row:
    """From the measures of some log odds. The interval is the odds ratio's."""
    return {
        "log_odds": found["value"],
        "se": found["se"],
        "z": ratio(found),
        "p": found["p"],
        "odds_ratio": _exponential(found["value"]),
        "lower": _exponential(found["lower"]),
        "upper": _exponential(found["upper"]),
        "note": found["note"],
    }


@dataclass(frozen=True)
class Classes:
    """What a result's rows call the classes."""

    names: tuple[str, ...]
    are_named: bool
    """Whether the names are the user's."""
    reference: int

    def columns(self, key: str, place: int) -> Row:
        """The class's number under this key, and its name if the user gave it one."""
        return {key: place + 1} | ({f"{key}_name": self.names[place]} if self.are_named else {})

    @property
    def pairs(self) -> list[tuple[int, int]]:
        """Every class with each before it."""
        return [(later, earlier) for earlier, later in combinations(range(len(self.names)), 2)]

    @property
    def against_reference(self) -> list[tuple[int, int]]:
        return [(place, self.reference) for place in range(len(self.names)) if place != self.reference]


@dataclass(frozen=True)
class Effects:
    """The regressions of class on covariates: one for all rows, or one for each group."""

    regressions: Sequence[Plain]
    schema: Schema
    """Its `covariates` and its `group` name the regressions' terms and groups."""
    classes: Classes
    saved: Sequence[Row] = ()
    """For a fit that was saved without covariances, its coefficients against the first class, with their errors."""

    @property
    def covariates(self) -> list[Variable]:
        """Those that predict class."""
        owners = self.schema.covariate_of_each_term
        names = {owners[column] for column in self.regressions[0]["model"]["covariates"]}
        return [covariate for covariate in self.schema.covariates if covariate.name in names]

    @property
    def odds_ratio_rows(self) -> list[Row]:
        return self._odds_ratios(self.classes.against_reference)

    @property
    def contrast_rows(self) -> list[Row]:
        return self._odds_ratios(self.classes.pairs)

    @property
    def odds_ratios(self) -> pl.DataFrame:
        return frame(self.odds_ratio_rows)

    @property
    def contrasts(self) -> pl.DataFrame:
        return frame(self.contrast_rows)

    def _group_column(self, regression: Plain) -> Row:
        return {} if regression["group"] is None else {"group": self.schema.group_labels[regression["group"]]}

    def _odds_ratios(self, pairs: Sequence[tuple[int, int]]) -> list[Row]:
        rows = []
        for regression in self.regressions:
            terms = [self.schema.covariate_terms[column] for column in regression["model"]["covariates"]]
            wanted = [(*pair, term) for pair, term in product(pairs, range(1, 1 + len(terms)))]
            for (place, against, term), effect in zip(wanted, _core.log_odds(regression["model"], wanted), strict=True):
                labels = self.classes.columns("class", place) | self.classes.columns("against", against)
                labels |= self._group_column(regression) | {"with": terms[term - 1]}
                rows.append(labels | as_odds_ratio(self._as_saved(labels) or measures(effect)))
        return rows

    def _as_saved(self, labels: Row) -> Row | None:
        for row in self.saved if labels["against"] == 1 else ():
            if all(row.get(key) == labels.get(key) for key in ("class", "group", "with")):
                return row | {"p": math.erfc(abs(row["value"] / row["se"]) / math.sqrt(2))}
        return None

    def against_reference(self, rows: Iterable[Row], columns: Plain) -> list[Row]:
        """A parameter table with its log odds against the reference class. `columns` is the crate's form of it."""
        rows = list(rows)
        keys = zip(*(columns[name].tolist() for name in ("group", "class", "other")), strict=True)
        positions = {key: position for position, key in enumerate(keys) if columns["block"][position] in LOG_ODDS}
        values = {key: float(columns["value"][position]) for key, position in positions.items()}
        for regression in self.regressions:
            group, others = regression["group"] or 0, [-1, *regression["model"]["covariates"]]
            # The table has a place for every class but the first, and those go to every class but the reference.
            for slot, (place, reference) in enumerate(self.classes.against_reference, 1):
                wanted = [(place, reference, term) for term in range(len(others))]
                for other, effect in zip(others, _core.log_odds(regression["model"], wanted), strict=True):
                    value = values.get((group, place, other), 0.0) - values.get((group, reference, other), 0.0)
                    changes = self.classes.columns("class", place) | measures(effect) | {"value": value}
                    rows[positions[group, slot, other]] = rows[positions[group, slot, other]] | changes
        return rows

    def covariate(self, name: str | None) -> Variable:
        """The covariate of this name, which may be left out if there is only one."""
        offered = self.covariates
        for covariate in offered:
            if name == covariate.name or (name is None and len(offered) == 1):
                return covariate
        problem = "Name a covariate" if name is None else f"{name!r} does not predict class here"
        raise ModelError(f"{problem}; choose from {', '.join(covariate.name for covariate in offered)}.")

    def probability_rows(
        self, name: str | None, at: Iterable[Value] | Value | None = None, held: Mapping[str, Value] | None = None
    ) -> list[Row]:
        """Each class's probability `at` some values of a covariate. The others are `held`, or else at their means."""
        covariate, rows = self.covariate(name), []
        for regression in self.regressions:
            if "means" not in regression:
                raise ModelError("This fit was saved without its covariates' means; fit the model again.")
            values = values_of(covariate, at, regression["values"].get(covariate.name, []))
            points = self._points(regression, covariate, values, held or {})
            with in_sentences():
                found = _core.class_probabilities(regression["model"], points)
            for place, (step, value) in product(range(len(self.classes.names)), enumerate(values)):
                labels = self.classes.columns("class", place) | self._group_column(regression)
                own = measures(found[step][place])
                rows.append(
                    labels
                    | {"with": covariate.name, "at": value, "probability": own["value"]}
                    | {key: own[key] for key in ("se", "lower", "upper", "note")}
                )
        return rows

    def _points(
        self, regression: Plain, varied: Variable, values: Sequence[Value], held: Mapping[str, Value]
    ) -> Floats:
        """(values, the regression's covariates)."""
        if not isinstance(held, Mapping):
            raise ModelError("Give held as a mapping from covariates to their values.")
        if varied.name in held:
            raise ModelError(f"{varied.name!r} cannot be both varied and held.")
        points, owners = np.tile(regression["means"], (len(values), 1)), np.array(self.schema.covariate_of_each_term)
        settings = [(self.covariate(name), [value]) for name, value in held.items()]
        for covariate, own in [*settings, (varied, values)]:
            codes = np.array([code_of(covariate, value) for value in own])
            points[:, owners == covariate.name] = np.column_stack(covariate.term_columns(codes))
        return points[:, regression["model"]["covariates"]]
