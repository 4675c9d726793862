"""A study's design, from a preset, a TOML file or Python."""

from __future__ import annotations

import json
import tomllib
from collections.abc import Callable, Iterable, Mapping
from importlib.resources import files
from os import PathLike
from pathlib import Path
from typing import Any

from pydantic import Field, PrivateAttr, StrictBool, StrictFloat, StrictInt, StrictStr

from latentmix.data.options import entries
from latentmix.errors import DesignError
from latentmix.study import grid
from latentmix.study.fingerprint import fingerprint
from latentmix.study.settings import Settings, checked, suggestion
from latentmix.study.unused_keys import refuse_unused_keys

PRESETS = ("fmm-procedures", "gom-vs-lca")
MAX_REPS = 10_000_000
MAX_FILE_BYTES = 2**24

Section = dict[str, Any] | Callable[..., Any]
DesignLike = str | PathLike[str] | Mapping[str, Any]


class Design(Settings):
    """The same keys as a TOML file has; docs/studies.md describes them.

    In Python, `generator` may be a function of (settings, NumPy generator), an analysis a function of a
    `Replication`, and each of `metrics` a function of (fit, replication).
    """

    name: str = "study"
    description: str = ""
    reps: int = Field(100, ge=1, le=MAX_REPS)
    seed: int = Field(0, ge=0, lt=2**63)
    factors: dict[str, list[StrictBool | StrictInt | StrictFloat | StrictStr] | dict[str, dict[str, Any]]] = Field(
        default_factory=dict
    )
    generator: Section
    analyses: dict[str, Section] = Field(min_length=1)
    run: list[str] | None = None
    """The analyses that run unless others are named; by default, all."""
    metrics: list[Callable[..., Any]] = Field(default_factory=list)
    _is_checked: bool = PrivateAttr(False)
    """Whether `of` made it. It may then lack the analyses that refer to some factor."""

    @classmethod
    def of(
        cls,
        given: DesignLike | Design,
        *,
        reps: int | None = None,
        seed: int | None = None,
        analyses: str | Iterable[str] | None = None,
        is_begun: bool = False,
    ) -> Design:
        """The design with these changes, and with only the analyses that are to run.

        A study that `is_begun` can no longer change its design, so it may keep keys that have no effect.
        """
        fields = dict(given) if isinstance(given, Design | Mapping) else _read(given)
        design = checked(
            cls, fields | {key: value for key, value in (("reps", reps), ("seed", seed)) if value is not None}, ""
        )
        grid.check(design.factors)
        is_checked = isinstance(given, Design) and given._is_checked
        if not (is_checked or is_begun):
            try:
                refuse_unused_keys(design)
            except RecursionError:
                raise DesignError("The design contains itself, or is nested too deeply.") from None
        names = entries(analyses) or design.run or list(design.analyses)
        for name in [*names, *(design.run or ())]:
            if name not in design.analyses:
                raise DesignError(f"The design has no analysis {name!r}. {suggestion(name, design.analyses)}")
        kept = {name: own for name, own in design.analyses.items() if name in names}
        design = design.model_copy(update={"analyses": kept, "run": None})
        design._is_checked = True
        return design

    def described(self) -> dict[str, Any]:
        """Plain content that a study's folder keeps. A function stands as its name and a digest."""
        plain = {}
        for key, value in self:
            try:
                plain[key] = json.loads(json.dumps(value, default=_describe, allow_nan=False))
            except (ValueError, TypeError, RecursionError) as error:
                raise DesignError(f"{key}: {error}.") from None
        return {key: value for key, value in plain.items() if key not in ("reps", "run")}


def _describe(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, range):
        return list(value)
    if not callable(value):
        raise ValueError(f"a design cannot hold {value!r}")
    return fingerprint(value)


def preset_text(name: str) -> str:
    """A preset as a TOML file."""
    if name not in PRESETS:
        raise DesignError(f"There is no preset or file {name!r}. {suggestion(name, PRESETS)}")
    return (files(__package__) / "presets" / f"{name}.toml").read_text("utf-8")


def _read(source: str | PathLike[str]) -> dict[str, Any]:
    path = Path(source)
    try:
        if source in PRESETS or not path.exists():
            return tomllib.loads(preset_text(str(source)))
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise DesignError(f"{path} is too large for a design: the limit is {MAX_FILE_BYTES:,} bytes.")
        text = content.decode(json.detect_encoding(content))
        return {"name": path.stem} | tomllib.loads(text)
    except OSError as error:
        raise DesignError(f"Cannot read {path}: {error.strerror}.") from None
    except DesignError:
        raise
    except (ValueError, RecursionError) as error:
        raise DesignError(f"{path} is not TOML in UTF-8 or UTF-16: {error}.") from None
