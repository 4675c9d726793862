"""Where a data set came from."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any


def printable(text: str) -> str:
    """A file's name or an argument, with "?" for any bytes that the system could not decode."""
    return text.encode("utf-8", "replace").decode()


@dataclass(frozen=True)
class Origin:
    """What is needed to cite a source, and to read further columns from it."""

    file: str | None = None
    """The file's name, without its folder; `None` for data in memory."""
    sha256: str | None = None
    """Of the file's bytes as they are stored."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """The options that it was read with."""
    source: Any = None
    """The file's full path, or the frame."""

    @property
    def citation(self) -> str:
        return "data in memory" if self.sha256 is None else f"{self.file!r} (SHA-256 {self.sha256[:16]}…)"

    def __getstate__(self) -> dict[str, Any]:
        """A pickled result holds neither the user's folders nor the columns that it did not use."""
        return vars(replace(self, source=None))
