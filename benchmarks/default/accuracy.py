"""AutoClassifier's accuracy beside its peers', on the official splits of the book benchmark."""

import argparse
import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import load_wine
from sklearn.preprocessing import scale

from benchmarks import datasets
from benchmarks.default.held_out import scored
from benchmarks.default.peers import GRAPHLEARNING, PEERS
from ssljax import AutoClassifier
from ssljax.datasets import load_book
from ssljax.evaluation import compare, label_splits, results_table

OURS, LOGISTIC = "AutoClassifier", "logistic regression"


def problems(args: argparse.Namespace) -> Iterator[tuple[str, str, tuple]]:
    """A set's name, the number of labels, and the rows with their classes and splits."""
    if args.quick:
        X, truth = load_wine(return_X_y=True)
        yield "wine", "9", (scale(X), truth, label_splits(truth, per_class=3, n_splits=2))
    else:
        yield from ((name, str(n), load_book(name, n)) for name in datasets.BOOK for n in (10, 100))


def measure(fitted: Any, probabilities: np.ndarray, truth: np.ndarray) -> dict[str, Any]:
    """Percentages on hidden rows."""
    scores, sure = scored(probabilities, truth), np.argsort(-probabilities.max(axis=1))
    half = sure[: len(sure) // 2]
    figures = {
        "balanced error": scores["balanced"],
        "confident half": scored(probabilities[half], truth[half])["error"],
        "calibration error": scores["calibration"],
    }
    if isinstance(fitted, AutoClassifier):
        figures |= {"estimate": 100 * fitted.estimated_error_, "assumption": fitted.assumption_}
    return figures


def run(args: argparse.Namespace, peers: list[str]) -> Iterator[dict]:
    """A record for each fit."""
    methods = {OURS: AutoClassifier()} | {name: PEERS[name] for name in peers}
    transductive = {name: True for name in peers if name in GRAPHLEARNING}
    for name, labels, data in problems(args):
        sets = {f"{name}, {labels}": data}
        for fit in compare(methods, sets, semi_supervised=transductive, measure=measure).records:
            yield fit | {"set": name, "labels": labels, "error": 100 * fit["error"]}


def _show(table: pd.DataFrame) -> None:
    rows = [", ".join(row) if isinstance(row, tuple) else row for row in table.index]
    print(results_table(table.to_numpy(), rows, list(table.columns), digits=1), end="\n\n")


def report(records: pd.DataFrame) -> None:
    cells = records.groupby(["estimator", "set", "labels"], sort=False).mean(numeric_only=True)
    errors = cells["error"].unstack("estimator", sort=False)
    _show(errors)
    _show(errors.groupby("labels", sort=False).mean())
    means = (
        cells.drop(columns=["estimate", "split", "seconds"])
        .groupby("estimator", sort=False)
        .mean()
        .T
    )
    means.loc[["confident half", "calibration error"], means.columns.isin([*GRAPHLEARNING])] = (
        np.nan
    )
    _show(means)

    ours, fits = cells.loc[OURS], records[records["estimator"] == OURS]
    print(f"Mean error over {len(ours)} cells: {ours['error'].mean():.2f}")
    if LOGISTIC in errors:
        excess = (errors[OURS] - errors[LOGISTIC]).nlargest(3).round(2)
        print(f"Most points above logistic regression: {excess.to_dict()}")
    half, whole = ours["confident half"], ours["error"]
    print(
        f"Confident half's error over the whole's: {half.mean() / whole.mean():.3f} as a ratio of "
        f"means, {(half / whole).mean():.3f} as a mean of the cells' ratios"
    )
    miss = fits["estimate"] - fits["error"]
    print(f"estimated_error_ - error: mean {miss.mean():.1f}, mean size {miss.abs().mean():.1f}")
    for name, assumptions in fits.groupby("set", sort=False)["assumption"]:
        print(f"assumption_ on {name}: {dict(Counter(assumptions).most_common())}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    parser.add_argument("--out", type=Path, help="a CSV file for every fit's figures")
    parser.add_argument("--quick", action="store_true")
    args = parser.parse_args()
    peers = [peer for peer in args.peers if not (args.quick and peer in GRAPHLEARNING)]
    warnings.filterwarnings("ignore", "No label reached")
    records = pd.DataFrame(run(args, peers))
    if args.out:
        records.to_csv(args.out, index=False)
    if records["failure"].notna().any():
        raise SystemExit("Some fits failed, so the means would mislead.")
    report(records)


if __name__ == "__main__":
    main()
