"""Lets results show themselves without depending on the code that draws them."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, ClassVar, Protocol

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Presenter(Protocol):
    def text(self, result: object) -> str: ...
    def html(self, result: object) -> str: ...
    def plot(self, result: object, kind: str | None) -> Figure: ...


class Displayable:
    """A result that prints, shows in a notebook and plots."""

    presenter: ClassVar[Callable[[], Presenter]]
    """Set by the package, and called on first use so that nothing heavy is imported before."""

    def plot(self, kind: str | None = None) -> Figure:
        """The result's main figure, or the one that `kind` names."""
        return Displayable.presenter().plot(self, kind)

    def __repr__(self) -> str:
        return Displayable.presenter().text(self)

    def _repr_html_(self) -> str:
        return Displayable.presenter().html(self)
