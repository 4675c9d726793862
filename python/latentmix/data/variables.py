"""One column as numbers or as coded categories, with its missing answers marked."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from latentmix.data import limits
from latentmix.data.cells import cell_text, is_blank, parse_number, parse_numbers, tidy
from latentmix.data.dataset import MISSING, Codes, Floats, Variable
from latentmix.data.names import listing
from latentmix.data.options import option
from latentmix.data.table import Column
from latentmix.errors import DataError

Answer = float | str
"""What makes two cells one answer: the number, or else the tidy text without its case."""


def answer_of(text: str) -> Answer:
    text = tidy(text)
    number = parse_number(text)
    return text.casefold() if number is None else number


@dataclass(frozen=True)
class Answers:
    """A column whose cells are understood: its distinct answers in order, and each row's place among them."""

    name: str
    distinct: list[Answer]
    labels: list[str]
    index: NDArray[Any]
    """`len(distinct)` where missing."""
    labelled: bool
    """Whether the source itself calls the column categorical."""

    @property
    def numbers(self) -> Floats:
        return np.array([answer for answer in self.distinct if isinstance(answer, float)])

    def coded(self, limit: int = limits.CATEGORIES) -> tuple[Variable, Codes]:
        limits.check(len(self.distinct), limit, f"categories in column {self.name!r}")
        return Variable(self.name, tuple(self.labels)), self._recoded(list(range(len(self.labels))))

    def coded_like(self, variable: Variable) -> Codes:
        """The codes that a fit gave to these answers, matched by label or else by value."""
        categories = variable.categories or ()
        known = {answer_of(label): code for code, label in enumerate(categories)}
        codes = []
        for answer, label in zip(self.distinct, self.labels, strict=True):
            code = known.get(answer_of(label), known.get(answer))
            if code is None:
                raise DataError(
                    f"Column {self.name!r} holds {label!r}, which the fit never saw (it knows {listing(categories)}); "
                    f"if it marks a missing answer, declare it with {option('missing')}."
                )
            codes.append(code)
        return self._recoded(codes)

    def _recoded(self, codes: list[int]) -> Codes:
        return np.array([*codes, MISSING], np.uint8).take(self.index)


@dataclass(frozen=True)
class CellRules:
    """How cells are understood."""

    missing: frozenset[Answer]
    declared_decimal: str | None
    source_decimal: str | None

    def numbers(self, name: str, column: Column, advice: str = "") -> Floats:
        """The column's values, NaN where missing."""
        if column.texts is None:
            values = column.data.astype(np.float64)
            for code in self._missing_in(column):
                if isinstance(code, float):
                    # Compared in the column's own precision, where a 32-bit -9.99 equals its code.
                    values[column.data == code] = np.nan
        else:
            parsed = self._parse(name, column.texts)
            words = np.array([isinstance(answer, str) for answer in parsed])[column.data]
            if words.any():
                row = int(words.argmax())
                text = column.texts[column.data[row]][:40]
                raise DataError(
                    f"Column {name!r} must hold numbers, but data row {row + 1} has {text!r}; "
                    f"if that marks a missing answer, declare it with {option('missing')}{advice}."
                )
            values = np.array([a if isinstance(a, float) else np.nan for a in parsed])[column.data]
        if (infinite := np.abs(values) > 1e150).any():
            row = int(infinite.argmax())
            raise DataError(
                f"Column {name!r} has an infinite or enormous value, {values[row]:g}, in data row {row + 1}."
            )
        return values

    def answers(self, name: str, column: Column) -> Answers:
        parsed: list[Answer | None]
        spelling: dict[Answer | None, str] = {}
        if (texts := column.texts) is None:
            levels = np.unique(column.data)
            index = levels.searchsorted(column.data)
            # Through text, so that a 32-bit 0.1 is the answer 0.1.
            parsed = [None if level != level else float(str(level)) for level in levels]
        else:
            index, parsed = column.data, self._parse(name, texts)
            counts = np.bincount(index, minlength=len(texts)).tolist()
            parsed = [answer if count else None for answer, count in zip(parsed, counts, strict=True)]
            # The commonest spelling stands for the rest.
            ranked = sorted(range(len(texts)), key=lambda i: (counts[i], texts[i].swapcase()))
            spelling = {parsed[i]: tidy(texts[i]) for i in ranked if isinstance(parsed[i], str)}
        named, missing = _value_labels(column), self._missing_in(column)
        distinct = [answer for answer in dict.fromkeys(parsed) if answer is not None and answer not in missing]
        if np.inf in distinct or -np.inf in distinct:
            raise DataError(f"Column {name!r} has an infinite value.")
        if not column.ordered:
            distinct.sort(key=_natural_order)
        plain = [spelling.get(answer) or cell_text(answer) for answer in distinct]
        labels = [named.get(answer) or text for answer, text in zip(distinct, plain, strict=True)]
        if named:
            uses = Counter(map(answer_of, labels))
            labels = [a if uses[answer_of(a)] == 1 else f"{a} ({b})" for a, b in zip(labels, plain, strict=True)]
        place: dict[Answer | None, int] = {answer: i for i, answer in enumerate(distinct)}
        lookup = np.array([place.get(answer, len(distinct)) for answer in parsed], np.min_scalar_type(len(distinct)))
        labelled = column.ordered or (bool(named) and all(answer in named for answer in distinct))
        return Answers(name, distinct, labels, lookup.take(index), labelled)

    def _missing_in(self, column: Column) -> frozenset[Answer]:
        """The declared codes, and the values whose labels are declared."""
        return self.missing | {key for key, label in _value_labels(column).items() if answer_of(label) in self.missing}

    def _parse(self, name: str, cells: Sequence[str]) -> list[Answer | None]:
        texts = ["" if is_blank(text) else text for text in map(tidy, cells)]
        numbers = parse_numbers(name, texts, self.declared_decimal, self.source_decimal)
        answers = [text.casefold() if number is None else number for text, number in zip(texts, numbers, strict=True)]
        return [None if answer == "" or answer in self.missing else answer for answer in answers]


def _value_labels(column: Column) -> dict[Answer, str]:
    return {answer_of(str(key)): tidy(label) for key, label in column.labels.items()}


def _natural_order(answer: Answer) -> tuple[bool, Any]:
    """Numbers by size, then text with "2 days" before "10 days"."""
    if isinstance(answer, float):
        return False, answer
    return True, re.sub(r"\d+", lambda digits: digits[0].zfill(20), answer)
