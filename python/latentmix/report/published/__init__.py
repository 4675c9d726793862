"""The papers' own numbers, and whether a study still generates the data that they came from."""

from __future__ import annotations

import csv
from functools import cache
from importlib.resources import files
from typing import Any

from latentmix.report.document import PAPER
from latentmix.study.design import Design
from latentmix.study.study import Study


def _lines(name: str) -> list[str]:
    return (files(__package__) / f"{name}.csv").read_text("utf-8").splitlines()


def credit(name: str) -> str:
    """The source of one of the files here, which its first line gives."""
    return f"Under “{PAPER}”: {_lines(name)[0].removeprefix('# ')}"


@cache
def numbers(name: str) -> list[dict[str, str]]:
    return list(csv.DictReader(line for line in _lines(name) if not line.startswith("#")))


def unchanged_levels(study: Study) -> dict[str, list[Any]]:
    """Each factor's levels that generate what they do in the preset of the study's name."""
    preset = Design.of(study.design["name"]).described()
    same = study.design["generator"] == preset["generator"]
    return {
        name: [
            level
            for level in levels
            if same
            and level in (known := preset["factors"][name])
            and (isinstance(known, list) or known[level] == levels[level])
        ]
        for name, levels in study.design["factors"].items()
    }
