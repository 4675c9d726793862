"""The order, names and reference class that a user asks for, checked against a model."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeAlias

from latentmix.data.cells import cell_text, is_number, tidy
from latentmix.data.labels import checked_label
from latentmix.data.names import listing
from latentmix.data.ordinal import split_levels
from latentmix.errors import ModelError
from latentmix.models.model import Model

ClassKey: TypeAlias = int | str
"""A class by its number from 1, or by its name."""
Order: TypeAlias = str | Sequence[ClassKey]
"""Every class once, such as `[2, 1, 3]` or `"2,1,3"`."""
ClassNames: TypeAlias = str | Sequence[str] | Mapping[ClassKey, str]
"""A name for every class, or new names by the classes' present numbers or names."""


def place_of(key: object, names: Sequence[str]) -> int:
    """The place from zero of the class with this number or name."""
    text = tidy(cell_text(key))
    known = {name.casefold(): place for place, name in enumerate(names)}
    known |= {str(place + 1): place for place in range(len(names))}
    if text.casefold() not in known:
        raise ModelError(f"There is no class {text[:40]!r}; the fit has {len(names)}: {listing(names)}.")
    return known[text.casefold()]


def order_and_names(model: Model, order: Order | None, classes: ClassNames | None) -> tuple[list[int], tuple[str, ...]]:
    """The class that each place gets, from zero; and the names in that new order, if any class has one."""
    names = list(model.class_names)
    if isinstance(classes, Mapping):
        for key, name in classes.items():
            names[place_of(key, model.class_names)] = _checked_name(name)
    places = list(range(model.classes)) if order is None else _places(order, names)
    names = [names[place] for place in places]
    if classes is not None and not isinstance(classes, Mapping):
        names = _all_names(classes, model.classes)

    # A class without a name goes by its new number.
    defaults = model.default_names
    is_default = re.compile(rf"{model.class_noun} \d+").fullmatch
    names = [default if is_default(name) else name for name, default in zip(names, defaults, strict=True)]
    folded = [name.casefold() for name in names]
    if repeated := [name for name in names if folded.count(name.casefold()) > 1]:
        raise ModelError(f"Two classes would be called {repeated[0]!r}; give each its own name.")
    return places, () if tuple(names) == defaults else tuple(names)


def _listed(given: object) -> list[object]:
    if isinstance(given, str):
        return list(split_levels(given))
    return list(given) if isinstance(given, Iterable) else [given]


def _places(order: Order, names: Sequence[str]) -> list[int]:
    places = [place_of(key, names) for key in _listed(order)]
    if isinstance(order, Mapping | set | frozenset) or sorted(places) != list(range(len(names))):
        example = ",".join(map(str, range(len(names), 0, -1)))
        raise ModelError(f"The order must list each of the fit's {len(names)} classes once, as in {example}.")
    return places


def _all_names(classes: str | Sequence[str], count: int) -> list[str]:
    names = _listed(classes)
    if len(names) != count:
        raise ModelError(f"The fit has {count} classes, so it needs {count} names and not {len(names)}.")
    return [_checked_name(name) for name in names]


def _checked_name(given: object) -> str:
    name = checked_label(given, "A class's name")
    if is_number(name):
        raise ModelError(f"A class cannot be called {name!r}, which would pass for its number; use the order instead.")
    return name
