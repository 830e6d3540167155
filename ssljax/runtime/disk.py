"""A folder of named entries that is private, bounded, and never the cause of a failure."""

import functools
import hashlib
import logging
import os
import re
import stat
import tempfile
from contextlib import suppress
from pathlib import Path

import platformdirs

MOST_BYTES = 2**29
log = logging.getLogger("ssljax")
_OURS = re.compile(r"[0-9a-f]{64}\.program(\.\w+)?")  # The folder may hold other files too.


def _location() -> Path | None:
    if (chosen := os.environ.get("SSLJAX_CACHE_DIR")) is not None:
        return Path(chosen).expanduser() if chosen else None
    return platformdirs.user_cache_path("ssljax", appauthor=False, opinion=False)


def _is_private(status: os.stat_result) -> bool:
    """Loading an entry runs its code, so nobody else may be able to write one."""
    if not hasattr(os, "geteuid"):  # Windows has access lists, and guards the user's folders.
        return True
    return status.st_uid == os.geteuid() and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)


@functools.cache
def _complain_once(reason: str) -> None:
    log.warning("ssljax keeps no compiled programs, since %s. Set SSLJAX_CACHE_DIR.", reason)


def folder() -> Path | None:
    """The cache's folder, or None if it is turned off or cannot be used."""
    try:
        if (path := _location()) is not None:
            path.mkdir(mode=0o700, parents=True, exist_ok=True)
            if _is_private(path.stat()):
                return path
            _complain_once(f"other users can write to {path}, which needs mode 700")
    except (OSError, RuntimeError) as error:  # The second: a user with no home.
        _complain_once(f"it has no folder for them ({error})")
    return None


def _seal(name: str, content: bytes) -> bytes:
    return hashlib.sha256(name.encode() + content).digest()


def read(folder: Path, name: str) -> bytes | None:
    """What was written under this name, if it is whole."""
    path = folder / f"{name}.program"
    try:
        with path.open("rb") as file:
            # The open file is checked too, in case the folder was swapped after its check.
            if not _is_private(os.fstat(file.fileno())):
                return None
            seal, content = file.read(32), file.read()
    except OSError:
        return None
    with suppress(OSError):
        os.utime(path)
    return content if seal == _seal(name, content) else None


def write(folder: Path, name: str, content: bytes) -> None:
    """Keep an entry if there is room. Other processes see all of it or none."""
    with suppress(OSError):
        handle, partial = tempfile.mkstemp(prefix=f"{name}.program.", dir=folder)
        try:
            with os.fdopen(handle, "wb") as file:
                file.write(_seal(name, content) + content)
            os.replace(partial, folder / f"{name}.program")
        finally:
            Path(partial).unlink(missing_ok=True)
        _drop_least_used(folder)


def _drop_least_used(folder: Path) -> None:
    entries = []
    for path in folder.iterdir():
        if _OURS.fullmatch(path.name):
            with suppress(OSError):  # Another process may be dropping it.
                entries.append((path.stat().st_mtime_ns, path.stat().st_size, path))
    total = 0
    for _, size, path in sorted(entries, reverse=True):
        if (total := total + size) > MOST_BYTES:
            path.unlink(missing_ok=True)
