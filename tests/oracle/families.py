"""The probability of an ordinal answer or a count, given the item's z."""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln, log_expit, log_ndtr


@dataclass(frozen=True)
class Graded:
    """P(y ≥ c) = F(z − τ_c)"""

    thresholds: np.ndarray
    link: str

    def ln_probability(self, codes, z):
        ln_cdf = {"logit": log_expit, "probit": log_ndtr}[self.link]
        bounds, codes = np.concatenate([[-np.inf], self.thresholds, [np.inf]]), codes.astype(int)
        at_least, beyond = z - bounds[codes], z - bounds[codes + 1]
        # F is symmetric, and a difference in its lower tail keeps its digits.
        larger, smaller = ln_cdf(np.minimum(at_least, -beyond)), ln_cdf(np.minimum(beyond, -at_least))
        return larger + np.log(-np.expm1(smaller - larger))


@dataclass(frozen=True)
class Adjacent:
    """ln P(y = c)/P(y = c − 1) = z − τ_c"""

    thresholds: np.ndarray

    def ln_probability(self, codes, z):
        sums = np.concatenate([[0], np.cumsum(self.thresholds)])
        odds = np.array([code * z - total for code, total in enumerate(sums)])
        largest = odds.max(axis=0)
        return codes * z - sums[codes.astype(int)] - largest - np.log(np.exp(odds - largest).sum(axis=0))


class Poisson:
    """ln E y = z"""

    def ln_probability(self, counts, z):
        return counts * z - np.exp(np.minimum(z, 200)) - gammaln(counts + 1)


@dataclass(frozen=True)
class Kinds:
    """What a table does not say: the ordinal items' answers in order, their model, and which items are counts."""

    levels: dict
    counts: tuple = ()
    model: str = "graded"
    link: str = "logit"

    def family(self, item, component):
        if item in self.counts:
            return Poisson()
        thresholds = np.array(component.thresholds[item])
        assert len(thresholds) == len(self.levels[item]) - 1, f"{item} has the answers {self.levels[item]}"
        return Graded(thresholds, self.link) if self.model == "graded" else Adjacent(thresholds)

    def codes(self, item, frame):
        """An ordinal answer's rank from zero, or a count itself."""
        answers = frame[item].cast(float).to_numpy()
        if item in self.counts:
            return answers
        return np.where(np.isnan(answers), np.nan, np.searchsorted(self.levels[item], answers))
