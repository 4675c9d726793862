"""A report's files: the page, the Word document, the methods, and each figure and table in files of its own."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Mapping, Sequence
from pathlib import Path

from latentmix.models.relations import Relation
from latentmix.report import assembly, markup, methods, owned, tabular, word
from latentmix.report.contents import Analysis, Part
from latentmix.report.document import Block, Drawn, Heading, Picture, Table, Text, printable
from latentmix.report.methods.references import cited_in
from latentmix.report.plots.catalogue import comparison_pictures, pictures, result_pictures
from latentmix.report.plots.saving import drawn
from latentmix.report.record import describe_record

NAME = "report.html"
WORD = "report.docx"
METHODS = "methods.txt"
MANIFEST = "report.json"


def _stem(folder: str, title: str, taken: Mapping[str, bytes]) -> str:
    """A path without its ending that is safe on every file system and is not yet taken."""
    words = re.findall(r"[a-z0-9]+", unicodedata.normalize("NFKD", title.replace("α", "alpha")).lower())
    stem = f"{folder}/{'-'.join(words)[:70] or 'untitled'}"
    stems, count = {name.rpartition(".")[0] for name in taken}, 1
    while (free := stem + f"-{count}" * (count > 1)) in stems:
        count += 1
    return free


def files(parts: Sequence[Part], title: str | None = None) -> dict[str, bytes]:
    """Each file's content by its path."""
    blocks: list[Block] = []
    for part in parts:
        blocks += _with_figures(part, is_main=part is _main(parts))
    if len(parts) == 1 and isinstance(first := blocks[0], Heading):
        title, blocks = title or first.text, blocks[1:]

    made: dict[str, bytes] = {}
    for block in blocks:
        if isinstance(block, Drawn):
            stem = _stem("figures", block.picture.kind, made)
            made[f"{stem}.svg"], made[f"{stem}.pdf"] = block.svg, block.pdf
        elif isinstance(block, Table):
            stem = _stem("tables", block.name or block.title, made)
            made[f"{stem}.csv"], made[f"{stem}.tex"] = tabular.csv(block), tabular.latex(block).encode()

    if analyses := [part.result for part in parts if isinstance(part.result, Analysis)]:
        paragraphs = methods.paragraphs(analyses, _main(parts).relations)
        works = cited_in(" ".join(paragraphs))
        blocks += [Heading("Methods"), *map(Text, paragraphs)]
        if works:
            blocks += [Heading("References"), *works]
        blocks += describe_record(analyses)
        made[METHODS] = "\n\n".join(printable(str(text)) for text in (*paragraphs, *works)).encode() + b"\n"
    title = title or "Results"
    return {NAME: markup.whole(title, blocks).encode(), WORD: word.document(title, blocks)} | made


def _main(parts: Sequence[Part]) -> Part:
    """The part that is shown in full."""
    return next((part for part in reversed(parts) if isinstance(part.result, Analysis)), parts[-1])


def _with_figures(part: Part, *, is_main: bool) -> list[Block]:
    """The main result's figures follow its first section. Any other figure ends the section that it belongs to."""
    sections: list[list[Block]] = []
    for block in part.document:
        if isinstance(block, Heading) or not sections:
            sections.append([])
        sections[-1].append(block)
    for section in sections:
        if isinstance(heading := section[0], Heading) and heading.about is not None:
            section += _drawn(pictures(heading.about))
    if not is_main:
        sections[-1] += _drawn(comparison_pictures(part.result))
    elif not isinstance(part.result, Relation) and (figures := _drawn(result_pictures(part.result))):
        sections.insert(1, [Heading("Figures"), *figures])
    return [block for section in sections for block in section]


def _drawn(offered: Sequence[Picture]) -> list[Drawn]:
    return [drawn(picture) for picture in offered if picture.in_report]


def write(
    results: object,
    folder: Path,
    *,
    overwrite: bool,
    title: str | None = None,
    diagnostics: bool = False,
    derived: Mapping[str, bytes] | None = None,
) -> Path:
    """Write the report of one result or several, and return the page's path. Any `derived` files change with it."""
    # A refusal should come before the figures are drawn.
    owned.earlier(folder / MANIFEST, overwrite)
    made = files(assembly.parts(results, diagnostics=diagnostics), title)
    owned.replace(folder / MANIFEST, {}, made, overwrite=overwrite, derived=derived)
    return folder / NAME
