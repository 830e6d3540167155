"""How long the cores go on after Ctrl-C, at moments spread over a large fit or a search (POSIX)."""

import argparse
import os
import signal
import threading
import time
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np

import ssljax
from benchmarks.datasets import bent_classes
from benchmarks.timing import machine
from ssljax.estimators.catalog import ESTIMATORS

CASES = {name: cls() for name, cls in ESTIMATORS.items()} | {
    "clusterreg-all-rows": ssljax.ClusterRegClassifier(clusterer="kmeans", max_unlabelled=None),
    "search": ssljax.SemiSupervisedSearchCV(
        ssljax.SpreadingClassifier(), {"alpha": [0.9, 0.99, 0.999]}
    ),
}


def _wait_for_rest() -> None:
    while True:
        before = time.process_time()
        time.sleep(0.1)
        if time.process_time() - before < 0.02:
            return


def seconds_to_rest(work: Callable[[], object], moment: float) -> float | None:
    """From a signal at this ``moment`` until the process is idle. None if the work ended first."""
    timer = threading.Timer(moment, os.kill, (os.getpid(), signal.SIGINT))
    start = time.perf_counter()
    timer.start()
    try:
        work()
    except KeyboardInterrupt:
        _wait_for_rest()
        return time.perf_counter() - start - moment
    timer.cancel()
    return None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a small check that it runs")
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--rows", type=int, default=600_000)
    parser.add_argument("--moments", nargs="+", type=float, default=[2, 8, 20])
    args = parser.parse_args()
    if args.quick:
        args.cases, args.rows, args.moments = ["poisson"], 30_000, [0.2]
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    warnings.simplefilter("ignore")
    X, truth, y = bent_classes(args.rows)
    print(machine())
    for case in args.cases:
        waits = [seconds_to_rest(partial(CASES[case].fit, X, y), t) for t in args.moments]
        text = ", ".join("ended first" if wait is None else f"{wait:.1f} s" for wait in waits)
        error = np.mean(CASES[case].fit(X[:1000], y[:1000]).predict(X[:1000]) != truth[:1000])
        print(f"{case:20}{text}; then a small fit has {error:.0%} error", flush=True)


if __name__ == "__main__":
    main()
