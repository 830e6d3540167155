"""Time and peak memory as the rows grow: overlapping blobs in 32 dimensions, 100 labels."""

import argparse
import warnings

import numpy as np

from benchmarks.datasets import percent_error
from benchmarks.timing import compile_clock, in_new_process, machine, peak_gigabytes, seconds
from ssljax.clusterreg.problem import CLUSTERERS
from ssljax.estimators.catalog import ESTIMATORS

CASES = {f"clusterreg-{c}": ESTIMATORS["clusterreg"](clusterer=c) for c in CLUSTERERS} | {
    name: cls() for name, cls in ESTIMATORS.items() if name != "clusterreg"
}


def blobs(n_rows: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """X, the truth and the labels, which are on the same rows at every size."""
    rng, truth = np.random.default_rng(0), np.arange(n_rows) % 5
    X = rng.uniform(-1, 1, (5, 32)).astype(np.float32)[truth]
    X += rng.standard_normal(X.shape, np.float32)
    return X, truth, np.where(np.arange(n_rows) < 100, truth, -1)


def measure(case: str, n_rows: int, seed: int) -> dict[str, float]:
    """One first fit. Memory is the whole process's peak, and its rise during the fit."""
    X, truth, y = blobs(n_rows)
    model = CASES[case].set_params(random_state=seed)
    before, compiling = peak_gigabytes(), compile_clock()
    with warnings.catch_warnings(record=True) as caught:
        total = seconds(lambda: model.fit(X, y))
    return {
        "total": total,
        "running": total - compiling(),
        "peak": peak_gigabytes(),
        "rise": peak_gigabytes() - before,
        "error": float(percent_error(model.transduction_, truth, y)),
        "steps": model.n_iter_,
        "warnings": len(caught),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a small check that it runs")
    parser.add_argument("--cases", nargs="+", choices=CASES)
    parser.add_argument("--seed", type=int, default=0, help="the estimators' random_state")
    args = parser.parse_args()
    cases, sizes = list(CASES), (20_000, 200_000)
    if args.quick:
        cases, sizes = ["poisson"], (500, 21_000)
    print(f"{machine()}. Running time leaves out compilation.")
    for case in args.cases or cases:
        rows = [in_new_process(measure, case, n_rows, args.seed) for n_rows in sizes]
        for n_rows, row in zip(sizes, rows, strict=True):
            print(
                f"{case:28}{n_rows:>10,} rows: {row['total']:6.1f} s, "
                f"{row['running']:6.1f} running, "
                f"{row['peak']:5.2f} GB peak, {row['rise']:5.2f} rise, {row['error']:4.1f}% error, "
                f"{row['steps']} steps, {row['warnings']} warnings",
                flush=True,
            )
        growth = [
            f"{n} x{rows[1][n] / rows[0][n]:.1f}" for n in ("total", "running", "peak", "rise")
        ]
        print(f"{'':28}growth: {', '.join(growth)}")


if __name__ == "__main__":
    main()
