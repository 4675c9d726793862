"""Refuses a design's keys that would have no effect, since their author expects one.

A key may be `"$factor"`, so each question here is whether something holds in at least one cell.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from latentmix.errors import DesignError
from latentmix.study import grid
from latentmix.study.cell import KINDS
from latentmix.study.settings import suggestion

if TYPE_CHECKING:
    from latentmix.study.design import Design


@dataclass(frozen=True)
class _Section:
    """The generator or one analysis, as it is written."""

    given: Mapping[str, Any]
    design: Design

    def values(self, key: str, default: object = None) -> list[str]:
        """All that the key holds in any cell, as lower-case text, with lists taken apart."""
        found: list[object] = []
        for leaf in _leaves(self.given.get(key, default)):
            found += _leaves(_levels_of(leaf, self.design.factors))
        return [str(value).strip().lower() for value in found]

    def may_be(self, key: str, *wanted: str, default: object = None) -> bool:
        return not set(wanted).isdisjoint(self.values(key, default))

    def has_model(self, *models: str) -> bool:
        return self.may_be("model", *models)

    def has_procedure(self, *procedures: str) -> bool:
        return self.has_model("explore") and self.may_be("procedure", *procedures, default="joint")

    def has_gom_method(self, *methods: str) -> bool:
        return self.has_model("gom") and self.may_be("method", *methods, default="ml")

    def selects(self) -> bool:
        """Whether there are several sizes to choose from."""
        counts = self.values("classes", "true")
        is_range = len(set(counts)) > 1 or not all(count == "true" or count.isdigit() for count in counts)
        return is_range or self.has_model("efa", "explore")

    def may_have_profiles(self) -> bool:
        """Only a user's own generator can give continuous items to LCA or GoM."""
        return self.has_model("lpa") or (self.has_model("lca", "gom") and callable(self.design.generator))

    def has_standard_errors(self) -> bool:
        return self.has_model("lca", "lpa", "cfa", "fmm", "explore") or self.has_gom_method("ml")

    def uses_standard_errors(self) -> bool:
        return self.has_standard_errors() and ("coverage" in self.given or bool(self.design.metrics))

    def is_beside_a_blrt(self) -> bool:
        """Analyses share their fits only if they agree on the BLRT's settings, so any of them may state those."""
        sections = (_Section(own, self.design) for own in self.design.analyses.values() if not callable(own))
        return any(section.may_be("criteria", "blrt") for section in sections)


_Rules = dict[tuple[str, ...], tuple[str, Callable[[_Section], bool]]]
"""For some keys: where they apply, in words and as a test."""

_GENERATOR_RULES: _Rules = {
    ("alpha0",): ("to the model gom", lambda section: section.has_model("gom")),
    ("categories", "ladder"): ("without probabilities", lambda section: "probabilities" not in section.given),
}
_ANALYSIS_RULES: _Rules = {
    ("classes",): (
        "to models with classes",
        lambda section: section.has_model("lca", "lpa", "gom", "fmm", "explore"),
    ),
    ("factors",): ("to efa and explore", lambda section: section.has_model("efa", "explore")),
    ("rotation",): (
        "to efa, and to explore's procedures 1, 2, 2-lpa and 3",
        lambda section: section.has_model("efa") or section.has_procedure("1", "2", "2-lpa", "3"),
    ),
    ("criteria", "allow_underidentified"): ('to a range of sizes, such as classes = "1-4"', _Section.selects),
    ("structure",): ("to lpa, cfa and fmm", lambda section: section.has_model("lpa", "cfa", "fmm")),
    ("vary",): (
        "to lpa and fmm, and to explore's procedures 1, 2, 3 and joint",
        lambda section: section.has_model("lpa", "fmm") or section.has_procedure("1", "2", "3", "joint"),
    ),
    ("item_model", "link", "continuous"): (
        "to lpa, efa, cfa, fmm and explore",
        lambda section: section.has_model("lpa", "efa", "cfa", "fmm", "explore"),
    ),
    ("zero_intercepts",): ("to cfa, fmm and explore", lambda section: section.has_model("cfa", "fmm", "explore")),
    ("variances", "covariances"): ("to lpa", _Section.may_have_profiles),
    ("method", "plain_starts"): ("to gom", lambda section: section.has_model("gom")),
    ("chains", "sweeps"): ("to gom with the method gibbs", lambda section: section.has_gom_method("gibbs")),
    ("coverage",): (
        "to fits with intervals, which EFA and variational fits lack",
        lambda section: section.has_standard_errors() or section.has_gom_method("gibbs"),
    ),
    ("se",): ("to the coverage of maximum-likelihood fits", _Section.uses_standard_errors),
    ("blrt_starts",): ("with the criterion blrt", _Section.is_beside_a_blrt),
    ("draws",): (
        "with the criterion blrt or with bootstrap errors",
        lambda section: section.is_beside_a_blrt() or section.may_be("se", "bootstrap"),
    ),
}


def refuse_unused_keys(design: Design) -> None:
    """Look at all the analyses, also those that are not to run."""
    if not callable(design.generator):
        _check_section("generator", _Section(design.generator, design), _GENERATOR_RULES)
    known = dict.fromkeys(key for kind in KINDS.values() for key in kind.model_fields)
    for name, analysis in design.analyses.items():
        if callable(analysis):
            continue
        for key in analysis:
            if key not in known:
                raise DesignError(f"analyses.{name}.{key}: there is no such key. {suggestion(key, known)}")
        section = _Section(analysis, design)
        # An unknown model is reported with the cell that has it.
        if section.has_model(*KINDS):
            _check_section(f"analyses.{name}", section, _ANALYSIS_RULES)
    _check_factors(design)


def _check_section(name: str, section: _Section, rules: _Rules) -> None:
    for keys, (where, applies) in rules.items():
        for key in keys:
            if key in section.given and not applies(section):
                raise DesignError(f"{name}.{key}: it has no effect here, as it applies only {where}. Remove it.")


def _check_factors(design: Design) -> None:
    """A factor that nothing refers to would repeat the same results under each of its levels."""
    sections = [design.generator, *design.analyses.values()]
    if design.metrics or any(map(callable, sections)):
        return  # A function is given every setting.
    references = {leaf[1:] for leaf in _leaves(sections) if isinstance(leaf, str) and leaf.startswith("$")}
    for name, levels in design.factors.items():
        used_settings = {own.partition(".")[2] for own in references if own.startswith(f"{name}.")}
        if len(levels) > 1 and name not in references and not used_settings:
            reference = f"${name}.KEY" if isinstance(levels, dict) else f"${name}"
            raise DesignError(f'factors.{name}: nothing uses it. Write "{reference}" where its level belongs.')
        for level, settings in levels.items() if isinstance(levels, dict) else ():
            for key in settings:
                if key not in used_settings:
                    raise DesignError(
                        f'factors.{name}.{level}.{key}: nothing uses it. Write "${name}.{key}" where it belongs, '
                        "or correct its spelling."
                    )


def _leaves(value: Any) -> Iterator[Any]:
    """The single values within tables and lists."""
    if isinstance(value, Mapping | list | tuple | range):
        for inner in value.values() if isinstance(value, Mapping) else value:
            yield from _leaves(inner)
    else:
        yield value


def _levels_of(value: object, factors: grid.Factors) -> list[Any]:
    """All that a `"$factor"` or a `"$factor.setting"` stands for. Any other value stands for itself."""
    if not (isinstance(value, str) and value.startswith("$")):
        return [value]
    name, _, setting = value[1:].partition(".")
    levels = factors.get(name, [value])
    if setting and isinstance(levels, dict):
        return [settings.get(setting) for settings in levels.values()]
    return list(levels)
