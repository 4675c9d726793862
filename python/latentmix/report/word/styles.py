"""The page and the paragraph styles of the Word document."""

from __future__ import annotations

from docx.document import Document as File
from docx.enum.section import WD_ORIENT
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.section import Section
from docx.shared import Inches, Pt, RGBColor
from docx.styles.style import ParagraphStyle
from docx.text.paragraph import Paragraph

from latentmix.report.document import printable

FONT = "Times New Roman"
PAGE = (8.27, 11.69)
"""A4, in inches."""
MARGIN = 0.8
"""Above and below."""
UPRIGHT = 6.27
SIDEWAYS = 9.0
"""The room across an upright page and across one that is turned, on US Letter too."""


def set_page(section: Section, *, sideways: bool) -> None:
    width, height = reversed(PAGE) if sideways else PAGE
    section.orientation = WD_ORIENT.LANDSCAPE if sideways else WD_ORIENT.PORTRAIT
    section.page_width, section.page_height = Inches(width), Inches(height)
    section.left_margin = section.right_margin = Inches((width - (SIDEWAYS if sideways else UPRIGHT)) / 2)
    section.top_margin = section.bottom_margin = Inches(MARGIN)


def add_styles(file: File) -> None:
    """Styles of our own keep their look when pasted into a manuscript that has changed Word's."""

    def add(name: str, size: float, before: float, after: float, *, with_next: bool = False) -> ParagraphStyle:
        style: ParagraphStyle = file.styles.add_style(f"Report {name}", WD_STYLE_TYPE.PARAGRAPH)
        style.font.name, style.font.size, style.font.color.rgb = FONT, Pt(size), RGBColor(0, 0, 0)
        spacing = style.paragraph_format
        spacing.space_before, spacing.space_after, spacing.line_spacing = Pt(before), Pt(after), 1
        spacing.keep_with_next = with_next
        return style

    add("Title", 15, 0, 12).font.bold = True
    add("Heading", 12, 16, 6, with_next=True).base_style = file.styles["Heading 1"]
    add("Text", 11, 0, 6).paragraph_format.line_spacing = 1.15
    add("Number", 11, 14, 3, with_next=True).font.bold = True
    add("Caption", 11, 0, 5, with_next=True).font.italic = True
    add("Note", 9, 4, 12)
    # Cells that keep with the next hold a table and its note on one page, if one has room for them.
    sides = {"Left": WD_ALIGN_PARAGRAPH.LEFT, "Center": WD_ALIGN_PARAGRAPH.CENTER, "Right": WD_ALIGN_PARAGRAPH.RIGHT}
    for name, side in sides.items():
        add(name, 9, 1.5, 1.5, with_next=True).paragraph_format.alignment = side
    indents = add("Reference", 11, 0, 4).paragraph_format
    indents.left_indent, indents.first_line_indent = Inches(0.5), Inches(-0.5)


def write(paragraph: Paragraph, style: str, text: str = "") -> Paragraph:
    """Give an empty paragraph its style and its text."""
    # By its ID, since looking a style up by name for every cell would take most of the time.
    paragraph._p.style = f"Report{style}"
    if text:
        paragraph.add_run(printable(text))
    return paragraph
