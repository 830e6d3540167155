"""The share of rows to which each way of calling a method gives its estimator's labels.

All settings are the defaults.
"""

import argparse
import warnings
from pathlib import Path
from typing import Any

import jax
import numpy as np
from sklearn.datasets import load_wine
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import scale

import ssljax
from ssljax import search
from ssljax.estimators.catalog import ESTIMATORS
from ssljax.evaluation import label_splits

# Soybean has 15 classes and olive_oil 9. In solar_flare, 73% of the rows are copies.
TABLES = ("seeds", "ucr_arrow_head", "dermatology", "olive_oil", "soybean", "solar_flare")


def searched(estimator: Any, X: np.ndarray, splits: np.ndarray) -> np.ndarray:
    """[splits, N]: the classes from lanes of ``SemiSupervisedSearchCV``, with a fold a split."""
    said = []

    def record(answers: Any, rows: np.ndarray, _: np.ndarray) -> float:
        said.extend(answers.predict(rows))
        return 0.0

    # A search scores only labelled rows, so those that no split shows get the nearest label. Any
    # one class would outvote the others among copies, which changes how they are merged.
    y, folds = splits.max(axis=0), [(y >= 0, y < 0) for y in splits]
    y = np.where(y >= 0, y, KNeighborsClassifier(1).fit(X[y >= 0], y[y >= 0]).predict(X))
    ssljax.SemiSupervisedSearchCV(estimator, {}, scoring=record, cv=folds, refit=False).fit(X, y)
    found = splits.copy()
    found[splits < 0] = said
    return found


def agreements(kind: Any, X: np.ndarray, splits: np.ndarray) -> dict[str, np.ndarray]:
    """For each way to call this estimator's method, the % of rows that agree, by split."""
    method, key = kind._method, jax.random.key(0)
    config = method.Config(int(splits.max()) + 1)
    fits = [method.fit(key, X, y, config).probabilities for y in splits]
    lanes = search.grid(method, key, X, None, config, {"y": splits}).probabilities
    posed = (ssljax.as_problem(kind(), X, y) for y in splits)
    fitted = (p.classifier(method.fit(p.key, p.X, p.y, p.config, **p.options)) for p in posed)
    found = {
        "pure fit": np.argmax(fits, axis=-1),
        "grid lane": np.argmax(lanes, axis=-1),
        "search lane": searched(kind(), X, splits),
        "as_problem": np.array([model.transduction_ for model in fitted]),
    }
    expected = np.array([kind().fit(X, y).transduction_ for y in splits])
    return {way: 100 * np.mean(labels == expected, axis=1) for way, labels in found.items()}


def read(data: Path | None, name: str) -> tuple[np.ndarray, np.ndarray]:
    """Standardised rows, and their classes."""
    if data is None:
        X, truth = load_wine(return_X_y=True)
    else:
        X, truth = map(np.load(data / "tables" / f"{name}.npz").get, "Xy")
    return scale(X.astype(float)), np.unique(truth, return_inverse=True)[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a small check that it runs")
    parser.add_argument("--data", type=Path, help="the folder that holds tables/*.npz")
    parser.add_argument("--methods", nargs="+", choices=ESTIMATORS, default=list(ESTIMATORS))
    parser.add_argument("--tables", nargs="+", default=TABLES)
    parser.add_argument("--splits", type=int, default=3, help="label sets, of 3 labels a class")
    args = parser.parse_args()
    if args.quick:
        args.data, args.tables, args.methods = None, ["wine"], ["poisson"]
    elif args.data is None:
        parser.error("give --data, or --quick")
    warnings.simplefilter("ignore")
    print("## The least agreement (%) of any split\n")
    print("| Method | Call | " + " | ".join(args.tables) + " | Mean of all |")
    print("| --- | --- |" + " ---: |" * (len(args.tables) + 1))
    for name in args.methods:
        by_table = []
        for X, truth in (read(args.data, table) for table in args.tables):
            splits = label_splits(truth, per_class=3, n_splits=args.splits)
            by_table.append(agreements(ESTIMATORS[name], X, splits))
            jax.clear_caches()
        for way in by_table[0]:
            shares = np.array([found[way] for found in by_table])
            cells = " | ".join(f"{share:.1f}" for share in (*shares.min(axis=1), shares.mean()))
            print(f"| {name} | {way} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
