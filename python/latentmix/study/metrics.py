"""One replication's metrics for one fit, with its classes matched to the true ones."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from latentmix.data.dataset import Floats
from latentmix.errors import EstimationError
from latentmix.models import best_assignment
from latentmix.models.fit import Fit
from latentmix.models.model import Labels, Model
from latentmix.study.generators import AUXILIARY
from latentmix.study.recovery import recovery
from latentmix.study.replication import Metrics, Replication


def health(fit: Fit) -> Metrics:
    return {"converged": fit.converged, "admissible": not fit.has("degenerate", "underidentified")}


@dataclass(frozen=True)
class Match:
    """A fit with the true number of classes, against the truth."""

    fit: Fit
    replication: Replication
    true_classes: Labels

    @cached_property
    def _confusion(self) -> Floats:
        """True class × assigned class, over the rows that were fitted."""
        assigned, count = self.fit.prediction.classes, self.fit.classes
        cells = (self.true_classes * count + assigned)[assigned >= 0]
        return np.bincount(cells, minlength=count * count).reshape(count, count).astype(float)

    @cached_property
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
        if truth.family != self.fit.family:
            return {}
        metrics = recovery(self.fit, truth, self.order, by_class=by_class, coverage=coverage)
        if self.fit.alpha0 and truth.alpha0:
            metrics["alpha0_relative_bias"] = self.fit.alpha0 / truth.alpha0 - 1
            metrics["alpha0_at_bound"] = self.fit.has("alpha_at_bound")
            if coverage and self.fit.has_errors and self.fit.stored is None:
                lower, upper = self.fit.alpha0_interval
                metrics["coverage_alpha0"] = lower <= truth.alpha0 <= (upper or np.inf)
                metrics["alpha0_interval_bounded"] = lower > 0 and upper is not None
        return metrics

    def three_step(self, means: list[float]) -> Metrics:
        """Each method's error in the first class's lead over the last on the auxiliary variable.

        That variable has unit variance, so the lead in its mean is also its coefficient in the log odds.
        """
        data, (first, last), metrics = self.fit.data, (self.order[0] + 1, self.order[-1] + 1), {}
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
                if values:
                    error = values.get(first, 0.0) - values.get(last, 0.0) - (means[0] - means[-1])
                    metrics |= {f"bias_{name}_{method}": error, f"mse_{name}_{method}": error**2}
        return metrics
