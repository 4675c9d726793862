"""The result of a search for factors and classes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from latentmix.data import Dataset, describe
from latentmix.display import Displayable
from latentmix.errors import EstimationError
from latentmix.models.fit import Fit
from latentmix.models.table import Row, frame
from latentmix.procedures.workbench import Step

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True, repr=False)
class Exploration(Displayable):
    """Every step's comparison, and the model that came out."""

    procedure: str
    criterion: str
    data: Dataset
    steps: tuple[Step, ...]
    winner: Fit | None
    """`None` if the procedure could not finish; `notes` then says why."""
    notes: tuple[str, ...] = ()

    def best(self) -> Fit:
        """The chosen model."""
        if self.winner is None:
            raise EstimationError(self.notes[-1])
        return self.winner

    @property
    def reading(self) -> tuple[str, ...]:
        """What was read, left out and assumed, in sentences."""
        return tuple(describe(self.data).splitlines())

    @property
    def table(self) -> pl.DataFrame:
        """One row per step and model."""
        return frame(
            {"step": step.title, "chosen": fit is step.choice.fit} | row
            for step in self.steps
            for fit, row in zip(step.fits, step.fits.rows, strict=True)
        )

    def to_dict(self) -> Row:
        """As `--json` prints it: `fits` holds the last step's models, and `steps` every step's table."""
        steps = [
            {
                "title": step.title,
                "chosen": step.fits.fits.index(step.choice.fit),
                "reason": step.choice.reason,
                "fits": step.fits.rows,
            }
            for step in self.steps
        ]
        last = sorted(self.steps[-1].fits, key=lambda fit: (fit.factors or 0, fit.classes))
        fits = [fit.to_dict(errors=fit is self.winner) for fit in last]
        selected = self.winner and {
            key: self.winner.statistics.get(key) for key in ("classes", "factors", "structure", "vary")
        }
        head = {"n": self.steps[0].choice.fit.n, "procedure": self.procedure, "criterion": self.criterion}
        head |= {"selected": selected, "reading": list(self.reading), "notes": list(self.notes)}
        return head | {"fits": fits, "steps": steps}
