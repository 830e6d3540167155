"""An existing file is replaced only if nothing of the user's goes with it."""

import argparse
import os
import stat
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import safetensors

from ssljax.storage.atomic import check_folder, replacing

_OUR_ARRAYS = {f"{name}.npy" for name in ("labels", "probabilities", "classes", "review")}


def stamp(path: Path | None) -> tuple[int, int] | None:
    """What changes when a file is saved."""
    return (path.stat().st_mtime_ns, path.stat().st_size) if path and path.exists() else None


def _other_than_arrays(path: Path) -> str | None:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if "probabilities.npy" in (names := set(archive.namelist())) and names <= _OUR_ARRAYS:
                return None
    return "it holds more than earlier answers"


def _other_than_a_model(path: Path) -> str | None:
    try:
        with safetensors.safe_open(path, "numpy") as file:
            return None if (file.metadata() or {}).get("format") == "ssljax" else "it is no model"
    except safetensors.SafetensorError:
        return "it is no model"


def refuse_loss(path: Path, loss: Callable[[Path], str | None], *, force: bool) -> None:
    """Raise if ``path`` is read-only, or if ``loss`` names something that would go with it."""
    if not check_folder(path).exists() or force:
        return
    if not path.stat().st_mode & stat.S_IWUSR or not os.access(path, os.W_OK):
        reason: str | None = "it is read-only"
    else:
        reason = loss(path) if path.stat().st_size else None
    if reason:
        raise FileExistsError(f"{path} was not replaced: {reason}. --force replaces it.")


def check_arrays(path: Path, *, force: bool) -> None:
    """Answers replace only answers."""
    refuse_loss(path, _other_than_arrays, force=force)


def check_model(path: Path, *, force: bool) -> None:
    """A model replaces only a model."""
    refuse_loss(path, _other_than_a_model, force=force)


@contextmanager
def writing(args: argparse.Namespace) -> Iterator[BinaryIO]:
    """The output, unless someone has saved that file since the command began."""
    with replacing(args.output, copy_of=args.input) as file:
        yield file
        if not args.force and stamp(args.output) != args.output_stamp:
            raise ValueError(
                f"{args.output} was not replaced: it was changed during the run. Run the command "
                "again, or add --force."
            )
