"""The result of a search for factors and classes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from latentmix.data import Dataset, describe
from latentmix.display import Displayable
from latentmix.errors import EstimationError
from latentmix.models.fit import Fit
from latentmix.models.table import Row, frame
from latentmix.procedures.retention import Retention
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
    retention: Retention | None = None
    """Parallel analysis and Velicer's MAP, of the whole sample."""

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
    def provenance(self) -> Row:
        """How the search was made, as in `Fit.provenance`."""
        return self._of_all_rows.choice.fit.provenance

    @property
    def table(self) -> pl.DataFrame:
        """One row per step and model."""
        return frame(
            {"step": step.title, "chosen": fit is step.choice.fit} | row
            for step in self.steps
            for fit, row in zip(step.fits.listed, step.fits.rows, strict=True)
        )

    @property
    def _of_all_rows(self) -> Step:
        """The first step that fitted the data themselves, and not their correlations or one class's rows."""
        return next(step for step in self.steps if step.fits.data is self.data)

    def to_dict(self) -> Row:
        """As `--json` prints it: `fits` holds the last step's models, and `steps` every step's table."""
        steps = [
            {
                "title": step.title,
                "chosen": step.fits.listed.index(step.choice.fit),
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
        by_default = self.data.ordinal_by_default
        head: Row = {"ordinal_by_default": list(by_default)} if by_default else {}
        head |= {"n": self._of_all_rows.choice.fit.n, "procedure": self.procedure, "criterion": self.criterion}
        head |= {"selected": selected, "reading": list(self.reading), "notes": list(self.notes)}
        head["provenance"] = self.provenance
        if self.retention:
            head["retention"] = self.retention.to_dict()
        return head | {"fits": fits, "steps": steps}
