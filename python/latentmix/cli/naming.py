"""The options that order and name classes and label variables, as the arguments of `relabel`."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from latentmix.data import Variable
from latentmix.data.labels import code_of
from latentmix.data.ordinal import split_levels
from latentmix.errors import ModelError
from latentmix.models.fits import Fits
from latentmix.models.options import refuse_unused
from latentmix.models.relabel import Choices

_COLUMNS_FIRST = re.compile(r"(?P<columns>[^=]+?): (?P<rest>.*)", re.DOTALL)


class Naming:
    """Takes its options from the command's, and reads them at once, so that a slip costs no fit."""

    def __init__(self, options: dict[str, Any]) -> None:
        self._size: int | None = options.pop("select", None)
        labels = dict(_pair("--label", text, "q1=Feels sad") for text in options.pop("label", ()))
        self._choices = Choices(
            order=options.pop("class_order", None),
            classes=options.pop("class_names", None),
            reference=options.pop("reference_class", None),
            items=labels or None,
        )
        self._categories = [_category_labels(text) for text in options.pop("category_labels", ())]
        self._plotted: list[str] = options.pop("plotted", [])

    def applied_to(self, fits: Fits) -> Fits:
        if self._size is not None:
            if self._size < 1:
                raise ModelError(f"--select takes a number of classes, not {self._size}.")
            fits = fits.select(self._size)
        if fits.shown and not fits.shown.fit.covariates:
            reference = {"reference_class": self._choices.get("reference")}
            refuse_unused(reference, reference, "there are no covariates, and so no log odds")
        if any(value is not None for value in self._choices.values()):
            fits = fits.relabel(**self._choices)
        for columns, labels in self._categories:
            fits = fits.relabel(categories=labels if columns is None else {columns: labels})
        for text in self._plotted:
            fits = fits.relabel(plotted=_plotted(text, fits.data.schema.items))
        return fits


def reference_levels(texts: Sequence[str]) -> dict[str, str]:
    entries = [entry for text in texts for entry in split_levels(text)]
    return dict(_pair("--reference-levels", entry, "sex=Female") for entry in entries)


def _pair(option: str, text: str, example: str) -> tuple[str, str]:
    name, equals, value = (part.strip() for part in text.partition("="))
    if not (name and equals and value):
        raise ModelError(f"Cannot read {text[:60]!r}; write {option} as in '{example}'.")
    return name, value


def _category_labels(text: str) -> tuple[str | None, dict[str | float, str]]:
    """The columns, or `None` for all items, and their new labels by the old."""
    of_some = _COLUMNS_FIRST.fullmatch(text)
    entries = split_levels(of_some["rest"] if of_some else text) or [""]
    labels = (_pair("--category-labels", entry, "q1:q3: 0=No,1=Yes") for entry in entries)
    return of_some["columns"] if of_some else None, dict(labels)


def _plotted(text: str, items: Sequence[Variable]) -> str | dict[str, str]:
    """A category's own label wins over the syntax, since it may hold a colon."""
    of_some = _COLUMNS_FIRST.fullmatch(text)
    if of_some is None or any(code_of(item, text) is not None for item in items):
        return text
    return {of_some["columns"]: of_some["rest"]}
