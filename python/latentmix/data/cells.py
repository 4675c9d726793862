"""What the text of one cell means: nothing, a number or a label."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from latentmix.data.options import option
from latentmix.errors import DataError

BLANKS = frozenset({"", ".", "na", "n/a", "nan", "-nan", "null", "<na>", "#n/a", "#null!"})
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
_NARROW = {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)}
"""From the full-width forms that East Asian keyboards type to ASCII."""
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = (
    r"\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[-/.]\d\d?[-/.](\d\d){1,2}"
    rf"|\d\d?[- ]?{_MONTH}[- ]?\d\d(\d\d)?|{_MONTH} \d\d?, \d\d\d\d"
)
_TIME = r"\d+:\d\d(:\d\d([.,]\d+)?)?( ?[ap]m)?( ?(z|utc|[-+]\d\d:?\d\d))?"
_DATE_OR_TIME = re.compile(rf"({_DATE})([ t]{_TIME})?|(-?\d+ days?,? \+?)?{_TIME}", re.IGNORECASE)


def tidy(text: str) -> str:
    """Text without the differences that cannot be seen."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).replace("\ufeff", "").replace("\u200b", "")
    return " ".join(text.split())


def folded(word: str) -> str:
    """A tidy word without what does not make it another answer: case, full-width letters and a final full stop."""
    word = word.translate(_NARROW).casefold()
    return word.removesuffix(".") if word[-2:-1].isalpha() else word


def cell_text(cell: object) -> str:
    """A value as text, with 1 and 1.0 alike and nothing for a null."""
    if isinstance(cell, float | np.floating):
        return "" if math.isnan(cell) else str(cell + 0).removesuffix(".0")
    return "" if cell is None else str(cell)


def is_blank(text: str) -> bool:
    return text.lower() in BLANKS


def is_number(text: str) -> bool:
    return any(pattern.fullmatch(text) for pattern in _NUMBER.values())


def is_date_or_time(text: str) -> bool:
    return _DATE_OR_TIME.fullmatch(text) is not None


def decimal_marks(texts: Iterable[str], enough: int = 2) -> dict[str, str]:
    """Each decimal mark that some number proves, with that number: 1,5 proves the comma; 1,234 proves nothing."""
    proofs: dict[str, str] = {}
    for text in texts:
        if "," in text or ("." in text and "." not in proofs):
            marks = [mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(text)]
            if len(marks) == 1:
                proofs.setdefault(marks[0], text)
            if len(proofs) == enough:
                break
    return proofs


def decimal_mark(cells: Iterable[str], otherwise: str | None = None) -> str | None:
    """The decimal mark that a sample of a source's cells proves."""
    marks = decimal_marks(map(tidy, set(cells)))
    return UNSURE if len(marks) > 1 else next(iter(marks), otherwise)


def parse_number(text: str, decimal: str = ".") -> float | None:
    if decimal == "." and _SIMPLE.fullmatch(text):
        return float(text)
    return float(text.translate(_PLAIN[decimal])) if _NUMBER[decimal].fullmatch(text) else None


def column_decimal(name: str, cells: Sequence[str], declared: str | None, elsewhere: str | None) -> str:
    """A column's decimal mark: the declared one, else the one that the column proves, else the one seen elsewhere."""
    joined = "".join(cells)
    if "," not in joined and ("." not in joined or (declared or elsewhere) in (None, ".")):
        return "."
    # With one kind of mark in the column, the first proof settles it.
    mixed = "," in joined and "." in joined
    proofs = decimal_marks(map(tidy, cells), enough=2 if mixed else 1)
    if declared and (other := proofs.get("," if declared == "." else ".")):
        raise DataError(f"Column {name!r} holds {other!r}, but {option('decimal')} is {declared!r}.")
    if len(proofs) > 1:
        raise DataError(f"Column {name!r} mixes decimal marks, as in {proofs['.']!r} and {proofs[',']!r}.")
    decimal = declared or next(iter(proofs), elsewhere)
    if decimal in (".", ","):
        return decimal
    for text in map(tidy, cells):
        if ("," in text or (decimal == UNSURE and "." in text)) and is_number(text):
            raise DataError(
                f"In column {name!r}, {text!r} may have decimals or thousands; "
                f"give the decimal mark with {option('decimal')}."
            )
    return "."


def parse_cells(cells: Sequence[str], decimal: str) -> tuple[NDArray[np.float64], dict[int, str]]:
    """Each cell's number, NaN where it has none; and by position, the tidy text of the cells that are words."""
    plain: Iterable[str] = cells
    if decimal == ",":
        plain = (cell.replace(".", "?").replace(",", ".") for cell in cells)
    joined = "".join(cells)
    if "_" in joined or not joined.isascii():
        # Python would take 18_24 for a number, and digits of any script.
        plain = (cell if cell.isascii() and "_" not in cell else "" for cell in plain)
    numbers = np.fromiter(map(_plain_number, plain), np.float64, len(cells))
    words = {}
    for i in np.flatnonzero(np.isnan(numbers)).tolist():
        text = tidy(cells[i])
        if is_blank(text):
            continue
        if (number := parse_number(text.translate(_NARROW), decimal)) is None:
            words[i] = text
        else:
            numbers[i] = number
    return numbers, words


def _plain_number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan
