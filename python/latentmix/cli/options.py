"""The options that several commands share, declared once."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

File = Annotated[Path, typer.Argument(metavar="FILE", help="CSV, Excel, SPSS, Stata, SAS, Parquet or Mplus data.")]
SavedFit = Annotated[Path, typer.Argument(help="A saved fit, such as the fit.json that --out writes.")]
Group = dict[str, tuple[Any, str, str]]
"""Each option's type, placeholder and help."""


def without(group: Group, *names: str) -> Group:
    return {name: option for name, option in group.items() if name not in names}


READING: Group = {
    "items": (str, "COLS", "The items, as a,b,c or first:last. By default, every column with no other role."),
    "id": (str, "COL", "A column that identifies rows in the output."),
    "weights": (str, "COL", "A column of weights, or none to set an SPSS file's own aside."),
    "weight_kind": (str, "KIND", "frequency or sampling. Whole numbers need it, unless they count patterns."),
    "cluster": (str, "COL", "A survey's clusters (primary sampling units), for standard errors and tests."),
    "strata": (str, "COL", "A survey's strata. Clusters are counted within them."),
    "missing": (list[str], "CODES", "Missing-value codes, as in --missing=-99,999; age=99 is for one column."),
    "valid": (str, "CODES", "Values that look like missing-value codes but are real."),
    "names": (str, "NAMES", "Column names, for a file with no header."),
    "sheet": (str, "SHEET", "A workbook's sheet, by name or number."),
    "decimal": (str, "MARK", "The decimal mark, where a file leaves it open."),
    "encoding": (str, "NAME", "A text file's encoding, by any name that Python knows."),
}
NEW_ROWS = without(READING, "items", "weights", "weight_kind", "cluster", "strata")
"""How to read data for a fit that has its items and design already."""
KINDS: Group = {
    "ordinal": (str, "COLS", "The items whose answers are ordered categories, or all."),
    "continuous": (str, "COLS", "The items that are continuous, or all."),
    "count": (str, "COLS", "The items that are Poisson counts, or all."),
    "levels": (list[str], "ANSWERS", "Text answers from lowest to highest, as in 'No,Maybe,Yes'; once for each scale."),
    "item_model": (str, "NAME", "For ordinal items: graded (default), gpcm, pcm or rsm."),
    "link": (str, "NAME", "Of the graded model: logit (default) or probit."),
}
SEARCH: Group = {
    "criterion": (str, "NAME", "bic (default), aic, sabic, sbic, caic, icl, awe, blrt, vlmr or lmr; GoM has more."),
    "starts": (int, "N", "Exactly this many starts. By default, as many as it takes to settle the best."),
    "seed": (int, "S", "The seed of all random numbers (default 0)."),
    "threads": (int, "T", "Threads to use. By default, one per core; results do not depend on it."),
    "tolerance": (float, "TOL", "The relative gain below which a start has converged."),
    "max_iterations": (int, "N", "The most iterations of one start."),
    "se": (str, "KIND", "Standard errors: robust (default), observed or bootstrap."),
    "no_se": (bool, "", "Skip standard errors."),
    "draws": (int, "N", "Bootstrap draws (default 199)."),
}
AUXILIARIES: Group = {
    "covariates": (str, "COLS", "Predictors of class membership."),
    "distal": (str, "COLS", "Outcomes to compare between classes, in a third step."),
    "categorical_covariates": (str, "COLS", "Covariates whose numbers are categories."),
    "reference_levels": (list[str], "LIST", "Categorical covariates' references, as in 'sex=Female,region=North'."),
    "categorical_distal": (str, "COLS", "Outcomes whose numbers are categories."),
    "three_step": (bool, "", "Keep the covariates out of the fit, and relate them to the classes afterwards."),
    "correction": (str, "KIND", "The third step's: ml, bch or naive. By default ml for covariates, bch for outcomes."),
    "no_adjust": (bool, "", "Do not adjust the outcomes for the covariates and the group."),
    "by_group": (bool, "", "Run the third step within each group, even where groups share their classes."),
    "first_step_known": (bool, "", "Leave the first step's uncertainty out of the third step's errors, as Mplus does."),
}
MIXTURE: Group = {
    **AUXILIARIES,
    "blrt": (bool, "", "Test each model against one class fewer by the parametric bootstrap."),
    "blrt_starts": (int, "N", "Starts in each bootstrap sample (default 20)."),
    "vlmr": (bool, "", "Test each model against one class fewer by VLMR and its adjusted form."),
}
VARY: Group = {
    "vary": (str, "LIST", "What else differs between classes: blocks or parameters, as in 'residuals, y3 ~ 1'."),
}
GROUPS: Group = {
    "group": (str, "COL", "The column of known groups."),
    "invariance": (str, "LEVEL", "Between groups: configural, metric, strong (default) or strict."),
    "partial": (str, "LIST", "What differs between groups all the same, as in 'f =~ y3, y3 ~ 1'."),
}
INDICES: Group = {
    "modification_indices": (bool, "", "Add score tests of what is fixed or held equal, and how to free it."),
}
LABELS: Group = {
    "label": (list[str], "'COL=TEXT'", "What tables and figures call a variable, as in 'q1=Feels sad'; once for each."),
    "category_labels": (list[str], "LIST", "New labels, as in '0=No,1=Yes' for all items or 'q1:q3: 0=No,1=Yes'."),
    "plotted": (
        list[str],
        "ANSWER",
        "The category shown, as in No or 'q1:q3: No'. By default yes, or else the second.",
    ),
}
CLASS_NAMES: Group = {
    "class_order": (str, "LIST", "The classes' present numbers in the order you want, as in 2,1,3."),
    "class_names": (str, "NAMES", "A name for each class, in that order, as in 'Low,Middle,High'."),
    "reference_class": (str, "CLASS", "The class, by name or new number, that log odds are against (default 1)."),
}
NAMING: Group = {
    "select": (int, "N", "Show the model with this many classes, whatever the criterion says."),
    **CLASS_NAMES,
    **LABELS,
}
OUTPUT: Group = {
    "diagnostics": (bool, "", "Add classification tables, chi-square tests, bivariate residuals and patterns."),
    "json": (bool, "", "Print one JSON object and no tables."),
    "out": (Path, "DIR", "Write rows, parameters, figures, a report and the saved fit to this folder."),
    "overwrite": (bool, "", "Replace an earlier result at --out."),
}


def taking(*groups: Group) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command these options. It receives those that were set as keyword arguments."""

    def parameter(name: str, kind: Any, placeholder: str, text: str) -> inspect.Parameter:
        option = typer.Option(f"--{name.replace('_', '-')}", metavar=placeholder or None, help=text, show_default=False)
        annotation = Annotated[bool, option] if kind is bool else Annotated[kind | None, option]
        return inspect.Parameter(
            name, inspect.Parameter.KEYWORD_ONLY, default=False if kind is bool else None, annotation=annotation
        )

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        shared = {name: parameter(name, *option) for group in groups for name, option in group.items()}
        own = [p for p in inspect.signature(command).parameters.values() if p.kind != p.VAR_KEYWORD]

        @functools.wraps(command)
        def run(**given: Any) -> None:
            options = {
                name: value
                for name, value in given.items()
                if name not in shared or (value is not None and value is not False)
            }
            command(**options | ({"missing": ",".join(options["missing"])} if "missing" in options else {}))

        run.__signature__ = inspect.Signature([*own, *shared.values()])  # type: ignore[attr-defined]
        run.__annotations__ = {p.name: p.annotation for p in [*own, *shared.values()]}
        return run

    return decorate
