"""Latent class and latent profile analysis."""

from __future__ import annotations

from typing import Literal, Unpack

from latentmix.data import Columns, Dataset, ReadOptions, Source, load
from latentmix.models.fits import Fits
from latentmix.models.fitting import Auxiliaries, MixtureOptions, Request, Sizes, check_options, fit_range, one_of, only

Variances = Literal["equal", "varying"]
Covariances = Literal["zero", "equal", "varying"]


def request(kind: str, classes: int, variances: str = "equal", covariances: str = "zero") -> Request:
    pairs = one_of("covariances", covariances, ("zero", "equal", "varying"))
    structure = {
        "variances": one_of("variances", variances, ("equal", "varying")),
        "covariances": None if pairs == "zero" else pairs,
    }
    return Request(kind, {"lca": {"classes": classes, "covariance": structure}})


def read(
    data: Source, kind: Literal["categorical", "continuous"], options: MixtureOptions, continuous: Columns | None = None
) -> Dataset:
    check_options(MixtureOptions, options)
    return load(data, kind=kind, continuous=continuous, **only(Auxiliaries, options), **only(ReadOptions, options))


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
    dataset = read(data, "categorical", options, continuous)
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
    dataset = read(data, "continuous", options)
    return fit_range(lambda count: request("lpa", count, variances, covariances), classes, dataset, options)
