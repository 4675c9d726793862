"""The largest input that is accepted. Each limit is well above real use."""

from latentmix.errors import DataError

FILE_BYTES = 2**30
ROWS = 10_000_000
COLUMNS = 50_000
ITEMS = 20_000
CELLS = 500_000_000
CATEGORIES = 100
GROUPS = 200
COVARIATE_TERMS = 500


def check(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise DataError(f"Too many {what}: the limit is {limit:,}, and there are at least {count:,}.")


def check_shape(rows: int, columns: int) -> None:
    check(rows, ROWS, "rows")
    check(columns, COLUMNS, "columns")
    check(rows * columns, CELLS, "cells")
