"""A hash of all that a function reaches.

Joblib does the hashing. It follows any object as pickle would, and raises where pickle would. But pickle records a
function, a class or a module by its name alone, so this file says what to hash in place of the user's own ones.
Those of installed libraries keep counting by name.
"""

from __future__ import annotations

import dataclasses
import dis
import functools
import site
import sys
import sysconfig
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle  # type: ignore[import-untyped]
import numpy as np
import polars as pl
from joblib.hashing import NumpyHasher  # type: ignore[import-untyped]

from latentmix.models.model import Model

_LIBRARY_FOLDERS = (
    str(Path(__file__).parents[1]),
    *(sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")),
    *(folder for folder in site.getsitepackages() if folder.endswith("-packages")),
    site.getusersitepackages(),
)
_CACHED_FUNCTION = type(functools.cache(len))
_NUMPY_GLOBAL_RANDOM = np.random.random.__self__  # type: ignore[attr-defined]
_BUILT_IN_C = 1 << 8
"""CPython's flag of an immutable type, which no class statement makes."""
_DYNAMIC_LOOKUPS = ("globals", "eval", "exec")
_BY_PICKLE = object()


def hash_of(value: object) -> str:
    """The same in every process, wherever the code lies and whatever comments it has."""
    return str(_Hasher(hash_name="sha256").hash(value))


def _stand_in() -> None:
    """Marks the place of an object that is hashed by other content than pickle's."""


class _Hasher(NumpyHasher):  # type: ignore[misc]
    # Cloudpickle adds properties, static methods, loggers, open files and the like.
    dispatch_table = cloudpickle.Pickler.dispatch_table

    def reducer_override(self, value: object) -> Any:
        content = _content(value)
        if content is _BY_PICKLE:
            return NotImplemented
        # As the object's state, the content may refer back to the object.
        return _stand_in, (), (type(value).__name__, content)


def _content(value: Any) -> object:
    """What to hash in place of the value."""
    if isinstance(value, FunctionType | type) and _is_named_by_library(value):
        return _BY_PICKLE
    if isinstance(value, FunctionType):
        return _function_content(value)
    if isinstance(value, type):
        return _class_content(value)
    if isinstance(value, ModuleType):
        return value.__name__ if _is_library(value) else _without_dunders(vars(value))
    if isinstance(value, CodeType):
        # All but its file and its line numbers.
        arguments = (value.co_argcount, value.co_kwonlyargcount, value.co_varnames, value.co_freevars)
        return value.co_code, value.co_consts, value.co_names, value.co_exceptiontable, arguments
    if isinstance(value, _CACHED_FUNCTION):
        return value.__wrapped__
    if isinstance(value, functools.cached_property):
        return value.func
    if isinstance(value, set | frozenset):
        return sorted(map(hash_of, value)), getattr(value, "__dict__", None)
    if type(value) in (dict, OrderedDict):
        # Joblib would sort the keys, but a loop over them follows their order.
        return list(value.items())
    if isinstance(value, pl.DataFrame):
        return value.get_columns()
    if isinstance(value, pl.Series):
        # A pickled series shows how it is cut into chunks, which depends on the number of threads.
        return value.name, str(value.dtype), repr(value.to_list())
    if isinstance(value, Model):
        # Without what it has cached, and the threads that fitted it.
        return [getattr(value, field.name) for field in dataclasses.fields(value) if field.name != "job"]
    if value is _NUMPY_GLOBAL_RANDOM:
        # Every SciPy distribution refers to it, and every process seeds it anew.
        return "global"
    return _BY_PICKLE


@functools.cache
def _is_library_file(path: str) -> bool:
    return any(Path(path).resolve().is_relative_to(Path(folder).resolve()) for folder in _LIBRARY_FOLDERS)


def _is_library(module: ModuleType | None) -> bool:
    """Whether the module is Python's own, an installed package's or latentmix's."""
    if module is None or module.__name__ == "__main__":
        return False
    places = [vars(module).get("__file__"), *vars(module).get("__path__", ())]
    if any(places):
        return all(_is_library_file(place) for place in places if place)
    return module.__name__.partition(".")[0] in sys.stdlib_module_names


def _is_named_by_library(value: FunctionType | type) -> bool:
    """Whether a library offers it under its name. What a library makes for the user, such as a wrapper, is not."""
    found: Any = sys.modules.get(value.__module__)
    if not _is_library(found):
        return False
    for name in value.__qualname__.split("."):
        found = getattr(found, name, None)
    return found is value


def _is_dunder(name: str) -> bool:
    return name.startswith("__") and name.endswith("__")


def _without_dunders(namespace: dict[str, Any]) -> dict[str, Any]:
    return {name: namespace[name] for name in sorted(namespace) if not _is_dunder(name)}


def _class_content(kind: type) -> object:
    """Its bases, attributes and methods. The rest is Python's bookkeeping, with line numbers and addresses in it."""
    if kind.__flags__ & _BUILT_IN_C:
        return kind.__name__
    members = {name: member for name, member in vars(kind).items() if name != "_abc_impl"}
    special_methods = {
        name: member
        for name, member in sorted(members.items())
        if _is_dunder(name) and _is_written_in_python(member) and not name.startswith("__annotate")
    }
    pydantic_fields = members.get("__pydantic_fields__")
    return kind.__name__, kind.__bases__, _without_dunders(members), special_methods, pydantic_fields


def _is_written_in_python(member: object) -> bool:
    return isinstance(member, FunctionType | _CACHED_FUNCTION | staticmethod | classmethod | functools.partialmethod)


def _function_content(function: FunctionType) -> object:
    """Its code, defaults, attributes and closure, with the globals that it reads and the modules that it imports."""
    closure = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # The variable has no value yet.
            closure[name] = cell.cell_contents
    own = (function.__defaults__, function.__kwdefaults__, _without_dunders(vars(function)), closure)
    if _is_library(sys.modules.get(function.__globals__.get("__name__", ""))):
        return function.__code__.co_qualname, own
    return function.__code__, own, dict(_reached(function.__code__, function.__globals__))


def _reached(code: CodeType, namespace: dict[str, Any]) -> Iterator[tuple[str, object]]:
    """Each global and each imported module that the code names, with its value."""
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for position, step in enumerate(steps):
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME") and step.argval in namespace and not _is_dunder(step.argval):
            yield step.argval, namespace[step.argval]
        elif step.opname == "LOAD_GLOBAL" and step.argval in _DYNAMIC_LOOKUPS:
            raise ValueError(f"what {step.argval}() reaches cannot be known")
        elif step.opname == "IMPORT_NAME":
            level, names = steps[position - 2].argval, steps[position - 1].argval
            yield f"import {level} {step.argval}", __import__(step.argval, namespace, None, names, level)
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _reached(inner, namespace)
