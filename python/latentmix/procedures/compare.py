"""Classes or partial membership? LCA is GoM's limit as α₀ → 0, so the two share one likelihood scale."""

from __future__ import annotations

from dataclasses import replace
from typing import Unpack

from latentmix.data import Columns, Source
from latentmix.errors import EstimationError
from latentmix.models import gom, lca
from latentmix.models.fit import Fit
from latentmix.models.fits import Fits
from latentmix.models.fitting import Options, Sizes, collect, fit_each, read, sizes
from latentmix.models.job import whole
from latentmix.models.limits import MAX_DRAWS, MAX_PROFILES
from latentmix.models.selection import LEVEL, bootstrap_test, check_draws, choose

TEST_STARTS = 3
"""Starts in each bootstrap sample. A GoM near its null lies next to the latent class fits that it starts from."""


def compare(
    data: Source, classes: Sizes = "1-4", *, continuous: Columns | None = None, **options: Unpack[Options]
) -> Fits:
    """Fit LCA and ML GoM with each number of `classes`, and test the best GoM against the LCA of its size.

    That GoM's row carries the bootstrap test's `blrt_p`, and `notes` gives the verdict in words.

    >>> compare(datasets.values(), classes=2, draws=19).table["model"].to_list()
    ['lca', 'gom']
    """
    dataset = read(data, "categorical", Options, options, continuous=continuous)
    requests = [
        request
        for count in sizes(classes, most=MAX_PROFILES)
        for request in [lca.request("lca", count), gom.request(count)][: min(count, 2)]
    ]
    if options.get("draws") is not None:
        check_draws(whole("The number of draws", options["draws"], 2, MAX_DRAWS))
    fits = collect(requests, fit_each(requests, dataset, options), dataset, options)
    try:
        partial = choose([fit for fit in fits if fit.kind == "gom"], fits.criterion).fit
        null = choose([fit for fit in fits if (fit.kind, fit.classes) == ("lca", partial.classes)], "bic").fit
        tested = replace(partial, tests=bootstrap_test(null, partial, partial.draws, TEST_STARTS))
    except EstimationError as error:
        return replace(fits, notes=(f"No test of partial membership. {error}",)).with_range_note()
    fits = replace(fits, fits=tuple(tested if fit is partial else fit for fit in fits))
    return replace(fits, notes=(_verdict(tested, fits.best(), fits.criterion),)).with_range_note()


def _verdict(tested: Fit, best: Fit, criterion: str) -> str:
    p, count = tested.tests["blrt_p"], tested.classes
    if p > LEVEL:
        return f"With {count} groups there is no evidence of partial membership (bootstrap p = {p:.3f})."
    found = f"With {count} groups, partial membership fits better than classes (bootstrap p = {p:.3f})"
    return (
        f"{found}." if best.kind == "gom" else f"{found}, but {criterion.upper()} prefers {best.classes} plain classes."
    )
