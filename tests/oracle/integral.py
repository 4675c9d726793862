"""The likelihood of ordinal items and counts: the product of their probabilities, averaged over normal factors.

Every item's probability is log-concave in its z, so each row's integrand has one peak. A rule of nodes is laid over
that peak, and made finer until three rules in a row agree. Up to three dimensions it is a dense grid, and beyond that
an importance sample of Sobol points.
"""

from functools import cache

import numpy as np
from scipy.special import logsumexp, ndtri
from scipy.stats import qmc

AGREEMENT = {1: 1e-6, 2: 1e-4, 3: 1e-3}
"""How closely a row's rules must agree, by the number of dimensions."""
AGREEMENT_OF_SAMPLES = 2e-2
MOST_NODES = 100_000
BATCH = 50_000
"""Rows × nodes that are evaluated at once."""


class Integrand:
    """For each row, a function of standard normal factors v, where the items' z is `centres + slopes @ v`."""

    def __init__(self, families, answers, centres, slopes):
        self.families, self.answers, self.centres, self.slopes = families, answers, centres, slopes

    def of_rows(self, rows):
        return Integrand(self.families, self.answers[rows], self.centres[rows], self.slopes)

    def by_item(self, factors, shift=0.0):
        """Each item's log-probabilities, rows × nodes, at factors that are rows × nodes × dimensions."""
        for family, answers, centres, slopes in zip(
            self.families, self.answers.T, self.centres.T, self.slopes, strict=True
        ):
            given = ~np.isnan(answers)[:, None]
            z = centres[:, None] + factors @ slopes + shift
            yield np.where(given, family.ln_probability(np.nan_to_num(answers)[:, None], z), 0.0)

    def ln(self, factors):
        return sum(self.by_item(factors)) - 0.5 * (factors**2 + np.log(2 * np.pi)).sum(axis=2)

    def derivatives(self, point):
        """The gradient of the logarithm, and minus its Hessian, by differences in each item's z."""
        step = 1e-3
        below, here, above = (np.hstack(list(self.by_item(point[:, None], shift))) for shift in (-step, 0, step))
        slope = np.nan_to_num((above - below) / (2 * step))
        curvature = np.nan_to_num((2 * here - above - below) / step**2).clip(0)
        information = np.eye(point.shape[1]) + np.einsum("rj,ja,jb->rab", curvature, self.slopes, self.slopes)
        return slope @ self.slopes - point, information

    def peak(self):
        """Each row's mode, by Newton's method, and a root of the inverse curvature there."""
        point = np.zeros((len(self.answers), self.slopes.shape[1]))
        lengths = np.append(4.0 ** -np.arange(8), 0)
        for _ in range(100):
            gradient, information = self.derivatives(point)
            values, vectors = np.linalg.eigh(information)
            root = vectors / np.sqrt(values.clip(1))[:, None]
            step = np.einsum("rab,rcb,rc->ra", root, root, gradient)
            trials = point[:, None] + lengths[:, None] * step[:, None]
            heights = self.ln(trials)
            point = trials[np.arange(len(point)), heights.argmax(axis=1)]
            if not (heights.max(axis=1) > heights[:, -1] + 1e-3).any():
                break
        return point, root

    def by_rule(self, nodes, ln_weights, centres, roots):
        """Each row's log-integral under a rule that is moved and scaled, and the nodes' mean and covariance."""
        terms = self.ln(centres[:, None] + nodes @ roots.mT) + ln_weights
        total = logsumexp(terms, axis=1)
        shares = np.nan_to_num(np.exp(terms - total[:, None]))
        means = np.einsum("rn,rna->ra", shares, nodes)
        covariances = (shares[:, None] * nodes.mT) @ nodes - means[:, :, None] * means[:, None]
        return total + np.linalg.slogdet(roots)[1], means, covariances


@cache
def points(dimensions, level):
    """A grid within a ball, and the volume of each point; or beyond three dimensions, points in the unit cube."""
    if dimensions > 3:
        return qmc.Sobol(dimensions, seed=level).random_base2(9 + level), 2.0 ** -(9 + level)
    spacing, radius = (1.2 * 0.75**level, 5.2) if dimensions == 3 else (0.7**level, 6)
    axis = spacing * np.arange(-(radius // spacing), radius // spacing + 1)
    grid = np.stack(np.meshgrid(*[axis] * dimensions), axis=-1).reshape(-1, dimensions)
    return grid[(grid**2).sum(axis=1) <= radius**2], spacing**dimensions


def rule(dimensions, level, rows, random):
    """Nodes and log-weights for integrands about as wide as a standard normal, whose tails may be longer.

    Each row has its own, turned or shifted at random, so that the rows' errors do not add up.
    """
    even, volume = points(dimensions, level)
    if dimensions > 3:
        even = ndtri((even + random.random((rows, 1, dimensions))) % 1)
        volume = volume * np.exp(0.5 * (even**2 + np.log(2 * np.pi)).sum(axis=-1))
    nodes, weights = 3 * np.sinh(even / 3), volume * np.cosh(even / 3).prod(axis=-1)
    return nodes @ np.linalg.qr(random.normal(size=(rows, dimensions, dimensions)))[0], np.log(weights)


def refined(integrand):
    """Each row's log-integral, and how far its last two rules are apart."""
    (rows, dimensions), random = (len(integrand.answers), integrand.slopes.shape[1]), np.random.default_rng(0)
    centres, roots = integrand.peak()
    values, unsettled, level = np.full((rows, 3), np.inf), np.arange(rows), 0
    while len(unsettled) and (size := len(points(dimensions, level)[0])) <= MOST_NODES:
        for own in np.array_split(unsettled, min(len(unsettled), 1 + len(unsettled) * size // BATCH)):
            nodes, ln_weights = rule(dimensions, level, len(own), random)
            value, means, covariances = integrand.of_rows(own).by_rule(nodes, ln_weights, centres[own], roots[own])
            values[own] = np.column_stack([values[own, 1:], value])
            # The next rule follows the moments, which a steep item takes far from the curvature at the peak.
            centres[own] += np.einsum("rab,rb->ra", roots[own], means)
            roots[own] = roots[own] @ np.linalg.cholesky(covariances + 0.02 * np.eye(dimensions))
        level += 1
        if level >= 3:
            unsettled = np.flatnonzero(np.ptp(values, axis=1) > AGREEMENT.get(dimensions, AGREEMENT_OF_SAMPLES))
    return values[:, 2], np.nan_to_num(np.abs(values[:, 2] - values[:, 1]))


def ln_integrals(families, answers, centres, covariance):
    """Each row's log-likelihood and its error, where the items' z are normal with its `centres` and this covariance."""
    variances, directions = np.linalg.eigh(covariance)
    varies = variances > 1e-9 + 1e-13 * variances.max()
    slopes = directions[:, varies] * np.sqrt(variances[varies])
    keys = np.hstack([np.nan_to_num(answers, nan=-1), centres])
    _, firsts, patterns = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    integrand = Integrand(families, answers[firsts], centres[firsts], slopes)
    with np.errstate(all="ignore"):
        if not varies.any():
            return integrand.ln(np.zeros((len(firsts), 1, 0)))[patterns, 0], np.zeros(len(answers))
        values, errors = refined(integrand)
    # Rows that are alike share one error, which so counts as often as they do.
    return values[patterns], (errors * np.sqrt(np.bincount(patterns)))[patterns]
