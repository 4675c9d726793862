"""A user's function as a short text that changes when its code, or the values that it reads, change."""

from __future__ import annotations

import dis
import inspect
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from types import CodeType, FunctionType, MethodType

import numpy as np

from latentmix.models.model import Model
from latentmix.study.grid import digest


def fingerprint(function: object) -> str:
    return f"function {getattr(function, '__name__', type(function).__name__)} {digest(_plain(function, ()))}"


def _global_names(code: CodeType) -> set[str]:
    own = {step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL"}
    return own.union(*(_global_names(inner) for inner in code.co_consts if isinstance(inner, CodeType)))


def _captured(function: FunctionType) -> dict[str, object]:
    """Its closure and globals. Functions of other modules are a library's, and are not followed."""
    names, followed = _global_names(function.__code__), (function.__module__, partial.__module__)
    found = {
        name: value
        for name, value in function.__globals__.items()
        if name in names and (not callable(value) or getattr(value, "__module__", None) in followed)
    }
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # The variable has no value yet.
            found[name] = cell.cell_contents
    return found


def _plain(value: object, within: tuple[int, ...]) -> object:
    """Content that is the same in every process. An object of any other kind stands as the name of its type."""
    if id(value) in within:
        return "itself"
    inner = partial(_plain, within=(*within, id(value)))
    match value:
        case None | int() | float() | str() | bytes() | range():
            return repr(value)
        case np.ndarray() | np.generic():
            return inner(value.tolist())
        case list() | tuple():
            return list(map(inner, value))
        case set() | frozenset():
            return sorted(map(inner, value), key=str)
        case Mapping():
            return sorted(map(inner, value.items()), key=str)
        case Model():
            return inner(value.values)
        case CodeType():
            # Source text would not do: a lambda's is its whole line, and a console keeps none.
            return inner((value.co_code, value.co_consts, value.co_names))
        case FunctionType():
            return inner((value.__code__, value.__defaults__, value.__kwdefaults__, _captured(value)))
        case partial():
            return inner((value.func, value.args, value.keywords))
        case MethodType():
            return inner((value.__func__, value.__self__, getattr(value.__self__, "__dict__", None)))
    if callable(value) and inspect.ismethod(value.__call__):
        return inner(value.__call__)
    return type(value).__name__
