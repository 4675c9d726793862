"""Time and peak memory of studies at scale: `python benches/study_scale.py FOLDER`.

FOLDER is filled with synthetic results of the size of gom-vs-lca, unless it holds them already.
"""

import subprocess
import sys
import tempfile

import numpy as np

import latentmix as lm
from latentmix.files import write_whole
from latentmix.study.cell import Cell
from latentmix.study.plan import Plan
from latentmix.study.results import parquet
from latentmix.study.store import Store

CHEAP = {
    "generator": {"model": "lca", "n": 100, "items": 5, "classes": 2, "gap": 0.6},
    "analyses": {"lca": {"model": "lca", "starts": 1}},
}

MEASURED = """
import resource, time
began = time.perf_counter()
import latentmix as lm
{code}
used = resource.getrusage(resource.RUSAGE_SELF)
seconds, cpu = time.perf_counter() - began, used.ru_utime + used.ru_stime
print(f"{label}: {{seconds:.1f}} s, {{cpu:.1f}} s of CPU, {{used.ru_maxrss / 1024:.0f}} MB")
"""


def measure(label: str, code: str) -> None:
    """In a process of its own, for its own peak. Linux gives that in kilobytes."""
    subprocess.run([sys.executable, "-c", MEASURED.format(label=label, code=code)], check=True)


def synthesize(folder: str) -> None:
    """Each cell gets the rows of a real replication of its generator, with random values."""
    design, random = lm.Design.of("gom-vs-lca"), np.random.default_rng(0)
    plan, store = Plan.of(design, None), Store.for_design(folder, design.described())
    store.record_request({}, design.reps)
    small = {"items": 5, "n": 200, "ratio": "0.5/0.5", "gap": 0.3}
    real = {name: Cell.of(design, {"generator": name} | small).run(1) for name in design.factors["generator"]}
    for levels, numbers in plan.chunks(store.chunks()):
        rows = [
            (number, analysis, criterion, metric, value if value % 1 == 0 else value * random.uniform(0.9, 1.1), error)
            for number in numbers
            for _, analysis, criterion, metric, value, error in real[levels["generator"]]
        ]
        write_whole(store.path(levels, numbers), parquet(design.factors, levels, rows))


def main(folder: str) -> None:
    # A child starts from its parent's peak, so the small runs come before anything large.
    for reps in (1_000, 20_000):
        with tempfile.TemporaryDirectory() as out:
            measure(f"{reps:,} replications", f"lm.simulate({CHEAP!r}, reps={reps}, out={out!r}, threads=1)")
    synthesize(folder)
    measure("Summary of 504,000", f"study = lm.Study({folder!r}); study.write_summary(); study.progress")


if __name__ == "__main__":
    main(sys.argv[1])
