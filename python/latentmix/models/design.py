"""What a fit keeps of its survey design, and the tests that do not hold under one."""

from __future__ import annotations

from collections.abc import Sequence

from latentmix.data import Dataset
from latentmix.errors import ModelError
from latentmix.models.bridge import Plain, prepared
from latentmix.models.table import Row

_WITHHELD = {
    "blrt": "The bootstrap likelihood-ratio test does not hold with {design}, which its draws do not imitate.",
    "chi_square": "The χ² tests of the table of answers do not hold with {design}, which affect each cell differently.",
}


def design_of(data: Dataset) -> Row | None:
    """`None` unless there are clusters, strata or unequal sampling weights.

    It has the columns' names as `weights`, `cluster` and `strata`; the `weight_kind`; `n_clusters` and `n_strata`; the
    design's degrees of freedom `df`; and the mean design `effect`. What the design lacks is `None`.
    """
    found = prepared(data).design()
    if not found.pop("is_complex"):
        return None
    columns = {role: data.design_columns.get(role) for role in ("weights", "cluster", "strata")}
    return columns | {"weight_kind": None if data.weights is None else data.weight_kind} | found


def has_clusters(design: Row | None) -> bool:
    return design is not None and design["n_clusters"] is not None


def why_withheld(test: str, design: Row | None) -> str | None:
    """A sentence, if the test does not hold under the design."""
    if design is None or test not in _WITHHELD:
        return None
    if has_clusters(design):
        return _WITHHELD[test].format(design="clusters")
    has_unequal_weights = design["effect"] > 1 + 1e-9
    return _WITHHELD[test].format(design="sampling weights") if has_unequal_weights else None


def check_criterion_holds(criterion: str, design: Row | None) -> None:
    """Refuse to select by a test that does not hold under the design."""
    if reason := why_withheld(criterion, design):
        raise ModelError(f"{reason} Select by BIC, which is adjusted for the design.")


def notes_on_chi_square(records: Sequence[Plain]) -> list[str]:
    """Why the χ² of these fits has no p-value, if that is for want of clusters."""
    tested = [record for record in records if record["indices"] and record["indices"]["df"] > 0]
    if not tested or tested[0]["indices"]["chisq_p"] is not None or not has_clusters(tested[0]["design"]):
        return []
    return [
        f"The scaled χ² has no p-value: with only {tested[0]['design']['df']} degrees of freedom between clusters, "
        "it rejects a true model far too often."
    ]
