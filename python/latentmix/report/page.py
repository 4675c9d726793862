"""A report's files: the page, each figure as SVG and PDF, and each table as CSV and LaTeX."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Mapping
from pathlib import Path

from latentmix.report import markup, owned, presenter, tabular
from latentmix.report.document import Document, Heading, Table, Text
from latentmix.report.plots.catalogue import pictures
from latentmix.report.plots.saving import svg_and_pdf

NAME = "report.html"
MANIFEST = "report.json"


def _stem(folder: str, title: str, taken: Mapping[str, bytes]) -> str:
    """A path without its ending that is safe on every file system and is not yet taken."""
    words = re.findall(r"[a-z0-9]+", unicodedata.normalize("NFKD", title.replace("α", "alpha")).lower())
    stem = f"{folder}/{'-'.join(words)[:70] or 'untitled'}"
    stems, count = {name.rpartition(".")[0] for name in taken}, 1
    while (free := stem + f"-{count}" * (count > 1)) in stems:
        count += 1
    return free


def files(result: object, document: Document) -> dict[str, bytes]:
    """Each file's content by its path. The figures follow the document's first section."""
    made: dict[str, bytes] = {}
    drawn = []
    for picture in pictures(result):
        if picture.in_report:
            stem = _stem("figures", picture.kind, made)
            made[f"{stem}.svg"], made[f"{stem}.pdf"] = svg_and_pdf(picture.draw())
            drawn.append(markup.Drawn(picture, made[f"{stem}.svg"]))
    for table in document:
        if isinstance(table, Table):
            stem = _stem("tables", table.title, made)
            made[f"{stem}.csv"], made[f"{stem}.tex"] = tabular.csv(table), tabular.latex(table).encode()

    title, body = (document[0].text, document[1:]) if isinstance(document[0], Heading) else ("Results", document)
    end = next((at for at, block in enumerate(body) if isinstance(block, Heading)), len(body))
    blocks: list[Heading | Text | Table | markup.Drawn] = [*body]
    blocks[end:end] = [Heading("Figures"), *drawn] if drawn else []
    return {NAME: markup.whole(title, blocks).encode()} | made


def write(result: object, folder: Path, *, overwrite: bool, derived: Mapping[str, bytes] | None = None) -> Path:
    """Write a result's report, and return the page's path. Any `derived` files change together with it."""
    # A refusal should come before the figures are drawn.
    owned.earlier(folder / MANIFEST, overwrite)
    made = files(result, presenter.describe(result, details=True))
    owned.replace(folder / MANIFEST, {}, made, overwrite=overwrite, derived=derived)
    return folder / NAME
