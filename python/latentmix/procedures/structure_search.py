"""The factor structure: one that fits exactly if there is one, and otherwise that of the major factors.

Real questionnaires have many minor factors, of wording and of near-synonyms, and BIC takes more of them the larger the
sample. Parallel analysis instead misses factors that correlate highly. docs/choosing.md measures the rule used here.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from latentmix.caching import cached
from latentmix.data.dataset import Floats
from latentmix.models.efa import efa_request, factor_counts
from latentmix.models.fit import Fit
from latentmix.models.fits import Fits
from latentmix.models.limits import MAX_FACTORS
from latentmix.models.request import Mixture
from latentmix.models.selection import Choice, choose
from latentmix.models.structure import Structure
from latentmix.procedures.retention import Retention
from latentmix.procedures.workbench import Step, Workbench

ROTATION = "independent-cluster"
"""It separates factors however highly they correlate, if each item has one."""
SECOND_ROTATION = "promax"
"""It is tried too where no structure fits exactly, since it suffers less from cross-loadings."""
EFA_STARTS, CFA_STARTS = 4, 2
DOUBT = 0.4
"""An item is tried on another factor where its EFA loading there is at least this share of its largest."""
MOST_MOVES = 30
"""In one round."""
EXACT_LEVEL = 0.01
"""A model fits exactly unless its χ² is significant at this level."""
FEWEST_ITEMS = 3
"""Two items make a factor of any correlation between their residuals."""
DISTINCT = 0.85
"""The usual limit of discriminant validity: factors that correlate more highly are not both major."""
FAR_ENOUGH, SHARP = 10, 2.0
"""From this many factors on, the range stops growing once it is twice as long as an elbow that is this sharp."""


class Move(NamedTuple):
    item: int
    factor: int


class Elbow(NamedTuple):
    fit: Fit
    sharpness: float | None = None
    """What the last factor explains, over what another would; `None` for the fewest factors, which have no elbow."""


class Found(NamedTuple):
    efas: Step
    cfas: Step
    """The EFAs' structures. Its choice is the result."""
    is_exact: bool

    @property
    def structure(self) -> Structure:
        return self.cfas.choice.fit.structures[0]


def find_structure(bench: Workbench, retention: Retention, where: str) -> Found:
    """On a bench whose data are a `stand_in`. Unless it has a range of factors, the range grows as far as needed."""
    bench = replace(bench, criterion=bench.penalty)
    search = _Search(bench, retention, factor_counts(bench.factor_range, len(bench.items)))
    while bench.factors is None and search.may_gain_by_growing:
        most = search.counts[-1]
        wider = factor_counts(range(1, min(most + max(most // 4, 1), MAX_FACTORS) + 1), len(bench.items))
        if wider == search.counts:
            break
        search = replace(search, counts=wider)
    choice = search.choice
    compared = search.best_of_each_size | {_size(choice.fit): choice.fit}
    return Found(
        bench.step(f"Structures {where}, by EFA of the correlations", search.efas(search.counts)),
        Step(f"Structures {where}, as CFAs of the correlations", Fits(tuple(compared.values()), bench.data), choice),
        search.exact is not None,
    )


@dataclass(frozen=True)
class _Search:
    """Over one range of factors. The bench remembers the fits from one range to the next."""

    bench: Workbench
    retention: Retention
    counts: list[int]

    def efas(self, counts: Iterable[int]) -> Fits:
        return self.bench.fit((efa_request(count, ROTATION) for count in counts), starts=EFA_STARTS)

    def _rotated_again(self, efa: Fit) -> Fits:
        request = efa_request(efa.factors or 1, SECOND_ROTATION)
        return self.bench.fit([replace(request, starts=(efa.values,))], starts=1)

    def _cfas(self, structures: Iterable[Structure]) -> Fits:
        return self.bench.fit((Mixture("cfa", (structure,)).request(1) for structure in structures), starts=CFA_STARTS)

    def _extended_criterion(self, cfa: Fit) -> float:
        """Chen and Chen's extension: a structure that the data chose also pays for the others of its size.

        There are about kᵖ/k! ways to give p items to k factors, and the best of them fits better by chance.
        """
        ln_structures = len(self.bench.items) * math.log(_size(cfa)) - math.lgamma(_size(cfa) + 1)
        return (cfa.criterion(self.bench.penalty) or cfa.bic) + 2 * ln_structures

    def _candidates(self, efas: Sequence[Fit]) -> dict[Fit, Fit]:
        """The admissible CFAs of these EFAs' structures, each with the first EFA that gave it."""
        cfas = self._cfas(self.bench.structures(efas))
        # This raises, with the reason, if none is admissible.
        choose(cfas.fits, self.bench.penalty)
        admissible = [cfa for cfa in cfas if not cfa.has("degenerate", "underidentified")]
        return {cfa: next(efa for efa in efas if efa.structures[0].alike(cfa.structures[0])) for cfa in admissible}

    @cached
    def exact(self) -> Fit | None:
        """The structure that the criterion prefers, if it fits exactly."""
        candidates = self._candidates(self.efas(self.counts).fits)
        best = min(candidates, key=self._extended_criterion)
        # If the EFA does not fit, no move of an item can make its structure fit.
        if not _fits_exactly(candidates[best]):
            return None
        best = self._refined(best, candidates[best])
        has_items = _size(best) == 1 or _fewest_items(best) >= FEWEST_ITEMS
        # A factor of two items stands if parallel analysis, which ignores correlated residuals, counts it too.
        return best if _fits_exactly(best) and (has_items or _size(best) <= self.retention.parallel_analysis) else None

    @cached
    def candidates(self) -> dict[Fit, Fit]:
        efas = list(self.efas(self.counts))
        if self.exact is None:
            efas += [again for efa in efas if efa.factors != 1 for again in self._rotated_again(efa)]
        return self._candidates(efas)

    @cached
    def best_of_each_size(self) -> dict[int, Fit]:
        best: dict[int, Fit] = {}
        for cfa in sorted(self.candidates, key=lambda cfa: (_size(cfa), self._extended_criterion(cfa))):
            best.setdefault(_size(cfa), cfa)
        return best

    @cached
    def preferred(self) -> Fit:
        """The criterion's choice, whether or not it fits."""
        return min(self.best_of_each_size.values(), key=self._extended_criterion)

    @cached
    def elbow(self) -> Elbow:
        """Among the structures whose factors could all be major, the one after which the misfit levels off most."""
        smallest, *larger = self.best_of_each_size.values()
        eligible = [cfa for cfa in (smallest, *larger) if _size(cfa) > 1 and self._could_be_major(cfa)]
        sharpness = {cfa: self._sharpness(_size(cfa)) for cfa in eligible}
        if not sharpness:
            return Elbow(smallest)
        best = max(sharpness, key=sharpness.__getitem__)
        # One factor has no elbow to show. It stays if parallel analysis finds no more, unless more halve its misfit.
        if _size(smallest) == 1 and _misfit(smallest) < 2 * _misfit(best) and self.retention.parallel_analysis < 2:
            return Elbow(smallest)
        return Elbow(best, sharpness[best])

    def _could_be_major(self, cfa: Fit) -> bool:
        correlations = [abs(row["value"]) for row in cfa.parameter_rows if row["block"] == "factor_correlations"]
        is_supported = _size(cfa) <= _size(self.preferred)
        return is_supported and _fewest_items(cfa) >= FEWEST_ITEMS and max(correlations) <= DISTINCT

    def _sharpness(self, size: int) -> float:
        """The ratio of the Hull method (Lorenzo-Seva, Timmerman and Kiers): this factor's gain over the next one's.

        A minor factor is spread over many items and owns none, so it gains much in an EFA and little in a structure.
        The next factor is therefore credited with the mean of those two gains.
        """
        items, cfas = len(self.bench.items), self.best_of_each_size
        neighbours = factor_counts([size - 1, size, min(size + 1, MAX_FACTORS)], items)
        misfits = {efa.factors: _misfit(efa) for efa in self.efas(neighbours)}
        next_in_efa = misfits[size] - misfits.get(size + 1, 0.0)
        further = [(_misfit(cfas[size]) - _misfit(cfas[more])) / (more - size) for more in cfas if more > size]
        next_in_structure = max([0.0, *further])
        # A factor that is nothing but noise gains about 1 for each item.
        return (misfits[size - 1] - misfits[size]) / max((next_in_efa + next_in_structure) / 2, items)

    @property
    def may_gain_by_growing(self) -> bool:
        most = self.counts[-1]
        if self.exact is not None:
            return _size(self.exact) == most
        fit, sharpness = self.elbow
        if most >= max(FAR_ENOUGH, 2 * _size(fit)) and (sharpness or 0.0) >= SHARP:
            return False
        return most in (_size(self.preferred), choose(self.efas(self.counts).fits, self.bench.penalty).fit.factors)

    @property
    def choice(self) -> Choice:
        name = f"extended {self.bench.penalty.upper()}"
        if self.exact is not None:
            return Choice(self.exact, f"its {name} is the lowest, and it fits exactly")
        fit, sharpness = self.elbow
        if sharpness is None:
            why = "no larger one has only major factors"
        else:
            why = f"its last factor explains {sharpness:.1f} times what another would, which is the sharpest elbow"
        if _size(self.preferred) > _size(fit):
            why += f"; {name} would take {_size(self.preferred)} factors"
        return Choice(self._refined(fit, self.candidates[fit]), f"no structure fits exactly, and {why}")

    def _refined(self, cfa: Fit, efa: Fit) -> Fit:
        """With doubtful items moved while that improves the fit: all whose move helps at once, or else the best."""
        items, loadings, fewest = self.bench.items, efa.standardized_loadings(), min(_fewest_items(cfa), FEWEST_ITEMS)

        def after(moves: Sequence[Move]) -> Fit | None:
            structure = _moved(cfa.structures[0], moves, loadings, items)
            is_allowed = all(len(own) >= fewest for _, own in structure.factors) and structure.is_identified(items)
            if not is_allowed:
                return None
            fit = self._cfas([structure]).fits[0]
            return None if fit.has("degenerate", "underidentified") else fit

        while True:
            tried = {move: after([move]) for move in _doubtful_moves(cfa.structures[0], loadings, items)}
            better = {move: fit for move, fit in tried.items() if fit and fit.loglik > cfa.loglik + 1e-3}
            if not better:
                return cfa
            together = after(sorted(better, key=lambda move: better[move].loglik))
            cfa = max([*better.values(), *filter(None, [together])], key=lambda fit: fit.loglik)


def _size(fit: Fit) -> int:
    return len(fit.structures[0])


def _fewest_items(fit: Fit) -> int:
    return min(len(items) for _, items in fit.structures[0].factors)


def _misfit(fit: Fit) -> float:
    """What χ² has beyond its expectation under a true model."""
    return (fit.statistic("chisq") or 0.0) - (fit.statistic("df") or 0.0)


def _fits_exactly(fit: Fit) -> bool:
    """A model without degrees of freedom has no test, and fits."""
    p = fit.statistic("chisq_p")
    return p is None or p > EXACT_LEVEL


def _doubtful_moves(structure: Structure, loadings: Floats, items: list[str]) -> list[Move]:
    """The moves to a factor on which an item's EFA loading is not much smaller than its largest, likeliest first."""
    positions, sizes = structure.positions(items), np.abs(loadings)
    columns = [int(sizes[own].sum(axis=0).argmax()) for own in positions]
    doubts = {
        Move(item, factor): doubt
        for factor, column in enumerate(columns)
        for item, doubt in enumerate(sizes[:, column] / np.maximum(sizes.max(axis=1), 1e-12))
        if doubt >= DOUBT and item not in positions[factor]
    }
    return sorted(doubts, key=doubts.__getitem__, reverse=True)[:MOST_MOVES]


def _moved(structure: Structure, moves: Sequence[Move], loadings: Floats, items: list[str]) -> Structure:
    """Of several moves of one item, the last counts."""
    factor_of = {item: factor for factor, own in enumerate(structure.positions(items)) for item in own} | dict(moves)
    positions = [sorted(item for item in factor_of if factor_of[item] == factor) for factor in range(len(structure))]
    return Structure.numbered(sorted(positions), items).with_sound_markers(loadings, items)
