"""The figures of Finch and of Su and Chen, drawn from a study's results."""

from __future__ import annotations

from functools import partial

import polars as pl
from matplotlib.figure import Figure

from latentmix.report import finch, su_chen
from latentmix.report.document import PAPER, Picture
from latentmix.report.outcomes import UNIDENTIFIED
from latentmix.report.plots.facets import INTERVALS, facets
from latentmix.report.plots.lines import Panel, Point, line_figure
from latentmix.study.study import Study

_AXES = {"n": "Sample size", "ratio": "Group sizes, %", "gap": "Gap"}
_WORDS = {"n": "sample size", "ratio": "group sizes", "gap": "gap"}
_FINCH = {
    1: (2, "classes_retained", "n", "gap"),
    2: (2, "accuracy", "ratio", "gap"),
    3: (2, "sensitivity", "ratio", "gap"),
    4: (2, "specificity", "ratio", "gap"),
    5: (4, "accuracy", "n", "ratio"),
    6: (4, "accuracy", "gap", "ratio"),
    7: (4, "sensitivity", "gap", "ratio"),
    8: (4, "alpha0_relative_bias", "n", "ratio"),
}
"""Each figure's number of groups, outcome, factor along the axis, and further factor."""


def _percent(ratio: str) -> str:
    shares = [float(part) for part in ratio.split("/")]
    return "/".join(f"{100 * share / sum(shares):.3g}" for share in shares)


def finch_figures(study: Study) -> list[Picture]:
    rows, pictures = finch.results(study), []
    ratios = {ratio: _percent(ratio) for ratio in study.design["factors"]["ratio"]}
    rows = rows.with_columns(pl.col("ratio").replace(ratios), pl.col("generator").replace(finch.DATA))
    rows = rows.sort("generator", maintain_order=True)
    for figure, (groups, metric, x, by) in _FINCH.items():
        own, outcome = rows.filter(groups=groups, metric=metric), finch.OUTCOMES[metric]
        note = f"After Finch's Figure {figure}. Means over the other factors. {INTERVALS}"
        if metric in finch.ALPHA0:
            own = rows.filter(pl.col("metric").str.starts_with(metric), groups=groups)
            own = own.with_columns(pl.col("metric").replace(finch.ALPHA0)).rename({by: _AXES[by]})
            blank = Panel((), title="{}: each cell's {}", x=_AXES[x], y=outcome, level=0, relative=True)
            draw = partial(facets, own, x, ["method", "metric"], blank, _AXES[by])
            note += " The scale is logarithmic beyond 1."
        else:
            title = "{}, gap {}" if by == "gap" else "{}, {}"
            truth = groups if metric == "classes_retained" else None
            draw = partial(
                facets, own, x, ["generator", by], Panel((), title=title, x=_AXES[x], y=outcome, level=truth)
            )
        if own[UNIDENTIFIED].any():
            note += " Open markers: the design does not identify these groups."
        title = f"{outcome} by {_WORDS[x]} and {_WORDS[by]}, {groups} groups"
        if len(own):
            pictures.append(Picture(f"figure-{figure}", title, draw, note))
    return pictures


def _by_situation(found: su_chen.Values, analyses: list[str], metric: str) -> Figure:
    situations, panels = list(dict.fromkeys(situation for situation, _ in found)), dict[str, Panel]()
    for (situation, analysis), criteria in found.items():
        if analysis in analyses:
            blank = Panel(
                situations,
                title=su_chen.title(analysis, "Procedure "),
                x="Situation",
                y=metric.upper(),
                limits=(-0.05, 1.05),
            )
            for criterion, own in criteria.items():
                if metric in own:
                    # A letter is a number of classes and a distance; lines join its factor structures.
                    point = Point(situations.index(situation), own[metric], run=situation[0])
                    panels.setdefault(analysis, blank).add(su_chen.label(criterion), point)
    return line_figure([panels[analysis] for analysis in analyses if analysis in panels])


def su_chen_figures(study: Study) -> list[Picture]:
    found, pictures = su_chen.values(study), []
    everything, accuracy = list(study.design["analyses"]), "Model selection accuracy"
    others = [name for name in everything if name not in su_chen.PROCEDURES]
    letters = (
        "Letters: A has one class; B, D and C two, at distances 1, 2 and 3; L, H and K three, at the same distances. "
        "Digits: 1 has one factor; 2 and 3 two, 4 and 5 three, and 6 and 7 four, with low and then high correlations. "
        "The paper selects by BIC."
    )
    note = letters * any(PAPER in criteria for criteria in found.values())
    for kind, title, analyses, metric in (
        ("figure-5", f"{accuracy} of Procedures 1 and 3 (Su and Chen's Figure 5)", ["procedure1", "procedure3"], "msa"),
        ("figure-6", f"{accuracy} of Procedure 2 (Su and Chen's Figure 6)", ["procedure2"], "msa"),
        ("selection", f"{accuracy} of further searches", others, "msa"),
        ("classification", "Classification accuracy where the right model was chosen", everything, "ca"),
    ):
        if any(metric in own for key, criteria in found.items() if key[1] in analyses for own in criteria.values()):
            pictures.append(Picture(kind, title, partial(_by_situation, found, analyses, metric), note))
    return pictures
