"""A survey's clusters and strata."""

from __future__ import annotations

from collections.abc import Sequence, Set
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from latentmix.data.cells import cell_text, is_blank, tidy
from latentmix.data.dataset import NO_UNIT, Dataset, Units
from latentmix.data.declared import Answer, Declared, answer_of
from latentmix.data.names import counted, find, listing
from latentmix.data.options import ReadOptions, option
from latentmix.data.table import Column, Table
from latentmix.data.variables import declared_in, value_labels
from latentmix.errors import DataError

_UNIT = {"cluster": "cluster", "strata": "stratum"}
"""What one label of each option's column is called."""
_UNKNOWN = -1

_Numbers = NDArray[np.intp]


def design_columns(table: Table, options: ReadOptions) -> dict[str, str]:
    """The column of each of `cluster` and `strata` that is given."""
    given = {"cluster": options.get("cluster"), "strata": options.get("strata")}
    return {role: find(table, name) for role, name in given.items() if name is not None}


def with_design(
    dataset: Dataset, used: NDArray[np.bool_], table: Table, missing: Declared, options: ReadOptions
) -> Dataset:
    """The data set with its clusters and strata, which every `used` row must have."""
    columns = design_columns(table, options)
    if not columns:
        return dataset
    labels = {role: _labels(role, name, table, missing) for role, name in columns.items()}
    for role, name in columns.items():
        _check_used_rows(role, name, labels[role], used, table)

    is_placed = np.all([own != _UNKNOWN for own in labels.values()], axis=0)
    strata = _numbered([labels["strata"]], is_placed) if "strata" in labels else None
    clusters = _numbered(list(labels.values()), is_placed) if "cluster" in labels else None
    table.notes.append(_on_sizes(columns, clusters, strata, is_placed))
    if strata is not None:
        table.notes += _on_lone_units(table[columns["strata"]], clusters, strata, is_placed)
    return replace(dataset, clusters=clusters, strata=strata, design_columns=dataset.design_columns | columns)


def _labels(role: str, name: str, table: Table, missing: Declared) -> _Numbers:
    """A number for each row's label. As in an ID, its text counts: class 1.1 is not class 1.10."""
    column = table[name]
    texts, index = _distinct_texts(column)
    declared = declared_in(missing, name, column)
    # Cluster 9 is a cluster, whatever that code means among the answers.
    kept = {code for code in declared - missing.only_of(name) if isinstance(code, float) and code >= 0}
    answers = {text: answer_of(text) for text in texts if not is_blank(text)}
    numbers = {text: number for number, text in enumerate(answers) if answers[text] not in declared - kept}
    _note_doubts(role, name, {text: answers[text] for text in numbers}, kept, table)
    return np.array([numbers.get(text, _UNKNOWN) for text in texts], np.intp)[index]


def _distinct_texts(column: Column) -> tuple[list[str], _Numbers]:
    """The text of each stored cell that some row holds, and each row's index into those."""
    cells, index = np.unique(column.data, return_inverse=True)
    if column.texts is None:
        return [cell_text(cell) for cell in cells.tolist()], index
    return [tidy(column.texts[cell]) for cell in cells.tolist()], index


def _note_doubts(role: str, name: str, answers: dict[str, Answer], codes: Set[float], table: Table) -> None:
    for code in sorted(codes & set(answers.values())):
        table.notes.append(f"{code:g} is read as a {_UNIT[role]} in {name!r}, not as a missing value.")
    first_spelling: dict[Answer, str] = {}
    for text, answer in answers.items():
        if first_spelling.setdefault(answer, text) != text:
            table.notes.append(f"In {name!r}, {first_spelling[answer][:40]!r} and {text[:40]!r} are kept apart.")
            break


def _check_used_rows(role: str, name: str, labels: _Numbers, used: NDArray[np.bool_], table: Table) -> None:
    lacking = used & (labels == _UNKNOWN)
    if lacking.any():
        others = int(lacking.sum()) - 1
        where = table.place(int(lacking.argmax())) + (f" and {counted(others, 'other row')}" if others else "")
        raise DataError(
            f"The {_UNIT[role]} in column {name!r} is missing in {where}; fill it in, or remove those rows."
        )
    if np.ptp(labels[labels != _UNKNOWN]) == 0:
        raise DataError(f"Column {name!r} has the same {_UNIT[role]} in every row; leave {option(role)} out.")


def _numbered(labels: Sequence[_Numbers], is_placed: NDArray[np.bool_]) -> Units:
    """Each combination of labels gets a number in order of appearance, however a file stores them."""
    keys = np.ravel_multi_index([own[is_placed] for own in labels], [own.max() + 1 for own in labels])
    _, first_rows, index = np.unique(keys, return_index=True, return_inverse=True)
    numbers = np.full(len(is_placed), NO_UNIT, np.uint32)
    numbers[is_placed] = first_rows.argsort().argsort()[index]
    return numbers


def _on_sizes(
    columns: dict[str, str], clusters: Units | None, strata: Units | None, is_placed: NDArray[np.bool_]
) -> str:
    parts = []
    if clusters is not None:
        parts.append(f"{clusters[is_placed].max() + 1:,} clusters ({columns['cluster']!r})")
    if strata is not None:
        parts.append(f"{strata[is_placed].max() + 1:,} strata ({columns['strata']!r})")
    return f"The sample has {' in '.join(parts)}."


def _on_lone_units(column: Column, clusters: Units | None, strata: Units, is_placed: NDArray[np.bool_]) -> list[str]:
    """A sentence on the strata that have only one cluster, or without clusters only one row."""
    rows = np.flatnonzero(is_placed)
    if clusters is not None:
        rows = rows[np.unique(clusters[rows], return_index=True)[1]]
    lone_rows = rows[np.bincount(strata[rows])[strata[rows]] == 1]
    if not len(lone_rows):
        return []
    texts, index = _distinct_texts(column)
    names = listing([value_labels(column).get(answer_of(texts[i]), texts[i]) for i in index[lone_rows[:4]]], 3)
    unit = "row" if clusters is None else "cluster"
    return [f"A stratum with a single {unit} ({names}) is measured from the overall mean, which errs on the safe side."]
