"""The one form that every source takes before its columns get a meaning."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from latentmix.data import limits
from latentmix.data.cells import cell_text, tidy
from latentmix.data.options import option
from latentmix.data.origin import Origin
from latentmix.errors import DataError

_R_INTEGER_NA = -(2**31)


@dataclass(frozen=True)
class Column:
    """Numbers, or text. Cells that repeat are stored once, so that later steps need not loop over rows."""

    data: NDArray[Any]
    """The numbers, NaN where null; or each row's index into `texts`."""
    texts: Sequence[str] | None = None
    ordered: bool = False
    """Whether `texts` are categories in an order that the user chose."""
    labels: Mapping[float | str, str] = field(default_factory=dict)
    """Value labels from SPSS, Stata or SAS."""
    ranked: bool = False
    """Whether the source says that this order runs from lowest to highest. The first text is then the null."""
    label: str | None = None
    """The variable label from SPSS, Stata or SAS."""

    def __len__(self) -> int:
        return len(self.data)

    @classmethod
    def of_cells(cls, cells: Iterable[object]) -> Column:
        return cls.of_texts([cell if type(cell) is str else cell_text(cell) for cell in cells])

    @classmethod
    def of_texts(cls, cells: Sequence[str]) -> Column:
        if len(set(cells[:4000])) > 3000:
            # Measurements seldom repeat, and looking for repeats would take longer than reading them all.
            return cls(np.arange(len(cells)), cells)
        places: defaultdict[str, int] = defaultdict(count().__next__)
        return cls(np.fromiter(map(places.__getitem__, cells), np.intp, len(cells)), list(places))

    @classmethod
    def of_array(cls, array: NDArray[Any]) -> Column:
        if isinstance(array, np.ma.MaskedArray):
            return cls.of_cells(array.tolist())
        if array.dtype == np.int32 and (is_null := array == _R_INTEGER_NA).any():
            return cls(np.where(is_null, np.nan, array))
        if array.dtype.kind in "iuf":
            return cls(array)
        if array.dtype.kind == "b":
            return cls(array.astype(np.intp), ["False", "True"])
        return cls.of_cells(array)


@dataclass
class Table:
    """Named columns, each converted only when it is asked for."""

    header: Sequence[object]
    rows: int
    fetch: Callable[[int], Column]
    decimal: str | None = None
    """The decimal mark that the source shows elsewhere; see `cells.column_decimal`."""
    notes: list[str] = field(default_factory=list)
    place: Callable[[int], str] = field(default=lambda row: f"data row {row + 1}")
    """Where the user finds a row, such as "line 8"."""
    by_position: bool = False
    """Whether the source has no names, so that its columns are known only by their order."""
    saved_weight: str | None = None
    """The column that the file itself names as its weight."""
    origin: Origin = field(default_factory=Origin)

    def __post_init__(self) -> None:
        limits.check(self.rows, limits.ROWS, "rows")
        limits.check(len(self.header), limits.COLUMNS, "columns")
        if not self.rows or not len(self.header):
            raise DataError("The data has no rows." if len(self.header) else "The data has no columns.")
        given = [tidy(cell_text(name)) for name in self.header]
        self.names = [name or f"column{i + 1}" for i, name in enumerate(given)]
        self.unnamed = {name for name, text in zip(self.names, given, strict=True) if not text}
        self.position = {name: i for i, name in enumerate(self.names)}
        self.by_case: dict[str, list[str]] = {}
        for name in self.position:
            self.by_case.setdefault(name.casefold(), []).append(name)
        self._uses = Counter(self.names)

    @classmethod
    def of_names(cls, header: Sequence[str]) -> Table:
        """A table without data, in which to look names up."""
        return cls(header, 1, lambda _: Column(np.zeros(1)))

    def check_unique(self, name: str) -> str:
        """A repeated name matters only when it is used."""
        if self._uses[name] > 1:
            raise DataError(
                f"{self._uses[name]} columns are named {name!r}; give each its own name, "
                f"or leave them out with {option('items')}."
            )
        return name

    def __getitem__(self, name: str) -> Column:
        self.check_unique(name)
        with reading(f"column {name!r}"):
            return self.fetch(self.position[name])


def renamed(header: Sequence[object], names: Sequence[str]) -> Sequence[object]:
    """The user's names, if any, in place of a source's own."""
    if names and len(names) != len(header):
        raise DataError(f"{option('names')} lists {len(names)} names, but the data has {len(header)} columns.")
    return names or header


@contextmanager
def reading(what: str) -> Iterator[None]:
    """Report a library's failure, of whatever type, as one line."""
    try:
        yield
    except DataError:
        raise
    except BaseException as error:
        # A panic in a Rust library is not an Exception, and each library has its own class for it.
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        cause = getattr(error, "strerror", None) or str(error).strip() or type(error).__name__
        raise DataError(f"Cannot read {what}: {cause.splitlines()[0][:200].rstrip('.')}.") from error
