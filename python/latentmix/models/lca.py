"""Latent class and latent profile analysis."""

from __future__ import annotations

from typing import Literal, Unpack

from latentmix.data import Columns, Dataset, Source
from latentmix.models.fits import Fits
from latentmix.models.fitting import MixtureOptions, Request, Sizes, fit_range, one_of, read, refuse_unused

Variances = Literal["equal", "varying"]
Covariances = Literal["zero", "equal", "varying"]


def request(kind: str, classes: int, variances: str = "equal", covariances: str = "zero") -> Request:
    pairs = one_of("covariances", covariances, ("zero", "equal", "varying"))
    structure = {
        "variances": one_of("variances", variances, ("equal", "varying")),
        "covariances": None if pairs == "zero" else pairs,
    }
    return Request(kind, {"lca": {"classes": classes, "covariance": structure}})


def check_spread(data: Dataset, variances: str, covariances: str = "zero") -> None:
    """Refuse variances and covariances that there are too few continuous items to have."""
    given = {"variances": variances != "equal", "covariances": covariances != "zero"}
    if not data.schema.continuous:
        refuse_unused(given, given, "no item is continuous")
    if len(data.schema.continuous) == 1:
        refuse_unused(given, ["covariances"], "only one item is continuous")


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
    check_spread(dataset, variances, covariances)
    fits = fit_range(lambda count: request("lca", count, variances, covariances), classes, dataset, options)
    return fits.with_range_note()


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
    check_spread(dataset, variances, covariances)
    fits = fit_range(lambda count: request("lpa", count, variances, covariances), classes, dataset, options)
    return fits.with_range_note()
