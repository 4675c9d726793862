"""Files that a manifest beside them lists, which are the only ones that a later result may replace or remove."""

from __future__ import annotations

import json
from collections.abc import Mapping
from os.path import lexists
from pathlib import Path
from typing import Any

from latentmix.errors import StorageError
from latentmix.files import write_whole

FORMAT = "latentmix-output"


def earlier(manifest: Path, overwrite: bool) -> list[Path]:
    """The files of the result that is already there. Without `overwrite`, there must be none."""
    folder = manifest.parent
    if folder.exists() and not folder.is_dir():
        raise StorageError(f"{folder} is a file, not a folder.")
    try:
        listed = json.loads(manifest.read_bytes())
        paths = [folder / name for name in listed["files"]] if listed["format"] == FORMAT else []
        own = [path for path in paths if path.is_file() and path.resolve().is_relative_to(folder.resolve())]
    except (OSError, ValueError, LookupError, TypeError):
        return []
    if own and not overwrite:
        raise StorageError(
            f"{folder} holds earlier results; replace them with --overwrite (overwrite=True in Python), "
            "or choose another folder."
        )
    return own


def replace(manifest: Path, head: Mapping[str, Any], files: Mapping[str, bytes], old: list[Path]) -> None:
    """Write the files in place of the `old` ones, and list them after `head` in the manifest."""
    folder, names = manifest.parent, [manifest.name, *files]
    if foreign := [name for name in names if lexists(folder / name) and folder / name not in old]:
        raise StorageError(f"{folder / foreign[0]} is not from an earlier result; move it, or choose another folder.")
    # In this order, a run that is killed leaves no file that the manifest does not list.
    for path in set(old) - {folder / name for name in names}:
        try:
            path.unlink(missing_ok=True)
        except OSError as error:
            raise StorageError(f"Cannot remove {path}: {error.strerror}.") from None
    write_whole(manifest, json.dumps({**head, "format": FORMAT, "files": names}, indent=1).encode())
    for name, content in files.items():
        write_whole(folder / name, content)
