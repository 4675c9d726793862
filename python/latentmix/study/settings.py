"""The base of every checked section of a design, and how its mistakes are reported."""

from __future__ import annotations

import difflib
from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from latentmix.errors import DesignError

T = TypeVar("T", bound="Settings")


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def suggestion(word: object, known: Any) -> str:
    """The nearest known word, or all of them."""
    names = [str(name) for name in known]
    close = difflib.get_close_matches(str(word), names, 1)
    return f"Did you mean {close[0]!r}?" if close else f"Choose from: {', '.join(names[:60]) or 'none'}."


def checked(kind: type[T], given: Mapping[str, Any], key: str) -> T:
    """The section, or an error that names the key at fault."""
    try:
        return kind.model_validate(given)
    except ValidationError as error:
        first = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        # Past the given keys, pydantic's path names the members of a union.
        path = [key] if key else []
        value: object = given
        for part in first["loc"]:
            if isinstance(value, Mapping) and (part in value or part == first["loc"][-1]):
                path, value = [*path, str(part)], value.get(str(part))
        if first["type"] == "extra_forbidden":
            advice = suggestion(path[-1], kind.model_fields) if len(first["loc"]) == 1 else ""
            raise DesignError(f"{'.'.join(path)}: there is no such key. {advice}".strip()) from None
        found = "" if first["type"] in ("missing", "value_error") else f", not {str(first['input'])[:60]!r}"
        raise DesignError(f"{'.'.join(path)}: {first['msg'].removeprefix('Value error, ')}{found}.") from None


def by_model(kinds: Mapping[str, type[T]], given: Mapping[str, Any], key: str) -> T:
    """The section of the kind that its `model` key names."""
    model = given.get("model")
    if not isinstance(model, str) or model not in kinds:
        raise DesignError(f"{key}.model: there is no model {model!r}. {suggestion(model, kinds)}")
    return checked(kinds[model], given, key)
