"""Information criteria over the models that were compared."""

from __future__ import annotations

from collections.abc import Sequence

from latentmix.data.names import counted
from latentmix.models.fit import Fit
from latentmix.models.fits import Fits
from latentmix.models.selection import TESTS, abbreviation, criterion_values
from latentmix.report.document import Picture, capital
from latentmix.report.plots.lines import Panel, Point, line_figure

_BY_ROW = "Model, by its row in the table"

Comparison = tuple[str, Fits, Fit | None]
"""A title, the fits, and the chosen one."""


def _family(fit: Fit) -> str:
    """What a fit is, apart from its number of classes."""
    if fit.asked.variant:
        return fit.asked.variant
    return counted(fit.factors, "factor") if fit.factors else fit.kind.upper()


def _panel(title: str, fits: Fits, chosen: Fit | None) -> Panel:
    """A line per criterion; or one per family of models, where several have the same number of classes."""
    main = "bic" if fits.criterion in TESTS else fits.criterion
    sizes = [fit.statistics[fits.size] for fit in fits]
    crossed = len(set(sizes)) < len(sizes)
    axis = "Profiles" if fits.fits[0].has_grades else capital(fits.size)
    if len({(size, _family(fit)) for size, fit in zip(sizes, fits, strict=True)}) < len(sizes) or len(set(sizes)) == 1:
        sizes, crossed, axis = list(range(1, len(fits) + 1)), False, _BY_ROW
    # χ²tr is on another scale than the criteria that start from a deviance.
    keys = [main] if crossed or main == "chi2_tr" else list(dict.fromkeys(["aic", "bic", "sabic", main]))
    # Models that are not a rising series are not joined.
    joined = axis != _BY_ROW
    ticks = [str(size) for size in range(min(sizes), max(sizes) + 1)]
    label = abbreviation(main) if len(keys) == 1 else "Criterion"
    if "design_effect" in fits.fits[0].statistics:
        label += ", design-adjusted"
    panel = Panel(ticks, title=title, x=axis, y=label)
    values = {key: criterion_values(fits.fits, key) for key in keys}
    for size, fit in zip(sizes, fits, strict=True):
        for key in (key for key in keys if fit in values[key]):
            hollow, ringed = fit.has("degenerate", "underidentified"), fit is chosen and key == main
            point = Point(
                size - min(sizes), values[key][fit], run=None if joined else size, hollow=hollow, ringed=ringed
            )
            panel.add(_family(fit) if crossed else abbreviation(key), point)
    return panel


def criteria(comparisons: Sequence[Comparison]) -> Picture:
    has_open = any(fit.has("degenerate", "underidentified") for _, fits, _ in comparisons for fit in fits)
    note = "Lower is better. The ring marks the selected model."
    return Picture(
        "criteria",
        "Information criteria",
        lambda: line_figure([_panel(*own) for own in comparisons], min(2, len(comparisons)), dodged=False),
        f"{note} Open markers are models that are not admissible." if has_open else note,
    )
