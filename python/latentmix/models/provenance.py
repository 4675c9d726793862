"""How a result was made: the file, the command or call, the version and the seed."""

from __future__ import annotations

import functools
import re
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import pairwise
from os import PathLike, fspath
from pathlib import PurePosixPath, PureWindowsPath
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

import numpy as np

from latentmix import _core
from latentmix.data.origin import printable
from latentmix.models.structure import Structure

if TYPE_CHECKING:
    from latentmix.models.fit import Fit

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

_BEFORE_A_PATH = re.compile(r"(--[\w-]+=)?([^/\\]*: )?")
"""An option's name, or a group's label."""

_running: ContextVar[tuple[str, ...]] = ContextVar("running", default=())


def provenance_of(fit: Fit) -> dict[str, Any]:
    """A loaded fit keeps the file, version and seed that it was fitted with."""
    if fit.saved_provenance is not None:
        return {**fit.saved_provenance, "commands": list(fit.commands)}
    origin = fit.data.origin
    return {
        "file": origin.file,
        "sha256": origin.sha256,
        "commands": list(fit.commands),
        "version": _core.VERSION,
        "seed": fit.job.search.get("seed", 0),
    }


def running_commands() -> tuple[str, ...]:
    """The command or call that the user made and that is running now, if any."""
    return _running.get()


@contextmanager
def running(command: str) -> Iterator[None]:
    """Fits made in this block come from this command, unless it is itself a step of another."""
    token = _running.set(_running.get() or (command,))
    try:
        yield
    finally:
        _running.reset(token)


def recorded(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Make the fits of a public function remember the call. Its first argument is the data.

    The number of threads is left out, so that a result is the same on any number of them.
    """

    @functools.wraps(function)
    def run(*arguments: _Arguments.args, **options: _Arguments.kwargs) -> _Result:
        shown = (*map(as_source, arguments[:1]), *arguments[1:])
        named = {name: as_source(value) if name == "data" else value for name, value in options.items()}
        named.pop("threads", None)
        with running(call_text(f"latentmix.{function.__name__}", shown, named)):
            return function(*arguments, **options)

    return run


class _InMemory(str):
    """The name of a type of data, which a call shows in place of any answers."""


def as_source(data: object) -> object:
    """What a call shows of its data."""
    return data if isinstance(data, str | PathLike) else _InMemory(type(data).__name__)


def after_call(commands: tuple[str, ...], method: str, /, *arguments: object, **options: object) -> tuple[str, ...]:
    """A fit's commands, once one of its methods has changed it. A command that does so for the user counts once."""
    if running_commands():
        return commands if commands[-1:] == running_commands() else commands + running_commands()
    given = {name: value for name, value in options.items() if value is not None}
    return (*commands, call_text(method, arguments, given))


def call_text(name: str, arguments: Sequence[object], options: Mapping[str, object]) -> str:
    given = [*map(_literal, arguments), *(f"{key}={_literal(value)}" for key, value in options.items())]
    return f"{name}({', '.join(given)})"


def command_text(arguments: Sequence[str]) -> str:
    """A command line as a POSIX shell would take it, without the number of threads."""
    shown = []
    for earlier, argument in pairwise(["", *arguments]):
        if "--threads" in (earlier, argument.partition("=")[0]):
            continue
        before = _BEFORE_A_PATH.match(argument)
        start = before.end() if before else 0
        shown.append(printable(argument[:start] + _without_folders(argument[start:])))
    return shlex.join(["latentmix", *shown])


def _literal(value: object) -> str:
    """An argument as Python code, as far as it has a short form."""
    if isinstance(value, _InMemory):
        return f"<{value}>"
    if isinstance(value, str | PathLike):
        return repr(_without_folders(str(fspath(value))))
    if isinstance(value, np.generic):
        return repr(value.item())
    if value is None or isinstance(value, int | float | range):
        return repr(value)
    if isinstance(value, Structure):
        return repr("; ".join(value.texts))
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_literal, value))}]"
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_literal(key)}: {_literal(inner)}" for key, inner in value.items()) + "}"
    return f"<{type(value).__name__}>"


def _without_folders(text: str) -> str:
    """A full path tells of the user's account and machine, so only its last part is kept."""
    for path in (PurePosixPath(text), PureWindowsPath(text)):
        if (path.is_absolute() or text.startswith(("~/", "~\\"))) and path.name:
            return PureWindowsPath(text).name
    return text
