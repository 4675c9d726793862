"""The tables of covariates and outcomes: odds ratios, adjusted means and their differences, and Wald tests."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from latentmix.data import Schema, Variable
from latentmix.errors import ModelError
from latentmix.models.estimates import effects_of, has_effects
from latentmix.models.fit import Fit
from latentmix.models.regression import Classes, Effects
from latentmix.models.relations import Relation
from latentmix.models.table import Row
from latentmix.report.document import (
    Document,
    Heading,
    Table,
    Text,
    capital,
    count,
    joined,
    number,
    p_value,
    significant,
)
from latentmix.report.labels import Labels, is_binary, plotted_categories

METHODS = {"ml": "ML correction", "bch": "BCH correction", "naive": "no correction"}

_Label = tuple[str, Callable[[Row], str]]
"""A column that names the rows: its heading, and each row's text."""

_MARKS = {
    "infinite": "Infinite: the estimate has no finite value, since some combination never occurs.",
    "singular": "Singular: the data do not identify the estimate.",
    "boundary": "Boundary: the estimate lies at the edge of its range.",
}


def _table(
    title: str,
    rows: Sequence[Row],
    group: Variable | None,
    labels: Sequence[_Label],
    columns: Sequence[tuple[str, Callable[[Row], str]]],
    note: str = "",
) -> Table:
    """With any groups as the first column, and with what the rows' marks mean."""
    if group is not None and "group" in rows[0]:
        labels = [(capital(group.title), lambda row: row["group"]), *labels]
    marks = [meaning for mark, meaning in _MARKS.items() if any(row.get("note") == mark for row in rows)]
    header = [heading for heading, _ in (*labels, *columns)]
    body = [[cell(row) for _, cell in (*labels, *columns)] for row in rows]
    return Table(title, header, body, len(labels), " ".join([note, *marks]).strip())


def _value(heading: str, key: str, show: Callable[[float | None], str] = significant) -> list[_Label]:
    """An estimate and its error, or in place of that the reason why it has none."""
    return [(heading, lambda row: show(row[key])), ("SE", lambda row: show(row["se"]) or row["note"] or "")]


def _interval(show: Callable[[float | None], str] = significant) -> list[_Label]:
    def cell(row: Row) -> str:
        return "" if row["lower"] is None else f"[{show(row['lower'])}, {show(row['upper']) or 'inf'}]"

    return [("95% CI", cell)]


_P: _Label = ("p", lambda row: p_value(row["p"]))
_ODDS_RATIO = [*_value("Log odds", "log_odds"), _P, ("Odds ratio", lambda row: significant(row["odds_ratio"]))]


def _pair(classes: Classes, link: str) -> Callable[[Row], str]:
    return lambda row: f"{classes.names[row['class'] - 1]} {link} {classes.names[row['against'] - 1]}"


def _term(schema: Schema) -> _Label:
    labels = Labels(schema.covariates)
    return "Covariate", lambda row: labels.term(row["with"])


def _odds_ratio_tables(effects: Effects) -> list[Table]:
    classes, schema = effects.classes, effects.schema
    note = "An odds ratio is for one unit of a numeric covariate, with any others held constant."

    def table(title: str, rows: Sequence[Row], first: _Label) -> Table:
        columns = [*_ODDS_RATIO, *_interval()]
        return _table(title, rows, schema.group, [first, _term(schema)], columns, note)

    title = f"Odds ratios of class, against {classes.names[classes.reference]}"
    tables = [table(title, effects.odds_ratio_rows, ("Class", lambda row: classes.names[row["class"] - 1]))]
    if len(classes.names) > 2:
        pairs = table(
            "Odds ratios between all pairs of classes", effects.contrast_rows, ("Classes", _pair(classes, "vs."))
        )
        tables.append(replace(pairs, note=f"{pairs.note} No p-value is adjusted for the number of comparisons."))
    return tables


def wald_table(title: str, rows: Sequence[Row], group: Variable | None, tested: _Label, note: str = "") -> Table:
    """χ² tests, or under clustered sampling F tests."""
    if any("f" in row for row in rows):
        columns: list[_Label] = [
            ("F", lambda row: number(row.get("f"), 2)),
            ("df 1", lambda row: number(row["df"])),
            ("df 2", lambda row: number(row.get("denominator_df"))),
        ]
    else:
        columns = [("χ²", lambda row: number(row["chisq"], 2)), ("df", lambda row: number(row["df"]))]
    reasons = dict.fromkeys(f"An empty row has {row['note']}." for row in rows if row.get("note"))
    return _table(title, rows, group, [tested], [*columns, _P], " ".join([note, *reasons]))


def _covariate_tests(title: str, rows: Sequence[Row], schema: Schema) -> Table:
    labels = Labels.of(schema)
    return wald_table(title, rows, schema.group, ("Covariate", lambda row: labels.variable(row["test"])))


def odds_ratio_tables(fit: Fit) -> Document:
    """What predicts class in the fit itself: its covariates' odds ratios, and the tests of them and of its groups."""
    document: Document = []
    if has_effects(fit):
        try:
            document += _odds_ratio_tables(effects_of(fit))
        except ModelError as error:
            document.append(Text(f"No odds ratios. {error}", True))
    tests = fit.estimates["tests"]
    if tests and fit.schema.group and not has_effects(fit):
        groups: _Label = ("Groups", lambda row: Labels.of(fit.schema).variable(row["test"]))
        document.append(wald_table("Wald test of equal class sizes across groups", tests, None, groups))
    elif tests:
        document.append(_covariate_tests("Wald tests of what predicts class", tests, fit.schema))
    return document


def adjustment(relation: Relation) -> str:
    """A sentence on what an outcome is adjusted for, if anything."""
    labels = Labels(relation.schema.covariates)
    titles = [labels.variable(name) for name in relation.adjusted_for]
    return f"Adjusted for {joined(titles)}, whose distribution is held the same in every class." if titles else ""


def shown_rows(outcome: Variable, rows: Sequence[Row]) -> list[Row]:
    """Of a binary outcome, one category says it all."""
    if not is_binary(outcome):
        return list(rows)
    return [row for row in rows if row["category"] in plotted_categories(outcome)]


def _outcome_tables(relation: Relation, outcome: Variable) -> list[Table]:
    classes, group, adjusted = relation.classes, relation.schema.group, adjustment(relation)
    show = number if outcome.categories else significant
    category: list[_Label] = [("Category", lambda row: row["category"])] if outcome.categories else []
    in_class: _Label = ("Class", lambda row: classes.names[row["class"] - 1])
    means = _table(
        f"{outcome.title}: {'adjusted ' if adjusted else ''}{'probabilities' if category else 'means'} by class",
        shown_rows(outcome, relation.rows),
        group,
        [in_class, *category],
        [*_value("Probability" if category else "Mean", "value", show), *_interval(show)],
        adjusted,
    )
    unadjusted = "No p-value is adjusted for the number of comparisons." if len(classes.names) > 2 else ""
    differences = _table(
        f"{outcome.title}: differences between classes",
        shown_rows(outcome, relation.difference_rows),
        group,
        [("Classes", _pair(classes, "−")), *category],
        [*_value("Difference", "difference", show), _P, *_interval(show)],
        f"{adjusted} {unadjusted}".strip(),
    )
    tables = [means, _class_tests(relation, outcome), differences]
    return tables + (_slope_tables(relation, outcome) if relation.slope_rows else [])


def _class_tests(relation: Relation, outcome: Variable) -> Table:
    """Where a pair's test has one degree of freedom, the table of differences has it."""
    names = relation.classes.names
    compared = ["All classes", *(f"{names[later]} vs. {names[earlier]}" for later, earlier in relation.classes.pairs)]
    rows = [row | {"test": compared[at % len(compared)]} for at, row in enumerate(relation.test_rows)]
    if len(outcome.categories or ()) <= 2 or len(names) == 2:
        rows = rows[:: len(compared)]
    title = f"{outcome.title}: Wald tests of equality between classes"
    return wald_table(title, rows, relation.schema.group, ("Classes", lambda row: row["test"]), adjustment(relation))


def _slope_tables(relation: Relation, outcome: Variable) -> list[Table]:
    schema, title = relation.schema, f"{outcome.title}: slopes of the covariates"
    labels, columns = [_term(schema)], [*_value("Slope", "slope"), _P, *_interval()]
    note = "The slopes are the same in every class."
    if outcome.categories:
        first = outcome.categories[0]
        labels.insert(0, ("Category", lambda row: f"{row['category']} vs. {first}"))
        columns = [*_ODDS_RATIO, *_interval()]
    tables = [_table(title, relation.slope_rows, schema.group, labels, columns, note)]
    if len(relation.covariate_test_rows) < len(relation.slope_rows):
        title = f"{outcome.title}: Wald tests of the covariates"
        tables.append(_covariate_tests(title, relation.covariate_test_rows, schema))
    return tables


def _basis(relation: Relation) -> str:
    """The rows, the method and what the errors allow for."""
    lacking = f", leaving out {count(relation.left_out)} that lack a variable" if relation.left_out else ""
    errors = "take the classes' estimates as known" if relation.first_step_known else "allow for all three steps"
    method = METHODS[relation.method]
    return f"Three-step method with {method}; n = {count(relation.n)}{lacking}. Robust standard errors {errors}."


def describe_relation(relation: Relation) -> Document:
    outcome = relation.outcome
    subject = "covariates" if outcome is None else outcome.title
    heading = Heading(f"Third step: {subject} ({METHODS[relation.method]})", about=relation)
    if relation.error:
        return [heading, Text(relation.error, True)]
    if outcome is not None:
        tables = _outcome_tables(relation, outcome)
    else:
        tests = _covariate_tests("Wald tests of the covariates", relation.test_rows, relation.schema)
        tables = [*_odds_ratio_tables(relation.effects), tests]
    basis, notes = _basis(relation), [Text(note, True) for note in relation.notes]
    return [heading, Text(basis), *notes, *(replace(table, context=basis) for table in tables)]


def describe_relations(relations: Sequence[Relation]) -> Document:
    return [block for relation in relations for block in describe_relation(relation)]
