"""Estimates and standard errors against other programs' published results, where those files are at hand."""

import itertools
import json
import math
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import latentmix as lm
from latentmix.data import load
from latentmix.models import best_assignment, gom
from latentmix.models.fitting import fit_each
from latentmix.models.model import Model
from oracle.table import Table, in_order

FOLDER = Path(__file__).parents[2] / "shared" / "reference"
pytestmark = pytest.mark.skipif(not FOLDER.exists(), reason="the reference results are not here")

WITH_ERRORS = [
    "ex7.3", "ex7.6", "lca_bully_2c", "lca_bully_4c", "lca_election_2c", "cheating_r3step", "lsay_mixed_2c",
    "lpa_pisa_m1_2c", "lpa_pisa_m1_3c", "lpa_pisa_m2_2c", "lpa_pisa_m3_2c", "lpa_pisa_m6_2c", "ex5.1", "hs_missing_mlr",
]  # fmt: skip
CONSTRAINED = [
    "ex5.6_second_order", "ex5.8_mimic", "bifactor_24items", "democracy_equal_loadings_mlr",
    "els_residual_covariances_mlr", "ex5.15_partial_invariance", "ex6.1_growth", "ex8.2_gmm", "lsay_gmm_2c",
    "lcga_cubic_equal",
]  # fmt: skip
OUR_FACTORS = {"f5": "g", "gen": "g", "factor_1": "f1", "factor_2": "f2", "cub": "c"}
GROUP_NUMBERS = {"male": 1, "female": 2}
OPERATORS = {
    "means": "Means",
    "variances": "Variances",
    "intercepts": "Intercepts",
    "factor_variances": "Variances",
    "residual_variances": "Residual Variances",
}


def published(name):
    return json.loads((FOLDER / "estimates.json").read_text())[name]


def fit_case(name, **options):
    cases = [case for file in ("cases.json", "cases-general.json") for case in json.loads((FOLDER / file).read_text())]
    _, model, path, *flags = next(case for case in cases if case["name"] == name)["args"]
    given = {flag.removeprefix("--"): value for flag, value in zip(flags[::2], flags[1::2], strict=True)}
    if "degree" in given:
        given["degree"] = int(given["degree"])
    return getattr(lm, model)(FOLDER / path, **given, **options).fits[0]


def on_mplus_scale(fit):
    """(estimate, error) by class, operator and names. Mplus gives the logit of P(y ≤ category)."""
    found = {}
    for row in fit.parameters.iter_rows(named=True):
        block, own, value, se = row["block"], row["class"] - 1, row["value"], row["se"]
        if block == "item_probabilities":
            labels = next(item.categories for item in fit.schema.items if item.name == row["item"])
            # The first and last thresholds are functions of one probability each.
            for label, threshold, sign in ((labels[0], 1, 1), (labels[-1], len(labels) - 1, -1)):
                if row["category"] == label:
                    logit = sign * math.log(value / (1 - value)) if se else math.copysign(15, sign * (value - 0.5))
                    found[own, "Thresholds", row["item"], str(threshold)] = (logit, se and se / (value * (1 - value)))
        elif operator := OPERATORS.get(block):
            found[own, operator, row["item"] or row["factor"], None] = (value, se)
        elif block == "loadings":
            found[own, "BY", row["factor"], row["item"]] = (value, se)
        elif block in ("covariances", "factor_covariances"):
            name = row["item"] or row["factor"]
            found[own, "WITH", name, row["with"]] = found[own, "WITH", row["with"], name] = (value, se)
    return found


def paired(fit, rows):
    """Each of Mplus's rows with our (estimate, error), under the matching of classes that agrees best."""
    ours = on_mplus_scale(fit)

    def find(own, row):
        left, _, threshold = row["lhs"].lower().partition("$")
        right = threshold or (row["rhs"] or "").lower()
        for (index, operator, a, b), pair in ours.items():
            if (
                (index, operator) == (own, row["op"])
                and a.lower().startswith(left)
                and (b or "").lower().startswith(right)
            ):
                return pair

    def theirs(row):
        return int(re.sub(r"\D", "", row["block"]) or 1) - 1

    rows = [row for row in rows if find(0, row)]
    closeness = np.zeros((fit.classes, fit.classes))
    for row in rows:
        closeness[theirs(row)] -= [abs(find(own, row)[0] - row["est"]) for own in range(fit.classes)]
    order = best_assignment(closeness)
    return [(row, *find(order[theirs(row)], row)) for row in rows]


@pytest.mark.parametrize("name", WITH_ERRORS)
def test_standard_errors_are_within_two_percent_of_mplus(name):
    case = published(name)
    fit = fit_case(name, se="robust" if case["estimator"] == "MLR" else "observed")
    pairs = [pair for pair in paired(fit, case["estimates"]) if pair[0]["se"] > 0]
    assert len(pairs) >= 8
    for row, value, se in pairs:
        assert value == pytest.approx(row["est"], abs=0.001 + 0.02 * row["se"]), row
        assert se == pytest.approx(row["se"], rel=0.02, abs=0.0006), row


def in_our_names(parameter):
    return in_order(" ".join(OUR_FACTORS.get(word, word) for word in parameter.split()))


def log_odds(components, own, term):
    """(estimate, error) of one class against the last, which is Mplus's reference."""
    pair = components[own - 1], components[-1]
    if not any(component.blocks["class_intercepts"] for component in pair):
        first, last = (component.blocks["class_proportions"][0] for component in pair)
        # With more than two classes, the error needs the shares' covariance, which the table does not have.
        se = first["se"] / (first["value"] * last["value"]) if len(components) == 2 else None
        return math.log(first["value"] / last["value"]), se
    sign, other = (1, pair[0]) if pair[1].number == 1 else (-1, pair[1])
    (row,) = other.blocks["class_intercepts" if term == "1" else "class_coefficients"]
    return sign * row["value"], row["se"]


def estimates_for(rows, components):
    """Our (estimate, error) for each of Mplus's rows, with the components taken as its classes or groups in order."""
    found = []
    for row in rows:
        if logit := re.fullmatch(r"c#(\d) ~ (\w+)", row["parameter"]):
            found.append(log_odds(components, int(logit[1]), logit[2]))
        else:
            place = row.get("in", 1)
            own = components[int(GROUP_NUMBERS.get(place, place)) - 1].statements[in_our_names(row["parameter"])]
            found.append((own["value"], own["se"]))
    return found


def turned_like(rows, estimates):
    """A factor of unit variance may point either way. This turns ours, in loadings and covariances, as Mplus's."""
    agreement = {}
    for row, (value, _) in zip(rows, estimates, strict=True):
        factor, operator, _ = row["parameter"].split()
        if operator == "=~":
            agreement[factor] = agreement.get(factor, 0) + value * row["value"]
    turned = []
    for row, (value, se) in zip(rows, estimates, strict=True):
        left, _, right = row["parameter"].split()
        turned.append((value * np.sign(agreement.get(left, 1) * agreement.get(right, 1)), se))
    return turned


@pytest.mark.parametrize("name", CONSTRAINED)
def test_constrained_and_growth_estimates_are_within_two_percent_of_mplus(name):
    case = json.loads((FOLDER / "estimates-general.json").read_text())[name]
    rows, fit = case["estimates"], fit_case(name, se=case["se"])
    components = Table(fit.parameters).components
    orders = [components] if "group" in fit.parameters.columns else itertools.permutations(components)
    estimates = min(
        (turned_like(rows, estimates_for(rows, order)) for order in orders),
        key=lambda own: sum(abs(value - row["value"]) for row, (value, _) in zip(rows, own, strict=True)),
    )
    for row, (value, se) in zip(rows, estimates, strict=True):
        assert value == pytest.approx(row["value"], rel=0.02, abs=0.001), row
        if name != "lcga_cubic_equal":
            assert se == pytest.approx(row["se"], rel=0.02, abs=0.001), row


def test_three_step_coefficient_and_outcome_match_mplus():
    case = published("cheating_r3step")
    (covariates,) = fit_case("cheating_r3step", covariates="gpa", three_step=True).three_step(first_step_known=True)
    slope = covariates.parameters.row(1, named=True)
    assert (covariates.n, slope["value"], slope["se"]) == pytest.approx((315, -0.698, 0.255), abs=0.001)
    (outcome,) = fit_case("cheating_r3step", distal="gpa").three_step("ml", first_step_known=True)
    for row, theirs in zip(outcome.rows, reversed(case["du3step"]["means"]), strict=True):
        assert (row["value"], row["se"]) == pytest.approx((theirs["est"], theirs["se"]), abs=0.005)
    assert outcome.test_rows[0]["chisq"] == pytest.approx(case["du3step"]["overall"]["chisq"], rel=0.01)


@pytest.mark.parametrize("name", ["ex7.3", "ex7.6", "lca_bully_2c", "cheating_r3step"])
def test_chi_squares_and_classification_match_mplus(name):
    case, diagnostics = published(name), fit_case(name).diagnostics
    for ours, theirs in (("pearson", "pearson"), ("likelihood_ratio", "lr_chisq")):
        assert diagnostics.chi_square[ours] == pytest.approx(case["tests"][theirs]["value"], abs=0.01)
        assert diagnostics.chi_square["df"] == case["tests"][theirs]["df"]
    ours = np.sort(diagnostics.classification.drop("class").to_numpy().diagonal())
    assert ours == pytest.approx(np.sort(np.diagonal(case["classification_probs"])), abs=0.002)


@pytest.mark.parametrize("factors", [2, 3, 4])
def test_geomin_solutions_match_mplus(factors):
    theirs = published("ex4.1_efa")["solutions"][factors - 1]
    fit = lm.efa(FOLDER / "data" / "ex4_1.csv", factors).fits[0]
    ours, loadings = fit.standardized_loadings(), np.array(theirs["loadings"])
    assert ours[:, best_assignment(np.abs(loadings.T @ ours))] == pytest.approx(loadings, abs=0.001)
    indices = [theirs["tests"]["cfi"], theirs["tests"]["tli"], theirs["tests"]["rmsea"]["est"], theirs["tests"]["srmr"]]
    assert [fit.statistics[key] for key in ("cfi", "tli", "rmsea", "srmr")] == pytest.approx(indices, abs=0.001)


@pytest.mark.parametrize("profiles", [2, 3])
def test_variational_gom_brackets_the_elbo_of_mixedmem_at_its_estimates(profiles):
    # Its rows' variational parameters are not published, and at so small an α each row has several optima.
    theirs, data = published(f"anes_gom_{profiles}"), load(FOLDER / "data" / "anes1983.csv", kind="categorical")
    # One item has no answer in one of the three categories that mixedMem was given.
    answered = [[int(label) for label in item.categories] for item in data.schema.items]
    kept = [np.array(item)[:, codes] for item, codes in zip(theirs["item_probabilities"], answered, strict=True)]
    probabilities, categories = np.hstack(kept), [len(codes) for codes in answered]
    none = [[] for _ in range(profiles)]
    items = {
        "categorical": {"categories": categories, "probabilities": probabilities.tolist()},
        "continuous": {"means": none, "spread": {"variances": none}},
    }
    start = Model.from_matrices({"gom": {"alpha": theirs["alpha"], "items": items}}, data.schema).values
    requests = [
        replace(gom.request(profiles, "variational", plain_starts=plain), starts=(start,)) for plain in (True, False)
    ]
    even, best = fit_each(requests, data, {"starts": 1, "max_iterations": 1})
    assert even.statistics["elbo"] < theirs["elbo"] < best.statistics["elbo"] < best.loglik


def test_a_narrow_class_at_a_proper_optimum_is_admissible_and_its_item_is_named():
    fit = lm.lpa(FOLDER / "data" / "pisa.csv", 3, variances="varying")[3]
    assert fit.loglik == pytest.approx(-1877.965, abs=0.01)
    assert [flag.kind for flag in fit.flags] == ["on_ties"] and "'enjoyment'" in fit.flags[0].message
