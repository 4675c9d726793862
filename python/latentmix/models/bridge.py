"""Data on its way into the Rust core, and the core's messages on their way out."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from weakref import WeakKeyDictionary

from latentmix import _core
from latentmix.data import Dataset
from latentmix.errors import LatentmixError

Plain = dict[str, Any]
"""A value of one of the crate's serde types."""

_prepared: WeakKeyDictionary[Dataset, _core.Data] = WeakKeyDictionary()


def prepared(data: Dataset) -> _core.Data:
    """The data as the kernels read it, made once for all fits."""
    if data not in _prepared:
        schema = data.schema
        names = {
            "items": [item.name for item in schema.items],
            "covariates": schema.covariate_of_each_term,
            "groups": schema.group_labels_as_read,
            "columns": data.header,
        }
        with in_sentences():
            _prepared[data] = _core.Data(
                [len(item.categories or ()) for item in schema.categorical],
                data.codes,
                data.values,
                data.covariates,
                data.groups,
                data.weights,
                data.weight_kind == "sampling",
                names,
                data.clusters,
                data.strata,
            )
    return _prepared[data]


def sentence(message: str) -> str:
    """The message with its first line as a sentence. Any further lines show a place in some syntax."""
    first, newline, place = message.partition("\n")
    stop = "" if first.endswith((".", "?", ":")) else "."
    return first[:1].upper() + first[1:] + stop + newline + place


@contextmanager
def in_sentences() -> Iterator[None]:
    """Raise the core's errors as sentences."""
    try:
        yield
    except LatentmixError as error:
        raise type(error)(sentence(str(error))) from None
