"""Each reader beside the library's own call, and each kind of written result."""

from __future__ import annotations

import gzip
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import polars as pl
import pyreadstat
from generated import usual
from interfaces import shortest
from python_calamine import CalamineWorkbook
from tables import duration, head, row
from timing import whole

from latentmix.data import load

ROWS, ITEMS = (1000, 100_000), 20
Written = tuple[str, Path, Callable[[], object]]
"""A format, a file in it, and the plain call that reads it without checks or coding."""


def _formats(source: Path, folder: Path) -> Iterator[Written]:
    frame = pl.read_csv(source)
    yield "CSV", source, partial(pl.read_csv, source)
    (file := folder / "packed.csv.gz").write_bytes(gzip.compress(source.read_bytes(), 1))
    yield "CSV, gzipped", file, partial(pl.read_csv, file)
    if frame.dtypes[0].is_integer():
        frame.select(pl.all().replace_strict({0: "disagree", 1: "agree"})).write_csv(file := folder / "words.csv")
        yield "CSV, words", file, partial(pl.read_csv, file)
    else:
        frame.write_csv(file := folder / "commas.csv", separator=";", decimal_comma=True)
        yield "CSV, decimal commas", file, partial(pl.read_csv, file, separator=";", decimal_comma=True)
    (file := folder / "untidy.csv").write_text(source.read_text().replace("\n", "\n\n", 3) + "," * (ITEMS - 1) + "\n")
    yield "CSV, empty rows", file, partial(pl.read_csv, file)
    frame.write_parquet(file := folder / "table.parquet")
    yield "Parquet", file, partial(pl.read_parquet, file)
    pyreadstat.write_sav(frame, file := folder / "table.sav")
    yield "SPSS", file, partial(pyreadstat.read_sav, file, output_format="dict")
    frame.write_excel(file := folder / "table.xlsx")
    yield "Excel", file, lambda book=file: CalamineWorkbook.from_path(book).get_sheet_by_index(0).to_python()


def run(_: Path, folder: Path) -> None:
    rows: dict[str, list[str]] = {}
    for kind, model in (("categorical", "lca"), ("continuous", "lpa")):
        for count in ROWS:
            for name, file, plain in _formats(usual(folder, model, count, ITEMS, 3)[0], folder):
                ours = shortest(partial(load, file, kind=kind))
                rows.setdefault(f"{name}, {kind}", []).extend([duration(ours), duration(shortest(plain))])
    head("file", *(f"{count:,} rows: {who}" for count in ROWS for who in ("ours", "library alone")))
    for name, cells in rows.items():
        row(name, *cells)

    head("command", *(f"{count:,} rows" for count in ROWS))
    results: dict[str, list[str]] = {}
    for count in ROWS:
        file, out = usual(folder, "lca", count, ITEMS, 3)[0], folder / f"out-{count}"
        for name, words in {
            "fit lca": ["fit", "lca", file, "--classes", 3],
            "fit lca --out": ["fit", "lca", file, "--classes", 3, "--out", out, "--overwrite"],
            "predict": ["predict", out / "fit.json", file],
        }.items():
            seconds, peak = whole(sys.executable, "-m", "latentmix", *words, repeats=2)
            results.setdefault(name, []).append(f"{duration(seconds)}, {peak} MB")
    for name, cells in results.items():
        row(f"`{name}`", *cells)
