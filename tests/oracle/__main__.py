"""The wide sweep. Usage, from tests/: python -m oracle [--models KIND] [--fits N] [--first CASE]"""

import argparse
import itertools
import sys
import time
from collections import Counter

from oracle import cases, constrained, discrete, nominal
from oracle.truths import check

GENERATORS = {"plain": cases.case, "constrained": constrained.case, "discrete": discrete.case, "nominal": nominal.case}
PROGRESS = 100
"""The cases between two lines of progress."""


def summary(tally, began):
    return (
        f"{tally['fits']} fits in {tally['cases']} cases, of which the reader refused {tally['refused']}; "
        f"{tally['faulty']} cases have faults ({time.perf_counter() - began:.0f} s)"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", choices=GENERATORS, help="only this kind; by default they take turns")
    parser.add_argument("--fits", type=int, default=20_000, help="stop after this many fitted models")
    parser.add_argument("--first", type=int, default=1000, help="the first case's number, which is its seed")
    options = parser.parse_args()
    generators = [GENERATORS[options.models]] if options.models else GENERATORS.values()
    tally, began = Counter(), time.perf_counter()
    for own in (generate(number) for number in itertools.count(options.first) for generate in generators):
        try:
            count, faults = check(own)
        except Exception as error:
            count, faults = 1, [repr(error)]
        tally.update(fits=count, cases=1, refused=int(count == 0), faulty=int(bool(faults)))
        if faults:
            print(own, *faults[:3], sep="\n    ", flush=True)
        if tally["fits"] >= options.fits:
            break
        if tally["cases"] % PROGRESS == 0:
            print(f"Up to number {own.number}: {summary(tally, began)}", file=sys.stderr, flush=True)
    print(summary(tally, began))
    return 1 if tally["faulty"] else 0


sys.exit(main())
