"""The tasks that the vote learns from: variants of data sets, each with several sets of labels."""

import warnings
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.random import Generator
from scipy.stats import rankdata
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import StandardScaler

from benchmarks import datasets
from benchmarks.default.made_up import Data, log_uniform
from ssljax.evaluation import label_splits
from ssljax.tables.encoding import learn

N_FOLDS = 5
# Sets whose names start alike here come from one source, and so share a fold.
_RELATED = ("mnist", "news")


def judged_sets(data: Path) -> dict[str, Data]:
    """The tables and the embeddings, by ``folder/name``."""
    files = [*sorted(data.glob("tables/*.npz")), *sorted(data.glob("embeddings/*.npz"))]
    loaded = {f"{file.parent.name}/{file.stem}": np.load(file) for file in files}
    return {name: (file["X"].astype(np.float32), file["y"]) for name, file in loaded.items()}


def other_sets(data: Path) -> dict[str, Data]:
    """The UCI sets, which are in the training of every fold."""
    tables = {name: datasets.table(data, name) for name in datasets.UCI + datasets.EXTRA}
    return {f"uci/{name}": (SimpleImputer().fit_transform(X), y) for name, (X, y) in tables.items()}


def folds(names: list[str]) -> dict[str, int]:
    """Deal the sets out in turn, the embeddings first, so that each fold has some of those."""
    turns: dict[str, int] = {}
    fold_of = {}
    for name in sorted(names):
        stem = name.split("/")[1]
        source = next((start for start in _RELATED if stem.startswith(start)), stem)
        fold_of[name] = turns.setdefault(source, len(turns) % N_FOLDS)
    return fold_of


def generator(seed: int, name: str) -> Generator:
    """Draws of one set's own, whatever other sets there are."""
    return np.random.default_rng([seed, zlib.crc32(name.encode())])


def variant(rng: Generator, X: np.ndarray, y: np.ndarray, *, whole: bool) -> Data:
    """Some of the rows. Unless ``whole``: also of the classes and columns, in other shares."""
    chance, n_classes = np.ones(len(y)), y.max() + 1
    n_rows = 1500 if whole else round(log_uniform(rng, 60, 1500))
    if not whole:
        if rng.random() < 0.6 or n_classes > 12:
            kept = rng.permutation(n_classes)[: round(log_uniform(rng, 2, min(n_classes, 12)))]
            chance *= np.isin(y, kept)
        if rng.random() < 0.3:
            chance *= rng.uniform(0.15, 1, n_classes)[y] / np.bincount(y)[y] ** rng.integers(2)
        if rng.random() < 0.25 and X.shape[1] > 4:
            X = X[:, rng.permutation(X.shape[1])[: round(X.shape[1] * rng.uniform(0.4, 0.9))]]
        if rng.random() < 0.25:
            X = StandardScaler().fit_transform(X)
    rows = rng.permutation(np.flatnonzero(rng.random(len(y)) * chance.max() < chance))[:n_rows]
    return X[rows][:, np.sort(rng.permutation(X.shape[1])[:700])], y[rows]


def sheet(rng: Generator, X: np.ndarray, y: np.ndarray) -> Data:
    """Some columns, as ``TableClassifier`` encodes them, with another of them as the class.

    A benchmark's classes tend to be clusters. What people ask of their own records seldom is.
    """
    rows = rng.permutation(len(y))[: round(log_uniform(rng, 200, 1500))]
    columns = [one for one in (y[rows], *X[rows].T) if np.std(one) and _commonest(one) < 0.92]
    target, *others = (columns[n] for n in rng.permutation(len(columns))[: rng.integers(5, 50)])
    if len(np.unique(target)) > 7:
        shares = rng.dirichlet(np.full(rng.choice([2, 2, 2, 3, 4, 6]), 2.0))
        noise = rng.normal(0, rng.choice([0, 0.1, 0.3]), len(rows))
        ranks = rankdata(target) / len(rows) + noise
        target = np.digitize(ranks, np.quantile(ranks, np.cumsum(shares)[:-1]))
    kinds = {n: "category" if len(np.unique(x)) < 5 else "number" for n, x in enumerate(others)}
    with warnings.catch_warnings(action="ignore"):
        features = learn(
            np.column_stack(others), ignore=(), kinds=kinds, decimal=None, day_first=None
        )[1]
    return features, np.unique(target, return_inverse=True)[1]


def _commonest(column: np.ndarray) -> float:
    return np.unique(column, return_counts=True)[1].max() / len(column)


def usable(X: np.ndarray, y: np.ndarray) -> Data | None:
    """Without classes of under four rows, and centred; None if no task is left."""
    kept = np.bincount(y)[y] >= 4
    classes, y = np.unique(y[kept], return_inverse=True)
    return ((X[kept] - X[kept].mean(axis=0)).astype(np.float32), y) if len(classes) > 1 else None


def label_sets(
    rng: Generator, truth: np.ndarray, *, mostly_random: bool = False
) -> Iterator[np.ndarray]:
    """As people label: as many of each class, or rows at random; and now and then wrongly."""
    sizes = np.bincount(truth)
    most = max(1, min(sizes.min() // 2, 300 // len(sizes)))
    counts = 1, 1, rng.integers(2, 4), rng.integers(3, 7), round(log_uniform(rng, 7, 20))
    counts = counts[2::2] if mostly_random else counts
    plans = [{"per_class": int(min(count, most))} for count in counts]
    for high in (8 * len(sizes), 400, *(60, 200, 400) * mostly_random):
        wanted = min(round(log_uniform(rng, 2 * len(sizes), high)), len(truth) // 2)
        plans.append({"n_labels": wanted})
    for plan in plans:
        y = label_splits(truth, n_splits=1, random_state=rng.integers(2**31), **plan)[0]
        if np.bincount(y[y >= 0]).min() > 2 and rng.random() < 0.1:
            swapped = rng.choice(np.flatnonzero(y >= 0), np.sum(y >= 0) // 7, replace=False)
            y[swapped] = y[np.roll(swapped, 1)]
        yield y
