"""What a caller may pass to the reader, and how messages name it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from typing import Any, Literal, Protocol, TypeAlias, TypedDict

from numpy.typing import NDArray

from latentmix.data.dataset import Dataset, WeightKind
from latentmix.errors import DataError


class Frame(Protocol):
    """A Polars DataFrame or LazyFrame or a pandas DataFrame, named without importing either library."""

    @property
    def columns(self) -> Any: ...


Source: TypeAlias = str | PathLike[str] | Frame | NDArray[Any] | Mapping[str, Any] | Dataset
Columns: TypeAlias = str | Sequence[str]
"""Column names, or one string such as "a,b,first:last"."""
CodeList: TypeAlias = float | str | Sequence[float | str]
"""One code, several, or one string such as "-99,999". A code for some columns only is "age=99" or "q1:q5=9"."""


class SourceOptions(TypedDict, total=False):
    """How to read a source. None means the same as leaving an option out."""

    id: str | None
    weights: str | None
    weight_kind: WeightKind | None
    cluster: str | None
    """The column of a survey's primary sampling units."""
    strata: str | None
    missing: CodeList | None
    valid: CodeList | None
    """Values that look like missing-value codes but are real."""
    names: Columns | None
    sheet: str | int | None
    decimal: Literal[".", ","] | None
    encoding: str | None


class ReadOptions(SourceOptions, total=False):
    """How to read a source, and which of its columns are items."""

    items: Columns | None


ROW_OPTIONS = ("id", "missing", "valid", "names", "sheet", "decimal", "encoding")
"""The options that are left where a fit has its items and design already."""


def option(name: str) -> str:
    """An option as users of the command line and of Python each spell it."""
    return f"--{name.replace('_', '-')} ({name}= in Python)"


def refuse_options(options: Mapping[str, object], names: Iterable[str], source: str) -> None:
    """Stop at any of these options, which can have no effect on this kind of source."""
    for name in names:
        if options.get(name) is not None:
            raise DataError(f"{option(name)} does not apply to {source}; leave it out.")


def entries(value: object) -> list[str]:
    """The parts of a list-valued option."""
    if value is None:
        return []
    if isinstance(value, str):
        return [part.strip() for part in value.split(",") if part.strip()]
    return [_as_text(part) for part in (value if isinstance(value, Iterable) else [value])]


def _as_text(part: object) -> str:
    """R's 9 arrives as 9.0."""
    return str(part).removesuffix(".0") if isinstance(part, float) else str(part).strip()


def check_options(options: ReadOptions) -> None:
    for name in options.keys() - ReadOptions.__annotations__.keys():
        raise DataError(f"There is no option {name!r}; the reader takes {', '.join(ReadOptions.__annotations__)}.")
    for name, choices in (("decimal", (".", ",")), ("weight_kind", ("frequency", "sampling"))):
        if options.get(name) not in (None, *choices):
            raise DataError(f"{option(name)} is {choices[0]!r} or {choices[1]!r}, not {options.get(name)!r}.")
