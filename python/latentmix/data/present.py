"""A data set back in the user's terms."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING

import numpy as np

from latentmix.data.cells import cell_text, parse_number
from latentmix.data.dataset import MISSING, Codes, Dataset, Floats, Variable
from latentmix.data.kinds import MOST_RATINGS
from latentmix.data.names import counted, listing

if TYPE_CHECKING:
    import polars as pl


def describe(dataset: Dataset) -> str:
    """What was read, on one line; the rows left out and what was assumed, if anything, on a second.

    Before both comes a line on any items that are ordinal by default.
    """
    first, *others = dataset.notes or overview(dataset)
    return "\n".join(filter(None, [on_ordinal_default(dataset), first, " ".join(others)]))


def on_ordinal_default(dataset: Dataset) -> str:
    """A sentence on the items that are ordinal without being named so; empty if there are none."""
    names = dataset.ordinal_by_default
    if not names:
        return ""
    if len(names) == len(dataset.schema.items) > 1:
        subject = f"All {len(names):,} items are"
    else:
        subject = f"{counted(len(names), 'item')} ({listing(names)}) {'is' if len(names) == 1 else 'are'}"
    return (
        f"{subject} treated as ordinal, the default for ordered text and for at most {MOST_RATINGS} whole values; "
        "--continuous all (continuous='all' in Python) treats numbers as continuous."
    )


def overview(dataset: Dataset, kept_out: Collection[str] = ()) -> list[str]:
    """A sentence on what the data set holds, and one on the rows that a fit leaves out, if any.

    The covariates that are `kept_out` for a third step cost the fit no rows.
    """
    schema = dataset.schema
    kinds = {
        "categorical item": schema.nominal,
        "ordinal item": schema.ordinal,
        "continuous item": schema.normal,
        "count": schema.counts,
    }
    others = {"covariate": schema.covariates, "distal outcome": dataset.distal}
    parts = [counted(len(variables), noun) for noun, variables in (kinds | others).items() if variables]
    if schema.group:
        parts.append(counted(len(schema.group.categories or ()), "group"))
    missing = np.count_nonzero(dataset.codes == MISSING) + np.count_nonzero(np.isnan(dataset.values))
    share = missing / max(1, len(dataset) * len(schema.items))
    amount = "no" if not missing else "under 0.1% of" if share < 0.001 else f"{share:.1%} of"
    read = f"Read {counted(len(dataset), 'row')}: {', '.join(parts)}; {amount} answers missing."
    if not kept_out:
        return [read, *_left_out(dataset)]
    fitted = dataset.with_covariates([own.name for own in schema.covariates if own.name not in kept_out])
    return [read, *_left_out(fitted), *on_third_step_rows(fitted, dataset)]


def on_third_step_rows(fitted: Dataset, with_covariates: Dataset) -> list[str]:
    """A sentence on the rows that are in the fit but lack a covariate of the third step, if any."""
    count = int(np.count_nonzero(fitted.used & ~with_covariates.used))
    if not count:
        return []
    return [f"In the fit, but not in the third step: {counted(count, 'row')} with a missing covariate."]


def _left_out(dataset: Dataset) -> list[str]:
    parts = [f"{counted(count, 'row')} with {reason}" for reason, count in left_out(dataset).items()]
    return [f"Left out: {', '.join(parts)}."] if parts else []


def left_out(dataset: Dataset) -> dict[str, int]:
    """The rows that a fit leaves out, by the first reason that applies, such as "no answer"."""
    reasons = {
        "a weight of zero": None if dataset.weights is None else dataset.weights == 0,
        "a missing covariate": None if dataset.covariates is None else np.isnan(dataset.covariates).any(axis=1),
        "no group": None if dataset.groups is None else dataset.groups == MISSING,
        "no answer": ~dataset.answered,
    }
    seen = np.zeros(len(dataset), bool)
    counts = {}
    for reason, rows in reasons.items():
        if rows is not None and (count := int(np.count_nonzero(rows & ~seen))):
            counts[reason] = count
            seen |= rows
    return counts


def to_frame(dataset: Dataset) -> pl.DataFrame:
    """The items, the covariates and the group under the user's labels, null where missing."""
    import polars as pl

    schema = dataset.schema
    columns = [_labelled(variable, dataset.codes[:, j]) for j, variable in enumerate(schema.categorical)]
    columns += [_numbers(variable, dataset.values[:, j]) for j, variable in enumerate(schema.continuous)]
    if dataset.covariates is not None:
        columns += [_covariate(variable, dataset.covariate_values(variable)) for variable in schema.covariates]
    if schema.group and dataset.groups is not None:
        columns.append(_labelled(schema.group, dataset.groups))
    return pl.DataFrame(columns)


def _numbers(variable: Variable, values: Floats) -> pl.Series:
    import polars as pl

    series = pl.Series(variable.name, values, nan_to_null=True)
    return series.cast(pl.Int64) if variable.is_count and not (values >= 2**53).any() else series


def _covariate(variable: Variable, values: Floats) -> pl.Series:
    import polars as pl

    if variable.categories is None:
        return pl.Series(variable.name, values, nan_to_null=True)
    return _labelled(variable, np.nan_to_num(values, nan=MISSING).astype(np.uint8))


def _labelled(variable: Variable, codes: Codes) -> pl.Series:
    import polars as pl

    labels = variable.categories or ()
    numbers = [number for label in labels if (number := parse_number(label)) is not None and cell_text(number) == label]
    if len(numbers) == len(labels):
        whole = all(number.is_integer() and abs(number) < 2**53 for number in numbers)
        levels = pl.Series(variable.name, [*(map(int, numbers) if whole else numbers), None])
    elif labels == ("False", "True"):
        levels = pl.Series(variable.name, [False, True, None])
    else:
        # An Enum keeps the categories' order when the frame is read again.
        levels = pl.Series(variable.name, [*labels, None], pl.Enum(labels))
    return levels.gather(np.minimum(codes, len(labels)).astype(np.uint32))
