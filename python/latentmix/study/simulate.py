"""The two ways to use a design: running it, and looking at one replication's data."""

from __future__ import annotations

import tempfile
import weakref
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from os import PathLike
from typing import TYPE_CHECKING, Any

from latentmix.errors import DesignError
from latentmix.study import grid
from latentmix.study.cell import Cell
from latentmix.study.design import MAX_REPS, Design, DesignLike
from latentmix.study.plan import Plan, Shard
from latentmix.study.store import is_study
from latentmix.study.study import Study

if TYPE_CHECKING:
    import polars as pl


def simulate(
    design: DesignLike | Design,
    *,
    out: str | PathLike[str] | None = None,
    reps: int | None = None,
    where: grid.Where = None,
    analyses: str | Iterable[str] | None = None,
    seed: int | None = None,
    threads: int | None = None,
    shard: Shard = None,
    scheduler: Any = None,
    progress: Callable[[int, int], None] | None = None,
    assume_same_functions: bool = False,
) -> Study:
    """Run a preset, a TOML file, a mapping or a `Design`, or whatever of it the folder `out` still lacks.

    Without `out`, results last as long as the returned study. `shard` is `"3/20"`; `scheduler` is a Dask client or
    its address; `progress` is called with the replications done and to do. `assume_same_functions` resumes a folder
    although the design has functions that cannot be compared with its own; one that is known to differ never resumes.

    >>> study = simulate("gom-vs-lca", reps=2, where={"items": 5, "n": 200, "ratio": "0.5/0.5", "gap": 0.3})
    >>> study.select("accuracy")["n_reps"].to_list()
    [2, 2, 2, 2]
    """
    checked = Design.of(design, reps=reps, seed=seed, analyses=analyses, is_begun=is_study(out))
    plan = Plan.of(checked, where, shard)
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="latentmix-")) if out is None else out
        plan.run(folder, threads, scheduler, progress, assume_same_functions=assume_same_functions)
        study = Study(folder)
        weakref.finalize(study, stack.pop_all().close)
    if plan.shard[1] == 1:
        study.write_summary()
    return study


def generate(
    design: DesignLike | Design, where: grid.Where = None, *, rep: int = 1, seed: int | None = None
) -> pl.DataFrame:
    """The data that replication `rep` of one cell analyses, with each row's `true_class`.

    >>> generate("fmm-procedures", "situation=C1").columns
    ['y1', 'y2', 'y3', 'y4', 'y5', 'true_class']
    """
    checked = Design.of(design, seed=seed)
    levels = grid.cells(checked.factors, where)
    if len(levels) > 1:
        open_factors = [name for name in checked.factors if len({own[name] for own in levels}) > 1]
        raise DesignError(f"The selection leaves {len(levels)} cells; choose one level of {', '.join(open_factors)}.")
    if not 1 <= rep <= MAX_REPS:
        raise DesignError(f"A replication's number runs from 1 to {MAX_REPS:,}, not {rep}.")
    return Cell.of(checked, levels[0]).draw(rep).to_frame()
