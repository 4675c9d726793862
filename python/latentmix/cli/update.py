"""The command that works on with a saved fit, and does not fit it again."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument

import latentmix as lm
from latentmix.cli.options import (
    AUXILIARIES,
    CLASS_NAMES,
    INDICES,
    LABELS,
    NEW_ROWS,
    OUTPUT,
    SEARCH,
    SavedFit,
    taking,
    without,
)

if TYPE_CHECKING:
    from latentmix.models.fits import Fits

_FURTHER = ("covariates", "distal", "categorical_covariates", "categorical_distal")


@taking(
    CLASS_NAMES,
    LABELS,
    without(AUXILIARIES, "three_step")
    | {"covariates": (str, "COLS", "Predictors of class membership, in a third step.")},
    NEW_ROWS,
    {"threads": SEARCH["threads"]},
    INDICES,
    OUTPUT,
)
def update(
    fit: SavedFit,
    file: Annotated[Path, Argument(metavar="FILE", help="The data that it was fitted to, with any further columns.")],
    **options: Any,
) -> None:
    """Order and name a saved fit's classes, or add covariates and outcomes, with no new search.

    \b
    Example: latentmix update results/fit.json answers.csv --class-order 2,1 --class-names Low,High --out named
    """
    from latentmix.cli.analysis import analyse

    analyse(lambda data, **given: _loaded(fit, data, given), file, options, saved_fit=fit)


def _loaded(path: Path, file: Path, options: dict[str, Any]) -> "Fits":
    from dataclasses import replace

    from latentmix.models.fits import Fits
    from latentmix.models.fitting import third_step_method
    from latentmix.models.job import announce
    from latentmix.models.provenance import after_call

    options.pop("threads", None)
    levels, correction = options.pop("reference_levels", None), options.pop("correction", None)
    if any(name in options for name in _FURTHER):
        fit = lm.load(path).with_auxiliaries(file, **options)
    else:
        fit = lm.load(path, file, **options)
    if levels:
        fit = fit.relabel(reference_levels=levels)
    method = third_step_method(fit.data, {"correction": correction, "three_step": fit.auxiliary is not None})
    fit = replace(fit, correction=method or fit.correction, commands=after_call(fit.commands, "update"))
    return Fits((fit,), announce(fit.data))
