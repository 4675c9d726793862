"""ANOVA of a metric over a design's factors, from each cell's count, mean and variance."""

from __future__ import annotations

from functools import reduce
from itertools import combinations

import numpy as np
import polars as pl

from latentmix.data.dataset import Floats
from latentmix.errors import DesignError

MAX_GROUPS = 6000


def _contrasts(column: pl.Series) -> Floats:
    codes = column.rank("dense").to_numpy().astype(int) - 1
    return np.eye(codes.max() + 1)[codes, 1:]


def _interaction(a: Floats, b: Floats) -> Floats:
    return (a[:, :, None] * b[:, None, :]).reshape(len(a), -1)


def anova(groups: pl.DataFrame, factors: list[str], order: int | None = None, family: int = 1) -> pl.DataFrame:
    """The table that R's `aov` gives for the replications themselves: sequential sums of squares, main effects first.

    `groups` has the factors, `value`, `mcse` and `n_reps`. Interactions above `order` join the residual.
    `p_adjusted` is Bonferroni's, for every effect of `family` such tables.
    """
    from scipy.special import fdtrc

    if family < 1 or (order is not None and order < 1):
        raise DesignError("An ANOVA's order and family must be at least 1.")
    factors = [name for name in factors if groups[name].n_unique() > 1]
    if not factors or len(groups) > MAX_GROUPS:
        raise DesignError(
            f"An ANOVA needs a factor that varies, and at most {MAX_GROUPS:,} cells; narrow the selection."
        )
    counts = groups["n_reps"].to_numpy().astype(float)
    within = float((groups["mcse"].fill_null(0).to_numpy() ** 2 * counts * (counts - 1)).sum())
    root, contrasts = np.sqrt(counts), {name: _contrasts(groups[name]) for name in factors}
    basis, rank = np.zeros((len(groups), len(groups))), 1
    basis[0] = root / np.linalg.norm(root)
    rest = root * groups["value"].to_numpy()
    rest = rest - basis[0] * (basis[0] @ rest)
    total, rows = float(rest @ rest) + within, []
    for term in (term for size in range(1, len(factors) + 1)[:order] for term in combinations(factors, size)):
        if rank == len(groups):
            break
        columns = root[:, None] * reduce(_interaction, (contrasts[name] for name in term))
        directions, lengths, _ = np.linalg.svd(columns - basis[:rank].T @ (basis[:rank] @ columns), full_matrices=False)
        if len(new := directions.T[lengths > 1e-8 * root.max()]):
            effect = new @ rest
            basis[rank : rank + len(new)], rank, rest = new, rank + len(new), rest - effect @ new
            rows.append({"effect": " × ".join(term), "df": len(new), "sum_of_squares": float(effect @ effect)})

    residual, residual_df = float(rest @ rest) + within, int(counts.sum()) - rank
    table = pl.DataFrame(rows)
    squares, df = table["sum_of_squares"].to_numpy(), table["df"].to_numpy()
    testable = residual_df > 0 and residual > 1e-20
    f = squares / df / (residual / residual_df) if testable else np.full(len(df), np.nan)
    p, share = fdtrc(df, residual_df, f), 1 / total if total > 1e-20 else np.nan
    table = table.with_columns(F=f, p=p, p_adjusted=np.minimum(p * len(df) * family, 1), eta_squared=squares * share)
    last = pl.DataFrame(
        {"effect": ["residual"], "df": [residual_df], "sum_of_squares": [residual], "eta_squared": [residual * share]}
    )
    return pl.concat([table, last], how="diagonal").fill_nan(None)
