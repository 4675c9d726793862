"""The command behaves on Windows as it does elsewhere. Windows' ways are simulated."""

import os
import subprocess
import sys

from latentmix import datasets

AS_ON_WINDOWS = """
import os, types, typer.core
from latentmix.cli import main
# Typer asks this one name whether to expand patterns in the arguments.
typer.core.os = types.SimpleNamespace(**{**vars(os), "name": "nt"})
main()
"""


def run(*arguments, **settings):
    done = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, timeout=120, **settings)
    return done.stdout.decode("utf-8"), done.stderr.decode("utf-8")


def test_a_star_is_not_expanded_to_file_names(tmp_path):
    (tmp_path / "data.csv").write_text(datasets.path("values").read_text() + "*,1,2,*\n")
    _, messages = run("-c", AS_ON_WINDOWS, "fit", "lca", "data.csv", "--classes", 1, "--missing", "*", cwd=tmp_path)
    assert "Read as missing: '*' in 2 cells." in messages


def test_piped_output_keeps_its_symbols_whatever_the_code_page():
    code_page = os.environ | {"PYTHONIOENCODING": "cp1252"}
    command = ["-m", "latentmix", "fit", "gom", datasets.path("values"), "--classes", 2]
    assert "α₀" in run(*command, env=code_page)[0]
    assert "no column 'χ²'" in run(*command, "--items", "χ²", env=code_page)[1]
