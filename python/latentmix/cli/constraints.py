"""The commands that compare a model's constraints."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import latentmix as lm
from latentmix.cli import output
from latentmix.cli.fit import STRUCTURE, Classes, analyse_with
from latentmix.cli.options import (
    CLASS_NAMES,
    GROUPS,
    INDICES,
    KINDS,
    LABELS,
    MIXTURE,
    OUTPUT,
    READING,
    SEARCH,
    VARY,
    File,
    Group,
    SavedFit,
    taking,
    without,
)

_NAMING = without(CLASS_NAMES, "reference_class") | LABELS
_BOOTSTRAP: Group = {
    "blrt": (bool, "", "Also test each level by the parametric bootstrap, which small groups need."),
    "blrt_starts": MIXTURE["blrt_starts"],
}


@taking(KINDS, READING, SEARCH, _NAMING, INDICES, OUTPUT)
def variants(file: File, structure: Annotated[str, STRUCTURE], classes: Classes = "1-4", **options: Any) -> None:
    """Latent profiles, CFA, and Clark et al.'s FMM-1 to FMM-4 in one table.

    \b
    Example: latentmix variants tests.csv --structure "f =~ x1:x6" --classes 2-3
    """
    analyse_with("variants", file, structure=structure, classes=classes, **options)


@taking({"partial": GROUPS["partial"]}, _BOOTSTRAP, VARY, KINDS, READING, SEARCH, _NAMING, INDICES, OUTPUT)
def invariance(
    file: File,
    group: Annotated[str, Option(metavar="COL", help="The column of known groups.")],
    structure: Annotated[str | None, STRUCTURE] = None,
    classes: Annotated[int, Option(metavar="N", help="The number of latent classes in each group.")] = 1,
    **options: Any,
) -> None:
    """Configural, metric, strong and strict invariance, each tested against the last.

    Without factors, it tests whether latent classes or profiles are the same in every group.

    \b
    Example: latentmix invariance tests.csv --structure "f =~ x1:x6" --group school --partial "x3 ~ 1"
    Example: latentmix invariance survey.csv --items q1:q8 --group sex --classes 3
    """
    analyse_with("invariance", file, structure=structure, group=group, classes=classes, **options)


def test(
    smaller: SavedFit,
    larger: SavedFit,
    data: Annotated[
        Path | None, Option(metavar="FILE", help="The data of both fits. With clusters, the p-value needs them.")
    ] = None,
    json: Annotated[bool, Option("--json", help="Print one JSON object and no tables.")] = False,
) -> None:
    """The likelihood-ratio test of a saved fit against one in which it is nested.

    \b
    Example: latentmix test metric/fit.json configural/fit.json
    """
    from latentmix.report.constraints import describe_test

    result = lm.nested_test(lm.load(smaller, data), lm.load(larger, data))
    if json:
        output.print_json(result.to_dict())
    else:
        output.show(describe_test(result))
