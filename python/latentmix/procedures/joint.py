"""The joint search: structure, classes and what varies between them, each refined in the light of the others."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from latentmix.data import Dataset
from latentmix.data.dataset import Floats
from latentmix.models.constraints import varying
from latentmix.models.fit import Fit
from latentmix.models.fits import Fits
from latentmix.models.request import FACTOR_BLOCKS, Mixture
from latentmix.models.selection import choose
from latentmix.models.structure import Structure
from latentmix.procedures.exploration import Exploration
from latentmix.procedures.workbench import Step, Workbench

ROTATION = "independent-cluster"
DOUBT = 0.4
"""An item is tried on another factor where its EFA loading there is at least this share of its largest."""
SCREENING_STARTS = 40
"""The starts of each model that is tried with more varying. One that wins is fitted again by the full search."""


def joint(bench: Workbench) -> Exploration:
    """Find a structure, then its classes, then the structure within those classes, then what else varies."""
    pooled = _structure(bench, "in the whole sample")
    first = bench.step("Classes, with only factor means varying", bench.fmms(pooled[-1].choice.fit.structures))
    steps, best = [*pooled, first], first.choice.fit

    if best.classes > 1:
        # Differences between classes inflate the factors' correlations, and can blur or add a factor.
        steps += _structure(bench.on((best, "within"), lambda: _within(best)), "within classes")
        structure = steps[-1].choice.fit.structures[0]
        if not structure.alike(best.structures[0]):
            steps.append(bench.step("Classes, on both structures", bench.fmms([best.structures[0], structure])))
            best = steps[-1].choice.fit

    # A spare factor can stand in for loadings that differ, so a smaller structure that EFA chose gets its chance too.
    by_efa = pooled[0].choice.fit.structures[0]
    rivals = [by_efa] if len(by_efa) < len(best.structures[0]) and by_efa.is_identified(bench.items) else []
    while counts := _neighbours(best.classes, bench.classes):
        freer = _freer(bench, best)
        structures, starts = [*best.structures, *rivals], bench.options.get("starts") or SCREENING_STARTS
        screened = [fit for vary in freer for fit in bench.fmms(structures, counts, vary, starts=starts)]
        fits = Fits((best, *screened), bench.data)
        steps.append(replace(bench, criterion=bench.penalty).step("What else varies", fits))
        if steps[-1].choice.fit is best:
            break
        best, rivals = steps[-1].choice.fit, []
        steps.append(
            bench.step(f"Classes, with {', '.join(best.vary)} varying", bench.fmms(best.structures, vary=best.vary))
        )
        best = steps[-1].choice.fit
        if not best.vary:
            break
    return Exploration("joint", bench.criterion, bench.data, tuple(steps), best)


def _neighbours(classes: int, searched: Sequence[int]) -> list[int]:
    """The numbers of classes to try with more varying, since that can make a class unnecessary or reveal a second."""
    return [count for count in searched if count > 1 and classes - 1 <= count <= max(classes, 2)]


def _freer(bench: Workbench, best: Fit) -> list[tuple[str, ...]]:
    """Each way to let one more block vary."""
    free = (*bench.vary, *best.vary)
    barred = (*free, "intercepts") if bench.zero_intercepts else free
    return [varying((*free, block)) for block in FACTOR_BLOCKS if block not in barred]


def _structure(bench: Workbench, where: str) -> list[Step]:
    """Candidates from EFA, compared as CFAs, with doubtful items moved while that improves the fit."""
    efas = bench.step(f"Structures {where}, by EFA", bench.efas(ROTATION))

    def cfas(structures: list[Structure]) -> Fits:
        return bench.fit((Mixture("cfa", (structure,)).request(1) for structure in structures), starts=None)

    tried = bench.structures(efas.fits)
    best = choose(cfas(tried).fits, bench.penalty).fit
    loadings = next(fit for fit in efas.fits if fit.structures[0].alike(best.structures[0])).standardized_loadings()
    while True:
        moves = [own for own in _moves(best.structures[0], loadings, bench.items) if own.is_identified(bench.items)]
        moved = choose([best, *cfas(moves)], bench.penalty).fit if moves else best
        if moved is best:
            break
        best = moved
        tried += best.structures
    return [efas, bench.step(f"Structures {where}, as CFAs", cfas(tried))]


def _moves(structure: Structure, loadings: Floats, items: list[str]) -> Iterator[Structure]:
    """Each structure that has one doubtful item on another factor."""
    positions, sizes = structure.positions(items), np.abs(loadings)
    columns = [int(sizes[own].sum(axis=0).argmax()) for own in positions]
    for target, column in enumerate(columns):
        for item in np.flatnonzero(sizes[:, column] >= DOUBT * sizes.max(axis=1)).tolist():
            if item not in positions[target]:
                moved = [sorted({*own, item} if k == target else set(own) - {item}) for k, own in enumerate(positions)]
                yield Structure.numbered(sorted(moved), items).with_sound_markers(loadings, items)


def _within(mixture: Fit) -> Dataset:
    """Data whose covariances are the pooled within-class ones: each row about each class's mean, by its posterior."""
    data = mixture.data
    used = data.used
    weights = mixture.prediction.posterior[used].T * (1.0 if data.weights is None else data.weights[used])
    # These weights count as rows, so they sum to the effective sample size.
    weights *= mixture.n / mixture.record["design_effect"] / weights.sum()
    values = data.values[used][None] - mixture.item_means[:, None]
    kept = weights > 1e-6 * weights.max(axis=0)
    return Dataset(data.schema, np.empty((int(kept.sum()), 0), np.uint8), values[kept], weights=weights[kept])
