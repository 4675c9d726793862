"""One replication's metrics for one fit, with its classes matched to the true ones."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from latentmix.caching import cached
from latentmix.data.dataset import Floats
from latentmix.errors import EstimationError
from latentmix.models import best_assignment
from latentmix.models.fit import Fit
from latentmix.models.model import Labels, Model
from latentmix.study.generators import AUXILIARY
from latentmix.study.recovery import covers, recovery
from latentmix.study.replication import Metrics, Replication


def health(fit: Fit) -> Metrics:
    return {"converged": fit.converged, "admissible": not fit.has("degenerate", "underidentified")}


def has_true_structure(fit: Fit, truth: Model) -> bool:
    """Whether every class has its true structure. A search gives an item one factor: that of its largest loading."""
    if not truth.has_factors:
        return False
    true = truth.simple_structures
    found = fit.structures * len(true) if len(fit.structures) == 1 else fit.structures
    return all(sum(map(own.alike, found)) == sum(map(own.alike, true)) for own in true)


def assess(
    fit: Fit,
    replication: Replication,
    *,
    by_class: bool = False,
    coverage: bool = False,
    auxiliary: list[float] | None = None,
) -> Metrics:
    """The fit's health and, with the true number of classes, all that is known of how near the truth it is."""
    metrics, truth = health(fit), replication.truth
    if replication.classes is None or fit.classes != replication.true_classes:
        return metrics
    match = Match(fit, replication, replication.classes)
    metrics |= match.classification()
    if truth and truth.schema.items == fit.schema.items:
        metrics |= match.bayes(truth) | match.parameters(truth, by_class=by_class, coverage=coverage)
    return metrics | (match.three_step(auxiliary) if auxiliary else {})


@dataclass(frozen=True)
class Match:
    """A fit with the true number of classes, against the truth."""

    fit: Fit
    replication: Replication
    true_classes: Labels

    @cached
    def _confusion(self) -> Floats:
        """True class × assigned class, over the rows that were fitted."""
        assigned, count = self.fit.prediction.classes, self.fit.classes
        cells = (self.true_classes * count + assigned)[assigned >= 0]
        return np.bincount(cells, minlength=count * count).reshape(count, count).astype(float)

    @cached
    def order(self) -> list[int]:
        """The fitted class that stands for each true one, by optimal assignment."""
        return best_assignment(self._confusion)

    @property
    def accuracy(self) -> float:
        return float(self._confusion[:, self.order].trace() / self._confusion.sum())

    def classification(self) -> Metrics:
        """Accuracy; and sensitivity and specificity with the first class as the target."""
        table, metrics = self._confusion[:, self.order], {"accuracy": self.accuracy}
        if table[0].any():
            metrics["sensitivity"] = table[0, 0] / table[0].sum()
        if table[1:].any():
            metrics["specificity"] = table[1:, 1:].sum() / table[1:].sum()
        return metrics

    def bayes(self, truth: Model) -> Metrics:
        """The accuracy of classifying the same rows with the true parameters."""
        memory = self.replication.memory
        if "bayes" not in memory:
            assigned = truth.score(self.fit.data).classes
            memory["bayes"] = float((assigned == self.true_classes)[assigned >= 0].mean())
        return {"bayes_accuracy": memory["bayes"]}

    def parameters(self, truth: Model, *, by_class: bool = False, coverage: bool = False) -> Metrics:
        """Bias, squared error and coverage, where the fit and the truth are the same kind of model."""
        if (truth.has_factors, truth.has_grades) != (self.fit.has_factors, self.fit.has_grades):
            return {}
        coverage = coverage and (self.fit.has_errors or self.fit.stored is not None)
        metrics = recovery(self.fit, truth, self.order, by_class=by_class, coverage=coverage)
        if self.fit.alpha0 and truth.alpha0:
            metrics["alpha0_relative_bias"] = self.fit.alpha0 / truth.alpha0 - 1
            metrics["alpha0_at_bound"] = self.fit.has("alpha_at_bound")
            if coverage:
                row = next(row for row in self.fit.estimates["rows"] if row["block"] == "alpha0")
                metrics["coverage_alpha0"] = covers(row, truth.alpha0)
                metrics["alpha0_interval_bounded"] = bool(row.get("lower") and row["upper"])
        return metrics

    def three_step(self, means: list[float]) -> Metrics:
        """Each method's error in the first class's lead over the last on the auxiliary variable.

        That variable has unit variance, so the lead in its mean is also its coefficient in the log odds.
        """
        data, (first, last), metrics = self.fit.data, (self.order[0] + 1, self.order[-1] + 1), Metrics()
        both = replace(
            data, schema=replace(data.schema, covariates=(AUXILIARY,)), covariates=data.distal[AUXILIARY][:, None]
        )
        for method in ("ml", "bch", "naive"):
            try:
                relations = replace(self.fit, auxiliary=both).three_step(method)
            except EstimationError:
                continue
            for name, relation in zip(("covariate", "outcome"), relations, strict=True):
                values = {row["class"]: row["value"] for row in relation.rows if row["block"] != "class_intercepts"}
                if values and None not in values.values():
                    error = values.get(first, 0.0) - values.get(last, 0.0) - (means[0] - means[-1])
                    metrics |= {f"bias_{name}_{method}": error, f"mse_{name}_{method}": error**2}
        return metrics
