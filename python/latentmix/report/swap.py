"""Exchanging one set of files for another, all or nothing, in a folder that may hold other files too.

The new files are first written to a hidden folder. Then every old file is moved into that folder, and only then are
the new ones moved out of it, so old and new never stand side by side. One file, the manifest, leaves first and arrives
last: where it is present, the set is whole. An exchange that fails is undone at once, and one that was killed is undone
by the next run.

The hidden folder holds `new/`, `old/`, and `arriving/`, which has an empty file for each new one.
"""

from __future__ import annotations

import shutil
import uuid
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from os.path import lexists
from pathlib import Path

from latentmix.errors import StorageError
from latentmix.files import PARTIAL, write_to_disk

SWAP = ".swap"
"""The ending of the hidden folder while files are being moved. It may then hold the only copy of the old ones."""


def is_inside(path: Path, folder: Path) -> bool:
    """Whether the path stays in the folder once links and `..` are followed."""
    return path.resolve().is_relative_to(folder.resolve())


def exchange(manifest: Path, new: Mapping[str, bytes], find_old: Callable[[], list[Path]]) -> None:
    """Put the `new` files, named by their paths from the manifest's folder, in place of the old ones.

    `find_old` is called once no other run can change the folder.
    """
    folder, swap = manifest.parent, _unused_name(manifest)
    try:
        _prepare(swap, new)
        undo_interrupted(manifest, own=swap)
        leaving = _manifest_last(manifest, (path.relative_to(folder) for path in find_old()))
        for name in reversed(leaving):
            (swap / "old" / name).parent.mkdir(exist_ok=True)
            (folder / name).rename(swap / "old" / name)
        for name in _manifest_last(manifest, map(Path, new)):
            (folder / name).parent.mkdir(exist_ok=True)
            (swap / "new" / name).rename(folder / name)
    except StorageError:
        raise
    except OSError as error:
        raise StorageError(f"Cannot write to {folder}: {error.strerror}. Any earlier result is kept.") from None
    finally:
        shutil.rmtree(swap.with_suffix(PARTIAL), ignore_errors=True)
        # What cannot be undone now stays in the hidden folder, for the next run.
        with suppress(OSError):
            _finish_or_undo(manifest, swap)


def undo_interrupted(manifest: Path, own: Path | None = None) -> None:
    """Bring back the files that any exchange but our `own` has moved aside."""
    for found in sorted(manifest.parent.glob(f".{manifest.name}.*{SWAP}")):
        if found == own or found.is_symlink():
            continue
        try:
            # Its run may still be alive. Every move that it makes names this folder, so renaming the folder stops it.
            taken = found.rename(_unused_name(manifest))
            _finish_or_undo(manifest, taken)
        except OSError as error:
            raise StorageError(
                f"Cannot restore the earlier result in {manifest.parent}: {error.strerror}. "
                "Try again when nothing else is using that folder."
            ) from None


def _unused_name(manifest: Path) -> Path:
    return manifest.with_name(f".{manifest.name}.{uuid.uuid4().hex}{SWAP}")


def _manifest_last(manifest: Path, names: Iterable[Path]) -> list[Path]:
    return sorted(set(names), key=lambda name: (name == Path(manifest.name), name))


def _files_in(folder: Path) -> list[Path]:
    return [path.relative_to(folder) for path in folder.rglob("*") if not path.is_dir()]


def _prepare(swap: Path, new: Mapping[str, bytes]) -> None:
    """Write the new files. The hidden folder takes its name only when it is complete."""
    partial = swap.with_suffix(PARTIAL)
    (partial / "old").mkdir(parents=True)
    for name, content in new.items():
        for part in ("new", "arriving"):
            (partial / part / name).parent.mkdir(parents=True, exist_ok=True)
        (partial / "arriving" / name).touch()
        write_to_disk(partial / "new" / name, content)
    partial.rename(swap)


def _finish_or_undo(manifest: Path, swap: Path) -> None:
    """Remove the hidden folder. Unless the new manifest has arrived, first reverse every move that was made."""
    folder = manifest.parent
    if (swap / "new" / manifest.name).exists():
        for name in _files_in(swap / "arriving"):
            has_arrived = not (swap / "new" / name).exists() and (folder / name).is_file()
            if has_arrived and is_inside(folder / name, folder):
                (folder / name).rename(swap / "new" / name)
        for name in _manifest_last(manifest, _files_in(swap / "old")):
            # A file that someone has put there since is not ours to replace.
            if not lexists(folder / name) and is_inside(folder / name, folder):
                (folder / name).parent.mkdir(exist_ok=True)
                (swap / "old" / name).rename(folder / name)
    # Renamed first, because a half-deleted folder would misstate which moves were made.
    shutil.rmtree(swap.rename(swap.with_suffix(PARTIAL)), ignore_errors=True)
