"""The one-class model under the other link, which a mixture of graded items must also beat.

Where one population follows the probit curve, two classes of logistic curves imitate it better than one does, and
the other way round. In a large sample, that gain alone would pay for a second class.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

from latentmix import _core
from latentmix.errors import EstimationError
from latentmix.models.bridge import in_sentences, prepared

if TYPE_CHECKING:
    from latentmix.models.fit import Fit


def has_other_link(fit: Fit) -> bool:
    """Without factors, one class fits each item's answers exactly under any link."""
    is_one_class = "mixture" in fit.spec and fit.values.classes == 1
    return is_one_class and fit.has_factors and fit.kinds.has_link and fit.source is not None


def refitted(fit: Fit) -> Fit | None:
    """The same model under the other link, without standard errors; `None` if no start could fit it."""
    kinds = replace(fit.kinds, link="probit" if fit.kinds.link == "logit" else "logit")
    spec = {"mixture": fit.spec["mixture"] | {"kinds": kinds.to_plain()}}
    with in_sentences():
        (record,) = _core.fit([(spec, ())], prepared(fit.data), fit.job)
        if isinstance(record, EstimationError):
            return None
        if isinstance(record, Exception):
            raise record
    return replace(fit, values=record["parameters"], spec=spec, record=record, se="none", tests={})


def challenger(fits: Iterable[Fit], criterion: str) -> Fit | None:
    """The best one-class model among these fits, if it has another link and there are mixtures to set against it."""
    listed = list(fits)
    single = [fit for fit in listed if has_other_link(fit)]
    if not single or all(fit.values.classes == 1 for fit in listed):
        return None
    return min(single, key=lambda fit: (fit.has("degenerate", "underidentified"), fit.criterion(criterion) or fit.bic))
