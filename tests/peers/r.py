"""Finding an R that has certain packages, on the path or among $RSCRIPTS."""

import os
import shutil
import subprocess

import pytest


def rscript_with(*packages):
    """The first such Rscript. Without one, the test is skipped."""
    probe = "; ".join(f"library({package})" for package in packages)
    for candidate in filter(shutil.which, os.environ.get("RSCRIPTS", "Rscript").split(os.pathsep)):
        if not subprocess.run([candidate, "-e", probe], capture_output=True).returncode:
            return candidate
    pytest.skip(f"R with {' and '.join(packages)} is not installed")
