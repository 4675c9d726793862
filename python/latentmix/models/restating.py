"""Estimates from a file or a sampler, stated for a relabelled fit. Their errors cannot be computed again."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from latentmix.models.bridge import Plain
from latentmix.models.estimates import restated_log_odds
from latentmix.models.table import LABELS, LOG_ODDS, Row, labelled

if TYPE_CHECKING:
    from latentmix.models.fit import Fit

_NO_COVARIANCES = "These log odds have no errors, since the saved fit lacks their covariances; fit the model again."


def restated(old: Fit, new: Fit, order: Sequence[int]) -> Plain:
    """The `old` fit's estimates in the terms of the `new`, whose class k was class `order[k]`."""
    measures = {
        key: {name: value for name, value in row.items() if name not in LABELS}
        for key, row in zip(_keys(old.columns, range(old.classes)), old.estimates["rows"], strict=True)
    }
    rows: list[Row] = labelled(new.columns, new.schema, new.factor_names, new.given_names)
    for key, row in zip(_keys(new.columns, order), rows, strict=True):
        if row["block"] not in LOG_ODDS or new.values is old.values:
            row |= measures[key]
        else:
            row |= {name: None for name in next(iter(measures.values())) if name != "value"}
    estimates = old.estimates | restated_log_odds(old, new, order, rows)
    if _has_errors_of_log_odds(old.estimates) and not _has_errors_of_log_odds(estimates):
        estimates["notes"] = [*estimates["notes"], _NO_COVARIANCES]
    return estimates


def _has_errors_of_log_odds(estimates: Plain) -> bool:
    return any(row["block"] in LOG_ODDS and row.get("se") is not None for row in estimates["rows"])


def _keys(columns: Plain, order: Sequence[int]) -> list[tuple[object, ...]]:
    """What each row is of, with its class as it was numbered before."""
    classes = [order[place] if place >= 0 else place for place in columns["class"].tolist()]
    places = [columns[name].tolist() for name in ("group", "item", "factor", "other", "category") if name in columns]
    return list(zip(columns["block"], classes, *places, strict=True))
