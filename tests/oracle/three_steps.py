"""All three steps of a latent class model of binary items as one set of estimating equations, in plain NumPy.

The equations are solved by a general root finder and differentiated numerically, so that nothing is shared with the
crate's derivatives. The sandwich of the whole stack gives the errors.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize, root


def softmax(logits):
    """Over the last axis, against a first category of zero. It takes complex numbers too."""
    powers = np.exp(np.concatenate([np.zeros((*logits.shape[:-1], 1)), logits], axis=-1))
    return powers / powers.sum(axis=-1, keepdims=True)


def row_derivatives(function, point):
    """(rows, coordinates), by the complex step."""
    return np.stack([function(point + 1e-30j * unit).imag / 1e-30 for unit in np.eye(len(point))], axis=1)


def jacobian(function, point):
    return np.stack([(function(point + step) - function(point - step)) / 2e-5 for step in 1e-5 * np.eye(len(point))], 1)


@dataclass
class Survey:
    answers: np.ndarray
    """(rows, items), with NaN for gaps. The `direct` covariate acts on the first."""
    groups: np.ndarray
    direct: np.ndarray
    """(rows, 0 or 1)"""
    weights: np.ndarray
    clusters: np.ndarray | None = None
    strata: np.ndarray | None = None

    def covariance_of_totals(self, rows):
        weighted = self.weights[:, None] * rows
        if self.clusters is None:
            return weighted.T @ weighted
        total = 0
        for stratum in np.unique(self.strata):
            own = np.unique(self.clusters[self.strata == stratum])
            sums = np.array([weighted[self.clusters == cluster].sum(axis=0) for cluster in own])
            total = total + len(own) * np.cov(sums.T)
        return total


class Stack:
    """One third step on top of the first two. `outcome` is `None`, numbers, or codes of some `categories`."""

    def __init__(self, survey, first, method, covariates, outcome=None, categories=0):
        """`first` is the fit's (groups, terms, classes − 1) class logits, (classes, items) logits and direct slopes."""
        self.survey, self.method, self.categories = survey, method, categories
        self.classes, self.group_count = len(first[1]), len(first[0])
        self.first_shapes = [part.shape for part in first]
        self.first = np.concatenate([part.ravel() for part in first])
        self.kept = ~np.isnan(covariates).any(axis=1) & (True if outcome is None else ~np.isnan(outcome))
        self.covariates = np.nan_to_num(covariates)
        self.outcome = None if outcome is None else np.nan_to_num(outcome)
        self.error_terms = np.column_stack([np.ones(len(covariates)), survey.direct])
        completeness = survey.groups * 1000 + np.isnan(survey.answers).sum(axis=1)
        self.completeness = completeness[:, None] == np.unique(completeness)

        priors, likelihoods = self.first_step(self.first)
        self.assigned = (np.average(priors, axis=0, weights=survey.weights) * likelihoods).argmax(axis=1)
        self.error_shape = (self.group_count, self.classes, self.error_terms.shape[1], self.classes - 1)

    def first_step(self, point):
        parts = np.split(point, np.cumsum([np.prod(shape) for shape in self.first_shapes])[:-1].astype(int))
        of_class, of_items, slopes = (part.reshape(shape) for part, shape in zip(parts, self.first_shapes, strict=True))
        priors = softmax(np.einsum("it,itk->ik", self.error_terms, of_class[self.survey.groups]))
        is_first_item = np.arange(of_items.shape[1]) == 0
        chances = 1 / (1 + np.exp(-of_items - (self.survey.direct @ slopes)[:, None, None] * is_first_item))
        answers = self.survey.answers[:, None, :]
        return priors, np.where(answers == 1, chances, np.where(answers == 0, 1 - chances, 1)).prod(axis=2)

    def errors(self, point):
        """(rows, true class, assigned class)"""
        return softmax(np.einsum("it,ikts->iks", self.error_terms, point.reshape(self.error_shape)[self.survey.groups]))

    def second_equations(self, posterior, retention, errors):
        weights = (self.completeness @ retention)[:, None] * posterior
        surprises = (np.eye(self.classes)[self.assigned][:, None, :] - self.errors(errors))[:, :, 1:]
        in_group = np.eye(self.group_count)[self.survey.groups]
        rows = np.einsum("ig,ik,it,iks->igkts", in_group, weights, self.error_terms, surprises)
        return rows.reshape(len(rows), -1)

    def model(self, point):
        """Each row's log-likelihood in each class, its expected outcome there, and the coefficients to report."""
        (rows, terms), classes, logliks = self.covariates.shape, self.classes, 0
        if self.method == "ml" or self.outcome is None:
            of_class, point = np.split(point, [(classes - 1) * (1 + terms)])
            logliks = np.log(
                softmax(np.column_stack([np.ones(rows), self.covariates]) @ of_class.reshape(classes - 1, -1).T)
            )
        if self.outcome is None:
            return logliks, np.zeros((rows, classes, 0)), of_class
        responses = max(self.categories - 1, 1)
        intercepts, slopes, ln_deviations = np.split(point, [classes * responses, (classes + terms) * responses])
        linear = (
            intercepts.reshape(classes, responses) + (self.covariates @ slopes.reshape(responses, terms).T)[:, None]
        )
        if self.categories:
            expected = softmax(linear)
            return logliks + np.log(expected[np.arange(rows), :, self.outcome.astype(int)]), expected, slopes
        ln_deviations = ln_deviations if self.method == "ml" else 0
        residuals = (self.outcome[:, None] - linear[:, :, 0]) / np.exp(ln_deviations)
        return logliks - ln_deviations - residuals**2 / 2, linear, slopes

    def third_equations(self, errors, point):
        matrices, rows = self.errors(errors), np.arange(len(self.kept))
        evidence, weights = matrices[rows, :, self.assigned], np.linalg.inv(matrices)[rows, self.assigned]

        def objective(point):
            logliks = self.model(point)[0]
            if self.method == "ml":
                return np.log((evidence * np.exp(logliks)).sum(axis=1))
            return (weights * logliks).sum(axis=1)

        return self.kept[:, None] * row_derivatives(objective, point)

    def posterior(self, first):
        joint = np.multiply(*self.first_step(first))
        return joint / joint.sum(axis=1, keepdims=True)

    def solved(self, equations, start):
        solution = root(
            lambda point: np.average(equations(point), axis=0, weights=self.survey.weights), start, tol=1e-11
        )
        assert np.abs(solution.fun).max() < 1e-9
        return solution.x

    def third_start(self):
        """The estimates if the assigned classes were true, which lie near the root."""
        terms, responses = self.covariates.shape[1], max(self.categories - 1, 1)
        size = (self.classes - 1) * (1 + terms) * (self.method == "ml" or self.outcome is None)
        if self.outcome is not None:
            size += (self.classes + terms) * responses + self.classes * (self.method == "ml" and not self.categories)
        shares, rows = self.kept * self.survey.weights / self.survey.weights.sum(), np.arange(len(self.kept))

        def loss(point):
            return -shares @ self.model(point)[0][rows, self.assigned]

        gradient = lambda point: row_derivatives(lambda own: loss(own)[None], point)[0]  # noqa: E731
        return minimize(loss, np.zeros(size), jac=gradient, tol=1e-3).x

    def estimates(self):
        """The values to report (an outcome's averages first), and their covariances."""
        weights, posterior = self.survey.weights, self.posterior(self.first)
        retention = (weights * self.kept) @ self.completeness / (weights @ self.completeness)
        errors = self.solved(
            lambda own: self.second_equations(posterior, retention, own), np.zeros(np.prod(self.error_shape))
        )
        third = self.solved(lambda own: self.third_equations(errors, own), self.third_start())
        averages = np.average(self.model(third)[1], axis=0, weights=weights * self.kept).ravel()
        parts = [self.first, retention, errors, third, averages]
        point, cuts = np.concatenate(parts), np.cumsum([len(part) for part in parts])[:-1]

        def first_equations(first):
            return row_derivatives(lambda own: np.log(np.multiply(*self.first_step(own)).sum(axis=1)), first)

        def later_equations(point):
            first, retention, errors, third, averages = np.split(point, cuts)
            expected = self.model(third)[1].reshape(len(weights), -1)
            return np.column_stack(
                [
                    self.completeness * (self.kept[:, None] - retention),
                    self.second_equations(self.posterior(first), retention, errors),
                    self.third_equations(errors, third),
                    self.kept[:, None] * (expected - averages),
                ]
            )

        def reported(point):
            *_, third, averages = np.split(point, cuts)
            return np.concatenate([averages, self.model(third)[2]])

        of_first = jacobian(lambda first: weights @ first_equations(first), self.first)
        bread = np.vstack(
            [
                np.pad(of_first, [(0, 0), (0, len(point) - len(self.first))]),
                jacobian(lambda own: weights @ later_equations(own), point),
            ]
        )
        meat = self.survey.covariance_of_totals(np.column_stack([first_equations(self.first), later_equations(point)]))
        outer = jacobian(reported, point) @ np.linalg.inv(bread)
        return reported(point), outer @ meat @ outer.T
