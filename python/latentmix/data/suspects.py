"""Columns that would load, but that the user is unlikely to mean as they stand."""

from __future__ import annotations

from collections.abc import Callable, Set

import numpy as np

from latentmix.data.cells import is_date_or_time, is_number
from latentmix.data.dataset import MISSING, Dataset
from latentmix.data.declared import Answer
from latentmix.data.names import listing
from latentmix.data.options import option
from latentmix.data.variables import Answers
from latentmix.errors import DataError

_MOST_WHOLE_CODES = 30
_MOST_FRACTIONAL_CODES = 11


def check_words(answers: Answers, valid: Set[Answer], place: Callable[[int], str]) -> str | None:
    """Stop at a word among numbers that is a slip or a symbol. Returns the label of one that only might be."""
    words = [(i, a) for i, a in enumerate(answers.distinct) if isinstance(a, str) and a not in valid]
    if not words or answers.labelled or len(answers.numbers) < max(2, len(words)):
        return None
    for i, word in words:
        rows = np.flatnonzero(answers.index == i)
        if len(rows) == 1 or word[0] == "#" or not any(map(str.isalnum, word)):
            raise DataError(
                f"Column {answers.name!r} holds numbers, but {place(int(rows[0]))} has {answers.labels[i][:40]!r}; "
                f"correct it, or declare it missing with {option('missing')} or real with {option('valid')}."
            )
    return answers.labels[words[0][0]]


def check_not_dates(answers: Answers, otherwise: str) -> None:
    """Stop at dates or times, each of which would become a category of its own."""
    first_labels = answers.labels[:200]
    dates = [label for label in first_labels if is_date_or_time(label)]
    if 2 * len(dates) > len(first_labels) and not answers.labelled:
        raise DataError(
            f"Column {answers.name!r} holds dates or times, such as {dates[0]!r}; "
            f"turn them into numbers, such as years or seconds, or {otherwise}."
        )


def check_first_row(dataset: Dataset, place: str) -> None:
    """Stop at a second header, such as the question texts in a survey tool's export."""
    codes = dataset.codes
    if len(codes) < 20 or codes.shape[1] < 2 or (codes[1:20] == codes[0]).any() or (codes[0] == MISSING).any():
        return
    labels = [(v.categories or ())[code] for v, code in zip(dataset.schema.categorical, codes[0], strict=True)]
    if not any(map(is_number, labels)) and not (codes[1:] == codes[0]).any():
        raise DataError(f"{place.capitalize()} looks like a second header ({listing(labels, 2)}); remove it.")


def check_not_continuous(answers: Answers, advice: str) -> None:
    count, numbers = len(answers.distinct), answers.numbers
    if count <= 5 or answers.labelled or len(numbers) < count / 2:
        return
    fractional = bool((numbers % 1).any())
    if count > _MOST_WHOLE_CODES or (fractional and count > min(_MOST_FRACTIONAL_CODES, len(answers.index) / 2)):
        raise DataError(f"Column {answers.name!r} has {count:,} different values and looks continuous; {advice}.")
