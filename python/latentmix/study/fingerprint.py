"""A user's function as a short text for a study's folder: its name, and a hash of all that it reaches."""

from __future__ import annotations

import re
import sys

_PYTHON = f"py{sys.version_info.major}.{sys.version_info.minor}"
_UNHASHED = "unhashed"
_FORM = re.compile(rf"function (?P<name>.+) (?P<hash>{_UNHASHED}|(?:(?P<python>py[0-9.]+):)?[0-9a-f]{{16}})")
"""A hash without a Python version is from a folder of format 1."""


def fingerprint(function: object) -> str:
    from latentmix.study.reach import hash_of

    name = getattr(function, "__name__", type(function).__name__)
    try:
        return f"function {name} {_PYTHON}:{hash_of(function)[:16]}"
    except Exception:
        # Pickling runs the user's code, so it may raise anything.
        return f"function {name} {_UNHASHED}"


def is_fingerprint(value: object) -> bool:
    return isinstance(value, str) and _FORM.fullmatch(value) is not None


def cannot_compare(stored: str, given: str) -> str | None:
    """Why these fingerprints do not tell whether the function is the same, or `None` if they do."""
    there, here = _FORM.fullmatch(stored), _FORM.fullmatch(given)
    if not there or not here or there["name"] != here["name"]:
        return None
    if _UNHASHED in (there["hash"], here["hash"]):
        return "it reaches something that cannot be hashed, such as a lock, a connection or eval"
    if there["python"] is None:
        return "latentmix 0.2.0 or earlier began the folder, and recorded too little about the function"
    if there["python"] != here["python"]:
        return f"the folder was begun with Python {there['python'].removeprefix('py')}, whose bytecode differs"
    return None
