"""Columns that would load, but that the user is unlikely to mean as they stand."""

from __future__ import annotations

from collections.abc import Set

import numpy as np

from latentmix.data.cells import cell_text, is_number
from latentmix.data.dataset import MISSING, Dataset, Floats
from latentmix.data.names import listing
from latentmix.data.options import option
from latentmix.data.variables import Answer, Answers
from latentmix.errors import DataError

_NINES = frozenset(sign * (10.0**digits - 1) for sign in (1, -1) for digits in range(2, 10))
_COMPANIONS = frozenset(
    sign * float(code)
    for sign in (1, -1)
    for n in range(1, 9)
    for code in ("9" * n + "8", "9" * n + "7", "8" * n + "8", "7" * n + "7")
)
"""Codes for "don't know" and "refused", which surveys put beside the nines."""
_CODES = _NINES | _COMPANIONS
_SORTED_CODES = np.array(sorted(_CODES))

_MOST_WHOLE_CODES = 30
_MOST_FRACTIONAL_CODES = 11


def check_missing_codes(name: str, values: Floats, valid: Set[Answer]) -> None:
    """Stop at a code such as -99 or 999 that lies far outside the column's other values."""
    large = values[np.abs(values) >= 77]
    if not large.size or not (codes := set(large[np.isin(large, _SORTED_CODES)].tolist()) - valid) & _NINES:
        return
    rest = values[~np.isin(values, list(codes)) & ~np.isnan(values)]
    far = {code for code in codes if _stands_apart(code, int(np.count_nonzero(large == code)), rest)}
    if far & _NINES:
        raise DataError(
            f"Column {name!r} holds {','.join(map(cell_text, sorted(far)))}, far from its other values; declare a "
            f"missing-value code with {option('missing')}, or a real value with {option('valid')}."
        )


def _stands_apart(code: float, count: int, rest: Floats) -> bool:
    if not rest.size:
        return code < 0
    low, high = float(rest.min()), float(rest.max())
    if code > 2 * max(high, -low) or code < min(0, 2 * low):
        return True
    # With enough values to show their range, a gap suffices: a small one if the code piles up beyond it.
    return rest.size >= 20 and max(code - high, low - code) > (high - low) * (0.2 if count >= 3 else 1)


def check_answers(answers: Answers, valid: Set[Answer]) -> str | None:
    """Stop at a category that is a code or a slip. Returns the label of one that only might be."""
    name, numbers = answers.name, answers.numbers
    check_missing_codes(name, numbers, valid)
    words = [(i, a) for i, a in enumerate(answers.distinct) if isinstance(a, str) and a not in valid]
    among_numbers = len(numbers) >= max(2, len(words)) and not answers.labelled
    if not (among_numbers and words):
        code = None if answers.labelled else _lone_code(sorted(numbers.tolist()))
        return None if code is None or code in valid else cell_text(code)
    for i, word in words:
        rows = np.flatnonzero(answers.index == i)
        if len(rows) == 1 or word[0] == "#" or not any(map(str.isalnum, word)):
            raise DataError(
                f"Column {name!r} holds numbers, but data row {rows[0] + 1} has {answers.labels[i][:40]!r}; "
                f"correct it, or declare it missing with {option('missing')} or real with {option('valid')}."
            )
    return answers.labels[words[0][0]]


def _lone_code(numbers: list[float]) -> float | None:
    """A code such as 9 or -8 that stands apart from a short scale."""
    for code, neighbour in ((numbers[-1], numbers[-2]), (numbers[0], numbers[1])) if len(numbers) > 2 else ():
        if abs(code - neighbour) > 1 and (abs(code) in (8, 9) or code in _CODES):
            return code
    return None


def check_first_row(dataset: Dataset) -> None:
    """Stop at a second header, such as the question texts in a survey tool's export."""
    codes = dataset.codes
    if len(codes) < 20 or codes.shape[1] < 2 or (codes[1:20] == codes[0]).any() or (codes[0] == MISSING).any():
        return
    labels = [(v.categories or ())[code] for v, code in zip(dataset.schema.categorical, codes[0], strict=True)]
    if not any(map(is_number, labels)) and not (codes[1:] == codes[0]).any():
        raise DataError(f"Data row 1 looks like a second header ({listing(labels, 2)}); remove it.")


def check_not_continuous(answers: Answers, advice: str) -> None:
    count, numbers = len(answers.distinct), answers.numbers
    if count <= 5 or answers.labelled or len(numbers) < count / 2:
        return
    fractional = bool((numbers % 1).any())
    if count > _MOST_WHOLE_CODES or (fractional and count > min(_MOST_FRACTIONAL_CODES, len(answers.index) / 2)):
        raise DataError(f"Column {answers.name!r} has {count:,} different values and looks continuous; {advice}.")
