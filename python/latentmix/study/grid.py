"""A design's factors: their cells, the selection of some, and `$factor` references."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Mapping
from itertools import product
from math import prod
from typing import Any

from latentmix.errors import DesignError
from latentmix.study.settings import suggestion

Level = bool | int | float | str
Factors = Mapping[str, list[Level] | dict[str, dict[str, Any]]]
"""Each factor's levels: plain values, or names that each stand for several settings."""
Levels = dict[str, Level]
Where = str | Iterable[str] | Mapping[str, Any] | None
"""`"n=200,400"`, several such strings, or `{"n": [200, 400]}`."""

MAX_CELLS = 100_000
RESERVED: tuple[str, ...] = (
    "analysis",
    "criterion",
    "metric",
    "value",
    "mcse",
    "n_reps",
    "rep",
    "error",
    "method",
    "cell",
)
RESERVED += ("n_asked", "n_done", "n_missing")


def digest(value: object) -> str:
    """A name for some plain content that is the same on every machine."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def check(factors: Factors) -> None:
    for name, levels in factors.items():
        if name in RESERVED or not name.isidentifier():
            raise DesignError(f"factors.{name}: a factor's name must be one word, and none of {', '.join(RESERVED)}.")
        if not levels or len(set(levels)) < len(levels):
            raise DesignError(f"factors.{name}: list at least one level, and none twice.")
        if len({str if isinstance(level, str) else isinstance(level, bool) for level in levels}) > 1:
            raise DesignError(f"factors.{name}: the levels must be all numbers, all text or all true and false.")
        if any(isinstance(level, int) and abs(level) > 2**53 for level in levels):
            raise DesignError(f"factors.{name}: a whole number may be at most {2**53:,}.")
    if (count := prod(map(len, factors.values()))) > MAX_CELLS:
        raise DesignError(f"factors: there are {count:,} cells, and the limit is {MAX_CELLS:,}.")


def _same(level: Level, asked: object) -> bool:
    try:
        return [float(part) for part in str(level).split("/")] == [float(part) for part in str(asked).split("/")]
    except ValueError:
        return str(level).casefold() == str(asked).strip().casefold()


def narrowed(factors: Factors, where: Where) -> dict[str, list[Level]]:
    """The levels that `where` keeps of each factor that it names, in the design's order."""
    asked: dict[str, list[Any]] = {}
    if isinstance(where, Mapping):
        asked = {
            name: list(given) if isinstance(given, list | tuple | set | range) else [given]
            for name, given in where.items()
        }
    else:
        for text in [where] if isinstance(where, str) else where or ():
            name, equals, levels = text.partition("=")
            if not equals:
                raise DesignError(f"Cannot read the selection {text!r}: write factor=level,level.")
            asked.setdefault(name.strip(), []).extend(
                [levels] if levels in factors.get(name.strip(), ()) else levels.split(",")
            )
    kept = {}
    for name, given in asked.items():
        if name not in factors:
            raise DesignError(f"The design has no factor {name!r}. {suggestion(name, factors)}")
        for level in given or [None]:
            if not any(_same(known, level) for known in factors[name]):
                listed = ", ".join(map(str, list(factors[name])[:60]))
                raise DesignError(f"The factor {name} has no level {level!r}. Choose from: {listed}.")
        exact = {level for level in given if isinstance(level, str) and level in factors[name]}
        kept[name] = [
            known for known in factors[name] if known in exact or any(_same(known, x) for x in given if x not in exact)
        ]
    return kept


def cells(factors: Factors, where: Where = None) -> list[Levels]:
    """Every combination of the levels kept, with the last factor changing fastest."""
    kept = narrowed(factors, where)
    return [
        dict(zip(factors, levels, strict=True))
        for levels in product(*(kept.get(name, factors[name]) for name in factors))
    ]


def settings(factors: Factors, levels: Levels) -> dict[str, Any]:
    """A cell's levels, and each named level's settings as `factor.setting`."""
    named = {name: own[str(levels[name])] for name, own in factors.items() if isinstance(own, dict)}
    return levels | {f"{name}.{key}": value for name, own in named.items() for key, value in own.items()}


def resolved(value: Any, known: Mapping[str, Any], key: str) -> Any:
    """The value with each `"$name"` replaced by that setting."""
    if isinstance(value, Mapping):
        return {name: resolved(inner, known, f"{key}.{name}") for name, inner in value.items()}
    if isinstance(value, list | tuple):
        return [resolved(inner, known, key) for inner in value]
    if not (isinstance(value, str) and value.startswith("$")):
        return value
    if value[1:] not in known:
        raise DesignError(f"{key}: {value} is not a factor or a setting of every level. {suggestion(value[1:], known)}")
    return known[value[1:]]
