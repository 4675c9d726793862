"""Classes or partial membership? LCA is GoM's limit as α₀ → 0, so the two share one likelihood scale."""

from __future__ import annotations

from dataclasses import replace
from typing import Unpack

from latentmix.data import Columns, Source
from latentmix.errors import EstimationError
from latentmix.models import gom, lca
from latentmix.models.estimates import Errors
from latentmix.models.fit import Fit
from latentmix.models.fits import Fits
from latentmix.models.fitting import fit_all
from latentmix.models.job import whole
from latentmix.models.kinds import check_nominal_or_normal
from latentmix.models.limits import MAX_DRAWS, MAX_PROFILES
from latentmix.models.options import FurtherOptions, Sizes, gathered, sizes
from latentmix.models.provenance import recorded
from latentmix.models.reading import read
from latentmix.models.selection import LEVEL, bootstrap_test, check_draws, choose

TEST_STARTS = 3
"""Starts in each bootstrap sample. A GoM near its null lies next to the latent class fits that it starts from."""


@recorded
def compare(
    data: Source,
    classes: Sizes = "1-4",
    *,
    items: Columns | None = None,
    continuous: Columns | None = None,
    criterion: str = "bic",
    se: Errors = "robust",
    starts: int | None = None,
    seed: int = 0,
    **further: Unpack[FurtherOptions],
) -> Fits:
    """Fit LCA and ML GoM with each number of `classes`, and test the best GoM against the LCA of its size.

    That GoM's row carries the bootstrap test's `blrt_p`, and `notes` gives the verdict in words.

    >>> compare(datasets.values(), classes=2, draws=19).table["model"].to_list()
    ['lca', 'gom']
    """
    options = gathered(FurtherOptions, further, items=items, criterion=criterion, se=se, starts=starts, seed=seed)
    dataset = read(data, "categorical", options, continuous=continuous)
    check_nominal_or_normal(dataset.schema)
    requests = []
    for count in sizes(classes, most=MAX_PROFILES):
        requests.append(lca.request("lca", count))
        if count > 1:
            requests.append(gom.request(count))
    if options.get("draws") is not None:
        check_draws(whole("The number of draws", options["draws"], 2, MAX_DRAWS))
    fits = fit_all(requests, dataset, options)
    try:
        partial = choose([fit for fit in fits if fit.has_grades], fits.criterion).fit
        null = choose([fit for fit in fits if not fit.has_grades and fit.classes == partial.classes], "bic").fit
        tested = partial.with_tests(bootstrap_test(null, partial, partial.draws, TEST_STARTS))
    except EstimationError as error:
        return replace(fits, notes=(f"No test of partial membership. {error}",)).with_range_note()
    fits = replace(fits, fits=tuple(tested if fit is partial else fit for fit in fits))
    return replace(fits, notes=(_verdict(tested, fits.best(), fits.criterion),)).with_range_note()


def _verdict(tested: Fit, best: Fit, criterion: str) -> str:
    p, count = tested.tests["blrt_p"], tested.classes
    if p > LEVEL:
        return f"With {count} groups there is no evidence of partial membership (bootstrap p = {p:.3f})."
    found = f"With {count} groups, partial membership fits better than classes (bootstrap p = {p:.3f})"
    return f"{found}." if best.has_grades else f"{found}, but {criterion.upper()} prefers {best.classes} plain classes."
