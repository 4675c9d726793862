"""Grade-of-membership models."""

from __future__ import annotations

from dataclasses import replace
from typing import Literal, Unpack

from latentmix import _core
from latentmix.data import Columns, Source
from latentmix.errors import ModelError
from latentmix.models.bridge import in_sentences, prepared
from latentmix.models.estimates import Errors
from latentmix.models.fit import Fit
from latentmix.models.fits import Fits
from latentmix.models.fitting import fit_range
from latentmix.models.job import whole
from latentmix.models.kinds import check_nominal_or_normal
from latentmix.models.lca import Variances, check_spread
from latentmix.models.limits import MAX_CHAINS, MAX_PROFILES, MAX_SWEEPS
from latentmix.models.options import FurtherOptions, Sizes, gathered, one_of, refuse_errors, refuse_unused, sizes
from latentmix.models.provenance import recorded
from latentmix.models.reading import read
from latentmix.models.request import Request
from latentmix.models.selection import TESTS
from latentmix.models.table import labelled

Method = Literal["ml", "variational", "gibbs"]

MIXED = 1.05
"""The largest R-hat of chains that have mixed."""


def request(classes: int, method: str = "ml", variances: str = "equal", plain_starts: bool = False) -> Request:
    spec = {"classes": classes, "method": method, "variances": one_of("variances", variances, ("equal", "varying"))}
    return Request("gom", {"gom": spec | {"plain_starts": plain_starts}})


@recorded
def gom(
    data: Source,
    classes: Sizes = "1-4",
    *,
    items: Columns | None = None,
    method: Method = "ml",
    continuous: Columns | None = None,
    variances: Variances = "equal",
    plain_starts: bool = False,
    chains: int | None = None,
    sweeps: int | None = None,
    criterion: str = "bic",
    se: Errors | None = None,
    starts: int | None = None,
    seed: int = 0,
    **further: Unpack[FurtherOptions],
) -> Fits:
    """Fit grade-of-membership models, one for each number of extreme profiles in `classes`.

    `ml` maximises the marginal likelihood and `variational` the ELBO; `gibbs` samples the posterior with `chains`
    chains (4) of `sweeps` sweeps (4,000). `plain_starts` searches only from random starts with every α at 0.2, as
    Finch did.

    >>> fit = gom(datasets.values(), classes=2)[2]
    >>> fit.posterior.columns
    ['row', 'class', 'membership_1', 'membership_2']
    """
    options = gathered(FurtherOptions, further, items=items, criterion=criterion, se=se, starts=starts, seed=seed)
    estimator = one_of("method", method, ("ml", "variational", "gibbs"))
    dataset = read(data, "categorical", options, continuous=continuous)
    check_nominal_or_normal(dataset.schema)
    if estimator == "variational" and options.get("criterion") in TESTS:
        raise ModelError("Tests of the number of profiles need the ML method.")
    check_spread(dataset, variances)
    if estimator != "gibbs":
        refuse_unused({"chains": chains, "sweeps": sweeps}, ["chains", "sweeps"], "only the Gibbs method samples")
    if estimator != "ml":
        refuse_errors(options, "only the ML method has standard errors")
    length = {
        "chains": whole("chains", 4 if chains is None else chains, 2, MAX_CHAINS),
        "sweeps": whole("sweeps", 4000 if sweeps is None else sweeps, 8, MAX_SWEEPS),
    }
    first = "ml" if estimator == "gibbs" else estimator
    counts = sizes(classes, "profiles", MAX_PROFILES)
    fits = fit_range(lambda count: request(count, first, variances, plain_starts), counts, dataset, options)
    if estimator == "gibbs":
        fits = replace(fits, fits=tuple(sampled(fit, length) for fit in fits))
    return fits.with_range_note()


def sampled(fit: Fit, length: dict[str, int]) -> Fit:
    """The ML fit with posterior means for its estimates. Its log-likelihood stays the maximised one."""
    with in_sentences():
        posterior = _core.gibbs(fit.values, length, prepared(fit.data), fit.job)
    values, marginals = posterior["parameters"], posterior["marginals"]
    columns = values.table() | {key: [m["estimate"][key] for m in marginals] for key in ("se", "lower", "upper")}
    columns |= {key: [m[key] for m in marginals] for key in ("rhat", "ess")}
    tests = {key: posterior[key] for key in ("aicm", "bicm", "dic")} | {
        "rhat": max(columns["rhat"]),
        "ess": min(columns["ess"]),
    }
    flags = [flag for flag in fit.record["flags"] if flag["kind"] in ("degenerate", "underidentified")]
    if tests["rhat"] > MIXED:
        flags.append({"kind": "not_mixed", "message": f"R-hat reaches {tests['rhat']:.2f}: run more sweeps"})
    record = fit.record | {"parameters": values, "flags": flags, "converged": tests["rhat"] <= MIXED}
    stored = {"rows": labelled(columns, fit.schema), "tests": [], "notes": []}
    return replace(fit, values=values, record=record, tests=fit.tests | tests, stored=stored)
