"""The table that compares models, and the documents of a range of fits and of a search."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from latentmix.models.fit import Fit
from latentmix.models.fits import Fits
from latentmix.procedures.exploration import Exploration
from latentmix.report.document import Document, Heading, Table, Text, number, p_value, significant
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


def comparison(title: str, fits: Fits, chosen: Fit | None) -> Table:
    """One row per model, with the columns that tell these models apart."""
    rows, latent = fits.rows, any(fit.entropy is not None or (fit.kind == "gom" and fit.classes > 1) for fit in fits)
    structures = list(dict.fromkeys(row.get("structure") for row in rows))
    labels: dict[str, list[str]] = {}
    for key in ("model", "factors", "classes", "vary"):
        if len(set(cells := [number(row.get(key)) for row in rows])) > 1 or key == fits.size:
            labels["groups" if key == "classes" and fits.data.schema.group else key] = cells
    notes = []
    if len(structures) > len({row.get("factors") for row in rows}):
        labels["structure"] = [str(structures.index(row["structure"]) + 1) for row in rows]
        notes += [f"Structure {index}: {structure}." for index, structure in enumerate(structures, 1)]

    hidden = _INDICES if latent else ("icl", "smallest_class")
    keys = [key for key in _COLUMNS if key not in hidden and any(row.get(key) is not None for row in rows)]
    keys = [key for key in keys if key != "icl" or all(key in row for row in rows)]
    if "design_effect" in rows[0]:
        keys = [
            key for key in keys if not key.startswith("design_") or key in ("design_bic", f"design_{fits.criterion}")
        ]
        effect = number(rows[0]["design_effect"], 2)
        notes.append(f"adj.: for the sampling weights' design effect of {effect}; selection uses this.")
    body = [
        [
            *(cells[index] for cells in labels.values()),
            *(_COLUMNS[key][1](row.get(key)) for key in keys),
            f"{row['reached_best']}/{row['starts']}",
            "".join(dict.fromkeys(_FLAGS[flag.kind] for flag in fit.flags)),
        ]
        for index, (fit, row) in enumerate(zip(fits, rows, strict=True))
    ]
    kinds = dict.fromkeys(flag.kind for fit in fits for flag in fit.flags)
    notes.append("k: free parameters. best: starts that reached the best optimum.")
    notes += ["Flags: " + ", ".join(f"{_FLAGS[kind]} {kind.replace('_', ' ')}" for kind in kinds) + "."] * bool(kinds)
    if counted := next((row for row in rows if "chi2_tr" in row), None):
        notes.append(
            f"χ²tr counts the {counted['chi2_tr_patterns']} patterns seen {counted['chi2_tr_threshold']} or more times."
        )
    if (error := max(row.get("loglik_error", 0) for row in rows)) >= 0.005:
        notes.append(f"Log-likelihoods that are not exact have errors up to about {error:.2g}.")
    header = [*labels, *(_COLUMNS[key][0] for key in keys), "best", "flags"]
    return Table(
        title, header, body, len(labels), " ".join(notes), fits.fits.index(chosen) if chosen in fits.fits else None
    )


def describe_fits(fits: Fits, *, details: bool = True) -> Document:
    shown = fits.shown
    document: Document = [comparison("Models", fits, shown.fit if shown and len(fits) > 1 else None)]
    document += [
        Text(f"No fit with {failure[fits.size]} {fits.size}: {failure['error']}", True) for failure in fits.failures
    ]
    document += [Text(note) for note in fits.notes]
    if shown is None:
        return [*document, Text("No model is admissible, so none is selected.", True)]
    if len(fits) > 1:
        document.append(Text(f"Selected: {name(shown.fit)}, because {shown.reason}."))
    return document + (describe_fit(shown.fit) if details else [])


def describe_exploration(found: Exploration, *, details: bool = True) -> Document:
    procedure = "Joint search" if found.procedure == "joint" else f"Procedure {found.procedure}"
    document: Document = [Heading(f"{procedure}, by {found.criterion.upper()}")]
    for position, step in enumerate(found.steps, 1):
        fit = step.choice.fit
        document.append(comparison(f"Step {position}. {step.title}", step.fits, fit))
        document.append(Text(f"Best: {name(fit)}, because {step.choice.reason}."))
        document += [Text(f"Its structure: {fit.structure}")] * (fit.kind == "efa")
    document += [Text(note, True) for note in found.notes]
    return document + (describe_fit(found.winner) if found.winner and details else [])
