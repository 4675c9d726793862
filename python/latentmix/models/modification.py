"""Modification indices: score tests of what a model fixes or holds equal, each with the way to free it."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from latentmix import _core
from latentmix.errors import EstimationError, ModelError
from latentmix.models.bridge import Plain, in_sentences, prepared
from latentmix.models.table import Row

if TYPE_CHECKING:
    from latentmix.models.fit import Fit

COLUMNS = ("statement", "constraint", "group", "class", "chisq", "df", "p", "expected_change", "free_with")

_FIELDS = ("item", "factor", "other")
_UP_TO_RIGHT_SIDE = re.compile(r"(?:`[^`]*`|[^`~|])*(?:~+|\|)\s*")


def modification_rows(fit: Fit) -> list[Row]:
    """The indices under the user's labels, largest first."""
    if fit.has_grades or fit.is_exploratory:
        raise ModelError("GoM and EFA have no constraints to free, and so no modification indices.")
    data = fit.data
    if fit.has("degenerate"):
        raise EstimationError("The solution is degenerate, so its scores test nothing.")
    with in_sentences():
        indices = _core.modification_indices(fit.values, prepared(data), fit.job)
    table = fit.values.table()
    listed = set(zip(table["block"], *(table[field].tolist() for field in _FIELDS), strict=True))
    return [_labelled(index, fit, _key(index) in listed) for index in indices]


def _key(index: Plain) -> tuple[str | int, ...]:
    """The parameter as the table's columns name it."""
    key = index["key"]
    return key["block"], *(-1 if key[field] is None else key[field] for field in _FIELDS)


def _labelled(index: Plain, fit: Fit, has_row: bool) -> Row:
    row = {column: index.get(column) for column in COLUMNS}
    group = index["group"] if fit.schema.group else None
    row["group"] = None if group is None else fit.schema.group_labels[group]
    row["class"] = index["class"] + 1 if fit.values.classes > 1 and index["class"] is not None else None
    if index["key"]["block"] in ("item_probabilities", "category_intercepts"):
        # An item's probabilities are freed together, by its name.
        row["statement"] = _core.quoted(fit.schema.items[index["key"]["item"]].name)
    is_fixed = row["constraint"] == "fixed"
    row["free_with"] = _freeing_statement(row, group, fit, has_row) if is_fixed else _freeing_option(row)
    return row


def _freeing_statement(row: Row, group: int | None, fit: Fit, has_row: bool) -> str:
    """What to add to the structure. A parameter that has a fixed row already needs `NA*`."""
    statement = _UP_TO_RIGHT_SIDE.sub(r"\g<0>NA*", row["statement"], count=1) if has_row else row["statement"]
    if row["class"] is not None:
        statement = f"class: {row['class']}; {statement}"
    elif group is not None:
        statement = f"group: {_core.quoted(fit.schema.group_labels_as_read[group])}; {statement}"
    advice = f'--structure "{"…; " if fit.structures else ""}{statement}"'
    return f"{advice}, in place of any value" if has_row and _may_fix_values(fit) else advice


def _may_fix_values(fit: Fit) -> bool:
    """Whether the user's own syntax has modifiers, which a further statement must not contradict."""
    texts = [text for structure in fit.structures for text in structure.syntax]
    own_texts = texts[1:] if fit.asked.waves else texts
    return any("*" in text for text in own_texts)


def _freeing_option(row: Row) -> str:
    option = {"equal_in_classes": "--vary", "equal_in_groups": "--partial"}.get(row["constraint"])
    return f'{option} "{row["statement"]}"' if option else f"remove the label of {row['statement']}"
