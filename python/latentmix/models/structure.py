"""A model's structure, in lavaan's syntax or as a mapping from factors to items. The crate parses the syntax."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from os import PathLike
from os.path import expanduser, isfile
from pathlib import Path
from typing import TypeAlias

from latentmix import _core
from latentmix.caching import cached
from latentmix.data.dataset import Floats
from latentmix.errors import ModelError
from latentmix.models.bridge import in_sentences

StructureLike: TypeAlias = "str | PathLike[str] | Mapping[str, Sequence[str]] | Structure"
"""Syntax, the path of a file of it, or each factor's items."""

MAX_FILE_BYTES = 2**20
NO_FACTOR = "A structure needs at least one factor, as in 'f1 =~ y1 + y2 + y3'."


@dataclass(frozen=True)
class Structure:
    """Each factor's name and items, and the syntax if that says more.

    Two structures are `alike` if their factors differ only in names and order.

    >>> Structure.of("f =~ a + b + c") == Structure.of({"f": ["a", "b", "c"]})
    True
    >>> Structure.of("f =~ a + b + c; f ~ age").covariates
    ('age',)
    """

    factors: tuple[tuple[str, tuple[str, ...]], ...]
    syntax: tuple[str, ...] = ()
    """The texts as they were written, unless they hold nothing but `factors`."""
    other_items: tuple[str, ...] = ()
    """The items that the syntax names, but on no factor."""
    covariates: tuple[str, ...] = ()
    classes: int | None = None
    """The number of classes, where the syntax has `class:` blocks."""

    @classmethod
    def of(cls, given: StructureLike, columns: Sequence[str] = ()) -> Structure:
        """From `"f1 =~ y1 + y2; f2 =~ y3 + y4"`, a file of such syntax, or `{"f1": ["y1", "y2"], ...}`.

        With the data's `columns`, names take their spelling, and ranges such as `y1:y5` run along them.
        """
        if isinstance(given, Structure | Mapping) and not columns:
            return given if isinstance(given, Structure) else _pattern(given)
        return parsed(texts_of(given), tuple(columns))

    @classmethod
    def numbered(cls, positions: Iterable[Iterable[int]], items: Sequence[str]) -> Structure:
        """Factors f1, f2, … with the items at these positions."""
        return cls(tuple((f"f{k}", tuple(items[i] for i in own)) for k, own in enumerate(positions, 1)))

    @classmethod
    def from_loadings(cls, loadings: Floats, items: Sequence[str]) -> Structure:
        """Each item on the factor of its largest absolute loading; factors with under two items are dropped."""
        return cls.numbered(_core.structure_of(loadings), items)

    def with_sound_markers(self, loadings: Floats, items: Sequence[str]) -> Structure:
        """With each factor led by its first item that is neither weak nor reversed, by these EFA loadings."""
        return self.numbered(_core.with_sound_markers(self.positions(items), loadings), items)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(name for name, _ in self.factors)

    @cached
    def items(self) -> tuple[str, ...]:
        indicators = (item for _, items in self.factors for item in items)
        return (*dict.fromkeys(indicators), *self.other_items)

    @cached
    def texts(self) -> tuple[str, ...]:
        """The structure in syntax, as the crate takes it."""
        if self.syntax:
            return self.syntax
        statements = (f"{_core.quoted(name)} =~ {sum_of(items)}" for name, items in self.factors)
        return ("; ".join(statements),)

    def alike(self, other: Structure) -> bool:
        return self._partition == other._partition

    @cached
    def _partition(self) -> list[list[str]]:
        return sorted(sorted(items) for _, items in self.factors)

    def positions(self, items: Sequence[str]) -> list[list[int]]:
        """Each factor's items as positions among `items`."""
        places = {item: place for place, item in enumerate(items)}
        if unknown := [item for item in self.items if item not in places]:
            raise ModelError(f"The structure names {unknown[0]!r}, which is not among the items.")
        return [[places[item] for item in own] for _, own in self.factors]

    def is_identified(self, items: Sequence[str]) -> bool:
        """Whether `factors` alone identify a model of these items, with correlated factors."""
        return set(self.items) <= set(items) and _core.is_identified(self.positions(items), len(items))

    def __len__(self) -> int:
        return len(self.factors)

    def __str__(self) -> str:
        return "\n".join(text.strip() for text in self.texts)


def sum_of(names: Iterable[str]) -> str:
    """Names as one side of a statement: `y1 + y2 + y3`."""
    return " + ".join(map(_core.quoted, names))


def in_group(label: str, text: str) -> str:
    """Syntax that holds for one group alone."""
    return f"group: {_core.quoted(label)}\n{text}"


@lru_cache(maxsize=256)
def parsed(texts: tuple[str, ...], columns: tuple[str, ...]) -> Structure:
    """The structure that these texts make together."""
    with in_sentences():
        named = _core.variables(texts, columns)
    factors = tuple((name, tuple(items)) for name, items in named["factors"])
    if not factors and not named["items"]:
        raise ModelError(NO_FACTOR)
    if named["is_plain"]:
        return Structure(factors)
    indicators = {item for _, items in factors for item in items}
    other_items = tuple(item for item in named["items"] if item not in indicators)
    return Structure(factors, texts, other_items, tuple(named["covariates"]), named["classes"])


def texts_of(given: StructureLike) -> tuple[str, ...]:
    """Any form of a structure as syntax."""
    if isinstance(given, Structure):
        return given.texts
    if isinstance(given, Mapping):
        return _pattern(given).texts
    if not isinstance(given, str | PathLike):
        raise ModelError(f"A structure is syntax, a file of it, or a mapping from factors to items, not {given!r}.")
    if isinstance(given, str) and not _is_path(given):
        return (given,)
    return (_read(Path(expanduser(given))),)  # noqa: PTH111 (pathlib's raises for an unknown user)


def _pattern(factors: Mapping[str, Sequence[str]]) -> Structure:
    if not factors:
        raise ModelError(NO_FACTOR)
    for name, items in factors.items():
        is_list = isinstance(items, Iterable) and not isinstance(items, str)
        if not is_list or not list(items) or not all(isinstance(item, str) for item in items):
            raise ModelError(f"Factor {name!r} needs a list of column names.")
    return Structure(tuple((str(name), tuple(items)) for name, items in factors.items()))


def _is_path(text: str) -> bool:
    """Whether the text names a file, or looks as if it were meant to."""
    if "=~" in text or "\n" in text:
        return False
    has_operator = "~" in text.removeprefix("~") or "|" in text
    looks_like_path = Path(text).suffix[1:].isalpha() or "/" in text or "\\" in text
    return isfile(text) or (looks_like_path and not has_operator)  # noqa: PTH113 (pathlib's raises for a long text)


def _read(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise ModelError(f"{path} is too large to be a file of syntax.")
        encoding = "utf-16" if content.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig"
        return "\n".join(content.decode(encoding).splitlines())
    except OSError as error:
        raise ModelError(f"Cannot read the structure in {path}: {error.strerror}.") from None
    except UnicodeError:
        raise ModelError(f"Cannot read the structure in {path}: save it as UTF-8 text.") from None
