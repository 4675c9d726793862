"""What a result has to say, apart from where it is shown."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, zip_longest
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FIGURE_SPACE = "\u2007"


@dataclass(frozen=True)
class Table:
    """Cells are finished text. The first `labels` columns name the rows, and the rest are numbers."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int = 1
    note: str = ""
    marked: int | None = None
    """The row of the chosen model."""
    spans: Sequence[str] = ()
    """For each column, the heading that it shares with its neighbours."""
    folded: bool = False
    """Detail that a page shows only when asked, and that the Word file leaves out."""
    context: str = ""
    """What the text around it says once, and a manuscript must say under each table."""

    name: str = ""
    """What its files are called, if not by its title."""
    is_nested: bool = True
    """Whether an outer label heads the rows that follow it, and so is printed once."""

    @property
    def full_note(self) -> str:
        return f"{self.context} {self.note}".strip()

    @property
    def has_brackets(self) -> bool:
        """Whether any number is followed by another in brackets."""
        return any(re.search(r" \(\d", cell) for row in self.rows for cell in row[self.labels :])

    @property
    def full_header(self) -> list[str]:
        """Each column's name after its shared heading."""
        return [f"{span}: {name}" if span else name for span, name in zip_longest(self.spans, self.header)]

    @property
    def runs(self) -> list[tuple[str, int]]:
        """Each shared heading, with the number of columns under it."""
        return [(span, len(list(columns))) for span, columns in groupby(self.spans)]

    @property
    def printed_rows(self) -> list[list[str]]:
        """The rows without the outer labels that repeat those above."""
        if not self.is_nested:
            return [list(row) for row in self.rows]
        return [
            ["" if at < self.labels - 1 and row[: at + 1] == above[: at + 1] else cell for at, cell in enumerate(row)]
            for above, row in zip([[], *self.rows], self.rows, strict=False)
        ]

    @property
    def typeset_rows(self) -> list[list[str]]:
        """The printed rows with true minus signs, and with a bare number in line with those that have brackets."""
        rows = self.printed_rows
        for column in range(self.labels, len(self.header)):
            brackets = (re.search(r" \(([\d.]+)\)$", row[column]) for row in rows)
            # The space, the brackets and the point are together about as wide as two digits.
            blank = next((_FIGURE_SPACE * (len(found[1]) + 1) for found in brackets if found), "")
            for row in rows:
                row[column] = with_minus(row[column]) + ("" if "(" in row[column] or not row[column] else blank)
        return rows

    def panels(self, widths: Sequence[float], room: float) -> list[list[int]]:
        """The columns of each part of a table that is wider than the `room`. Every part begins with the labels.

        Labels can wrap, so they take half of the room at most. No number is ever cut short.
        """
        room -= min(sum(widths[: self.labels]), room / 2)

        def filled(width: float) -> list[list[int]]:
            parts: list[list[int]] = [[]]
            for column in range(self.labels, len(widths)):
                if parts[-1] and sum(widths[own] for own in parts[-1]) + widths[column] > width:
                    parts.append([])
                parts[-1].append(column)
            return parts

        # The narrowest parts that are no more in number come out about equally wide.
        fewest = len(filled(room))
        even = next(parts for tenths in range(5, 11) if len(parts := filled(room * (tenths / 10))) == fewest)
        return [[*range(self.labels), *part] for part in even]


@dataclass(frozen=True)
class Heading:
    text: str
    about: object = None
    """A result whose figures end this section of a report."""


@dataclass(frozen=True)
class Text:
    text: str
    warning: bool = False


@dataclass(frozen=True)
class Picture:
    """A figure that is drawn only when it is wanted."""

    kind: str
    title: str
    draw: Callable[[], Figure]
    note: str = ""
    in_report: bool = True


@dataclass(frozen=True)
class Drawn:
    """A picture as the content of its files."""

    picture: Picture
    svg: bytes
    pdf: bytes
    png: bytes
    inches: tuple[float, float]
    """Its width and height."""


@dataclass(frozen=True)
class Reference:
    """A work in APA's style."""

    citation: str
    """As a text cites it in brackets."""
    before: str
    italic: str
    after: str

    def __str__(self) -> str:
        return self.before + self.italic + self.after


SYMBOLS = ("p", "df", "k", "n", "z", "t", "F", "SE")
"""The headings that print sets in italics."""

BAYES, PAPER = "Bayes limit", "paper"
"""The yardsticks that stand among the methods of a table or a figure."""

Document = list[Heading | Text | Table]
Block = Heading | Text | Table | Drawn | Reference
"""What a written report holds."""
Cell = tuple[tuple[str, ...], str | tuple[str, str], str]
"""Row labels, a column or (shared heading, column), and text."""


def printable(text: str) -> str:
    """Text without the codes that steer a terminal, reverse the reading order or break XML."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ufffe\uffff]", "\ufffd", text)


def with_minus(cell: str) -> str:
    """A cell of numbers with true minus signs, for print."""
    return re.sub(r"(?<![\w)])-(?=[\d.]|inf)", "−", cell)


def joined(parts: Sequence[str], last: str = "and") -> str:
    """Such as "a, b and c"."""
    return f"{', '.join(parts[:-1])} {last} {parts[-1]}" if len(parts) > 1 else "".join(parts)


def sentences(lines: Iterable[str]) -> list[str]:
    return [sentence for line in lines for sentence in re.split(r"(?<=\.) (?=[A-Z])", line)]


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def number(value: Any, digits: int = 3) -> str:
    """A value as a table's cell. A number far from one keeps its significant digits."""
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return str(value)
    if not math.isfinite(value) or abs(value) >= 1e9:
        return f"{value:.3g}"
    text = f"{value:.{digits}f}"
    return text.removeprefix("-") if float(text) == 0 else text


def significant(value: float | None) -> str:
    """For quantities in the user's own units, which may be of any size."""
    if value and not 0.01 <= abs(value) < 1000:
        return f"{value:.3g}" if abs(value) < 1 else number(value, 0)
    return number(value)


def count(value: float) -> str:
    """A number of rows in a sentence. Weights can make it fractional."""
    return f"{value:,.1f}".removesuffix(".0")


def p_value(value: float | None) -> str:
    return "<0.001" if value is not None and value < 0.001 else number(value)


def p_equals(value: float) -> str:
    """A p-value in a sentence."""
    text = p_value(value)
    return f"p < {text[1:]}" if text.startswith("<") else f"p = {text}"


def pivot(title: str, names: Sequence[str], cells: Iterable[Cell], note: str = "") -> Table:
    """A table with rows and columns in order of first appearance."""
    rows: dict[tuple[str, ...], dict[tuple[str, str], str]] = {}
    columns: dict[tuple[str, str], None] = {}
    for labels, column, text in cells:
        key = ("", column) if isinstance(column, str) else column
        rows.setdefault(labels, {})[key], columns[key] = text, None
    body = [[*labels, *(row.get(column, "") for column in columns)] for labels, row in rows.items()]
    spans = [""] * len(names) + [span for span, _ in columns]
    header = [*names, *(name for _, name in columns)]
    return Table(title, header, body, len(names), note, spans=spans if any(spans) else [])


def listing(title: str, rows: Sequence[Mapping[str, Any]], labels: int = 1, note: str = "") -> Table:
    """A table with a column for each key of the rows."""
    keys = list(dict.fromkeys(key for row in rows for key in row))
    shown: dict[str, Callable[[Any], str]] = {"p": p_value, "p_adjusted": p_value}
    body = [[shown.get(key, number)(row.get(key)) for key in keys] for row in rows]
    return Table(title, [key.replace("_", " ") for key in keys], body, labels, note)
