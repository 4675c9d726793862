"""A figure as the content of files."""

# Matplotlib's backends have no types.
# mypy: allow-untyped-calls

from __future__ import annotations

import io
import warnings
from typing import Any

from matplotlib.backend_bases import GraphicsContextBase
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.text import Text

_ANCHORS = {"left": ("start", 0.0), "center": ("middle", 0.5), "right": ("end", 1.0)}


class _Svg(RendererSVG):
    """Writes labels as text, in any script. Matplotlib writes outlines unless a global setting is changed."""

    def draw_text(
        self,
        gc: GraphicsContextBase,
        x: float,
        y: float,
        s: str,
        prop: FontProperties,
        angle: float,
        ismath: Any = False,
        mtext: Text | None = None,
    ) -> None:
        # The anchor keeps a label in place where the reader's font has other widths.
        anchor, share = _ANCHORS[mtext.get_horizontalalignment() if mtext else "center"]
        attributes = {
            "transform": f"translate({x:.2f} {y:.2f}) rotate({-angle:g})",
            "x": f"{share * self.get_text_width_height_descent(s, prop, False)[0]:.2f}",
            "text-anchor": anchor,
            "font-family": "'DejaVu Sans', Verdana, sans-serif",
            "font-size": f"{prop.get_size_in_points():g}",
            "fill": to_hex(gc.get_rgb()),
        }
        self.writer.element("text", s, attrib=attributes)


def svg_and_pdf(figure: Figure) -> tuple[bytes, bytes]:
    svg, pdf = io.StringIO(), io.BytesIO()
    with warnings.catch_warnings():
        # Only the PDF lacks such letters, as docs/output.md says; a warning for each would bury the results.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
        # The layout just found serves both files; an SVG's unit is the point.
        figure.set_layout_engine("none")
        figure.set_dpi(72)
        renderer = _Svg(*figure.bbox.size, svg, metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
        figure.draw(renderer)
        renderer.finalize()
    return svg.getvalue().encode(), pdf.getvalue()
