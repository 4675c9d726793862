"""Runs the benchmarks, and prints the tables of docs/benchmarks.md as Markdown."""

from __future__ import annotations

import argparse
import compileall
import os
import tempfile
from importlib import import_module
from pathlib import Path

from timing import ONE_THREAD, ROOT

PARTS = (
    *("headline", "ordinal", "ordinal_scale", "ordinal_coverage", "wide", "search", "optima"),
    *("interfaces", "files", "whole_studies", "builds", "kernels"),
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; by default, all")
    parser.add_argument("--data", type=Path, default=ROOT.parent / "shared" / "bench", help="the headline's files")
    options = parser.parse_args()
    parts = options.parts or PARTS
    if unknown := set(parts) - set(PARTS):
        parser.error(f"there is no part {min(unknown)!r}")
    if {"headline", "ordinal", "optima", "builds"} & set(parts) and not options.data.is_dir():
        parser.error(f"{options.data} is not a folder; name the benchmark data with --data")
    os.environ.update(ONE_THREAD)
    import latentmix.models

    # An installed package has its bytecode.
    compileall.compile_dir(Path(latentmix.__file__).parent, quiet=1)
    print(f"latentmix {latentmix.__version__} on {latentmix.models.instruction_set()}, {os.cpu_count()} cores.")
    with tempfile.TemporaryDirectory() as folder:
        for name in parts:
            part = import_module(name)
            print(f"\n## {part.__doc__}\n", flush=True)
            part.run(options.data, Path(folder))


if __name__ == "__main__":
    main()
