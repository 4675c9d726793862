"""Sentences on what a model is: its kind and size, its items, and what differs between classes and groups."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from latentmix.data import Schema
from latentmix.data.names import counted
from latentmix.models.fit import Fit
from latentmix.models.table import FIXED, Row
from latentmix.report.document import capital, joined
from latentmix.report.items import ITEM_MODELS
from latentmix.report.labels import Labels, is_binary
from latentmix.report.methods import references as works
from latentmix.report.methods.references import cite
from latentmix.report.sharing import Axis, Sharing, sharing

MOST_NAMED = 6
"""A sentence counts more variables than this, and does not name them."""
MOST_PAIRS = 3

_ITEM_MODEL_WORKS = {"graded": works.SAMEJIMA, "gpcm": works.MURAKI, "pcm": works.MASTERS, "rsm": works.ANDRICH}
_FAMILY_WORKS = {
    "latent class": (works.GOODMAN, works.LAZARSFELD),
    "latent profile": (works.LAZARSFELD,),
    "grade-of-membership": (works.EROSHEVA,),
    "factor mixture": (works.LUBKE,),
    "growth mixture": (works.MUTHEN,),
}
_EFFECTS = ("item_coefficients", "category_coefficients", "factor_coefficients")
_BLOCKS = {
    "item_probabilities": "item probabilities",
    "category_intercepts": "item probabilities",
    "means": "means",
    "intercepts": "intercepts",
    "thresholds": "thresholds",
    "loadings": "loadings",
    "factor_loadings": "higher-order loadings",
    "factor_means": "factor means",
    "factor_variances": "factor variances",
    "factor_covariances": "factor covariances",
    "variances": "variances",
    "covariances": "covariances",
    "residual_variances": "residual variances",
    "residual_covariances": "residual covariances",
    "associations": "associations",
    "factor_regressions": "regressions among factors",
    "factor_coefficients": "effects of covariates on factors",
    "item_coefficients": "direct effects",
    "category_coefficients": "direct effects",
    "class_coefficients": "effects of covariates on class",
}


def named(titles: Iterable[str], noun: str = "variable") -> str:
    """The user's words in quotation marks; or their number, if they are many."""
    distinct = list(dict.fromkeys(titles))
    return joined([f"“{title}”" for title in distinct]) if len(distinct) <= MOST_NAMED else counted(len(distinct), noun)


def family(fit: Fit) -> str:
    """The words before "model", such as "latent class"."""
    if fit.has_grades:
        return "grade-of-membership"
    if fit.is_exploratory:
        return "exploratory factor"
    if fit.asked.waves and fit.values.classes == 1:
        return "latent growth curve"
    if fit.asked.waves:
        return "growth mixture" if has_random_factors(fit) else "latent class growth"
    if fit.has_factors:
        return "confirmatory factor" if fit.values.classes == 1 else "factor mixture"
    return "latent profile" if fit.kind == "lpa" else "latent class"


def citation_of(name: str) -> str:
    """What follows the name of a family of models; empty for those that need no reference."""
    return f" {cite(*_FAMILY_WORKS[name])}" if name in _FAMILY_WORKS else ""


def _present(fit: Fit, *blocks: str) -> list[Row]:
    """The rows of these blocks that are not fixed at zero."""
    rows = zip(fit.parameter_rows, fit.columns["free"].tolist(), strict=True)
    return [row for row, slot in rows if row["block"] in blocks and (slot != FIXED or row["value"])]


def has_random_factors(fit: Fit) -> bool:
    """Whether any factor may vary within a class."""
    return bool(_present(fit, "factor_variances"))


def span(counts: Iterable[int], one: str, several: str) -> str:
    """Such as "1 class", "1 to 5 classes" or "2 and 4 classes"."""
    sizes = sorted(set(counts))
    is_range = len(sizes) > 2 and sizes[-1] - sizes[0] == len(sizes) - 1
    numbers = f"{sizes[0]} to {sizes[-1]}" if is_range else joined([str(size) for size in sizes])
    return f"{numbers} {one if sizes == [1] else several}"


def sizes(fits: Sequence[Fit]) -> str:
    """Such as " with 2 factors and 1 to 4 classes", for fits of one family. A growth curve has none."""
    first, parts = fits[0], []
    if first.has_factors and not first.asked.waves:
        parts.append(span((fit.factors or 0 for fit in fits), "factor", "factors"))
    if first.has_grades:
        parts.append(span((fit.classes for fit in fits), "extreme profile", "extreme profiles"))
    elif not first.has_factors or any(fit.values.classes > 1 for fit in fits):
        parts.append(span((fit.values.classes for fit in fits), "class", "classes"))
    return f" with {' and '.join(parts)}" if parts else ""


def a_model(fit: Fit, *, cited: bool = False) -> str:
    """Such as "a latent class model with 3 classes"."""
    name = family(fit)
    article = "an" if name[0] in "aeiou" else "a"
    variant = f" of type {fit.asked.variant}" if fit.asked.variant else ""
    return f"{article} {name} model{citation_of(name) if cited else ''}{variant}{sizes([fit])}"


def items(schema: Schema) -> str:
    """Such as "6 binary items and 2 counts"."""
    kinds = {
        "binary item": [item for item in schema.nominal if is_binary(item)],
        "nominal item": [item for item in schema.nominal if not is_binary(item)],
        "ordinal item": schema.ordinal,
        "continuous item": schema.normal,
        "count": schema.counts,
    }
    return joined([counted(len(own), noun) for noun, own in kinds.items() if own])


def on_differences(fit: Fit) -> Iterator[str]:
    if fit.values.classes > 1 and (sentence := _on_sharing(fit, "class")):
        yield sentence
    if fit.schema.group:
        if fit.values.classes > 1:
            yield "Each group had its own class sizes."
        if sentence := _on_sharing(fit, "group"):
            yield sentence


def on_items(fit: Fit) -> Iterator[str]:
    kinds = fit.kinds
    if kinds.ordinal:
        link = f" with the {kinds.link} link" if kinds.has_link else ""
        yield f"Ordinal items followed {ITEM_MODELS[kinds.model]} {cite(_ITEM_MODEL_WORKS[kinds.model])}{link}."
    if kinds.counts:
        yield "Counts were modelled as Poisson variables."
    if fit.schema.normal:
        yield "Continuous items were modelled as normal variables."


def on_factors(fit: Fit) -> Iterator[str]:
    if fit.is_exploratory:
        (spec,) = fit.spec.values()
        if (fit.factors or 0) > 1:
            rotation = spec["rotation"]
            yield "The factors were not rotated." if rotation == "none" else f"The rotation was {rotation}."
        return
    if fit.asked.waves:
        times = joined([f"{time:g}" for _, time in fit.asked.waves])
        yield f"The growth factors were {joined(fit.factor_names)}, and the waves were at the times {times}."
    elif fit.structures and fit.has_factors:
        lines = " | ".join("; ".join(str(structure).split("\n")) for structure in fit.structures)
        yield f"In lavaan's syntax, the structure was “{lines}”."
    varying = {row["factor"] for row in _present(fit, "factor_variances")}
    if constant := [factor for factor in fit.factor_names if factor not in varying]:
        yield f"We fixed the variance of {named(constant, 'factor')} at zero."


def on_dependence(fit: Fit) -> Iterator[str]:
    if fit.is_exploratory or len(fit.schema.items) < 2:
        return
    causes = {
        "the grades of membership": fit.has_grades,
        "the class": fit.values.classes > 1 and not fit.has_grades,
        "the factors": has_random_factors(fit),
        "the covariates": _present(fit, *_EFFECTS),
    }
    held = joined([cause for cause, applies in causes.items() if applies])
    given = f" given {held}" if held else ""
    title = Labels.of(fit.schema).variable
    related = _present(fit, "covariances", "residual_covariances", "associations")
    pairs = list(dict.fromkeys(f"“{title(row['item'])}” with “{title(row['with'])}”" for row in related))
    if len(pairs) > MOST_PAIRS:
        yield f"We allowed {len(pairs):,} pairs of items to be related{given}."
    else:
        exceptions = f", except for {joined(pairs)}" if pairs else ""
        yield f"The items were assumed to be independent{given}{exceptions}."


def _on_sharing(fit: Fit, between: Axis) -> str:
    """What differs and what is held equal; empty if neither applies to anything."""
    merged: dict[str, Sharing] = {}
    for block, found in sharing(fit, between).items():
        if block in _BLOCKS and (block, between) != ("class_coefficients", "class"):
            own = merged.setdefault(_BLOCKS[block], Sharing())
            own.differing += found.differing
            own.has_equal |= found.has_equal

    title, differing, equal = Labels.of(fit.schema).variable, [], []
    for words, found in merged.items():
        if found.differing and found.has_equal:
            differing.append(f"{words} of {named(map(title, found.differing))}")
            equal.append(f"other {words}")
        elif found.differing:
            differing.append(words)
        elif found.has_equal:
            equal.append(words)
    units = "groups" if between == "group" else "profiles" if fit.has_grades else "classes"
    clauses = []
    if differing:
        clauses.append(f"the {joined(differing)} were free to differ between {units}")
    if equal:
        across = "" if differing else f" across {units}"
        clauses.append(f"the {joined(equal)} were held equal{across}")
    return capital(", and ".join(clauses)) + "." if clauses else ""


def on_covariates(fit: Fit) -> Iterator[str]:
    """Those that are in the model itself."""
    schema, title = fit.schema, Labels.of(fit.schema).variable
    owner = dict(zip(schema.covariate_terms, schema.covariate_of_each_term, strict=True))
    of_class, targets = [], dict[str, list[str]]()
    for row in _present(fit, "class_coefficients", *_EFFECTS):
        if row["block"] == "class_coefficients":
            of_class.append(title(owner[row["with"]]))
        else:
            targets.setdefault(title(owner[row["with"]]), []).append(title(row["item"] or row["factor"]))
    if of_class and fit.values.classes > 1:
        reference = class_in_text(fit.class_names[fit.reference_class], is_named=fit.has_class_names)
        yield (
            f"Class membership was regressed on {named(of_class, 'covariate')} within the model (the one-step method), "
            f"with {reference} as the reference."
        )
    if targets:
        effects = [f"{named(own)} on “{covariate}”" for covariate, own in targets.items()]
        yield f"The model also regressed {joined(effects)}."


def class_in_text(name: str, *, is_named: bool) -> str:
    return f"“{name}”" if is_named else name
