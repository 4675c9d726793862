"""Columns that would load, but that the user is unlikely to mean as they stand."""

from __future__ import annotations

import re
from collections.abc import Set

import numpy as np

from latentmix.data import limits
from latentmix.data.cells import cell_text
from latentmix.data.dataset import Floats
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

_ID_NAME = re.compile(
    r"(?i:(.*[\W_])?id|id[\W_].*|(case|subj(ect)?|resp(ondent|onse)?|participant|person|student|user|row|record|obs|p)"
    r"[\W_]?(id|no|nr|num|number)|case|subject|respondent|participant|idno|idnum)|.*[a-z]I[Dd]"
)
_MOST_WHOLE_CODES = 30
_MOST_FRACTIONAL_CODES = 11


def check_missing_codes(name: str, values: Floats, valid: Set[Answer]) -> None:
    """Stop at a code such as -99 or 999 that lies far outside the column's other values."""
    large = values[np.abs(values) >= 77]
    if not large.size or not (codes := set(large[np.isin(large, _SORTED_CODES)].tolist()) - valid) & _NINES:
        return
    rest = values[~np.isin(values, list(codes)) & ~np.isnan(values)]
    if rest.size:
        far = {code for code in codes if (code > 2 * np.abs(rest).max() if code > 0 else code < 2 * rest.min())}
    else:
        far = {code for code in codes if code < 0}
    if far & _NINES:
        raise DataError(
            f"Column {name!r} holds {','.join(map(cell_text, sorted(far)))}, far from its other values; declare a "
            f"missing-value code with {option('missing')}, or a real value with {option('valid')}."
        )


def check_answers(answers: Answers, valid: Set[Answer]) -> list[str]:
    """Stop at a category that is a code or a slip. Returns notes on those that only might be."""
    name, numbers = answers.name, answers.numbers
    check_missing_codes(name, numbers, valid)
    words = [(i, a) for i, a in enumerate(answers.distinct) if isinstance(a, str) and a not in valid]
    among_numbers = len(numbers) >= max(2, len(words)) and not answers.labelled
    for i, word in words if among_numbers else ():
        rows = np.flatnonzero(answers.index == i)
        if len(rows) == 1 or word == name.casefold() or word[0] == "#" or not any(map(str.isalnum, word)):
            raise DataError(
                f"Column {name!r} holds numbers, but data row {rows[0] + 1} has {answers.labels[i][:40]!r}; correct it, "
                f"or declare it missing with {option('missing')} or a real answer with {option('valid')}."
            )
    if among_numbers and words:
        doubtful = answers.labels[words[0][0]]
    elif (
        len(numbers) > 2
        and not answers.labelled
        and (code := _lone_code(np.sort(numbers).tolist())) not in {None, *valid}
    ):
        doubtful = cell_text(code)
    else:
        return []
    return [f"{doubtful[:40]!r} is read as an answer; if it marks a missing one, use {option('missing')}."]


def _lone_code(numbers: list[float]) -> float | None:
    """A code such as 9 or -8 that stands apart from a short scale."""
    for code, neighbour in ((numbers[-1], numbers[-2]), (numbers[0], numbers[1])):
        if abs(code - neighbour) > 1 and (abs(code) in (8, 9) or code in _COMPANIONS):
            return code
    return None


def check_not_continuous(answers: Answers, advice: str) -> None:
    count, numbers = len(answers.distinct), answers.numbers
    if count <= 5 or answers.labelled or len(numbers) < count / 2:
        return
    fractional = bool((numbers % 1).any())
    if count > _MOST_WHOLE_CODES or (fractional and count > min(_MOST_FRACTIONAL_CODES, len(answers.index) / 2)):
        raise DataError(f"Column {answers.name!r} has {count:,} different values and looks continuous; {advice}.")


def looks_like_id(name: str, values: Floats, numeric: bool = True) -> bool:
    """Whether whole numbers, or the codes of text, name the rows instead of measuring them."""
    named = _ID_NAME.fullmatch(name) is not None
    start = values[: limits.CATEGORIES]
    if (start % 1 > 0).any() or (not named and len(set(start.tolist())) < len(start)):
        return False
    values = values[~np.isnan(values)]
    count = len(np.unique(values))
    if named:
        return count > min(_MOST_WHOLE_CODES, max(2, len(values) / 2))
    # Measurements with no ties are spread thinly; row numbers are packed.
    return count == len(values) >= 10 and (not numeric or bool(np.ptp(values) < 1.5 * count))


def check_not_id(name: str, values: Floats, numeric: bool = True) -> None:
    if looks_like_id(name, values, numeric):
        raise DataError(
            f"Column {name!r} looks like an ID, not an item; name it with {option('id')}, "
            f"or list the items with {option('items')}."
        )
