"""A small made-up table of two well-parted kinds, as the text that a CSV file would hold."""

import csv
import io

import numpy as np

N = 60
TRUTH = np.array(["cat", "dog"] * (N // 2))
LABELS = [str(kind) if row < 8 else "" for row, kind in enumerate(TRUTH)]


def pets():
    rng, is_dog = np.random.default_rng(0), TRUTH == "dog"
    days = np.datetime64("2024-01-01") + (rng.integers(0, 90, N) + 200 * is_dog).astype("m8[D]")
    words = np.where(is_dog, "barks at the postman", "sleeps on the sofa")
    return {
        "tag": [f"{row:03}" for row in range(N)],
        "weight": [f"{kg:.2f}" for kg in rng.normal(4 + 20 * is_dog, 1)],
        "price": [str(price) for price in rng.integers(500, 900, N) + 1000 * is_dog],
        "food": np.where(is_dog, "bone", rng.choice(["fish", "crème"], N)).tolist(),
        "walks": np.where(is_dog, "yes", "no").tolist(),
        "seen": days.astype(str).tolist(),
        "note": [f"{text}, day {row}" for row, text in enumerate(words)],
    }


def rows(**changes):
    """The header and the rows, with the labels. A change is a function of a column's cells."""
    table = pets() | {"kind": LABELS}
    table |= {name: list(map(change, table[name])) for name, change in changes.items()}
    return [list(table), *map(list, zip(*table.values(), strict=True))]


def text(cells, **dialect):
    file = io.StringIO()
    csv.writer(file, **{"lineterminator": "\n"} | dialect).writerows(cells)
    return file.getvalue()
