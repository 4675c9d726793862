"""Each model's likelihood, written plainly from its public parameter table. Nothing here calls the package."""

import itertools
from collections import defaultdict

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import gammaln, logsumexp


class Table:
    """The rows of `Fit.parameters`, to look values up in."""

    def __init__(self, parameters):
        self.blocks = defaultdict(list)
        for row in parameters.to_dicts():
            self.blocks[row["block"], row["class"]].append(row)
        self.classes = sorted(k for block, k in self.blocks if block == "class_proportions")

    def values(self, block, k, *keys):
        """A block's values in one class, by the given columns."""
        return {tuple(row[key] for key in keys): row["value"] for row in self.blocks[block, k]}

    def value(self, block, k):
        return self.blocks[block, k][0]["value"]


def symmetric(names, diagonal, pairs):
    matrix = np.diag([diagonal[name,] for name in names])
    for (a, b), value in pairs.items():
        matrix[names.index(a), names.index(b)] = matrix[names.index(b), names.index(a)] = value
    return matrix


def normal_moments(table, k):
    """A class's continuous items, their means and their covariance matrix."""
    if means := table.values("means", k, "item"):
        items = [name for (name,) in means]
        variances, covariances = table.values("variances", k, "item"), table.values("covariances", k, "item", "with")
        return items, np.array(list(means.values())), symmetric(items, variances, covariances)

    intercepts, factor_means = table.values("intercepts", k, "item"), table.values("factor_means", k, "factor")
    items, factors = [name for (name,) in intercepts], [name for (name,) in factor_means]
    given = table.values("loadings", k, "item", "factor")
    loadings = np.array([[given.get((item, factor), 0.0) for factor in factors] for item in items])
    if not items:
        return [], np.zeros(0), np.zeros((0, 0))
    psi = symmetric(
        factors, table.values("factor_variances", k, "factor"), table.values("factor_covariances", k, "factor", "with")
    )
    theta = symmetric(items, table.values("residual_variances", k, "item"), {})
    means = np.array(list(intercepts.values())) + loadings @ np.array(list(factor_means.values()))
    return items, means, loadings @ psi @ loadings.T + theta


def normal_densities(answers, means, covariance):
    """Each row's log-density over the answers that it gives."""
    densities, given = np.zeros(len(answers)), ~np.isnan(answers)
    for seen in np.unique(given[given.any(axis=1)], axis=0):
        rows = (given == seen).all(axis=1)
        root = np.linalg.cholesky(covariance[np.ix_(seen, seen)])
        white = solve_triangular(root, (answers[rows][:, seen] - means[seen]).T, lower=True)
        densities[rows] = -0.5 * (white**2).sum(axis=0) - np.log(np.sqrt(2 * np.pi) * np.diag(root)).sum()
    return densities


def category_densities(table, k, frame):
    """For each categorical item, each row's log-probability; zero where it is missing."""
    probabilities = table.values("item_probabilities", k, "item", "category")
    with np.errstate(divide="ignore"):
        return [
            np.log([1.0 if answer is None else probabilities[item, str(answer)] for answer in frame[item]])
            for item in dict.fromkeys(item for item, _ in probabilities)
        ]


def ln_priors(table, frame, group):
    """Rows × classes: by known group, by the regression on covariates, or by the classes' shares."""
    if group:
        labels = [table.blocks["class_proportions", k][0]["group"] for k in table.classes]
        return np.array([[0.0 if str(own) == label else -np.inf for label in labels] for own in frame[group]])
    if not any(table.blocks["class_intercepts", k] for k in table.classes):
        return np.tile(np.log([table.value("class_proportions", k) for k in table.classes]), (len(frame), 1))
    logits = np.zeros((len(frame), len(table.classes)))
    for k in table.classes[1:]:
        logits[:, k - 1] = table.value("class_intercepts", k)
        for (covariate,), slope in table.values("class_coefficients", k, "with").items():
            logits[:, k - 1] += slope * frame[covariate].to_numpy()
    return logits - logsumexp(logits, axis=1, keepdims=True)


def mixture(table, frame, group=None):
    """Each row's log-likelihood and class probabilities under any model but GoM."""
    joint = ln_priors(table, frame, group)
    for k in table.classes:
        items, means, covariance = normal_moments(table, k)
        joint[:, k - 1] += sum(category_densities(table, k, frame))
        if items:
            joint[:, k - 1] += normal_densities(frame.select(items).cast(float).to_numpy(), means, covariance)
    loglik = logsumexp(joint, axis=1)
    return loglik, np.exp(joint - loglik[:, None])


def grades(table, frame):
    """Each row's log-likelihood and mean grades under GoM, summed exactly over which profile gave each answer."""
    profiles = len(table.classes)
    alpha = np.array([table.value("alpha", k) for k in table.classes] if profiles > 1 else [1.0])
    by_profile = []
    for k in table.classes:
        items, means, covariance = normal_moments(table, k)
        continuous = [
            normal_densities(frame.select(item).cast(float).to_numpy(), means[[j]], covariance[[j]][:, [j]])
            for j, item in enumerate(items)
        ]
        by_profile.append(category_densities(table, k, frame) + continuous)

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
    return loglik, np.exp(joint - loglik[:, None]) @ ((alpha + counts) / total)
