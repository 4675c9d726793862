"""The table that compares models, and the document of a range of fits."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from latentmix.models.design import has_clusters
from latentmix.models.fit import Fit
from latentmix.models.fits import Fits
from latentmix.models.table import Row
from latentmix.report.contents import is_ladder
from latentmix.report.document import Document, Table, Text, capital, number, p_value, significant
from latentmix.report.estimates import describe_fit, name


def _tenths(value: float | None) -> str:
    return number(value, 1)


def _hundredths(value: float | None) -> str:
    return number(value, 2)


def _bayes_factor(value: float | None) -> str:
    if value is not None and not 0.01 <= value <= 100:
        return "<0.01" if value < 1 else ">100"
    return _hundredths(value)


class _Column(NamedTuple):
    heading: str
    show: Callable[[Any], str]
    meaning: str = ""
    """What the note says of it."""


_ADJUSTED = ("aic", "bic", "sabic", "caic", "awe", "icl")
_COLUMNS = {
    "loglik": _Column("LL", _hundredths, "log-likelihood"),
    "n_parameters": _Column("k", number, "free parameters"),
    "aic": _Column("AIC", _tenths),
    "bic": _Column("BIC", _tenths),
    "sabic": _Column("SABIC", _tenths, "sample-size-adjusted BIC"),
    "sbic": _Column("sBIC", _tenths, "singular BIC"),
    "caic": _Column("CAIC", _tenths, "consistent AIC"),
    "awe": _Column("AWE", _tenths, "approximate weight of evidence"),
    "icl": _Column("ICL", _tenths, "integrated completed likelihood"),
    **{key: _Column(key.upper(), _tenths) for key in ("aicm", "bicm", "dic", "elbo")},
    "elbo_bic": _Column("ELBO BIC", _tenths),
    **{f"design_{key}": _Column(f"Adj. {key.upper()}", _tenths) for key in _ADJUSTED},
    "bayes_factor": _Column("BF", _bayes_factor, "Bayes factor against one class more"),
    "cmp": _Column("cmP", _hundredths, "approximate probability of being the correct one of these models"),
    "chi2_tr": _Column("χ²tr", _tenths),
    "alpha0": _Column("α₀", significant),
    "chisq": _Column("χ²", _tenths),
    "chisq_scaled": _Column("Scaled χ²", _tenths),
    "df": _Column("df", number),
    "chisq_p": _Column("p", p_value),
    **{key: _Column(key.upper(), number) for key in ("cfi", "tli", "rmsea", "srmr")},
    "scaling_factor": _Column("Scaling", number, "the log-likelihood's factor in robust tests"),
    "diff_chisq": _Column("Δχ²", _hundredths),
    "diff_df": _Column("Δdf", number),
    "diff_p": _Column("p of Δχ²", p_value),
    "diff_chisq_scaled": _Column("Scaled Δχ²", _hundredths),
    "diff_scaled_p": _Column("Scaled p", p_value),
    "diff_blrt_p": _Column("Bootstrap p", p_value, "of Δχ², by the parametric bootstrap"),
    "entropy": _Column("Entropy", number),
    "smallest_class": _Column("Smallest", number, "the smallest class's share"),
    "vlmr_p": _Column("VLMR p", p_value, "Vuong–Lo–Mendell–Rubin test against one class fewer"),
    "lmr_p": _Column("LMR p", p_value, "its adjusted form"),
    "blrt_p": _Column("BLRT p", p_value, "bootstrap likelihood-ratio test"),
    "rhat": _Column("R-hat", number),
    "ess": _Column("ESS", lambda value: number(value, 0)),
}
_OF_ENUMERATION = ("caic", "awe", "icl", "bayes_factor", "cmp", "smallest_class")
"""What serves to choose a number of classes, and would only crowd the tests of invariance."""
_INDICES = ("chisq", "chisq_scaled", "df", "chisq_p", "cfi", "tli", "rmsea", "srmr")
_FLAGS = {
    "boundary": ("b", "an estimate on its boundary"),
    "alpha_at_bound": ("a", "an α at its bound"),
    "degenerate": ("d", "degenerate"),
    "underidentified": ("u", "not identified"),
    "not_converged": ("c", "not converged"),
    "not_replicated": ("r", "best solution not replicated"),
    "not_mixed": ("m", "chains not mixed"),
    "inexact": ("i", "log-likelihood not accurate"),
    "on_ties": ("t", "a class on tied answers"),
}


def comparison(title: str, fits: Fits, rows: list[Row], chosen: Fit | None) -> Table:
    """One of these `rows` for each model, with the columns that tell the models apart."""
    labels, notes = _labels(fits, rows)
    keys, has_flags = _keys(fits, rows), any(fit.flags for fit in fits.listed)
    body = [
        [
            *(cells[index] for cells in labels.values()),
            *(_COLUMNS[key].show(row.get(key)) for key in keys),
            f"{row['reached_best']}/{row['starts']}",
            *(["".join(dict.fromkeys(_FLAGS[flag.kind][0] for flag in fit.flags))] if has_flags else []),
        ]
        for index, (fit, row) in enumerate(zip(fits.listed, rows, strict=True))
    ]
    header = [
        *map(capital, labels),
        *(_COLUMNS[key].heading for key in keys),
        "Starts",
        *(["Flags"] if has_flags else []),
    ]
    marked = fits.listed.index(chosen) if chosen in fits.fits else None
    return Table(title, header, body, len(labels), " ".join(notes + _notes(fits, rows, keys)), marked)


def _labels(fits: Fits, rows: list[Row]) -> tuple[dict[str, list[str]], list[str]]:
    """The columns that name the models; and, where those number the structures, a note on each."""
    labels: dict[str, list[str]] = {}
    for key in ("model", "invariance", "factors", "classes", "link", "vary"):
        cells = [number(row.get(key)) for row in rows]
        if key == fits.size or len(set(cells)) > 1:
            labels["groups" if key == "classes" and fits.fits[0].groups_are_classes else key] = cells
    if "invariance" in labels:
        labels.pop("vary", None)
    structures = list(dict.fromkeys(row.get("structure") for row in rows))
    if len(structures) <= len({row.get("factors") for row in rows}):
        return labels, []
    labels["structure"] = [str(structures.index(row["structure"]) + 1) for row in rows]
    return labels, [f"Structure {index}: {structure}." for index, structure in enumerate(structures, 1)]


def _keys(fits: Fits, rows: list[Row]) -> list[str]:
    """The statistics to show."""
    has_latent_classes = any(fit.entropy is not None or (fit.has_grades and fit.classes > 1) for fit in fits)
    hidden = set(_INDICES if has_latent_classes else ("awe", "icl", "smallest_class"))
    if is_ladder(fits):
        hidden |= set(_OF_ENUMERATION)
    elif has_latent_classes and len(fits) > 1:
        # The scaled test does not compare numbers of classes.
        hidden.add("scaling_factor")
    if not all("icl" in row for row in rows):
        hidden.add("icl")
    hidden |= {key for key in _COLUMNS if key.startswith("design_")} - {"design_bic", f"design_{fits.criterion}"}
    hidden.discard(fits.criterion)
    return [key for key in _COLUMNS if key not in hidden and any(row.get(key) is not None for row in rows)]


def _notes(fits: Fits, rows: list[Row], keys: list[str]) -> list[str]:
    notes = [f"{column.heading}: {column.meaning}." for column in map(_COLUMNS.__getitem__, keys) if column.meaning]
    notes.append("Starts: those that reached the best solution, of all.")
    if "design_effect" in rows[0]:
        effect = number(rows[0]["design_effect"], 2)
        users = "selection, BF and cmP use" if "bayes_factor" in keys else "selection uses"
        notes.append(f"Adj.: adjusted for the mean design effect of {effect}; {users} this.")
    if len(fits.listed) > len(fits):
        notes.append("A mixture must beat one class under either link, since classes can imitate the other's curve.")
    if any("diff_df" in row for row in rows):
        notes.append("Δ: the test against the row above.")
        if has_clusters(fits.fits[0].design):
            notes.append("Scaled p: from Rao and Scott's F, which allows for the number of clusters.")
    if kinds := dict.fromkeys(flag.kind for fit in fits.listed for flag in fit.flags):
        notes.append("Flags: " + "; ".join(", ".join(_FLAGS[kind]) for kind in kinds) + ".")
    if counted := next((row for row in rows if "chi2_tr" in row), None):
        patterns, times = counted["chi2_tr_patterns"], counted["chi2_tr_threshold"]
        notes.append(f"χ²tr counts the {patterns} patterns seen {times} or more times.")
    if (error := max(row.get("loglik_error", 0) for row in rows)) >= 0.005:
        notes.append(f"Log-likelihoods that are not exact have errors up to about {error:.2g}.")
    return notes


def _failure(failure: Row, size: str) -> Text:
    which = failure.get("variant") or failure.get("invariance")
    model = f"No {which} fit" if which else "No fit"
    return Text(f"{model} with {failure[size]} {size}: {failure['error']}", True)


def _title(fits: Fits) -> str:
    if is_ladder(fits):
        return "Models of invariance, and their tests"
    return "Models and their fit" if len(fits) > 1 else "Model fit"


def describe_fits(fits: Fits, *, details: bool = True) -> Document:
    shown = fits.shown
    table = comparison(_title(fits), fits, fits.scaled_rows, shown.fit if shown and len(fits) > 1 else None)
    document: Document = [replace(table, name="invariance" if is_ladder(fits) else "models")]
    document += [_failure(failure, fits.size) for failure in fits.failures]
    document += [Text(note) for note in fits.notes]
    if shown is None:
        return [*document, Text("No model is admissible, so none is selected.", True)]
    if len(fits) > 1:
        document.append(Text(f"Selected: {name(shown.fit)}, because {shown.reason}."))
    return document + (describe_fit(shown.fit) if details else [])
