"""A report as a Word document, with its tables and figures numbered and set in APA's style."""

from __future__ import annotations

import io
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime

import docx
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Inches
from docx.text.paragraph import Paragraph

from latentmix.report.document import Block, Drawn, Heading, Reference, Table, Text, printable
from latentmix.report.word.styles import SIDEWAYS, UPRIGHT, add_styles, set_page, write
from latentmix.report.word.tables import add_table, least_width

MAX_CELLS = 4000
"""A table with more is cut short. No manuscript holds it, and the CSV file has all."""
CAPTION_AND_NOTE = 1.3
"""The height that a figure leaves for them, in inches."""


def document(title: str, blocks: Sequence[Block]) -> bytes:
    """The content of a .docx file."""
    manuscript = _Manuscript(title)
    for block in blocks:
        manuscript.add(block)
    return manuscript.content()


class _Manuscript:
    def __init__(self, title: str) -> None:
        self._file = docx.Document()
        self._numbers: Counter[str] = Counter()
        self._is_sideways = False
        self._waiting: list[Heading | Text] = []
        # The library's template names the library as the author, in 2013.
        about = self._file.core_properties
        about.author = about.comments = ""
        about.created = about.modified = datetime.now(UTC)
        set_page(self._file.sections[0], sideways=False)
        add_styles(self._file)
        self._paragraph("Title", title)

    def add(self, block: Block) -> None:
        # A heading and its text wait, so that they stand on the page of the table that follows them.
        if isinstance(block, Heading):
            if self._waiting:
                self._begin()
            self._waiting.append(block)
        elif isinstance(block, Text):
            self._waiting.append(block)
            if isinstance(self._waiting[0], Text):
                self._begin(sideways=self._is_sideways)
        elif isinstance(block, Reference):
            self._add_reference(block)
        elif isinstance(block, Drawn):
            self._add_figure(block)
        elif not block.folded:
            self._add_table(block)

    def content(self) -> bytes:
        self._begin(sideways=self._is_sideways)
        buffer = io.BytesIO()
        self._file.save(buffer)
        return buffer.getvalue()

    def _paragraph(self, style: str, text: str = "") -> Paragraph:
        return write(self._file.add_paragraph(), style, text)

    def _begin(self, *, sideways: bool = False) -> None:
        """Turn the page if need be, and write what is waiting."""
        if sideways != self._is_sideways:
            # Before the first table or figure, the first page itself is turned.
            set_page(self._file.add_section() if self._numbers else self._file.sections[0], sideways=sideways)
            self._is_sideways = sideways
        for block in self._waiting:
            self._paragraph("Heading" if isinstance(block, Heading) else "Text", block.text)
        self._waiting.clear()

    def _add_reference(self, work: Reference) -> None:
        self._begin()
        paragraph = self._paragraph("Reference", work.before)
        paragraph.add_run(work.italic).italic = True
        paragraph.add_run(work.after)

    def _add_caption(self, kind: str, title: str) -> None:
        """The number is a field, which Word counts again in the manuscript that it is pasted into."""
        self._numbers[kind] += 1
        shown = f"<w:r><w:t>{self._numbers[kind]}</w:t></w:r>"
        field = parse_xml(f'<w:fldSimple {nsdecls("w")} w:instr="SEQ {kind}">{shown}</w:fldSimple>')
        self._paragraph("Number", f"{kind} ")._p.append(field)
        self._paragraph("Caption", title)

    def _add_note(self, note: str) -> None:
        paragraph = self._paragraph("Note")
        if note:
            paragraph.add_run("Note.").italic = True
            paragraph.add_run(f" {printable(note)}")

    def _add_figure(self, figure: Drawn) -> None:
        width, height = figure.inches
        # A figure that follows a wide table stays on its turned pages, if they have room.
        self._begin(sideways=self._is_sideways and not self._waiting and height < UPRIGHT - CAPTION_AND_NOTE)
        self._add_caption("Figure", figure.picture.title)
        scale = min(1, UPRIGHT / width, (SIDEWAYS - CAPTION_AND_NOTE) / height)
        self._paragraph("Left").add_run().add_picture(io.BytesIO(figure.png), Inches(scale * width))
        self._add_note(figure.picture.note)

    def _add_table(self, whole: Table) -> None:
        most = max(1, MAX_CELLS // len(whole.header))
        table, notes = replace(whole, rows=whole.rows[:most]), [whole.full_note]
        if len(whole.rows) > most:
            notes.append(f"These are the first {most:,} of {len(whole.rows):,} rows; the CSV file has all.")
        if table.marked is not None:
            notes.append("The selected model is in bold.")
        self._begin(sideways=least_width(table) > UPRIGHT)
        self._add_caption("Table", table.title)
        add_table(self._file, table, SIDEWAYS if self._is_sideways else UPRIGHT)
        self._add_note(" ".join(filter(None, notes)))
