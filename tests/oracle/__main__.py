"""The wide sweep. Usage, from tests/: python -m oracle [--fits N] [--first CASE]"""

import argparse
import sys

from oracle.cases import case
from oracle.truths import check


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fits", type=int, default=20_000, help="stop after this many fitted models")
    parser.add_argument("--first", type=int, default=1000, help="the first case's number, which is its seed")
    options = parser.parse_args()
    fitted = cases = refused = faulty = 0
    while fitted < options.fits:
        own = case(options.first + cases)
        try:
            count, faults = check(own)
        except Exception as error:
            count, faults = 1, [repr(error)]
        fitted, cases, refused, faulty = fitted + count, cases + 1, refused + (count == 0), faulty + bool(faults)
        if faults:
            print(own, *faults[:3], sep="\n    ", flush=True)
    print(f"{fitted} fits in {cases} cases, of which the reader refused {refused}; {faulty} cases have faults")
    return 1 if faulty else 0


sys.exit(main())
