"""Latent class and latent profile analysis."""

from __future__ import annotations

from typing import Literal, Unpack

from latentmix.data import Columns, Source
from latentmix.models.fits import Fits
from latentmix.models.fitting import MixtureOptions, Request, Sizes, fit_range, one_of, read

Variances = Literal["equal", "varying"]
Covariances = Literal["zero", "equal", "varying"]


def request(kind: str, classes: int, variances: str = "equal", covariances: str = "zero") -> Request:
    pairs = one_of("covariances", covariances, ("zero", "equal", "varying"))
    structure = {
        "variances": one_of("variances", variances, ("equal", "varying")),
        "covariances": None if pairs == "zero" else pairs,
    }
    return Request(kind, {"lca": {"classes": classes, "covariance": structure}})


def lca(
    data: Source,
    classes: Sizes = "1-6",
    *,
    continuous: Columns | None = None,
    variances: Variances = "equal",
    covariances: Covariances = "zero",
    **options: Unpack[MixtureOptions],
) -> Fits:
    """Fit latent class models, one for each number of `classes`.

    Items are categorical, with any labels, except those in `continuous`; `variances` and `covariances` say how
    those may differ between classes.

    >>> fits = lca(datasets.carcinoma(), classes=range(1, 5))
    >>> fits.best("bic").classes
    3
    """
    dataset = read(data, "categorical", MixtureOptions, options, continuous=continuous)
    return fit_range(lambda count: request("lca", count, variances, covariances), classes, dataset, options)


def lpa(
    data: Source,
    classes: Sizes = "1-6",
    *,
    variances: Variances = "equal",
    covariances: Covariances = "zero",
    **options: Unpack[MixtureOptions],
) -> Fits:
    """Fit latent profile models to continuous items, one for each number of `classes`.

    >>> lpa(datasets.holzinger(), classes=3, items="x1:x9")[3].n_parameters
    38
    """
    dataset = read(data, "continuous", MixtureOptions, options)
    return fit_range(lambda count: request("lpa", count, variances, covariances), classes, dataset, options)
