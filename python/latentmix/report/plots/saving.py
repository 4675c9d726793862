"""A figure as the content of files."""

# Matplotlib's backends have no types.
# mypy: allow-untyped-calls

from __future__ import annotations

import io
import warnings
from typing import Any

from matplotlib.backend_bases import GraphicsContextBase
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.colors import to_hex
from matplotlib.font_manager import FontProperties
from matplotlib.text import Text

from latentmix.report.document import Drawn, Picture

DPI = 200
MAX_PIXELS = 2000
"""A larger figure is scaled down to fit a page, so its longer side needs no more."""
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


def drawn(picture: Picture) -> Drawn:
    figure, svg, pdf, png = picture.draw(), io.StringIO(), io.BytesIO(), io.BytesIO()
    width, height = figure.get_size_inches()
    with warnings.catch_warnings():
        # Only the PDF and the PNG lack such letters, as docs/output.md says; a warning for each would bury the results.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
        # The layout just found serves every file.
        figure.set_layout_engine("none")
        figure.set_dpi(min(DPI, MAX_PIXELS / max(width, height)))
        FigureCanvasAgg(figure).print_png(png, pil_kwargs={"compress_level": 1})
        # An SVG's unit is the point.
        figure.set_dpi(72)
        renderer = _Svg(*figure.bbox.size, svg, metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
        figure.draw(renderer)
        renderer.finalize()
    return Drawn(picture, svg.getvalue().encode(), pdf.getvalue(), png.getvalue(), (width, height))
