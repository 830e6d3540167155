"""Replace a file whole, or not at all."""

import os
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO


def check_folder(path: str | os.PathLike) -> Path:
    """The file that ``path`` stands for, through any link. Raises if none can be written there."""
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: the folder {target.parent} does not exist.")
    if target.exists() and not target.is_file():
        raise OSError(f"Cannot write {path}: it is a folder or a device.")
    if not os.access(target.parent, os.W_OK):
        raise PermissionError(f"Cannot write {path}: the folder {target.parent} is read-only.")
    return target


def _as_new(path: Path) -> os.stat_result:
    """The mode and the group that a new file gets there."""
    path.touch()
    found = path.stat()
    path.unlink()
    return found


def _open_to_others(target: Path, old: os.stat_result, source: os.stat_result) -> None:
    """Give ``target`` the ``old`` owner and mode, but no reader that the ``source`` lacks."""
    if hasattr(os, "chown"):
        for owner, group in ((old.st_uid, -1), (-1, old.st_gid)):
            with suppress(OSError):
                os.chown(target, owner, group)
    allowed = source.st_mode | stat.S_IRWXU
    if not source.st_mode & stat.S_IROTH and target.stat().st_gid != source.st_gid:
        allowed &= ~stat.S_IRWXG
    elif source.st_mode & stat.S_IRGRP:
        allowed |= stat.S_IRWXG
    with suppress(OSError):  # Some file systems have no modes.
        target.chmod(stat.S_IMODE(old.st_mode & allowed))


@contextmanager
def replacing(path: str | os.PathLike, *, copy_of: Path | None = None) -> Iterator[BinaryIO]:
    """A new file that takes the place of ``path`` only once it is complete and on the disk.

    Only its owner can read it. As a ``copy_of`` a file, it then gets the usual mode, or the old
    file's, as far as that one allows.
    """
    target = check_folder(path)
    partial = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        if copy_of:
            modes = target.stat() if target.exists() else _as_new(partial), copy_of.stat()
        partial.touch(0o600, exist_ok=False)
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
        if copy_of:
            _open_to_others(target, *modes)
    except OSError as error:  # It would name the partial file.
        raise type(error)(f"Cannot write {path}: {error.strerror or error}.") from None
    finally:
        partial.unlink(missing_ok=True)
