"""Ways to write a small file, to expect a one-line error and to compare data sets."""

import numpy as np
import pytest

from latentmix.data import load
from latentmix.errors import DataError


@pytest.fixture
def write(tmp_path):
    def write(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def refusal():
    def refusal(source, kind="categorical", **options):
        with pytest.raises(DataError) as caught:
            load(source, kind=kind, **options)
        assert "\n" not in str(caught.value)
        return str(caught.value)

    return refusal


@pytest.fixture(scope="session")
def assert_same():
    def assert_same(a, b):
        assert a.schema.items == b.schema.items
        np.testing.assert_array_equal(a.codes, b.codes)
        np.testing.assert_array_equal(a.values, b.values)

    return assert_same
