"""Documents as HTML: a fragment for a notebook, or a whole page that needs no other file."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined

from latentmix.models import VERSION
from latentmix.report.document import Block, Document, Drawn, printable

_TEMPLATES = Environment(
    loader=PackageLoader("latentmix.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    finalize=lambda value: printable(value) if type(value) is str else value,
)


def _address(figure: Drawn) -> str:
    """As an image, a figure's IDs and styles cannot meet those of the page or of other figures."""
    return f"data:image/svg+xml;base64,{b64encode(figure.svg).decode()}"


_TEMPLATES.filters |= {"kind": lambda block: type(block).__name__, "address": _address}


def fragment(document: Document) -> str:
    return _TEMPLATES.get_template("document.html").render(blocks=document)


def whole(title: str, blocks: Sequence[Block]) -> str:
    return _TEMPLATES.get_template("page.html").render(title=title, blocks=blocks, version=VERSION)
