"""Seeded random models in lavaan's syntax, each with regular data that it nearly fits."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

LEVELS = ("configural", "metric", "strong", "strict")
RELATIONS = ("correlated", "orthogonal", "second order", "regressions")
ROWS_IN_GROUP = 500


@dataclass(frozen=True)
class RandomModel:
    frame: pl.DataFrame = field(repr=False)
    structure: str
    groups: list
    invariance: str
    partial: list

    @property
    def options(self):
        """Those of `cfa`."""
        return {"group": "group", "invariance": self.invariance, "partial": self.partial or None} if self.groups else {}


class Draft:
    """A model's statements, and the population that they describe, as features are added to both."""

    def __init__(self, random, relation, groups):
        self.random, self.relation, self.groups = random, relation, groups
        sizes = random.integers(3, 5, 3 if relation == "second order" else random.integers(2, 4))
        self.factors = [f"f{k + 1}" for k in range(len(sizes))]
        self.items = [f"y{j + 1}" for j in range(sizes.sum())]
        self.own = np.split(np.arange(sizes.sum()), sizes.cumsum()[:-1])
        self.loadings = np.zeros((len(self.items), len(sizes)))
        for k, own in enumerate(self.own):
            self.loadings[own, k] = [1, *random.uniform(0.7, 1.2, len(own) - 1).round(2)]
        self.terms = [[self.items[j] for j in own] for own in self.own]
        self.intercepts = random.uniform(-2, 2, len(self.items)).round(1)
        self.shared_errors, self.statements = [], []
        self.on_factors, self.on_items = np.zeros((2, len(sizes))), np.zeros((2, len(self.items)))

    def cross_loading(self):
        self.terms[0].append(self.items[self.own[1][-1]])
        self.loadings[self.own[1][-1], 0] = 0.4

    def fixed_loading(self):
        self.terms[-1][1] = f"{self.loadings[self.own[-1][1], -1]}*{self.terms[-1][1]}"

    def equal_loadings(self):
        for k in (0, 1):
            self.terms[k][2] = f"a*{self.terms[k][2]}"
            self.loadings[self.own[k][2], k] = 0.9

    def unit_variance(self):
        self.terms[0][0] = f"NA*{self.terms[0][0]}"
        self.statements.append("f1 ~~ 1*f1")

    def residual_covariance(self):
        first, second = self.own[0][1], self.random.choice(self.own[-1])
        self.shared_errors.append([first, second])
        by_group = f"c({', '.join(['0'] + ['NA'] * (self.groups - 1))})*" if self.groups > 1 else ""
        self.statements.append(f"{self.items[first]} ~~ {self.random.choice(['', by_group])}{self.items[second]}")

    def equal_residuals(self):
        self.statements += [f"{self.items[own[0]]} ~~ v*{self.items[own[0]]}" for own in self.own[:2]]

    def fixed_residual(self):
        self.statements.append(f"{self.items[-1]} ~~ 0.5*{self.items[-1]}")

    def factor_mean(self):
        marker = self.own[1][0]
        self.statements += [f"{self.items[marker]} ~ 0*1", "f2 ~ 1"]
        self.intercepts[marker] = 0

    def equal_intercepts(self):
        pair = [own[2] for own in self.own[:2]]
        self.statements += [f"{self.items[j]} ~ m*1" for j in pair]
        self.intercepts[pair] = 1

    def covariates_of_factors(self):
        predicted = self.random.integers(1, len(self.factors) + 1)
        self.statements.append(f"{' + '.join(self.factors[:predicted])} ~ x1 + x2")
        self.on_factors[:, :predicted] = 0.3

    def covariate_of_item(self):
        self.statements.append(f"{self.items[self.own[-1][2]]} ~ x1")
        self.on_items[0, self.own[-1][2]] = 0.3

    def relations(self):
        first, *others = self.factors
        if self.relation == "orthogonal":
            return [f"{first} ~~ {' + '.join(f'0*{other}' for other in others)}"]
        if self.relation == "second order":
            # Under equal intercepts lavaan frees every factor's mean, which is not identified.
            means = [f"{factor} ~ 0*1" for factor in self.factors if f"{factor} ~ 1" not in self.statements]
            return [f"g =~ {' + '.join(self.factors)}", *means]
        return [f"{' + '.join(others)} ~ {first}"] if self.relation == "regressions" else []

    def structure(self):
        measured = [f"{factor} =~ {' + '.join(terms)}" for factor, terms in zip(self.factors, self.terms, strict=True)]
        return "\n".join([*measured, *self.relations(), *self.statements])

    def rows(self, group):
        normal, rows = self.random.normal, ROWS_IN_GROUP
        covariates = normal(size=(rows, 2)) + np.array([1, -2])
        traits = 0.7 * normal(size=(rows, 1)) + 0.7 * normal(size=(rows, len(self.factors)))
        if self.relation == "orthogonal":
            traits[:, 0] = normal(size=rows)
        traits += covariates @ self.on_factors + 0.2 * group
        # Errors with heavy tails give the scaled tests something to correct.
        errors = 0.6 * self.random.standard_t(8, (rows, len(self.items)))
        for pair in self.shared_errors:
            errors[:, pair] += 0.35 * normal(size=(rows, 1))
        answers = self.intercepts + traits @ self.loadings.T + covariates @ self.on_items + errors
        return np.hstack([answers, covariates]).round(4)


FEATURES = (
    *(Draft.cross_loading, Draft.fixed_loading, Draft.equal_loadings, Draft.unit_variance, Draft.residual_covariance),
    *(Draft.equal_residuals, Draft.fixed_residual, Draft.factor_mean, Draft.equal_intercepts),
    *(Draft.covariates_of_factors, Draft.covariate_of_item),
)


def random_model(seed, missing=True):
    """Consecutive seeds pair each relation among the factors with no groups, and with each level of invariance."""
    random = np.random.default_rng([14, seed])
    level = (None, *LEVELS)[seed % 5]
    groups = ["a", "b", "c"][: random.choice([2, 2, 3])] if level else []
    draft = Draft(random, RELATIONS[seed % 4], len(groups))
    for feature in FEATURES:
        if random.random() < 0.4:
            feature(draft)

    values = np.vstack([draft.rows(group) for group in range(len(groups) or 1)])
    if missing:
        # Gaps in four items keep the patterns few, and so lavaan quick.
        gappy = random.choice(len(draft.items), 4, replace=False)
        values[:, gappy] = np.where(random.random((len(values), 4)) < 0.15, np.nan, values[:, gappy])
    frame = pl.DataFrame(values, schema=[*draft.items, "x1", "x2"], orient="row", nan_to_null=True)
    if groups:
        frame = frame.with_columns(group=np.repeat(groups, ROWS_IN_GROUP))

    # The second item has no label and no fixed value, and each level holds one more of these equal.
    held = ["f1 =~ y2", "y2 ~ 1", "y2 ~~ y2"][: LEVELS.index(level) if level else 0]
    partial = [statement for statement in held if random.random() < 0.5]
    return RandomModel(frame, draft.structure(), groups, level, partial)
