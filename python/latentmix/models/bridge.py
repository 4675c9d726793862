"""Data on its way into the Rust core, and the core's numbered messages on their way out."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from weakref import WeakKeyDictionary

from latentmix import _core
from latentmix.data import Dataset, Schema
from latentmix.errors import LatentmixError

Plain = dict[str, Any]
"""A value of one of the crate's serde types."""

_prepared: WeakKeyDictionary[Dataset, _core.Data] = WeakKeyDictionary()


def prepared(data: Dataset) -> _core.Data:
    """The data as the kernels read it, made once for all fits."""
    if data not in _prepared:
        categories = [len(item.categories or ()) for item in data.schema.categorical]
        with naming(data.schema):
            _prepared[data] = _core.Data(
                categories,
                data.codes,
                data.values,
                data.covariates,
                data.groups,
                data.weights,
                data.weight_kind == "sampling",
            )
    return _prepared[data]


def named(message: str, schema: Schema, factors: Sequence[str] = ()) -> str:
    """The message with the user's names where the core says "item 3" or "factor 2"."""
    names = {"item": [item.name for item in schema.items], "factor": factors}

    def name(match: re.Match[str]) -> str:
        known, index = names[match[1]], int(match[2]) - 1
        return f"{match[1]} '{known[index]}'" if 0 <= index < len(known) else match[0]

    return re.sub(r"\b(item|factor) (\d+)\b", name, message)


def sentence(message: str) -> str:
    return message[:1].upper() + message[1:].removesuffix(".") + "."


@contextmanager
def naming(schema: Schema, factors: Sequence[str] = ()) -> Iterator[None]:
    """Raise the core's errors with the user's names in them."""
    try:
        yield
    except LatentmixError as error:
        raise type(error)(sentence(named(str(error), schema, factors))) from None
