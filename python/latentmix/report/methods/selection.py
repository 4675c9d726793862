"""Sentences on which models were compared, and how one was chosen."""

from __future__ import annotations

from collections.abc import Iterator

from latentmix.data.names import counted
from latentmix.models.design import has_clusters
from latentmix.models.fit import Fit
from latentmix.models.fits import Fits
from latentmix.models.selection import LEVEL, TESTS
from latentmix.procedures import lin_wilson
from latentmix.procedures.exploration import Exploration
from latentmix.report.contents import is_ladder
from latentmix.report.document import joined
from latentmix.report.methods import references as works
from latentmix.report.methods.model import a_model, citation_of, family, sizes
from latentmix.report.methods.references import cite

_CRITERIA = {
    "aic": f"Akaike information criterion (AIC; {works.AKAIKE.citation})",
    "bic": f"Bayesian information criterion (BIC; {works.SCHWARZ.citation})",
    "sabic": f"sample-size-adjusted BIC {cite(works.SCLOVE)}",
    "sbic": f"singular BIC (sBIC; {works.DRTON.citation})",
    "caic": "consistent AIC",
    "icl": f"integrated completed likelihood criterion (ICL; {works.BIERNACKI.citation})",
    "awe": "approximate weight of evidence (AWE)",
    "elbo_bic": "BIC of the ELBO",
    "chi2_tr": "truncated χ² of the frequent response patterns",
    "aicm": "Monte Carlo AIC (AICM)",
    "bicm": "Monte Carlo BIC (BICM)",
    "dic": "deviance information criterion (DIC)",
    "blrt": f"parametric bootstrap likelihood-ratio test (BLRT; {works.MCLACHLAN.citation})",
    "vlmr": f"Vuong–Lo–Mendell–Rubin test (VLMR; {works.LO.citation})",
    "lmr": f"adjusted Lo–Mendell–Rubin test (LMR; {works.LO.citation})",
}
_WITHIN_CLASSES = (
    "each case was assigned to its likeliest class, {structure} within each class, and the assigned classes were "
    "fitted as known groups, without allowance for errors of assignment"
)
_BY_EFA = _WITHIN_CLASSES.format(structure="exploratory factor analysis chose a structure")
_PROCEDURES = {
    "joint": "a structure was found in the items' correlations and factor mixtures on it chose the classes; with more "
    "than one class, the structure was sought again within the classes, and blocks of parameters were tried for "
    "differences between them",
    "1": "exploratory factor analysis chose the structure, and factor mixtures on it then chose the classes",
    "2": f"mixtures with one factor chose the classes, {_BY_EFA}",
    "2-lpa": f"latent profiles with a common covariance matrix chose the classes, {_BY_EFA}",
    "3": "the structure from each exploratory factor analysis was fitted with each number of classes",
    lin_wilson.NAME: "mixed Rasch models with one dimension chose the classes, "
    + _WITHIN_CLASSES.format(structure="the dimensions were chosen"),
}


def compared(fits: Fits) -> str:
    """Such as "latent class models with 1 to 5 classes"."""
    families: dict[str, list[Fit]] = {}
    for fit in fits:
        families.setdefault(family(fit), []).append(fit)
    phrases = []
    for name, own in families.items():
        variants = list(dict.fromkeys(fit.asked.variant for fit in own if fit.asked.variant))
        types = f" of type {joined(variants)}" if variants else ""
        many = f"{name} models{citation_of(name)}{types}{sizes(own)}"
        phrases.append(many if len(own) > 1 else a_model(own[0], cited=True))
    return joined(phrases)


def on_tests(fits: Fits) -> Iterator[str]:
    if is_ladder(fits):
        yield _on_invariance(fits)
    has_both_kinds = len({fit.has_grades for fit in fits}) > 1
    for key in ("vlmr", "blrt"):
        tested = [fit for fit in fits if fit.tests.get(f"{key}_p") is not None]
        if not tested:
            continue
        draws = f", with {tested[0].draws:,} draws" if key == "blrt" else ""
        if has_both_kinds:
            yield f"The best grade-of-membership model was tested against classes by the {_CRITERIA[key]}{draws}."
        else:
            yield f"Models were tested against one class fewer by the {_CRITERIA[key]}{draws}."
    if fits.failures:
        yield f"No solution was found for {len(fits.failures)} more of the models that were tried."


def _on_invariance(ladder: Fits) -> str:
    levels = joined([str(fit.asked.invariance) for fit in ladder])
    sentence = f"These had {levels} invariance across the groups"
    if freed := dict.fromkeys(part for fit in ladder for part in fit.asked.partial):
        sentence += f" (apart from {joined(list(freed))})"
    tests = []
    if any(fit.tests.get("diff_p") is not None for fit in ladder):
        tests.append("the likelihood-ratio test")
    if any(fit.tests.get("diff_scaled_p") is not None for fit in ladder):
        if has_clusters(ladder.fits[0].design):
            tests.append(f"the likelihood ratio, referred to an F distribution for the design {cite(works.RAO_SCOTT)}")
        else:
            tests.append(f"the scaled difference test {cite(works.SATORRA)}")
    if any(fit.tests.get("diff_blrt_p") is not None for fit in ladder):
        tests.append(f"the parametric bootstrap with {ladder.fits[-1].draws:,} draws")
    if tests:
        sentence += f", and each level was tested against the one before by {joined(tests)}"
    return f"{sentence}."


def on_choice(fits: Fits) -> Iterator[str]:
    shown = fits.shown
    if shown is None:
        yield "None of the models was admissible, so none was selected."
        return
    level = f" and {shown.fit.asked.invariance} invariance" if is_ladder(fits) else ""
    model = a_model(shown.fit) + level
    if fits.selected is not None:
        yield f"We selected {model}."
        return
    # The sentence on the tests has spelled their names out.
    name = fits.criterion.upper() if fits.criterion in ("blrt", "vlmr") else _CRITERIA[fits.criterion]
    yield f"Selection by {_rule(fits.criterion, name, shown.fit)} gave {model}."
    if any(fit.has("degenerate", "underidentified") for fit in fits):
        yield "Degenerate and unidentified solutions could not be selected."
    if len(fits.listed) > len(fits):
        yield "To be selected, a mixture also had to beat the one-class model under the other link function."


def _rule(criterion: str, name: str, fit: Fit) -> str:
    if criterion in TESTS:
        return f"the {name}, with classes added for as long as one more was significant at {LEVEL:.0%},"
    if f"design_{'bic' if criterion == 'sbic' else criterion}" in fit.statistics:
        effect = fit.statistics["design_effect"]
        return f"the lowest {name}, with the log-likelihood and N divided by the mean design effect of {effect:.2f},"
    return f"the lowest {name}"


def on_search(found: Exploration) -> Iterator[str]:
    yield f"In this search, {_PROCEDURES[found.procedure]}."
    if found.retention:
        yield (
            f"Parallel analysis {cite(works.HORN)} suggested {counted(found.retention.parallel_analysis, 'factor')}, "
            f"and the minimum average partial {cite(works.VELICER)} suggested {found.retention.map}."
        )
    if found.winner is None:
        yield "The search could not be finished, and selected no model."
        return
    rule = _rule(found.criterion, _CRITERIA[found.criterion], found.winner)
    if found.criterion in TESTS:
        rule += f" and by the {_CRITERIA['bic']} in all other choices,"
    elif found.criterion == "sbic":
        rule += f" for numbers of classes, and by the {_CRITERIA['bic']} where models differ otherwise,"
    yield f"With models compared by {rule.rstrip(',')}, the search ended at {a_model(found.winner, cited=True)}."
    yield "That model's estimates and errors do not allow for the search."
