"""Files that a manifest beside them lists, which are the only ones that a later result may replace or remove."""

from __future__ import annotations

import json
from collections.abc import Mapping
from os.path import lexists
from pathlib import Path
from typing import Any

from latentmix.errors import StorageError
from latentmix.report import swap

FORMAT = "latentmix-output"


def earlier(manifest: Path, overwrite: bool) -> list[Path]:
    """The files of the result that is already there. Without `overwrite`, there must be none."""
    folder = manifest.parent
    if folder.exists() and not folder.is_dir():
        raise StorageError(f"{folder} is a file, not a folder.")
    swap.undo_interrupted(manifest)
    return _listed(manifest, overwrite)


def _listed(manifest: Path, overwrite: bool) -> list[Path]:
    folder = manifest.parent
    try:
        listed = json.loads(manifest.read_bytes())
        paths = [folder / name for name in listed["files"]] if listed["format"] == FORMAT else []
        own = [path for path in paths if path.is_file() and _is_plainly_inside(path, folder)]
    except (OSError, ValueError, LookupError, TypeError):
        return []
    if own and not overwrite:
        raise StorageError(
            f"{folder} holds earlier results; replace them with --overwrite (overwrite=True in Python), "
            "or choose another folder."
        )
    return own


def _is_plainly_inside(path: Path, folder: Path) -> bool:
    return ".." not in path.relative_to(folder).parts and swap.is_inside(path, folder)


def replace(
    manifest: Path,
    head: Mapping[str, Any],
    files: Mapping[str, bytes],
    *,
    overwrite: bool,
    derived: Mapping[str, bytes] | None = None,
) -> None:
    """Write all the files in place of the earlier result's, or none, and list them after `head` in the manifest.

    `derived` files, such as a study's summary, change in the same step. They are the folder's own and are not listed.
    """
    folder, names, derived = manifest.parent, [manifest.name, *files], derived or {}

    def find_old() -> list[Path]:
        old = _listed(manifest, overwrite) + [folder / name for name in derived if (folder / name).is_file()]
        for path in (folder / name for name in [*names, *derived]):
            if not swap.is_inside(path, folder):
                raise StorageError(f"{path} is a link or lies behind one; move the link, or choose another folder.")
            if lexists(path) and path not in old:
                raise StorageError(f"{path} is not from an earlier result; move it, or choose another folder.")
        return old

    listing = json.dumps({**head, "format": FORMAT, "files": names}, indent=1).encode()
    swap.exchange(manifest, {manifest.name: listing, **files, **derived}, find_old)
