"""What the three-step methods give: how the classes relate to the covariates, and to each outcome."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from latentmix.data import Schema, Variable
from latentmix.display import Displayable
from latentmix.errors import EstimationError, ModelError
from latentmix.models.covariate_values import Value
from latentmix.models.regression import Classes, Effects
from latentmix.models.table import Row, frame

if TYPE_CHECKING:
    import polars as pl

_SHOWN = ("variable", "method", "n", "left_out", "adjusted_for", "first_step_known", "notes", "error", "parameters")
_OF_COVARIATES = ("tests", "odds_ratios", "contrasts", "class_probabilities", "plot", "to_dict")
_OF_OUTCOMES = ("tests", "differences", "slopes", "covariate_tests", "plot", "to_dict")


@dataclass(frozen=True, repr=False, kw_only=True)
class Relation(Displayable):
    """How the classes relate to the covariates together, or to one outcome."""

    outcome: Variable | None
    schema: Schema
    """The `covariates` of its model, and the `group` if each has a model of its own."""
    classes: Classes
    method: str
    first_step_known: bool
    """Whether its standard errors leave out those of the first two steps."""
    n: float = 0
    """The rows used: those in the fit that have all of its variables."""
    left_out: float = 0
    """The rows in the fit that lack any."""
    rows: list[Row] = field(default_factory=list)
    test_rows: list[Row] = field(default_factory=list)
    difference_rows: list[Row] = field(default_factory=list)
    slope_rows: list[Row] = field(default_factory=list)
    covariate_test_rows: list[Row] = field(default_factory=list)
    regressions: list[Row] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What a reader must know in order not to misread it."""
    error: str | None = None
    """Why there are no estimates, if so."""

    def __dir__(self) -> list[str]:
        return [*_SHOWN, *(_OF_OUTCOMES if self.is_outcome else _OF_COVARIATES)]

    @property
    def is_outcome(self) -> bool:
        return self.outcome is not None

    @property
    def variable(self) -> str:
        """`covariates`, or the outcome's name."""
        return "covariates" if self.outcome is None else self.outcome.name

    @property
    def adjusted_for(self) -> tuple[str, ...]:
        """The covariates that an outcome is adjusted for, with the column of any groups that are taken together."""
        return tuple(covariate.name for covariate in self.schema.covariates) if self.is_outcome else ()

    @property
    def parameters(self) -> pl.DataFrame:
        """Log odds against the reference class; or the outcome's adjusted mean or probabilities in each class."""
        return frame(self.rows)

    @property
    def tests(self) -> pl.DataFrame:
        """Wald tests: of each covariate; or for an outcome, of all classes and then of each pair."""
        return frame(self.test_rows)

    @property
    def effects(self) -> Effects:
        if self.is_outcome:
            raise ModelError(f"{self.variable!r} is an outcome; see its parameters, differences and slopes.")
        if self.error:
            raise EstimationError(self.error)
        return Effects(self.regressions, self.schema, self.classes)

    @property
    def odds_ratios(self) -> pl.DataFrame:
        """Each covariate's odds ratio for each class against the reference class, with its 95% interval."""
        return self.effects.odds_ratios

    @property
    def contrasts(self) -> pl.DataFrame:
        """The same for every pair of classes."""
        return self.effects.contrasts

    def class_probabilities(
        self,
        covariate: str | None = None,
        at: Iterable[Value] | Value | None = None,
        held: Mapping[str, Value] | None = None,
    ) -> pl.DataFrame:
        """Each class's probability over a covariate, or `at` some values of it, with 95% intervals.

        The other covariates are at their means, and categorical ones at their shares, unless `held` gives their values.
        """
        return frame(self.effects.probability_rows(covariate, at, held))

    def _of_outcome(self, rows: list[Row]) -> pl.DataFrame:
        if not self.is_outcome:
            raise ModelError("Only an outcome has this; for the covariates, see odds_ratios, contrasts and tests.")
        return frame(rows)

    @property
    def differences(self) -> pl.DataFrame:
        """For each pair of classes, the adjusted mean or probabilities in `class` less those in `against`."""
        return self._of_outcome(self.difference_rows)

    @property
    def slopes(self) -> pl.DataFrame:
        """The covariates' slopes on the outcome; for a categorical one, odds ratios against its first category."""
        return self._of_outcome(self.slope_rows)

    @property
    def covariate_tests(self) -> pl.DataFrame:
        """A Wald test of each covariate's slopes on the outcome."""
        return self._of_outcome(self.covariate_test_rows)

    def to_dict(self) -> Row:
        """The relation as `--json` prints it."""
        result: Row = {"variable": self.variable, "method": self.method, "n": self.n, "left_out": self.left_out}
        result |= {"first_step_known": self.first_step_known, "parameters": self.rows, "tests": self.test_rows}
        if self.is_outcome:
            result |= {"adjusted_for": list(self.adjusted_for), "differences": self.difference_rows}
            result |= {"slopes": self.slope_rows, "covariate_tests": self.covariate_test_rows}
        elif not self.error:
            result |= {"odds_ratios": self.effects.odds_ratio_rows, "contrasts": self.effects.contrast_rows}
        if self.notes:
            result["notes"] = self.notes
        return result | ({"error": self.error} if self.error else {})


class Relations(Displayable, list[Relation]):
    """A list of the covariates' relation, if any were kept for the third step, and then of each outcome's."""
