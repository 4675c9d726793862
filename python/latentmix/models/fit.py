"""One fitted model."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from latentmix import _core
from latentmix.caching import cached
from latentmix.data import Columns, Dataset, ReadOptions, Source, Variable, describe
from latentmix.data.labels import CategoryLabels, Plotted
from latentmix.data.options import refuse_options
from latentmix.data.recipe import Recipe
from latentmix.data.recoding import ReferenceLevels
from latentmix.display import Displayable
from latentmix.errors import ModelError, StorageError
from latentmix.files import write_whole
from latentmix.models import answers, auxiliaries, links, saved
from latentmix.models.bridge import Plain, in_sentences, prepared
from latentmix.models.class_choices import ClassKey, ClassNames, Order
from latentmix.models.covariate_values import Value
from latentmix.models.diagnostics import Diagnostics
from latentmix.models.estimates import Errors, effects_of, estimates_of, odds_ratio_entries, scaling_of
from latentmix.models.job import Job
from latentmix.models.kinds import Kinds
from latentmix.models.model import Model, Prediction
from latentmix.models.modification import COLUMNS, modification_rows
from latentmix.models.provenance import after_call, as_source, provenance_of, running_commands
from latentmix.models.record import Recorded
from latentmix.models.relabel import Choices, relabelled
from latentmix.models.relations import Relations
from latentmix.models.request import Asked
from latentmix.models.statistics import RECORDED, statistics_of
from latentmix.models.table import Row, frame
from latentmix.models.three_step import Method, relate
from latentmix.models.wald import term_ranges

if TYPE_CHECKING:
    import polars as pl

_SHOWN = (
    *("loglik", "n", "n_parameters", "aic", "bic", "sabic", "entropy", "chisq_scaled", "scaling_factor", "statistics"),
    *("classes", "class_proportions", "factors", "structure", "vary", "alpha0", "alpha0_interval", "parameters"),
    *("converged", "flags", "starts", "data", "reading", "posterior", "diagnostics", "covariate_tests"),
    *("modification_indices", "other_link", "three_step", "predict", "sample", "draw", "save", "plot", "to_dict"),
    *("loglik_error", "expected_answers", "item_curves", "information_curves"),
    *("class_names", "relabel", "with_auxiliaries", "design", "provenance"),
    *("odds_ratios", "contrasts", "class_probabilities"),
)
"""What a fit offers its users, in `dir` and in completion. Its other attributes are for this package."""
_COSTLY = ("scaling", "uncertainty", "alpha0_interval")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Fit(Displayable, Recorded, Model):
    """A fitted model. Classes are numbered from 1 by falling size, until `relabel` orders them otherwise.

    Posteriors, standard errors and diagnostics are computed when first asked for.
    """

    kind: str
    """`lca`, `lpa`, `gom`, `efa`, `cfa`, `fmm` or `growth`."""
    spec: Plain
    asked: Asked = field(default_factory=Asked)
    se: Errors = "robust"
    draws: int = 199
    tests: Row = field(default_factory=dict)
    """Statistics that took further work, such as the tests against one class fewer."""
    source: Dataset | None = None
    auxiliary: Dataset | None = None
    """The data with the covariates that were kept out of the fit."""
    stored: Plain | None = None
    """`estimates`, where they come from a file or a sampler."""
    correction: Method | None = None
    """The method of `three_step`, unless that is given another."""
    job: Job = field(default_factory=Job)
    commands: tuple[str, ...] = field(default_factory=running_commands)
    """The command or call that made the fit, and each that changed it since."""
    saved_provenance: Row | None = None
    saved_recipe: Recipe | None = None

    def __dir__(self) -> list[str]:
        return list(_SHOWN)

    @property
    def groups_are_classes(self) -> bool:
        return self.kind == "cfa" and self.schema.group is not None

    @property
    def is_exploratory(self) -> bool:
        return self.kind == "efa"

    @cached
    def kinds(self) -> Kinds:
        return Kinds.of_spec(self.spec)

    @cached
    def other_link(self) -> Fit | None:
        """For one class of graded items with factors, the same model under the other link. Mixtures must beat both."""
        return links.refitted(self) if links.has_other_link(self) else None

    @property
    def data(self) -> Dataset:
        if self.source is None:
            raise ModelError("A saved fit holds no data; load it with its data, or pass new data to predict().")
        return self.source

    @cached
    def recipe(self) -> Recipe:
        """How the data were read."""
        return (self.saved_recipe or Recipe()) if self.source is None else Recipe.of(self.source, self.auxiliary)

    @property
    def covariates(self) -> list[Variable]:
        """Those of the fit and of its third step."""
        return list({own.name: own for own in (*self.schema.covariates, *self.recipe.covariates)}.values())

    @property
    def can_estimate(self) -> bool:
        """Whether errors can be computed anew: the fit has its data, and they are not a sampler's."""
        return self.source is not None and "rhat" not in self.tests

    @cached
    def data_digest(self) -> str | None:
        """Tells whether two fits are of the same answers. A fit saved in format 1 has none."""
        return (self.stored or {}).get("data_digest") if self.source is None else self.source.digest()

    @property
    def reading(self) -> tuple[str, ...]:
        """What was read, left out and assumed, in sentences. A saved fit keeps them."""
        if self.source is None:
            return tuple((self.stored or {}).get("reading", ()))
        return tuple(describe(self.source).splitlines())

    @property
    def provenance(self) -> Row:
        """How the fit was made: the `file` and its `sha256`, the `commands` or calls, the `version` and the `seed`."""
        return provenance_of(self)

    @property
    def vary(self) -> tuple[str, ...]:
        """What was asked to differ between classes, besides what always does; in a CFA, between groups."""
        return self.asked.free_between_groups if self.groups_are_classes else self.asked.vary

    def statistic(self, name: str) -> float | None:
        """One of the `statistics`, without the cost of the others where the record has it."""
        value: float | None = self.record.get(name) if name in RECORDED else self.statistics.get(name)
        return value

    def criterion(self, name: str) -> float | None:
        """The value that selection compares: under unequal sampling weights, the design-adjusted one."""
        adjusted: Row = self.record.get("design_adjusted") or {}
        return adjusted[name] if name in adjusted else self.statistic(name)

    @cached
    def statistics(self) -> Row:
        """This fit's row in a comparison table, with whatever applies to its kind."""
        return statistics_of(self)

    def with_tests(self, tests: Row) -> Fit:
        """The same fit with further statistics."""
        return self.alike(tests=self.tests | tests)

    def alike(self, **changes: Any) -> Fit:
        """With changes that leave the errors and the scaling as they are, so that they are not computed twice."""
        changed = replace(self, **changes)
        changed.__dict__.update({name: self.__dict__[name] for name in _COSTLY if name in self.__dict__})
        if other := self.__dict__.get("other_link"):
            changed.__dict__["other_link"] = other.alike(schema=changed.schema, source=changed.source)
        return changed

    def relabel(
        self,
        *,
        order: Order | None = None,
        classes: ClassNames | None = None,
        reference: ClassKey | None = None,
        items: Mapping[str, str] | None = None,
        categories: CategoryLabels | None = None,
        reference_levels: ReferenceLevels | None = None,
        plotted: Plotted | None = None,
    ) -> Fit:
        """The same fit in your own order and words, with no new search.

        `order` lists the present classes as they are to come. `classes` names them: in that new order, or as a
        mapping from their present numbers. Log odds are against the `reference` class, given by name or new number.
        `items` labels any variable, and `categories` its answers. `reference_levels` sets each categorical covariate's
        reference, and `plotted` the category that figures show.

        >>> from latentmix import lca
        >>> fit = lca(datasets.carcinoma(), classes=2).best()
        >>> fit.relabel(order=[2, 1], classes=["Benign", "Carcinoma"], categories={1: "No", 2: "Yes"}).class_names
        ('Benign', 'Carcinoma')
        """
        of_classes = Choices(order=order, classes=classes, reference=reference)
        of_variables = Choices(items=items, categories=categories, reference_levels=reference_levels, plotted=plotted)
        return relabelled(self, of_classes | of_variables)

    @cached
    def scaling(self) -> Row:
        """`chisq_scaled` and `scaling_factor`, where there are any. They cost about as much as standard errors."""
        return scaling_of(self) if self.stored is None else self.stored.get("scaling", {})

    @property
    def scaling_factor(self) -> float | None:
        """The log-likelihood's scaling factor, as in Mplus's MLR. It comes with robust errors or sampling weights."""
        return self.scaling.get("scaling_factor")

    @property
    def chisq_scaled(self) -> float | None:
        """Mplus's MLR χ², likewise, for a model that has a χ²."""
        scaled: float | None = self.scaling.get("chisq_scaled", self.statistics.get("chisq_scaled"))
        return scaled

    @cached
    def prediction(self) -> Prediction:
        return self.score(self.data)

    @property
    def posterior(self) -> pl.DataFrame:
        """One row per input row, in order: its ID, likeliest class, probabilities and factor scores."""
        return self.tabulate(self.prediction, self.data)

    @property
    def has_errors(self) -> bool:
        """EFA's rotated loadings and variational estimates have no standard errors."""
        is_variational = self.spec.get("gom", {}).get("method") == "variational"
        return self.se != "none" and not self.is_exploratory and not is_variational

    @cached
    def uncertainty(self) -> Plain:
        """`columns` with the standard errors and intervals, and a `tests` entry for each covariate."""
        model, terms = (self.spec, self.record), term_ranges(self.schema)
        with in_sentences():
            if self.se == "bootstrap":
                return _core.bootstrap_errors(model, self.draws, terms, prepared(self.data), self.job)
            return _core.standard_errors(model, self.se, terms, prepared(self.data), self.job)

    @cached
    def alpha0_interval(self) -> tuple[float, float | None]:
        """The 95% profile-likelihood interval of an ML GoM's α₀. It may reach 0, and `None` is no upper end."""
        with in_sentences():
            interval = _core.alpha0_interval((self.spec, self.record), prepared(self.data), self.job)
        return interval["lower"] or 0.0, interval["upper"]

    @cached
    def estimates(self) -> Plain:
        """The parameter table's `rows`, the covariates' Wald `tests`, and `notes` on the standard errors."""
        found = estimates_of(self) if self.stored is None else self.stored
        return found | {"rows": self.named(found["rows"])}

    @property
    def parameters(self) -> pl.DataFrame:
        """One row per parameter, with its standard error and 95% interval or the `note` that says why it has none."""
        return frame(self.estimates["rows"])

    @property
    def covariate_tests(self) -> pl.DataFrame:
        """A Wald test of each covariate's effect on class membership, and of any groups'."""
        return frame(self.estimates["tests"])

    @property
    def odds_ratios(self) -> pl.DataFrame:
        """Each covariate's odds ratio for each class against the reference class, with its 95% interval."""
        return effects_of(self).odds_ratios

    @property
    def contrasts(self) -> pl.DataFrame:
        """The same for every pair of classes."""
        return effects_of(self).contrasts

    def class_probabilities(
        self,
        covariate: str | None = None,
        at: Iterable[Value] | Value | None = None,
        held: Mapping[str, Value] | None = None,
    ) -> pl.DataFrame:
        """Each class's probability over a covariate, or `at` some values of it, with 95% intervals.

        The other covariates are at their means, and categorical ones at their shares, unless `held` gives their values.
        """
        return frame(effects_of(self).probability_rows(covariate, at, held))

    @cached
    def modification_rows(self) -> list[Row]:
        return self.named(modification_rows(self))

    @property
    def modification_indices(self) -> pl.DataFrame:
        """A score test of each parameter that is fixed or held equal, largest first, and what would free it."""
        (columns,) = self.named([dict.fromkeys(COLUMNS)])
        return frame(self.modification_rows, list(columns))

    @cached
    def diagnostics(self) -> Diagnostics:
        """Classification quality, χ² tests, bivariate residuals, and observed against expected patterns."""
        return Diagnostics(self, self.data, self.spec, self.record, self.job)

    def with_auxiliaries(
        self,
        data: Source | None = None,
        *,
        covariates: Columns | None = None,
        distal: Columns | None = None,
        categorical_covariates: Columns | None = None,
        categorical_distal: Columns | None = None,
        **options: Unpack[ReadOptions],
    ) -> Fit:
        """The same fit with further `covariates` and `distal` outcomes for `three_step`. The classes stay as they are.

        They are read from the fit's own file or frame, or from `data`. That must have the same rows, or else the
        fit's `id` column. A loaded fit needs the data that it was fitted to. The `options` say how to read them.

        >>> from latentmix import lpa
        >>> fit = lpa(datasets.holzinger(), classes=2, items="x1:x6").best()
        >>> [relation.variable for relation in fit.with_auxiliaries(covariates="school", distal="x9").three_step()]
        ['covariates', 'x9']
        """
        lists = (covariates, categorical_covariates), (distal, categorical_distal)
        fit = auxiliaries.with_auxiliaries(self, data, *lists, options)
        given = {"data": None if data is None else as_source(data), "covariates": covariates, "distal": distal}
        given |= {"categorical_covariates": categorical_covariates, "categorical_distal": categorical_distal}
        return fit.alike(commands=after_call(self.commands, "fit.with_auxiliaries", **given, **options))

    def three_step(
        self,
        method: Method | None = None,
        *,
        covariates: Columns | None = None,
        distal: Columns | None = None,
        adjust: bool = True,
        by_group: bool | None = None,
        first_step_known: bool = False,
    ) -> Relations:
        """Relate the classes to the covariates and distal outcomes that were set aside for the third step.

        By default covariates use the ML correction, and outcomes BCH. Outcomes are adjusted for the covariates, unless
        `adjust` is false. Known groups enter as one more covariate if their classes mean the same, and are otherwise
        analysed `by_group`. The errors allow for the first step; with `first_step_known` they do not, as in Mplus.
        Further `covariates` and `distal` outcomes are read as by `with_auxiliaries`.
        """
        has_further = covariates is not None or distal is not None
        fit = self.with_auxiliaries(covariates=covariates, distal=distal) if has_further else self
        if method is None and adjust and by_group is None and not first_step_known:
            return Relations(fit._relations)
        return relate(
            fit, method or fit.correction, adjust=adjust, by_group=by_group, first_step_known=first_step_known
        )

    @cached
    def _relations(self) -> Relations:
        return relate(self, self.correction)

    def to_dict(self, *, errors: bool = True) -> Row:
        """The fit as `--json` prints it. Without `errors`, no time is spent on standard errors."""
        estimates = self.estimates if errors else replace(self, se="none").estimates
        result = self.statistics | (self.scaling if errors else {})
        result["class_proportions"] = self.class_proportions
        if self.has_class_names:
            result["class_names"] = list(self.class_names)
        if self.given_reference is not None:
            result["reference_class"] = self.reference_class + 1
        result["flags"] = [{"kind": flag.kind, "message": flag.message} for flag in self.flags]
        if estimates["tests"]:
            result["covariate_tests"] = estimates["tests"]
        if errors:
            result |= odds_ratio_entries(self)
        if estimates["notes"]:
            result["notes"] = estimates["notes"]
        if self.kinds:
            result["expected_answers"] = self.named(answers.expected_rows(self))
        if self.has_item_curves:
            result["information"] = self.named(answers.total_information_rows(self))
        return result | {"parameters": estimates["rows"]}

    def to_bytes(self) -> bytes:
        """What `save` writes."""
        return saved.encode(self)

    def save(self, path: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write the fit, without its data, as JSON. `latentmix.load` reads it back."""
        if Path(path).exists() and not overwrite:
            raise StorageError(f"{path} exists already; pass overwrite=True to replace it.")
        write_whole(Path(path), self.to_bytes())


def load(path: str | PathLike[str], data: Source | None = None, **options: Unpack[ReadOptions]) -> Fit:
    """Read a saved fit, to look at it or to score new data. Nothing in the file is executed.

    With the `data` that it was fitted to, it has its posteriors, diagnostics and third step again.
    """
    with saved.reading(path) as (fields, document):
        fit = Fit(**fields)
        saved.check_agreement(document, fit)
        fit.to_dict()
    if data is None:
        refuse_options(options, options, "a saved fit without its data")
        return fit
    return auxiliaries.with_data(fit, data, options)
