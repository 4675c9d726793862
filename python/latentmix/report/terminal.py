"""Documents in a terminal. Users' names and labels are never read as markup or control codes."""

from __future__ import annotations

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text as RichText

from latentmix.report.document import Document, Heading, Table, printable

MAX_ROWS = 300
PIPED_WIDTH = 200
"""Where no terminal sets a width."""


def literal(text: str, style: str = "") -> RichText:
    return RichText(printable(text), style)


def console(*, stderr: bool = False) -> Console:
    made = Console(stderr=stderr, highlight=False)
    return made if made.is_terminal else Console(stderr=stderr, highlight=False, width=PIPED_WIDTH)


def _panels(table: Table, width: int) -> list[list[int]]:
    widths = [
        max(cell_len(row[column]) for row in [table.header, table.spans or table.header, *table.rows[:MAX_ROWS]]) + 2
        for column in range(len(table.header))
    ]
    return table.panels(widths, width - 3)


def _heading(table: Table, column: int) -> str:
    return f"{table.spans[column]}\n{table.header[column]}" if table.spans else table.header[column]


def _show_table(table: Table, out: Console) -> None:
    out.print()
    out.print(literal(table.title, "bold"))
    for columns in _panels(table, out.width):
        drawn = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0), header_style="")
        for column in columns:
            is_label = column < table.labels
            drawn.add_column(
                literal(_heading(table, column)),
                justify="left" if is_label else "right",
                overflow="fold",
                no_wrap=not is_label,
            )
        for index, row in enumerate(table.rows[:MAX_ROWS]):
            chosen = index == table.marked
            cells = [f"{row[0]} *", *row[1:]] if chosen else row
            drawn.add_row(*(literal(cells[column]) for column in columns), style="bold green" if chosen else None)
        out.print(drawn)
    more = f"… and {len(table.rows) - MAX_ROWS:,} more rows. " if len(table.rows) > MAX_ROWS else ""
    if more or table.note:
        out.print(literal(more + table.note, "dim"))


def show(document: Document, out: Console) -> None:
    for block in document:
        if isinstance(block, Table):
            _show_table(block, out)
        elif isinstance(block, Heading):
            out.print()
            out.print(literal(block.text, "bold underline"))
        else:
            out.print(literal(block.text, "yellow" if block.warning else ""), soft_wrap=not out.is_terminal)
