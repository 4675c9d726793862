"""The likelihood-ratio test of one fit against another in which it is nested."""

from __future__ import annotations

from dataclasses import asdict, dataclass, replace

from latentmix import _core
from latentmix.data import Variable
from latentmix.display import Displayable
from latentmix.errors import EstimationError, ModelError
from latentmix.models.bridge import in_sentences, prepared
from latentmix.models.design import has_clusters
from latentmix.models.fit import Fit
from latentmix.models.table import Row

NESTING = (
    "The test holds only if the smaller model is the larger one with constraints; that is for you to make sure of."
)
SLACK = 0.001
"""How far below the smaller model's log-likelihood a converged larger one may lie."""


@dataclass(frozen=True, repr=False)
class NestedTest(Displayable):
    """A χ² difference test, plain and scaled as for Mplus's MLR. `notes` says why either is `None`."""

    chisq: float | None
    df: int
    p: float | None
    chisq_scaled: float | None
    scaled_p: float | None
    smaller: Row
    """That model's `loglik`, `n_parameters` and `scaling_factor`."""
    larger: Row
    notes: tuple[str, ...] = ()
    rao_scott: Row | None = None
    """With clusters, the test that gives `scaled_p`: its `f`, with `df` and `denominator_df`."""

    def to_dict(self) -> Row:
        """The test as `--json` prints it."""
        return asdict(self) | {"notes": list(self.notes)}


def nested_test(smaller: Fit, larger: Fit) -> NestedTest:
    """Test a fit against one with more parameters. Either may be a saved fit, and they may come in either order.

    The scaled test needs fits with robust errors, the default. Under a survey design it is the only valid one.
    With clusters its p-value is that of Rao and Scott's F, which needs the fits' data. Whether the models are nested
    cannot be checked.

    >>> from latentmix import cfa
    >>> data, structure = datasets.holzinger(), "visual =~ x1:x3; speed =~ x7:x9"
    >>> test = nested_test(cfa(data, structure).best(), cfa(data, structure + "; x7 ~~ x8").best())
    >>> test.df, test.scaled_p < 0.001
    (1, True)
    """
    _check_comparable(smaller, larger)
    if smaller.n_parameters > larger.n_parameters:
        smaller, larger = larger, smaller
    if larger.loglik < smaller.loglik - SLACK:
        raise EstimationError(
            "The model with more parameters fits worse, so the two are not nested, or its search needs more starts."
        )
    null, alternative = _likelihood(smaller), _likelihood(larger)
    with in_sentences():
        test = _core.nested_test(null, alternative)

    notes = [NESTING]
    if smaller.has_design:
        test |= {"chisq": None, "p": None}
        notes.append("Under a survey design only the scaled test is valid.")
    if has_clusters(larger.design):
        by_design, note = _rao_scott(smaller, larger)
        test |= {"scaled_p": by_design and by_design.pop("p"), "rao_scott": by_design}
        notes.append(note)
    elif smaller.scaling_factor is None or larger.scaling_factor is None:
        notes.append("There is no scaled test: it needs both models fitted with robust standard errors.")
    elif test["chisq_scaled"] is None:
        notes.append("There is no scaled test: its scaling is not positive, as can happen in small samples.")
    keys = ("loglik", "n_parameters", "scaling_factor")
    return NestedTest(
        **test,
        smaller=dict(zip(keys, null, strict=True)),
        larger=dict(zip(keys, alternative, strict=True)),
        notes=tuple(notes),
    )


def _rao_scott(smaller: Fit, larger: Fit) -> tuple[Row | None, str]:
    """The test with a sentence on it, or the reason that there is none."""
    if smaller.source is None or larger.source is None:
        return None, "There is no p-value: with clusters it needs the data, so load each saved fit with its data."
    try:
        with in_sentences():
            null, alternative = (((fit.spec, fit.record), prepared(fit.data)) for fit in (smaller, larger))
            test = _core.rao_scott_test(null, alternative, larger.job)
    except (EstimationError, ModelError) as error:
        return None, f"There is no p-value. {error}"
    statistic = f"F({test['df']:.1f}, {test['denominator_df']:.1f}) = {test['f']:.2f}"
    return test, f"The p-value is that of Rao and Scott's {statistic}, since few clusters make the scaled χ² too large."


def _likelihood(fit: Fit) -> tuple[float, int, float | None]:
    return fit.loglik, fit.n_parameters, fit.scaling_factor


def _answers(fit: Fit) -> set[Variable]:
    """The items without their order, since an ordinal item is a nominal one with constraints."""
    return {replace(item.as_read, scores=None) for item in fit.schema.items}


def _check_comparable(first: Fit, second: Fit) -> None:
    for fit in (first, second):
        if not isinstance(fit, Fit):
            raise ModelError(f"A nested test takes two fits, such as fits.best(), not a {type(fit).__name__}.")
        if fit.has_grades:
            raise ModelError("GoM has no nested tests; compare tests it against latent classes, by the bootstrap.")
        if fit.has("degenerate", "underidentified"):
            raise EstimationError("A fit that is degenerate or not identified cannot be tested.")
    if _answers(first) != _answers(second):
        raise ModelError("These fits are of different items or kinds of item, so their likelihoods cannot be compared.")
    if first.kinds.ordinal and second.kinds.ordinal and first.kinds.link != second.kinds.link:
        raise ModelError("These fits have different links, so neither is nested in the other; compare their BIC.")
    digests = {first.data_digest, second.data_digest} - {None}
    if first.n != second.n or len(digests) > 1:
        raise ModelError("These fits are of different data, rows or designs, so their likelihoods cannot be compared.")
    if first.values.classes != second.values.classes:
        raise ModelError(
            "These fits have different numbers of classes, where the χ² test does not hold; use the BLRT or VLMR."
        )
    if first.n_parameters == second.n_parameters:
        raise ModelError(f"Both fits have {first.n_parameters} parameters, so neither is nested in the other.")
