"""The tables of Finch's study, with the paper's numbers and the Bayes limit beside them."""

from __future__ import annotations

from collections.abc import Iterator

import polars as pl

from latentmix.report import published
from latentmix.report.document import BAYES, PAPER, Document, Heading, Table, Text, pivot
from latentmix.report.outcomes import UNIDENTIFIED, margins, outcomes
from latentmix.study.study import Study

FACTORS = ["generator", "items", "n", "ratio", "gap"]
CELLS = 504
DATA = {"gom": "GoM data", "lca": "LCA data"}
OUTCOMES = {
    "classes_retained": "Groups retained",
    "accuracy": "Accuracy",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "alpha0_relative_bias": "Relative bias of α₀",
}
ALPHA0 = {"alpha0_relative_bias": "mean", "alpha0_relative_bias_median": "median", "alpha0_at_bound": "at a bound"}
_READING = (
    "Each entry is a mean over cells, with its Monte Carlo error in brackets. "
    "Classification and α₀ are taken at the true number of groups."
)
_NOTES = {
    "accuracy": "The Bayes limit is the accuracy with the true parameters known.",
    "sensitivity": "The first group is the target.",
    "specificity": "The first group is the target.",
    "alpha0_relative_bias": "(estimate − true) / true. Medians are within cells.",
}


def matches(study: Study) -> bool:
    """Whether the study is the preset or an edited copy that the paper's tables still fit."""
    design, wiring = study.design, {"model": "$generator", "items": "$items", "shares": "$ratio", "gap": "$gap"}
    return (
        design["name"] == "gom-vs-lca"
        and study.factors == FACTORS
        and all(isinstance(own, dict) for own in [design["generator"], *design["analyses"].values()])
        and all(design["generator"].get(key) == value for key, value in wiring.items())
        and set(design["factors"]["generator"]) <= DATA.keys()
        and all("/" in str(level) for level in design["factors"]["ratio"])
    )


def results(study: Study) -> pl.DataFrame:
    """The outcomes with each cell's number of `groups`, and whether a plain ladder of binary items identifies them."""
    generator, groups = study.design["generator"], pl.col("ratio").str.count_matches("/") + 1
    plain = generator.get("ladder", "plain") == "plain" and generator.get("categories", 2) == 2
    # Identical items make LCA a mixture of binomials, which needs 2K − 1 of them.
    lost = pl.when(generator="gom").then(groups > 2).otherwise(pl.col("items") < 2 * groups - 1)
    method = pl.col("method").str.replace(r"^gom\b", "GoM").str.replace(r"^lca\b", "LCA")
    return outcomes(study).with_columns((lost & plain & (method != BAYES)).alias(UNIDENTIFIED), method, groups=groups)


def _table(rows: pl.DataFrame, metric: str, paper: list[dict[str, str]]) -> Table:
    """One outcome of one generator at one number of groups, by each factor's levels."""
    generator, cells = (
        rows["generator"][0],
        list(margins(rows, ["n", "ratio", "gap", "items"], "ours" if paper else "")),
    )
    present, source = {labels for labels, _, _ in cells}, ""
    for row in paper:
        if (row["factor"], row["level"]) in present:
            cells.append(((row["factor"], row["level"]), (PAPER, row["method"]), row["value"]))
            source = f" (Finch's Table {row['table']})"
    marks = {"†": "† Not identified.", "‡": "‡ Includes cells that are not identified."}
    notes = [_NOTES.get(metric), *(note for mark, note in marks.items() if any(mark in text for _, _, text in cells))]
    title = f"{OUTCOMES[metric]}, {rows['groups'][0]} groups, {DATA[generator]}{source}"
    return pivot(title, ["factor", "level"], cells, " ".join(filter(None, notes)))


def _tables(rows: pl.DataFrame, paper: list[dict[str, str]]) -> Iterator[Table]:
    for metric in OUTCOMES:
        own = rows.filter(metric=metric)
        if metric in ALPHA0:
            own = pl.concat(
                rows.filter(metric=key).with_columns(pl.col("method") + f" {word}") for key, word in ALPHA0.items()
            )
        for generator in DATA:
            if len(part := own.filter(generator=generator)):
                yield _table(
                    part, metric, [row for row in paper if (row["metric"], row["generator"]) == (metric, generator)]
                )


def tables(study: Study) -> Document:
    rows, factors = results(study), study.design["factors"]
    same = all(levels == factors[name] for name, levels in published.unchanged_levels(study).items())
    left_out = "This design's data differ from the paper's, so its numbers are left out."
    document: Document = [Text(published.credit("finch") if same else left_out)]
    if same and (cells := rows.select(FACTORS).n_unique()) < CELLS:
        document.append(Text(f"The paper's numbers are means over all {CELLS} cells, and these over {cells}.", True))
    for (groups,), part in rows.sort("groups", maintain_order=True).group_by("groups", maintain_order=True):
        document.append(Heading(f"{groups} groups"))
        document.append(Text(_READING))
        if part[UNIDENTIFIED].any():
            document.append(
                Text(
                    "Not identified by this design: GoM data (the middle profiles are blends of the outer two), and "
                    f"LCA data with fewer than {2 * groups - 1} items. No method can recover those groups.",
                    True,
                )
            )
        document += _tables(part, [row for row in published.numbers("finch") if same and row["groups"] == str(groups)])
    return document
