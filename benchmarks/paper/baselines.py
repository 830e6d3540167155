"""The graph baselines against scikit-learn and GraphLearning, all on GraphLearning's graph.

python -m benchmarks.paper.baselines [--quick]
"""

import argparse
from collections.abc import Callable
from typing import Any

import graphlearning as gl
import numpy as np
from scipy.sparse.csgraph import connected_components
from sklearn.datasets import load_digits
from sklearn.semi_supervised import LabelSpreading

from benchmarks import datasets
from ssljax import HarmonicClassifier, PoissonLearningClassifier, SpreadingClassifier
from ssljax.datasets import load_book


def spreading_peer(W: Any, y: np.ndarray) -> np.ndarray:
    """Run to convergence, which its default limits do not allow."""
    peer = LabelSpreading(lambda *_: W, alpha=0.9, tol=1e-9, max_iter=10_000)
    return peer.fit(np.zeros((len(y), 1)), y).transduction_


def graphlearning_peer(learner: Any, **settings: Any) -> Callable[[Any, np.ndarray], np.ndarray]:
    return lambda W, y: learner(W, **settings).fit_predict(np.flatnonzero(y >= 0), y[y >= 0])


PAIRS = {
    "Spreading, scikit-learn": (SpreadingClassifier(), spreading_peer),
    "Harmonic, GraphLearning": (
        HarmonicClassifier(normalize_mass=False),
        graphlearning_peer(gl.ssl.laplace, tol=1e-8),
    ),
    "Poisson, GraphLearning": (
        PoissonLearningClassifier(decay=1e-5),  # The peer has none.
        graphlearning_peer(gl.ssl.poisson, solver="conjugate_gradient", tol=1e-6),
    ),
}


def problem(name: str) -> tuple[np.ndarray, np.ndarray]:
    """X and six label sets: three with few labels and three with ten times as many."""
    if name != "digits":
        (X, _, few), (_, _, many) = load_book(name, 10), load_book(name, 100)
        return X, np.concatenate([few[:3], many[:3]])
    X, truth = load_digits(return_X_y=True)
    labels, generator = np.full((6, len(X)), -1), np.random.default_rng(0)
    for y, count in zip(labels, (1, 1, 1, 10, 10, 10), strict=True):
        for digit in range(10):
            y[generator.choice(np.flatnonzero(truth == digit), count, replace=False)] = digit
    return X, labels


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one small set, to check the script")
    names = ["bci"] if parser.parse_args().quick else ["digits", *datasets.BOOK]
    print("Unlabelled rows with the peer's label (%): the mean of six label sets, and the least.\n")
    print("| Set | Neighbours |", *(f"{pair} |" for pair in PAIRS), "\n" + "| --- " * 5 + "|")
    for name in names:
        X, labels = problem(name)
        # The peers' Poisson equation has no solution on a disconnected graph.
        for k in (10, 20, 40, 80):
            W = gl.weightmatrix.knn(X, k, knn_data=gl.weightmatrix.knnsearch(X, k + 1, "kdtree"))
            if connected_components(W)[0] == 1:
                break
        cells = []
        for ours, peer in PAIRS.values():
            same = [
                100 - datasets.percent_error(ours.fit(X, y, graph=W).transduction_, peer(W, y), y)
                for y in labels
            ]
            cells.append(f"{np.mean(same):.2f} ({np.min(same):.2f}) |")
        print(f"| {name} | {k} |", *cells, flush=True)


if __name__ == "__main__":
    main()
