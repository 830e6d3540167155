"""Any estimators on ``DIR/tables``, with a few labels a class."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.preprocessing import scale

from ssljax.evaluation import compare, label_splits

N_SPLITS = 5


def table_names(data: Path) -> list[str]:
    return sorted(path.stem for path in data.glob("tables/*.npz"))


def errors_by_labels(
    models: dict[str, Any], data: Path, per_class: tuple[int, ...], name: str, *, scaled: bool
) -> np.ndarray:
    """[per_class, models]: the mean error (%) on the hidden rows of one table."""
    X, truth = map(np.load(data / "tables" / f"{name}.npz").get, "Xy")
    splits = np.vstack([label_splits(truth, per_class=n, n_splits=N_SPLITS) for n in per_class])
    with warnings.catch_warnings(action="ignore"):
        rows = scale(X.astype(float)) if scaled else X
        errors = compare(models, {name: (rows, truth, splits)}, verbose=False).errors
    return 100 * errors.reshape(len(models), len(per_class), N_SPLITS).mean(axis=2).T


def print_losses(found: dict[str, np.ndarray], per_class: tuple[int, ...]) -> None:
    """Where the first model is farthest behind the last."""
    gaps = np.array([errors[:, 0] - errors[:, -1] for errors in found.values()])
    for count, column in zip(per_class, gaps.T, strict=True):
        worst = ", ".join(f"{list(found)[i]} {column[i]:+.1f}" for i in np.argsort(-column)[:5])
        print(f"{count} a class: behind on {np.sum(column > 0)} of {len(found)}; worst: {worst}")
    print(flush=True)
