"""What must hold of every fit, whatever the data. Each check yields a sentence for each fault."""

import itertools
import json
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import latentmix as lm
from oracle import likelihood
from oracle.table import Table

BARRED = ("degenerate", "underidentified")
INTEGRATION = {False: 0.05, True: 0.5}
"""How far off the log-likelihood of ordinal items and counts may be, by whether there are more than three factors."""


def check(case):
    """The number of models fitted, and their faults. Data that the reader refuses give neither."""
    try:
        fits = getattr(lm, case.model)(case.frame, **case.options)
    except lm.DataError:
        return 0, []
    faults = [f"no fit: {failure}" for failure in fits.failures]
    true = {fit.statistics[fits.size]: by_oracle(fit, case) for fit in fits}
    for fit, (size, rows) in zip(fits, true.items(), strict=True):
        faults += [f"size {size}: {fault}" for fault in agrees_with_oracle(fit, case, rows)]
    faults += never_worse(fits)
    if any(not fit.has(*BARRED) for fit in fits):
        expected = true[fits.best().statistics[fits.size]].posterior
        faults += [f"selected: {fault}" for fault in is_usable(fits, case, expected)]
    return len(fits), faults


def rows_used(case):
    """Which rows count, and their weights."""
    used = case.frame.select(pl.any_horizontal(pl.col(case.items).is_not_null())).to_series().to_numpy()
    weights = case.frame["w"].to_numpy().astype(float) if "weights" in case.options else np.ones(len(used))
    used = used & (weights > 0)
    weights = weights[used]
    return used, weights / weights.mean() if case.options.get("weight_kind") == "sampling" else weights


def table_of(fit):
    return Table(pl.DataFrame(fit.to_dict(errors=False)["parameters"], infer_schema_length=None))


def by_oracle(fit, case):
    table, frame = table_of(fit), case.frame.filter(rows_used(case)[0])
    if case.model == "gom":
        return likelihood.grades(table, frame)
    return likelihood.mixture(table, frame, case.options.get("group"), case.kinds)


def error_of(fit):
    return fit.statistics.get("loglik_error") or 0


def agrees_with_oracle(fit, case, true):
    table, (_, weights) = table_of(fit), rows_used(case)
    factors = len(table.components[0].blocks["factor_variances"])
    yield from indefinite(table)
    if case.constraints:
        yield from case.constraints.broken_by(table, fit.n_parameters, factors if case.model == "efa" else None)
    rows, posterior, errors = true
    if abs(fit.n - weights.sum()) > 1e-6:
        yield f"n is {fit.n}, not {weights.sum()}"
    allowed, own_error = 0.01 + 3 * error_of(fit), np.linalg.norm(weights * errors)
    if case.kinds:
        allowed = min(allowed, INTEGRATION[factors > 3])
    if not abs(fit.loglik - weights @ rows) < allowed + 3 * own_error:
        reported, true = f"{fit.loglik} ± {error_of(fit):.2g}", f"{weights @ rows} ± {own_error:.2g}"
        yield f"the log-likelihood is reported as {reported}, and is {true}"
    if fit.has(*BARRED):
        return
    yield from twins(table)
    if fit.converged and case.model != "gom":
        sizes = weights @ posterior / weights.sum()
        if np.abs(sizes - fit.class_proportions).max() > 2e-3:
            yield f"not at an optimum: the shares are {fit.class_proportions}, and the posteriors' means {sizes}"


def indefinite(table):
    """A covariance matrix of residuals or of factors in which some sum has a negative variance."""
    for own in table.components:
        equations = likelihood.Equations(own)
        for name, matrix in (("residuals", equations.theta), ("factors", equations.psi)):
            variances = np.diag(matrix)
            varies = variances > 0
            deviations = np.sqrt(variances[varies])
            correlations = matrix[np.ix_(varies, varies)] / np.outer(deviations, deviations)
            least = np.linalg.eigvalsh(correlations).min(initial=0)
            if matrix[~varies].any():
                yield f"the {name} in class {own.number} have a negative variance, or covary without one: {variances}"
            elif least < -1e-8:
                yield f"the correlations of the {name} in class {own.number} have an eigenvalue of {least:.3g}"


def twins(table):
    """Two latent classes that no item tells apart in any group."""
    groups = list(table.groups.values())
    for a, b in itertools.combinations(range(len(groups[0])), 2):
        if max(distance(classes[a], classes[b]) for classes in groups) < 2e-3:
            yield f"classes {a + 1} and {b + 1} are the same, and the fit is admissible"


def distance(one, other):
    """The largest difference between two components, in probabilities or in standard deviations."""
    a, b = likelihood.Equations(one), likelihood.Equations(other)
    deviations = np.sqrt(np.diag(a.covariance) + ~a.is_normal)
    shifts = [
        shift - np.subtract(one.thresholds.get(item, [0]), other.thresholds.get(item, [0]))
        for item, shift in zip(a.items, a.means - b.means, strict=True)
    ]
    gaps = [
        *(gap for own, deviation in zip(shifts, deviations, strict=True) for gap in own / deviation),
        *((a.slopes - b.slopes) / deviations[:, None]).ravel(),
        *((a.covariance - b.covariance) / np.outer(deviations, deviations)).ravel(),
        *np.subtract(*([row["value"] for row in own.blocks["item_probabilities"]] for own in (one, other))),
    ]
    for block in ("category_coefficients", "associations"):
        first, second = (own.values(block, "item", "category", "with") for own in (one, other))
        gaps += [first.get(key, 0) - second.get(key, 0) for key in first | second]
    return np.abs(gaps).max()


def never_worse(fits):
    """One more class or factor fits at least as well as an admissible model without it."""
    for smaller, larger in itertools.pairwise(fits):
        objectives = [key for key in ("loglik", "elbo") if key in larger.statistics]
        gain = max(larger.statistics[key] - smaller.statistics[key] for key in objectives)
        if gain < -0.01 and not smaller.has("degenerate"):
            yield f"size {larger.statistics[fits.size]} fits worse than one fewer, by {-gain:.3g}"


def is_usable(fits, case, expected):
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
    if case.options.get("method") != "variational" and not np.allclose(posterior, expected, atol=2e-3):
        yield f"the posteriors are off by {np.abs(posterior - expected).max()}"
    if len(fit.sample(7)) != 7 or "BIC" not in str(fits) or "parameters" not in str(fit):
        yield "it does not sample or print"
    with tempfile.TemporaryDirectory() as folder:
        fit.save(Path(folder, "fit.json"))
        loaded = lm.load(Path(folder, "fit.json"))
    # Among fewer rows, a real answer can stand apart like a code for "missing", so every row is predicted.
    # A row of zero weight may hold a category that the fit never saw.
    categorical = [item.name for item in fit.schema.categorical]
    frame = case.frame.with_columns(pl.when(pl.Series(used)).then(name).alias(name) for name in categorical)
    if not np.allclose(loaded.predict(frame).select(columns).to_numpy()[used], posterior, atol=2e-3):
        yield "once saved and loaded, it predicts other posteriors"
