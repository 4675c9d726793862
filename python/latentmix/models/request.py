"""A model to fit: in the user's terms, and as the crate's spec."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from latentmix import _core
from latentmix.caching import cached
from latentmix.models.bridge import Plain, in_sentences
from latentmix.models.kinds import Kinds
from latentmix.models.structure import Structure

FACTOR_BLOCKS = ("factor-cov", "residuals", "intercepts", "loadings")
"""All the blocks of a plain factor model, but its factor means."""
LEVELS = ("configural", "metric", "strong", "strict")
"""Each level of invariance holds one more of those blocks equal between groups, beginning with the last."""
VARIANTS = ("FMM-1", "FMM-2", "FMM-3", "FMM-4")
"""Clark et al.'s factor mixtures, from the most constrained."""


@dataclass(frozen=True)
class Asked:
    """What was asked for besides the structure, as results show it."""

    vary: tuple[str, ...] = ()
    """What differs between classes, besides what always does."""
    invariance: str | None = None
    """The level of invariance between groups; `None` where there are none."""
    partial: tuple[str, ...] = ()
    """What differs between groups in spite of it."""
    zero_intercepts: bool = False
    variant: str | None = None
    waves: tuple[tuple[str, float], ...] = ()
    """A growth model's items, each with its time."""

    @property
    def free_between_groups(self) -> tuple[str, ...]:
        """What differs between the groups of a plain factor model, besides factor means."""
        held_equal = LEVELS.index(self.invariance or "strict")
        blocks = FACTOR_BLOCKS[: len(FACTOR_BLOCKS) - held_equal]
        return tuple(dict.fromkeys((*blocks, *self.partial)))


@dataclass(frozen=True)
class Request:
    """One model to fit."""

    kind: str
    spec: Plain
    structures: tuple[Structure, ...] = ()
    starts: tuple[_core.Parameters, ...] = ()
    asked: Asked = Asked()

    @cached
    def key(self) -> str:
        """The same for requests of the same model."""
        return repr(self.spec)

    @property
    def identity(self) -> Plain:
        """What tells this model from those beside it: its size, and any variant or level of invariance."""
        (body,) = self.spec.values()
        known = {key: body.get(key) for key in ("classes", "factors")}
        known |= {"variant": self.asked.variant, "invariance": self.asked.invariance}
        return {key: value for key, value in known.items() if value is not None}


@dataclass(frozen=True)
class Mixture:
    """Any model but GoM and EFA, apart from its number of classes."""

    kind: str
    structures: tuple[Structure, ...] = ()
    """None, one, or one for each group."""
    asked: Asked = Asked()
    texts: tuple[str, ...] | None = None
    """The syntax for the crate, where that is not simply the structure's."""
    class_covariates: tuple[str, ...] | None = None
    """`None` is every covariate that the structure does not name."""
    variances: str = "equal"
    covariances: str = "zero"
    kinds: Kinds = field(default_factory=Kinds)

    def request(self, classes: int) -> Request:
        # One class has nothing to differ from, so its results do not say that anything varies.
        asked = replace(self.asked, vary=()) if classes == 1 and self.asked.vary else self.asked
        is_cfa = self.kind == "fmm" and classes == 1 and not asked.invariance and not asked.variant
        return Request("cfa" if is_cfa else self.kind, {"mixture": self._spec(classes)}, self.structures, asked=asked)

    def _spec(self, classes: int) -> Plain:
        asked = self.asked
        texts = self.texts or [text for structure in self.structures for text in structure.texts]
        spec: Plain = {"classes": classes, "structure": list(texts)}
        if self.kinds:
            spec["kinds"] = self.kinds.to_plain()
        if self.covariances != "zero":
            spec["covarying"] = True
        vary = list(asked.vary)
        if self.variances == "varying":
            vary.append("variances")
        if self.covariances == "varying":
            vary.append("covariances")
        if vary:
            spec["vary"] = ", ".join(vary)
        if asked.invariance:
            spec["invariance"] = asked.invariance
        if asked.partial:
            spec["partial"] = ", ".join(asked.partial)
        if self.class_covariates is not None:
            spec["class_covariates"] = list(self.class_covariates)
        if asked.variant:
            with in_sentences():
                return _core.factor_mixture_variant(spec, VARIANTS.index(asked.variant) + 1)
        return spec
