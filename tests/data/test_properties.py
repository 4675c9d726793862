"""Whatever the input, the reader gives a data set or a DataError, and the same one by either path."""

from contextlib import suppress
from unittest.mock import patch

import numpy as np
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from latentmix.data import describe, load, load_like, to_frame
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
def test_both_text_readers_agree(write, assert_same, rows, separator, kind):
    path = write("\n".join(map(separator.join, [["a", "b"], *[["1", "2"], ["2", "1"]] * 50, *rows])))
    fast = outcome(path, kind=kind)
    with patch("latentmix.data.readers.delimited.read_regular", return_value=None):
        general = outcome(path, kind=kind)
    assert (fast is None) == (general is None)
    if fast is not None:
        assert_same(fast, general)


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
