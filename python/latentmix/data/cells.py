"""What the text of one cell means: nothing, a number or a label."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np

from latentmix.data.options import option
from latentmix.errors import DataError

BLANKS = frozenset({"", ".", "na", "n/a", "nan", "null", "<na>", "#n/a", "#null!"})
"""The spellings of a missing answer that need no declaring, in lower case."""

UNSURE = "?"
"""In place of a decimal mark, where even 1.234 may be a whole number."""


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{thousands} '’]\d{{3}})+)"
    return re.compile(
        rf"[-+−]?(?:(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:e[-+]?\d+)?|inf|infinity)", re.I | re.A
    )


_NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
_SIMPLE = re.compile(r"-?[0-9]+\.?[0-9]*")
_PLAIN = {".": str.maketrans("−", "-", ", '’"), ",": str.maketrans("−,", "-.", ". '’")}


def tidy(text: str) -> str:
    """Text without the differences that cannot be seen."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).replace("\ufeff", "").replace("\u200b", "")
    return " ".join(text.split())


def cell_text(cell: object) -> str:
    """A value as text, with 1 and 1.0 alike and nothing for a null."""
    if isinstance(cell, float | np.floating):
        return "" if math.isnan(cell) else str(cell + 0).removesuffix(".0")
    return "" if cell is None else str(cell)


def is_blank(text: str) -> bool:
    return text.lower() in BLANKS


def is_number(text: str) -> bool:
    return any(pattern.fullmatch(text) for pattern in _NUMBER.values())


def decimal_marks(texts: Iterable[str]) -> dict[str, str]:
    """Each decimal mark that some number proves, with that number: 1,5 proves the comma; 1,234 proves nothing."""
    proofs: dict[str, str] = {}
    for text in texts:
        if "," in text or ("." in text and "." not in proofs):
            marks = [mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(text)]
            if len(marks) == 1:
                proofs.setdefault(marks[0], text)
    return proofs


def decimal_mark(cells: Iterable[str], otherwise: str | None = None) -> str | None:
    """The decimal mark that a sample of a source's cells proves."""
    marks = decimal_marks(map(tidy, set(cells)))
    return UNSURE if len(marks) > 1 else next(iter(marks), otherwise)


def parse_number(text: str, decimal: str = ".") -> float | None:
    if decimal == "." and _SIMPLE.fullmatch(text):
        return float(text)
    return float(text.translate(_PLAIN[decimal])) if _NUMBER[decimal].fullmatch(text) else None


def parse_numbers(name: str, texts: Sequence[str], declared: str | None, elsewhere: str | None) -> list[float | None]:
    """A column's cells as numbers, None where they are not.

    The decimal mark is the declared one, else the one that the column proves, else the one seen elsewhere.
    """
    proofs = decimal_marks(texts)
    if declared and (other := proofs.get("," if declared == "." else ".")):
        raise DataError(f"Column {name!r} holds {other!r}, but {option('decimal')} is {declared!r}.")
    if len(proofs) > 1:
        raise DataError(f"Column {name!r} mixes decimal marks, as in {proofs['.']!r} and {proofs[',']!r}.")
    decimal = declared or next(iter(proofs), elsewhere)
    if decimal not in _NUMBER:
        for text in texts:
            if ("," in text or (decimal == UNSURE and "." in text)) and is_number(text):
                raise DataError(
                    f"In column {name!r}, {text!r} may have decimals or thousands; "
                    f"give the decimal mark with {option('decimal')}."
                )
    return [parse_number(text, "," if decimal == "," else ".") for text in texts]
