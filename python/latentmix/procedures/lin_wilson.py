"""Lin and Wilson's two-stage method: classes by the mixed Rasch model, and then dimensions within each class."""

from __future__ import annotations

from dataclasses import replace

from latentmix.data.options import option
from latentmix.errors import ModelError
from latentmix.models.constraints import varying
from latentmix.models.factor import confirmatory
from latentmix.models.kinds import ItemModel
from latentmix.models.request import Asked
from latentmix.procedures.classes_first import within_classes
from latentmix.procedures.exploration import Exploration
from latentmix.procedures.structure_search import find_structure
from latentmix.procedures.workbench import Step, Workbench

NAME = "lin-wilson"
ITEM_MODEL: ItemModel = "pcm"
"""Unless `rsm` is asked for."""


def two_stage(bench: Workbench) -> Exploration:
    """One-dimensional mixed Rasch models pick the classes, and in each the MRCMLM picks the dimensions."""
    schema = bench.data.schema
    if len(schema.ordinal) < len(schema.items):
        raise ModelError(
            f"Lin and Wilson's method needs items that are all ordinal; name them with {option('ordinal')}."
        )
    if not bench.kinds.is_rasch:
        raise ModelError(f"Lin and Wilson's method uses Rasch models; set {option('item_model')} to pcm or rsm.")
    # A rating scale item's location is its intercept, and the thresholds are only the steps about it.
    difficulties = ("intercepts", "thresholds") if bench.kinds.model == "rsm" else ("thresholds",)
    mixtures = bench.fmms([bench.one_factor], vary=varying(("factor-cov", *difficulties)))
    classes = bench.step("Classes, by the mixed Rasch model", mixtures)
    return within_classes(NAME, bench, classes, _dimensions, invariance="configural")


def _dimensions(bench: Workbench, number: int) -> Step:
    """Lin and Wilson knew their dimensions. Here one dimension is set against those that the correlations suggest."""
    suggested = find_structure(bench.on_correlations(), bench.retention, f"in class {number}").structure
    structures = [bench.one_factor, suggested] if len(suggested) > 1 else [bench.one_factor]
    models = [replace(confirmatory(bench.data, [own], Asked()), kinds=bench.kinds) for own in structures]
    fits = bench.fit((model.request(1) for model in models), starts=None)
    return bench.step(f"Dimensions in class {number}, by the MRCMLM", fits)
