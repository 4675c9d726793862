"""How well a fit classifies its rows and reproduces its data."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from latentmix import _core
from latentmix.caching import cached
from latentmix.data import MISSING, Dataset
from latentmix.errors import EstimationError, ModelError
from latentmix.models.bridge import Plain, in_sentences, prepared
from latentmix.models.dependence import LARGE, freeing_options
from latentmix.models.design import why_withheld
from latentmix.models.job import Job
from latentmix.models.model import Model
from latentmix.models.table import Row, frame

if TYPE_CHECKING:
    import polars as pl

MAX_RESIDUAL_WORK = 5e9
"""The most rows × pairs of items for which `to_dict` includes bivariate residuals."""


@dataclass(frozen=True, repr=False)
class Diagnostics:
    """Each table is computed when first asked for, and is empty where it does not apply."""

    _model: Model
    _data: Dataset
    _spec: Plain
    _record: Plain
    _job: Job

    @cached
    def _classification(self) -> dict[str, list[Row]]:
        model = self._model
        if model.groups_are_classes:
            certain = np.eye(model.classes).tolist()
            counts = [share * self._record["n"] for share in model.class_proportions]
            found: Plain = {"average_posteriors": certain, "probabilities": certain, "counts": counts}
        else:
            found = _core.classification(model.values, prepared(self._data), self._job)

        def numbered(side: str, number: int) -> Row:
            name = {f"{side}_name": model.given_names[number - 1]} if model.given_names else {}
            return {side: number} | name

        def rows(key: str, side: str, top: str) -> list[Row]:
            return [
                numbered(side, k) | {f"{top}_{c}": p for c, p in enumerate(row, 1)}
                for k, row in enumerate(found[key], 1)
            ]

        averages = rows("average_posteriors", "assigned", "class")
        return {
            "class_sizes": model.named(_class_sizes(model, found)),
            "average_posteriors": [row | {"rows": count} for row, count in zip(averages, found["counts"], strict=True)],
            "classification": rows("probabilities", "class", "assigned"),
        }

    @cached
    def _goodness(self) -> Plain:
        schema = self._model.schema
        if schema.continuous or schema.covariates or schema.group:
            return {"patterns": []}
        with in_sentences():
            return _core.goodness_of_fit((self._spec, self._record), prepared(self._data), self._job)

    @cached
    def _residuals(self) -> list[Row]:
        model = self._model
        if model.has_grades:
            return []
        with in_sentences():
            residuals = _core.bivariate_residuals(model.values, prepared(self._data), self._job)
        names = model.item_names
        pairs = [(a, b) for a in range(len(names)) for b in range(a + 1, len(names)) if np.isfinite(residuals[a, b])]
        pairs.sort(key=lambda pair: -residuals[pair])
        # An EFA takes no statements.
        large = [pair for pair in pairs if residuals[pair] > LARGE and "mixture" in self._spec]
        options = dict(zip(large, freeing_options(model, self._data, large), strict=True))
        return model.named(
            {"item": names[a], "with": names[b], "residual": float(residuals[a, b]), "free_with": options.get((a, b))}
            for a, b in pairs
        )

    def _patterns(self, most: int | None) -> list[Row]:
        labels = [item.categories or () for item in self._model.schema.categorical]
        return [
            {
                "pattern": " ".join(
                    "." if code == MISSING else own[code]
                    for own, code in zip(labels, self._data.codes[p["row"]], strict=True)
                ),
                "observed": p["observed"],
                "expected": p["expected"],
            }
            for p in self._goodness["patterns"][:most]
        ]

    @property
    def class_sizes(self) -> pl.DataFrame:
        """By class: its `proportion`; the `rows` assigned to it, their `assigned_proportion` and their
        `average_posterior`; and `occ`, the odds of correct classification. Above 5, the class is well separated.
        """
        return frame(self._classification["class_sizes"])

    @property
    def average_posteriors(self) -> pl.DataFrame:
        """By assigned class: its rows' mean probability of each class."""
        return frame(self._classification["average_posteriors"])

    @property
    def classification(self) -> pl.DataFrame:
        """By true class: the probability of being assigned to each class."""
        return frame(self._classification["classification"])

    @property
    def chi_square(self) -> Row:
        """Pearson's and the likelihood-ratio χ², for categorical items without covariates or groups.

        Where they do not hold under the survey design, a `note` says so.
        """
        tests = {key: value for key, value in self._goodness.items() if key != "patterns"}
        reason = why_withheld("chi_square", self._record.get("design"))
        return tests | {"note": reason} if tests and reason else tests

    @cached
    def limited_information(self) -> Row:
        """For ordinal items, the test of fit to the margins of items and pairs; or a `note` on why there is none.

        It has the `statistic`'s name, M2 or C2, with `chisq`, `df`, `p`, and `rmsea` with its 90% interval.
        """
        if not self._model.schema.ordinal:
            return {}
        try:
            with in_sentences():
                test = _core.limited_information_test((self._spec, self._record), prepared(self._data), self._job)
        except (EstimationError, ModelError) as error:
            return {"note": str(error)}
        return {"statistic": "M2" if test.pop("is_m2") else "C2", **test}

    @property
    def bivariate_residuals(self) -> pl.DataFrame:
        """A χ² per degree of freedom for each pair of items, largest first. Above about 4, the pair misfits, and
        `free_with` says how to let it depend within the classes.
        """
        return frame(self._residuals)

    @property
    def patterns(self) -> pl.DataFrame:
        """Observed and expected counts of each response pattern, most frequent first; `.` is a missing answer."""
        return frame(self._patterns(None))

    def to_dict(self, most: int = 20) -> Row:
        """Every table as rows, with only the `most` largest residuals and most frequent patterns."""
        affordable = len(self._data) * len(self._model.schema.items) ** 2 / 2 <= MAX_RESIDUAL_WORK
        residuals = self._residuals[:most] if affordable else []
        of_ordinal = {"limited_information": self.limited_information} if self.limited_information else {}
        return (
            self._classification
            | of_ordinal
            | {
                "chi_square": self.chi_square,
                "bivariate_residuals": residuals,
                "patterns": self._patterns(most),
            }
        )


def _class_sizes(model: Model, classification: Plain) -> list[Row]:
    rows, total = [], sum(classification["counts"])
    for index, (proportion, count) in enumerate(zip(model.class_proportions, classification["counts"], strict=True)):
        average = classification["average_posteriors"][index][index] if count else None
        rows.append(
            {
                "class": index + 1,
                "proportion": proportion,
                "rows": count,
                "assigned_proportion": count / total,
                "average_posterior": average,
                "occ": None if model.has_grades else _odds_of_correct_classification(average, proportion),
            }
        )
    return rows


def _odds_of_correct_classification(average_posterior: float | None, proportion: float) -> float | None:
    """The odds that an assignment is right, over those of a guess. Where assignment is certain they have no value."""
    if average_posterior is None or max(average_posterior, proportion) > 1 - 1e-12:
        return None
    return (average_posterior / (1 - average_posterior)) / (proportion / (1 - proportion))
