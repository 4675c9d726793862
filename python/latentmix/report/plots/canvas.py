"""What all figures share: their palette, their axes, their legend, and labels that stay text."""

from __future__ import annotations

import io
import textwrap
from collections.abc import Sequence
from math import ceil
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from latentmix.report.document import printable

WIDTH = 7.0
"""Inches: a journal's text width."""
FONT = 8.5
INK = "#222222"
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555")
"""Okabe and Ito's palette, without the yellow that is lost on white."""
MARKERS = "os^DvPX<>ph*d"
HATCHES = ("", "////", "....", "\\\\\\\\", "xxxx", "----")


class Plot(Figure):
    """A figure that a notebook shows as a cell's value, whether or not pyplot was ever imported."""

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png", dpi=192)
        return buffer.getvalue(), {"width": round(96 * self.get_figwidth())}


def style(index: int) -> dict[str, Any]:
    """The cycles' lengths share no divisor, so the first 91 series all differ."""
    return {"color": COLOURS[index % len(COLOURS)], "marker": MARKERS[index % len(MARKERS)]}


def fill(index: int) -> dict[str, Any]:
    return {"facecolor": style(index)["color"], "hatch": HATCHES[index % len(HATCHES)], "edgecolor": "white"}


def label(text: str, most: int = 36, width: int | None = None) -> str:
    """Text that is not read as mathematics. A long one loses its middle, since items often differ only at the end."""
    text = printable(text).replace("\n", " ")
    text = text if len(text) <= most else f"{text[: most * 2 // 3]}…{text[-(most // 3) + 1 :]}"
    return (textwrap.fill(text, width) if width else text).replace("$", r"\$")


def grid(count: int, columns: int, height: float, width: float = WIDTH) -> tuple[Figure, list[Axes]]:
    """`count` axes, in rows that are each `height` inches high."""
    rows = ceil(count / columns)
    figure = Plot(figsize=(width, rows * height), layout="constrained", facecolor="white")
    axes = [figure.add_subplot(rows, columns, place + 1) for place in range(count)]
    for own in axes:
        own.spines[["top", "right"]].set_visible(False)
        own.tick_params(labelsize=FONT, length=2.5)
        own.set_axisbelow(True)
    return figure, axes


def name(axes: Axes, title: str = "", x: str = "", y: str = "") -> None:
    axes.set_title(title, fontsize=FONT + 0.5, loc="left")
    axes.set_xlabel(x, fontsize=FONT)
    axes.set_ylabel(y, fontsize=FONT)


def add_legend(figure: Figure, handles: Sequence[Artist], names: Sequence[str], title: str | None = None) -> None:
    """Above the axes, in as many columns as fit. The figure grows to make room."""
    labels = [label(text, 44) for text in names]
    most = max(1, int(figure.get_figwidth() / (0.5 + 0.068 * max(map(len, labels)))))
    rows = ceil(len(labels) / most)
    figure.set_figheight(figure.get_figheight() + 0.19 * (rows + bool(title)) + 0.1)
    figure.legend(
        handles,
        labels,
        loc="outside upper center",
        ncols=ceil(len(labels) / rows),
        frameon=False,
        fontsize=FONT,
        title=title,
        title_fontsize=FONT,
        columnspacing=1.2,
        handletextpad=0.5,
    )
