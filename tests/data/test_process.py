"""What the reader imports, and that it works in a forked child."""

import os
import subprocess
import sys

import pytest


def run(script, *arguments):
    result = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stderr
    return result.stdout.split()


def test_an_array_loads_without_heavy_libraries():
    script = """
import sys, numpy, latentmix.data, latentmix.datasets
latentmix.data.load(numpy.eye(3), kind="categorical")
print(*{"polars", "pandas", "pyreadstat", "python_calamine", "charset_normalizer"} & set(sys.modules))
"""
    assert run(script) == []


def test_a_text_file_reads_the_same_whatever_was_imported(write):
    script = """
import sys
__import__(sys.argv[2])
import latentmix.data
print(*latentmix.data.load(sys.argv[1], kind="continuous").values[-1], "polars" in sys.modules)
"""
    path = str(write("a,b\n" + "1.5,2\n2.5,1\n" * 10_000 + "-nan,2\n"))
    assert run(script, path, "numpy") == ["nan", "2.0", "False"]
    assert run(script, path, "polars") == ["nan", "2.0", "True"]


def test_pandas_frames_need_no_pyarrow():
    script = """
import sys
sys.modules["pyarrow"] = None
import pandas, latentmix.data
frame = pandas.DataFrame({"id": ["01", "02", "03"], "q": ["b", None, "a"]})
print(*latentmix.data.load(frame, kind="categorical", id="id").codes[:, 0])
"""
    assert run(script) == ["1", "255", "0"]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_reads_or_refuses_but_never_hangs(tmp_path):
    script = """
import os, signal, sys, polars
from latentmix import data, datasets, errors
frame = polars.concat([datasets.holzinger()] * 10)
frame.write_parquet(sys.argv[1])
if os.fork():
    sys.exit(os.wait()[1] != 0)
signal.alarm(60)
for source in (datasets.path("holzinger"), datasets.holzinger(), frame, frame.lazy(), sys.argv[1]):
    try:
        print(len(data.to_frame(data.load(source, kind="continuous", id="id", group="school"))), flush=True)
    except errors.DataError as error:
        print("spawn" in str(error), flush=True)
os._exit(0)
"""
    assert run(script, str(tmp_path / "data.parquet")) == ["301", "301", "3010", "True", "True"]
