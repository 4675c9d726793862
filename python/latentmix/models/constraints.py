"""What differs between classes and between groups: the options `vary`, `invariance` and `partial`."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Literal

from latentmix.data import Dataset
from latentmix.data.options import option
from latentmix.errors import ModelError
from latentmix.models.kinds import refuse_for_kinds
from latentmix.models.options import one_of, refuse_unused
from latentmix.models.request import FACTOR_BLOCKS, LEVELS, Asked

Invariance = Literal["configural", "metric", "strong", "strict"]
Differences = str | Iterable[str] | None
"""Blocks or single parameters, as a list or as in `"residuals, y3 ~ 1, f =~ y2"`."""

BLOCKS = (*FACTOR_BLOCKS, "thresholds", "residual-cov", "regressions", "variances", "covariances")

NO_COVARIANCES = "items cannot covary in a model with ordinal items or counts"

_ENTRY = re.compile(r"(?:`[^`]*`|[^,;])+")
"""Up to the next comma or semicolon that is not part of a quoted name."""


def differences(given: Differences) -> tuple[str, ...]:
    """The blocks named, in the order of `BLOCKS`, and then the other entries, which the crate checks."""
    if given is None:
        return ()
    texts = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    entries = [entry.strip() for text in texts for entry in _ENTRY.findall(str(text)) if entry.strip()]
    words = {entry: entry.lower().replace("_", "-") for entry in entries}
    blocks = [block for block in BLOCKS if block in words.values()]
    return (*blocks, *(entry for entry, word in words.items() if word not in BLOCKS))


def check_words(entries: Iterable[str]) -> None:
    """Refuse an entry that is neither a block nor a statement, before there are data to fit."""
    for entry in entries:
        if "~" not in entry and "|" not in entry and entry not in BLOCKS:
            raise ModelError(
                f"What varies must be one of {', '.join(BLOCKS)}, or a parameter such as 'y3 ~ 1', not {entry!r}."
            )


def varying(vary: Differences, zero_intercepts: bool = False) -> tuple[str, ...]:
    """What differs between classes."""
    named = differences(vary)
    if zero_intercepts and "intercepts" in named:
        raise ModelError("Intercepts cannot both be zero and vary between classes.")
    return named


def varying_blocks(vary: Differences, zero_intercepts: bool = False) -> tuple[str, ...]:
    """The same for a search, which knows no factors yet and so no single parameters."""
    known = (*FACTOR_BLOCKS, "thresholds")
    return tuple(one_of("What varies in a search", word, known) for word in varying(vary, zero_intercepts))


def constraints(data: Dataset, vary: tuple[str, ...], invariance: str | None, partial: Differences) -> Asked:
    """What differs between classes and between the data's groups, which are strongly invariant by default."""
    _check_blocks_exist(data, {"vary": vary, "partial": differences(partial)})
    if not data.schema.group and invariance is None and partial is None:
        return Asked(vary)
    level, freed = one_of("invariance", invariance or "strong", LEVELS), differences(partial)
    if not data.schema.group:
        given = {"invariance": invariance, "partial": freed or None}
        refuse_unused(given, given, f"there are no groups; name their column with {option('group')}")
        return Asked(vary)
    if level == "configural":
        reason = f"under configural invariance everything differs already; choose a level with {option('invariance')}"
        refuse_unused({"partial": freed or None}, ["partial"], reason)
    return Asked(vary, level, freed)


def _check_blocks_exist(data: Dataset, named: dict[str, tuple[str, ...]]) -> None:
    """Refuse to free a block that the kinds of item leave empty."""
    schema = data.schema

    def naming(*blocks: str) -> list[str]:
        return [name for name, entries in named.items() if not set(entries).isdisjoint(blocks)]

    if not schema.ordinal:
        refuse_for_kinds(data, naming("thresholds"), f"no item is ordinal; name those with {option('ordinal')}")
    if schema.ordinal or schema.counts:
        refuse_for_kinds(data, naming("residual-cov", "covariances"), NO_COVARIANCES)
        if not schema.normal:
            refuse_for_kinds(data, naming("residuals", "variances"), "only continuous items have residual variances")
