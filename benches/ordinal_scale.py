"""The graded model's time and memory, as the rows and the items grow."""

from __future__ import annotations

import tempfile
from pathlib import Path

from ratings import Population
from tables import duration, head, row
from timing import timed

FACTORS = (1, 5)
SHAPES = (
    *((rows, 20) for rows in (1_000, 10_000, 100_000, 1_000_000)),
    *((10_000, items) for items in (50, 100, 200)),
    (1_000_000, 200),
)


def measured(folder: Path, rows: int, items: int, factors: int) -> tuple[str, str, str]:
    """The time of a fit, that time for each answer, and the peak memory."""
    population, file = Population(items, factors), folder / "ratings.parquet"
    population.sample(rows, seed=1).write_parquet(file)
    task = {"kind": "ordinal", "function": "cfa", "options": {"structure": population.structure}}
    timing = timed("latentmix", file, task | {"sizes": [1], "seeds": 5, "patience": 2, "cpu_time": True})
    if timing.absence:
        return timing.absence, "", ""
    return duration(timing.seconds), f"{1e9 * timing.seconds / (rows * items):,.0f} ns", f"{timing.peak:,}"


def run(_: Path, folder: Path) -> None:
    head("rows", "items", *(name for count in FACTORS for name in (f"{count}f: time", "per answer", "MB")))
    for rows, items in SHAPES:
        row(f"{rows:,}", items, *(cell for count in FACTORS for cell in measured(folder, rows, items, count)))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        run(Path(), Path(temporary))
