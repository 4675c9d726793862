"""What must hold of every fit, whatever the data. Each check yields a sentence for each fault."""

import itertools
import json
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import latentmix as lm
from oracle import likelihood

BARRED = ("degenerate", "underidentified")


def check(case):
    """The number of models fitted, and their faults. Data that the reader refuses give neither."""
    try:
        fits = getattr(lm, case.model)(case.frame, **case.options)
    except lm.DataError:
        return 0, []
    faults = [f"no fit: {failure}" for failure in fits.failures]
    for fit in fits:
        faults += [f"size {fit.statistics[fits.size]}: {fault}" for fault in agrees_with_oracle(fit, case)]
    faults += never_worse(fits)
    if any(not fit.has(*BARRED) for fit in fits):
        faults += [f"selected: {fault}" for fault in is_usable(fits, case)]
    return len(fits), faults


def rows_used(case):
    """Which rows count, and their weights."""
    used = case.frame.select(pl.any_horizontal(pl.col(case.items).is_not_null())).to_series().to_numpy()
    weights = case.frame["w"].to_numpy().astype(float) if "weights" in case.options else np.ones(len(used))
    used = used & (weights > 0)
    weights = weights[used]
    return used, weights / weights.mean() if case.options.get("weight_kind") == "sampling" else weights


def by_oracle(table, case, used):
    frame = case.frame.filter(used)
    if case.model == "gom":
        return likelihood.grades(table, frame)
    return likelihood.mixture(table, frame, case.options.get("group"))


def agrees_with_oracle(fit, case):
    used, weights = rows_used(case)
    table = likelihood.Table(pl.DataFrame(fit.to_dict(errors=False)["parameters"], infer_schema_length=None))
    rows, posterior = by_oracle(table, case, used)
    if abs(fit.n - weights.sum()) > 1e-6:
        yield f"n is {fit.n}, not {weights.sum()}"
    if not abs(fit.loglik - weights @ rows) < 0.01 + 3 * fit.statistics.get("loglik_error", 0):
        yield f"the log-likelihood is reported as {fit.loglik}, and is {weights @ rows}"
    if fit.has(*BARRED):
        return
    yield from twins(table)
    if fit.converged and case.model != "gom":
        sizes = weights @ posterior / weights.sum()
        if np.abs(sizes - fit.class_proportions).max() > 2e-3:
            yield f"not at an optimum: the shares are {fit.class_proportions}, and the posteriors' means {sizes}"


def twins(table):
    """Two latent classes that no item tells apart."""
    if "group" in table.blocks["class_proportions", 1][0]:
        return
    for a, b in itertools.combinations(table.classes, 2):
        (_, means_a, spread_a), (_, means_b, spread_b) = (likelihood.normal_moments(table, k) for k in (a, b))
        deviations = np.sqrt(np.diag(spread_a))
        chances_a, chances_b = ([row["value"] for row in table.blocks["item_probabilities", k]] for k in (a, b))
        gaps = [
            *((means_a - means_b) / deviations),
            *((spread_a - spread_b) / np.outer(deviations, deviations)).ravel(),
            *np.subtract(chances_a, chances_b),
        ]
        if np.abs(gaps).max() < 2e-3:
            yield f"classes {a} and {b} are the same, and the fit is admissible"


def never_worse(fits):
    """One more class or factor fits at least as well as an admissible model without it."""
    for smaller, larger in itertools.pairwise(fits):
        objectives = [key for key in ("loglik", "elbo") if key in larger.statistics]
        gain = max(larger.statistics[key] - smaller.statistics[key] for key in objectives)
        if gain < -0.01 and not smaller.has("degenerate"):
            yield f"size {larger.statistics[fits.size]} fits worse than one fewer, by {-gain:.3g}"


def is_usable(fits, case):
    """The selected fit has honest errors, and predicts, samples, saves and prints."""
    fit, (used, _) = fits.best(), rows_used(case)
    json.dumps(fit.to_dict(), allow_nan=False)
    for row in fit.parameters.to_dicts() if fit.has_errors else ():
        if row.get("se") is None and not row.get("note") and not fit.estimates["notes"]:
            yield f"neither an error nor a reason: {row}"
        if row.get("se") is not None and not row["lower"] <= row["value"] <= (row["upper"] or np.inf) + 1e-12:
            yield f"an estimate outside its interval: {row}"

    columns = pl.selectors.starts_with("posterior_", "membership_")
    posterior = fit.posterior.select(columns).to_numpy()[used]
    expected = by_oracle(likelihood.Table(fit.parameters), case, used)[1]
    if case.options.get("method") != "variational" and not np.allclose(posterior, expected, atol=2e-3):
        yield f"the posteriors are off by {np.abs(posterior - expected).max()}"
    if len(fit.sample(7)) != 7 or "loglik" not in str(fits) or "parameters" not in str(fit):
        yield "it does not sample or print"
    with tempfile.TemporaryDirectory() as folder:
        fit.save(Path(folder, "fit.json"))
        loaded = lm.load(Path(folder, "fit.json"))
    if not np.allclose(loaded.predict(case.frame.filter(used)).select(columns).to_numpy(), posterior, atol=2e-3):
        yield "once saved and loaded, it predicts other posteriors"
