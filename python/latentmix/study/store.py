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

import polars as pl

from latentmix import checksum
from latentmix.errors import StorageError
from latentmix.files import PARTIAL, write_once, write_whole
from latentmix.models import VERSION, instruction_set
from latentmix.study import grid, results_file
from latentmix.study.sameness import require_same

FORMAT = "latentmix-study"
FORMAT_VERSION = 2
MANIFEST = "study.json"
CHUNK = 20
"""The most replications in a file. None spans a multiple of this."""
_NAME = re.compile(r"([0-9a-f]{16})-([1-9][0-9]*)-([1-9][0-9]*)\.parquet")
_REQUEST = re.compile(r"[0-9a-f]{16}\.json")


def _manifest(design: dict[str, Any]) -> bytes:
    head = {"format": FORMAT, "format_version": FORMAT_VERSION, "package_version": VERSION}
    return checksum.encode(head | {"design": design})


def _check_shape(design: dict[str, Any]) -> None:
    """Format 1 has no checksum, so its design could be anything."""
    kinds: dict[str, Any] = {"name": str, "description": str, "seed": int, "factors": dict, "generator": dict | str}
    kinds |= {"analyses": dict, "metrics": list}
    if not all(isinstance(design[key], kind) for key, kind in kinds.items()):
        raise TypeError("a part of the design has the wrong type")
    grid.check(design["factors"])


def is_study(folder: str | PathLike[str] | None) -> bool:
    return folder is not None and (Path(folder) / MANIFEST).exists()


@dataclass(frozen=True)
class Store:
    folder: Path
    design: dict[str, Any]
    format_version: int

    @classmethod
    def open(cls, folder: str | PathLike[str]) -> Store:
        path = Path(folder) / MANIFEST
        try:
            content = path.read_bytes()
            manifest = json.loads(content)
            if manifest["format"] != FORMAT:
                raise ValueError(manifest["format"])
            version = manifest["format_version"]
            if version > FORMAT_VERSION:
                raise StorageError(
                    f"{path} says that a newer latentmix ({manifest['package_version']}) wrote it; upgrade to open it. "
                    "If none did, it is damaged: restore it from a copy."
                )
            if version != 1 or checksum.KEY in manifest:
                checksum.verify(content)
            _check_shape(manifest["design"])
            return cls(Path(folder), manifest["design"], version)
        except StorageError:
            raise
        except (FileNotFoundError, NotADirectoryError):
            raise StorageError(f"{folder} is not a study's folder: it has no {MANIFEST}.") from None
        except OSError as error:
            raise StorageError(f"Cannot read {path}: {error.strerror}.") from None
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise StorageError(
                f"{path} is not a latentmix study's, or it was edited or damaged; restore it from a copy, "
                "or see the remedies in docs/formats.md."
            ) from None

    @classmethod
    def for_design(
        cls, folder: str | PathLike[str], design: dict[str, Any], *, assume_same_functions: bool = False
    ) -> Store:
        """Open the design's folder to write to, or begin it in a new or empty one. Any other folder is refused."""
        path = Path(folder)
        if path.exists() and not path.is_dir():
            raise StorageError(f"{folder} is a file, not a folder.")
        # The listing comes first: a run that begins meanwhile writes its manifest before anything else.
        occupied = path.exists() and any(not entry.name.endswith(PARTIAL) for entry in path.iterdir())
        is_new = not is_study(path)
        if is_new:
            if occupied:
                raise StorageError(
                    f"{folder} holds other files and is not a study's folder; choose a new or empty one."
                )
            write_once(path / MANIFEST, _manifest(design))
        store = cls.open(folder)
        require_same(folder, store.design, design, assume_same_functions=assume_same_functions or is_new)
        store.requests()
        return store if store.format_version == FORMAT_VERSION else store._upgraded(design)

    def _upgraded(self, design: dict[str, Any]) -> Store:
        """Give a folder of format 1 its checksums. Every step may be repeated, by this run or by another at once."""
        for path in self.folder.glob("results/*.parquet"):
            if match := _NAME.fullmatch(path.name):
                results_file.add_checksum(path, _numbers(match))
        # The stored order of factors and levels is that of the summary. The functions get today's digests.
        factors = {
            name: {level: design["factors"][name][level] for level in levels} if isinstance(levels, dict) else levels
            for name, levels in self.design["factors"].items()
        }
        kept = {"name": self.design["name"], "description": self.design["description"], "factors": factors}
        write_whole(self.folder / MANIFEST, _manifest(design | kept))
        return self.open(self.folder)

    def record_request(self, where: dict[str, list[grid.Level]], reps: int) -> None:
        """Note what a run was asked for, so that a report can say what is missing."""
        request = {"where": where, "reps": reps, "package_version": VERSION, "instruction_set": instruction_set()}
        if not (path := self.folder / "requests" / f"{grid.digest(request)}.json").exists():
            write_whole(path, json.dumps(request).encode())

    def requests(self) -> list[dict[str, Any]]:
        return [_request(path) for path in sorted(self.folder.glob("requests/*.json")) if _REQUEST.fullmatch(path.name)]

    def chunks(self) -> defaultdict[str, list[range]]:
        """The finished ranges of replications, rising, by each cell's digest."""
        found: defaultdict[str, list[range]] = defaultdict(list)
        for path in self.folder.glob("results/*.parquet"):
            if match := _NAME.fullmatch(path.name):
                found[match[1]].append(_numbers(match))
        for ranges in found.values():
            ranges.sort(key=lambda numbers: (numbers.start, numbers.stop))
        return found

    def path(self, levels: grid.Levels, numbers: range) -> Path:
        return self.folder / "results" / file_name(levels, numbers)

    def read(self, levels: grid.Levels, ranges: list[range]) -> pl.DataFrame:
        """The results in these files of one cell, once they are found intact."""
        files = {self.path(levels, numbers): numbers for numbers in ranges}
        return results_file.read(files, checksums_required=self.format_version > 1)


def file_name(levels: grid.Levels, numbers: range) -> str:
    return f"{grid.digest(levels)}-{numbers.start}-{numbers.stop - 1}.parquet"


def _numbers(name: re.Match[str]) -> range:
    return range(int(name[2]), int(name[3]) + 1)


def _request(path: Path) -> dict[str, Any]:
    """A request is named by its digest, which is thus its checksum."""
    try:
        request: dict[str, Any] = json.loads(path.read_bytes())
        if grid.digest(request) != path.stem:
            raise ValueError("the name does not fit the content")
        return request
    except OSError as error:
        raise StorageError(f"Cannot read {path}: {error.strerror}.") from None
    except (ValueError, RecursionError):
        raise StorageError(f"{path} is damaged; delete it and run the study again. It holds no results.") from None


def gaps(done: list[range], wanted: range) -> Iterator[range]:
    """The parts of `wanted` that the rising ranges in `done` leave out."""
    first = wanted.start
    for numbers in done:
        if first < min(numbers.start, wanted.stop):
            yield range(first, min(numbers.start, wanted.stop))
        first = max(first, numbers.stop)
    if first < wanted.stop:
        yield range(first, wanted.stop)
