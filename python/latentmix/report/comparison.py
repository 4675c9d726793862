"""The table that compares models, and the document of a range of fits."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from latentmix.models.fit import Fit
from latentmix.models.fits import Fits
from latentmix.models.table import Row
from latentmix.report.document import Document, Table, Text, number, p_value, significant
from latentmix.report.estimates import describe_fit, name


def _tenths(value: float | None) -> str:
    return number(value, 1)


_COLUMNS: dict[str, tuple[str, Callable[[Any], str]]] = {
    "loglik": ("loglik", lambda value: number(value, 2)),
    "n_parameters": ("k", number),
    **{key: (key.upper(), _tenths) for key in ("aic", "bic", "sabic", "caic", "icl", "aicm", "bicm", "dic", "elbo")},
    "elbo_bic": ("ELBO BIC", _tenths),
    **{f"design_{key}": (f"adj. {key.upper()}", _tenths) for key in ("aic", "bic", "sabic", "caic", "icl")},
    "chi2_tr": ("χ²tr", _tenths),
    "alpha0": ("α₀", significant),
    "chisq": ("χ²", _tenths),
    "chisq_scaled": ("scaled χ²", _tenths),
    "df": ("df", number),
    "chisq_p": ("p", p_value),
    **{key: (key.upper(), number) for key in ("cfi", "tli", "rmsea", "srmr")},
    "scaling_factor": ("scaling", number),
    "diff_chisq": ("Δχ²", lambda value: number(value, 2)),
    "diff_df": ("Δdf", number),
    "diff_p": ("Δ p", p_value),
    "diff_chisq_scaled": ("scaled Δχ²", lambda value: number(value, 2)),
    "diff_scaled_p": ("scaled Δ p", p_value),
    "entropy": ("entropy", number),
    "smallest_class": ("smallest", number),
    **{f"{key}_p": (f"{key.upper()} p", p_value) for key in ("vlmr", "lmr", "blrt")},
    "rhat": ("R-hat", number),
    "ess": ("ESS", lambda value: number(value, 0)),
}
_INDICES = ("chisq", "chisq_scaled", "df", "chisq_p", "cfi", "tli", "rmsea", "srmr")
_FLAGS = {
    "boundary": "b",
    "alpha_at_bound": "a",
    "degenerate": "d",
    "underidentified": "u",
    "not_converged": "c",
    "not_replicated": "r",
    "not_mixed": "m",
    "on_ties": "t",
}


def comparison(title: str, fits: Fits, rows: list[Row], chosen: Fit | None) -> Table:
    """One of these `rows` for each model, with the columns that tell the models apart."""
    labels, notes = _labels(fits, rows)
    keys = _keys(fits, rows)
    body = [
        [
            *(cells[index] for cells in labels.values()),
            *(_COLUMNS[key][1](row.get(key)) for key in keys),
            f"{row['reached_best']}/{row['starts']}",
            "".join(dict.fromkeys(_FLAGS[flag.kind] for flag in fit.flags)),
        ]
        for index, (fit, row) in enumerate(zip(fits.listed, rows, strict=True))
    ]
    header = [*labels, *(_COLUMNS[key][0] for key in keys), "best", "flags"]
    marked = fits.listed.index(chosen) if chosen in fits.fits else None
    return Table(title, header, body, len(labels), " ".join(notes + _notes(fits, rows)), marked)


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
    hidden = set(_INDICES if has_latent_classes else ("icl", "smallest_class"))
    if not all("icl" in row for row in rows):
        hidden.add("icl")
    hidden |= {key for key in _COLUMNS if key.startswith("design_")} - {"design_bic", f"design_{fits.criterion}"}
    return [key for key in _COLUMNS if key not in hidden and any(row.get(key) is not None for row in rows)]


def _notes(fits: Fits, rows: list[Row]) -> list[str]:
    notes = []
    if "design_effect" in rows[0]:
        effect = number(rows[0]["design_effect"], 2)
        notes.append(f"adj.: for the sampling weights' design effect of {effect}; selection uses this.")
    notes.append("k: free parameters. best: starts that reached the best optimum.")
    if len(fits.listed) > len(fits):
        notes.append("A mixture must beat one class under either link, since classes can imitate the other's curve.")
    if any("scaling_factor" in row for row in rows):
        notes.append("scaling: the log-likelihood's factor in robust tests.")
    if any("diff_df" in row for row in rows):
        notes.append("Δ: the test against the row above.")
    if kinds := dict.fromkeys(flag.kind for fit in fits.listed for flag in fit.flags):
        notes.append("Flags: " + ", ".join(f"{_FLAGS[kind]} {kind.replace('_', ' ')}" for kind in kinds) + ".")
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


def describe_fits(fits: Fits, *, details: bool = True) -> Document:
    shown = fits.shown
    document: Document = [comparison("Models", fits, fits.scaled_rows, shown.fit if shown and len(fits) > 1 else None)]
    document += [_failure(failure, fits.size) for failure in fits.failures]
    document += [Text(note) for note in fits.notes]
    if shown is None:
        return [*document, Text("No model is admissible, so none is selected.", True)]
    if len(fits) > 1:
        document.append(Text(f"Selected: {name(shown.fit)}, because {shown.reason}."))
    return document + (describe_fit(shown.fit) if details else [])
