"""Whether a run's design is the one that a study's folder holds."""

from __future__ import annotations

import json
from collections.abc import Iterator
from os import PathLike
from typing import Any

from latentmix.errors import DesignError
from latentmix.study.fingerprint import cannot_compare, is_fingerprint


def require_same(
    folder: str | PathLike[str], stored: dict[str, Any], given: dict[str, Any], *, assume_same_functions: bool
) -> None:
    """Refuse a design that differs from the stored one, or that has a function of which that cannot be told."""
    differences, doubts = [], []
    for key, there, here in _pairs(_essence(stored), _essence(given)):
        are_functions = is_fingerprint(there) and is_fingerprint(here)
        reason = cannot_compare(there, here) if are_functions else None
        if reason:
            doubts.append(f"{key}: {reason}")
        elif there != here and are_functions:
            differences.append(f"{key} is a function whose code, or something that it reaches, has changed")
        elif there != here:
            differences.append(f"{key} is {_shown(there)} there and {_shown(here)} here")
    if differences:
        raise DesignError(f"{folder} holds another design: {_listed(differences)}. Choose another folder.")
    if doubts and not assume_same_functions:
        raise DesignError(
            f"Cannot tell whether {folder} holds this design ({_listed(doubts)}). If nothing has changed, "
            "pass assume_same_functions=True; otherwise choose another folder."
        )


def _essence(design: dict[str, Any]) -> dict[str, Any]:
    """What decides results. Levels count as they are written, since that names their files: 1 is not 1.0."""
    factors = {
        name: levels if isinstance(levels, dict) else {json.dumps(level): {} for level in levels}
        for name, levels in design["factors"].items()
    }
    return design | {"name": None, "description": None, "factors": factors}


def _pairs(stored: Any, given: Any, key: str = "") -> Iterator[tuple[str, Any, Any]]:
    """Each setting's key, with its value in both designs."""
    if isinstance(stored, dict) and isinstance(given, dict):
        for name in dict.fromkeys([*stored, *given]):
            yield from _pairs(stored.get(name), given.get(name), f"{key}.{name}" if key else name)
    elif isinstance(stored, list) and isinstance(given, list) and len(stored) == len(given):
        for number, (there, here) in enumerate(zip(stored, given, strict=True), 1):
            yield from _pairs(there, here, f"{key}.{number}")
    else:
        yield key, stored, given


def _shown(value: Any) -> str:
    if value is None:
        return "absent"
    return "present" if isinstance(value, dict) else json.dumps(value)[:60]


def _listed(findings: list[str]) -> str:
    return "; ".join(findings if len(findings) <= 4 else [*findings[:4], "…"])
