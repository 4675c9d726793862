"""A study's folder, described in docs/formats.md.

Every file is written whole under a name that its content determines, so runs need no locks: two that do the same
work write the same file, and a killed one leaves nothing that counts.
"""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from latentmix.errors import DesignError, StorageError
from latentmix.files import PARTIAL, write_once, write_whole
from latentmix.models import VERSION, instruction_set
from latentmix.study import grid

FORMAT = "latentmix-study"
FORMAT_VERSION = 1
MANIFEST = "study.json"
CHUNK = 20
"""The most replications in a file. None spans a multiple of this."""
_NAME = re.compile(r"([0-9a-f]{16})-([1-9][0-9]*)-([1-9][0-9]*)\.parquet")


def _essence(design: dict[str, Any]) -> dict[str, Any]:
    """What decides results. Levels count as they are written, since that names their files: 1 is not 1.0."""
    factors = {
        name: levels if isinstance(levels, dict) else {json.dumps(level): {} for level in levels}
        for name, levels in design["factors"].items()
    }
    return design | {"name": None, "description": None, "factors": factors}


def _differences(stored: Any, given: Any, key: str = "") -> Iterator[str]:
    if isinstance(stored, dict) and isinstance(given, dict):
        for name in dict.fromkeys([*stored, *given]):
            yield from _differences(stored.get(name), given.get(name), f"{key}.{name}" if key else name)
    elif stored != given:
        there, here = (
            "absent" if value is None else "present" if isinstance(value, dict) else json.dumps(value)[:60]
            for value in (stored, given)
        )
        yield f"{key} is {there} there and {here} here"


@dataclass(frozen=True)
class Store:
    folder: Path
    design: dict[str, Any]

    @classmethod
    def open(cls, folder: str | PathLike[str]) -> Store:
        path = Path(folder) / MANIFEST
        try:
            manifest = json.loads(path.read_bytes())
            if manifest["format"] != FORMAT:
                raise ValueError(manifest["format"])
            if manifest["format_version"] > FORMAT_VERSION:
                raise StorageError(
                    f"{folder} was written by a newer latentmix ({manifest['package_version']}); upgrade to open it."
                )
            grid.check(manifest["design"]["factors"])
            if lacking := {"name", "description", "seed", "generator", "analyses"} - manifest["design"].keys():
                raise KeyError(lacking)
            return cls(Path(folder), manifest["design"])
        except StorageError:
            raise
        except (FileNotFoundError, NotADirectoryError):
            raise StorageError(f"{folder} is not a study's folder: it has no {MANIFEST}.") from None
        except OSError as error:
            raise StorageError(f"Cannot read {path}: {error.strerror}.") from None
        except (ValueError, LookupError, TypeError, AttributeError):
            raise StorageError(f"{path} is not a latentmix study's, or it is damaged.") from None

    @classmethod
    def for_design(cls, folder: str | PathLike[str], design: dict[str, Any]) -> Store:
        """Open the design's folder, or begin it in a new or empty one. Any other folder is refused."""
        path = Path(folder)
        if path.exists() and not path.is_dir():
            raise StorageError(f"{folder} is a file, not a folder.")
        # The listing comes first: a run that begins meanwhile writes its manifest before anything else.
        occupied = path.exists() and any(not entry.name.endswith(PARTIAL) for entry in path.iterdir())
        if not (path / MANIFEST).exists():
            if occupied:
                raise StorageError(
                    f"{folder} holds other files and is not a study's folder; choose a new or empty one."
                )
            manifest = {
                "format": FORMAT,
                "format_version": FORMAT_VERSION,
                "package_version": VERSION,
                "design": design,
            }
            write_once(path / MANIFEST, json.dumps(manifest, indent=1).encode())
        store = cls.open(folder)
        if found := list(_differences(_essence(store.design), _essence(design))):
            listed = "; ".join(found[:4]) + "; …" * (len(found) > 4)
            raise DesignError(f"{folder} holds another design: {listed}. Choose another folder.")
        return store

    def record_request(self, where: dict[str, list[grid.Level]], reps: int) -> None:
        """Note what a run was asked for, so that a report can say what is missing."""
        request = {"where": where, "reps": reps, "package_version": VERSION, "instruction_set": instruction_set()}
        if not (path := self.folder / "requests" / f"{grid.digest(request)}.json").exists():
            write_whole(path, json.dumps(request).encode())

    def requests(self) -> list[dict[str, Any]]:
        try:
            found = [json.loads(path.read_bytes()) for path in sorted(self.folder.glob("requests/[0-9a-f]*.json"))]
            return [{key: own[key] for key in ("where", "reps", "package_version", "instruction_set")} for own in found]
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise StorageError(f"A file in {self.folder / 'requests'} cannot be read: {error}.") from None

    def chunks(self) -> defaultdict[str, list[range]]:
        """The finished ranges of replications, rising, by each cell's digest."""
        found: defaultdict[str, list[range]] = defaultdict(list)
        for path in self.folder.glob("results/*.parquet"):
            if match := _NAME.fullmatch(path.name):
                found[match[1]].append(range(int(match[2]), int(match[3]) + 1))
        for ranges in found.values():
            ranges.sort(key=lambda numbers: (numbers.start, numbers.stop))
        return found

    def path(self, levels: grid.Levels, numbers: range) -> Path:
        return self.folder / "results" / f"{grid.digest(levels)}-{numbers.start}-{numbers.stop - 1}.parquet"


def gaps(done: list[range], wanted: range) -> Iterator[range]:
    """The parts of `wanted` that the rising ranges in `done` leave out."""
    first = wanted.start
    for numbers in done:
        if first < min(numbers.start, wanted.stop):
            yield range(first, min(numbers.start, wanted.stop))
        first = max(first, numbers.stop)
    if first < wanted.stop:
        yield range(first, wanted.stop)
