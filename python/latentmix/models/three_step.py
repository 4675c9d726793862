"""Relating classes to covariates and distal outcomes after the fit, with errors of assignment corrected."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import TYPE_CHECKING, Literal, get_args

import numpy as np

from latentmix import _core
from latentmix.data import Schema, Variable
from latentmix.data.dataset import Floats
from latentmix.errors import EstimationError, ModelError
from latentmix.models.bridge import Plain, in_sentences, prepared, sentence
from latentmix.models.estimates import classes_of, groups_share_classes
from latentmix.models.notes import notes_on_relation
from latentmix.models.regression import Effects, as_odds_ratio, described, measures, ratio
from latentmix.models.relations import Relation, Relations
from latentmix.models.table import Row, labelled
from latentmix.models.wald import term_ranges, wald_rows

if TYPE_CHECKING:
    from latentmix.models.fit import Fit

Method = Literal["ml", "bch", "naive"]

_Columns = dict[Variable, Floats]
"""Some variables' values or codes, with NaN where missing."""


@dataclass(frozen=True)
class _Question:
    """One relation that is still to be estimated."""

    blank: Relation
    """What is known of it beforehand."""
    terms: Floats
    """(rows, terms of its covariates). Those of any groups that are taken together come last."""
    outcome: Floats | None
    groups: Sequence[int | None]
    """Each group that has a model of its own; or `None`, for all rows."""
    is_marginal: bool
    """Whether it does without the groups and the covariates of items."""

    def step(self, group: int | None, fit: Fit) -> Plain:
        # The core adds the groups' terms itself.
        has_groups = group is None and not self.is_marginal
        given = self.terms.shape[1] - (fit.values.groups - 1 if has_groups else 0)
        return {
            "correction": self.blank.method,
            "covariates": self.terms[:, :given],
            "terms": term_ranges(self.blank.schema),
            "outcome": self.outcome,
            "categories": len(self.blank.outcome.categories or ()) if self.blank.outcome else 0,
            "group": group,
            "is_marginal": self.is_marginal,
        }


def relate(
    fit: Fit,
    method: Method | None = None,
    *,
    adjust: bool = True,
    by_group: bool | None = None,
    first_step_known: bool = False,
) -> Relations:
    """The relation of the covariates that were kept out of the fit, if any, and then each outcome's."""
    if method not in (None, *get_args(Method)):
        raise ModelError(f"The third step has no method {method!r}; choose from {', '.join(get_args(Method))}.")
    questions = _questions(fit, method, adjust, _groups(fit, by_group), first_step_known)
    if not questions:
        return Relations()
    steps = [question.step(group, fit) for question in questions for group in question.groups]
    errors = "third_step_only" if first_step_known else "all_steps"
    try:
        if fit.has("degenerate"):
            raise EstimationError("the solution is degenerate, so its classes have no third step")
        with in_sentences():
            found = iter(_core.three_step(fit.values, steps, errors, prepared(fit.data), fit.job))
    except EstimationError as error:
        found = iter([error] * len(steps))
    return Relations(_relation(question, list(islice(found, len(question.groups))), fit) for question in questions)


def _groups(fit: Fit, by_group: bool | None) -> Sequence[int | None]:
    """By default, groups are taken together only if their classes mean the same."""
    if by_group and not fit.schema.group:
        raise ModelError("This fit has no groups, so by_group does not apply.")
    if by_group is None:
        by_group = fit.schema.group is not None and not groups_share_classes(fit)
    return range(fit.values.groups) if by_group else [None]


def _questions(
    fit: Fit, method: Method | None, adjust: bool, groups: Sequence[int | None], first_step_known: bool
) -> list[_Question]:
    data, kept_out = fit.data, fit.auxiliary
    third = {own: kept_out.covariate_values(own) for own in kept_out.schema.covariates} if kept_out else {}
    covariates = third | {own: data.covariate_values(own) for own in fit.schema.covariates}
    # The errors of assignment depend on the covariates of items and factors, so ML cannot do without them.
    direct = {name for structure in fit.structures for name in structure.covariates}

    def question(outcome: Variable | None, columns: _Columns, default: Method) -> _Question:
        group, is_pooled = fit.schema.group, groups[0] is None
        columns = {own: values for own, values in columns.items() if group is None or own.name != group.name}
        is_marginal = outcome is not None and not adjust and method != "ml"
        if is_marginal:
            columns = {}
        elif group is not None and data.groups is not None and is_pooled:
            columns[group] = data.groups.astype(float)
        terms = [term for own, values in columns.items() for term in own.term_columns(values)]
        blank = Relation(
            outcome=outcome,
            schema=Schema(covariates=tuple(columns), group=None if is_pooled else group),
            classes=classes_of(fit),
            method=method or default,
            first_step_known=first_step_known or method == "naive",
        )
        matrix = np.column_stack([np.empty((len(data), 0)), *terms])
        return _Question(blank, matrix, data.distal[outcome] if outcome else None, groups, is_marginal)

    questions = [question(None, covariates, "ml")] if third else []
    for outcome in data.distal:
        wanted = [own for own in covariates if own.name in direct or (adjust and own.name != outcome.name)]
        questions.append(question(outcome, {own: covariates[own] for own in wanted}, "bch"))
    return questions


def _relation(question: _Question, results: Sequence[Plain | Exception], fit: Fit) -> Relation:
    """The results of all groups as one. A group that has none gets a note."""
    parts, notes = [], []
    for group, found in zip(question.groups, results, strict=True):
        if isinstance(found, EstimationError):
            place = "" if group is None else f"No estimates for group {fit.schema.group_labels[group]!r}. "
            notes.append(place + sentence(str(found)))
        elif isinstance(found, Exception):
            raise type(found)(sentence(str(found)))
        else:
            parts.append(_part(question, group, found, fit))
    if not parts:
        return replace(question.blank, error=" ".join(notes))
    joined: Plain = {key: [row for part in parts for row in part[key]] for key in parts[0]}
    estimated = [found for found in results if not isinstance(found, Exception)]
    is_known = estimated[0]["errors"] == "third_step_only"
    if is_known and not question.blank.first_step_known:
        notes.append("The first step has too many parameters for standard errors, so its share in these is left out.")
    used = sum(found["n"] for found in estimated)
    used = round(used) if abs(used - round(used)) < 1e-9 * used else used
    return replace(
        question.blank,
        first_step_known=is_known,
        n=used,
        left_out=round(fit.n - used, 6),
        notes=notes + notes_on_relation([*joined["rows"], *joined.get("slope_rows", ())]),
        **joined,
    )


def _part(question: _Question, group: int | None, found: Plain, fit: Fit) -> dict[str, list[Row]]:
    """One group's rows, for each list that a relation holds."""
    blank = question.blank
    label = {} if group is None else {"group": fit.schema.group_labels[group]}
    covariate_tests = wald_rows([covariate.name for covariate in blank.schema.covariates], found["tests"])
    if blank.outcome is not None:
        lists = _outcome_rows(blank, blank.outcome, found, fit) | {"covariate_test_rows": covariate_tests}
        return {key: [label | row for row in rows] for key, rows in lists.items()}

    in_play = fit.data.used & ~np.isnan(question.terms).any(axis=1)
    if group is not None:
        in_play &= fit.data.groups == group
    regression = described(found["regression"], None, blank.schema, question.terms, fit.data.weights, in_play)
    rows = labelled(found, Schema(covariates=blank.schema.covariates), class_names=fit.given_names)
    rows = Effects([regression], blank.schema, blank.classes).against_reference(rows, found)
    return {
        "rows": [label | row for row in _without_arbitrary_values(rows)],
        "test_rows": [label | row for row in covariate_tests],
        "regressions": [regression | {"group": group}],
    }


def _outcome_rows(blank: Relation, outcome: Variable, found: Plain, fit: Fit) -> dict[str, list[Row]]:
    covariates, classes = blank.schema.covariates, blank.classes
    schema = Schema((outcome,), (), covariates) if outcome.categories else Schema((), (outcome,), covariates)
    means, slopes = [], []
    rows = _without_arbitrary_values(labelled(found, schema, class_names=fit.given_names))
    for row, p in zip(rows, found["p"].tolist(), strict=True):
        if row["class"] is None:
            slopes.append(_slope(row | {"p": None if row["se"] is None else p}))
        else:
            means.append(row | {"value": float(round(row["value"]))} if row["note"] == "boundary" else row)

    differences = []
    for (place, against), effects in zip(classes.pairs, found["differences"], strict=True):
        pair = classes.columns("class", place) | classes.columns("against", against)
        for category, effect in zip(outcome.categories or (None,), effects, strict=True):
            differences.append(pair | {"category": category} | _with_ratio("difference", measures(effect)))

    names = classes.names if classes.are_named else range(1, len(classes.names) + 1)
    compared = ["overall", *(f"{names[earlier]} vs {names[later]}" for later, earlier in classes.pairs)]
    tests = wald_rows(compared, found["class_tests"])
    return {"rows": means, "test_rows": tests, "difference_rows": differences, "slope_rows": slopes}


def _without_arbitrary_values(rows: Sequence[Row]) -> list[Row]:
    """What is infinite or not identified has no number."""
    return [row | {"value": None} if row["note"] in ("infinite", "singular") else row for row in rows]


def _slope(row: Row) -> Row:
    if row["category"] is None:
        return {"with": row["with"]} | _with_ratio("slope", row)
    return {"category": row["category"], "with": row["with"]} | as_odds_ratio(row)


def _with_ratio(name: str, found: Row) -> Row:
    """Some measures with their value under this name, and with z."""
    rest = {key: found[key] for key in ("p", "lower", "upper", "note")}
    return {name: found["value"], "se": found["se"], "z": ratio(found)} | rest
