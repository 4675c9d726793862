"""One fitted model."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from latentmix import _core
from latentmix.caching import cached
from latentmix.data import Dataset, describe
from latentmix.display import Displayable
from latentmix.errors import EstimationError, ModelError, StorageError
from latentmix.files import write_whole
from latentmix.models import saved
from latentmix.models.bridge import Plain, named, naming, prepared
from latentmix.models.diagnostics import Diagnostics
from latentmix.models.job import Job
from latentmix.models.model import Model, Prediction
from latentmix.models.notes import marker_notes, notes_on_errors
from latentmix.models.table import Row, frame, labelled
from latentmix.models.three_step import Method, Relation, relate, term_ranges, test_rows

if TYPE_CHECKING:
    import polars as pl

Errors = Literal["robust", "observed", "bootstrap", "none"]

_STATISTICS = (
    "loglik",
    "n_parameters",
    "aic",
    "bic",
    "sabic",
    "caic",
    "icl",
    "entropy",
    "elbo",
    "elbo_bic",
    "loglik_error",
)


@dataclass(frozen=True)
class Flag:
    """A warning about a fit."""

    kind: str
    """Such as `boundary`, `degenerate` or `not_converged`; docs/methods.md lists them."""
    message: str


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Fit(Displayable, Model):
    """A fitted model. Classes are numbered from 1 by falling size; known groups keep their order.

    Posteriors, standard errors and diagnostics are computed when first asked for.
    """

    kind: str
    """`lca`, `lpa`, `gom`, `efa`, `cfa` or `fmm`."""
    spec: Plain
    record: Plain
    """The crate's account of the fit."""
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

    @property
    def data(self) -> Dataset:
        if self.source is None:
            raise ModelError("A saved fit holds no data; pass data to predict() instead.")
        return self.source

    @property
    def reading(self) -> tuple[str, ...]:
        """What was read, left out and assumed, in sentences. A saved fit keeps them."""
        if self.source is None:
            return tuple((self.stored or {}).get("reading", ()))
        return tuple(describe(self.source).splitlines())

    @property
    def n(self) -> float:
        n: float = self.record["n"]
        return round(n) if abs(n - round(n)) < 1e-9 * n else n

    @property
    def loglik(self) -> float:
        return float(self.record["loglik"])

    @property
    def n_parameters(self) -> int:
        return int(self.record["n_parameters"])

    @property
    def aic(self) -> float:
        return float(self.record["aic"])

    @property
    def bic(self) -> float:
        return float(self.record["bic"])

    @property
    def sabic(self) -> float:
        return float(self.record["sabic"])

    @property
    def entropy(self) -> float | None:
        return None if self.record["entropy"] is None else float(self.record["entropy"])

    @property
    def converged(self) -> bool:
        return bool(self.record["converged"])

    @property
    def flags(self) -> list[Flag]:
        factors = self.factor_names[0] if self.factor_names else ()
        return [Flag(flag["kind"], named(flag["message"], self.schema, factors)) for flag in self.record["flags"]]

    def has(self, *kinds: str) -> bool:
        """Whether the fit carries any of these kinds of flag."""
        return not self._flag_kinds.isdisjoint(kinds)

    @cached
    def _flag_kinds(self) -> frozenset[str]:
        return frozenset(flag["kind"] for flag in self.record["flags"])

    @property
    def vary(self) -> tuple[str, ...]:
        """What differs between a factor model's classes, besides factor means."""
        return tuple(key.replace("_", "-") for key, on in self.spec.get("fmm", {}).get("vary", {}).items() if on)

    def statistic(self, name: str) -> float | None:
        """One of the `statistics`, without the cost of the others where the record has it."""
        value: float | None = self.record[name] if name in _STATISTICS else self.statistics.get(name)
        return value

    def criterion(self, name: str) -> float | None:
        """The value that selection compares: under unequal sampling weights, the design-adjusted one."""
        adjusted: Row = self.record.get("design_adjusted") or {}
        return adjusted[name] if name in adjusted else self.statistic(name)

    @property
    def set_aside(self) -> str | None:
        """A sentence on the starts that were degenerate, if there were any and this fit is not."""
        if not (why := self.record.get("set_aside")) or self.has("degenerate"):
            return None
        starts = self.record["starts"]
        count = sum(start["status"] == "degenerate" for start in starts)
        why = named(why, self.schema)
        return f"{count} of {len(starts)} starts were set aside as degenerate; in the best of those, {why}."

    @cached
    def statistics(self) -> Row:
        """This fit's row in a comparison table, with whatever applies to its kind."""
        record = self.record
        row: Row = {"classes": self.classes}
        if self.family == "fmm":
            row |= {"factors": self.factors, "structure": " | ".join(map(str, self.structures))}
            row |= {"vary": ",".join(self.vary)} if self.classes > 1 else {}
        row |= {key: record[key] for key in _STATISTICS if record[key] is not None or key == "entropy"}
        if adjusted := record.get("design_adjusted"):
            row["design_effect"] = record["design_effect"]
            row |= {f"design_{key}": value for key, value in adjusted.items() if value is not None}
        row |= record["indices"] or {}
        if self.family == "gom":
            row["alpha0"] = self.alpha0
        if chi2 := record["chi2_tr"]:
            row |= {
                "chi2_tr": chi2["value"],
                "chi2_tr_threshold": chi2["threshold"],
                "chi2_tr_patterns": chi2["patterns"],
            }
        return (
            row
            | self.tests
            | {
                "smallest_class": min(self.class_proportions),
                "starts": len(record["starts"]),
                "reached_best": record["replications"],
                "set_aside": sum(start["status"] == "degenerate" for start in record["starts"]),
                "converged": self.converged,
            }
        )

    @property
    def starts(self) -> pl.DataFrame:
        """Every start's objective, passes over the data, and status."""
        return frame({"start": number, **start} for number, start in enumerate(self.record["starts"], 1))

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
        return self.se != "none" and self.kind != "efa" and self.spec.get("gom", {}).get("method") != "variational"

    @cached
    def uncertainty(self) -> Plain:
        """`columns` with the standard errors and intervals, and a `tests` entry for each covariate."""
        model, terms = (self.spec, self.record), term_ranges(self.schema)
        with naming(self.schema):
            if self.se == "bootstrap":
                return _core.bootstrap_errors(model, self.draws, terms, prepared(self.data), self.job)
            return _core.standard_errors(model, self.se, terms, prepared(self.data), self.job)

    @cached
    def alpha0_interval(self) -> tuple[float, float | None]:
        """The 95% profile-likelihood interval of an ML GoM's α₀. It may reach 0, and `None` is no upper end."""
        with naming(self.schema):
            interval = _core.alpha0_interval(self.spec.get("gom", {}), self.record, prepared(self.data), self.job)
        return interval["lower"] or 0.0, interval["upper"]

    @cached
    def estimates(self) -> Plain:
        """The parameter table's `rows`, the covariates' Wald `tests`, and `notes` on the standard errors."""
        if self.stored is not None:
            return self.stored
        columns, tests, notes = self.columns, [], []
        try:
            if self.has_errors and self.has("degenerate"):
                notes.append("No standard errors, since the solution is degenerate.")
            elif self.has_errors:
                columns = self.uncertainty
                tests = test_rows([v.name for v in self.schema.covariates], columns["tests"], columns["note"])
        except (EstimationError, ModelError) as error:
            notes.append(f"No standard errors. {error}")
        if failed := columns.get("failed"):
            notes.append(f"{failed} of {self.draws} bootstrap resamples could not be fitted and are left out.")
        rows = labelled(columns, self.schema, self.factor_names)
        notes += notes_on_errors(rows)
        if self.kind in ("cfa", "fmm"):
            notes += marker_notes(rows)
        for row in rows:
            if row["block"] == "alpha0" and "se" in row and not self.has("underidentified"):
                row["lower"], row["upper"] = self.alpha0_interval
                if row["lower"] == 0:
                    notes.append("The interval of alpha0 reaches zero: latent classes fit about as well.")
                if row["upper"] is None:
                    notes.append("The interval of alpha0 has no upper end.")
        return {"rows": rows, "tests": tests, "notes": notes}

    @property
    def parameters(self) -> pl.DataFrame:
        """One row per parameter, with its standard error and 95% interval or the `note` that says why it has none."""
        return frame(self.estimates["rows"])

    @property
    def covariate_tests(self) -> pl.DataFrame:
        """A Wald test of each covariate's effect on class membership."""
        return frame(self.estimates["tests"])

    @cached
    def diagnostics(self) -> Diagnostics:
        """Classification quality, χ² tests, bivariate residuals, and observed against expected patterns."""
        return Diagnostics(self, self.data, self.spec, self.record, self.job)

    def three_step(self, method: Method | None = None) -> list[Relation]:
        """Relate the classes to the covariates and distal outcomes that were set aside for the third step.

        By default covariates use the ML correction, and outcomes BCH.
        """
        return relate(self, self.data, self.auxiliary or self.data, method or self.correction, self.job)

    def to_dict(self, *, errors: bool = True) -> Row:
        """The fit as `--json` prints it. Without `errors`, no time is spent on standard errors."""
        if not errors:
            return replace(self, se="none").to_dict()
        flags = [{"kind": flag.kind, "message": flag.message} for flag in self.flags]
        result = self.statistics | {"class_proportions": self.class_proportions, "flags": flags}
        result |= {
            key: self.estimates[own]
            for key, own in (("covariate_tests", "tests"), ("notes", "notes"))
            if self.estimates[own]
        }
        return result | {"parameters": self.estimates["rows"]}

    def to_bytes(self) -> bytes:
        """What `save` writes."""
        fields = {"kind": self.kind, "spec": self.spec, "record": self.record, "se": self.se, "tests": self.tests}
        return saved.encode(self, fields | {"stored": self.estimates | {"reading": self.reading}})

    def save(self, path: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write the fit, without its data, as JSON. `latentmix.load` reads it back."""
        if Path(path).exists() and not overwrite:
            raise StorageError(f"{path} exists already; pass overwrite=True to replace it.")
        write_whole(Path(path), self.to_bytes())


def load(path: str | PathLike[str]) -> Fit:
    """Read a saved fit, to look at it or to score new data. Nothing in the file is executed."""
    with saved.reading(path) as fields:
        fit = Fit(**fields)
        fit.to_dict()
        return fit
