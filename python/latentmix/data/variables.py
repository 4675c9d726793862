"""One column as numbers or as coded categories, with its missing answers marked."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from latentmix.data import limits
from latentmix.data.cells import cell_text, column_decimal, folded, parse_cells, tidy
from latentmix.data.dataset import MISSING, Codes, Floats, Variable
from latentmix.data.declared import Answer, Declared, answer_of
from latentmix.data.labels import variable_codes
from latentmix.data.names import listing
from latentmix.data.options import option
from latentmix.data.table import Column
from latentmix.errors import DataError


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
    def counts(self) -> NDArray[np.intp]:
        """How many rows give each answer."""
        return np.bincount(self.index, minlength=len(self.distinct) + 1)[:-1]

    @property
    def numbers(self) -> Floats:
        return np.array([answer for answer in self.distinct if isinstance(answer, float)])

    def coded(self, limit: int = limits.CATEGORIES) -> tuple[Variable, Codes]:
        limits.check(len(self.distinct), limit, f"categories in column {self.name!r}")
        return Variable(self.name, tuple(self.labels)), self._recoded(list(range(len(self.labels))))

    def coded_like(self, variable: Variable, *, drop_unseen: bool = False) -> Codes:
        """The codes that a fit gave to these answers, matched by label or else by value."""
        categories, known = variable.as_read.categories or (), variable_codes(variable)
        codes = []
        for answer, label in zip(self.distinct, self.labels, strict=True):
            code = known.get(answer_of(label), known.get(answer, MISSING if drop_unseen else None))
            if code is None:
                raise DataError(
                    f"Column {self.name!r} holds {label!r}, which the fit never saw (it knows {listing(categories)}); "
                    f"if it marks a missing answer, declare it with {option('missing')}."
                )
            codes.append(code)
        return self._recoded(codes)

    def _recoded(self, codes: list[int]) -> Codes:
        return np.array([*codes, MISSING], np.uint8).take(self.index)


@dataclass
class Findings:
    """What the rules did to the cells, by column, for the notes."""

    blanked: dict[str, dict[Answer, int]] = field(default_factory=dict)
    """How many cells held each declared missing-value code."""
    decimal_commas: dict[str, None] = field(default_factory=dict)
    respelled: dict[str, None] = field(default_factory=dict)
    """Where answers that differ only in case, width or a final full stop were made one."""


@dataclass(frozen=True)
class CellRules:
    """How cells are understood."""

    missing: Declared
    declared_decimal: str | None
    source_decimal: str | None
    place: Callable[[int], str]
    """Where the user finds a row."""
    found: Findings = field(default_factory=Findings)

    def has_words(self, name: str, column: Column) -> bool:
        """Whether any cell is neither a number nor missing."""
        missing = self.missing.of(name)
        return any(folded(word) not in missing for word in self._parse(name, column)[1].values())

    def numbers(self, name: str, column: Column, advice: str = "") -> Floats:
        """The column's values, NaN where missing."""
        missing = declared_in(self.missing, name, column)
        blanked: Counter[Answer] = Counter()
        if column.texts is None:
            values = column.data.astype(np.float64)
        else:
            numbers, words = self._parse(name, column)
            values = numbers[column.data]
            for row in np.flatnonzero(np.isin(column.data, list(words))).tolist():
                word = words[column.data[row]]
                if folded(word) not in missing:
                    raise DataError(
                        f"Column {name!r} must hold numbers, but {self.place(row)} has {word[:40]!r}; "
                        f"if that marks a missing answer, declare it with {option('missing')}{advice}."
                    )
                blanked[folded(word)] += 1
        for code in missing:
            if isinstance(code, float) and (coded := values == code).any():
                values[coded] = np.nan
                blanked[code] = int(coded.sum())
        self.found.blanked[name] = blanked
        if (infinite := np.abs(values) > 1e150).any():
            row = int(infinite.argmax())
            raise DataError(
                f"Column {name!r} has an infinite or enormous value, {values[row]:g}, in {self.place(row)}."
            )
        return values

    def answers(self, name: str, column: Column) -> Answers:
        parsed, index, spelling = self._cell_answers(name, column)
        named, missing = value_labels(column), declared_in(self.missing, name, column)
        blanked: Counter[Answer] = Counter()
        if not missing.isdisjoint(parsed):
            for answer, count in zip(parsed, np.bincount(index, minlength=len(parsed)).tolist(), strict=True):
                if answer is not None and answer in missing:
                    blanked[answer] += count
        self.found.blanked[name] = blanked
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

    def _cell_answers(self, name: str, column: Column) -> tuple[list[Answer | None], NDArray[Any], dict[Answer, str]]:
        """The answer in each stored cell (None for none), each row's index into those, and each word's spelling."""
        if column.texts is None:
            levels = np.unique(column.data)
            # Through text, so that a 32-bit 0.1 is the answer 0.1.
            return [None if n != n else float(str(n)) for n in levels], levels.searchsorted(column.data), {}
        numbers, words = self._parse(name, column)
        counts = np.bincount(column.data, minlength=len(numbers)).tolist()
        parsed: list[Answer | None] = [
            number if count and number == number else None
            for number, count in zip(numbers.tolist(), counts, strict=True)
        ]
        uses: Counter[str] = Counter()
        for i, word in words.items():
            if counts[i]:
                parsed[i] = folded(word)
                uses[word] += counts[i]
        # The commonest spelling comes last, and so stands for the rest.
        ranked = sorted(uses, key=lambda word: (uses[word], word.isascii(), word.swapcase()))
        spelling: dict[Answer, str] = {folded(word): word for word in ranked}
        if len(spelling) < len(uses):
            self.found.respelled[name] = None
        return parsed, column.data, spelling

    def _parse(self, name: str, column: Column) -> tuple[Floats, dict[int, str]]:
        cells = column.texts or ()
        decimal = column_decimal(name, cells, self.declared_decimal, self.source_decimal)
        if decimal == ",":
            self.found.decimal_commas[name] = None
        return parse_cells(cells, decimal)


def declared_in(declared: Declared, name: str, column: Column) -> frozenset[Answer]:
    """The codes declared for a column, and the values whose labels are declared."""
    codes = declared.of(name)
    return codes | {value for value, label in value_labels(column).items() if answer_of(label) in codes}


def value_labels(column: Column) -> dict[Answer, str]:
    return {answer_of(str(key)): tidy(label) for key, label in column.labels.items()}


def _natural_order(answer: Answer) -> tuple[bool, Any]:
    """Numbers by size, then text with "2 days" before "10 days"."""
    if isinstance(answer, float):
        return False, answer
    return True, re.sub(r"\d+", lambda digits: digits[0].zfill(20), answer)
