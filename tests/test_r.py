"""The page for R users runs in real R, and R's data frames are read as they are meant."""

import os
import re
import subprocess
import sys
from pathlib import Path

from peers.r import rscript_with

PAGE = Path(__file__).parents[1] / "docs" / "r.md"


def test_the_page_runs_in_r_and_its_columns_are_read_as_it_says(tmp_path):
    rscript = rscript_with("reticulate", "haven")
    examples = re.findall(r"^```r\n(.*?)^```", PAGE.read_text("utf-8"), re.MULTILINE | re.DOTALL)
    checks = Path(__file__).with_suffix(".R").read_text("utf-8")
    (tmp_path / "page.R").write_text("\n".join([*examples, checks]), "utf-8")
    environment = os.environ | {"RETICULATE_PYTHON": sys.executable}
    done = subprocess.run([rscript, "page.R"], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "profiles.pdf").read_bytes().startswith(b"%PDF")
    # R's own device holds the two figures that were plotted.
    assert (tmp_path / "Rplots.pdf").read_bytes().count(b"/Type /Page ") == 2
