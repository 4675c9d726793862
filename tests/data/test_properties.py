"""Whatever the input, the reader gives a data set or a DataError, and the same one from a file as from its cells."""

import csv
import io
from contextlib import suppress

import numpy as np
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from latentmix.data import describe, load, load_like, to_frame
from latentmix.data.cells import parse_cells, parse_number, tidy
from latentmix.errors import DataError

quick = settings(
    derandomize=True, database=None, deadline=None, max_examples=150, suppress_health_check=list(HealthCheck)
)
kinds = st.sampled_from(["categorical", "continuous"])
ODD = [
    "",
    " ",
    "NA",
    "nan",
    "1.0",
    "1,5",
    "1.234",
    "-0",
    "+1",
    "1e1",
    " 2",
    "2 ",
    "-99",
    "inf",
    "é",
    '"',
    '"1"',
    '""',
    "\n",
]
cells = st.sampled_from(["1", "2", "3"] * 20 + ODD)
values = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3) | st.dates() | cells


def outcome(source, **options):
    try:
        data = load(source, **options)
    except DataError as error:
        assert "\n" not in str(error)
        return None
    describe(data)
    to_frame(data)
    return data


@quick
@given(content=st.binary(max_size=60) | st.text('ab12,;.\t "\n\r', max_size=60), kind=kinds)
def test_any_bytes(write, content, kind):
    outcome(write(content, "data.txt"), kind=kind)


@quick
@given(
    rows=st.lists(st.lists(cells, min_size=2, max_size=2), max_size=5), separator=st.sampled_from(",;\t"), kind=kinds
)
def test_a_file_reads_as_its_cells_do(write, assert_same, rows, separator, kind):
    rows = [*[["1", "2"], ["2", "1"]] * 50, *rows, ["1", "2"]]
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([["a", "b"], *rows])
    from_file = outcome(write(text.getvalue()), kind=kind, decimal=".")
    from_cells = outcome(dict(zip("ab", zip(*rows, strict=True), strict=True)), kind=kind, decimal=".")
    assert (from_file is None) == (from_cells is None)
    if from_file is not None:
        assert_same(from_file, from_cells)


@quick
@given(cell=st.text("019.,-+e_ naif١", max_size=6), decimal=st.sampled_from(".,"))
def test_many_cells_are_parsed_as_one_is(cell, decimal):
    expected = parse_number(tidy(cell), decimal)
    np.testing.assert_equal(parse_cells([cell], decimal)[0], [np.nan if expected is None else expected])


@quick
@given(
    column=st.lists(values, min_size=4, max_size=4),
    kind=kinds,
    role=st.sampled_from(["items", "id", "weights", "covariates", "distal", "group"]),
)
def test_any_values_in_any_role(column, kind, role):
    source = {"q": [1, 2, 2, 1], "x": column}
    if data := outcome(source, kind=kind, **{role: "x"}):
        with suppress(DataError):
            np.testing.assert_array_equal(load_like(source, data.schema).codes, data.codes)
