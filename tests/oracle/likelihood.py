"""Each model's likelihood, written plainly from its public parameter table. Nothing here calls the package."""

import itertools
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import gammaln, logsumexp

from oracle.integral import ln_integrals


class Rows(NamedTuple):
    loglik: np.ndarray
    posterior: np.ndarray
    error: np.ndarray
    """That of each row's integral. The rows' errors are independent."""


def matrix(rows, columns, entries):
    filled = np.zeros((len(rows), len(columns)))
    for (row, column), value in entries.items():
        filled[rows.index(row), columns.index(column)] = value
    return filled


def symmetric(names, diagonal, pairs):
    half = matrix(names, names, pairs)
    return np.diag([diagonal.get((name,), 0.0) for name in names]) + half + half.T


class Equations:
    """A component's items y = ν + Λη + Kx + ε and factors η = α + Bη + Γx + ζ, given the covariates x.

    For an ordinal item or a count, this is its z, which has no ε.
    """

    def __init__(self, component):
        values = component.values
        intercepts = {(name,): 0.0 for name in component.thresholds}
        intercepts |= values("means", "item") | values("intercepts", "item")
        variances = values("variances", "item") | values("residual_variances", "item")
        factor_means = values("factor_means", "factor")
        on_items, on_factors = (
            values("item_coefficients", "item", "with"),
            values("factor_coefficients", "factor", "with"),
        )
        self.items = items = [name for (name,) in intercepts]
        self.is_normal = np.array([name in variances for name in intercepts], bool)
        self.covariates = sorted({name for _, name in on_items | on_factors})
        factors = [name for (name,) in factor_means]

        self.theta = symmetric(
            items,
            variances,
            values("covariances", "item", "with") | values("residual_covariances", "item", "with"),
        )
        self.psi = symmetric(
            factors, values("factor_variances", "factor"), values("factor_covariances", "factor", "with")
        )
        paths = matrix(factors, factors, values("factor_loadings", "factor", "with"))
        paths += matrix(factors, factors, values("factor_regressions", "factor", "with"))
        # The paths have no loops, so the series for (I − B)⁻¹ ends. Unlike an inverse, it is exact in any units.
        reach = sum(np.linalg.matrix_power(paths, steps) for steps in range(len(factors) + 1))
        effects = matrix(items, factors, values("loadings", "item", "factor")) @ reach

        self.means = np.array(list(intercepts.values())) + effects @ np.array(list(factor_means.values()))
        self.slopes = matrix(items, self.covariates, on_items) + effects @ matrix(factors, self.covariates, on_factors)
        self.covariance = effects @ self.psi @ effects.T + self.theta

    def predicted(self, frame):
        """Rows × items: what the covariates add to the means."""
        return numbers(frame, self.covariates) @ self.slopes.T

    def deviations(self, frame):
        """Rows × items: each continuous answer less what is expected of that row. Other items are missing."""
        return np.where(self.is_normal, numbers(frame, self.items) - self.means - self.predicted(frame), np.nan)


def numbers(frame, columns):
    return frame.select(columns).cast(float).to_numpy() if columns else np.zeros((len(frame), 0))


def normal_densities(deviations, covariance):
    """Each row's log-density over the answers that it gives."""
    densities, given = np.zeros(len(deviations)), ~np.isnan(deviations)
    for seen in np.unique(given[given.any(axis=1)], axis=0):
        rows = (given == seen).all(axis=1)
        root = np.linalg.cholesky(covariance[np.ix_(seen, seen)])
        white = solve_triangular(root, deviations[rows][:, seen].T, lower=True)
        densities[rows] = -0.5 * (white**2).sum(axis=0) - np.log(np.sqrt(2 * np.pi) * np.diag(root)).sum()
    return densities


def discrete_densities(component, equations, frame, kinds):
    """Each row's log-probability of its ordinal answers and counts, given its continuous answers; and its error."""
    discrete, covariance = ~equations.is_normal, equations.covariance
    items = list(itertools.compress(equations.items, discrete))
    families = [kinds.family(item, component) for item in items]
    answers = np.column_stack([kinds.codes(item, frame) for item in items])
    centres, deviations = (equations.means + equations.predicted(frame))[:, discrete], equations.deviations(frame)
    densities, errors, given = np.zeros(len(frame)), np.zeros(len(frame)), ~np.isnan(deviations)
    for seen in np.unique(given, axis=0):
        rows = (given == seen).all(axis=1)
        root = np.linalg.cholesky(covariance[np.ix_(seen, seen)])
        shared = solve_triangular(root, covariance[np.ix_(seen, discrete)], lower=True)
        white = solve_triangular(root, deviations[rows][:, seen].T, lower=True)
        rest = covariance[np.ix_(discrete, discrete)] - shared.T @ shared
        densities[rows], errors[rows] = ln_integrals(families, answers[rows], centres[rows] + white.T @ shared, rest)
    return densities, errors


def category_densities(component, frame):
    """For each item that has probabilities of its own, each row's log-probability; zero where it is missing."""
    probabilities = component.values("item_probabilities", "item", "category")
    with_log_odds = {row["item"] for row in component.blocks["category_intercepts"]}
    with np.errstate(divide="ignore"):
        return [
            np.log([1.0 if answer is None else probabilities[item, str(answer)] for answer in frame[item]])
            for item in dict.fromkeys(item for item, _ in probabilities)
            if item not in with_log_odds
        ]


def log_linear_densities(component, frame):
    """Each row's log-probability of its answers to the items that have log odds, from the table of all of them."""
    intercepts = component.values("category_intercepts", "item", "category")
    items = list(dict.fromkeys(item for item, _ in intercepts))
    labels = [
        [row["category"] for row in component.blocks["item_probabilities"] if row["item"] == own] for own in items
    ]
    cells = dict(zip(items, np.array(list(itertools.product(*labels))).T, strict=True))
    logits = np.zeros((len(frame), np.prod([len(own) for own in labels], dtype=int)))
    for (item, category), value in intercepts.items():
        logits += value * (cells[item] == category)
    for (item, category, x), value in component.values("category_coefficients", "item", "category", "with").items():
        logits += value * np.outer(frame[x].to_numpy(), cells[item] == category)
    for (item, other, pair), value in component.values("associations", "item", "with", "category").items():
        logits += value * (cells[item] + ", " + cells[other] == pair)
    agrees = np.ones(logits.shape, bool)
    for item in items:
        answers = frame[item].cast(str).fill_null("").to_numpy().astype(str)[:, None]
        agrees &= (answers == "") | (answers == cells[item])
    return logsumexp(np.where(agrees, logits, -np.inf), axis=1) - logsumexp(logits, axis=1)


def ln_priors(classes, frame):
    """Rows × a group's classes: by the regression on covariates, or by the classes' shares."""
    if len(classes) == 1:
        return np.zeros((len(frame), 1))
    if not classes[1].blocks["class_intercepts"]:
        with np.errstate(divide="ignore"):
            return np.tile(np.log([own.value("class_proportions") for own in classes]), (len(frame), 1))
    logits = np.zeros((len(frame), len(classes)))
    for k, own in enumerate(classes[1:], 1):
        logits[:, k] = own.value("class_intercepts")
        for (covariate,), slope in own.values("class_coefficients", "with").items():
            logits[:, k] += slope * frame[covariate].to_numpy()
    return logits - logsumexp(logits, axis=1, keepdims=True)


def mixture(table, frame, group=None, kinds=None):
    """Each row's log-likelihood and class probabilities under any model but GoM, given its group and covariates."""
    joint = np.full((len(frame), table.components[-1].number), -np.inf)
    errors = np.zeros(joint.shape)
    for label, classes in table.groups.items():
        members = (frame[group].cast(str) == label).to_numpy() if group else np.ones(len(frame), bool)
        rows = frame.filter(members)
        for own, ln_prior in zip(classes, ln_priors(classes, rows).T, strict=True):
            equations = Equations(own)
            continuous = normal_densities(equations.deviations(rows), equations.covariance) if equations.items else 0
            nominal = sum(category_densities(own, rows)) + log_linear_densities(own, rows)
            joint[members, own.number - 1] = ln_prior + nominal + continuous
            if kinds:
                discrete, errors[members, own.number - 1] = discrete_densities(own, equations, rows, kinds)
                joint[members, own.number - 1] += discrete
    loglik = logsumexp(joint, axis=1)
    posterior = np.exp(joint - loglik[:, None])
    return Rows(loglik, posterior, (posterior * errors).sum(axis=1))


def grades(table, frame):
    """Each row's log-likelihood and mean grades under GoM, summed exactly over which profile gave each answer."""
    profiles = len(table.components)
    alpha = np.array([own.value("alpha") for own in table.components] if profiles > 1 else [1.0])
    by_profile = []
    for own in table.components:
        equations = Equations(own)
        deviations, variances = equations.deviations(frame), np.diag(equations.covariance)
        continuous = [normal_densities(deviations[:, [j]], np.diag(variances[[j]])) for j in range(len(variances))]
        by_profile.append(category_densities(own, frame) + continuous)

    # A missing answer has a likelihood of one in every profile, which leaves the sum as it is.
    ways = {(0,) * profiles: np.zeros(len(frame))}
    for item in zip(*by_profile, strict=True):
        further = defaultdict(lambda: -np.inf)
        for (counts, so_far), k in itertools.product(ways.items(), range(profiles)):
            more = tuple(count + (index == k) for index, count in enumerate(counts))
            further[more] = np.logaddexp(further[more], so_far + item[k])
        ways = further
    counts = np.array(list(ways))
    total = alpha.sum() + counts[0].sum()
    ln_moments = (gammaln(alpha + counts) - gammaln(alpha)).sum(axis=1) + gammaln(alpha.sum()) - gammaln(total)
    joint = np.array(list(ways.values())).T + ln_moments
    loglik = logsumexp(joint, axis=1)
    return Rows(loglik, np.exp(joint - loglik[:, None]) @ ((alpha + counts) / total), np.zeros(len(frame)))
