"""Remember which outputs are mere copies of an input, so that a later run may write over them.

The notes are in the cache. Without them, an output is compared with the input cell by cell.
"""

import hashlib
import os
from pathlib import Path

from ssljax.runtime import disk


def _name(output: Path) -> str:
    return hashlib.sha256(b"output " + os.fsencode(output.resolve())).hexdigest()


def _digest(output: Path) -> bytes:
    with output.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def note(output: Path, source: Path) -> None:
    """Note that ``output`` was just made from ``source``."""
    if folder := disk.folder():
        disk.write(folder, _name(output), _digest(output) + os.fsencode(source.resolve()))


def is_untouched_output(output: Path) -> bool:
    """Whether a file is as we wrote it, from another file that still exists."""
    folder = disk.folder()
    if not (noted := folder and disk.read(folder, _name(output))):
        return False
    source = Path(os.fsdecode(noted[32:]))
    return source.exists() and not source.samefile(output) and noted[:32] == _digest(output)
