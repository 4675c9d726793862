"""The joint search: structure, classes and what varies between them, each refined in the light of the others."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from latentmix.models.constraints import varying
from latentmix.models.fit import Fit
from latentmix.models.fits import Fits
from latentmix.models.request import FACTOR_BLOCKS, Request
from latentmix.models.structure import Structure
from latentmix.procedures.exploration import Exploration
from latentmix.procedures.structure_search import find_structure
from latentmix.procedures.workbench import Step, Workbench

SCREENING = {"starts": 40}
"""The search for each model that is tried with more varying. One that wins is fitted again by the full search."""
THRIFTY_SCREENING = {"starts": 2, "tolerance": 1e-6, "max_iterations": 60}
"""The same for ordinal items and counts. The first start is the best model so far, where that has as many classes."""
ITEM_SHIFTS = frozenset({"intercepts", "thresholds", "loadings"})
"""The blocks that move each item's mean by itself. Loadings do so through the classes' factor means."""


def joint(bench: Workbench) -> Exploration:
    """Find a structure, then its classes, then the structure within those classes, then what else varies."""
    found = pooled = find_structure(bench.on_correlations(), bench.retention, "in the whole sample")
    first = bench.step("Classes, with only factor means varying", bench.fmms([pooled.structure]))
    steps, best = [pooled.efas, pooled.cfas, first], first.choice.fit

    if best.classes > 1:
        # Differences between classes inflate the factors' correlations, and can blur or add a factor.
        found = find_structure(bench.on_correlations(within=best), bench.retention, "within classes")
        steps += [found.efas, found.cfas]
        if not found.structure.alike(pooled.structure):
            steps.append(bench.step("Classes, on both structures", bench.fmms([pooled.structure, found.structure])))
            best = steps[-1].choice.fit

    # A spare factor can stand in for loadings that differ, so a smaller structure that EFA chose gets its chance too.
    by_efa = pooled.efas.choice.fit.structures[0]
    rivals = [by_efa] if len(by_efa) < len(best.structures[0]) and by_efa.is_identified(bench.items) else []
    steps += _what_else_varies(bench, best, rivals, has_minor_factors=not found.is_exact)
    return Exploration("joint", bench.criterion, bench.data, tuple(steps), steps[-1].choice.fit)


def _what_else_varies(bench: Workbench, best: Fit, rivals: list[Structure], *, has_minor_factors: bool) -> list[Step]:
    """Free one block after another while the criterion improves. The first round also tries the `rivals`."""
    steps = []

    def step(chooser: Workbench, title: str, fits: Fits) -> Fit:
        suspects = [fit for fit in fits if has_minor_factors and _may_imitate_a_factor(fit, best, bench.vary)]
        steps.append(_step_without(suspects, chooser, title, fits))
        return steps[-1].choice.fit

    while screened := _screen(bench, best, rivals):
        freer = step(replace(bench, criterion=bench.penalty), "What else varies", Fits((best, *screened), bench.data))
        if freer is best:
            break
        title = f"Classes, with {', '.join(freer.vary)} varying"
        best, rivals = step(bench, title, bench.fmms(freer.structures, vary=freer.vary)), []
        if not best.vary:
            break
    return steps


def _screen(bench: Workbench, best: Fit, rivals: list[Structure]) -> list[Fit]:
    """Each way to free one more block, with a shorter search."""
    counts, blocks = _neighbours(best.classes, bench.classes), _freer(bench, best)
    if not counts or not blocks:
        return []
    structures = (*best.structures, *rivals)
    requests = [request for vary in blocks for own in structures for request in bench.requests(own, vary, counts)]
    search: Mapping[str, float] = SCREENING
    if bench.kinds:
        largest = [request for request in requests if request.identity["classes"] == counts[-1]]
        requests, search = [_starting_at(best, request) for request in largest], THRIFTY_SCREENING
    return list(bench.fit(requests, **{name: bench.options.get(name) or value for name, value in search.items()}))


def _starting_at(fit: Fit, request: Request) -> Request:
    is_nested = request.identity["classes"] == fit.classes and request.structures == fit.structures
    return replace(request, starts=(fit.values,)) if is_nested else request


def _may_imitate_a_factor(mixture: Fit, rival: Fit, asked: Sequence[str]) -> bool:
    """Whether the mixture may gain on its rival only because its classes are the two sides of a minor factor.

    Classes that shift each item by its own amount are one more factor, of a few values. Where the structure leaves
    minor factors out, BIC buys such classes in one population. They overlap widely, though, which ICL counts.
    """
    shifts_items = not (ITEM_SHIFTS - set(asked)).isdisjoint(mixture.vary)
    return shifts_items and (mixture.criterion("icl") or mixture.bic) > (rival.criterion("icl") or rival.bic)


def _step_without(suspects: list[Fit], bench: Workbench, title: str, fits: Fits) -> Step:
    """All the fits are shown, but the suspects cannot win."""
    step, others = bench.step(title, fits), tuple(fit for fit in fits if fit not in suspects)
    if step.choice.fit not in suspects or not others:
        return step
    choice = bench.step(title, replace(fits, fits=others)).choice
    reason = f"{choice.reason}, without the classes that may be a minor factor: they shift items, and overlap by ICL"
    return Step(title, fits, replace(choice, reason=reason))


def _neighbours(classes: int, searched: Sequence[int]) -> list[int]:
    """The numbers of classes to try with more varying, since that can make a class unnecessary or reveal a second."""
    return [count for count in searched if count > 1 and classes - 1 <= count <= max(classes, 2)]


def _freer(bench: Workbench, best: Fit) -> list[tuple[str, ...]]:
    """Each way to let one more block vary."""
    free, schema = (*bench.vary, *best.vary), bench.data.schema
    applies = dict.fromkeys(FACTOR_BLOCKS, True) | {
        "residuals": bool(schema.normal),
        "intercepts": not bench.zero_intercepts and ("thresholds" not in free or bool(schema.continuous)),
        "loadings": not bench.kinds.is_rasch or bool(schema.continuous),
        # A binary item's one threshold is its intercept.
        "thresholds": any(len(item.categories or ()) > 2 for item in schema.ordinal),
    }
    return [varying((*free, block)) for block in applies if applies[block] and block not in free]
