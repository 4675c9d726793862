"""Undeclared missing-value codes: numbers such as 9, -1 or 998 that stand apart from a column's real values.

Being a usual code is not enough, for 9 is also the top of a scale, and a count. The code must lie beyond a gap that
real answers are unlikely to leave. The evidence grows with the sample, so that a small sample of an honest scale may
leave a category unused.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from latentmix.data.cells import cell_text
from latentmix.data.dataset import Floats
from latentmix.data.declared import Answer
from latentmix.data.names import counted
from latentmix.data.options import option
from latentmix.data.variables import Answers
from latentmix.errors import DataError

STOP_BELOW = 1e-3
"""The run stops if real answers would look like this with less than this chance, over all columns."""
NOTE_BELOW = 0.05

Chances = dict[float, float]
"""For each value that may be a code, the chance that real answers would leave it so far apart."""


def _with_both_signs(codes: Sequence[str | float]) -> frozenset[float]:
    return frozenset(sign * float(code) for code in codes for sign in (1, -1))


_NINES = _with_both_signs(["9" * digits for digits in range(2, 10)])
_FRACTIONAL = [9.99, 99.9, 99.99, 999.9, 999.99, 9999.9, 9999.99]
_COMPANIONS = _with_both_signs(
    [
        *("9" * nines + last for nines in range(1, 9) for last in "678"),
        *(digit * digits for digits in range(2, 10) for digit in "678"),
        *_FRACTIONAL,
        *(float(np.float32(code)) for code in _FRACTIONAL),
    ]
)
"""Codes for "don't know", "refused" and "not asked", which surveys put beside the nines, and nines with decimals."""
_CODES = _NINES | _COMPANIONS | {6.0, 7.0, 8.0, 9.0} | {-float(digit) for digit in range(1, 10)}
_LONG_CODES = np.array(sorted(_NINES | _COMPANIONS))


@dataclass(frozen=True)
class Tally:
    """A column's distinct numbers, rising, and how often each occurs."""

    values: Floats
    counts: NDArray[np.intp]
    valid: Set[Answer] = frozenset()
    """The values that the user vouches for."""

    @classmethod
    def of_values(cls, values: Floats, valid: Set[Answer]) -> Tally:
        distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
        return cls(distinct, counts, valid)

    @classmethod
    def of_answers(cls, answers: Answers, valid: Set[Answer]) -> Tally:
        numbers = answers.numbers
        counts = answers.counts[[isinstance(answer, float) for answer in answers.distinct]]
        order = numbers.argsort()
        return cls(numbers[order], counts[order], valid)

    @classmethod
    def pooled(cls, tallies: Sequence[Tally]) -> Tally:
        values, places = np.unique(np.concatenate([tally.values for tally in tallies]), return_inverse=True)
        counts = np.bincount(places, np.concatenate([tally.counts for tally in tallies]), len(values))
        return cls(values, counts.astype(np.intp), frozenset().union(*(tally.valid for tally in tallies)))

    def __getitem__(self, part: slice | NDArray[np.bool_]) -> Tally:
        return Tally(self.values[part], self.counts[part], self.valid)


def check(tallies: Mapping[str, Tally], items: Sequence[str]) -> dict[str, list[str]]:
    """Stop at suspect codes. Returns, by column, those that the data leave in doubt."""
    alone = {name: _chances(tally) for name, tally in tallies.items()}
    # Each column is another opportunity for a gap to arise by chance.
    chances = {name: {code: chance * len(tallies) for code, chance in own.items()} for name, own in alone.items()}
    items = [name for name in items if name in tallies]
    if len(items) > 1 and any(alone[name] for name in items):
        together = Tally.pooled([tallies[name] for name in items])
        chances_together = _chances(together)
        for name in items:
            chances[name] = _with_other_items(chances[name], chances_together, together)
    suspect = {name: {code for code, chance in own.items() if chance < STOP_BELOW} for name, own in chances.items()}
    if holders := [name for name, found in suspect.items() if found]:
        raise DataError(_complaint(holders, suspect, tallies))
    doubts = {name: [code for code, chance in own.items() if chance < NOTE_BELOW] for name, own in chances.items()}
    return {name: [shown(code) for code in sorted(found)] for name, found in doubts.items() if found}


def _with_other_items(own: Chances, chances_together: Chances, together: Tally) -> Chances:
    """Items tend to share a scale and its codes, so together they can show what each alone cannot."""
    is_bipolar = _is_bipolar(together.values)
    return {
        code: min(chance, chances_together.get(code, 1))
        for code, chance in own.items()
        if not (is_bipolar and -7 < code < 0 and -code in together.values)
    }


def shown(code: float) -> str:
    """A code as it was typed, though it may have been stored in 32 bits."""
    return cell_text(code if code.is_integer() else float(f"{code:.7g}"))


def is_usual_code(value: Answer) -> bool:
    return value in _CODES


def _complaint(holders: Sequence[str], suspect: Mapping[str, set[float]], tallies: Mapping[str, Tally]) -> str:
    name, values = holders[0], tallies[holders[0]].values
    own = ",".join(map(shown, sorted(suspect[name])))
    every = ",".join(map(shown, sorted(set().union(*suspect.values()))))
    rest = values[~np.isin(values, list(suspect[name]))]
    scale = f", apart from its other values ({rest[0] + 0:g} to {rest[-1] + 0:g})" if len(rest) else ""
    more = f", and such codes are in {counted(len(holders), 'column')}" if len(holders) > 1 else ""
    return (
        f"Column {name!r} holds {own}{scale}{more}; declare missing-value codes with {option('missing')}, "
        f"as in --missing={every}, or real values with {option('valid')}."
    )


def _chances(tally: Tally) -> Chances:
    chances = dict.fromkeys(_far_nines(tally), 0.0)
    for outer, inner in _splits(tally):
        chance = _chance_of_split(outer, inner)
        if chance < 1:
            for code in outer.values.tolist():
                chances[code] = min(chance, chances.get(code, 1))
    return {code: chance for code, chance in chances.items() if code not in tally.valid}


def _far_nines(tally: Tally) -> list[float]:
    """Runs of nines far outside the other values, with their companions. These are codes even in a handful of rows."""
    if not len(tally.values) or max(-tally.values[0], tally.values[-1]) < 99:
        return []
    are_codes = np.isin(tally.values, _LONG_CODES)
    found, rest = tally[are_codes], tally[~are_codes]
    if not len(rest.values):
        return [code for code in found.values.tolist() if code < 0]
    low, high = rest.values[0], rest.values[-1]
    far = []
    for code, count in zip(found.values.tolist(), found.counts.tolist(), strict=True):
        # With enough values to show their range, a gap suffices: a small one if the code piles up beyond it.
        beyond_a_gap = max(code - high, low - code) > (high - low) * (0.2 if count >= 3 else 1)
        if code > 2 * max(high, -low) or code < min(0, 2 * low) or (len(rest.values) >= 20 and beyond_a_gap):
            far.append(code)
    return far if _NINES.intersection(far) else []


def _splits(tally: Tally) -> Iterator[tuple[Tally, Tally]]:
    """Each way to cut usual codes off one end: the codes and the other values, both in order away from the cut."""
    for sign, inwards in ((1, tally[::-1]), (-1, tally)):
        for cut in range(1, len(tally.values) - 1):
            code = float(inwards.values[cut - 1])
            if code not in _CODES or code * sign < 0:
                break
            yield inwards[cut - 1 :: -1], inwards[cut:]


def _chance_of_split(outer: Tally, inner: Tally) -> float:
    """The chance that real answers would part like this; 1 where the outer values are no codes beside such a scale."""
    nearest, farthest, edge = outer.values[0], outer.values[-1], inner.values[0]
    gap = abs(nearest - edge)
    # The spacing near the edge, which is wide in a long tail.
    step = float(np.median(np.abs(np.diff(inner.values[:10]))))
    if 0 < farthest < 8:
        # 6 and 7 are codes only beside 8 or 9. Alone they end a scale, or a week.
        return 1.0
    if nearest < 0 <= edge:
        if _is_bipolar(np.concatenate([outer.values[::-1], inner.values])):
            return 1.0
        if gap == 1:
            return _chance_of_floor(outer, inner)
        if inner.values[-1] > 10:
            # However thinly amounts are spread, a small negative number is not the next of them.
            step = min(step, 1.0)
    elif -7 < nearest < 0:
        return 1.0
    if nearest > 10 and gap < 5:
        # Percentiles pile up at 99, close above the rest.
        return 1.0
    if abs(nearest) > 10 and gap > 10 * abs(inner.values[-1] - edge):
        return 0.0
    return _chance_of_gap(round(gap / step) - 1, int(inner.counts[0]), int(outer.counts.max()))


def _chance_of_gap(empty_steps: int, inside: int, outside: int) -> float:
    """The chance that no answer falls in a gap, given how many fall on the value at either side of it.

    The expected counts in the gap change by a constant ratio from one side to the other, as a tail's do.
    """
    if empty_steps < 1:
        return 1.0
    log_ratio = math.log(outside / inside) / (empty_steps + 1)
    if log_ratio == 0:
        expected = float(inside * empty_steps)
    else:
        expected = inside * math.exp(log_ratio) * math.expm1(log_ratio * empty_steps) / math.expm1(log_ratio)
    beside = inside + outside
    return float((beside / (beside + expected)) ** beside)


def _chance_of_floor(outer: Tally, inner: Tally) -> float:
    """For -1 next to a scale from 0, where there is no gap: the chance that real answers would stop short there."""
    lowest = outer.values[-1]
    if inner.values[-1] < -3 * lowest:
        return 1.0
    rising = np.concatenate([outer.counts[::-1], inner.counts[:2]])
    # A tail would go on falling at about the rate of its last two steps; the half allows for one that falls faster.
    rate = min(1, max(rising[0] / rising[1], rising[1] / rising[2]))
    expected_below = rising[0] * rate / 2
    # However few such answers there are, a scale that reaches so little below zero is worth a note.
    return min(math.exp(-expected_below), NOTE_BELOW / 2)


def _is_bipolar(values: Floats) -> bool:
    """Whether the values mirror each other, as on a scale from -3 to 3 with or without a midpoint."""
    within = values[values >= -values[-1]]
    return len(within) > 1 and bool(np.array_equal(within, -within[::-1]))
