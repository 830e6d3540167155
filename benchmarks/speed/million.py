"""First fits of a million rows, and of the force method on a thin manifold, beside a release.

Every fit has a new process and an empty cache. ``--release`` is as for ``startup``.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from sklearn.datasets import make_moons
from sklearn.neighbors import KNeighborsClassifier

import ssljax
from benchmarks.datasets import bent_classes, percent_error
from benchmarks.timing import machine

HERE = Path(ssljax.__file__).parents[1]
LARGE = (
    "ClusterRegClassifier()",
    'ClusterRegClassifier(clusterer="kmeans")',
    "PoissonLearningClassifier()",
    "AutoClassifier()",
)
# It runs under any release, so it imports nothing of ``benchmarks``.
_FIT = """
import json, sys, time, warnings
import numpy as np
import ssljax

warnings.simplefilter("ignore")
X, y = np.load("X.npy"), np.load("y.npy")
model, times = ssljax.{estimator}, []
for _ in range({n_fits}):
    start = time.perf_counter()
    model.fit(X, y)
    times.append(time.perf_counter() - start)
np.save("found.npy", model.transduction_)
peak = int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) * 1024 / 1e9
print(json.dumps([times, peak]))
"""


def thin_moons(n_rows: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Two moons with one label each, so that a label travels far, a few rows at a step."""
    X, truth = make_moons(n_rows, noise=0.05, random_state=0)
    y = np.full(n_rows, -1)
    y[np.unique(truth, return_index=True)[1]] = 0, 1
    return X.astype(np.float32), truth, y


def measure(code: Path, estimator: str, case: tuple, n_fits: int) -> tuple[list, float, float]:
    """The seconds of each fit, the peak in GB and the error, with the ssljax in ``code``."""
    X, truth, y = case
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder, "X.npy"), X)
        np.save(Path(folder, "y.npy"), y)
        settings = os.environ | {"PYTHONPATH": str(code.resolve()), "SSLJAX_CACHE_DIR": ""}
        settings.pop("JAX_COMPILATION_CACHE_DIR", None)
        command = [sys.executable, "-c", _FIT.format(estimator=estimator, n_fits=n_fits)]
        times, peak = json.loads(subprocess.check_output(command, cwd=folder, env=settings))
        return times, peak, float(percent_error(np.load(Path(folder, "found.npy")), truth, y))


def report(codes: list[Path], estimator: str, case: tuple, n_fits: int = 1) -> None:
    ours = None
    for code in codes:
        times, peak, error = measure(code, estimator, case, n_fits)
        share = "" if ours is None else f"; our share {np.divide(ours, times).round(2)}"
        print(
            f"{estimator if ours is None else '  the release':42}{len(case[0]):>10,} rows: "
            f"{np.round(times, 1)} s, {peak:.2f} GB, {error:.1f}% error{share}",
            flush=True,
        )
        ours = ours or times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a small check that it runs")
    parser.add_argument("--release", type=Path, help="the folder of the release to run beside")
    parser.add_argument("--seed", type=int, default=0, help="of the classes and their labels")
    parser.add_argument("--estimators", nargs="+", default=LARGE, help="as calls")
    args = parser.parse_args()
    codes = [HERE] if args.release is None else [HERE, args.release]
    print(machine())
    report(codes, "AttractionForceClassifier()", thin_moons(300 if args.quick else 10_000), 2)
    for n_rows in (500,) if args.quick else (20_000, 1_000_000):
        X, truth, y = case = bent_classes(n_rows, args.seed)
        nearest = KNeighborsClassifier(1).fit(X[y >= 0], y[y >= 0]).predict(X)
        print(f"The nearest label, {n_rows:,} rows: {percent_error(nearest, truth, y):.1f}% error")
        for estimator in args.estimators:
            report(codes if n_rows > 20_000 else codes[:1], estimator, case)


if __name__ == "__main__":
    main()
