"""A table as a file for a spreadsheet or a manuscript. Users' names and labels are never read as code."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace

import polars as pl

from latentmix.files import csv_bytes
from latentmix.models.model import unused
from latentmix.report.document import Table, printable, with_minus

PAGE_ROWS = 36
"""A longer table continues in further floats; a longtable could not be scaled to the text's width."""

_ENTRY = re.compile(r"(.*?)(?: \((.*)\))?([†‡]?)\Z", re.DOTALL)
_COMMANDS = {"\\": "textbackslash", "~": "textasciitilde", "^": "textasciicircum", "<": "textless", ">": "textgreater"}
_COMMANDS |= {"|": "textbar", "†": "dag", "‡": "ddag", "…": "dots"}
_MATH = {"α": r"\alpha", "χ": r"\chi", "η": r"\eta", "ψ": r"\psi", "ε": r"\varepsilon", "Λ": r"\Lambda", "²": "^2"}
_MATH |= {"₀": "_0", "→": r"\rightarrow", "×": r"\times", "−": "-", "≥": r"\geq"}
_MATH |= {"θ": r"\theta", "√": r"\surd", "Δ": r"\Delta", "₂": "_2", "±": r"\pm"}
_ESCAPES = str.maketrans(
    {sign: "\\" + sign for sign in "&%$#_{}"}
    # After a row's closing \\, a bracket or a star would be read as its argument.
    | {sign: f"{{{sign}}}" for sign in "[]*"}
    | {sign: f"\\{command}{{}}" for sign, command in _COMMANDS.items()}
    | {sign: f"${command}$" for sign, command in _MATH.items()}
    | {"–": "--", "“": "``", "”": "''", "\n": " ", "\ufffd": "?"}
)


def csv(table: Table) -> bytes:
    """Each end of an interval, what stands in brackets, and any mark gets a column, so that numbers are numbers."""
    columns: dict[str, list[str | None]] = {}
    for at, name in enumerate(table.full_header):
        cells = [row[at] for row in table.rows]
        if at >= table.labels and any(cell.startswith("[") for cell in cells):
            ends = [cell.strip("[]").partition(", ")[::2] for cell in cells]
            for place, ending in enumerate((" (lower)", " (upper)")):
                columns[unused(name + ending, list(columns))] = [own[place] or None for own in ends]
            continue
        parts = [(cell, "", "") if at < table.labels else _ENTRY.findall(cell)[0] for cell in cells]
        for place, ending in enumerate(("", " (in brackets)", " (mark)")):
            if place == 0 or any(part[place] for part in parts):
                columns[unused(name + ending or "row", list(columns))] = [part[place] or None for part in parts]
    return csv_bytes(pl.DataFrame(columns, dict.fromkeys(columns, pl.String)))


def _tex(text: str) -> str:
    return printable(text).translate(_ESCAPES)


def _line(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def _head(table: Table) -> list[str]:
    spans, rules, first = [], "", 1
    for span, width in table.runs:
        spans.append(rf"\multicolumn{{{width}}}{{c}}{{{_tex(span)}}}")
        if span:
            rules += rf"\cmidrule(lr){{{first}-{first + width - 1}}}"
        first += width
    return [r"\toprule", *([_line(spans), rules] if spans else []), _line(map(_tex, table.header)), r"\midrule"]


def _float(table: Table, marked: int | None) -> str:
    body = []
    for index, row in enumerate(table.printed_rows):
        cells = [_tex(cell if at < table.labels else with_minus(cell)) for at, cell in enumerate(row)]
        body.append(_line(rf"\textbf{{{cell}}}" if index == marked else cell for cell in cells))
    layout = "l" * table.labels + "r" * (len(table.header) - table.labels)
    lines = [r"\begin{table}[htbp]", r"\centering", rf"\caption{{{_tex(table.title)}}}"]
    lines += [r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%", rf"\begin{{tabular}}{{{layout}}}"]
    lines += [*_head(table), *body, r"\bottomrule", r"\end{tabular}}"]
    if table.full_note:
        lines.append(rf"\par\smallskip{{\raggedright\footnotesize {_tex(table.full_note)}\par}}")
    return "\n".join([*lines, r"\end{table}", ""])


def latex(table: Table) -> str:
    """A table to `\\input`, in the style of booktabs, scaled down if it is wider than the text."""
    parts = []
    for start in range(0, len(table.rows), PAGE_ROWS):
        title = f"{table.title} (continued)" if start else table.title
        page = replace(table, title=title, rows=table.rows[start : start + PAGE_ROWS])
        parts.append(_float(page, None if table.marked is None else table.marked - start))
    return "% Needs \\usepackage{booktabs,graphicx}\n" + "\\clearpage\\addtocounter{table}{-1}\n".join(parts)
