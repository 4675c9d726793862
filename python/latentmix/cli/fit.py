"""The commands that analyse a file."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import latentmix as lm
from latentmix.cli import output
from latentmix.cli.options import (
    AUXILIARIES,
    CLASS_NAMES,
    GROUPS,
    INDICES,
    KINDS,
    LABELS,
    MIXTURE,
    NAMING,
    NEW_ROWS,
    OUTPUT,
    READING,
    SEARCH,
    VARY,
    File,
    SavedFit,
    taking,
    without,
)

Classes = Annotated[str, Option(metavar="RANGE", help="The numbers of classes, as 3, 1-6 or 2,4-6.")]
ClassesToSix = Annotated[
    str | None, Option(metavar="RANGE", help="The numbers of classes, as 3, 1-6 (default) or 2,4-6.")
]
ClassesToFour = Annotated[
    str | None, Option(metavar="RANGE", help="The numbers of classes, as 3, 1-4 (default) or 2,4-6.")
]
Factors = Annotated[str, Option(metavar="RANGE", help="The numbers of factors.")]
Continuous = Annotated[str | None, Option(metavar="COLS", help="The items that are continuous.")]
Variances = Annotated[
    str, Option(metavar="KIND", help="Continuous items' variances: equal or varying between classes.")
]
Covariances = Annotated[str, Option(metavar="KIND", help="Continuous items' covariances: zero, equal or varying.")]
Rotation = Annotated[str, Option(metavar="NAME", help="geomin, oblimin, varimax, promax, independent-cluster or none.")]
Vary = Annotated[
    str | None,
    Option(metavar="LIST", help="What else differs: factor-cov, residuals, intercepts, thresholds, loadings."),
]
Zero = Annotated[
    bool, Option("--zero-intercepts", help="Hold the intercepts at zero. Only if a class's means are zero.")
]
STRUCTURE = Option(metavar="SYNTAX", help="lavaan's syntax, as in 'f =~ y1:y5; y1 ~~ y2; f ~ x', or a file of it.")
ADDED = {"structure": (str, "SYNTAX", "More in lavaan's syntax, as in 'y1 ~ x', or a file.")}


def analyse_with(model: str, file: Path, **options: Any) -> None:
    from latentmix.cli.analysis import analyse

    analyse(getattr(lm, model), file, options)


@taking(KINDS, ADDED, VARY, GROUPS, READING, MIXTURE, SEARCH, NAMING, INDICES, OUTPUT)
def lca(
    file: File,
    classes: ClassesToSix = None,
    variances: Variances = "equal",
    covariances: Covariances = "zero",
    **options: Any,
) -> None:
    """Latent classes of categorical or mixed items.

    \b
    Example: latentmix fit lca answers.csv --items q1:q8 --classes 1-5 --blrt
    """
    analyse_with("lca", file, classes=classes, variances=variances, covariances=covariances, **options)


@taking(KINDS, ADDED, VARY, GROUPS, READING, MIXTURE, SEARCH, NAMING, INDICES, OUTPUT)
def lpa(
    file: File,
    classes: ClassesToSix = None,
    variances: Variances = "equal",
    covariances: Covariances = "zero",
    **options: Any,
) -> None:
    """Latent profiles of continuous or ordinal items.

    Items with at most 11 whole values are ordinal by default.

    \b
    Example: latentmix fit lpa scales.sav --classes 1-4 --variances varying
    """
    analyse_with("lpa", file, classes=classes, variances=variances, covariances=covariances, **options)


@taking(
    {
        "plain_starts": (bool, "", "Search only from random starts with every alpha at 0.2, as Finch did."),
        "chains": (int, "N", "Gibbs chains (default 4)."),
        "sweeps": (int, "N", "Sweeps of each Gibbs chain (default 4000)."),
    },
    READING,
    SEARCH,
    without(NAMING, "reference_class"),
    OUTPUT,
)
def gom(
    file: File,
    classes: Classes = "1-4",
    method: Annotated[str, Option(metavar="NAME", help="ml, variational or gibbs.")] = "ml",
    continuous: Continuous = None,
    variances: Variances = "equal",
    **options: Any,
) -> None:
    """Grades of membership in extreme profiles.

    \b
    Example: latentmix fit gom answers.csv --classes 2-3
    """
    analyse_with("gom", file, classes=classes, method=method, continuous=continuous, variances=variances, **options)


@taking(KINDS, READING, SEARCH, LABELS, OUTPUT)
def efa(file: File, factors: Factors = "1-4", rotation: Rotation = "geomin", **options: Any) -> None:
    """Exploratory factor analysis.

    \b
    Example: latentmix fit efa tests.csv --items x1:x9 --factors 1-4
    """
    analyse_with("efa", file, factors=factors, rotation=rotation, **options)


@taking(
    KINDS,
    {"partial": GROUPS["partial"]},
    {name: MIXTURE[name] for name in ("categorical_covariates", "reference_levels")},
    READING,
    SEARCH,
    LABELS,
    INDICES,
    OUTPUT,
)
def cfa(
    file: File,
    structure: Annotated[str | None, STRUCTURE] = None,
    group: Annotated[str | None, Option(metavar="COL", help="The column of known groups.")] = None,
    invariance: Annotated[str, Option(metavar="LEVEL", help="configural, metric, strong or strict.")] = "configural",
    group_structure: Annotated[
        list[str] | None, Option(metavar="'LABEL: SYNTAX'", help="One group's own structure.")
    ] = None,
    **options: Any,
) -> None:
    """Confirmatory factor analysis, in one group or several.

    \b
    Example: latentmix fit cfa tests.csv --structure "f =~ x1 + x2 + x3" --group school --invariance metric
    """
    from latentmix.cli.analysis import by_group

    analyse_with(
        "cfa",
        file,
        structure=structure,
        group=group,
        invariance=invariance,
        structures=by_group(group_structure or []),
        **options,
    )


@taking(KINDS, VARY, GROUPS, READING, MIXTURE, SEARCH, NAMING, INDICES, OUTPUT)
def fmm(
    file: File,
    structure: Annotated[str, STRUCTURE],
    classes: ClassesToFour = None,
    variant: Annotated[str | None, Option(metavar="NAME", help="Clark et al.'s FMM-1, FMM-2, FMM-3 or FMM-4.")] = None,
    zero_intercepts: Zero = False,
    **options: Any,
) -> None:
    """Factor mixtures with a known structure.

    Items with at most 11 whole values are ordinal by default. The blocks that may vary are factor-cov, residuals,
    intercepts, thresholds, loadings, residual-cov and regressions.

    \b
    Example: latentmix fit fmm tests.csv --structure "f1 =~ x1 + x2 + x3; f2 =~ x4 + x5 + x6" --vary factor-cov
    """
    analyse_with(
        "fmm", file, structure=structure, classes=classes, variant=variant, zero_intercepts=zero_intercepts, **options
    )


@taking(
    KINDS,
    ADDED,
    VARY,
    GROUPS,
    without(READING, "items"),
    MIXTURE,
    SEARCH,
    NAMING,
    INDICES,
    OUTPUT,
)
def growth(
    file: File,
    items: Annotated[str, Option(metavar="COLS", help="The measure at each time, in order, as a,b,c or first:last.")],
    classes: ClassesToFour = None,
    times: Annotated[str | None, Option(metavar="LIST", help="Each item's time. By default 0,1,2,...")] = None,
    degree: Annotated[int, Option(metavar="N", help="Of the curve, up to 3. Its factors are i, s, q and c.")] = 1,
    random: Annotated[
        str, Option(metavar="WHICH", help="The factors that vary within a class: all, intercept or none.")
    ] = "all",
    **options: Any,
) -> None:
    """Growth curves, latent class growth analysis and growth mixtures.

    Waves with at most 11 whole values are ordinal by default.

    \b
    Example: latentmix fit growth waves.csv --items y1:y4 --classes 1-3 --structure "i + s ~ x"
    """
    analyse_with("growth", file, items=items, classes=classes, times=times, degree=degree, random=random, **options)


@taking(KINDS, READING, without(AUXILIARIES, "by_group"), SEARCH, OUTPUT)
def explore(
    file: File,
    procedure: Annotated[
        str, Option(metavar="NAME", help="joint, Su and Chen's 1, 2, 2-lpa or 3, or lin-wilson.")
    ] = "joint",
    factors: Annotated[
        str | None, Option(metavar="RANGE", help="The numbers of factors. By default, as many as the data call for.")
    ] = None,
    classes: Classes = "1-4",
    vary: Vary = None,
    zero_intercepts: Zero = False,
    rotation: Rotation = "geomin",
    **options: Any,
) -> None:
    """Search for factors and classes when both are unknown.

    \b
    Example: latentmix explore tests.csv --items x1:x9
    """
    analyse_with(
        "explore",
        file,
        procedure=procedure,
        factors=factors,
        classes=classes,
        vary=vary,
        zero_intercepts=zero_intercepts,
        rotation=rotation,
        **options,
    )


@taking(READING, SEARCH, without(CLASS_NAMES, "reference_class"), LABELS, OUTPUT)
def compare(file: File, classes: Classes = "1-4", continuous: Continuous = None, **options: Any) -> None:
    """Classes or partial membership? LCA against GoM, with a test.

    \b
    Example: latentmix compare answers.csv --classes 1-3
    """
    analyse_with("compare", file, classes=classes, continuous=continuous, **options)


@taking(NEW_ROWS)
def predict(
    fit: SavedFit,
    file: File,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="The CSV file to write. By default, standard output.")
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace that file.")] = False,
    **options: Any,
) -> None:
    """Classify new data with a saved fit.

    \b
    Example: latentmix predict results/fit.json wave2.csv --id person --out wave2-classes.csv
    """
    output.write_table(lm.load(fit).predict(file, **options), out, overwrite, [fit, file])
