"""Check a folder of data against the sets that the shipped vote learned from."""

import csv
import hashlib
from pathlib import Path

from benchmarks import datasets

PATH = Path(__file__).with_suffix(".csv")


def _training_files(data: Path) -> set[str]:
    patterns = "tables/*.npz", "embeddings/*.npz", "texts/*.csv"
    found = [file for pattern in patterns for file in data.glob(pattern)]
    found += [datasets.table_path(data, name) for name in datasets.UCI + datasets.EXTRA]
    return {file.relative_to(data).as_posix() for file in found if file.exists()}


def faults(data: Path) -> list[str]:
    """Each file that is missing, changed, or not in the manifest."""
    with PATH.open(encoding="utf-8", newline="") as file:
        listed = {row["file"]: row["sha256"] for row in csv.DictReader(file)}
    present = _training_files(data)
    sums = {name: hashlib.sha256((data / name).read_bytes()).hexdigest() for name in present}
    return [
        f"{name} is {'missing' if name not in sums else 'changed' if name in listed else 'new'}"
        for name in sorted(listed.keys() | present)
        if listed.get(name) != sums.get(name)
    ]
