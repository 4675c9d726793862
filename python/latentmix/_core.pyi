from collections.abc import Sequence
from typing import Any, final

import numpy as np
from numpy.typing import NDArray

from latentmix.models.job import Job

_Floats = NDArray[np.float64]
_Codes = NDArray[np.uint8]
_Plain = dict[str, Any]
_Fitted = tuple[_Plain, _Plain]
_Likelihood = tuple[float, int, float | None]
_Terms = Sequence[tuple[int, int]]

VERSION: str
MAX_CHAINS: int
MAX_CLASSES: int
MAX_DRAWS: int
MAX_FACTOR_ITEMS: int
MAX_FACTORS: int
MAX_PROFILES: int
MAX_STARTS: int
MAX_SWEEPS: int

@final
class Data:
    def __new__(
        cls,
        categories: Sequence[int],
        codes: _Codes,
        values: _Floats,
        covariates: _Floats | None,
        groups: _Codes | None,
        weights: _Floats | None,
        sampling: bool,
        names: _Plain,
        clusters: NDArray[np.uint32] | None = None,
        strata: NDArray[np.uint32] | None = None,
    ) -> Data: ...
    def design(self) -> _Plain: ...

@final
class Parameters:
    """A parameter table with its values. It is immutable, and it pickles.

    A component is one class of one group; they are numbered group after group.
    """

    def __new__(cls, plain: _Plain) -> Parameters:
        """From `shape`, `rows`, `population` and `grades`, as docs/formats.md describes them."""

    @staticmethod
    def from_matrices(matrices: _Plain) -> Parameters:
        """From the crate's `LcaParameters`, `GomParameters` or `FmmParameters`, under `lca`, `gom` or `fmm`."""

    def to_plain(self) -> _Plain: ...
    @property
    def groups(self) -> int: ...
    @property
    def classes(self) -> int: ...
    @property
    def factors(self) -> list[str]: ...
    @property
    def alpha(self) -> list[float] | None:
        """A GoM's Dirichlet parameters; `None` for any other model."""

    @property
    def class_proportions(self) -> list[float]:
        """Over all groups."""

    @property
    def group_proportions(self) -> list[float]: ...
    def table(self) -> _Plain:
        """By columns: `block`, `group`, `class`, `item`, `factor`, `other` (−1 where none applies), `value`, and
        `free`: the free parameter's number, −1 for a fixed row and −2 for a derived one."""

    def reordered(self, order: Sequence[int]) -> Parameters: ...
    def with_reference(self, component: int) -> Parameters:
        """With the factors' origin at one component's means."""

    def with_means_as_intercepts(self) -> Parameters:
        """With every factor mean at zero, and the intercepts moved to keep the items' means."""

    def groups_as_classes(self) -> Parameters:
        """The mixture of all components, with no groups."""

    def item_moments(self) -> tuple[_Floats, _Floats]:
        """(components, continuous items): the means and the variances that the model implies."""

    def factor_means(self) -> _Floats:
        """(components, factors): the means that the model implies; zero for a factor that is absent."""

    def factor_deviations(self) -> _Floats:
        """(components, factors): the standard deviations that the model implies."""

    def category_probabilities(self) -> list[_Floats]:
        """(components, categories) for each categorical item, over the factors and covariates."""

    def item_curves(self, component: int, factor: int, values: Sequence[float]) -> _Plain:
        """At these values of a factor: `probabilities`, which is (categories, values) for each categorical item, and
        `expected` and `information`, which are (items, values)."""

    def surplus_covariances(self, data: Data, pairs: Sequence[tuple[int, int]]) -> list[float]:
        """For each pair of items, how far their covariance in the data lies above the model's."""

    def standardized_loadings(self, component: int) -> _Floats:
        """(continuous items, factors); (all items, factors) if any item is ordinal or a count."""

def fit(models: Sequence[tuple[_Plain, Sequence[Parameters]]], data: Data, job: Job) -> list[_Plain | Exception]: ...
def predict(parameters: Parameters, data: Data, job: Job) -> dict[str, _Floats]: ...
def sample(parameters: Parameters, rows: int, quota: bool, job: Job) -> _Plain:
    """`codes`, `values`, `classes`, `latent`, and `groups` and `covariates`, which may be `None`."""

def variables(structure: Sequence[str], columns: Sequence[str]) -> _Plain:
    """What some syntax names, in the spelling of `columns`: `items`, `covariates`, `factors` (pairs of a name and the
    items that load on it), the `classes` that it numbers or `None`, and whether it `is_plain`: bare loadings alone."""

def quoted(name: str) -> str:
    """A name as the syntax spells it."""

def growth_structure(
    items: Sequence[str], times: Sequence[float] | None, degree: int, random: str, thresholds: int = 0
) -> str: ...
def factor_mixture_variant(spec: _Plain, variant: int) -> _Plain:
    """The body of a `mixture` spec, made into Clark's FMM-1 to FMM-4."""

def correlations(data: Data, job: Job) -> _Floats:
    """(items, items): polychoric between categorical items, Pearson's between continuous ones, else polyserial."""

def chance_eigenvalues(data: Data, draws: int, job: Job) -> _Floats:
    """(draws, items): the eigenvalues of those correlations, falling, once each item's answers are shuffled."""

def structure_of(loadings: _Floats) -> list[list[int]]: ...
def with_sound_markers(structure: Sequence[Sequence[int]], loadings: _Floats) -> list[list[int]]: ...
def is_identified(structure: Sequence[Sequence[int]], items: int) -> bool: ...
def most_factors(items: int) -> int: ...
def best_assignment(gains: _Floats) -> list[int]: ...
def instruction_set() -> str: ...
def standard_errors(model: _Fitted, estimator: str, covariates: _Terms, data: Data, job: Job) -> _Plain: ...
def bootstrap_errors(model: _Fitted, draws: int, covariates: _Terms, data: Data, job: Job) -> _Plain: ...
def bootstrap_test(
    null: _Fitted, alternative: _Fitted, draws: int, level: float | None, data: Data, job: Job
) -> _Plain: ...
def vlmr(null: _Fitted, alternative: _Fitted, data: Data, job: Job) -> _Plain: ...
def scaling(model: _Fitted, data: Data, job: Job) -> _Plain:
    """The log-likelihood's `scaling_factor` as in Mplus's MLR, and `chisq_scaled`; either may be `None`."""

def rao_scott_test(null: tuple[_Fitted, Data], larger: tuple[_Fitted, Data], job: Job) -> _Plain: ...
def nested_test(null: _Likelihood, larger: _Likelihood) -> _Plain:
    """`chisq`, `df` and `p`; and `chisq_scaled` and `scaled_p`, which are `None` without a positive scaling."""

def modification_indices(parameters: Parameters, data: Data, job: Job) -> list[_Plain]:
    """Largest first: `statement`, `constraint` (`fixed` or `equal`), `group` and `class` (from 0; `None` for all),
    `chisq`, `df`, `p` and `expected_change` (`None` with several degrees of freedom)."""

def classification(parameters: Parameters, data: Data, job: Job) -> _Plain: ...
def goodness_of_fit(model: _Fitted, data: Data, job: Job) -> _Plain: ...
def limited_information_test(model: _Fitted, data: Data, job: Job) -> _Plain:
    """`chisq`, `df`, `p`, `rmsea`, `rmsea_lower`, `rmsea_upper` and `is_m2`; or an error with the reason for none."""

def bivariate_residuals(parameters: Parameters, data: Data, job: Job) -> _Floats: ...
def three_step(
    parameters: Parameters, steps: Sequence[_Plain], errors: str, data: Data, job: Job
) -> list[_Plain | Exception]:
    """A step has `correction`, `covariates` (rows, terms) or `None`, the `terms` of each covariate to test, `outcome`
    (rows,) or `None`, its number of `categories` or 0, a `group` or `None`, and whether it `is_marginal`.

    Its result is the table's columns with `n`, its `errors` and the covariates' `tests`. It also has the `regression`
    of class, or an outcome's `class_tests` (overall, then of each pair) and each pair's `differences` (the later
    less the earlier).
    """

def class_regressions(parameters: Parameters) -> list[_Plain]:
    """Each group's regression of class on covariates, without errors."""

def log_odds(regression: _Plain, wanted: Sequence[tuple[int, int, int]]) -> list[_Plain]:
    """For each (class, against, term): `value`, `estimate` (`se`, `lower`, `upper`), `p` and `note`, or `None`s."""

def class_probabilities(regression: _Plain, points: _Floats) -> list[list[_Plain]]:
    """The same for each class, at each of (points, the regression's covariates)."""

def rearranged_regression(regression: _Plain, order: Sequence[int], recoding: _Floats) -> _Plain: ...
def alpha0_interval(model: _Fitted, data: Data, job: Job) -> _Plain: ...
def gibbs(start: Parameters, length: _Plain, data: Data, job: Job) -> _Plain: ...
